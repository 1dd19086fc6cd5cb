"""Tests the listed dates against the live pages, and against what the last check saw.

The file that `track` names is JSON Lines: a header, and then an object for each page.
"""

import json
import logging
from calendar import monthrange
from collections.abc import Iterator
from datetime import MAXYEAR, UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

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

# `visits` holds one set at a time. `agrees` is NULL where the page gave no date to compare with,
# and `content` is NULL where the page is not tracked.
_SCHEMA = """
CREATE TABLE visits (
    number INTEGER PRIMARY KEY, agrees INTEGER, content TEXT, is_unstable INTEGER DEFAULT 0
);
CREATE TABLE records (
    loc TEXT PRIMARY KEY, content TEXT, lastmod TEXT, seen TEXT, verdict TEXT, problem TEXT
) WITHOUT ROWID;
"""
_VISITS = """
SELECT urls.*, agrees, content, is_unstable FROM visits JOIN urls USING (number) ORDER BY number
"""
_CHANGED = """
SELECT urls.* FROM visits JOIN urls USING (number) JOIN records ON records.loc = masked(urls.loc)
WHERE visits.content != records.content ORDER BY number
"""
_TRACKED = """
SELECT min(number), loc, file, line, lastmod FROM urls
WHERE masked(loc) IN (SELECT loc FROM records) GROUP BY loc LIMIT ?
"""
_SAVE = "INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?, ?)"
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
        self._db.executescript(_SCHEMA)
        self._db.create_function("masked", 1, masked)
        if track:
            check_side_file(
                track, "track", _START, [audit.settings.report, audit.settings.findings]
            )
        if track and Path(track).is_file():
            self._db.executemany(_SAVE, self._read(track))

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

    def visit(self, listing: Listing, response: Response, html: Html | None) -> Fault | None:
        """Compare a page's date with what the page and its server say, and save its content."""
        stated = None
        if html and listing.lastmod:
            page = Page(listing.url)
            page.read_dates(html, self._dates)
            stated = page.modified if page.modified and page.modified.year < MAXYEAR else None
        problem = listing.lastmod and _mismatch(listing.lastmod, stated, response)
        agrees = False if problem else True if stated else None
        visit = (listing.number, agrees, self._content(response, html))
        self._db.execute("INSERT INTO visits (number, agrees, content) VALUES (?, ?, ?)", visit)
        return ("date-mismatch", problem) if problem else None

    def changed(self) -> Iterator[Listing]:
        """The pages whose content is not what the last check saw. Give each to `revisit`."""
        return map(Listing._make, self._db.execute(_CHANGED))

    def revisit(self, listing: Listing, response: Response, html: Html | None) -> None:
        """Learn from a second request whether a page's content differs every time."""
        content = self._content(response, html)
        update = "UPDATE visits SET is_unstable = content != ?1, content = ?1 WHERE number = ?2"
        self._db.execute(update, (content, listing.number))

    def finish_set(self) -> None:
        """Judge the visited pages by their records, and count each page's outcome."""
        for *columns, agrees, content, is_unstable in self._db.execute(_VISITS):
            listing = Listing(*columns)
            held = self._compare(listing, content, bool(is_unstable)) if content else None
            outcomes = [outcome for outcome in (agrees, held) if outcome is not None]
            self._tally.dated += bool(listing.lastmod)
            self._tally.tested += bool(outcomes)
            self._tally.held += bool(outcomes) and all(outcomes)
            self._tally.unstable += bool(is_unstable)
        self._db.execute("DELETE FROM visits")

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

    def _content(self, response: Response, html: Html | None) -> str | None:
        """A page's fingerprint, unless we cannot see all of its content, or a script makes it."""
        if not (self._track and html) or response.too_large or not html.content.text.strip():
            return None
        return fingerprint(html, origin(response.url))

    def _compare(self, listing: Listing, content: str, is_unstable: bool) -> bool | None:
        """Whether a date has held since the last check, or None if that cannot be told."""
        new = _Record(masked(listing.url), content, listing.lastmod, w3c(self._now))
        old = self._db.execute("SELECT * FROM records WHERE loc = ?", (new.loc,)).fetchone()
        verdict, problem = ("due", "") if is_unstable else ("untested", "")
        if not old:
            self._tally.recorded += 1
        elif not is_unstable:
            verdict, problem = _verdict(_Record(*old), new)
        self._db.execute(_SAVE, new._replace(verdict=verdict, problem=problem))
        if _HAS_HELD[verdict] is False:
            self._audit.note(verdict, listing, problem)
        return _HAS_HELD[verdict]

    def _read(self, track: str) -> Iterator[_Record]:
        with reading(track), Path(track).open("rb") as file:
            lines = enumerate(iter(partial(file.readline, _MAX_LINE_BYTES), b""), 1)
            for number, line in lines:
                try:
                    fields = json.loads(line.strip() or b"{}")
                    if number == 1 and not self._is_comparable(track, fields):
                        return
                    if number > 1 and fields:
                        yield _checked(_Record(**fields))
                except (ValueError, TypeError, LookupError, RecursionError):
                    raise InputError(
                        f"{track}:{number}: the line is damaged; "
                        "restore the file, or delete it to start afresh",
                        code="track-damaged",
                    ) from None

    def _is_comparable(self, track: str, header: dict[str, object]) -> bool:
        if header["format"] != _FORMAT:
            problem = f"{track} is in a newer format; upgrade Sitemapsmith"
            raise InputError(problem, code="format-too-new")
        if header["selector"] != self._header["selector"]:
            problem = f"{track} was made with another `selector`, so this check only records"
            warn("track-restarted", problem)
            return False
        return True


def _verdict(old: _Record, new: _Record) -> tuple[str, str]:
    """What two records of a page say of its date, and what the problem is if it is false."""
    if not (old.lastmod and new.lastmod):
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
