"""A throwaway database, for jobs that must sort or match more URLs than memory should hold."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from sitemapsmith.errors import SitemapError


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """A temporary SQLite database, which spills to disk and which a kill leaves no trace of."""
    with closing(sqlite3.connect("", check_same_thread=False)) as db:
        try:
            db.executescript(
                "PRAGMA temp_store = FILE; PRAGMA journal_mode = OFF;"
                f"PRAGMA page_size = 16384; PRAGMA cache_size = -8000; {schema}"
            )
            yield db
        except sqlite3.OperationalError as error:
            problem = (
                f"the temporary files cannot be written ({error}); set TMPDIR to a larger disk"
            )
            raise SitemapError(problem) from None
