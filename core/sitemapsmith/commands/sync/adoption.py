"""Builds a new ledger from the published shards, so that every URL stays where it is."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import cast

from sitemapsmith.cleaning.cleaner import Cleaner
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.commands.sync.comparison import Comparison
from sitemapsmith.commands.sync.ledger import Ledger, Slot
from sitemapsmith.entry import FIELDS, Record
from sitemapsmith.errors import EntryError, PublishError
from sitemapsmith.inputs.source import Batch, Remark, in_batches
from sitemapsmith.options.file_names import Names
from sitemapsmith.publishing.publisher import Publisher
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.writing.serialiser import marker
from sitemapsmith.writing.triage import Triage


def adopt(
    ledger: Ledger,
    publisher: Publisher,
    names: Names,
    cleaner: Cleaner,
    triage: Triage,
    hand_kept: Collection[str],
) -> None:
    """Enter each file that fits the shard pattern as a shard that is due to be written again."""
    comparison = Comparison(ledger)
    slots: list[Slot] = []
    for section, number, name in sorted(_shard_files(publisher, names, hand_kept)):
        if slots and (slots[-1].section, slots[-1].number) == (section, number):
            ledger.retire(name)  # the same shard twice, gzipped and not: both feed one slot
        else:
            # In an empty ledger, a URL's position is the number of its row.
            slots.append(Slot(section, comparison.rows + 1, number, name))
        before = comparison.rows
        with publisher.store.open(name) as file:
            reader = SitemapReader(file, name)
            if reader.kind == "sitemapindex":
                raise PublishError(
                    f"{name} fits `shard_name` but is an index; move it away",
                    code="name-taken",
                )
            for batch in in_batches(
                f"{name}:", ((url.line, url.fields(section)) for url in reader)
            ):
                comparison.add(_records(batch, cleaner, triage))
        slots[-1].urls += comparison.rows - before
        if not slots[-1].urls:
            ledger.retire(slots.pop().name)
    comparison.apply(partial=True, report=False)
    ledger.save_slots(slots)


def _shard_files(
    publisher: Publisher, names: Names, hand_kept: Collection[str]
) -> Iterator[tuple[str, int, str]]:
    for name in publisher.stamps.keys() - hand_kept:
        parsed = names.parse_shard(name)
        if parsed and publisher.marker_in(name) in ("", marker(names)):  # not another set's
            yield clean_section(parsed[0]), parsed[1], name


def _records(batch: Batch, cleaner: Cleaner, triage: Triage) -> list[Record]:
    """A published URL is not given up over a bad value: only the value is."""
    with suppress(EntryError):
        return cleaner.clean_columns(batch.columns() or [])
    records = []
    for line, row in batch.rows():
        loc, *values = cast(tuple[object, ...], row)
        try:
            cleaner.scope.page(loc)
        except EntryError as error:
            triage.report(EntryError(error.code, error.problem, f"{batch.place}{line}"), row)
            continue
        for at, value in enumerate(values):
            try:
                cleaner.clean((loc, *[None] * at, value))
            except EntryError:
                values[at] = None
                triage.report(Remark(f"{batch.place} dropped invalid {FIELDS[at + 1]} values"), row)
        records.append(cleaner.clean((loc, *values)))
    return records
