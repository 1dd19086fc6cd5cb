"""Removes repeated URLs exactly, in memory that doesn't grow."""

import sqlite3
from collections.abc import Sequence

from sitemapsmith.entry import Record
from sitemapsmith.reading.intake import Sink


class Deduplicator:
    """Passes on only the first record for each URL.

    It remembers them in a temporary SQLite database, which a kill leaves no trace of.
    """

    def __init__(self, sink: Sink) -> None:
        self.repeats = 0
        self._sink = sink
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -8000;
            CREATE TABLE seen (loc TEXT PRIMARY KEY) WITHOUT ROWID;
            """
        )

    def check(self, records: Sequence[Record]) -> None:
        """Refuse what the sink refuses."""
        self._sink.check(records)

    def add(self, records: Sequence[Record]) -> None:
        """Take some records."""
        run, insert = self._db.cursor().execute, "INSERT OR IGNORE INTO seen VALUES (?)"
        try:
            new = [record for record in records if run(insert, record[:1]).rowcount]
        except sqlite3.OperationalError as error:
            raise OSError(f"--dedupe needs temporary space ({error}); set TMPDIR") from None
        self.repeats += len(records) - len(new)
        self._sink.add(new)

    def close(self) -> None:
        """Give the disk space back."""
        self._db.close()
