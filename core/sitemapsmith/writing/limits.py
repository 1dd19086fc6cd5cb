"""Whether an entry could be written at all, which is checked before any file takes it."""

from collections.abc import Container

from sitemapsmith.entry import Record, Records
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import MAX_ENTRY_BYTES, MAX_LOC_LENGTH, MAX_VIDEO_TAGS
from sitemapsmith.writing.serialiser import FLAT_MARKER, UrlList, Urlset, marker

# The most that a plain entry, an image or an hreflang link can take, with its tags.
_BYTES_A_URL = len("&amp;") * MAX_LOC_LENGTH + 200
# The same for a page with an article, and for a video, in URLs. No text is longer than one.
_URLS_A_PAGE = 4
_URLS_A_VIDEO = 10 + MAX_VIDEO_TAGS


class Limits:
    """The `format` of a set's files, and the `room` that one has for entries, in bytes.

    Given `section`, an entry may name no other.
    """

    def __init__(self, settings: WriteSettings, flat_name: str = "", section: str = "") -> None:
        self._section = section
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
        self._urls_that_fit = min(self.room, MAX_ENTRY_BYTES) // _BYTES_A_URL - _URLS_A_PAGE
        self._good_sections = {""}

    def check(self, record: Record) -> None:
        """Raise `EntryError` if a record is too large, or its section names no file."""
        _, _, _, _, section, images, videos, _, alternates = record
        if section not in self._good_sections:
            self._check_section(section)
        if len(images) + _URLS_A_VIDEO * len(videos) + len(alternates) > self._urls_that_fit:
            self._measure(record)

    def check_all(self, records: Records, skipped: Container[int] = ()) -> None:
        """The same for many, except those at the places that are `skipped`."""
        for section in set(records.sections) - self._good_sections:
            self._check_section(section)
        images, videos, alternates = (
            max(map(len, filter(None, column)), default=0)
            for column in (records.images, records.videos, records.alternates)
        )
        if images + _URLS_A_VIDEO * videos + alternates > self._urls_that_fit:
            for place, record in enumerate(records.rows()):
                if place not in skipped:
                    self.check(record)

    def _check_section(self, section: str) -> None:
        if self._section not in ("", section):
            problem = f"section {quoted(section)} is not `section='{self._section}'`"
            raise EntryError("section-invalid", problem)
        if not self._is_flat:
            self._settings.names.shard(section, 0)
        self._good_sections.add(section)

    def _measure(self, record: Record) -> None:
        size, loc = len(self.format.urls(Records.of([record]))), quoted(record[0])
        if size > MAX_ENTRY_BYTES:  # our own reader would refuse the file
            problem = f"{loc} takes over {MAX_ENTRY_BYTES:,} bytes; list less with it"
            raise EntryError("entry-too-large", problem)
        if size > self.room:
            total = self._settings.max_bytes - self.room + size
            problem = (
                f"a file with {loc} alone takes {total:,} bytes; shorten it or raise `max_bytes`"
            )
            raise EntryError("entry-too-large", problem)
