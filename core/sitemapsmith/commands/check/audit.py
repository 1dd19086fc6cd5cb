"""What one run of `check` has read and found so far, over all its sets."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.check.findings import CheckedFile, DateTally, Findings
from sitemapsmith.options.commands import CheckSettings
from sitemapsmith.sitemaps.place import Place

# `urls` has the columns of a `Listing`. It holds one set at a time, as `faults` and `served` do.
# `hrefs` is a JSON object with the URL for each hreflang code, in the order of the codes.
SCHEMA = """
CREATE TABLE urls (number INTEGER PRIMARY KEY, loc TEXT, file INTEGER, line INTEGER, lastmod TEXT);
CREATE TABLE purposes (file INTEGER PRIMARY KEY, purpose TEXT);
CREATE TABLE links (number INTEGER PRIMARY KEY, loc TEXT, file INTEGER, line INTEGER, hrefs TEXT);
CREATE TABLE faults (number INTEGER, code TEXT, message TEXT);
CREATE TABLE served (path BLOB PRIMARY KEY) WITHOUT ROWID;
"""
_EVEN_SAMPLE = """
SELECT * FROM urls WHERE number IN (
    SELECT min(number) FROM urls WHERE (number - :first) * :size % :total < :size GROUP BY loc
)
"""


class Listing(NamedTuple):
    """Where a page is listed."""

    number: int  # of its entry among all that the run has read, from 0
    url: str
    file: int  # a position in `Audit.files`
    line: int
    lastmod: str = ""  # as it is written, if it is usable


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
    left_out: int = 0  # pages that its index says were left out on purpose
    folders: list[tuple[str, int]] = field(default_factory=list)  # its URLs, for the report


@dataclass
class Audit:
    """The findings, and in `db` the URLs and hreflang links that later rules need."""

    settings: CheckSettings
    findings: Findings
    db: sqlite3.Connection
    progress: Callable[[int, int], object]
    sets: list[CheckedSet] = field(default_factory=list)
    files: list[CheckedFile] = field(default_factory=list)
    pages: int = 0  # looked up in a folder
    requested: int = 0
    dates: DateTally = field(default_factory=DateTally)
    sampled: list[int] = field(default_factory=list)  # the entries that `sample` chose

    @property
    def urls(self) -> int:
        """How many have been read."""
        return sum(checked.urls for checked in self.sets)

    def start_set(self, place: Place) -> CheckedSet:
        """Forget the URLs of the set before."""
        self.db.execute("DELETE FROM urls")
        self.db.execute("DELETE FROM served")
        scope = Scope(self.settings.base_url) if self.settings.base_url else None
        self.sets.append(CheckedSet(place, scope, first_file=len(self.files)))
        return self.sets[-1]

    def note(self, code: str, listing: Listing, message: str) -> None:
        """Note a fault of a listed page."""
        number, url, file, line, _ = listing
        self.findings.add(code, self.files[file].name, line, message, url, number)

    def note_of_set(self, code: str, checked: CheckedSet, message: str, count: int = 1) -> None:
        """Note a fault that belongs to no one entry, at the start of a set."""
        self.findings.add(code, self.files[checked.first_file].name, 1, message, count=count)

    def listings(self, size: int | None = None) -> Iterator[Listing]:
        """The set's distinct URLs in order: all of them, or up to `size` at even steps."""
        [(first, last)] = self.db.execute("SELECT min(number), max(number) FROM urls")
        total = 1 if first is None else last - first + 1
        steps = {"first": first, "size": min(size or total, total), "total": total}
        return map(Listing._make, self.db.execute(_EVEN_SAMPLE, steps))

    def show_progress(self) -> None:
        """Tell the caller how far the run has come."""
        self.progress(self.urls, self.requested)
