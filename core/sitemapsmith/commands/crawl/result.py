"""What a crawl tells its user: its result, the inventory of every URL, and what may be missing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import IO, get_args

from sitemapsmith.commands.crawl.comparison import Comparison
from sitemapsmith.commands.crawl.crawler import HOLDS_SECRET, Crawler
from sitemapsmith.commands.crawl.frontier import Found, Kind, by_rank
from sitemapsmith.commands.crawl.traps import CutOff
from sitemapsmith.masking import masked
from sitemapsmith.messages import counted, warn
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.storage.spreadsheet import csv_lines

INVENTORY_START = b"url,class,"

_COLUMNS = ("url", "class", "listed", "status", "depth", "referrer", "reason")
_ORPHAN = ("orphan", "no", "", "", "", "it is in the sitemap, but linked from nowhere", "orphan")
_MOST_SHOWN = 10
_ADVICE = {
    401: "; pass `auth`, with this as the start URL",
    403: "; the server may refuse crawlers, or need `headers`",
}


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
            status=found.answer.status or None,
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
        row = (found.url, found.kind, listed, found.answer.status or "", depth, referrer, reason)
        yield (*row, "unlisted" if found.url in unlisted else "") if compared else row
    for url in compared.orphans if compared else ():
        yield url, *_ORPHAN


def warn_of_gaps(crawler: Crawler) -> None:
    """Log what may be missing from the sitemap."""
    broken = [describe(found) for found in crawler.frontier.of_kind("broken")]
    _warn_of_each("link-broken", "broken links", broken)
    cuts = [
        f"cut off {cut.pattern} as endless, since {cut.reason}; "
        "leave it out with `exclude`, or raise `trap_limit` if it is real"
        for cut in crawler.traps.cut_off
    ]
    _warn_of_each("crawl-trap", "patterns", cuts)
    dead_ends = []
    for found in crawler.frontier.of_kind("duplicate"):
        end = found.chain()[-1]
        if found.target and end.kind in ("broken", "noindex", "duplicate") and end.taken:
            dead_ends.append(f"{found.url} is left out for its canonical URL, {describe(end)}")
    _warn_of_each("canonical-unlisted", "such pages", dead_ends)
    if copies := crawler.shortlist.copies:
        warn(
            "pages-identical",
            f"left out {counted(len(copies), 'URL')} with the same bytes as another, such as "
            f"{describe(copies[0])}. A host may answer unknown paths with its home page; "
            "if JavaScript tells these pages apart, pass `render`",
        )
    if secret := [found for found in crawler.frontier if found.reason == HOLDS_SECRET]:
        example = describe(min(secret, key=by_rank))
        warn("url-secret", f"left out {counted(len(secret), 'URL')}, such as {example}")
    if crawler.reader.selector:
        crawler.reader.selector.warn_if_never_found()
    if len(crawler.shortlist.members) == 1 and not crawler.stopped_early:
        warn("crawl-one-page", f"only one page can be listed:{why_so_few(crawler)}")


def describe(found: Found) -> str:
    """A URL with the reason for its class, and where it was found."""
    source = f" (linked from {found.route.referrer})" if found.route.referrer else ""
    return f"{found.url}: {found.reason}{source}"


def why_so_few(crawler: Crawler) -> str:
    """The cause of a result that is empty, or only the start page."""
    path = crawler.frontier.found[crawler.start].chain()
    end = path[-1]
    causes = []
    if end.kind == "external":
        last = path[-2]
        advice = "crawl that address instead"
        if last.kind == "duplicate":
            advice += ", or, if this is a copy of it, name its folder with `rewrite_to`"
        causes.append(f"{last.url}: {last.reason}, outside {crawler.boundary.folder}; {advice}")
    elif end not in crawler.shortlist.members:
        causes.append(f"{end.url}: {_reason_and_advice(crawler, end)}")
    if any(found.answer.needs_scripts for found in path):
        causes.append(
            "the start page has scripts and no links into the site: if JavaScript makes its "
            "links, pass `render`"
        )
    others: defaultdict[Kind, list[Found]] = defaultdict(list)
    explained = {*path, *crawler.shortlist.members}
    for found in sorted(crawler.frontier, key=by_rank):
        if found not in explained and found.route.unfollowed != "embedded":
            others[found.kind].append(found)
    causes += (
        f"{len(urls):,} {kind}, such as {urls[0].url}: {_reason_and_advice(crawler, urls[0])}"
        for kind, urls in others.items()
    )
    return indented(causes or ["the start page has no links"])


def indented(lines: Sequence[str]) -> str:
    """The first few lines as a list, to end a message with."""
    shown = ["\n  " + line for line in lines[:_MOST_SHOWN]]
    if len(lines) > _MOST_SHOWN:
        shown.append(f"\n  ... and {len(lines) - _MOST_SHOWN:,} more")
    return "".join(shown)


def _reason_and_advice(crawler: Crawler, found: Found) -> str:
    """Why a URL is not listed, and the option that could change that."""
    if crawler.boundary.disallows(found.url):
        return found.reason + " (its owner can pass `ignore_robots`)"
    return found.reason + _ADVICE.get(found.answer.status, "")


def _warn_of_each(code: str, plural: str, lines: Sequence[str]) -> None:
    for line in lines[:_MOST_SHOWN]:
        warn(code, line)
    if len(lines) > _MOST_SHOWN:
        warn(code, f"and {len(lines) - _MOST_SHOWN:,} more {plural}, which `inventory` lists")
