"""Stream a shop's million URLs into sitemaps. Usage: million_urls.py FOLDER [COUNT]."""

import sys
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from sitemapsmith import Entry, write_sitemaps

OPENING_DAY = datetime(2024, 1, 1, tzinfo=UTC)


def catalogue(count: int) -> Iterator[Entry]:
    """Stands in for a database cursor: a page was added every minute, one in ten a review."""
    for number in range(count):
        section = "products" if number % 10 else "reviews"
        added = OPENING_DAY + timedelta(minutes=number)
        yield Entry(f"/{section}/{number}", lastmod=added, section=section)


if __name__ == "__main__":
    count = int(sys.argv[2]) if sys.argv[2:] else 1_000_000
    result = write_sitemaps(
        catalogue(count), sys.argv[1], base_url="https://shop.example/", gzip=True
    )
    for file in result.files:
        print(f"{file.name:28}{file.urls:>7,}  {file.lastmod}")
