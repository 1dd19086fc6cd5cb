"""robots.txt, read as Google reads it: RFC 9309, with the misspellings that Google forgives."""

import logging
import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from string import punctuation
from typing import NamedTuple, Self
from urllib.parse import quote

from sitemapsmith.cleaning.urls import absolute_url, origin

log = logging.getLogger(__name__)

AGENT = "Sitemapsmith"
ENGINES = ("Googlebot", "Bingbot")
MAX_ROBOTS_BYTES = 512_000  # the 500 KiB that the RFC asks for

_KEY = re.compile(
    r"(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<sitemap>site-?map)|(?P<delay>crawl[- ]?delay)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"\*(?!\S)|[A-Za-z_-]*")  # "Googlebot/2.1" names Googlebot
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")
# We spell these as %XX in every URL that we find, so that a rule must be read likewise for us.
_ALWAYS_ENCODED = re.compile(r'[ "<>\[\\\]^`{|}]')


class _Rule(NamedTuple):
    """Of two rules that match, the greater wins: the longer one, and then the Allow."""

    length: int
    allows: bool
    pattern: str


class Robots:
    """The rules in the robots.txt at `url`. An empty file allows everything."""

    def __init__(self, url: str, content: bytes = b"") -> None:
        self.url = url
        self._groups: list[tuple[set[str], list[_Rule]]] = []
        self._delays: dict[str, float] = {}
        self.sitemap_lines: list[str] = []  # their values, as they are written
        self._matchers: dict[str, _Matcher] = {}
        self._read(_directives(content))

    @classmethod
    def from_file(cls, path: Path, url: str) -> Self:
        """The rules in a file that will be served at `url`. A missing file allows everything."""
        with suppress(OSError), path.open("rb") as file:
            return cls(url, file.read(MAX_ROBOTS_BYTES + 1))
        return cls(url)

    def allows(self, url: str, agent: str = AGENT) -> bool:
        """Whether the crawler with this product token may request a normalised URL."""
        if agent not in self._matchers:
            self._matchers[agent] = _Matcher(self._rules_for(agent))
        return self._matchers[agent].allows(upper_escapes("/" + url.removeprefix(origin(url))))

    def blocked_engines(self, url: str) -> list[str]:
        """The search engines that may not request a normalised URL."""
        return [engine for engine in ENGINES if not self.allows(url, engine)]

    def blocks(self, url: str) -> bool:
        """Whether no search engine may request a URL. One that may still needs it listed."""
        return not any(self.allows(url, engine) for engine in ENGINES)

    @property
    def crawl_delay(self) -> float:
        """The seconds that we should leave between requests."""
        return self._delays.get(self._name_for(AGENT), 0.0)

    @property
    def sitemaps(self) -> list[str]:
        """The normalised URLs in `Sitemap:` lines, once each. They may be on any host."""
        urls = (absolute_url(reference, self.url) for reference in self.sitemap_lines)
        return list(dict.fromkeys(filter(None, urls)))

    def _read(self, directives: Iterable[tuple[str, str]]) -> None:
        agents: set[str] = set()
        rules: list[_Rule] = []
        # Google knows no Crawl-delay, so that line ends no group. Its author meant it only for the
        # names right above it.
        undelayed: list[str] = []
        for key, value in directives:
            if key == "agent":
                if rules or not agents:
                    agents, rules, undelayed = set(), [], []
                    self._groups.append((agents, rules))
                name = _TOKEN.findall(value)[0].lower()
                agents.add(name)
                undelayed.append(name)
            elif key == "delay":
                self._delays.update(dict.fromkeys(undelayed, _seconds(value)))
                undelayed = []
            elif key == "sitemap" and value:
                self.sitemap_lines.append(value)
            elif key in ("allow", "disallow"):
                rules += _rules(value, allows=key == "allow")

    def _name_for(self, agent: str) -> str:
        """A crawler obeys the groups that name it, and only without any those for all."""
        named = any(agent.lower() in agents for agents, _ in self._groups)
        return agent.lower() if named else "*"

    def _rules_for(self, agent: str) -> Iterator[_Rule]:
        name = self._name_for(agent)
        for agents, rules in self._groups:
            for rule in rules if name in agents else ():
                if agent == AGENT:
                    encoded = _ALWAYS_ENCODED.sub(lambda found: quote(found[0]), rule.pattern)
                    rule = rule._replace(pattern=encoded)
                yield rule


def robots_to_apply(path: Path, base_url: str, pages: Iterable[str]) -> Robots | None:
    """A built site's robots.txt, unless it is missing or blocks every one of the site's `pages`."""
    if not os.path.isfile(path):  # noqa: PTH113 - unlike `Path.is_file`, it never raises
        return None
    robots = Robots.from_file(path, origin(base_url) + "robots.txt")
    if all(map(robots.blocks, pages)):
        log.info("%s blocks every page, as on a staging site, so it is not applied", path)
        return None
    return robots


class _Matcher:
    """One crawler's rules, grouped by prefix so that only a few are tried on each path."""

    def __init__(self, rules: Iterable[_Rule]) -> None:
        self._by_start: defaultdict[str, list[_Rule]] = defaultdict(list)
        for rule in set(rules):
            if rule.pattern:
                self._by_start[rule.pattern.removesuffix("$").partition("*")[0]].append(rule)
        self._lengths = set(map(len, self._by_start))

    def allows(self, path: str) -> bool:
        starts = {path[:length] for length in self._lengths}
        rules = (rule for start in starts for rule in self._by_start.get(start, ()))
        winner = max((rule for rule in rules if _matches(rule.pattern, path)), default=None)
        return winner is None or winner.allows


def _matches(pattern: str, path: str) -> bool:
    """Take the first match of each piece between stars. A regex could take exponential time."""
    to_the_end = pattern[:-1] if pattern.endswith("$") else pattern + "*"
    if "*" not in to_the_end:
        return path == to_the_end
    first, *middle, last = to_the_end.split("*")
    position = len(first)
    for piece in middle:
        position = path.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return path.startswith(first) and path.endswith(last, position)


def _directives(content: bytes) -> Iterator[tuple[str, str]]:
    """The key, as `_KEY` names it, and the value of each line that has them."""
    lines = content[: MAX_ROBOTS_BYTES + 1].splitlines(keepends=True)
    if len(content) > MAX_ROBOTS_BYTES:
        lines.pop()  # half a rule would match more than its author meant
    for raw in lines:
        line = raw.decode("utf-8-sig", "surrogateescape").partition("#")[0].strip()
        parts = line.split(":", 1) if ":" in line else line.split()
        if len(parts) == 2 and (key := _KEY.match(parts[0])):
            yield str(key.lastgroup), parts[1].strip()


def _rules(value: str, *, allows: bool) -> Iterator[_Rule]:
    pattern = upper_escapes(quote(value, punctuation + " ", errors="surrogateescape"))
    yield _Rule(len(pattern), allows, pattern)
    folder, slash, name = pattern.rpartition("/")
    if allows and slash and name.startswith("index.htm"):  # Google then allows the folder's URL too
        yield from _rules(folder + "/$", allows=True)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    return 0.0


def upper_escapes(url: str) -> str:
    """A URL with each `%xx` in upper case, which means the same."""
    return _ESCAPE.sub(lambda escape: escape[0].upper(), url)
