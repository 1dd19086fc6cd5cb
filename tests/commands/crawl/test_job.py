"""Publishing: the guards, the causes of an empty result, tracking, and the Python API."""

import asyncio
import os
import signal
import subprocess
import sys
import threading

import pytest

from sitemapsmith import ConfigError, PublishError, crawl_site, crawl_site_async
from tests.support import dates, locs, run, snapshot
from tests.web.server import answer, page, redirect

NOINDEX = '<meta name="robots" content="noindex">'


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"/robots.txt": answer("User-agent: *\nDisallow: /")}, "can pass --ignore-robots"),
        ({"/robots.txt": answer(status=503)}, "robots.txt cannot be read: 503"),
        ({"/": page(head=NOINDEX)}, "/: it is marked noindex"),
        ({"/": page("/a", x_robots_tag="noindex"), "/a": page(head=NOINDEX)}, "1 noindex, such"),
        ({"/": redirect("http://b.test/")}, "it redirects to http://b.test/, outside /"),
        ({"/": page(link="<https://b.test/>; rel=canonical")}, "--rewrite-to"),
        ({"/": redirect("/")}, "it redirects in a loop"),
        ({"/": answer(status=401)}, "401 Unauthorized; pass --auth"),
        ({"/": answer(status=500)}, "500 Internal Server Error"),
        ({"/": answer("{}", content_type="application/json")}, "neither a page nor a document"),
    ],
)
def test_an_empty_result_names_its_cause_even_with_force(site, crawl, tmp_path, answers, cause):
    site.update(answers)
    assert cause in crawl("--force", exit_code=1).stderr
    assert not (tmp_path / "public").exists()


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"/": page(text='<div id="app"></div><script src="app.js"></script>')}, "JavaScript"),
        ({"/robots.txt": answer("User-agent: *\nDisallow: /a")}, "/a: robots.txt disallows"),
        ({"/a": page(head=NOINDEX)}, "/a: it is marked noindex"),
        ({"/": page("https://www.b.test/a")}, "1 external, such as https://www.b.test/a"),
        ({"/": page()}, "has no links"),
    ],
)
def test_a_result_of_only_the_start_page_names_its_cause(site, crawl, answers, cause):
    site.update({"/": page("/a"), **answers})
    result = crawl()
    assert result.listed == ["/"]
    assert cause in result.stderr.partition("only one page")[2]


def test_a_selector_that_no_page_has_gets_a_warning(site, crawl):
    site.update({"/": page("a"), "/a": page(text="<p class=post>A</p>")})
    assert "matches nothing" not in crawl("--images", "--selector", ".post").stderr
    assert '".psot" matches nothing' in crawl("--images", "--selector", ".psot").stderr


def test_a_page_that_recovers_is_listed(site, crawl):
    site.update({"/": page("a"), "/a": [answer(status=503), answer(status=502), page()]})
    assert crawl().listed == ["/", "/a"]


@pytest.mark.parametrize("trouble", ["500", "timed out"])
def test_a_page_that_keeps_failing_keeps_the_old_files(site, crawl, tmp_path, trouble):
    site.update({"/": page("a", "b"), "*": page()})
    crawl()
    published, over = snapshot(tmp_path / "public"), threading.Event()
    site["/a"] = answer(status=500) if trouble == "500" else lambda _: over.wait(30) and None
    flags = ("--retries", 0, "--timeout", 0.5 if trouble == "timed out" else 30)

    result = crawl(*flags, exit_code=1)
    assert f"/a: {trouble}" in result.stderr
    assert result.classes["/a"] == "broken"
    assert snapshot(tmp_path / "public") == published
    assert crawl(*flags, "--force").listed == ["/", "/b"]
    over.set()


def test_a_failing_download_is_no_failure_unless_it_would_be_listed(site, crawl):
    site.update({"/": page("a.zip", "a.pdf"), "*": answer(status=500)})
    assert crawl().classes["/a.pdf"] == "broken"
    crawl("--documents", exit_code=1)


def test_a_site_that_went_down_is_not_asked_for_every_page(site, crawl):
    site.update({"/": page(*map(str, range(200))), "*": answer(status=503)})
    assert "stopped after 25 failures" in crawl("--retries", 0, exit_code=1).rows["/99"]["reason"]
    assert len(site.requests) < 50


@pytest.mark.parametrize("refusal", [answer(status=403), redirect("/login", 302)])
def test_a_crawl_that_is_turned_away_midway_needs_force(site, crawl, tmp_path, refusal):
    site.update({"/": page(*map(str, range(40))), "/login": page(head=NOINDEX), "*": page()})
    crawl()
    published = snapshot(tmp_path / "public")
    site.update({f"/{number}": refusal for number in range(21, 40)})
    assert "--force" in crawl(exit_code=1).stderr
    assert snapshot(tmp_path / "public") == published
    assert len(crawl("--force").listed) == 22


def test_another_tools_sitemap_counts_as_the_published_set(site, tmp_path):
    site["*"] = page("/a")
    urls = "".join(f"<url><loc>{site.url}{n}</loc></url>" for n in range(5))
    namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
    (tmp_path / "sitemap.xml").write_text(f'<urlset xmlns="{namespace}">{urls}</urlset>')
    with pytest.raises(PublishError) as refused:
        crawl_site(site.url, tmp_path)
    assert refused.value.code == "set-shrinks"


def test_a_dry_run_saves_only_the_inventory(site, crawl, tmp_path):
    site["*"] = page("/a")
    assert list(crawl("--dry-run", "--track", tmp_path / "track.txt").rows) == ["/", "/a"]
    assert [path.name for path in tmp_path.iterdir()] == ["inventory.csv"]


def test_the_inventory_replaces_no_unrelated_file(site, crawl, tmp_path):
    site["/"] = page()
    (tmp_path / "inventory.csv").write_text("url,sales\n")
    assert "holds something else" in crawl(exit_code=2).stderr
    assert (tmp_path / "inventory.csv").read_text() == "url,sales\n"


def test_a_busy_destination_shows_before_the_long_part(site, tmp_path):
    errors = []

    def second_run(_):
        errors.append(run("crawl", site.url, "-o", tmp_path, exit_code=1).stderr)

    site.update({"/": page("a"), "/a": second_run})
    crawl_site(site.url, tmp_path)
    assert "another run" in errors[0]
    assert site.paths.count("/a") == 1


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_saves_the_inventory_and_publishes_nothing(site, tmp_path):
    asked, over = threading.Event(), threading.Event()
    site.update({"/": page("a"), "/a": lambda _: asked.set() or (over.wait(30) and None)})
    flags = ("-o", "public", "--inventory", "urls.csv", "--track", "track.txt")
    # A shell starts background jobs, perhaps these tests, with SIGINT ignored.
    script = (
        "import signal, sitemapsmith.cli; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "sitemapsmith.cli.main()"
    )
    command = [sys.executable, "-c", script, "crawl", site.url, *flags]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert asked.wait(60)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Aborted!"
    over.set()
    assert process.returncode == 1
    assert [path.name for path in tmp_path.iterdir()] == ["urls.csv"]
    _, home, waiting = (tmp_path / "urls.csv").read_text().splitlines()
    assert home.startswith(f"{site.url},page,yes,200")
    assert waiting.endswith("the crawl stopped when it was interrupted")


def test_async_code_can_crawl_and_watch_the_progress(site, tmp_path):
    site["*"] = page("/a", "/b")
    seen = []
    job = crawl_site_async(site.url, tmp_path, progress=lambda *counts: seen.append(counts))
    result = asyncio.run(job)
    assert (result.urls, result.scope, result.stopped_early) == (3, site.url, None)
    assert len(locs(tmp_path / "sitemap.xml")) == 3
    assert seen == [(1, 2), (2, 1), (3, 0)]


def test_a_sitemap_on_standard_output_leaves_the_summary_to_standard_error(site, tmp_path):
    site["*"] = page("/a")
    result = run("crawl", site.url, "-o", "-")
    (tmp_path / "out.xml").write_text(result.stdout)
    assert list(dates(tmp_path / "out.xml")) == [site.url, site.url + "a"]
    assert "2 page" in result.stderr


@pytest.mark.parametrize(
    "options",
    [
        {"max_pages": 0},
        {"max_depth": -1},
        {"changefreq": "often"},
        {"rewrite_to": "example.com"},
        {"selector": "[["},
        {"base_url": "https://example.com/"},
    ],
)
def test_a_wrong_option_is_refused_before_any_request(site, tmp_path, options):
    with pytest.raises(ConfigError):
        crawl_site(site.url, tmp_path, **options)
    assert not site.requests


@pytest.fixture
def tracked(site, crawl, tmp_path, set_now):
    """Crawl with --track on a day in June 2026, and give each page's date."""
    site.update({"/": page("a", "b"), "/a": page(text="one"), "/b": page(text="two")})

    def tracked(day, *flags, **keywords):
        set_now(f"2026-06-{day:02}T00:00:00Z")
        result = crawl("--track", tmp_path / "track.txt", *flags, **keywords)
        return {url: entry.get("lastmod", "")[:10] for url, entry in result.entries.items()}

    return tracked


def test_tracking_moves_only_the_dates_of_pages_whose_content_changed(site, tracked):
    assert tracked(1) == {"/": "", "/a": "", "/b": ""}
    site["/a"] = page("new", text="edited")
    site["/b"] = page(
        text="two<nav>A new menu</nav>", last_modified="Fri, 01 May 2026 12:00:00 GMT"
    )
    site["/new"] = page()
    changed = {"/": "", "/a": "2026-06-02", "/b": "", "/new": "2026-06-02"}
    assert tracked(2) == changed
    assert tracked(3) == changed


def test_a_changed_page_takes_its_header_and_the_authors_date_always_wins(site, tracked):
    tracked(1)
    site["/a"] = page(text="edited", last_modified="Fri, 01 May 2026 12:00:00 GMT")
    site["/b"] = page(text="two", head='<meta property="og:updated_time" content="2020-01-02">')
    assert tracked(2) == {"/": "", "/a": "2026-05-01", "/b": "2020-01-02"}


def test_an_incomplete_crawl_forgets_nothing_and_a_complete_one_does(site, tracked, tmp_path):
    tracked(1)
    stored = (tmp_path / "track.txt").read_text()
    tracked(2, "--max-pages", 2)
    site["/b"] = answer(status=500)
    tracked(3, "--force")
    assert (tmp_path / "track.txt").read_text() == stored
    del site["/b"]
    tracked(4)
    assert "/b " not in (tmp_path / "track.txt").read_text()


def test_a_crawl_that_publishes_nothing_tracks_nothing(site, tracked, tmp_path):
    site["/b"] = answer(status=500)
    tracked(1, exit_code=1)
    assert not (tmp_path / "track.txt").exists()


def test_the_track_file_serves_at_another_address(site, other_site, tracked):
    other_site.update(site)
    tracked(1)
    assert set(tracked(2, "--force", start=other_site.url).values()) == {""}


def test_a_damaged_track_file_stops_the_crawl_at_its_start(site, tracked, tmp_path):
    (tmp_path / "track.txt").write_text("<<<<<<< HEAD\n")
    assert tracked(1, exit_code=1) == {}
    assert "/a" not in site.paths
