"""What a listing shows of its posts, and when they arrived on it.

A post that arrives changes the page of a listing that it lands on, and each later page, onto
which it pushes another post.
"""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from functools import cache

from sitemapsmith.dating.file_dates import Dated, moment, newest_of
from sitemapsmith.dating.history import Histories
from sitemapsmith.dating.views import Prose, Teaser, in_words, paragraphs, words
from sitemapsmith.pages.page import Page

_OPENING = 200  # characters of a paragraph, which tell whether a listing shows it
_MOST_PASSED_OVER = 3  # paragraphs in a row, such as images, before a teaser is taken to have ended


def find_teasers(pages: Collection[Page], histories: Histories) -> dict[tuple[Page, Page], Teaser]:
    """For each listing and each post on it, the start of the post that the built listing has.

    A post with includes gets none, since all of it may be shown. Nor does one that git knows no
    edit to, since all its parts are equally old.
    """

    @cache
    def body(source: Prose) -> list[str]:
        return paragraphs(source.split(source.read())[1])

    @cache
    def opening(paragraph: str) -> set[tuple[str, ...]]:
        return _phrases(paragraph[:_OPENING])

    edited = {view for view, history in histories.items() if history.has_versions}
    teasers = {}
    for listing in (page for page in pages if page.shows and page.text):
        items = [i for i in listing.shows if len(i.views) == 1 and i.views[0] in edited]
        if not items:
            continue
        shown, shown_words = _phrases(listing.text), words(listing.text)
        for item in items:
            if isinstance(source := item.views[0], Prose):
                count = 0
                for number, paragraph in enumerate(body(source), 1):
                    if number > count + _MOST_PASSED_OVER + 1:
                        break
                    # One phrase may be chance. Of a very short paragraph, the words must do.
                    start = opening(paragraph)
                    is_short = len(start) < 2
                    if len(start & shown) >= 2 or (is_short and words(paragraph) <= shown_words):
                        count = number
                teasers[listing, item] = Teaser(
                    source.file, dialect=source.dialect, is_page=True, paragraphs=count
                )
    return teasers


def _phrases(text: str) -> set[tuple[str, ...]]:
    """Each run of four words in a text."""
    run = in_words(text)
    return set(zip(run, run[1:], run[2:], run[3:], strict=False))


def last_arrivals(
    pages: Collection[Page], histories: Histories, now: datetime, *, by_date: bool
) -> dict[Page, Dated]:
    """For each listing, the last arrival on it or on a page before it.

    An item arrives with the commit that added it, or at its publication date if that is later
    and counts, which `by_date` says.
    """
    items = {item for page in pages for item in page.shows}
    added = _added_after_import(items, histories)
    arrivals = {}
    for item in items:
        times = (added.get(item), item.published if by_date else None)
        reason = f"{item.url} arrived on it or ahead of it"
        arrivals[item] = newest_of(Dated(t, reason) for t in times if t and moment(t) <= now)

    last: dict[Page, Dated | None] = {}
    for page in pages:
        unsettled: list[Page] = []
        earlier: Page | None = page
        while earlier and earlier not in last:
            unsettled.append(earlier)
            earlier = earlier.previous
        latest = last[earlier] if earlier else None
        for each in reversed(unsettled):
            last[each] = latest = newest_of([latest, *map(arrivals.get, each.shows)])
    return {page: arrival for page, arrival in last.items() if arrival}


def _added_after_import(items: Collection[Page], histories: Histories) -> dict[Page, datetime]:
    """When each item's file was committed, unless it came with an import.

    An import is a day that more than doubled the items. It would give all listings one date.
    """
    created = {
        item: history.created
        for item in items
        if item.source and (history := histories.get(item.views[0])) and history.created
    }
    imports, known = set(), 0
    for day, count in sorted(Counter(when.date() for when in created.values()).items()):
        if count > known:
            imports.add(day)
        known += count
    return {item: when for item, when in created.items() if when.date() not in imports}
