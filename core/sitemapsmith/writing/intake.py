"""The loop that takes rows from any source through the cleaner and the limits."""

from collections.abc import Callable, Sequence
from datetime import UTC
from itertools import groupby, zip_longest
from operator import itemgetter
from typing import Any, TypeAlias

from sitemapsmith.entry import Record
from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.source import Batch, Remark, Removal, Row, ZoneDoubt
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.news import NewsClock, without_news
from sitemapsmith.writing.triage import PartError, StaleArticle

Issue: TypeAlias = EntryError | Remark
TakesRecords: TypeAlias = Callable[[Sequence[Record]], None]

_ROWS_HELD = 200
_ROWS_A_TRY = 16  # where a batch has a bad row, most groups of this size still have none
_STALE = StaleArticle("a news article is over 48 hours old")
_loc, _extensions = itemgetter(0), itemgetter(5)


class Intake:
    """Passes good rows to `add`, deleted URLs to `remove`, and the rest to `report`, in order.

    `check` raises `EntryError` for records that cannot be taken. It defaults to that of `Limits`.
    """

    def __init__(
        self,
        settings: WriteSettings,
        add: TakesRecords,
        report: Callable[[Issue, Row], None],
        *,
        check: TakesRecords | None = None,
        remove: Callable[[str], None] | None = None,
        merges_repeats: bool = False,
    ) -> None:
        self.cleaner = settings.cleaner()
        self.news_clock = NewsClock()
        self._expire_news = settings.expire_news
        self._add = add
        self._report = report
        self._check = check or Limits(settings).check
        self._remove = remove
        self._held: list[Any] = []  # records, and the URLs to remove

    def feed(self, batch: Batch) -> None:
        """Take a batch of rows."""
        if not self._take_columns(batch.columns()):
            numbered = []
            for number, row in batch.rows():
                if isinstance(row, Remark):
                    self._take_other(row, "")
                else:
                    numbered.append((number, row))
            for at in range(0, len(numbered), _ROWS_A_TRY):
                self._take_group(numbered[at : at + _ROWS_A_TRY], batch.place)
        self.flush()

    def take(self, row: Row) -> None:
        """Check one row, and hold it until `flush`, since batches are faster to write."""
        self._take_row(row, "")

    def is_full(self) -> bool:
        """Whether enough rows are held that it is time to `flush`."""
        return len(self._held) >= _ROWS_HELD

    def flush(self) -> None:
        """Pass on the rows that are held."""
        held, self._held = self._held, []
        for kind, rows in groupby(held, type):
            if kind is str:
                for loc in rows:
                    self._remove(loc)
                continue
            records = list(rows)
            if any(map(_extensions, records)):
                records = list(map(self._aged, records))
            self._add(records)

    def _take_columns(self, columns: Sequence[Sequence[Any]] | None) -> bool:
        """Take all of some entries, or none if there is anything to say about one."""
        if not columns:
            return False
        try:
            records = self.cleaner.clean_columns(columns)
            self._check(records)
        except EntryError:
            return False
        self._held += records
        return True

    def _take_group(self, numbered: Sequence[tuple[int, Row]], place: str) -> None:
        entries = [row for _, row in numbered if isinstance(row, tuple)]
        if len(entries) < len(numbered) or not self._take_columns(list(zip_longest(*entries))):
            for number, row in numbered:
                self._take_row(row, f"{place}{number}")

    def _take_row(self, row: Row, place: str) -> None:
        if not isinstance(row, tuple):
            self._take_other(row, place)
            return
        bad_parts: list[EntryError] = []
        try:
            record = self.cleaner.clean(row, bad_parts.append)
            self._check((record,))
        except EntryError as error:
            if not place and not error.code.startswith("url-"):  # those name the URL themselves
                place = str(row[0])
            self._report(EntryError(error.code, error.problem, place), row)
            return
        for part in bad_parts:
            self._report(PartError(part.code, part.problem, place or str(row[0])), row)
        self._held.append(record)

    def _take_other(self, row: Removal | Issue, place: str) -> None:
        if isinstance(row, EntryError):
            self._report(EntryError(row.code, row.problem, place), row)
        elif isinstance(row, Remark):
            if not isinstance(row, ZoneDoubt) or self.cleaner.dates.zone is UTC:
                self._report(row, row)
        elif self._remove is None:
            self._report(Remark("rows that are marked as deleted are left out"), row)
        else:
            try:
                loc = self.cleaner.scope.page(row.loc)
            except EntryError as error:
                self._report(EntryError(error.code, error.problem, place), row)
            else:
                self._held.append(loc)

    def _aged(self, record: Record) -> Record:
        """Take a stale article out of a record, or else have it counted."""
        more = record[5]
        if more and more.news and self.news_clock.is_stale(more.news):
            if self._expire_news:
                return *record[:5], without_news(more)
            self._report(_STALE, _STALE)
        return record
