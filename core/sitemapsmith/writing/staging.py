"""From unchecked rows to staged shards: the intake, the spool and the shard writers together."""

from collections.abc import Iterable
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path

from sitemapsmith.entry import Entry, Record, Records, entry_fields
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.objects import Entries, batches_of
from sitemapsmith.inputs.source import Row, Source, batched, in_batches
from sitemapsmith.options.write import WriterSettings, WriteSettings
from sitemapsmith.storage.stores import Store, writing_to
from sitemapsmith.writing.intake import Intake, Issue
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.merging import Packed, Spool, pack
from sitemapsmith.writing.shards import Shard, ShardWriter
from sitemapsmith.writing.triage import Triage


class Staging:
    """Writes what `intake` takes into `folder`, as shards or as the one file `flat_name`.

    Errors in writing name `store`, for which the files are meant.
    """

    def __init__(
        self,
        folder: Path,
        settings: WriterSettings,
        triage: Triage,
        resources: ExitStack,
        *,
        store: Store,
        flat_name: str,
    ) -> None:
        self.intake = Intake(settings, self._add, triage.report, limits=Limits(settings, flat_name))
        self._is_flat = bool(flat_name)
        self._store = store
        self._merge = self.intake.merge if settings.dedupe else None
        self._writer = ShardWriter(folder, settings, flat_name)
        self._workers = None
        if settings.jobs > 1 and not flat_name:
            from sitemapsmith.writing.workers import Workers

            workers = Workers(folder, settings, self._keep, triage.report)
            self._workers = resources.enter_context(closing(workers))
        with writing_to(store):
            self._spool = resources.enter_context(closing(Spool(folder, self._merge)))

    @property
    def duplicates(self) -> int:
        """How many rows were merged into others. It is final after `finish`."""
        return self._spool.duplicates

    def feed(self, entries: Entries) -> None:
        """Take all the rows of a source, a table or an iterable."""
        self.intake.flush()
        scope = self.intake.cleaner.scope
        # A program's own objects, such as lazy strings, may only make sense in its own process.
        workers = self._workers if isinstance(entries, Source) else None
        for batch in batches_of(entries):
            if workers and scope.base_url:
                workers.check(batch, scope.base_url)
            else:
                self.intake.feed(batch)
        if workers:
            workers.finish_checking(scope.base_url)

    def finish(self) -> list[Shard]:
        """Write what waits in the spool, and return all the shards."""
        with writing_to(self._store):
            if self._workers:
                return self._workers.write(self._spool.parts())
            for part in self._spool.parts():
                self._writer.add(part.records(), part.section)
            return self._writer.close()

    def _add(self, records: Records) -> None:
        self._keep(pack(records, self._merge, is_flat=self._is_flat))

    def _keep(self, batch: Packed) -> None:
        with writing_to(self._store):
            self._spool.add(batch)


def stage_entries(
    entries: Iterable[Entry], folder: Path, settings: WriteSettings, flat_name: str = ""
) -> list[Shard]:
    """Stage entries whose URLs are distinct, as a site's are. A bad one raises `EntryError`."""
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
        raise EntryError(issue.code, issue.problem, issue.where)
