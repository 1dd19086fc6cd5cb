"""Collects a run's rows in a table, and then leaves one row there for each URL.

The rows may come in any order and number, since SQLite's sorter keeps memory flat.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, groupby, takewhile
from operator import itemgetter
from typing import Any, TypeAlias

from sitemapsmith.commands.sync.ledger import VALUES
from sitemapsmith.entry import Record
from sitemapsmith.writing.stored import from_stored, to_stored

Merge: TypeAlias = Callable[[Sequence[Record]], Record]
StoredRow: TypeAlias = Sequence[Any]  # a record as `to_stored` gives it

# The columns of a record, in its order. A row that removes its URL has a null date.
RECORD = "loc, lastmod, changefreq, priority, section, extensions"
# One statement for many rows takes half the time of `executemany`.
_ROWS_A_STATEMENT = 100


def stored_rows(records: Sequence[Record]) -> Sequence[StoredRow]:
    """Records in the form that a table holds."""
    return list(map(to_stored, records)) if any(map(itemgetter(5), records)) else records


class Incoming:
    """Fills a temporary table, or the ledger's own if that is empty. Positions count the rows."""

    def __init__(self, db: sqlite3.Connection, *, into_ledger: bool) -> None:
        self.position = 0  # of the last row
        self.repeats = 0
        self._db = db
        self._table = "urls" if into_ledger else "incoming"
        if into_ledger:  # sorting once at the end beats millions of scattered insertions
            db.execute("DROP INDEX urls_by_loc")
        else:
            db.execute(f"CREATE TEMP TABLE incoming AS SELECT position, {RECORD} FROM urls LIMIT 0")

    def add(self, rows: Sequence[StoredRow]) -> None:
        """Take URLs that should be listed."""
        is_plain = not any(map(itemgetter(5), rows))
        for at in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[at : at + _ROWS_A_STATEMENT]
            values = list(chain.from_iterable(some))
            if is_plain:  # to bind None would take a third of the time
                del values[5::6]
            self._db.execute(_insert(self._table, len(some), is_plain), [self.position, *values])
            self.position += len(some)

    def remove(self, loc: str) -> None:
        """Take a URL that should not be listed."""
        self.add([(loc, None, "", "", "", None)])

    def index(self) -> None:
        """Sort the rows by URL, once all have come."""
        # The index holds every column, so that a comparison reads nothing else.
        more = "" if self._table == "urls" else ", section, position"
        self._db.execute(
            f"CREATE INDEX {self._table}_by_loc ON {self._table} (loc, {VALUES}{more})"
        )

    def merge_repeats(self, merge: Merge) -> None:
        """Replace the rows of each repeated URL by one. A removal cancels the rows before it."""
        run, table = self._db.execute, self._table
        run(
            f"""CREATE TEMP TABLE repeated AS SELECT {RECORD}, position FROM {table}
            WHERE loc IN (SELECT loc FROM {table} GROUP BY loc HAVING count(*) > 1)
            ORDER BY loc, position"""
        )
        run(f"DELETE FROM {table} WHERE loc IN (SELECT loc FROM repeated)")
        self._db.executemany(
            f"INSERT INTO {table} ({RECORD}, position) VALUES (?, ?, ?, ?, ?, ?, ?)",
            self._merged(run("SELECT * FROM repeated ORDER BY rowid"), merge),
        )
        run("DROP TABLE repeated")
        if table == "urls":
            run("DELETE FROM urls WHERE lastmod IS NULL")

    def _merged(self, repeated: Iterator[StoredRow], merge: Merge) -> Iterator[StoredRow]:
        for _, group in groupby(repeated, itemgetter(0)):
            rows = list(group)
            listed = list(takewhile(lambda row: row[1] is not None, reversed(rows)))[::-1]
            if not listed:
                yield rows[-1]
                continue
            self.repeats += len(listed) - 1
            record = merge(list(map(from_stored, listed)))
            position = next(row[6] for row in listed if row[4] == record[4])
            yield *to_stored(record), position


@lru_cache
def _insert(table: str, rows: int, is_plain: bool) -> str:
    """A statement that takes the position before the first row, and then the rows' values."""
    values = "?, ?, ?, ?, ?, NULL" if is_plain else "?, ?, ?, ?, ?, ?"
    each = ", ".join(f"(?1 + {number}, {values})" for number in range(1, rows + 1))
    return f"INSERT INTO {table} (position, {RECORD}) VALUES {each}"
