"""The three formats that `list` writes, and how they are read again: txt, csv and jsonl."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote

from sitemapsmith.errors import FileError
from sitemapsmith.masking import holds_secret, masked
from sitemapsmith.sitemaps.forms import EXTENSIONS, PLAIN_FIELDS
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.storage.spreadsheet import csv_lines, unguarded
from sitemapsmith.storage.streams import MAX_LINE

Blocks: TypeAlias = Iterator[tuple[int, str]]  # whole lines, with the number of the first

_BATCH_ROWS = 500
_LINES_TO_JUDGE = 20
# These are not compiled here, since that would slow the start of every command that reads XML.
_CONTROL = r"[\x00-\x1f\x7f-\x9f\u2028\u2029]"
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]"
_OUR_HEADER = r'(?:^|[,;\t])"?loc"?(?:[,;\t]|$)'
_HEADER = r"(?i)(?!https?:|[/#]).*[,;\t]"
# A URL may hold a comma or a semicolon, so alone that does not make a line the row of a table.
_ROW = r'\S\t+\S|^"|[,;](?:\s|"|\d{4}-\d\d-\d\d(?:[T ,;]|$))|^(?!https?:|/).*[,;]https?://'
_decode = json.JSONDecoder(parse_int=str, parse_float=str).decode  # numbers stay as written


class Format(NamedTuple):
    """How a file of one format starts, and how a batch of entries is written in it."""

    start: bytes
    lines: Callable[[list[RawEntry], str], bytes]  # given the name of the entries' sitemap


def _txt_lines(entries: list[RawEntry], _sitemap: str) -> bytes:
    """Only what would break a line or steer a terminal is encoded."""
    locs = [entry.loc for entry in entries]
    if not "".join(locs).isprintable():
        locs = [re.sub(_CONTROL, lambda found: quote(found[0]), loc) for loc in locs]
    return masked("\n".join([*locs, ""])).encode()


def _csv_lines(entries: list[RawEntry], sitemap: str) -> bytes:
    rows = [(e.loc, e.lastmod, e.changefreq, e.priority, *_json_cells(e), sitemap) for e in entries]
    has_secret = holds_secret(" ".join(chain(*rows)))
    return csv_lines([tuple(map(masked, row)) for row in rows] if has_secret else rows)


def _json_cells(entry: RawEntry) -> list[str]:
    if not entry.extensions:
        return [""] * len(EXTENSIONS)
    values = entry.written()
    return [_cell_json(values[name]) if name in values else "" for name in EXTENSIONS.values()]


_cell_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def _jsonl_lines(entries: list[RawEntry], sitemap: str) -> bytes:
    lines = [json.dumps(entry.written() | {"file": sitemap}) for entry in entries]
    return masked("\n".join([*lines, ""])).encode()


FORMATS = {
    "txt": Format(b"http", _txt_lines),
    "csv": Format(csv_lines([(*PLAIN_FIELDS, *EXTENSIONS.values(), "file")]), _csv_lines),
    "jsonl": Format(b'{"loc"', _jsonl_lines),
}


def format_of(top: str, name: str) -> str:
    """The format of a text that starts with `top`: one of `FORMATS`, or else "table"."""
    lines = list(islice(filter(None, map(str.strip, top.split("\n"))), _LINES_TO_JUDGE))
    if not lines:
        return "txt"
    if lines[0].startswith("{"):
        return "jsonl"
    if re.search(_OUR_HEADER, lines[0]) and "://" not in lines[0]:
        return "csv"
    is_named_table = name.lower().removesuffix(".gz").endswith((".csv", ".tsv"))
    if is_named_table or re.match(_HEADER, lines[0]):
        rows = [line for line in lines[1:] or lines if re.search("[,;\t]", line)]
    else:
        rows = [line for line in lines if re.search(_ROW, line)]
    return "table" if 2 * len(rows) >= len(lines) else "txt"


def read_list(blocks: Blocks, format: str, name: str) -> Iterator[list[RawEntry]]:
    """The entries in a file of one of `FORMATS`, some hundreds at a time."""
    if format == "txt":
        entries = (RawEntry(number, line) for number, line in _lines(blocks))
    else:
        records = _csv_records(blocks, name) if format == "csv" else _lines(blocks)
        entries = (_entry(record, name, number) for number, record in records)
    while batch := list(islice(entries, _BATCH_ROWS)):
        yield batch


def _lines(blocks: Blocks) -> Iterator[tuple[int, str]]:
    for first, block in blocks:
        if not block.isspace():
            lines = enumerate(map(str.strip, block.split("\n")), first)
            yield from ((number, line) for number, line in lines if line)


def _csv_records(blocks: Blocks, name: str) -> Iterator[tuple[int, dict[str, str]]]:
    """A spreadsheet may have saved the file with other columns, or with another delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # a cell may hold 1,000 images
    lines = chain.from_iterable(io.StringIO(block) for _, block in blocks)
    skipped, header = next((at, line) for at, line in enumerate(lines) if line.strip())
    rows = csv.reader(chain([header], lines), delimiter=max(",;\t", key=header.count), strict=True)
    try:
        columns = [column.strip() for column in next(rows)]
        for row in filter(any, rows):
            if len(row) != len(columns):
                raise csv.Error(f"the row has {len(row)} cells, and the header {len(columns)}")
            yield skipped + rows.line_num, dict(zip(columns, map(unguarded, row), strict=True))
    except csv.Error as error:
        problem = f"the CSV is damaged ({error}); make it again with list"
        raise FileError("file-unreadable", problem, name, skipped + rows.line_num) from None


def _entry(record: str | dict[str, str], name: str, line: int) -> RawEntry:
    """The entry in a line of JSON, or in a row of cells whose extensions are JSON."""
    try:
        fields = _decode(record) if isinstance(record, str) else record
        if "change" in fields:
            raise ValueError("a change list is no list of entries")
        plain = [fields["loc"], *(fields.get(field) or "" for field in PLAIN_FIELDS[1:])]
        if re.search(_NOT_IN_XML, "".join(plain)):
            raise ValueError("no sitemap can hold this")
        loc, lastmod, changefreq, priority = map(str.strip, plain)
        extensions = {
            element: _extension(element, _decode(value) if isinstance(value, str) else value)
            for element, field in sorted(EXTENSIONS.items())
            if (value := fields.get(field))
        }
        return RawEntry(line, loc, lastmod, changefreq, priority, "", extensions)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        problem = "this is not an entry as list writes it; give a sitemap, or make one with write"
        raise FileError("not-a-sitemap", problem, name, line) from None


def _extension(element: str, value: Any) -> Sequence[Any]:
    """The items of an extension, in the shapes that a sitemap's have. Any other shape raises."""
    items = value if isinstance(value, list) else [value]
    if element == "image":
        return tuple(_texts(items))
    if element == "link":
        return tuple((link["hreflang"].strip(), link["href"].strip()) for link in items)
    return tuple({key: _field(key, item[key]) for key in sorted(item.keys())} for item in items)


def _field(name: str, value: Any) -> object:
    if name in ("restriction", "platform"):
        return {relationship: _texts(codes) for relationship, codes in value.items()}
    return _texts(value) if name == "tags" else value.strip()


def _texts(values: Any) -> list[str]:
    if not isinstance(values, list):
        raise TypeError(values)
    return [value.strip() for value in values]
