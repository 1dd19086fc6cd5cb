"""What becomes of bad rows, and of remarks about the input."""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from typing import IO, Any, Self

from sitemapsmith.cleaning.urls import without_signatures
from sitemapsmith.entry import FIELDS, PathName
from sitemapsmith.errors import EntryError, InputError, PublishError
from sitemapsmith.inputs.source import Remark, Remarks, Row
from sitemapsmith.messages import counted, warn
from sitemapsmith.storage.side_files import OtherFile, check_side_file, side_file

_MOST_SKIPS_LOGGED = 5
_REJECTS_START = b'{"where":'


class PartError(EntryError):
    """A bad date, label, image, video, link or article. Its page can be listed without it."""


class FalseDate(Remark):
    """A date that cannot be true is left out. The text gives the date and its URL."""


class Triage:
    """Stops at a bad row, or counts it and saves it to the `rejects` file.

    `skipped` counts the rows that are left out as bad, and `dropped` the values that listed pages
    lost. A dry run saves nothing.
    """

    def __init__(self, skip_invalid: bool, rejects: PathName | None, *, dry_run: bool) -> None:
        self.skipped = 0
        self.dropped = 0
        self._false_dates = 0
        self._first_false_date = ""
        self._skips = skip_invalid or rejects is not None
        self._rejects = rejects
        self._dry_run = dry_run
        self._file: IO[bytes] | None = None
        self._stack = ExitStack()
        self._remarks = Remarks()

    def __enter__(self) -> Self:
        if self._dry_run:
            self.protect(others=())  # to fail where a real run would
        elif self._rejects is not None:
            saving = side_file(self._rejects, "rejects", _REJECTS_START)
            self._file = self._stack.enter_context(saving)
        return self

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if isinstance(error, InputError | PublishError):  # the rejects may explain it, so save them
            self._stack.close()
        else:
            self._stack.__exit__(kind, error, traceback)
        if error is None:
            self._remarks.finish()
            if self._false_dates:
                warn_of_false_dates(self._false_dates, self._first_false_date)

    def protect(self, others: Iterable[OtherFile]) -> None:
        """Refuse to save the rejects over other files that the run reads or writes."""
        if self._rejects is not None:
            check_side_file(self._rejects, "rejects", _REJECTS_START, others)

    def report(self, issue: EntryError | Remark, row: Row) -> None:
        """Deal with one remark or bad row."""
        if isinstance(issue, EntryError):
            self._skip(issue, row)
        elif isinstance(issue, FalseDate):
            self.dropped += 1
            self._false_dates += 1
            self._first_false_date = self._first_false_date or issue.text
        else:
            self._remarks.note(issue)

    def _skip(self, error: EntryError, row: Row) -> None:
        if not self._skips:
            way_on = "" if error.option else ". To go on without it, pass `skip_invalid`"
            raise EntryError(error.code, error.problem + way_on, error.where) from None
        if isinstance(error, PartError):
            self.dropped += 1
            if self.dropped - self._false_dates <= _MOST_SKIPS_LOGGED:
                warn("values-dropped", f"left out a value, and kept its page: {error}")
        else:
            self.skipped += 1
            if self.skipped <= _MOST_SKIPS_LOGGED:
                warn("rows-skipped", f"skipped {error}")
        if self._file:
            values = zip(FIELDS, row if isinstance(row, tuple) else (), strict=False)
            given = {name: value for name, value in values if not _is_absent(value)}
            reject = {"where": error.where, "error": error.problem, **given}
            self._file.write(f"{without_signatures(json.dumps(reject, default=str))}\n".encode())


def warn_of_false_dates(dates: int, example: str) -> None:
    """Say how many dates were left out because they cannot be true."""
    text = f"left out {counted(dates, 'date')} over a day ahead or before 1970, such as {example}"
    warn("dates-left-out", text)


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str | tuple) and not value)
