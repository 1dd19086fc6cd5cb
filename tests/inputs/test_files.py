import csv
import gzip
import io
import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from sitemapsmith import ConfigError, read_files
from sitemapsmith.storage import streams
from tests.support import BASE, all_entries, locs, pages, parse, run

A, B = BASE + "a", BASE + "b"
EXPECTED = [
    {"loc": A, "lastmod": "2026-03-05", "changefreq": "weekly", "priority": "0.8"},
    {"loc": B},
]


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Run `write` on a file called "in" with this content."""
    monkeypatch.chdir(tmp_path)

    def write_from(content, *flags, exit_code=0):
        (tmp_path / "in").write_bytes(content.encode() if isinstance(content, str) else content)
        return run("write", "in", "-o", "public", *flags, exit_code=exit_code)

    return write_from


@pytest.mark.parametrize(
    "content",
    [
        f"loc,lastmod,changefreq,priority\n{A},2026-03-05,weekly,0.8\n{B},,,\n",
        f"loc\tlastmod\tchangefreq\tpriority\n{A}\t2026-03-05\tweekly\t0.8\n{B}\t\\N\tNULL\t\n",
        f"\ufeffURL;Last Modified;Change Frequency;Priority\r\n{A};5 March 2026;Weekly;0,8\r\n"
        f"{B};;;",
        f"sep=;\nurl;updated_at;frequency;prio\r{A};2026/03/05;WEEKLY;80%\r;;;\r\r{B};;;\r",
        f'Export of {BASE},,\n\n"Priority","Address","Title","changefreq","modified"\n'
        f'"0.80", "{A}","Say ""hi"",\nbye",weekly,2026-03-05\n# a comment\n,{B},5" disk,,\n',
        f" url | lastmod | changefreq | priority\n----+----+----+---\n"
        f" {A} | 2026-03-05 | weekly | 0.8\n {B} | | |\n(2 rows)\n",
        f"#,url,date,lastmod,changefreq,priority,\n1,{A},1999-01-01,2026-03-05,weekly,.8,\n"
        f"#,url,date,lastmod,changefreq,priority,\n#2,{B},,,,,,,\n",
        f"url,deleted,lastmod,changefreq,priority\n{A},f,2026-03-05,weekly,0.8\n{A}x,t\n{B},0\n",
        f'{{"URL": "{A}", "lastMod": "2026-03-05", "changefreq": "weekly", "priority": 0.8}}\n\n'
        f'{{"loc": "{B}", "lastmod": null, "images": []}}',
        f"<urlset><url><priority>0.8</priority><changefreq>Weekly</changefreq><loc> {A} </loc>"
        f"<lastmod>2026-03-05</lastmod></url><url><loc>{B}</loc></url></urlset>",
        json.dumps([{**EXPECTED[0], "priority": 0.8}, B], indent=2),
    ],
    ids=[
        "csv",
        "mysql",
        "excel",
        "old mac",
        "seo",
        "psql",
        "joined",
        "deleted",
        "jsonl",
        "xml",
        "json",
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_export_gives_the_same_entries(write, content, pack):
    write(pack(content.encode()), "--base-url", BASE)
    assert all_entries("public/sitemap.xml") == EXPECTED


@pytest.mark.parametrize(
    ("content", "paths"),
    [
        (f"{A}\n\n# old\n  {B}?x=1,2;3 \n", ["a", "b?x=1,2;3"]),
        (f'My pages\n\n"{A}"\n"{B}"\n', ["a", "b"]),
        (f"Sitemap\n{A}\n", ["a"]),
        (f"Address\n{A}\nAddress\n{B}\n", ["a", "b"]),
        ("about\npage\nmy notes.html\n", ["about", "page", "my%20notes.html"]),
        ("/a\npage\n", ["a", "page"]),
        ("Seite\n/a\n/b\n", ["a", "b"]),
        ('note,url\n"Two\nlines",/a\n', ["a"]),
        ("SET\n/a\nCOMMIT\n", ["a"]),
        ("url,deleted_at\n/a,0\n/b,2026-01-01\n/c,0000-00-00 00:00:00\n", ["a", "c"]),
        (f"```text\n{A}\n```\n", ["a"]),
    ],
)
def test_a_plain_list_holds_one_url_a_line(write, content, paths):
    write(content, "--base-url", BASE)
    assert locs("public/sitemap.xml") == [BASE + path for path in paths]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"url,lastmod\n{A},\n\n{B},03/04/2026\n", 'in:4: lastmod "03/04/2026" could be March or'),
        (f"url,priority\n{A},0,8\n", "in:2: the row has 3 cells for 2 columns"),
        (f"url,lastmod\n{A};2026-03-05\n", 'in:2: the row must separate cells with ","'),
        (f'url,title\n{A},x\n{B},"open\n{A}2,y\n', 'in:3: a cell opens with " and never closes'),
        (
            f'url\ttitle\n{A}\t"Big\n{B}\tDisk 5"\n',
            "in:2: the row is malformed (a quoted cell takes",
        ),
        (f'title\turl\n"Big\t{A}\nDisk 5"\t{B}\n', "in:2: the row is malformed (a quoted cell"),
        (f"{A},2026-03-05\n", "--columns"),
        (f"{A};Home\n{B};Blog\n", "--columns"),
        (f"{A}|1741075200\n", "--columns"),
        (f"{A} 2026-03-05\n", "--columns"),
        ("site,title\nabout,Home\n", "no header names a url column"),
        (f"url,URL\n{A},{B}\n", 'two columns are named "url"'),
        (f"{A}\nexample.com/b\n", 'in:2: "example.com/b" must start with http'),
        (f"{A}\nTotal\n", 'in:2: "Total" is not a URL'),
        ("/a\n", 'in:1: "/a" is not an absolute URL; pass --base-url'),
        (f"{A}\n{B}\n{A}é\n".encode("cp1252"), "in:3: the text is not UTF-8; pass --encoding"),
        (f"{A}\n".encode("utf-16-le"), "pass --encoding"),
        (f'{{"loc": "{A}"}}\n{{"loc": \n', "in:2: the line is not JSON"),
        (f'{{"loc": "{A}"}}\n' + "[" * 100_000, "in:2: the line is not JSON"),
        (f'{{"site": "{A}"}}\n', "in:1: nothing is named loc or url"),
        (f'[{{"loc": "{A}"}},\n{{"loc": 5}}]', "in: item 2: a URL must be text"),
        (f'[{{"loc": "{A}"}},\n{{"loc": "{B}', "in:2: the JSON array is malformed"),
        (f'[\n"{A}"', "in:2: the JSON array is malformed or cut short"),
        (f'["{A}"\n"{B}"]', "in:2: the JSON array is malformed"),
        (f'["{A}"]\n["{B}"]', "in:2: the JSON array is malformed"),
        ("[" * 100_000, "in:1: the JSON array is malformed or cut short (too deep"),
        ("id,location,page\n1,berlin,about\n", 'in:1: the URL could be in "location" or "page"'),
        (b"SQLite format 3\0", "pass --db sqlite:///in and --query"),
        (b"PAR1...", "in: the Parquet file is cut short"),
        (b"PK\x03\x04...", "export it as CSV"),
        (gzip.compress("\n".join(pages(9_000)).encode())[:-30], "cut short"),
        ("x" * 9_000_000, "in:1: the line has over"),
        ("", "no URLs"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_what_could_be_misread_stops_the_run_with_its_place_and_cause(write, content, message):
    assert message in write(content, exit_code=1).stderr
    assert os.listdir() == ["in"]


def test_a_word_below_full_urls_is_not_taken_for_a_path(write):
    failed = write(f"url,views\n{A},7\nTotal,7\n", "--base-url", BASE, exit_code=1)
    assert 'in:3: "Total" is not a URL' in failed.stderr


def test_flags_settle_what_is_ambiguous(write):
    flags = ["--encoding", "utf-16", "--columns", "id,loc,lastmod", "--timezone", "Asia/Tokyo"]
    write(f"7;{A}é;03.04.2026 09:00\n".encode("utf-16"), *flags, "--date-format", "%d.%m.%Y %H:%M")
    assert all_entries("public/sitemap.xml") == [
        {"loc": A + "%C3%A9", "lastmod": "2026-04-03T09:00:00+09:00"}
    ]


@pytest.mark.parametrize(
    ("content", "flags", "paths"),
    [
        (f'meta\turl\n{{"id": 1}}\t{A}\n', ["--format", "tsv"], ["a"]),
        (f"<b>,url\n<i>,{A}\n", ["--format", "csv"], ["a"]),
        (f"{A},2026-03-05\n{B},x\n", ["--format", "list"], ["a,2026-03-05", "b,x"]),
        ("page\nurl\n", ["--format", "list"], ["page", "url"]),
        (f'"{A}"\n' * 6 + f'{{"loc": "{B}"}}\n', ["--format", "jsonl", "--dedupe"], ["a", "b"]),
        ("/a\nurl\n", ["--format", "sitemap"], ["a", "url"]),
        (f"id^url\n1^{A},b\n", ["--delimiter", "^"], ["a,b"]),
        (f"id url\n1 {A}\n", ["--delimiter", " "], ["a"]),
        (f"[1]\t{A}\n", ["--delimiter", "tab", "--columns", "id,loc"], ["a"]),
    ],
)
def test_format_and_delimiter_overrule_every_guess(write, content, flags, paths):
    write(content, "--base-url", BASE, *flags)
    assert locs("public/sitemap.xml") == [BASE + path for path in paths]


@pytest.mark.parametrize(
    "options",
    [{"format": "xls"}, {"delimiter": ",;"}, {"delimiter": ",", "format": "jsonl"}],
    ids=str,
)
def test_a_wrong_format_or_delimiter_is_refused_before_reading(options):
    with pytest.raises(ConfigError, match=f"^`{next(iter(options))}` "):
        read_files("nowhere", **options)


def test_a_bad_byte_far_down_is_named_by_its_line(write):
    content = "\r\n".join([*pages(9_000), A + "é", B]).encode("cp1252")
    assert "in:9001: the text is not UTF-8" in write(content, exit_code=1).stderr


@pytest.mark.parametrize(
    "content",
    [
        "url,Word Count\n" + "".join(f"{url},200\n" for url in pages(5_000)),
        "".join(f'{{"url": "{url}", "Word Count": 200}}\n' for url in pages(5_000)),
    ],
    ids=["csv", "jsonl"],
)
def test_an_ignored_column_is_named_once(write, content):
    assert write(content).stderr.count('"Word Count"') == 1


def test_skipped_rows_are_counted_and_saved_but_never_over_another_file(write, tmp_path):
    content = f"url,priority\n{A},high\n{B},1\n,1\n"
    summary = json.loads(write(content, "--rejects", "bad.jsonl", "--json").stdout)
    assert (summary["urls"], summary["dropped"], summary["skipped"]) == (2, 1, 1)
    first, second = map(json.loads, (tmp_path / "bad.jsonl").read_text().splitlines())
    assert (first["where"], first["loc"], first["priority"]) == ("in:2", A, "high")
    assert second["error"] == "the URL is missing"
    write(content, "--rejects", "in", exit_code=2)
    assert (tmp_path / "in").read_text() == content


def test_json_lines_carry_extensions(write):
    video = {"thumbnail_loc": "/t.png", "title": "T", "description": "D", "player_loc": "/play"}
    write(json.dumps({"loc": A, "images": ["/i.png"], "videos": [video], "alternates": {"de": B}}))
    url = parse("public/sitemap-0.xml")[0]
    assert [etree.QName(child).localname for child in url] == ["loc", "link", "image", "video"]


def test_sitemaps_can_be_merged_and_split(write, tmp_path):
    write("\n".join(pages(5)), "--max-urls", 2, "--gzip")
    run("write", "public/sitemap.xml", "-", "-o", "merged", "--max-urls", 4, stdin=A)
    assert locs("merged/sitemap.xml") == [*pages(5), A]
    (tmp_path / "public/sitemap-1.xml.gz").unlink()
    assert (
        "not beside the index" in run("write", "public/sitemap.xml", "-o", "x", exit_code=1).stderr
    )


def test_stdout_carries_the_sitemap_and_stderr_the_summary():
    result = run("write", "-", "-o", "-", stdin=A)
    assert etree.fromstring(result.stdout_bytes).findtext(".//{*}loc") == A
    assert "1 URL" in result.stderr


def test_the_summary_ends_with_the_url_to_submit(write):
    assert write(A).stdout.endswith(f"Submit {BASE}sitemap.xml\n")


def test_a_missing_file_is_bad_data_and_a_bad_flag_is_bad_usage(write):
    assert "nowhere.csv" in run("write", "nowhere.csv", "-o", "public", exit_code=1).stderr
    assert "--encoding" in write(A, "--encoding", "klingon", exit_code=2).stderr


@settings(max_examples=60)
@given(
    st.lists(st.text('a,;"\n\t #', max_size=8), min_size=1, max_size=30),
    st.sampled_from(",;\t"),
    st.integers(20, 200),
)
def test_a_table_is_read_alike_wherever_its_blocks_end(notes, separator, block):
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows([("url", "note"), *zip(pages(30), notes)])  # noqa: B905
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "_BLOCK", block)
        xml = run("write", "-", "-o", "-", stdin=table.getvalue()).stdout_bytes
    assert [loc.text for loc in etree.fromstring(xml).iter("{*}loc")] == pages(len(notes))
