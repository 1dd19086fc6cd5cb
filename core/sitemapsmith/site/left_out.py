"""The comment by which `check` tells pages that were left out on purpose from forgotten ones.

It ends a built site's index. Since that is public, it gives only the number of those pages.
"""

import re
from collections.abc import Iterable

from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.web.robots import Robots

_FORMAT_1 = "pages left out, format 1:"  # followed by a hash for each page
_FORMAT_2 = "pages left out, format 2:"


def is_expected(folder: BuiltFolder, name: str, robots: Robots | None) -> bool:
    """Whether an HTML file belongs in the sitemap, for all that the built folder alone can tell."""
    folder.read(page := folder.page(name))
    return Inclusion(folder.base_url, robots=robots).omission(page) is None


def left_out_record(folder: BuiltFolder, listed: Iterable[Page], robots: Robots | None) -> str:
    """The comment's text, which counts the expected files that are not listed, or "" for none."""
    taken = {folder.name_of(page.file) for page in listed}
    names = (name for name in folder.names() if is_html(name) and name not in taken)
    count = sum(is_expected(folder, name, robots) for name in names)
    return f"{_FORMAT_2} {count}" if count else ""


def recorded_count(comments: Iterable[str]) -> int:
    """How many pages were left out on purpose, according to a file's closing comments."""
    for comment in comments:
        if found := re.fullmatch(rf"{_FORMAT_2} ([0-9]{{1,9}})", comment):
            return int(found[1])
        if comment.startswith(_FORMAT_1):
            return len(comment.removeprefix(_FORMAT_1).split())
    return 0
