"""Tables and JSON as other programs export them, whole or not."""

import gzip
import io
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import Entry, EntryError, InputError, read_files, write_sitemaps
from sitemapsmith.inputs.json_text import array_batches
from sitemapsmith.storage import text
from tests.support import BASE, all_entries, contents, locs, pages, run

A, B = BASE + "a", BASE + "b"


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(content, *flags, exit_code=0):
    arguments = ("write", "-", "-o", "public", "--base-url", BASE, *flags)
    return run(*arguments, stdin=content, exit_code=exit_code)


def paths():
    return [loc.removeprefix(BASE) for loc in locs("public/sitemap.xml")]


@pytest.mark.parametrize("block", [40, 65_536])
@pytest.mark.parametrize("row", ['{},"x, y",2026-03-05\n', '{},"x\ny",\n\n# a note\n', "{},,\n"])
def test_a_table_that_is_cut_before_its_last_cell_publishes_nothing(monkeypatch, row, block):
    monkeypatch.setattr(text, "_BLOCK", block)
    whole = "url,title,lastmod\n" + "".join(map(row.format, pages(4)))
    for last_row in (A[:3], A[:-1], A + ",x"):
        Path("in").write_text(whole + last_row)
        with pytest.raises(InputError, match="seems cut short") as raised:
            write_sitemaps(read_files("in"), "public", skip_invalid=True)
        assert raised.value.line == whole.count("\n") + 1
    assert os.listdir() == ["in"]


@pytest.mark.parametrize("block", [20, 65_536])
@pytest.mark.parametrize(
    "content",
    [
        "url,lastmod\n/a,\n/b,\n/c\n",
        "url,lastmod\n/a,\n/b,\n/c,",
        "url,lastmod\n/a\n/b,2026-03-05T10:00:00Z\n/c",
        "url,lastmod\n/a,\n/b,\n/c,\n(3 rows)",
        "/a\n/b\n/c",
    ],
)
def test_a_last_row_is_whole_if_it_ends_or_an_earlier_one_is_as_short(monkeypatch, content, block):
    monkeypatch.setattr(text, "_BLOCK", block)
    write(content)
    assert paths() == ["a", "b", "c"]


@pytest.mark.parametrize(
    "rows",
    [
        [{"id": 1, "location": "Berlin", "path": "/jobs/1"}],
        [{"location": "Frankfurt/Main", "path": "/jobs/1"}],
        [{"address": "1 Main St.", "link": BASE + "jobs/1"}],
        [{"loc": "Berlin", "permalink": "jobs/1"}],
        [{"location": BASE + "jobs/1", "path": "/var/www/1.html"}],
        [{"url": "jobs/1", "link": "https://other.example/"}],
    ],
    ids=str,
)
def test_of_two_columns_the_one_that_holds_urls_is_taken(rows):
    table = "\n".join(",".join(map(str, cells)) for cells in (rows[0], rows[0].values()))
    for content in (table, json.dumps(rows), json.dumps(rows[0])):
        assert "ignored" in write(content).stderr
        assert paths() == ["jobs/1"]


@pytest.mark.parametrize("table", ["url,link\nabout,/other\n", "location,page\nBerlin,about\n"])
def test_a_column_of_slugs_can_be_the_url_too(table):
    write(table)
    assert paths() == ["about"]


def test_columns_overrule_a_header():
    write("id,location,page\n1,Berlin,about\n", "--columns", "id,town,loc")
    assert paths() == ["about"]
    write("/news,weekly\n/page,\n", "--columns", "loc,changefreq")
    assert paths() == ["news", "page"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_what_a_crawler_found_to_be_no_page_is_left_out_and_counted(jobs):
    export = f"""\
"Address","Content Type","Status Code","Status","Indexability","Indexability Status"
"http://example.com/","text/html","301","Moved Permanently","Non-Indexable","Redirected"
"{A}","text/html","200","OK","Indexable",""
"{A}?sort=1","text/html","200","OK","Non-Indexable","Canonicalised"
"{BASE}gone","text/html","404","Not Found","",""
"{BASE}slow","","0","Connection Timeout","",""
"{B}","text/html","304","Not Modified","",""
"""
    result = run("write", "-", "-o", "public", "--jobs", jobs, stdin=export)
    assert paths() == ["a", "b"]
    assert result.stderr.count("left out 4 rows") == 1


def test_a_status_code_that_is_not_from_http_leaves_nothing_out():
    write("url,status_code\n/a,1\n/b,LIVE\n/c,\n")
    assert paths() == ["a", "b", "c"]


def test_a_listing_loses_the_guards_against_formulas_and_keeps_its_extensions():
    result = write("loc,lastmod,images,file\n" + """\'@me/a;'=b,,"[""/i.png""]",a.xml\n""")
    assert paths() == ["@me/a;=b"]
    assert b"/i.png</image:loc>" in contents("public")["sitemap-0.xml"]
    assert "ignored" not in result.stderr


JSON = st.recursive(
    st.none() | st.text('a"\\],\n é', max_size=4),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=60)
@given(st.lists(JSON, max_size=6), st.sampled_from([None, 1]), st.integers(1, 30))
def test_a_json_array_is_read_alike_wherever_its_pieces_end(values, indent, size):
    array = io.StringIO(json.dumps([{"loc": value} for value in values], indent=indent))
    batches = array_batches(iter(lambda: array.read(size), ""), "in")
    assert [row[0] for batch in batches for _, row in batch.rows()] == values


def test_a_json_array_is_not_read_far_ahead_and_may_be_one_long_line():
    Path("in").write_text(json.dumps([{"loc": url + "x" * 1_000} for url in pages(9_000)]))
    source = read_files("in")
    batches = source.batches()
    next(batches)
    assert source.bytes_read < 1_000_000
    assert sum(len(batch.rows()) for batch in batches) == 8_500


def test_files_can_be_iterated_to_filter_or_join_them(caplog):
    Path("in").write_bytes(gzip.compress(b"url,lastmod,deleted\n/a,2026-03-05,\n/b,,\n/c,,yes\n"))
    source = read_files("in")
    assert list(source) == [Entry("/a", lastmod="2026-03-05"), Entry("/b")]
    assert caplog.messages == ["left out 1 row marked as deleted"]
    write_sitemaps((entry for entry in source if entry.lastmod), "public", base_url=BASE)
    assert all_entries("public/sitemap.xml") == [{"loc": A, "lastmod": "2026-03-05"}]

    Path("in").write_text("url\n/a\t/b\n")
    with pytest.raises(EntryError, match="in:2: the row has 2 cells"):
        list(source)


@pytest.mark.parametrize("name", ["loop", "loop/in.csv", "caf\udce9.csv"], ids=ascii)
def test_an_input_that_cannot_be_opened_is_named(name):
    Path("loop").symlink_to("loop")
    assert "cannot be read" in run("write", name, "-o", "public", exit_code=1).stderr


def test_a_file_whose_name_is_not_utf_8_is_read():
    Path("caf\udce9.csv").write_text(f"url,views\n{A},1\nnowhere,2\n")
    run("write", "caf\udce9.csv", "-o", "public", "--rejects", "bad.jsonl", "--json")
    assert paths() == ["a"]
    assert json.loads(Path("bad.jsonl").read_text())["where"].endswith(".csv:3")


def test_a_section_may_be_called_na():
    write("url,section\n/a,NA\n/b,EU\n/c,NULL\n")
    assert sorted(os.listdir("public")) == [
        f"sitemap{name}.xml" for name in ("-0", "-eu-0", "-na-0", "")
    ]
