"""Tells whether a program built a folder, and which of its dates say nothing of the pages."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from sitemapsmith.cleaning.dates import now
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.git import commit_times, ignored
from sitemapsmith.pages.folder import BuiltFolder

_BUILD_FOLDERS = ("_site", "build", "dist", "out")
_BUILD_MARKS = (".buildinfo", "objects.inv", "searchindex.js", "search/search_index.json")
_EDITORS = re.compile(
    "dreamweaver|frontpage|microsoft|office|tidy|bluefish|kompozer|mozilla|edit|vim|geany"
)
_HUGO_DECLARATION = b'<?xml version="1.0" encoding="utf-8" standalone="yes"?>'
_LONGEST_PAUSE = timedelta(minutes=1)  # between two pages of one build


def find_generator(
    built: BuiltFolder, source_dirs: Sequence[Path], known: str | None
) -> str | None:
    """The program that built a folder, in lower case. An earlier scan may have `known` it.

    It is "" if its name is unknown, and None if the pages seem to be written by hand.
    """
    if any(map(built.path.samefile, source_dirs)):
        return None
    name = built.html("index.html").generator.lower()
    if name and not _EDITORS.search(name):
        return name
    with suppress(OSError), (built.path / "sitemap.xml").open("rb") as file:
        if file.read(len(_HUGO_DECLARATION)) == _HUGO_DECLARATION:
            return "hugo"
    is_built = (
        source_dirs
        or built.path.absolute().name in _BUILD_FOLDERS
        or any((built.path / mark).exists() for mark in _BUILD_MARKS)
        or ignored([built.path / "index.html"])
    )
    return known or ("" if is_built else known)


def build_times(dates: Collection[date | None], generator: str, folder: Path) -> set[date]:
    """Of one date for each page, those that may only say when the site was built.

    A build gives its time to most pages, or else to a few, which are then the newest. Only a
    commit in the checkout around `folder` can show that such a time has another origin.
    """
    runs = _runs(filter(None, dates))
    if not runs:
        return set()
    fullest = max(runs, key=len)
    # Hugo dates by content unless it is told not to, and a post gives its date to its listings.
    if generator.startswith("hugo"):
        return _unexplained(fullest, folder) if len(fullest) > 0.9 * len(dates) else set()
    return _unexplained(runs[-1], folder).union(fullest if len(fullest) > len(dates) / 2 else ())


def shallow_clone_dates(folders: Collection[Path]) -> set[date]:
    """The dates that a generator gives to every file that is older than a shallow clone."""
    times = {when for folder in folders for when in commit_times(folder, at_boundary=True)}
    return {each for when in times for each in (when, when.date(), when.astimezone(UTC).date())}


def _runs(dates: Iterable[date]) -> list[list[date]]:
    """The dates that are not in the future, from the oldest, divided wherever there is a pause."""
    runs: list[list[date]] = []
    last, present = datetime.min.replace(tzinfo=UTC), now()
    for start, when in sorted(((moment(when), when) for when in dates), key=lambda pair: pair[0]):
        if start > present:
            break
        if start - last > _LONGEST_PAUSE:
            runs.append([])
        runs[-1].append(when)
        last = start
    return runs


def _unexplained(dates: Iterable[date], folder: Path) -> set[date]:
    """The dates that have a time of day, as a clock gives them, and that no commit has."""
    times: set[date] = {t for t in dates if isinstance(t, datetime) and t.time() != time.min}
    return times and times - commit_times(folder)
