"""The writer that users hold: entries in, a published set out."""

import logging
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, TYPE_CHECKING, Unpack

from sitemapsmith.cleaning.dates import is_future, newest
from sitemapsmith.entry import Entry, Location, News, Number, Record, Video, When, entry_fields
from sitemapsmith.inputs.objects import Entries, batches_of
from sitemapsmith.inputs.source import Source
from sitemapsmith.options.keywords import WriterOptions
from sitemapsmith.options.write import WriterSettings
from sitemapsmith.publishing.destination import Destination, Stream, find_target
from sitemapsmith.publishing.publisher import publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.shards import ShardWriter
from sitemapsmith.writing.transaction import Transaction
from sitemapsmith.writing.triage import Triage

if TYPE_CHECKING:
    from sitemapsmith.writing.dedupe import Deduplicator
    from sitemapsmith.writing.workers import Workers

log = logging.getLogger(__name__)


class SitemapWriter(Transaction[WriteResult]):
    """Streams entries into sitemaps, and publishes them when the `with` block ends well.

    A folder gets an index and shards. A name ending in `.xml`, `.xml.gz` or `.txt`, "-" or an
    open binary file gets one flat file. If the block raises, what was published before stays.

    `dedupe` keeps only the first entry for each URL. `skip_invalid` counts bad entries instead
    of raising `EntryError`, and `rejects` also saves them as JSON Lines. A bad image, video,
    link or article then costs only itself, not its page. `jobs` is the number of processes that
    write shards. A `dry_run` gives the result and publishes nothing.
    """

    def __init__(
        self,
        destination: Destination,
        **options: Unpack[WriterOptions],
    ) -> None:
        self._settings = WriterSettings(**options)
        target = find_target(destination, self._settings)
        target.refuse_set_name(self._settings.rejects, "rejects", self._settings.names)
        self._store, self._flat_name = target
        self._triage = Triage(
            self._settings.skip_invalid, self._settings.rejects, dry_run=self._settings.dry_run
        )
        self._shards: ShardWriter | Workers
        self._workers: Workers | None = None
        self._unique: Deduplicator | None = None

    def _open(self, resources: ExitStack) -> Intake:
        settings = self._settings
        limits = Limits(settings, flat_name=self._flat_name)
        intake = Intake(settings, self._write, self._triage.report, check=limits.check)
        self._scope = intake.cleaner.scope
        claim = publishing(self._store, settings, dry_run=settings.dry_run)
        self._publisher = resources.enter_context(claim)
        resources.enter_context(self._triage)
        staging = self._publisher.staging
        self._shards = ShardWriter(staging, settings, flat_name=self._flat_name)
        if settings.jobs > 1 and not self._flat_name:
            from sitemapsmith.writing.workers import Workers

            self._shards = self._workers = Workers(staging, settings, self._scope, self._triage)
            resources.callback(self._workers.stop)
        if settings.dedupe:
            from sitemapsmith.writing.dedupe import Deduplicator

            self._unique = Deduplicator(self._shards.add, resources)
        return intake

    def add(
        self,
        loc: Entry | Location,
        *,
        lastmod: When | None = None,
        changefreq: str | None = None,
        priority: Number | None = None,
        section: str | int | None = None,
        images: Sequence[Location] = (),
        videos: Sequence[Video] = (),
        news: News | None = None,
        alternates: Mapping[str, Location] | None = None,
    ) -> None:
        """Add a URL with the fields of an `Entry`, or an `Entry`, whose fields they override."""
        row: tuple[object, ...]
        row = (loc, lastmod, changefreq, priority, section, images, videos, news, alternates)
        if isinstance(loc, Entry):
            pairs = zip(entry_fields(loc), (None, *row[1:]), strict=True)
            row = tuple(own if given in (None, ()) else given for own, given in pairs)
        self._take(row)

    def add_all(self, entries: Entries) -> None:
        """Add entries, URLs or mappings from any iterable, `read_files` or `read_database`."""
        with self._all_or_nothing():
            self._intake.flush()
            self._triage.protect(getattr(entries, "paths", ()))
            for batch in batches_of(entries):
                # A program's own objects, such as lazy strings, may only make sense in its process.
                if self._workers and not self._unique and isinstance(entries, Source):
                    with writing_to(self._store):
                        self._workers.feed(batch)
                else:
                    self._intake.feed(batch)

    def _write(self, records: Sequence[Record]) -> None:
        with writing_to(self._store):
            (self._unique or self._shards).add(records)

    def _publish(self) -> WriteResult:
        publisher, base_url = self._publisher, self._scope.base_url
        with writing_to(self._store):
            shards = self._shards.close()
            if (latest := newest(shard.newest for shard in shards)) and is_future(latest):
                log.warning("some dates are in the future, up to %s; engines distrust them", latest)
            if self._flat_name:
                result = publisher.publish_flat(shards, base_url)
            else:
                result = publisher.publish(publisher.numbered(shards), base_url)
        return replace(
            result,
            skipped=self._triage.skipped,
            dropped=self._triage.dropped,
            duplicates=self._unique.repeats if self._unique else 0,
            submit=() if isinstance(self._store, Stream) else result.submit,
        )


def write_sitemaps(
    entries: Entries,
    destination: Destination,
    **options: Unpack[WriterOptions],
) -> WriteResult:
    """Publish all of `entries`, as a `SitemapWriter` with the same arguments would."""
    with SitemapWriter(destination, **options) as sitemap:
        sitemap.add_all(entries)
    return sitemap.result


def stream_sitemap(
    entries: Entries,
    **options: Unpack[WriterOptions],
) -> Iterator[bytes]:
    """One flat sitemap as chunks of bytes, for a web framework to stream.

    It reads and checks all entries before it returns. So a failure becomes the framework's error
    page and not half a sitemap with status 200, and no database session has to outlive the view.
    """
    with ExitStack() as stack:
        file = stack.enter_context(tempfile.SpooledTemporaryFile(max_size=1_000_000))
        write_sitemaps(entries, file, **options)
        stack.pop_all()
    return _chunks(file)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(65_536):
            yield chunk
