"""The one source reader: which files a page pulls in, by includes and from docstrings."""

from sitemapsmith.dating.sources.markup import Markup
from sitemapsmith.dating.sources.reader import SourceReader

__all__ = ["Markup", "SourceReader"]
