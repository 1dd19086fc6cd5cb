"""What a generator's sitemaps said, and the hidden file that keeps it once ours replace them."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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

RECORD_NAME = ".sitemapsmith-scan.json"
_FORMAT = 2


class GeneratorEntry(NamedTuple):
    """What a sitemap said of one file.

    A URL on the site starts with "./", since the site may be served elsewhere than it was built
    for. `checksum` is that of the file which `lastmod` dates.
    """

    url: str = ""
    lastmod: str = ""
    changefreq: str = ""
    priority: str = ""
    images: Sequence[str] = ()
    alternates: Mapping[str, str] = {}
    videos: Sequence[Mapping[str, Any]] = ()
    news: Mapping[str, str] | None = None
    checksum: int | None = None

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


@dataclass
class Record:
    """What is known of a built folder beyond its pages. Files go by their names in the folder."""

    generator: str | None = None  # its name, "" if that is unknown, or None for hand-written pages
    base_url: str = ""  # that the site was built for
    entries: dict[str, GeneratorEntry] = field(default_factory=dict)
    # Each folder that has a sitemap, and whether the pages that it leaves out stay out.
    hides: dict[str, bool] = field(default_factory=dict)
    false_dates: set[date] = field(default_factory=set)

    def omits(self, name: str) -> bool:
        """Whether the generator left a page out on purpose."""
        return name not in self.entries and self.hides.get(self.folder_of(name), False)

    def folder_of(self, name: str) -> str:
        """The nearest folder above a page that has a sitemap, as one site may hold another."""
        return max(filter(name.startswith, self.hides), key=len, default="")

    def save(self, site: Site) -> None:
        """Write the file. It names no hidden page, since it may be deployed with the site.

        A later scan therefore cannot tell a hidden page from a new one. It lists new pages only
        in the folders where the generator's sitemap hid nothing.
        """
        path = site.folder.path / RECORD_NAME
        if not (self.entries or self.false_dates):
            path.unlink(missing_ok=True)
            return
        copies = [page for page, omission in site.left_out.items() if omission.kind == "duplicate"]
        public = {page.name for page in (*site.listed, *copies)}
        omitted = filter(self.omits, (page.name for page in site.pages if is_html(page.name)))
        hiding = {self.folder_of(name) for name in omitted if is_expected(site.folder, name, None)}
        private = {entry.url for name, entry in self.entries.items() if name not in public}
        record = {
            "format": _FORMAT,
            "generator": self.generator,
            "base_url": self.base_url,
            "listed": {
                name: entry.with_links(lambda url: "" if url in private else url)
                for name, entry in self.entries.items()
                if name in public
            },
            "hides": {
                name: name in hiding
                for name in self.hides
                if not name or any(page.startswith(name) for page in public)
            },
            "false_dates": sorted(map(w3c, self.false_dates)),
        }
        data = json.dumps(record, sort_keys=True).encode()
        if not path.is_file() or path.read_bytes() != data:
            with replacing(path) as file:
                file.write(data)

    @classmethod
    def load(cls, folder: Path, pages: Collection[str]) -> Self:
        """Read what an earlier scan kept of the files `pages`, which may be nothing."""
        path = folder / RECORD_NAME
        if not path.is_file():
            return cls()
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] == 1:
                saved = _from_format_1(saved, pages)
            elif saved["format"] != _FORMAT:
                raise ValueError("a later version of Sitemapsmith wrote it")
            entries = {
                name: _unless_changed(GeneratorEntry(*values), folder / name)
                for name, values in saved["listed"].items()
                if name in pages
            }
            dates = set(filter(None, map(DateParser().parse, saved["false_dates"])))
            return cls(saved["generator"], saved["base_url"], entries, dict(saved["hides"]), dates)
        except (OSError, ValueError, TypeError, KeyError, AttributeError, EntryError) as error:
            problem = f"{path} cannot be read ({error}); build the site again, or delete the file"
            raise InputError(problem, code="scan-record-invalid") from None


def checksum(file: Path) -> int:
    """A number that changes with a file's content."""
    return zlib.crc32(file.read_bytes())


def _unless_changed(entry: GeneratorEntry, file: Path) -> GeneratorEntry:
    """An entry, without its date if the file is no longer the one that was dated."""
    is_same = entry.checksum is None or entry.checksum == checksum(file)
    return entry if is_same else entry._replace(lastmod="", checksum=None)


def _from_format_1(saved: dict[str, Any], pages: Iterable[str]) -> dict[str, Any]:
    """Format 1 had a hash of each omitted page's name, by which anyone could test a guess."""
    omitted = set(saved["omitted"])
    others = {
        name: ()
        for name in pages
        if omitted
        and is_html(name)
        and hashlib.sha256(os.fsencode(name)).hexdigest()[:16] not in omitted
    }
    return {
        "generator": "",
        "base_url": saved["base_url"],
        "listed": others | saved["listed"],
        "hides": {"": bool(omitted)},
        "false_dates": saved["build_times"],
    }
