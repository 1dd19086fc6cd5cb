"""Runs pages in Chromium, and gives the crawl what their scripts have made of them.

The browser never navigates. It is handed a page that the crawl has fetched, so scope, robots.txt
and the rate hold as they do without it. Scripts and data from the page's own origin come through
our client, which alone knows the credentials. Those of other origins the browser gets itself.
"""

import asyncio
import logging
import os
import shutil
import socket
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from playwright import async_api as playwright

from sitemapsmith.cleaning.urls import absolute_url, origin
from sitemapsmith.commands.crawl.answers import fetch_as_served
from sitemapsmith.commands.crawl.shortlist import twin_key
from sitemapsmith.errors import SitemapError
from sitemapsmith.masking import masked
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.html import Html
from sitemapsmith.web.client import Client
from sitemapsmith.web.models import MAX_PAGE_BYTES, Request, Response

log = logging.getLogger(__name__)

_PROGRAMS = (
    # These come first, since a whole browser spends far more on each window than on its page.
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "chrome",
    "microsoft-edge",
)
_SWITCHES = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
)
# By speculation rules a browser requests pages by itself, where no route of ours can stop it.
_DROP_SPECULATION_RULES = """
new MutationObserver(() => {
    document.querySelectorAll("script[type=speculationrules i]").forEach(rules => rules.remove());
}).observe(document, {childList: true, subtree: true});
"""

_CODE_TYPES = ("script", "stylesheet")
_DATA_TYPES = ("fetch", "xhr")
_MAX_CODE_BYTES = 64 * 2**20
# These describe one connection, and our client and the browser each have their own.
_FRAMING = ("accept-encoding", "content-encoding", "content-length", "transfer-encoding")

# The page's own timer waits behind its scripts, so a busy page is not taken for a quiet one.
_PAUSE = """async () => {
    await new Promise(resume => setTimeout(resume, 170));
    return [document.readyState, location.pathname, document.links.length].join();
}"""
_QUIET_PAUSES = 3
# The page as HTML, with what web components keep in their shadow trees. The copy is made in a
# document of its own, where nothing loads or runs.
_SERIALISE = """() => {
    const inert = document.implementation.createHTMLDocument();
    const copy = node => {
        const twin = inert.importNode(node, false);
        for (const child of node.shadowRoot?.childNodes ?? []) twin.append(copy(child));
        for (const child of node.childNodes) twin.append(copy(child));
        return twin;
    };
    return "<!doctype html>" + copy(document.documentElement).outerHTML.toWellFormed();
}"""


class Renderer:
    """Its `fetch` runs the scripts of the pages that it gets."""

    def __init__(
        self, browser: playwright.Browser, client: Client, settings: CrawlSettings
    ) -> None:
        self._browser = browser
        self._settings = settings
        self._site_is_local = _is_local(client.origin)
        self._client = client
        self._code: dict[str, Response] = {}  # scripts and styles, which are fetched only once
        self._room = _MAX_CODE_BYTES
        # With more, pages would spend their time-outs waiting for a processor.
        self._tabs = asyncio.Semaphore(os.cpu_count() or 1)

    async def fetch(self, url: str, conditions: Mapping[str, str]) -> Response:
        """`conditions` are ignored, since a page's data can change while its HTML stays."""
        served = await fetch_as_served(self._client, url, {})
        if served.too_large or not Html(served.body, url, served.charset).has_scripts:
            return served
        timeout = self._settings.timeout
        try:
            async with self._tabs, await self._new_context() as context, asyncio.timeout(timeout):
                tab = _Tab(await context.new_page(), served, self)
                rendered = await tab.render(most_seconds=timeout / 2)
        except TimeoutError:
            return Response(url, error=f"timed out after {timeout:g} s in the browser")
        except playwright.Error as error:
            return Response(url, error=f"the browser failed: {error.message.splitlines()[0]}")
        if tab.failure and not self._settings.force:
            return Response(url, error=f"it needs {tab.failure.url}: {tab.failure.outcome}")
        return rendered

    async def get_resource(self, asked: playwright.Request) -> Response:
        """The answer to what a page asks of its own origin."""
        if asked.url in self._code:
            return self._code[asked.url]
        headers = {name.title(): v for name, v in asked.headers.items() if name not in _FRAMING}
        # The rate is one of pages. A page with 20 scripts would time out if they had to queue.
        if asked.method != "GET":
            request = Request(asked.url, asked.method, headers, asked.post_data_buffer, paced=False)
            return await self._client.send(replace(request, repeatable=lambda _: False))
        response = await self._client.follow(asked.url, headers=headers, paced=False)
        if response.ok and asked.resource_type in _CODE_TYPES and len(response.body) < self._room:
            self._code[asked.url] = response
            self._room -= len(response.body)
        return response

    async def _new_context(self) -> playwright.BrowserContext:
        """Each page is a first visit, so that none depends on what another has stored."""
        context = await self._browser.new_context(
            user_agent=self._client.user_agent, service_workers="block", accept_downloads=False
        )
        await context.route("**", lambda route: route.abort())  # windows that a page opens
        await context.add_init_script(_DROP_SPECULATION_RULES)
        if self._site_is_local:  # so that a site in development reaches its API on another port
            with suppress(playwright.Error):  # an older Chromium needs no permission
                await context.grant_permissions(["local-network-access"])
        return context


@asynccontextmanager
async def chromium(program: str | None) -> AsyncIterator[playwright.Browser]:
    """Start the browser at this path, or else one that is on the PATH, or else Playwright's own."""
    async with playwright.async_playwright() as driver:
        installed = (shutil.which(name) for name in ([program] if program else _PROGRAMS))
        path = next(filter(None, installed), program or driver.chromium.executable_path)
        if not Path(path).exists():
            problem = "no Chromium or Chrome was found; install one, or name it with `browser`"
            raise SitemapError(problem, code="browser-missing")
        is_root = hasattr(os, "geteuid") and os.geteuid() == 0
        try:
            browser = await driver.chromium.launch(
                executable_path=path,
                args=_SWITCHES,
                chromium_sandbox=not is_root,  # Chromium has no sandbox for root
                handle_sigint=False,
            )
        except playwright.Error as error:
            raise SitemapError(f"{path} does not start: {error}", code="browser-failed") from None
        async with browser:
            yield browser


def _is_local(url: str) -> bool:
    """Whether a site is on this machine or its private network, which other sites may not reach."""
    try:
        addresses = socket.getaddrinfo(urlsplit(url).hostname, None)
    except (OSError, UnicodeError):
        return False
    return not any(ip_address(address[0]).is_global for *_, address in addresses)


class _Tab:
    """Shows the page that was `served`. `failure` is an answer that it needed and did not get."""

    def __init__(self, page: playwright.Page, served: Response, renderer: Renderer) -> None:
        self.failure: Response | None = None
        self._page = page
        self._served = served
        self._renderer = renderer
        self._asked: set[tuple[str, bytes | None]] = set()
        self._unanswered: set[playwright.Request] = set()
        self._loading: set[asyncio.Task[Response]] = set()  # from its own origin
        self._opened = False
        self._leaves_for: str | None = None

    async def render(self, most_seconds: float) -> Response:
        """The page once it is quiet, or a redirect if it sends its visitor elsewhere."""
        page, served = self._page, self._served
        page.on("request", self._note_start)
        page.on("requestfinished", self._note_end)
        page.on("requestfailed", self._note_end)
        await page.route("**", self._answer)
        try:
            await page.goto(served.url, wait_until="commit", timeout=0)
            await self._settle(time.monotonic() + most_seconds)
            body = (await page.evaluate(_SERIALISE)).encode()
        finally:
            for task in self._loading:
                task.cancel()
        if target := self._destination():
            return replace(served, location=target, body=b"")
        rendered = replace(served, body=body, charset="utf-8", too_large=len(body) > MAX_PAGE_BYTES)
        if served.header("last-modified") and _words(rendered) != _words(served):
            rendered.headers = {}  # their date is of the application's shell, not of what it shows
        return rendered

    async def _settle(self, deadline: float) -> None:
        """Wait until the page has asked for nothing new, and gained no link, for half a second."""
        quiet, before = 0, None
        while quiet < _QUIET_PAUSES and not self._leaves_for:
            if time.monotonic() > deadline:
                log.debug("%s keeps loading", masked(self._served.url))
                if self._loading:  # without these it would not be whole
                    await asyncio.wait(self._loading)
                    await self._page.evaluate(_PAUSE)
                return
            was_waiting = bool(self._unanswered)
            state = await self._page.evaluate(_PAUSE), len(self._asked)
            quiet = quiet + 1 if state == before and not was_waiting else 0
            before = state

    def _note_start(self, request: playwright.Request) -> None:
        """A request that only repeats an earlier one is polling, which is not waited for."""
        if (key := (request.url, request.post_data_buffer)) not in self._asked:
            self._asked.add(key)
            self._unanswered.add(request)

    def _note_end(self, request: playwright.Request) -> None:
        self._unanswered.discard(request)

    def _destination(self) -> str | None:
        """Where a script has sent the visitor. A router that adds a query or a slash has not."""
        shown, served = (twin_key(urlsplit(url).path) for url in (self._page.url, self._served.url))
        return self._leaves_for or (self._other_page(self._page.url) if shown != served else None)

    def _other_page(self, url: str) -> str | None:
        target = absolute_url(url)
        return target if target not in ("", self._served.url) else None

    async def _answer(self, route: playwright.Route) -> None:
        asked = route.request
        with suppress(playwright.Error):  # the tab has been closed meanwhile
            if asked.is_navigation_request():
                await self._navigate(route)
            elif asked.resource_type not in (*_CODE_TYPES, *_DATA_TYPES):
                await route.abort()
            elif asked.url.startswith(origin(self._served.url)):
                await self._load(route)
            else:
                await route.continue_()

    async def _navigate(self, route: playwright.Route) -> None:
        if not self._opened:
            self._opened = True
            content_type = self._served.header("content-type") or "text/html"
            await route.fulfill(content_type=content_type, body=self._served.body)
            return
        if route.request.frame is self._page.main_frame:
            self._leaves_for = self._leaves_for or self._other_page(route.request.url)
        await route.abort("aborted")  # which, unlike other errors, leaves the page as it is

    async def _load(self, route: playwright.Route) -> None:
        task = asyncio.create_task(self._renderer.get_resource(route.request))
        self._loading.add(task)
        await asyncio.wait([task])
        self._loading.discard(task)
        if task.cancelled():
            return
        response = task.result()
        if response.failed and route.request.method == "GET":
            self.failure = self.failure or response
        if not response.status or response.too_large:
            await route.abort()
            return
        headers = {name: v for name, v in response.headers.items() if name.lower() not in _FRAMING}
        await route.fulfill(status=response.status, headers=headers, body=response.body)
        # The browser reports no end for a body that the page never reads.
        self._note_end(route.request)


def _words(response: Response) -> list[str]:
    return Html(response.body, response.url, response.charset).content.text.split()
