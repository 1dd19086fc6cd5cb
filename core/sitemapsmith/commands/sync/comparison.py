"""Compares a run's rows with the ledger, and applies the difference.

The rows go into the table `incoming`, which SQLite sorts and joins with the ledger in flat memory.
There are two shortcuts. An empty ledger takes the rows itself. And since most rows of a full sync
are unchanged and come in the ledger's order, each batch is first held against the stretch of the
ledger between its first and its last URL. The rows that match there need not be stored.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, filterfalse, groupby
from operator import itemgetter

from sitemapsmith.cleaning.dates import newest
from sitemapsmith.commands.sync.ledger import CREATE_URL_INDEX, RECORD, VALUES, Ledger
from sitemapsmith.entry import Record, Records
from sitemapsmith.writing.merging import Merge, grouped, without_repeats
from sitemapsmith.writing.stored import StoredRow, from_stored, to_stored

_FEWEST_ROWS_A_STRETCH = 16
_ROWS_A_STATEMENT = 100  # one statement for many rows takes half the time of `executemany`
_loc, _extensions = itemgetter(0), itemgetter(5)

_SCHEMA = (
    f"CREATE TEMP TABLE incoming AS SELECT position, {RECORD} FROM urls LIMIT 0",
    """CREATE TEMP TABLE stretches (
        section TEXT, first INTEGER, last INTEGER, arrival INTEGER, PRIMARY KEY (section, first)
    ) WITHOUT ROWID""",
    # The URLs within those stretches that their batch did not have, or not with the same values.
    "CREATE TEMP TABLE unmatched (loc TEXT PRIMARY KEY) WITHOUT ROWID",
)
# When the input gave a row of `urls` just as it is there, or null if it did not.
_MATCHED_AT = """(
    SELECT iif(last >= urls.position AND urls.loc NOT IN unmatched, arrival, NULL) FROM stretches
    WHERE stretches.section = urls.section AND first <= urls.position ORDER BY first DESC LIMIT 1
)"""
# A URL may have both a matched row and others, which must be merged.
_RECALL_MATCHED_REPEATS = f"""
    INSERT INTO incoming SELECT {_MATCHED_AT} AS arrival, {RECORD} FROM urls
    WHERE loc IN (SELECT loc FROM incoming) AND arrival IS NOT NULL
"""
_KEEP_FOLLOWERS_DATES = """
    UPDATE incoming SET lastmod = later(incoming.lastmod, followers.lastmod) FROM followers
    WHERE incoming.loc = followers.loc AND incoming.lastmod IS NOT NULL
"""
# A row that names no section leaves its URL where it is.
_FIND_DIFFERENCES = """
    CREATE TEMP TABLE delta AS
    SELECT
        iif(new.lastmod IS NULL, 'removed', iif(old.loc IS NULL, 'added', 'changed')) AS change,
        new.loc AS loc, old.section AS old_section, old.position AS old_position,
        iif(new.lastmod IS NULL, NULL, coalesce(nullif(new.section, ''), old.section, ''))
            AS section,
        coalesce(iif(new.section IN ('', old.section), old.position, NULL), new.position)
            AS position,
        coalesce(new.lastmod, old.lastmod) AS lastmod,
        new.changefreq AS changefreq, new.priority AS priority, new.extensions AS extensions,
        (old.lastmod, old.changefreq, old.priority, old.extensions)
            IS NOT (new.lastmod, new.changefreq, new.priority, new.extensions) AS is_edited
    FROM incoming AS new INDEXED BY incoming_by_loc LEFT JOIN urls AS old USING (loc)
    WHERE iif(
        new.lastmod IS NULL, old.loc IS NOT NULL, is_edited OR new.section NOT IN ('', old.section)
    )
    ORDER BY new.loc
"""
_FIND_MISSING = f"""
    INSERT INTO delta (change, loc, old_section, old_position, lastmod)
    SELECT 'removed', loc, section, position, lastmod FROM urls INDEXED BY urls_by_loc
    WHERE section = coalesce(?, section)
        AND {_MATCHED_AT} IS NULL
        AND NOT EXISTS (SELECT 1 FROM incoming WHERE incoming.loc = urls.loc)
"""
_OLD_PLACES = "SELECT old_section AS section, old_position AS position FROM delta"
_INSERT_NEW = f"""
    INSERT INTO urls SELECT section, position, loc, {VALUES} FROM delta
    WHERE change != 'removed' ORDER BY section, position
"""
# A URL that only moves to another section is the same page as before.
_REPORT = """
    INSERT INTO unreported SELECT change, loc, lastmod FROM delta
    WHERE change != 'changed' OR is_edited
"""


class Comparison:
    """Collects rows, and then makes the ledger agree with them. `merge` makes one of a URL's rows.

    Unless they are `partial`, URLs with no row are removed, in `section` or everywhere.
    """

    def __init__(
        self,
        ledger: Ledger,
        merge: Merge,
        *,
        partial: bool = False,
        section: str = "",
    ) -> None:
        self.rows = 0
        self.duplicates = 0  # rows that were merged into another
        self.changes: Counter[str] = Counter()  # how many URLs were added, changed and removed
        self.sections: set[str] = set()  # those that gained or lost a URL
        # Each row gets the next position, so a new URL lands at the end of its section.
        self.position = max(map(ledger.last_position, ledger.sections()), default=0)
        self._ledger = ledger
        self._run = ledger.db.execute
        self._merge = merge
        self._partial = partial
        self._section = section
        self._matched = 0
        self._table = "incoming" if ledger.count() else "urls"
        ledger.db.create_function("later", 2, lambda *dates: newest(dates))
        # Sorting once at the end beats millions of scattered insertions.
        for statement in _SCHEMA if self._table == "incoming" else ["DROP INDEX urls_by_loc"]:
            self._run(statement)

    def add(self, records: Records) -> None:
        """Take URLs that should be listed. Repeats in a batch, as a JOIN gives, merge at once."""
        self.rows += len(records.locs)
        records = without_repeats(records, self._merged)
        rows = to_stored(records)
        if self._table == "incoming" and not self._partial:
            self.position += 1  # the matched rows' place among the others
            sections = set(records.sections) or {""}
            groups = (
                grouped(records.sections, rows) if len(sections) > 1 else {sections.pop(): rows}
            )
            rows = [row for group in groups.items() for row in self._match(*group)]
        self._insert(rows)

    def remove(self, loc: str) -> None:
        """Take a URL that should not be listed. Its row has a null date."""
        self.rows += 1
        self._insert([(loc, None, "", "", "", None)])

    def apply(self, *, report: bool = False) -> None:
        """Update the ledger. With `report`, the changes are kept for a change list."""
        if self._table == "urls":
            self._finish_filling(report)
            return
        run = self._run
        # The index holds every column, so that the comparison reads nothing else.
        run(f"CREATE INDEX incoming_by_loc ON incoming (loc, {VALUES}, section, position)")
        if self._matched:
            run(_RECALL_MATCHED_REPEATS)
        self._merge_repeats()
        run(_KEEP_FOLLOWERS_DATES)
        run(_FIND_DIFFERENCES)
        if not self._partial and self._matched < self._ledger.count():
            run(_FIND_MISSING, (self._section or None,))
        run("DROP TABLE incoming")
        for change, old, new, urls in run(
            "SELECT change, old_section, section, count(*) FROM delta GROUP BY 1, 2, 3"
        ):
            self.changes[change] += urls
            self.sections |= ({old} ^ {new}) - {None}
        if self.changes:
            self._store_delta()
        if report:
            run(_REPORT)

    def _finish_filling(self, report: bool) -> None:
        run = self._run
        run(CREATE_URL_INDEX)
        self._merge_repeats()
        if self._partial:
            run("DELETE FROM urls WHERE lastmod IS NULL")
        for section, urls in run("SELECT section, count(*) FROM urls GROUP BY section"):
            self.changes["added"] += urls
            self.sections.add(section)
        if report:
            run("INSERT INTO unreported SELECT 'added', loc, lastmod FROM urls ORDER BY loc")

    def _store_delta(self) -> None:
        self._ledger.mark_due(f"{_OLD_PLACES} UNION ALL SELECT section, position FROM delta")
        if 2 * self.changes.total() > self._ledger.count():  # then one sort is faster
            self._run("DROP INDEX urls_by_loc")
        self._run(f"DELETE FROM urls WHERE (section, position) IN ({_OLD_PLACES})")
        self._run(_INSERT_NEW)
        self._run(CREATE_URL_INDEX)

    def _match(self, section: str, rows: Sequence[StoredRow]) -> Sequence[StoredRow]:
        """Record the stretch that a section's rows cover, and return those that it lacks."""
        if len(rows) < _FEWEST_ROWS_A_STRETCH:
            return rows
        one = self._ledger.one
        find = "SELECT position FROM urls INDEXED BY urls_by_loc WHERE loc = ? AND section = ?"
        first, last = one(find, rows[0][0], section), one(find, rows[-1][0], section)
        stretch = "FROM urls WHERE section = ? AND position BETWEEN ? AND ? ORDER BY position"
        earlier = "SELECT last FROM stretches WHERE section = ? AND first <= ? ORDER BY first DESC"
        if (
            not 0 < first <= last
            or one(f"{earlier} LIMIT 1", section, last) >= first  # no row may be matched twice
            or one(f"SELECT 1 {stretch} LIMIT 1 OFFSET ?", section, first, last, 2 * len(rows))
        ):
            return rows
        stored = self._run(f"SELECT {RECORD} {stretch}", (section, first, last)).fetchall()
        self._run("INSERT INTO stretches VALUES (?,?,?,?)", (section, first, last, self.position))
        rest: list[StoredRow] = []
        if stored != rows:
            unmatched = zip(map(_loc, set(stored).difference(rows)))
            self._ledger.db.executemany("INSERT INTO unmatched VALUES (?)", unmatched)
            rest = list(filterfalse(set(stored).__contains__, rows))
        self._matched += len(rows) - len(rest)
        return rest

    def _insert(self, rows: Sequence[StoredRow]) -> None:
        is_plain = not any(map(_extensions, rows))
        for at in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[at : at + _ROWS_A_STATEMENT]
            values = list(chain.from_iterable(some))
            if is_plain:  # to bind None would take a third of the time
                del values[5::6]
            self._run(_insertion(self._table, len(some), is_plain), [self.position, *values])
            self.position += len(some)

    def _merge_repeats(self) -> None:
        """Replace the rows of each URL that several batches had by one."""
        table = self._table
        self._run(
            f"""CREATE TEMP TABLE repeated AS SELECT {RECORD}, position FROM {table}
            WHERE loc IN (SELECT loc FROM {table} GROUP BY loc HAVING count(*) > 1)
            ORDER BY loc, position"""
        )
        self._run(f"DELETE FROM {table} WHERE loc IN (SELECT loc FROM repeated)")
        insert = f"INSERT INTO {table} ({RECORD}, position) VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._ledger.db.executemany(insert, self._merged_repeats())
        self._run("DROP TABLE repeated")

    def _merged_repeats(self) -> Iterator[StoredRow]:
        for _, group in groupby(self._run("SELECT * FROM repeated ORDER BY rowid"), _loc):
            rows = list(group)
            record = self._merged(list(from_stored(rows).rows()))
            # The last row of a partial sync may be a removal, which is no record.
            [merged] = [rows[-1][:6]] if self._partial else to_stored(Records.of([record]))
            yield *merged, next(row[6] for row in rows if row[4] == merged[4])

    def _merged(self, records: Sequence[Record]) -> Record:
        """The rows of a partial sync are events, so there the last one counts."""
        self.duplicates += len(records) - 1
        return records[-1] if self._partial else self._merge(records)


@lru_cache
def _insertion(table: str, rows: int, is_plain: bool) -> str:
    """A statement that takes the position before the first row, and then the rows' values."""
    values = "?, ?, ?, ?, ?, NULL" if is_plain else "?, ?, ?, ?, ?, ?"
    each = ", ".join(f"(?1 + {number}, {values})" for number in range(1, rows + 1))
    return f"INSERT INTO {table} (position, {RECORD}) VALUES {each}"
