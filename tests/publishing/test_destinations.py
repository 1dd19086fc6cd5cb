"""Folders that sets share, links, locks, and places that cannot be written."""

import errno
import io
import os
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from sitemapsmith import ConfigError, PublishError, SitemapError, SitemapWriter, write_sitemaps
from tests.support import BASE, contents, dates, locs, pages, run, shard_dates

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs symlinks, pipes or limits")


@pytest.mark.parametrize("gzip", [False, True])
def test_two_sets_grow_and_shrink_in_one_folder_without_touching_each_other(tmp_path, gzip):
    sizes = {}
    for name, size in [("a", 2), ("b", 2), ("a", 4), ("b", 3), ("a", 1), ("b", 5), ("a", 3)]:
        sizes[name] = size
        write_sitemaps(pages(size, name), tmp_path, index_name=f"{name}.xml", max_urls=1, gzip=gzip)
        for index, urls in sizes.items():
            assert locs(tmp_path / f"{index}.xml") == pages(urls, index)
        assert len(os.listdir(tmp_path)) == sum(sizes.values()) + len(sizes)


def test_an_index_or_a_flat_file_may_not_replace_another_sets_shard(tmp_path):
    write_sitemaps(pages(1), tmp_path)
    with pytest.raises(ConfigError, match="shard of another set"):
        write_sitemaps(pages(2), tmp_path, index_name="sitemap-0.xml", shard_name="news-{n}.xml")
    with pytest.raises(ConfigError, match="shard of another set"):
        write_sitemaps(pages(2), tmp_path / "sitemap-0.xml")
    assert locs(tmp_path / "sitemap.xml") == pages(1)


def test_a_shard_that_no_set_has_marked_is_taken_over(tmp_path):
    (tmp_path / "sitemap-0.xml").write_text("<!-- sitemapsmith will replace this --><urlset/>")
    write_sitemaps(pages(1), tmp_path)
    assert list(shard_dates(tmp_path / "sitemap.xml")) == ["sitemap-0.xml"]


@posix_only
@pytest.mark.parametrize("exists", [True, False])
def test_a_flat_output_is_written_through_its_link(tmp_path, exists):
    public, real = tmp_path / "public", tmp_path / "shared/map.data"
    public.mkdir()
    if exists:
        real.parent.mkdir()
        real.write_text("<urlset/>")
    (public / "sitemap.xml").symlink_to("../shared/map.data")
    result = write_sitemaps(pages(2), public / "sitemap.xml", robots=True)
    assert list(dates(real)) == pages(2)
    assert result.submit == (BASE + "sitemap.xml",)
    assert (public / "sitemap.xml").is_symlink()
    assert sorted(os.listdir(public)) == ["robots.txt", "sitemap.xml"]
    assert os.listdir(real.parent) == [real.name]


@posix_only
def test_links_inside_a_folder_are_replaced(tmp_path):
    public, source = tmp_path / "public", tmp_path / "source.xml"
    public.mkdir()
    source.write_text("<urlset/>")
    (public / "sitemap.xml").symlink_to(source)
    (public / "sitemap-0.xml").symlink_to("sitemap-0.xml")
    write_sitemaps(pages(1), public)
    assert locs(public / "sitemap.xml") == pages(1)
    assert source.read_text() == "<urlset/>"


@posix_only
@pytest.mark.parametrize(
    "arguments",
    [
        ["-o", "loop"],
        ["-o", "loop/maps"],
        ["-o", "loop.xml"],
        ["-o", "public", "--rejects", "loop"],
        ["-o", "public", "--robots-file", "loop"],
    ],
    ids=" ".join,
)
def test_a_link_loop_is_named_and_stays(tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    for name in ("loop", "loop.xml"):
        Path(name).symlink_to(name)
    assert "loop" in run("write", "-", *arguments, stdin=BASE, exit_code=1).stderr
    assert {path.name: path.is_symlink() for path in tmp_path.iterdir()} == {
        "loop": True,
        "loop.xml": True,
    }


@posix_only
def test_a_pipe_is_never_renamed_over(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "sitemap.xml").symlink_to("pipe")
    with pytest.raises(ConfigError, match="pipe or a device"):
        write_sitemaps(pages(1), tmp_path / "sitemap.xml")


@pytest.mark.parametrize(
    "url",
    [
        "postgres://me:secret@127.0.0.1/maps",
        "https://me:secret@127.0.0.1/maps",
        "s4://me:se/cr@et@bucket/sitemap.xml",
        "s3://me:secret@bucket/maps",
        "s3://",
        Path("s3://bucket/maps"),
    ],
)
def test_a_url_that_is_no_bucket_is_refused_without_its_password(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    message = run("write", "-", "-o", url, stdin=BASE, exit_code=2).stderr
    assert "bucket" in message
    assert "cr" not in message.replace("credentials", "")
    assert os.listdir() == []


@pytest.mark.parametrize(
    ("scheme", "install"), [("s3", ".[s3]"), ("gs", ".[gcs]"), ("az", ".[azure]")]
)
def test_each_cloud_names_its_own_package(monkeypatch, scheme, install):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(SitemapError) as error:
        write_sitemaps(pages(1), f"{scheme}://bucket/maps")
    assert install in str(error.value)
    assert error.value.code == "extra-missing"


def test_a_run_can_wait_for_another(tmp_path):
    second = threading.Thread(target=lambda: write_sitemaps(pages(2), tmp_path, wait=60))
    with SitemapWriter(tmp_path) as first:
        first.add(BASE + "first")
        second.start()
        with pytest.raises(PublishError, match="another run") as error:
            write_sitemaps(pages(1), tmp_path, wait=0.1)
    second.join()
    assert (error.value.code, error.value.option) == ("busy", "wait")
    assert locs(tmp_path / "sitemap.xml") == pages(2)
    assert set(contents(tmp_path)) == {"sitemap.xml", "sitemap-0.xml"}


@posix_only
def test_a_full_temporary_disk_is_not_blamed_on_the_destination():
    import resource

    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limit[1]))
    try:
        with pytest.raises(PublishError, match="TMPDIR") as error:
            write_sitemaps(pages(1_000), io.BytesIO())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert tempfile.gettempdir() in str(error.value)


def test_a_full_stream_is_not_blamed_on_the_temporary_disk():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left")

    with pytest.raises(PublishError, match=r"^cannot write to the output: No space left$"):
        write_sitemaps(pages(1), Full())


@pytest.mark.parametrize(
    ("name", "flags", "warning"),
    [
        ("", ["--acl", "public-read"], "--acl has no effect outside a bucket"),
        ("flat.xml", ["--index-name", "all.xml"], "--index-name has no effect on one flat file"),
        ("", ["--index-name", "all.xml", "--wait", 1], ""),
    ],
)
def test_an_option_that_does_nothing_on_the_destination_is_named(tmp_path, name, flags, warning):
    shown = run("write", "-", "-o", tmp_path / name, *flags, stdin=BASE).stderr
    assert shown == (warning and f"Warning: {warning}\n")
