"""What a store holds before a run: whose each file is, what it lists, and which names are free."""

import hashlib
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, count
from typing import Any

from sitemapsmith.errors import InputError
from sitemapsmith.options.file_names import UNNUMBERED, Names
from sitemapsmith.publishing.index import INDEX_MARKER, IndexEntry, read_index
from sitemapsmith.storage.stores import Store
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.writing.serialiser import marker
from sitemapsmith.writing.shards import Shard

_HEAD_BYTES = 16_384
_MARKER = re.compile(rb"<!-- (sitemapsmith (shard|index|flat).*?) -->")
_XML_ROOT = re.compile(rb"<(?:\w+:)?(urlset|sitemapindex)[\s>/]")
_URL_LINE = re.compile(rb"\W*https?://", re.IGNORECASE)


class PublishedSet:
    """The files of a store, as the set with these `names` sees them.

    A set with a `flat_name` is that one file, and has no index.
    """

    def __init__(self, store: Store, names: Names, flat_name: str = "") -> None:
        self.store = store
        self.names = names
        self.flat_name = flat_name
        self.adopted: set[str] = set()  # files that are the set's, though they lack our marker
        self.hand_kept: set[str] = set()  # files that the index lists, and the user edits
        self.map: Callable[..., Iterable[Any]] = map  # to read many files; workers may replace it
        self.stamps = store.stamps()
        self.indexes = sorted(filter(names.is_index, self.stamps))
        self.index_errors: list[InputError] = []
        self._heads: dict[str, tuple[str, str]] = {}
        self._listings: dict[str, dict[str, IndexEntry]] = {}

    @cached_property
    def listed(self) -> dict[str, IndexEntry]:
        """What the set's published indexes say, by file name."""
        return dict(chain.from_iterable(self.listing(name).items() for name in self.indexes))

    def listing(self, name: str) -> dict[str, IndexEntry]:
        """What one published file lists, if it is an index, as far as it can be read."""
        if name not in self._listings:
            self._listings[name] = {}
            try:
                with self.store.open(name) as file:
                    self._listings[name].update(read_index(file, name))
            except InputError as error:
                self.index_errors.append(error)
        return self._listings[name]

    def has(self, file: Shard) -> bool:
        """Whether the store has this XML already. Another gzip library gives other bytes."""
        if file.staged is None:
            return True
        if file.name not in self.stamps:
            return False
        if self.store.has_copy(file.name, file.staged):
            return True
        if self.digest_of(file.name) not in ("", file.digest):  # this saves reading the file
            return False
        with suppress(InputError), self.store.open(file.name) as stored, reading(file.name):
            content: Any = unzipped(stored)[1] if file.name.endswith(".gz") else stored
            return hashlib.file_digest(content, "sha256").hexdigest() == file.digest
        return False

    def digest_of(self, name: str) -> str:
        """The digest that our published index gives for a file, or ""."""
        return self.listed[name].digest if name in self.listed else ""

    def marker_in(self, name: str) -> str:
        """The comment by which Sitemapsmith marked a published file, or ""."""
        return self._head(name)[0]

    def kind_of(self, name: str) -> str:
        """What a file starts as: "urlset", "sitemapindex", "text", "empty" or "other"."""
        return self._head(name)[1]

    def is_shard(self, name: str) -> bool:
        """Whether a published file has the marker of a shard, of this set or of another."""
        return self.marker_in(name).startswith("sitemapsmith shard")

    def is_ours(self, name: str) -> bool:
        """Whether a published file has the marker of this set, and a name that the set uses."""
        if self.names.is_index(name):
            return self.marker_in(name) == INDEX_MARKER
        fits = self.names.parse_shard(name) or name in self.listed
        return bool(fits) and self.marker_in(name) == marker(self.names)

    def is_the_sets(self, name: str) -> bool:
        """Whether a published file is ours or adopted, so that the set may replace or delete it."""
        return name in self.adopted or self.is_ours(name)

    def is_anothers(self, name: str) -> bool:
        """Whether a published file has the marker of another set that shares the store."""
        return name in self.stamps and bool(self.marker_in(name)) and not self.is_ours(name)

    def free_names(self, section: str) -> Iterator[tuple[int, str]]:
        """Numbers and names for a section's shards that replace no other set's file.

        A set that was taken over goes on counting as it did: from 0, from 1, or as Yoast does.
        """
        numbers: Iterable[int] = count(1 if self._lowest_number == 1 else 0)
        if self._lowest_number == UNNUMBERED:
            numbers = chain([UNNUMBERED if section else 1], count(2))
        named = ((number, self.names.shard(section, number)) for number in numbers)
        return ((number, name) for number, name in named if not self.is_anothers(name))

    @cached_property
    def _lowest_number(self) -> int:
        places = filter(None, map(self.names.parse_shard, self.listed))
        return min((number for _, number in places), default=0)

    def _head(self, name: str) -> tuple[str, str]:
        if name not in self._heads:
            head = self.store.start_of(name, _HEAD_BYTES)
            if head.startswith(b"\x1f\x8b"):
                with suppress(zlib.error):
                    head = zlib.decompressobj(wbits=31).decompress(head, _HEAD_BYTES)
            found = _MARKER.search(head)
            self._heads[name] = found[1].decode(errors="replace") if found else "", _kind(head)
        return self._heads[name]


def _kind(head: bytes) -> str:
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").strip()  # UTF-16 too
    if not head.strip():
        return "empty"
    if text.startswith(b"<") and (root := _XML_ROOT.search(text)):
        return root[1].decode()
    lines = [line for line in text.splitlines() if line.strip()]
    whole = lines if len(head) < _HEAD_BYTES else lines[:-1]
    return "text" if whole and all(map(_URL_LINE.match, whole)) else "other"
