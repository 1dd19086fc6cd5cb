"""Moved to `models`."""

from sitemapsmith.web.models import Response

__all__ = ["Response"]
