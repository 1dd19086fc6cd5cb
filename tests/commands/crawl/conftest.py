import csv
from types import SimpleNamespace

import pytest

from tests.support import all_entries, run
from tests.web.conftest import loopback_and_no_backoff, other_site, site  # noqa: F401


@pytest.fixture
def crawl(site, tmp_path):  # noqa: F811
    """Run the command on `site`. In what it gives back, the site's own URLs are only paths."""

    def short(url):
        return url.replace(site.url, "/")

    def crawl(*flags, start=None, exit_code=0):
        index, inventory = tmp_path / "public" / "sitemap.xml", tmp_path / "inventory.csv"
        arguments = (start or site.url, "-o", index.parent, "--inventory", inventory, *flags)
        result = run("crawl", *arguments, exit_code=exit_code)
        entries = {short(e["loc"]): e for e in all_entries(index)} if index.exists() else {}
        lines = inventory.read_text("utf-8").splitlines() if inventory.exists() else []
        rows = {row["url"]: row for row in csv.DictReader(map(short, lines))}
        return SimpleNamespace(
            listed=list(entries),
            entries=entries,
            rows=rows,
            classes={url: row["class"] for url, row in rows.items()},
            stdout=result.stdout,
            stderr=short(result.stderr),
        )

    return crawl
