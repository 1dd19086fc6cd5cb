"""What a store holds before a run: which files are this set's, and which names are free."""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, groupby
from operator import attrgetter
from typing import Any

from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.errors import InputError
from sitemapsmith.options.file_names import Names
from sitemapsmith.publishing.index import INDEX_MARKER, IndexEntry, read_index
from sitemapsmith.storage.stores import Store
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.writing.serialiser import marker
from sitemapsmith.writing.shards import Shard

_START_BYTES = 4_096


class PublishedSet:
    """The files of a store that has been claimed, as the set with these `names` sees them."""

    def __init__(self, store: Store, names: Names) -> None:
        self.store = store
        self.names = names
        self.stamps = store.stamps()
        self.indexes = sorted(filter(names.is_index, self.stamps))
        self._markers: dict[str, str] = {}
        self._listed: dict[str, IndexEntry] = {}
        self.index_errors: list[InputError] = []
        for name in self.indexes:
            try:
                with store.open(name) as file:
                    self._listed.update(read_index(file, name))
            except InputError as error:
                self.index_errors.append(error)

    def listed(self) -> dict[str, IndexEntry]:
        """What the published indexes say, by file name as it is encoded in a URL."""
        return self._listed

    def count_urls(self, names: Sequence[str]) -> int:
        """The URLs in these published files and those that they list, whoever wrote them."""
        from sitemapsmith.sitemaps.published import count_urls

        return count_urls(self.store, names)

    def has(self, file: Shard) -> bool:
        """Whether the store has this XML already. Another gzip library gives other bytes."""
        if file.staged is None:
            return True
        if file.name not in self.stamps:
            return False
        if self.store.has_copy(file.name, file.staged):
            return True
        before = self.listed().get(path_reference(file.name))
        if before and before.digest not in ("", file.digest):  # this saves reading the file
            return False
        with suppress(InputError), self.store.open(file.name) as stored, reading(file.name):
            content: Any = unzipped(stored)[1] if file.name.endswith(".gz") else stored
            return hashlib.file_digest(content, "sha256").hexdigest() == file.digest
        return False

    def is_ours(self, name: str) -> bool:
        """Whether a published file has both the name and the marker of one of this set's."""
        if self.names.is_index(name):
            return self.marker_in(name) == INDEX_MARKER
        return bool(self.names.parse_shard(name)) and self.marker_in(name) == marker(self.names)

    def is_anothers(self, name: str) -> bool:
        """Whether a published file carries the marker of another set that shares the store."""
        return name in self.stamps and bool(self.marker_in(name)) and not self.is_ours(name)

    def marker_in(self, name: str) -> str:
        """The comment by which Sitemapsmith marked a published file, or ""."""
        if name not in self._markers:
            start = self.store.start_of(name, _START_BYTES)
            if start.startswith(b"\x1f\x8b"):
                with suppress(zlib.error):
                    start = zlib.decompressobj(wbits=31).decompress(start, _START_BYTES)
            found = re.search(rb"<!-- (sitemapsmith (shard|index).*?) -->", start)
            self._markers[name] = found[1].decode(errors="replace") if found else ""
        return self._markers[name]

    def free_numbers(
        self, section: str, start: int = 0, keep: Callable[[str], bool] = lambda name: False
    ) -> Iterator[int]:
        """Numbers for a section's shards that replace no other set's file, and none to `keep`."""
        for number in count(start):
            name = self.names.shard(section, number)
            if not (keep(name) or self.is_anothers(name)):
                yield number

    def numbered(self, shards: Iterable[Shard]) -> list[Shard]:
        """Sort shards by section, and name each section's in the order given."""
        by_section = attrgetter("section")
        return [
            replace(shard, name=self.names.shard(section, number))
            for section, its_shards in groupby(sorted(shards, key=by_section), by_section)
            for shard, number in zip(its_shards, self.free_numbers(section), strict=False)
        ]
