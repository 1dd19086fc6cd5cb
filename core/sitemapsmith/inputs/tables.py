"""Rows from CSV, TSV and plain lists of URLs."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from operator import contains
from typing import Any

from sitemapsmith.cleaning.labels import is_missing
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.inputs.header import FILLER, FORMULA_ERROR, SECOND_CELL, Layout, find_layout
from sitemapsmith.inputs.source import Batch, Remark, Row, notice
from sitemapsmith.messages import counted, quoted
from sitemapsmith.options.input import FileSettings
from sitemapsmith.storage.spreadsheet import unguarded
from sitemapsmith.storage.streams import MAX_LINE

# The cleaner refuses a formula's error in these, and under `skip_invalid` keeps the page.
_CHECKED_LATER = ("lastmod", "changefreq", "priority")


def table_batches(
    blocks: Iterator[tuple[int, str]], name: str, settings: FileSettings
) -> Iterator[Batch]:
    """Find the header in the first block of lines, and make a batch of each block."""
    _, top = next(blocks, (1, ""))
    lines = top.split("\n")
    layout = find_layout(lines, name, settings)
    titles = (quoted(title.strip(f" {layout.delimiter}")) for title in layout.titles)
    skipped = [Remark(f"{name}: skipped {title} above the first row") for title in titles]
    yield notice(*skipped, *layout.columns.remarks(name))

    # A list that was told by its first lines may go on as a table, if two files were joined.
    checks_cells = len(layout.columns.names) > 1 or not settings.says_format
    first = (layout.first_row + 1, "\n".join(lines[layout.first_row :]))
    first_table = None
    for line, text in _whole_rows(chain([first], blocks), layout.delimiter, name):
        table = _Table(f"{name}:", layout, line, text, checks_cells)
        first_table = first_table or table
        if not text.endswith("\n"):
            _refuse_cut_row(first_table, table, name)
        yield table


def _refuse_cut_row(first: "_Table", last: "_Table", name: str) -> None:
    """A last row with no line end is cut short, unless rows near either end are as short."""
    widths = first.widths() | last.widths()
    line = last.first_line + last.text.count("\n")
    width = widths.pop(line, None)
    if line > 1 and width and width < min([len(last.layout.columns.names), *widths.values()]):
        problem = (
            "the last row has no line end and fewer cells than the others, so the input seems "
            "cut short; export it again, or end the line if it is whole"
        )
        raise FileError("input-cut-short", problem, name, line)


def _whole_rows(
    blocks: Iterator[tuple[int, str]], delimiter: str, name: str
) -> Iterator[tuple[int, str]]:
    """Move a row whose quoted cell runs past the end of its block into the next block."""
    in_cell = rf"[^{re.escape(delimiter)}\n]"
    quoted_cell, inner_quote = rf'(?<!{in_cell})"(?:[^"]++|"")*+"', rf'(?<={in_cell})"'
    rows = re.compile(rf'(?:(?:[^"\n]++|{quoted_cell}|{inner_quote})*+(?:\n|\Z))*+')
    # A lone quote after a cell's text opens nothing, so if it is the last one, no cell is open.
    closed = re.compile(rf'[^"\n{re.escape(delimiter)}]"(?:[^"]++|"")*+\Z')
    line, rest = 0, ""
    for first_line, block in blocks:
        text, line = rest + block, line if rest else first_line
        may_be_open = '"' in text and not closed.search(text, text.rfind("\n", 0, -1))
        whole = rows.match(text) if may_be_open else None
        end = whole.end() if whole else len(text)
        yield line, text[:end]
        if rest := text[end:]:
            line += text.count("\n", 0, end)
        if len(rest) > MAX_LINE:
            break
    if rest:
        raise FileError("quote-open", 'a cell opens with " and never closes; close it', name, line)


@dataclass(eq=False, repr=False)
class _Table(Batch):
    """The rows in a block of a table."""

    layout: Layout
    first_line: int
    text: str
    checks_cells: bool  # whether a lone cell is refused if it looks like a whole row

    def columns(self) -> Sequence[Sequence[Any]] | None:
        return self.layout.columns.fields(self._usual_table) if self._usual_table else None

    def rows(self) -> Iterable[tuple[int, Row]]:
        if not self._usual_table:
            return self.rows_one_by_one()
        return enumerate(self.layout.columns.rows(self._usual_table), self.first_line)

    def rows_one_by_one(self) -> Iterator[tuple[int, Row]]:
        """The general way, for a block that holds anything unusual."""
        columns = self.layout.columns
        width, loc = len(columns.names), columns.positions["loc"]
        has_errors = FORMULA_ERROR.search(self.text)
        for line, cells in self._split():
            if isinstance(cells, EntryError):
                yield line, cells
                continue
            if columns.is_listing:
                cells = list(map(unguarded, cells))
            is_usual = len(cells) == width > 1 and "/" in cells[loc] and "#" not in cells[0]
            if is_usual and not has_errors:
                yield line, columns.row(cells)
            elif not self._is_filler(cells):
                yield line, self._unusual(cells)

    def widths(self) -> dict[int, int]:
        """The number of cells in each row, by its line."""
        rows = ((line, cells) for line, cells in self._split() if isinstance(cells, list))
        return {line: len(cells) for line, cells in rows if not self._is_filler(cells)}

    @cached_property
    def _usual_table(self) -> Sequence[Sequence[str]] | None:
        """A block in which every line is a usual row is cut into all its columns at once."""
        columns, text = self.layout.columns, self.text
        table = self._quoted_columns() if '"' in text else self._plain_columns()
        is_usual = (
            table
            and all(map(contains, table[columns.positions["loc"]], repeat("/")))
            and not ("#" in text and ("#" in "".join(table[0]) or FORMULA_ERROR.search(text)))
            and not (columns.is_listing and "'" in text)
            and not (len(table) == 1 and self._has_second_cell("\n".join(table[0])))
        )
        return table if is_usual else None

    def _split(self) -> Iterator[tuple[int, list[str] | EntryError]]:
        """The cells of each row, with the line that it starts on."""
        lines, delimiter = self.text.removesuffix("\n").split("\n"), self.layout.delimiter
        if '"' not in self.text:
            yield from enumerate((line.split(delimiter) for line in lines), self.first_line)
            return
        reader = self._reader([line + "\n" for line in lines])
        while (at := reader.line_num) < len(lines):
            try:
                cells = next(reader)
            except csv.Error as error:
                yield self.first_line + at, _malformed(str(error))
                continue
            if reader.line_num > at + 1 and self._hides_a_row(cells, lines[at : reader.line_num]):
                yield self.first_line + at, _malformed("a quoted cell takes in the rows below it")
            else:
                yield self.first_line + at, cells

    def _is_filler(self, cells: list[str]) -> bool:
        """Whether a row is empty, a comment or a repeated header."""
        columns, cells = self.layout.columns, [cell.strip() for cell in cells]
        # With the URL in a later column, a row may well start with "#", as in "#12".
        if columns.positions["loc"] > 0 and "/" in columns.loc(cells):
            return False
        return bool(FILLER.fullmatch("".join(cells))) or cells == columns.names

    def _plain_columns(self) -> Sequence[Sequence[str]] | None:
        """Each line end becomes a cell, which shows whether all rows have the right width."""
        delimiter, text = self.layout.delimiter, self.text.removesuffix("\n") + "\n"
        spread = text.replace("\n", f"{delimiter}\n{delimiter}")
        cells = spread.split(delimiter)[:-1]
        step, rows = len(self.layout.columns.names) + 1, (len(spread) - len(text)) // 2
        *table, line_ends = (cells[at::step] for at in range(step))
        return table if len(cells) == rows * step and line_ends.count("\n") == rows else None

    def _quoted_columns(self) -> Sequence[Sequence[str]] | None:
        lines = self.text.removesuffix("\n").split("\n")
        try:
            rows = list(self._reader(lines))
        except csv.Error:
            return None
        widths = set(map(len, rows))
        is_regular = len(rows) == len(lines) and widths == {len(self.layout.columns.names)}
        return list(zip(*rows, strict=True)) if is_regular else None

    def _reader(self, lines: list[str]) -> Any:
        return csv.reader(
            lines, delimiter=self.layout.delimiter, skipinitialspace=True, strict=True
        )

    def _hides_a_row(self, cells: list[str], lines: list[str]) -> bool:
        """Whether one of a row's lines would be a row for another URL, as after a stray quote."""
        columns = self.layout.columns
        for other in (line.split(self.layout.delimiter) for line in lines):
            loc = columns.loc(other).strip()
            is_row = len(other) == len(columns.names) and re.fullmatch(r'(https?:/)?/[^"\s]*', loc)
            if is_row and loc != columns.loc(cells).strip():
                return True
        return False

    def _has_second_cell(self, text: str) -> bool:
        has_delimiter = any(delimiter in text for delimiter in ",;| \t")  # spares a slow search
        return self.checks_cells and has_delimiter and bool(SECOND_CELL.search(text))

    def _unusual(self, cells: list[str]) -> Row:
        """Deal with a row that may be short or long, or have no URL in the URL's cell."""
        columns, delimiter = self.layout.columns, self.layout.delimiter
        width, loc = len(columns.names), columns.loc(cells).strip()
        if "".join(cells[width:]).strip():
            problem = (
                f"the row has {len(cells)} cells for {counted(width, 'column')}; name every "
                f"column, or put quotes around a value that holds {quoted(delimiter)}"
            )
            return EntryError("row-invalid", problem)
        if len(cells) == 1 and self._has_second_cell(cells[0].strip()):
            if width == 1:
                return EntryError("row-invalid", "the row must be one URL; or pass `format='list'`")
            return EntryError(
                "row-invalid", f"the row must separate cells with {quoted(delimiter)}"
            )
        cells = cells[:width] + [""] * (width - len(cells))
        for field, at in columns.positions.items():
            if field not in _CHECKED_LATER and FORMULA_ERROR.fullmatch(cells[at].strip()):
                problem = (
                    f"{quoted(columns.names[at])} holds {cells[at].strip()} in place of a value; "
                    "correct its formula in a spreadsheet program, and save the sheet again"
                )
                return EntryError("row-invalid", problem)
        row = columns.row(cells)
        is_word = not re.search("[/.]", loc) and not is_missing(loc)
        if isinstance(row, tuple) and is_word and not self.layout.takes_words:
            problem = f'{quoted(loc)} is not a URL; start it with "./" if it is a path'
            return EntryError("url-invalid", problem)
        return row


def _malformed(cause: str) -> EntryError:
    fix = 'quote the cell, and write " as "" in it'
    return EntryError("row-invalid", f"the row is malformed ({cause}); {fix}")
