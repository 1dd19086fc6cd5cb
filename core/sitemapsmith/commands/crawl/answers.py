"""Fetches a URL, and reads what the answer says: what kind of thing it is, and what is in it."""

import hashlib
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import date, datetime
from types import MappingProxyType
from typing import TypeAlias

from sitemapsmith.cleaning.urls import without_signatures
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.dating.fingerprints import fingerprint
from sitemapsmith.masking import holds_secret
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.html import Html, says_noindex
from sitemapsmith.pages.page import Page
from sitemapsmith.web.client import Client
from sitemapsmith.web.models import Response

HOLDS_SECRET = "its URL holds a secret that you gave"

_DOCUMENT_NAME = re.compile(r"[^?]*\.(?:pdf|docx?|xlsx?|pptx?|od[pst]|rtf|epub)(?:\?|$)", re.I)
_DOCUMENT_TYPE = re.compile(r"pdf|msword|ms-excel|ms-powerpoint|(?:office|open)document|rtf|epub")
_ASSET_NAME = re.compile(
    r"[^?]*\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|css|m?js|json|xml|rss|atom|txt|csv|ics"
    r"|woff2?|[ot]tf|mp[34]|m4[av]|mov|avi|mkv|webm|og[gv]|wav|flac"
    r"|zip|t?gz|bz2|xz|zst|tar|7z|rar|iso|bin|exe|msi|dmg|pkg|deb|rpm|apk|jar|whl)(?:\?|$)",
    re.IGNORECASE,
)
_HEAD_REFUSED = (400, 403, 405, 501)  # how servers say that they take only GET
_JUST_NOW_SECONDS = 5
_NOTHING: Mapping[str, str] = MappingProxyType({})  # shared, since a crawl holds every page


def named_as_file(url: str) -> bool:
    """Whether a URL's name suggests a document or an asset. Only the server can tell for sure."""
    return bool(_ASSET_NAME.match(url) or _DOCUMENT_NAME.match(url))


def named_as_document(url: str) -> bool:
    """Whether a URL's name suggests a document."""
    return bool(_DOCUMENT_NAME.match(url))


def is_page(response: Response) -> bool:
    """Whether the headers promise HTML."""
    untyped = not response.media_type and not named_as_file(response.url)
    return response.ok and (response.is_html or untyped)


def is_document(response: Response) -> bool:
    """Whether it is a file whose text search engines index."""
    return bool(_DOCUMENT_TYPE.search(response.media_type)) or named_as_document(response.url)


def last_modified(response: Response) -> datetime | None:
    """`Last-Modified`, unless it is only the time of this request, or of a CDN's."""
    modified = response.modified
    if modified is None:
        return None
    since = (response.sent - modified).total_seconds()
    age = response.header("age")
    cached = float(age) if age.isdecimal() else 0
    is_request_time = since < _JUST_NOW_SECONDS or abs(since - cached) < _JUST_NOW_SECONDS
    return None if is_request_time else modified


# Requests a URL, following no redirect. Only a page comes with its body. The second argument is
# the headers that let the answer be 304 Not Modified.
Fetcher: TypeAlias = Callable[[str, Mapping[str, str]], Awaitable[Response]]


async def fetch_as_served(client: Client, url: str, conditions: Mapping[str, str]) -> Response:
    """What is named like a file is first asked for its headers alone."""
    if not conditions and named_as_file(url):
        response = await client.get(url, method="HEAD")
        if not (is_page(response) or response.status in _HEAD_REFUSED):
            return response
    return await client.get(url, headers=conditions, wanted=is_page)


@dataclass(slots=True, kw_only=True)
class HtmlFacts:
    """All that a crawl needs of a page's HTML, in types that the cache can save as JSON."""

    base: str  # what the three lists of references are relative to
    links: list[str]
    nofollow_links: list[str]
    assets: list[str]
    has_scripts: bool
    is_empty: bool
    noindex: bool
    redirect: str | None
    canonical: str | None
    modified: str | None  # in ISO format
    published: str | None
    alternates: dict[str, str]
    images: list[str]
    fingerprint: str
    body_hash: int
    title_hash: int
    text_hash: int | None  # only for a page that is likely to have a twin, or has one


@dataclass(slots=True)
class Answer:
    """A response and, once a page has been read, the facts in its HTML."""

    response: Response
    facts: HtmlFacts | None = None


class PageReader:
    """Reads responses as the settings ask."""

    def __init__(self, boundary: Boundary, settings: CrawlSettings) -> None:
        self.selector = None if settings.selector is None else Selector(settings.selector)
        self._boundary = boundary
        self._settings = settings
        self._dates = settings.cleaner().dates
        self._titles: set[int] = set()

    def facts(self, response: Response) -> HtmlFacts:
        """Parse a page."""
        html, dated = self.html(response), Page(response.url)
        dated.read_dates(html, self._dates)
        alternates = html.alternates
        links, nofollow_links, assets = html.references()
        links += alternates.values()
        if html.nofollow:
            links, nofollow_links = [], links + nofollow_links
        title_hash = _stable_hash(ascii(html.title).encode())
        is_likely_twin = "?" in response.url and title_hash in self._titles
        self._titles.add(title_hash)
        return HtmlFacts(
            base=html.base,
            links=links,
            nofollow_links=nofollow_links,
            assets=assets,
            has_scripts=html.has_scripts,
            is_empty=not response.body or response.body.isspace(),
            noindex=html.noindex,
            redirect=html.redirect,
            canonical=html.canonical,
            modified=dated.modified.isoformat() if dated.modified else None,
            published=dated.published.isoformat() if dated.published else None,
            alternates=alternates,
            images=html.images if self._settings.images else [],
            fingerprint=fingerprint(html, self._boundary.folder) if self._settings.track else "",
            body_hash=_stable_hash(response.body),
            title_hash=title_hash,
            text_hash=text_hash(html) if is_likely_twin else None,
        )

    def document(self, response: Response) -> Page:
        """The page that the headers alone describe."""
        return Page(
            response.url,
            meta=_NOTHING,
            left_out=_why_url_is_private(response.url),
            noindex=says_noindex(response.robots_tags),
            canonical=(canonical := response.canonical) and self._boundary.as_crawled(canonical),
            served=last_modified(response),
        )

    def page(self, response: Response, facts: HtmlFacts) -> Page:
        """The page that the headers and the HTML describe."""
        page, as_crawled = self.document(response), self._boundary.as_crawled
        if facts.is_empty:
            page.left_out = "it is empty"
        page.noindex = page.noindex or facts.noindex
        page.canonical = page.canonical or (facts.canonical and as_crawled(facts.canonical))
        page.redirect = facts.redirect and as_crawled(facts.redirect)
        page.modified, page.published = _from_iso(facts.modified), _from_iso(facts.published)
        alternates = {code: as_crawled(url) for code, url in facts.alternates.items()}
        page.alternates = alternates or _NOTHING
        page.images = tuple(url for url in facts.images if not holds_secret(url))
        page.fingerprint = facts.fingerprint
        return page

    def html(self, response: Response) -> Html:
        """A page's HTML, with the user's selector for its main content."""
        return Html(
            response.body, response.url, response.charset, selector=self.selector, whole=True
        )


def text_hash(html: Html) -> int:
    """A hash of what a page shows, which a token or a clock around its content does not change."""
    return _stable_hash(ascii((html.content.title, html.content.text, html.images)).encode())


def _why_url_is_private(url: str) -> str:
    if holds_secret(url):
        return HOLDS_SECRET
    return "its URL has a signature that expires" if without_signatures(url) != url else ""


def _stable_hash(data: bytes) -> int:
    """Unlike `hash`, it is the same in the next crawl."""
    return int.from_bytes(hashlib.sha256(data).digest()[:7])


def _from_iso(text: str | None) -> date | None:
    if text is None:
        return None
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
