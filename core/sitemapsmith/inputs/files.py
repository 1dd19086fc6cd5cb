"""Entries from files, standard input and sitemaps on the web, in the format that they show."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Unpack

from sitemapsmith.errors import FileError
from sitemapsmith.inputs.columns import Columns
from sitemapsmith.inputs.json_text import array_batches, line_batches
from sitemapsmith.inputs.source import Batch, Remark, Rows, Source
from sitemapsmith.inputs.tables import table_batches
from sitemapsmith.options.input import FileSettings
from sitemapsmith.options.keywords import FileOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.reader import is_xml
from sitemapsmith.storage.streams import reading, unzipped
from sitemapsmith.storage.text import text_pieces, whole_lines

# How files that are not text begin.
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods, and the older .xls
_SQLITE = b"SQLite format"

_URL = re.compile("https?://", re.IGNORECASE)
_JSON_ARRAY = re.compile(r'\s*\[\s*[{"\[\]]')
_JSON_OBJECT_NEAR_TOP = re.compile(r'(?:.*\n){0,5}?\s*\{\s*("|$)', re.MULTILINE)


def read_files(
    *paths: str | os.PathLike[str],
    **options: Unpack[FileOptions],
) -> "Files":
    """The entries in lists of URLs, tables, JSON, Parquet, workbooks, sitemaps or feeds.

    The path "-" is standard input, and a URL or a folder is read as a set of sitemaps. `format`
    and `delimiter` overrule what the content suggests. `columns` names a table's columns in order,
    where it has no header that does. Nothing is read until the result is iterated or written.
    """
    settings = FileSettings(**options)
    if settings.columns and (problem := Columns(settings.columns, nested=False).problem):
        raise FileSettings.columns.error(f"is wrong: {problem}")
    return Files([os.fspath(path) for path in paths], settings)


class Files(Source):
    """Files that are read one after another."""

    def __init__(self, paths: Sequence[str], settings: FileSettings) -> None:
        self.paths = paths
        self.bytes_read = 0
        self._settings = settings

    def batches(self) -> Iterator[Batch]:
        """Read each file in turn."""
        self.bytes_read = 0
        for path in self.paths:
            if _URL.match(path) or os.path.isdir(path):  # noqa: PTH112 - it never raises
                yield from self._read_set(path)
            else:
                yield from self._read(path)

    def _read_set(self, where: str) -> Iterator[Batch]:
        from sitemapsmith.inputs.sitemaps import set_batches

        if self._settings.format not in (None, "sitemap"):
            raise FileSettings.format.error("must be sitemap for a URL or a folder")
        batches = set_batches(where, **self._settings.given_for(WebSettings))
        return chain(_remark_on_sheet(where, self._settings), batches)

    def _read(self, path: str) -> Iterator[Batch]:
        name, before = "stdin" if path == "-" else path, self.bytes_read
        with (
            reading(name),
            nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file,
        ):
            for batch in _file_batches(file, name, self._settings):
                with suppress(OSError):  # a pipe has no position
                    self.bytes_read = before + file.tell()
                yield batch


def _file_batches(file: IO[bytes], name: str, settings: FileSettings) -> Iterator[Batch]:
    """The readers of rarer formats are imported when they are needed, for a quick start."""
    head, stream = unzipped(file)
    if settings.format or not head.startswith(_WORKBOOKS):
        yield from _remark_on_sheet(name, settings)
    if settings.format == "sitemap" or (not settings.says_format and is_xml(head)):
        from sitemapsmith.inputs.sitemaps import sitemap_batches

        yield from sitemap_batches(stream, name)
    elif settings.format or not head.startswith((_PARQUET, *_WORKBOOKS, _SQLITE)):
        yield from _text_batches(stream, name, settings)
    elif head.startswith(_SQLITE):
        problem = "this is a database; pass " + f"`db='sqlite:///{name}'`" + " and "
        raise FileError("format-unsupported", problem + "`query`", name)
    else:
        from sitemapsmith.inputs.frames import parquet_batches
        from sitemapsmith.inputs.workbooks import workbook_batches

        with _seekable(file, head, stream) as whole:
            if head.startswith(_PARQUET):
                yield from parquet_batches(whole, name)
            else:
                yield from workbook_batches(whole, name, settings)


def _remark_on_sheet(name: str, settings: FileSettings) -> Iterator[Batch]:
    """Only a remark, since the sheet may be meant for another of the inputs."""
    if settings.sheet is not None:
        text = f"{name}: ignored `sheet`, since this is not read as a workbook"
        yield Rows(f"{name}:", [(1, Remark(text))])


def _text_batches(stream: IO[bytes], name: str, settings: FileSettings) -> Iterator[Batch]:
    rest = text_pieces(stream, name, settings.encoding)
    _, top = first = next(rest)
    pieces, guess = chain([first], rest), not settings.says_format
    if settings.format == "json" or (guess and _JSON_ARRAY.match(top)):
        return array_batches((text for _, text in pieces), name)
    blocks = whole_lines(pieces, name)
    if settings.format == "jsonl" or (guess and _JSON_OBJECT_NEAR_TOP.match(top)):
        return line_batches(blocks, name)
    return table_batches(blocks, name, settings)


@contextmanager
def _seekable(file: IO[bytes], head: bytes, stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Some formats are read from their end, so a pipe or a gzipped file is copied first."""
    if file.seekable():
        position = file.tell()
        file.seek(0)
        if file.read(len(head)) == head:
            yield file
            return
        file.seek(position)
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        yield copy
