"""Every URL that a crawl has found, and the order in which it takes them up.

Answers arrive in any order, and the result must not depend on it. So URLs are taken in batches
of one depth, sorted, and of all the routes to a URL the one that sorts first is kept.
"""

import heapq
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from sitemapsmith.pages.page import Page

Kind: TypeAlias = Literal[
    "page",
    "document",
    "asset",
    "redirect",
    "duplicate",
    "noindex",
    "blocked",
    "broken",
    "external",
]


class Route(NamedTuple):
    """How a URL was reached. A redirect or a canonical link is a hop, and adds no depth."""

    unfollowed: Literal["", "embedded", "nofollow"]
    depth: int
    hops: int
    referrer: str


@dataclass(slots=True, eq=False)
class Found:
    """A URL, and what became of it."""

    url: str
    route: Route
    taken: bool = False
    kind: Kind = "blocked"
    reason: str = ""
    status: int = 0
    target: str = ""  # of its redirect or its canonical link
    same_as: "Found | None" = None  # another URL that showed the same page
    page: Page | None = None  # what would be listed
    body_hash: int = 0
    title_hash: int = 0
    text_hash: int | None = None
    links_hash: int = 0

    @property
    def rank(self) -> tuple[int, str]:
        """Its place in the crawl's order."""
        return self.route.depth, self.url

    @property
    def original(self) -> "Found":
        """The URL under which its page is listed, if several show it."""
        return self.same_as.original if self.same_as else self

    def classify(self, kind: Kind, reason: str) -> None:
        """Give it a class, and the reason why it is listed or left out."""
        self.kind, self.reason = kind, reason


by_rank = attrgetter("rank")


class Frontier:
    """The URLs found so far, by URL."""

    def __init__(self) -> None:
        self.found: dict[str, Found] = {}
        self._waiting: list[tuple[int, str]] = []

    def __iter__(self) -> Iterator[Found]:
        return iter(self.found.values())

    @property
    def waiting(self) -> int:
        """About how many URLs have yet to be taken."""
        return len(self._waiting)

    def of_kind(self, kind: Kind) -> list[Found]:
        """The URLs of one class, by depth and then by URL."""
        return sorted((found for found in self if found.kind == kind), key=by_rank)

    def reach(self, urls: Iterable[str], route: Route) -> None:
        """Note a route to some URLs."""
        for url in urls:
            found = self.found.get(url)
            if found is None:
                found = self.found[url] = Found(url, route)
            elif found.taken or route >= found.route:
                continue
            else:
                is_already_queued = route[:2] == found.route[:2]
                found.route = route
                if is_already_queued:
                    continue
            if not route.unfollowed:
                heapq.heappush(self._waiting, found.rank)

    def take(self, most: int, before: tuple[float, str]) -> list[Found]:
        """The next URLs in rank, all of one depth."""
        batch: list[Found] = []
        while self._waiting and self._waiting[0] < before and len(batch) < most:
            found = self.found[heapq.heappop(self._waiting)[1]]
            if not found.taken:  # a shorter route may have queued it a second time
                found.taken = True
                batch.append(found)
                before = min(before, (found.route.depth + 1, ""))
        return batch

    def hops(self, found: Found, most: int) -> Iterator[Found]:
        """Where a URL's redirect or canonical link leads, and where that leads in turn."""
        for _ in range(most):
            if not found.target:
                return
            found = self.found[found.target]
            yield found
