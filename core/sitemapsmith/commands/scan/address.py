"""Works out where a folder is served, from the URLs that its own files give."""

import re
from collections.abc import Sequence
from pathlib import Path

from sitemapsmith.cleaning.urls import origin
from sitemapsmith.errors import ConfigError
from sitemapsmith.pages.folder import BuiltFolder, is_html, mended
from sitemapsmith.sitemaps.local import likely_addresses

NOWHERE = "https://nowhere.invalid/"  # stands in for the address while it is not known
_MOST_PAGES_READ = 100
_CLEAR_MAJORITY = 0.9
_PREVIEW = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/]")


def site_address(root: Path, names: Sequence[str], by_sitemap: str) -> str:
    """The base URL that the pages' canonical links agree on, or else the sitemap's."""
    folder, pages = BuiltFolder(root, NOWHERE), list(filter(is_html, names))
    files: dict[str, list[Path]] = {}  # by their canonical URL
    for name in pages[:: len(pages) // _MOST_PAGES_READ + 1]:
        html = folder.html(name)
        if html.canonical and not html.redirect and origin(html.canonical) != NOWHERE:
            files.setdefault(mended(html.canonical), []).append(root / name)

    def serves_own_page(base: str, url: str) -> bool:
        file = BuiltFolder(root, base).find(url)
        return file is not None and any(map(file.samefile, files[url]))

    votes = dict(likely_addresses(list(files), serves_own_page))
    address, *others = votes or [by_sitemap]
    if others and votes[address] < _CLEAR_MAJORITY * sum(votes.values()):
        problem = f"the pages' canonical links put the folder at {address} and at {others[0]}"
    elif not address or origin(address) == NOWHERE:
        problem = "the files do not say where they are served"
    elif _PREVIEW.match(address):
        problem = f"the site was built for {address}, which is a preview's address"
    else:
        return address
    raise ConfigError(f"{problem}; pass `base_url`", code="base-url-unknown")


def address_of(root: Path, urls: Sequence[str]) -> str:
    """The base URL under which most of these URLs have a file in `root`, or "" if none has."""
    ranked = likely_addresses(urls, lambda base, url: BuiltFolder(root, base).find_name(url))
    return ranked[0][0] if ranked else ""
