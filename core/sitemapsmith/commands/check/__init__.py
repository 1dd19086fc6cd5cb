"""Finds what is wrong with a set of sitemaps, and with the pages that it lists."""
