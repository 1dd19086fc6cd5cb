"""What a generator's own sitemaps said, and the file that keeps it once we have replaced them."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.errors import InputError
from sitemapsmith.pages.page import Page
from sitemapsmith.storage.side_files import replacing

RECORD_NAME = ".sitemapsmith-scan.json"
_FORMAT = 1
_DATES = DateParser()


class Testimony(NamedTuple):
    """What a sitemap said of one file, checked. A URL on the site starts with "./"."""

    url: str
    lastmod: str
    changefreq: str
    priority: str
    images: list[str]
    alternates: dict[str, str]


@dataclass
class Evidence:
    """What a generator's sitemaps said. Files go by their names in the built folder."""

    base_url: str = ""  # that the site was built for
    listed: dict[str, Testimony] = field(default_factory=dict)
    omitted: set[str] = field(default_factory=set)  # as `hashed` names
    build_times: set[str] = field(default_factory=set)  # the dates that were not believed

    def prepare(self, page: Page, base_url: str) -> None:
        """Give a page what was said of it, before rules, front matter and HTML have their say."""

        def placed(url: str) -> str:
            return base_url + url.removeprefix("./") if url.startswith("./") else url

        if said := self.listed.get(page.name):
            page.no_older_than = _DATES.parse(said.lastmod)
            page.changefreq, page.priority = said.changefreq, said.priority
            page.images = list(map(placed, said.images))
            page.alternates = {code: placed(url) for code, url in said.alternates.items()}
            page.fixed_alternates = any(
                not url.startswith("./") for url in said.alternates.values()
            )
            page.url = placed(said.url)
        elif hashed(page.name) in self.omitted:
            page.unless_included = "its generator's sitemap leaves it out"

    def save(self, folder: Path, listed: Iterable[Page]) -> None:
        """Write the record. It may be deployed with the site, so it names only `listed` pages."""
        path, pages = folder / RECORD_NAME, {}
        if not (self.listed or self.omitted):
            path.unlink(missing_ok=True)
            return
        names = {page.name for page in listed}
        private = {said.url for name, said in self.listed.items() if name not in names}
        for name in names & self.listed.keys():
            said = self.listed[name]
            public = {code: url for code, url in said.alternates.items() if url not in private}
            pages[name] = said._replace(alternates=public)
        record = {
            "format": _FORMAT,
            "base_url": self.base_url,
            "listed": pages,
            "omitted": sorted(self.omitted),
            "build_times": sorted(self.build_times),
        }
        data = json.dumps(record, sort_keys=True).encode()
        if not path.is_file() or path.read_bytes() != data:
            with replacing(path) as file:
                file.write(data)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read the record that an earlier scan left."""
        path = folder / RECORD_NAME
        try:
            record = json.loads(path.read_bytes())
            if record["format"] != _FORMAT:
                raise ValueError("another version of Sitemapsmith wrote it")
            listed = {name: Testimony(*said) for name, said in record["listed"].items()}
            return cls(
                record["base_url"], listed, set(record["omitted"]), set(record["build_times"])
            )
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            problem = f"{path} cannot be read ({error}); build the site again, or delete the file"
            raise InputError(problem, code="scan-record-invalid") from None


def hashed(name: str) -> str:
    """Stands for a file's name where that must not be given away."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
