"""The set that a folder or a bucket holds now, ours or another tool's."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import IO, Protocol
from urllib.parse import unquote

from sitemapsmith.messages import quoted
from sitemapsmith.sitemaps.place import Member, Place
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.walk import walk


class Readable(Protocol):
    """What reading needs of a `Store`."""

    def stamps(self) -> Mapping[str, str]:
        """Something for each file's name."""

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Read a file."""


class Published(Place):
    """The files with these `names` in a store, and the files beside them that they list."""

    def __init__(self, store: Readable, names: Sequence[str]) -> None:
        self._store = store
        self._present = store.stamps()
        self._names = names

    def roots(self) -> list[Member]:
        """Those of the named files that exist, which may be none."""
        return [Member(name, name) for name in self._names if name in self._present]

    def children(self, index: Member, shards: Sequence[RawEntry]) -> Iterator[Member]:
        """A store has no folders, so only the last part of a URL counts."""
        for shard in shards:
            name = unquote(shard.loc.rpartition("/")[2])
            missing = ("shard-missing", f"{quoted(shard.loc)} is listed, but is not there")
            yield index.child(shard, name, name, refusal=None if name in self._present else missing)

    @contextmanager
    def open(self, member: Member, max_bytes: int) -> Iterator[tuple[Member, IO[bytes]]]:
        """The file, open."""
        with self._store.open(member.name) as stream:
            yield member, stream


def count_urls(store: Readable, names: Sequence[str]) -> int:
    """The URLs in the published set that starts at these files, as far as it can be read."""
    files = walk(Published(store, names), report=lambda _: None)
    return sum(len(batch) for file in files if not file.reader.is_index for batch in file.batches)
