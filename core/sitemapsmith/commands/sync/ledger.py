"""The ledger file: every published URL, and the shard that it lives in.

Each URL has a position in its section, and a shard is the run of positions from its own
`first_position` to the next shard's. So a URL stays in its shard with no bookkeeping, a new one
lands in the last shard by taking a higher position, and a shard is one range to read.
"""

import sqlite3
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter

from sitemapsmith.entry import Change, Records
from sitemapsmith.errors import InputError
from sitemapsmith.inputs.source import BATCH_ROWS
from sitemapsmith.writing.clock import Clock
from sitemapsmith.writing.shards import Shard
from sitemapsmith.writing.stored import from_stored, to_stored

FORMAT_VERSION = 1
END = 2**62  # past every position
_APPLICATION_ID = int.from_bytes(b"Smap")

RECORD = "loc, lastmod, changefreq, priority, section, extensions"  # in the order of its fields
VALUES = "lastmod, changefreq, priority, extensions"
# It holds the values too, so that a full comparison reads this index in order and nothing else.
CREATE_URL_INDEX = f"CREATE INDEX IF NOT EXISTS urls_by_loc ON urls (loc, {VALUES})"
# No text in the JSON can look like this, since its quotes would be escaped.
_HAS_NEWS = """instr(extensions, '"news": {')"""
_ARTICLES = f"SELECT loc, extensions FROM urls INDEXED BY articles WHERE {_HAS_NEWS}"
_INDEX_ARTICLES = (
    f"CREATE INDEX IF NOT EXISTS articles ON urls (section, position) WHERE {_HAS_NEWS}"
)
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
    "CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE urls (
        section TEXT, position INTEGER, loc TEXT NOT NULL,
        lastmod TEXT, changefreq TEXT, priority TEXT, extensions TEXT,
        PRIMARY KEY (section, position)
    ) WITHOUT ROWID""",
    CREATE_URL_INDEX,
    """CREATE TABLE shards (
        section TEXT, first_position INTEGER, number INTEGER, name TEXT, urls INTEGER,
        size INTEGER, uncompressed_size INTEGER, digest TEXT, newest TEXT, stamp TEXT,
        PRIMARY KEY (section, first_position)
    )""",
    "CREATE TABLE followers (loc TEXT PRIMARY KEY, lastmod TEXT NOT NULL)",
    # These two are emptied once a run has published. After a kill they hold the work left.
    "CREATE TABLE retired_files (name TEXT PRIMARY KEY)",
    "CREATE TABLE unreported (change TEXT, loc TEXT, lastmod TEXT)",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Slot(Shard):
    """A shard and its place in the ledger. One that was only adopted has no figures yet."""

    first_position: int
    number: int
    stamp: str | None = None  # the file's as published; None if it is due
    size: int = 0
    uncompressed_size: int = 0
    digest: str = ""
    newest: str = ""


class Ledger:
    """An open ledger, in a transaction. Nothing lasts until `commit`, which then calls `save`."""

    def __init__(self, db: sqlite3.Connection, name: str, save: Callable[[], None]) -> None:
        self.db = db
        self.name = name
        self._save = save
        self.is_new = not self.one("SELECT count(*) FROM sqlite_master")
        if self.is_new:
            for statement in _SCHEMA:
                db.execute(statement)
        elif self.one("PRAGMA application_id") != _APPLICATION_ID:
            raise InputError(
                f"{name} is a database, but not a ledger; name a new file", code="ledger-damaged"
            )
        elif self.one("PRAGMA user_version") > FORMAT_VERSION:
            raise InputError(
                f"{name} was written by a newer Sitemapsmith; upgrade this one",
                code="format-too-new",
            )
        db.execute(_INDEX_ARTICLES)  # the first release's ledgers lack it
        self._slot_columns = [column[1] for column in db.execute("PRAGMA table_info(shards)")]

    def one(self, query: str, *parameters: object) -> int:
        """The number that a query returns, or 0."""
        row = self.db.execute(query, parameters).fetchone()
        return int(row[0] or 0) if row else 0

    def fact(self, name: str) -> str:
        """Something that an earlier run noted, or ""."""
        row = self.db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return str(row[0]) if row else ""

    def note(self, name: str, value: str) -> bool:
        """Store a fact, and say whether it has changed."""
        if has_changed := self.fact(name) != value:
            self.db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))
        return has_changed

    def commit(self) -> None:
        """Commit, and begin a new transaction."""
        self.db.execute("COMMIT")
        self._save()
        self.db.execute("BEGIN EXCLUSIVE")

    def slots(self) -> list[Slot]:
        """All shards, by section and position."""
        rows = self.db.execute("SELECT * FROM shards ORDER BY section, first_position")
        return [Slot(**dict(zip(self._slot_columns, row, strict=True))) for row in rows]

    def save_slots(self, slots: list[Slot]) -> None:
        """Replace all shards, and remember the files that no longer hold one."""
        old = self.slots()
        if set(old) != set(slots):
            self.retire(*{slot.name for slot in old} - {slot.name for slot in slots})
            self.db.execute("DELETE FROM shards")
            rows = map(attrgetter(*self._slot_columns), slots)
            self.db.executemany("INSERT INTO shards VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def mark_due(self, places: str, *parameters: object) -> None:
        """Have the shards written again in which a query's sections and positions lie."""
        self.db.execute(
            f"""UPDATE shards SET stamp = NULL WHERE (section, first_position) IN (
                SELECT section, (
                    SELECT max(first_position) FROM shards
                    WHERE section = place.section AND first_position <= position
                ) FROM ({places}) AS place
            )""",
            parameters,
        )

    def edit(self, loc: str, column: str, value: str | None) -> None:
        """Change one value of a URL."""
        self.db.execute(f"UPDATE urls SET {column} = ? WHERE loc = ?", (value, loc))
        self.mark_due("SELECT section, position FROM urls WHERE loc = ?", loc)

    def settle(self, stamps: Mapping[str, str], *, reported: bool) -> None:
        """Commit that the files are published, and perhaps the changes reported."""
        self.save_slots([replace(slot, stamp=stamps.get(slot.name)) for slot in self.slots()])
        self.db.execute("DELETE FROM retired_files WHERE true")
        self.db.execute("DELETE FROM unreported WHERE ?", (reported,))
        self.commit()

    def retire(self, *names: str) -> None:
        """Note files that may be deleted though they lack our marker."""
        self.db.executemany("REPLACE INTO retired_files VALUES (?)", zip(names))

    def retired_files(self) -> set[str]:
        """Files that once held a shard, and may still have to be deleted."""
        return {name for (name,) in self.db.execute("SELECT name FROM retired_files")}

    def count(self) -> int:
        """How many URLs there are, without reading them."""
        return self.one("SELECT sum(urls) FROM shards")

    def sections(self) -> set[str]:
        """The sections that have shards."""
        return {name for (name,) in self.db.execute("SELECT section FROM shards")}

    def records(self, section: str, start: int, stop: int) -> Iterator[Records]:
        """The records in a range of positions, in batches. They name no section."""
        cursor = self.db.execute(
            """SELECT loc, lastmod, changefreq, priority, '', extensions FROM urls
            WHERE section = ? AND position >= ? AND position < ? ORDER BY position""",
            (section, start, stop),
        )
        while rows := cursor.fetchmany(BATCH_ROWS):
            yield from_stored(rows)

    def position_after(self, section: str, start: int, urls: int) -> int:
        """The position of the URL that follows the first `urls` from `start`."""
        return self.one(
            """SELECT position FROM urls WHERE section = ? AND position >= ?
            ORDER BY position LIMIT 1 OFFSET ?""",
            *(section, start, urls),
        )

    def last_position(self, section: str) -> int:
        """A position in the section's last shard, at or after its last URL."""
        return max(
            self.one("SELECT max(position) FROM urls WHERE section = ?", section),
            self.one("SELECT max(first_position) FROM shards WHERE section = ?", section),
        )

    def move_to_end(self, section: str, start: int, stop: int, *, after: int = 0) -> None:
        """Give the URLs in a range of positions new ones, after all others and after `after`."""
        last = max(self.last_position(section), after)
        self.db.execute(
            """UPDATE urls SET position = :last + moved.rank
            FROM (
                SELECT position AS old, row_number() OVER (ORDER BY position) AS rank FROM urls
                WHERE section = :section AND position >= :start AND position < :stop
            ) AS moved
            WHERE section = :section AND position = moved.old""",
            {"section": section, "start": start, "stop": stop, "last": last},
        )

    def expire_news(self, clock: Clock) -> int:
        """Take the news block from each article that is too old, and say how many had one."""
        self.db.execute(f"CREATE TEMP TABLE found AS {_ARTICLES}")  # they change while we read
        for loc, stored in self.db.execute("SELECT * FROM found"):
            records = from_stored([(loc, "", "", "", "", stored)])
            if (rest := clock.unexpired(records)) is not records:
                self.edit(loc, "extensions", to_stored(rest)[0][5])
        return self.one("SELECT count(*) FROM found")

    def is_unsettled(self) -> bool:
        """Whether the last run committed a set, and was cut short while it published that."""
        return bool(self.retired_files()) or any(slot.stamp is None for slot in self.slots())

    def unreported(self) -> Iterator[Change]:
        """The changes that have not been in a change list yet, oldest first."""
        rows = self.db.execute("SELECT change, loc, nullif(lastmod, '') FROM unreported")
        return map(Change._make, rows)
