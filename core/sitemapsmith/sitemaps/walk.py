"""The one walker: from a file, a folder or a URL, through its indexes, to every shard."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias, Unpack

from sitemapsmith.cleaning.urls import folder_url, is_web_url
from sitemapsmith.errors import FileError, InputError
from sitemapsmith.messages import quoted
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.sitemaps.local import Copies, Disk
from sitemapsmith.sitemaps.place import Member, Place
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import MAX_READ_BYTES, SitemapReader

MAX_FILES = 100_000
MAX_NESTING = 5
_MAX_CHARACTERS = 16_000_000  # of the URLs and dates that a set's indexes list

# Faults in how files list each other. They cost no URL, since each file is still read once.
HARMLESS = ("index-nested", "index-loop", "shard-repeated")

_URL_OR_PATH = re.compile("https?://|/", re.IGNORECASE)

Report: TypeAlias = Callable[[FileError], object]
Skip: TypeAlias = Callable[[Member], bool]


def stop_unless_harmless(error: FileError) -> None:
    """End the walk at any fault that would lose URLs."""
    if error.code not in HARMLESS:
        raise error


class SetFile(NamedTuple):
    """A file that the walk holds open. Read its entries from `batches`, before the next file."""

    member: Member
    reader: SitemapReader
    batches: Iterator[list[RawEntry]]
    stream: IO[bytes]  # as it is stored

    def page_batches(self, report: Report = stop_unless_harmless) -> Iterator[list[RawEntry]]:
        """The batches, unless this is an index."""
        if self.reader.kind == "text":
            # An error message or an empty download must not be read as an empty list.
            first = next(self.batches, [])
            if any(_URL_OR_PATH.match(entry.loc) for entry in first):
                yield from chain([first], self.batches)
            elif first or self.reader.is_at_end:
                report(FileError("not-a-sitemap", "the file holds no URL", self.reader.name))
        elif not self.reader.is_index:
            yield from self.batches


def locate(
    target: str | os.PathLike[str],
    *,
    base_url: str | None = None,
    public_url: str | None = None,
    **web: Unpack[WebOptions],
) -> Place:
    """The place that a path, a URL or "-" for standard input names. Nothing is read yet."""
    base_url = base_url and folder_url(base_url, "base_url")
    public_url = public_url and folder_url(public_url, "public_url")
    if isinstance(target, str) and is_web_url(target):
        from sitemapsmith.sitemaps.remote import Website

        return Website(target, [url for url in (base_url, public_url) if url], **web)
    if target == "-":
        return Copies(Path("stdin"), sys.stdin.buffer)
    return Disk(Path(target), public_url=public_url)


def walk(
    place: Place,
    report: Report = stop_unless_harmless,
    *,
    max_bytes: int = MAX_READ_BYTES,
    skip: Skip = lambda _: False,
) -> Iterator[SetFile]:
    """Open each file once, and an index before the files that it lists.

    What is wrong with a file or with the links between files goes to `report`. Unless that raises,
    the walk goes on with the next file. A set that cannot be found at all raises `InputError`.
    `skip` is asked about each file that an index lists.
    """
    waiting, shards, visits = place.roots()[::-1], list[RawEntry](), _Visits(report)
    while waiting:
        member = waiting.pop()
        if (member.indexes and skip(member)) or not visits.is_first(member):
            continue
        try:
            if member.refusal:
                raise member.fault(*member.refusal)
            with place.open(member, max_bytes) as (member, stream):
                reader = SitemapReader(stream, member.name, max_bytes, report, member.may_be_list)
                if reader.is_index:
                    _check_nesting(member, report)
                batches = visits.batches(reader, shards)
                yield SetFile(member, reader, batches, stream)
                for _ in batches if reader.is_index else ():  # which the caller need not read
                    pass
        except FileError as error:
            if member.listed_at is None and error.code == "shard-missing":
                raise InputError(error.problem, code="sitemap-missing") from None
            report(error)
        if shards:
            waiting += reversed(list(place.children(member, shards)))
            shards.clear()


def page_batches(
    place: Place, report: Report = stop_unless_harmless, *, skip: Skip = lambda _: False
) -> Iterator[tuple[SitemapReader, list[RawEntry]]]:
    """The entries that a walk finds for pages, some hundreds at a time, with their reader."""
    for file in walk(place, report, skip=skip):
        for batch in file.page_batches(report):
            yield file.reader, batch


class _Visits:
    """What a walk has met so far."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._is_listed: dict[str, bool] = {}  # by each file's key: whether an index lists it
        self._files = self._characters = 0

    def is_first(self, member: Member) -> bool:
        """Whether a file is met for the first time."""
        was_listed = self._is_listed.get(member.key)
        if member.key in member.indexes:
            problem = f"{quoted(member.url)} is this index, or an index that lists it"
            self._report(member.fault("index-loop", problem))
        elif member.indexes and was_listed:
            self._report(member.fault("shard-repeated", f"{quoted(member.url)} is listed twice"))
        elif not was_listed:
            self._is_listed[member.key] = bool(member.indexes)
        return was_listed is None

    def batches(self, reader: SitemapReader, shards: list[RawEntry]) -> Iterator[list[RawEntry]]:
        """A file's entries, up to any fault. Those of an index are also added to `shards`."""
        try:
            for batch in reader.batches():
                for entry in batch if reader.is_index else ():
                    self._files += 1
                    self._characters += len(entry.loc) + len(entry.lastmod)
                    comment = entry.comment[:20]  # enough for a mark, in memory that is bounded
                    shards.append(RawEntry(entry.line, entry.loc, entry.lastmod, comment=comment))
                if shards and (self._files > MAX_FILES or self._characters > _MAX_CHARACTERS):
                    shards.clear()
                    limits = f"{MAX_FILES:,} files, or {_MAX_CHARACTERS:,} characters of URLs"
                    problem = f"the indexes list over {limits}"
                    raise FileError("file-unsafe", problem, reader.name, reader.line)
                yield batch
        except FileError as error:
            self._report(error)


def _check_nesting(index: Member, report: Report) -> None:
    if len(index.indexes) >= MAX_NESTING:
        raise index.fault("file-unsafe", f"indexes are nested over {MAX_NESTING} deep")
    if index.indexes:
        report(index.fault("index-nested", f"{quoted(index.url)} is itself an index"))
