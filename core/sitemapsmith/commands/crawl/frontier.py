"""Every URL that a crawl has found, what it answered, and the order in which they are taken up.

Answers arrive in any order, and the result must not depend on it. So URLs are taken in batches
of one depth, sorted, and of all the routes to a URL the one that sorts first is kept.
"""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Literal, NamedTuple, TypeAlias

from sitemapsmith.pages.page import Page
from sitemapsmith.web.client import MAX_REDIRECTS

_CHAIN = MAX_REDIRECTS + 2  # with its start, and the first URL that is too far to be requested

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


@dataclass(slots=True)
class Answer:
    """All that a crawl needs of a response. Its URLs are spelled as they are crawled."""

    status: int = 0
    kind: Kind = "blocked"  # before the rules on what is listed have their say
    reason: str = ""
    failed: bool = False  # the trouble is the server's or the network's
    location: str = ""  # the target of an HTTP redirect, as the server spells it
    page: Page | None = None  # what would be listed, for a page or a document
    links: Sequence[str] = ()
    nofollow_links: Sequence[str] = ()
    assets: Sequence[str] = ()
    needs_scripts: bool = False  # it has some, and no link into the site
    conditions: Sequence[tuple[str, str]] = ()  # headers that ask whether the page has changed
    body_hash: int = 0
    title_hash: int = 0
    links_hash: int = 0  # of its links as they are written
    text_hash: int | None = None  # only for a page that is likely to have a twin, or has one


_NO_ANSWER = Answer()


@dataclass(slots=True, eq=False)
class Found:
    """A URL, and what became of it."""

    url: str
    route: Route
    answer: Answer
    taken: bool = False
    kind: Kind = "blocked"
    reason: str = ""
    target: "Found | None" = None  # of its redirect or its canonical link
    same_as: "Found | None" = None  # another URL that showed the same page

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

    def chain(self) -> list["Found"]:
        """Itself, where its redirect or canonical link leads, and so on, each once."""
        chain = [self]
        while (target := chain[-1].target) and target not in chain and len(chain) < _CHAIN:
            chain.append(target)
        return chain


by_rank = attrgetter("rank")


class Frontier:
    """The URLs found so far, and a heap of the ranks of those that wait to be taken."""

    def __init__(self) -> None:
        self.found: dict[str, Found] = {}
        self.waiting: list[tuple[int, str]] = []

    def __iter__(self) -> Iterator[Found]:
        return iter(self.found.values())

    def of_kind(self, kind: Kind) -> list[Found]:
        """The URLs of one class, by depth and then by URL."""
        return sorted((found for found in self if found.kind == kind), key=by_rank)

    def reach(self, urls: Iterable[str], route: Route) -> None:
        """Note a route to some URLs."""
        for url in urls:
            found = self.found.get(url)
            if found is None:
                found = self.found[url] = Found(url, route, _NO_ANSWER)
            elif found.taken or route >= found.route:
                continue
            else:
                is_already_queued = route[:2] == found.route[:2]
                found.route = route
                if is_already_queued:
                    continue
            if not route.unfollowed:
                heapq.heappush(self.waiting, found.rank)

    def take(self, most: int, before: tuple[float, str]) -> list[Found]:
        """The next URLs in rank, all of one depth."""
        batch: list[Found] = []
        while self.waiting and self.waiting[0] < before and len(batch) < most:
            found = self.found[heapq.heappop(self.waiting)[1]]
            if not found.taken:  # a shorter route may have queued it a second time
                found.taken = True
                batch.append(found)
                before = min(before, (found.route.depth + 1, ""))
        return batch
