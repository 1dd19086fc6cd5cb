"""The gate that every URL passes on its way to a sitemap, whatever its source."""

from datetime import tzinfo
from functools import lru_cache

from sitemapsmith.dates import DateParser
from sitemapsmith.entry import Extensions, Record
from sitemapsmith.errors import as_config_error
from sitemapsmith.extensions import clean_alternates, clean_images, clean_news, clean_videos
from sitemapsmith.urls import Scope
from sitemapsmith.values import clean_changefreq, clean_priority, clean_section


class Cleaner:
    """Turns an entry's fields into a `Record`, or raises `EntryError`.

    `changefreq` and `priority` are the defaults for entries that have none.
    """

    def __init__(
        self,
        *,
        base_url: str | None = None,
        timezone: str | tzinfo = "UTC",
        date_format: str | None = None,
        changefreq: object = None,
        priority: object = None,
    ) -> None:
        self.scope = Scope(base_url)
        self.dates = DateParser(timezone, date_format)
        with as_config_error():
            self._changefreq = clean_changefreq(changefreq)
            self._priority = clean_priority(priority)
        # Millions of rows share a few combinations of these three.
        self._cached_labels = lru_cache(maxsize=4_096, typed=True)(self._labels)

    def clean(
        self,
        loc: object,
        lastmod: object = None,
        changefreq: object = None,
        priority: object = None,
        section: object = None,
        images: object = None,
        videos: object = None,
        news: object = None,
        alternates: object = None,
    ) -> Record:
        """Check one entry, whose fields come in the order of `FIELDS`."""
        url = self.scope.page(loc)
        try:
            frequency, rank, group = self._cached_labels(changefreq, priority, section)
        except TypeError:  # A list cannot key the cache; the checks say what is wrong with it.
            frequency, rank, group = self._labels(changefreq, priority, section)
        extensions = None
        if images or videos or news or alternates:
            extensions = Extensions(
                clean_images(images, self.scope),
                clean_videos(videos, url, self.scope, self.dates) if videos else [],
                clean_news(news, self.dates) if news else None,
                clean_alternates(alternates, self.scope),
            )
        return url, self.dates.clean(lastmod), frequency, rank, group, extensions

    def _labels(
        self, changefreq: object, priority: object, section: object
    ) -> tuple[str, str, str]:
        return (
            clean_changefreq(changefreq) or self._changefreq,
            clean_priority(priority) or self._priority,
            clean_section(section),
        )
