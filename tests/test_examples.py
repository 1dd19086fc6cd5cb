import subprocess
import sys

from tests.support import ROOT, dates, shard_dates

FORUM = "https://forum.example/"


def test_the_forum_answers_from_the_database_and_keeps_files_current(tmp_path, set_now):
    from example_sites.flask_forum.app import create_app

    app = create_app(str(tmp_path))
    browser, cron = app.test_client(), app.test_cli_runner()

    def download(name):
        with browser.get(f"/{name}") as response:
            assert response.mimetype in ("application/xml", "text/xml")
            (tmp_path / name).write_bytes(response.data)
        return tmp_path / name

    assert cron.invoke(args="sitemap").output == "0 added, 0 changed, 0 removed.\n"
    page = browser.post("/posts", data={"title": "<Hi>", "body": "All"}, follow_redirects=True)
    assert "&lt;Hi&gt;" in page.text
    live = dates(download("sitemap.xml"))
    assert list(live) == [FORUM + path for path in ("", "posts", "search", "posts/1")]
    assert all(browser.get(url).status_code == 200 for url in live)

    set_now("2099-01-01T00:00Z")
    assert cron.invoke(args="sitemap").output == "1 added, 0 changed, 0 removed.\n"
    assert shard_dates(download("sitemap_index.xml")) == {
        "sitemap-posts-0.xml": live[FORUM + "posts/1"],
        "sitemap-base.xml": "2099-01-01T00:00:00Z",
    }
    base = list(dates(download("sitemap-base.xml")).values())
    assert base == ["2026-01-15", "2099-01-01T00:00:00Z", "2099-01-01T00:00:00Z"]


def test_the_streaming_script_gives_shards_with_their_own_dates(tmp_path):
    script = ROOT / "example_sites/million_urls.py"
    subprocess.run([sys.executable, script, tmp_path, "60000"], check=True, capture_output=True)
    assert shard_dates(tmp_path / "sitemap.xml") == {
        "sitemap-products-0.xml.gz": "2024-02-08T13:55:00Z",
        "sitemap-products-1.xml.gz": "2024-02-11T15:59:00Z",
        "sitemap-reviews-0.xml.gz": "2024-02-11T15:50:00Z",
    }
