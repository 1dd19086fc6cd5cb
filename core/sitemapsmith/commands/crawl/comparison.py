"""Compares a sitemap with the site that it is meant to list."""

import asyncio
import logging
import threading
from itertools import takewhile
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import is_web_url, normalise
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.commands.crawl.crawler import Crawler
from sitemapsmith.errors import InputError, as_config_error
from sitemapsmith.masking import masked
from sitemapsmith.messages import counted, warn
from sitemapsmith.options.web import WebSettings
from sitemapsmith.sitemaps.entries import read_sitemap
from sitemapsmith.web.client import Client

log = logging.getLogger(__name__)


class Comparison:
    """Where a sitemap and a crawl disagree. The URLs are sorted, and at the crawled address."""

    def __init__(self, urls: set[str], boundary: Boundary) -> None:
        self.orphans: tuple[str, ...] = ()  # listed, but no link that the crawl saw leads there
        self.unlisted: tuple[str, ...] = ()  # indexable, but not listed
        urls = set(map(boundary.as_crawled, urls))
        if outside := sorted(url for url in urls if url not in boundary):
            place = f"outside {boundary.folder}, such as {masked(outside[0])}"
            if len(outside) == len(urls):
                advice = "if this site is a copy of that one, pass `rewrite_to`"
                problem = f"all URLs of the sitemap to compare are {place}; {advice}"
                raise InputError(problem, code="url-out-of-scope")
            log.info("not compared: %s of the sitemap %s", counted(len(outside), "URL"), place)
        within = (url for url in urls if url in boundary and not boundary.inclusion.excludes(url))
        self._listed = {_key(url): url for url in within}

    def compare_with(self, crawler: Crawler) -> None:
        """Find the differences from a finished crawl."""
        linked = [found for found in crawler.frontier if _key(found.url) in self._listed]
        orphans = self._listed.keys() - {_key(found.url) for found in linked}
        unlisted = crawler.shortlist.members - {found.original for found in linked}
        self.orphans = tuple(sorted(masked(self._listed[key]) for key in orphans))
        self.unlisted = tuple(sorted(found.url for found in unlisted))
        if not crawler.is_complete:
            doubt = "the crawl did not see every page, so links to some orphans may be on the rest"
            warn("crawl-incomplete", doubt)


async def sitemap_urls(where: str, client: Client) -> set[str]:
    """The URLs that a set lists. A set on another origin gets no credentials."""
    web = client.settings.given_for(WebSettings)
    if is_web_url(where):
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


def _key(url: str) -> str:
    """`%c3%a9` and `%C3%A9` are one URL, and so are `%7E` and `~`."""
    return unquote(url, "latin-1")
