"""Moved to `files`."""

from sitemapsmith.inputs.files import choose_source

__all__ = ["choose_source"]
