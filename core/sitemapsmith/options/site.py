"""The options of the jobs that turn pages into sitemaps: the plugins, `scan` and `crawl`."""

import os
from collections.abc import Mapping

from sitemapsmith.messages import quoted
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import (
    FILE,
    PERCENT,
    SWITCH,
    TEXT,
    TEXTS,
    URL,
    WORDS,
    Kind,
    instance_of,
    one_of,
)
from sitemapsmith.options.write import CHANGEFREQ, PRIORITY, WriteSettings

DATE_SOURCES = ("meta", "git", "mtime", "date")

_RULE_SCHEMA = {
    "type": "object",
    "properties": {
        "section": {"type": ["string", "integer"]},
        "priority": PRIORITY.schema,
        "changefreq": CHANGEFREQ.schema,
        "sources": TEXTS.schema,
    },
    "additionalProperties": False,
}
_RULES: Kind[Mapping[object, object]] = Kind(
    "a mapping from patterns to what they set",
    instance_of(Mapping),
    "Mapping[str, Mapping[str, object]]",
    {"type": "object", "additionalProperties": _RULE_SCHEMA},
    "GLOB KEY=VALUE",
    repeatable=True,
)


def is_ci() -> bool:
    """Whether this is a run of a CI service or of Read the Docs."""
    values = (os.environ.get(name, "").lower() for name in ("CI", "READTHEDOCS"))
    return any(value not in ("", "0", "false") for value in values)


class HistorySettings(Settings):
    """Shared by the jobs that read dates from git."""

    fetch_history = Option(
        SWITCH,
        "Fetch the history that a clone lacks, to date pages. It is on by default in CI.",
        negatable=True,
    )

    @property
    def fetches_history(self) -> bool:
        """`fetch_history`, or its default here."""
        return is_ci() if self.fetch_history is None else self.fetch_history


class PageSettings(WriteSettings):
    """Shared by the plugins, `scan` and `crawl`."""

    exclude = Option(TEXTS, "Pages to leave out, as in .gitignore.", (), placeholder="GLOB")
    rules = Option(
        _RULES, "Set section, priority, changefreq or sources on the pages that match.", {}
    )
    images = Option(SWITCH, "List the images in each page's main content.", False)
    date_sources = Option(WORDS, "Where dates come from, in order.", DATE_SOURCES)
    date_only = Option(SWITCH, "Drop the time of day from dates.", False)
    track = Option(
        FILE,
        "Date pages by their content, whose fingerprints are kept in this file. "
        "For a built site it may be a URL on that site.",
    )
    selector = Option(
        TEXT, "Where a page's main content is, if not in main or article.", placeholder="CSS"
    )

    def check(self) -> None:
        """Check the date sources."""
        super().check()
        for name in set(self.date_sources).difference(DATE_SOURCES):
            problem = f"holds {quoted(name)}, which is unknown; use {', '.join(DATE_SOURCES)}"
            raise PageSettings.date_sources.error(problem)


class SiteSettings(PageSettings, HistorySettings):
    """Shared by the plugins and `scan`."""

    is_built_site = True

    base_url: Option[str] = Option(URL, "Where the site is served.", required=True)
    include = Option(TEXTS, "Other files to list, such as *.pdf.", (), placeholder="GLOB")
    flat = Option(
        one_of("auto", "all", "listed"),
        "What sitemap.xml holds: the listed pages, all, or auto for what the theme needs.",
        "auto",
    )
    extra_sitemaps = Option(
        TEXTS, "Other sitemaps for the index to list, by URL.", (), placeholder="URL"
    )
    min_dated = Option(PERCENT, "Fail if a smaller share of the listed pages has a date.", 0.0)
    index_name = Option(TEXT, "The index's file name.", "sitemap_index.xml", placeholder="NAME")
    robots = Option(
        SWITCH,
        "Name the index in robots.txt, if the site is at its host's root.",
        True,
        negatable=True,
    )

    def check(self) -> None:
        """Keep the flat file's name free, and robots.txt to where it counts."""
        from sitemapsmith.cleaning.urls import origin

        super().check()
        if self.index_name == "sitemap.xml":
            raise SiteSettings.index_name.error("cannot be sitemap.xml, the flat file's name")
        public_url = self.public_url or self.base_url
        self.robots = self.robots and public_url == origin(public_url)


class PluginSettings(SiteSettings):
    """Of the plugins for site generators, which know the site's address."""

    not_offered = (
        *("base_url", "robots_file", "wait", "acl", "cache_control", "expire_news"),
        *("force", "dry_run", "no_overlap"),
    )

    show_dates = Option(SWITCH, 'Show each page\'s date in its "last updated" line.', False)
