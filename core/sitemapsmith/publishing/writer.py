"""The writer that users hold: entries in, a published set out."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import IO, Unpack

from sitemapsmith.entry import Entry, Location, News, Number, Video, When, entry_fields
from sitemapsmith.inputs.objects import Entries
from sitemapsmith.options.keywords import WriterOptions
from sitemapsmith.options.write import WriterSettings
from sitemapsmith.publishing.destination import Destination, Stream, find_target
from sitemapsmith.publishing.publisher import publishing
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.staging import Staging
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
            self._staging.feed(entries)

    def _open(self, resources: ExitStack) -> Intake:
        self._publisher = resources.enter_context(
            publishing(self._store, self._settings, self._flat_name)
        )
        self._staging = Staging(
            self._publisher.staging,
            self._settings,
            resources.enter_context(self._triage),
            resources,
            store=self._store,
            flat_name=self._flat_name,
        )
        return self._staging.intake

    def _publish(self) -> WriteResult:
        publisher, base_url = self._publisher, self._intake.cleaner.scope.base_url
        shards = self._staging.finish()
        skipped, duplicates = self._triage.skipped, self._staging.duplicates
        accepted = sum(shard.urls for shard in shards) + duplicates
        with writing_to(self._store):
            result = publisher.publish(shards, base_url, skipped=skipped, accepted=accepted)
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
