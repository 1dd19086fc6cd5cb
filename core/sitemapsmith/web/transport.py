"""One request and its answer. It needs aiohttp, so import it only to make a request."""

import asyncio
import os
import re
from asyncio import Timeout
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any
from urllib.parse import quote_from_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.client_proto import ResponseHandler
from yarl import URL

from sitemapsmith.cleaning.urls import absolute_url, normalise, origin
from sitemapsmith.messages import file_size, quoted
from sitemapsmith.options.web import MIN_RATE
from sitemapsmith.web.models import Request, Response

_REDIRECTS = (301, 302, 303, 307, 308)
_MAX_HEADERS = 10_000
_MAX_HEAD_BYTES = 256 * 1024  # as in Chromium

# In X-Robots-Tag, a word before a colon names a crawler, unless it is a directive with a value.
_CRAWLER = re.compile(r"(?:^|,)\s*(?!max-|unavailable_after)([a-z][\w-]*)\s*:")
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM = re.compile(rb"HTTP/\S+ 1")  # such as 103 Early Hints, after which the real head follows
_VALID_HEAD = re.compile(rb"[ -~]++\r\n(?:[\w-]++:[ -~]*+\r\n)*+\r\n")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_SPACE_BEFORE_COLON = re.compile(rb"(\n[\w-]+)[ \t]+:")
_NO_HEADER = re.compile(rb"\n(?![\w!#$%&'*+.^`|~-]+:|\r?\n|\Z)[^\n]*")
_NOT_ASCII = re.compile(rb"[\x80-\xff]+")


class Transport:
    """Open connections, and the requests over them. Each request has `timeout` seconds."""

    def __init__(self, user_agent: str, timeout: float) -> None:
        self._timeout = timeout
        self._proxy = cache(_proxy)
        connector = aiohttp.TCPConnector(limit=0)
        handler: type[ResponseHandler] = _TolerantHandler
        connector._factory = partial(handler, asyncio.get_running_loop())
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),  # a search engine keeps none either
            headers={"User-Agent": user_agent},
            timeout=aiohttp.ClientTimeout(total=None),
            max_field_size=_MAX_HEAD_BYTES,
            max_headers=_MAX_HEADERS,
        )

    async def close(self) -> None:
        """Close the connections."""
        await self._session.close()

    async def send(self, request: Request, headers: Mapping[str, str]) -> Response:
        """Make a request once."""
        url = request.url
        try:
            async with (
                asyncio.timeout(self._timeout) as limit,
                self._session.request(
                    request.method,
                    URL(url, encoded=True),
                    headers=headers,
                    data=request.body,
                    allow_redirects=False,
                    proxy=self._proxy(origin(url)),
                ) as raw,
            ):
                response = _head(url, raw)
                if request.wanted(response):
                    await self._read_body(raw.content, request, response, limit)
                return response
        except TimeoutError:
            problem = f"timed out after {self._timeout:g} s"
            if request.file and request.file.tell():
                problem += f", with less than {file_size(MIN_RATE)} arriving each second"
            return Response(url, error=problem)
        except (aiohttp.InvalidURL, UnicodeError):
            problem = "the host's name, or the proxy's, is malformed"
            return Response(url, error=problem, permanent=True)
        except aiohttp.ClientError as error:
            permanent = isinstance(error, aiohttp.ClientSSLError)
            return Response(url, error=_explain(error), permanent=permanent)

    async def _read_body(
        self, body: aiohttp.StreamReader, request: Request, response: Response, limit: Timeout
    ) -> None:
        """Read up to the request's `max_bytes`, into its file if it has one."""
        chunks: list[bytes] = []
        keep, room = request.file.write if request.file else chunks.append, request.max_bytes
        while room >= 0 and (chunk := await body.readany()):
            keep(chunk[:room])
            room -= len(chunk)
            if request.file and not limit.expired():
                # Each chunk extends the deadline, but never to more than one time-out from now.
                earned = (limit.when() or 0) + len(chunk) / MIN_RATE
                limit.reschedule(min(earned, asyncio.get_running_loop().time() + self._timeout))
        response.body, response.too_large = b"".join(chunks), room < 0


def _head(url: str, raw: aiohttp.ClientResponse) -> Response:
    headers = raw.headers
    media_type = raw.content_type if "content-type" in headers else ""
    response = Response(url, raw.status, headers, media_type, raw.charset)
    if raw.status in _REDIRECTS and (target := headers.get("location")):
        response.location = absolute_url(target, url) or None
    if "link" in headers:
        response.canonical = _canonical(raw)
    if "x-robots-tag" in headers:
        response.robots_tags = list(_robots_tags(headers.getall("x-robots-tag")))
    return response


def _robots_tags(values: list[str]) -> Iterator[str]:
    for value in values:
        parts = ["googlebot", *_CRAWLER.split(value.lower())]
        pairs = zip(parts[::2], parts[1::2], strict=True)
        yield from (words for crawler, words in pairs if crawler in ("googlebot", "robots"))


def _canonical(raw: aiohttp.ClientResponse) -> str | None:
    with suppress(ValueError):
        for link in raw.links.values():
            parameters = {name.lower(): str(value) for name, value in link.items()}
            if "canonical" in parameters.get("rel", "").lower().split():
                return normalise(parameters["url"])
    return None


def _explain(error: aiohttp.ClientError) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", error.certificate_error)
        return f"the TLS certificate is not trusted ({cause}); name a CA in SSL_CERT_FILE"
    if isinstance(error, aiohttp.ClientSSLError):
        return "TLS failed; see whether the server speaks https"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"the host {error.host} is unknown"
    if isinstance(error, aiohttp.ClientConnectorError) and error.errno:
        return f"cannot connect to {error.host}:{error.port} ({os.strerror(error.errno)})"
    return f"the request failed with {quoted(getattr(error, 'message', error))}"


def _proxy(root: str) -> str | None:
    """The system's proxy. aiohttp's `trust_env` would look it up in a thread for each request."""
    scheme, host, *_ = urlsplit(root)
    proxy = None if proxy_bypass(host) else getproxies().get(scheme)
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


class _TolerantHandler(ResponseHandler):
    """Reads an answer's headers as browsers do, where aiohttp would refuse the whole answer.

    A line such as `X Powered By: PHP` does not stop a search engine, so it must not break a page.
    aiohttp has no setting for this, so each answer's head is repaired before its parser sees it.
    """

    _start: bytearray | None = None  # what has come of an answer, until its head is whole

    def set_response_params(self, **parameters: Any) -> None:
        self._start = bytearray()  # aiohttp calls this before each request
        super().set_response_params(**parameters)

    def data_received(self, data: bytes) -> None:
        if (start := self._start) is None:
            return super().data_received(data)
        searched = max(len(start) - 2, 0)
        start += data
        while end := _END_OF_HEAD.search(start, searched):
            head, searched = _repaired(bytes(start[: end.end()])), 0
            del start[: end.end()]
            if not _INTERIM.match(head):
                self._start = None
                return super().data_received(head + start)
        if len(start) > _MAX_HEAD_BYTES:
            self.abort()
            problem = f"over {_MAX_HEAD_BYTES // 1024} KiB of headers"
            self.set_exception(aiohttp.ClientPayloadError(problem))
        return None


def _repaired(head: bytes) -> bytes:
    if _VALID_HEAD.fullmatch(head):
        return head
    head = _SPACE_BEFORE_COLON.sub(rb"\1:", _FOLD.sub(b" ", head))
    # Servers put raw bytes of any encoding in URLs, and expect the same bytes back.
    return _NOT_ASCII.sub(lambda raw: quote_from_bytes(raw[0]).encode(), _NO_HEADER.sub(b"", head))
