"""Makes a `Page` of each built file, from its HTML, its source and its generator's sitemap."""

import logging
from datetime import date, datetime
from pathlib import Path

from sitemapsmith.cleaning.dates import DateParser, now
from sitemapsmith.commands.scan.generator import is_build_time
from sitemapsmith.commands.scan.record import GeneratorEntry
from sitemapsmith.commands.scan.sitemaps import Survey
from sitemapsmith.commands.scan.sources import Sources, is_listing
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.includes import Markup
from sitemapsmith.messages import counted, warn
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.pages.folder import is_html, mended
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.site.build import Site

log = logging.getLogger(__name__)

OMITTED_BY_GENERATOR = "its generator's sitemap leaves it out"
_W3C = DateParser()


class PageReader:
    """Gives the files of a built folder to `site`. With no generator, each is its own source."""

    def __init__(self, site: Site, survey: Survey, settings: ScanSettings) -> None:
        self._site = site
        self._built = site.folder
        self._names = survey.names
        self._record = survey.record
        self._generator = survey.record.generator
        self._dates = DateParser(settings.timezone, settings.date_format)
        self._date_sources = settings.date_sources
        folders = [] if self._generator is None else list(map(Path, settings.source_dir))
        self._sources = Sources(folders, self._built, self._names) if folders else None
        is_in_git = any(map(_is_in_git, folders or [self._built.path]))
        self._has_history = is_in_git and "git" in settings.date_sources
        if folders:
            site.follow(Markup.guessed(folders))
        elif self._generator is not None:
            log.info("the files' times are a build's; `source_dir` or `track` gives true dates")

    def add_pages(self) -> None:
        """Give every file to the site."""
        for name in self._names:
            if not is_html(name):
                if name in self._record.entries or self._site.settings.include:
                    self._site.add_static(self._page(name), wanted=name in self._record.entries)
                continue
            page = self._page(name)
            known_images = page.images
            html = self._site.add(page)
            page.images = list(dict.fromkeys([*known_images, *page.images]))
            page.alternates = {**html.alternates, **page.alternates}
            self._add_dates(page, html)
        self._respell_alternates()

    def warn_of_missing_sources(self) -> None:
        """Warn if the source folders explain few of the listed pages."""
        if self._sources is None:
            return
        pages = [p for p in self._site.listed if is_html(p.name) and not is_listing(p.name)]
        lacking = [page for page in pages if page.source is None]
        found = len(pages) - len(lacking)
        # Generators add pages of their own, so a quarter will do where most sources have a page.
        if found < len(pages) / 4 or found < min(len(pages), self._sources.count) / 2:
            warn(
                "sources-missing",
                f"`source_dir` has the source of only {found} of {counted(len(pages), 'page')}, "
                f"and none for {lacking[0].name}; name each folder that holds sources, or use "
                "`track`",
            )

    def _page(self, name: str) -> Page:
        page = self._built.page(name)
        if self._generator is None:
            page.source = page.file
        elif self._sources:
            page.source, page.meta = self._sources.find(name)
        if entry := self._record.entries.get(name):
            self._apply(entry, page)
        elif self._record.omits(name):
            page.unless_included = OMITTED_BY_GENERATOR
        return page

    def _apply(self, entry: GeneratorEntry, page: Page) -> None:
        """Set what the generator's sitemap said. Rules and front matter may yet overrule it."""
        page.fixed_alternates = any(not url.startswith("./") for url in entry.alternates.values())
        entry = entry.with_links(self._absolute)
        if entry.url and not self._built.drop_html:
            page.url = self._absolute(entry.url)
        page.changefreq, page.priority = entry.changefreq, entry.priority
        page.images, page.alternates = entry.images, entry.alternates
        page.videos, page.news = entry.videos, entry.news
        if entry.lastmod and "meta" in self._date_sources:
            page.generator_date = _W3C.parse(entry.lastmod)
            # Hugo and Zola date a section by the pages that it lists.
            page.is_listing = page.source is not None and page.source.name.startswith("_index.")

    def _absolute(self, url: str) -> str:
        return self._built.base_url + url.removeprefix("./") if url.startswith("./") else url

    def _respell_alternates(self) -> None:
        """Make a link to de/index.html lead to the page that we list as de/."""
        pages = self._site.pages
        linked = {url for page in pages for url in page.alternates.values()}
        if others := linked.difference(page.url for page in pages):
            urls = {page.file: page.url for page in pages}
            find = self._built.find
            ours = {url: urls.get(find(mended(url)), url) for url in others if "?" not in url}
            for page in pages:
                page.alternates = {code: ours.get(u, u) for code, u in page.alternates.items()}

    def _add_dates(self, page: Page, html: Html) -> None:
        """Take the dates in a page's HTML, where its front matter has none and they are true."""
        written_change, written_start = page.modified, page.published
        page.read_dates(html, self._dates)
        changed, published = page.modified, page.published
        if changed and (self._is_false(changed, page) or self._is_a_repeat(page)):
            changed = None
        # A shallow clone's day may well be the day on which a post was published.
        if isinstance(published, datetime) and self._is_false(published, page):
            published = None
        page.published = published or written_start
        page.modified = written_change or (changed and _latest(changed, page.generator_date))

    def _is_false(self, when: date, page: Page) -> bool:
        """Whether a date in a page is the build's time, or a shallow clone's."""
        if self._generator is None:
            return False
        file = self._built.path / page.name
        return when in self._record.false_dates or is_build_time(self._generator, when, file)

    def _is_a_repeat(self, page: Page) -> bool:
        """Whether a page's date of change only repeats what its source's history knows better.

        Where the author gives none, templates print the date of publication, and Hugo its own.
        """
        if not (self._generator is not None and page.source and self._has_history):
            return False
        is_publication = page.modified == page.published and "date" in self._date_sources
        return is_publication or self._generator.startswith("hugo")


def _latest(*dates: date | None) -> date | None:
    return max((when for when in dates if when and moment(when) <= now()), key=moment, default=None)


def _is_in_git(folder: Path) -> bool:
    return any((path / ".git").exists() for path in (folder, *folder.resolve().parents))
