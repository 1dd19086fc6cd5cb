"""Tells an endless supply of URLs from a site that is merely large.

The number of URLs alone proves nothing, since a shop has a million `/product/N`. A trap is a run
of links that goes on without leading to any new shape of URL or any new value.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from sitemapsmith.commands.crawl.frontier import Found
from sitemapsmith.masking import masked

_NUMBERED = re.compile(r"(?<![^\W_])[^\W_]*?\d[^\W_]*")
_ESCAPE_OR_NUMBERED = re.compile(rf"(%[0-9A-Fa-f]{{2}})|{_NUMBERED.pattern}")
_DATED = re.compile(
    r"(?<!\d)\d{4}[-/]\d\d?(?!\d)|calendar|[?&](?:date|day|week|month|year)=", re.IGNORECASE
)
_VALUE_SEPARATOR = re.compile(r"[,+~]|%2C|%7C", re.IGNORECASE)
_MIXES_PER_VALUE = 10
_REPEATS = 3
_SHORT_RUN = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class CutOff:
    """URLs that were found and not requested. `pattern` is relative to the crawled folder."""

    pattern: str
    reason: str
    urls: int


class Traps:
    """Looks at each URL once, in order of rank. All its limits scale with `limit`."""

    def __init__(self, limit: int, found: Mapping[str, Found]) -> None:
        self._limit = limit
        self._found = found
        self._cut: Counter[tuple[str, str]] = Counter()
        self._shapes: set[int] = set()
        self._last_new_shape = 0  # the depth at which a new shape of URL last turned up
        self._dates = 0
        self._orders: Counter[int] = Counter()
        self._values: defaultdict[str, set[str]] = defaultdict(set)
        self._mixes: Counter[str] = Counter()

    @property
    def cut_off(self) -> tuple[CutOff, ...]:
        """What was cut off, the most first."""
        return tuple(
            CutOff(pattern=masked(pattern), reason=reason, urls=urls)
            for (pattern, reason), urls in self._cut.most_common()
        )

    def reason_to_cut(self, found: Found, relative: str) -> str:
        """Why a URL seems part of a trap, or "". `relative` is the URL less the crawled folder."""
        path, _, query = relative.partition("?")
        if reason := self._endless_folders(found, path, query):
            pattern = _shape(path.partition("/")[0], "") + "/**"
        elif reason := query and self._endless_filters(path, query):
            pattern = f"{path}?*"
        else:
            pattern = _shape(path, query)
            reason = self._endless_chain(found.route.depth, pattern, relative)
        if reason:
            self._cut["/" + pattern, reason] += 1
        return reason

    def _endless_folders(self, found: Found, path: str, query: str) -> str:
        """Relative links on a server that answers every path, and filters written as folders."""
        link_sets: list[int] = []
        while len(link_sets) < _REPEATS and (referrer := self._found.get(found.route.referrer)):
            if not (referrer.answer.links_hash and found.url.count("/") > referrer.url.count("/")):
                break
            link_sets.append(referrer.answer.links_hash)
            found = referrer
        if len(link_sets) == _REPEATS and len(set(link_sets)) == 1:
            return "the same relative links lead ever deeper"
        steps = path.split("/")
        if len(steps) > (most := self._limit // 10):
            return f"it is over {most:,} folders deep"
        # The order of numbers has a meaning: /1/2 is not /2/1.
        parts = hash((frozenset(steps), *filter(str.isdecimal, steps), query))
        self._orders[parts] += 1
        if self._orders[parts] > (most := max(self._limit // 100, 2)):
            return f"over {most:,} paths repeat or reorder the same folders"
        return ""

    def _endless_filters(self, path: str, query: str) -> str:
        """Queries that only mix values that this path has had before."""
        values = {
            f"{name}={value}"
            for name, _, text in (pair.partition("=") for pair in query.split("&"))
            for value in _VALUE_SEPARATOR.split(text)
        }
        known = self._values[path]
        if not values <= known:
            known |= values
        elif self._mixes[path] < self._limit + _MIXES_PER_VALUE * len(known):
            self._mixes[path] += 1
        else:
            return f"over {self._limit:,} queries only mix the same filters"
        return ""

    def _endless_chain(self, depth: int, shape: str, relative: str) -> str:
        """A calendar's "next month", and any other link that always has a next."""
        if depth > 10 * self._limit:
            return f"it is over {10 * self._limit:,} links deep"
        if hash(shape) not in self._shapes:
            self._shapes.add(hash(shape))
            self._last_new_shape = depth
        run = depth - self._last_new_shape
        dated = run > _SHORT_RUN and bool(_DATED.search(relative))
        if run > (most := self._limit // 10 if dated else self._limit):
            return f"for {most:,} links in a row, only the numbers in the URL changed"
        self._dates += dated
        if dated and self._dates > self._limit:  # with "next year", each link brings 365 days
            return f"over {self._limit:,} URLs differ only in their dates"
        return ""


def _shape(path: str, query: str) -> str:
    """A URL with a star for each word that holds a digit, and for each value in its query."""
    shape = _ESCAPE_OR_NUMBERED.sub(lambda word: word[1] or "*", path)
    return f"{shape}?{re.sub('=[^&]*', '=*', query)}" if query else shape
