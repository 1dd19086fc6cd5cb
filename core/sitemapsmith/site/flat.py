"""The flat sitemap.xml beside the index, which tools expect and Material's theme reads."""

import logging
import sys
from collections.abc import Sequence
from copy import copy
from pathlib import Path

from sitemapsmith.entry import Entry, entry_fields
from sitemapsmith.errors import InputError
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.shards import Shard, ShardWriter, stage

log = logging.getLogger(__name__)


class FlatFile:
    """Learns from the pages' HTML whether the theme reads the file, and then stages it."""

    def __init__(self, settings: SiteSettings, base_url: str) -> None:
        self._settings = settings
        self._base_url = base_url
        self._themed: set[Page] = set()
        self._features: set[str] = set()

    def note(self, page: Page, html: Html) -> None:
        """Take note of a page's theme."""
        if (features := html.sitemap_features) is not None:
            self._themed.add(page)
            self._features.update(features)

    def pages_for_theme(self, pages: Sequence[Page]) -> list[Page]:
        """The pages, listed or not, that the file must hold, or none if the listed ones will do."""
        if not self._keeps_every_page:
            return []
        # The theme swaps in the content of any URL that it finds, which only its own pages have.
        own = (p for p in pages if (p in self._themed if self._themed else not p.is_static))
        why_never_listed = Inclusion(self._base_url).why_never_listed
        by_url = {p.url: p for p in own if not (p.redirect or why_never_listed(p.url))}
        return list(by_url.values())

    def stage(self, entries: Sequence[Entry], staging: Path, name: str) -> list[Shard]:
        """The flat file and its gzip, or nothing if the site is too big for one file."""
        settings = copy(self._settings)
        if self._keeps_every_page:
            # The theme cannot follow an index, and search engines are sent to that anyway.
            settings.max_urls = settings.max_bytes = sys.maxsize
        if self._keeps_every_page and settings.flat == "auto":
            log.info(
                "%s keeps every page, because the theme reads it for %s; give search "
                "engines %s, which obeys the exclusions",
                name,
                " and ".join(sorted(self._features)),
                settings.index_name,
            )
        try:
            [flat] = stage_entries(entries, staging, settings, name)
        except InputError as error:
            if error.code != "flat-file-full":
                raise
            log.info("the site is too big for a flat %s, so there is only the index", name)
            return []
        data = Path(str(flat.staged)).read_bytes()
        return [flat, stage(data, staging, f"{name}.gz", urls=flat.urls, lastmod=flat.newest)]

    @property
    def _keeps_every_page(self) -> bool:
        mode = self._settings.flat
        return mode == "all" or (mode == "auto" and bool(self._features))


def stage_entries(
    entries: Sequence[Entry], staging: Path, settings: WriteSettings, flat_name: str
) -> list[Shard]:
    """Write a site's entries as shards, or as the one file `flat_name`."""
    records = settings.cleaner().clean_all(list(map(entry_fields, entries)))
    Limits(settings, flat_name=flat_name).check(records)
    writer = ShardWriter(staging, settings, flat_name=flat_name)
    writer.add(records)
    return writer.close()
