"""Rules about what an entry says.

They run the writer's own checks. Whatever the writer would refuse or repair is a fault. Usually
all is well, so each rule tests a whole batch first, and takes single entries only if that fails.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import timedelta
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import DateParser, instant, now, readable
from sitemapsmith.cleaning.extensions import ExtensionCleaner
from sitemapsmith.cleaning.labels import clean_priority
from sitemapsmith.cleaning.locales import known_hreflang
from sitemapsmith.cleaning.urls import Scope, absolute_url, is_web_url
from sitemapsmith.commands.check.audit import Audit
from sitemapsmith.commands.check.findings import Fault
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.sitemaps.forms import EXTENSIONS
from sitemapsmith.sitemaps.raw_entries import VIDEO_URLS, RawEntry
from sitemapsmith.writing.clock import Clock

_MOST_FLAWS = 20  # in the markup of one entry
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


class EntryRules:
    """Checks one batch of entries after another, and adds the faults to an audit."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._now = now()
        self._clock = Clock()
        self._dates = DateParser()
        self._links = Scope(None)
        self._cleaner = ExtensionCleaner(self._links, self._dates)
        self._surely_past = (self._now - timedelta(days=1)).date().isoformat()
        self._at = 0  # the place in the batch of the entry that is being checked
        self._all_valid = False  # whether the writer would take all the batch's extensions

    def start(self, file: str, batch: list[RawEntry], first: int | None) -> None:
        """Take the next batch, with its first entry's number unless it is from an index."""
        self._file, self._batch, self._first = file, batch, first

    def entries(self) -> Iterator[RawEntry]:
        """The batch's entries. While one is handled, `note` points to it."""
        for self._at, entry in enumerate(self._batch):  # noqa: B020
            yield entry

    def note(self, code: str, message: str) -> None:
        """Note a fault of the entry that is being checked."""
        entry, number = self._batch[self._at], -1 if self._first is None else self._first + self._at
        self._audit.add(code, self._file, entry.line, message, url=entry.loc, number=number)

    def check_markup(self) -> None:
        """Check the elements, and the changefreq and priority, which most entries share."""
        alike = {(e.form, not e.lastmod, e.changefreq, e.priority): e for e in self._batch}
        if any(any(_markup_faults(entry)) for entry in alike.values()):
            for entry in self.entries():
                for fault in _markup_faults(entry):
                    self.note(*fault)

    def lastmods(self) -> list[str]:
        """Each entry's date as the writer would give it, or "" if it has no usable one."""
        written = [entry.lastmod for entry in self._batch]
        earliest = min(filter(None, written), default=protocol.EARLIEST_DATE)
        with suppress(EntryError):
            is_past = earliest >= protocol.EARLIEST_DATE and max(written) < self._surely_past
            cleaned = self._dates.clean_all(written) if is_past else []
            if cleaned == written or (cleaned and all(map(_W3C, filter(None, written)))):
                return cleaned
        return [entry.lastmod and self._lastmod(entry.lastmod) for entry in self.entries()]

    def pages(self, scope: Scope) -> list[str]:
        """Each entry's URL as `url` gives it."""
        written = [entry.loc for entry in self._batch]
        text = " ".join(written)
        with suppress(EntryError):
            if scope.pages(written) == written and "%25" not in text and "&amp;" not in text:
                return written
        known = scope if scope.base_url else None
        return [self.url(entry.loc, scope=known) for entry in self.entries()]

    def extensions(self, pages: list[str]) -> list[tuple[int, str, str]]:
        """Check them, and give each entry with hreflang links: its place, codes and URLs."""
        if not any(entry.extensions for entry in self._batch):
            return []
        self._all_valid, links = self._are_all_valid(pages), []
        self._studied = cache(_study_codes)  # a batch has few sets of codes
        for page, entry in zip(pages, self.entries(), strict=True):
            written = entry.extensions
            images = written.get("image", ())
            if not self._all_valid:
                images = [url for image in images if (url := self.url(image, "image: "))]
            if len(images) > protocol.MAX_IMAGES:
                self._passes(self._cleaner.images, images)
            for video in written.get("video", ()):
                self._video(video, page)
            if "news" in written:
                self._news(written["news"])
            if "link" in written:
                links.append((self._at, *self._alternates(written["link"], page)))
        return links

    def url(self, written: str, label: str = "", scope: Scope | None = None) -> str:
        """The URL that is meant, or "" if none is. A page's must lie in a `scope`."""
        try:
            if written and not is_web_url(written):
                raise EntryError("url-invalid", f"{quoted(written)} is not an absolute URL")
            if len(written) > 2 * protocol.MAX_LOC_LENGTH:  # not worth encoding
                raise EntryError("url-length", f"{quoted(written)} has {len(written):,} characters")
            url = scope.page(written) if scope else self._links.link(written)
        except EntryError as error:
            if scope and error.code == "url-out-of-scope":
                error.problem = f"{quoted(written)} is not under {scope.base_url}"
            self.note(error.code, label + error.problem)
            # Engines do request these, so the page is still looked up.
            url = absolute_url(written) if error.code in ("url-badly-joined", "url-signed") else ""
            return url if scope and url.startswith(scope.base_url) else ""
        if url not in (written, written + "/"):
            plain = written.partition("#")[0]
            advice = f"{label}{quoted(written)} should be {quoted(url)}"
            if not plain.isascii() or len(_ESCAPE.findall(url)) > len(_ESCAPE.findall(plain)):
                self.note("url-encoding", advice)
            elif not label and url.replace("%27", "'") != written.replace("%27", "'"):
                self.note("url-spelling", advice)
        elif not label and (twice := _TWICE_ESCAPED.search(url)):
            self.note("url-double-encoded", f"{quoted(url)} holds {twice[0]}")
        return url

    def _date(self, written: str, label: str) -> str:
        if not (date := w3c_date(written)):
            self.note("date-invalid", f"{label} {quoted(written)} is not a W3C date")
        return date

    def _lastmod(self, written: str) -> str:
        if _W3C(written) and written < protocol.EARLIEST_DATE and not written.startswith("0000"):
            self.note("date-too-old", f"lastmod {written} is not after the start of 1970")
            return ""
        date = self._date(written, "lastmod")
        slack = _CLOCK_SKEW if "T" in date else _EARLIEST_ZONE
        if date >= self._surely_past and instant(date) > self._now + slack:
            self.note("date-future", f"lastmod {written} is in the future")
            return ""
        return date

    def _are_all_valid(self, pages: list[str]) -> bool:
        images, videos, news, links = (
            [entry.extensions.get(element, ()) for entry in self._batch] for element in EXTENSIONS
        )
        url_lists = [  # apart, since each is quickest to test if it is all on one host
            [*chain(*images)],
            list({href for _, href in chain(*links)}),
            *([url for video in chain(*videos) if (url := video.get(name))] for name in VIDEO_URLS),
        ]
        articles = [found[0] if len(found) == 1 else found or None for found in news]
        nothing = [None] * len(pages)
        try:
            self._cleaner.clean_columns(pages, (nothing, videos, articles, nothing))
            return all(self._links.links(urls) == urls for urls in url_lists)
        except EntryError:
            return False

    def _video(self, video: dict[str, Any], page: str) -> None:
        fields = () if self._all_valid else VIDEO_URLS
        urls = [self.url(video[field], f"video {field}: ") for field in fields if video.get(field)]
        dates = {f: self._date(video[f], f"video {f}") for f in _VIDEO_DATES if f in video}
        if _WATCH_PAGE(content := video.get("content_loc", "")):
            self.note("video-location", f"content_loc {quoted(content)} seems to be a page")
        if self._clock.has_expired(dates):
            self.note("video-expired", f"the video expired on {dates['expiration_date']}")
        if len(title := video.get("title", "")) > protocol.MAX_VIDEO_TITLE:
            self.note("video-title", f"the title {quoted(title)} has {len(title)} characters")
            video = {**video, "title": title[: protocol.MAX_VIDEO_TITLE]}
        if not (all(urls) and all(dates.values())):
            return
        if self._all_valid or self._passes(self._cleaner.videos, [video], page):
            for field, (form, fits) in _VIDEO_FORMS.items():
                if field in video and not fits(video[field]):
                    problem = f"video {field} {quoted(video[field])} must be {form}"
                    self.note("video-invalid", problem)

    def _news(self, articles: Sequence[dict[str, str]]) -> None:
        written = articles[0].get("publication_date", "")
        if written and not (date := self._date(written, "news publication_date")):
            return
        if (self._all_valid and written) or self._passes(self._cleaner.news, articles):
            if "_" in (language := articles[0]["language"].lower()):
                mended = language.replace("_", "-")
                self.note("news-invalid", f"news language must be written {mended}")
            if self._clock.is_stale({"publication_date": date}):
                self.note("news-old", f"the article is from {written}")

    def _alternates(self, links: Sequence[tuple[str, str]], page: str) -> tuple[str, str]:
        codes, urls = zip(*links, strict=True)
        if not self._all_valid:
            urls = tuple(self.url(written, "hreflang: ") for written in urls)
        problems, places, as_json = self._studied(codes)
        for problem in problems:
            self.note("hreflang-invalid", problem)
        if len(places) < len(links) and not problems and all(urls):
            self._passes(self._cleaner.alternates, self._batch[self._at].written()["alternates"])
        if page and page not in urls and all(urls):
            self.note("hreflang-no-self", f"no hreflang link of {quoted(page)} leads to itself")
        # A normalised URL needs no escaping in JSON.
        return as_json, '["' + '","'.join([urls[at] for at in places]) + '"]'

    def _passes(self, check: Callable[..., object], *arguments: object) -> bool:
        """Run one of the writer's checks, and note its error if it has one."""
        try:
            check(*arguments)
        except EntryError as error:
            self.note(error.code, error.problem)
            return False
        return True


def w3c_date(written: str) -> str:
    """The date as the writer would give it, or "" if it is no W3C date."""
    return readable(written) if _W3C(written) else ""


def _markup_faults(entry: RawEntry) -> Iterator[Fault]:
    """What is wrong with an entry's elements, changefreq and priority."""
    flaws, elements = (entry.form.flaws, entry.form.fields) if entry.form else ((), ())
    yield from islice(((code, message) for code, message, _ in flaws if code), _MOST_FLAWS)
    changefreq, priority = entry.changefreq, entry.priority
    if "lastmod" in elements and not entry.lastmod:
        yield "date-invalid", "lastmod is empty"
    if (changefreq or "changefreq" in elements) and changefreq not in protocol.CHANGEFREQS:
        yield "changefreq-invalid", f"changefreq {quoted(changefreq)} is unknown"
    if (priority or "priority" in elements) and (problem := _priority_problem(priority[:200])):
        yield "priority-invalid", problem


def _study_codes(codes: Sequence[str]) -> tuple[list[str], list[int], str]:
    """The faults of some hreflang codes, and the distinct ones sorted: by place, and as JSON."""
    problems = [problem for code in codes if (problem := _hreflang_problem(code[:99]))]
    places = dict(sorted({code[:99].lower(): at for at, code in enumerate(codes)}.items()))
    return problems, list(places.values()), json.dumps(list(places))


def _hreflang_problem(written: str) -> str:
    if not (code := known_hreflang(written)):
        return f"hreflang {quoted(written)} is not a code that engines know"
    return "" if code.lower() == written.lower() else f"hreflang {quoted(written)} should be {code}"


@lru_cache(maxsize=128)
def _priority_problem(written: str) -> str:
    try:
        is_plain = clean_priority(written) and _is_decimal(written)
    except EntryError as error:
        return error.problem
    return "" if is_plain else f"priority {quoted(written)} is not a plain decimal"
