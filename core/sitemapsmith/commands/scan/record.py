"""What a generator's sitemaps said, and the hidden file that keeps it once ours replace them."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Self

from sitemapsmith.cleaning.dates import DateParser, w3c
from sitemapsmith.errors import EntryError, InputError
from sitemapsmith.pages.folder import is_html
from sitemapsmith.site.build import Site
from sitemapsmith.site.left_out import is_expected
from sitemapsmith.storage.side_files import replacing

OMITTED_BY_GENERATOR = "its generator's sitemap leaves it out"
_NAME = ".sitemapsmith-scan.json"
_FORMAT = 2


class GeneratorEntry(NamedTuple):
    """What a sitemap said of one file.

    A URL on the site starts with "./", since the site may be served elsewhere than it was built
    for.
    """

    url: str = ""
    lastmod: str = ""
    changefreq: str = ""
    priority: str = ""
    images: Sequence[str] = ()
    alternates: Mapping[str, str] = {}
    videos: Sequence[Mapping[str, Any]] = ()
    news: Mapping[str, str] | None = None

    def with_links(self, change: Callable[[str], str]) -> Self:
        """The entry with the URLs of its images, translations and videos changed, or dropped."""
        if not (self.images or self.alternates or self.videos):
            return self
        return self._replace(
            images=list(filter(None, map(change, self.images))),
            alternates={code: new for code, url in self.alternates.items() if (new := change(url))},
            videos=[
                {key: change(text) if key.endswith("_loc") else text for key, text in video.items()}
                for video in self.videos
            ],
        )

    def after(self, earlier: Self | None) -> Self:
        """One entry for a page that is listed twice, as in a sitemap of pages and one of videos."""
        if earlier is None:
            return self
        filled = {key: value for key, value in self._asdict().items() if value}
        filled["images"] = [*earlier.images, *self.images]
        filled["videos"] = [*earlier.videos, *(v for v in self.videos if v not in earlier.videos)]
        return earlier._replace(**filled)


class GeneratorSitemap(NamedTuple):
    """What one sitemap said, with the files that it lists if it is an index."""

    folder: str  # "" or a name that ends in a slash
    hides: bool  # the pages in that folder which it leaves out stay out
    entries: dict[str, GeneratorEntry]  # by the name of the page's file


@dataclass
class Record:
    """What is known of a built folder beyond its pages."""

    generator: str | None = None  # its name, "" if that is unknown, or None for hand-written pages
    base_url: str = ""  # that the site was built for
    sitemaps: dict[str, GeneratorSitemap] = field(default_factory=dict)  # by name
    false_dates: set[date] = field(default_factory=set)
    checksums: dict[str, int] = field(default_factory=dict)  # of the files that a sitemap dates

    def is_as_dated(self, name: str, content: bytes) -> bool:
        """Whether a file is still the one that was there when its sitemap was read."""
        checksum = zlib.crc32(content)
        return self.checksums.setdefault(name, checksum) == checksum

    def save(self, root: Path, site: Site) -> None:
        """Write the file. It names no hidden page, since it may be deployed with the site.

        A later scan therefore cannot tell a hidden page from a new one. It lists new pages only
        if the generator's sitemap hid nothing.
        """
        copies = [page for page, omission in site.left_out.items() if omission.kind == "duplicate"]
        public = {page.name for page in (*site.listed, *copies)}
        omitted = (p.name for p in site.pages if p.unless_included == OMITTED_BY_GENERATOR)
        hid_any = any(is_html(name) and is_expected(site.folder, name, None) for name in omitted)
        entries = (item for sitemap in self.sitemaps.values() for item in sitemap.entries.items())
        private = {entry.url for name, entry in entries if name not in public}
        sitemaps = {}
        for name, (folder, hides, listed) in self.sitemaps.items():
            kept = {
                page: entry.with_links(lambda url: "" if url in private else url)
                for page, entry in listed.items()
                if page in public
            }
            if not folder or any(page.startswith(folder) for page in public):
                sitemaps[name] = GeneratorSitemap(folder, hides and hid_any, kept)
        saved = vars(self) | {
            "format": _FORMAT,
            "sitemaps": sitemaps,
            "false_dates": sorted(map(w3c, self.false_dates)),
            "checksums": {name: self.checksums[name] for name in public & self.checksums.keys()},
        }
        path, data = root / _NAME, json.dumps(saved, sort_keys=True).encode()
        if data != path.read_bytes() if path.is_file() else (sitemaps or self.false_dates):
            with replacing(path) as file:
                file.write(data)

    @classmethod
    def load(cls, root: Path, names: Collection[str]) -> Self:
        """Read what an earlier scan kept in `root` of the files `names`."""
        path = root / _NAME
        if not path.is_file():
            return cls()
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] == 1:
                saved = _from_format_1(saved, names)
            elif saved["format"] != _FORMAT:
                raise ValueError("a later version of Sitemapsmith wrote it")
            sitemaps = {}
            for name, (folder, hides, listed) in saved["sitemaps"].items():
                entries = {page: GeneratorEntry(*listed[page]) for page in listed if page in names}
                sitemaps[name] = GeneratorSitemap(folder, hides, entries)
            dates = set(filter(None, map(DateParser().parse, saved["false_dates"])))
            checksums = dict(saved.get("checksums", ()))
            return cls(saved["generator"], saved["base_url"], sitemaps, dates, checksums)
        except (OSError, ValueError, TypeError, KeyError, AttributeError, EntryError) as error:
            problem = f"{path} cannot be read ({error}); delete it, and build the site again"
            raise InputError(problem, code="scan-record-invalid") from None


def _from_format_1(saved: dict[str, Any], names: Collection[str]) -> dict[str, Any]:
    """Format 1 had a hash of each omitted page's name, by which anyone could test a guess."""
    listed, omitted = saved["listed"], set(saved["omitted"])
    for name in filter(is_html, names) if omitted else ():
        if hashlib.sha256(os.fsencode(name)).hexdigest()[:16] not in omitted:
            listed.setdefault(name, ())
    sitemaps = {"sitemap.xml": ("", bool(omitted), listed)}
    return saved | {"generator": "", "sitemaps": sitemaps, "false_dates": saved["build_times"]}
