"""Moved."""

from sitemapsmith.commands.sync.job import SyncResult as SyncResult
