"""The date of a view, from git or from its file's time, or the reason that it has none."""

import logging
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, date, datetime, time, tzinfo
from functools import cached_property
from typing import NamedTuple

from sitemapsmith.dating.history import SHALLOW, read_history
from sitemapsmith.messages import warn
from sitemapsmith.options.site import is_ci
from sitemapsmith.pages.page import Build, View

log = logging.getLogger(__name__)

COPIED = (
    "the files' times fall in one minute, as in a fresh copy or an upload; "
    "git gives true dates, and so does a lastmod in each page or `track`"
)
FOREIGN = (
    "most of the words are in no source that we know; "
    "name the files behind a page under sources in its front matter or in `rules`, or use `track`"
)
_FEWEST_IN_A_COPY = 5


class Finding(NamedTuple):
    """The date that one place gives, if any, and why."""

    when: date | None
    reason: str
    problem: str = ""  # what may keep the true date away, and how to fix it
    source: str = ""  # which of the `date_sources` gave it
    commit: str = ""  # the one that gave it, unless that only added the file


def moment(when: date) -> datetime:
    """A day or a time as a time, so that the two can be compared."""
    return when if isinstance(when, datetime) else datetime.combine(when, time.min, UTC)


def newest_of(findings: Iterable[Finding]) -> Finding:
    """The first of those with the newest date, or one with no date."""
    return max(findings, key=lambda each: moment(each.when or date.min), default=Finding(None, ""))


def report_gap(gap: str, problem: str, advice: str = "") -> None:
    """Log why dates are missing. Outside CI a shallow clone must not fail a strict build."""
    message = f"{gap} because {problem}{advice}"
    if problem in (COPIED, FOREIGN) or (problem == SHALLOW and not is_ci()):
        log.info("%s", message)
    else:
        warn("history-missing", message)


def copy_times(timestamps: Iterable[float]) -> set[float]:
    """The times that are only those of a copy or an upload.

    They are the ones in a single minute, if that holds nearly all the times. Most of them will do
    if the others are later, as edits to a copy are.
    """
    times = sorted(timestamps)
    minutes = (range(first, bisect_left(times, start + 60)) for first, start in enumerate(times))
    fullest = max(minutes, key=len, default=range(0))
    share = 0.5 if fullest.start == 0 else 0.9
    is_copy = len(fullest) >= max(_FEWEST_IN_A_COPY, share * len(times))
    return {times[index] for index in fullest} if is_copy else set()


class FileDates:
    """Dates `views` as `order`, the user's date sources, allows. `traced` is for `read_history`."""

    def __init__(
        self,
        views: Collection[View],
        order: Sequence[str],
        build: Build,
        zone: tzinfo,
        traced: Collection[View] = (),
    ) -> None:
        in_git = views if "git" in order else ()
        self.histories = read_history(in_git, traced=traced, fetch=build.fetch_history)
        self._views = views
        self._build = build
        self._zone = zone
        self._takes_mtime = "mtime" in order
        self._trusts_checkout = self._takes_mtime and "git" not in order[: order.index("mtime")]

    def by_git(self, view: View, *, skip_creation: bool = False) -> Finding:
        """The time of the last commit that changed a view."""
        history = self.histories.get(view)
        if history is None:
            return Finding(None, f"{view.file} is not in git")
        if history.edited and self._takes_mtime:
            return Finding(None, f"{view} has changed since its last commit")
        if history.changed is None:
            return Finding(None, f"git cannot tell when {view} changed", history.problem)
        if history.added and skip_creation:
            return Finding(None, f"no commit has changed {view} since it was added")
        commit = "" if history.added else history.commit
        return Finding(history.changed, f"the last commit to {view}", "", "git", commit)

    def by_mtime(self, view: View) -> Finding:
        """The time of a view's file, if a person's edit set it."""
        history, file = self.histories.get(view), view.file
        if history and not history.edited and not self._trusts_checkout:
            return Finding(None, f"the mtime of {file} is only the checkout's")
        if self._build.wrote(file):
            return Finding(None, f"the build wrote {file}")
        mtime = file.stat().st_mtime
        if mtime in self._copy_times and not (history and history.edited):
            return Finding(None, f"the mtime of {file} is only a copy's", COPIED)
        when = datetime.fromtimestamp(int(mtime), self._zone)
        return Finding(when, f"the mtime of {file}", source="mtime")

    def counts(self, view: View, *, if_untracked: bool) -> bool:
        """Whether an included view can date its page, as one that was generated cannot."""
        history = self.histories.get(view)
        if view.needs_proof:
            return bool(history and (history.edited or (history.changed and not history.added)))
        if history and not history.edited:
            return True
        # In a checkout, a script may have written such a file just before the build.
        is_untracked = history is None and bool(self.histories) and not self._trusts_checkout
        return (if_untracked or not is_untracked) and not self._build.wrote(view.file)

    @cached_property
    def _copy_times(self) -> set[float]:
        files = {v.file for v in self._views if self._trusts_checkout or v not in self.histories}
        return copy_times(file.stat().st_mtime for file in files if not self._build.wrote(file))
