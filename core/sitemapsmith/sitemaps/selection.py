"""The part of a set that `read_sitemap` and `list` read, and what they leave unread."""

import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC

from sitemapsmith.cleaning.dates import DateParser, instant, readable
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.messages import quoted
from sitemapsmith.options.list import ReadSettings
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.sitemaps.walk import HARMLESS, locate, page_batches

log = logging.getLogger(__name__)


class Selection:
    """Applies `since` and `keep_going` to a walk. Nothing is read until `batches` is."""

    def __init__(self, where: str | os.PathLike[str], settings: ReadSettings) -> None:
        self.errors: list[FileError] = []  # that `keep_going` went past
        self.old_shards = 0  # that `since` skipped
        self.where = os.fspath(where)
        self._keep_going = settings.keep_going
        self._since = "" if settings.since is None else _written_date(settings.since)
        web = settings.given_for(WebSettings)
        self._place = locate(where, public_url=settings.public_url, **web)
        self._files_with_strays: set[str] = set()

    def batches(self) -> Iterator[tuple[SitemapReader, list[RawEntry]]]:
        """The entries, some hundreds at a time, with the reader of their file."""
        is_empty = True
        for batch in page_batches(self._place, self._report, skip=self._is_old):
            is_empty = False
            yield batch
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
            is_old = (
                listed[:precision] < instant(self._since).astimezone(UTC).isoformat()[:precision]
            )
        if is_old:
            self.old_shards += 1
        return is_old

    def _report(self, error: FileError) -> None:
        if error.code in HARMLESS:
            return
        if not self._keep_going:
            if error.code == "not-a-sitemap" and error.name == self.where:
                raise error
            advice = "; to read the rest, pass `keep_going`"
            raise FileError(error.code, error.problem + advice, error.name, error.line)
        if error.code == "xml-structure":  # which every entry of a file may have
            if error.name in self._files_with_strays:
                return
            self._files_with_strays.add(error.name)
        log.warning("%s", error)
        self.errors.append(error)


def _written_date(since: object) -> str:
    with suppress(EntryError):
        if written := DateParser().clean(since):
            return written
    raise ReadSettings.since.error(f"must be a date such as 2026-05-01, not {quoted(since)}")
