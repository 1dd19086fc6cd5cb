"""`crawl`: from a live site to its sitemap.

The `crawler` takes URLs from the `frontier`, and asks `boundary` and `traps` whether to request
them. `answers` fetches and reads each one, perhaps with `rendering` or from the `cache`, and
`shortlist` keeps each page once. `job` publishes the pages, or makes a `comparison` with another
sitemap. `result` tells the user what was found.
"""
