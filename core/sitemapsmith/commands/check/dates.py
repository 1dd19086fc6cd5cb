"""Tests the listed dates against the live pages, and against what the last check saw.

The file that `track` names is JSON Lines: a header, and then an object for each page.
"""

import json
import logging
from calendar import monthrange
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import MAXYEAR, UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

from sitemapsmith.cleaning.dates import DateParser, instant, now, readable, w3c
from sitemapsmith.cleaning.urls import origin
from sitemapsmith.commands.check.audit import Audit, Listing
from sitemapsmith.commands.check.findings import Fault
from sitemapsmith.dating.fingerprints import fingerprint
from sitemapsmith.errors import InputError
from sitemapsmith.masking import masked
from sitemapsmith.messages import warn
from sitemapsmith.pages.content import Selector
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.storage.side_files import check_side_file, side_file
from sitemapsmith.storage.streams import reading
from sitemapsmith.web.models import Response

log = logging.getLogger(__name__)

_START = b'{"sitemapsmith": "date audit"'
_FORMAT = 1
_TOLERANCE = timedelta(days=1)
_LATEST_ZONE = timedelta(hours=12)  # behind UTC
_FORGET_AFTER = timedelta(days=366)
_MAX_LINE_BYTES = 65_536
_MOST_PARTS = 1_000  # of one page

_SCHEMA = """
CREATE TABLE records (loc TEXT PRIMARY KEY, content, lastmod, seen, verdict, problem, parts)
"""
_SAVE = "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?, ?)"
_TRACKED = """
SELECT min(number), loc, file, line, lastmod FROM urls
WHERE loc IN (SELECT loc FROM records) GROUP BY loc LIMIT ?
"""
# Whether a date with each verdict has held. "due" means that it has yet to follow a change.
_HAS_HELD = {"untested": None, "due": None, "held": True, "date-bumped": False, "date-stale": False}


class _Record(NamedTuple):
    """What a check saw of one page."""

    loc: str
    content: str  # the fingerprint of its main content
    lastmod: str  # as the sitemap has it, or ""
    seen: str  # the time of the check
    verdict: str = "untested"  # which stands until the content or the date changes again
    problem: str = ""  # what proved the date false
    parts: str = ""  # a word for each piece of text, link and image in its main content


@dataclass
class Visit:
    """What a live check learns of one page."""

    listing: Listing
    faults: list[Fault] = field(default_factory=list)
    is_dated: bool = False  # whether it loaded, and has a usable date
    agrees: bool | None = None  # with what the page and its server say, if they say anything
    old: _Record | None = None
    new: _Record | None = None
    is_unstable: bool = False  # whether its content rotates

    @property
    def seems_changed(self) -> bool:
        """Whether its content is not what the last check saw, for no known reason."""
        return bool(
            self.old and self.new and self.old.content != self.new.content and not self.is_unstable
        )


class _Period(NamedTuple):
    """The time that a date stands for: a moment, or a whole day, month or year in UTC."""

    start: datetime
    end: datetime

    @classmethod
    def of(cls, written: str) -> "_Period":
        """The period of a W3C date."""
        start = instant(readable(written))
        if "T" in written:
            return cls(start, start)
        last = start.date()
        if len(written) < len("2026-05-01"):
            month = start.month if "-" in written else 12
            last = date(start.year, month, monthrange(start.year, month)[1])
        return cls(start, datetime.combine(last, datetime.max.time(), UTC))

    def distance(self, other: "_Period") -> timedelta:
        """The time between two periods, which is 0 or less if they overlap."""
        return max(self.start - other.end, other.start - self.end)

    def may_include(self, moment: datetime) -> bool:
        """Whether a page that changed at this moment could have kept the date, in some zone."""
        return self.end + (_LATEST_ZONE if self.end > self.start else timedelta()) >= moment


class DateTests:
    """Judges the date of each page that a live check loads, and tallies the outcomes."""

    def __init__(self, audit: Audit) -> None:
        track, selector = audit.settings.track, audit.settings.selector
        self.selector = Selector(selector) if selector else None
        self._audit, self._db, self._tally = audit, audit.db, audit.dates
        self._track = track
        self._header = {"sitemapsmith": "date audit", "format": _FORMAT, "selector": selector}
        self._dates = DateParser()
        self._now = now()
        self._db.execute(_SCHEMA)
        if track:
            others = audit.settings.report, audit.settings.findings
            check_side_file(track, "track", _START, others)
            self._db.executemany(_SAVE, self._read(track) if Path(track).is_file() else ())

    def sample(self, size: int) -> list[Listing]:
        """The pages to request. Those of the last check stay, although the set may have grown."""
        tracked = list(map(Listing._make, self._db.execute(_TRACKED, (size + 1,))))
        even = list(self._audit.listings(size))
        if len(tracked) > size:  # the last check took more pages, so any sample will do
            return even
        chosen = {listing.url: listing for listing in tracked}
        others = [listing for listing in even if listing.url not in chosen]
        room = min(size - len(chosen), len(others))
        return sorted([*tracked, *(others[n * len(others) // room] for n in range(room))])

    def visit(self, visit: Visit, response: Response, html: Html | None) -> None:
        """Compare a page's date with what the page and its server say, and note its content."""
        if lastmod := visit.listing.lastmod:
            page = Page(visit.listing.url)
            if html:
                page.read_dates(html, self._dates)
            stated = page.modified if page.modified and page.modified.year < MAXYEAR else None
            visit.is_dated, visit.agrees = True, True if stated else None
            if problem := _mismatch(lastmod, stated, response):
                visit.agrees = False
                visit.faults.append(("date-mismatch", problem))
        if new := self._record(visit.listing, response, html):
            old = self._db.execute("SELECT * FROM records WHERE loc = ?", (new.loc,)).fetchone()
            visit.old, visit.new = old and _Record(*old), new

    def revisit(self, visit: Visit, response: Response, html: Html | None) -> None:
        """Learn from one more request whether a page's content differs every time."""
        first, visit.new = visit.new, self._record(visit.listing, response, html)
        visit.is_unstable = bool(first and visit.new and first.content != visit.new.content)

    def judge(self, visits: list[Visit]) -> None:
        """Judge some visited pages by their records, and count each page's outcome."""
        before = Counter(part for visit in visits for part in _parts(visit.old))
        after = Counter(part for visit in visits for part in _parts(visit.new))
        for visit in visits:
            visit.is_unstable |= visit.seems_changed and _has_rotated(visit, before, after)
            held = visit.new and self._compare(visit, visit.new)
            outcomes = [outcome for outcome in (visit.agrees, held) if outcome is not None]
            self._tally.dated += visit.is_dated
            self._tally.tested += bool(outcomes)
            self._tally.held += bool(outcomes) and all(outcomes)
            self._tally.unstable += visit.is_unstable

    def save(self) -> None:
        """Write the file that `track` names, with the pages that were seen in the last year."""
        if not self._track:
            if self._tally.dated:
                log.info("to test the dates against the content too, pass `track='FILE'`")
            return
        if self.selector:
            self.selector.warn_if_never_found()
        oldest = w3c(self._now - _FORGET_AFTER)
        rows = self._db.execute("SELECT * FROM records WHERE seen >= ? ORDER BY loc", (oldest,))
        with side_file(self._track, "track", _START) as file:
            file.write(f"{json.dumps(self._header)}\n".encode())
            for record in map(_Record._make, rows):
                file.write(f"{json.dumps(record._asdict())}\n".encode())

    def _record(self, listing: Listing, response: Response, html: Html | None) -> _Record | None:
        """A page's record, unless we cannot see all of its content, or a script makes it."""
        if not (self._track and html) or response.too_large or not html.content.text.strip():
            return None
        title, text, links, images = html.content
        pieces = filter(None, map(str.strip, (title, *text.split("\n"), *links, *images)))
        parts = sorted({f"{crc32(piece.encode()):x}" for piece in pieces})[:_MOST_PARTS]
        content, seen = fingerprint(html, origin(response.url)), w3c(self._now)
        return _Record(masked(listing.url), content, listing.lastmod, seen, parts=" ".join(parts))

    def _compare(self, visit: Visit, new: _Record) -> bool | None:
        """Whether a date has held since the last check, or None if that cannot be told."""
        self._tally.recorded += not visit.old
        verdict, problem = ("due", "") if visit.is_unstable else _verdict(visit.old, new)
        self._db.execute(_SAVE, new._replace(verdict=verdict, problem=problem))
        if _HAS_HELD[verdict] is False:
            visit.faults.append((verdict, problem))
        return _HAS_HELD[verdict]

    def _read(self, track: str) -> Iterator[_Record]:
        number = 1
        with reading(track), Path(track).open("rb") as file:
            lines = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
            try:
                header = json.loads(next(lines, json.dumps(self._header)))
                if header["format"] != _FORMAT:
                    problem = f"{track} is in a newer format; upgrade Sitemapsmith"
                    raise InputError(problem, code="format-too-new")
                if header["selector"] != self._header["selector"]:
                    problem = f"{track} was made with another `selector`"
                    warn("track-restarted", f"{problem}, so this check only records")
                    return
                for number, line in enumerate(lines, 2):  # noqa: B007 - the error names it
                    if line.strip():
                        yield _checked(_Record(**json.loads(line)))
            except (ValueError, TypeError, LookupError, RecursionError):
                problem = "the line is damaged; restore the file, or delete it to start afresh"
                raise InputError(f"{track}:{number}: {problem}", code="track-damaged") from None


def _parts(record: _Record | None) -> set[str]:
    return set(record.parts.split() if record else ())


def _has_rotated(visit: Visit, before: Counter[str], after: Counter[str]) -> bool:
    """Whether a page only swapped parts that other pages show too, as a block of offers does.

    The counters say how many pages showed each part at the last check, and how many do now.
    """
    went, came = _parts(visit.old) - _parts(visit.new), _parts(visit.new) - _parts(visit.old)
    are_shared = all(before[part] + after[part] > 1 for part in went | came)
    # New words in place of some that other pages still have are an edit of several pages.
    is_edit = not all(before[part] for part in came) and any(after[part] for part in went)
    return bool(went and came) and are_shared and not is_edit


def _verdict(old: _Record | None, new: _Record) -> tuple[str, str]:
    """What two records of a page say of its date, and what the problem is if it is false."""
    if not (old and old.lastmod and new.lastmod):
        return "untested", ""
    before, after, last_check = _Period.of(old.lastmod), _Period.of(new.lastmod), instant(old.seen)
    has_changed = old.content != new.content
    if after.distance(before) > timedelta():
        if has_changed:
            return "held", ""
        # A date that catches up with its page, or that moves back, is being corrected.
        if old.verdict in ("due", "date-stale") or after.start < before.start:
            return "untested", ""
        problem = f"lastmod moved from {old.lastmod} to {new.lastmod}"
        return "date-bumped", f"{problem}, and the content is the same"
    if has_changed:
        if after.may_include(last_check):
            return "due", ""
        problem = f"the content changed after {last_check:%Y-%m-%d %H:%M} UTC"
        return "date-stale", f"{problem}, and lastmod is {new.lastmod}"
    # A date that is still today's would not have shown a new build.
    if old.verdict == "untested" and not after.may_include(instant(new.seen)):
        return "held", ""
    return old.verdict, old.problem


def _mismatch(lastmod: str, stated: date | None, response: Response) -> str:
    """What contradicts a page's lastmod, or "".

    A deployment resets Last-Modified, so that header can prove a date false, but never true.
    """
    listed = _Period.of(lastmod)
    if stated and listed.distance(_Period.of(w3c(stated))) > _TOLERANCE:
        return f"lastmod is {lastmod}, but the page says that it changed on {w3c(stated)}"
    served = response.modified
    if served and listed.start - served > _TOLERANCE:
        return f"lastmod is {lastmod}, but the server's Last-Modified is {w3c(served)}"
    return ""


def _checked(record: _Record) -> _Record:
    """A record from the file, which raises `ValueError` if a value is not what we write."""
    if set(map(type, record)) != {str} or record.verdict not in _HAS_HELD:
        raise ValueError(record)
    _Period.of(record.seen)
    _Period.of(record.lastmod or record.seen)
    return record._replace(seen=readable(record.seen))
