"""Finds a set of sitemaps, on disk or on the web, and reads each of its files."""
