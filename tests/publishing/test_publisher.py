import gzip
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from sitemapsmith import (
    Entry,
    InputError,
    PublishError,
    SitemapError,
    SitemapWriter,
    write_sitemaps,
)
from tests.support import (
    BASE,
    locs,
    pages,
    run,
    shard_dates,
    snapshot,
)

MONDAY, TUESDAY = "2026-06-01T08:00:00Z", "2026-06-02T08:00:00Z"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def dated(*lastmods):
    return [
        Entry(url, lastmod=day) for url, day in zip(pages(len(lastmods)), lastmods, strict=True)
    ]


def index_dates(folder):
    return list(shard_dates(folder / "sitemap.xml").values())


@pytest.fixture
def live(tmp_path):
    """A published set of three shards."""
    write_sitemaps(pages(6, "old"), tmp_path / "public", max_urls=2)
    return tmp_path / "public"


def test_a_new_shard_has_its_newest_date_and_never_a_future_one(tmp_path, set_now):
    set_now(MONDAY)
    some = dated("2026-01-02T01:00+05:00", "2026-01-01T23:00Z", None, None, "2030-01-01")
    write_sitemaps(some, tmp_path, max_urls=2)
    assert index_dates(tmp_path) == ["2026-01-01T23:00:00Z", MONDAY, MONDAY]


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        pytest.param(("2026-01-01", "2026-02-01"), "2026-02-01", id="the same XML keeps its date"),
        pytest.param(("2026-03-01", "2026-02-01"), "2026-03-01", id="a newer page gives its date"),
        pytest.param(("2026-01-01",), TUESDAY, id="a removal is now"),
        pytest.param(("2025-01-01", "2026-02-01"), TUESDAY, id="a back-dated page is now"),
    ],
)
def test_a_shards_date_follows_from_the_published_one(tmp_path, set_now, later, expected):
    set_now(MONDAY)
    write_sitemaps(dated("2026-01-01", "2026-02-01"), tmp_path)
    set_now(TUESDAY)
    write_sitemaps(dated(*later), tmp_path)
    assert index_dates(tmp_path) == [expected]


def test_a_date_never_moves_back_even_if_the_clock_does(tmp_path, set_now):
    set_now(TUESDAY)
    write_sitemaps(pages(2), tmp_path)
    set_now(MONDAY)
    write_sitemaps(pages(1), tmp_path)
    assert index_dates(tmp_path) == [TUESDAY]


@pytest.mark.parametrize("urls", [2, 3], ids=["kept", "changed"])
def test_a_date_from_a_clock_that_was_far_ahead_is_given_up(tmp_path, set_now, urls):
    set_now("2036-01-01T00:00Z")
    write_sitemaps(pages(2), tmp_path)
    set_now(MONDAY)
    write_sitemaps(pages(urls), tmp_path)
    assert index_dates(tmp_path) == [MONDAY]


def test_unchanged_xml_is_not_touched_whatever_gzipped_it(tmp_path, set_now):
    set_now(MONDAY)
    write_sitemaps(pages(4), tmp_path / "a", max_urls=2, gzip=True)
    set_now(TUESDAY)
    write_sitemaps(pages(4), tmp_path / "b", max_urls=2, gzip=True)
    shard = tmp_path / "a/sitemap-0.xml.gz"
    assert shard.read_bytes() == (tmp_path / "b" / shard.name).read_bytes()

    shard.write_bytes(gzip.compress(gzip.decompress(shard.read_bytes())))
    before = snapshot(tmp_path / "a")
    result = write_sitemaps(pages(4), tmp_path / "a", max_urls=2, gzip=True)
    assert {file.status for file in result.files} == {"kept"}
    assert snapshot(tmp_path / "a") == before


def test_a_deleted_shard_keeps_its_date_and_a_damaged_one_counts_as_changed(tmp_path, set_now):
    set_now(MONDAY)
    write_sitemaps(pages(2), tmp_path, max_urls=1, gzip=True)
    (tmp_path / "sitemap-0.xml.gz").unlink()
    (tmp_path / "sitemap-1.xml.gz").write_bytes(b"\x1f\x8b torn")
    set_now(TUESDAY)
    write_sitemaps(pages(2), tmp_path, max_urls=1, gzip=True)
    assert locs(tmp_path / "sitemap.xml") == pages(2)
    assert index_dates(tmp_path) == [MONDAY, TUESDAY]


def test_only_our_own_stale_shards_are_deleted(live):
    (live / "sitemap-9.xml").write_text("<urlset>by hand</urlset>")
    shutil.copy(live / "sitemap-2.xml", live / "backup.xml")
    write_sitemaps(pages(1), live, index_name="news.xml", shard_name="sitemap-news-{n}.xml")
    result = write_sitemaps(pages(1), live, gzip=True)
    removed = [file.name for file in result.files if file.status == "removed"]
    assert removed == ["sitemap-0.xml", "sitemap-1.xml", "sitemap-2.xml"]
    kept = {"sitemap-9.xml", "backup.xml", "news.xml", "sitemap-news-0.xml"}
    assert set(os.listdir(live)) == kept | {"sitemap.xml", "sitemap-0.xml.gz"}


@posix_only
def test_published_files_have_the_umasks_permissions(tmp_path):
    old = os.umask(0o027)
    try:
        write_sitemaps(pages(1), tmp_path, gzip=True)
    finally:
        os.umask(old)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.iterdir()} == {0o640}


def test_no_urls_is_an_error_that_keeps_the_set(live):
    before = snapshot(live)
    with pytest.raises(InputError, match="no URLs"):
        write_sitemaps([], live)
    assert snapshot(live) == before


@pytest.mark.parametrize("failure", [OSError("the source is gone"), KeyboardInterrupt()])
def test_a_source_that_raises_changes_nothing(live, failure):
    def source():
        yield from pages(2_000)
        raise failure

    before = snapshot(live)
    with pytest.raises(type(failure)):
        write_sitemaps(source(), live, max_urls=100)
    assert snapshot(live) == before


def test_a_caller_who_swallows_a_failure_cannot_publish_part_of_a_set(live):
    def source():
        yield from pages(600)
        raise ConnectionError

    before = snapshot(live)
    with (
        pytest.raises(SitemapError, match="SitemapWriter failed"),
        SitemapWriter(live) as sitemap,
        suppress(ConnectionError),
    ):
        sitemap.add_all(source())
    assert snapshot(live) == before


@posix_only
@pytest.mark.parametrize("max_urls", [5_000, 10], ids=["in a shard", "in the index"])
def test_a_full_disk_changes_nothing(live, max_urls):
    import resource

    before, limit = snapshot(live), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limit[1]))
    try:
        with pytest.raises(PublishError, match="cannot write to"):
            write_sitemaps(pages(1_000), live, max_urls=max_urls)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert snapshot(live) == before


@posix_only
def test_a_second_run_exits_at_once_and_ctrl_c_leaves_no_trace(live):
    before = snapshot(live)
    command = [sys.executable, "-m", "sitemapsmith", "write", "-", "-o", live]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # noqa: PLW1509
    ) as first:
        first.stdin.write("\n".join(pages(20_000)).encode())
        first.stdin.flush()  # more than a pipe holds, so it has begun to write
        second = run("write", "-", "-o", live, stdin=BASE, exit_code=1)
        assert "another run is writing" in second.stderr
        first.send_signal(signal.SIGINT)
        assert b"Traceback" not in first.communicate()[1]
    assert first.returncode == 1
    assert snapshot(live) == before
