"""Turns a site's pages into its sitemaps, for the plugins, `scan` and `crawl`."""
