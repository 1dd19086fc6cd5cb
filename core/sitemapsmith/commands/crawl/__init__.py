"""`crawl`: from a live site to its sitemap.

`crawler` takes URLs from the `frontier`, and asks `gate` and `traps` whether to request them. A
fetcher gets each one (`fetching`, perhaps through `rendering` and `cache`), `pages` reads the
answer, and `shortlist` keeps the pages that count. `job` publishes them unless it has reason to
doubt the set, and `comparison` holds them against another sitemap.
"""
