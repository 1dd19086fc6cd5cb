"""Turns the pages of a built site into its sitemaps. The plugins and `scan` end here."""

import logging
import sys
import time
from collections import Counter
from collections.abc import Container
from pathlib import Path

from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.fingerprints import digest, fingerprint
from sitemapsmith.dating.includes import Markup
from sitemapsmith.dating.sources import SourceReader
from sitemapsmith.errors import InputError, PublishError
from sitemapsmith.messages import counted
from sitemapsmith.options.site import PluginSettings, SiteSettings
from sitemapsmith.pages.content import Selector, rough_text
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Build, Page, View
from sitemapsmith.pages.rules import Globs, Inclusion, Omission, by_cause
from sitemapsmith.publishing.destination import Destination, find_target
from sitemapsmith.publishing.publisher import SiteFiles, publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.site.entries import EntryMaker
from sitemapsmith.site.flat import FlatFile
from sitemapsmith.site.left_out import left_out_record
from sitemapsmith.site.shown_dates import Spelling, long_date, show_date
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.writing.staging import stage_entries

log = logging.getLogger(__name__)

_LONG_BODY = 1_000  # characters


class Site:
    """Takes pages once their files in `folder` are final, and then publishes them.

    `settings` must have a `base_url`. `spell` words the dates that `show_dates` puts on the pages.
    `Build` explains the other keyword arguments.
    """

    def __init__(
        self,
        folder: Path | BuiltFolder,
        settings: SiteSettings,
        *,
        project: Path = Path(),
        started: float | None = None,
        preview: bool = False,
        generated: Container[Path] = (),
        spell: Spelling = long_date,
    ) -> None:
        if isinstance(folder, Path):
            folder = BuiltFolder(folder, settings.base_url)
        self.settings = settings
        self.folder = folder
        self._spell = spell
        self.pages: list[Page] = []
        self.listed: list[Page] = []  # this and the next are filled by `choose`
        self.left_out: dict[Page, Omission] = {}
        self._build = Build(
            project=project,
            started=started or time.time(),
            preview=preview,
            output=folder.path,
            fetch_history=settings.fetches_history and not preview,
            generated=generated,
        )
        # Passing `exclude` reports a bad pattern now, before the site is built.
        self._path = Inclusion(folder.base_url, settings.exclude).path
        self._include = Globs(settings.include, "include")
        self._selector = None if settings.selector is None else Selector(settings.selector)
        self._maker = EntryMaker(settings, folder.base_url, self._build)
        self.tracker = self._maker.tracker
        self._flat = FlatFile(settings, folder)
        self.follow(Markup())

    def follow(self, markup: Markup) -> None:
        """Say which directives the sources of the pages to come are written with."""
        self._sources = SourceReader(markup, self._build.project)

    def add(self, page: Page, written: str = "", rendered: str = "", body: str = "") -> Html:
        """Take a page, and read its file and its source.

        A generator may give the source's text, both as it was `written` and as it was `rendered`,
        and the HTML `body` that it made of that.
        """
        # A long body in the usual template is most of the content, so the page needs no parsing.
        if len(body) >= _LONG_BODY and not page.views:
            page.text = rough_text(body)
        self.pages.append(page)
        self._maker.label(page)
        html = self.folder.read(page, self._selector)
        self._sources.follow(page, html, written, rendered)
        if html.theme_settings:
            self._flat.themed.add(page)
        if self.settings.images:
            page.images = html.images
        if self.settings.track:
            page.fingerprint = fingerprint(html, self.folder.base_url)
        return html

    def add_static(self, page: Page, *, wanted: bool = False) -> None:
        """Take a file that was only copied, if it is `wanted` or `include` asks for it."""
        if not (wanted or self._include.match(self._path(page.url), page.name)):
            return
        page.is_static = True
        if is_html(str(page.file)):
            self.add(page)
            return
        self.pages.append(page)
        self._maker.label(page)
        page.views = [View(page.source)] if page.source else ()
        if self.settings.track and page.file:
            page.fingerprint = digest(page.file.read_bytes())

    def publish(
        self, destination: Destination | None = None, flat_name: str = "sitemap.xml"
    ) -> WriteResult:
        """Write the index, its shards and the flat file, or the one file that `destination` is.

        With an empty `flat_name`, no flat file is written or removed.
        """
        settings = self.settings
        store, only_file = find_target(destination or self.folder.path, settings)
        if only_file and settings.extra_sitemaps:
            raise SiteSettings.extra_sitemaps.error("needs an index; write to a folder")
        if not self.listed:
            self.choose()
        if self._selector:
            self._selector.warn_if_never_found()
        entries = list(self._maker.entries(self.listed, list(self.left_out)))
        if isinstance(settings, PluginSettings) and settings.show_dates:
            for page in self.pages:
                if page.file and not page.is_static:
                    show_date(page.file, page.lastmod, self._spell)
        self._require_dates()
        if self.tracker and self.tracker.url:
            self.save_fingerprints()  # they are part of the site, which may be deployed at once
        robots = None if settings.robots_file else self.folder.robots(None)
        record = left_out_record(self.folder, self.listed, robots)

        with publishing(store, settings, only_file) as publisher, writing_to(store):
            shards = stage_entries(entries, publisher.staging, settings, only_file)
            flat = []
            if flat_name and not only_file:
                pages = self._flat.pages(self.listed, self.left_out)
                in_flat = entries if pages is self.listed else list(map(self._maker.entry, pages))
                flat = self._flat.stage(in_flat, publisher.staging, flat_name)
            site = SiteFiles(record, settings.extra_sitemaps, flat_name, flat)
            return publisher.publish(shards, settings.base_url, site=site)

    def log_left_out(self) -> None:
        """Log a line for each reason that pages were left out for, with an example."""
        for group in by_cause(self.left_out):
            log.info("left out %s", group)

    def save_fingerprints(self) -> None:
        """Write the `track` file, if there is one. Call it when the whole build has succeeded."""
        if self.tracker and not (self._build.preview or self.settings.dry_run):
            self.tracker.save()

    def choose(self) -> None:
        """Divide the pages into `listed` and `left_out`, as `publish` does if nobody has."""
        robots = self.folder.robots(self.settings.robots_file)
        inclusion = Inclusion(
            self.folder.base_url, self.settings.exclude, include=self._include, robots=robots
        )
        by_url: dict[str, Page] = {}
        self.pages.sort(key=_oldest_first)
        for page in self.pages:
            omission = inclusion.omission(page)
            if omission is None and by_url.setdefault(page.url, page) is page:
                continue
            omission = omission or Omission(
                "duplicate",
                f"{by_url[page.url].name} has the same URL",
                "another page has the same URL",
            )
            log.debug("%s: left out (%s)", page.url, omission.reason)
            self.left_out[page] = omission
            page.alternates = {}
        self.listed = list(by_url.values())
        if not self.pages:
            problem = f"{self.folder.path} holds no pages; build the site first"
            raise InputError(problem, code="no-pages")
        if not self.listed:
            [(commonest, _)] = Counter(why.kind for why in self.left_out.values()).most_common(1)
            page = next(page for page, why in self.left_out.items() if why.kind == commonest)
            raise InputError(
                f"every page is left out, so no sitemap was written; {page.name or page.url}, "
                f"for one, because {self.left_out[page].reason}",
                code="no-urls",
            )

    def _require_dates(self) -> None:
        least, undated = self.settings.min_dated, [p for p in self.listed if p.lastmod is None]
        dated = len(self.listed) - len(undated)
        if 100 * dated < least * len(self.listed) and not self._build.preview:
            raise PublishError(
                f"a date is known for {dated:,} of {counted(len(self.listed), 'page')}, but "
                f"`min_dated` asks for {least:g}%, so no sitemap was written; the verbose log "
                f"says why {undated[0].url} and the others have none",
                code="too-few-dates",
            )


def _oldest_first(page: Page) -> tuple[float, str]:
    """A new post then goes into the last shard, and the others hold still."""
    return moment(page.published).timestamp() if page.published else -sys.maxsize, page.url
