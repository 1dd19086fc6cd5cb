"""The options of everything that writes sitemaps."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from sitemapsmith.messages import quoted
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.file_names import STYLESHEET_NAME, Names
from sitemapsmith.options.kinds import (
    FILE,
    PERCENT,
    SWITCH,
    TEXT,
    URL,
    ZONE,
    checked_later,
    number,
    one_of,
    whole_number,
)
from sitemapsmith.protocol import CHANGEFREQS, MAX_BYTES, MAX_URLS

if TYPE_CHECKING:
    from sitemapsmith.cleaning.cleaner import Cleaner

CHANGEFREQ = checked_later("str", {"type": "string", "enum": list(CHANGEFREQS)}, "WORD")
SECONDS = number("a number of seconds from 0 up", lambda seconds: seconds >= 0, "SECONDS")
ACLS = (
    "private",
    "public-read",
    "authenticated-read",
    "bucket-owner-read",
    "bucket-owner-full-control",
)
PRIORITY = checked_later("Number", {"type": "number", "minimum": 0, "maximum": 1}, "NUMBER")


class WriteSettings(Settings):
    """Shared by every job that writes sitemaps."""

    # A built site's sitemap follows its pages, so the gate holds it only to a given `max_shrink`.
    is_built_site: ClassVar[bool] = False

    base_url = Option(
        URL, "The folder that paths join and all URLs lie under, if not the first URL's origin."
    )
    public_url = Option(URL, "Where the files are served, if not at the base URL.")
    changefreq = Option(CHANGEFREQ, "The changefreq of entries that have none.")
    priority = Option(PRIORITY, "The priority of entries that have none.")
    timezone = Option(ZONE, "The zone of times that name none, such as Europe/Berlin.", "UTC")
    date_format = Option(TEXT, "How dates are written, such as %d/%m/%Y.", placeholder="FORMAT")
    expire_news = Option(
        SWITCH,
        "Drop a news block once its article is 48 hours old. The URL stays.",
        True,
        negatable=True,
    )
    gzip = Option(SWITCH, "Compress the shards.", False, negatable=True)
    max_urls = Option(whole_number(1, MAX_URLS), "The most URLs in one file.", MAX_URLS)
    max_bytes = Option(
        whole_number(1, MAX_BYTES), "The most bytes in one file, unzipped.", MAX_BYTES
    )
    max_shards = Option(whole_number(1, MAX_URLS), "The most shards in one index.", MAX_URLS)
    index_name = Option(TEXT, "The index's file name.", "sitemap.xml", placeholder="NAME")
    shard_name = Option(
        TEXT, "The shards' file names.", "sitemap-{section}-{n}.xml", placeholder="PATTERN"
    )
    stylesheet = Option(URL, "Your own CSS or XSL stylesheet, for people who open the files.")
    styled = Option(
        SWITCH, "Ship a stylesheet that shows the files as tables.", False, negatable=True
    )
    robots = Option(SWITCH, "Name the sitemap in the destination's robots.txt.", False)
    robots_file = Option(FILE, "Name the sitemap in this robots.txt.")
    max_shrink = Option(
        PERCENT,
        "The share of the published URLs, and of a section's, that may go in one run. "
        "Without it, 25% and 50%; a built site has no limit. A large set is judged by a sample.",
    )
    force = Option(SWITCH, "Publish even if that loses URLs, dates, images or files.", False)
    dry_run = Option(SWITCH, "Report what would happen, and change nothing.", False)
    wait = Option(SECONDS, "How long to wait for another run on the destination to end.", 0.0)
    no_overlap = Option(
        SWITCH, "Go on where a bucket cannot be locked, because your runs never overlap.", False
    )
    acl = Option(
        replace(one_of(*ACLS), annotation="str"),
        "In a bucket, the ACL of files that have none yet.",
    )
    cache_control = Option(
        TEXT, "In a bucket, the Cache-Control of files that have none yet.", placeholder="VALUE"
    )

    def check(self) -> None:
        """Check the names and URLs, and bring them into their final form."""
        from sitemapsmith.cleaning.urls import folder_url

        super().check()
        if self.stylesheet is not None and not self.stylesheet.isprintable():
            raise WriteSettings.stylesheet.error(f"{quoted(self.stylesheet)} is not a URL")
        if self.styled and self.stylesheet:
            raise WriteSettings.styled.error(
                "ships a stylesheet of its own; leave out either it or `stylesheet`"
            )
        if (header := self.cache_control) and not (header.isascii() and header.isprintable()):
            raise WriteSettings.cache_control.error('must be plain text, such as "max-age=600"')
        self.stylesheet_url = STYLESHEET_NAME if self.styled else self.stylesheet
        if self.public_url is not None:
            self.public_url = folder_url(self.public_url, "public_url")
        self.gzip = self.gzip or self.shard_name.endswith(".gz")
        self.names = Names(self.index_name, self.shard_name.removesuffix(".gz"), gzip=self.gzip)
        self.base_url = self.cleaner().scope.base_url or None

    def cleaner(self) -> "Cleaner":
        """A new cleaner that follows these settings."""
        from sitemapsmith.cleaning.cleaner import Cleaner

        return Cleaner(
            base_url=self.base_url,
            timezone=self.timezone,
            date_format=self.date_format,
            changefreq=self.changefreq,
            priority=self.priority,
        )


class RowSettings(WriteSettings):
    """Shared by the jobs that take rows, of which some may be bad."""

    skip_invalid = Option(SWITCH, "Count bad rows and go on.", False)
    rejects = Option(FILE, "Skip bad rows, and save them here as JSON Lines.")


class WriterSettings(RowSettings):
    """Of `write` and `SitemapWriter`."""

    dedupe = Option(
        SWITCH,
        "List each URL once, and merge its rows. Turn it off only for input with no repeats.",
        True,
        negatable=True,
    )
    jobs = Option(whole_number(1, 256), "The number of processes that write shards.", 1)
