"""Moved to `pages.html`."""

from sitemapsmith.pages.html import says_nofollow, says_noindex

__all__ = ["says_nofollow", "says_noindex"]
