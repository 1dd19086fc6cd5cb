"""Installed as `pelican.plugins.sitemapsmith`, where Pelican looks for plugins."""

from sitemap_plugins.pelican.plugin import register

__all__ = ["register"]
