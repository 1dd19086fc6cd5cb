"""`crawl` as a function: explore a site, and publish its pages if the result can be trusted."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path
from typing import Unpack

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.commands.crawl import inventory, report
from sitemapsmith.commands.crawl.comparison import Comparison, compare, sitemap_urls, within_crawl
from sitemapsmith.commands.crawl.crawler import MAX_FOUND, Crawler
from sitemapsmith.commands.crawl.fetching import Fetcher, PlainFetcher
from sitemapsmith.commands.crawl.result import CrawlResult, crawl_result
from sitemapsmith.commands.crawl.shortlist import priority
from sitemapsmith.entry import Entry
from sitemapsmith.errors import (
    ConfigError,
    InputError,
    PublishError,
    SitemapError,
    as_config_error,
    needs_extra,
)
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.options.keywords import CrawlOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.destination import Destination, Target, find_target
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.publishing.writer import SitemapWriter
from sitemapsmith.site.entries import EntryMaker
from sitemapsmith.sitemaps.published import count_urls
from sitemapsmith.storage.side_files import check_side_file, side_file
from sitemapsmith.web.client import Client, run

log = logging.getLogger(__name__)

_SQLITE_START = b"SQLite format 3\0"
_KEPT = "so nothing was published; pass `force` to publish all the same"


def crawl_site(
    url: str, destination: Destination | None = None, **options: Unpack[CrawlOptions]
) -> CrawlResult:
    """Follow the links under `url`'s folder, and publish the pages as `write_sitemaps` would.

    If no page can be listed it raises `InputError`, which names the cause. If pages keep failing,
    or the set would fall below half of the published one, it raises `PublishError` unless `force`
    is set. `progress` is called with the number of URLs requested and the number waiting.
    With `compare`, `destination` may be left out, and then nothing is published.
    """
    return run(crawl_site_async(url, destination, **options))


async def crawl_site_async(
    url: str, destination: Destination | None = None, **options: Unpack[CrawlOptions]
) -> CrawlResult:
    """The same as `crawl_site`, for async code. Cancelling it publishes nothing."""
    settings = CrawlSettings(**options)
    with as_config_error():
        start = normalise(url)
    _check_outputs(destination, settings)

    async with Client(start, **settings.given_for(WebSettings)) as client:
        # Read first, so that a wrong path shows at once, and before a new set replaces it.
        listed = await sitemap_urls(settings.compare, client) if settings.compare else None
        async with _crawling(start, client, settings) as crawler:
            if listed is not None:
                listed = within_crawl(listed, crawler)
            if destination is None:
                compared = await _explore(crawler, listed, settings)
                report.warn_of_gaps(crawler)
                written = WriteResult(urls=len(crawler.shortlist.members), files=(), submit=())
            else:
                written, compared = await _publish(crawler, listed, destination, settings)
    return crawl_result(crawler, written, compared)


def _check_outputs(destination: Destination | None, settings: CrawlSettings) -> None:
    if destination is None and not settings.compare:
        problem = "a crawl needs a destination to publish to, or a sitemap to "
        raise ConfigError(problem + "`compare`", code="option-invalid")
    others = [settings.compare, settings.track, settings.robots_file]
    if destination is not None:
        find_target(destination, settings)
        if isinstance(destination, str | Path) and destination != "-":
            others.append(str(destination))
    if settings.inventory:
        check_side_file(settings.inventory, "inventory", inventory.START, [*others, settings.cache])
    if settings.cache:
        check_side_file(settings.cache, "cache", _SQLITE_START, others)


@asynccontextmanager
async def _crawling(start: str, client: Client, settings: CrawlSettings) -> AsyncIterator[Crawler]:
    """A crawler that has entered the site, with the fetcher that the settings ask for."""
    async with AsyncExitStack() as stack:
        fetcher: Fetcher = PlainFetcher(client)
        if settings.render:
            with needs_extra("render"):
                from sitemapsmith.commands.crawl.rendering import Renderer, chromium

            browser = await stack.enter_async_context(chromium(settings.browser))
            fetcher = Renderer(browser, fetcher, client, settings)
        cache = None
        if settings.cache:
            from sitemapsmith.commands.crawl.cache import Cache, cache_file

            db = stack.enter_context(cache_file(Path(settings.cache), settings))
            fetcher = cache = Cache(db, fetcher, settings.header_fields())
        crawler = Crawler(start, client, fetcher, settings)
        await crawler.enter()
        try:
            yield crawler
        except SitemapError as error:
            if cache and error.code in ("no-urls", "set-shrinks"):
                cache.note_refusal()
            raise
        if cache:
            must_retry = crawler.failures and not settings.force
            cache.end(finished=not (crawler.stopped_early or must_retry))


async def _explore(
    crawler: Crawler, listed: Collection[str] | None, settings: CrawlSettings
) -> Comparison | None:
    """Crawl the site, compare it with what a sitemap `listed`, and save the inventory."""
    with ExitStack() as stack:
        path = settings.inventory
        csv = stack.enter_context(side_file(path, "inventory", inventory.START)) if path else None
        try:
            await crawler.explore()
        except (asyncio.CancelledError, KeyboardInterrupt):
            if csv:
                crawler.close(interrupted=True)
                inventory.write_inventory(csv, crawler, None)
                stack.close()  # normally, since an exception would discard the file
            raise
        compared = None if listed is None else compare(listed, crawler)
        if csv:
            inventory.write_inventory(csv, crawler, compared)
    if not crawler.shortlist.members:
        problem = "no page can be listed, so nothing was published:" + report.why_so_few(crawler)
        raise InputError(problem, code="no-urls")
    return compared


async def _publish(
    crawler: Crawler,
    listed: Collection[str] | None,
    destination: Destination,
    settings: CrawlSettings,
) -> tuple[WriteResult, Comparison | None]:
    maker = EntryMaker(settings, crawler.boundary.folder)
    writing = settings.given_for(WriteSettings)
    writing["base_url"] = crawler.boundary.published(crawler.boundary.folder)
    with SitemapWriter(destination, **writing) as sitemap:  # which takes the lock
        compared = await _explore(crawler, listed, settings)
        if crawler.failures and not settings.force:
            lines = report.indented(sorted(map(report.describe, crawler.failures)))
            problem = "pages still failed after retries, " + _KEPT + ":" + lines
            raise PublishError(problem, code="pages-failed")
        report.warn_of_gaps(crawler)
        if not settings.force:
            _refuse_if_doubtful(crawler, find_target(destination, settings), settings)
        sitemap.add_all(_entries(crawler, maker, settings))
        await asyncio.sleep(0)  # where a Ctrl-C since the last request takes effect
    if maker.tracker:
        maker.tracker.save(complete=crawler.is_complete)
    return sitemap.result, compared


def _refuse_if_doubtful(crawler: Crawler, target: Target, settings: CrawlSettings) -> None:
    if crawler.overflowed:
        advice = "(see `inventory` for what to `exclude`), "
        problem: str = f"the site has over {MAX_FOUND:,} URLs " + advice
        raise PublishError(problem + _KEPT, code="site-too-large")
    if settings.max_shrink is not None:  # the publisher then holds the set to that
        return
    store, flat_name = target
    roots = [flat_name] if flat_name else list(filter(settings.names.is_index, store.stamps()))
    count, published = len(crawler.shortlist.members), count_urls(store, roots)
    if 2 * count < published:
        problem = f"the sitemap would shrink from {published:,} URLs to {count:,}, "
        raise PublishError(problem + _KEPT, code="set-shrinks")


def _entries(crawler: Crawler, maker: EntryMaker, settings: CrawlSettings) -> Iterator[Entry]:
    """The listed pages at their published addresses, by URL so that the shards hold still."""
    folder, published = crawler.boundary.folder, crawler.boundary.published
    pages = [found.page for found in crawler.shortlist.members if found.page]
    pages.sort(key=lambda page: page.url)
    for page in pages:
        if not settings.no_priority and settings.priority is None:
            page.priority = priority(page.url.removeprefix(folder))
        page.images = tuple(map(published, page.images))
        maker.label(page)
    for page, entry in zip(pages, maker.entries(pages), strict=True):
        entry.loc = published(page.url)
        entry.alternates = {code: published(url) for code, url in page.alternates.items()}
        yield entry
    if not maker.tracker:
        report.warn_of_deploy_dates(pages)
