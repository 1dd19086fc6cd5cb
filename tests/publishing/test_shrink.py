"""The guard against a set that suddenly loses its URLs."""

import json
import logging
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import ConfigError, Entry, PublishError, write_sitemaps
from sitemapsmith.publishing import shrink
from sitemapsmith.storage.stores import Folder
from tests.support import BASE, locs, pages, run, snapshot


def sections(**sizes):
    return [Entry(url, section=name) for name, size in sizes.items() for url in pages(size, name)]


def write(count, destination, *flags, exit_code=0):
    rows = "\n".join(pages(count))
    return run("write", "-", "-o", destination, *flags, stdin=rows, exit_code=exit_code)


@pytest.mark.parametrize("name", ["", "sitemap.xml", "sitemap.xml.gz", "sitemap.txt"])
def test_losing_over_half_warns_and_the_flag_refuses_it(tmp_path, name):
    write(100, tmp_path / name)
    before = snapshot(tmp_path)
    refused = write(5, tmp_path / name, "--max-shrink", 90, exit_code=1).stderr
    assert "from 100 URLs to 5" in refused
    assert snapshot(tmp_path) == before
    assert write(50, tmp_path / name).stderr == ""
    warning = write(24, tmp_path / name).stderr
    assert "Warning: the set shrinks from 50 URLs to 24" in warning
    assert "--max-shrink" in warning
    assert write(6, tmp_path / name, "--max-shrink", 75).stderr == ""


def test_a_section_may_not_go_while_the_total_holds(tmp_path, caplog):
    write_sitemaps(sections(posts=90, jobs=10), tmp_path, max_urls=7, gzip=True)
    with pytest.raises(PublishError, match='section "jobs" shrinks from 10 URLs to 0') as error:
        write_sitemaps(sections(posts=200), tmp_path, max_shrink=99)
    assert (error.value.code, error.value.option) == ("set-shrinks", "max_shrink")
    write_sitemaps(sections(posts=200), tmp_path)
    assert 'section "jobs"' in caplog.text


def test_many_lost_sections_make_one_short_warning(tmp_path, caplog):
    write_sitemaps(sections(**{f"s{number}": 1 for number in range(40)}), tmp_path)
    write_sitemaps(sections(s0=1), tmp_path)
    [warning] = caplog.messages
    assert "37 more sections" in warning


def test_a_set_of_another_shape_or_tool_counts_as_a_whole(tmp_path, caplog):
    def urlset(urls):
        return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"

    (tmp_path / "post-sitemap.xml").write_text(urlset(pages(30)))
    (tmp_path / "sitemap.xml").write_text(
        f"<sitemapindex><sitemap><loc>{BASE}post-sitemap.xml</loc></sitemap></sitemapindex>"
    )
    for change in (
        lambda: None,
        lambda: (tmp_path / "sitemap.xml").write_text(urlset(pages(30))),
        lambda: write_sitemaps(sections(a=15, b=15), tmp_path, shard_name="{section}_{n}.xml"),
    ):
        change()
        with pytest.raises(PublishError, match="the set shrinks from 30 URLs to 29"):
            write_sitemaps(pages(29), tmp_path, max_shrink=0)
    write_sitemaps(pages(30), tmp_path, max_shrink=0)
    assert not caplog.messages


def test_a_site_build_only_notes_it(tmp_path, caplog):
    for number in range(5):
        (tmp_path / f"{number}.html").write_text(f"<title>{number}</title><p>Page {number}")
    run("scan", tmp_path, "--base-url", BASE)
    for number in range(4):
        (tmp_path / f"{number}.html").unlink()
    assert (
        "to 1" in run("scan", tmp_path, "--base-url", BASE, "--max-shrink", 50, exit_code=1).stderr
    )
    run("scan", tmp_path, "--base-url", BASE)
    assert [r.levelno for r in caplog.records if "shrinks" in r.getMessage()] == [logging.INFO]


def test_only_the_old_shards_that_could_matter_are_read(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(shrink, "MAX_URLS", 10)
    write_sitemaps(sections(same=10, full=9, small=2), tmp_path)
    opened, real_open = set(), Folder.open
    monkeypatch.setattr(Folder, "start_of", lambda *_: b"")
    monkeypatch.setattr(Folder, "open", lambda it, name: opened.add(name) or real_open(it, name))
    write_sitemaps(sections(same=10, full=10, small=1), tmp_path)
    assert opened == {"sitemap.xml", "sitemap-small-0.xml"}
    assert not caplog.messages


SIZES = st.dictionaries(st.sampled_from(["", "a", "a-1"]), st.integers(1, 9), min_size=1)


@settings(max_examples=25)
@given(SIZES, SIZES, st.sampled_from([0, 25, 50, 100]), st.booleans())
def test_a_run_is_refused_exactly_when_some_part_loses_too_much(before, after, percent, gzip):
    def rows(sizes):
        return [Entry(url, section=s or None) for s in sizes for url in pages(sizes[s], f"x{s}")]

    parts = [(size, Counter(after)[section]) for section, size in before.items()]
    too_much = any(new < old * (1 - percent / 100) for old, new in parts)
    with tempfile.TemporaryDirectory() as folder:
        write_sitemaps(rows(before), folder, max_urls=3, gzip=gzip)
        try:
            write_sitemaps(rows(after), folder, max_urls=3, max_shrink=percent)
        except PublishError:
            assert too_much
        else:
            assert not too_much
        assert len(locs(Path(folder, "sitemap.xml"))) == len(rows(before if too_much else after))


@pytest.mark.parametrize("percent", [-1, 101, "half", float("nan")])
def test_the_limit_is_a_percentage(tmp_path, percent):
    with pytest.raises(ConfigError, match="max_shrink"):
        write_sitemaps(pages(1), tmp_path, max_shrink=percent)


@pytest.mark.parametrize("command", [["write"], ["sync", "--ledger", "ledger.db"]])
def test_a_dry_run_skips_bad_rows_and_keeps_the_last_runs_rejects(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    flags = [*command, "-", "-o", "public", "--rejects", "bad.jsonl"]
    run(*flags, stdin=f"{BASE}\nmailto:first\n")
    before = snapshot(tmp_path)
    dry = run(*flags, "--dry-run", stdin=f"{BASE}\nmailto:second\n")
    assert "mailto:second" in dry.stderr
    assert snapshot(tmp_path) == before
    assert "mailto:first" in (tmp_path / "bad.jsonl").read_text()


def test_a_dry_run_tells_what_a_real_one_does_and_touches_nothing(tmp_path, set_now):
    set_now("2026-06-01T08:00:00Z")
    folder, flags = tmp_path / "public", ["--max-urls", 2, "--robots", "--styled"]
    assert "dry run" in write(6, folder, *flags, "--dry-run").stdout
    assert snapshot(tmp_path) == {}
    write(6, folder, "--max-urls", 2)
    before = snapshot(folder), folder.stat().st_mtime_ns
    dry = write(1, folder, *flags, "--dry-run", "--json")
    write(1, folder, "--dry-run", "--max-shrink", 10, exit_code=1)
    assert (snapshot(folder), folder.stat().st_mtime_ns) == before
    real = write(1, folder, *flags, "--json")
    assert json.loads(dry.stdout)["files"] == json.loads(real.stdout)["files"]
    assert dry.stderr == real.stderr
    assert "<url>" not in write(1, "-", "--dry-run").stdout
