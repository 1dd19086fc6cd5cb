"""The record by which `check` tells a page that was left out on purpose from a forgotten one.

It is a comment at the end of a built site's index. Since that is public, it holds only a short hash
of each file's name. That confirms a name which someone has guessed, as a request for it would.
"""

import hashlib
import os
from collections.abc import Iterable

from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.web.robots import Robots

_START = "pages left out, format 1:"


def is_expected(folder: BuiltFolder, name: str, robots: Robots | None) -> bool:
    """Whether an HTML file belongs in the sitemap, for all that the built folder alone can tell."""
    folder.read(page := folder.page(name))
    return Inclusion(folder.base_url, robots=robots).omission(page) is None


def left_out_record(folder: BuiltFolder, listed: Iterable[Page], robots: Robots | None) -> str:
    """The comment's text, for the expected files that are not listed, or "" if there are none."""
    taken = {folder.name_of(page.file) for page in listed}
    names = (name for name in folder.names() if is_html(name) and name not in taken)
    # The files are read afresh, as `check` will read them: with no front matter or `drop_html`.
    as_checked = BuiltFolder(folder.path, folder.base_url)
    hashes = sorted(name_hash(name) for name in names if is_expected(as_checked, name, robots))
    return " ".join([_START, *hashes]) if hashes else ""


def recorded_hashes(comments: Iterable[str]) -> set[str] | None:
    """The hashes in a file's closing comments, or None if these hold no record."""
    for comment in comments:
        if comment.startswith(_START):
            return set(comment.removeprefix(_START).split())
    return None


def name_hash(name: str) -> str:
    """The short hash that stands for a file's name in the record."""
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:8]
