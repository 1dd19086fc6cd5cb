"""The flat sitemap.xml beside the index, which tools expect and Material's theme reads."""

import logging
import sys
from collections.abc import Mapping, Sequence
from copy import copy
from pathlib import Path

from sitemapsmith.entry import Entry
from sitemapsmith.errors import InputError
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion, Omission
from sitemapsmith.writing.shards import Shard, stage
from sitemapsmith.writing.staging import stage_entries

log = logging.getLogger(__name__)


class FlatFile:
    """Learns from the pages' HTML whether the theme reads the file, and then stages it."""

    def __init__(self, settings: SiteSettings, base_url: str) -> None:
        self._settings = settings
        self._base_url = base_url
        self._themed: set[Page] = set()
        self._is_for_theme = settings.flat == "all"

    def note(self, page: Page, html: Html) -> None:
        """Take note of a page's theme."""
        if html.theme_settings:
            self._themed.add(page)
            if self._settings.flat == "auto" and not self._is_for_theme:
                self._is_for_theme = html.reads_sitemap

    def pages_for_theme(
        self, listed: Sequence[Page], left_out: Mapping[Page, Omission]
    ) -> list[Page]:
        """The pages that the file must hold for the theme, or none if the listed ones will do."""
        if not self._is_for_theme:
            return []
        unlisted = list(left_out) if self._settings.flat == "all" else _public_copies(left_out)
        why_never_listed = Inclusion(self._base_url).why_never_listed
        by_url: dict[str, Page] = {}
        for page in (*listed, *unlisted):
            # The theme swaps in the content of any URL that it finds, which suits only its own.
            is_themed = page in self._themed if self._themed else not page.is_static
            if is_themed and not (page.redirect or why_never_listed(page.url)):
                by_url.setdefault(page.url, page)
        return list(by_url.values())

    def stage(self, entries: Sequence[Entry], staging: Path, name: str) -> list[Shard]:
        """The flat file and its gzip, or nothing if the site is too big for one file."""
        settings = copy(self._settings)
        if self._is_for_theme:
            # The theme cannot follow an index, and search engines are sent to that anyway.
            settings.max_urls = settings.max_bytes = sys.maxsize
        try:
            [flat] = stage_entries(entries, staging, settings, name)
        except InputError as error:
            if error.code != "flat-file-full":
                raise
            log.info("the site is too big for a flat %s, so there is only the index", name)
            return []
        data = Path(str(flat.staged)).read_bytes()
        return [flat, stage(data, staging, f"{name}.gz", urls=flat.urls, lastmod=flat.newest)]


def _public_copies(left_out: Mapping[Page, Omission]) -> list[Page]:
    """The pages that are left out only as copies, less the copies of a hidden page."""
    hidden = [page for page, omission in left_out.items() if omission.kind != "duplicate"]
    urls, sources = {page.url for page in hidden}, {page.source for page in hidden if page.source}
    return [
        page
        for page in left_out
        if not (page.url in urls or page.canonical in urls or page.source in sources)
    ]
