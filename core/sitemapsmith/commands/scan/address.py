"""Works out where a folder is served, from the URLs that its own files give."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from sitemapsmith.cleaning.urls import folder_of, origin
from sitemapsmith.errors import ConfigError
from sitemapsmith.pages.folder import BuiltFolder, is_html

T = TypeVar("T")

NOWHERE = "https://nowhere.invalid/"  # stands in for the address while it is not known
_MOST_SAMPLED = 100
_CLEAR_MAJORITY = 0.9
_PREVIEW = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/]")


def settled_address(root: Path, names: Sequence[str], by_sitemap: str) -> str:
    """The base URL that the pages' canonical links agree on, or else the sitemap's."""
    folder = BuiltFolder(root, NOWHERE)
    votes: Counter[str] = Counter()
    for name in _spread(list(filter(is_html, names))):
        html = folder.read(folder.page(name))
        if html.canonical and not html.redirect and origin(html.canonical) != NOWHERE:
            found = _readings(root, html.canonical)
            votes.update(base for base, file in found if file.samefile(root / name))

    ranked = votes.most_common(2)
    address = ranked[0][0] if ranked else by_sitemap
    if ranked and votes[address] < _CLEAR_MAJORITY * votes.total():
        problem = f"the pages' canonical links put the folder at {address} and at {ranked[1][0]}"
    elif not address or origin(address) == NOWHERE:
        problem = "the files do not say where they are served"
    elif _PREVIEW.match(address):
        problem = f"the site was built for {address}, which is a preview's address"
    else:
        return address
    raise ConfigError(f"{problem}; pass `base_url`", code="base-url-unknown")


def address_of(root: Path, urls: Sequence[str]) -> str:
    """The base URL under which most of these URLs have a file in `root`, or "" if none has."""
    votes = Counter(base for url in _spread(urls) for base, _ in _readings(root, url))
    return min(votes, key=lambda base: (-votes[base], len(base)), default="")


def _readings(root: Path, url: str) -> Iterator[tuple[str, Path]]:
    """Each base URL under which a URL has a file, with that file."""
    base = folder_of(url)
    while True:
        if file := BuiltFolder(root, base).find(url):
            yield base, file
        if base == origin(base):
            return
        base = folder_of(base.removesuffix("/"))


def _spread(items: Sequence[T]) -> Sequence[T]:
    return items[:: len(items) // _MOST_SAMPLED + 1]
