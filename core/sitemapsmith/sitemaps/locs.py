"""The URLs that entries mean, whichever sites they are on."""

from collections.abc import Sequence
from contextlib import suppress

from sitemapsmith.cleaning.urls import Scope, normalise, origin
from sitemapsmith.errors import EntryError
from sitemapsmith.sitemaps.raw_entries import RawEntry


def normalised_locs(entries: Sequence[RawEntry]) -> list[str]:
    """Each entry's URL, or "" where it has no absolute one."""
    locs = [entry.loc for entry in entries]
    with suppress(EntryError):
        site = origin(normalise(locs[0]))
        # If the first and the last in text order are on one site, all are, and `Scope` is faster.
        if min(locs).startswith(site) and max(locs).startswith(site):
            return Scope(site).pages(locs)
    return list(map(absolute_url, locs))


def absolute_url(written: str) -> str:
    """A normalised URL, or "" if the text is none."""
    with suppress(EntryError):
        return normalise(written)
    return ""
