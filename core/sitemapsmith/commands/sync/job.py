"""One run of `sync`, from its rows to the published files.

The ledger commits twice. The first commit comes once the new set is staged and has passed the gate,
and records which shards are due. The second comes after they are published and the change list is
written. After a kill between the two, the next run finds that work still to do.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any, Unpack

from sitemapsmith.commands.sync import remembered
from sitemapsmith.commands.sync.adoption import adopt
from sitemapsmith.commands.sync.comparison import Comparison
from sitemapsmith.commands.sync.hand_kept import Followers, find_extras
from sitemapsmith.commands.sync.ledger_file import open_ledger, using_ledger
from sitemapsmith.commands.sync.packing import Packer
from sitemapsmith.entry import Entry, Location, Records, entry_fields
from sitemapsmith.errors import ConfigError, PublishError
from sitemapsmith.inputs.objects import Entries, batches_of
from sitemapsmith.inputs.source import OmittedRow
from sitemapsmith.messages import warn
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.options.keywords import SyncOptions
from sitemapsmith.publishing.destination import find_target
from sitemapsmith.publishing.gate import Reason, is_too_much, stop_for
from sitemapsmith.publishing.publisher import publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.sitemaps.changes import LIST_START
from sitemapsmith.storage.side_files import OtherFile, check_side_file, side_file
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.transaction import Transaction
from sitemapsmith.writing.triage import Triage


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncResult(WriteResult):
    """The published set, and how many of the run's rows added, changed or removed a URL."""

    added: int
    changed: int
    removed: int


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
    with _Run(destination, SyncSettings(**options), getattr(entries, "paths", ())) as run:
        run.add_all(entries)
    return run.result


class _Run(Transaction[SyncResult]):
    """Takes rows, and publishes the difference that they make.

    `inputs` are the files that it will read, which none of its outputs may replace.
    """

    def __init__(
        self, destination: str | os.PathLike[str], asked: SyncSettings, inputs: Sequence[str] = ()
    ) -> None:
        self._target = find_target(destination, asked)
        if self._target.flat_name:
            problem = "sync keeps an index and shards, so its destination must be a folder"
            raise ConfigError(problem, code="option-invalid")
        self._asked = asked
        self._triage = Triage(asked.skip_invalid, asked.rejects, dry_run=asked.dry_run)
        self._check_outputs([asked.ledger, *asked.extra_sitemaps, *inputs])

    def add_all(self, entries: Entries) -> None:
        """Take many rows at once."""
        with self._all_or_nothing():
            self._intake.flush()
            for batch in batches_of(entries):
                self._intake.feed(batch)

    def _open(self, resources: ExitStack) -> Intake:
        store = self._target.store
        ledger = self._ledger = resources.enter_context(open_ledger(self._asked, store))
        with using_ledger(ledger.name), writing_to(store):
            self._was_unsettled = ledger.is_unsettled()
            settings = self._settings = remembered.recall_settings(self._asked, ledger, store)
            self._check_outputs([self._target.has_file(settings.names)])
            remembered.refuse_namesake(settings, ledger)
            publisher = self._publisher = resources.enter_context(publishing(store, settings))
            resources.enter_context(self._triage)
            self._extras = find_extras(settings, ledger, publisher)
            publisher.hand_kept = {extra.name for extra in self._extras}
            if ledger.is_new and (base_url := adopt(ledger, publisher, settings, self._triage)):
                settings = self._settings = SyncSettings(**settings.given | {"base_url": base_url})
            publisher.adopted = {slot.name for slot in ledger.slots()} | ledger.retired_files()
            if settings.relies_on_ledger:
                stop_for(self._unknown_to_ledger(), settings)

            limits = Limits(settings, section=str(settings.section))
            remove = self._remove if settings.partial else None
            intake = Intake(settings, self._add, self._triage.report, limits=limits, remove=remove)
            # This comes first, so that an article that only grew old is not listed as a change.
            self._articles = ledger.expire_news(intake.clock)
            self._comparison = Comparison(
                ledger,
                partial(intake.merge, last_wins=True),
                partial=settings.partial,
                section=str(settings.section),
            )
        return intake

    def _check_outputs(self, others: Sequence[OtherFile]) -> None:
        changes = self._asked.changes
        if changes and changes != "-":
            check_side_file(changes, "changes", LIST_START, [*others, self._asked.rejects])
        self._triage.protect(others)

    def _unknown_to_ledger(self) -> Iterator[Reason]:
        """A run without all the rows would drop every published URL that its ledger lacks."""
        ledger, published, settings = self._ledger, self._publisher, self._settings
        if published.indexes and published.kind_of(published.indexes[0]) == "urlset":
            yield Reason(
                f"the index would replace {published.indexes[0]}, which lists URLs itself; "
                f"to keep them, rename it {settings.names.shard(str(settings.section), 0)}"
            )
        slots = {slot.name: slot for slot in ledger.slots()}
        for name in sorted((published.listed.keys() & published.stamps) - published.hand_kept):
            if slot := slots.get(name):
                is_unknown = slot.stamp and published.digest_of(name) not in ("", slot.digest)
            else:
                is_unknown = name not in published.adopted and published.is_ours(name)
            if is_unknown:
                yield Reason(
                    f"{name} was published by a run that {ledger.name} knows nothing of; sync all "
                    "rows, or delete that ledger, which is then rebuilt from the published files"
                )
                return

    def _lost_from_ledger(self) -> Iterator[Reason]:
        """Where shards are missing, as in a new release's folder, only the ledger has the URLs."""
        ledger, articles = self._ledger, self._articles
        had, removed = ledger.count(), self._comparison.changes["removed"]
        lacks_shards = any(slot.name not in self._publisher.stamps for slot in ledger.slots())
        if lacks_shards and is_too_much(removed - articles, had - articles, self._settings):
            text = f"{removed:,} of the {had:,} URLs in {ledger.name} would go"
            yield Reason(text, is_shrinkage=True)

    def _add(self, records: Records) -> None:
        if section := self._settings.section:
            records = records._replace(sections=[section] * len(records.locs))
        with using_ledger(self._ledger.name):
            self._comparison.add(records)

    def _remove(self, loc: str) -> None:
        with using_ledger(self._ledger.name):
            self._comparison.remove(loc)

    def _publish(self) -> SyncResult:
        ledger, store, changes = self._ledger, self._target.store, self._comparison.changes
        with using_ledger(ledger.name), writing_to(store):
            self._update_ledger()
            with self._change_list() as file:
                result = self._publish_shards()
                if file:
                    file.writelines(f"{c.to_json()}\n".encode() for c in ledger.unreported())
                    file.flush()
            if not self._settings.dry_run:
                ledger.settle(store.stamps(), reported=file is not None)
        return SyncResult(
            urls=result.urls,
            files=result.files,
            submit=result.submit,
            skipped=result.skipped,
            dropped=self._triage.dropped,
            duplicates=self._comparison.duplicates,
            added=changes["added"],
            changed=changes["changed"],
            removed=changes["removed"],
        )

    def _update_ledger(self) -> None:
        settings, ledger, comparison = self._settings, self._ledger, self._comparison
        followers = Followers(settings.follow, ledger, self._intake.cleaner.scope)
        if ledger.is_new and ledger.count():
            followers.adopt()
        elif ledger.is_new and settings.partial and comparison.rows:
            warn(
                "partial-first-run",
                f"{ledger.name} is new and {self._target.store} is empty, so only these rows are "
                "published; sync all rows once, without `partial`",
            )
        comparison.apply(report=bool(settings.changes))
        followers.advance(comparison.sections, self._extras, report=bool(settings.changes))
        stop_for(self._lost_from_ledger(), settings)

    def _publish_shards(self) -> WriteResult:
        ledger, publisher, settings = self._ledger, self._publisher, self._settings
        changes, cleaner = self._comparison.changes, self._intake.cleaner
        base_url = cleaner.scope.base_url
        shards = Packer(ledger, publisher, settings).pack(self._comparison.sections)
        if changes:
            remembered.remember_section_names(settings, ledger, cleaner.section_spellings)
        has_new_settings = remembered.remember_settings(settings, base_url, self._extras, ledger)
        could_lose = has_new_settings or changes["changed"] or changes["removed"]
        try:
            return publisher.publish(
                [*shards, *(extra.shard(publisher.staging) for extra in self._extras)],
                base_url,
                skipped=self._triage.skipped,
                accepted=self._comparison.rows,
                # The run that was cut short may have been forced, and this one only finishes it.
                is_approved=self._was_unsettled and not (could_lose or self._triage.skipped),
                commit=ledger.commit,
            )
        except PublishError as error:
            if error.code != "set-shrinks" or "partial" in settings.given:
                raise
            advice = "If the input holds only changes, pass `partial`"
            raise PublishError(f"{error}. {advice}", code=error.code) from None

    @contextmanager
    def _change_list(self) -> Iterator[IO[bytes] | None]:
        changes = self._settings.changes
        if changes == "-":
            yield sys.stdout.buffer
        elif changes is None or self._settings.dry_run:
            yield None
        else:
            with side_file(changes, "changes", LIST_START) as file:
                if self._settings.append_changes and Path(changes).is_file():
                    with Path(changes).open("rb") as earlier:
                        file.writelines(line.rstrip(b"\r\n") + b"\n" for line in earlier)
                yield file


class SitemapUpdater(_Run):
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
        self._take(OmittedRow("marked as deleted", loc=loc))
