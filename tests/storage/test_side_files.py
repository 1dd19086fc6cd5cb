"""No file that we write beside the set may destroy an input or an unrelated file."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sitemapsmith import ConfigError, PublishError, write_sitemaps
from sitemapsmith.storage.side_files import replacing, side_file
from sitemapsmith.storage.stores import Folder, writing_to
from tests.support import BASE, contents, locs, pages, run

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or limits")

REJECTS = '{"where": "urls.csv:2", "loc": "https://example.com/mended"}\n'


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@posix_only
@pytest.mark.parametrize("name", ["bad.jsonl", "./bad.jsonl", "symlink", "hardlink"])
def test_rejects_may_not_be_the_input_by_any_name(tmp_path, name):
    (tmp_path / "bad.jsonl").write_text(REJECTS)
    (tmp_path / "symlink").symlink_to("bad.jsonl")
    (tmp_path / "hardlink").hardlink_to("bad.jsonl")
    before = contents(tmp_path)
    result = run("write", "bad.jsonl", "-o", "public", "--rejects", name, exit_code=2)
    assert "--rejects" in result.stderr
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        "write -o public --rejects public/sitemap.xml",
        "write -o public --gzip --rejects public/sitemap-0.xml.gz",
        "write -o public/flat.xml --rejects public/flat.xml",
        "sync -o public --ledger ledger.db --rejects public/sitemap.xml",
        "sync -o public --ledger ledger.db --changes public/sitemap.xml",
        "sync -o public --ledger ledger.db --changes public/../public/sitemap-0.xml",
    ],
)
def test_a_first_run_refuses_a_side_file_with_a_sitemaps_name(tmp_path, command):
    (tmp_path / "urls.txt").write_text("https://example.com/a\n")
    result = run(*command.split(), "urls.txt", exit_code=2)
    assert "name a new file" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["urls.txt"]


def test_a_change_list_never_replaces_the_robots_txt_of_its_own_run(tmp_path):
    (tmp_path / "urls.txt").write_text("https://example.com/a\n")
    options = ["--ledger", "ledger.db", "--robots", "--changes", "public/robots.txt"]
    run("sync", "urls.txt", "-o", "public", *options, exit_code=2)
    assert (tmp_path / "public/robots.txt").read_text().startswith("Sitemap: ")


def test_rejects_may_not_be_the_file_on_standard_input(tmp_path):
    (tmp_path / "bad.jsonl").write_text(REJECTS)
    command = [sys.executable, "-m", "sitemapsmith", "write", "-", "-o", "public"]
    with (tmp_path / "bad.jsonl").open() as stdin:
        done = subprocess.run(
            [*command, "--rejects", "bad.jsonl"], stdin=stdin, capture_output=True, check=False
        )
    assert done.returncode == 2
    assert (tmp_path / "bad.jsonl").read_text() == REJECTS


@pytest.mark.parametrize("option", ["rejects", "robots_file"])
def test_an_unrelated_file_stays(tmp_path, option):
    (tmp_path / "notes.md").write_text("# To do\nAllow time for lunch\n")
    before = contents(tmp_path)
    with pytest.raises(ConfigError) as error:
        write_sitemaps(pages(1), "public", **{option: "notes.md"})
    assert (error.value.code, error.value.option) == ("output-taken", option)
    assert contents(tmp_path) == before


def test_a_robots_txt_is_known_by_its_lines_under_any_name(tmp_path):
    (tmp_path / "crawlers.j2").write_text("\ufeffUser-Agent : *\n", encoding="utf-8")
    write_sitemaps(pages(1), "public", robots_file="crawlers.j2")
    assert (tmp_path / "crawlers.j2").read_bytes().endswith(b"/sitemap.xml\n")


def test_a_side_file_does_not_replace_what_the_same_run_published(tmp_path):
    def publish_under_the_same_name():
        with side_file("public/sitemap.xml", "changes", b"{") as file:
            file.write(b"{}")
            write_sitemaps(pages(1), "public")

    with pytest.raises(ConfigError, match="holds something else"):
        publish_under_the_same_name()
    assert locs(tmp_path / "public/sitemap.xml") == pages(1)


def test_a_url_does_not_become_a_folder():
    flags = ["-o", "public", "--rejects", "s3://me:secret@bucket/bad.jsonl"]
    assert "secret" not in run("write", "-", *flags, stdin=BASE, exit_code=2).stderr
    assert os.listdir() == []


@posix_only
def test_a_full_disk_names_the_side_file_and_keeps_the_old_one(tmp_path):
    import resource

    (tmp_path / "list").write_bytes(b"{old")
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limit[1]))
    try:
        with (
            pytest.raises(PublishError, match="cannot write to list: File too large"),
            side_file("list", "changes", b"{") as file,
            writing_to("the destination"),
        ):
            file.write(b"{" * 100_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert contents(tmp_path) == {"list": b"{old"}


def test_two_sets_that_share_a_robots_txt_both_get_their_line(tmp_path, monkeypatch):
    waiting, claim = threading.Event(), Folder.claim

    def note_the_wait(folder, wait=0, **more):
        if wait and str(folder) == "robots.txt":
            waiting.set()
        return claim(folder, wait, **more)

    monkeypatch.setattr(Folder, "claim", note_the_wait)
    with ThreadPoolExecutor(1) as pool:
        with replacing(Path("robots.txt")) as file:
            second = pool.submit(write_sitemaps, pages(1), "b", robots_file="robots.txt", wait=60)
            assert waiting.wait(60)
            file.write(f"Sitemap: {BASE}first.xml\n".encode())
        second.result()
    assert (tmp_path / "robots.txt").read_text().count("Sitemap:") == 2
