"""Tells whether a program built a folder, and which of its dates say nothing of the pages."""

import re
from collections.abc import Collection, Sequence
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path

from sitemapsmith.dating.file_dates import copy_times, moment
from sitemapsmith.dating.git import is_ignored, shallow_boundary_times
from sitemapsmith.pages.folder import BuiltFolder

_BUILD_FOLDERS = ("_site", "build", "dist", "out")
_BUILD_MARKS = (".buildinfo", "objects.inv", "searchindex.js", "search/search_index.json")
_EDITORS = re.compile(
    "dreamweaver|frontpage|microsoft|office|tidy|bluefish|kompozer|mozilla|edit|vim|geany"
)
_HUGO_DECLARATION = b'<?xml version="1.0" encoding="utf-8" standalone="yes"?>'
_LONGEST_BUILD = timedelta(minutes=30)
_LONGEST_DAY = timedelta(hours=38)  # from its start in one zone to its end in another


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
    if _starts_with(built.path / "sitemap.xml", _HUGO_DECLARATION):
        return "hugo"
    is_built = (
        known is not None
        or source_dirs
        or built.path.absolute().name in _BUILD_FOLDERS
        or any((built.path / mark).exists() for mark in _BUILD_MARKS)
        or is_ignored(built.path)
    )
    return (known or "") if is_built else None


def build_dates(generator: str, dates: Collection[date], sitemap: Path) -> set[date]:
    """Those of a sitemap's dates that may only say when the site was built."""
    if not dates:
        return set()
    ordered = sorted(dates, key=moment)
    newest, middle = ordered[-1], ordered[len(dates) // 2]
    is_shared = bool(copy_times(moment(when).timestamp() for when in dates))
    if generator.startswith("hugo"):
        # Hugo dates by content, and all the listings of a site with one post share its date.
        is_build = is_shared and _has_time_of_day(middle) and _is_near(middle, sitemap)
        return _within_a_minute(dates, middle) if is_build else set()
    is_uniform = len(set(dates)) == 1 and ("mkdocs" in generator or _is_near(newest, sitemap))
    if is_shared or is_uniform:
        return _within_a_minute(dates, middle)
    found = {when for when in dates if is_build_time(generator, when, sitemap)}
    # Jekyll gives the build's time to each document that has no date, so the newest is in doubt.
    if generator.startswith("jekyll") and _has_time_of_day(newest):
        found.add(newest)
    return found


def is_build_time(generator: str, when: date, file: Path) -> bool:
    """Whether a date in a built file is the time at which that file was written."""
    return not generator.startswith("hugo") and _has_time_of_day(when) and _is_near(when, file)


def shallow_clone_dates(folders: Collection[Path]) -> set[date]:
    """The dates that a generator gives to every file that is older than a shallow clone."""
    times = {when for folder in folders for when in shallow_boundary_times(folder)}
    return {each for when in times for each in (when, when.date(), when.astimezone(UTC).date())}


def _is_near(when: date, file: Path) -> bool:
    limit = _LONGEST_BUILD if isinstance(when, datetime) else _LONGEST_DAY
    return abs(moment(when).timestamp() - file.stat().st_mtime) <= limit.total_seconds()


def _within_a_minute(dates: Collection[date], other: date) -> set[date]:
    return {when for when in dates if abs(moment(when) - moment(other)) <= timedelta(minutes=1)}


def _has_time_of_day(when: date) -> bool:
    return isinstance(when, datetime) and when.time() != time.min


def _starts_with(path: Path, start: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(start)) == start
    except OSError:
        return False
