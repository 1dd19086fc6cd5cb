"""A later crawl asks only for changes, and a broken one goes on where it stopped."""

import os
import sqlite3
import subprocess
import sys
import threading
import zlib
from contextlib import closing
from dataclasses import replace

import pytest

from sitemapsmith import crawl_site
from tests.support import contents, run
from tests.web.server import answer, page, redirect

MAY_DAY = "Fri, 01 May 2026 12:00:00 GMT"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache.db"


@pytest.fixture
def shop(site):
    """A site with one of everything that a crawl must remember."""
    site["/"] = page("a", "b/", "b", "old", "gone", "z", "m.pdf", text='<img src="i.png">')
    site["/a"] = page("hidden", "copy", last_modified=MAY_DAY)
    site["/b"] = site["/b/"] = page("/last", text="twins")
    site["/old"] = redirect("/new")
    site["/hidden"] = page(x_robots_tag="noindex")
    site["/copy"] = page(link="</a>; rel=canonical")
    site["/m.pdf"] = answer("%PDF", content_type="application/pdf", last_modified=MAY_DAY)
    site["/z"] = answer(page("中").body.encode("gbk"), content_type="text/html; charset=GBK")
    site["/new"] = site["/last"] = site["/%E4%B8%AD"] = page()


def conditional(reply, validator, condition, **headers):
    def respond(request):
        unchanged = request.headers[condition] == reply.headers[validator]
        return answer(status=304, **headers) if unchanged else reply

    return respond


def test_a_later_crawl_asks_whether_each_page_has_changed(site, crawl, cache):
    site["/"] = conditional(page("a", "b", etag='"1"'), "etag", "If-None-Match")
    site["/a"] = conditional(page(last_modified=MAY_DAY), "last-modified", "If-Modified-Since")
    site["/b"] = conditional(page(etag='"1"'), "etag", "If-None-Match")
    first = crawl("--cache", cache)
    site.requests.clear()
    site["/b"] = conditional(page("c", etag='"2"'), "etag", "If-None-Match")
    site["/c"] = page()

    second = crawl("--cache", cache)
    assert second.listed == ["/", "/a", "/b", "/c"]
    assert second.entries["/a"] == first.entries["/a"]
    asked = {request.path: request.headers for request in site.requests}
    assert (asked["/"]["If-None-Match"], asked["/a"]["If-Modified-Since"]) == ('"1"', MAY_DAY)


def test_a_304_can_bring_a_new_directive(site, crawl, cache):
    site["/"] = page("a")
    site["/a"] = page(etag="1")
    assert crawl("--cache", cache).listed == ["/", "/a"]
    hidden = {"x_robots_tag": "noindex"}
    site["/a"] = conditional(page(etag="1", **hidden), "etag", "If-None-Match", **hidden)
    assert crawl("--cache", cache).listed == ["/"]


@pytest.mark.parametrize("header", [{"x_robots_tag": "noindex"}, {"link": "</>; rel=canonical"}])
def test_a_page_is_listed_again_once_a_header_no_longer_hides_it(site, crawl, cache, header):
    site.update({"/": page("a"), "/a": page(etag="1", **header)})
    assert crawl("--cache", cache).listed == ["/"]
    site["/a"] = conditional(page(etag="1"), "etag", "If-None-Match")
    assert crawl("--cache", cache).listed == ["/", "/a"]


def test_a_date_that_only_echoed_the_request_does_not_come_true_in_the_cache(site, crawl, cache):
    echo = page(etag="1", last_modified=MAY_DAY, date=MAY_DAY)
    site["/"] = conditional(echo, "etag", "If-None-Match")
    crawl("--cache", cache)
    assert "lastmod" not in crawl("--cache", cache).entries["/"]


@pytest.mark.usefixtures("shop")
@pytest.mark.parametrize("stop", ["failure", "--max-pages", "--max-depth"])
def test_a_resumed_crawl_asks_for_nothing_twice_and_gives_the_same(
    site, crawl, cache, tmp_path, stop
):
    flags = ("--documents", "--images", "--retries", 0)
    unbroken, files = crawl(*flags), contents(tmp_path / "public")
    site.requests.clear()
    if stop == "failure":
        site["/new"] = [answer(status=503), page()]
        crawl(*flags, "--cache", cache, exit_code=1)
    else:
        crawl(*flags, "--cache", cache, "--force", stop, 1)
    had = set(site.paths) - {"/robots.txt", "/new"}
    site.requests.clear()

    assert crawl(*flags, "--cache", cache, "--resume").rows == unbroken.rows
    assert contents(tmp_path / "public")["sitemap-0.xml"] == files["sitemap-0.xml"]
    assert "/" in had
    assert had.isdisjoint(site.paths)


def test_a_killed_crawl_keeps_every_answer_that_it_had(site, crawl, cache):
    asked, over = threading.Event(), threading.Event()
    site.update({"/": page("a"), "/a": page("b")})
    site["/b"] = [lambda _: asked.set() or (over.wait(30) and None), page()]
    command = [sys.executable, "-m", "sitemapsmith", "crawl", site.url, "-o", "-", "--cache", cache]
    with subprocess.Popen(command) as process:
        assert asked.wait(60)
        process.kill()
    over.set()
    site.requests.clear()
    assert crawl("--cache", cache, "--resume").listed == ["/", "/a", "/b"]
    assert site.paths == ["/robots.txt", "/b"]


def test_after_a_finished_crawl_resume_starts_a_new_one(site, crawl, cache):
    site.update({"/": page("a"), "*": page()})
    crawl("--cache", cache, "--resume")
    site["/"] = page("b")
    assert crawl("--cache", cache, "--resume").listed == ["/", "/b"]
    assert f"{site.url}a".encode() not in stored(cache)


def test_without_resume_an_unfinished_crawl_is_asked_again(site, crawl, cache):
    site.update({"/": page("a"), "*": page()})
    crawl("--cache", cache, "--max-pages", 1)
    site["/"] = page("b")
    assert crawl("--cache", cache).listed == ["/", "/b"]


def test_resuming_up_to_the_same_limit_warns_that_nothing_is_new(site, crawl, cache):
    site.update({"/": page("a"), "*": page()})
    flags = ("--cache", cache, "--resume", "--max-depth", 0)
    assert "no page was requested" not in crawl(*flags).stderr
    assert "no page was requested" in crawl(*flags).stderr


def test_a_job_that_always_resumes_recovers_from_a_bad_day(site, crawl, cache):
    site["/"] = page(x_robots_tag="noindex")
    crawl("--cache", cache, "--resume", exit_code=1)
    site["/"] = page()
    crawl("--cache", cache, "--resume", exit_code=1)
    assert crawl("--cache", cache, "--resume").listed == ["/"]


def test_a_refusal_is_asked_again_with_the_right_password(site, crawl, cache):
    site["/"] = lambda request: page() if request.headers["Authorization"] else answer(status=401)
    crawl("--cache", cache, exit_code=1)
    assert crawl("--cache", cache, "--resume", "--auth", "a:b").listed == ["/"]


def stored(cache):
    with closing(sqlite3.connect(cache)) as db:
        rows = db.execute("SELECT url, answer FROM answers").fetchall()
    return b"".join(text.encode() + zlib.decompress(body) for text, body in rows)


def test_the_file_holds_no_credentials(site, crawl, cache):
    site["/"] = page("me", set_cookie="session=the-servers-secret")
    site["/me"] = lambda request: page(f"/?of={request.headers['X-Token']}")
    crawl("--cache", cache, "--auth", "user:secret", "--header", "X-Token: secret-token-1")
    everything = stored(cache) + cache.read_bytes()
    assert f'"links": ["{site.url}me"]'.encode() in everything
    assert b"secret" not in everything
    assert b"dXNlcjpzZWNyZXQ" not in everything
    assert os.name == "nt" or cache.stat().st_mode & 0o077 == 0


@pytest.mark.usefixtures("shop")
def test_a_crawl_of_unchanged_pages_parses_none_and_gives_the_same(
    site, crawl, cache, tmp_path, monkeypatch
):
    dated = '<meta property="article:modified_time" content="2020-01-02T03:04:05+06:00">'
    site["/last"] = page("/de", head=f'{dated}<link rel="alternate" hreflang="de" href="/de">')
    site["/de"] = page(head='<meta name="robots" content="nofollow"><base href="/b/">')
    del site["/hidden"], site["/copy"]  # their headers have them requested in full
    for path, reply in site.items():
        site[path] = conditional(
            replace(reply, headers={**reply.headers, "etag": "1"}), "etag", "If-None-Match"
        )
    flags = ("--cache", cache, "--documents", "--images", "--track", tmp_path / "track.txt")
    first, files = crawl(*flags), contents(tmp_path / "public")
    monkeypatch.setattr("sitemapsmith.commands.crawl.answers.Html", None)
    assert crawl(*flags).rows == first.rows
    assert contents(tmp_path / "public") == files
    assert first.entries["/last"]["lastmod"].startswith("2020-01-0")


def test_options_that_read_more_of_a_page_are_not_served_from_the_cache(
    site, crawl, cache, tmp_path
):
    site["/"] = conditional(page(text='<img src="i.png">', etag="1"), "etag", "If-None-Match")
    crawl("--cache", cache)
    crawl("--cache", cache, "--images")
    assert b"i.png" in contents(tmp_path / "public")["sitemap-0.xml"]


def test_a_file_of_another_version_is_discarded(site, crawl, cache):
    site.update({"/": page("a"), "*": page()})
    crawl("--cache", cache, "--max-pages", 1)
    with closing(sqlite3.connect(cache)) as db:
        db.execute("PRAGMA user_version = 99")
    site["/"] = page("b")
    assert crawl("--cache", cache, "--resume").listed == ["/", "/b"]


@pytest.mark.parametrize("kind", ["text", "database"])
def test_an_unrelated_file_is_left_alone(site, crawl, cache, kind):
    if kind == "text":
        cache.write_text("notes")
    else:
        with closing(sqlite3.connect(cache)) as db:
            db.execute("CREATE TABLE answers (mine)")
    before = cache.read_bytes()
    assert "name a new file" in crawl("--cache", cache, exit_code=2).stderr
    assert (cache.read_bytes(), site.requests) == (before, [])


def test_a_damaged_file_is_named(site, crawl, cache):
    site["/"] = page()
    crawl("--cache", cache)
    cache.write_bytes(cache.read_bytes()[:5_000])
    assert "delete it to start afresh" in crawl("--cache", cache, exit_code=1).stderr


def test_two_crawls_do_not_share_a_file(site, cache, tmp_path):
    errors = []

    def second_run(_):
        errors.append(run("crawl", site.url, "-o", "-", "--cache", cache, exit_code=1).stderr)

    site.update({"/": page("a"), "/a": second_run})
    crawl_site(site.url, tmp_path / "public", cache=cache)
    assert "another crawl is using it" in errors[0]
