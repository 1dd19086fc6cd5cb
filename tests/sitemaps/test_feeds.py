"""RSS and Atom are sitemaps, for every command."""

import io
import json

import pytest

from sitemapsmith import check_sitemap
from sitemapsmith.errors import FileError
from sitemapsmith.sitemaps.reader import SitemapReader
from tests.commands.check.samples import atom, counts, rss, save, url, urlset, website
from tests.support import BASE, dates, run

A = BASE + "a"
ATOM = 'xmlns="http://www.w3.org/2005/Atom"'


def read(text):
    return [(entry.loc, entry.lastmod) for entry in SitemapReader(io.BytesIO(text.encode()), "f")]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Thu, 05 Mar 2026 14:30:00 GMT", "2026-03-05T14:30:00Z"),
        ("5 Mar 26 14:30 EST", "2026-03-05T14:30:00-05:00"),
        ("Thu, 05 Mar 2026 14:30:00 -0000", "2026-03-05T14:30:00Z"),
        ("Thu, 05 Mar 2026 14:30:00 CEST", None),
        ("Thu, 35 Mar 2026 14:30:00 GMT", None),
        ("Mon, 01 Jan 0001 00:00:00 +0000", None),  # Hugo's "no date", and not the year 2001
        ("2026-03-05", None),
        ("", None),
    ],
)
def test_a_date_in_rss_becomes_a_w3c_date_or_stays_as_written(written, meant):
    assert read(rss(("a", written))) == [(A, meant or written)]


def test_an_item_is_a_page_if_it_has_a_link_or_a_permalink():
    items = [
        f"<link>\n{A}\n</link><guid>{BASE}?p=1</guid><atom:link href='{BASE}other'/>",
        f"<guid>{BASE}b</guid>",
        f"<guid isPermaLink='false'>{BASE}?p=3</guid>",
        "<guid>urn:uuid:4</guid>",
        "<description><![CDATA[<html><link>no</link>]]></description>",
    ]
    text = "".join(f"<item>{item}</item>" for item in items)
    channel = f"<channel><link>{BASE}</link><image><link>{BASE}</link></image>{text}</channel>"
    assert read(f'<rss xmlns:atom="urn:atom">{channel}</rss>') == [(A, ""), (BASE + "b", "")]


def test_an_atom_entry_has_its_alternate_link_and_the_date_of_its_last_change():
    entry = (
        '<link rel="edit" href="/edit"/><link href="a"/>'
        "<published>2020-01-01T00:00:00Z</published><updated>2026-01-01T00:00:00Z</updated>"
    )
    feed = f'<feed {ATOM} xml:base="{BASE}"><link href="/"/><entry>{entry}</entry></feed>'
    assert read(feed) == [(A, "2026-01-01T00:00:00Z")]


@pytest.mark.parametrize("feed", [rss, atom])
def test_a_long_feed_streams_whole_and_a_cut_one_is_an_error(feed):
    text = feed(*((n, "") for n in range(3_000)))
    entries = SitemapReader(io.BytesIO(text.encode()), "f")
    assert [(e.line, e.loc) for e in entries] == [(n + 2, f"{BASE}{n}") for n in range(3_000)]
    with pytest.raises(FileError, match="malformed"):
        read(text[:-20])


@pytest.mark.parametrize("text", ["<rss/>", "<rss><channel/><item><link>a</link></item></rss>"])
def test_items_are_never_lost_outside_the_channel(text):
    with pytest.raises(FileError, match="<channel>"):
        read(text)


def test_a_feed_in_robots_txt_passes_check_and_adds_only_its_new_pages_to_a_diff(tmp_path):
    with website() as site:
        files = {
            "robots.txt": f"Sitemap: {BASE}sitemap.xml\nSitemap: {BASE}feed\nSitemap: {BASE}a.atom",
            "sitemap.xml": urlset(url("a", lastmod="2020-01-01")),
            "feed": rss(("a", "Thu, 05 Mar 2020 14:30:00 GMT")),
            "a.atom": atom(("a", "2020-03-05T14:30:00Z"), ("b", "2020-03-06T14:30:00Z")),
        }
        site.files = {name: text.replace(BASE, site.url) for name, text in files.items()}
        result = check_sitemap(site.url, strict=True)
        assert (counts(result), result.urls) == ({}, 4)
        save(tmp_path, {"sitemap.xml": site.files["sitemap.xml"]})
        change = json.loads(run("diff", tmp_path, site.url).stdout)
        assert (change["change"], change["loc"]) == ("added", site.url + "b")


def test_write_takes_a_feed_and_says_what_it_took(tmp_path):
    save(tmp_path, {"feed": rss(("a", "Thu, 05 Mar 2020 14:30:00 EST"))})
    result = run("write", tmp_path / "feed", "-o", tmp_path / "out.xml")
    assert dates(tmp_path / "out.xml") == {A: "2020-03-05T14:30:00-05:00"}
    assert "only the link and the date" in result.stderr
