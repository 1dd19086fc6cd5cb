"""The one editor of hand-kept sitemaps: it changes the bytes of dates and nothing else.

Writing the tree back through lxml would normalise quotes and line ends, and lxml gives no byte
offsets. So the sitemap reader vets the file and gives its values, and expat finds the places.
"""

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO
from urllib.parse import unquote
from xml.parsers import expat

from sitemapsmith.cleaning.dates import newest, readable
from sitemapsmith.cleaning.urls import absolute_url
from sitemapsmith.errors import FileError
from sitemapsmith.protocol import MAX_BYTES
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.storage.streams import reading, unzipped

_PADDING = r"(?:\s|<!--.*?-->|<!\[CDATA\[|\]\]>)*"
_LASTMOD = re.compile(
    rf"<(?P<tag>[^\s/>]+)[^>]*?(?:(?P<empty>/>)|>{_PADDING}(?P<date>.*?){_PADDING}</(?P=tag)\s*>)",
    re.DOTALL,
)
_LOC = re.compile(r"<(?P<prefix>[^\s/>]*)loc\b.*?</(?P=prefix)loc\s*>", re.DOTALL)
_REST_OF_LINE = re.compile(r"(?:[ \t]|<!--.*?-->)*(?=[\r\n])")


def url_key(url: str) -> str:
    """What two spellings of one URL share, whether or not they are percent-encoded."""
    return unquote((absolute_url(url) or url).replace("&amp;", "&"))


@dataclass(slots=True)
class _Place:
    """The byte offsets at which an entry, its `<loc>` and its `<lastmod>` start."""

    start: int
    loc: int = -1
    lastmod: int = -1


class HandKeptSitemap:
    """A sitemap or index in memory. `data` is its XML, unzipped if need be."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self.name = name
        with reading(name):
            self.data = unzipped(stream)[1].read(MAX_BYTES + 1)
        reader = SitemapReader(io.BytesIO(self.data), name, max_bytes=MAX_BYTES)
        self.kind = reader.kind
        self.entries = [(entry.loc, entry.lastmod) for entry in reader]
        self.edited = False
        # Markup is ASCII, so Latin-1 passes the bytes of any encoding but UTF-16 through.
        self._codec = "latin-1"
        if b"\0" in self.data[:4]:
            self._codec = "utf-16-be" if self.data.startswith((b"\xfe", b"\0")) else "utf-16-le"

    def dates(self) -> dict[str, str]:
        """Each URL's date as it is typed, by `url_key`."""
        return {url_key(loc): lastmod for loc, lastmod in self.entries}

    def newest(self) -> str:
        """The latest date that can be read, or ""."""
        return newest(readable(lastmod) for _, lastmod in self.entries)

    def set_dates(self, dates: Mapping[str, str]) -> None:
        """Give new dates to the URLs that have these keys."""
        wanted = [dates.get(url_key(loc), lastmod) for loc, lastmod in self.entries]
        if wanted == [lastmod for _, lastmod in self.entries]:
            return
        if self.kind not in ("urlset", "sitemapindex"):
            problem = "only an XML sitemap holds dates that can be edited; make it one"
            raise FileError("not-editable", problem, self.name)
        places = self._places()
        ends = [place.start for place in places[1:]] + [len(self.data)]
        pieces, done = [], 0
        for place, end, (_, old), new in zip(places, ends, self.entries, wanted, strict=True):
            if new != old:
                start, stop, text = self._splice(place, end, new)
                pieces += [self.data[done:start], text.encode(self._codec)]
                done = stop
        self.data = b"".join([*pieces, self.data[done:]])
        self.entries = [(loc, new) for (loc, _), new in zip(self.entries, wanted, strict=True)]
        self.edited = True

    def _splice(self, place: _Place, end: int, date: str) -> tuple[int, int, str]:
        """The bytes to replace, and the text to put there."""
        at = place.loc if place.lastmod < 0 else place.lastmod
        text = self.data[at:end].decode(self._codec)
        if place.lastmod >= 0 and (element := _LASTMOD.match(text)):
            span = element.span("empty" if element["empty"] else "date")
            new = f">{date}</{element['tag']}>" if element["empty"] else date
        elif element := _LOC.match(text):
            before = self.data[place.start : at].decode(self._codec)
            gap = re.findall(r"(?:\r\n|\r|\n)?[ \t]*\Z", before)[0]
            rest = _REST_OF_LINE.match(text, element.end()) if gap.strip(" \t") else None
            span = ((rest or element).end(),) * 2
            new = f"{gap}<{element['prefix']}lastmod>{date}</{element['prefix']}lastmod>"
        else:
            raise FileError("url-missing", "an entry has an empty <loc>; fill it in", self.name)
        start, stop = (at + len(text[:offset].encode(self._codec)) for offset in span)
        return start, stop, new

    def _places(self) -> list[_Place]:
        places: list[_Place] = []
        path: list[str] = []
        declaration = re.match(rb"(?:\xef\xbb\xbf)?\s+(?=<\?xml)", self.data)
        skipped = declaration.end() if declaration else 0
        parser = expat.ParserCreate()

        def start(tag: str, _attributes: object) -> None:
            path.append(tag.rpartition(":")[2])
            if len(path) == 2:
                places.append(_Place(skipped + parser.CurrentByteIndex))
            elif len(path) == 3 and path[-1] in ("loc", "lastmod"):
                setattr(places[-1], path[-1], skipped + parser.CurrentByteIndex)

        parser.StartElementHandler = start
        parser.EndElementHandler = lambda _: path.pop()
        try:
            parser.Parse(self.data[skipped:], True)
        except (expat.ExpatError, ValueError) as error:
            problem = f"cannot be edited ({error}); save it as UTF-8"
            raise FileError("not-editable", problem, self.name) from None
        return places
