"""Compares a run's rows with the ledger, and applies the difference.

Rows wait in a temporary table, so they may come in any order and SQLite's sorter keeps memory
flat. Of several rows for one URL, the last counts.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from sitemapsmith.cleaning.dates import newest
from sitemapsmith.commands.sync.ledger import CREATE_URL_INDEX, VALUES, Ledger
from sitemapsmith.entry import Record
from sitemapsmith.writing.stored import to_stored

# One statement for many rows takes half the time of `executemany`.
_ROWS_A_STATEMENT = 100

# A row that names no section leaves its URL where it is.
_FIND_DIFFERENCES = f"""
    CREATE TEMP TABLE delta AS
    SELECT
        iif(deleted, 'removed', iif(old.loc IS NULL, 'added', 'changed')) AS change,
        new.loc AS loc, arrival, old.section AS old_section, old.position AS position,
        iif(deleted, NULL, coalesce(nullif(new.section, ''), old.section, '')) AS section,
        iif(deleted, old.lastmod, new.lastmod) AS lastmod,
        new.changefreq AS changefreq, new.priority AS priority, new.extensions AS extensions
    FROM (
        SELECT max(rowid) AS arrival, loc, section, deleted, {VALUES} FROM incoming GROUP BY loc
    ) AS new
    LEFT JOIN urls AS old USING (loc)
    WHERE iif(
        deleted,
        old.loc IS NOT NULL,
        (old.lastmod, old.changefreq, old.priority, old.extensions)
            IS NOT (new.lastmod, new.changefreq, new.priority, new.extensions)
        OR new.section NOT IN ('', old.section)
    )
"""
_FIND_MISSING = """
    INSERT INTO delta (change, loc, old_section, position, lastmod)
    SELECT 'removed', loc, section, position, lastmod FROM urls INDEXED BY urls_by_loc
    WHERE section = coalesce(?, section)
        AND NOT EXISTS (SELECT 1 FROM incoming WHERE incoming.loc = urls.loc)
"""
_KEEP_FOLLOWERS_DATES = """
    UPDATE incoming SET lastmod = later(lastmod, (
        SELECT lastmod FROM followers WHERE followers.loc = incoming.loc
    ))
    WHERE loc IN (SELECT loc FROM followers)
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
    sections: frozenset[str]


class Comparison:
    """Collects rows, and then makes the ledger agree with them."""

    def __init__(self, ledger: Ledger) -> None:
        self.rows = 0
        self._ledger = ledger
        self._db = ledger.db
        self._db.create_function("later", 2, lambda *dates: newest(dates))
        self._db.execute(
            """CREATE TEMP TABLE incoming (
                loc TEXT, lastmod TEXT, changefreq TEXT, priority TEXT, section TEXT,
                extensions TEXT, deleted INTEGER DEFAULT 0
            )"""
        )

    def add(self, records: Sequence[Record]) -> None:
        """Take URLs that should be listed."""
        rows = [to_stored(record) if record[5] else record for record in records]
        for at in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[at : at + _ROWS_A_STATEMENT]
            self._db.execute(
                "INSERT INTO incoming VALUES " + ",".join(["(?,?,?,?,?,?,0)"] * len(some)),
                list(chain.from_iterable(some)),
            )
        self.rows += len(rows)

    def remove(self, loc: str) -> None:
        """Take a URL that should not be listed."""
        self._db.execute("INSERT INTO incoming (loc, deleted) VALUES (?, 1)", (loc,))
        self.rows += 1

    def apply(self, *, partial: bool, section: str | None = None, report: bool) -> Difference:
        """Update the ledger, and mark the shards that must be written again.

        Unless `partial`, URLs with no row are removed, in `section` or everywhere. With `report`
        the changes are kept for a change list.
        """
        run = self._db.execute
        run(f"CREATE INDEX incoming_by_loc ON incoming (loc, section, deleted, {VALUES})")
        run(_KEEP_FOLLOWERS_DATES)
        run(_FIND_DIFFERENCES)
        if not partial:
            run(_FIND_MISSING, (section,))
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
        if any(counts.values()):
            self._store(gained - {None}, bulk=counts["added"] > self._ledger.count())
        if report:
            run("INSERT INTO unreported SELECT change, loc, lastmod FROM delta")
        run("DROP TABLE delta")
        return Difference(**counts, sections=frozenset((gained | lost) - {None}))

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
