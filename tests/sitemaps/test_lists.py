"""What `list` writes is read again as the same entries, and no other table passes for a list."""

import gzip
import json

import pytest

from sitemapsmith import InputError, check_sitemap, diff_sitemaps, list_sitemap, read_sitemap
from tests.commands.check.samples import (
    counts,
    image,
    index,
    link,
    news,
    save,
    shard,
    url,
    urlset,
    video,
)
from tests.support import BASE

RICH = urlset(
    url("a,b;=c", image() * 2 + link("en", "a,b;=c"), lastmod="2026-01-02", priority="0.50"),
    url("b", news() + video(title='=1+1, "so"\nwhat', tag="x"), changefreq="daily"),
    url("c", "".join(image(f"{BASE}{n:0200}.jpg") for n in range(900))),
)


@pytest.mark.parametrize("name", ["list.csv", "list.jsonl"])
def test_a_list_gives_the_entries_and_findings_of_its_sitemap(tmp_path, name):
    sitemap, listed = save(tmp_path, {"s.xml": RICH}) / "s.xml", tmp_path / name
    list_sitemap(sitemap, listed)
    assert list(read_sitemap(listed)) == list(read_sitemap(sitemap))
    assert counts(check_sitemap(listed)) == counts(check_sitemap(sitemap))
    for fields in (False, True):
        assert diff_sitemaps(listed, sitemap, fields=fields).unchanged == 3


@pytest.mark.parametrize(
    "data",
    [
        f"\ufeffloc;lastmod;note\r\n{BASE}a;2026-01-02;fine\r\n;;\r\n".encode(),
        f'"lastmod"\t"loc"\n2026-01-02\t{BASE}a\n'.encode(),
        gzip.compress(
            f"\nloc,lastmod\n{BASE}a,2026-01-02".encode(), mtime=0
        ),  # or the test's id would change with the clock
    ],
)
def test_a_list_that_a_spreadsheet_saved_again_is_read(tmp_path, data):
    [entry] = read_sitemap(save(tmp_path, {"list": data}) / "list")
    assert (entry.loc, str(entry.lastmod)) == (BASE + "a", "2026-01-02")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("export", f"Top pages,Clicks\n{BASE}a,12\n{BASE}b,7\n"),
        ("export.csv", f"{BASE}a,12\n{BASE}b,7\n"),
        ("urls.txt", f"{BASE}a,2026-01-02\n{BASE}b,2026-01-03\n"),
        ("urls.txt", f"{BASE}a\tweekly\n{BASE}b\tdaily\n"),
        ("urls.txt", f"1;{BASE}a\n2;{BASE}b\n"),
        ("urls.txt", f'"{BASE}a"\n'),
        ("changes.jsonl", json.dumps({"change": "removed", "loc": BASE})),
        ("list.jsonl", json.dumps({"loc": BASE, "images": [{"loc": BASE}]})),
        ("list.jsonl", json.dumps({"loc": BASE, "videos": [{"tags": "one"}]})),
        ("list.jsonl", json.dumps({"url": BASE})),
        ("list.jsonl", json.dumps({"loc": BASE, "lastmod": "\ud800"})),
        ("list.csv", f"loc,lastmod\n{BASE},20\x1f26"),
    ],
)
def test_any_other_table_is_refused(tmp_path, name, text):
    path = save(tmp_path, {name: text}) / name
    with pytest.raises(InputError) as raised:
        diff_sitemaps(path, path)
    assert raised.value.code == "not-a-sitemap"
    assert counts(check_sitemap(path)) == {"not-a-sitemap": 1}


def test_a_list_that_is_cut_short_is_an_error_with_its_line(tmp_path):
    path = save(tmp_path, {"l.csv": f"loc,lastmod,file\n{BASE}a,,s.xml\n{BASE}b"}) / "l.csv"
    with pytest.raises(InputError, match=r"l\.csv:3: "):
        list(read_sitemap(path))


def test_urls_with_commas_are_still_a_list_of_urls(tmp_path):
    urls = [f"{BASE}map/@1.5,2.5", f"{BASE}a;b,c"]
    path = save(tmp_path, {"urls.txt": "\n".join(urls)}) / "urls.txt"
    assert [entry.loc for entry in read_sitemap(path)] == urls


def test_a_list_is_no_shard_since_no_engine_reads_it(tmp_path):
    save(tmp_path, {"sitemap.xml": index(shard("a.csv")), "a.csv": f"loc,lastmod\n{BASE},2026\n"})
    assert counts(check_sitemap(tmp_path)) == {"not-a-sitemap": 1}
