"""What depends on the time of a run: dates that cannot be true, old news and expired videos."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from operator import itemgetter
from typing import Any

from sitemapsmith.cleaning.dates import instant, now, w3c
from sitemapsmith.entry import Extensions, Record

_NEWS_LIFE = timedelta(hours=48)
_DAY = timedelta(days=1)
_EARLIEST = "1970-01-01T00:00:01"  # Google takes no earlier date
_lastmod, _extensions = itemgetter(1), itemgetter(5)


class Clock:
    """Judges all entries of a run by one moment, that of its creation."""

    def __init__(self, *, expire_news: bool = True) -> None:
        self._expire_news = expire_news
        self._now = now()
        self._today = w3c(self._now.date())
        self._news_cutoff = self._now - _NEWS_LIFE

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

    def up_to_date(self, records: list[Record], undated: Callable[[Record], None]) -> list[Record]:
        """The records without false dates and expired parts. `undated` hears of each false date."""
        lastmods = list(filter(None, map(_lastmod, records)))
        if lastmods and not (min(lastmods) >= _EARLIEST and max(lastmods) < self._today):
            records = [self._with_true_date(record, undated) for record in records]
        if any(more.news or more.videos for more in filter(None, map(_extensions, records))):
            records = [(*record[:5], record[5] and self.unexpired(record[5])) for record in records]
        return records

    def unexpired(self, extensions: Extensions) -> Extensions | None:
        """Extensions without a stale article or expired videos. The same object if all stay."""
        if extensions.news and self._expire_news and self.is_stale(extensions.news):
            extensions = extensions._replace(news=None)
        if extensions.videos and any(map(self.has_expired, extensions.videos)):
            videos = [video for video in extensions.videos if not self.has_expired(video)]
            extensions = extensions._replace(videos=videos)
        return extensions if any(extensions) else None

    def _with_true_date(self, record: Record, undated: Callable[[Record], None]) -> Record:
        lastmod = record[1]
        is_ahead = lastmod >= self._today and instant(lastmod) - self._now > _DAY
        if is_ahead or "" < lastmod < _EARLIEST:
            undated(record)
            return (record[0], "", *record[2:])
        return record
