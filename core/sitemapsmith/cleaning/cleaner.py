"""The checks that every entry passes on its way to a sitemap, whatever its source."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from sitemapsmith.cleaning.columns import BadPlaces, clean_labels
from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.cleaning.extensions import Drop, ExtensionCleaner, holds_any, refuse
from sitemapsmith.cleaning.labels import (
    clean_changefreq,
    clean_priority,
    clean_section,
    spelling,
)
from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.entry import FIELDS, Record, Records
from sitemapsmith.errors import EntryError, as_config_error

_NOT_GIVEN = (None,) * len(FIELDS)


class Cleaner:
    """Turns an entry's fields into a `Record`, or raises `EntryError`.

    `changefreq` and `priority` are the defaults for entries that have none. `section_spellings`
    collects each section's name with the spellings that it was given in.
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
        self._extensions = ExtensionCleaner(self.scope, self.dates)
        with as_config_error():
            usual_changefreq = clean_changefreq(changefreq)
            usual_priority = clean_priority(priority)
        self.section_spellings: set[tuple[str, str]] = set()
        # Millions of rows share a few values of these three.
        cached = lru_cache(1_024, typed=True)
        self._changefreq = cached(lambda raw: clean_changefreq(raw) or usual_changefreq)
        self._priority = cached(lambda raw: clean_priority(raw) or usual_priority)
        self._section = cached(self._note_section)
        self._labels = cached(self._clean_labels)

    def clean(self, row: Sequence[Any], drop: Drop = refuse) -> Record:
        """Check one entry, whose fields come in the order of `FIELDS` and may stop early.

        Given `drop`, any bad value but the URL and the section is left out, and its error goes
        there.
        """
        if len(row) < len(FIELDS):
            row = (*row, *_NOT_GIVEN[len(row) :])
        loc, lastmod, changefreq, priority, section, images, videos, news, alternates = row
        url = self.scope.page(loc)
        try:
            often, weight, name = self._labels(changefreq, priority, section)
            when = self.dates.clean(lastmod)
        except (EntryError, TypeError):  # the second means that a list cannot key a cache
            name = self._note_section(section)
            when = _or_dropped(self.dates.clean, lastmod, drop)
            often = _or_dropped(clean_changefreq, changefreq, drop) or self._changefreq(None)
            weight = _or_dropped(clean_priority, priority, drop) or self._priority(None)
        if holds_any(more := (images, videos, news, alternates)):
            return url, when, often, weight, name, *self._extensions.clean(url, more, drop)
        return url, when, often, weight, name, (), (), None, {}

    def clean_columns(self, columns: Sequence[Sequence[Any]], bad: BadPlaces = None) -> Records:
        """The same for many entries at several times the speed, given a column for each field."""
        left_off: list[Sequence[Any]] = [()] * (len(FIELDS) - len(columns))
        locs, lastmods, changefreqs, priorities, sections, *extensions = [*columns, *left_off]

        def each(clean: Callable[[Any], str], column: Sequence[Any]) -> list[str]:
            if column:
                return clean_labels(clean, bad, column)
            return [usual] * len(locs) if (usual := clean(None)) else []

        urls = self.scope.pages(locs, bad)
        try:
            labels = (
                each(self._changefreq, changefreqs),
                each(self._priority, priorities),
                each(self._section, sections),
            )
        except TypeError:  # a value that cannot key a cache
            return Records.of(map(self.clean, zip(*columns, strict=True)))
        more = self._extensions.clean_columns(urls, extensions, bad)
        return Records(urls, self.dates.clean_all(lastmods, bad), *labels, *more)

    def _clean_labels(self, changefreq: Any, priority: Any, section: Any) -> tuple[str, str, str]:
        return self._changefreq(changefreq), self._priority(priority), self._section(section)

    def _note_section(self, value: object) -> str:
        if name := clean_section(value):
            self.section_spellings.add((name, spelling(value)))
        return name


def _or_dropped(clean: Callable[[object], str], value: object, drop: Drop) -> str:
    try:
        return clean(value)
    except EntryError as error:
        drop(error)
        return ""
