"""The one walker: from a file, a folder or a URL, through its indexes, to every shard."""

import os
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, TypeAlias, Unpack

from sitemapsmith.cleaning.urls import folder_url
from sitemapsmith.errors import FileError, InputError
from sitemapsmith.messages import quoted
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.sitemaps.local import Copies, Disk
from sitemapsmith.sitemaps.place import EXTRA_MARK, Member, Place
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import MAX_READ_BYTES, SitemapReader

MAX_FILES = 100_000
MAX_NESTING = 5
_MAX_LISTED_CHARACTERS = 16_000_000

# Faults in how files list each other. They cost no URL, since each file is still read once.
HARMLESS = ("index-nested", "index-loop", "shard-repeated")

_URL_OR_PATH = re.compile("https?://|/", re.IGNORECASE)

Report: TypeAlias = Callable[[FileError], object]
Skip: TypeAlias = Callable[[Member], bool]


def stop_unless_harmless(error: FileError) -> None:
    """End the walk at any fault that would lose URLs."""
    if error.code not in HARMLESS:
        raise error


@dataclass(frozen=True, slots=True)
class SetFile:
    """A file that the walk holds open. Read its entries from `batches`, before the next file."""

    member: Member
    reader: SitemapReader
    batches: Iterator[list[RawEntry]]
    stream: IO[bytes]  # as it is stored

    def page_batches(self, report: Report = stop_unless_harmless) -> Iterator[list[RawEntry]]:
        """The batches, unless this is an index."""
        batches = filter(None, self.batches)
        if self.reader.kind == "text":
            # An error message or an empty download must not be read as an empty list.
            first = next(batches, [])
            if any(_URL_OR_PATH.match(entry.loc) for entry in first):
                yield from chain([first], batches)
            elif first or self.reader.is_at_end:
                report(FileError("not-a-sitemap", "the file holds no URL", self.reader.name))
        elif not self.reader.is_index:
            yield from batches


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
    if isinstance(target, str) and re.match("https?://", target, re.IGNORECASE):
        from sitemapsmith.sitemaps.remote import Website

        return Website(target, [url for url in (base_url, public_url) if url], **web)
    if target == "-":
        return Copies(Path("stdin"), sys.stdin.buffer)
    return Disk(Path(target), public_url)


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
    walker = _Walker(place, report, max_bytes, skip)
    for root in place.roots():
        yield from walker.visit(root, ())


def page_batches(
    place: Place, report: Report = stop_unless_harmless, *, skip: Skip = lambda _: False
) -> Iterator[tuple[SitemapReader, list[RawEntry]]]:
    """The entries that a walk finds for pages, some hundreds at a time, with their reader."""
    for file in walk(place, report, skip=skip):
        for batch in file.page_batches(report):
            yield file.reader, batch


@dataclass
class _Walker:
    place: Place
    report: Report
    max_bytes: int
    skip: Skip
    seen: set[str] = field(default_factory=set)  # the keys of files
    listed: set[str] = field(default_factory=set)  # and of those among them that an index lists
    files: int = 0
    characters: int = 0

    def visit(self, member: Member, indexes: tuple[str, ...]) -> Iterator[SetFile]:
        """Open a file, which was reached through `indexes`, and then what it lists."""
        if not self._is_new(member, indexes):
            return
        shards: list[RawEntry] = []
        try:
            if member.refusal:
                raise member.fault(*member.refusal)
            with self.place.open(member, self.max_bytes) as (member, stream):
                reader = SitemapReader(
                    stream,
                    member.name,
                    max_bytes=self.max_bytes,
                    on_stray=self.report,
                    may_be_list=member.may_be_list,
                )
                batches = self._batches(reader, shards)
                if reader.is_index:
                    self._check_nesting(member, len(indexes))
                yield SetFile(member, reader, batches, stream)
                for _ in batches if reader.is_index else ():  # which the caller need not read
                    pass
        except FileError as error:
            if member.listed_at is None and error.code == "shard-missing":
                raise InputError(error.problem, code="sitemap-missing") from None
            self.report(error)
        for child in self.place.children(member, shards) if shards else ():
            if not self.skip(child):
                yield from self.visit(child, (*indexes, member.key))

    def _is_new(self, member: Member, indexes: tuple[str, ...]) -> bool:
        if member.key in indexes:
            problem = f"{quoted(member.url)} is this index, or an index that lists it"
            self.report(member.fault("index-loop", problem))
        elif indexes and member.key in self.listed:
            self.report(member.fault("shard-repeated", f"{quoted(member.url)} is listed twice"))
        elif indexes:
            self.listed.add(member.key)
        is_new = member.key not in self.seen
        self.seen.add(member.key)
        return is_new

    def _check_nesting(self, index: Member, depth: int) -> None:
        if depth >= MAX_NESTING:
            raise index.fault("file-unsafe", f"indexes are nested over {MAX_NESTING} deep")
        if depth:
            self.report(index.fault("index-nested", f"{quoted(index.url)} is itself an index"))

    def _batches(self, reader: SitemapReader, shards: list[RawEntry]) -> Iterator[list[RawEntry]]:
        """A file's entries, up to any fault. Those of an index are also added to `shards`."""
        try:
            for batch in reader.batches():
                if reader.is_index:
                    self._count(batch, reader, shards)
                    shards.extend(map(_without_markup, batch))
                yield batch
        except FileError as error:
            self.report(error)

    def _count(self, batch: list[RawEntry], reader: SitemapReader, shards: list[RawEntry]) -> None:
        self.files += len(batch)
        self.characters += sum(len(shard.loc) + len(shard.lastmod) for shard in batch)
        if self.files > MAX_FILES or self.characters > _MAX_LISTED_CHARACTERS:
            shards.clear()
            problem = (
                f"the indexes list over {MAX_FILES:,} files, "
                f"or {_MAX_LISTED_CHARACTERS:,} characters of URLs"
            )
            raise FileError("file-unsafe", problem, reader.name, reader.line)


def _without_markup(shard: RawEntry) -> RawEntry:
    """Only what is needed of an index's entry while its other shards are read."""
    mark = EXTRA_MARK if shard.comment == EXTRA_MARK else ""
    return RawEntry(shard.line, shard.loc, shard.lastmod, comment=mark)
