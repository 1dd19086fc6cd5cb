"""Gives each page the newest true date of what it shows, or none."""

import logging
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from pathlib import Path
from textwrap import shorten

from sitemapsmith.cleaning.dates import now, w3c, zone
from sitemapsmith.dating.file_dates import Dated, FileDates, Undated, moment
from sitemapsmith.dating.fingerprints import Tracker
from sitemapsmith.dating.git import Histories, note_sweeping_commit, read_history
from sitemapsmith.dating.listings import last_arrivals
from sitemapsmith.messages import counted, printable
from sitemapsmith.options.site import PageSettings
from sitemapsmith.pages.excerpts import Excerpt
from sitemapsmith.pages.page import Build, Page

log = logging.getLogger(__name__)

_FEWEST_FOR_A_PATTERN = 5


class Dating:
    """Dates `pages` by `date_sources`, and then lets the tracker correct them."""

    def __init__(
        self, pages: Iterable[Page], settings: PageSettings, build: Build, tracker: Tracker | None
    ) -> None:
        self._pages = sorted(pages, key=lambda page: bool(page.shows))  # listings last
        self._order = settings.date_sources
        self._tracker = tracker
        self._zone = zone(settings.timezone)
        self._now = now().astimezone(self._zone)
        histories = _histories(self._pages, build) if "git" in self._order else {}
        by_date = "date" in self._order
        self._arrivals = last_arrivals(self._pages, histories, self._now, by_date=by_date)
        self._files = FileDates(histories, self._order, build, self._zone)
        self._named: dict[tuple[Path, ...], list[Dated | Undated]] = {}

    def apply(self, listed: Sequence[Page]) -> None:
        """Set each page's `lastmod`, and log what a user should know of the listed ones."""
        tracker, wanted = self._tracker, set(listed)
        used: list[Dated] = []
        problems: Counter[str] = Counter()
        for page in self._pages:
            findings = self._findings(page)
            newest = _newest(findings)
            page.lastmod = newest.when if newest else None
            if page not in wanted:
                continue
            if not (tracker and tracker.knows(page)):
                problems.update(_by_problem(findings).keys())
            reason = tracker.date(page) if tracker else ""
            if newest and not reason:
                used.append(newest)
            if page.lastmod and self._is_future(page.lastmod):
                page.lastmod, reason = None, "its stored date is in the future"
            if log.isEnabledFor(logging.DEBUG):
                self._explain(page, reason or (newest and newest.reason) or _all_reasons(findings))

        for problem, count in problems.items():
            if tracker and tracker.first_run:
                problem += "; then delete the track file, or it keeps those pages as they are now"
            log.warning("git has no date for %d of the pages: %s", count, problem)
        if not tracker:
            _note_unfollowed(listed)
        note_sweeping_commit((dated.commit for dated in used if dated.commit), len(listed))
        _note_copied_mtimes([dated for dated in used if dated.is_mtime])

    def _findings(self, page: Page) -> list[Dated | Undated]:
        """Each place where a page's date was looked for. The newest date among them counts."""
        shown = [Dated(item.lastmod, f"it shows {item.url}") for item in page.shows if item.lastmod]
        # The commit that added a post or listing is skipped, or an imported blog has one date.
        findings = self._search(page.source, page, skip_creation=bool(page.published or shown))
        own = findings[-1] if findings else None
        if isinstance(own, Dated) and own == _stated(page, "meta"):
            return findings
        findings += self._of_named(tuple(page.more_sources))
        if not {"git", "mtime"}.isdisjoint(self._order):
            findings += self._of_pulled_in(page, own if isinstance(own, Dated) else None)
        page.no_older_than = page.no_older_than or page.generator_date
        if page.no_older_than and not self._is_future(page.no_older_than):
            findings.append(Dated(page.no_older_than, "the date in its generator's sitemap"))
        if arrival := self._arrivals.get(page):
            shown.append(Dated(arrival.when, f"{arrival.item.url} arrived on it or ahead of it"))
        return findings + shown

    def _of_named(self, files: tuple[Path, ...]) -> list[Dated | Undated]:
        """The findings for a page's `sources`, which a rule may give to thousands of pages."""
        if files not in self._named:
            findings = [found for file in files for found in self._search(file)]
            newest = _newest(findings)
            self._named[files] = [newest, *_by_problem(findings).values()] if newest else findings
        return self._named[files]

    def _of_pulled_in(self, page: Page, own: Dated | None) -> Iterator[Dated | Undated]:
        for file in page.pulled_in:
            # An author who is editing the page may well have a new file that is not yet in git.
            if self._files.is_generated(file, untracked_too=not (own and own.is_mtime)):
                page.unfollowed += (f"{file}, which is generated or not in git",)
                continue
            shown = page.excerpts.get(file, file)
            findings = self._search(shown, skip_creation=bool(page.published))
            # What a shallow clone cannot date is older than any page that it can.
            if isinstance(findings[-1], Dated) or not (own and own.commit):
                yield from findings

    def _search(
        self, file: Path | Excerpt | None, page: Page | None = None, *, skip_creation: bool = False
    ) -> list[Dated | Undated]:
        """What each source says of a file, and of the page that it is, up to the first date."""
        findings: list[Dated | Undated] = []
        for found in self._candidates(file, page, skip_creation):
            if isinstance(found, Dated) and self._is_future(found.when):
                found = Undated(f"{found.reason} is in the future")
                log.debug("%s: %s", page.url if page else file, found.reason)
            findings.append(found)
            if isinstance(found, Dated):
                break
        return findings

    def _candidates(
        self, file: Path | Excerpt | None, page: Page | None, skip_creation: bool
    ) -> Iterator[Dated | Undated]:
        for source in self._order:
            if file and source == "git":
                yield self._files.by_git(file, skip_creation=skip_creation)
            elif file and source == "mtime":
                yield self._files.by_mtime(Path(file))
            elif page:
                yield _stated(page, source)

    def _is_future(self, when: date) -> bool:
        return when > (self._now if isinstance(when, datetime) else self._now.date())

    @staticmethod
    def _explain(page: Page, reason: str) -> None:
        log.debug("%s: %s (%s)", page.url, w3c(page.lastmod) if page.lastmod else "no date", reason)
        for what in dict.fromkeys(page.unfollowed):
            log.debug("%s: cannot follow %s", page.url, _brief(what))


def _histories(pages: Sequence[Page], build: Build) -> Histories:
    files = (
        file
        for page in pages
        for file in (page.source, *page.more_sources, *page.pulled_in, *page.excerpts.values())
        if file
    )
    shown = (item.source for page in pages for item in page.shows if item.source)
    return read_history(files, traced=shown, fetch=build.fetch_history)


def _stated(page: Page, source: str) -> Dated | Undated:
    """What a page says of itself, for one of the date sources."""
    when, reason, lack = {
        "meta": (page.modified, "the date in its metadata", "its metadata has no lastmod"),
        "date": (page.published, "its publication date", "it has no publication date"),
        "mtime": (page.served, "its Last-Modified header", "no source file is known for it"),
        "git": (None, "", "no source file is known for it"),
    }[source]
    return Dated(when, reason) if when else Undated(lack)


def _newest(findings: Iterable[Dated | Undated]) -> Dated | None:
    dates = (found for found in findings if isinstance(found, Dated))
    return max(dates, key=lambda dated: moment(dated.when), default=None)


def _by_problem(findings: Iterable[Dated | Undated]) -> dict[str, Undated]:
    return {f.problem: f for f in findings if isinstance(f, Undated) and f.problem}


def _all_reasons(findings: Iterable[Dated | Undated]) -> str:
    return "; ".join(dict.fromkeys(found.reason for found in findings)) or "no source is allowed"


def _brief(directive: str) -> str:
    return printable(shorten(directive, 200, placeholder="..."))


def _note_unfollowed(listed: Sequence[Page]) -> None:
    """Count the pages that may be dated too early, unless their author has seen to that."""
    if pages := [p for p in listed if p.unfollowed and not (p.more_sources or p.modified)]:
        log.info(
            "the date of %s may be too early, as we cannot follow all that is pulled in (%s has "
            "%s); name the files behind it in `sources`, or use %s",
            counted(len(pages), "page"),
            pages[0].name or pages[0].url,
            _brief(pages[0].unfollowed[0]),
            "`track`",
        )


def _note_copied_mtimes(mtimes: Sequence[Dated]) -> None:
    if crowd_one_minute(moment(dated.when).timestamp() for dated in mtimes):
        log.info(
            "%d pages are dated by their files' times, which nearly all fall in one minute, "
            "as in a fresh copy; build in a git checkout, give the pages a lastmod, or use "
            "%s with %s",
            len(mtimes),
            "`track`",
            "`date_sources='meta,date'`",
        )


def crowd_one_minute(timestamps: Iterable[float]) -> bool:
    """Whether nearly all fall in one minute, as the times of a copy or a deployment do."""
    times = sorted(timestamps)
    most = max((bisect_left(times, time + 60) - at for at, time in enumerate(times)), default=0)
    return most >= max(_FEWEST_FOR_A_PATTERN, 0.9 * len(times))
