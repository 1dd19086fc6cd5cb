"""Removes repeated URLs exactly, in memory that doesn't grow."""

import sqlite3
from collections.abc import Sequence
from contextlib import ExitStack

from sitemapsmith.entry import Record
from sitemapsmith.storage.scratch import no_temporary_space, scratch_database
from sitemapsmith.writing.intake import TakesRecords


class Deduplicator:
    """Passes only the first record for each URL on to `add`, and counts the repeats."""

    def __init__(self, add: TakesRecords, stack: ExitStack) -> None:
        self.repeats = 0
        self._add = add
        schema = "CREATE TABLE seen (loc TEXT PRIMARY KEY) WITHOUT ROWID"
        self._seen = stack.enter_context(scratch_database(schema)).cursor()

    def add(self, records: Sequence[Record]) -> None:
        """Pass on the records that are new."""
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        try:
            new = [record for record in records if self._seen.execute(insert, record[:1]).rowcount]
        except sqlite3.OperationalError as error:
            raise no_temporary_space(error) from None
        self.repeats += len(records) - len(new)
        self._add(new)
