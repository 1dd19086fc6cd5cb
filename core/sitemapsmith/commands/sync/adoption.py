"""Builds a new ledger from the published shards, so that every URL stays where it is."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.cleaning.urls import normalise, origin
from sitemapsmith.commands.sync.comparison import Comparison
from sitemapsmith.commands.sync.ledger import Ledger, Slot
from sitemapsmith.errors import FileError, InputError, PublishError
from sitemapsmith.inputs.source import Batch, Remark, Row, in_batches
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.storage.stores import Store
from sitemapsmith.writing.intake import Intake, Issue
from sitemapsmith.writing.merging import merged
from sitemapsmith.writing.triage import PartError, Triage


def published_options(asked: SyncSettings, store: Store) -> dict[str, Any]:
    """The compression and the address of the shards that a new ledger takes over."""
    published = PublishedSet(store, asked.names)
    names = sorted(filter(asked.names.parse_shard, published.listed.keys() & published.stamps))
    if not names:
        return {}
    found: dict[str, Any] = {"gzip": all(name.endswith(".gz") for name in names)}
    folders = {published.listed[name].folder for name in names}
    with suppress(InputError), store.open(names[0]) as file:
        page = normalise(next((entry.loc for entry in SitemapReader(file, names[0])), ""))
        base_url, address = asked.base_url or origin(page), normalise(folders.pop())
        # A site that moves to another base URL does not leave its sitemaps at the old one.
        if not folders and address != base_url and page.startswith(base_url):
            found["public_url"] = address
    return found


def adopt(ledger: Ledger, published: PublishedSet, settings: SyncSettings, triage: Triage) -> str:
    """Enter each file that fits `shard_name` as a shard that is due, and return the base URL."""

    def report(issue: Issue, row: Row) -> None:
        if isinstance(issue, PartError):  # its URL stays, with or without `skip_invalid`
            issue = Remark(f"the published files lose their bad values ({issue.code})")
        triage.report(issue, row)

    urls, slots = Comparison(ledger, merged), []
    intake = Intake(settings, urls.add, report)
    # The same shard twice, gzipped and not, feeds one slot.
    for (section, number), files in groupby(sorted(_shard_files(published)), lambda f: f[:2]):
        start, names = urls.position + 1, [name for _, _, name in files]
        for name in names:
            try:
                for batch in _batches(published, name, section):
                    intake.feed(batch)
            except FileError:  # a run with all the rows can do without a damaged shard of ours
                if settings.relies_on_ledger or not published.digest_of(name):
                    raise
        ledger.retire(*names)  # those that end up holding no shard are deleted
        if size := urls.position + 1 - start:
            slots.append(
                Slot(section=section, number=number, name=names[0], first_position=start, urls=size)
            )
    urls.apply()
    ledger.save_slots(slots)
    return intake.cleaner.scope.base_url


def _shard_files(published: PublishedSet) -> Iterator[tuple[str, int, str]]:
    for name in published.stamps.keys() - published.hand_kept:
        place = published.names.parse_shard(name)
        if place and (published.is_ours(name) or not published.is_shard(name)):
            yield clean_section(place[0]), place[1], name


def _batches(published: PublishedSet, name: str, section: str) -> Iterator[Batch]:
    if published.kind_of(name) == "sitemapindex":
        problem = f"{name} fits `shard_name` but is an index; move it away"
        raise PublishError(problem, code="name-taken")
    if published.kind_of(name) == "other":
        problem = "it fits `shard_name` but is not a sitemap; move it away"
        raise FileError("not-a-sitemap", problem, name)
    with published.store.open(name) as file:
        urls = SitemapReader(file, name)
        yield from in_batches(f"{name}:", ((url.line, url.fields(section)) for url in urls))
