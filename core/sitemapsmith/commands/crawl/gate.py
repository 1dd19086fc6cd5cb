"""Which of the URLs found may be requested."""

import logging

from sitemapsmith.cleaning.urls import origin
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.commands.crawl.frontier import Found, Kind
from sitemapsmith.errors import InputError
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.web.client import MAX_REDIRECTS, Client
from sitemapsmith.web.robots import Robots

log = logging.getLogger(__name__)


class Gate:
    """The boundary, the user's exclusions and the site's robots.txt."""

    def __init__(self, boundary: Boundary, client: Client, settings: CrawlSettings) -> None:
        self.inclusion = Inclusion(boundary.folder, settings.exclude)
        self._boundary = boundary
        self._client = client
        self._settings = settings
        self._robots: Robots | None = None

    async def read_robots(self) -> None:
        """Ask the site what may be crawled, and how fast."""
        if self._settings.ignore_robots:
            return
        try:
            self._robots = await self._client.robots(self._boundary.folder)
            self._client.obey_crawl_delay(self._robots)
        except InputError as error:
            advice = "If the trouble is only with that file, the site's owner can pass "
            problem = f"{error}\nSo nothing may be crawled. " + advice + "`ignore_robots`"
            raise InputError(problem + ".", code=error.code) from None

    async def adopt(self, url: str, target: str) -> None:
        """Move the boundary, if the start URL's redirect to `target` calls for that."""
        before = self._boundary.folder
        self._boundary.adopt(target)
        if (folder := self._boundary.folder) != before:
            log.info("%s redirects to %s, so the crawl covers %s", url, target, folder)
            self.inclusion = Inclusion(folder, self._settings.exclude)
            if origin(before) != origin(folder):
                await self.read_robots()

    def disallows(self, url: str) -> bool:
        """Whether the site's robots.txt keeps us from one of its URLs."""
        return url in self._boundary and self._robots is not None and not self._robots.allows(url)

    def obstacle(self, found: Found) -> tuple[Kind, str] | None:
        """The class of a URL that must not be requested, and the reason."""
        url, way = found.url, found.way
        if url not in self._boundary:
            return "external", f"it is outside {self._boundary.folder}"
        if way.unfollowed == "embedded":
            return "asset", "it is only embedded in pages"
        if way.depth and self.inclusion.excludes(url):
            return "blocked", "an exclude pattern matches it"
        if self.disallows(url):
            return "blocked", "robots.txt disallows it"
        if way.unfollowed:
            return "blocked", "every link to it is nofollow"
        if len(self._boundary.published(url)) > MAX_LOC_LENGTH:
            return "broken", f"its URL has over {MAX_LOC_LENGTH:,} characters"
        if way.hops > MAX_REDIRECTS:
            return "broken", f"it takes over {MAX_REDIRECTS} redirects in a row to reach"
        return None
