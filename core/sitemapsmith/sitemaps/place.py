"""What a set on disk and a set on the web have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Any

from sitemapsmith.cleaning.dates import instant, readable
from sitemapsmith.errors import FileError
from sitemapsmith.protocol import EXTRA_MARK
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.web.robots import Robots

# Our own names, then other generators'.
USUAL_NAMES = (
    "sitemap_index.xml",
    "sitemap.xml",
    "sitemap.xml.gz",
    "sitemap-index.xml",
    "sitemap.txt",
    "wp-sitemap.xml",
    "sitemap_index.xml.gz",
    "sitemaps.xml",
    "sitemap/sitemap-index.xml",
    "sitemap/sitemap.xml",
)


@dataclass(frozen=True, slots=True)
class Member:
    """One file of a set."""

    name: str  # its path or its URL
    key: str  # the same however the file was reached
    url: str = ""  # where it is served, if that is known
    root_url: str = ""  # the same for the file at the top of its indexes
    lastmod: str = ""  # as its index has it
    indexes: tuple[str, ...] = ()  # the keys of those through which it was reached
    listed_at: tuple[str, int] | None = None  # a file and line, unless the user named it
    refusal: tuple[str, str] | None = None  # a code and a problem, if it must not be opened
    is_extra: bool = False  # whether its index has it with the `EXTRA_MARK`
    may_be_list: bool = False  # whether it may be the CSV or JSON Lines that `list` writes
    gzipped: bool | None = None  # unknown on the web, where a server may unzip on the way

    def child(self, shard: RawEntry, name: str, key: str, **more: Any) -> "Member":
        """The file that an entry of this index stands for."""
        return Member(
            name,
            key,
            lastmod=shard.lastmod,
            indexes=(*self.indexes, self.key),
            listed_at=(self.name, shard.line),
            is_extra=shard.comment == EXTRA_MARK,
            **more,
        )

    def is_listed_before(self, date: str) -> bool:
        """Whether its index dates it earlier. A year, month or day stands for the whole of it."""
        listed = readable(self.lastmod)
        if "T" in listed and "T" in date:
            return instant(listed) < instant(date)
        precision = min(len(self.lastmod), len("2026-05-01"))
        return "" < listed[:precision] < date[:precision]

    def fault(self, code: str, problem: str) -> FileError:
        """An error that points to the line where this file is listed."""
        return FileError(code, problem, *(self.listed_at or (self.name, 1)))


class Place(ABC):
    """Finds and opens the files of a set."""

    @abstractmethod
    def roots(self) -> list[Member]:
        """The files to start from."""

    @abstractmethod
    def children(self, index: Member, shards: Sequence[RawEntry]) -> Iterator[Member]:
        """The files that an index lists."""

    @abstractmethod
    def open(
        self, member: Member, max_bytes: int
    ) -> AbstractContextManager[tuple[Member, IO[bytes]]]:
        """A file's bytes, and the member as it turned out to be after any redirect."""

    def announced(self, site: str) -> Sequence[str]:
        """The URLs of the sitemaps that a site's robots.txt is known to name."""
        return []

    def robots(self, url: str) -> Robots | None:
        """The robots.txt that is known to govern the URL of one of the set's files."""
        return None

    def may_request(self, url: str) -> bool:
        """Whether a URL is on the site being checked. Local files are for the site they list."""
        return True

    def site(self, listed: str) -> str:
        """The origin that the set's URLs belong on, given the one that most of them are on."""
        return listed


def without_flat_twins(roots: Sequence[Member]) -> list[Member]:
    """Drop a `sitemap.xml` that stands beside a `sitemap_index.xml`: it holds the same URLs."""
    index = USUAL_NAMES[0]
    folders = [root.key.removesuffix(index) for root in roots if root.key.endswith(index)]
    twins = {folder + name for folder in folders for name in ("sitemap.xml", "sitemap.xml.gz")}
    return [root for root in roots if root.key not in twins]
