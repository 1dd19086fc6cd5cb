"""Which URLs are the site's, and the one spelling under which a crawl knows each."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from sitemapsmith.cleaning.urls import folder_of, normalise, origin
from sitemapsmith.errors import EntryError
from sitemapsmith.web.client import same_site
from sitemapsmith.web.robots import upper_escapes

# Parameters that name a campaign, a click or a visitor, and never a page.
_TRACKING = re.compile(
    r"(?:(?:utm|mtm|pk|hsa)_\w+|[dg]clid|[gw]braid|gad_source|gclsrc|srsltid|_ga|_gl|fbclid|igshid"
    r"|msclkid|ttclid|twclid|yclid|mc_[ce]id|mkt_tok|_hsenc|_hsmi|phpsessid|jsessionid)(?:=|$)",
    re.IGNORECASE,
)
_SESSION_IN_PATH = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_CACHED_REFERENCES = 100_000


class Boundary:
    """The folder that is crawled. `public` is where its pages will be served, if elsewhere."""

    def __init__(self, start: str, public: str | None) -> None:
        self.folder = folder_of(start)
        self._start_path = _path(start)
        self._public = public
        self._former_origins: set[str] = set()
        self._absolute: dict[str, dict[str, str | None]] = {}  # by origin, and then by reference
        self._resolve = lru_cache(_CACHED_REFERENCES)(self._resolve_uncached)

    def __contains__(self, url: str) -> bool:
        return url.startswith(self.folder)

    def adopt(self, target: str) -> None:
        """Heed the start URL's redirect to https, to or from www, or to its final slash."""
        if same_site(self.folder, target) and _path(target).startswith(_path(self.folder)):
            self._former_origins.add(origin(self.folder))
            # `/docs` looks like a file at the top, until the server adds the slash.
            added_slash = _path(target) == self._start_path + "/"
            self.folder = folder_of(target) if added_slash else origin(target) + _path(self.folder)

    def own(self, url: str) -> str:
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

    def resolve(self, references: Iterable[str], base: str) -> Iterator[str]:
        """The `own` form of each http(s) reference on a page.

        A site repeats its references on every page, so each is parsed only once.
        """
        root, folder = origin(base), folder_of(base)
        if len(known := self._absolute.setdefault(root, {})) > _CACHED_REFERENCES:
            known.clear()
        for reference in references:
            if reference in known:
                url = known[reference]
            elif reference.startswith(("/", "https://", "http://")):
                path = reference.partition("#")[0]
                url = known[path] = known.get(path) or self._resolve_uncached(path, root)
            else:
                url = self._resolve(*_shortened(reference.partition("#")[0] or "#", base, folder))
            if url:
                yield url

    def published(self, url: str) -> str:
        """A URL as the sitemap gives it."""
        if self._public:
            for old, new in (
                (self.folder, self._public),
                (origin(self.folder), origin(self._public)),
            ):
                if url.startswith(old):
                    return new + url.removeprefix(old)
        return url

    def _resolve_uncached(self, reference: str, base: str) -> str | None:
        try:
            return self.own(normalise(reference, base))
        except EntryError:
            return None


def _shortened(reference: str, base: str, folder: str) -> tuple[str, str]:
    """A relative reference, with the least part of `base` that it depends on."""
    if ":" in reference or not (reference[0] == "." or reference[0].isalnum()):
        return reference, base
    while reference.startswith("../") and folder.count("/") > 3:  # it is not yet the origin
        folder, reference = folder_of(folder[:-1]), reference[3:]
    return "./" + reference, folder


def _path(url: str) -> str:
    return url.removeprefix(origin(url))
