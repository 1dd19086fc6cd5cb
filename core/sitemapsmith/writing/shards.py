"""Writes records into staged shards, and describes each with a small `Shard` record.

Those records are the seam of the pipeline: any process can write shards, and the publisher
needs nothing else from it.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from isal import isal_zlib

from sitemapsmith.dates import newest
from sitemapsmith.entry import Record
from sitemapsmith.errors import EntryError, InputError, quoted
from sitemapsmith.protocol import MAX_NEWS
from sitemapsmith.writing.names import Names
from sitemapsmith.writing.options import Settings
from sitemapsmith.writing.serialiser import UrlList, Urlset

MAX_SECTIONS = 50_000
_BUFFER_BYTES = 1_000_000
_GZIP_LEVEL = 2


@dataclass(frozen=True, slots=True, kw_only=True)
class Shard:
    """One sitemap file."""

    name: str = ""  # empty until it is numbered
    section: str = ""
    urls: int
    size: int  # as stored
    uncompressed_size: int
    digest: str  # SHA-256 of the uncompressed bytes
    newest: str  # its latest lastmod, or ""
    staged: str | None = None  # where it waits; None if it is already published


def marker(names: Names) -> str:
    """The comment that makes a shard ours to delete. Sets can share a folder, so it names one."""
    return f"sitemapsmith shard of {names.index_name}"


def numbered(shards: Iterable[Shard], names: Names) -> list[Shard]:
    """Sort shards by section, and name each section's in the order given."""
    counts: Counter[str] = Counter()
    named = []
    for shard in sorted(shards, key=lambda shard: shard.section):
        named.append(replace(shard, name=names.shard(shard.section, counts[shard.section])))
        counts[shard.section] += 1
    return named


def staging_path(folder: Path) -> Path:
    """A name that no other process or retried task will pick."""
    return folder / os.urandom(12).hex()


def stage(data: bytes, folder: Path, name: str, *, urls: int = 0, lastmod: str = "") -> Shard:
    """Stage a file whose bytes are at hand, such as an index."""
    path = staging_path(folder)
    path.write_bytes(data)
    return _finished(path, name.endswith(".gz"), name=name, urls=urls, lastmod=lastmod)


@dataclass(slots=True)
class _OpenShard:
    path: Path
    urls_left: int
    bytes_left: int
    news_left: int = MAX_NEWS
    lines: list[bytes] = field(default_factory=list)
    lastmods: list[str] = field(default_factory=list)

    def spill(self) -> None:
        with self.path.open("ab") as file:
            file.write(b"".join(self.lines))
        self.lines.clear()
        self.lastmods = [newest(self.lastmods)]


class ShardWriter:
    """Fills each section's shards in `folder`, opening the next when an entry doesn't fit.

    Lines wait in one bounded buffer and are appended to their files in turn, so sections can
    interleave freely while at most two files are open. Given `flat_name`, it writes that one
    file, whatever the sections.
    """

    def __init__(self, folder: Path, settings: Settings, *, flat_name: str = "") -> None:
        self._folder = folder
        self._settings = settings
        self._flat_name = flat_name
        self._gzip = flat_name.endswith(".gz") if flat_name else settings.gzip
        self._format = (
            UrlList()
            if flat_name.endswith((".txt", ".txt.gz"))
            else Urlset("" if flat_name else marker(settings.names), settings.stylesheet)
        )
        self._room = settings.max_bytes - len(self._format.head) - len(self._format.tail)
        self._open: dict[str, _OpenShard] = {}
        self._unspilled: list[_OpenShard] = []
        self._buffered = 0
        self._done: list[Shard] = []

    def add(self, record: Record) -> None:
        """Put a record in its section's current shard, or in a new one."""
        line = self._format.url(record)
        size = len(line)
        section = "" if self._flat_name else record[4]
        is_news = record[5] is not None and record[5].news is not None
        shard = self._open.get(section)
        if (
            shard is None
            or not shard.urls_left
            or size > shard.bytes_left
            or (is_news and not shard.news_left)
        ):
            shard = self._next_shard(section, record[0], size)
        if not shard.lines:
            self._unspilled.append(shard)
        shard.lines.append(line)
        shard.lastmods.append(record[1])
        shard.urls_left -= 1
        shard.bytes_left -= size
        if is_news:
            shard.news_left -= 1
        self._buffered += size
        if self._buffered > _BUFFER_BYTES:
            self._spill()

    def close(self) -> list[Shard]:
        """Finish the open shards, and hand over all that were written since the last call."""
        for section in list(self._open):
            self._finish(section)
        done, self._done = self._done, []
        return done

    def _next_shard(self, section: str, loc: str, size: int) -> _OpenShard:
        if size > self._room:
            needed = self._settings.max_bytes - self._room + size
            raise EntryError(
                "entry-too-large",
                f"a file with {quoted(loc)} alone takes {needed:,} bytes; "
                "shorten the entry or raise --max-bytes",
            )
        self._settings.names.shard(section, 0)  # refuses a section that no name can hold
        if section in self._open:
            if self._flat_name:
                raise InputError(
                    f"the URLs do not fit in one file, which holds {self._settings.max_urls:,} "
                    f"URLs, {self._settings.max_bytes:,} bytes or {MAX_NEWS:,} news articles; "
                    "write to a folder to get an index and shards"
                )
            self._finish(section)
        elif len(self._open) >= MAX_SECTIONS:
            raise InputError(f"there are over {MAX_SECTIONS:,} sections; use fewer, larger ones")
        shard = _OpenShard(staging_path(self._folder), self._settings.max_urls, self._room)
        shard.path.write_bytes(self._format.head)
        self._open[section] = shard
        return shard

    def _spill(self) -> None:
        for shard in self._unspilled:
            if shard.lines:
                shard.spill()
        self._unspilled.clear()
        self._buffered = 0

    def _finish(self, section: str) -> None:
        shard = self._open.pop(section)
        shard.lines.append(self._format.tail)
        shard.spill()
        urls = self._settings.max_urls - shard.urls_left
        finished = _finished(shard.path, self._gzip, self._flat_name, urls, shard.lastmods[0])
        self._done.append(replace(finished, section=section))


def _finished(path: Path, gzip: bool, name: str, urls: int, lastmod: str) -> Shard:
    with path.open("rb") as file:
        digest, size = hashlib.file_digest(file, "sha256").hexdigest(), file.tell()
    if gzip:
        path = _gzipped(path)
    return Shard(
        name=name,
        urls=urls,
        size=path.stat().st_size,
        uncompressed_size=size,
        digest=digest,
        newest=lastmod,
        staged=str(path),
    )


def _gzipped(path: Path) -> Path:
    """Replace a file by its gzip. The header holds no name or time, so the bytes repeat."""
    compressor = isal_zlib.compressobj(_GZIP_LEVEL, wbits=16 + isal_zlib.MAX_WBITS)
    zipped = path.with_suffix(".gz")
    with path.open("rb") as source, zipped.open("wb") as target:
        while chunk := source.read(262_144):
            target.write(compressor.compress(chunk))
        target.write(compressor.flush())
    path.unlink()
    return zipped
