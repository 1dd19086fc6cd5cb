"""A sitemap as the input of `write` or `sync`, with a remark on each thing that gets altered."""

import re
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import IO, Unpack

from sitemapsmith.errors import EntryError
from sitemapsmith.inputs.source import Batch, Remark, Row, in_batches, notice
from sitemapsmith.masking import holds_secret
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.sitemaps.local import Copies
from sitemapsmith.sitemaps.place import Place
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.sitemaps.walk import locate, page_batches

_ALTERED_DATES = {
    r"\d{4}(-\d\d)?$": "a lastmod that is only a year or a month became its first day",
    r".{10}[T ]\d\d:\d\d[:.\d]*$": "a lastmod with no time zone was given one",
    r"-?000[01]-|9999-12-3|1970-01-01T00:00:00(Z|.00:00)": "dropped placeholder dates",
}


def sitemap_batches(stream: IO[bytes], name: str) -> Iterator[Batch]:
    """The rows of a sitemap that is open already, or of the shards that it lists."""
    return _batches(Copies(Path(name), stream), RawEntry.fields)


def set_batches(where: str, **web: Unpack[WebOptions]) -> Iterator[Batch]:
    """The rows of the set in a folder, or at a sitemap's URL or a site's."""
    return _batches(locate(where, **web), _without_secrets)


def _batches(place: Place, row_of: Callable[[RawEntry], Row]) -> Iterator[Batch]:
    for reader, entries in page_batches(place):
        altered = sorted(set(_alterations(reader, entries)))
        yield notice(*(Remark(f"in the input sitemaps, {text}") for text in altered))
        yield from in_batches(f"{reader.name}:", ((entry.line, row_of(entry)) for entry in entries))


def _without_secrets(entry: RawEntry) -> Row:
    """A site may repeat, in the URLs that it lists, the token with which it was asked."""
    if holds_secret(f"{entry.loc} {entry.extensions or ''}"):
        return EntryError("url-invalid", "the entry repeats a password or token of yours")
    return entry.fields()


def _alterations(reader: SitemapReader, entries: list[RawEntry]) -> Iterator[str]:
    if reader.kind == "feed":
        yield "took only the link and the date of each item of the feed"
    elif b"<?xml-stylesheet" in reader.head:
        yield "dropped the link to a stylesheet"
    for form in filter(None, {entry.form for entry in entries}):
        yield from (flaw.loss for flaw in form.flaws if flaw.loss)
    if any("#" in entry.loc for entry in entries):
        yield "dropped the #fragment of URLs"
    for entry in (entry for entry in entries if entry.extensions):
        if "#" in "".join(entry.linked_urls()):
            yield "dropped the #fragment of the URLs of images, videos or translations"
        for video, name in product(entry.extensions.get("video", ()), ("restriction", "platform")):
            if video.get(name) == {"allow": []}:
                yield f"dropped a video's empty {name}, which allowed it nowhere"
    dates = "\n" + "\n".join(entry.lastmod for entry in entries)
    for pattern, text in _ALTERED_DATES.items():
        if re.search(f"\n(?:{pattern})", dates, re.MULTILINE):
            yield text
