"""When a post last left a listing, because it was deleted, became a draft or lost a tag.

No generator says what decides a listing's posts. So we take that to be the words which its URL or
its title shares with every post on it, such as a tag, a year or a folder's name.
"""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from sitemapsmith.cleaning.dates import readable
from sitemapsmith.dating.file_dates import Finding
from sitemapsmith.dating.history import read_edits
from sitemapsmith.dating.views import GROUPING_FIELDS, Prose, words
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page, View

_UNPUBLISHED = re.compile(r"status:(draft|hidden|skip)|draft:(true|yes)|published:(false|no)")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class _Post(NamedTuple):
    """What decides which listings have one version of a post. A draft has none of it."""

    kind: str = ""  # "dated", or else its folder, which tells posts from the pages around them
    day: str = ""
    words: frozenset[str] = frozenset()


class _Edit(NamedTuple):
    time: datetime
    before: _Post
    after: _Post


def last_departures(pages: Collection[Page], since: datetime) -> dict[Page, Finding]:
    """For each listing, the last commit `since` then that took a post off it or an earlier page."""
    items = (item for page in pages for item in page.shows if item.source)
    views = {item: view for item in items if isinstance(view := item.views[0], Prose)}
    edits = sorted(_losing_edits(views.values(), since), key=itemgetter(0), reverse=True)
    if not edits:
        return {}
    posts = {item: _post(view, view.file.resolve(), view.read()) for item, view in views.items()}
    last = {}
    for listing in pages:
        if shown := [posts[item] for item in listing.shows if item in posts]:
            time = _last_departure(listing, shown, posts.values(), edits)
            last[listing] = Finding(time, "a post left it, or a page before it", source="git")
    return last


def _last_departure(
    listing: Page, shown: list[_Post], posts: Collection[_Post], edits: list[_Edit]
) -> datetime | None:
    text = View(listing.file).read() if listing.file else ""
    title = Html(text.encode(errors="replace"), listing.url).title
    wanted = words(f"{unquote(listing.url)} {title}").intersection(*(post.words for post in shown))
    kinds, oldest = {post.kind for post in shown} - {""}, min(post.day for post in shown)

    def belongs(post: _Post) -> bool:
        return post.kind in kinds and wanted <= post.words

    has_later_page = cache(lambda: any(post.day < oldest and belongs(post) for post in posts))
    for time, before, after in edits:
        has_left = belongs(before) and not belongs(after)
        if has_left and (before.day >= oldest or not has_later_page()):
            return time
    return None


def _losing_edits(views: Collection[Prose], since: datetime) -> Iterator[_Edit]:
    """The commits' edits in which a post lost something that a listing may have it for."""
    by_suffix = {view.file.suffix: view for view in views}
    for time, file, old, new in read_edits([view.file for view in views], since):
        view = by_suffix[file.suffix]
        before, after = (_post(view, file, view.text(content)) for content in (old, new))
        if before.words - after.words and before.day <= time.date().isoformat():
            yield _Edit(time, before, after)


def _post(view: Prose, file: Path, text: str) -> _Post:
    fields = view.split(text)[0]
    if not text or any(_UNPUBLISHED.fullmatch(f"{k}:{v[0].lower()}") for k, v in fields.items()):
        return _Post()
    written = fields.get("date", [file.name])[0]
    day = found[0] if (found := _DAY.search(written)) else readable(written)[:10]
    groups = (f"{key} {fields[key][0]}" for key in fields.keys() & GROUPING_FIELDS)
    folder = file.parent.parent if file.stem.startswith(("index", "_index")) else file.parent
    said = frozenset(words(" ".join([str(file), day, *groups])))
    return _Post("dated" if day else str(folder), day, said)
