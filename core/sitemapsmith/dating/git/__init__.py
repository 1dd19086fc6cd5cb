"""When files last changed, as git knows it."""

from sitemapsmith.dating.git.files import (
    Histories,
    ignored,
    is_ignored,
    note_sweeping_commit,
    read_history,
    shallow_boundary_times,
)
from sitemapsmith.dating.git.walk import History

__all__ = [
    "Histories",
    "History",
    "ignored",
    "is_ignored",
    "note_sweeping_commit",
    "read_history",
    "shallow_boundary_times",
]
