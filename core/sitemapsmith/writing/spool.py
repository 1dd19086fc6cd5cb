"""Holds records on disk until the input ends, so that each URL is listed once.

Meanwhile only the URLs' hashes are compared. The few URLs whose hash repeats go to a database,
which groups their records. The merged record takes the place of the URL's first in its section.
"""

import marshal
import os
import sqlite3
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from sitemapsmith.entry import Records
from sitemapsmith.errors import InputError
from sitemapsmith.storage.scratch import scratch_database
from sitemapsmith.writing.merging import Merge, grouped, without_repeats

MAX_SECTIONS = 50_000

_JOINED_BYTES = 48_000
_HASHES_IN_MEMORY = 250_000
_HASHES_IN_A_SET = 40_000
_PARTS = 64
_SUSPECT_SLOTS = 2**21
_dumps: Callable[[Any], bytes] = marshal.dumps
_SCHEMA = """
    PRAGMA page_size = 4096;
    PRAGMA cache_size = -1000;
    CREATE TABLE parts (section TEXT, path BLOB, start INTEGER, size INTEGER);
    CREATE TABLE suspects (loc TEXT, part INTEGER, place INTEGER, record BLOB);
    CREATE TABLE edits (part INTEGER, place INTEGER, record BLOB);
"""


class Part(NamedTuple):
    """Where a section's part of a batch waits. Any process can read it from there.

    Each edit replaces the record at a place, or removes it.
    """

    section: str
    path: bytes  # a Path is slow to send to a worker
    start: int
    size: int
    edits: Sequence[tuple[int, bytes | None]] = ()

    def records(self) -> Records:
        """The records, with the edits made."""
        with open(self.path, "rb", buffering=0) as file:  # noqa: PTH123
            file.seek(self.start)
            records = Records(*marshal.loads(file.read(self.size)))
        if not self.edits:
            return records
        rows = list(records.rows())
        for place, record in sorted(self.edits, reverse=True):
            rows[place : place + 1] = [marshal.loads(record)] if record else []
        return Records.of(rows)


class Saved(NamedTuple):
    """What the spool needs to know of a batch, which is little enough to pass between processes."""

    parts: list[Part]
    hashes: list[int]  # of its URLs, if repeats are merged
    duplicates: int  # the rows that were merged into others of the batch


def save(records: Records, folder: Path, merge: Merge | None, *, is_flat: bool = False) -> Saved:
    """Append a batch to this process's file, with its repeats merged, such as a JOIN gives."""
    rows = len(records.locs)
    hashes = _hashes(records) if merge else []
    if merge and len(set(hashes)) < rows:
        records = without_repeats(records, merge)
        hashes = _hashes(records)
    sections = {""} if is_flat else set(records.sections) or {""}
    if len(sections) == 1:
        by_section = {sections.pop(): records}
    else:
        groups = grouped(records.sections, records.rows())
        by_section = {section: Records.of(some) for section, some in groups.items()}
    parts, path = [], bytes(folder / f"spool-{os.getpid()}")
    with open(path, "ab") as file:  # noqa: PTH123
        for section, some in by_section.items():
            start, size = file.tell(), file.write(_dumps(tuple(some)))
            parts.append(Part(section, path, start, size))
    return Saved(parts, hashes, rows - len(records.locs))


def _hashes(records: Records) -> list[int]:
    """Python's own `hash` will not do, since it differs from process to process."""
    return list(map(xxh3_64_intdigest, map(str.encode, records.locs)))


def load(parts: Sequence[Part]) -> Records:
    """The records of some parts, as one batch."""
    if len(parts) == 1:
        return parts[0].records()
    return Records.of(chain.from_iterable(part.records().rows() for part in parts))


@contextmanager
def open_spool(folder: Path, merge: Merge | None) -> Iterator["Spool"]:
    """A spool for one run."""
    with scratch_database(_SCHEMA) as db:
        yield Spool(folder, db, merge)


class Spool:
    """Takes saved batches, and gives them back by section with each URL's records merged."""

    def __init__(self, folder: Path, db: sqlite3.Connection, merge: Merge | None) -> None:
        self.duplicates = 0
        self._db = db
        self._merge = merge
        self._sections: set[str] = set()
        self._hashes = _Hashes(folder / "hashes")

    def add(self, batch: Saved) -> None:
        """Take note of a batch."""
        self._sections.update(part.section for part in batch.parts)
        if len(self._sections) > MAX_SECTIONS:
            problem = f"there are over {MAX_SECTIONS:,} sections; use fewer, larger ones"
            raise InputError(problem, code="too-many-sections")
        self._db.executemany("INSERT INTO parts VALUES (?, ?, ?, ?)", (p[:4] for p in batch.parts))
        self._hashes.add(batch.hashes)
        self.duplicates += batch.duplicates

    def batches(self) -> Iterator[list[Part]]:
        """Each section's parts in the order of their coming, once all have been added.

        Where sections alternate in the input, the parts are tiny. They are quicker to write joined.
        """
        batch: list[Part] = []
        size = 0
        for part in self._parts():
            if batch and (part.section != batch[0].section or size + part.size > _JOINED_BYTES):
                yield batch
                batch, size = [], 0
            batch.append(part)
            size += part.size
        if batch:
            yield batch

    def _parts(self) -> Iterator[Part]:
        suspects = bytearray()  # a table of fixed size, which errs only towards suspecting
        for repeated in self._hashes.repeated():
            suspects = suspects or bytearray(_SUSPECT_SLOTS)
            suspects[repeated % _SUSPECT_SLOTS] = True
        if suspects and self._merge:
            return self._merged(suspects, self._merge)
        return (part for _, part in self._numbered_parts())

    def _numbered_parts(self) -> Iterator[tuple[int, Part]]:
        rows = self._db.execute("SELECT rowid, * FROM parts ORDER BY section, rowid")
        return ((number, Part(*fields)) for number, *fields in rows)

    def _merged(self, suspects: bytearray, merge: Merge) -> Iterator[Part]:
        db = self._db
        db.executemany("INSERT INTO suspects VALUES (?, ?, ?, ?)", self._matching(suspects))
        by_loc = db.execute("SELECT * FROM suspects ORDER BY loc, part")
        db.executemany("INSERT INTO edits VALUES (?, ?, ?)", self._edits(by_loc, merge))
        db.execute("CREATE INDEX edits_by_part ON edits (part)")
        for number, part in self._numbered_parts():
            edits = db.execute("SELECT place, record FROM edits WHERE part = ?", (number,))
            yield part._replace(edits=edits.fetchall())

    def _matching(self, suspects: bytearray) -> Iterator[tuple[str, int, int, bytes]]:
        for number, part in self._numbered_parts():
            records = part.records()
            hashes = _hashes(records)
            for place, record in enumerate(records.rows()):
                if suspects[hashes[place] % _SUSPECT_SLOTS]:
                    yield record[0], number, place, _dumps(record)

    def _edits(
        self, by_loc: Iterable[tuple[str, int, int, bytes]], merge: Merge
    ) -> Iterator[tuple[int, int, bytes | None]]:
        for _, group in groupby(by_loc, itemgetter(0)):
            if len(rows := list(group)) == 1:
                continue
            records = [marshal.loads(row[3]) for row in rows]
            record = merge(records)
            kept = [other[4] for other in records].index(record[4])
            self.duplicates += len(rows) - 1
            for number, (_, part, place, _) in enumerate(rows):
                yield part, place, _dumps(record) if number == kept else None


class _Hashes:
    """Finds the repeats among any number of hashes.

    It deals them into parts by their byte at `level` from the top, and compares one part at a time.
    """

    def __init__(self, path: Path, level: int = 0) -> None:
        self._path = path
        self._level = level
        self._parts = [array("Q") for _ in range(_PARTS)]
        self._on_disk = [0] * _PARTS

    def add(self, hashes: Iterable[int]) -> None:
        parts, shift = self._parts, 56 - 8 * self._level
        for value in hashes:
            parts[(value >> shift) & (_PARTS - 1)].append(value)
        if sum(map(len, parts)) > _HASHES_IN_MEMORY:
            for number, part in enumerate(parts):
                with self._file_of(number).open("ab") as file:
                    part.tofile(file)
                self._on_disk[number] += len(part)
                del part[:]

    def repeated(self) -> Iterator[int]:
        for number, part in enumerate(self._parts):
            if self._on_disk[number] + len(part) > _HASHES_IN_A_SET and self._level < 7:
                finer = _Hashes(self._file_of(number), self._level + 1)
                for some in self._pieces(number):
                    finer.add(some)
                yield from finer.repeated()
            else:
                hashes = sum(self._pieces(number), array("Q"))
                if len(set(hashes)) < len(hashes):
                    yield from (value for value, times in Counter(hashes).items() if times > 1)

    def _pieces(self, number: int) -> "Iterator[array[int]]":
        if self._on_disk[number]:
            with self._file_of(number).open("rb") as file:
                while data := file.read(65_536):
                    yield array("Q", data)
        yield self._parts[number]

    def _file_of(self, number: int) -> Path:
        return self._path.with_name(f"{self._path.name}-{number}")
