"""A page of a site, as a plugin, `scan` or `crawl` finds it, and the build that made it."""

import logging
import math
import os
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.errors import EntryError
from sitemapsmith.pages.html import Html

log = logging.getLogger(__name__)

MAX_SOURCE_BYTES = 20_000_000  # a larger file still dates its page, but its text is not read


class Cut(NamedTuple):
    """A function that takes part of a text, and its further arguments."""

    take: Callable[..., str]
    arguments: tuple[object, ...]


@dataclass(frozen=True, slots=True)
class View:
    """What a page shows of a file. An edit dates the page only if it changes that.

    This one shows the file, or what `cut` takes from it, as code. Its subclasses show less.
    """

    file: Path
    cut: Cut | None = None
    part: ClassVar[str] = ""  # how the log names what is shown, before the file's name
    needs_proof: ClassVar[bool] = False  # it dates a page only where git shows that it changed

    def __str__(self) -> str:
        return f"{'the included part of ' if self.cut else self.part}{self.file}"

    def text(self, content: bytes) -> str:
        """What is shown of one version of the file."""
        text = content.decode("utf-8", "surrogateescape").removeprefix("\ufeff")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        return self.cut.take(text, *self.cut.arguments) if self.cut else text

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether a reader could tell two versions of the file apart."""
        return trimmed(self.text(old)) != trimmed(self.text(new))

    def read(self) -> str:
        """What is shown of the file as it is now. A binary, huge or missing file has no text."""
        try:
            with self.file.open("rb", buffering=0) as file:
                is_huge = os.fstat(file.fileno()).st_size > MAX_SOURCE_BYTES
                content = b"" if is_huge else file.read()
        except OSError:  # a temporary source is gone by now
            return ""
        return "" if b"\0" in content else self.text(content)


def trimmed(text: str) -> str:
    """A text without the white space at its end, and at the end of each line."""
    return "\n".join(line.rstrip() for line in text.rstrip().split("\n"))


class Build(NamedTuple):
    """The run of a site's generator."""

    project: Path = Path()  # the folder that the user's relative paths start from
    started: float = math.inf  # as `time.time` gives it
    preview: bool = False  # it is for a development server, so nothing is requested or saved
    output: Path | None = None  # the built site
    fetch_history: bool = False  # the history that a clone lacks may be fetched
    generated: Container[Path] = ()  # sources that an earlier build wrote

    def wrote(self, file: Path) -> bool:
        """Whether a file is a build's own work, so that its mtime says nothing of a page."""
        is_gone = not file.exists()  # as a temporary one is
        return is_gone or file in self.generated or file.stat().st_mtime >= self.started


@dataclass(slots=True, eq=False)
class Page:
    """What is known of one page. Its `url` and all its other URLs are normalised."""

    url: str
    _: KW_ONLY
    name: str = ""  # its file as the user knows it, which globs match as well as its URL
    file: Path | None = None  # as it was built
    meta: Mapping[str, object] = field(default_factory=dict)  # its front matter
    is_static: bool = False  # its file was only copied
    is_listing: bool = False  # it is there to show other pages
    is_untranslated: bool = False  # it is a copy of a page, in another language's folder

    # Whether it is listed.
    left_out: str = ""  # the reason, if its generator or its author has one
    unless_included: str = ""  # a reason that `include` overrules
    noindex: bool = False
    redirect: str | None = None
    canonical: str | None = None

    # What dates it.
    modified: date | None = None  # the author's word
    published: date | None = None
    served: date | None = None  # the Last-Modified header of a crawled page
    source: Path | None = None
    views: Sequence[View] = ()  # what it shows of files; `Site.add` puts its source's first
    named_sources: tuple[View, ...] = ()  # the files that its author gave as `sources`
    text: str = ""  # of its main content, to tell whether that comes from its views
    not_in_source: str = ""  # the lines of that text which were not found in its source
    generator_date: date | None = None  # the date in its generator's own sitemap
    shows: Sequence["Page"] = ()  # the items of a listing
    previous: "Page | None" = None  # the page before it, in a listing that has several
    fingerprint: str = ""

    # What is published with it.
    lastmod: date | None = None
    section: str = ""
    changefreq: str = ""
    priority: str = ""
    images: Sequence[str] = ()
    videos: Sequence[Any] = ()
    news: Any = None
    alternates: Mapping[str, str] = field(default_factory=dict)
    fixed_alternates: bool = False  # they lie in other builds, so they are kept unchecked

    def read_directives(self, html: Html) -> None:
        """Take from the page's HTML what decides whether it is listed."""
        if self.text and html.is_ordinary:  # then nothing needs the page to be parsed
            return
        self.noindex = self.noindex or html.noindex
        self.redirect = self.redirect or html.redirect
        self.canonical = self.canonical or html.canonical

    def read_dates(self, html: Html, dates: DateParser) -> None:
        """Take the dates in the page's HTML. One that cannot be read counts as none."""
        self.modified = self._date(html.modified, dates)
        self.published = self._date(html.published, dates)

    def _date(self, text: str | None, dates: DateParser) -> date | None:
        try:
            when = dates.parse(text, "the date")
        except EntryError as error:
            log.debug("%s: %s", self.url, error)
            return None
        # Templates print a missing date as year 1 or as the Unix epoch.
        return when if when and when.year > 1970 else None
