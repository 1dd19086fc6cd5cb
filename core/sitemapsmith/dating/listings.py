"""What a listing shows of its posts, and when they arrived on it.

A post that arrives changes the page of a listing that it lands on, and each later page, onto
which it pushes another post.
"""

import re
from collections import Counter
from collections.abc import Collection
from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.history import Histories
from sitemapsmith.dating.views import Prose, Teaser, paragraphs
from sitemapsmith.pages.page import Page

_WORD = re.compile(r"[^\W_]+")
_PHRASE = 4  # this many words in a row tell that a paragraph is on a listing
_MOST_PASSED_OVER = 3  # paragraphs in a row, such as images, before a teaser is taken to have ended


class Arrival(NamedTuple):
    """When an item joined its listings."""

    when: date
    item: Page


def find_teasers(pages: Collection[Page]) -> dict[tuple[Page, Page], Teaser]:
    """For each listing and each post on it, the start of the post that the built listing has.

    A post with includes gets none, since all of it may be shown.
    """

    @cache
    def phrases(source: Prose) -> list[list[str]]:
        """The first few phrases of each paragraph."""
        _, body = source.split(source.read())
        texts = (_WORD.findall(paragraph.lower()) for paragraph in paragraphs(body))
        starts = range(0, 5 * _PHRASE, _PHRASE)
        return [
            [" ".join(text[at : at + _PHRASE]) for at in starts if not at or text[at + _PHRASE :]]
            for text in texts
        ]

    teasers = {}
    for listing in pages:
        shown = " ".join(_WORD.findall(listing.text.lower())) if listing.shows else ""
        for item in listing.shows if shown else ():
            if len(item.views) == 1 and isinstance(source := item.views[0], Prose):
                count = 0
                for number, its_phrases in enumerate(phrases(source), 1):
                    if number > count + _MOST_PASSED_OVER + 1:
                        break
                    if any(phrase and phrase in shown for phrase in its_phrases):
                        count = number
                teasers[listing, item] = Teaser(
                    source.file, dialect=source.dialect, is_page=True, paragraphs=count
                )
    return teasers


def last_arrivals(
    pages: Collection[Page], histories: Histories, now: datetime, *, by_date: bool
) -> dict[Page, Arrival]:
    """For each listing, the last arrival on it or on a page before it.

    An item arrives with the commit that added it, or at its publication date if that is later
    and counts, which `by_date` says.
    """
    items = {item for page in pages for item in page.shows}
    added = _added_after_import(items, histories)
    arrivals: dict[Page, Arrival | None] = {}
    for item in items:
        times = (added.get(item), item.published if by_date else None)
        arrivals[item] = _latest(*(Arrival(t, item) for t in times if t and moment(t) <= now))

    last: dict[Page, Arrival | None] = {}
    for page in pages:
        unsettled: list[Page] = []
        earlier: Page | None = page
        while earlier and earlier not in last:
            unsettled.append(earlier)
            earlier = earlier.previous
        latest = last[earlier] if earlier else None
        for each in reversed(unsettled):
            last[each] = latest = _latest(latest, *(arrivals.get(item) for item in each.shows))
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


def _latest(*arrivals: Arrival | None) -> Arrival | None:
    return max(filter(None, arrivals), key=lambda arrival: moment(arrival.when), default=None)
