"""Makes a `Page` of each built file, from its HTML, its source and its generator's sitemap."""

import logging
from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

from sitemapsmith.cleaning.dates import DateParser, now, w3c
from sitemapsmith.commands.scan.sources import Sources, is_listing
from sitemapsmith.commands.scan.survey import Survey
from sitemapsmith.dating.dates import crowd_one_minute
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.sources import Markup
from sitemapsmith.messages import counted
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.site.build import Site

log = logging.getLogger(__name__)


class PageReader:
    """Reads the files of a built folder. With no generator, each is its own source."""

    def __init__(self, built: BuiltFolder, survey: Survey, settings: ScanSettings) -> None:
        self._built = built
        self._names = survey.names
        self._generator = survey.generator
        self._evidence = survey.evidence
        self._dates = DateParser(settings.timezone, settings.date_format)
        self._folders = list(map(Path, settings.source_dir)) if survey.generator else []
        self._sources = Sources(self._folders, built, self._names) if self._folders else None
        self.date_sources = settings.date_sources
        is_in_git = any(map(_is_in_git, self._folders))
        self._git_knows_edits = is_in_git and {"git", "date"}.issubset(self.date_sources)
        if survey.generator and not self._folders:
            message = "the files' times are a build's; %s or %s gives pages true dates"
            log.info(message, "`source_dir`", "`track`")
        elif not (is_in_git or "date_sources" in settings.given) and self._has_fresh_copies():
            log.info("the sources are a fresh copy without git, so their times are not used")
            self.date_sources = [source for source in self.date_sources if source != "mtime"]

    def fill(self, site: Site) -> None:
        """Give every file to the site."""
        if self._folders:
            site.follow(Markup.guessed(self._folders))
        for name in self._names:
            page = self._page(name)
            if not is_html(name):
                site.add_static(page, wanted=name in self._evidence.listed)
                continue
            known_images = page.images
            html = site.add(page)
            page.images = list(dict.fromkeys([*known_images, *page.images]))
            page.alternates = {**html.alternates, **page.alternates}
            self._add_dates(page, html)
        self._respell_alternates(site.pages)

    def note_missing_sources(self, listed: Sequence[Page]) -> None:
        """Warn if the source folders explain few of the pages."""
        if self._sources is None:
            return
        pages = [page for page in listed if is_html(page.name) and not is_listing(page.name)]
        lacking = [page for page in pages if page.source is None]
        found = len(pages) - len(lacking)
        sources = len(self._sources.texts)
        # Generators add pages of their own, so a quarter will do where most sources have a page.
        if found < len(pages) / 4 or found < min(len(pages), sources) / 2:
            log.warning(
                "%s has the source of only %d of %s, and none for %s; name each folder that "
                "holds sources, or use %s",
                "`source_dir`",
                found,
                counted(len(pages), "page"),
                lacking[0].name,
                "`track`",
            )

    def _page(self, name: str) -> Page:
        page = self._built.page(name)
        self._evidence.prepare(page, self._built.base_url)
        if self._built.drop_html:
            page.url = self._built.url(name)
        if "meta" not in self.date_sources:
            page.no_older_than = None
        if self._generator is None:
            page.source = page.file
        elif self._sources and (source := self._sources.find(name)):
            page.source, page.meta = source.path, source.meta
        return page

    def _respell_alternates(self, pages: Sequence[Page]) -> None:
        """A link to de/index.html is one to the page that we list as de/."""
        linked = {url for page in pages for url in page.alternates.values()}
        if others := linked.difference(page.url for page in pages):
            urls = {page.file: page.url for page in pages}
            ours = {url: urls.get(self._built.find(url), url) for url in others if "?" not in url}
            for page in pages:
                page.alternates = {code: ours.get(u, u) for code, u in page.alternates.items()}

    def _add_dates(self, page: Page, html: Html) -> None:
        """Join the dates in a page's HTML with those that its front matter has given it."""
        stated, written = page.modified, page.published
        page.read_dates(html, self._dates)
        shown = page.published
        if shown and not written and self._is_build_time(shown, page):
            page.published = None
        # Where the author gives no date of change, templates repeat that of publication.
        if page.modified == shown and (
            page.published is None or (page.source and self._git_knows_edits)
        ):
            page.modified = None
        page.published = page.published or written
        if stated or page.modified:  # which outranks every other date
            page.modified = _latest(stated, page.modified, page.no_older_than)

    def _is_build_time(self, when: date, page: Page) -> bool:
        if self._generator is None:
            return False
        is_known = w3c(when) in self._evidence.build_times and isinstance(when, datetime)
        return is_known or self._generator.has_stamped(when, self._built.path / page.name)

    def _has_fresh_copies(self) -> bool:
        """Whether the sources' times are only a copy's, and would outrank the sitemap's dates."""
        if not self._sources:
            return False
        is_dated = any(said.lastmod for said in self._evidence.listed.values())
        return is_dated and crowd_one_minute(path.stat().st_mtime for path in self._sources.texts)


def _latest(*dates: date | None) -> date | None:
    return max((when for when in dates if when and moment(when) <= now()), key=moment, default=None)


def _is_in_git(folder: Path) -> bool:
    return any((path / ".git").exists() for path in (folder, *folder.resolve().parents))
