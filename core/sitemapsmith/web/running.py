"""Moved to `client`."""

from sitemapsmith.web.client import for_each, run

__all__ = ["for_each", "run"]
