"""What one run of `check` has found and read so far, over all its sets."""

import sqlite3
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.check.findings import CheckedFile, Findings
from sitemapsmith.sitemaps.place import Place

# `file` is a position in `Audit.files`. `urls` and `served` hold one set at a time.
SCHEMA = """
CREATE TABLE urls (loc TEXT, file INTEGER, line INTEGER);
CREATE TABLE feeds (file INTEGER PRIMARY KEY);
CREATE TABLE links (page TEXT, href TEXT, file INTEGER, line INTEGER);
CREATE TABLE served (path BLOB PRIMARY KEY) WITHOUT ROWID;
"""
_SAMPLE = """
SELECT loc, file, line FROM urls WHERE rowid IN (
    SELECT min(rowid) FROM urls WHERE (rowid - 1) * :size % :total < :size GROUP BY loc
)
"""


@dataclass
class CheckedSet:
    """One set, as far as it has been read."""

    place: Place
    scope: Scope | None  # None until its first URLs show the site
    first_file: int  # its position in `Audit.files`
    urls: int = 0
    days: Counter[str] = field(default_factory=Counter)  # URLs by the day of a usable lastmod
    is_whole: bool = True  # whether every URL has been read
    is_ours: bool = False  # whether Sitemapsmith wrote it
    has_pages: bool = False  # whether it is in a folder with the pages that it lists
    left_out: set[str] = field(default_factory=set)  # the hashes of pages left out on purpose
    folders: list[tuple[str, int]] = field(default_factory=list)  # its URLs, for the report


@dataclass
class Audit:
    """The findings, and in `db` the URLs and hreflang links that later rules need."""

    findings: Findings
    db: sqlite3.Connection
    progress: Callable[[int, int], object]
    sets: list[CheckedSet] = field(default_factory=list)
    files: list[CheckedFile] = field(default_factory=list)
    pages: int = 0  # looked up in a folder
    requested: int = 0

    @property
    def urls(self) -> int:
        """How many have been read."""
        return sum(checked.urls for checked in self.sets)

    def start_set(self, place: Place, base_url: str | None) -> CheckedSet:
        """Forget the URLs of the set before."""
        self.db.execute("DELETE FROM urls")
        self.db.execute("DELETE FROM served")
        scope = None if base_url is None else Scope(base_url)
        self.sets.append(CheckedSet(place, scope, first_file=len(self.files)))
        return self.sets[-1]

    def note(self, code: str, url: str, file: int, line: int, message: str) -> None:
        """Note a fault in a row of the database."""
        self.findings.add(code, self.files[file].name, line, message, url)

    def note_of_set(self, code: str, checked: CheckedSet, message: str, count: int = 1) -> None:
        """Note a fault that belongs to no one entry, at the start of a set."""
        self.findings.add(code, self.files[checked.first_file].name, 1, message, count=count)

    def sample(self, size: int | None = None) -> sqlite3.Cursor:
        """The set's distinct URLs with file and line: all, or up to `size` spread evenly."""
        [(total,)] = self.db.execute("SELECT coalesce(max(rowid), 1) FROM urls")
        return self.db.execute(_SAMPLE, {"size": min(size or total, total), "total": total})

    def show_progress(self) -> None:
        """Tell the caller how far the run has come."""
        self.progress(self.urls, self.requested)
