"""What an author can say about a page in its metadata."""

import glob
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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

    @contextmanager
    def forgiving() -> Iterator[None]:
        try:
            yield
        except EntryError as error:
            named_alike = not page.source or page.name.endswith(page.source.name)
            warn(_INVALID, f"{page.name if named_alike else page.source}: {error}")

    meta = _lower_keys(page.meta)
    # Other plugins use these words too: `section: Guides`, `priority: high`.
    meta.pop("section", None)
    if str(meta.get("priority")).isalpha():
        meta.pop("priority", None)

    ours = meta.get("sitemap", True)
    with forgiving():
        if isinstance(ours, Mapping):
            meta.update(ours := _lower_keys(ours))
            if unknown := ours.keys() - _UNDER_SITEMAP:
                problem = f"sitemap has no key {quoted(min(unknown))}"
                raise EntryError(_INVALID, f"{problem}; use {', '.join(_UNDER_SITEMAP)}")
        elif not clean_flag(ours, "sitemap", _INVALID):
            page.left_out = "its metadata has sitemap: false"
    for key in sorted(meta.keys() & {"draft", "private", "noindex"}):
        with forgiving():
            if clean_flag(meta[key], key, _INVALID):
                page.left_out = f"its metadata has {key}: true"
    if says_noindex([str(meta.get("robots", ""))]):
        page.noindex = True

    for key in sorted(LABELS.keys() & meta.keys()):
        with forgiving():
            setattr(page, key, LABELS[key](meta[key]))

    if isinstance(both := meta.get("date"), Mapping):  # as Material's blog has it
        meta = {"updated": both.get("updated"), **meta, "date": both.get("created")}
    for key in sorted(meta.keys() & {"lastmod", "modified", "updated"}):
        with forgiving():
            page.modified = page.modified or dates.parse(meta.get(key), key)
    with forgiving():
        page.published = dates.parse(meta.get("date"), "date")

    folders = [page.source.parent, project] if page.source else [project]
    for pattern in source_patterns(meta.get("sources")):
        with forgiving():
            page.named_sources += source_views(pattern, folders)


def _lower_keys(meta: Mapping[str, object]) -> dict[str, object]:
    return {str(key).lower(): value for key, value in meta.items() if value not in (None, "")}


def source_patterns(sources: object) -> list[str]:
    """The paths among `sources`, where some authors keep their citations."""
    items = sources if isinstance(sources, list | tuple) else str(sources or "").split(",")
    texts = (item.strip() for item in items if isinstance(item, str))
    return [text for text in texts if text and "://" not in text]


def source_views(pattern: str, folders: list[Path]) -> tuple[View, ...]:
    """The files that a path or a glob names, in the first of the folders that has any."""
    for folder in folders:
        is_folder = os.path.isdir(folder / pattern)  # noqa: PTH112 (a long citation is no error)
        whole = f"{glob.escape(pattern)}/**" if is_folder else pattern
        names = glob.glob(whole, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
        paths = (folder / name for name in sorted(names) if "__pycache__" not in name)
        if views := tuple(View(path) for path in paths if path.is_file()):
            return views
    raise EntryError(
        _INVALID, f"sources {quoted(pattern)} matches no file beside the page or in {folders[-1]}"
    )
