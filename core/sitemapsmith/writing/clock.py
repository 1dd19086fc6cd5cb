"""What depends on the time of a run: dates that cannot be true, old news and expired videos."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from itertools import chain
from typing import Any

from sitemapsmith.cleaning.dates import PLACEHOLDERS, instant, now, w3c
from sitemapsmith.entry import Records
from sitemapsmith.protocol import EARLIEST_DATE

_NEWS_LIFE = timedelta(hours=48)
_DAY = timedelta(days=1)
_WIDEST_OFFSET = timedelta(hours=14)


class Clock:
    """Judges all entries of a run by one moment, that of its creation."""

    def __init__(self, *, expire_news: bool = True) -> None:
        self._expire_news = expire_news
        self._now = now()
        self._news_cutoff = self._now - _NEWS_LIFE
        # A date whose text lies between these two could be true, whatever its zone.
        self._plausible = "1970-01-02", w3c(self._now + _DAY - _WIDEST_OFFSET)

    def is_stale(self, news: Mapping[str, Any]) -> bool:
        """Whether a checked article is over 48 hours old. One with only a day ages from its end."""
        published = news["publication_date"]
        cutoff = self._news_cutoff if "T" in published else self._news_cutoff - _DAY
        return instant(published) < cutoff

    def has_expired(self, video: Mapping[str, Any]) -> bool:
        """Whether a video's checked expiry has passed. One with only a day lasts to its end."""
        if not (expiry := video.get("expiration_date")):
            return False
        return instant(expiry if "T" in expiry else f"{expiry}T23:59:59Z") < self._now

    def with_true_dates(self, records: Records, undated: Callable[[str, str], None]) -> Records:
        """The records without placeholders and false dates. `undated` hears of the false ones."""
        first, last = self._plausible
        oldest = min(filter(None, records.lastmods), default=first)
        if oldest >= first and max(records.lastmods, default="") < last:
            return records
        lastmods = list(records.lastmods)
        for place, lastmod in enumerate(lastmods):
            if not lastmod or first <= lastmod < last:
                continue
            if lastmod in PLACEHOLDERS:
                lastmods[place] = ""
            elif lastmod < EARLIEST_DATE or instant(lastmod) - self._now > _DAY:
                undated(records.locs[place], lastmod)
                lastmods[place] = ""
        return records._replace(lastmods=lastmods)

    def unexpired(self, records: Records) -> Records:
        """The records without stale articles and expired videos."""
        if self._expire_news and any(map(self.is_stale, filter(None, records.news))):
            news = [None if not one or self.is_stale(one) else one for one in records.news]
            records = records._replace(news=news)
        if any(map(self.has_expired, chain.from_iterable(filter(None, records.videos)))):
            videos = [[v for v in some if not self.has_expired(v)] for some in records.videos]
            records = records._replace(videos=videos)
        return records
