"""The flat sitemap.xml beside the index, which tools expect and Material's theme reads."""

import logging
import sys
from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from pathlib import Path

from sitemapsmith.entry import Entry
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion, Omission
from sitemapsmith.writing.shards import Shard, stage
from sitemapsmith.writing.staging import stage_entries

log = logging.getLogger(__name__)


class FlatFile:
    """The file of the site in `folder`. `themed` has the pages that are in Material's theme."""

    def __init__(self, settings: SiteSettings, folder: BuiltFolder) -> None:
        self._settings = settings
        self._folder = folder
        self.themed: set[Page] = set()

    def pages(self, listed: list[Page], left_out: Mapping[Page, Omission]) -> list[Page]:
        """The listed pages or, if the theme reads the file, those that it must find there."""
        unlisted = list(left_out) if self._settings.flat == "all" else _public_copies(left_out)
        why_never_listed = Inclusion(self._folder.base_url).why_never_listed
        by_url: dict[str, Page] = {}
        for page in (*listed, *unlisted):
            # The theme swaps in the content of any URL that it finds, which suits only its own.
            is_themed = page in self.themed if self.themed else not page.is_static
            if is_themed and not (page.redirect or why_never_listed(page.url)):
                by_url.setdefault(page.url, page)
        pages = list(by_url.values())
        return pages if pages and pages != listed and self._is_for_theme else listed

    def stage(self, entries: Sequence[Entry], staging: Path, name: str) -> list[Shard]:
        """The flat file and its gzip, or nothing if the site is too big for one file."""
        settings = copy(self._settings)
        settings.max_urls = settings.max_bytes = sys.maxsize
        [flat] = stage_entries(entries, staging, settings, name)
        data = Path(str(flat.staged)).read_bytes()
        is_too_big = flat.urls > self._settings.max_urls or len(data) > self._settings.max_bytes
        # The theme cannot follow an index, and search engines are sent to that anyway.
        if is_too_big and not self._is_for_theme:
            log.info("the site is too big for a flat %s, so there is only the index", name)
            return []
        return [flat, stage(data, staging, f"{name}.gz", urls=flat.urls, lastmod=flat.newest)]

    @cached_property
    def _is_for_theme(self) -> bool:
        """This reads the pages again, so it is asked only where the answer matters."""
        pages = (self._folder.html(self._folder.name_of(page.file)) for page in self.themed)
        flat = self._settings.flat
        return flat == "all" or (flat == "auto" and any(html.reads_sitemap for html in pages))


def _public_copies(left_out: Mapping[Page, Omission]) -> list[Page]:
    """The pages that are left out only as copies, less the copies of a hidden page."""
    hidden = [page for page, omission in left_out.items() if omission.kind != "duplicate"]
    urls, sources = {page.url for page in hidden}, {page.source for page in hidden if page.source}
    return [
        page
        for page in left_out
        if not (page.url in urls or page.canonical in urls or page.source in sources)
    ]
