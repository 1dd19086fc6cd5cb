"""`crawl` as a function: explore a site, and publish its pages if the result can be trusted."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from typing import Unpack

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.commands.crawl import result
from sitemapsmith.commands.crawl.answers import Fetcher, fetch_as_served
from sitemapsmith.commands.crawl.cache import SQLITE_START, open_cache
from sitemapsmith.commands.crawl.comparison import Comparison, sitemap_urls
from sitemapsmith.commands.crawl.crawler import MAX_FOUND, Crawler
from sitemapsmith.commands.crawl.result import INVENTORY_START, CrawlResult
from sitemapsmith.commands.crawl.shortlist import priority
from sitemapsmith.entry import Entry
from sitemapsmith.errors import (
    ConfigError,
    InputError,
    PublishError,
    as_config_error,
    needs_extra,
)
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.options.keywords import CrawlOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.destination import Destination, find_target
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.publishing.writer import SitemapWriter
from sitemapsmith.site.entries import EntryMaker
from sitemapsmith.storage.side_files import OtherFile, check_side_file, side_file
from sitemapsmith.web.client import Client, run

_NOT_PUBLISHED = "so nothing was published; pass `force` to publish all the same"


def crawl_site(
    url: str, destination: Destination | None = None, **options: Unpack[CrawlOptions]
) -> CrawlResult:
    """Follow the links under `url`'s folder, and publish the pages as `write_sitemaps` would.

    If no page can be listed it raises `InputError`, which names the cause. If pages keep failing,
    or much of the published set would be lost, it raises `PublishError` unless `force` is set.
    `progress` is called with the number of URLs requested and the number waiting.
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

    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client(start, **settings.given_for(WebSettings)))
        # Read first, so that a wrong path shows at once, and before a new set replaces it.
        listed = await sitemap_urls(settings.compare, client) if settings.compare else None
        fetcher: Fetcher = partial(fetch_as_served, client)
        if settings.render:
            with needs_extra("render"):
                from sitemapsmith.commands.crawl.rendering import Renderer, chromium

            browser = await stack.enter_async_context(chromium(settings.browser))
            fetcher = Renderer(browser, client, settings).fetch
        cache = stack.enter_context(open_cache(start, settings)) if settings.cache else None

        crawler = Crawler(start, client, fetcher, cache, settings)
        await crawler.enter()
        compared = None if listed is None else Comparison(listed, crawler.boundary)
        if destination is None:
            await _explore(crawler, compared, settings)
            result.warn_of_gaps(crawler)
            written = WriteResult(urls=len(crawler.shortlist.members), files=(), submit=())
        else:
            written = await _publish(crawler, compared, destination, settings)
        if cache:
            must_retry = crawler.failures and not settings.force
            cache.end(finished=not (crawler.stopped_early or must_retry))
    return result.crawl_result(crawler, written, compared)


def _check_outputs(destination: Destination | None, settings: CrawlSettings) -> None:
    if destination is None and not settings.compare:
        problem = "a crawl needs a destination to publish to, or a sitemap to `compare`"
        raise ConfigError(problem, code="option-invalid")
    others: list[OtherFile] = [settings.compare, settings.track, settings.robots_file]
    if destination is not None:
        others.append(find_target(destination, settings).has_file(settings.names))
    if settings.inventory:
        check_side_file(settings.inventory, "inventory", INVENTORY_START, [*others, settings.cache])
    if settings.cache:
        check_side_file(settings.cache, "cache", SQLITE_START, others)


async def _explore(crawler: Crawler, compared: Comparison | None, settings: CrawlSettings) -> None:
    """Crawl the site, compare it with a sitemap, and save the inventory."""
    with ExitStack() as stack:
        path = settings.inventory
        csv = stack.enter_context(side_file(path, "inventory", INVENTORY_START)) if path else None
        try:
            await crawler.explore()
        except (asyncio.CancelledError, KeyboardInterrupt):
            if csv:
                crawler.close(interrupted=True)
                result.write_inventory(csv, crawler, None)
                stack.close()  # normally, since an exception would discard the file
            raise
        if compared:
            compared.compare_with(crawler)
        if csv:
            result.write_inventory(csv, crawler, compared)
    if not crawler.shortlist.members:
        problem = f"no page can be listed, so nothing was published:{result.why_so_few(crawler)}"
        raise InputError(problem, code="no-urls")


async def _publish(
    crawler: Crawler,
    compared: Comparison | None,
    destination: Destination,
    settings: CrawlSettings,
) -> WriteResult:
    maker = EntryMaker(settings, crawler.boundary.folder)
    writing = settings.given_for(WriteSettings)
    writing["base_url"] = crawler.boundary.as_published(crawler.boundary.folder)
    with SitemapWriter(destination, dedupe=False, **writing) as sitemap:  # which takes the lock
        await _explore(crawler, compared, settings)
        if not settings.force:
            _refuse_if_incomplete(crawler)
        result.warn_of_gaps(crawler)
        sitemap.add_all(_entries(crawler, maker, settings))
        await asyncio.sleep(0)  # where a Ctrl-C since the last request takes effect
    if maker.tracker and not settings.dry_run:
        maker.tracker.save(complete=crawler.is_complete)
    return sitemap.result


def _refuse_if_incomplete(crawler: Crawler) -> None:
    if crawler.failures:
        lines = result.indented(sorted(map(result.describe, crawler.failures)))
        problem = f"pages still failed after retries, {_NOT_PUBLISHED}:{lines}"
        raise PublishError(problem, code="pages-failed")
    if crawler.overflowed:
        problem = f"the site has over {MAX_FOUND:,} URLs (see `inventory` for what to `exclude`)"
        raise PublishError(f"{problem}, {_NOT_PUBLISHED}", code="site-too-large")


def _entries(crawler: Crawler, maker: EntryMaker, settings: CrawlSettings) -> Iterator[Entry]:
    """The listed pages at their published addresses, sorted so that the shards stay the same."""
    folder, published = crawler.boundary.folder, crawler.boundary.as_published
    pages = [page for found in crawler.shortlist.members if (page := found.answer.page)]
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
