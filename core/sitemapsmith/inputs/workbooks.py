"""Rows from a workbook's sheet, which is read as the table that it would be saved as."""

import csv
import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import IO, TYPE_CHECKING

from sitemapsmith.errors import FileError, needs_extra
from sitemapsmith.inputs.columns import SAMPLE_ROWS
from sitemapsmith.inputs.header import is_header
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Remark, Rows
from sitemapsmith.inputs.tables import table_batches
from sitemapsmith.messages import quoted
from sitemapsmith.options.input import FileSettings

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

# A sheet is held in memory. A million rows of thirty columns take about half of this.
MAX_WORKBOOK_BYTES = 2 * 2**30


def workbook_batches(file: IO[bytes], name: str, settings: FileSettings) -> Iterator[Batch]:
    """The rows of the sheet that the settings name, or else of the first with a header."""
    with needs_extra("tables"):
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        _check_size(file, name)
        workbook = CalamineWorkbook.from_filelike(file)
        if settings.sheet is None:
            sheet, unread = _likely_sheet(workbook, name)
        else:
            sheet, unread = _named_sheet(workbook, name, settings.sheet), []
    except (CalamineError, zipfile.BadZipFile) as error:
        problem = f"this cannot be read as a workbook ({error}); unpack it, or export it as CSV"
        raise FileError("file-unreadable", problem, name) from None
    if unread:
        text = f"{name}: read the sheet {quoted(sheet.name)} and not {_listed(unread)}; pass "
        yield Rows(f"{name}:", [(1, Remark(text + "`sheet` to choose"))])
    as_tsv = FileSettings(format="tsv", columns=settings.columns)
    yield from table_batches(_tsv_blocks(sheet), name, as_tsv)


def _check_size(file: IO[bytes], name: str) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                problem = f"it unpacks to over {MAX_WORKBOOK_BYTES:,} bytes; export it as CSV"
                raise FileError("file-size", problem, name)
    file.seek(0)


def _likely_sheet(workbook: "CalamineWorkbook", name: str) -> tuple["CalamineSheet", list[str]]:
    """The sheet to read if none is named, and the other visible ones that may hold something."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    names = [
        sheet.name
        for sheet in workbook.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    ]
    chosen = None
    for sheet in map(workbook.get_sheet_by_name, list(names)):
        if not sheet.height:
            names.remove(sheet.name)
        elif _has_header(sheet):  # the sheets before it are a cover or notes
            chosen = sheet
            break
        elif chosen is None:
            chosen = sheet
    if chosen is None:
        raise FileError("sheet-missing", "every visible sheet is empty", name)
    return chosen, [other for other in names if other != chosen.name]


def _has_header(sheet: "CalamineSheet") -> bool:
    return any(map(is_header, islice(sheet.iter_rows(), SAMPLE_ROWS)))


def _named_sheet(workbook: "CalamineWorkbook", name: str, wanted: str) -> "CalamineSheet":
    names = workbook.sheet_names
    by_number = {str(number): sheet for number, sheet in enumerate(names, 1)}
    by_name = {sheet.strip().casefold(): sheet for sheet in names}
    if found := (by_number | by_name).get(wanted.strip().casefold()):
        return workbook.get_sheet_by_name(found)
    problem = f"there is no sheet {quoted(wanted)}; give `sheet`"
    raise FileError("sheet-missing", problem + f" one of {_listed(names)}", name)


def _listed(sheets: list[str]) -> str:
    return ", ".join(map(quoted, sheets[:20]))


def _tsv_blocks(sheet: "CalamineSheet") -> Iterator[tuple[int, str]]:
    """Each row is one line, so that a message's line is the row's number."""
    rows, line = sheet.iter_rows(), 1
    while some := list(islice(rows, BATCH_ROWS)):
        block = io.StringIO()
        csv.writer(block, delimiter="\t", lineterminator="\n").writerows(
            map(_text, cells) for cells in some
        )
        yield line, block.getvalue()
        line += len(some)


def _text(cell: object) -> str:
    """A date cell becomes an ISO date, whatever format the sheet shows it in."""
    if isinstance(cell, str):
        return cell.replace("\n", " ").replace("\r", " ")
    return str(cell).removesuffix(".0")  # every number is stored as a fraction
