"""Every URL found, and what became of it, as CSV."""

import codecs
import csv
import re
from collections.abc import Iterator
from typing import IO

from sitemapsmith.commands.crawl.comparison import Comparison
from sitemapsmith.commands.crawl.crawler import Crawler
from sitemapsmith.commands.crawl.frontier import by_rank

START = b"url,class,"

_COLUMNS = ("url", "class", "listed", "status", "depth", "referrer", "reason")
_ORPHAN = ("orphan", "no", "", "", "", "it is in the sitemap, but linked from nowhere", "orphan")
# Every cell starts with our own text, but where ";" is the separator a URL can start another.
# Percent-encoding the sign leaves a URL that still works.
_FORMULA = re.compile(r"(?<=;)[=+@-]")


def write_inventory(file: IO[bytes], crawler: Crawler, compared: Comparison | None) -> None:
    """A row for each URL, by depth and then by URL. A comparison adds a column, and its orphans."""
    writer = csv.writer(codecs.getwriter("utf-8")(file))
    for row in _rows(crawler, compared):
        writer.writerow(_FORMULA.sub(lambda sign: f"%{ord(sign[0]):X}", str(cell)) for cell in row)


def _rows(crawler: Crawler, compared: Comparison | None) -> Iterator[tuple[object, ...]]:
    yield (*_COLUMNS, "comparison") if compared else _COLUMNS
    unlisted = set(compared.unlisted if compared else ())
    for found in sorted(crawler.frontier, key=by_rank):
        listed = "yes" if found in crawler.shortlist.members else "no"
        _, depth, _, referrer = found.way
        reason = (
            "it is indexable, but not in the sitemap" if found.url in unlisted else found.reason
        )
        row = (found.url, found.kind, listed, found.status or "", depth, referrer, reason)
        yield (*row, "unlisted" if found.url in unlisted else "") if compared else row
    for url in compared.orphans if compared else ():
        yield url, *_ORPHAN
