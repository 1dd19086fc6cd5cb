import csv
import gzip
import io
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import ListResult, list_sitemap, read_files, write_sitemaps
from tests.commands.check.samples import image, index, link, news, save, shard, url, urlset, video
from tests.support import BASE, entries, run

RICH = link("de", "de") + image() + video(title="Grills; -5 °C, &quot;=hot&quot;") + news()
SET = {
    "sitemap.xml": index(shard("a.xml", lastmod="2020-01-01"), shard("b.xml")),
    "a.xml": urlset(url("é;=1", lastmod="-0001-11-30T00:00:00+00:00", priority="0.50")),
    "b.xml": urlset(url("b?x=1,2&amp;y", RICH, lastmod="2026-01-02T03:04:05.6+01:00")),
}


@pytest.fixture
def public(tmp_path):
    return save(tmp_path / "public", SET)


def test_urls_go_to_stdout_as_written_and_the_summary_to_stderr(public):
    result = run("list", public)
    assert result.stdout == f"{BASE}é;=1\n{BASE}b?x=1,2&y\n"
    assert result.stderr == "2 URLs in 2 files.\n"


def test_json_lines_have_every_value_as_written_and_the_file(public):
    first, second = map(json.loads, run("list", public, "--format", "jsonl").stdout.splitlines())
    assert first == {
        "loc": BASE + "é;=1",
        "lastmod": "-0001-11-30T00:00:00+00:00",
        "priority": "0.50",
        "file": str(public / "a.xml"),
    }
    assert second["alternates"] == [{"hreflang": "de", "href": BASE + "de"}]
    assert (second["images"], second["news"]["name"]) == ([BASE + "a.jpg"], "Post")


def test_no_cell_is_a_formula_whichever_separator_the_spreadsheet_takes(tmp_path):
    formulas = ["=1+1", "+1", "-1", "@SUM(1)", "a;=1", 'a;"=1']
    save(tmp_path, {"sitemap.xml": urlset(*(url(f, base="", lastmod=f) for f in formulas))})
    text = run("list", tmp_path, "--format", "csv").stdout
    assert len(list(csv.DictReader(io.StringIO(text)))) == len(formulas)
    assert not re.search(r'(^|[,;])"*[-=+@]', text, re.MULTILINE)


@pytest.mark.parametrize("format", ["txt", "csv", "jsonl"])
def test_write_reads_each_format_back(public, tmp_path, format):
    run("list", public, "--format", format, "-o", tmp_path / "list")
    again = run("write", tmp_path / "list", "-o", tmp_path / "again.xml")
    run("write", public / "sitemap.xml", "-o", tmp_path / "direct.xml")
    assert "ignored" not in again.stderr
    if format == "txt":
        expected = [{"loc": entry["loc"]} for entry in entries(tmp_path / "direct.xml")]
        assert entries(tmp_path / "again.xml") == expected
    else:
        assert (tmp_path / "again.xml").read_bytes() == (tmp_path / "direct.xml").read_bytes()


@settings(max_examples=20)
@given(st.text("a;,='\"-@|", max_size=6))
def test_any_url_and_title_survive_the_way_through_csv(tmp_path_factory, text):
    folder = tmp_path_factory.getbasetemp() / "through-csv"
    save(folder, {"sitemap.xml": urlset(url(text, video(title=f"{text}.")))})
    list_sitemap(folder, folder / "list.csv", format="csv")
    write_sitemaps(read_files(folder / "list.csv"), folder / "again.xml")
    write_sitemaps(read_files(folder / "sitemap.xml"), folder / "direct.xml")
    assert (folder / "again.xml").read_bytes() == (folder / "direct.xml").read_bytes()


def test_a_url_stays_on_its_line_and_cannot_steer_the_terminal(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url("a\nb\x9b2J"))})
    assert run("list", tmp_path).stdout == f"{BASE}a%0Ab%C2%9B2J\n"


def test_since_skips_shards_and_says_so(public):
    result = run("list", public, "--since", "2021-01-01")
    assert result.stdout == f"{BASE}b?x=1,2&y\n"
    assert "Skipped 1 older shard" in result.stderr
    assert "--since skipped nothing" in run("list", public, "--since", "2019-01-01").stderr


@pytest.mark.parametrize(("name", "start"), [("a.CSV", "loc,"), ("a.jsonl", "{"), ("a", "http")])
def test_the_output_s_suffix_decides_the_format(public, tmp_path, name, start):
    run("list", public, "-o", tmp_path / name)
    assert (tmp_path / name).read_text("utf-8").startswith(start)


def test_a_missing_shard_fails_and_keeps_the_old_list_unless_we_keep_going(public, tmp_path):
    run("list", public, "-o", tmp_path / "urls.txt")
    (public / "b.xml").unlink()
    failed = run("list", public, "-o", tmp_path / "urls.txt", exit_code=1)
    assert "pass --keep-going" in failed.stderr
    assert len((tmp_path / "urls.txt").read_bytes().splitlines()) == 2

    result = run("list", public, "--keep-going")
    assert result.stdout == f"{BASE}é;=1\n"
    assert "b.xml" in result.stderr
    assert "incomplete" in result.stderr


def test_the_list_replaces_neither_a_sitemap_nor_its_own_input(public, tmp_path):
    save(tmp_path, {"sitemap.txt": BASE})
    run("list", public, "-o", public / "a.xml", exit_code=2)
    run("list", tmp_path / "sitemap.txt", "-o", tmp_path / "sitemap.txt", exit_code=2)


def test_python_gets_the_counts(public):
    assert list_sitemap(public, io.BytesIO()) == ListResult(
        urls=2, files=2, old_shards=0, errors=()
    )


def test_keeping_going_still_fails_if_nothing_can_be_read(tmp_path):
    save(tmp_path, {"sitemap.xml": index(shard("gone.xml"))})
    result = run("list", tmp_path, "--keep-going", "--format", "csv", exit_code=1)
    assert result.stdout == ""


def test_an_empty_table_has_its_header(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset()})
    assert run("list", tmp_path, "--format", "csv").stdout.startswith("loc,lastmod,")


def test_a_sitemap_can_be_piped_in():
    assert run("list", "-", stdin=gzip.compress(urlset(url()).encode())).stdout == BASE + "\n"
