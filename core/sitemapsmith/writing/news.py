"""Until check and sync have switched to `Clock`."""

from typing import Any

from sitemapsmith.entry import Extensions, News
from sitemapsmith.writing.clock import Clock


class NewsClock(Clock):  # noqa: D101
    def is_stale(self, news: Any) -> bool:  # noqa: D102
        is_record = isinstance(news, News)
        return super().is_stale({"publication_date": news.publication_date} if is_record else news)


def without_news(extensions: Extensions) -> Extensions | None:  # noqa: D103
    rest = extensions._replace(news=None)
    return rest if any(rest) else None
