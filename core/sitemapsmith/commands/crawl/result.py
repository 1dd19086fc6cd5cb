"""What a crawl gives back: its result, and the inventory of every URL that it found."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import IO, get_args

from sitemapsmith.commands.crawl.comparison import Comparison
from sitemapsmith.commands.crawl.crawler import Crawler
from sitemapsmith.commands.crawl.frontier import Kind, by_rank
from sitemapsmith.commands.crawl.traps import CutOff
from sitemapsmith.masking import masked
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.storage.spreadsheet import csv_lines

INVENTORY_START = b"url,class,"

_COLUMNS = ("url", "class", "listed", "status", "depth", "referrer", "reason")
_ORPHAN = ("orphan", "no", "", "", "", "it is in the sitemap, but linked from nowhere", "orphan")


@dataclass(frozen=True, slots=True, kw_only=True)
class BrokenLink:
    """A URL that leads to no page, and the nearest page or redirect that leads to it."""

    url: str
    status: int | None
    referrer: str
    reason: str


@dataclass(frozen=True, slots=True, kw_only=True)
class CrawlResult(WriteResult):
    """The published set, and what the crawl of the folder `scope` met.

    `classes` counts every URL found. `stopped_early` names the limit that left some unvisited.
    With `compare`, `orphans` are in that sitemap but linked from nowhere, and `unlisted` are
    indexable but not in it.
    """

    scope: str
    classes: dict[Kind, int]
    broken: tuple[BrokenLink, ...]
    cut_off: tuple[CutOff, ...]
    stopped_early: str | None
    orphans: tuple[str, ...] | None = None
    unlisted: tuple[str, ...] | None = None


def crawl_result(
    crawler: Crawler, written: WriteResult, compared: Comparison | None
) -> CrawlResult:
    """The result of a finished crawl."""
    counts = Counter(found.kind for found in crawler.frontier)
    broken = (
        BrokenLink(
            url=masked(found.url),
            status=found.status or None,
            referrer=masked(found.route.referrer),
            reason=masked(found.reason),
        )
        for found in crawler.frontier.of_kind("broken")
    )
    return CrawlResult(
        **{field.name: getattr(written, field.name) for field in fields(written)},
        scope=masked(crawler.boundary.folder),
        classes={kind: counts[kind] for kind in get_args(Kind)},
        broken=tuple(broken),
        cut_off=crawler.traps.cut_off,
        stopped_early=crawler.stopped_early or None,
        orphans=compared.orphans if compared else None,
        unlisted=compared.unlisted if compared else None,
    )


def write_inventory(file: IO[bytes], crawler: Crawler, compared: Comparison | None) -> None:
    """A row for each URL, by depth and then by URL. A comparison adds a column, and its orphans."""
    for row in _rows(crawler, compared):
        file.write(csv_lines([[masked(str(cell)) for cell in row]]))


def _rows(crawler: Crawler, compared: Comparison | None) -> Iterator[tuple[object, ...]]:
    yield (*_COLUMNS, "comparison") if compared else _COLUMNS
    unlisted = set(compared.unlisted if compared else ())
    for found in sorted(crawler.frontier, key=by_rank):
        listed = "yes" if found in crawler.shortlist.members else "no"
        _, depth, _, referrer = found.route
        reason = (
            "it is indexable, but not in the sitemap" if found.url in unlisted else found.reason
        )
        row = (found.url, found.kind, listed, found.status or "", depth, referrer, reason)
        yield (*row, "unlisted" if found.url in unlisted else "") if compared else row
    for url in compared.orphans if compared else ():
        yield url, *_ORPHAN
