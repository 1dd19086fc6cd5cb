"""Rows from a workbook's sheet, which is read as the table that it would be saved as."""

import csv
import io
import re
import struct
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, time
from functools import lru_cache, partial
from itertools import islice, pairwise
from typing import IO, Any, Literal, NamedTuple, TypeAlias

from sitemapsmith.errors import FileError, needs_extra
from sitemapsmith.inputs.columns import SAMPLE_ROWS
from sitemapsmith.inputs.header import has_url, is_header
from sitemapsmith.inputs.source import Batch, Remark, batched, notice
from sitemapsmith.inputs.tables import table_batches
from sitemapsmith.messages import quoted
from sitemapsmith.options.input import FileSettings

# A sheet is held in memory. A million rows of thirty columns take about half of this.
MAX_WORKBOOK_BYTES = 2 * 2**30
_SPARE_CELLS = 1_000_000  # that a sheet may span, beyond what its size in bytes could fill
_WIDEST_GAP = 50  # empty columns, within a table

_XLSX_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_COLUMN = re.compile(rb' r="([A-Z]+)\d')
_ROW = re.compile(rb'row r="(\d+)"')
_UNCALCULATED = re.compile(rb'<c (?![^>]*t="str")[^>]*><f>[^<]*</f>(<v ?/>|<v></v>)?</c>')
# In an .ods file: a value soon after a long run of empty rows or columns, on the same sheet.
_ODS_STRAY_CELL = re.compile(
    rb'rows-repeated="\d{5,}"(?:(?!</table:table>).){,900}?value-type'
    rb'|columns-repeated="\d{4,}"/><[^>]*value-type'
)
# In an .xls file: the record with a sheet's first and last row, and its first and last column.
_XLS_CORNERS = re.compile(rb"\0\x02\x0e\0(..\0\0..[\0\x01]\0.\0.[\0\x01])\0\0", re.DOTALL)

# A sheet's rows with their numbers. A cell is "" if it is empty.
NumberedRows: TypeAlias = Iterator[tuple[int, Sequence[Any]]]
_Flaw: TypeAlias = Literal["sparse", "uncalculated"]


class _Sheet(NamedTuple):
    name: str
    is_visible: bool
    rows: Callable[[], NumberedRows]

    def top(self) -> list[Sequence[Any]]:
        """The first rows that hold anything, and none that lie far below the very first."""
        filled = (row for row in self.rows() if row[1].count("") < len(row[1]))
        top = list(islice(filled, SAMPLE_ROWS))
        return [cells for number, cells in top if number < top[0][0] + 10 * SAMPLE_ROWS]


def workbook_batches(file: IO[bytes], name: str, settings: FileSettings) -> Iterator[Batch]:
    """The rows of the sheet that the settings name, or else of the first with a header."""
    with needs_extra("tables"):
        from python_calamine import CalamineError

    try:
        sheets = _sheets(file, name)
        if settings.sheet is None:
            sheet, unread = _likely_sheet(sheets, name)
        else:
            sheet, unread = _named_sheet(sheets, name, settings.sheet), []
        if unread:
            text = f"{name}: read the sheet {quoted(sheet.name)} and not {_listed(unread)}"
            yield notice(Remark(f"{text}; pass `sheet` to choose", code="sheets-ignored"))
        as_tsv = FileSettings(format="tsv", columns=settings.columns)
        yield from table_batches(_tsv_blocks(sheet), name, as_tsv)
    except (CalamineError, zipfile.BadZipFile, zlib.error, SyntaxError, KeyError) as error:
        problem = f"this cannot be read as a workbook ({error}); unpack it, or export it as CSV"
        raise FileError("file-unreadable", problem, name) from None


def _sheets(file: IO[bytes], name: str) -> list[_Sheet]:
    """Calamine is several times as fast as openpyxl, but cannot read every workbook well.

    It holds every cell between a sheet's corners, so one stray cell can cost gigabytes. And it
    takes a formula that was never calculated for an empty cell. Openpyxl reads only .xlsx.
    """
    flaws: set[_Flaw] = set()
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            sizes = {member.filename: member.file_size for member in archive.infolist()}
            if sum(sizes.values()) > MAX_WORKBOOK_BYTES:
                problem = f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; export it as CSV"
                raise FileError("file-size", problem, name)
            for sheet in filter(_XLSX_SHEET.fullmatch, sizes):
                flaws.update(_flaws(_chunks(archive, sheet), sizes[sheet]))
            ods = _chunks(archive, "content.xml") if "content.xml" in sizes else ()
            has_stray_cell = any(map(_ODS_STRAY_CELL.search, ods))
    else:
        file.seek(0)
        data = file.read()
        corners = (struct.unpack("<IIHH", found) for found in _XLS_CORNERS.findall(data))
        cells = max((rows * width for _, rows, _, width in corners), default=0)
        has_stray_cell = cells > _SPARE_CELLS + len(data)
    if has_stray_cell:
        problem = "a cell lies far outside its table; delete it, or save the file as .xlsx"
        raise FileError("file-size", problem, name)
    file.seek(0)
    if flaws:
        return _openpyxl_sheets(file, is_calculated="uncalculated" not in flaws)
    return _calamine_sheets(file)


def _chunks(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """They overlap, so that each tag is whole in one of them."""
    with archive.open(member) as xml:
        chunk = b""
        while more := xml.read(2**20):
            yield (chunk := chunk[-1_000:] + more)


def _flaws(chunks: Iterable[bytes], size: int) -> Iterator[_Flaw]:
    columns, last_row = {b"A"}, 0
    for chunk in chunks:
        columns.update(_COLUMN.findall(chunk))
        if row := _ROW.match(chunk, max(chunk.rfind(b'row r="'), 0)):
            last_row = int(row[1])
        if b"<f>" in chunk and _UNCALCULATED.search(chunk):
            yield "uncalculated"
    letters = max(columns, key=lambda column: (len(column), column))
    width = sum((letter - ord("@")) * 26**at for at, letter in enumerate(reversed(letters)))
    if width * last_row > _SPARE_CELLS + size / 10:
        yield "sparse"


def _calamine_sheets(file: IO[bytes]) -> list[_Sheet]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    workbook = CalamineWorkbook.from_filelike(file)
    load = lru_cache(maxsize=1)(partial(workbook.get_sheet_by_name, load_merged_cells=False))

    def rows(name: str) -> NumberedRows:
        sheet = load(name)
        return enumerate(sheet.iter_rows(preserve_errors=True) if sheet.height else (), 1)

    return [
        _Sheet(sheet.name, sheet.visible == SheetVisibleEnum.Visible, partial(rows, sheet.name))
        for sheet in workbook.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _openpyxl_sheets(file: IO[bytes], *, is_calculated: bool) -> list[_Sheet]:
    with needs_extra("tables"):
        import openpyxl

    def value(cell: Any) -> object:
        if cell.data_type == "f":
            return "#UNCALCULATED!"
        is_day = isinstance(cell.value, datetime) and cell.value.time() == time.min
        return cell.value.date() if is_day else "" if cell.value is None else cell.value

    def rows(sheet: Any) -> NumberedRows:
        sheet.reset_dimensions()  # so that each row ends at its own last cell
        return ((line, list(map(value, row))) for line, row in enumerate(sheet.rows, 1) if row)

    with warnings.catch_warnings(action="ignore"):  # about styles and features that it drops
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=is_calculated)
    return [
        _Sheet(sheet.title, sheet.sheet_state == "visible", partial(rows, sheet))
        for sheet in workbook.worksheets
    ]


def _likely_sheet(sheets: list[_Sheet], name: str) -> tuple[_Sheet, list[_Sheet]]:
    """The sheet to read if none is named, and the other visible ones that may hold something."""
    visible = [sheet for sheet in sheets if sheet.is_visible]
    ranks: dict[_Sheet, tuple[bool, bool]] = {}
    for at, sheet in enumerate(visible):
        if top := sheet.top():
            has_header, url_rows = any(map(is_header, top)), sum(map(has_url, top))
            if has_header and url_rows:  # the sheets before it are a cover or notes
                return sheet, [*ranks, *visible[at + 1 :]]
            ranks[sheet] = url_rows > 1, has_header  # a cover may well give the site's URL
    if not ranks:
        raise FileError("sheet-missing", "every visible sheet is empty", name)
    chosen = max(ranks, key=ranks.__getitem__)
    return chosen, [sheet for sheet in ranks if sheet is not chosen]


def _named_sheet(sheets: list[_Sheet], name: str, wanted: str) -> _Sheet:
    by_number = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_name = {sheet.name.strip().casefold(): sheet for sheet in sheets}
    if found := (by_number | by_name).get(wanted.strip().casefold()):
        return found
    problem = f"there is no sheet {quoted(wanted)}; give `sheet` one of {_listed(sheets)}"
    raise FileError("sheet-missing", problem, name)


def _listed(sheets: Iterable[_Sheet]) -> str:
    return ", ".join(quoted(sheet.name) for sheet in islice(sheets, 20))


def _tsv_blocks(sheet: _Sheet) -> Iterator[tuple[int, str]]:
    """Each row is one line, so that a message's line is the row's number."""
    start, stop = _table_columns(sheet.top())
    line = 1
    for some in batched(sheet.rows()):
        block, first_line = io.StringIO(), line
        writer = csv.writer(block, delimiter="\t", lineterminator="\n")
        for number, cells in some:
            texts = list(map(_text, cells[start:stop]))
            if any(texts):
                block.write("\n" * (number - line))
                writer.writerow(texts + [""] * (stop - start - len(texts)))
                line = number + 1
        if line > first_line:
            yield first_line, block.getvalue()


def _table_columns(top: list[Sequence[Any]]) -> tuple[int, int]:
    """The range of columns that a sheet's first rows use, less stray cells far to the right."""
    used = sorted({at for cells in top for at, cell in enumerate(cells) if cell != ""}) or [0]
    ends = (at for at, following in pairwise(used) if following - at > _WIDEST_GAP)
    return used[0], next(ends, used[-1]) + 1


def _text(cell: object) -> str:
    """A date cell becomes an ISO date, whatever format the sheet shows it in."""
    if isinstance(cell, str):
        return cell.replace("\n", " ").replace("\r", " ")
    if isinstance(cell, float):  # every number is stored as a fraction
        return str(cell).removesuffix(".0")
    return str(getattr(cell, "value", cell))  # an error has its text, such as #REF!, as `value`
