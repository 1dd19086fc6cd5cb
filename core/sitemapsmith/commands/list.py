"""`list`: the entries of anyone's sitemaps, as they are written."""

import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import IO, Unpack

from sitemapsmith.options.commands import ListSettings
from sitemapsmith.options.keywords import ListOptions
from sitemapsmith.sitemaps.entries import Selection
from sitemapsmith.sitemaps.lists import FORMATS
from sitemapsmith.storage.side_files import side_file


@dataclass(frozen=True, slots=True, kw_only=True)
class ListResult:
    """How much was listed, how many shards `since` skipped, and the faults that were gone past."""

    urls: int
    files: int
    old_shards: int
    errors: tuple[str, ...]


def list_sitemap(
    where: str | os.PathLike[str],
    destination: str | os.PathLike[str] | IO[bytes],
    **options: Unpack[ListOptions],
) -> ListResult:
    """Write the entries of a file, a folder, a sitemap's URL or a site's to a file or a stream.

    The destination "-" is standard output. Without a `format`, a file's suffix decides.
    The other options are those of `read_sitemap`.
    """
    settings = ListSettings(**options)
    selection = Selection(where, settings)
    chosen = settings.format or _format_of(destination)
    start, lines = FORMATS[chosen]
    urls = 0
    files: set[str] = set()
    with ExitStack() as stack:
        if destination == "-":
            destination = sys.stdout.buffer
            stack.callback(destination.flush)
        elif isinstance(destination, str | os.PathLike):
            file = side_file(destination, "destination", start, others=[where])
            destination = stack.enter_context(file)
        batches = selection.batches()
        first = list(islice(batches, 1))  # before the header, in case there is no sitemap
        if chosen == "csv":
            destination.write(start)
        for reader, entries in chain(first, batches):
            entries = [entry for entry in entries if entry.loc]
            destination.write(lines(entries, reader.name))
            urls += len(entries)
            files.add(reader.name)
    errors = tuple(str(error) for error in selection.errors)
    return ListResult(urls=urls, files=len(files), old_shards=selection.old_shards, errors=errors)


def _format_of(destination: object) -> str:
    suffix = Path(destination).suffix if isinstance(destination, str | os.PathLike) else ""
    return {".csv": "csv", ".jsonl": "jsonl"}.get(suffix.lower(), "txt")
