"""Lists each URL once, with its records merged, in memory that does not grow.

Records wait in a temporary file until the input ends, and meanwhile only their URLs' hashes are
compared. The few URLs whose hash repeats go to a database, which groups their records. The merged
record takes the place of the URL's first in its section.
"""

import marshal
import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias, TypeVar

from sitemapsmith.cleaning.dates import instant
from sitemapsmith.cleaning.extensions import Drop, refuse
from sitemapsmith.entry import Record, Records
from sitemapsmith.errors import EntryError, InputError
from sitemapsmith.protocol import MAX_IMAGES

T = TypeVar("T")
Merge: TypeAlias = Callable[[Sequence[Record]], Record]

MAX_SECTIONS = 50_000

_HEADER = struct.Struct("qq")  # where the previous part starts, or -1, and this part's size
_HASHES_IN_MEMORY = 250_000
_HASHES_IN_A_SET = 40_000
_PARTS = 64
_SUSPECT_SLOTS = 2**21
_dumps: Callable[[Any], bytes] = marshal.dumps
_SCHEMA = """
    PRAGMA cache_size = -2000;
    CREATE TABLE suspects (loc TEXT, part INTEGER, place INTEGER, record BLOB);
    CREATE TABLE edits (part INTEGER, place INTEGER, record BLOB);
"""


def merged(records: Sequence[Record], drop: Drop = refuse, *, last_wins: bool = False) -> Record:
    """One record with the newest date and all the images, videos and links of a URL's records.

    None of those depends on the records' order, which a query may change from night to night.
    A record with a news article gives the section. Otherwise the first record wins, or the last.
    Images past the limit are left out, and the error goes to `drop`.
    """
    columns = zip(*(records[::-1] if last_wins else records), strict=True)
    locs, lastmods, changefreqs, priorities, sections, images, videos, news, alternates = columns
    lastmod = max(sorted(set(lastmods) - {""}), key=instant, default="")
    with_news = news.index(next(filter(None, news), None))
    urls = _union(images, str)
    if len(urls) > MAX_IMAGES:
        problem = f"its rows have {len(urls):,} images; list at most {MAX_IMAGES:,}"
        drop(EntryError("image-count", problem, locs[0]))
    links = dict(_union([links.items() for links in alternates if links], itemgetter(0)))
    extensions = urls[:MAX_IMAGES], _union(videos, repr), news[with_news], links
    return locs[0], lastmod, changefreqs[0], priorities[0], sections[with_news], *extensions


def _union(groups: Iterable[Collection[T]], key: Callable[[T], str]) -> list[T]:
    """The first item for each key, sorted. If all the groups are the same, their order stays."""
    lists = list(map(list, filter(None, groups)))
    if not lists or lists.count(lists[0]) == len(lists):
        return lists[0] if lists else []
    by_key: dict[str, T] = {}
    for item in chain.from_iterable(lists):
        by_key.setdefault(key(item), item)
    return list(map(by_key.__getitem__, sorted(by_key)))


class Packed(NamedTuple):
    """A batch on its way into the spool, perhaps from another process."""

    locs: Sequence[str]
    by_section: dict[str, bytes]
    duplicates: int  # the rows that were merged into others of the batch


class Spooled(NamedTuple):
    """Where a section's part of a batch waits. Any process can read it from there.

    Each edit replaces the record at a place, or removes it.
    """

    section: str
    path: str
    start: int
    edits: Sequence[tuple[int, bytes | None]] = ()

    def records(self) -> Records:
        """The records, with the edits made."""
        with open(self.path, "rb") as file:  # noqa: PTH123 - a Path is slow to send to a worker
            _, size = _header_at(file, self.start)
            records = Records(*marshal.loads(file.read(size)))
        if not self.edits:
            return records
        rows = list(records.rows())
        for place, record in sorted(self.edits, reverse=True):
            rows[place : place + 1] = [marshal.loads(record)] if record else []
        return Records.of(rows)


def pack(records: Records, merge: Merge | None, *, is_flat: bool = False) -> Packed:
    """Prepare a batch for the spool. Repeats within it, as a JOIN gives, are merged at once."""
    rows = len(records.locs)
    if merge:
        records = without_repeats(records, merge)
    sections = {""} if is_flat else set(records.sections) or {""}
    if len(sections) == 1:
        by_section = {sections.pop(): _dumps(tuple(records))}
    else:
        groups = grouped(records.sections, records.rows())
        by_section = {section: _dumps(tuple(Records.of(some))) for section, some in groups.items()}
    return Packed(records.locs, by_section, rows - len(records.locs))


def without_repeats(records: Records, merge: Merge) -> Records:
    """A batch in which each URL's records are merged, in the place of its first."""
    if len(set(records.locs)) == len(records.locs):
        return records
    by_loc = grouped(records.locs, records.rows())
    return Records.of(merge(same) if len(same) > 1 else same[0] for same in by_loc.values())


def grouped(keys: Iterable[str], rows: Iterable[T]) -> dict[str, list[T]]:
    """The rows for each key, given one key for each row."""
    groups = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        groups[key].append(row)
    return groups


class Spool:
    """Keeps batches in `folder`, and gives them back by section with each URL's records merged.

    They share one file, in which each part says where its section's previous part starts.
    """

    def __init__(self, folder: Path, merge: Merge | None) -> None:
        self.duplicates = 0
        self._merge = merge
        self._file = (folder / "spool").open("w+b")
        self._last_parts: dict[str, int] = {}
        self._hashes = _Hashes(folder / "hashes")

    def add(self, batch: Packed) -> None:
        """Keep a batch."""
        for section, data in batch.by_section.items():
            header = _HEADER.pack(self._last_parts.get(section, -1), len(data))
            self._last_parts[section] = self._file.tell()
            self._file.writelines([header, data])
        if len(self._last_parts) > MAX_SECTIONS:
            problem = f"there are over {MAX_SECTIONS:,} sections; use fewer, larger ones"
            raise InputError(problem, code="too-many-sections")
        self.duplicates += batch.duplicates
        if self._merge:
            self._hashes.add(map(hash, batch.locs))

    def parts(self) -> Iterator[Spooled]:
        """Each section's parts in the order of their coming, once all have been added."""
        suspects = bytearray()  # a table of fixed size, which errs only towards suspecting
        for repeated in self._hashes.repeated():
            suspects = suspects or bytearray(_SUSPECT_SLOTS)
            suspects[repeated % _SUSPECT_SLOTS] = True
        if suspects and self._merge:
            return self._merged(suspects, self._merge)
        return self._read()

    def close(self) -> None:
        """Close the file. What a full disk kept out of it no longer matters."""
        with suppress(OSError):
            self._file.close()

    def _read(self) -> Iterator[Spooled]:
        """The parts as they were added."""
        self._file.flush()
        for section, start in self._last_parts.items():
            starts = array("q")
            while start >= 0:
                starts.append(start)
                start, _ = _header_at(self._file, start)
            yield from (Spooled(section, self._file.name, start) for start in reversed(starts))

    def _merged(self, suspects: bytearray, merge: Merge) -> Iterator[Spooled]:
        from sitemapsmith.storage.scratch import scratch_database

        with scratch_database(_SCHEMA) as db:
            db.executemany("INSERT INTO suspects VALUES (?, ?, ?, ?)", self._matching(suspects))
            by_loc = db.execute("SELECT * FROM suspects ORDER BY loc, part")
            db.executemany("INSERT INTO edits VALUES (?, ?, ?)", self._edits(by_loc, merge))
            db.execute("CREATE INDEX edits_by_part ON edits (part)")
            for part in self._read():
                edits = db.execute("SELECT place, record FROM edits WHERE part = ?", (part.start,))
                yield part._replace(edits=edits.fetchall())

    def _matching(self, suspects: bytearray) -> Iterator[tuple[str, int, int, bytes]]:
        for part in self._read():
            for place, record in enumerate(part.records().rows()):
                if suspects[hash(record[0]) % _SUSPECT_SLOTS]:
                    yield record[0], part.start, place, _dumps(record)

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


def _header_at(file: IO[bytes], start: int) -> tuple[int, ...]:
    file.seek(start)
    return _HEADER.unpack(file.read(_HEADER.size))


class _Hashes:
    """Finds the repeats among any number of hashes.

    It deals them into parts by their byte at `level`, and compares one part at a time.
    """

    def __init__(self, path: Path, level: int = 0) -> None:
        self._path = path
        self._level = level
        self._parts = [array("q") for _ in range(_PARTS)]
        self._on_disk = [0] * _PARTS

    def add(self, hashes: Iterable[int]) -> None:
        parts, shift = self._parts, 8 * self._level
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
                hashes = sum(self._pieces(number), array("q"))
                if len(set(hashes)) < len(hashes):
                    yield from (value for value, times in Counter(hashes).items() if times > 1)

    def _pieces(self, number: int) -> "Iterator[array[int]]":
        if self._on_disk[number]:
            with self._file_of(number).open("rb") as file:
                while data := file.read(65_536):
                    yield array("q", data)
        yield self._parts[number]

    def _file_of(self, number: int) -> Path:
        return self._path.with_name(f"{self._path.name}-{number}")
