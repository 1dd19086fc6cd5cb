"""A sitemap as the input of `write` or `sync`, with a remark on each thing that gets altered."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, Unpack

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
    return _batches(Copies(Path(name), stream))


def set_batches(where: str | os.PathLike[str], **web: Unpack[WebOptions]) -> Iterator[Batch]:
    """The rows of the set in a folder, or at a sitemap's URL or a site's."""
    return _batches(locate(where, **web), _without_secrets)


def _batches(place: Place, row_of: Callable[[RawEntry], Row] = RawEntry.fields) -> Iterator[Batch]:
    for reader, entries in page_batches(place):
        where = f"{reader.name}:"
        altered = {*_altered_values(reader, entries), *_dropped_markup(entries)}
        yield notice(*(Remark(f"in the input sitemaps, {text}") for text in sorted(altered)))
        yield from in_batches(where, ((entry.line, row_of(entry)) for entry in entries))


def _without_secrets(entry: RawEntry) -> Row:
    """A site may repeat, in the URLs that it lists, the token with which it was asked."""
    if holds_secret(f"{entry.loc} {entry.extensions or ''}"):
        return EntryError("url-invalid", "the entry repeats a password or token of yours")
    return entry.fields()


def _altered_values(reader: SitemapReader, entries: list[RawEntry]) -> Iterator[str]:
    if reader.kind == "feed":
        yield "took only the link and the date of each item of the feed"
    elif b"<?xml-stylesheet" in reader.head:
        yield "dropped the link to a stylesheet"
    if any("#" in entry.loc for entry in entries):
        yield "dropped the #fragment of URLs"
    for entry in entries:
        if entry.extensions:
            yield from _altered_extensions(entry.extensions)
    dates = "\n" + "\n".join(entry.lastmod for entry in entries)
    for pattern, text in _ALTERED_DATES.items():
        if re.search(f"\n(?:{pattern})", dates, re.MULTILINE):
            yield text


def _altered_extensions(extensions: dict[str, list[Any]]) -> Iterator[str]:
    urls = [*extensions.get("image", ()), *(link["href"] for link in extensions.get("link", ()))]
    for video in extensions.get("video", ()):
        urls += [url for name, url in video.items() if name.endswith(("_loc", "_info"))]
        for name in ("restriction", "platform"):
            if video.get(name) == {"allow": []}:
                yield f"dropped a video's empty {name}, which allowed it nowhere"
    if "#" in "".join(urls):
        yield "dropped the #fragment of the URLs of images, videos or translations"


def _dropped_markup(entries: list[RawEntry]) -> Iterator[str]:
    for form in {entry.form for entry in entries}:
        for surplus in form.surplus if form else ():
            if surplus.kind == "repeated":
                yield f"kept only one {surplus}"
            else:
                yield f"dropped {surplus}" + (", as retired" if surplus.kind == "retired" else "")
