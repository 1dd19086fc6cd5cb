"""Finds a table's delimiter, its columns and its first row, under any title."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from typing import NamedTuple, TypeAlias

from sitemapsmith.cleaning.urls import is_prose
from sitemapsmith.errors import FileError
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.messages import quoted
from sitemapsmith.options.input import FileSettings
from sitemapsmith.protocol import CHANGEFREQS

# The delimiters to try for each format. The first is also the one for a single column.
_DELIMITERS = {None: "\t,;|", "csv": ",;|", "tsv": "\t", "list": "\t"}
_URL = re.compile(r'"?\s*(https?://|/)', re.IGNORECASE)
# What a spreadsheet shows for a formula that failed. #N/A is not one: it stands for no value.
FORMULA_ERROR = re.compile(r"#[A-Z/0]+[!?]")
# Comments, empty rows, code fences, and the rules and status lines that database clients print.
FILLER = re.compile(
    rf'\s*(?!{FORMULA_ERROR.pattern}|#N/A)#.*|[-+|=:,;"\s]*|```\w*|\(\d+ rows?\)|SET|BEGIN|COMMIT'
)
# What shows a line to be a row of a table: a URL, date or changefreq after a delimiter, anything
# after a tab, or a number after a bar.
SECOND_CELL = re.compile(
    rf"[,;| ]\"?(https?://|(\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}([T ][\d:.+Z-]+)?"
    rf"|{'|'.join(CHANGEFREQS)})\"? *([,;|]|$))|\t *\S|^[^?\n]*\|[\d.]+$",
    re.IGNORECASE | re.MULTILINE,
)

# A file's first lines that are not filler, by their index.
Sample: TypeAlias = dict[int, str]


class Layout(NamedTuple):
    """How to read a table. A plain list of URLs is a table with one column."""

    delimiter: str
    columns: Columns
    first_row: int = 0  # the index of the first line after the titles and the header
    titles: Sequence[str] = ()
    takes_words: bool = True  # whether a bare word is a path. Among full URLs it is a remark

    def loc(self, line: str) -> str:
        """The cell of a line that holds the URL."""
        return self.columns.loc(_cells(line, self.delimiter))

    def rows_in(self, sample: Sample) -> Sample:
        """The lines below the titles and the header."""
        return {at: line for at, line in sample.items() if at >= self.first_row}


def find_layout(lines: Sequence[str], name: str, settings: FileSettings) -> Layout:
    """Work out what the settings leave open from a file's first lines."""
    filled = ((at, line) for at, line in enumerate(lines) if not FILLER.fullmatch(line))
    sample = dict(islice(filled, SAMPLE_ROWS))
    delimiters = settings.delimiter or _DELIMITERS[settings.format]
    layout = Layout(delimiters[0], Columns(settings.columns or ["loc"], nested=False))
    if settings.format == "list":
        return layout._replace(takes_words=not any("://" in line for line in sample.values()))
    if settings.columns:
        layout = layout._replace(delimiter=_best_delimiter(layout, delimiters, sample))
        layout = _below_titles(_fitted(layout, sample), sample)
    elif headers := (
        list(_known_headers(lines, delimiters, sample))
        or list(_unknown_headers(delimiters, sample))
    ):
        layout = max(headers, key=lambda h: (len(h.columns.positions), len(h.columns.names)))
        layout = _fitted(layout, sample)
    else:
        layout = _below_titles(layout, sample)
        _refuse_table(layout, sample, name)
    if problem := layout.columns.problem:
        raise FileError("columns-invalid", problem, name, max(layout.first_row, 1))
    first_url = layout.loc(next(iter(layout.rows_in(sample).values()), ""))
    return layout._replace(takes_words="://" not in first_url and not layout.columns.is_guessed)


def is_header(cells: Sequence[object]) -> bool:
    """Whether a row names a column for URLs, and holds none."""
    return not has_url(cells) and "loc" in Columns(cells, nested=False).positions


def has_url(cells: Sequence[object]) -> bool:
    """Whether a cell holds a URL, or a path from the site's root."""
    return any(_URL.match(str(cell)) for cell in cells)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True), [])


def _known_headers(lines: Sequence[str], delimiters: str, sample: Sample) -> Iterator[Layout]:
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


def _unknown_headers(delimiters: str, sample: Sample) -> Iterator[Layout]:
    """For each delimiter, the fullest line above the URLs that has as many cells as their rows."""
    for delimiter in delimiters:
        table = {at: _cells(line, delimiter) for at, line in sample.items()}
        widths = sorted(len(cells) for cells in table.values() if has_url(cells))
        width = widths[(len(widths) - 1) // 2] if widths else 1
        full = ((at, cells) for at, cells in table.items() if len(cells) == width > 1)
        if above := list(takewhile(lambda row: not has_url(row[1]), full)):
            header, names = max(above, key=lambda row: sum(map(bool, row[1])))
            # Analytics puts its totals, which have no first cell, just below the header.
            totals = table.get(header + 1, [])
            first_row = header + 2 if totals[:1] == [""] and not has_url(totals) else header + 1
            titles = [line for at, line in sample.items() if at < first_row and at != header]
            yield Layout(delimiter, Columns(names, nested=False), first_row, titles)


def _fitted(layout: Layout, sample: Sample) -> Layout:
    rows = [_cells(line, layout.delimiter) for line in layout.rows_in(sample).values()]
    return layout._replace(columns=layout.columns.fitted(rows))


def _best_delimiter(layout: Layout, delimiters: str, sample: Sample) -> str:
    """The delimiter that gives the most lines a cell for each column, or else splits every line.

    In the second case the rows are refused for their width, and not taken whole as URLs.
    """

    def fit(delimiter: str) -> tuple[int, bool]:
        table = [_cells(line, delimiter) for line in sample.values()]
        fitting = sum(len(cells) == len(layout.columns.names) > 1 for cells in table)
        rows = [cells for cells in table if has_url(cells)] or table
        return fitting, all(len(cells) > 1 for cells in rows)

    return max(delimiters, key=fit)


def _below_titles(layout: Layout, sample: Sample) -> Layout:
    """Start at the first line with a URL. Above URLs a bare word is a title, else it is a page."""
    locs = {at: layout.loc(line) for at, line in sample.items()}
    others = list(locs.values())[1:]
    has_urls = any("://" in loc for loc in others) or (others and all(map(_URL.match, others)))
    for at, loc in locs.items():
        # A header that `columns` overrules has names only, where a row has a path or a number.
        is_name = len(layout.columns.names) > 1 and is_header([loc])
        is_name = is_name and not re.search(r"[/\d]", sample[at])
        if not (is_name or is_prose(loc) or (has_urls and not re.search("[/.]", loc))):
            return layout._replace(first_row=at, titles=[sample[n] for n in sample if n < at])
    return layout


def _refuse_table(layout: Layout, sample: Sample, name: str) -> None:
    """URLs can hold commas, so it takes a telling second cell, or a delimiter on every line."""
    rows = layout.rows_in(sample)
    lines = (rows if len(rows) > 1 else sample).values()  # what seemed a title may be a header
    is_split = any(all(len(_cells(line, d)) > 1 for line in lines) for d in ",;|")
    is_table = is_split and (len(lines) > 1 or not has_url(list(lines)))
    for at, line in rows.items():
        if is_table or SECOND_CELL.search(line.strip()):
            problem = (
                f"{quoted(line)} looks like a row of a table, but no header names a url column; "
                "add one, or name every column as in `columns='loc,lastmod'` "
                "(or pass `format='list'` if each line is one URL)"
            )
            raise FileError("header-missing", problem, name, at + 1)
