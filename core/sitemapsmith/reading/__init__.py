"""Sources of entries: files, databases, sitemaps and Python objects."""
