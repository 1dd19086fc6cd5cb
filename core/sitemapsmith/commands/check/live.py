"""Asks the real site about the listed pages."""

from typing import Unpack

from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.commands.check.markup import Fault
from sitemapsmith.commands.check.pages import page_fault
from sitemapsmith.errors import InputError
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.robots_tags import says_noindex
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.web.client import Client
from sitemapsmith.web.robots import Robots, fetch_robots
from sitemapsmith.web.running import for_each, run

MAX_FAILURES_IN_A_ROW = 30

_MAX_HTML_BYTES = 2 * 2**20  # what counts is in the head, and several are held at once


def check_live(
    audit: Audit, checked: CheckedSet, size: int | None, **web: Unpack[WebOptions]
) -> None:
    """Check all pages of a set, or a sample of this size."""
    if checked.scope is None:
        return
    site = checked.scope.base_url
    if checked.place.may_request(site):
        run(_LiveCheck(audit, site, **web).run(size))
    else:
        message = "the pages are on another site; to request them, pass " + f"`base_url='{site}'`"
        audit.note_of_set("page-unchecked", checked, message, checked.urls)


class _LiveCheck:
    """Requests the URLs that passed the scope check, which are all on `site`."""

    def __init__(self, audit: Audit, site: str, **web: Unpack[WebOptions]) -> None:
        self._audit = audit
        self._inclusion = Inclusion(site)
        self._client = Client(site, **web)
        self._failures_in_a_row = 0
        self._gave_up = False

    async def run(self, size: int | None) -> None:
        async with self._client as client:
            try:
                robots = await fetch_robots(client, client.origin)
            except InputError as error:
                address = client.origin + "robots.txt"
                self._audit.findings.add("robots-unreadable", address, 1, str(error))
                return
            try:
                robots.pace(client)
            except InputError as error:
                self._audit.findings.add("page-unchecked", robots.url, 1, str(error))
                return
            await for_each(
                self._audit.sample(size),
                lambda row: self._check(robots, *row),
                client.settings.concurrency,
            )

    async def _check(self, robots: Robots, url: str, file: int, line: int) -> None:
        if fault := await self._fault(robots, url):
            code, reason = fault
            self._audit.note(code, url, file, line, reason)

    async def _fault(self, robots: Robots, url: str) -> Fault | None:
        if self._gave_up:
            return "page-unchecked", f"the site failed {MAX_FAILURES_IN_A_ROW} times in a row"
        if blocked := robots.blocked_engines(url):
            return "page-blocked", f"robots.txt blocks {' and '.join(blocked)}"
        if not robots.allows(url):
            return "page-unchecked", "robots.txt blocks Sitemapsmith"
        response = await self._client.get(
            url, wanted=lambda head: head.ok and head.is_html, max_bytes=_MAX_HTML_BYTES
        )
        self._audit.requested += 1
        self._audit.show_progress()
        self._failures_in_a_row = self._failures_in_a_row + 1 if response.failed else 0
        self._gave_up |= self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW
        if not response.ok:
            return "page-redirect" if response.location else "page-broken", response.outcome
        page = Page(
            response.url,
            noindex=says_noindex(response.robots_tags),
            canonical=response.canonical,
        )
        if response.is_html:
            page.read_directives(Html(response.body, page.url, response.charset))
        return page_fault(self._inclusion, page)
