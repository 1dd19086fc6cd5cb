"""Builds a new ledger from the published shards, so that every URL stays where it is."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, cast

from sitemapsmith.cleaning.cleaner import Cleaner
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.commands.sync.incoming import Incoming, stored_rows
from sitemapsmith.commands.sync.ledger import Ledger, Slot
from sitemapsmith.entry import Record
from sitemapsmith.errors import EntryError, FileError, PublishError
from sitemapsmith.inputs.source import Batch, Remark, in_batches
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.writing.merging import merged
from sitemapsmith.writing.triage import Triage


class Adoption:
    """Enters each file that fits the shard pattern as a shard that is due to be written again."""

    def __init__(
        self, ledger: Ledger, published: PublishedSet, cleaner: Cleaner, triage: Triage
    ) -> None:
        self._ledger = ledger
        self._published = published
        self._cleaner = cleaner
        self._triage = triage

    def adopt(self, *, has_all_rows: bool) -> None:
        """Fill the ledger. A run that `has_all_rows` can do without a damaged shard of ours."""
        incoming = Incoming(self._ledger.db, into_ledger=True)
        slots: list[Slot] = []
        for section, number, name in sorted(self._shard_files()):
            if slots and (slots[-1].section, slots[-1].number) == (section, number):
                self._ledger.retire(name)  # the same shard twice, gzipped and not, feeds one slot
            else:
                slots.append(Slot(section, incoming.position + 1, number, name))
            try:
                for batch in self._batches(name, section):
                    incoming.add(stored_rows(self._records(batch)))
            except FileError:
                listed = self._published.listed.get(name)
                if not (has_all_rows and listed and listed.digest):
                    raise
            slots[-1].urls = incoming.position + 1 - slots[-1].first_position
            if not slots[-1].urls:
                self._ledger.retire(slots.pop().name)
        incoming.index()
        incoming.merge_repeats(merged)
        self._ledger.save_slots(slots)

    def _shard_files(self) -> Iterator[tuple[str, int, str]]:
        published = self._published
        for name in published.stamps.keys() - published.hand_kept:
            place = published.names.parse_shard(name)
            if place and (published.is_ours(name) or not published.is_shard(name)):
                yield clean_section(place[0]), place[1], name

    def _batches(self, name: str, section: str) -> Iterator[Batch]:
        with self._published.store.open(name) as file:
            reader = SitemapReader(file, name)
            if reader.is_index:
                problem = f"{name} fits `shard_name` but is an index; move it away"
                raise PublishError(problem, code="name-taken")
            if self._published.kind_of(name) == "other":
                problem = "it fits `shard_name` but is not a sitemap; move it away"
                raise FileError("not-a-sitemap", problem, name)
            yield from in_batches(f"{name}:", ((url.line, url.fields(section)) for url in reader))

    def _records(self, batch: Batch) -> list[Record]:
        """A bad value in a published entry is dropped, and its URL stays."""
        with suppress(EntryError):
            return self._cleaner.clean_columns(batch.columns() or [])

        def drop(error: EntryError) -> None:
            remark = Remark(f"{batch.place} dropped the values that are bad ({error.code})")
            self._triage.report(remark, remark)

        records = []
        for line, row in batch.rows():
            try:
                records.append(self._cleaner.clean(cast(tuple[Any, ...], row), drop))
            except EntryError as error:
                where = f"{batch.place}{line}"
                self._triage.report(EntryError(error.code, error.problem, where), row)
        return records
