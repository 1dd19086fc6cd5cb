"""When an edit last moved a post onto a listing, off it, along it or to another URL.

No generator says what decides a listing's posts. So we take that to be the words which its URL or
its title shares with every post on it, such as a tag, a year or a folder's name.
"""

import re
from collections.abc import Collection, Iterator, Mapping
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
    """What decides where one version of a post is listed. A draft has none of it."""

    file: Path = Path()
    kind: str = ""  # "dated", or else its folder, which tells posts from the pages around them
    day: str = ""
    words: frozenset[str] = frozenset()


class _Move(NamedTuple):
    time: datetime
    before: _Post
    after: _Post


def last_moves(pages: Collection[Page], since: datetime) -> dict[Page, Finding]:
    """For each listing, the last commit `since` then that moved a post on it or an earlier page."""
    items = (item for page in pages for item in page.shows if item.source)
    views = {item: view for item in items if isinstance(view := item.views[0], Prose)}
    moves = sorted(_moves(views.values(), since), key=itemgetter(0), reverse=True)
    if not moves:
        return {}
    posts = {item: _post(view, view.file.resolve(), view.read()) for item, view in views.items()}
    reason = "a post was moved on it, or on a page before it"
    return {
        listing: Finding(_last_move(listing, posts, moves), reason, source="git")
        for listing in pages
        if any(item in posts for item in listing.shows)
    }


def _last_move(listing: Page, posts: Mapping[Page, _Post], moves: list[_Move]) -> datetime | None:
    shown = {posts[item]: item.url for item in listing.shows if item in posts}
    urls = {post.file: url for post, url in shown.items()}
    text = View(listing.file).read() if listing.file else ""
    title = Html(text.encode(errors="replace"), listing.url).title
    wanted = words(f"{unquote(listing.url)} {title}").intersection(*(post.words for post in shown))
    kinds, days = {post.kind for post in shown} - {""}, sorted(post.day for post in shown)

    def belongs(post: _Post) -> bool:
        return post.kind in kinds and wanted <= post.words

    is_last_page = cache(lambda: not any(p.day < days[0] and belongs(p) for p in posts.values()))

    def place(post: _Post) -> tuple[str, str]:
        """Where a post stands, as far as that matters to this page of the listing."""
        if not belongs(post) or (post.day < days[0] and not is_last_page()):
            return "neither on it nor before it", ""
        return ("before it", "") if post.day > days[-1] else ("on it", post.day)

    for time, before, after in moves:
        if place(before) != place(after):
            return time
        if after.file in urls and _was_renamed_to(urls[after.file], before.file, after.file):
            return time
    return None


def _was_renamed_to(url: str, old: Path, new: Path) -> bool:
    """Whether a file got a name, or a folder, that its URL has."""
    gained = {*new.parent.parts, new.stem} - {*old.parent.parts, old.stem}
    return any(words(name) <= words(unquote(url)) for name in gained)


def _moves(views: Collection[Prose], since: datetime) -> Iterator[_Move]:
    """The commits' edits to what decides where a post is listed."""
    by_suffix = {view.file.suffix: view for view in views}
    for time, *versions in read_edits([view.file for view in views], since):
        view = by_suffix[versions[0].file.suffix]
        posts = (_post(view, file, view.text(content)) for file, content in versions)
        before, after = (post if post.day <= time.date().isoformat() else _Post() for post in posts)
        if before != after:
            yield _Move(time, before, after)


def _post(view: Prose, file: Path, text: str) -> _Post:
    fields = view.split(text)[0]
    if not text or any(_UNPUBLISHED.fullmatch(f"{k}:{v[0].lower()}") for k, v in fields.items()):
        return _Post()
    written = fields.get("date", [file.name])[0]
    day = found[0] if (found := _DAY.search(written)) else readable(written)[:10]
    groups = (f"{key} {fields[key][0]}" for key in fields.keys() & GROUPING_FIELDS)
    folder = file.parent.parent if file.stem.startswith(("index", "_index")) else file.parent
    said = frozenset(words(" ".join([str(file), day, *groups])))
    return _Post(file, "dated" if day else str(folder), day, said)
