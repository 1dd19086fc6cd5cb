"""The two ways to sync: with all the rows at once, or change by change."""

import os
from dataclasses import replace
from typing import Any, Unpack

from sitemapsmith.commands.sync.run import Run, SyncResult
from sitemapsmith.entry import Entry, Location, entry_fields
from sitemapsmith.inputs.objects import Entries, batches_of
from sitemapsmith.inputs.source import Removal
from sitemapsmith.options.keywords import SyncOptions
from sitemapsmith.options.sync import SyncSettings


def sync_sitemaps(
    entries: Entries,
    destination: str | os.PathLike[str],
    **options: Unpack[SyncOptions],
) -> SyncResult:
    """Make the sitemaps in `destination` list `entries`, writing only the shards that change.

    `ledger` is the SQLite file that remembers where each URL is. URLs with no entry are removed,
    in `section` or everywhere, unless `partial` says that the entries are only the changes.
    `changes` names a file for the change list. `extra_sitemaps` are hand-kept files for the index
    to list, and `follow` maps a section to the pages whose date moves when it gains or loses a
    URL. `compact` repacks sparse shards, and `force` publishes a loss that the gate refuses.
    """
    with _BatchRun(destination, SyncSettings(**options), getattr(entries, "paths", ())) as run:
        run.add_all(entries)
    return run.result


class _BatchRun(Run):
    def add_all(self, entries: Entries) -> None:
        for batch in batches_of(entries):
            self._intake.feed(batch)


class SitemapUpdater(Run):
    """A partial sync as one transaction, published when the `with` block ends without an error.

    The arguments are those of `sync_sitemaps`.
    """

    def __init__(self, destination: str | os.PathLike[str], **options: Unpack[SyncOptions]) -> None:
        super().__init__(destination, SyncSettings(**options | {"partial": True}))

    def upsert(self, loc: Entry | Location, **fields: Any) -> None:
        """Add a URL, or replace all that is listed for it. It takes what `Entry` takes."""
        entry = replace(loc, **fields) if isinstance(loc, Entry) else Entry(loc, **fields)
        self._take(entry_fields(entry))

    def remove(self, loc: Location) -> None:
        """Take a URL out, if it is listed."""
        self._take(Removal(loc))
