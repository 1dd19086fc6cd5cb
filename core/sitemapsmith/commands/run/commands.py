"""What a job can be: each command, with its keys and the library function behind it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import sitemapsmith
from sitemapsmith.inputs.choice import choose_source
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.check import CheckSettings
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.options.diff import DiffSettings
from sitemapsmith.options.input import FileSettings, QuerySettings
from sitemapsmith.options.kinds import FILE, FILES, URL
from sitemapsmith.options.list import ListSettings
from sitemapsmith.options.notify import NotifySettings
from sitemapsmith.options.refresh import RefreshSettings
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.options.sync import SyncSettings
from sitemapsmith.options.write import WriterSettings


@dataclass(frozen=True)
class Command:
    """`arguments` declares what the command line takes by position or with `-o`.

    `function` names the public function that is given their values in order, and the options by
    name. It is imported only if a job needs it.
    """

    function: str
    arguments: type[Settings]
    declarations: tuple[type[Settings], ...]

    @property
    def keys(self) -> Mapping[str, Option[Any]]:
        """All that a job of this kind may set."""
        classes = (self.arguments, *self.declarations)
        return {name: option for cls in classes for name, option in cls.offered().items()}

    def call(self, values: Mapping[str, Any]) -> Any:
        """Run the command, and return its result."""
        options = dict(values)
        arguments = [options.pop(name, o.default) for name, o in self.arguments.options.items()]
        if self.arguments is _Rows:
            arguments[0] = choose_source(arguments[0], options)
        elif self.arguments is _Check:
            [arguments] = arguments  # each set is an argument of its own
        return getattr(sitemapsmith, self.function)(*arguments, **options)


class _Rows(Settings):
    input = Option(FILES, "The files or URLs to read, unless there is a query.", ())
    output = Option(FILE, "Where to publish.", required=True)


class _Scan(Settings):
    folder = Option(FILE, "The built site.", required=True)
    output = Option(FILE, "Where to publish, if not in that folder.")


class _Crawl(Settings):
    url = Option(URL, "Where the crawl starts.", required=True)
    output = Option(FILE, "Where to publish.")


class _Refresh(Settings):
    config = Option(FILE, "The INI file.", required=True)


class _Check(Settings):
    sitemap = Option(FILES, "The sets to check.", required=True)


class _List(Settings):
    where = Option(FILE, "The set to list.", required=True)
    output = Option(FILE, "The file to write.", required=True)


class _Diff(Settings):
    old = Option(FILE, "The earlier set.", required=True)
    new = Option(FILE, "The later set.", required=True)


class _Notify(Settings):
    changes = Option(FILE, "The change list to send.", required=True)


_SOURCE = (QuerySettings, FileSettings)
COMMANDS = {
    "write": Command("write_sitemaps", _Rows, (*_SOURCE, WriterSettings)),
    "sync": Command("sync_sitemaps", _Rows, (*_SOURCE, SyncSettings)),
    "scan": Command("scan_folder", _Scan, (ScanSettings,)),
    "crawl": Command("crawl_site", _Crawl, (CrawlSettings,)),
    "refresh": Command("refresh_sitemap", _Refresh, (RefreshSettings,)),
    "check": Command("check_sitemap", _Check, (CheckSettings,)),
    "list": Command("list_sitemap", _List, (ListSettings,)),
    "diff": Command("diff_sitemaps", _Diff, (DiffSettings,)),
    "notify": Command("notify_indexnow", _Notify, (NotifySettings,)),
}
