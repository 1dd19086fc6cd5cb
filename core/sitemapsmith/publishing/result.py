"""What a run did to the published files."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

FileKind: TypeAlias = Literal["sitemap", "index", "robots", "stylesheet"]


@dataclass(frozen=True, slots=True, kw_only=True)
class PublishedFile:
    """One file of the set. An index counts shards as its `urls`; a removed file has no figures."""

    name: str
    kind: FileKind
    status: Literal["written", "kept", "removed"]
    urls: int = 0
    size: int = 0
    uncompressed_size: int = 0
    lastmod: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class WriteResult:
    """The published set. `submit` holds the URLs to give to search engines, usually one."""

    urls: int
    files: tuple[PublishedFile, ...]
    submit: tuple[str, ...]
    skipped: int = 0
    duplicates: int = 0
    dropped: int = 0  # invalid images, videos and links of pages that are listed without them
