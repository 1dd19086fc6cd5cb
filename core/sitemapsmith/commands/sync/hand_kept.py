"""Hand-kept sitemaps that the index lists beside the shards, and pages that follow a section."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from sitemapsmith.cleaning import dates
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.cleaning.urls import Scope, normalise
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.messages import warn
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.editor import HandKeptSitemap, url_key
from sitemapsmith.storage.stores import Folder
from sitemapsmith.writing.shards import Shard, stage


@dataclass(frozen=True)
class Extra:
    """A file in the destination, or a copy of the one at `source`."""

    sitemap: HandKeptSitemap
    name: str
    source: Path | None

    @classmethod
    def given(cls, file: str, published: PublishedSet) -> Self:
        """Read the file that the user names. A bare name may be one in the destination."""
        path, store = Path(file), published.store
        beside = isinstance(store, Folder) and path.parent.resolve() == store.path.resolve()
        in_place = beside or (file == path.name and not path.exists())
        return cls._read(path, published, in_place=in_place)

    @classmethod
    def recalled(cls, place: str, published: PublishedSet) -> Self:
        """Read the file that had this `place`. Another machine has only the published copy."""
        path = Path(place)
        return cls._read(path, published, in_place=not (path.is_absolute() and path.is_file()))

    @classmethod
    def _read(cls, path: Path, published: PublishedSet, *, in_place: bool) -> Self:
        option = f"`extra_sitemaps='{path}'`"
        if not (path.name in published.stamps if in_place else path.is_file()):
            problem = f"{option} does not exist; correct the path, or give an empty one"
            raise ConfigError(f"{problem} to list no such file", code="option-invalid")
        with published.store.open(path.name) if in_place else path.open("rb") as stream:
            sitemap = HandKeptSitemap(stream, str(path))
        if sitemap.kind == "sitemapindex" or not sitemap.entries:
            problem = f"{option} must list pages, since an index lists it"
            raise ConfigError(problem, code="option-invalid")
        with as_config_error(option):
            for loc, _ in sitemap.entries:
                normalise(loc)
        return cls(sitemap, path.name, None if in_place else path.absolute())

    @property
    def place(self) -> str:
        """How the ledger remembers it: by its name in the destination, or by its source's path."""
        return os.fspath(self.source or self.name)

    def advance(self, followers: dict[str, str]) -> None:
        """Raise the dates of its pages to those in `followers`, whose keys are `url_key`s."""
        later = {}
        for key, typed in self.sitemap.dates().items():
            lastmod = dates.readable(typed)
            if key in followers and dates.newest([lastmod, followers[key]]) != lastmod:
                later[key] = followers[key]
        self.sitemap.set_dates(later)

    def shard(self, staging: Path) -> Shard:
        """The file as the publisher takes it."""
        sitemap = self.sitemap
        shard = stage(
            sitemap.data, staging, self.name, urls=len(sitemap.entries), lastmod=sitemap.newest()
        )
        return shard if self.source or sitemap.edited else replace(shard, staged=None)


class Followers:
    """The pages that follow sections. The ledger keeps the date that each was last given."""

    def __init__(self, follow: Mapping[str, Sequence[str]], ledger: Ledger, scope: Scope) -> None:
        self._ledger = ledger
        self._sections: dict[str, set[str]] = {}
        with as_config_error("`follow`"):
            for section, pages in follow.items():
                for page in pages:
                    self._sections.setdefault(scope.page(page), set()).add(clean_section(section))

    def adopt(self) -> None:
        """Keep the published dates, which a run whose ledger is gone may have given."""
        self._ledger.db.executemany(
            "INSERT INTO followers SELECT loc, lastmod FROM urls WHERE loc = ? AND lastmod != ''",
            zip(self._sections),
        )

    def advance(self, moved: Collection[str], extras: Sequence[Extra], *, report: bool) -> None:
        """Date the followers of the `moved` sections now, wherever they are listed."""
        db, now = self._ledger.db, dates.w3c(dates.now())
        hand_kept = {key for extra in extras for key in extra.sitemap.dates()}
        followed = {section for sections in self._sections.values() for section in sections}
        for section in sorted(followed.difference(self._ledger.sections(), moved)):
            warn("follow-unknown", f"`follow` names the section {section}, which has no URLs")
        for loc, sections in self._sections.items():
            listed = db.execute(
                "SELECT section, position, lastmod FROM urls WHERE loc = ?", (loc,)
            ).fetchone()
            if not listed and url_key(loc) not in hand_kept:
                warn("follow-unknown", f"`follow` names {loc}, which is in no row or extra sitemap")
            elif not sections.isdisjoint(moved):
                db.execute("REPLACE INTO followers VALUES (?, ?)", (loc, now))
                lastmod = self._redate(now, *listed) if listed else now
                if report:
                    self._report(loc, lastmod)
        # Applying every stored date also finishes the work of a killed run.
        stored = {url_key(loc): lastmod for loc, lastmod in db.execute("SELECT * FROM followers")}
        for extra in extras:
            extra.advance(stored)

    def _redate(self, now: str, section: str, position: int, own: str) -> str:
        lastmod = dates.newest([own, now])
        self._ledger.db.execute(
            "UPDATE urls SET lastmod = ? WHERE section = ? AND position = ?",
            (lastmod, section, position),
        )
        self._ledger.mark_due(section, position)
        return lastmod

    def _report(self, loc: str, lastmod: str) -> None:
        run, change = self._ledger.db.execute, {"loc": loc, "lastmod": lastmod}
        if not run(
            "UPDATE unreported SET lastmod = :lastmod WHERE loc = :loc AND change != 'removed'",
            change,
        ).rowcount:
            run("INSERT INTO unreported VALUES ('changed', :loc, :lastmod)", change)
