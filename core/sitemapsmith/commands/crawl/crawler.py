"""The crawl itself: requests URLs breadth first, and gives each its class."""

import logging
import math
import time

from sitemapsmith.cleaning.urls import without_signatures
from sitemapsmith.commands.crawl.answers import Fetcher, Reader
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.commands.crawl.cache import Cache
from sitemapsmith.commands.crawl.frontier import Answer, Found, Frontier, Kind, Route
from sitemapsmith.commands.crawl.shortlist import Shortlist
from sitemapsmith.commands.crawl.traps import Traps
from sitemapsmith.masking import holds_secret, masked
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.page import Page
from sitemapsmith.web.client import Client, for_each
from sitemapsmith.web.models import Response

log = logging.getLogger(__name__)

MAX_FOUND = 2_000_000
MAX_FAILURES = 25
HOLDS_SECRET = "its URL holds a secret that you gave"

_LISTED = "it is listed"
_LARGEST_BATCH = 5_000
# A fixed number, because the result must be the same at any concurrency.
_SMALLEST_BATCH = 8
# Answers that come in quick succession are read together. That keeps the processor's caches warm,
# and saves a tenth of a fast crawl's time.
_SECONDS_BETWEEN_READS = 0.02
# The class of a page by the kind of its `Omission`. Any other kind is "blocked".
_CLASSES: dict[str, Kind] = {"redirect": "redirect", "noindex": "noindex", "duplicate": "duplicate"}


class Crawler:
    """Call `enter`, which settles the boundary, and then `explore`."""

    def __init__(
        self,
        start: str,
        client: Client,
        fetcher: Fetcher,
        cache: Cache | None,
        settings: CrawlSettings,
    ) -> None:
        self.boundary = Boundary(start, client, settings)
        self.reader = Reader(fetcher, self.boundary, settings)
        self.start = self.boundary.as_crawled(start)
        self.frontier = Frontier()
        self.shortlist = Shortlist(self._read_text, settings.concurrency)
        self.traps = Traps(settings.trap_limit, self.frontier.found)
        self.failures: list[Found] = []  # pages that gave a 5xx, a 429 or no answer
        self.stopped_early = ""
        self._cache = cache
        self._settings = settings
        self._requested = self._in_batch = 0
        self._unread: dict[Found, Response | Answer] = {}
        self._next_read = 0.0

    async def enter(self) -> None:
        """Follow the start URL for as long as the server redirects it."""
        self.frontier.reach([self.start], Route("", 0, 0, ""))
        await self.boundary.read_robots()
        while batch := self.frontier.take(1, before=(1, "")):
            (found,) = batch
            if not self._admit(found):
                break
            self._in_batch = 1
            self._unread[found] = response = await self._fetch(found.url)
            if target := response.location:
                await self.boundary.follow_start_redirect(found.url, target)
            self._read_answers()
            await self._list(batch)
            if not target:
                break

    async def explore(self) -> None:
        """Request all that can be reached, within the limits."""
        _keep_freed_memory()
        while batch := self._next_batch():
            admitted = [found for found in batch if self._admit(found)]
            self._in_batch = len(admitted)
            try:
                await for_each(admitted, self._visit, self._settings.concurrency)
            finally:  # so that the cache and the inventory get them after Ctrl-C too
                self._read_answers()
            await self._list(batch)
        await self.shortlist.add(_resolve_loops(self.frontier))
        self.close()

    @property
    def overflowed(self) -> bool:
        """Whether the site has more URLs than a crawl holds."""
        return len(self.frontier.found) > MAX_FOUND

    @property
    def is_complete(self) -> bool:
        """Whether every page that links lead to was read."""
        return not (self.stopped_early or self.failures or self.traps.cut_off)

    @property
    def _site_seems_down(self) -> bool:
        """If it does, every further page would only time out."""
        return len(self.failures) >= MAX_FAILURES and not self._settings.force

    def _next_batch(self) -> list[Found]:
        if self._site_seems_down or self.overflowed:
            return []
        most_pages, most_depth = self._settings.max_pages, self._settings.max_depth
        size = _LARGEST_BATCH
        before: tuple[float, str] = (math.inf if most_depth is None else most_depth + 1, "")
        if most_pages:
            missing = most_pages - len(self.shortlist.members)
            size = min(size, max(missing, _SMALLEST_BATCH))
            if missing <= 0:  # A redirect may still have led to a URL that ranks earlier.
                before = self.shortlist.first(most_pages)[-1].rank
        return self.frontier.take(size, before)

    def _admit(self, found: Found) -> bool:
        """Whether to request a URL. If not, it gets its class now."""
        verdict = self.boundary.refusal(found)
        relative = found.url.removeprefix(self.boundary.folder)
        if not verdict and (trap := self.traps.reason_to_cut(found, relative)):
            verdict = "blocked", f"it was cut off as endless: {trap}"
        if verdict:
            found.classify(*verdict)
        return not verdict

    async def _visit(self, found: Found) -> None:
        if not self._site_seems_down:
            self._unread[found] = response = await self._fetch(found.url)
            if response.failed or time.monotonic() > self._next_read:
                self._read_answers()

    async def _fetch(self, url: str) -> Response | Answer:
        kept, is_current = self._cache.get(url) if self._cache else (None, False)
        return kept if kept and is_current else await self.reader.fetch(url, kept)

    def _read_answers(self) -> None:
        unread, self._unread = self._unread, {}
        for found, response in unread.items():
            found.answer = self.reader.read(response)
        if self._cache:
            self._cache.keep({found.url: found.answer for found in unread})
        for found in unread:
            self._record(found)
        self._next_read = time.monotonic() + _SECONDS_BETWEEN_READS

    async def _read_text(self, found: Found) -> None:
        """A crawl keeps no HTML, so the page is requested again."""
        answer = self.reader.read(await self.reader.fetch(found.url), with_text=True)
        found.answer.text_hash = answer.text_hash
        if self._cache:
            self._cache.keep({found.url: answer})

    def _record(self, found: Found) -> None:
        """Classify a URL by its answer, and note the URLs that it leads to."""
        answer = found.answer
        found.classify(answer.kind, answer.reason)
        if answer.location:
            # A staging site may send visitors to the same page in production.
            crawled = self.boundary.as_crawled(answer.location)
            leaves = crawled == found.url and answer.location not in self.boundary
            self._hop(found, answer.location if leaves else crawled)
        elif answer.failed and self.reader.may_be_listed(found.url):
            self.failures.append(found)
        elif answer.kind == "document" and not self._settings.documents:
            found.reason = "documents are listed only on request"
        elif answer.page:
            self._apply_rules(found, answer.page)

        depth = found.route.depth + 1
        self.frontier.reach(answer.links, Route("", depth, 0, found.url))
        self.frontier.reach(answer.nofollow_links, Route("nofollow", depth, 0, found.url))
        self.frontier.reach(answer.assets, Route("embedded", depth, 0, found.url))
        answer.links = answer.nofollow_links = answer.assets = answer.conditions = ()  # to be freed

        self._requested += 1
        self._in_batch -= 1
        if self._settings.progress:
            self._settings.progress(self._requested, self._in_batch + len(self.frontier.waiting))

    def _apply_rules(self, found: Found, page: Page) -> None:
        if holds_secret(page.url):
            page.left_out = HOLDS_SECRET
        elif without_signatures(page.url) != page.url:
            page.left_out = "its URL has a signature that expires"
        if omission := self.boundary.inclusion.omission(page):
            found.classify(_CLASSES.get(omission.kind, "blocked"), omission.reason)
            if target := page.redirect or page.canonical:
                self._hop(found, target)
        else:
            found.reason = _LISTED

    def _hop(self, found: Found, target: str) -> None:
        self.frontier.reach([target], Route("", found.route.depth, found.route.hops + 1, found.url))
        found.target = self.frontier.found[target]

    async def _list(self, batch: list[Found]) -> None:
        if log.isEnabledFor(logging.DEBUG):
            for found in batch:
                log.debug("%s", masked(f"{found.url}: {found.kind}: {found.reason}"))
        await self.shortlist.add([found for found in batch if found.reason == _LISTED])

    def close(self, *, interrupted: bool = False) -> None:
        """Classify the URLs that were not reached, and cut the shortlist to its size."""
        most_pages = self._settings.max_pages
        with_option = ""  # for the summary; the reasons in the inventory name no option
        if interrupted:
            self.shortlist.members.update(f for f in self.frontier if f.reason == _LISTED)
            limit = "when it was interrupted"
        elif self._site_seems_down:
            limit = f"after {MAX_FAILURES} failures"
        elif self.overflowed:
            limit = f"after finding {MAX_FOUND:,} URLs"
        elif most_pages and len(self.shortlist.members) >= most_pages:
            limit = "at its page limit"
            with_option = f"at `max_pages` {most_pages}"
        else:
            limit = "at its depth limit"
            with_option = f"at `max_depth` {self._settings.max_depth}"
        unfinished: tuple[Kind, str] = "blocked", "the crawl stopped " + limit
        for found in self.frontier:
            if not found.reason:
                found.classify(*(self.boundary.refusal(found) or unfinished))
        for found in self.shortlist.close(most_pages):
            found.classify(*unfinished)
        if any(found.reason == unfinished[1] for found in self.frontier):
            self.stopped_early = with_option or limit


def _keep_freed_memory() -> None:
    """Stop glibc from returning each parsed page's memory to the system, only to ask for it again.

    That costs a quarter of a crawl's time. As mallopt(3) says, glibc keeps twice as much free
    memory as the largest block that has been freed, so we make one and free it.
    """
    bytes(4 * 2**20)


def _resolve_loops(frontier: Frontier) -> list[Found]:
    """Mark redirect loops as broken, and return the pages whose canonical URL redirects back."""
    rescued = []
    for found in frontier.of_kind("redirect") + frontier.of_kind("duplicate"):
        chain = found.chain()
        if chain[-1].target is found and all(h.kind in ("redirect", "broken") for h in chain[1:]):
            if found.kind == "redirect":
                found.classify("broken", "it redirects in a loop")
            else:
                reason = f"{_LISTED}, since its canonical URL redirects to it"
                found.classify(found.answer.kind, reason)
                rescued.append(found)
    return rescued
