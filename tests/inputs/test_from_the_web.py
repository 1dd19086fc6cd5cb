"""A URL as the input of `write` and `sync`."""

from http.server import BaseHTTPRequestHandler

import pytest

from sitemapsmith import read_files
from tests.commands.check.samples import index, shard, url, urlset
from tests.support import BASE, all_entries, locs, run, serving, snapshot

FEEDS = {
    "/rss": f"""<rss version="2.0"><channel><link>{BASE}</link><item><link>{BASE}a</link>
        <pubDate>Thu, 05 Mar 2026 14:30:00 GMT</pubDate></item></channel></rss>""",
    "/atom": f"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="{BASE}a"/>
        <updated>2026-03-05T14:30:00Z</updated></entry></feed>""",
}


@pytest.fixture
def site():
    """The URL of a site that wants a key, and its files by path."""
    files = {**FEEDS, "/a.xml": urlset(url("a")), "/b.xml": urlset(url("b"))}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found = self.headers["Key"] == "secret" and self.path in files
            self.send_response(200 if found else 404)
            self.end_headers()
            self.wfile.write(files[self.path].encode() if found else b"")

        def log_message(self, *_):
            pass

    with serving(Handler) as home:
        files["/sitemap.xml"] = index(shard("a.xml", base=home), shard("b.xml", base=home))
        yield home, files


def test_sync_mirrors_a_set_and_keeps_it_when_a_shard_is_missing(site, tmp_path):
    home, files = site
    flags = ["--header", "Key: secret", "-o", tmp_path / "public", "--ledger", tmp_path / "l.db"]
    run("sync", home + "sitemap.xml", *flags)
    assert locs(tmp_path / "public/sitemap.xml") == [BASE + "a", BASE + "b"]

    before = snapshot(tmp_path / "public")
    del files["/b.xml"]
    assert "b.xml" in run("sync", home + "sitemap.xml", *flags, exit_code=1).stderr
    assert snapshot(tmp_path / "public") == before


@pytest.mark.parametrize("path", FEEDS)
def test_a_feed_is_an_input_from_the_web_or_a_pipe(site, tmp_path, path):
    run("write", site[0] + path[1:], "--header", "Key: secret", "-o", tmp_path / "web")
    run("write", "-", "-o", tmp_path / "pipe", stdin=FEEDS[path])
    for folder in ("web", "pipe"):
        assert all_entries(tmp_path / folder / "sitemap.xml") == [
            {"loc": BASE + "a", "lastmod": "2026-03-05T14:30:00Z"}
        ]


def test_a_site_or_a_folder_stands_for_its_sitemaps(site, tmp_path):
    run("write", site[0], "--header", "Key: secret", "-o", tmp_path)
    assert [entry.loc for entry in read_files(tmp_path)] == [BASE + "a", BASE + "b"]


def test_a_token_that_the_sitemap_repeats_is_not_published(site, tmp_path):
    home, files = site
    files["/s.xml?key=Zx81kQp0Lm"] = urlset(url("a"), url("b?key=Zx81kQp0Lm"))
    flags = ["--header", "Key: secret", "-o", tmp_path / "public", "--rejects", tmp_path / "bad"]
    result = run("write", f"{home}s.xml?key=Zx81kQp0Lm", *flags)
    assert locs(tmp_path / "public/sitemap.xml") == [BASE + "a"]
    assert "Zx81kQp0Lm" not in result.output + (tmp_path / "bad").read_text()
