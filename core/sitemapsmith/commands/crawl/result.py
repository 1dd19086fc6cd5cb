"""What a crawl returns."""

from collections import Counter
from dataclasses import dataclass, fields
from typing import get_args

from sitemapsmith.commands.crawl.comparison import Comparison
from sitemapsmith.commands.crawl.crawler import Crawler
from sitemapsmith.commands.crawl.frontier import Kind
from sitemapsmith.commands.crawl.traps import CutOff
from sitemapsmith.publishing.result import WriteResult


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
        BrokenLink(url=f.url, status=f.status or None, referrer=f.way.referrer, reason=f.reason)
        for f in crawler.frontier.of_kind("broken")
    )
    return CrawlResult(
        **{field.name: getattr(written, field.name) for field in fields(written)},
        scope=crawler.boundary.folder,
        classes={kind: counts[kind] for kind in get_args(Kind)},
        broken=tuple(broken),
        cut_off=crawler.traps.cut_off,
        stopped_early=crawler.stopped_early or None,
        orphans=compared.orphans if compared else None,
        unlisted=compared.unlisted if compared else None,
    )
