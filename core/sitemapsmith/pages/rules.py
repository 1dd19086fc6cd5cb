"""Which pages belong in a sitemap, and which of their translations."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import unquote

from pathspec import GitIgnoreSpec

from sitemapsmith.cleaning.labels import clean_changefreq, clean_priority, clean_section
from sitemapsmith.cleaning.locales import clean_hreflang
from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.pages.non_pages import EMPTY_LISTING, TOP
from sitemapsmith.pages.page import Page
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.web.robots import ENGINES, Robots

log = logging.getLogger(__name__)

_NOT_FOUND = re.compile(rf"{TOP}404(?:\.html?|/|/index\.html)?")
_HOME = re.compile(rf"{TOP}(?:index\.html?)?")
_OWNERSHIP_PROOF = re.compile(r"(?:google|yandex_)[0-9a-f]{16}\.html")


class Omission(NamedTuple):
    """Why a page is not listed. `include` overrules the kind "optional"."""

    kind: Literal["excluded", "blocked", "optional", "noindex", "redirect", "duplicate"]
    reason: str
    cause: str = ""  # the reason without its URL, if it names one


@dataclass(frozen=True, slots=True)
class LeftOut:
    """How many pages were left out for one reason, and the URL of one of them."""

    reason: str
    pages: int
    example: str

    def __str__(self) -> str:
        others = f" and {self.pages - 1:,} more" if self.pages > 1 else ""
        return f"{self.example}{others} ({self.reason})"


def by_cause(left_out: Mapping[Page, Omission]) -> tuple[LeftOut, ...]:
    """The omissions in groups, the largest first."""
    urls: defaultdict[str, list[str]] = defaultdict(list)
    for page, omission in left_out.items():
        urls[omission.cause or omission.reason].append(page.url)
    groups = (LeftOut(cause, len(found), min(found)) for cause, found in urls.items())
    return tuple(sorted(groups, key=lambda group: (-group.pages, group.reason)))


# What a rule or front matter may set on a page, each with its check.
LABELS: dict[str, Callable[[object], str]] = {
    "section": clean_section,
    "priority": clean_priority,
    "changefreq": clean_changefreq,
}


class Globs:
    """Patterns as in .gitignore. The last one that matches any name of a page decides."""

    def __init__(self, patterns: str | Iterable[str], option: str) -> None:
        lines = [patterns] if isinstance(patterns, str) else patterns
        self._patterns = [line for line in lines if line.strip() and not line.startswith("#")]
        try:
            self._spec = GitIgnoreSpec.from_lines(self._patterns)
        except (ValueError, re.error) as error:
            problem = f"{option}: {error}; write patterns as in .gitignore"
            raise ConfigError(problem, code="option-invalid") from None
        for line, pattern in zip(self._patterns, self._spec.patterns, strict=True):
            if pattern.include is None:  # git drops such a line without a word
                fix = 'close its "["' if "[" in line else "the home page goes by its file's name"
                problem = f"{option}: the pattern {quoted(line)} matches nothing; {fix}"
                raise ConfigError(problem, code="option-invalid")

    def match(self, *names: str) -> bool:
        """Whether the patterns take in the page with these names."""
        if not self._patterns:
            return False
        verdicts = (self._spec.check_file(name) for name in names if name)
        decisive = max(
            ((v.index, v.include) for v in verdicts if v.index is not None), default=None
        )
        return bool(decisive and decisive[1])


class Inclusion:
    """Decides which pages are listed, for the site at `base_url`, a normalised folder URL."""

    def __init__(
        self,
        base_url: str,
        exclude: str | Iterable[str] = (),
        *,
        include: Globs | None = None,
        robots: Robots | None = None,
    ) -> None:
        self._base_url = base_url
        self._include = include
        self._robots = robots
        self._exclude = Globs(exclude, "exclude")

    def path(self, url: str) -> str:
        """A URL as globs see it: relative to the base URL, and decoded."""
        return unquote(url.removeprefix(self._base_url))

    def excludes(self, url: str, name: str = "") -> bool:
        """Whether an `exclude` glob matches a URL, or the name of its file."""
        return self._exclude.match(self.path(url), name)

    def why_never_listed(self, url: str) -> str:
        """Why no sitemap of the site may hold a URL, not even a theme's, or "" if one may."""
        if not url.startswith(self._base_url):
            return f"it is outside {self._base_url}"
        if len(url) > MAX_LOC_LENGTH:
            return f"its URL has over {MAX_LOC_LENGTH:,} characters"
        if _NOT_FOUND.fullmatch(self.path(url)):
            return "it is the 404 page"
        return ""

    def omission(self, page: Page) -> Omission | None:
        """Why a page is not listed, or None if it is."""
        path = self.path(page.url)
        if reason := page.left_out or self.why_never_listed(page.url):
            return Omission("excluded", reason)
        if _OWNERSHIP_PROOF.fullmatch(path):
            return Omission("excluded", "it only proves who owns the site")
        if self._exclude.match(path, page.name):
            return Omission("excluded", "an exclude pattern matches it")
        if page.redirect:
            return Omission("redirect", f"it redirects to {page.redirect}", "it redirects")
        if page.noindex:
            return Omission("noindex", "it is marked noindex")
        if page.canonical and unquote(page.canonical) != unquote(page.url):
            reason = f"its canonical URL is {page.canonical}"
            return Omission("duplicate", reason, "another URL is canonical")
        if self._robots and is_blocked(page.url, self._robots):
            return Omission("blocked", "robots.txt disallows it")
        return self._unless_included(page, path)

    def _unless_included(self, page: Page, path: str) -> Omission | None:
        reason = page.unless_included
        if page.is_listing and not page.shows and not _HOME.fullmatch(path):
            reason = EMPTY_LISTING
        if not reason or (self._include and self._include.match(path, page.name)):
            return None
        return Omission("optional", reason)


def is_blocked(url: str, robots: Robots) -> bool:
    """Whether no search engine may request a URL. One that may still needs it listed."""
    return len(robots.blocked_engines(url)) == len(ENGINES)


def relate_translations(versions: Mapping[str, Page], default: str) -> None:
    """Make the versions of one page, by language, each other's `alternates`."""
    links = {language: page.url for language, page in versions.items()}
    if default in links:
        links["x-default"] = links[default]
    for page in versions.values():
        page.alternates = links


def link_translations(listed: Collection[Page]) -> None:
    """Reduce each page's `alternates` to sets that search engines accept.

    Every page of a set is listed, and names all of the set, itself included. `x-default` is the
    page that they name as such, or else the one nearest the top of the site. A page with
    `fixed_alternates` only loses the codes that are not valid.
    """
    claims = _valid_claims(listed)
    sets: dict[str, dict[str, str]] = {}
    for url in sorted(claims):
        if url in sets:
            continue
        mutual = [
            other
            for other in claims[url].values()
            if other not in sets and url in claims.get(other, {}).values()
        ]
        members = dict.fromkeys([url, *mutual])
        links: dict[str, str] = {}
        for member in members:
            for code, other in claims[member].items():
                if other in members:
                    links.setdefault(code, other)
        if len(set(links.values())) > 1:
            links.setdefault("x-default", min(links.values(), key=_nearest_the_top))
            sets.update((member, dict(sorted(links.items()))) for member in links.values())
    for page in listed:
        page.alternates = (claims if page.fixed_alternates else sets).get(page.url, {})


def _nearest_the_top(url: str) -> tuple[int, int, str]:
    """The default language has no folder of its own, though its slug may be the longer one."""
    return url.rstrip("/").count("/"), len(url), url


def _valid_claims(pages: Iterable[Page]) -> dict[str, dict[str, str]]:
    """By URL, each page's alternates with a valid code. The log names each other code once."""
    claims: dict[str, dict[str, str]] = {}
    unknown: dict[str, str] = {}
    for page in pages:
        for code, url in page.alternates.items():
            try:
                claims.setdefault(page.url, {})[clean_hreflang(code)] = url
            except EntryError:
                unknown.setdefault(code, url)
    for code, url in unknown.items():
        log.info(
            "search engines do not know the hreflang %s, so pages such as %s are not linked as "
            "translations; give that language a code such as de, pt-BR or zh-Hant",
            quoted(code),
            url,
        )
    return claims
