"""What the plugins, `scan` and `crawl` share: pages, which to list, and their dates."""
