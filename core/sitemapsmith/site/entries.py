"""The one step from pages to entries, for the plugins, `scan` and `crawl` alike."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from pathlib import Path

from sitemapsmith.dating.dates import Dating
from sitemapsmith.dating.fingerprints import Tracker
from sitemapsmith.entry import Entry
from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.messages import quoted, warn
from sitemapsmith.options.site import PageSettings
from sitemapsmith.pages.front_matter import apply_front_matter, source_patterns, source_views
from sitemapsmith.pages.page import Build, Page, View
from sitemapsmith.pages.rules import LABELS, Globs, Inclusion
from sitemapsmith.pages.translations import link_translations
from sitemapsmith.protocol import MAX_IMAGES, MAX_LOC_LENGTH, MIN_LOC_LENGTH


class EntryMaker:
    """Labels and dates the pages of the site at `base_url`. A crawl has no `build`."""

    def __init__(self, settings: PageSettings, base_url: str, build: Build | None = None) -> None:
        self._settings = settings
        self._build = build = build or Build()
        self._path = Inclusion(base_url).path
        self._rules = [_Rule(*rule, build.project) for rule in settings.rules.items()]
        self._dates = settings.cleaner().dates
        self.tracker = Tracker(settings.track, base_url, build) if settings.track else None

    def label(self, page: Page) -> None:
        """Set on a page what the rules say, and over that what its front matter says."""
        for rule in self._rules:
            if rule.globs.match(self._path(page.url), page.name):
                rule.apply(page)
        if page.meta:
            apply_front_matter(page, self._dates, self._build.project)

    def entries(self, listed: Sequence[Page], unlisted: Sequence[Page] = ()) -> Iterator[Entry]:
        """Date the pages and link their translations. `unlisted` ones count toward listings."""
        for rule in self._rules:
            rule.warn_of_missing_sources()
        link_translations(listed)
        Dating([*listed, *unlisted], self._settings, self._build).apply(listed, self.tracker)
        return map(self.entry, listed)

    def entry(self, page: Page) -> Entry:
        """The entry of a page that has been dated."""
        when = page.lastmod
        if self._settings.date_only and isinstance(when, datetime):
            when = when.date()
        images = [url for url in page.images if MIN_LOC_LENGTH <= len(url) <= MAX_LOC_LENGTH]
        return Entry(
            page.url,
            lastmod=when,
            changefreq=page.changefreq,
            priority=page.priority,
            section=page.section,
            images=images[:MAX_IMAGES],
            alternates=page.alternates,
            videos=page.videos,
            news=page.news,
        )


class _Rule:
    """One item of the `rules` option: the pages that it matches, and what it sets on them."""

    def __init__(self, pattern: object, values: object, project: Path) -> None:
        self._name = f"the rule for {quoted(pattern)}"
        self._project = project
        keys = [*LABELS, "sources"]
        if not isinstance(values, Mapping) or not values.keys() <= set(keys):
            problem = f"{self._name} may set {', '.join(keys)}; it has {quoted(values)}"
            raise ConfigError(problem, code="option-invalid")
        self.globs = Globs(str(pattern), self._name)
        with as_config_error(self._name):
            self._labels = {key: LABELS[key](values[key]) for key in values if key in LABELS}
        self._patterns = source_patterns(values.get("sources"))
        self._views: dict[tuple[str, Path | None], tuple[View, ...]] = {}  # by pattern and folder

    def apply(self, page: Page) -> None:
        for label, value in self._labels.items():
            setattr(page, label, value)
        for pattern in self._patterns:
            if (key := (pattern, page.source and page.source.parent)) not in self._views:
                self._views[key] = source_views(pattern, page, self._project)
            page.named_sources += self._views[key]

    def warn_of_missing_sources(self) -> None:
        found = {pattern for (pattern, _), views in self._views.items() if views}
        for pattern in sorted({pattern for pattern, _ in self._views} - found):
            problem = f"matches no file beside its pages or in {self._project.absolute()}"
            warn("sources-missing", f"{self._name}: sources {quoted(pattern)} {problem}")
