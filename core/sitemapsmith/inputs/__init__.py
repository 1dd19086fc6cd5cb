"""Sources of rows: files, tables, frames, databases, sitemaps and Python objects."""
