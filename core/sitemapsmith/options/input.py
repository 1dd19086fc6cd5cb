"""The options that say where rows come from, and how to read them."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import FILE, TEXT, TEXTS, URL, Kind, instance_of, one_of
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


def _parameters(value: object) -> Mapping[str, object]:
    parameters = dict(instance_of(Mapping)(value))
    if not all(isinstance(name, str) and name.isidentifier() for name in parameters):
        raise ValueError
    return parameters


_PARAMETERS = Kind(
    "a mapping of names, such as site for :site, to values",
    _parameters,
    "Mapping[str, object]",
    {"type": "object"},
    "NAME=VALUE",
    repeatable=True,
)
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
    """The options of `read_files`, and so of `write` and `sync`. An input may be a URL."""

    not_offered = ("concurrency",)  # the files of a set are fetched one after another

    format = Option(
        one_of("list", "csv", "tsv", "json", "jsonl", "sitemap"),
        "Read the input as list, csv, tsv, json, jsonl or sitemap, whatever it looks like.",
    )
    delimiter = Option(
        _DELIMITER, 'The character between a table\'s cells, or "tab".', placeholder="CHARACTER"
    )
    encoding = Option(
        _ENCODING, "The encoding of text that has no byte order mark.", "utf-8", placeholder="NAME"
    )
    columns = Option(_NAMES, "A table's columns in order, such as loc,lastmod.")
    sheet = Option(
        _SHEET,
        "The sheet of a workbook to read, by its name or its number from 1. "
        "The default is the first visible sheet with a header that names a URL column.",
        placeholder="NAME",
    )

    @property
    def says_format(self) -> bool:
        """Whether the user has said what the format is. A delimiter says that it is a table."""
        return bool(self.format or self.delimiter)

    def check(self) -> None:
        """Only a table has a delimiter."""
        super().check()
        if self.delimiter and self.format not in (None, "csv", "tsv"):
            raise FileSettings.delimiter.error(f"is for tables, not for the format {self.format}")


class QuerySettings(Settings):
    """The options of `read_database`, and so of `write` and `sync`."""

    db = Option(URL, f"The database's URL. The default is ${DB_VARIABLE}.", secret=True)
    query = Option(TEXT, "The query whose rows are the entries.", placeholder="SQL")
    query_file = Option(FILE, "A file that holds the query, for SQL too long for a command line.")
    params = Option(_PARAMETERS, "The value to bind to :NAME in the query.", secret=True)
