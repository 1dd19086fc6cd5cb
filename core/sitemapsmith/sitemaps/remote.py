"""A set on the web. Only the sites that the user named are requested."""

import re
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import IO, TypeVar, Unpack

from sitemapsmith.cleaning.urls import absolute_url, normalise, origin
from sitemapsmith.errors import InputError, as_config_error
from sitemapsmith.masking import masked
from sitemapsmith.messages import quoted
from sitemapsmith.options.keywords import WebOptions
from sitemapsmith.sitemaps.place import USUAL_NAMES, Member, Place, without_flat_twins
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import ROOT_TAG
from sitemapsmith.web.client import Client, run, same_site
from sitemapsmith.web.robots import Robots

T = TypeVar("T")

_GZIP_OR_URL = re.compile(rb"\x1f\x8b|\W*https?://")


class Website(Place):
    """A sitemap's URL, or a site's, which ends in a slash. `more_sites` may be requested too."""

    def __init__(self, url: str, more_sites: Sequence[str], **web: Unpack[WebOptions]) -> None:
        with as_config_error():
            self.url = normalise(url)
        self.is_site = self.url.endswith("/")
        self._sites = [self.url, *more_sites]
        self._client = Client(self.url, **web)
        self._robots: dict[str, Robots | None] = {}

    def __str__(self) -> str:
        return masked(self.url)

    def may_request(self, url: str) -> bool:
        """Whether a URL is on a site that the user named."""
        return any(same_site(site, url) for site in self._sites)

    def site(self, listed: str) -> str:
        """A site's own sitemaps must list that site."""
        return origin(self.url) if self.is_site and not self.may_request(listed) else listed

    def roots(self) -> list[Member]:
        """The sitemap, or else those that the site's robots.txt names, or else its usual one."""
        if not self.is_site:
            return [self._root(self.url)]
        robots = self._robots[origin(self.url)] = self._fetch_robots(self.url)
        urls = robots.sitemaps
        if self.url != origin(self.url):  # one project among others on its host
            urls = [url for url in urls if _key(url).startswith(_key(self.url))]
        roots = [self._root(url, (robots.url, 1)) for url in urls]
        return without_flat_twins(roots) or [self._root(self._usual(robots))]

    def children(self, index: Member, shards: Sequence[RawEntry]) -> Iterator[Member]:
        """What an index lists."""
        for shard in shards:
            if url := absolute_url(shard.loc, index.url):
                refusal = self._refusal(url)
            else:
                url = shard.loc
                refusal = ("shard-outside", f"{quoted(url)} is not a URL on the web")
            yield index.child(
                shard, masked(url), _key(url), url=url, root_url=index.root_url, refusal=refusal
            )

    @contextmanager
    def open(self, member: Member, max_bytes: int) -> Iterator[tuple[Member, IO[bytes]]]:
        """The file, downloaded first so that a slow reader does not hold a connection."""
        with tempfile.TemporaryFile() as file:
            # One byte too many lets the reader say that the file is too large.
            response = self._request(
                lambda: self._client.download(member.url, file, max_bytes=max_bytes + 1)
            )
            if not response.ok:
                raise member.fault("shard-missing", f"{member.url} gives: {response.outcome}")
            yield replace(member, name=masked(response.url), url=response.url), file

    def announced(self, site: str) -> list[str]:
        """What a site's robots.txt names."""
        robots = self.robots(site)
        return robots.sitemaps if robots else []

    def robots(self, url: str) -> Robots | None:
        """A site's robots.txt, if it may be requested and can be read."""
        site = origin(url)
        if site not in self._robots:
            self._robots[site] = None
            with suppress(InputError):
                self._robots[site] = self._fetch_robots(site) if self.may_request(site) else None
        return self._robots[site]

    def _root(self, url: str, listed_at: tuple[str, int] | None = None) -> Member:
        refusal = self._refusal(url)
        return Member(masked(url), _key(url), url, url, listed_at=listed_at, refusal=refusal)

    def _refusal(self, url: str) -> tuple[str, str] | None:
        if self.may_request(url):
            return None
        return "shard-outside", (
            f"{quoted(url)} is on another site, so it is not requested; "
            f"to allow that, pass `public_url='{origin(url)}'`"
        )

    def _usual(self, robots: Robots) -> str:
        for url in (self.url + name for name in USUAL_NAMES):
            if self._looks_like_sitemap(url):
                return url
        if robots.sitemaps:
            problem = f"this folder has no sitemap of its own; the site's is {robots.sitemaps[0]}"
        else:
            problem = (
                "robots.txt names no sitemap, and there is none at the usual paths; "
                "give the sitemap's own URL"
            )
        raise InputError(f"{self.url}: {problem}", code="sitemap-missing")

    def _looks_like_sitemap(self, url: str) -> bool:
        """Many sites answer every URL with their home page, or with a few words."""
        response = self._request(lambda: self._client.follow(url, max_bytes=4_096))
        if response.failed:
            raise InputError(f"{url} gives: {response.outcome}", code="sitemap-missing")
        head = response.body.replace(b"\0", b"")  # which lets the patterns match UTF-16 too
        return response.ok and bool(ROOT_TAG.search(head) or _GZIP_OR_URL.match(head))

    def _fetch_robots(self, site: str) -> Robots:
        return self._request(lambda: self._client.robots(site))

    def _request(self, job: Callable[[], Awaitable[T]]) -> T:
        async def in_session() -> T:
            async with self._client:
                return await job()

        return run(in_session())


def _key(url: str) -> str:
    """The same for a URL's https and www. twins."""
    return url.split("://", 1)[-1].removeprefix("www.")
