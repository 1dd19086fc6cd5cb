"""CSV that a spreadsheet shows as text, whatever the cells hold."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Where a formula could start: in a new cell, which for some spreadsheets is also after a ";".
# An apostrophe there marks text. One that was there already gets another, so that a reader of the
# file can always take one off.
_FORMULA = re.compile(r"""(^|;)(?="*[=+\-@\t\r\n'])""")
_GUARD = re.compile(r"""(?:^|(?<=;))'(?="*[=+\-@\t\r\n'])""")


def csv_lines(rows: Iterable[Sequence[object]]) -> bytes:
    """Rows as UTF-8. None is an empty cell."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def unguarded(cell: str) -> str:
    """A cell of `csv_lines` without the apostrophes that marked it as text."""
    return _GUARD.sub("", cell) if "'" in cell else cell


def _as_text(cell: object) -> object:
    if not isinstance(cell, str) or not cell or (cell[0].isalnum() and ";" not in cell):
        return cell
    return _FORMULA.sub(r"\1'", cell)
