"""An exact set of URLs that spills to disk."""

import sqlite3

from sitemapsmith.errors import PublishError


class SeenUrls:
    """Remembers URLs in a temporary SQLite database, which a kill leaves no trace of."""

    def __init__(self) -> None:
        self.repeats = 0
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -12000;
            CREATE TABLE seen (loc TEXT PRIMARY KEY) WITHOUT ROWID;
            """
        )
        self._cursor = self._db.cursor()

    def is_new(self, loc: str) -> bool:
        """Remember a URL, and say whether this is its first time."""
        try:
            new = self._cursor.execute("INSERT OR IGNORE INTO seen VALUES (?)", (loc,)).rowcount
        except sqlite3.OperationalError as error:
            raise PublishError(f"--dedupe needs temporary space ({error}); set TMPDIR") from None
        self.repeats += not new
        return bool(new)

    def close(self) -> None:
        """Give the disk space back."""
        self._db.close()
