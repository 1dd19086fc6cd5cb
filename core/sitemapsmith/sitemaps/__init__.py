"""Reads anyone's sitemaps, on disk or on the web, and edits hand-kept ones."""
