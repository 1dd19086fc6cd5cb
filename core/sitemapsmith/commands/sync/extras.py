"""Hand-kept sitemaps that the index lists beside the shards."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sitemapsmith.cleaning.dates import newest, readable
from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.publishing.publisher import Publisher
from sitemapsmith.sitemaps.editor import HandKeptSitemap
from sitemapsmith.storage.stores import Folder
from sitemapsmith.writing.shards import Shard, stage


@dataclass(frozen=True)
class Extra:
    """A file in the destination, or one elsewhere of which a copy is published."""

    sitemap: HandKeptSitemap
    name: str
    in_place: bool

    @classmethod
    def load(cls, file: str | os.PathLike[str], publisher: Publisher) -> Self:
        """Read the file. A bare name that is no local file is one in the destination."""
        path, store = Path(file), publisher.store
        beside = isinstance(store, Folder) and path.parent.resolve() == store.path.resolve()
        bare = os.fspath(file) == path.name and not path.exists()
        in_place = path.name in publisher.stamps and (beside or bare)
        named = f"`extra_sitemaps='{path!s}'`"
        if not (in_place or path.is_file()):
            raise ConfigError(named + " does not exist; correct the path", code="option-invalid")
        with store.open(path.name) if in_place else path.open("rb") as stream:
            sitemap = HandKeptSitemap(stream, str(path))
        if sitemap.kind == "sitemapindex" or not sitemap.entries:
            raise ConfigError(
                named + " must list pages, since an index lists it", code="option-invalid"
            )
        with as_config_error(named):
            for loc, _ in sitemap.entries:
                normalise(loc)
        return cls(sitemap, path.name, in_place)

    def advance(self, followers: dict[str, str]) -> None:
        """Raise the dates of its pages to those in `followers`, whose keys are `url_key`s."""
        later = {}
        for key, typed in self.sitemap.dates().items():
            lastmod = readable(typed)
            if key in followers and newest([lastmod, followers[key]]) != lastmod:
                later[key] = followers[key]
        self.sitemap.set_dates(later)

    def shard(self, staging: Path) -> Shard:
        """The file as the publisher takes it."""
        sitemap = self.sitemap
        shard = stage(
            sitemap.data, staging, self.name, urls=len(sitemap.entries), lastmod=sitemap.newest()
        )
        return replace(shard, staged=None) if self.in_place and not sitemap.edited else shard
