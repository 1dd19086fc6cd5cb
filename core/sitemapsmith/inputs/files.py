"""Entries from files, standard input and sitemaps on the web, in the format that they show."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import IO, Any, Unpack

from sitemapsmith.cleaning.urls import is_web_url
from sitemapsmith.errors import ConfigError, FileError
from sitemapsmith.inputs.columns import Columns
from sitemapsmith.inputs.objects import array_batches, line_batches
from sitemapsmith.inputs.source import Batch, Source
from sitemapsmith.inputs.tables import table_batches
from sitemapsmith.messages import warn
from sitemapsmith.options.input import DB_VARIABLE, FileSettings, QuerySettings
from sitemapsmith.options.keywords import FileOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.reader import is_xml
from sitemapsmith.storage.streams import reading, text_pieces, unzipped, whole_lines

# How files that are not text begin.
_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods, and the older .xls
_SQLITE = b"SQLite format"

# A database's URL, even after a path has collapsed its "//", or libpq's and ODBC's key=value form.
_DATABASE = re.compile(r"\w://|\w\w:/\S*@|\b(password|pwd)\s*=", re.IGNORECASE)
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
    names = [os.fspath(path) for path in paths]
    for number, name in enumerate(names, 1):
        if _DATABASE.search(name) and not is_web_url(name) and not os.path.lexists(name):
            # The message does not repeat the name, which may hold a password anywhere.
            problem = f"input {number} is no file and no http(s) URL; give a database's URL as `db`"
            raise ConfigError(problem, code="input-unclear")
    return Files(names, settings)


def choose_source(inputs: Sequence[str], options: Mapping[str, Any]) -> Source:
    """The source that a command names: its input files, or else its query."""
    of_files = {name: options[name] for name in FileSettings.options if name in options}
    of_query = {name: options[name] for name in QuerySettings.options if name in options}
    if inputs:
        _warn_of_unused(of_query, "input files")
        return read_files(*inputs, **of_files)

    from sitemapsmith.inputs.database import read_database

    db = of_query.pop("db", None) or os.environ.get(DB_VARIABLE)
    if not db:
        raise QuerySettings.db.error(f"or ${DB_VARIABLE} must name the database to query")
    _warn_of_unused(of_files, "a query")
    return read_database(db, **of_query)


class Files(Source):
    """Files that are read one after another."""

    def __init__(self, paths: Sequence[str], settings: FileSettings) -> None:
        self.paths = paths
        self.bytes_read = 0
        self._settings = settings
        self._used_options = {"format"}

    def batches(self) -> Iterator[Batch]:
        """Read each file in turn, and then name the options that none of them had a use for."""
        self.bytes_read = 0
        for path in self.paths:
            if is_web_url(path) or os.path.isdir(path):  # noqa: PTH112 - it never raises
                yield from self._read_set(path)
            else:
                yield from self._read_file(path)
        _warn_of_unused(self._settings.given.keys() - self._used_options, "these inputs")

    def _read_set(self, where: str) -> Iterator[Batch]:
        from sitemapsmith.inputs.sitemaps import set_batches

        if self._settings.format not in (None, "sitemap"):
            raise FileSettings.format.error("must be sitemap for a URL or a folder")
        if is_web_url(where):
            self._used_options.update(WebSettings.options)
        return set_batches(where, **self._settings.given_for(WebSettings))

    def _read_file(self, path: str) -> Iterator[Batch]:
        name, before = "stdin" if path == "-" else path, self.bytes_read
        with reading(name), ExitStack() as stack:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            for batch in self._file_batches(file, name, stack):
                with suppress(OSError):  # a pipe has no position
                    self.bytes_read = before + file.tell()
                yield batch

    def _file_batches(self, file: IO[bytes], name: str, stack: ExitStack) -> Iterator[Batch]:
        """The readers of rarer formats are imported when they are needed, for a quick start."""
        settings = self._settings
        head, stream = unzipped(file)
        if settings.format == "sitemap" or (not settings.says_format and is_xml(head)):
            from sitemapsmith.inputs.sitemaps import sitemap_batches

            return sitemap_batches(stream, name)
        if not settings.format and head.startswith(_PARQUET):
            from sitemapsmith.inputs.frames import parquet_batches

            return parquet_batches(_seekable(file, head, stream, stack), name)
        if not settings.format and head.startswith(_WORKBOOKS):
            from sitemapsmith.inputs.workbooks import workbook_batches

            self._used_options |= {"sheet", "columns"}
            return workbook_batches(_seekable(file, head, stream, stack), name, settings)
        if not settings.format and head.startswith(_SQLITE):
            problem = f"this is a database; pass `db='sqlite:///{name}'` and `query`"
            raise FileError("format-unsupported", problem, name)
        return self._text_batches(stream, name)

    def _text_batches(self, stream: IO[bytes], name: str) -> Iterator[Batch]:
        settings = self._settings
        self._used_options.add("encoding")
        rest = text_pieces(stream, name, settings.encoding)
        _, top = first = next(rest)
        pieces, guess = chain([first], rest), not settings.says_format
        if settings.format == "json" or (guess and _JSON_ARRAY.match(top)):
            return array_batches((text for _, text in pieces), name)
        blocks = whole_lines(pieces, name)
        if settings.format == "jsonl" or (guess and _JSON_OBJECT_NEAR_TOP.match(top)):
            return line_batches(blocks, name)
        self._used_options |= {"delimiter", "columns"}
        return table_batches(blocks, name, settings)


def _seekable(file: IO[bytes], head: bytes, stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
    """Some formats are read from their end, so a pipe or a gzipped file is copied first."""
    if file.seekable():
        position = file.tell()
        file.seek(0)
        if file.read(len(head)) == head:
            return file
        file.seek(position)
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 - the stack closes it
    shutil.copyfileobj(stream, copy)
    return copy


def _warn_of_unused(options: Iterable[str], subject: str) -> None:
    """A login from the environment may be meant for another command, so it is not named."""
    for name in sorted(options):
        if name != "auth" or WebSettings.auth.variable not in os.environ:
            warn("option-unused", f"`{name}` has no effect on {subject}")
