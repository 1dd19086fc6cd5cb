"""The options that belong to one command. `write` has only those that others share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import (
    FILE,
    FILES,
    FOLDER,
    PERCENT,
    SWITCH,
    TEXT,
    URL,
    WORDS,
    ZONE,
    Kind,
    checked_later,
    one_of,
    whole_number,
)
from sitemapsmith.options.site import HistorySettings, PageSettings, SiteSettings
from sitemapsmith.options.web import RetrySettings, WebSettings
from sitemapsmith.options.write import RowSettings


def _followers(value: Any) -> Mapping[str, Sequence[str]]:
    return {
        section: [pages] if isinstance(pages, str) else list(pages)
        for section, pages in dict(value).items()
    }


_FOLLOW = Kind(
    "a mapping from sections to pages",
    _followers,
    "Mapping[str, str | Sequence[str]]",
    {"type": "object"},
    "SECTION=URL",
    repeatable=True,
)


class SyncSettings(RowSettings):
    """Of `sync` and `SitemapUpdater`."""

    ledger = Option(
        FILE,
        "The file, or object in a private bucket, that remembers each URL's shard.",
        required=True,
        secret=True,
    )
    partial = Option(
        SWITCH, "The input holds only changes; rows marked as deleted are removals.", False
    )
    section = Option(
        checked_later("str | int", {"type": ["string", "integer"]}, "NAME"),
        "The input is this section; leave the others alone.",
        "",
    )
    changes = Option(FILE, 'List the changes here as JSON Lines ("-" for stdout).')
    append_changes = Option(SWITCH, "Add to the change list instead of replacing it.", False)
    extra_sitemaps = Option(FILES, "List this hand-kept sitemap in the index.", ())
    follow = Option(_FOLLOW, "Date this page now when the section gains or loses a URL.", {})
    compact = Option(SWITCH, "Repack sparse shards. It needs no input.", False)

    def check(self) -> None:
        """Bring the section into its final form."""
        from sitemapsmith.cleaning.labels import clean_section

        super().check()
        with as_config_error("`section`"):
            self.section = clean_section(self.section)
        if "section" in self.given and not self.section:
            raise SyncSettings.section.error("is empty; name a section, or leave it out")

    @property
    def relies_on_ledger(self) -> bool:
        """Whether the run keeps URLs that it has no rows for."""
        return self.partial or bool(self.section)


class ScanSettings(SiteSettings):
    """The options of `scan`."""

    base_url = Option(
        URL, "Where the folder is served, unless its canonical links or its sitemap say so.", ""
    )
    source_dir = Option(
        FILES,
        "A folder with the files that the pages were built from, for dates and front matter.",
        (),
        placeholder="FOLDER",
    )
    project = Option(FOLDER, "The folder where the paths in `rules` and in includes start.", ".")
    drop_html = Option(SWITCH, "List about.html as about.", False)

    def check(self) -> None:
        """Without a base URL, the rest is checked once the files have given one."""
        if self.base_url:
            super().check()


class CrawlSettings(PageSettings, WebSettings):
    """The settings of `crawl`."""

    not_offered = ("base_url", "expire_news", "progress")

    date_sources = Option(
        WORDS, "Where dates come from, in order; mtime is Last-Modified.", ("meta", "date", "mtime")
    )
    max_pages = Option(whole_number(1), "List the first N URLs, by link depth and then by URL.")
    max_depth = Option(whole_number(0), "Go at most N links from the start.")
    trap_limit = Option(
        whole_number(100),
        "How many look-alike URLs to follow before treating them as endless.",
        1_000,
    )
    ignore_robots = Option(SWITCH, "Disregard robots.txt, on a site of your own.", False)
    documents = Option(SWITCH, "List PDFs and office files too.", False)
    no_priority = Option(SWITCH, "Do not give pages a priority by the depth of their path.", False)
    rewrite_to = Option(URL, "List the pages under this address, as for a staging site.")
    inventory = Option(FILE, "Save every URL found as CSV, with why it is listed or left out.")
    compare = Option(
        replace(FILE, placeholder="SITEMAP"),
        "Report the URLs of this sitemap that nothing links to, and the pages that it lacks. "
        "It is a file, a folder or a URL.",
    )
    cache = Option(FILE, "Keep the site's answers here, so that the next crawl gets only changes.")
    resume = Option(SWITCH, "Go on with the cache's last crawl, if that did not finish.", False)
    render = Option(
        SWITCH, "Run each page's JavaScript in Chromium. Needs the render extra.", False
    )
    browser = Option(FILE, "The Chromium or Chrome to render with, if it is not on the PATH.")
    force = Option(
        SWITCH, "Publish even if pages failed, or much of the published set would be lost.", False
    )
    progress = Option(
        checked_later("Callable[[int, int], object]", {}, ""),
        "Called with the URLs requested and those waiting.",
    )

    def check(self) -> None:
        """Check the addresses, and the options that need another."""
        from sitemapsmith.cleaning.urls import folder_url

        super().check()
        if self.base_url:
            problem = "a crawl's base URL is its start URL's folder; pass `rewrite_to` instead"
            raise ConfigError(problem, code="option-invalid")
        if self.resume and not self.cache:
            raise CrawlSettings.resume.error("needs the earlier crawl's `cache`")
        if self.browser and not self.render:
            raise CrawlSettings.browser.error("has no use without `render`")
        if self.rewrite_to is not None:
            self.rewrite_to = folder_url(self.rewrite_to, "rewrite_to")


class ReadSettings(WebSettings):
    """Of `read_sitemap`."""

    since = Option(
        checked_later("When", {"type": "string"}, "DATE"),
        "Skip the shards that their index dates before this day or time.",
    )
    keep_going = Option(SWITCH, "Warn of a missing or broken shard, and read the others.", False)
    public_url = Option(URL, "Where the files are served, if on another site.")


class ListSettings(ReadSettings):
    """Of `list`."""

    format = Option(
        one_of("txt", "csv", "jsonl"),
        "txt has only the URLs. csv and jsonl have every value, and the file that it came from. "
        "The default is txt, unless the output's name ends in .csv or .jsonl.",
        placeholder="txt|csv|jsonl",
    )


class CheckSettings(WebSettings):
    """Of `check`."""

    base_url = Option(URL, "The folder that all URLs must lie under, if not the URLs' origin.")
    public_url = Option(URL, "Where the files are served, if not at the base URL.")
    strict = Option(SWITCH, "Fail on warnings too.", False)
    ignore = Option(WORDS, "Drop the findings with these codes.", (), placeholder="CODES")
    min_dated = Option(PERCENT, "Fail if a smaller share of the URLs has a usable lastmod.")
    live = Option(SWITCH, "Request the listed pages from the site.", False)
    sample = Option(whole_number(1), "In a live check, request only this many pages.")
    track = Option(FILE, "Record the live pages in this file, and test dates against the last run.")
    selector = Option(TEXT, "The CSS selector of the main content, for `track`.", placeholder="CSS")
    findings = Option(FILE, "Write every finding, with its URL, to this .csv or .jsonl file.")
    report = Option(FILE, "Write a report for people to this HTML file.")

    def check(self) -> None:
        """Refuse an option that needs another, and a findings file whose name shows no format."""
        super().check()
        for name, needed in (("sample", "live"), ("track", "live"), ("selector", "track")):
            if getattr(self, name) and not getattr(self, needed):
                raise CheckSettings.options[name].error(f"needs `{needed}`")
        if self.findings is not None and not self.findings.lower().endswith((".csv", ".jsonl")):
            raise CheckSettings.findings.error("must end in .csv or .jsonl")


# In Python, the changes may also go to a function.
_RECEIVER = replace(
    FILE,
    convert=lambda value: value if callable(value) else FILE.convert(value),
    annotation="PathName | Callable[[Change], object]",
)


class DiffSettings(WebSettings):
    """Of `diff`."""

    changes = Option(_RECEIVER, "Write the changes here, and not to stdout.")
    fields = Option(SWITCH, "Give the old and the new value of each field that changed.", False)
    public_url = Option(URL, "Where the files are served, if on another site.")


ENDPOINT = "https://api.indexnow.org/indexnow"


class NotifySettings(RetrySettings):
    """Of `notify`."""

    key = Option(
        TEXT,
        "The site's IndexNow key.",
        placeholder="KEY",
        variable="SITEMAPSMITH_KEY",
        secret=True,
    )
    key_location = Option(URL, "Where the key file is served, if not at /KEY.txt.")
    write_key = Option(FOLDER, "Put the key file here. If no key is given, make one up.")
    endpoint = Option(URL, "The engine to tell.", ENDPOINT)
    unsent = Option(FILE, "Save the changes that were not accepted.")
    dry_run = Option(SWITCH, "Report what would be sent, and send nothing.", False)

    def check(self) -> None:
        """Check the key and the addresses."""
        from sitemapsmith.cleaning.urls import normalise

        super().check()
        if self.key is not None:
            self.key = self.key.strip()
            if not re.fullmatch(r"[A-Za-z0-9-]{8,128}", self.key):
                raise NotifySettings.key.error("must be 8 to 128 letters, digits and dashes")
        elif self.write_key is None:
            raise NotifySettings.key.error("is required; make one with `write_key`")
        if self.key_location is not None and not self.key_location.startswith("/"):
            with as_config_error("`key_location`"):
                self.key_location = normalise(self.key_location)
        with as_config_error("`endpoint`"):
            self.endpoint = normalise(self.endpoint)


JOBS_FILE = "sitemapsmith.toml"


class RunSettings(Settings):
    """Of `run`."""

    config = Option(FILE, "The jobs file.", JOBS_FILE)
    keep_going = Option(SWITCH, "Run the remaining jobs after one has failed.", False)
    dry_run = Option(SWITCH, "Report what would be published, and change and send nothing.", False)
    force = Option(SWITCH, "Publish even what would lose URLs, in every job of this run.", False)


class RefreshSettings(HistorySettings):
    """Of `refresh`."""

    pattern = Option(TEXT, "The file names to look for in a folder.", "*.html", placeholder="GLOB")
    timestamps = Option(SWITCH, "Write times as well as days.", False)
    timezone = Option(ZONE, "The zone to write dates in, if not the local one.")
    git = Option(SWITCH, "Date committed files by their last commit.", True, negatable=True)
    encoding = Option(TEXT, "The encoding of the INI file.", "utf-8", placeholder="NAME")
    dry_run = Option(SWITCH, "Report what would happen, and change nothing.", False)
