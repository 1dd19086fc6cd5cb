"""The options that say where rows come from, and how to read them."""

import codecs
from collections.abc import Sequence
from dataclasses import replace

from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import FILE, TEXT, TEXTS, URL, instance_of, one_of
from sitemapsmith.options.web import WebSettings

DB_VARIABLE = "SITEMAPSMITH_DB"


def _column_names(value: object) -> Sequence[str]:
    return value.split(",") if isinstance(value, str) else TEXTS.convert(value)


def _encoding(value: str) -> str:
    try:
        "".encode(value)  # `lookup` alone would accept codecs that give no text, such as "zip"
    except LookupError:
        raise ValueError from None
    return codecs.lookup(value).name


def _delimiter(value: str) -> str:
    character = "\t" if value in ("tab", r"\t") else TEXT.convert(value)
    if len(character) != 1 or character in '"\r\n':
        raise ValueError
    return character


_NAMES = replace(TEXTS, convert=_column_names, placeholder="NAMES", repeatable=False)
_ENCODING = replace(TEXT, description="a name such as cp1252 or utf-16", convert=_encoding)
_SHEET = replace(
    TEXT,
    description="a sheet's name or number",
    convert=lambda value: str(instance_of(str, int)(value)),
    annotation="str | int",
    schema={"type": ["string", "integer"]},
)
_DELIMITER = replace(TEXT, description='one character, or "tab"', convert=_delimiter)


class FileSettings(WebSettings):
    """Of `read_files`, and so of `write` and `sync`, whose input may be a URL."""

    not_offered = ("concurrency",)  # the files of a set are fetched one after another

    format = Option(
        one_of("list", "csv", "tsv", "json", "jsonl", "sitemap"),
        "Read the input as list, csv, tsv, json, jsonl or sitemap, whatever it looks like.",
    )
    delimiter = Option(
        _DELIMITER, 'The character between a table\'s cells, or "tab".', placeholder="CHARACTER"
    )
    encoding = Option(_ENCODING, "The encoding of text input.", "utf-8", placeholder="NAME")
    columns = Option(_NAMES, "A table's columns in order, such as loc,lastmod.")
    sheet = Option(
        _SHEET,
        "The sheet of a workbook to read, by its name or its number from 1. "
        "The default is the first visible sheet with a header that names a URL column.",
        placeholder="NAME",
    )

    @property
    def says_format(self) -> bool:
        """Whether the format of a text is given, as it is by a delimiter."""
        return bool(self.format or self.delimiter)

    def check(self) -> None:
        """Only a table has a delimiter."""
        super().check()
        if self.delimiter and self.format not in (None, "csv", "tsv"):
            raise FileSettings.delimiter.error(f"is for tables, not for the format {self.format}")


class QuerySettings(Settings):
    """Of `write` and `sync`, which pass them to `read_database`."""

    db = Option(URL, f"Read from this database, if not from ${DB_VARIABLE}.", secret=True)
    query = Option(TEXT, "The query whose rows are the entries.", placeholder="SQL")
    query_file = Option(FILE, "A file that holds the query, for SQL too long for a command line.")
