"""`read_sitemap`: anyone's sitemaps as typed entries."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, Unpack

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import PLACEHOLDERS, DateParser, instant, readable
from sitemapsmith.cleaning.labels import (
    clean_changefreq,
    clean_decimal,
    clean_flag,
    clean_integer,
    clean_priority,
)
from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.entry import ReadEntry, ReadNews, ReadVideo
from sitemapsmith.errors import EntryError, FileError, InputError
from sitemapsmith.messages import quoted, warn
from sitemapsmith.options.commands import ReadSettings
from sitemapsmith.options.keywords import ReadOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import VIDEO_URLS, RawEntry, absolute_url, normalised_locs
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.sitemaps.walk import HARMLESS, locate, page_batches, stop_unless_harmless


def read_sitemap(where: str | os.PathLike[str], **options: Unpack[ReadOptions]) -> "SitemapEntries":
    """The entries of a file, a folder, a sitemap's URL or a site's, read as they are asked for.

    `since` skips the shards that their index dates earlier. A missing or broken shard raises
    `InputError` when it is reached, unless you pass `keep_going`.
    """
    return SitemapEntries(Selection(where, ReadSettings(**options)))


class Selection:
    """Applies `since` and `keep_going` to a walk. Nothing is read until `batches` is."""

    def __init__(self, where: str | os.PathLike[str], settings: ReadSettings) -> None:
        self.errors: list[FileError] = []  # that `keep_going` went past
        self.old_shards = 0  # that `since` skipped
        self._keep_going = settings.keep_going
        self._since = "" if settings.since is None else _written_date(settings.since)
        web = settings.given_for(WebSettings)
        self._place = locate(where, public_url=settings.public_url, **web)
        self.where = str(self._place)
        self._files_with_strays: set[str] = set()

    def batches(self) -> Iterator[tuple[SitemapReader, list[RawEntry]]]:
        """The entries, some hundreds at a time, with the reader of their file."""
        report = self._go_past if self._keep_going else stop_unless_harmless
        is_empty = True
        try:
            for batch in page_batches(self._place, report, skip=self._is_old):
                is_empty = False
                yield batch
        except FileError as error:
            is_all_of_it = error.code == "not-a-sitemap" and error.name == self.where
            if self._keep_going or is_all_of_it:
                raise
            problem = f"{error.problem}; to read the rest, pass `keep_going`"
            raise FileError(error.code, problem, error.name, error.line) from None
        if is_empty and self.errors:  # there was nothing to go on to
            raise self.errors[0]

    def _is_old(self, shard: Member) -> bool:
        """A year, a month or a day in the index stands for the whole of it."""
        if not (self._since and (listed := readable(shard.lastmod))):
            return False
        if "T" in listed:
            is_old = instant(listed) < instant(self._since)
        else:
            precision = min(len(shard.lastmod), len(listed))
            since = instant(self._since).astimezone(UTC).isoformat()
            is_old = listed[:precision] < since[:precision]
        self.old_shards += is_old
        return is_old

    def _go_past(self, error: FileError) -> None:
        if error.code in HARMLESS:
            return
        if error.code == "xml-structure":  # which every entry of a file may have
            if error.name in self._files_with_strays:
                return
            self._files_with_strays.add(error.name)
        warn(error.code, str(error))
        self.errors.append(error)


def _written_date(since: object) -> str:
    with suppress(EntryError):
        if written := DateParser().clean(since):
            return written
    raise ReadSettings.since.error(f"must be a date such as 2026-05-01, not {quoted(since)}")


class SitemapEntries(Iterator[ReadEntry]):
    """An iterator of `Entry` objects, whose counts are final once it is exhausted.

    A value that cannot be read is None, and `unreadable` counts these by field. An entry whose
    `loc` cannot be read is left out. `errors` holds what `keep_going` went past.
    """

    def __init__(self, selection: Selection) -> None:
        self.unreadable: Counter[str] = Counter()
        self.errors: Sequence[InputError] = selection.errors
        self._dates = DateParser()
        self._any_site = Scope(None)
        self._entries = self._read(selection)

    def __iter__(self) -> Iterator[ReadEntry]:
        return self._entries  # so that a loop makes one call less for each entry

    def __next__(self) -> ReadEntry:
        return next(self._entries)

    def close(self) -> None:
        """Stop early, and close the file that is open."""
        self._entries.close()

    def _read(self, selection: Selection) -> Generator[ReadEntry, None, None]:
        """Give the values their types. It asks less than `check`: a long title is still read."""
        for _, batch in selection.batches():
            locs = normalised_locs(batch)
            lastmods = self._lastmods([raw.lastmod for raw in batch])
            changefreqs = self._column([raw.changefreq for raw in batch], "changefreq", _changefreq)
            priorities = self._column([raw.priority for raw in batch], "priority", _priority)
            urls = self._urls([url for raw in batch if raw.extensions for url in raw.linked_urls()])
            for raw, loc, lastmod, changefreq, priority in zip(
                batch, locs, lastmods, changefreqs, priorities, strict=True
            ):
                if not loc:
                    self.unreadable["loc"] += 1
                    continue
                entry = ReadEntry(loc, lastmod=lastmod, changefreq=changefreq, priority=priority)
                if raw.extensions:
                    self._extend(entry, raw.extensions, urls)
                yield entry
        if self.unreadable:
            counts = ", ".join(f"{count:,} {field}" for field, count in self.unreadable.items())
            warn("values-unreadable", f"{selection.where}: some values could not be read: {counts}")

    def _value(self, written: Any, field: str, convert: Callable[[Any], Any]) -> Any:
        """A converted value, or None if it is absent or unreadable. The latter is counted."""
        value = _attempt(convert, written) if written else None
        if written and value is None:
            self.unreadable[field] += 1
        return value

    def _column(self, written: list[str], field: str, convert: Callable[[str], Any]) -> list[Any]:
        """The same for many values, converting each distinct one only once."""
        by_text = {text: _attempt(convert, text) for text in set(written) if text}
        values = list(map(by_text.get, written))
        if None in by_text.values():
            self.unreadable[field] += values.count(None) - written.count("")
        return values

    def _urls(self, written: list[str]) -> dict[str, str]:
        """Each of these texts that is an absolute URL, with its normalised form."""
        try:
            return dict(zip(written, self._any_site.links(written), strict=True))
        except EntryError:
            return {text: url for text in written if (url := absolute_url(text))}

    def _lastmods(self, written: list[str]) -> list[date | None]:
        with suppress(EntryError):
            cleaned = self._dates.clean_all(written)
            if cleaned.count("") == written.count("") and PLACEHOLDERS.isdisjoint(cleaned):
                all_have_times = min(map(len, cleaned)) > len("2026-05-01")
                return list(map(datetime.fromisoformat if all_have_times else _typed_date, cleaned))
        return self._column(written, "lastmod", self._date)

    def _date(self, written: str) -> date | None:
        cleaned = self._dates.clean(written)
        return None if cleaned in PLACEHOLDERS else _typed_date(cleaned)

    def _extend(
        self, entry: ReadEntry, written: dict[str, list[Any]], urls: dict[str, str]
    ) -> None:
        if images := written.get("image"):
            entry.images = self._readable([urls.get(image) for image in images], "images")
        if videos := written.get("video"):
            entry.videos = self._readable([self._video(video, urls) for video in videos], "videos")
        entry.news = self._value(written.get("news"), "news", self._news)
        if links := written.get("link"):
            pairs = [(url := urls.get(link["href"])) and (link["hreflang"], url) for link in links]
            entry.alternates = dict(self._readable(pairs, "alternates")) or None

    def _readable(self, items: list[Any], field: str) -> tuple[Any, ...]:
        """The items that could be read. The others are None, and are counted."""
        if not all(items):
            self.unreadable[field] += items.count(None)
        return tuple(filter(None, items))

    def _video(self, written: Mapping[str, Any], urls: dict[str, str]) -> ReadVideo | None:
        fields: dict[str, Any] = {}
        for name in filter(written.__contains__, ReadVideo.__slots__):
            convert = self._date if name.endswith("_date") else _VIDEO_FIELDS.get(name, str)
            convert = urls.get if name in VIDEO_URLS else convert
            if (value := self._value(written[name], f"video {name}", convert)) is not None:
                fields[name] = value
        if "thumbnail_loc" not in fields or "title" not in fields:
            return None
        return ReadVideo(**{"description": "", **fields})

    def _news(self, articles: Sequence[Mapping[str, str]]) -> ReadNews | None:
        article = articles[0]
        if not (published := self._date(article.get("publication_date", ""))):
            return None
        texts = {name: article.get(name, "") for name in ("name", "language", "title")}
        return ReadNews(publication_date=published, **texts)


def _attempt(convert: Callable[[Any], Any], written: Any) -> Any:
    try:
        return convert(written)
    except EntryError:
        return None


def _typed_date(cleaned: str) -> date | None:
    if "T" in cleaned:
        return datetime.fromisoformat(cleaned)
    return date.fromisoformat(cleaned) if cleaned else None


def _changefreq(written: str) -> str | None:
    return clean_changefreq(written) or None


def _priority(written: str) -> float | None:
    return float(cleaned) if (cleaned := clean_priority(written)) else None


def _rating(written: str) -> float:
    return float(clean_decimal(written, "rating", protocol.MAX_VIDEO_RATING, "video-invalid"))


def _allow_or_deny(written: Mapping[str, list[str]]) -> Mapping[str, list[str]] | None:
    return written if list(written) in (["allow"], ["deny"]) else None


_count = partial(clean_integer, field="", least=0, most=10**18, code="video-invalid")
_flag = partial(clean_flag, field="", code="video-invalid")
_VIDEO_FIELDS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("duration", "view_count"), _count),
    **dict.fromkeys(("family_friendly", "requires_subscription", "live"), _flag),
    **dict.fromkeys(("restriction", "platform"), _allow_or_deny),
    "rating": _rating,
    "tags": tuple,
}
