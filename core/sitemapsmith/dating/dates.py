"""Gives each page the newest true date of what it shows, or none."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import cache

from sitemapsmith.cleaning.dates import now, w3c, zone
from sitemapsmith.dating.file_dates import (
    COPIED,
    FOREIGN,
    FileDates,
    Finding,
    copy_times,
    moment,
    newest_of,
    report_gap,
)
from sitemapsmith.dating.fingerprints import Tracker
from sitemapsmith.dating.history import IGNORE_FILE, read_history
from sitemapsmith.dating.listings import find_teasers, last_arrivals
from sitemapsmith.dating.moves import last_moves
from sitemapsmith.dating.sources import comes_from, common_words
from sitemapsmith.messages import counted
from sitemapsmith.options.site import PageSettings
from sitemapsmith.pages.page import Build, Page, View

log = logging.getLogger(__name__)

_LONG_AFTER = timedelta(days=30)  # an edit this much later than the author's date gets a note
# A commit gets a note if it dates this share of the pages, and at least this many.
_SWEEPING_SHARE = 0.25
_SWEEPING_PAGES = 5


class Dating:
    """Dates `pages` by `date_sources`."""

    def __init__(self, pages: Iterable[Page], settings: PageSettings, build: Build) -> None:
        self._pages = pages = sorted(pages, key=lambda page: bool(page.shows))  # listings last
        self._order = order = settings.date_sources
        self._common = cache(lambda: common_words(pages))
        self._now = now().astimezone(site_zone := zone(settings.timezone))
        # Static hosts give each file the time of the last upload.
        self._uploads = copy_times(moment(page.served).timestamp() for page in pages if page.served)
        self._of_named = cache(self._search_named)  # a rule may name them for thousands of pages
        views = [view for page in pages for view in page.views]
        views += (view for named in {page.named_sources for page in pages} for view in named)
        items = {item.views[0] for page in pages for item in page.shows if item.source}
        self._files = FileDates(views, order, build, site_zone, traced=items)
        self._histories = histories = self._files.histories
        self._teasers = find_teasers(pages, histories)
        histories |= read_history(self._teasers.values())
        self._arrivals = last_arrivals(pages, histories, self._now, by_date="date" in order)
        # What moved on a listing before its last arrival cannot date it.
        since = min((moment(f.when or date.min) for f in self._arrivals.values()), default=None)
        self._moves = last_moves(pages, since) if since and "git" in order else {}

    def apply(self, listed: Sequence[Page], tracker: Tracker | None) -> None:
        """Set each page's `lastmod`. The tracker corrects the listed ones, and the log explains."""
        wanted, gaps, commits = set(listed), defaultdict(list), Counter[str]()
        for page in self._pages:
            newest = newest_of(findings := self._findings(page))
            page.lastmod = newest.when
            if page not in wanted:
                continue
            reason = tracker.date(page) if tracker else ""
            if not (tracker and not tracker.first_run and page.lastmod):
                for problem in {found.problem for found in findings} - {""}:
                    gaps[problem].append(page.name or page.url)
            if newest.commit and not reason:
                commits[newest.commit] += 1
            if self._is_future(page.lastmod):
                page.lastmod, reason = None, "its stored date is in the future"
            if log.isEnabledFor(logging.DEBUG):
                when = w3c(page.lastmod) if page.lastmod else "no date"
                log.debug("%s: %s (%s)", page.url, when, reason or newest.reason)

        advice = "; once that is mended, delete the `track` file, or it keeps today's dates"
        for problem, names in gaps.items():
            gap = f"we cannot date changes to {counted(len(names), 'page')}, such as {names[0]},"
            report_gap(gap, problem, advice if tracker and tracker.first_run else "")
        self._note_outdated(listed)
        for commit, count in commits.most_common(1):
            if count >= max(_SWEEPING_PAGES, len(listed) * _SWEEPING_SHARE):
                log.info(
                    f"one commit dates {count} of the {len(listed)} pages; if it changed nothing "
                    f"that readers see, add this line to {IGNORE_FILE}: {commit}"
                )

    def _findings(self, page: Page) -> list[Finding]:
        """Each place where a page's date was looked for. The newest date among them counts."""
        dates = ((item, self._as_listed(page, item)) for item in page.shows)
        shown = [Finding(when, f"it shows {item.url}") for item, when in dates if when]
        source = page.views[0] if page.source else None
        # The commit that added a post or listing is skipped, or an imported blog has one date.
        own = self._search(source, page, skip_creation=bool(page.published or shown))
        if own.source == "meta":
            return [own]

        findings = [own, *self._of_named(page.named_sources)]
        # An author who is editing the page may well have a new file that is not yet in git.
        is_edited, counts = own.source == "mtime", self._files.counts
        included = [v for v in page.views[bool(source) :] if counts(v, if_untracked=is_edited)]
        for view in included:
            found = self._search(view, skip_creation=bool(page.published))
            # An include that predates a shallow clone's history cannot be newer than a page in it.
            if found.when or own.source != "git":
                findings.append(found)

        stated = None if self._is_future(page.generator_date) else page.generator_date
        of_generator = Finding(stated, "the date in its generator's sitemap")
        uses_files = "git" in self._order or "mtime" in self._order
        if uses_files and not comes_from(page, included, self._common):
            # The generator's date is of use only if it knows more than the sources do.
            newest = newest_of([*findings, of_generator])
            foreign = Finding(None, "most of its words are in none of its sources", FOREIGN)
            return [foreign if newest in findings else newest]
        history = self._histories.get(source) if source else None
        if page.is_listing or not (is_edited or (history and history.changed)):
            findings.append(of_generator)
        return [*findings, *shown, self._arrivals.get(page, own), self._moves.get(page, own)]

    def _as_listed(self, listing: Page, item: Page) -> date | None:
        """When what a listing shows of an item last changed."""
        teaser = self._teasers.get((listing, item))
        found = teaser and self._search(teaser, item, skip_creation=bool(item.published))
        return found.when if found and found.when else item.lastmod

    def _search_named(self, views: tuple[View, ...]) -> list[Finding]:
        """The newest finding for a page's `sources`, and one for each problem."""
        findings = [self._search(view) for view in views]
        return [newest_of(findings), *{found.problem: found for found in findings}.values()]

    def _search(
        self, view: View | None, page: Page | None = None, *, skip_creation: bool = False
    ) -> Finding:
        """The first date that a date source has for a view or its page, or why none has one."""
        reasons, problem = [], ""
        for source in self._order:
            if view and source == "git":
                found = self._files.by_git(view, skip_creation=skip_creation)
            elif view and source == "mtime":
                found = self._files.by_mtime(view)
            elif page:
                found = self._stated(page, source)
            else:
                continue
            if found.when and not self._is_future(found.when):
                return found._replace(problem=problem) if problem else found
            reasons.append(f"{found.reason} is in the future" if found.when else found.reason)
            problem = problem or found.problem
        return Finding(None, "; ".join(dict.fromkeys(reasons)) or "no source is allowed", problem)

    def _stated(self, page: Page, source: str) -> Finding:
        """What a page says of itself, for one of the date sources."""
        if source == "mtime" and page.served and moment(page.served).timestamp() in self._uploads:
            return Finding(None, "its Last-Modified header is only an upload's", COPIED)
        when, reason, lack = {
            "meta": (page.modified, "the date in its metadata", "its metadata has no lastmod"),
            "date": (page.published, "its publication date", "it has no publication date"),
            "mtime": (page.served, "its Last-Modified header", "no source file is known for it"),
            "git": (None, "", "no source file is known for it"),
        }[source]
        return Finding(when, reason if when else lack, source=source)

    def _is_future(self, when: date | None) -> bool:
        present = self._now if isinstance(when, datetime) else self._now.date()
        return when is not None and when > present

    def _note_outdated(self, listed: Sequence[Page]) -> None:
        """Name the pages whose text changed long after the date that their author gave."""
        names = [
            page.name or page.url
            for page in listed
            if page.source and page.modified and page.lastmod == page.modified
            if (history := self._histories.get(page.views[0])) and not history.added
            if history.changed and history.changed > moment(page.modified) + _LONG_AFTER
        ]
        if names:
            log.info(
                f"the text of {counted(len(names), 'page')} changed long after the author's "
                f"lastmod, which still counts; update it or remove it in {', '.join(names[:10])}"
                f"{' and others' if names[10:] else ''}"
            )
