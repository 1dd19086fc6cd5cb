"""Runs of `sync` that would lose something, or that start from less than the last one had."""

import json
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from sitemapsmith import (
    ConfigError,
    Entry,
    InputError,
    News,
    PublishError,
    SitemapError,
    SitemapUpdater,
    sync_sitemaps,
    write_sitemaps,
)
from sitemapsmith.commands.sync.comparison import Comparison
from sitemapsmith.storage.stores import Folder
from tests.support import BASE, contents, dates, locs, pages, parse, run, shard_dates

INDEX = "public/sitemap.xml"


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sync(entries, destination="public", **options):
    return sync_sitemaps(entries, destination, **{"ledger": "ledger.db", **options})


def section(name, count, folder=None):
    return [Entry(url, section=name) for url in pages(count, folder or name)]


def test_a_refused_run_leaves_the_ledger_as_it_was():
    sync(section("shop", 100) + section("blog", 20))
    before = contents("public"), Path("ledger.db").read_bytes()

    with pytest.raises(PublishError, match=r'(?s)section "blog" would lose 19 .*`partial`'):
        sync(section("shop", 100) + section("blog", 1), gzip=True)
    with pytest.raises(PublishError, match="would name its shards under https://staging"):
        sync([], partial=True, public_url="https://staging.example.com/")
    with pytest.raises(ConfigError, match="robots"):
        sync([], partial=True, public_url=BASE + "typo/", robots=True, force=True)

    assert (contents("public"), Path("ledger.db").read_bytes()) == before


def test_the_ledger_guards_a_destination_that_starts_empty():
    sync(pages(100))
    shutil.rmtree("public")
    with pytest.raises(PublishError, match="26 of the 100 URLs in ledger"):
        sync(pages(74))
    assert sync(pages(75)).urls == 75


def test_a_renamed_shard_does_not_replace_a_file_that_is_no_sitemap():
    sync(pages(1))
    Path("public/part-0.xml").write_text("<project/>")
    with pytest.raises(ConfigError, match="not a sitemap"):
        sync(pages(1), shard_name="part-{n}.xml")


def test_a_forced_run_that_was_cut_short_is_finished_without_force(monkeypatch):
    def fail(*_):
        raise OSError("the disk is gone")

    sync(pages(100))
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "put", fail)
        with pytest.raises(PublishError, match="disk is gone"):
            sync(pages(50), force=True)

    with pytest.raises(PublishError, match="would lose 80"):
        sync(pages(20))
    assert sync([], partial=True).urls == 50
    assert locs(INDEX) == pages(50)


def test_styled_and_a_stylesheet_replace_each_other():
    sync(pages(1), stylesheet="own.xsl")
    sync(pages(1), styled=True)
    assert b"sitemapsmith.css" in contents("public")["sitemap-0.xml"]
    sync(pages(1), stylesheet="other.xsl")
    sync(pages(1))
    assert b"other.xsl" in contents("public")["sitemap-0.xml"]


def test_an_updater_may_be_closed_by_another_thread():
    updater = SitemapUpdater("public", ledger="ledger.db").__enter__()
    updater.upsert(BASE)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(updater.__exit__, None, None, None).result()
    assert (updater.result.added, locs(INDEX)) == (1, [BASE])


def test_an_updater_whose_failure_was_caught_publishes_nothing(monkeypatch):
    def fail(*_):
        raise sqlite3.OperationalError("database or disk is full")

    sync(pages(1))
    monkeypatch.setattr(Comparison, "add", fail)
    updater = SitemapUpdater("public", ledger="ledger.db")
    with pytest.raises(SitemapError, match="failed"), updater, suppress(PublishError):  # noqa: PT012
        for url in pages(1_000):
            updater.upsert(url)
    assert locs(INDEX) == pages(1)


def test_a_change_list_can_be_added_to():
    sync(pages(1), changes="changes.jsonl")
    sync(pages(2), changes="changes.jsonl", append_changes=True)
    lines = Path("changes.jsonl").read_text().splitlines()
    assert [json.loads(line)["loc"] for line in lines] == pages(2)


def test_a_full_sync_with_a_new_ledger_writes_a_damaged_shard_again():
    sync(pages(4), max_urls=2)
    Path("public/sitemap-1.xml").write_text("torn")
    with pytest.raises(InputError, match=r"sitemap-1\.xml"):
        sync([], partial=True, ledger="new.db", max_urls=2)
    sync(pages(4), ledger="new.db", max_urls=2)
    assert locs(INDEX) == pages(4)


@pytest.mark.parametrize("first", [{"section": "C++"}, {}], ids=["by option", "by column"])
def test_a_section_does_not_replace_another_with_the_same_file_names(first):
    sync(section("C++", 3, "cpp") + (pages(9) if not first else []), **first)
    before = contents("public")

    for name in ("C#", "C"):
        with pytest.raises(ConfigError, match=r'same file names as "c\+\+"'):
            sync(pages(3, "sharp"), section=name, force=True)

    assert contents("public") == before
    assert sync(pages(4, "cpp"), section=" c++").added == 1
    assert "sitemap-c-0.xml" in shard_dates(INDEX)


def test_other_spellings_of_a_section_and_a_name_that_is_free_again_are_accepted():
    sync(pages(2, "a"), section="Blog Posts")
    sync(pages(2, "b"), section="C++")
    assert sync(pages(3, "a"), section="blog-posts").added == 1

    sync(section("Blog Posts", 3, "a"))
    assert sync(pages(2, "c"), section="C#").added == 2


def test_a_section_may_be_called_na():
    sync(pages(2), section="NA")

    assert list(shard_dates(INDEX)) == ["sitemap-na-0.xml"]


@pytest.mark.parametrize(
    "flags",
    [
        ("--rejects", "rows.jsonl"),
        ("--changes", "rows.jsonl"),
        ("--rejects", "ledger.db"),
        ("--changes", "ledger.db"),
        ("--changes", "both", "--rejects", "both"),
    ],
)
def test_no_output_replaces_an_input_or_another_output(flags):
    start = {"--rejects": {"where": "rows.csv:2"}, "--changes": {"change": "added"}}[flags[0]]
    Path("rows.jsonl").write_text(rows := json.dumps({**start, "loc": BASE}))

    shown = run("sync", "rows.jsonl", "-o", "public", "--ledger", "ledger.db", *flags, exit_code=2)

    assert "this run also reads or writes" in shown.stderr
    assert contents(".") == {"rows.jsonl": rows.encode()}


def test_only_a_first_partial_sync_into_nothing_warns(caplog):
    sync(pages(2), partial=True)
    assert "only these rows are published" in caplog.text

    caplog.clear()
    sync(pages(3), partial=True)
    sync(pages(4), partial=True, ledger="rebuilt.db")
    assert caplog.text == ""


def test_a_takeover_keeps_the_compression_and_the_address_unless_told_otherwise():
    cdn = "https://cdn.example.net/maps/"
    write_sitemaps(pages(3), "public", gzip=True, public_url=cdn)
    before = contents("public")

    assert sync(pages(3)).submit == (f"{cdn}sitemap.xml",)
    assert contents("public") == before

    sync(pages(3), ledger="other.db", gzip=False, public_url=BASE, force=True)
    assert list(dates(INDEX)) == [f"{BASE}sitemap-0.xml"]


def test_a_takeover_lists_a_url_once_that_two_shards_of_another_section_have():
    write_sitemaps(section("a", 2) * 2, "public", max_urls=2, dedupe=False)

    sync(pages(1), section="b")

    assert locs(INDEX) == pages(2, "a") + pages(1)


def test_a_takeover_that_moves_the_site_takes_its_sitemaps_along():
    write_sitemaps(pages(3), "public")

    sync(["/a"], base_url="https://example.org/", skip_invalid=True, force=True)

    assert list(dates(INDEX)) == ["https://example.org/sitemap-0.xml"]


def test_a_renamed_shard_does_not_replace_another_sets():
    sync(pages(2))
    write_sitemaps(pages(2, "news"), "public", index_name="news.xml", shard_name="part-{n}.xml")

    sync(pages(2), shard_name="part-{n}.xml")

    assert (locs(INDEX), locs("public/news.xml")) == (pages(2), pages(2, "news"))


@pytest.mark.parametrize("ledger", ["postgres://me:hunter2@db/shop", "https://me:hunter2@x/l.db"])
def test_a_url_that_is_no_bucket_is_no_ledger(ledger):
    shown = run("sync", "-", "-o", "public", "--ledger", ledger, stdin=BASE, exit_code=2)

    assert "hunter2" not in shown.output
    assert contents(".") == {}


@pytest.mark.parametrize("from_inside", [False, True])
def test_a_ledger_follows_a_symlink_to_the_next_release(tmp_path, monkeypatch, from_inside):
    current, ledger = tmp_path / "current", tmp_path / "ledger.db"
    for release in (1, 2):
        (tmp_path / f"releases/{release}").mkdir(parents=True)
        current.unlink(missing_ok=True)
        current.symlink_to(f"releases/{release}")
        if from_inside:
            monkeypatch.chdir(current)
            monkeypatch.setenv("PWD", str(current))
        destination = "public" if from_inside else "current/public"
        sync([f"{BASE}{release}"], destination, ledger=ledger, partial=True)

    assert locs(tmp_path / "releases/2/public/sitemap.xml") == [f"{BASE}1", f"{BASE}2"]
    with pytest.raises(ConfigError, match="belongs to"):
        sync([BASE], tmp_path / "releases/3/public", ledger=ledger)


def test_a_run_waits_for_the_ledger_only_if_asked_to():
    with SitemapUpdater("public", ledger="ledger.db") as first:
        first.upsert(f"{BASE}first")
        with pytest.raises(PublishError) as raised:
            sync([f"{BASE}second"], partial=True, wait=0.1)
        options = {"partial": True, "wait": 60}
        second = threading.Thread(target=sync, args=([f"{BASE}second"],), kwargs=options)
        second.start()
        second.join(0.2)
    second.join()

    assert raised.value.code == "busy"
    assert locs(INDEX) == [f"{BASE}first", f"{BASE}second"]


def article(day, **more):
    news = News(
        name="Post", language="en", title='"news": {', publication_date=f"2026-03-{day:02}T12:00Z"
    )
    return Entry(f"{BASE}{day}", news=news, **more)


def with_news():
    urls = (url for name in shard_dates(INDEX) for url in parse(f"public/{name}").iter("{*}url"))
    return [url.findtext("{*}loc") for url in urls if url.find("{*}news") is not None]


@pytest.mark.parametrize("later", ["empty", "partial", "full"])
def test_news_expires_on_every_run_and_only_its_shards_are_written(set_now, later):
    rows = [*pages(2), article(1, images=["/a.png"]), article(2), article(3)]
    set_now("2026-03-03T12:00Z")
    sync(rows, max_urls=2)
    assert len(with_news()) == 3

    set_now("2026-03-04T12:01Z")
    again = {"empty": [], "partial": rows[:3], "full": rows}[later]
    result = sync(again, partial=later != "full", changes="changes.jsonl")

    assert with_news() == [f"{BASE}3"]
    assert (result.urls, result.changed, Path("changes.jsonl").read_text()) == (5, 0, "")
    written = [file.name for file in result.files if file.status == "written"]
    assert written == ["sitemap-1.xml", "sitemap.xml"]
    assert b"a.png" in Path("public/sitemap-1.xml").read_bytes()


def test_news_can_be_kept(set_now):
    set_now("2026-03-03T00:00Z")
    sync([article(1), article(2)])

    set_now("2026-03-09T13:00Z")
    sync([article(1)], partial=True, expire_news=False)

    assert len(with_news()) == 2
