"""What an author can say about a page in its metadata."""

import glob
import os
from collections.abc import Mapping
from pathlib import Path

from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.cleaning.labels import clean_flag
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import quoted, warn
from sitemapsmith.pages.html import says_noindex
from sitemapsmith.pages.page import Page, View
from sitemapsmith.pages.rules import LABELS

_INVALID = "front-matter-invalid"
_UNDER_SITEMAP = ("lastmod", "sources", *LABELS)


def apply_front_matter(page: Page, dates: DateParser, project: Path) -> None:
    """Set on a page what its `meta` says. A value that is no use gets a warning and is ignored."""
    meta = _lower_keys(page.meta)
    # Other plugins use these words too: `section: Guides`, `priority: high`.
    meta.pop("section", None)
    if str(meta.get("priority")).isalpha():
        meta.pop("priority", None)
    if isinstance(ours := meta.get("sitemap"), Mapping):
        meta |= _lower_keys(ours)
    if isinstance(both := meta.get("date"), Mapping):  # as Material's blog has it
        meta = {"updated": both.get("updated"), **meta, "date": both.get("created")}
    patterns = [("sources", pattern) for pattern in source_patterns(meta.pop("sources", None))]

    for key, value in (*sorted(meta.items()), *patterns):
        try:
            _apply(page, key, value, dates, project)
        except EntryError as error:
            named_alike = not page.source or page.name.endswith(page.source.name)
            warn(_INVALID, f"{page.name if named_alike else page.source}: {error}")


def _apply(page: Page, key: str, value: object, dates: DateParser, project: Path) -> None:
    if key == "sitemap" and isinstance(value, Mapping):
        if unknown := _lower_keys(value).keys() - _UNDER_SITEMAP:
            problem = f"sitemap has no key {quoted(min(unknown))}"
            raise EntryError(_INVALID, f"{problem}; use {', '.join(_UNDER_SITEMAP)}")
    elif key == "sitemap" and not clean_flag(value, key, _INVALID):
        page.left_out = "its metadata has sitemap: false"
    elif key in ("draft", "private", "noindex") and clean_flag(value, key, _INVALID):
        page.left_out = f"its metadata has {key}: true"
    elif key == "robots" and says_noindex([str(value)]):
        page.noindex = True
    elif key in LABELS:
        setattr(page, key, LABELS[key](value))
    elif key in ("lastmod", "modified", "updated"):
        page.modified = page.modified or dates.parse(value, key)
    elif key == "date":
        page.published = dates.parse(value, key)
    elif key == "sources":
        page.named_sources += (views := source_views(str(value), page, project))
        if not views:
            problem = f"sources {quoted(value)} matches no file beside the page or in {project}"
            raise EntryError(_INVALID, problem)


def _lower_keys(meta: Mapping[str, object]) -> dict[str, object]:
    # Comparing one of Pelican's objects with a string would be slow.
    return {str(k).lower(): v for k, v in meta.items() if (v if type(v) is str else v is not None)}


def source_patterns(sources: object) -> list[str]:
    """The paths among `sources`, where some authors keep their citations."""
    items = sources if isinstance(sources, list | tuple) else str(sources or "").split(",")
    texts = (item.strip() for item in items if isinstance(item, str))
    return [text for text in texts if text and "://" not in text]


def source_views(pattern: str, page: Page, project: Path) -> tuple[View, ...]:
    """The files that a path or a glob names beside a page's source, or else in the project."""
    for folder in [page.source.parent, project] if page.source else [project]:
        is_folder = os.path.isdir(folder / pattern)  # noqa: PTH112 (a long citation is no error)
        whole = f"{glob.escape(pattern)}/**" if is_folder else pattern
        names = glob.glob(whole, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
        paths = (folder / name for name in sorted(names) if "__pycache__" not in name)
        if views := tuple(View(path) for path in paths if path.is_file()):
            return views
    return ()
