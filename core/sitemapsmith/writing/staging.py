"""From unchecked rows to staged shards: the intake, the spool and the shard writers together."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from sitemapsmith.entry import Entry, Record, entry_fields
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.objects import Entries, batches_of
from sitemapsmith.inputs.source import Row, Source, in_batches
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
        check = Limits(settings, flat_name=flat_name).check
        self.intake = Intake(settings, self._add, triage.report, check=check)
        self._store = store
        self._merge = self.intake.merge if settings.dedupe else None
        self._writer = ShardWriter(folder, settings, flat_name=flat_name)
        self._workers = None
        if settings.jobs > 1 and not flat_name:
            from sitemapsmith.writing.workers import Workers

            workers = Workers(folder, settings, self._keep, triage.report)
            self._workers = resources.enter_context(closing(workers))
        with writing_to(store):
            self._spool = Spool(folder, self._merge, resources)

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
                return self._workers.write(self._spool.batches())
            for batch in self._spool.batches():
                self._writer.add(batch.records())
            return self._writer.close()

    def _add(self, records: Sequence[Record]) -> None:
        if self._merge or self._workers:
            self._keep(pack(records, self._merge))
        else:
            with writing_to(self._store):
                self._writer.add(records)

    def _keep(self, batch: Packed) -> None:
        with writing_to(self._store):
            self._spool.add(batch)


def stage_entries(
    entries: Iterable[Entry], folder: Path, settings: WriteSettings, flat_name: str = ""
) -> list[Shard]:
    """Stage entries whose URLs are distinct, as a site's are. A bad one raises `EntryError`."""
    writer = ShardWriter(folder, settings, flat_name=flat_name)
    check = Limits(settings, flat_name=flat_name).check
    intake = Intake(settings, writer.add, _stop_at_errors, check=check)
    for batch in in_batches("", ((str(entry.loc), entry_fields(entry)) for entry in entries)):
        intake.feed(batch)
    return writer.close()


def _stop_at_errors(issue: Issue, _: Row) -> None:
    if isinstance(issue, EntryError):
        raise EntryError(issue.code, issue.problem, issue.where)
