"""Plugins that translate a site generator's pages for the core."""
