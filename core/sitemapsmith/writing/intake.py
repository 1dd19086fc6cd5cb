"""The loop that takes rows from any source through the cleaner and the limits."""

from collections.abc import Callable, Sequence
from itertools import groupby, zip_longest
from typing import Any, TypeAlias

from sitemapsmith.cleaning.labels import is_missing
from sitemapsmith.entry import Record, Records
from sitemapsmith.errors import EntryError, InputError
from sitemapsmith.inputs.source import Batch, OmittedRow, Position, Remark, Row, ZoneDoubt
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.writing.clock import Clock
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.merging import merged
from sitemapsmith.writing.triage import FalseDate, PartError

Issue: TypeAlias = EntryError | Remark

_ROWS_HELD = 200
_ROWS_IN_A_GROUP = 16  # where a batch has a bad row, most groups of this size still have none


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
        self._held: list[Any] = []  # records, and the URLs to remove

    def feed(self, batch: Batch) -> None:
        """Take a batch of rows: all at once, or else in groups, and one by one near a bad row."""
        for remark in batch.remarks():
            self._take_other(remark, "")
        if not self.cleaner.scope.base_url:
            locs = (row[0] for _, row in batch.rows() if isinstance(row, tuple))
            self.cleaner.scope.settle_on_commonest(locs)
        if records := self._checked(batch.columns()):
            self.flush()
            self._pass_on(records)
        else:
            rows = []
            for position, row in batch.rows():
                if isinstance(row, Remark) and not self._remove:  # a removal keeps its turn
                    self._take_other(row, "")
                else:
                    rows.append((position, row))
            for at in range(0, len(rows), _ROWS_IN_A_GROUP):
                self._take_group(rows[at : at + _ROWS_IN_A_GROUP], batch.place)
            self.flush()

    def take(self, row: Row, place: str = "") -> None:
        """Check one row, and hold it until `flush`, since batches are faster to write."""
        if not isinstance(row, tuple):
            self._take_other(row, place)
            return
        bad_parts: list[tuple[str, str]] = []  # not the errors, which would keep this frame alive
        try:
            record = self.cleaner.clean(
                row, lambda part: bad_parts.append((part.code, part.problem))
            )
            self._limits.check(record)
        except EntryError as error:
            if not place and not error.code.startswith("url-"):  # those name the URL themselves
                place = str(row[0])
            self._report(EntryError(error.code, error.problem, place), row)
            return
        for code, problem in bad_parts:
            self._report(PartError(code, problem, place or str(row[0])), row)
        self._held.append(record)

    def is_full(self) -> bool:
        """Whether enough rows are held that it is time to `flush`."""
        return len(self._held) >= _ROWS_HELD

    def flush(self) -> None:
        """Pass on the rows that are held."""
        held, self._held = self._held, []
        for kind, rows in groupby(held, type):
            if kind is tuple:
                self._pass_on(Records.of(rows))
            elif self._remove:
                for loc in rows:
                    self._remove(loc)

    def merge(self, records: Sequence[Record], *, last_wins: bool = False) -> Record:
        """One URL's records as one. What would make that too large is reported as a bad part."""

        def drop(error: EntryError) -> None:
            self._report(PartError(error.code, error.problem, records[0][0]), error)

        record = merged(records, drop, last_wins=last_wins)
        try:
            self._limits.check(record)
        except EntryError as error:
            drop(error)
            return records[-1 if last_wins else 0]
        return record

    def _checked(self, columns: Sequence[Sequence[Any]] | None) -> Records | None:
        """The records in these columns, unless one of them is bad."""
        if not columns:
            return None
        try:
            records = self.cleaner.clean_columns(columns)
            self._limits.check_all(records)
        except EntryError:
            return None
        return records

    def _take_group(self, rows: Sequence[tuple[Position, Row]], place: str) -> None:
        entries = [row for _, row in rows if isinstance(row, tuple)]
        if len(entries) == len(rows) and (records := self._checked(list(zip_longest(*entries)))):
            self._held += records.rows()
        else:
            for position, row in rows:
                self.take(row, f"{place}{position}")

    def _pass_on(self, records: Records) -> None:
        records = self.clock.with_true_dates(records, self._report_false_date)
        self._add(self.clock.unexpired(records))

    def _take_other(self, row: Issue, place: str) -> None:
        if isinstance(row, EntryError):
            self._report(EntryError(row.code, row.problem, place), row)
        elif isinstance(row, ZoneDoubt):
            if not self._has_timezone:
                raise InputError(row.text, code=row.code)
        elif self._remove and isinstance(row, OmittedRow) and not is_missing(row.loc):
            try:
                self._held.append(self.cleaner.scope.page(row.loc))
            except EntryError as error:
                self._report(EntryError(error.code, error.problem, place), row)
        else:
            self._report(row, row)

    def _report_false_date(self, loc: str, lastmod: str) -> None:
        remark = FalseDate(f"{lastmod} for {loc}")
        self._report(remark, remark)
