"""The two ways to sync: with all the rows at once, or change by change."""

import os
from contextlib import ExitStack
from dataclasses import replace
from types import TracebackType
from typing import Any, Self, Unpack

from sitemapsmith.commands.sync.run import Run, SyncResult, start_run
from sitemapsmith.entry import Entry, Location, entry_fields
from sitemapsmith.errors import SitemapError
from sitemapsmith.inputs.files import Files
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
    URL. `compact` repacks sparse shards, and `force` allows removing over half of the URLs.
    """
    settings = SyncSettings(**options)
    inputs = entries.paths if isinstance(entries, Files) else ()
    with start_run(destination, settings, inputs) as run:
        for batch in batches_of(entries):
            run.intake.feed(batch)
        return run.finish()


class SitemapUpdater:
    """A partial sync as one transaction, published when the `with` block ends without an error.

    The arguments are those of `sync_sitemaps`.
    """

    def __init__(
        self,
        destination: str | os.PathLike[str],
        **options: Unpack[SyncOptions],
    ) -> None:
        self._destination = destination
        self._settings = SyncSettings(**options | {"partial": True})
        self._stack = ExitStack()
        self._run: Run | None = None
        self._result: SyncResult | None = None

    def __enter__(self) -> Self:
        self._run = self._stack.enter_context(start_run(self._destination, self._settings))
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        run, self._run = self._open_run(), None
        if kind is not None:
            self._stack.__exit__(kind, error, traceback)
            return
        with self._stack:
            self._result = run.finish()

    @property
    def result(self) -> SyncResult:
        """What was published, once the `with` block has ended."""
        if self._result is None:
            raise SitemapError("there is no result until the with block ends well", code="misuse")
        return self._result

    def upsert(self, loc: Entry | Location, **fields: Any) -> None:
        """Add a URL, or replace all that is listed for it. It takes what `Entry` takes."""
        run = self._open_run()
        entry = replace(loc, **fields) if isinstance(loc, Entry) else Entry(loc, **fields)
        run.intake.take(entry_fields(entry))

    def remove(self, loc: Location) -> None:
        """Take a URL out, if it is listed."""
        self._open_run().intake.take(Removal(loc))

    def _open_run(self) -> Run:
        if self._run is None:
            raise SitemapError(
                "the SitemapUpdater is not open; use it in a with block", code="misuse"
            )
        return self._run
