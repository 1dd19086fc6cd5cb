"""When files last changed, as git knows it."""

from sitemapsmith.site.git.files import (
    Histories,
    ignored,
    is_ignored,
    note_sweeping_commit,
    read_history,
)
from sitemapsmith.site.git.walk import History

__all__ = ["Histories", "History", "ignored", "is_ignored", "note_sweeping_commit", "read_history"]
