"""The index: what it says of each shard, and how that date follows from the published one."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

from sitemapsmith.cleaning.dates import instant, newest, not_after, readable, w3c
from sitemapsmith.cleaning.urls import Scope, path_reference
from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import EXTRA_MARK, MAX_BYTES, MAX_LOC_LENGTH
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.writing.serialiser import SitemapIndex
from sitemapsmith.writing.shards import Shard, stage

INDEX_MARKER = "sitemapsmith index, format 1"
_DIGEST = "sha256:"
_CLOCK_SLACK = timedelta(days=1)


class IndexEntry(NamedTuple):
    """What a published index says of one file. Another tool's index gives no digest."""

    lastmod: str
    digest: str
    folder: str  # the URL that it was served under


def read_index(file: IO[bytes], name: str) -> Iterator[tuple[str, IndexEntry]]:
    """What a published index lists of its own set, by file name."""
    reader = SitemapReader(file, name, max_bytes=2 * MAX_BYTES)
    for shard in reader if reader.is_index else ():
        digest = shard.comment.removeprefix(_DIGEST) if shard.comment.startswith(_DIGEST) else ""
        folder, slash, file_name = shard.loc.rpartition("/")
        if shard.comment != EXTRA_MARK:
            yield unquote(file_name), IndexEntry(readable(shard.lastmod), digest, folder + slash)


def next_date(
    shard: Shard, before: IndexEntry | None, now: datetime, *, kept: bool, exists: bool
) -> str:
    """A shard's date, given what the published index said of it.

    It never moves back, unless it lies in the future by more than two clocks might differ.
    """
    own = not_after(shard.newest, now)
    if before is None or not before.lastmod:
        return own or w3c(now)
    if instant(before.lastmod) - now > (_CLOCK_SLACK if before.digest else timedelta()):
        return w3c(now)
    # The digest shows whether a killed run replaced the shard, and what a deleted one held.
    if (before.digest == shard.digest and (kept or not exists)) or (kept and not before.digest):
        return before.lastmod
    if own and instant(own) > instant(before.lastmod):
        return own
    return newest([before.lastmod, w3c(now)])


def stage_indexes(
    shards: Sequence[Shard],
    public_url: str,
    settings: WriteSettings,
    folder: Path,
    extra_urls: Iterable[str],
    closing: bytes,
) -> list[Shard]:
    """Stage as many indexes as the shards and `extra_urls` need. `closing` ends the first."""
    entries = {}
    for shard in shards:
        loc = public_url + path_reference(shard.name)
        if len(loc) > MAX_LOC_LENGTH:
            problem = f"the URL of {shard.name} is too long; shorten `public_url`"
            raise ConfigError(problem, code="url-length")
        entries[loc] = shard.newest, _DIGEST + shard.digest
    for loc in extra_urls:
        if loc.startswith(public_url) and settings.names.is_index(unquote(loc[len(public_url) :])):
            problem = f"`extra_sitemaps` names {loc}, which is the index itself; leave that out"
            raise ConfigError(problem, code="option-invalid")
        entries.setdefault(loc, ("", EXTRA_MARK))

    document = SitemapIndex(INDEX_MARKER, settings.stylesheet_url)
    room = MAX_BYTES - len(document.head) - len(document.tail) - len(closing)
    groups: list[list[tuple[bytes, str]]] = []
    left = 0
    for loc, (lastmod, comment) in entries.items():
        line = document.sitemap(loc, lastmod, comment)
        if len(line) > left or len(groups[-1]) == settings.max_shards:
            groups.append([])
            left = room
        groups[-1].append((line, lastmod))
        left -= len(line)
    indexes = []
    for number, group in enumerate(groups):
        lines, dates = zip(*group, strict=True)
        data = b"".join((document.head, *lines, document.tail, b"" if number else closing))
        name = settings.names.index(number)
        indexes.append(stage(data, folder, name, urls=len(lines), lastmod=newest(dates)))
    return indexes


def extra_url(given: str, base_url: str) -> str:
    """The URL of another sitemap for the index to list. A path starts from the base URL."""
    with as_config_error("`extra_sitemaps`"):
        return Scope(base_url).link(given)
