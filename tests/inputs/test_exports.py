"""Tables and JSON as other programs export them, whole or not."""

import gzip
import io
import json
import os
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import Entry, EntryError, InputError, read_files, write_sitemaps
from sitemapsmith.inputs.objects import array_batches
from sitemapsmith.storage import streams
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
    monkeypatch.setattr(streams, "_BLOCK", block)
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
    monkeypatch.setattr(streams, "_BLOCK", block)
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
"{BASE}a.css","text/css","200","OK","Indexable",""
"{BASE}a.js","application/x-javascript; charset=UTF-8","200","OK","Indexable",""
"{BASE}a.png","image/png","200","OK","Indexable",""
"{B}","application/pdf","304","Not Modified","",""
"""
    result = run("write", "-", "-o", "public", "--jobs", jobs, stdin=export)
    assert paths() == ["a", "b"]
    assert result.stderr.count('left out 3 rows that the column "Status Code" marks') == 1
    assert result.stderr.count('left out 1 row that the column "Indexability" marks') == 1


@pytest.mark.parametrize(
    "rows",
    [
        {"post_status": ["publish", "draft", "private", "future"]},
        {"Status": ["active", "Draft", "archived", 404]},
        {"Published": [1, 0, -1, False]},
        {"published": ["2026-03-05", "no", "FALSE", "f"]},
        {"is_draft": [None, True, 1, "yes"]},
        {"Content Type": ["post", "text/css", "image/png", "text/javascript"]},
    ],
    ids=str,
)
def test_what_a_cms_marks_as_not_public_is_left_out_in_every_format(rows, caplog):
    frame = pd.DataFrame({"url": ["/a", "/b", "", "/?p=7"], **rows}).astype(str)
    frame.to_csv("in.csv", index=False)
    frame.to_json("in.json", orient="records")
    frame.to_json("in.jsonl", orient="records", lines=True)
    frame.to_parquet("in.parquet")
    frame.to_excel("in.xlsx", index=False)
    for source in (frame, frame.to_dict("records"), *map(read_files, sorted(Path().glob("in.*")))):
        caplog.clear()
        write_sitemaps(source, "public", base_url=BASE)
        assert paths() == ["a"]
        assert caplog.messages == [
            f'left out 3 rows that the column "{next(iter(rows))}" marks as no public page'
        ]


@pytest.mark.parametrize(
    ("export", "column"),
    [
        (f"Top pages,Clicks,CTR\n{A},404,2.5%\n{B},200,1%\n", "Top pages"),
        (f"Klicks;Die häufigsten Seiten;CTR\n4;{A};2,5 %\n2;{B};1 %\n", "Die häufigsten Seiten"),
        ("# Start date: 20250101\n\nMy site,\nページパス,表示回数\n/a,146\n/b,91\n", "ページパス"),
        ("Landing page,Sessions\n,237,Grand total\n/a,146\n/b,91\n", "Landing page"),
        (f"Location,Web,Bild\nBerlin,{A},/a.jpg\nRome,{B},/b.png\n", "Web"),
        (
            "Dirección,Tipo de contenido,Código de respuesta,Indexabilidad,Canónica\n"
            f"{A},text/html; charset=utf-8,200,Indexable,{A}\n{A}.css,text/css,200,Indexable,\n"
            f"{A}2,text/html,200,No indexable,{A}\n{A}3,text/html,404,,\n{B},text/html,200,,{B}\n",
            "Dirección",
        ),
    ],
    ids=["search console", "german", "analytics", "totals", "misleading name", "screaming frog"],
)
def test_the_one_column_that_holds_urls_is_taken_whatever_its_name(export, column):
    assert f'took the URLs from the column "{column}"' in write(export).stderr
    assert paths() == ["a", "b"]


def test_a_frame_and_parquet_find_an_unknown_column_too():
    frame = pd.DataFrame({"Clicks": [1, 2], "Top pages": [A, B]})
    frame.to_parquet("in")
    for source in (frame, read_files("in")):
        write_sitemaps(source, "public")
        assert paths() == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (f"Visited,Views,Users\n{A},146,103\n", ["--columns", "loc,lastmod"], "3 cells for 2"),
        (f"{A};146\n{B};91\n", ["--columns", "loc"], "2 cells for 1 column;"),
        (f"{A},Home, sweet home\n{B},Blog\n", [], "looks like a row of a table"),
        ("\n".join([*pages(9_000), f"{A},2026-03-05"]), [], "9001: the row must be one URL"),
        ("Top pages,Clicks,CTR\n", [], "looks like a row of a table"),
        ("slug,thumbnail\nmug,/media/1\n", [], "nothing is named loc or url"),
        (f"From,To\n{A},{B}\n", [], 'the URL could be in "From" or "To"'),
        ("Seitenpfad,Aufrufe\n/a,1\n/b,1\n(not set),2\n", [], '4: "(not set)" is not a URL'),
        ("path\n/a\n#DIV/0!\n", [], '3: "path" holds #DIV/0! in place of a value'),
        ("path,section\n/a,#REF!\n", [], '2: "section" holds #REF!'),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_no_row_and_no_remark_becomes_a_url(table, flags, message):
    assert message in write(table, *flags, exit_code=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("flags", [[], ["--encoding", "cp1252"]], ids=str)
def test_a_byte_order_mark_settles_the_encoding(encoding, flags):
    write('\ufeff"URL"\t"Traffic"\r\n"/é"\t"12"\r\n'.encode(encoding), *flags)
    assert paths() == ["%C3%A9"]


def test_an_option_is_named_if_no_input_has_a_use_for_it():
    Path("in.csv").write_text("/b\n")
    flags = ["--columns", "loc", "--sheet", "2", "--encoding", "cp1252", "--timeout", "5"]

    def unused(said):
        return re.findall(r"--(\w+) has no effect", said)

    assert unused(write('["/a"]', *flags).stderr) == ["columns", "sheet", "timeout"]
    assert unused(write('["/a"]', "in.csv", *flags).stderr) == ["sheet", "timeout"]


@pytest.mark.parametrize(
    "name",
    [
        "postgresql+psycopg://me:hunter2@127.0.0.1/shop",
        "postgresql:/me:hunter2@127.0.0.1/shop",
        "jdbc:mysql://127.0.0.1/shop?password=hunter2",
        "host=127.0.0.1 password = hunter2",
    ],
)
def test_a_database_given_as_an_input_is_refused_without_its_password(name):
    result = run("write", name, "-o", "public", "--json", exit_code=2)
    assert "give a database's URL as --db" in result.stderr
    assert "hunter2" not in result.output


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


def test_json_may_have_pythons_nan_and_long_numbers():
    write(json.dumps([{"id": 2**70, "url": "/a", "priority": float("nan")}]))
    assert all_entries("public/sitemap.xml") == [{"loc": A}]


def test_a_json_array_is_not_read_far_ahead_and_may_be_one_long_line():
    Path("in").write_text(json.dumps([{"loc": url + "x" * 1_000} for url in pages(9_000)]))
    source = read_files("in")
    batches = source.batches()
    next(batches)
    assert source.bytes_read < 1_000_000
    assert sum(len(list(batch.rows())) for batch in batches) == 8_500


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


def test_a_column_of_image_urls_is_never_taken_for_the_pages():
    write("path,url\n/a,/img/1.jpg\n/b,/img/2.png\n")

    assert locs("public/sitemap.xml") == [A, B]


def test_a_row_that_became_a_draft_removes_its_url_in_a_partial_sync():
    sync = ("sync", "-", "-o", "public", "--ledger", "ledger.db")
    run(*sync, stdin=f"url,status\n{A},publish\n{B},publish\n")

    run(*sync, "--partial", stdin=f"url,status\n{B},draft\n,draft\n")

    assert locs("public/sitemap.xml") == [A]
