"""Finds a table's delimiter, its columns and its first row, under any title."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from sitemapsmith.cleaning.urls import is_prose
from sitemapsmith.errors import FileError
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns, is_known
from sitemapsmith.messages import quoted
from sitemapsmith.options.input import FileSettings
from sitemapsmith.protocol import CHANGEFREQS

# The delimiters to try for each format. The first is also the one for a single column.
_DELIMITERS = {None: "\t,;|", "csv": ",;|", "tsv": "\t", "list": "\t"}
_URL = re.compile(r'"?\s*(https?://|/)', re.IGNORECASE)
# Comments, empty rows, code fences, and the rules and status lines that database clients print.
# A spreadsheet's errors, such as #REF! and #N/A, are no comments.
FILLER = re.compile(
    r'\s*#(?![A-Z/0]+[!?]|N/A).*|[-+|=:,;"\s]*|```\w*|\(\d+ rows?\)|SET|BEGIN|COMMIT'
)
# What shows a line to be a row of a table: a URL, date or changefreq after a delimiter, anything
# after a tab, or a number after a bar.
SECOND_CELL = re.compile(
    rf"[,;|\s]\"?(https?://|(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}([T ][\d:.+Z-]+)?"
    rf"|{'|'.join(CHANGEFREQS)})\"?\s*([,;|]|$))|\t\s*\S|^[^?]*\|[\d.]+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Layout:
    """How to read a table. A plain list of URLs is a table with one column."""

    delimiter: str
    columns: Columns
    first_row: int = 0  # the index of the first line after the titles and the header
    titles: Sequence[str] = ()
    full_urls: bool = False  # the first row has one, so a bare word is a remark and not a path

    def loc(self, line: str) -> str:
        """The cell of a line that holds the URL."""
        return self.columns.loc(_cells(line, self.delimiter))


def find_layout(lines: Sequence[str], name: str, settings: FileSettings) -> Layout:
    """Work out what the settings leave open from a file's first lines."""
    filled = ((at, line) for at, line in enumerate(lines) if not FILLER.fullmatch(line))
    sample = dict(islice(filled, SAMPLE_ROWS))
    delimiters = settings.delimiter or _DELIMITERS[settings.format]
    layout = Layout(delimiters[0], Columns(settings.columns or ["loc"], nested=False))
    if settings.format == "list":
        return replace(layout, full_urls=any("://" in line for line in sample.values()))
    if settings.columns:
        layout = _below_titles(_fitted(_best_delimiter(layout, delimiters, sample), sample), sample)
    elif headers := list(_headers(lines, delimiters, sample)):
        layout = max(headers, key=lambda h: (len(h.columns.positions), len(h.columns.names)))
        layout = _fitted(layout, sample)
    else:
        layout = _below_titles(layout, sample)
        _refuse_table(layout, sample, name)
    if problem := layout.columns.problem:
        raise FileError("columns-invalid", problem, name, max(layout.first_row, 1))
    first = next((line for at, line in sample.items() if at >= layout.first_row), "")
    return replace(layout, full_urls="://" in layout.loc(first))


def is_header(cells: Sequence[object]) -> bool:
    """Whether a row names a column for URLs, and holds none."""
    has_url = any(_URL.match(str(cell)) for cell in cells)
    return not has_url and "loc" in Columns(cells, nested=False).positions


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])


def _headers(lines: Sequence[str], delimiters: str, sample: dict[int, str]) -> Iterator[Layout]:
    """Every reading of a line as a header that names the URL's column."""
    titles: list[str] = []
    for at, line in enumerate(lines[: max(sample, default=0) + 1]):  # a header may start with "#"
        for delimiter in delimiters if line.strip() else "":
            cells = _cells(line, delimiter)
            if not is_header(cells):
                continue
            # A lone word such as "page" below a path is one more path.
            if len(cells) > 1 or all(map(is_prose, titles)) or cells[0].lower() in ("url", "loc"):
                yield Layout(delimiter, Columns(cells, nested=False), at + 1, tuple(titles))
        if at in sample:
            if _URL.match(line) and titles:
                return
            titles.append(line)


def _fitted(layout: Layout, sample: dict[int, str]) -> Layout:
    rows = [_cells(line, layout.delimiter) for at, line in sample.items() if at >= layout.first_row]
    return replace(layout, columns=layout.columns.fitted(rows))


def _best_delimiter(layout: Layout, delimiters: str, sample: dict[int, str]) -> Layout:
    """Take the delimiter that gives the most lines a cell for each column."""
    width = len(layout.columns.names)
    fits = {d: sum(len(_cells(line, d)) == width for line in sample.values()) for d in delimiters}
    return replace(layout, delimiter=max(fits, key=fits.__getitem__)) if width > 1 else layout


def _below_titles(layout: Layout, sample: dict[int, str]) -> Layout:
    """Start at the first line with a URL. Among full URLs a bare word is a title, else a page."""
    locs = {at: layout.loc(line) for at, line in sample.items()}
    full_urls = any("://" in loc for loc in locs.values())
    has_cells = len(layout.columns.names) > 1
    for at, loc in locs.items():
        # A header that `columns` overrules has names only, where a row has a path or a number.
        is_name = has_cells and is_known(loc) and not re.search(r"[/\d]", sample[at])
        if not (is_name or is_prose(loc) or (full_urls and not re.search("[/.]", loc))):
            return replace(layout, first_row=at, titles=[sample[n] for n in sample if n < at])
    return layout


def _refuse_table(layout: Layout, sample: dict[int, str], name: str) -> None:
    """URLs can hold commas, so it takes a telling second cell, or the same shape on all lines."""
    rows = {at: line for at, line in sample.items() if at >= layout.first_row}
    lines = rows if len(rows) > 1 else sample  # what seemed a title may be an unknown header
    widths = [{len(_cells(line, delimiter)) for line in lines.values()} for delimiter in ",;|"]
    same_shape = len(lines) > 1 and any(len(found) == 1 and found != {1} for found in widths)
    for at, line in rows.items():
        if same_shape or SECOND_CELL.search(line.strip()):
            problem = f"{quoted(line)} looks like a row of a table, but no header names a url "
            problem += "column; add one, or pass `columns='loc,lastmod'`"
            problem += " (or `format='list'` if each line is one URL)"
            raise FileError("header-missing", problem, name, at + 1)
