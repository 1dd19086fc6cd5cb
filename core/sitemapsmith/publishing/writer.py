"""The writer that users hold: entries in, a published set out."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import IO, Unpack

from sitemapsmith.entry import Entry, Location, News, Number, Records, Video, When, entry_fields
from sitemapsmith.inputs.objects import Entries, batches_of
from sitemapsmith.inputs.source import Source
from sitemapsmith.options.keywords import WriterOptions
from sitemapsmith.options.write import WriterSettings
from sitemapsmith.publishing.destination import Destination, Stream, find_target
from sitemapsmith.publishing.publisher import publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.storage.stores import Folder, writing_to
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.shards import Shard, ShardWriter
from sitemapsmith.writing.spool import load, open_spool, save
from sitemapsmith.writing.transaction import Transaction
from sitemapsmith.writing.triage import Triage


class SitemapWriter(Transaction[WriteResult]):
    """Streams entries into sitemaps, and publishes them when the `with` block ends well.

    A folder gets an index and shards. A name ending in `.xml`, `.xml.gz` or `.txt`, "-" or an
    open binary file gets one flat file. If the block raises, what was published before stays.

    Entries with one URL are merged. A bad entry raises `EntryError`, unless `skip_invalid` has it
    counted, or `rejects` has it saved too. A bad date, priority, image or the like then costs
    only itself, and its page stays.
    """

    def __init__(self, destination: Destination, **options: Unpack[WriterOptions]) -> None:
        self._settings = settings = WriterSettings(**options)
        target = find_target(destination, settings)
        self._store, self._flat_name = target
        self._triage = Triage(settings.skip_invalid, settings.rejects, dry_run=settings.dry_run)
        self._triage.protect([target.has_file(settings.names)])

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
            self._triage.protect(getattr(entries, "paths", ()))
            self._intake.flush()
            scope = self._intake.cleaner.scope
            # A program's own objects, such as lazy strings, may only make sense in its process.
            workers = self._workers if isinstance(entries, Source) else None
            for batch in batches_of(entries):
                if workers and scope.base_url:
                    with writing_to(self._store):
                        workers.check(batch, scope.base_url)
                else:
                    self._intake.feed(batch)
            if workers:
                with writing_to(self._store):
                    workers.collect()

    def _open(self, resources: ExitStack) -> Intake:
        settings, flat_name = self._settings, self._flat_name
        self._publisher = resources.enter_context(publishing(self._store, settings, flat_name))
        folder, report = self._publisher.staging, resources.enter_context(self._triage).report
        intake = Intake(settings, self._add, report, limits=Limits(settings, flat_name))
        self._merge = intake.merge if settings.dedupe else None
        self._spool = resources.enter_context(open_spool(folder, self._merge))
        self._workers = None
        if settings.jobs > 1 and not flat_name:
            from sitemapsmith.writing.workers import Workers

            workers = Workers(folder, settings, self._spool.add, report)
            self._workers = resources.enter_context(closing(workers))
            if isinstance(self._store, Folder):  # a bucket's connection belongs to this process
                self._publisher.map = workers.map
        return intake

    def _add(self, records: Records) -> None:
        folder, is_flat = self._publisher.staging, bool(self._flat_name)
        with writing_to(self._store):
            self._spool.add(save(records, folder, self._merge, is_flat=is_flat))

    def _write_shards(self) -> list[Shard]:
        if self._workers:
            return self._workers.write(self._spool.batches())
        writer = ShardWriter(self._publisher.staging, self._settings, self._flat_name)
        for parts in self._spool.batches():
            writer.add(load(parts), parts[0].section)
        return writer.close()

    def _publish(self) -> WriteResult:
        base_url, skipped = self._intake.cleaner.scope.base_url, self._triage.skipped
        with writing_to(self._store):
            shards, duplicates = self._write_shards(), self._spool.duplicates
            accepted = sum(shard.urls for shard in shards) + duplicates
            result = self._publisher.publish(shards, base_url, skipped=skipped, accepted=accepted)
        submit = () if isinstance(self._store, Stream) else result.submit
        return replace(result, duplicates=duplicates, dropped=self._triage.dropped, submit=submit)


def write_sitemaps(
    entries: Entries, destination: Destination, **options: Unpack[WriterOptions]
) -> WriteResult:
    """Publish all of `entries`, as a `SitemapWriter` with the same arguments would."""
    with SitemapWriter(destination, **options) as sitemap:
        sitemap.add_all(entries)
    return sitemap.result


def stream_sitemap(entries: Entries, **options: Unpack[WriterOptions]) -> Iterator[bytes]:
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
