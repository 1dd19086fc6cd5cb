"""Merges the records that have the same URL."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import TypeAlias, TypeVar

from sitemapsmith.cleaning.dates import instant
from sitemapsmith.cleaning.extensions import Drop, refuse
from sitemapsmith.entry import Record, Records
from sitemapsmith.errors import EntryError
from sitemapsmith.protocol import MAX_IMAGES

T = TypeVar("T")
Merge: TypeAlias = Callable[[Sequence[Record]], Record]


def merged(records: Sequence[Record], drop: Drop = refuse, *, last_wins: bool = False) -> Record:
    """One record with the newest date and all the images, videos and links of a URL's records.

    None of those depends on the records' order, which a query may change from night to night.
    A record with a news article gives the section. Otherwise the first record wins, or the last.
    Images past the limit are left out, and the error goes to `drop`.
    """
    columns = zip(*(records[::-1] if last_wins else records), strict=True)
    locs, lastmods, changefreqs, priorities, sections, images, videos, news, alternates = columns
    lastmod = max(sorted(set(lastmods) - {""}), key=instant, default="")
    with_news = news.index(next(filter(None, news), None))
    urls = _union(images, str)
    if len(urls) > MAX_IMAGES:
        problem = f"its rows have {len(urls):,} images; list at most {MAX_IMAGES:,}"
        drop(EntryError("image-count", problem, locs[0]))
    links = dict(_union([links.items() for links in alternates if links], itemgetter(0)))
    extensions = urls[:MAX_IMAGES], _union(videos, repr), news[with_news], links
    return locs[0], lastmod, changefreqs[0], priorities[0], sections[with_news], *extensions


def _union(groups: Iterable[Collection[T]], key: Callable[[T], str]) -> list[T]:
    """The first item for each key, sorted. If all the groups are the same, their order stays."""
    lists = list(map(list, filter(None, groups)))
    if not lists or lists.count(lists[0]) == len(lists):
        return lists[0] if lists else []
    by_key: dict[str, T] = {}
    for item in chain.from_iterable(lists):
        by_key.setdefault(key(item), item)
    return list(map(by_key.__getitem__, sorted(by_key)))


def without_repeats(records: Records, merge: Merge) -> Records:
    """A batch in which each URL's records are merged, in the place of its first."""
    if len(set(records.locs)) == len(records.locs):
        return records
    by_loc = grouped(records.locs, records.rows())
    return Records.of(merge(same) if len(same) > 1 else same[0] for same in by_loc.values())


def grouped(keys: Iterable[str], rows: Iterable[T]) -> dict[str, list[T]]:
    """The rows for each key, given one key for each row."""
    groups = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        groups[key].append(row)
    return groups
