"""Makes a `Page` of each built file, from its HTML, its source and its generator's sitemap."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path

from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.commands.scan.generator import build_times
from sitemapsmith.commands.scan.record import OMITTED_BY_GENERATOR, GeneratorEntry
from sitemapsmith.commands.scan.sitemaps import Survey
from sitemapsmith.commands.scan.sources import LATER_PAGE, LISTING_FOLDER, Sources, needs_no_source
from sitemapsmith.dating.git import root_of
from sitemapsmith.dating.includes import Markup
from sitemapsmith.messages import counted, warn
from sitemapsmith.options.commands import ScanSettings
from sitemapsmith.pages.folder import is_html, mended
from sitemapsmith.pages.page import Page
from sitemapsmith.site.build import Site

log = logging.getLogger(__name__)

_W3C = DateParser()


class PageReader:
    """Gives the files of a built folder to `site`. With no generator, each is its own source."""

    def __init__(self, site: Site, survey: Survey, settings: ScanSettings) -> None:
        self._site = site
        self._built = site.folder
        self._survey = survey
        self._settings = settings
        self._generator = survey.record.generator
        self._folders = [] if self._generator is None else list(map(Path, settings.source_dir))
        self._sources = None
        if self._folders:
            self._sources = Sources(self._folders, self._built, survey.names)
            site.follow(Markup.guessed(self._folders, Path(settings.project)))
        elif self._generator is not None:
            log.info("the files' times are a build's; `source_dir` or `track` gives true dates")

    def add_pages(self) -> None:
        """Give every file to the site."""
        parser = DateParser(self._settings.timezone, self._settings.date_format)
        in_front_matter, links = {}, {}
        for name in self._survey.names:
            if is_html(name):
                page = self._page(name)
                known_images = page.images
                html = self._site.add(page)
                page.images = list(dict.fromkeys([*known_images, *page.images]))
                page.alternates = {**html.alternates, **page.alternates}
                in_front_matter[page] = page.modified, page.published
                page.read_dates(html, parser)
                if self._starts_listing(page):
                    links[page] = html.items
            elif name in self._survey.entries or self._settings.include:
                self._site.add_static(self._page(name), wanted=name in self._survey.entries)
        if self._generator is not None:
            self._drop_false_dates(list(in_front_matter), self._generator)
        for page, (modified, published) in in_front_matter.items():
            page.modified, page.published = modified or page.modified, page.published or published
        self._follow_links(links)

    def warn_of_missing_sources(self) -> None:
        """Warn if the source folders explain few of the pages. Generators add some of their own."""
        pages = [page for page in self._site.listed if is_html(page.name)]
        pages = [page for page in pages if not needs_no_source(page.name)]
        lacking = [page for page in pages if page.source is None]
        if self._sources and (found := len(pages) - len(lacking)) < len(pages) / 4:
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
        if entry := self._survey.entries.get(name):
            self._apply(entry, page)
        elif self._survey.omits(name):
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
        if not (entry.lastmod and "meta" in self._settings.date_sources):
            return
        if self._survey.record.is_as_dated(page.name, self._built.html(page.name).data):
            page.generator_date = _W3C.parse(entry.lastmod)
            # Hugo and Zola date a section by the pages that it lists.
            page.is_listing = page.source is not None and page.source.name.startswith("_index.")

    def _absolute(self, url: str) -> str:
        return self._built.base_url + url.removeprefix("./") if url.startswith("./") else url

    def _starts_listing(self, page: Page) -> bool:
        """Whether a page is there to show others, and is the first if they fill several."""
        if page.source:
            return "is_listing" in page.meta
        # Hugo writes a feed beside each section and term, whatever those are called.
        has_feed = self._sources and f"{page.name.removesuffix('html')}xml" in self._survey.names
        is_listing = has_feed or LISTING_FOLDER.search(page.name)
        return bool(is_listing) and not LATER_PAGE.search(page.name)

    def _follow_links(self, links: Mapping[Page, Iterable[str]]) -> None:
        """Find the pages that the `links` of listings and each hreflang link lead to."""
        by_url = {page.url: page for page in self._site.pages}
        by_name = {page.name: page for page in self._site.pages}

        @cache
        def page_at(url: str) -> Page | None:
            """A link to de/index.html leads to the page that we list as de/."""
            if url in by_url or "?" in url:
                return by_url.get(url)
            return by_name.get(self._built.find_name(mended(url)))

        for page in self._site.pages:
            found = ((code, url, page_at(url)) for code, url in page.alternates.items())
            page.alternates = {code: other.url if other else url for code, url, other in found}
        _fill_listings({page: list(filter(None, map(page_at, links[page]))) for page in links})

    def _drop_false_dates(self, pages: Sequence[Page], generator: str) -> None:
        """Forget the dates in the pages' HTML that are not their author's word."""
        order, folder = self._settings.date_sources, [*self._folders, self._built.path][0]
        has_history = "git" in order and root_of(folder)
        shallow = self._survey.record.false_dates
        false_changes = shallow | build_times([p.modified for p in pages], generator, folder)
        false_starts = build_times([page.published for page in pages], generator, folder)
        # A shallow clone's day may well be the day on which a post was published.
        false_starts |= {when for when in shallow if isinstance(when, datetime)}
        for page in pages:
            # Where the author gives none, templates print the date of publication, and Hugo its
            # own. The source's history knows better.
            is_publication = page.modified == page.published and "date" in order
            is_made_up = is_publication or generator.startswith("hugo")
            if page.modified in false_changes or (is_made_up and page.source and has_history):
                page.modified = None
            if page.published in false_starts:
                page.published = None


def _fill_listings(linked: Mapping[Page, Sequence[Page]]) -> None:
    """Set what each listing shows, from the pages that its main content links to."""

    def is_item(page: Page, listing: Page) -> bool:
        if listing.url.startswith(page.url):  # as in a breadcrumb
            return False
        # A subsection is an item, but a post's tag is not.
        return page not in linked or bool(page.source and page.url.startswith(listing.url))

    for listing, pages in linked.items():
        listing.shows = [page for page in dict.fromkeys(pages) if is_item(page, listing)]
    for listing in (listing for listing in linked if not listing.source):
        # The page of all the tags stands for the posts that have them.
        below = (page for page in linked[listing] if page.url.startswith(listing.url))
        listing.shows = listing.shows or [post for tag in below for post in tag.shows]
        listing.is_listing = bool(listing.shows)
