"""One run of `sync`, from its rows to the published files.

The ledger commits twice. The first commit comes when everything is staged, and records which
shards are due. The second comes after they are published and the change list is written. After
a kill between the two, the next run finds those shards still due and those changes unreported.
"""

import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sitemapsmith.commands.sync import guards, news, sections
from sitemapsmith.commands.sync.adoption import adopt
from sitemapsmith.commands.sync.comparison import Comparison, Difference
from sitemapsmith.commands.sync.extras import Extra
from sitemapsmith.commands.sync.following import Followers
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.commands.sync.ledger_file import open_ledger, using_ledger
from sitemapsmith.commands.sync.packing import Packer
from sitemapsmith.commands.sync.remembered import recall_settings, remember_settings
from sitemapsmith.entry import Record
from sitemapsmith.errors import ConfigError, EntryError, InputError, PublishError
from sitemapsmith.messages import quoted
from sitemapsmith.options.sync import SyncSettings
from sitemapsmith.publishing.destination import find_target
from sitemapsmith.publishing.publisher import NO_URLS, Publisher, publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.publishing.shrink import check_shrink
from sitemapsmith.sitemaps.changes import LIST_START
from sitemapsmith.storage import signals
from sitemapsmith.storage.side_files import OtherFile, check_side_file, side_file
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.triage import Triage

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncResult(WriteResult):
    """The published set, and how many of the run's rows added, changed or removed a URL."""

    added: int
    changed: int
    removed: int


@contextmanager
def start_run(
    destination: str | os.PathLike[str], asked: SyncSettings, inputs: Sequence[str] = ()
) -> Iterator["Run"]:
    """Lock the ledger and the destination. Unless `finish` is called, nothing changes.

    `inputs` are the files that the run will read, which none of its outputs may replace.
    """
    target = find_target(destination, asked)
    store = target.store
    if target.flat_name:
        problem = "sync keeps an index and shards, so its destination must be a folder"
        raise ConfigError(problem, code="option-invalid")
    others: list[OtherFile] = [asked.ledger, *asked.extra_sitemaps, *inputs]
    if asked.changes not in (None, "-"):
        check_side_file(str(asked.changes), "changes", LIST_START, [*others, asked.rejects])
    triage = Triage(asked.skip_invalid, asked.rejects, dry_run=asked.dry_run)
    triage.protect(others)

    with ExitStack() as stack:
        ledger = stack.enter_context(open_ledger(asked, store))
        with using_ledger(ledger.name), writing_to(store):
            settings = recall_settings(asked, ledger, store)
            others += [target.has_file(settings.names)]
            if asked.changes not in (None, "-"):
                check_side_file(str(asked.changes), "changes", LIST_START, [*others, asked.rejects])
            triage.protect(others)
            sections.refuse_namesake(settings, ledger)
            publisher = stack.enter_context(publishing(store, settings))
            run = Run(settings, stack.enter_context(triage), publisher, ledger)
        yield run


class Run:
    """Takes rows through `intake`, and publishes the difference that they make."""

    def __init__(
        self, settings: SyncSettings, triage: Triage, publisher: Publisher, ledger: Ledger
    ) -> None:
        self._triage = triage
        self._publisher = publisher
        self._ledger = ledger
        self._settings = settings
        self.intake = Intake(
            settings,
            self._add,
            triage.report,
            check=self._check,
            remove=self._remove,
        )
        self._cleaner = self.intake.cleaner
        self._limits = Limits(settings)
        with writing_to(publisher.store):
            self._extras = [Extra.load(file, publisher) for file in settings.extra_sitemaps]
            self._hand_kept = {extra.name for extra in self._extras}
            if len(self._hand_kept - {settings.index_name}) < len(self._extras):
                raise SyncSettings.extra_sitemaps.error("has two files of one name; rename one")
            if ledger.is_new:
                adopt(ledger, publisher, settings.names, self._cleaner, triage, self._hand_kept)
            self._stop_at(guards.doubts_about_index(settings, ledger, publisher, self._hand_kept))
        self._comparison = Comparison(ledger)

    def _check(self, records: Sequence[Record]) -> None:
        """Refuse now what could never be written, or the ledger would be stuck with it."""
        self._limits.check(records)
        if wanted := self._settings.section:
            for other in {record[4] for record in records} - {"", wanted}:
                raise EntryError(
                    "section-invalid",
                    f"section {quoted(other)} is not " + f"`section='{wanted}'`",
                )

    def _add(self, records: Sequence[Record]) -> None:
        """Take URLs that should be listed."""
        if section := self._settings.section:
            records = [(*record[:4], section, record[5]) for record in records]
        with using_ledger(self._ledger.name):
            self._comparison.add(records)

    def _remove(self, loc: str) -> None:
        """Take a URL that should not be listed."""
        with using_ledger(self._ledger.name):
            self._comparison.remove(loc)

    def finish(self) -> SyncResult:
        """Apply the rows and publish."""
        settings, ledger = self._settings, self._ledger
        self.intake.flush()
        with using_ledger(ledger.name), writing_to(self._publisher.store):
            difference = self._compare()
            with self._change_list() as file:
                result = self._publish()
                if file:
                    file.writelines(f"{c.to_json()}\n".encode() for c in ledger.unreported())
                    file.flush()
            if not settings.dry_run:
                ledger.settle(self._publisher.store.stamps(), reported=file is not None)
        return SyncResult(
            urls=result.urls,
            files=result.files,
            submit=result.submit,
            skipped=self._triage.skipped,
            dropped=self._triage.dropped,
            added=difference.added,
            changed=difference.changed,
            removed=difference.removed,
        )

    def _compare(self) -> Difference:
        settings, ledger, publisher = self._settings, self._ledger, self._publisher
        followers = Followers(settings.follow, ledger, self._cleaner.scope)
        adopted = ledger.slots() if ledger.is_new else []
        if adopted:
            followers.adopt()
        before, rows, report = ledger.count(), self._comparison.rows, settings.changes is not None
        if settings.expire_news:  # first, so that an article that only grew old is not a change
            news.expire(ledger, self.intake.news_clock)
        difference = self._comparison.apply(
            partial=settings.partial, section=settings.section or None, report=report
        )
        self._stop_at(guards.doubts_about_removals(settings, difference.removed, before, rows))
        if adopted:
            self._stop_at(guards.doubts_about_takeover(adopted, ledger, publisher))
        elif ledger.is_new:
            self._stop_at(guards.doubts_about_flat_file(settings, publisher, rows))
        if settings.partial and ledger.is_new and not adopted and rows:
            log.warning(
                "%s is new and %s is empty, so only these rows are published; "
                "sync all rows once, without %s",
                *(ledger.name, publisher.store, "`partial`"),
            )
        followers.advance(difference.sections, self._extras, report=report)
        if difference.added or difference.changed or difference.removed:
            sections.remember_names(settings, ledger, self._cleaner.section_spellings)
            news.index_articles(ledger)
        return difference

    def _publish(self) -> WriteResult:
        ledger, publisher, base_url = self._ledger, self._publisher, self._cleaner.scope.base_url
        packer = Packer(ledger, publisher, self._settings, self._hand_kept)
        before = ledger.counts()
        shards = packer.pack(compact=self._settings.compact)
        shards += [extra.shard(publisher.staging) for extra in self._extras]
        if not shards or not base_url:
            raise InputError(NO_URLS, code="no-urls")
        check_shrink(before, ledger.counts(), self._settings.max_shrink)
        remember_settings(self._settings, base_url, ledger)
        if not self._settings.dry_run:
            signals.hold()  # from here on, stopping would leave changes that nobody is told of
            ledger.commit()
        retired = ledger.retired_files()
        return publisher.publish(shards, base_url, adopted=retired, shrink_checked=True)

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

    def _stop_at(self, doubts: Iterable[str]) -> None:
        for doubt in doubts:
            if not self._settings.force:
                raise PublishError(
                    doubt + ", or pass `force`. Nothing was changed",
                    code="would-lose",
                )
