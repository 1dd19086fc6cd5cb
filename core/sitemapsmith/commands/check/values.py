"""Rules about what an entry says.

They run the writer's own checks. Whatever the writer would refuse or repair is a fault.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import DateParser, instant, now, readable
from sitemapsmith.cleaning.extensions import ExtensionCleaner
from sitemapsmith.cleaning.labels import clean_priority
from sitemapsmith.cleaning.locales import clean_hreflang
from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.check.findings import Fault
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.sitemaps.raw_entries import VIDEO_URLS, RawEntry, absolute_url
from sitemapsmith.writing.clock import Clock

FIRST_DAY = "1970-01-01"

_AFTER_FIRST_MIDNIGHT = FIRST_DAY + "T00:00:01"
_ABSOLUTE = re.compile("https?://", re.IGNORECASE)
_ESCAPE = re.compile("%(?!27)[0-9A-Fa-f]{2}")  # "'" is legal, though browsers escape it
_TWICE_ESCAPED = re.compile("%25[0-9A-F]{2}|&amp;")
_W3C = re.compile(
    r"\d{4}(-\d\d(-\d\d(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?)?)?", re.ASCII
).fullmatch
_is_decimal = re.compile(r"\+?(\d+(\.\d*)?|\.\d+)", re.ASCII).fullmatch
_YES_OR_NO = ("yes or no", re.compile("yes|no", re.IGNORECASE).fullmatch)
_VIDEO_FORMS: dict[str, tuple[str, Callable[[str], object]]] = {
    "duration": ("whole seconds", str.isdecimal),
    "view_count": ("a whole number", str.isdecimal),
    "rating": ("a plain decimal", _is_decimal),
    **dict.fromkeys(("family_friendly", "requires_subscription", "live"), _YES_OR_NO),
}
_VIDEO_DATES = ("expiration_date", "publication_date")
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
        self._clock = Clock()
        self._dates = DateParser()
        self._links = Scope(None)
        self._cleaner = ExtensionCleaner(self._links, self._dates)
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
            # Engines do request these, so the page is still looked up.
            url = absolute_url(written) if error.code in ("url-badly-joined", "url-signed") else ""
            return url if scope and url.startswith(scope.base_url) else ""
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

    def date(self, written: str, label: str) -> str:
        """The same as `w3c_date`, and it reports a value that is no W3C date."""
        if not (date := w3c_date(written)):
            self._report("date-invalid", f"{label} {quoted(written)} is not a W3C date")
        return date

    def lastmod(self, written: str) -> str:
        """The same as `date`, and it also refuses one that is too old or in the future."""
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
        """Whether `lastmod` would find nothing in any of these."""
        dates = list(filter(None, written))
        if not dates:
            return True
        if min(dates) < _AFTER_FIRST_MIDNIGHT or max(dates) >= self._surely_past:
            return False
        try:
            return self._dates.clean_all(dates) == dates
        except EntryError:
            return False

    def clean_at_once(self, pages: list[str], entries: list[RawEntry]) -> list[Any] | None:
        """The entries' cleaned videos and articles, if these and all the URLs are valid.

        That is the usual case, and much quicker to tell for many entries than for each.
        """
        videos = [entry.extensions.get("video") for entry in entries]
        news = [entry.extensions.get("news") for entry in entries]
        urls = [url for entry in entries for url in entry.linked_urls()]
        articles = [found[0] if found and len(found) == 1 else found for found in news]
        nothing = [None] * len(entries)
        with suppress(EntryError):
            if self._links.links(urls) == urls:
                cleaned = self._cleaner.clean_columns(pages, (nothing, videos, articles, nothing))
                return [[article] for article in cleaned[2] or nothing]
        return None

    def extensions(
        self, page: str, written: dict[str, list[Any]], cleaned: list[Any] | None
    ) -> dict[str, str]:
        """Check a page's extensions, and give the URL for each of its hreflang codes.

        `cleaned` is what `clean_at_once` gave for the page, if anything.
        """
        if images := written.get("image"):
            urls = images if cleaned else [url for i in images if (url := self.url(i, "image: "))]
            if len(urls) > protocol.MAX_IMAGES:
                self._attempt(self._cleaner.images, urls)
        for video in written.get("video", ()):
            self._video(video, page, is_valid=cleaned is not None)
        if news := written.get("news"):
            self._news(news, cleaned[0] if cleaned else None)
        if links := written.get("link"):
            urls = [k["href"] if cleaned else self.url(k["href"], "hreflang: ") for k in links]
            return self._alternates(links, urls, page)
        return {}

    def _video(self, video: dict[str, Any], page: str, *, is_valid: bool) -> None:
        fields = () if is_valid else VIDEO_URLS
        urls = [self.url(video[field], f"video {field}: ") for field in fields if video.get(field)]
        dates = {f: self.date(video[f], f"video {f}") for f in _VIDEO_DATES if f in video}
        if _WATCH_PAGE(content := video.get("content_loc", "")):
            self._report("video-location", f"content_loc {quoted(content)} seems to be a page")
        if self._clock.has_expired(dates):
            self._report("video-expired", f"the video expired on {dates['expiration_date']}")
        if len(title := video.get("title", "")) > protocol.MAX_VIDEO_TITLE:
            self._report("video-title", f"the title {quoted(title)} has {len(title)} characters")
            video = {**video, "title": title[: protocol.MAX_VIDEO_TITLE]}
        if not (all(urls) and all(dates.values())):
            return
        if is_valid or self._attempt(self._cleaner.videos, [video], page):
            for field, (form, fits) in _VIDEO_FORMS.items():
                if field in video and not fits(video[field]):
                    problem = f"video {field} {quoted(video[field])} must be {form}"
                    self._report("video-invalid", problem)

    def _news(self, articles: list[dict[str, str]], cleaned: Mapping[str, Any] | None) -> None:
        written = articles[0].get("publication_date")
        if written and not self.date(written, "news publication_date"):
            return
        if news := cleaned or self._attempt(self._cleaner.news, articles):
            if news["language"] != articles[0]["language"].lower():
                self._report("news-invalid", f"news language must be written {news['language']}")
            if self._clock.is_stale(news):
                self._report("news-old", f"the article is from {written}")

    def _alternates(
        self, links: list[dict[str, str]], urls: list[str], page: str
    ) -> dict[str, str]:
        codes, faults = zip(*[_hreflang(link["hreflang"][:99]) for link in links], strict=True)
        hrefs = dict(zip(codes, urls, strict=True))
        if any(faults):
            for fault in filter(None, faults):
                self._report(*fault)
        elif len(hrefs) < len(links) and all(urls):
            self._attempt(self._cleaner.alternates, links)
        if page and page not in urls and all(urls):
            self._report("hreflang-no-self", f"no hreflang link of {quoted(page)} leads to itself")
        return hrefs

    def _attempt(self, check: Callable[..., Any], *arguments: object) -> Any:
        try:
            return check(*arguments)
        except EntryError as error:
            self._report(error.code, error.problem)
            return None


def w3c_date(written: str) -> str:
    """The date as the writer would give it, or "" if it is no W3C date."""
    return readable(written) if _W3C(written) else ""


def label_faults(entry: RawEntry) -> Iterator[Fault]:
    """What is wrong with an entry's changefreq and priority, or is empty although it is there."""
    elements = entry.form.fields if entry.form else ()
    changefreq, priority = entry.changefreq, entry.priority
    if "lastmod" in elements and not entry.lastmod:
        yield "date-invalid", "lastmod is empty"
    if (changefreq or "changefreq" in elements) and changefreq not in protocol.CHANGEFREQS:
        yield "changefreq-invalid", f"changefreq {quoted(changefreq)} is unknown"
    if (priority or "priority" in elements) and (problem := _priority_problem(priority[:200])):
        yield "priority-invalid", problem


@lru_cache(maxsize=512)
def _hreflang(written: str) -> tuple[str, Fault | None]:
    """An hreflang code in lower case, and what is wrong with it."""
    try:
        code = clean_hreflang(written)
        problem = f"should be {code}" if code.lower() != written.lower() else ""
    except EntryError:
        problem = "is not a code that engines know"
    fault = "hreflang-invalid", f"hreflang {quoted(written)} {problem}"
    return written.lower(), fault if problem else None


@lru_cache(maxsize=128)
def _priority_problem(written: str) -> str:
    try:
        is_plain = clean_priority(written) and _is_decimal(written)
    except EntryError as error:
        return error.problem
    return "" if is_plain else f"priority {quoted(written)} is not a plain decimal"
