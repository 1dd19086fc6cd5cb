"""Whether an entry could be written at all, which is checked before any file takes it."""

from collections.abc import Iterable

from sitemapsmith.entry import Record
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import MAX_ENTRY_BYTES, MAX_LOC_LENGTH, MAX_VIDEO_TAGS
from sitemapsmith.writing.serialiser import FLAT_MARKER, UrlList, Urlset, marker

# The most that a plain entry, an image or an hreflang link can take, with its tags.
_BYTES_A_URL = len("&amp;") * MAX_LOC_LENGTH + 200
# The same for an article and for a video, in URLs. No text of theirs is longer than one.
_URLS_AN_ARTICLE = 3
_URLS_A_VIDEO = 10 + MAX_VIDEO_TAGS


class Limits:
    """The `format` of a set's files, and the `room` that one has for entries, in bytes."""

    def __init__(self, settings: WriteSettings, *, flat_name: str = "") -> None:
        self._settings = settings
        self._is_flat = bool(flat_name)
        self.format = (
            UrlList()
            if flat_name.endswith((".txt", ".txt.gz"))
            else Urlset(
                FLAT_MARKER if flat_name else marker(settings.names), settings.stylesheet_url
            )
        )
        self.room = settings.max_bytes - len(self.format.head) - len(self.format.tail)
        self._urls_that_fit = min(self.room, MAX_ENTRY_BYTES) // _BYTES_A_URL
        self._good_sections = {""}

    def check(self, records: Iterable[Record]) -> None:
        """Raise `EntryError` if any of the records is too large, or its section names no file."""
        good_sections, urls_that_fit = self._good_sections, self._urls_that_fit
        for record in records:
            if record[4] not in good_sections and not self._is_flat:
                self._settings.names.shard(record[4], 0)
                good_sections.add(record[4])
            urls = 1
            if record[5]:
                images, videos, news, alternates = record[5]
                urls += len(images) + len(alternates) + _URLS_A_VIDEO * len(videos)
                urls += _URLS_AN_ARTICLE if news else 0
            if urls > urls_that_fit:
                self._measure(record)

    def _measure(self, record: Record) -> None:
        size, loc = len(self.format.urls([record])), quoted(record[0])
        if size > MAX_ENTRY_BYTES:  # our own reader would refuse the file
            problem = f"{loc} takes over {MAX_ENTRY_BYTES:,} bytes; list less with it"
            raise EntryError("entry-too-large", problem)
        if size > self.room:
            total = self._settings.max_bytes - self.room + size
            problem = (
                f"a file with {loc} alone takes {total:,} bytes; shorten it or raise `max_bytes`"
            )
            raise EntryError("entry-too-large", problem)
