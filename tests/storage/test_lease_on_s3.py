"""The lock on a bucket's prefix, against the real S3 server."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitemapsmith import PublishError, SitemapWriter, write_sitemaps
from sitemapsmith.storage import lease
from sitemapsmith.storage.bucket import Bucket
from tests.support import BASE, objects, pages, run

pytestmark = pytest.mark.service

LOCK = ".sitemapsmith.lock"
SET = {"sitemap.xml", "sitemap-0.xml"}


def leave_lock(s3, bucket, seconds):
    """As a run does that is killed, or that is still going on another host."""
    s3.pipe(f"{bucket}/{LOCK}", json.dumps({"holder": "other", "seconds": seconds}).encode())


def test_a_second_run_is_refused_and_other_prefixes_and_dry_runs_are_not(s3, bucket):
    with SitemapWriter(bucket) as first:
        first.add(BASE + "first")
        second = run("write", "-", "-o", bucket, stdin=BASE, exit_code=1)
        assert "another run is writing" in second.stderr
        assert "--wait" in second.stderr
        run("write", "-", "-o", bucket, "--dry-run", stdin=BASE)
        run("write", "-", "-o", f"{bucket}2", stdin=BASE)
    assert set(objects(s3, bucket)) == SET
    assert b"/first<" in s3.cat_file(f"{bucket}/sitemap-0.xml")


def test_a_killed_runs_lock_expires_and_can_be_waited_for(s3, bucket):
    leave_lock(s3, bucket, 2)
    write_sitemaps(pages(1), bucket, wait=60)
    assert set(objects(s3, bucket)) == SET


def test_a_lock_file_that_was_uploaded_with_a_folder_expires_too(s3, bucket, monkeypatch):
    monkeypatch.setattr(lease, "LIFETIME", 2)
    s3.pipe(f"{bucket}/{LOCK}", b"")
    write_sitemaps(pages(1), bucket, wait=60)
    assert set(objects(s3, bucket)) == SET


def test_waiting_ends(s3, bucket):
    leave_lock(s3, bucket, 3_600)
    with pytest.raises(PublishError, match="another run"):
        write_sitemaps(pages(1), bucket, wait=0.5)
    assert set(objects(s3, bucket)) == {LOCK}


def test_a_run_keeps_its_lock_for_longer_than_a_lock_lasts(bucket, monkeypatch):
    monkeypatch.setattr(lease, "LIFETIME", 4)
    with SitemapWriter(bucket) as first:
        first.add(BASE)
        with pytest.raises(PublishError, match="another run"):
            write_sitemaps(pages(1), bucket, wait=6)


def test_a_run_that_lost_its_lock_changes_nothing_and_leaves_the_new_holders_files(s3, bucket):
    def rows():
        yield BASE
        leave_lock(s3, bucket, 3_600)
        s3.pipe(f"{bucket}/.sitemapsmith.staging/theirs", b"")

    with pytest.raises(PublishError, match="lost its lock"):
        write_sitemaps(rows(), bucket)
    assert set(objects(s3, bucket)) == {LOCK, ".sitemapsmith.staging/theirs"}


def test_a_run_that_stalled_between_two_uploads_asks_before_it_goes_on(
    tmp_path, s3, bucket, monkeypatch
):
    (tmp_path / "file").touch()
    store, later = Bucket(bucket), time.time() + lease.LIFETIME
    with store.claim():
        leave_lock(s3, bucket, 3_600)
        monkeypatch.setattr(time, "time", lambda: later)
        with pytest.raises(PublishError, match="lost its lock"):
            store.put(str(tmp_path / "file"), "sitemap.xml")


def test_of_many_runs_that_find_an_expired_lock_only_one_works_at_a_time(s3, bucket, monkeypatch):
    monkeypatch.setattr(lease, "_RETRY_SECONDS", 0.01)
    leave_lock(s3, bucket, 0)
    s3.pipe(f"{bucket}/count", b"0")

    def add_one(_):
        with Bucket(bucket).claim(wait=120):
            s3.pipe(f"{bucket}/count", b"%d" % (int(s3.cat_file(f"{bucket}/count")) + 1))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add_one, range(18)))
    assert s3.cat_file(f"{bucket}/count") == b"18"


@pytest.mark.parametrize("how", ["501", "403", "If-Match", "If-None-Match"])
def test_a_store_that_cannot_lock_says_so_once_and_goes_on(s3, bucket, gateway, how):
    if how.startswith("If-"):
        gateway.dropped_headers = (how,)
    else:
        refusal = (501, "NotImplemented") if how == "501" else (403, "AccessDenied")
        gateway.refusal = lambda request: "If-None-Match" in request.headers and refusal
    [warning] = run("write", "-", "-o", bucket, stdin=BASE).stderr.splitlines()
    assert "cannot be locked" in warning
    assert set(objects(s3, bucket)) == SET


@pytest.mark.parametrize("needs_lock", ["wait", "ledger"])
def test_a_run_that_relies_on_the_lock_stops_without_one_unless_runs_never_overlap(
    s3, bucket, gateway, needs_lock
):
    gateway.dropped_headers = ("If-Match", "If-None-Match")
    flags = ("--wait", 5) if needs_lock == "wait" else ("--ledger", f"{bucket}-private/ledger.db")
    command = ("write" if needs_lock == "wait" else "sync", "-", "-o", bucket, *flags)
    assert "--no-overlap" in run(*command, stdin=BASE, exit_code=1).stderr
    assert not objects(s3, bucket)
    assert "locked" not in run(*command, "--no-overlap", stdin=BASE).stderr
    assert set(objects(s3, bucket)) == SET


def test_credentials_that_may_not_delete_do_not_hold_up_the_next_run(bucket, gateway):
    gateway.refusal = lambda request: (
        request.command in ("DELETE", "POST") and (403, "AccessDenied")
    )
    write_sitemaps(pages(1), bucket)
    assert write_sitemaps(pages(2), bucket).urls == 2


def test_other_storage_is_written_without_a_lock():
    import fsspec

    url = f"memory://{os.urandom(6).hex()}"
    assert "cannot be locked" in run("write", "-", "-o", url, stdin=BASE).stderr
    assert "2 kept" in run("write", "-", "-o", url, stdin=BASE).stdout
    assert BASE.encode() in fsspec.filesystem("memory").cat_file(f"{url}/sitemap-0.xml")
