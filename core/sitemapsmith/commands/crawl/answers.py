"""Requests a URL, and reads what the response says: what kind of thing it is, and what is in it."""

import re
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from hashlib import sha256
from http import HTTPStatus
from itertools import chain
from typing import TypeAlias

from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.commands.crawl.frontier import Answer
from sitemapsmith.dating.fingerprints import fingerprint
from sitemapsmith.masking import holds_secret
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.html import Html, says_nofollow, says_noindex
from sitemapsmith.pages.page import Page
from sitemapsmith.web.client import Client
from sitemapsmith.web.models import MAX_PAGE_BYTES, Response

# Requests a URL, following no redirect. Only a page comes with its body. The second argument is
# the headers that let the answer be 304 Not Modified.
Fetcher: TypeAlias = Callable[[str, Mapping[str, str]], Awaitable[Response]]

# A URL's name only suggests what it is. The server has the last word.
_DOCUMENTS = "pdf|docx?|xlsx?|pptx?|od[pst]|rtf|epub"
_ASSETS = (
    "png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|css|m?js|json|xml|rss|atom|txt|csv|ics"
    "|woff2?|[ot]tf|mp[34]|m4[av]|mov|avi|mkv|webm|og[gv]|wav|flac"
    "|zip|t?gz|bz2|xz|zst|tar|7z|rar|iso|bin|exe|msi|dmg|pkg|deb|rpm|apk|jar|whl"
)
_DOCUMENT_NAME = re.compile(rf"[^?]*\.(?:{_DOCUMENTS})(?:\?|$)", re.IGNORECASE)
_FILE_NAME = re.compile(rf"[^?]*\.(?:{_DOCUMENTS}|{_ASSETS})(?:\?|$)", re.IGNORECASE)
_DOCUMENT_TYPE = re.compile(r"pdf|msword|ms-excel|ms-powerpoint|(?:office|open)document|rtf|epub")
_HEAD_REFUSED = (400, 403, 405, 501)  # how servers say that they take only GET
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_JUST_NOW_SECONDS = 5


async def fetch_as_served(client: Client, url: str, conditions: Mapping[str, str]) -> Response:
    """What is named like a file is first asked for its headers alone."""
    if not conditions and _FILE_NAME.match(url):
        response = await client.get(url, method="HEAD")
        if not (_is_page(response) or response.status in _HEAD_REFUSED):
            return response
    return await client.get(url, headers=conditions, wanted=_is_page)


class Reader:
    """Requests URLs with a fetcher, and reads as much of each as the settings ask for."""

    def __init__(self, fetcher: Fetcher, boundary: Boundary, settings: CrawlSettings) -> None:
        self.selector = None if settings.selector is None else Selector(settings.selector)
        self._fetcher = fetcher
        self._boundary = boundary
        self._settings = settings
        self._dates = settings.cleaner().dates
        self._titles: set[int] = set()

    async def fetch(self, url: str, kept: Answer | None = None) -> Response | Answer:
        """A URL's response, or the answer `kept` from an earlier crawl if that still holds."""
        response = await self._fetcher(url, dict(kept.conditions) if kept else {})
        if kept and response.status == HTTPStatus.NOT_MODIFIED:
            return await self._fetcher(url, {}) if _headers_restrict(response) else kept
        return response

    def read(self, response: Response | Answer, *, with_text: bool = False) -> Answer:
        """The answer in what `fetch` has got."""
        if isinstance(response, Answer):
            return response
        status = response.status
        if target := response.location:
            return Answer(status, "redirect", f"it redirects to {target}", location=target)
        if not response.ok:
            return Answer(status, "broken", response.outcome, failed=response.failed)
        if response.too_large:
            problem = f"it is over {MAX_PAGE_BYTES // 2**20} MiB once decompressed"
            return Answer(status, "broken", problem)
        if _is_page(response):
            return self._read_html(response, with_text=with_text)
        if _DOCUMENT_TYPE.search(response.media_type) or _DOCUMENT_NAME.match(response.url):
            size = _stable_hash(response.header("content-length"))
            return Answer(status, "document", page=self._read_headers(response), body_hash=size)
        return Answer(status, "asset", "it is neither a page nor a document")

    def may_be_listed(self, url: str) -> bool:
        """Whether a URL that gave no answer belongs in the sitemap, to judge by its name."""
        return self._settings.documents if _DOCUMENT_NAME.match(url) else not _FILE_NAME.match(url)

    def _read_headers(self, response: Response) -> Page:
        return Page(
            response.url,
            noindex=says_noindex(response.robots_tags),
            canonical=response.canonical and self._boundary.as_crawled(response.canonical),
            served=_last_modified(response),
        )

    def _read_html(self, response: Response, *, with_text: bool) -> Answer:
        url, body, boundary = response.url, response.body, self._boundary
        html = Html(body, url, response.charset, selector=self.selector, whole=True)
        page = self._read_headers(response)
        page.read_directives(html)
        page.read_dates(html, self._dates)
        page.redirect = page.redirect and boundary.as_crawled(page.redirect)
        page.canonical = page.canonical and boundary.as_crawled(page.canonical)
        page.alternates = {code: boundary.as_crawled(to) for code, to in html.alternates.items()}
        if not body or body.isspace():
            page.left_out = "it is empty"
        if self._settings.images:
            page.images = [image for image in html.images if not holds_secret(image)]
        if self._settings.track:
            page.fingerprint = fingerprint(html, boundary.folder)

        links, nofollow_links, assets = html.references()
        links += page.alternates.values()
        if html.nofollow or says_nofollow(response.robots_tags):
            links, nofollow_links = [], links + nofollow_links
        answer = Answer(
            response.status,
            "page",
            page=page,
            links=boundary.resolve(links, html.base),
            nofollow_links=boundary.resolve(nofollow_links, html.base),
            assets=boundary.resolve(assets, html.base),
            body_hash=_stable_hash(body),
            title_hash=_stable_hash(html.title),
            links_hash=_stable_hash(" ".join(links)),
        )
        onward = chain(answer.links, answer.nofollow_links)
        if not any(link != url and link in boundary for link in onward):
            answer.needs_scripts = html.has_scripts and not self._settings.render
        if self._settings.cache and not _headers_restrict(response):
            validators = ((ask, response.header(name)) for name, ask in _CONDITIONS.items())
            answer.conditions = [(ask, value) for ask, value in validators if value]
        # Reading the text now spares a second request for a page that is likely to have a twin.
        if with_text or ("?" in url and answer.title_hash in self._titles):
            answer.text_hash = _stable_hash(repr((html.content.text, html.images)))
        self._titles.add(answer.title_hash)
        return answer


def _is_page(response: Response) -> bool:
    """Whether the headers promise HTML."""
    untyped = not response.media_type and not _FILE_NAME.match(response.url)
    return response.ok and (response.is_html or untyped)


def _headers_restrict(response: Response) -> bool:
    """Such a page is always requested in full, since a 304 cannot say that a header is gone."""
    tags = response.robots_tags
    has_other_canonical = response.canonical not in (None, response.url)
    return has_other_canonical or says_noindex(tags) or says_nofollow(tags)


def _last_modified(response: Response) -> datetime | None:
    """`Last-Modified`, unless it is only the time of this request, or of a CDN's."""
    modified = response.modified
    if modified is None:
        return None
    since = (response.sent - modified).total_seconds()
    age = response.header("age")
    cached = float(age) if age.isdecimal() else 0
    is_request_time = since < _JUST_NOW_SECONDS or abs(since - cached) < _JUST_NOW_SECONDS
    return None if is_request_time else modified


def _stable_hash(data: bytes | str) -> int:
    """64 bits that, unlike `hash`, are the same in the next crawl."""
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return int.from_bytes(sha256(raw).digest()[:8])
