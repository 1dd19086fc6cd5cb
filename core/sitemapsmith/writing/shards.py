"""Writes records into staged shards, and describes each with a small `Shard` record.

The publisher needs nothing but those records, so any process can write shards.
"""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from isal import isal_zlib

from sitemapsmith.cleaning.dates import newest
from sitemapsmith.entry import Records
from sitemapsmith.errors import InputError
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import MAX_NEWS
from sitemapsmith.writing.limits import Limits

_GZIP_LEVEL = 2
_BLOCK_BYTES = 262_144  # always the same, since gzip's output depends on how it is fed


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


def stage(data: bytes, folder: Path, name: str, *, urls: int = 0, lastmod: str = "") -> Shard:
    """Stage a file whose bytes are at hand, such as an index."""
    file = _StagedFile(folder, gzip=name.endswith(".gz"))
    file.write(data)
    file.urls, file.newest = urls, lastmod
    return file.finish(name)


class _StagedFile:
    """A file that is hashed and gzipped as it is written. The gzip names no file and no time."""

    def __init__(self, folder: Path, *, gzip: bool, section: str = "") -> None:
        self.section = section
        self.size = self.urls = self.articles = 0
        self.newest = ""
        # No other process or retried task will pick this name.
        self._path = folder / (os.urandom(12).hex() + (".gz" if gzip else ""))
        self._digest = hashlib.sha256()
        self._gzip = isal_zlib.compressobj(_GZIP_LEVEL, wbits=31) if gzip else None
        self._waiting = bytearray()

    def write(self, data: bytes) -> None:
        self.size += len(data)
        self._digest.update(data)
        self._waiting += data
        while len(self._waiting) >= _BLOCK_BYTES:
            self._save_block()

    def finish(self, name: str) -> Shard:
        return Shard(
            name=name,
            section=self.section,
            urls=self.urls,
            size=self._save_block(is_last=True),
            uncompressed_size=self.size,
            digest=self._digest.hexdigest(),
            newest=self.newest,
            staged=str(self._path),
        )

    def _save_block(self, *, is_last: bool = False) -> int:
        """Append one block to the file, and return the file's size."""
        block = self._waiting[:_BLOCK_BYTES]
        del self._waiting[:_BLOCK_BYTES]
        with self._path.open("ab") as file:
            file.write(self._gzip.compress(block) if self._gzip else block)
            if self._gzip and is_last:
                file.write(self._gzip.flush())
            return file.tell()


class ShardWriter:
    """Fills shards in `folder`, one section after another, and each until an entry doesn't fit.

    Given `flat_name`, it writes that one file.
    """

    def __init__(self, folder: Path, settings: WriteSettings, flat_name: str = "") -> None:
        self._folder = folder
        self._settings = settings
        self._flat_name = flat_name
        self._gzip = flat_name.endswith(".gz") if flat_name else settings.gzip
        self._limits = Limits(settings, flat_name)
        self._format = self._limits.format
        self._file: _StagedFile | None = None
        self._done: list[Shard] = []

    def add(self, records: Records, section: str = "") -> None:
        """Write records that passed `Limits`. Too many for the shard are split to find its end."""
        size = len(records.locs)
        if self._file and self._file.section != section:
            self._finish()
        if not size or self._append(self._file or self._start(section), records):
            return
        if size > 1:
            self.add(records.part(0, size // 2), section)
            self.add(records.part(size // 2), section)
        elif self._flat_name:
            raise InputError(
                f"the URLs do not fit in one file, which holds {self._settings.max_urls:,} "
                f"URLs, {self._settings.max_bytes:,} bytes or {MAX_NEWS:,} news articles; "
                "write to a folder to get an index and shards",
                code="flat-file-full",
            )
        else:
            self._finish()
            if not self._append(self._start(section), records):
                self._limits.check_all(records)  # it says why the record fits in no file

    def close(self) -> list[Shard]:
        """Finish the open shard, and hand over all that were written since the last call."""
        self._finish()
        done, self._done = self._done, []
        return done

    def _append(self, file: _StagedFile, records: Records) -> bool:
        """Add all the records, if they fit."""
        urls = file.urls + len(records.locs)
        articles = file.articles + len(records.news) - records.news.count(None)
        if urls > self._settings.max_urls or articles > MAX_NEWS:
            return False
        data = self._format.urls(records)
        if file.size + len(data) + len(self._format.tail) > self._settings.max_bytes:
            return False
        file.write(data)
        file.urls, file.articles = urls, articles
        file.newest = newest([file.newest, newest(records.lastmods)])
        return True

    def _start(self, section: str) -> _StagedFile:
        self._file = _StagedFile(self._folder, gzip=self._gzip, section=section)
        self._file.write(self._format.head)
        return self._file

    def _finish(self) -> None:
        if file := self._file:
            file.write(self._format.tail)
            self._done.append(file.finish(self._flat_name))
            self._file = None
