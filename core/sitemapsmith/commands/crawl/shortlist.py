"""The pages that go into the sitemap, each once, and their priorities.

Twins are URLs that show the same content and are spelled nearly alike, as `/a`, `/a/` and
`/a?add-to-cart=2` are. Copies have unrelated URLs and the very same bytes, as when a host answers
any path with its home page.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from urllib.parse import unquote

from sitemapsmith.commands.crawl.frontier import Found, by_rank
from sitemapsmith.web.client import for_each

_INDEX_FILE = re.compile(r"(?<![^/])(?:index\.(?:html?|php)|default\.aspx?)$", re.IGNORECASE)
_MOST_PARAMETERS = 5  # each costs a key in memory


class Shortlist:
    """The URLs to list. `read_text` gives a page its `text_hash`, which few pages need."""

    def __init__(self, read_text: Callable[[Found], Awaitable[None]], at_once: int) -> None:
        self._read_text = read_text
        self._at_once = at_once
        self._by_key: dict[str, Found] = {}
        self._possible_twins: defaultdict[str, list[Found]] = defaultdict(list)  # by key too
        self._by_bytes: dict[int, Found] = {}
        self.members: set[Found] = set()
        self.copies: list[Found] = []

    async def add(self, batch: Sequence[Found]) -> None:
        """List some URLs, except those that only repeat another page."""
        self.members.update(batch)
        await self._drop_twins(batch)
        self._drop_copies(found for found in batch if found.kind == "page")

    def first(self, count: int) -> list[Found]:
        """The first members by depth and then by URL."""
        return heapq.nsmallest(count, self.members, key=by_rank)

    def close(self, most: int | None) -> set[Found]:
        """Keep the first members and return the others. Frees memory for the writing to come."""
        self._by_key.clear()
        self._possible_twins.clear()
        self._by_bytes.clear()
        surplus = self.members.difference(self.first(most)) if most else set()
        self.members -= surplus
        return surplus

    async def _drop_twins(self, batch: Sequence[Found]) -> None:
        pairs = list(self._pairs(batch))
        unclear = [(a, b) for a, b in pairs if a.answer.body_hash != b.answer.body_hash]
        unread = {found for pair in unclear for found in pair if found.answer.text_hash is None}
        await for_each(unread, self._read_text, self._at_once)
        for best, other in pairs:
            a, b = best.answer, other.answer
            is_same = a.body_hash == b.body_hash or (a.text_hash and a.text_hash == b.text_hash)
            if is_same and best.original is not other.original:
                self._drop(other, best.original, "it is the same page as")

    def _pairs(self, batch: Sequence[Found]) -> Iterator[tuple[Found, Found]]:
        """The URLs that may now prove to be twins. The first of a pair is the one to list."""
        touched: set[str] = set()
        for found in batch:
            key = twin_key(found.url)
            keys = set() if self._by_key.setdefault(key, found) is found else {key}
            if found.kind == "page" and not _is_regional(found):
                keys |= _with_fewer_parameters(key)
            for each in keys:
                self._possible_twins[each].append(found)
            touched.update(keys, [key])
        for key in sorted(touched):
            if key in self._by_key and (twins := self._possible_twins.pop(key, None)):
                best, *others = sorted((self._by_key[key], *twins), key=_preference)
                self._by_key[key] = best
                title = best.answer.title_hash
                yield from ((best, other) for other in others if other.answer.title_hash == title)

    def _drop_copies(self, pages: Iterable[Found]) -> None:
        """The one nearest to the start stays, since batches come in order of depth."""
        for found in sorted(pages, key=_preference):
            original = self._by_bytes.setdefault(found.answer.body_hash, found).original
            if original is not found and not _is_regional(found):
                self._drop(found, original, "it has the same bytes as")
                self.copies.append(found)

    def _drop(self, found: Found, kept: Found, relation: str) -> None:
        self.members.discard(found)
        found.same_as = kept
        found.classify("duplicate", f"{relation} {kept.url}")


def priority(relative: str) -> str:
    """A priority by path, for a URL less the crawled folder."""
    path, _, query = relative.partition("?")
    path = _INDEX_FILE.sub("", path)
    if not path:
        return "0.6" if query else "1.0"  # `/?p=7` is an article, and not the home page
    if path.count("/") > 1:
        return "0.4"
    return "0.8" if path.endswith("/") else "0.6"


def twin_key(url: str) -> str:
    """What `/a`, `/a/`, `/a/index.html` and `/%61/` share, and queries in any order."""
    path, _, query = url.partition("?")
    key = _INDEX_FILE.sub("", path).removesuffix("/")
    if query:
        key += "?" + "&".join(sorted(query.split("&")))
    return unquote(key, "latin-1")


def _with_fewer_parameters(key: str) -> set[str]:
    """The keys that a query leaves when one of its parameters goes, or all of them."""
    path, _, query = key.partition("?")
    if not query:
        return set()
    pairs = query.split("&")
    if len(pairs) > _MOST_PARAMETERS:
        return {path}
    rests = ("&".join(pairs[:n] + pairs[n + 1 :]) for n in range(len(pairs)))
    return {path, *(f"{path}?{rest}" for rest in rests if rest)}


def _is_regional(found: Found) -> bool:
    """The pages for two regions may well be alike, and their hreflang links say so."""
    page = found.answer.page
    return page is not None and found.url in page.alternates.values()


def _preference(found: Found) -> tuple[int, bool, bool, int, str]:
    path, _, query = found.url.partition("?")
    parameters = len(query.split("&")) if query else 0
    is_index_file = bool(_INDEX_FILE.search(path))
    return parameters, is_index_file, not path.endswith("/"), len(found.url), found.url
