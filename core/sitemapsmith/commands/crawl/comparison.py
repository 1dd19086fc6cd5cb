"""Compares a sitemap with the site that it is meant to list."""

import asyncio
import logging
import threading
from collections.abc import Collection
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.commands.crawl.crawler import Crawler
from sitemapsmith.commands.crawl.frontier import Found
from sitemapsmith.errors import InputError, as_config_error
from sitemapsmith.masking import masked
from sitemapsmith.messages import counted, warn
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.entries import read_sitemap
from sitemapsmith.web.client import Client

log = logging.getLogger(__name__)


class Comparison(NamedTuple):
    """Where a sitemap and a crawl disagree. The URLs are sorted, and at the crawled address."""

    orphans: tuple[str, ...]  # listed, but no link that the crawl saw leads there
    unlisted: tuple[str, ...]  # indexable, but not listed


async def sitemap_urls(where: str, client: Client) -> set[str]:
    """The URLs that a set lists. A set on another origin gets no credentials."""
    web = client.settings.given_for(WebSettings)
    if where.lower().startswith(("http://", "https://")):
        with as_config_error("`compare`"):
            if not client.trusts(normalise(where)):
                web |= {"auth": None, "headers": None}
    unwanted = threading.Event()  # a thread cannot be cancelled

    def read() -> set[str]:
        entries = takewhile(lambda _: not unwanted.is_set(), read_sitemap(where, **web))
        return {str(entry.loc) for entry in entries}

    try:
        return await asyncio.to_thread(read)
    finally:
        unwanted.set()


def within_crawl(urls: Collection[str], crawler: Crawler) -> set[str]:
    """Those of a sitemap's URLs that the crawl could reach, as it spells them."""
    boundary = crawler.boundary
    own = set(map(boundary.as_crawled, urls))
    if outside := sorted(url for url in own if url not in boundary):
        place = f"outside {boundary.folder}, such as {masked(outside[0])}"
        if len(outside) == len(own):
            advice = "if this site is a copy of that one, pass `rewrite_to`"
            problem = f"all URLs of the sitemap to compare are {place}; {advice}"
            raise InputError(problem, code="url-out-of-scope")
        log.info("not compared: %s of the sitemap %s", counted(len(outside), "URL"), place)
    return {url for url in own if url in boundary and not boundary.inclusion.excludes(url)}


def compare(urls: Collection[str], crawler: Crawler) -> Comparison:
    """Compare a finished crawl with the URLs that are `within_crawl`."""
    # `%c3%a9` and `%C3%A9` are one URL, and so are `%7E` and `~`.
    listed = {unquote(url, "latin-1"): url for url in urls}
    linked = set()
    covered: set[Found] = set()
    for found in crawler.frontier:
        if (key := unquote(found.url, "latin-1")) in listed:
            linked.add(key)
            covered.add(found.original)
    if not crawler.is_complete:
        problem = "the crawl did not see every page, so links to some orphans may be on the rest"
        warn("crawl-incomplete", problem)
    return Comparison(
        orphans=tuple(sorted(masked(listed[key]) for key in listed.keys() - linked)),
        unlisted=tuple(sorted(found.url for found in crawler.shortlist.members - covered)),
    )
