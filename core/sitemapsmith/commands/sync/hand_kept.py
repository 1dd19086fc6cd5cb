"""Hand-kept sitemaps that the index lists beside the shards, and pages that follow a section."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from sitemapsmith.cleaning import dates
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.cleaning.urls import Scope, normalise
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.messages import warn
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.publishing.published import PublishedSet
from sitemapsmith.sitemaps.editor import HandKeptSitemap, url_key
from sitemapsmith.storage.stores import Folder
from sitemapsmith.writing.shards import Shard, stage


class Extra:
    """A file in the destination, or else one elsewhere that is published as a copy.

    `place` is how the ledger remembers it: by its name in the destination, or by its own path.
    """

    def __init__(self, path: Path, published: PublishedSet, *, in_place: bool) -> None:
        option = f"`extra_sitemaps='{path}'`"
        if not (path.name in published.stamps if in_place else path.is_file()):
            problem = f"{option} does not exist; correct the path, or give an empty one"
            raise ConfigError(f"{problem} to list no such file", code="option-invalid")
        with published.store.open(path.name) if in_place else path.open("rb") as stream:
            self.sitemap = HandKeptSitemap(stream, str(path))
        if self.sitemap.kind == "sitemapindex" or not self.sitemap.entries:
            problem = f"{option} must list pages, since an index lists it"
            raise ConfigError(problem, code="option-invalid")
        with as_config_error(option):
            for loc, _ in self.sitemap.entries:
                normalise(loc)
        self.name = path.name
        self.place = path.name if in_place else str(path.absolute())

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
        return shard if sitemap.edited or self.place != self.name else replace(shard, staged=None)


def find_extras(settings: SyncSettings, ledger: Ledger, published: PublishedSet) -> list[Extra]:
    """The hand-kept files that this run names, or else those of the last run."""
    extras, store = [], published.store
    if "extra_sitemaps" not in settings.given:
        for path in map(Path, json.loads(ledger.fact("extra_sitemaps") or "[]")):
            is_here = path.is_absolute() and path.is_file()  # another machine has only the copy
            extras.append(Extra(path, published, in_place=not is_here))
    for file in filter(None, settings.extra_sitemaps):
        path = Path(file)
        is_inside = isinstance(store, Folder) and path.parent.resolve() == store.path.resolve()
        is_bare_name = file == path.name and not path.exists()
        extras.append(Extra(path, published, in_place=is_inside or is_bare_name))
    if len({extra.name for extra in extras} - {settings.index_name}) < len(extras):
        raise SyncSettings.extra_sitemaps.error("has two files of one name; rename one")
    return extras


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
            listed = db.execute("SELECT lastmod FROM urls WHERE loc = ?", (loc,)).fetchall()
            if not listed and url_key(loc) not in hand_kept:
                warn("follow-unknown", f"`follow` names {loc}, which is in no row or extra sitemap")
            elif not sections.isdisjoint(moved):
                lastmod = dates.newest([*(own for (own,) in listed), now])
                db.execute("REPLACE INTO followers VALUES (?, ?)", (loc, now))
                self._ledger.edit(loc, "lastmod", lastmod)
                if report:
                    self._report(loc, lastmod)
        # Applying every stored date also finishes the work of a killed run.
        stored = {url_key(loc): lastmod for loc, lastmod in db.execute("SELECT * FROM followers")}
        for extra in extras:
            extra.advance(stored)

    def _report(self, loc: str, lastmod: str) -> None:
        run, change = self._ledger.db.execute, {"loc": loc, "lastmod": lastmod}
        if not run(
            "UPDATE unreported SET lastmod = :lastmod WHERE loc = :loc AND change != 'removed'",
            change,
        ).rowcount:
            run("INSERT INTO unreported VALUES ('changed', :loc, :lastmod)", change)
