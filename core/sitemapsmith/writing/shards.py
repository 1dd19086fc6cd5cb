"""Writes records into staged shards, and describes each with a small `Shard` record.

The publisher needs nothing but those records, so any process can write shards.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path

from isal import isal_zlib

from sitemapsmith.cleaning.dates import newest
from sitemapsmith.entry import Record
from sitemapsmith.errors import InputError
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import MAX_NEWS
from sitemapsmith.writing.limits import Limits

MAX_SECTIONS = 50_000
_BUFFER_BYTES = 1_000_000
_GZIP_LEVEL = 2

_lastmod, _section, _extensions = itemgetter(1), itemgetter(4), itemgetter(5)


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
    chunks: list[bytes] = field(default_factory=list)
    lastmods: list[str] = field(default_factory=list)

    def spill(self) -> None:
        with self.path.open("ab") as file:
            file.write(b"".join(self.chunks))
        self.chunks.clear()
        self.lastmods = [newest(self.lastmods)]


class ShardWriter:
    """Fills each section's shards in `folder`, opening the next when an entry doesn't fit.

    Bytes wait in one bounded buffer and are appended to their files in turn, so sections can
    interleave freely while at most two files are open. Given `flat_name`, it writes that one
    file, whatever the sections.
    """

    def __init__(self, folder: Path, settings: WriteSettings, *, flat_name: str = "") -> None:
        self._folder = folder
        self._settings = settings
        self._flat_name = flat_name
        self._gzip = flat_name.endswith(".gz") if flat_name else settings.gzip
        self._limits = Limits(settings, flat_name=flat_name)
        self._format = self._limits.format
        self._open: dict[str, _OpenShard] = {}
        self._buffered = 0
        self._done: list[Shard] = []

    def add(self, records: Sequence[Record]) -> None:
        """Write records that passed `Limits.check`, each to its section's current shard."""
        runs: dict[str, list[Record]] = defaultdict(list)
        if self._flat_name or not any(map(_section, records)):
            runs[""] += records
        else:
            for record in records:
                runs[_section(record)].append(record)
        for section, run in runs.items():
            self._add_run(section, run)

    def close(self) -> list[Shard]:
        """Finish the open shards, and hand over all that were written since the last call."""
        for section in list(self._open):
            self._finish(section)
        done, self._done = self._done, []
        return done

    def _add_run(self, section: str, run: Sequence[Record]) -> None:
        """Add a section's records. If they don't fit, split them to find where the shard fills."""
        if not run or (section in self._open and self._append(self._open[section], run)):
            return
        if len(run) > 1:
            self._add_run(section, run[: len(run) // 2])
            self._add_run(section, run[len(run) // 2 :])
        elif not self._append(self._next_shard(section), run):
            self._limits.check(run)  # it says why the record fits in no file

    def _append(self, shard: _OpenShard, run: Sequence[Record]) -> bool:
        """Add all the records, if they fit."""
        news = sum(1 for more in filter(None, map(_extensions, run)) if more.news)
        if len(run) > shard.urls_left or news > shard.news_left:
            return False
        data = self._format.urls(run)
        if len(data) > shard.bytes_left:
            return False
        shard.chunks.append(data)
        shard.lastmods += map(_lastmod, run)
        shard.urls_left -= len(run)
        shard.bytes_left -= len(data)
        shard.news_left -= news
        self._buffered += len(data)
        if self._buffered > _BUFFER_BYTES:
            self._spill()
        return True

    def _next_shard(self, section: str) -> _OpenShard:
        if section in self._open:
            if self._flat_name:
                raise InputError(
                    f"the URLs do not fit in one file, which holds {self._settings.max_urls:,} "
                    f"URLs, {self._settings.max_bytes:,} bytes or {MAX_NEWS:,} news articles; "
                    "write to a folder to get an index and shards",
                    code="flat-file-full",
                )
            self._finish(section)
        elif len(self._open) >= MAX_SECTIONS:
            problem = f"there are over {MAX_SECTIONS:,} sections; use fewer, larger ones"
            raise InputError(problem, code="too-many-sections")
        shard = _OpenShard(staging_path(self._folder), self._settings.max_urls, self._limits.room)
        shard.path.write_bytes(self._format.head)
        self._open[section] = shard
        return shard

    def _spill(self) -> None:
        for shard in self._open.values():
            if shard.chunks:
                shard.spill()
        self._buffered = 0

    def _finish(self, section: str) -> None:
        shard = self._open.pop(section)
        shard.chunks.append(self._format.tail)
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
