"""Compares a run's rows with the ledger, and applies the difference.

Most rows of a full sync are unchanged, and come in the order that the ledger has. So each batch is
first held against the stretch of the ledger between its first and its last URL. Only the rows that
are not found there go into the `incoming` table, to be sorted and joined with the ledger.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from sitemapsmith.cleaning.dates import newest
from sitemapsmith.commands.sync.incoming import RECORD, Incoming, Merge, StoredRow, stored_rows
from sitemapsmith.commands.sync.ledger import CREATE_URL_INDEX, VALUES, Ledger
from sitemapsmith.entry import Record

_FEWEST_ROWS_A_STRETCH = 16
_loc = itemgetter(0)

_SCHEMA = (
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
    UPDATE incoming SET lastmod = later(lastmod, (
        SELECT lastmod FROM followers WHERE followers.loc = incoming.loc
    ))
    WHERE loc IN (SELECT loc FROM followers) AND lastmod IS NOT NULL
"""
# A row that names no section leaves its URL where it is.
_FIND_DIFFERENCES = """
    CREATE TEMP TABLE delta AS
    SELECT
        iif(new.lastmod IS NULL, 'removed', iif(old.loc IS NULL, 'added', 'changed')) AS change,
        new.loc AS loc, new.position AS arrival,
        old.section AS old_section, old.position AS position,
        iif(new.lastmod IS NULL, NULL, coalesce(nullif(new.section, ''), old.section, ''))
            AS section,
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
    INSERT INTO delta (change, loc, old_section, position, lastmod)
    SELECT 'removed', loc, section, position, lastmod FROM urls INDEXED BY urls_by_loc
    WHERE section = coalesce(?, section)
        AND NOT EXISTS (SELECT 1 FROM incoming WHERE incoming.loc = urls.loc)
        AND {_MATCHED_AT} IS NULL
"""
# A URL that only moves to another section is the same page as before.
_REPORT = """
    INSERT INTO unreported SELECT change, loc, lastmod FROM delta
    WHERE change != 'changed' OR is_edited
"""
_MARK_SHARDS_DUE = """
    UPDATE shards SET stamp = NULL WHERE (section, first_position) IN (
        SELECT old_section, (
            SELECT max(first_position) FROM shards AS candidate
            WHERE candidate.section = old_section AND first_position <= position
        ) FROM delta WHERE position IS NOT NULL
    )
"""
_DELETE_OLD = """
    DELETE FROM urls WHERE (section, position) IN (
        SELECT old_section, position FROM delta WHERE position IS NOT NULL
    )
"""
_INSERT_NEW = f"""
    INSERT INTO urls
    SELECT section, iif(section = old_section, position, last + arrival), loc, {VALUES}
    FROM delta LEFT JOIN ends USING (section) WHERE change != 'removed' ORDER BY 1, 2
"""


class Difference(NamedTuple):
    """How many URLs a comparison touched, and the sections that gained or lost any."""

    added: int
    changed: int
    removed: int
    duplicates: int  # rows that were merged into another
    sections: frozenset[str]


class Comparison:
    """Collects rows, and then makes the ledger agree with them.

    Unless they are `partial`, URLs with no row are removed, in `section` or everywhere.
    """

    def __init__(self, ledger: Ledger, *, partial: bool, section: str) -> None:
        self.rows = 0
        self._ledger = ledger
        self._db = ledger.db
        self._partial = partial
        self._section = section
        self._matched = 0
        self._was_empty = not ledger.sections()
        self._incoming = Incoming(self._db, into_ledger=self._was_empty)
        self._db.create_function("later", 2, lambda *dates: newest(dates))
        for statement in _SCHEMA:
            self._db.execute(statement)

    def add(self, records: Sequence[Record]) -> None:
        """Take URLs that should be listed."""
        self.rows += len(records)
        rows = stored_rows(records)
        self._incoming.add(rows if self._partial or self._was_empty else self._unmatched(rows))

    def remove(self, loc: str) -> None:
        """Take a URL that should not be listed."""
        self.rows += 1
        self._incoming.remove(loc)

    def apply(self, merge: Merge, *, report: bool) -> Difference:
        """Update the ledger, and mark the shards that must be written again.

        With `report` the changes are kept for a change list.
        """
        run = self._db.execute
        self._incoming.index()
        if self._matched:
            run(_RECALL_MATCHED_REPEATS)
        self._incoming.merge_repeats(merge)
        repeats = self._incoming.repeats
        if self._was_empty:
            if report:
                run("INSERT INTO unreported SELECT 'added', loc, lastmod FROM urls ORDER BY loc")
            added = self._ledger.one("SELECT count(*) FROM urls")
            return Difference(added, 0, 0, repeats, frozenset(self._ledger.sections()))

        run(_KEEP_FOLLOWERS_DATES)
        run(_FIND_DIFFERENCES)
        if not self._partial and self._matched < self._ledger.count():
            run(_FIND_MISSING, (self._section or None,))
        run("DROP TABLE incoming")
        counts = dict.fromkeys(("added", "changed", "removed"), 0)
        gained, lost = set(), set()
        for change, old, new, count in run(
            "SELECT change, old_section, section, count(*) FROM delta GROUP BY 1, 2, 3"
        ).fetchall():
            counts[change] += count
            if old != new:
                gained.add(new)
                lost.add(old)
        if touched := sum(counts.values()):
            self._store(gained - {None}, bulk=2 * touched > self._ledger.count())
        if report:
            run(_REPORT)
        run("DROP TABLE delta")
        return Difference(**counts, duplicates=repeats, sections=frozenset(gained | lost) - {None})

    def _unmatched(self, rows: Sequence[StoredRow]) -> Sequence[StoredRow]:
        """Those rows of a batch that are not found as they are in a stretch of the ledger."""
        candidates = rows
        if len(set(map(_loc, rows))) < len(rows):  # their order matters, and a stretch forgets it
            counts = Counter(map(_loc, rows))
            candidates = [row for row in rows if counts[_loc(row)] == 1]
        sections: dict[str, list[StoredRow]] = defaultdict(list)
        for row in candidates:
            sections[row[4]].append(row)
        self._incoming.position += 1  # the matched rows' place among the others
        matched = [row for section, its in sections.items() for row in self._match(section, its)]
        self._matched += len(matched)
        if len(matched) == len(rows):
            return []
        locs = set(map(_loc, matched))
        return [row for row in rows if row[0] not in locs]

    def _match(self, section: str, rows: list[StoredRow]) -> Sequence[StoredRow]:
        """Find and record the stretch that a section's rows cover, and return those that it has."""
        if len(rows) < _FEWEST_ROWS_A_STRETCH:
            return []
        one, run = self._ledger.one, self._db.execute
        find = "SELECT position FROM urls INDEXED BY urls_by_loc WHERE loc = ? AND section = ?"
        first, last = one(find, rows[0][0], section), one(find, rows[-1][0], section)
        stretch = "FROM urls WHERE section = ? AND position BETWEEN ? AND ? ORDER BY position"
        earlier = "SELECT last FROM stretches WHERE section = ? AND first <= ? ORDER BY first DESC"
        if (
            not 0 < first <= last
            or one(f"{earlier} LIMIT 1", section, last) >= first  # no row may be matched twice
            or one(f"SELECT 1 {stretch} LIMIT 1 OFFSET ?", section, first, last, 2 * len(rows))
        ):
            return []
        stored = run(f"SELECT {RECORD} {stretch}", (section, first, last)).fetchall()
        arrival = self._incoming.position
        run("INSERT INTO stretches VALUES (?, ?, ?, ?)", (section, first, last, arrival))
        if stored == rows:
            return rows
        unmatched = set(stored).difference(rows)
        self._db.executemany("INSERT INTO unmatched VALUES (?)", zip(map(_loc, unmatched)))
        return [row for row in stored if row not in unmatched]

    def _store(self, growing: set[str], *, bulk: bool) -> None:
        run = self._db.execute
        run("CREATE TEMP TABLE ends (section TEXT PRIMARY KEY, last INTEGER)")
        for section in growing:
            run("INSERT INTO ends VALUES (?, ?)", (section, self._ledger.last_position(section)))
            self._ledger.mark_due(section)
        run(_MARK_SHARDS_DUE)
        if bulk:  # sorting once beats millions of scattered insertions
            run("DROP INDEX urls_by_loc")
        run(_DELETE_OLD)
        run(_INSERT_NEW)
        run(CREATE_URL_INDEX)
        run("DROP TABLE ends")
