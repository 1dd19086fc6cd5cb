"""Rules about what an entry says.

The writer's checks repair what they can. Here they run on what a file says, and whatever they
would refuse or repair is a fault.
"""

import re
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import DateParser, instant, now, readable
from sitemapsmith.cleaning.extensions import (
    clean_alternates,
    clean_images,
    clean_news,
    clean_videos,
)
from sitemapsmith.cleaning.locales import clean_hreflang
from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.check.markup import Fault, is_decimal
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.writing.news import NewsClock

FIRST_DAY = "1970-01-01"

_AFTER_FIRST_MIDNIGHT = FIRST_DAY + "T00:00:01"
_ABSOLUTE = re.compile("https?://", re.IGNORECASE)
_ESCAPE = re.compile("%(?!27)[0-9A-Fa-f]{2}")  # "'" is legal, though browsers escape it
_TWICE_ESCAPED = re.compile("%25[0-9A-F]{2}|&amp;")
_W3C = re.compile(
    r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?", re.ASCII
).fullmatch
_YES_OR_NO = ("yes or no", re.compile("yes|no", re.IGNORECASE).fullmatch)
_VIDEO_FORMS: dict[str, tuple[str, Callable[[str], object]]] = {
    "duration": ("whole seconds", str.isdecimal),
    "view_count": ("a whole number", str.isdecimal),
    "rating": ("a plain decimal", is_decimal),
    **dict.fromkeys(("family_friendly", "requires_subscription", "live"), _YES_OR_NO),
}
_VIDEO_URLS = ("thumbnail_loc", "content_loc", "player_loc", "uploader_info")
_WATCH_PAGE = re.compile(
    r"[^?]*\.html?(\?|$)|https?://(www\.|m\.)?(youtube\.com/watch|youtu\.be/|vimeo\.com/\d+$)"
).match
_EARLIEST_ZONE = timedelta(hours=14)
_CLOCK_SKEW = timedelta(minutes=5)


class ValueRules:
    """Checks values one at a time, and gives each fault to `report` with a code and a message."""

    def __init__(self, report: Callable[[str, str], None]) -> None:
        self.now = now()
        self._report = report
        self._news_clock = NewsClock()
        self._dates = DateParser()
        self._links = Scope(None)
        self._surely_past = (self.now - timedelta(days=1)).date().isoformat()

    def url(self, written: str, label: str = "", scope: Scope | None = None) -> str:
        """The URL that is meant, or "" if none is. A page's must lie in a `scope`."""
        try:
            if written and not _ABSOLUTE.match(written):
                raise EntryError("url-invalid", f"{quoted(written)} is not an absolute URL")
            if len(written) > 2 * protocol.MAX_LOC_LENGTH:  # not worth encoding
                raise EntryError("url-length", f"{quoted(written)} has {len(written):,} characters")
            url = scope.page(written) if scope else self._links.link(written)
        except EntryError as error:
            if scope and error.code == "url-out-of-scope":
                error.problem = f"{quoted(written)} is not under {scope.base_url}"
            self._report(error.code, label + error.problem)
            return ""
        if url not in (written, written + "/"):
            plain = written.partition("#")[0]
            advice = f"{label}{quoted(written)} should be {quoted(url)}"
            if not plain.isascii() or len(_ESCAPE.findall(url)) > len(_ESCAPE.findall(plain)):
                self._report("url-encoding", advice)
            elif not label and url.replace("%27", "'") != written.replace("%27", "'"):
                self._report("url-spelling", advice)
        elif not label and (twice := _TWICE_ESCAPED.search(url)):
            self._report("url-double-encoded", f"{quoted(url)} holds {twice[0]}")
        return url

    def w3c_date(self, written: str) -> str:
        """The date as the writer would give it, or "" if it is no W3C date."""
        return readable(written) if _W3C(written) else ""

    def date(self, written: str, label: str) -> str:
        """The same, with a report if it is none."""
        if not (date := self.w3c_date(written)):
            self._report("date-invalid", f"{label} {quoted(written)} is not a W3C date")
        return date

    def lastmod(self, written: str) -> str:
        """The same, and "" for a date that is too old or in the future as well."""
        if _W3C(written) and written < _AFTER_FIRST_MIDNIGHT and not written.startswith("0000"):
            self._report("date-too-old", f"lastmod {written} is not after the start of 1970")
            return ""
        date = self.date(written, "lastmod")
        if date >= self._surely_past:
            slack = _CLOCK_SKEW if "T" in date else _EARLIEST_ZONE
            if instant(date) > self.now + slack:
                self._report("date-future", f"lastmod {written} is in the future")
                return ""
        return date

    def are_plain_urls(self, written: list[str], scope: Scope) -> bool:
        """Whether `url` would find nothing in any of these, which is quicker to tell at once."""
        try:
            return scope.pages(written) == written and not _TWICE_ESCAPED.search(" ".join(written))
        except EntryError:
            return False

    def are_plain_dates(self, written: list[str]) -> bool:
        """The same for `lastmod`."""
        dates = list(filter(None, written))
        if not dates:
            return True
        if min(dates) < _AFTER_FIRST_MIDNIGHT or max(dates) >= self._surely_past:
            return False
        try:
            return self._dates.clean_all(dates) == dates
        except EntryError:
            return False

    def extensions(self, page: str, extensions: dict[str, list[Any]]) -> set[str]:
        """Check a page's extensions, and give the URLs of its translations."""
        if images := extensions.get("image"):
            urls = [url for image in images if (url := self.url(image, "image: "))]
            if len(urls) > protocol.MAX_IMAGES:
                self._attempt(clean_images, urls, self._links)
        for video in extensions.get("video", ()):
            self._video(video, page)
        if news := extensions.get("news"):
            self._news(news)
        return self._alternates(extensions["link"], page) if "link" in extensions else set()

    def _video(self, video: dict[str, Any], page: str) -> None:
        urls = [self.url(video[f], f"video {f}: ") for f in _VIDEO_URLS if video.get(f)]
        dates = [
            self.date(video[field], f"video {field}")
            for field in ("expiration_date", "publication_date")
            if field in video
        ]
        if _WATCH_PAGE(content := video.get("content_loc", "")):
            self._report("video-location", f"content_loc {quoted(content)} seems to be a page")
        expires = self.w3c_date(video.get("expiration_date", ""))
        if expires and instant(expires if "T" in expires else expires + "T23:59:59Z") < self.now:
            self._report("video-expired", f"the video expired on {expires}")
        if len(title := video.get("title", "")) > protocol.MAX_VIDEO_TITLE:
            self._report("video-title", f"the title {quoted(title)} has {len(title)} characters")
            video = {**video, "title": title[: protocol.MAX_VIDEO_TITLE]}
        if all(urls + dates) and self._attempt(
            clean_videos, [video], page, self._links, self._dates
        ):
            for field, (form, fits) in _VIDEO_FORMS.items():
                if field in video and not fits(video[field]):
                    problem = f"video {field} {quoted(video[field])} must be {form}"
                    self._report("video-invalid", problem)

    def _news(self, articles: list[dict[str, str]]) -> None:
        written = articles[0].get("publication_date")
        if written and not self.date(written, "news publication_date"):
            return
        if news := self._attempt(clean_news, articles, self._dates):
            if news.language != articles[0]["language"].lower():
                self._report("news-invalid", f"news language must be written {news.language}")
            if self._news_clock.is_stale(news):
                self._report("news-old", f"the article is from {written}")

    def _alternates(self, links: list[dict[str, str]], page: str) -> set[str]:
        urls = [self.url(link["href"], "hreflang: ") for link in links]
        faults = [fault for link in links for fault in _hreflang_faults(link["hreflang"][:99])]
        for fault in faults:
            self._report(*fault)
        repeats = len({link["hreflang"].lower() for link in links}) < len(links)
        if repeats and all(urls) and not faults:
            self._attempt(clean_alternates, links, self._links)
        if page and all(urls) and page not in urls:
            self._report("hreflang-no-self", f"no hreflang link of {quoted(page)} leads to itself")
        return set(urls) - {"", page}

    def _attempt(self, check: Callable[..., Any], *arguments: object) -> Any:
        try:
            return check(*arguments)
        except EntryError as error:
            self._report(error.code, error.problem)
            return None


@lru_cache(maxsize=512)
def _hreflang_faults(written: str) -> list[Fault]:
    try:
        code = clean_hreflang(written)
    except EntryError as error:
        return [(error.code, f"hreflang {quoted(written)} is not a code that engines know")]
    if code.lower() != written.lower():
        return [("hreflang-invalid", f"hreflang {quoted(written)} should be {code}")]
    return []
