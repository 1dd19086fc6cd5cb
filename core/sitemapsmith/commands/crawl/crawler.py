"""The crawl itself: requests URLs breadth first, and gives each its class."""

import logging
import math

from sitemapsmith.commands.crawl import answers
from sitemapsmith.commands.crawl.answers import Answer, Fetcher, HtmlFacts
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.commands.crawl.cache import Cache
from sitemapsmith.commands.crawl.frontier import Found, Frontier, Kind, Route, by_rank
from sitemapsmith.commands.crawl.shortlist import Shortlist
from sitemapsmith.commands.crawl.traps import Traps
from sitemapsmith.masking import masked
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.html import says_nofollow
from sitemapsmith.pages.page import Page
from sitemapsmith.web.client import MAX_REDIRECTS, Client, for_each
from sitemapsmith.web.models import MAX_PAGE_BYTES, Response

log = logging.getLogger(__name__)

MAX_FOUND = 2_000_000
MAX_FAILURES = 25

_LARGEST_BATCH = 5_000
# A fixed number, because the result must be the same at any concurrency.
_SMALLEST_BATCH = 8
# Parsing many pages in a row, and not one between requests, keeps the processor's caches warm.
_MOST_UNREAD = 50
_MOST_UNREAD_BYTES = 1_000_000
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
        self.reader = answers.PageReader(self.boundary, settings)
        self.start = self.boundary.as_crawled(start)
        self.frontier = Frontier()
        self.shortlist = Shortlist(self._read_text, settings.concurrency)
        self.traps = Traps(settings.trap_limit, self.frontier.found)
        self.failures: list[Found] = []  # pages that gave a 5xx, a 429 or no answer
        self.stopped_early = ""
        self.seems_to_need_scripts = False  # the start page has some, and no link into the site
        self._fetcher = fetcher
        self._cache = cache
        self._settings = settings
        self._unread: list[tuple[Found, Answer]] = []
        self._unread_bytes = self._requested = self._in_batch = 0

    async def enter(self) -> None:
        """Follow the start URL for as long as the server redirects it."""
        self.frontier.reach([self.start], Route("", 0, 0, ""))
        await self.boundary.read_robots()
        while batch := self.frontier.take(1, before=(1, "")):
            (found,) = batch
            if not self._admit(found):
                break
            answer = await self._fetch(found.url)
            if target := answer.response.location:
                await self.boundary.follow_start_redirect(found.url, target)
            self._unread.append((found, answer))
            self._read_answers()
            self._count_request()
            await self._list(batch)
            if not target:
                break

    async def explore(self) -> None:
        """Request all that can be reached, within the limits."""
        _keep_freed_memory()
        while batch := self._next_batch():
            admitted = [found for found in batch if self._admit(found)]
            self._in_batch = len(admitted)
            workers = min(len(admitted), self._settings.concurrency)
            try:
                await for_each(admitted, self._visit, workers)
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
        if self._site_seems_down:
            return
        answer = await self._fetch(found.url)
        self._unread.append((found, answer))
        self._unread_bytes += len(answer.response.body)
        has_enough = len(self._unread) >= _MOST_UNREAD or self._unread_bytes > _MOST_UNREAD_BYTES
        if has_enough or answer.response.failed:
            self._read_answers()
        self._in_batch -= 1
        self._count_request()

    async def _fetch(self, url: str) -> Answer:
        if self._cache:
            return await self._cache.fetch(url)
        return Answer(await self._fetcher(url, {}))

    def _read_answers(self) -> None:
        unread, self._unread, self._unread_bytes = self._unread, [], 0
        for _, answer in unread:
            response = answer.response
            is_whole_page = answers.is_page(response) and not response.too_large
            if is_whole_page and not (answer.facts or response.location):
                answer.facts = self.reader.facts(response)
        if self._cache:
            self._cache.keep(answer for _, answer in unread)
        for found, answer in unread:
            self._record(found, answer.response, answer.facts)

    def _count_request(self) -> None:
        self._requested += 1
        if self._settings.progress:
            self._settings.progress(self._requested, self._in_batch + self.frontier.waiting)

    def _record(self, found: Found, response: Response, facts: HtmlFacts | None) -> None:
        found.status = response.status
        if target := response.location:
            found.classify("redirect", f"it redirects to {target}")
            # A staging site may send visitors to the same page in production.
            crawled = self.boundary.as_crawled(target)
            leaves = crawled == found.url and target not in self.boundary
            self._hop(found, target if leaves else crawled)
        elif not response.ok:
            found.classify("broken", response.outcome)
            listable = not answers.named_as_file(found.url) or (
                self._settings.documents and answers.named_as_document(found.url)
            )
            if response.failed and listable:
                self.failures.append(found)
        elif response.too_large:
            found.classify("broken", f"it is over {MAX_PAGE_BYTES // 2**20} MiB once decompressed")
        elif facts:
            self._record_page(found, response, facts)
        elif not answers.is_document(response):
            found.classify("asset", "it is neither a page nor a document")
        elif self._settings.documents:
            found.body_hash = hash(response.header("content-length"))
            self._apply_rules(found, self.reader.document(response), "document")
        else:
            found.classify("document", "documents are listed only on request")

    def _record_page(self, found: Found, response: Response, facts: HtmlFacts) -> None:
        links, nofollow_links = facts.links, facts.nofollow_links
        found.body_hash, found.links_hash = facts.body_hash, hash((*links, *nofollow_links))
        found.title_hash, found.text_hash = facts.title_hash, facts.text_hash
        self._apply_rules(found, self.reader.page(response, facts), "page")

        if says_nofollow(response.robots_tags):
            links, nofollow_links = [], links + nofollow_links
        depth, resolve = found.route.depth + 1, self.boundary.resolve
        for references, route in (
            (links, Route("", depth, 0, found.url)),
            (nofollow_links, Route("nofollow", depth, 0, found.url)),
            (facts.assets, Route("embedded", depth, 0, found.url)),
        ):
            if references:
                self.frontier.reach(resolve(references, facts.base), route)
        if depth == 1 and facts.has_scripts and not self._settings.render:
            onward = set(resolve(links + nofollow_links, facts.base)) - {found.url}
            self.seems_to_need_scripts = not any(url in self.boundary for url in onward)

    def _apply_rules(self, found: Found, page: Page, kind: Kind) -> None:
        found.page = page
        omission = self.boundary.inclusion.omission(page)
        if omission is None:
            found.classify(kind, "it is listed")
            return
        found.classify(_CLASSES.get(omission.kind, "blocked"), omission.reason)
        if target := page.redirect or page.canonical:
            self._hop(found, target)

    def _hop(self, found: Found, target: str) -> None:
        found.target = target
        self.frontier.reach([target], Route("", found.route.depth, found.route.hops + 1, found.url))

    async def _list(self, batch: list[Found]) -> None:
        if log.isEnabledFor(logging.DEBUG):
            for found in batch:
                log.debug("%s", masked(f"{found.url}: {found.kind}: {found.reason}"))
        await self.shortlist.add(list(filter(_is_listable, batch)))

    async def _read_text(self, found: Found) -> None:
        """A crawl keeps no HTML, so the page is requested again."""
        response = await self._fetcher(found.url, {})
        if response.body:
            found.text_hash = answers.text_hash(self.reader.html(response))
        if self._cache:
            self._cache.add_text_hash(found.url, found.text_hash)

    def close(self, *, interrupted: bool = False) -> None:
        """Classify the URLs that were not reached, and cut the shortlist to its size."""
        most_pages = self._settings.max_pages
        with_option = ""  # for the summary; the reasons in the inventory name no option
        if interrupted:
            self.shortlist.members.update(filter(_is_listable, self.frontier))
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


def _is_listable(found: Found) -> bool:
    return found.page is not None and found.kind in ("page", "document")


def _resolve_loops(frontier: Frontier) -> list[Found]:
    """Mark redirect loops as broken, and return the pages whose canonical URL redirects back."""
    rescued = []
    for found in sorted((found for found in frontier if found.target), key=by_rank):
        hops = list(frontier.hops(found, MAX_REDIRECTS))
        if found in hops and all(
            h.kind in ("redirect", "broken") for h in hops[: hops.index(found)]
        ):
            if found.kind == "redirect":
                found.classify("broken", "it redirects in a loop")
            elif found.kind == "duplicate":
                kind: Kind = "document" if answers.named_as_document(found.url) else "page"
                found.classify(kind, "it is listed, since its canonical URL redirects to it")
                rescued.append(found)
    return rescued
