"""What becomes of bad rows, and of remarks about the input."""

import json
import logging
from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from typing import IO, Any, Self

from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import EntryError, InputError, PublishError
from sitemapsmith.inputs.source import MOST_REMARKS, OmittedRow, Remark, Row
from sitemapsmith.messages import counted, printable
from sitemapsmith.storage.side_files import PathName, check_side_file, side_file

log = logging.getLogger(__name__)

_MOST_SKIPS_LOGGED = 5
_REJECTS_START = b'{"where":'


class PartError(EntryError):
    """A bad image, video, link or article. If bad rows are skipped, its page stays without it."""


class RepeatedUrl(Remark):
    """A row has the URL of the row before it. Only the first of these is worth telling."""


class StaleArticle(Remark):
    """A news article that is too old to be of use is published all the same."""


class Triage:
    """Stops at a bad row, or counts it and saves it to the `rejects` file.

    Remarks are logged once. Those that are counted are logged when the `with` block ends well.
    A dry run saves nothing.
    """

    def __init__(self, skip_invalid: bool, rejects: PathName | None, *, dry_run: bool) -> None:
        self.skipped = 0
        self.dropped = 0
        self.stale_articles = 0
        self._omissions: Counter[str] = Counter()
        self._skips = skip_invalid or rejects is not None
        self._rejects = rejects
        self._dry_run = dry_run
        self._file: IO[bytes] | None = None
        self._stack = ExitStack()
        self._remarks: set[object] = set()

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
            for text, rows in self._omissions.items():
                log.warning("left out %s %s", counted(rows, "row"), text)
            warn_of_stale_news(self.stale_articles)

    def protect(self, others: Iterable[PathName | None]) -> None:
        """Refuse to save the rejects over other files that the run reads or writes."""
        if self._rejects is not None:
            check_side_file(self._rejects, "rejects", _REJECTS_START, others)

    def report(self, issue: EntryError | Remark, row: Row) -> None:
        """Deal with one remark or bad row."""
        if isinstance(issue, EntryError):
            self._skip(issue, row)
        elif isinstance(issue, OmittedRow):
            self._omissions[issue.text] += 1
        elif isinstance(issue, StaleArticle):
            self.stale_articles += 1
        else:
            subject = RepeatedUrl if isinstance(issue, RepeatedUrl) else issue
            if subject not in self._remarks and len(self._remarks) < MOST_REMARKS:
                self._remarks.add(subject)
                log.warning("%s", printable(issue.text))

    def drop(self, error: EntryError) -> None:
        """Deal with a bad part of an entry that is listed without it."""
        self._skip(PartError(error.code, error.problem, error.where), error)

    def _skip(self, error: EntryError, row: Row) -> None:
        if not self._skips:
            raise EntryError(error.code, error.problem, error.where) from None
        if isinstance(error, PartError):
            self.dropped += 1
            if self.dropped <= _MOST_SKIPS_LOGGED:
                log.warning("dropped a part of %s", error)
        else:
            self.skipped += 1
            if self.skipped <= _MOST_SKIPS_LOGGED:
                log.warning("skipped %s", error)
        if self._file:
            values = zip(FIELDS, row if isinstance(row, tuple) else (), strict=False)
            given = {name: value for name, value in values if not _is_absent(value)}
            reject = {"where": error.where, "error": error.problem, **given}
            self._file.write(f"{json.dumps(reject, default=str)}\n".encode())


def warn_of_stale_news(articles: int) -> None:
    """Say how many published articles are too old, if any are."""
    if articles:
        log.warning(
            "%s over 48 hours old, and engines want only newer ones; pass %s",
            counted(articles, "news article") + (" is" if articles == 1 else " are"),
            "`expire_news`",
        )


def _is_absent(value: object) -> bool:
    return value is None or (isinstance(value, str | tuple) and not value)
