"""What one run of `check` has read and found so far, over all its sets.

Findings are grouped by code, so that a million repeats take no more room than a few hundred.
"""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.check.codes import CODES, Severity
from sitemapsmith.commands.check.findings import CheckedFile, DateTally, Example
from sitemapsmith.masking import masked
from sitemapsmith.messages import printable
from sitemapsmith.options.commands import CheckSettings
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.sitemaps.place import Place

MOST_IN_REPORT = 300  # examples of one code

# Large pages need fewer system calls. `urls` holds the `Listing`s of one set at a time.
# `codes` and `hrefs` are JSON arrays, with a page's hreflang codes in order and the URL for each.
SCHEMA = """
CREATE TABLE urls (number INTEGER PRIMARY KEY, loc TEXT, file INTEGER, line INTEGER, lastmod TEXT);
CREATE TABLE purposes (file INTEGER PRIMARY KEY, purpose TEXT);
CREATE TABLE links (number INTEGER PRIMARY KEY, loc TEXT, file, line, codes TEXT, hrefs TEXT);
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
    scope: Scope  # which has no `base_url` until the first URLs show the site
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
    db: sqlite3.Connection
    export: Callable[[str, Example], object] | None  # which takes every finding, with its code
    progress: Callable[[int, int], object]
    sets: list[CheckedSet] = field(default_factory=list)
    files: list[CheckedFile] = field(default_factory=list)
    urls: int = 0
    pages: int = 0  # looked up in a folder
    requested: int = 0
    dates: DateTally = field(default_factory=DateTally)
    sampled: list[int] = field(default_factory=list)  # the entries that `sample` chose
    counts: Counter[str] = field(default_factory=Counter)  # by code
    examples: defaultdict[str, list[Example]] = field(default_factory=lambda: defaultdict(list))
    failed_files: set[str] = field(default_factory=set)  # with an error that is no one entry's
    _faulty: bytearray = field(default_factory=bytearray)  # a bit for each entry, by its number

    def add(
        self, code: str, file: str, line: int, *messages: str, url: str = "", number: int = -1
    ) -> None:
        """Note that a rule is broken, by the entry with this URL and number if there is one."""
        if code in self.settings.ignore or not messages:
            return
        self.counts[code] += len(messages)
        if number >= 0:
            self.mark_faulty(number)
        elif CODES[code].severity == "error":
            self.failed_files.add(file)
        examples = self.examples[code]
        for message in messages if self.export or len(examples) < MOST_IN_REPORT else ():
            file, message, url = (printable(masked(text)) for text in (file, message, url))
            example = Example(file, line, message, url[:MAX_LOC_LENGTH] or None)
            if len(examples) < MOST_IN_REPORT:
                examples.append(example)
            if self.export:
                self.export(code, example)

    def note(self, code: str, listing: Listing, message: str) -> None:
        """Note a fault of a listed page."""
        number, url, file, line, _ = listing
        self.add(code, self.files[file].name, line, message, url=url, number=number)

    def note_of_set(self, code: str, message: str, count: int = 1) -> None:
        """Note a fault that belongs to no one entry, at the start of the current set."""
        self.add(code, self.files[self.sets[-1].first_file].name, 1, message)
        if code in self.counts:
            self.counts[code] += count - 1

    def mark_faulty(self, number: int) -> None:
        """Count the entry with this number among those that have a finding."""
        if number // 8 >= len(self._faulty):
            self._faulty += bytes(number // 8 + 1)
        self._faulty[number // 8] |= 1 << number % 8

    def count_faulty(self, among: Collection[int] = ()) -> int:
        """How many entries have a finding: of all, or of those with these numbers."""
        if not among:
            return int.from_bytes(self._faulty).bit_count()
        marked = (number for number in among if number // 8 < len(self._faulty))
        return sum(self._faulty[number // 8] >> number % 8 & 1 for number in marked)

    def total(self, severity: Severity) -> int:
        """How many times rules of one severity were broken."""
        return sum(n for code, n in self.counts.items() if CODES[code].severity == severity)

    def listings(self, size: int | None = None) -> Iterator[Listing]:
        """The set's distinct URLs in order: all of them, or up to `size` at even steps."""
        [(first, last)] = self.db.execute("SELECT min(number), max(number) FROM urls")
        total = 1 if first is None else last - first + 1
        steps = {"first": first, "size": min(size or total, total), "total": total}
        return map(Listing._make, self.db.execute(_EVEN_SAMPLE, steps))
