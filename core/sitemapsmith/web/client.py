"""The one HTTP client: polite, bounded in time and size, and tied to one site.

    async with Client("https://example.com/", rate=5) as client:
        robots = await fetch_robots(client, client.origin)
        response = await client.get("https://example.com/about/")

Trouble with the network is a `Response` too, never an exception. URLs must be normalised.
"""

import asyncio
import io
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from http import HTTPStatus
from importlib.metadata import version
from typing import IO, Any, Self, Unpack
from urllib.parse import urlsplit

from sitemapsmith.cleaning.urls import origin
from sitemapsmith.errors import InputError, needs_extra
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.options.web import MIN_RATE, WebSettings
from sitemapsmith.web.response import Response
from sitemapsmith.web.robots import AGENT

log = logging.getLogger(__name__)

MAX_PAGE_BYTES = 15 * 2**20
MAX_REDIRECTS = 10
MAX_WAIT = 120  # seconds, for Retry-After and Crawl-delay

_FIRST_BACKOFF = 0.5
_NO_HEAD = (400, 403, 405, 501)  # how servers refuse the method


def _is_ok(response: Response) -> bool:
    return response.ok


@dataclass(slots=True)
class Request:
    """What to ask for, and how much of the answer to read."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    wanted: Callable[[Response], bool] = lambda _: True  # whether these headers merit their body
    max_bytes: int = MAX_PAGE_BYTES  # after decompression
    min_rate: int = 0  # bytes a second, at which the body may outlast the time-out
    paced: bool = True  # whether it waits for its turn under `rate` and `Crawl-delay`
    repeatable: Callable[[Response], bool] = lambda _: True  # whether this failure merits a retry


def same_site(url: str, target: str) -> bool:
    """Whether `target` is on `url`'s origin, or differs from it only by https or "www."."""
    old, new = urlsplit(url), urlsplit(target)
    hosts = {(parts.hostname or "").removeprefix("www.") for parts in (old, new)}
    upgraded = (old.scheme, new.scheme) == ("http", "https")
    return len(hosts) == 1 and (upgraded or (old.scheme, old.port) == (new.scheme, new.port))


class Client:
    """Requests for the site that `url` is on. Only that origin gets `headers` and `auth`."""

    def __init__(self, url: str, **options: Unpack[WebOptions]) -> None:
        self.origin = origin(url)
        self.settings = WebSettings(**options)
        self.user_agent = f"{AGENT}/{version('sitemapsmith')}"
        self.private_headers = self.settings.header_fields()
        self._trusted = (self.origin, self.origin.replace("http:", "https:", 1))
        self._slots = asyncio.Semaphore(self.settings.concurrency)
        self._queue = asyncio.Lock()
        self._interval = 1 / self.settings.rate if self.settings.rate else 0.0
        self._last_start = self._resume = float("-inf")
        self._sent_away = ""

    async def __aenter__(self) -> Self:
        with needs_extra("web"):
            from sitemapsmith.web.transport import Transport, basic_auth

        if self.settings.auth:
            self.private_headers["Authorization"] = basic_auth(self.settings.auth)
        self._transport = Transport(self.user_agent, self.settings.timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    def trusts(self, url: str) -> bool:
        """Whether a URL gets the user's headers and credentials."""
        return url.startswith(self._trusted)

    def slow_down(self, interval: float, robots_url: str) -> None:
        """Start requests at least this many seconds apart, as a robots.txt asks."""
        if interval > MAX_WAIT:
            raise InputError(
                f"{robots_url} asks for {interval:,g} s between requests; "
                f"the limit is {MAX_WAIT} s, so lower its Crawl-delay for {AGENT}",
                code="crawl-delay",
            )
        log.info("%s asks for %g s between requests", robots_url, interval)
        self._interval = max(self._interval, interval)

    async def get(self, url: str, **details: Any) -> Response:
        """Request a URL, following no redirect. `details` are fields of a `Request`."""
        return await self.send(Request(url, **details))

    async def head(self, url: str) -> Response:
        """Ask for a URL's headers alone, following no redirect."""
        response = await self.send(Request(url, "HEAD"))
        if response.status in _NO_HEAD:
            return await self.get(url, wanted=lambda _: False)
        return response

    async def send(self, request: Request) -> Response:
        """Make any request, following no redirect."""
        body = io.BytesIO()
        response = await self._persevere(request, body)
        response.body = body.getvalue()
        return response

    async def download(self, url: str, file: IO[bytes], *, max_bytes: int) -> Response:
        """Replace a seekable file's content with a 2xx body, following the site's redirects.

        The file is left at its start. See `too_large` before you trust it.
        """

        async def fetch(hop: str) -> Response:
            request = Request(hop, wanted=_is_ok, max_bytes=max_bytes, min_rate=MIN_RATE)
            return await self._persevere(request, file)

        response = await self.follow(url, fetch)
        file.seek(0)
        return response

    async def follow(
        self,
        url: str,
        fetch: Callable[[str], Awaitable[Response]],
        *,
        most: int = MAX_REDIRECTS,
        anywhere: bool = False,
    ) -> Response:
        """Call `fetch` along a chain of redirects. One that it won't follow is the result."""
        response = await fetch(url)
        for _ in range(most):
            if not (target := response.location):
                return response
            if not (anywhere or same_site(response.url, target)):
                response.error = "which is another site"
                return response
            response = await fetch(target)
        if response.location:
            response.error = f"after {most} other redirects"
        return response

    async def _persevere(self, request: Request, file: IO[bytes]) -> Response:
        """Send a request in its turn, and again while it fails and retries are left."""
        headers = request.headers
        if self.trusts(request.url):
            headers = {**headers, **self.private_headers}
        async with self._slots:
            for retry in range(self.settings.retries + 1):
                file.seek(0)
                file.truncate()
                if request.paced:
                    await self._take_turn()
                else:
                    await asyncio.sleep(max(self._resume - time.monotonic(), 0))
                if self._sent_away:
                    return Response(request.url, error=f"not requested, since {self._sent_away}")
                response = await self._transport.send(request, headers, file)
                if not response.failed or response.status == HTTPStatus.NOT_IMPLEMENTED:
                    break
                self._heed_retry_after(response)
                in_vain = self._sent_away or response.permanent or not request.repeatable(response)
                if in_vain or retry == self.settings.retries:
                    break
                log.debug("%s: %s; trying again", request.url, response.outcome)
                await asyncio.sleep(min(_FIRST_BACKOFF * 2**retry, MAX_WAIT))
        return response

    async def _take_turn(self) -> None:
        async with self._queue:
            # A loop, because another request may bring a Retry-After during the sleep.
            while (due := max(self._last_start + self._interval, self._resume)) > time.monotonic():
                await asyncio.sleep(due - time.monotonic())
            self._last_start = time.monotonic()

    def _heed_retry_after(self, response: Response) -> None:
        """Hold back every request, since it is the server that needs the rest and not the URL."""
        if (wait := response.retry_after) > MAX_WAIT:
            self._sent_away = f"the server asks for a wait of {wait:,.0f} s"
            response.error = f"and {self._sent_away}"
        elif wait > 0:
            self._resume = max(self._resume, time.monotonic() + wait)
