"""Tells from their links what a generator's listings show, which dates them and may hide them."""

import re
from collections.abc import Mapping, Sequence

from sitemapsmith.pages.page import Page

_LISTING_FOLDER = re.compile(r"(?:^|/)(?:tags?|category|categories|authors?|series)/", re.I)
_LATER_PAGE = re.compile(r"\bpage/?\d+\b")


def needs_no_source(name: str) -> bool:
    """Whether a page's name says that a generator made it to list others."""
    return bool(_LISTING_FOLDER.search(name) or _LATER_PAGE.search(name))


def is_first_of_listing(page: Page, *, others_have_sources: bool) -> bool:
    """Whether a page starts a listing. Hugo and Zola keep a section's text in `_index.md`."""
    if page.source:
        return page.source.name.startswith("_index.")
    is_listing = others_have_sources or _LISTING_FOLDER.search(page.name)
    return bool(is_listing) and not _LATER_PAGE.search(page.name)


def fill(linked: Mapping[Page, Sequence[Page]]) -> None:
    """Set what each listing shows, from the pages that its main content links to."""

    def is_item(page: Page, listing: Page) -> bool:
        if listing.url.startswith(page.url):  # as in a breadcrumb
            return False
        # A subsection is an item, but a post's tag is not.
        return page not in linked or bool(page.source and page.url.startswith(listing.url))

    for listing, pages in linked.items():
        listing.shows = [page for page in dict.fromkeys(pages) if is_item(page, listing)]
    for listing in (listing for listing in linked if not listing.source):
        # The page of all the tags stands for the posts that have them.
        below = (page for page in linked[listing] if page.url.startswith(listing.url))
        listing.shows = listing.shows or list({post: 0 for tag in below for post in tag.shows})
        listing.is_listing = bool(listing.shows)
