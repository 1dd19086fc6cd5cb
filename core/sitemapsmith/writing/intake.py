"""The loop that takes rows from any source through the cleaner and the limits."""

from collections.abc import Callable, Iterator, Sequence
from itertools import count, groupby, zip_longest
from typing import Any, TypeAlias

from sitemapsmith.cleaning.labels import is_missing
from sitemapsmith.entry import Record, Records
from sitemapsmith.errors import EntryError, InputError
from sitemapsmith.inputs.source import Batch, OmittedRow, Remark, Row, ZoneDoubt
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.writing.clock import Clock
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.merging import merged
from sitemapsmith.writing.triage import FalseDate, PartError

Issue: TypeAlias = EntryError | Remark


class Intake:
    """Passes good rows to `add` and omitted URLs to `remove`, in order, and the rest to `report`.

    `limits` refuses what could never be written. The default is that of a set's shards.
    """

    def __init__(
        self,
        settings: WriteSettings,
        add: Callable[[Records], None],
        report: Callable[[Issue, Row], None],
        *,
        limits: Limits | None = None,
        remove: Callable[[str], None] | None = None,
    ) -> None:
        self.cleaner = settings.cleaner()
        self.clock = Clock(expire_news=settings.expire_news)
        self._has_timezone = "timezone" in settings.given
        self._add = add
        self._report = report
        self._limits = limits or Limits(settings)
        self._remove = remove
        self.held: list[Any] = []  # records, and the URLs to remove
        # Once glibc has freed a block this large, it keeps one batch's memory for the next.
        bytes(1_000_000)

    def feed(self, batch: Batch) -> None:
        """Take a batch of rows all at once, and then each bad row by itself."""
        for remark in batch.remarks():
            self._take_other(remark, "")
        if not self.cleaner.scope.base_url:
            self.cleaner.scope.settle_on_commonest(row[0] for row in _entries(batch))
        columns = batch.columns()
        records, bad = self._checked(columns or list(zip_longest(*_entries(batch))))
        if columns and not bad:
            self.flush()
            self._pass_on(records)
            return
        numbers, checked = count(), records.rows()
        for position, row in batch.rows():
            record = next(checked, None) if isinstance(row, tuple) else None
            if record and next(numbers) not in bad:
                self.held.append(record)
            else:
                self.take(row, f"{batch.place}{position}")
        self.flush()

    def take(self, row: Row, place: str = "") -> None:
        """Check one row, and hold it until `flush`, since batches are faster to write."""
        if not isinstance(row, tuple):
            self._take_other(row, place)
            return
        bad_parts: list[EntryError] = []
        try:
            record = self.cleaner.clean(row, bad_parts.append)
            self._limits.check(record)
        except EntryError as error:
            if not place and not error.code.startswith("url-"):  # those name the URL themselves
                place = str(row[0])
            self._report(EntryError.of(error, place), row)
            return
        while bad_parts:  # an error that stayed in the list would keep this frame alive
            self._report(PartError.of(bad_parts.pop(0), place or str(row[0])), row)
        self.held.append(record)

    def flush(self) -> None:
        """Pass on the rows that are held."""
        held, self.held = self.held, []
        for kind, rows in groupby(held, type):
            if kind is tuple:
                self._pass_on(Records.of(rows))
            elif self._remove:
                for loc in rows:
                    self._remove(loc)

    def merge(self, records: Sequence[Record], *, last_wins: bool = False) -> Record:
        """One URL's records as one. What would make that too large is reported as a bad part."""

        def drop(error: EntryError) -> None:
            self._report(PartError.of(error, records[0][0]), error)

        record = merged(records, drop, last_wins=last_wins)
        try:
            self._limits.check(record)
        except EntryError as error:
            drop(error)
            return records[-1 if last_wins else 0]
        return record

    def _checked(self, columns: Sequence[Sequence[Any]]) -> tuple[Records, set[int]]:
        """The records in these columns, and the places of those that need a closer look."""
        bad: set[int] = set()
        try:
            records = self.cleaner.clean_columns(columns, bad) if columns else Records()
            self._limits.check_all(records, skipped=bad)
        except EntryError:
            return Records(), set(range(len(columns[0])))
        return records, bad

    def _pass_on(self, records: Records) -> None:
        records = self.clock.with_true_dates(records, self._report_false_date)
        self._add(self.clock.unexpired(records))

    def _take_other(self, row: Issue, place: str) -> None:
        if isinstance(row, EntryError):
            self._report(EntryError.of(row, place), row)
        elif isinstance(row, ZoneDoubt):
            if not self._has_timezone:
                raise InputError(row.text, code=row.code)
        elif self._remove and isinstance(row, OmittedRow) and not is_missing(row.loc):
            try:
                self.held.append(self.cleaner.scope.page(row.loc))
            except EntryError as error:
                self._report(EntryError.of(error, place), row)
        else:
            self._report(row, row)

    def _report_false_date(self, loc: str, lastmod: str) -> None:
        remark = FalseDate(f"{lastmod} for {loc}")
        self._report(remark, remark)


def _entries(batch: Batch) -> Iterator[tuple[Any, ...]]:
    return (row for _, row in batch.rows() if isinstance(row, tuple))
