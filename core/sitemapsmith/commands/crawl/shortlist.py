"""The pages that go into the sitemap, each once, and their priorities.

Twins are URLs that are spelled nearly alike, such as `/a` and `/a/`, and show the same content.
Copies have unrelated URLs and the very same bytes, as when a host answers any path with its home
page.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from urllib.parse import unquote

from sitemapsmith.commands.crawl.frontier import Found, by_rank
from sitemapsmith.web.client import for_each

_INDEX_FILE = re.compile(r"(?<![^/])(?:index\.(?:html?|php)|default\.aspx?)$", re.IGNORECASE)


class Shortlist:
    """The URLs to list. `same_content` compares two whose bytes differ."""

    def __init__(
        self, same_content: Callable[[Found, Found], Awaitable[bool]], at_once: int
    ) -> None:
        self._same_content = same_content
        self._at_once = at_once
        self._twins: dict[str, Found] = {}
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
        self._twins.clear()
        self._by_bytes.clear()
        surplus = self.members.difference(self.first(most)) if most else set()
        self.members -= surplus
        return surplus

    async def _drop_twins(self, batch: Sequence[Found]) -> None:
        later_twins: defaultdict[str, list[Found]] = defaultdict(list)
        for found in batch:
            key = twin_key(found.url)
            if self._twins.setdefault(key, found) is not found:
                later_twins[key].append(found)

        async def settle(key: str) -> None:
            best, *others = sorted((self._twins[key], *later_twins[key]), key=_preference)
            self._twins[key] = best
            for other in others:
                if best.body_hash == other.body_hash or await self._same_content(best, other):
                    self._drop(other, best, "it is the same page as")

        await for_each(later_twins, settle, min(len(later_twins), self._at_once))

    def _drop_copies(self, pages: Iterable[Found]) -> None:
        """The one nearest to the start stays, since batches come in order of depth."""
        for found in sorted(pages, key=_preference):
            original = self._by_bytes.setdefault(found.body_hash, found).original
            # The pages for two regions may well be alike, and their hreflang links say so.
            is_regional = found.page and found.url in found.page.alternates.values()
            if original is not found and not is_regional:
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


def _preference(found: Found) -> tuple[bool, bool, int, str]:
    path = found.url.partition("?")[0]
    return bool(_INDEX_FILE.search(path)), not path.endswith("/"), len(found.url), found.url
