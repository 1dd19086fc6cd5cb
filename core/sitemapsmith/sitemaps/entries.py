"""`read_sitemap`: anyone's sitemaps as typed entries."""

import os
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from typing import Any, Unpack

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import PLACEHOLDERS, DateParser, instant, w3c
from sitemapsmith.cleaning.labels import (
    clean_changefreq,
    clean_decimal,
    clean_flag,
    clean_integer,
    clean_priority,
)
from sitemapsmith.entry import ReadEntry, ReadNews, ReadVideo
from sitemapsmith.errors import EntryError, FileError, InputError
from sitemapsmith.messages import quoted, warn
from sitemapsmith.options.commands import ReadSettings
from sitemapsmith.options.keywords import ReadOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import VIDEO_URLS, RawEntry, absolute_urls, normalised_locs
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
        self._since = "" if settings.since is None else _in_utc(settings.since)
        web = settings.given_for(WebSettings)
        self._place = locate(where, public_url=settings.public_url, **web)
        self.where = str(self._place)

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
        is_old = shard.is_listed_before(self._since)
        self.old_shards += is_old
        return is_old

    def _go_past(self, error: FileError) -> None:
        # Every entry of a file may have a stray element, so only its first is told.
        last = [(told.code, told.name) for told in self.errors[-1:]]
        is_told = error.code == "xml-structure" and last == [(error.code, error.name)]
        if not (is_told or error.code in HARMLESS):
            warn(error.code, str(error))
            self.errors.append(error)


def _in_utc(since: object) -> str:
    with suppress(EntryError):
        if written := _dates.clean(since):
            return w3c(instant(written).astimezone(UTC))
    raise ReadSettings.since.error(f"must be a date such as 2026-05-01, not {quoted(since)}")


class SitemapEntries(Iterator[ReadEntry]):
    """An iterator of `Entry` objects, whose counts are final once it is exhausted.

    A value that cannot be read is None, and `unreadable` counts these by field. An entry whose
    `loc` cannot be read is left out. `errors` holds what `keep_going` went past.
    """

    def __init__(self, selection: Selection) -> None:
        self.unreadable: Counter[str] = Counter()
        self.errors: Sequence[InputError] = selection.errors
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
            lastmods = self._lastmods([raw.lastmod for raw in batch])
            changefreqs = self._values([raw.changefreq for raw in batch], "changefreq")
            priorities = self._values([raw.priority for raw in batch], "priority")
            links = [url for raw in batch if raw.extensions for url in raw.linked_urls()]
            urls = dict(zip(links, absolute_urls(links), strict=True))
            for raw, loc, lastmod, changefreq, priority in zip(
                batch, normalised_locs(batch), lastmods, changefreqs, priorities, strict=True
            ):
                entry = ReadEntry(loc, lastmod=lastmod, changefreq=changefreq, priority=priority)
                if not loc:
                    self.unreadable["loc"] += 1
                    continue
                if raw.extensions:
                    self._extend(entry, raw.extensions, urls)
                yield entry
        if self.unreadable:
            counts = ", ".join(f"{count:,} {field}" for field, count in self.unreadable.items())
            warn("values-unreadable", f"{selection.where}: some values could not be read: {counts}")

    def _values(self, written: list[str], field: str) -> list[Any]:
        """One field of many entries, with None where it is absent or unreadable."""
        by_text = {text: _typed(text, field) for text in set(written) if text}
        values = list(map(by_text.get, written))
        if None in by_text.values():
            self.unreadable[field] += values.count(None) - written.count("")
        return values

    def _lastmods(self, written: list[str]) -> list[date | None]:
        with suppress(EntryError):
            cleaned = _dates.clean_all(written)
            if cleaned.count("") == written.count("") and PLACEHOLDERS.isdisjoint(cleaned):
                all_have_times = min(map(len, cleaned)) > len("2026-05-01")
                return list(map(datetime.fromisoformat if all_have_times else _as_date, cleaned))
        return self._values(written, "lastmod")

    def _extend(
        self, entry: ReadEntry, written: Mapping[str, Sequence[Any]], urls: dict[str, str]
    ) -> None:
        if images := written.get("image"):
            entry.images = self._readable([urls[image] for image in images], "images")
        if videos := written.get("video"):
            entry.videos = self._readable([self._video(video, urls) for video in videos], "videos")
        if articles := written.get("news"):
            [entry.news] = self._readable([_news(articles[0])], "news") or [None]
        if links := written.get("link"):
            pairs = [urls[href] and (code, urls[href]) for code, href in links]
            entry.alternates = dict(self._readable(pairs, "alternates")) or None

    def _readable(self, items: list[Any], field: str) -> tuple[Any, ...]:
        """The items that could be read. The others are empty, and are counted."""
        readable = tuple(filter(None, items))
        if len(readable) < len(items):
            self.unreadable[field] += len(items) - len(readable)
        return readable

    def _video(self, written: Mapping[str, Any], urls: dict[str, str]) -> ReadVideo | None:
        fields: dict[str, Any] = {"description": ""}
        for name in filter(written.get, ReadVideo.__slots__):
            text = written[name]
            value = (urls[text] or None) if name in VIDEO_URLS else _typed(text, name)
            if value is None:
                self.unreadable[f"video {name}"] += 1
            else:
                fields[name] = value
        return ReadVideo(**fields) if "thumbnail_loc" in fields and "title" in fields else None


def _typed(written: Any, field: str) -> Any:
    """A field's value in its type, or None if it cannot be read."""
    try:
        return _CONVERTERS.get(field, str)(written)
    except EntryError:
        return None


def _date(written: str) -> date | None:
    cleaned = _dates.clean(written)
    return None if cleaned in PLACEHOLDERS else _as_date(cleaned)


def _as_date(cleaned: str) -> date | None:
    return (datetime if "T" in cleaned else date).fromisoformat(cleaned) if cleaned else None


def _news(article: Mapping[str, str]) -> ReadNews | None:
    published = _typed(article.get("publication_date", ""), "publication_date")
    texts = {name: article.get(name, "") for name in ("name", "language", "title")}
    return ReadNews(publication_date=published, **texts) if published else None


def _allow_or_deny(written: Mapping[str, list[str]]) -> Mapping[str, list[str]] | None:
    return written if list(written) in (["allow"], ["deny"]) else None


_dates = DateParser()
_count = partial(clean_integer, field="", least=0, most=10**18, code="")
_flag = partial(clean_flag, field="", code="")
_CONVERTERS: dict[str, Callable[[Any], object]] = {
    **dict.fromkeys(("lastmod", "expiration_date", "publication_date"), _date),
    **dict.fromkeys(("duration", "view_count"), _count),
    **dict.fromkeys(("family_friendly", "requires_subscription", "live"), _flag),
    **dict.fromkeys(("restriction", "platform"), _allow_or_deny),
    "changefreq": lambda text: clean_changefreq(text) or None,
    "priority": lambda text: float(cleaned) if (cleaned := clean_priority(text)) else None,
    "rating": lambda text: float(clean_decimal(text, "", protocol.MAX_VIDEO_RATING, "")),
    "tags": tuple,
}
