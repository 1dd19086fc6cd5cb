"""How a crawl gets a URL. `rendering` and `cache` each wrap a fetcher in another."""

from collections.abc import Mapping
from typing import Protocol

from sitemapsmith.commands.crawl import pages
from sitemapsmith.web.client import Client
from sitemapsmith.web.models import Response


class Fetcher(Protocol):
    """Gets what a URL says, following no redirect. Only a page comes with its body."""

    async def fetch(self, url: str, conditions: Mapping[str, str] | None = None) -> Response:
        """`conditions` are headers that let the answer be 304 Not Modified."""


class PlainFetcher:
    """Takes the server's answer as it is."""

    def __init__(self, client: Client) -> None:
        self._client = client

    async def fetch(self, url: str, conditions: Mapping[str, str] | None = None) -> Response:
        """What is named like a file is first asked for its headers alone."""
        if not conditions and pages.named_as_file(url):
            response = await self._client.head(url)
            if not pages.is_page(response):
                return response
        return await self._client.get(url, headers=conditions or {}, wanted=pages.is_page)
