"""What a listing shows of its posts, and when they arrived on it.

A post that arrives changes the page of a listing that it lands on, and each later page, onto
which it pushes another post.
"""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from functools import cache

from sitemapsmith.dating.file_dates import Finding, moment, newest_of
from sitemapsmith.dating.history import Histories
from sitemapsmith.dating.views import Prose, Teaser, in_words, paragraphs, words
from sitemapsmith.pages.content import rough_text
from sitemapsmith.pages.page import Page, View

_OPENING = 200  # characters of a paragraph, which tell whether a listing shows it
_MOST_PASSED_OVER = 3  # paragraphs in a row, such as images, before a teaser is taken to have ended


def find_teasers(pages: Collection[Page], histories: Histories) -> dict[tuple[Page, Page], Teaser]:
    """For each listing and each post on it, the start of the post that the built listing has.

    A post with includes gets none, since all of it may be shown. Nor does one that git knows no
    edit to, since all its parts are equally old.
    """
    parts = cache(lambda post: post.split(post.read()))
    body = cache(lambda post: paragraphs(parts(post)[1]))
    opening = cache(lambda paragraph: _phrases(in_words(paragraph[:_OPENING])))
    edited = {view.file for view, history in histories.items() if history.has_versions}
    teasers = {}
    for listing in pages:
        items = [item for item in listing.shows if len(item.views) == 1 and item.source in edited]
        run = in_words(rough_text(View(listing.file).read())) if items and listing.file else []
        known, shown = {*run, *in_words(listing.url)}, " ".join(run)
        for item in items:
            if isinstance(post := item.views[0], Prose):
                count = 0
                for number, paragraph in enumerate(body(post), 1):
                    if number > count + _MOST_PASSED_OVER + 1:
                        break
                    phrases = filter(known.issuperset, opening(paragraph))  # which spares searches
                    if any(" ".join(phrase) in shown for phrase in phrases):
                        count = number
                tags = words(" ".join(parts(post)[0].get("tags", ())))
                has_tags = not tags or not tags.isdisjoint(known)
                teasers[listing, item] = Teaser(
                    post.file, dialect=post.dialect, paragraphs=count, has_tags=has_tags
                )
    return teasers


def _phrases(run: list[str]) -> list[list[str]]:
    """Some runs of five words, which a listing would not have by chance, or all of a few words."""
    return [run[start : start + 5] for start in range(0, max(len(run) - 4, 1), 2)]


def last_arrivals(
    pages: Collection[Page], histories: Histories, now: datetime, *, by_date: bool
) -> dict[Page, Finding]:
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
        arrivals[item] = newest_of(Finding(t, reason) for t in times if t and moment(t) <= now)

    last: dict[Page, Finding] = {}
    for page in (page for page in pages if page.shows):
        unsettled = [page]
        while (previous := unsettled[-1].previous) and previous not in last:
            unsettled.append(previous)
        for each in reversed(unsettled):
            earlier = [last[each.previous]] if each.previous else []
            last[each] = newest_of([*earlier, *filter(None, map(arrivals.get, each.shows))])
    return last


def _added_after_import(items: Collection[Page], histories: Histories) -> dict[Page, datetime]:
    """When each item's file was committed, unless it came with an import.

    An import is a day that more than doubled the items. It would give all listings one date.
    """
    known = ((item, histories.get(item.views[0])) for item in items if item.source)
    created = {item: history.created for item, history in known if history and history.created}
    imports, total = set(), 0
    for day, count in sorted(Counter(when.date() for when in created.values()).items()):
        if count > total:
            imports.add(day)
        total += count
    return {item: when for item, when in created.items() if when.date() not in imports}
