"""Whether an entry could be written at all, which is checked before any file takes it."""

from collections.abc import Iterable

from sitemapsmith.entry import Record
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import MAX_ENTRY_BYTES, MAX_LOC_LENGTH
from sitemapsmith.writing.serialiser import UrlList, Urlset, marker

# The most that a plain entry, an image or an hreflang link can take, with its tags.
_BYTES_A_URL = len("&amp;") * MAX_LOC_LENGTH + 200


class Limits:
    """The `format` of a set's files, and the `room` that one has for entries, in bytes."""

    def __init__(self, settings: WriteSettings, *, flat_name: str = "") -> None:
        self._settings = settings
        self._is_flat = bool(flat_name)
        self.format = (
            UrlList()
            if flat_name.endswith((".txt", ".txt.gz"))
            else Urlset("" if flat_name else marker(settings.names), settings.stylesheet_url)
        )
        self.room = settings.max_bytes - len(self.format.head) - len(self.format.tail)
        self._urls_that_fit = min(self.room, MAX_ENTRY_BYTES) // _BYTES_A_URL
        self._good_sections = {""}

    def check(self, records: Iterable[Record]) -> None:
        """Raise `EntryError` if any of the records is too large, or its section names no file."""
        for record in records:
            _, _, _, _, section, more = record
            if section not in self._good_sections and not self._is_flat:
                self._settings.names.shard(section, 0)
                self._good_sections.add(section)
            if more is None:
                surely_fits = self._urls_that_fit > 0
            else:  # an article's texts are no longer than three URLs; a video has no small bound
                urls = 1 + len(more.images) + len(more.alternates) + (3 if more.news else 0)
                surely_fits = urls <= self._urls_that_fit and not more.videos
            if not surely_fits:
                self._measure(record)

    def _measure(self, record: Record) -> None:
        size, loc = len(self.format.urls([record])), quoted(record[0])
        if size > MAX_ENTRY_BYTES:  # our own reader would refuse the file
            problem = f"{loc} takes over {MAX_ENTRY_BYTES:,} bytes; list less with it"
            raise EntryError("entry-too-large", problem)
        if size > self.room:
            total = self._settings.max_bytes - self.room + size
            problem = f"a file with {loc} alone takes {total:,} bytes; shorten it or raise "
            raise EntryError("entry-too-large", problem + "`max_bytes`")
