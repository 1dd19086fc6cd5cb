"""One run of `sync`, from its rows to the published files.

The ledger commits twice. The first commit comes when everything is staged, and records which
shards are due. The second comes after they are published and the change list is written. After
a kill between the two, the next run finds those shards still due and those changes unreported.
"""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

from sitemapsmith.changes import LIST_START
from sitemapsmith.entry import Record
from sitemapsmith.errors import ConfigError, EntryError, InputError, PublishError, quoted
from sitemapsmith.reading.intake import Triage
from sitemapsmith.reading.streams import refuse_to_overwrite
from sitemapsmith.sync.adoption import adopt
from sitemapsmith.sync.comparison import Comparison, Difference
from sitemapsmith.sync.extras import Extra
from sitemapsmith.sync.following import Follow, Followers
from sitemapsmith.sync.ledger import Ledger, open_ledger, using_ledger
from sitemapsmith.sync.packing import Packer
from sitemapsmith.writing.destination import find_target
from sitemapsmith.writing.options import Settings
from sitemapsmith.writing.publisher import NO_URLS, Publisher, publishing, writing_to
from sitemapsmith.writing.result import WriteResult
from sitemapsmith.writing.shards import ShardWriter
from sitemapsmith.writing.stores import replacing

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncResult(WriteResult):
    """The published set, and how many of the run's rows added, changed or removed a URL."""

    added: int
    changed: int
    removed: int


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the user asked of a run. `sync_sitemaps` describes the fields."""

    destination: str | os.PathLike[str]
    ledger: str | os.PathLike[str]
    partial: bool
    section: str = ""
    changes: str | os.PathLike[str] | None
    extra_sitemaps: Sequence[str | os.PathLike[str]]
    follow: Follow
    compact: bool = False
    force: bool
    dry_run: bool = False


@contextmanager
def start_run(request: Request, settings: Settings, triage: Triage) -> Iterator["Run"]:
    """Lock the destination and the ledger. Unless `finish` is called, nothing changes."""
    if request.changes and request.changes != "-":
        refuse_to_overwrite(request.changes, "--changes", LIST_START)
    store, flat_name = find_target(request.destination, settings)
    if flat_name:
        raise ConfigError("sync keeps an index and shards, so its destination must be a folder")
    with (
        publishing(store, settings, dry_run=request.dry_run) as publisher,
        open_ledger(Path(request.ledger), store) as ledger,
        triage,
    ):
        with using_ledger(request.ledger):
            run = Run(request, settings, triage, publisher, ledger)
        yield run


class Run:
    """Takes checked records as the pipeline's sink, and publishes the difference that they make."""

    def __init__(
        self,
        request: Request,
        settings: Settings,
        triage: Triage,
        publisher: Publisher,
        ledger: Ledger,
    ) -> None:
        self._request = request
        self._triage = triage
        self._publisher = publisher
        self._ledger = ledger
        self._settings = replace(settings, base_url=self._base_url(settings.base_url))
        self.cleaner = self._settings.cleaner()
        self._limits = ShardWriter(publisher.staging, settings)
        with writing_to(publisher.store):
            self._extras = [Extra.load(file, publisher) for file in request.extra_sitemaps]
            self._hand_kept = {extra.name for extra in self._extras}
            if len(self._hand_kept - {settings.index_name}) < len(self._extras):
                raise ConfigError("each --extra-sitemap needs a name of its own; rename one")
            if ledger.is_new:
                adopt(ledger, publisher, settings.names, self.cleaner, triage, self._hand_kept)
            self._check_index()
        self._comparison = Comparison(ledger)

    def check(self, records: Sequence[Record]) -> None:
        """Refuse now what could never be written, or the ledger would be stuck with it."""
        self._limits.check(records)
        if wanted := self._request.section:
            for other in {record[4] for record in records} - {"", wanted}:
                raise EntryError(
                    "section-invalid", f"section {quoted(other)} is not --section {wanted}"
                )

    def add(self, records: Sequence[Record]) -> None:
        """Take URLs that should be listed."""
        if section := self._request.section:
            records = [(*record[:4], section, record[5]) for record in records]
        with using_ledger(self._request.ledger):
            self._comparison.add(records)

    def remove(self, loc: str) -> None:
        """Take a URL that should not be listed."""
        with using_ledger(self._request.ledger):
            self._comparison.remove(loc)

    def finish(self) -> SyncResult:
        """Apply the rows and publish."""
        with using_ledger(self._request.ledger):
            return self._finish()

    def _finish(self) -> SyncResult:
        request, ledger, publisher = self._request, self._ledger, self._publisher
        difference = self._compare()
        base_url = self.cleaner.scope.base_url
        ledger.note("base_url", base_url)
        with writing_to(publisher.store):
            packer = Packer(ledger, publisher, self._settings, self._hand_kept)
            shards = packer.pack(compact=request.compact)
            shards += [extra.shard(publisher.staging) for extra in self._extras]
            if not shards or not base_url:
                raise InputError(NO_URLS)
            if not request.dry_run:
                ledger.commit()
            result = publisher.publish(shards, base_url, adopted=ledger.retired_files())
            stamps = publisher.store.stamps()
        self._write_changes()
        if not request.dry_run:
            ledger.settle(stamps, reported=request.changes is not None)
        return SyncResult(
            urls=result.urls,
            files=result.files,
            submit=result.submit,
            skipped=self._triage.skipped,
            added=difference.added,
            changed=difference.changed,
            removed=difference.removed,
        )

    def _compare(self) -> Difference:
        request, ledger = self._request, self._ledger
        followers = Followers(request.follow, ledger, self.cleaner.scope)
        adopted = ledger.slots() if ledger.is_new else []
        if adopted:
            followers.adopt()
        before = ledger.count()
        report = request.changes is not None
        difference = self._comparison.apply(
            partial=request.partial, section=request.section or None, report=report
        )
        if not request.force:
            if difference.removed and not self._comparison.rows:
                raise InputError("the input has no rows; pass --force to remove what was listed")
            if difference.removed * 2 > before:
                raise PublishError(
                    f"this would remove {difference.removed:,} of {before:,} URLs, so nothing was "
                    "changed; pass --partial if the input holds only changes, or else --force"
                )
            remaining = set(ledger.sections()) if adopted else set()
            for slot in adopted:
                if slot.section not in remaining and not self._publisher.is_ours(slot.name):
                    raise PublishError(
                        f"no row belongs in {slot.name}, so it would be deleted; if it is kept by "
                        f"hand, pass --extra-sitemap {slot.name}, or else --force"
                    )
        followers.advance(difference.sections, self._extras, report=report)
        return difference

    def _base_url(self, given: str | None) -> str | None:
        """The ledger's base URL unless one is given. Only a full run can narrow or move it."""
        stored = self._ledger.fact("base_url")
        keeps_some = self._request.partial or self._request.section
        if given and stored and keeps_some and not stored.startswith(given):
            raise ConfigError(
                f"the ledger's URLs lie under {stored}; to change --base-url, sync all rows once"
            )
        return given or stored or None

    def _check_index(self) -> None:
        """Notice files that the published index lists, and that the next one would drop."""
        known = {slot.name for slot in self._ledger.slots()} | self._ledger.retired_files()
        listed = {unquote(name) for name in self._publisher.listed()}
        for name in sorted(listed - known - self._hand_kept):
            if name in self._publisher.stamps and not self._publisher.is_ours(name):
                problem = f"the index lists {name}, which is neither a shard nor an --extra-sitemap"
                if self._ledger.is_new and not self._request.force:
                    raise PublishError(
                        f"{problem}; make --shard-name fit it, or pass --force to drop it"
                    )
                log.warning("%s, so it leaves the index", problem)

    def _write_changes(self) -> None:
        changes = self._request.changes
        if changes == "-" or (changes is not None and not self._request.dry_run):
            with (
                nullcontext(sys.stdout.buffer)
                if changes == "-"
                else replacing(Path(changes)) as file
            ):
                file.writelines(f"{c.to_json()}\n".encode() for c in self._ledger.unreported())
                file.flush()
