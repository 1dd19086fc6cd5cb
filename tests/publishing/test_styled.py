"""The stylesheet for people who open a sitemap."""

import io
import shutil
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from sitemapsmith import ConfigError, Entry, write_sitemaps
from tests.support import BASE, pages, parse, run, serving, snapshot


@pytest.mark.parametrize("name", ["", "map.xml"])
def test_every_file_names_the_stylesheet_beside_it(tmp_path, name):
    (tmp_path / "sitemap.css").write_text("the user's own")
    run("write", "-", "-o", tmp_path / name, "--styled", stdin=BASE)
    for path in tmp_path.glob("*.xml"):
        link = parse(path).getprevious()
        assert link.get("type") == "text/css"
        assert "urlset" in (tmp_path / link.get("href")).read_text()
    assert (tmp_path / "sitemap.css").read_text() == "the user's own"
    before = snapshot(tmp_path)
    run("write", "-", "-o", tmp_path / name, "--styled", stdin=BASE)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("destination", "options"),
    [(io.BytesIO(), {}), ("urls.txt", {}), ("public", {"stylesheet": "mine.xsl"})],
)
def test_it_is_refused_where_it_would_do_nothing(tmp_path, monkeypatch, destination, options):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ConfigError, match="styled"):
        write_sitemaps(pages(1), destination, styled=True, **options)


# The top left corner of each element with a tag.
CORNERS = """tag => [...document.getElementsByTagName(tag)]
    .map(element => element.getBoundingClientRect()).map(box => [box.x, box.y])"""


@pytest.mark.service
def test_a_browser_shows_rows_and_columns(tmp_path):
    from playwright.sync_api import sync_playwright

    languages = {"en": BASE, "de": "/de"}
    rows = [
        Entry(BASE, lastmod="2026-05-01", images=["/a.jpg"], alternates=languages),
        Entry(BASE + "undated", priority=1),
        Entry(BASE + "x" * 300, lastmod="2026-05-02"),
    ]
    write_sitemaps(rows, tmp_path, styled=True)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(handler) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url + "sitemap-0.xml")

        def corners(*tags):
            return [corner for tag in tags for corner in page.evaluate(CORNERS, tag)]

        locs, lastmods = corners("loc"), corners("lastmod")
        assert len({x for x, _ in locs}) == len({x for x, _ in lastmods}) == 1
        assert [y for _, y in lastmods] == [locs[0][1], locs[2][1]]
        english, german, image = (y for _, y in corners("xhtml:link", "image:image"))
        assert locs[0][1] < english < german < image < locs[1][1]
        page.goto(url + "sitemap.xml")
        (loc_x, loc_y), (date_x, date_y) = corners("loc", "lastmod")
        assert loc_y == date_y
        assert loc_x < date_x
