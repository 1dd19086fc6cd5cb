"""What a server's answer says of a URL: what kind of thing it is, and when it changed."""

import re
from collections.abc import Mapping
from datetime import datetime
from types import MappingProxyType

from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.dating.fingerprints import fingerprint
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.robots_tags import says_noindex
from sitemapsmith.web.models import Response

_DOCUMENT_NAME = re.compile(r"[^?]*\.(?:pdf|docx?|xlsx?|pptx?|od[pst]|rtf|epub)(?:\?|$)", re.I)
_DOCUMENT_TYPE = re.compile(r"pdf|msword|ms-excel|ms-powerpoint|(?:office|open)document|rtf|epub")
_ASSET_NAME = re.compile(
    r"[^?]*\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|css|m?js|json|xml|rss|atom|txt|csv|ics"
    r"|woff2?|[ot]tf|mp[34]|m4[av]|mov|avi|mkv|webm|og[gv]|wav|flac"
    r"|zip|t?gz|bz2|xz|zst|tar|7z|rar|iso|bin|exe|msi|dmg|pkg|deb|rpm|apk|jar|whl)(?:\?|$)",
    re.IGNORECASE,
)
_ECHO_SECONDS = 5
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
    """`Last-Modified`, unless it is only when the page was made for this request or for a cache."""
    modified = response.time("last-modified")
    if modified is None or modified.year <= 1980:  # reproducible builds reset their files' times
        return None
    since = (response.sent - modified).total_seconds()
    age = response.header("age")
    cached = float(age) if age.isdecimal() else 0
    return None if since < _ECHO_SECONDS or abs(since - cached) < _ECHO_SECONDS else modified


class PageReader:
    """Makes a `Page` of a page's or a document's response."""

    def __init__(self, boundary: Boundary, settings: CrawlSettings) -> None:
        self.selector = None if settings.selector is None else Selector(settings.selector)
        self._boundary = boundary
        self._settings = settings
        self._dates = settings.cleaner().dates

    def html(self, response: Response) -> Html:
        """The HTML in a response."""
        return Html(
            response.body, response.url, response.charset, selector=self.selector, whole=True
        )

    def document(self, response: Response) -> Page:
        """What the headers say."""
        return Page(
            response.url,
            meta=_NOTHING,
            noindex=says_noindex(response.robots_tags),
            canonical=(canonical := response.canonical) and self._boundary.own(canonical),
            served=last_modified(response),
        )

    def page(self, response: Response, html: Html) -> Page:
        """What the headers and the HTML say."""
        page, own = self.document(response), self._boundary.own
        page.read_directives(html)
        page.canonical = page.canonical and own(page.canonical)
        page.redirect = page.redirect and own(page.redirect)
        page.left_out = "" if response.body.strip() else "it is empty"
        page.read_dates(html, self._dates)
        page.alternates = {code: own(url) for code, url in html.alternates.items()} or _NOTHING
        if self._settings.images:
            page.images = html.images
        if self._settings.track:
            page.fingerprint = fingerprint(html, self._boundary.folder)
        return page
