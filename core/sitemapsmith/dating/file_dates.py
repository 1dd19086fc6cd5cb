"""The date of a source file, from git or from its mtime, or the reason that it has none."""

from collections.abc import Sequence
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.cleaning.dates import instant, w3c
from sitemapsmith.dating.git import Histories, History
from sitemapsmith.pages.excerpts import Excerpt
from sitemapsmith.pages.page import Build


class Dated(NamedTuple):
    """A date, and where it was found."""

    when: date
    reason: str
    commit: History | None = None  # if git gave it
    is_mtime: bool = False


class Undated(NamedTuple):
    """Why one place has no date. `problem` is what kept git from telling, and how to fix it."""

    reason: str
    problem: str = ""


def moment(when: date) -> datetime:
    """A day or a time as a time, so that the two can be compared."""
    return instant(w3c(when))


class FileDates:
    """Dates files as `order`, the user's date sources, allows."""

    def __init__(
        self, histories: Histories, order: Sequence[str], build: Build, zone: tzinfo
    ) -> None:
        self._histories = histories
        self._build = build
        self._zone = zone
        self._takes_mtime = "mtime" in order
        file_sources = [source for source in order if source in ("git", "mtime")]
        self._trusts_checkout = file_sources[:1] == ["mtime"]

    def by_git(self, file: Path | Excerpt, *, skip_creation: bool) -> Dated | Undated:
        """The time of the file's last commit."""
        history = self._histories.get(file)
        if history is None:
            return Undated(f"{file} is not in git")
        if history.edited and self._takes_mtime:
            return Undated(f"{file} has changed since its last commit")
        if history.changed is None:
            return Undated(f"git cannot tell when {file} changed", history.problem)
        if history.added and skip_creation:
            return Undated(f"no commit has changed {file} since it was added")
        return Dated(history.changed, f"the last commit to {file}", history)

    def by_mtime(self, file: Path) -> Dated | Undated:
        """The file's own time, if a person's edit set it."""
        history = self._histories.get(file)
        if history and not history.edited and not self._trusts_checkout:
            return Undated(f"the mtime of {file} is only the checkout's")
        if self._build.wrote(file):
            return Undated(f"the build wrote {file}")
        when = datetime.fromtimestamp(int(file.stat().st_mtime), self._zone)
        return Dated(when, f"the mtime of {file}", is_mtime=True)

    def is_generated(self, file: Path, *, untracked_too: bool) -> bool:
        """Whether the build wrote a file. In a git checkout, a script may have just before it."""
        history = self._histories.get(file)
        if history and not history.edited:
            return False
        is_untracked = history is None and bool(self._histories) and not self._trusts_checkout
        return (is_untracked and untracked_too) or self._build.wrote(file)
