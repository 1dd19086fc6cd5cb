"""Tells whether a program built a folder, and which of its dates are only the build's."""

import re
from collections.abc import Collection, Sequence
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.commands.scan.evidence import RECORD_NAME
from sitemapsmith.dating.dates import crowd_one_minute
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.git import is_ignored
from sitemapsmith.pages.folder import BuiltFolder

_BUILD_MARKS = (".buildinfo", "objects.inv", "searchindex.js", "search/search_index.json")
_EDITORS = re.compile(
    "dreamweaver|frontpage|microsoft|office|tidy|bluefish|kompozer|mozilla|edit|vim|geany"
)
_HUGO_DECLARATION = b'<?xml version="1.0" encoding="utf-8" standalone="yes"?>'
_LONGEST_BUILD = timedelta(minutes=30)


class Generator(NamedTuple):
    """The program that built a folder. `name` is in lower case, and "" if it is not known."""

    name: str

    def build_dates(self, dates: Collection[date], written: float) -> set[date]:
        """Those of a sitemap's dates that only say when it was `written`."""
        recent = {when for when in dates if _is_near(when, written)}
        is_crowd = crowd_one_minute(moment(when).timestamp() for when in dates)
        if self.name.startswith("hugo"):
            # It dates by content, and a new post's date is that of all the listings too.
            return recent if is_crowd and _all_have_a_time_of_day(recent) else set()
        if is_crowd or (len(set(dates)) == 1 and (recent or "mkdocs" in self.name)):
            middle = moment(sorted(dates, key=moment)[len(dates) // 2])
            return {when for when in dates if abs(moment(when) - middle) <= timedelta(minutes=1)}
        return {when for when in recent if isinstance(when, datetime)}

    def has_stamped(self, published: date | None, file: Path) -> bool:
        """Whether a page's date is the one that Jekyll gives a document that has none."""
        if not (self.name.startswith("jekyll") and isinstance(published, datetime)):
            return False
        return _is_near(published, file.stat().st_mtime)


def find_generator(built: BuiltFolder, source_dirs: Sequence[Path]) -> Generator | None:
    """What built a folder, or None if its pages seem to be written by hand."""
    if any(map(built.path.samefile, source_dirs)):
        return None
    name = built.read(built.page("index.html")).generator.lower()
    if _starts_with(built.path / "sitemap.xml", _HUGO_DECLARATION):
        name = name or "hugo"
    if name and not _EDITORS.search(name):
        return Generator(name)
    is_built = (
        source_dirs
        or built.path.absolute().name == "_site"
        or any((built.path / mark).exists() for mark in (*_BUILD_MARKS, RECORD_NAME))
        or is_ignored(built.path)
    )
    return Generator("") if is_built else None


def _is_near(when: date, timestamp: float) -> bool:
    # A day starts at another hour in each zone.
    most = _LONGEST_BUILD if isinstance(when, datetime) else timedelta(hours=38)
    return abs(moment(when).timestamp() - timestamp) <= most.total_seconds()


def _all_have_a_time_of_day(dates: Collection[date]) -> bool:
    return all(isinstance(when, datetime) and when.time() != datetime.min.time() for when in dates)


def _starts_with(path: Path, start: bytes) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(start)) == start
    except OSError:
        return False
