"""The date of a view, from git or from its file's time, or the reason that it has none."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from datetime import date, datetime, tzinfo
from functools import cached_property
from typing import NamedTuple

from sitemapsmith.cleaning.dates import instant, w3c
from sitemapsmith.dating.history import History, read_history
from sitemapsmith.pages.page import Build, View

_FEWEST_IN_A_COPY = 5


class Dated(NamedTuple):
    """A date, and where it was found."""

    when: date
    reason: str
    commit: History | None = None  # if git gave it
    is_mtime: bool = False


class Undated(NamedTuple):
    """Why one place has no date. `problem` is what the user can fix, and how."""

    reason: str
    problem: str = ""
    is_copy: bool = False  # there is a time, but it is only that of a copy


def moment(when: date) -> datetime:
    """A day or a time as a time, so that the two can be compared."""
    return instant(w3c(when))


def newest_of(findings: Iterable[Dated | Undated | None]) -> Dated | None:
    """The newest date. Of several that are as new, it is the first."""
    dates = (found for found in findings if isinstance(found, Dated))
    return max(dates, key=lambda dated: moment(dated.when), default=None)


def copy_times(timestamps: Iterable[float]) -> set[float]:
    """The times that are only those of a copy or an upload.

    They are the ones in a single minute, if that holds nearly all the times. Most of them will do
    if the others are later, as edits to a copy are.
    """
    times = sorted(timestamps)
    minutes = (range(first, bisect_left(times, time + 60)) for first, time in enumerate(times))
    fullest = max(minutes, key=len, default=range(0))
    share = 0.5 if fullest.start == 0 else 0.9
    is_copy = len(fullest) >= max(_FEWEST_IN_A_COPY, share * len(times))
    return {times[index] for index in fullest} if is_copy else set()


class FileDates:
    """Dates `views` as `order`, the user's date sources, allows.

    Git follows those that are `traced` back to their files' creation.
    """

    def __init__(
        self,
        views: Collection[View],
        order: Sequence[str],
        build: Build,
        zone: tzinfo,
        traced: Collection[View] = (),
    ) -> None:
        self.histories = (
            read_history(views, traced=traced, fetch=build.fetch_history) if "git" in order else {}
        )
        self._views = views
        self._build = build
        self._zone = zone
        self._takes_mtime = "mtime" in order
        file_sources = [source for source in order if source in ("git", "mtime")]
        self._trusts_checkout = file_sources[:1] == ["mtime"]

    def by_git(self, view: View, *, skip_creation: bool = False) -> Dated | Undated:
        """The time of the last commit that changed a view."""
        history = self.histories.get(view)
        if history is None:
            return Undated(f"{view.file} is not in git")
        if history.edited and self._takes_mtime:
            return Undated(f"{view} has changed since its last commit")
        if history.changed is None:
            return Undated(f"git cannot tell when {view} changed", history.problem)
        if history.added and skip_creation:
            return Undated(f"no commit has changed {view} since it was added")
        return Dated(history.changed, f"the last commit to {view}", history)

    def by_mtime(self, view: View) -> Dated | Undated:
        """The time of a view's file, if a person's edit set it."""
        history, file = self.histories.get(view), view.file
        if history and not history.edited and not self._trusts_checkout:
            return Undated(f"the mtime of {file} is only the checkout's")
        if self._build.wrote(file):
            return Undated(f"the build wrote {file}")
        mtime = file.stat().st_mtime
        if mtime in self._copy_times and not (history and history.edited):
            return Undated(f"the mtime of {file} is only a copy's", is_copy=True)
        when = datetime.fromtimestamp(int(mtime), self._zone)
        return Dated(when, f"the mtime of {file}", is_mtime=True)

    def is_generated(self, view: View, *, untracked_too: bool) -> bool:
        """Whether the build wrote a file. In a git checkout, a script may have just before it."""
        history = self.histories.get(view)
        if history and not history.edited:
            return False
        is_untracked = history is None and bool(self.histories) and not self._trusts_checkout
        return (is_untracked and untracked_too) or self._build.wrote(view.file)

    @cached_property
    def _copy_times(self) -> set[float]:
        files = {v.file for v in self._views if self._trusts_checkout or v not in self.histories}
        return copy_times(file.stat().st_mtime for file in files if not self._build.wrote(file))
