"""Moved to `streams`."""

from sitemapsmith.storage.streams import MAX_LINE, text_blocks, text_pieces, whole_lines

__all__ = ["MAX_LINE", "text_blocks", "text_pieces", "whole_lines"]
