import json
import multiprocessing
import os
from collections import UserString

import pytest

from sitemapsmith import PublishError, SitemapWriter, read_files, write_sitemaps
from tests.support import BASE, all_entries, contents, locs, pages, run, snapshot


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Enough rows for several turns of each worker, with cells that span lines."""
    path = tmp_path_factory.mktemp("input") / "urls.csv"
    rows = [f'{url},2026-01-01,s{n % 2},"{"x" * 60}\n""y"""' for n, url in enumerate(pages(20_000))]
    path.write_text("\n".join(["url,lastmod,section,note", *rows, "/relative,,,"]))
    return path


def test_two_jobs_list_what_one_does_and_give_the_same_files_every_time(tmp_path, table, set_now):
    set_now("2026-06-01T00:00Z")
    for name, jobs in (("one", 1), ("two", 2), ("again", 2)):
        run("write", table, "-o", tmp_path / name, "--jobs", jobs, "--max-urls", 3_000, "--gzip")
    assert contents(tmp_path / "two") == contents(tmp_path / "again") != contents(tmp_path / "one")
    one, two = (all_entries(tmp_path / name / "sitemap.xml") for name in ("one", "two"))
    assert len(one) == 20_001
    assert sorted(map(str, one)) == sorted(map(str, two))


def test_the_first_bad_row_is_named_by_its_line(tmp_path, table):
    broken = tmp_path / "broken.csv"
    text = table.read_text()
    for number in (6_000, 15_000):
        text = text.replace(f"{BASE}p/{number},", "https://elsewhere.test/,")
    broken.write_text(text)
    failed = run("write", broken, "-o", tmp_path / "public", "--jobs", 2, exit_code=1)
    assert "broken.csv:12002: " in failed.stderr
    assert not (tmp_path / "public").exists()

    rejects = tmp_path / "rejects.jsonl"
    run("write", broken, "-o", tmp_path / "public", "--jobs", 2, "--rejects", rejects)
    places = [json.loads(line)["where"] for line in rejects.read_text().splitlines()]
    assert places == [f"{broken}:12002", f"{broken}:30002"]


def test_a_worker_that_dies_fails_the_run_and_publishes_nothing(tmp_path, table):
    def write_and_kill():
        with SitemapWriter(tmp_path, jobs=2) as sitemap:
            sitemap.add_all(read_files(table))
            multiprocessing.active_children()[0].kill()

    write_sitemaps(pages(1), tmp_path)
    before = snapshot(tmp_path)
    with pytest.raises(PublishError, match="a worker process died"):
        write_and_kill()
    assert snapshot(tmp_path) == before
    assert not multiprocessing.active_children()


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_a_worker_that_meets_a_full_disk_fails_the_run_and_publishes_nothing(tmp_path, table):
    import resource

    write_sitemaps(pages(1), tmp_path)
    before, limit = snapshot(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limit[1]))
    try:
        with pytest.raises(PublishError, match="cannot write to"):
            write_sitemaps(read_files(table), tmp_path, base_url=BASE, jobs=2)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert snapshot(tmp_path) == before


def test_a_programs_own_objects_are_read_in_its_own_process(tmp_path):
    class Lazy(UserString):
        """It cannot be pickled, and Django's can but would need their project."""

    write_sitemaps(map(Lazy, pages(3)), tmp_path, jobs=2)
    assert locs(tmp_path / "sitemap.xml") == pages(3)
