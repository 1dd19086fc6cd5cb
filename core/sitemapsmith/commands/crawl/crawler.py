"""The crawl itself: requests URLs breadth first, and gives each its class."""

import logging
import math

from sitemapsmith.commands.crawl import pages
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.commands.crawl.fetching import Fetcher
from sitemapsmith.commands.crawl.frontier import Found, Frontier, Kind, Way, by_rank
from sitemapsmith.commands.crawl.gate import Gate
from sitemapsmith.commands.crawl.shortlist import Shortlist
from sitemapsmith.commands.crawl.traps import Traps
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.robots_tags import says_nofollow
from sitemapsmith.web.client import MAX_REDIRECTS, Client, for_each
from sitemapsmith.web.models import MAX_PAGE_BYTES, Response

log = logging.getLogger(__name__)

MAX_FOUND = 2_000_000
MAX_FAILURES = 25

_LARGEST_BATCH = 5_000
# A fixed number, because the result must be the same at any concurrency.
_SMALLEST_BATCH = 8
# Parsing many pages in a row, and not one between requests, keeps the processor's caches warm.
_UNREAD_BYTES = 1_000_000
_CLASSES: dict[str, Kind] = {"redirect": "redirect", "noindex": "noindex", "duplicate": "duplicate"}


class Crawler:
    """Call `enter`, which settles the boundary, and then `explore`."""

    def __init__(
        self, start: str, client: Client, fetcher: Fetcher, settings: CrawlSettings
    ) -> None:
        self.boundary = Boundary(start, settings.rewrite_to)
        self.gate = Gate(self.boundary, client, settings)
        self.reader = pages.PageReader(self.boundary, settings)
        self.start = self.boundary.own(start)
        self.frontier = Frontier()
        self.shortlist = Shortlist(self._same_content, settings.concurrency)
        self.traps = Traps(settings.trap_limit, self.frontier.found)
        self.failures: list[Found] = []  # pages that gave a 5xx, a 429 or no answer
        self.stopped_early = ""
        self.scripts_only = False  # the start page has scripts, and no link into the site
        self._fetcher = fetcher
        self._settings = settings
        self._unread: list[tuple[Found, Response]] = []
        self._unread_bytes = self._requested = self._in_batch = 0

    async def enter(self) -> None:
        """Follow the start URL for as long as the server redirects it."""
        self.frontier.reach([self.start], Way("", 0, 0, ""))
        await self.gate.read_robots()
        while batch := self.frontier.take(1, before=(1, "")):
            (found,) = batch
            if not self._admit(found):
                break
            response = await self._fetcher.fetch(found.url)
            if response.location:
                await self.gate.adopt(found.url, response.location)
            self._record(found, response)
            self._count_request()
            await self._list(batch)
            if not response.location:
                break

    async def explore(self) -> None:
        """Request all that can be reached, within the limits."""
        while batch := self._next_batch():
            admitted = [found for found in batch if self._admit(found)]
            self._in_batch = len(admitted)
            workers = min(len(admitted), self._settings.concurrency)
            await for_each(admitted, self._visit, workers)
            self._read_answers()
            await self._list(batch)
        await self.shortlist.add(_untangle_loops(self.frontier))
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
    def _hopeless(self) -> bool:
        """Whether the site seems down, so that every further page would only time out."""
        return len(self.failures) >= MAX_FAILURES and not self._settings.force

    def _next_batch(self) -> list[Found]:
        if self._hopeless or self.overflowed:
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
        verdict = self.gate.obstacle(found)
        relative = found.url.removeprefix(self.boundary.folder)
        if not verdict and (trap := self.traps.objection(found, relative)):
            verdict = "blocked", f"it was cut off as endless: {trap}"
        if verdict:
            found.judge(*verdict)
        return not verdict

    async def _visit(self, found: Found) -> None:
        if self._hopeless:
            return
        response = await self._fetcher.fetch(found.url)
        self._unread.append((found, response))
        self._unread_bytes += len(response.body)
        if response.failed or self._unread_bytes > _UNREAD_BYTES:
            self._read_answers()
        self._in_batch -= 1
        self._count_request()

    def _read_answers(self) -> None:
        for found, response in self._unread:
            self._record(found, response)
        self._unread, self._unread_bytes = [], 0

    def _count_request(self) -> None:
        self._requested += 1
        if self._settings.progress:
            self._settings.progress(self._requested, self._in_batch + self.frontier.waiting)

    def _record(self, found: Found, response: Response) -> None:
        found.status = response.status
        if target := response.location:
            found.judge("redirect", f"it redirects to {target}")
            # A staging site may send visitors to the same page in production.
            own = self.boundary.own(target)
            self._hop(found, target if own == found.url and target not in self.boundary else own)
        elif not response.ok:
            found.judge("broken", response.outcome)
            listable = not pages.named_as_file(found.url) or (
                self._settings.documents and pages.named_as_document(found.url)
            )
            if response.failed and listable:
                self.failures.append(found)
        elif response.too_large:
            found.judge("broken", f"it is over {MAX_PAGE_BYTES // 2**20} MiB once decompressed")
        elif pages.is_page(response):
            self._record_page(found, response)
        elif not pages.is_document(response):
            found.judge("asset", "it is neither a page nor a document")
        elif self._settings.documents:
            found.body_hash = hash(response.header("content-length"))
            self._apply_rules(found, self.reader.document(response), "document")
        else:
            found.judge("document", "documents are listed only on request")

    def _record_page(self, found: Found, response: Response) -> None:
        html = self.reader.html(response)
        links = html.links()
        page = self.reader.page(response, html)
        found.body_hash, found.links_hash = hash(response.body), hash(tuple(links))
        self._apply_rules(found, page, "page")

        links = [*links, *((url, False) for url in page.alternates.values())]
        if html.nofollow or says_nofollow(response.robots_tags):
            links = [(reference, True) for reference, _ in links]
        depth, resolve = found.way.depth + 1, self.boundary.resolve
        groups = {
            Way("", depth, 0, found.url): [link for link, nofollow in links if not nofollow],
            Way("nofollow", depth, 0, found.url): [link for link, nofollow in links if nofollow],
            Way("embedded", depth, 0, found.url): html.assets(),
        }
        for way, references in groups.items():
            if references:
                self.frontier.reach(resolve(references, html.base), way)
        if depth == 1:
            onward = resolve((reference for reference, _ in links), html.base)
            leads_on = any(url in self.boundary and url != found.url for url in onward)
            self.scripts_only = html.has_scripts and not (leads_on or self._settings.render)

    def _apply_rules(self, found: Found, page: Page, kind: Kind) -> None:
        found.page = page
        omission = self.gate.inclusion.omission(page)
        if omission is None:
            found.judge(kind, "it is listed")
            return
        found.judge(_CLASSES.get(omission.kind, "blocked"), omission.reason)
        if target := page.redirect or page.canonical:
            self._hop(found, target)

    def _hop(self, found: Found, target: str) -> None:
        found.target = target
        self.frontier.reach([target], Way("", found.way.depth, found.way.hops + 1, found.url))

    async def _list(self, batch: list[Found]) -> None:
        for found in batch:
            log.debug("%s: %s: %s", found.url, found.kind, found.reason)
        await self.shortlist.add(list(filter(_is_listable, batch)))

    async def _same_content(self, *twins: Found) -> bool:
        """Whether pages whose bytes differ, as by a token or a clock, show the same text."""
        contents = set()
        for twin in twins:
            response = await self._fetcher.fetch(twin.url)
            if not response.body:
                return False
            content = self.reader.html(response).content
            contents.add((content.title, content.text))
        return len(contents) == 1

    def close(self, *, interrupted: bool = False) -> None:
        """Class what was left, and cut the shortlist to its size."""
        most_pages = self._settings.max_pages
        with_option = ""  # for the summary; the reasons in the inventory name no option
        if interrupted:
            self._read_answers()
            self.shortlist.members.update(filter(_is_listable, self.frontier))
            limit = "when it was interrupted"
        elif self._hopeless:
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
                found.judge(*(self.gate.obstacle(found) or unfinished))
        for found in self.shortlist.close(most_pages):
            found.judge(*unfinished)
        if any(found.reason == unfinished[1] for found in self.frontier):
            self.stopped_early = with_option or limit


def _is_listable(found: Found) -> bool:
    return found.page is not None and found.kind in ("page", "document")


def _untangle_loops(frontier: Frontier) -> list[Found]:
    """Class redirect loops as broken. Returns the pages whose canonical URL redirects to them."""
    rescued = []
    for found in sorted((found for found in frontier if found.target), key=by_rank):
        hops = list(frontier.hops(found, MAX_REDIRECTS))
        if found in hops and all(
            h.kind in ("redirect", "broken") for h in hops[: hops.index(found)]
        ):
            if found.kind == "redirect":
                found.judge("broken", "it redirects in a loop")
            elif found.kind == "duplicate":
                kind: Kind = "document" if pages.named_as_document(found.url) else "page"
                found.judge(kind, "it is listed, since its canonical URL redirects to it")
                rescued.append(found)
    return rescued
