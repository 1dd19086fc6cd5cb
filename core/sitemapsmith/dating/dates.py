"""Gives each page the newest true date of what it shows, or none."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import cached_property

from sitemapsmith.cleaning.dates import now, w3c, zone
from sitemapsmith.dating.file_dates import Dated, FileDates, Undated, copy_times, moment, newest_of
from sitemapsmith.dating.fingerprints import Tracker
from sitemapsmith.dating.history import note_sweeping_commit, read_history, report_problem
from sitemapsmith.dating.listings import find_teasers, last_arrivals
from sitemapsmith.dating.sources import Origins
from sitemapsmith.messages import counted
from sitemapsmith.options.site import PageSettings
from sitemapsmith.pages.page import Build, Page, View

log = logging.getLogger(__name__)

_LONG_AFTER = timedelta(days=30)  # an edit this much later than the author's date gets a note
_NOT_FROM_SOURCES = Undated("most of its words are in none of its sources")


class Dating:
    """Dates `pages` by `date_sources`, and then lets the tracker correct them."""

    def __init__(
        self, pages: Iterable[Page], settings: PageSettings, build: Build, tracker: Tracker | None
    ) -> None:
        self._pages = sorted(pages, key=lambda page: bool(page.shows))  # listings last
        self._order = settings.date_sources
        self._uses_files = not {"git", "mtime"}.isdisjoint(self._order)
        self._tracker = tracker
        self._origins = Origins(self._pages)
        self._now = now().astimezone(site_zone := zone(settings.timezone))
        self._named: dict[tuple[View, ...], list[Dated | Undated]] = {}
        views = [view for page in self._pages for view in page.views]
        views += (view for named in {page.named_sources for page in self._pages} for view in named)
        items = {item.views[0] for page in self._pages for item in page.shows if item.source}
        self._files = FileDates(views, self._order, build, site_zone, traced=items)
        self._teasers = find_teasers(self._pages, self._files.histories)
        self._files.histories |= read_history(self._teasers.values())
        self._arrivals = last_arrivals(
            self._pages, self._files.histories, self._now, by_date="date" in self._order
        )

    def apply(self, listed: Sequence[Page]) -> None:
        """Set each page's `lastmod`, and log what a user should know of the listed ones."""
        tracker, wanted = self._tracker, set(listed)
        used: list[Dated] = []
        gaps: dict[Page, list[Undated]] = {}  # of the pages that the tracker cannot date either
        for page in self._pages:
            findings = self._findings(page)
            newest = newest_of(findings)
            page.lastmod = newest.when if newest else None
            if page not in wanted:
                continue
            if not (tracker and tracker.knows(page)):
                gaps[page] = [found for found in findings if isinstance(found, Undated)]
            reason = tracker.date(page) if tracker else ""
            if newest and not reason:
                used.append(newest)
            if page.lastmod and self._is_future(page.lastmod):
                page.lastmod, reason = None, "its stored date is in the future"
            if log.isEnabledFor(logging.DEBUG):
                reasons = dict.fromkeys(
                    found.reason for found in ([newest] if newest else findings)
                )
                reason = reason or "; ".join(reasons) or "no source is allowed"
                when = w3c(page.lastmod) if page.lastmod else "no date"
                log.debug("%s: %s (%s)", page.url, when, reason)

        self._report_gaps(gaps)
        self._note_outdated(listed)
        note_sweeping_commit((dated.commit for dated in used if dated.commit), len(listed))

    def _findings(self, page: Page) -> list[Dated | Undated]:
        """Each place where a page's date was looked for. The newest date among them counts."""
        dates = ((item, self._as_listed(page, item)) for item in page.shows)
        shown = [Dated(when, f"it shows {item.url}") for item, when in dates if when]
        source = page.views[0] if page.source else None
        # The commit that added a post or listing is skipped, or an imported blog has one date.
        findings = self._search(source, page, skip_creation=bool(page.published or shown))
        own = findings[-1] if findings and isinstance(findings[-1], Dated) else None
        if own and page.modified and own == self._stated(page, "meta"):
            return findings
        included = self._included(page, own)
        findings += self._of_named(page.named_sources)
        findings += self._of_included(page, included, own)

        of_generator = []
        if page.generator_date and not self._is_future(page.generator_date):
            of_generator.append(Dated(page.generator_date, "the date in its generator's sitemap"))
        if self._uses_files and not self._origins.comes_from(page, included):
            # The generator's date is of use only if it knows more than the sources do.
            newest = newest_of([*findings, *of_generator])
            return [newest] if newest and newest in of_generator else [_NOT_FROM_SOURCES]
        history = self._files.histories.get(source) if source else None
        source_knows = (own and own.is_mtime) or (history and history.changed)
        if page.is_listing or not source_knows:
            findings += of_generator
        if arrival := self._arrivals.get(page):
            shown.append(arrival)
        return findings + shown

    def _as_listed(self, listing: Page, item: Page) -> date | None:
        """When what a listing shows of an item last changed."""
        teaser = self._teasers.get((listing, item))
        found = teaser and newest_of(self._search(teaser, item, skip_creation=bool(item.published)))
        return found.when if found else item.lastmod

    def _included(self, page: Page, own: Dated | None) -> list[View]:
        """The views that can date a page, besides that of its source."""
        views = page.views[bool(page.source) :] if self._uses_files else ()
        # An author who is editing the page may well have a new file that is not yet in git.
        is_being_edited = bool(own and own.is_mtime)
        is_generated = self._files.is_generated
        return [v for v in views if not is_generated(v, untracked_too=not is_being_edited)]

    def _of_named(self, views: tuple[View, ...]) -> list[Dated | Undated]:
        """The findings for a page's `sources`, which a rule may give to thousands of pages."""
        if views not in self._named:
            findings = [found for view in views for found in self._search(view)]
            newest = newest_of(findings)
            problems = {f.problem: f for f in findings if isinstance(f, Undated) and f.problem}
            self._named[views] = [newest, *problems.values()] if newest else findings
        return self._named[views]

    def _of_included(
        self, page: Page, views: Iterable[View], own: Dated | None
    ) -> Iterator[Dated | Undated]:
        for view in views:
            findings = self._search(view, skip_creation=bool(page.published))
            # An include that predates a shallow clone's history cannot be newer than a page in it.
            if isinstance(findings[-1], Dated) or not (own and own.commit):
                yield from findings

    def _search(
        self, view: View | None, page: Page | None = None, *, skip_creation: bool = False
    ) -> list[Dated | Undated]:
        """What each date source says of a view and of its page, up to the first date."""
        findings: list[Dated | Undated] = []
        for source in self._order:
            if view and source == "git":
                found = self._files.by_git(view, skip_creation=skip_creation)
            elif view and source == "mtime":
                found = self._files.by_mtime(view)
            elif page:
                found = self._stated(page, source)
            else:
                continue
            if isinstance(found, Dated) and self._is_future(found.when):
                found = Undated(f"{found.reason} is in the future")
                log.debug("%s: %s", page.url if page else view, found.reason)
            findings.append(found)
            if isinstance(found, Dated):
                break
        return findings

    def _stated(self, page: Page, source: str) -> Dated | Undated:
        """What a page says of itself, for one of the date sources."""
        if source == "mtime" and page.served and moment(page.served).timestamp() in self._uploads:
            return Undated("its Last-Modified header is only an upload's", is_copy=True)
        when, reason, lack = {
            "meta": (page.modified, "the date in its metadata", "its metadata has no lastmod"),
            "date": (page.published, "its publication date", "it has no publication date"),
            "mtime": (page.served, "its Last-Modified header", "no source file is known for it"),
            "git": (None, "", "no source file is known for it"),
        }[source]
        return Dated(when, reason) if when else Undated(lack)

    @cached_property
    def _uploads(self) -> set[float]:
        """Static hosts give each file the time of the last upload."""
        return copy_times(moment(page.served).timestamp() for page in self._pages if page.served)

    def _is_future(self, when: date) -> bool:
        return when > (self._now if isinstance(when, datetime) else self._now.date())

    def _report_gaps(self, gaps: dict[Page, list[Undated]]) -> None:
        """Count the pages whose date is missing for a reason that the user can remove."""
        problems = Counter(p for found in gaps.values() for p in {f.problem for f in found} if p)
        for problem, count in problems.items():
            message = f"git has no date for {count} of the pages: {problem}"
            if self._tracker and self._tracker.first_run:
                message += "; then delete the `track` file, or it keeps those pages as they are now"
            report_problem(problem, message)
        if pages := [page for page, found in gaps.items() if _NOT_FROM_SOURCES in found]:
            log.info(
                f"no date for {counted(len(pages), 'page')} whose text is mostly not in any source "
                f"that we know, such as {pages[0].name or pages[0].url}; name the files behind a "
                "page under sources in its front matter or in `rules`, or use `track`"
            )
        if copies := sum(any(each.is_copy for each in found) for found in gaps.values()):
            log.info(
                f"the file times of {counted(copies, 'page')} fall in one minute, as in a fresh "
                "copy or an upload, so they are not used; git, a lastmod in each page or `track` "
                "gives true dates"
            )

    def _note_outdated(self, listed: Sequence[Page]) -> None:
        """Name the pages whose text changed long after the date that their author gave."""
        names = [
            page.name or page.url
            for page in listed
            if page.source and page.modified and page.lastmod == page.modified
            if (history := self._files.histories.get(page.views[0])) and not history.added
            if history.changed and history.changed > moment(page.modified) + _LONG_AFTER
        ]
        if names:
            log.info(
                f"the text of {counted(len(names), 'page')} changed long after the author's "
                f"lastmod, which still counts; update it or remove it in {', '.join(names[:10])}"
                f"{' and others' if names[10:] else ''}"
            )
