"""Listing pages whose date moves when a section gains or loses a URL."""

import logging
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeAlias

from sitemapsmith.cleaning import dates
from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.cleaning.urls import Scope
from sitemapsmith.commands.sync.extras import Extra
from sitemapsmith.commands.sync.ledger import Ledger
from sitemapsmith.errors import as_config_error
from sitemapsmith.sitemaps.editor import url_key

log = logging.getLogger(__name__)

Follow: TypeAlias = Mapping[str, str | Iterable[str]]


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
        """Take the published dates as given by an earlier run, whose ledger is gone."""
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
            log.warning("%s names the section %s, which has no URLs", "`follow`", section)
        for loc, sections in self._sections.items():
            listed = db.execute(
                "SELECT section, position, lastmod FROM urls WHERE loc = ?", (loc,)
            ).fetchone()
            if not listed and url_key(loc) not in hand_kept:
                log.warning("%s names %s, which is in no row and no extra sitemap", "`follow`", loc)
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
