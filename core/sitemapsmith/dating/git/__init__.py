"""When files last changed, as git knows it."""

from collections.abc import Iterable
from pathlib import Path

from sitemapsmith.dating.git import history
from sitemapsmith.dating.git.repository import ignored, is_ignored, shallow_boundary_times
from sitemapsmith.pages.page import View

__all__ = ["ignored", "is_ignored", "read_history", "shallow_boundary_times"]


def read_history(files: Iterable[Path]) -> dict[Path, history.History]:
    """The history of whole files."""
    return {view.file: found for view, found in history.read_history(map(View, files)).items()}
