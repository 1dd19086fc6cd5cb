"""Stages entries that are all at hand and have distinct URLs, as a built site's have."""

from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from sitemapsmith.entry import Entry, Record, Records, entry_fields
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.source import Row, batched, in_batches
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.writing.intake import Intake, Issue
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.shards import Shard, ShardWriter


def stage_entries(
    entries: Iterable[Entry], folder: Path, settings: WriteSettings, flat_name: str = ""
) -> list[Shard]:
    """Write shards, or the one file `flat_name`. A bad one raises `EntryError`."""
    checked: list[Record] = []
    limits = Limits(settings, flat_name)
    intake = Intake(
        settings, lambda some: checked.extend(some.rows()), _stop_at_errors, limits=limits
    )
    for batch in in_batches("", ((str(entry.loc), entry_fields(entry)) for entry in entries)):
        intake.feed(batch)

    def section_of(record: Record) -> str:
        return "" if flat_name else record[4]

    writer = ShardWriter(folder, settings, flat_name)
    for section, records in groupby(sorted(checked, key=section_of), section_of):
        for some in batched(records):
            writer.add(Records.of(some), section)
    return writer.close()


def _stop_at_errors(issue: Issue, _: Row) -> None:
    if isinstance(issue, EntryError):
        raise EntryError.of(issue, issue.where)
