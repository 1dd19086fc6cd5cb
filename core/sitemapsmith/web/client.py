"""The one HTTP client: polite, bounded in time and size, and tied to one site.

    async with Client("https://example.com/", rate=5) as client:
        robots = await client.robots(client.origin)
        response = await client.get("https://example.com/about/")

Trouble with the network is a `Response` too, never an exception. URLs must be normalised.
"""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http import HTTPStatus
from importlib.metadata import version
from typing import IO, Any, Self, TypeVar, Unpack
from urllib.parse import urlsplit

from sitemapsmith import masking
from sitemapsmith.cleaning.urls import origin
from sitemapsmith.errors import InputError, needs_extra
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.web.models import Request, Response
from sitemapsmith.web.robots import AGENT, MAX_ROBOTS_BYTES, Robots

log = logging.getLogger(__name__)

MAX_REDIRECTS = 10
MAX_WAIT = 120  # seconds, for Retry-After and Crawl-delay

_MAX_ROBOTS_REDIRECTS = 5
_FIRST_BACKOFF = 0.5

T = TypeVar("T")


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
        self._private_headers = self.settings.header_fields()
        masking.note_url(url)
        masking.note_value("password", (self.settings.auth or "").partition(":")[2])
        for name, value in self._private_headers.items():
            masking.note_header(name, value)
        self._trusted = (self.origin, self.origin.replace("http:", "https:", 1))
        self._slots = asyncio.Semaphore(self.settings.concurrency)
        self._interval = 1 / self.settings.rate if self.settings.rate else 0.0
        self._last_start = self._not_before = float("-inf")
        self._gave_up_because = ""

    async def __aenter__(self) -> Self:
        with needs_extra("web"):
            from sitemapsmith.web.transport import Transport

        self._transport = Transport(self.user_agent, self.settings.timeout)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._transport.close()

    def trusts(self, url: str) -> bool:
        """Whether a URL gets the user's headers and credentials."""
        return url.startswith(self._trusted)

    async def robots(self, url: str) -> Robots:
        """The robots.txt that governs a URL. Its redirects may lead to any host.

        Raises `InputError` if the server fails to answer, since then nothing may be crawled.
        """
        address = origin(url) + "robots.txt"
        response = await self.follow(
            address,
            most=_MAX_ROBOTS_REDIRECTS,
            anywhere=True,
            wanted=lambda head: head.ok,
            max_bytes=MAX_ROBOTS_BYTES + 1,
        )
        if response.failed:
            problem = f"{address} cannot be read: {response.outcome}"
            raise InputError(problem, code="robots-unreadable")
        return Robots(address, response.body)

    def obey_crawl_delay(self, robots: Robots) -> None:
        """Start requests as far apart as a robots.txt asks."""
        delay = robots.crawl_delay
        if delay > MAX_WAIT:
            raise InputError(
                f"{robots.url} asks for {delay:,g} s between requests; "
                f"the limit is {MAX_WAIT} s, so lower its Crawl-delay for {AGENT}",
                code="crawl-delay",
            )
        if delay:
            log.info("%s asks for %g s between requests", robots.url, delay)
            self._interval = max(self._interval, delay)

    async def get(self, url: str, **details: Any) -> Response:
        """Request a URL, following no redirect. `details` are fields of a `Request`."""
        return await self.send(Request(url, **details))

    async def download(self, url: str, file: IO[bytes], *, max_bytes: int) -> Response:
        """Replace a seekable file's content with a 2xx body, following the site's redirects.

        The file is left at its start. See `too_large` before you trust it.
        """
        response = await self.follow(
            url, wanted=lambda head: head.ok, max_bytes=max_bytes, file=file
        )
        file.seek(0)
        return response

    async def follow(
        self, url: str, *, most: int = MAX_REDIRECTS, anywhere: bool = False, **details: Any
    ) -> Response:
        """`get` along a chain of redirects. One that it won't follow is the result."""
        response = await self.get(url, **details)
        for _ in range(most):
            if not (target := response.location):
                return response
            if not (anywhere or same_site(response.url, target)):
                response.error = "which is another site"
                return response
            response = await self.get(target, **details)
        if response.location:
            response.error = f"after {most} other redirects"
        return response

    async def send(self, request: Request) -> Response:
        """Send any request in its turn, and again while it fails and retries are left."""
        headers = request.headers
        if self.trusts(request.url):
            headers = {**headers, **self._private_headers}
        async with self._slots:
            for retry in range(self.settings.retries + 1):
                if request.file:
                    request.file.seek(0)
                    request.file.truncate()
                await self._wait_for_turn(paced=request.paced)
                if self._gave_up_because:
                    problem = f"not requested, since {self._gave_up_because}"
                    return Response(request.url, error=problem)
                response = await self._transport.send(request, headers)
                if not response.failed or response.status == HTTPStatus.NOT_IMPLEMENTED:
                    break
                self._obey_retry_after(response)
                may_succeed = not response.permanent and request.repeatable(response)
                if self._gave_up_because or not may_succeed or retry == self.settings.retries:
                    break
                log.debug("%s: %s; trying again", masking.masked(request.url), response.outcome)
                await asyncio.sleep(min(_FIRST_BACKOFF * 2**retry, MAX_WAIT))
        return response

    async def _wait_for_turn(self, *, paced: bool) -> None:
        gap = self._interval if paced else 0
        # A loop, because another request may start, or bring a Retry-After, during the sleep.
        while (wait := max(self._last_start + gap, self._not_before) - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        if paced:
            self._last_start = time.monotonic()

    def _obey_retry_after(self, response: Response) -> None:
        """Hold back every request, since Retry-After speaks for the whole server."""
        if (wait := response.retry_after) > MAX_WAIT:
            self._gave_up_because = f"the server asks for a wait of {wait:,.0f} s"
            response.error = f"and {self._gave_up_because}"
        elif wait > 0:
            self._not_before = max(self._not_before, time.monotonic() + wait)


def run(job: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end from plain code. Ctrl-C cancels it."""
    if not _loop_is_running():
        return asyncio.run(job)
    # A notebook's thread already has a loop, and a thread can run only one.
    with closing(asyncio.new_event_loop()) as loop, ThreadPoolExecutor(1) as pool:
        task = loop.create_task(job)
        try:
            return pool.submit(loop.run_until_complete, task).result()
        finally:
            loop.call_soon_threadsafe(task.cancel)


async def for_each(items: Iterable[T], work: Callable[[T], Awaitable[None]], at_once: int) -> None:
    """Await `work` for each item, taking items only as workers come free. An error ends all."""
    waiting = iter(items)

    async def worker() -> None:
        for item in waiting:
            await work(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(worker())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
