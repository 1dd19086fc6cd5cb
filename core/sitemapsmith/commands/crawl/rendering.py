"""Runs pages in Chromium, and gives the crawl what their scripts have made of them.

The browser never navigates. It is handed a page that the crawl has fetched, so scope, robots.txt
and the rate hold as they do without it. Scripts and data from the page's own origin come through
our client, which alone knows the credentials. Those of other origins the browser gets itself.
"""

import asyncio
import os
import shutil
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from playwright import async_api as playwright

from sitemapsmith.commands.crawl.fetching import Fetcher
from sitemapsmith.commands.crawl.tab import Resources, Tab
from sitemapsmith.errors import SitemapError
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.pages.html import Html
from sitemapsmith.web.client import Client
from sitemapsmith.web.models import Response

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


class Renderer:
    """A fetcher that runs the scripts of the pages that `inner` gets."""

    def __init__(
        self, browser: playwright.Browser, inner: Fetcher, client: Client, settings: CrawlSettings
    ) -> None:
        self._browser = browser
        self._inner = inner
        self._settings = settings
        self._site_is_local = _is_local(client.origin)
        self._user_agent = client.user_agent
        self._resources = Resources(client)
        # With more, pages would spend their time-outs waiting for a processor.
        self._tabs = asyncio.Semaphore(os.cpu_count() or 1)

    async def fetch(self, url: str, conditions: Mapping[str, str] | None = None) -> Response:
        """`conditions` are ignored, since a page's data can change while its HTML stays."""
        served = await self._inner.fetch(url)
        if served.too_large or not Html(served.body, url, served.charset).has_scripts:
            return served
        timeout = self._settings.timeout
        try:
            async with self._tabs, await self._new_context() as context, asyncio.timeout(timeout):
                tab = Tab(await context.new_page(), served, self._resources)
                rendered = await tab.render(patience=timeout / 2)
        except TimeoutError:
            return Response(url, error=f"timed out after {timeout:g} s in the browser")
        except playwright.Error as error:
            return Response(url, error=f"the browser failed: {error.message.splitlines()[0]}")
        if tab.failure and not self._settings.force:
            return Response(url, error=f"it needs {tab.failure.url}: {tab.failure.outcome}")
        return rendered

    async def _new_context(self) -> playwright.BrowserContext:
        """Each page is a first visit, so that none depends on what another has stored."""
        context = await self._browser.new_context(
            user_agent=self._user_agent, service_workers="block", accept_downloads=False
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
            problem = "no Chromium or Chrome was found; install one, or name it with "
            raise SitemapError(problem + "`browser`", code="browser-missing")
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
