import errno
import re

import pytest

from sitemapsmith import Entry, PublishError, sync_sitemaps, write_sitemaps
from sitemapsmith.storage.bucket import Bucket
from tests.storage.gateway import EVERYONE, OWNER
from tests.support import contents, objects, pages, run

pytestmark = pytest.mark.service


def stored(s3, bucket):
    return {name: data for name, (data, _) in objects(s3, bucket).items()}


def test_a_bucket_gets_what_a_folder_gets_with_content_types(tmp_path, s3, bucket, set_now):
    set_now("2026-06-01T00:00Z")
    for destination in (bucket, tmp_path):
        flags = ["-o", destination, "--gzip", "--max-urls", 2, "--robots"]
        run("write", "-", *flags, stdin="\n".join(pages(3)))
    assert stored(s3, bucket) == contents(tmp_path)
    types = {name: s3.info(f"{bucket}/{name}")["ContentType"] for name in stored(s3, bucket)}
    assert types["sitemap.xml"] == "application/xml"
    assert types["sitemap-0.xml.gz"] == "application/gzip"
    assert types["robots.txt"].startswith("text/plain")


def test_only_changed_shards_are_uploaded_before_the_index_and_only_ours_removed(
    s3, bucket, gateway
):
    write_sitemaps(pages(6), bucket, max_urls=2)
    s3.pipe(f"{bucket}/sitemap-7.xml", b"<urlset/>")
    gateway.uploads.clear()
    write_sitemaps(pages(3), bucket, max_urls=2)
    assert gateway.uploads == ["sitemap-1.xml", "sitemap.xml"]
    assert set(stored(s3, bucket)) == {"sitemap.xml", *(f"sitemap-{n}.xml" for n in (0, 1, 7))}


def test_a_failed_source_uploads_nothing(bucket, gateway):
    run("write", "-", "-o", bucket, "--max-urls", 1, stdin="\n".join([*pages(9), "?"]), exit_code=1)
    assert gateway.uploads == []


def test_an_outage_midway_leaves_a_whole_set_that_the_next_run_repairs(
    tmp_path, s3, bucket, gateway
):
    options = {"ledger": tmp_path / "ledger.db", "max_urls": 2}
    sync_sitemaps(pages(4), bucket, **options)
    old_index = stored(s3, bucket)["sitemap.xml"]
    gateway.uploads_allowed = len(gateway.uploads) + 1
    with pytest.raises(PublishError, match="cannot write to s3://"):
        sync_sitemaps([Entry(url, priority=1) for url in pages(6)], bucket, **options)
    files = stored(s3, bucket)
    assert files["sitemap.xml"] == old_index
    assert all(
        files[name.decode()].endswith(b"</urlset>\n")
        for name in re.findall(rb"sitemap-\d.xml", old_index)
    )

    gateway.down, gateway.uploads_allowed, gateway.uploads[:] = False, None, []
    sync_sitemaps([], bucket, partial=True, **options)
    assert gateway.uploads == ["sitemap-1.xml", "sitemap-2.xml", "sitemap.xml"]
    assert b"".join(stored(s3, bucket).values()).count(b"<priority>1.0<") == 6
    assert {file.status for file in sync_sitemaps([], bucket, partial=True, **options).files} == {
        "kept"
    }


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("AWS_SECRET_ACCESS_KEY", "wrong"),
        ("AWS_ENDPOINT_URL", "127.0.0.1:9"),
        ("AWS_ENDPOINT_URL", "http://127.0.0.1:port"),
        ("AWS_PROFILE", "missing"),
    ],
)
def test_wrong_settings_for_the_client_are_one_line(bucket, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    [line] = run("write", "-", "-o", bucket, stdin=pages(1)[0], exit_code=1).stderr.splitlines()
    assert line.startswith("Error: cannot write to s3://")


def test_a_missing_bucket_is_one_line(gateway):
    gateway.refusal = lambda _: (404, "NoSuchBucket")
    result = run("write", "-", "-o", "s3://missing/maps", stdin=pages(1)[0], exit_code=1)
    assert result.stderr == "Error: cannot write to s3://missing/maps: NoSuchBucket\n"


def test_an_unchanged_set_is_compared_without_downloading_its_shards(bucket, gateway):
    write_sitemaps(pages(6), bucket, max_urls=2)
    gateway.downloads.clear()
    result = write_sitemaps(pages(6), bucket, max_urls=2)
    assert {file.status for file in result.files} == {"kept"}
    assert not [name for name in gateway.downloads if name.startswith("sitemap-")]


def test_an_outage_while_reading_is_not_taken_for_a_damaged_file(bucket, gateway):
    write_sitemaps(pages(2), bucket, index_name="news.xml")
    gateway.uploads.clear()
    gateway.refusal = lambda request: request.name == "sitemap-0.xml" and (500, "InternalError")
    with pytest.raises(PublishError):
        write_sitemaps(pages(1), bucket)
    assert gateway.uploads == []


def test_a_disk_that_fills_during_a_download_is_named(bucket, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left")

    write_sitemaps(pages(1), bucket)
    monkeypatch.setattr(Bucket(bucket)._cloud.fs, "get_file", fill_the_disk)
    with pytest.raises(PublishError, match="set TMPDIR"):
        write_sitemaps(pages(1), bucket)


def test_sets_share_a_prefix_and_each_is_guarded_against_shrinking(s3, bucket):
    s3.pipe(f"{bucket}/sitemap-7.xml.gz", b"")
    write_sitemaps(pages(40), bucket, gzip=True)
    write_sitemaps(pages(9, "news"), bucket, gzip=True, index_name="news.xml")
    assert b"sitemap-1.xml.gz" in stored(s3, bucket)["news.xml"]
    with pytest.raises(PublishError, match="39"):
        write_sitemaps(pages(1), bucket, gzip=True)


def test_one_file_is_described_as_the_listing_describes_it(bucket):
    write_sitemaps(pages(1), bucket, styled=True)
    store = Bucket(bucket)
    assert store.describe("sitemap.xml").stamp == store.stamps()["sitemap.xml"]
    assert store.describe("sitemap.xml").modified.tzinfo
    assert store.describe("sitemap-9.xml") is None
    assert Bucket(f"{bucket}/private").is_inside(store)
    assert not Bucket(f"{bucket}-private").is_inside(store)


def cache_controls(s3, bucket):
    name = bucket.split("/")[2]
    heads = {
        file: s3.call_s3("head_object", Bucket=name, Key=f"maps/{file}")
        for file in stored(s3, bucket)
    }
    return {file: head.get("CacheControl") for file, head in heads.items()}


PUBLIC = {"x-amz-acl": "public-read"}
SHARED = {"x-amz-grant-full-control": OWNER, "x-amz-grant-read": f'id="cdn", {EVERYONE}'}


@pytest.mark.parametrize("acl", [PUBLIC, SHARED, {}], ids=["canned", "grants", "private"])
def test_a_replaced_object_keeps_its_acl_and_cache_control(s3, bucket, gateway, acl):
    s3.pipe(f"{bucket}/robots.txt", b"User-agent: *\n", CacheControl="max-age=60")
    gateway.acls["robots.txt"] = acl
    result = run("write", "-", "-o", bucket, "--robots", stdin=pages(1)[0])
    assert b"Sitemap:" in stored(s3, bucket)["robots.txt"]
    assert gateway.acls == {"robots.txt": acl, "sitemap.xml": {}, "sitemap-0.xml": {}}
    assert cache_controls(s3, bucket)["robots.txt"] == "max-age=60"
    assert ("--acl public-read" in result.stderr) == bool(acl)


def test_a_new_shard_gets_the_acl_of_its_index(bucket, gateway):
    write_sitemaps(pages(1), bucket, max_urls=1, acl="public-read")
    assert not run("write", "-", "-o", bucket, "--max-urls", 1, stdin="\n".join(pages(2))).stderr
    assert gateway.acls["sitemap-1.xml"] == PUBLIC


def test_options_give_an_acl_and_cache_control_to_files_that_have_none(s3, bucket, gateway):
    s3.pipe(f"{bucket}/robots.txt", b"User-agent: *\n", CacheControl="max-age=60")
    gateway.acls["robots.txt"] = SHARED
    flags = ["--robots", "--styled", "--acl", "public-read", "--cache-control", "no-cache"]
    assert run("write", "-", "-o", bucket, *flags, stdin=pages(1)[0]).stderr == ""
    write_sitemaps(pages(2), bucket, styled=True)
    new = ("sitemap.xml", "sitemap-0.xml", "sitemapsmith.css")
    assert gateway.acls == {"robots.txt": SHARED, **dict.fromkeys(new, PUBLIC)}
    assert cache_controls(s3, bucket) == {
        "robots.txt": "max-age=60",
        **dict.fromkeys(new, "no-cache"),
    }
    assert s3.info(f"{bucket}/sitemapsmith.css")["ContentType"].startswith("text/css")


def test_a_file_from_another_machine_is_served_like_the_one_it_replaces(
    tmp_path, s3, bucket, gateway
):
    write_sitemaps(pages(1), bucket, acl="public-read", cache_control="max-age=60")
    (tmp_path / "staged").write_text("<urlset/>")
    store = Bucket(bucket)
    with store.claim():
        store.put(store.share(str(tmp_path / "staged")), "sitemap-0.xml")
    assert stored(s3, bucket)["sitemap-0.xml"] == b"<urlset/>"
    assert gateway.acls["sitemap-0.xml"] == PUBLIC
    assert cache_controls(s3, bucket) == {
        "sitemap.xml": "max-age=60",
        "sitemap-0.xml": "max-age=60",
    }
    assert s3.info(f"{bucket}/sitemap-0.xml")["ContentType"] == "application/xml"


@pytest.mark.parametrize(
    ("refused", "refusal", "flags", "said"),
    [
        ("reading", (403, "AccessDenied"), [], "cannot be read"),
        ("reading", (501, "NotImplemented"), [], ""),
        ("writing", (403, "AccessDenied"), [], "but not their ACLs"),
        ("writing", (400, "AccessControlListNotSupported"), ["--acl", "public-read"], "but not"),
    ],
)
def test_a_bucket_or_credentials_without_acls_keep_working(
    s3, bucket, gateway, refused, refusal, flags, said
):
    write_sitemaps(pages(1), bucket, acl="public-read")
    gateway.refusal = lambda request: (
        (request.path.endswith("?acl") if refused == "reading" else request.acl_headers())
        and refusal
    )
    result = run("write", "-", "-o", bucket, *flags, stdin="\n".join(pages(2)))
    assert stored(s3, bucket)["sitemap-0.xml"].count(b"<url>") == 2
    assert said in result.stderr
    assert len(result.stderr.splitlines()) == bool(said)


def test_an_acl_that_was_asked_for_and_is_denied_is_an_error(bucket, gateway):
    gateway.refusal = lambda request: request.acl_headers() and (403, "AccessDenied")
    with pytest.raises(PublishError, match=r"sitemap-0\.xml: AccessDenied"):
        write_sitemaps(pages(1), bucket, acl="public-read")
