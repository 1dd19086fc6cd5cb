"""Which URLs belong to the site, how a crawl spells each one, and which it may request."""

import logging
import re
from collections.abc import Sequence
from functools import lru_cache

from sitemapsmith.cleaning.urls import absolute_url, folder_of, origin
from sitemapsmith.commands.crawl.frontier import Found, Kind
from sitemapsmith.errors import InputError
from sitemapsmith.masking import masked
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.web.client import MAX_REDIRECTS, Client, same_site
from sitemapsmith.web.robots import Robots, upper_escapes

log = logging.getLogger(__name__)

# Parameters that name a campaign, a click or a visitor, and never a page.
_TRACKING = re.compile(
    r"(?:(?:utm|mtm|pk|hsa)_\w+|[dg]clid|[gw]braid|gad_source|gclsrc|srsltid|_ga|_gl|fbclid|igshid"
    r"|msclkid|ttclid|twclid|yclid|mc_[ce]id|mkt_tok|_hsenc|_hsmi|phpsessid|jsessionid)(?:=|$)",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_RELATIVE_PATH = re.compile(r"(?:\.\./)+|(?=[\w.][^:]*$)")  # it matches the steps up
_CACHED_REFERENCES = 100_000


class Boundary:
    """The folder that is crawled, less what the user's exclusions and robots.txt keep out."""

    def __init__(self, start: str, client: Client, settings: CrawlSettings) -> None:
        self.folder = folder_of(start)
        self.inclusion = Inclusion(self.folder, settings.exclude)
        self._client = client
        self._settings = settings
        self._robots: Robots | None = None
        self._start_path = _path(start)
        self._public = settings.rewrite_to  # where the pages will be served, if elsewhere
        self._former_origins: set[str] = set()
        self._from_origin: dict[str, dict[str, str]] = {}  # by origin, then by reference
        self._resolve = lru_cache(_CACHED_REFERENCES)(self._resolve_uncached)

    def __contains__(self, url: str) -> bool:
        return url.startswith(self.folder)

    async def read_robots(self) -> None:
        """Ask the site what may be crawled, and how fast."""
        if self._settings.ignore_robots:
            return
        try:
            self._robots = await self._client.robots(self.folder)
            self._client.obey_crawl_delay(self._robots)
        except InputError as error:
            raise InputError(
                f"{error}\nSo nothing may be crawled. If the trouble is only with that file, "
                "the site's owner can pass `ignore_robots`.",
                code=error.code,
            ) from None

    async def follow_start_redirect(self, url: str, target: str) -> None:
        """Move with the start URL's redirect to https, to or from www, or to its final slash."""
        before = self.folder
        if same_site(before, target) and _path(target).startswith(_path(before)):
            self._former_origins.add(origin(before))
            # `/docs` looks like a file at the top, until the server adds the slash.
            added_slash = _path(target) == self._start_path + "/"
            self.folder = folder_of(target) if added_slash else origin(target) + _path(before)
        if (folder := self.folder) != before:
            log.info(
                "%s redirects to %s, so the crawl covers %s", masked(url), masked(target), folder
            )
            self.inclusion = Inclusion(folder, self._settings.exclude)
        if origin(folder) != origin(before):
            await self.read_robots()

    def disallows(self, url: str) -> bool:
        """Whether the site's robots.txt keeps us from one of its URLs."""
        return url in self and self._robots is not None and not self._robots.allows(url)

    def refusal(self, found: Found) -> tuple[Kind, str] | None:
        """The class of a URL that must not be requested, and the reason."""
        url, route = found.url, found.route
        if url not in self:
            return "external", f"it is outside {self.folder}"
        if route.unfollowed == "embedded":
            return "asset", "it is only embedded in pages"
        if route.depth and self.inclusion.excludes(url):
            return "blocked", "an exclude pattern matches it"
        if self.disallows(url):
            return "blocked", "robots.txt disallows it"
        if route.unfollowed:
            return "blocked", "every link to it is nofollow"
        if len(self.as_published(url)) > MAX_LOC_LENGTH:
            return "broken", f"its URL has over {MAX_LOC_LENGTH:,} characters"
        if route.hops > MAX_REDIRECTS:
            return "broken", f"it takes over {MAX_REDIRECTS} redirects in a row to reach"
        return None

    def as_crawled(self, url: str) -> str:
        """A normalised URL without tracking parameters, and at the address that is crawled.

        Pages often link to their site by an address that it has left, or will have in production.
        """
        if "?" in url or ";" in url:
            path, _, query = url.partition("?")
            kept = "&".join(pair for pair in query.split("&") if not _TRACKING.match(pair))
            url = _SESSION_IN_PATH.sub("", path) + (kept and "?" + kept)
        if url in self:
            return url
        if self._public and url.startswith(self._public):
            return self.folder + url.removeprefix(self._public)
        if origin(url) in self._former_origins:
            url = origin(self.folder) + _path(url)
        head = url[: len(self.folder)]
        if "%" in head and upper_escapes(head) == upper_escapes(self.folder):
            return self.folder + url[len(head) :]
        return url

    def resolve(self, references: Sequence[str], base: str) -> list[str]:
        """Each http(s) reference on a page, as it is crawled.

        A site repeats its references on every page, so each is resolved only once, against as
        little of `base` as it needs.
        """
        if not references:
            return []
        root, bases = origin(base), _bases(base)
        if len(known := self._from_origin.setdefault(root, {})) > _CACHED_REFERENCES:
            known.clear()
        urls = []
        for reference in references:
            if not (url := known.get(reference)):
                up, rest = _split(reference)
                url = self._resolve(rest, root if up is None else bases.get(up, root))
                if up is None:
                    known[reference] = url
            if url:
                urls.append(url)
        return urls

    def as_published(self, url: str) -> str:
        """A URL as the sitemap gives it."""
        if self._public:
            for old, new in (
                (self.folder, self._public),
                (origin(self.folder), origin(self._public)),
            ):
                if url.startswith(old):
                    return new + url.removeprefix(old)
        return url

    def _resolve_uncached(self, reference: str, base: str) -> str:
        url = absolute_url(reference, base)
        return url and self.as_crawled(url)


def _bases(url: str) -> dict[int, str]:
    """A URL at -1, its folder at 0, and each folder above that by the steps up to it."""
    bases = {-1: url, 0: (folder := folder_of(url))}
    for up in range(1, folder.count("/") - 3):
        bases[up] = folder = folder_of(folder[:-1])
    return bases


@lru_cache(_CACHED_REFERENCES)
def _split(reference: str) -> tuple[int | None, str]:
    """Which of a page's `_bases` a reference starts from, or None for its origin, and the rest."""
    path = "".join(reference.partition("#")[:2])  # a space before "#" counts
    if path.startswith(("/", "https://", "http://")):
        return None, path
    if relative := _RELATIVE_PATH.match(path):
        return relative[0].count("/"), "./" + path[relative.end() :]
    return -1, path or "#"


def _path(url: str) -> str:
    return url.removeprefix(origin(url))
