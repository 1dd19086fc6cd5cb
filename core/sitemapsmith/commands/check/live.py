"""Asks the real site about the listed pages."""

import asyncio
from collections.abc import Iterable
from itertools import chain

from sitemapsmith.commands.check.audit import Audit, CheckedSet, Listing
from sitemapsmith.commands.check.dates import DateTests
from sitemapsmith.commands.check.findings import Fault
from sitemapsmith.commands.check.pages import page_fault
from sitemapsmith.errors import InputError
from sitemapsmith.options.web import WebSettings
from sitemapsmith.pages.html import Html, says_noindex
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.web.client import MAX_REDIRECTS, Client, for_each, run, same_site
from sitemapsmith.web.models import Response
from sitemapsmith.web.robots import Robots

MAX_FAILURES_IN_A_ROW = 30
CLOCK_TICK = 1.0  # seconds before a second request, so that a page that shows the time differs

_MAX_HTML_BYTES = 2 * 2**20  # several pages are held at once


def check_live(audit: Audit, checked: CheckedSet, dates: DateTests) -> None:
    """Check all pages of a set, or a sample of them."""
    if not checked.scope.base_url:
        return
    site = checked.scope.base_url
    if not checked.place.may_request(site):
        message = f"the pages are on another site; to request them, pass `base_url='{site}'`"
        audit.note_of_set("page-unchecked", message, checked.urls)
        return
    listings: Iterable[Listing] = audit.listings()
    if (sample := audit.settings.sample) and sample < checked.urls:
        listings = dates.sample(sample)
        audit.sampled += (listing.number for listing in listings)
    # Answers come in any order, so the faults wait in a table until all have come.
    try:
        run(_LiveCheck(audit, dates, site).run(listings))
    finally:
        in_order = "SELECT code, message, urls.* FROM faults JOIN urls USING (number) ORDER BY 3"
        for code, message, *listing in audit.db.execute(in_order):
            audit.note(code, Listing(*listing), message)
        audit.db.execute("DELETE FROM faults")
    dates.finish_set()


class _LiveCheck:
    """Requests the URLs that passed the scope check, which are all on `site`."""

    def __init__(self, audit: Audit, dates: DateTests, site: str) -> None:
        self._audit = audit
        self._dates = dates
        self._inclusion = Inclusion(site)
        self._client = Client(site, **audit.settings.given_for(WebSettings))
        self._robots = Robots(self._client.origin + "robots.txt")
        self._failures_in_a_row = 0
        self._gave_up = False

    async def run(self, listings: Iterable[Listing]) -> None:
        async with self._client as client:
            try:
                self._robots = await client.robots(client.origin)
                client.obey_crawl_delay(self._robots)
            except InputError as error:
                code = error.code if error.code == "robots-unreadable" else "page-unchecked"
                self._audit.add(code, self._robots.url, 1, str(error))
                return
            await for_each(listings, self._check, client.settings.concurrency)
            changed = self._dates.changed()
            if first := next(changed, None):
                await asyncio.sleep(CLOCK_TICK)
                await for_each(chain([first], changed), self._revisit, client.settings.concurrency)

    async def _check(self, listing: Listing) -> None:
        if refusal := self._refusal(listing.url):
            self._note(listing, refusal)
            return
        response = await self._get(listing.url)
        self._audit.requested += 1
        self._audit.progress(self._audit.urls, self._audit.requested)
        if response.location:
            self._note(listing, await self._follow(response))
        elif response.ok:
            html = self._html(response)
            self._note(listing, self._page_fault(response, html))
            self._note(listing, self._dates.visit(listing, response, html))
        else:
            self._note(listing, ("page-broken", response.outcome))

    async def _revisit(self, listing: Listing) -> None:
        response = Response(listing.url) if self._gave_up else await self._get(listing.url)
        self._dates.revisit(listing, response, self._html(response))

    async def _follow(self, response: Response) -> Fault:
        """Follow a redirect on the site, and judge the place where it ends."""
        start, visited = response.outcome.partition(",")[0], [response.url]
        while target := response.location:
            if target in visited:
                return "page-broken", f"{start}, in a loop that leads back to {target}"
            if len(visited) > MAX_REDIRECTS:
                return "page-broken", f"{start}, and then over {MAX_REDIRECTS} more redirects"
            if not same_site(self._client.origin, target):
                return "page-redirect", f"{start}, to {target}, which is on another site"
            if refusal := self._refusal(target):
                code = refusal[0] if refusal[0] == "page-blocked" else "page-redirect"
                return code, f"{start}, to {target}, but {refusal[1]}"
            visited.append(target)
            response = await self._get(target)
        start += f", to {response.url}"
        if len(visited) > 2:
            start += f" after {len(visited) - 1} redirects"
        if not response.ok:
            return "page-broken", f"{start}, which gives: {response.outcome}"
        if fault := self._page_fault(response, self._html(response)):
            return fault[0], f"{start}, and there {fault[1]}"
        return "page-redirect", start

    def _refusal(self, url: str) -> Fault | None:
        """Why a URL is not requested, if there is a reason."""
        if self._gave_up:
            return "page-unchecked", f"the site failed {MAX_FAILURES_IN_A_ROW} times in a row"
        if blocked := self._robots.blocked_engines(url):
            return "page-blocked", f"robots.txt blocks {' and '.join(blocked)}"
        if not self._robots.allows(url):
            return "page-unchecked", "robots.txt blocks Sitemapsmith"
        return None

    async def _get(self, url: str) -> Response:
        response = await self._client.get(
            url, wanted=lambda head: head.ok and head.is_html, max_bytes=_MAX_HTML_BYTES
        )
        self._failures_in_a_row = self._failures_in_a_row + 1 if response.failed else 0
        self._gave_up |= self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW
        return response

    def _html(self, response: Response) -> Html | None:
        if not (response.ok and response.is_html):
            return None
        return Html(response.body, response.url, response.charset, selector=self._dates.selector)

    def _page_fault(self, response: Response, html: Html | None) -> Fault | None:
        noindex = says_noindex(response.robots_tags)
        page = Page(response.url, noindex=noindex, canonical=response.canonical)
        if html:
            page.read_directives(html)
        return page_fault(self._inclusion, page)

    def _note(self, listing: Listing, fault: Fault | None) -> None:
        if fault:
            self._audit.db.execute("INSERT INTO faults VALUES (?, ?, ?)", (listing.number, *fault))
