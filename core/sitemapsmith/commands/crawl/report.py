"""What a crawl tells its user: what may be missing, and why there are so few pages."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from sitemapsmith.commands.crawl.crawler import Crawler
from sitemapsmith.commands.crawl.frontier import Found, Kind, by_rank
from sitemapsmith.dating.dates import crowd_one_minute
from sitemapsmith.messages import counted
from sitemapsmith.pages.page import Page
from sitemapsmith.web.client import MAX_REDIRECTS

log = logging.getLogger(__name__)

_MOST_SHOWN = 10
_ADVICE = {
    401: "; pass `auth`, with this as the start URL",
    403: "; the server may refuse crawlers, or need `headers`",
}


def warn_of_gaps(crawler: Crawler) -> None:
    """Log what may be missing from the sitemap."""
    _warn("broken links", [describe(found) for found in crawler.frontier.of_kind("broken")])
    advice = "leave it out with `exclude`, or raise `trap_limit`"
    cuts = (f"cut off {c.pattern} as endless, since {c.reason}; " for c in crawler.traps.cut_off)
    _warn("patterns", [cut + advice + " if it is real" for cut in cuts])
    dead_ends = []
    for found in crawler.frontier.of_kind("duplicate"):
        *_, end = found, *crawler.frontier.hops(found, MAX_REDIRECTS)
        if found.target and end.kind in ("broken", "noindex", "duplicate") and end.taken:
            dead_ends.append(f"{found.url} is left out for its canonical URL, {describe(end)}")
    _warn("such pages", dead_ends)
    if copies := crawler.shortlist.copies:
        log.warning(
            "left out %s with the same bytes as another, such as %s. A host may answer unknown "
            "paths with its home page; if JavaScript tells these pages apart, pass %s",
            counted(len(copies), "URL"),
            describe(copies[0]),
            "`render`",
        )
    if crawler.reader.selector:
        crawler.reader.selector.warn_if_never_found()
    if len(crawler.shortlist.members) == 1 and not crawler.stopped_early:
        log.warning("only one page can be listed:%s", why_so_few(crawler))


def warn_of_deploy_dates(pages: Iterable[Page]) -> None:
    """Static hosts give each file the time of the last upload."""
    served = (page.served for page in pages if page.lastmod is page.served)
    if crowd_one_minute(when.timestamp() for when in served if isinstance(when, datetime)):
        log.warning(
            "nearly every Last-Modified falls in one minute, which may be only when the site was "
            "uploaded; %s keeps a page's date until its content changes",
            "`track`",
        )


def describe(found: Found) -> str:
    """A URL with the reason for its class, and where it was found."""
    source = f" (linked from {found.way.referrer})" if found.way.referrer else ""
    return f"{found.url}: {found.reason}{source}"


def why_so_few(crawler: Crawler) -> str:
    """The cause of a result that is empty, or only the start page."""
    start = crawler.frontier.found[crawler.start]
    path = list(dict.fromkeys([start, *crawler.frontier.hops(start, MAX_REDIRECTS + 1)]))
    end = path[-1]
    causes = []
    if end.kind == "external":
        last = path[-2]
        advice = "crawl that address instead"
        if last.kind == "duplicate":
            advice += ", or, if this is a copy of it, name its folder with `rewrite_to`"
        causes.append(f"{last.url}: {last.reason}, outside {crawler.boundary.folder}; " + advice)
    elif end not in crawler.shortlist.members:
        causes.append(f"{end.url}: " + _advised(crawler, end))
    if crawler.scripts_only:
        causes.append(
            "the start page has scripts and no links into the site: if JavaScript makes its "
            "links, pass `render`"
        )
    others: defaultdict[Kind, list[Found]] = defaultdict(list)
    explained = {*path, *crawler.shortlist.members}
    for found in sorted(crawler.frontier, key=by_rank):
        if found not in explained and found.way.unfollowed != "embedded":
            others[found.kind].append(found)
    causes += (
        f"{len(urls):,} {kind}, such as {urls[0].url}: " + _advised(crawler, urls[0])
        for kind, urls in others.items()
    )
    return indented(causes or ["the start page has no links"])


def indented(lines: Sequence[str]) -> str:
    """The first few lines as a list, to end a message with."""
    shown = ["\n  " + line for line in lines[:_MOST_SHOWN]]
    if len(lines) > _MOST_SHOWN:
        shown.append(f"\n  ... and {len(lines) - _MOST_SHOWN:,} more")
    return "".join(shown)


def _advised(crawler: Crawler, found: Found) -> str:
    """Why a URL is not listed, and the option that could change that."""
    if crawler.gate.disallows(found.url):
        return found.reason + " (its owner can pass `ignore_robots`)"
    return found.reason + _ADVICE.get(found.status, "")


def _warn(what: str, lines: Sequence[str]) -> None:
    for line in lines[:_MOST_SHOWN]:
        log.warning("%s", line)
    if len(lines) > _MOST_SHOWN:
        more = f"{len(lines) - _MOST_SHOWN:,} more {what}"
        log.warning("and %s, which %s lists", more, "`inventory`")
