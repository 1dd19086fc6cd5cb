"""Every command, declared once. The command line, the jobs file and the reference read this.

`--help` loads this module, so each command imports its function only when it is called.
"""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from sitemapsmith.commands import summaries
from sitemapsmith.errors import ConfigError, Failure
from sitemapsmith.masking import note_url
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.commands import (
    CheckSettings,
    CrawlSettings,
    DiffSettings,
    ListSettings,
    NotifySettings,
    RefreshSettings,
    ScanSettings,
    SyncSettings,
)
from sitemapsmith.options.input import FileSettings, QuerySettings
from sitemapsmith.options.kinds import FILE, FILES, FOLDER, URL
from sitemapsmith.options.write import WriterSettings

if TYPE_CHECKING:
    from sitemapsmith.inputs.source import Source

# A label, and the fraction of the work that is done if that is known.
Progress: TypeAlias = tuple[str, float | None]

_ONE_FILE = 'one file whose name ends in .xml, .xml.gz or .txt, or "-" for standard output'


class Command(Settings):
    """A command with the checked values of its arguments and options.

    A subclass declares its arguments as options, and inherits the other options from the settings
    of its function. Its docstring is its help. On the command line, `output` is `-o` and the
    other arguments go by position.
    """

    essentials: ClassVar[tuple[str, ...]] = ()  # the options that `--help` shows first
    stdout_option: ClassVar[str] = "output"  # the option for which "-" is standard output
    prints_data: ClassVar[bool] = False  # whether that is its default on the command line

    progress_now: Progress = ("Working", None)

    def __init__(self, **values: object) -> None:
        for name in self.arguments().keys() & values.keys():
            given = values[name]
            for text in given if isinstance(given, list | tuple) else [given]:
                if "://" in str(text):
                    note_url(str(text))  # before any error can show it
        super().__init__(**values)

    def call(self) -> Any:
        """Run the command, and return its result."""
        raise NotImplementedError

    def summary(self, result: Any, /) -> Iterator[str]:
        """The lines that tell people of a result."""
        raise NotImplementedError

    def failure(self, result: Any) -> Failure | None:
        """Why a result counts as a failure, if it does."""
        return None

    def poll(self) -> Progress:
        """How far the call has come. Another thread may ask."""
        return self.progress_now

    @classmethod
    def name(cls) -> str:
        """What users call the command."""
        return cls.__name__.lower()

    @classmethod
    def arguments(cls) -> dict[str, Option[Any]]:
        """The options that are the function's positional arguments."""
        own = {name for base in cls.__mro__ if issubclass(base, Command) for name in vars(base)}
        return {name: option for name, option in cls.options.items() if name in own}


class FromRows(Command, QuerySettings, FileSettings):
    """What `write` and `sync` share: their rows come from files or from a query."""

    input = Option(FILES, "The files or URLs to read, unless there is a query.", ())

    _source: "Source | None" = None

    def check(self) -> None:
        """Require files or a query, and not both."""
        super().check()
        if bool(self.input) == bool(self.db or self.query or self.query_file):
            problem = 'give input files ("-" for stdin), or else `db` with `query`'
            raise ConfigError(problem, code="input-unclear")

    def source(self) -> "Source":
        """The rows. This reads a query's file, but connects to nothing yet."""
        from sitemapsmith.inputs.files import choose_source

        self._source = choose_source(self.input, self.given)
        return self._source

    def poll(self) -> Progress:
        """The share of the input's bytes that have been read, if the input is plain files."""
        return summaries.reading(self.input, getattr(self._source, "bytes_read", 0))


class Write(FromRows, WriterSettings):
    """Write sitemaps from URL lists, tables, other sitemaps or a database.

    INPUT is a list of URLs, CSV, TSV, JSON, Parquet or a workbook; "-" is standard input. It may
    also be a sitemap or a feed, as a file, a folder or a URL.

    Example:
      sitemapsmith write urls.csv -o public --base-url https://example.com/ --gzip
    """

    output = Option(FILE, f"A folder, a bucket, {_ONE_FILE}.", required=True)
    essentials = ("base_url", "gzip", "db", "query", "dry_run", "force")
    summary = summaries.write

    def call(self) -> Any:
        """Call `write_sitemaps`."""
        from sitemapsmith.publishing.writer import write_sitemaps

        return write_sitemaps(self.source(), self.output, **self.given_for(WriterSettings))


class Sync(FromRows, SyncSettings):
    """Keep sitemaps equal to changing rows, rewriting only the shards that change.

    INPUT is anything that write reads.

    Example:
      sitemapsmith sync -o public --ledger sitemap.db --base-url https://example.com/ \\
        --db postgresql+psycopg:///shop --query 'SELECT path, updated_at FROM products'
    """

    output = Option(FILE, "The folder or bucket of the index and shards.", required=True)
    essentials = ("ledger", "base_url", "gzip", "db", "query", "partial", "dry_run", "force")
    stdout_option = "changes"
    summary = summaries.sync

    def check(self) -> None:
        """Compacting needs no rows: it is then a partial sync with no changes."""
        if self.compact and not (self.input or self.query or self.query_file):
            self.input, self.given["partial"] = [os.devnull], True
        super().check()

    def call(self) -> Any:
        """Call `sync_sitemaps`."""
        from sitemapsmith.commands.sync.job import sync_sitemaps

        return sync_sitemaps(self.source(), self.output, **self.given_for(SyncSettings))


class Scan(Command, ScanSettings):
    """Write sitemaps for a folder of built or hand-written HTML.

    Example:
      sitemapsmith scan public --base-url https://example.com/ --source-dir content
    """

    folder = Option(FOLDER, "The built site.", required=True)
    output = Option(FILE, f"Publish elsewhere than in FOLDER: in another folder, {_ONE_FILE}.")
    essentials = ("base_url", "source_dir", "exclude", "dry_run")
    summary = summaries.scan

    def call(self) -> Any:
        """Call `scan_folder`."""
        from sitemapsmith.commands.scan.job import scan_folder

        return scan_folder(self.folder, self.output, **self.given_for(ScanSettings))


class Crawl(Command, CrawlSettings):
    """Write sitemaps for a live site, by following its links.

    The crawl stays on URL's origin and under its folder. It needs the web extra.

    Example:
      sitemapsmith crawl https://example.com/ -o public --inventory urls.csv
      sitemapsmith crawl https://example.com/ --compare https://example.com/sitemap.xml
    """

    url = Option(URL, "Where the crawl starts.", required=True)
    output = Option(FILE, f"A folder, a bucket, {_ONE_FILE}.")
    essentials = ("exclude", "inventory", "compare", "cache", "render", "force")
    summary = summaries.crawl

    def call(self) -> Any:
        """Call `crawl_site`."""
        from sitemapsmith.commands.crawl.job import crawl_site

        def note(done: int, waiting: int) -> None:
            self.progress_now = f"{done:,} requested, {waiting:,} waiting", done / (done + waiting)

        return crawl_site(self.url, self.output, progress=note, **self.given_for(CrawlSettings))


class Refresh(Command, RefreshSettings):
    """Update the dates in a hand-written sitemap, and nothing else.

    CONFIG is an INI file that says which files stand behind each URL.

    Example:
      sitemapsmith refresh sitemap.ini --dry-run
    """

    config = Option(FILE, "The INI file.", required=True)
    summary = summaries.refresh

    def call(self) -> Any:
        """Call `refresh_sitemap`."""
        from sitemapsmith.commands.refresh.job import refresh_sitemap

        return refresh_sitemap(self.config, **self.given_for(RefreshSettings))


class List(Command, ListSettings):
    """Print the entries of anyone's sitemaps, as they are written.

    WHERE is a file, a folder, a sitemap's URL, or a site's URL that ends in "/".

    Example:
      sitemapsmith list https://example.com/ --format csv > urls.csv
    """

    where = Option(FILE, "The set to list.", required=True)
    output = Option(FILE, "The file to write, in place of standard output.", required=True)
    essentials = ("format", "since", "keep_going")
    prints_data = True
    summary = summaries.listing

    def call(self) -> Any:
        """Call `list_sitemap`."""
        from sitemapsmith.commands.list import list_sitemap

        return list_sitemap(self.where, self.output, **self.given_for(ListSettings))


class Check(Command, CheckSettings):
    """Find what is wrong with a sitemap, and exit with 1 on an error.

    SITEMAP is a file, a built folder, a sitemap's URL, or a site's URL that ends in "/". Name
    several to check the hreflang links between their sites too.

    Example:
      sitemapsmith check public --strict --report report.html
    """

    sitemap = Option(FILES, "The sets to check.", required=True)
    essentials = ("live", "track", "report", "strict", "ignore")
    summary = summaries.check

    def check(self) -> None:
        """Refuse an empty list of sets."""
        super().check()
        if not self.sitemap:
            raise Check.sitemap.error("is empty; name a file, a folder or a URL")

    def call(self) -> Any:
        """Call `check_sitemap`."""
        from sitemapsmith.commands.check.job import check_sitemap

        def note(urls: int, requested: int) -> None:
            live = f", {requested:,} requested" if requested else ""
            self.progress_now = f"{urls:,} URLs read{live}", None

        return check_sitemap(*self.sitemap, progress=note, **self.given_for(CheckSettings))

    def failure(self, result: Any) -> Failure | None:
        """A check fails if the set does not pass it."""
        return None if result.passed else Failure("check-failed", result.verdict)


class Diff(Command, DiffSettings):
    """List the URLs that were added, changed and removed, as JSON Lines.

    OLD and NEW are each a file, a folder, a sitemap's URL or a site's.

    Example:
      sitemapsmith diff https://example.com/ public > changes.jsonl
    """

    old = Option(FILE, "The earlier set.", required=True)
    new = Option(FILE, "The later set.", required=True)
    essentials = ("changes", "fields")
    stdout_option = "changes"
    prints_data = True
    summary = summaries.diff

    def call(self) -> Any:
        """Call `diff_sitemaps`."""
        from sitemapsmith.commands.diff import diff_sitemaps

        return diff_sitemaps(self.old, self.new, **self.given_for(DiffSettings))


class Notify(Command, NotifySettings):
    """Tell search engines which URLs changed, through IndexNow.

    CHANGES is the change list that sync or diff wrote; "-" is standard input.

    Example:
      sitemapsmith notify --write-key public
      sitemapsmith notify changes.jsonl --key 5f1c0e7a9b2d4c68
    """

    changes = Option(FILE, "The change list to send.")
    essentials = ("key", "write_key", "unsent", "dry_run")
    summary = summaries.notify

    def check(self) -> None:
        """Require something to do."""
        if self.changes is None and self.write_key is None:
            problem = 'give a change list ("-" for stdin), or `write_key` to make a key file'
            raise ConfigError(problem, code="option-invalid")
        super().check()

    def call(self) -> Any:
        """Call `notify_indexnow`."""
        from sitemapsmith.commands.notify import notify_indexnow

        return notify_indexnow(self.changes or (), **self.given_for(NotifySettings))

    def failure(self, result: Any) -> Failure | None:
        """Sending fails unless every URL is accepted."""
        return None if result.ok else Failure("not-accepted", "some URLs were not accepted")


_ALL: Sequence[type[Command]] = (Write, Sync, Scan, Crawl, Refresh, List, Check, Diff, Notify)

# `run` is not here, since it runs these. It is declared in the same way, in `commands/run`.
COMMANDS = {command.name(): command for command in _ALL}
