"""Lists each URL once, with its records merged, in memory that does not grow.

Records wait in a temporary file until the input ends, and meanwhile only their URLs' hashes are
compared. The few URLs whose hash repeats go to a database, which groups their records. The merged
record takes the place of the URL's first.
"""

import marshal
import tempfile
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple, TypeAlias, TypeVar

from sitemapsmith.cleaning.dates import instant
from sitemapsmith.cleaning.extensions import Drop, refuse
from sitemapsmith.entry import Extensions, Record
from sitemapsmith.errors import EntryError
from sitemapsmith.protocol import MAX_IMAGES
from sitemapsmith.writing.stored import from_bytes, to_bytes

T = TypeVar("T")
Merge: TypeAlias = Callable[[Sequence[Record]], Record]

_HASHES_IN_MEMORY = 250_000
_HASHES_IN_A_PART = 50_000
_SUSPECT_SLOTS = 2**21
_SCHEMA = """
    PRAGMA cache_size = -2000;
    CREATE TABLE suspects (loc TEXT, batch INTEGER, place INTEGER, record BLOB);
    CREATE TABLE edits (batch INTEGER, place INTEGER, record BLOB);
"""
_loc = itemgetter(0)


def merged(records: Sequence[Record], drop: Drop = refuse, *, last_wins: bool = False) -> Record:
    """One record with the newest date and all the images, videos and links of a URL's records.

    None of those depends on the records' order, which a query may change from night to night.
    A record with a news article gives the section. Otherwise the first record wins, or the last.
    Images past the limit are left out, and the error goes to `drop`.
    """
    ranked = records[::-1] if last_wins else records
    loc, _, changefreq, priority, section, _ = ranked[0]
    lastmods = sorted(record[1] for record in ranked if record[1])
    lastmod = max(lastmods, key=instant, default="")
    parts = [record[5] for record in ranked if record[5]]
    if not parts:
        return loc, lastmod, changefreq, priority, section, None

    images = _union((part.images for part in parts), str)
    if len(images) > MAX_IMAGES:
        problem = f"its rows have {len(images):,} images; list at most {MAX_IMAGES:,}"
        drop(EntryError("image-count", problem, loc))
    videos = _union((part.videos for part in parts), repr)
    links = dict(_union((part.alternates.items() for part in parts), itemgetter(0)))
    news = None
    for record in ranked:
        if record[5] and record[5].news:
            section, news = record[4], record[5].news
            break
    extensions = Extensions(images[:MAX_IMAGES], videos, news, links)
    return loc, lastmod, changefreq, priority, section, extensions


def _union(groups: Iterable[Collection[T]], key: Callable[[T], str]) -> list[T]:
    """The first item for each key, sorted. If all the groups are the same, their order stays."""
    lists = [list(group) for group in groups if group]
    if lists and lists.count(lists[0]) == len(lists):
        return lists[0]
    by_key: dict[str, T] = {}
    for item in chain.from_iterable(lists):
        by_key.setdefault(key(item), item)
    return [by_key[name] for name in sorted(by_key)]


class Packed(NamedTuple):
    """A batch on its way into the spool, perhaps from another process."""

    locs: list[str]
    data: bytes
    duplicates: int  # the rows that were merged into others of the batch


class Spooled(NamedTuple):
    """A batch on its way out. Each edit replaces the record at a place, or removes it."""

    data: bytes
    edits: Sequence[tuple[int, bytes | None]] = ()

    def records(self) -> list[Record]:
        """The batch's records, with the edits made."""
        records = from_bytes(self.data)
        for place, record in sorted(self.edits, reverse=True):
            records[place : place + 1] = from_bytes(record) if record else []
        return records


def pack(records: Sequence[Record], merge: Merge | None) -> Packed:
    """Prepare a batch for the spool. Repeats within it, as a JOIN gives, are merged at once."""
    locs, rows = list(map(_loc, records)), len(records)
    if merge and len(set(locs)) < rows:
        by_loc: dict[str, list[Record]] = {}
        for record in records:
            by_loc.setdefault(record[0], []).append(record)
        locs = list(by_loc)
        records = [merge(same) if len(same) > 1 else same[0] for same in by_loc.values()]
    return Packed(locs, to_bytes(records), rows - len(records))


class Spool:
    """Keeps batches in `folder`, and gives them back in order with each URL's records merged."""

    def __init__(self, folder: Path, merge: Merge | None, resources: ExitStack) -> None:
        self.duplicates = 0
        self._merge = merge
        self._file = resources.enter_context(tempfile.TemporaryFile(dir=folder))  # noqa: SIM115
        self._batches = 0
        self._hashes = _Hashes(folder / "hashes")

    def add(self, batch: Packed) -> None:
        """Keep a batch."""
        marshal.dump(batch.data, self._file)
        self._batches += 1
        self.duplicates += batch.duplicates
        if self._merge:
            self._hashes.add(list(map(hash, batch.locs)))

    def batches(self) -> Iterator[Spooled]:
        """The batches, once all have been added."""
        suspects = bytearray()  # a table of fixed size, which errs only towards suspecting
        for repeated in self._hashes.repeated():
            suspects = suspects or bytearray(_SUSPECT_SLOTS)
            suspects[repeated % _SUSPECT_SLOTS] = True
        if suspects and self._merge:
            return self._merged(suspects, self._merge)
        return map(Spooled, self._read())

    def _read(self) -> Iterator[bytes]:
        self._file.seek(0)
        for _ in range(self._batches):
            yield marshal.load(self._file)

    def _merged(self, suspects: bytearray, merge: Merge) -> Iterator[Spooled]:
        from sitemapsmith.storage.scratch import scratch_database

        with scratch_database(_SCHEMA) as db:
            db.executemany("INSERT INTO suspects VALUES (?, ?, ?, ?)", self._matching(suspects))
            by_loc = db.execute("SELECT * FROM suspects ORDER BY loc, rowid")
            db.executemany("INSERT INTO edits VALUES (?, ?, ?)", self._edits(by_loc, merge))
            db.execute("CREATE INDEX edits_by_batch ON edits (batch)")
            for number, data in enumerate(self._read()):
                edits = db.execute("SELECT place, record FROM edits WHERE batch = ?", (number,))
                yield Spooled(data, edits.fetchall())

    def _matching(self, suspects: bytearray) -> Iterator[tuple[str, int, int, bytes]]:
        for number, data in enumerate(self._read()):
            for place, record in enumerate(from_bytes(data)):
                if suspects[hash(record[0]) % _SUSPECT_SLOTS]:
                    yield record[0], number, place, to_bytes([record])

    def _edits(
        self, by_loc: Iterable[tuple[str, int, int, bytes]], merge: Merge
    ) -> Iterator[tuple[int, int, bytes | None]]:
        for _, group in groupby(by_loc, _loc):
            first, *others = rows = list(group)
            if any(other[3] != first[3] for other in others):
                record = merge([from_bytes(row[3])[0] for row in rows])
                yield first[1], first[2], to_bytes([record])
            for _, batch, place, _ in others:
                self.duplicates += 1
                yield batch, place, None


class _Hashes:
    """Finds the repeats among any number of hashes.

    It deals them into 256 parts by the byte at `level`, and compares one part at a time.
    """

    def __init__(self, path: Path, level: int = 0) -> None:
        self._path = path
        self._level = level
        self._parts = [array("q") for _ in range(256)]
        self._in_memory = 0
        self._on_disk = [0] * 256

    def add(self, hashes: Sequence[int]) -> None:
        parts, shift = self._parts, 8 * self._level
        for value in hashes:
            parts[value >> shift & 255].append(value)
        self._in_memory += len(hashes)
        if self._in_memory > _HASHES_IN_MEMORY:
            for byte, part in enumerate(parts):
                with self._file_of(byte).open("ab") as file:
                    part.tofile(file)
                self._on_disk[byte] += len(part)
                del part[:]
            self._in_memory = 0

    def repeated(self) -> Iterator[int]:
        for byte, part in enumerate(self._parts):
            if self._on_disk[byte] + len(part) > _HASHES_IN_A_PART and self._level < 7:
                finer = _Hashes(self._file_of(byte), self._level + 1)
                for some in self._pieces(byte):
                    finer.add(some)
                yield from finer.repeated()
            else:
                hashes = list(chain.from_iterable(self._pieces(byte)))
                if len(set(hashes)) < len(hashes):
                    yield from (value for value, times in Counter(hashes).items() if times > 1)

    def _pieces(self, byte: int) -> Iterator[Sequence[int]]:
        if self._on_disk[byte]:
            with self._file_of(byte).open("rb") as file:
                while data := file.read(65_536):
                    yield array("q", data)
        yield self._parts[byte]

    def _file_of(self, byte: int) -> Path:
        return self._path.with_name(f"{self._path.name}-{byte}")
