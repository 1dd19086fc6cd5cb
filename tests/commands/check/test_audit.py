"""Handing findings over, several sets at once, and what only a request can show."""

import csv
import json
import time

import pytest
from lxml import html

from sitemapsmith import check_sitemap
from tests.commands.check.samples import counts, index, link, page, save, shard, url, urlset
from tests.support import BASE, run
from tests.web import server

DE = "https://example.de/"


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


@pytest.mark.parametrize("name", ["findings.csv", "findings.jsonl"])
def test_every_finding_is_exported_with_its_url(site, tmp_path, name):
    listed = [*range(40), 0, 0]
    save(tmp_path, {"sitemap.xml": urlset(*(url(n, base=site.url) for n in listed))})
    for _ in range(2):
        result = check_sitemap(tmp_path, live=True, findings=tmp_path / name)
    rows = rows_of(tmp_path / name)
    assert list(rows[0]) == ["code", "severity", "url", "file", "line", "message"]
    assert rows[-1]["message"] == "404 Not Found"
    assert len(rows) == result.errors + result.warnings
    assert {(r["code"], r["severity"], r["url"], int(r["line"])) for r in rows} == {
        *(("page-broken", "error", f"{site.url}{n}", n + 2) for n in range(40)),
        *(("url-duplicate", "warning", f"{site.url}0", line) for line in (42, 43)),
    }


def test_the_export_omits_ignored_codes_and_holds_no_formula(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url(lastmod="soon"), url("=1+1", base=""))})
    check_sitemap(tmp_path, ignore="date-invalid", findings=tmp_path / "f.csv")
    assert [row["url"] for row in rows_of(tmp_path / "f.csv")] == ["'=1+1"]


def test_ctrl_c_keeps_the_findings_so_far(tmp_path):
    def interrupt(urls, requested):
        raise KeyboardInterrupt

    save(tmp_path, {"sitemap.xml": urlset(url(lastmod="soon"))})
    with pytest.raises(KeyboardInterrupt):
        check_sitemap(tmp_path, findings=tmp_path / "f.csv", progress=interrupt)
    assert [row["code"] for row in rows_of(tmp_path / "f.csv")] == ["date-invalid"]


def test_the_export_needs_a_known_format_and_replaces_no_other_file(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url()), "urls.csv": "loc\n/a\n"})
    assert ".csv or .jsonl" in run("check", tmp_path, "--findings", "f.xlsx", exit_code=2).stderr
    run("check", tmp_path, "--findings", tmp_path / "urls.csv", exit_code=2)
    assert (tmp_path / "urls.csv").read_text() == "loc\n/a\n"


def test_examples_name_the_page_since_a_minified_file_has_one_line(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url(), url("a", priority="2")).replace("\n", "")})
    result = run("check", tmp_path, "--report", tmp_path / "report.html", exit_code=1)
    example = f'sitemap.xml:1: {BASE}a: priority "2"'
    assert example in result.stdout
    assert html.parse(tmp_path / "report.html").xpath("//details//a/text()") == [BASE + "a"]


def test_stray_elements_do_not_end_a_file_s_check(tmp_path):
    entries = (url(), "<br/>", url("a", loc=BASE), url("b", url("c")), url("d", lastmod="soon"))
    result = check_sitemap(save(tmp_path, {"sitemap.xml": urlset(*entries)}))
    assert (counts(result), result.urls) == ({"xml-structure": 3, "date-invalid": 1}, 4)


def test_several_sets_have_their_own_sites_and_their_links_are_matched(tmp_path):
    both = link("en", "") + link("de", "", DE)
    lonely = link("en", "a") + link("de", "a", DE) + link("fr", "a", "https://example.fr/")
    english = save(tmp_path / "en", {"sitemap.xml": urlset(url("", both), url("a", lonely))})
    german = save(
        tmp_path / "de", {"sitemap.xml": urlset(url("", both, base=DE), url("a", base=DE))}
    )
    assert counts(check_sitemap(english)) == {}

    result = check_sitemap(english, german, report=tmp_path / "report.html")
    assert (counts(result), result.urls) == ({"hreflang-one-way": 1}, 4)
    assert result.findings[0].examples[0].url == BASE + "a"
    assert "example.de/" in (tmp_path / "report.html").read_text("utf-8")
    run("check", german, english, "--strict", exit_code=1)

    save(german, {"sitemap.xml": index(shard("a.xml", base=DE), shard("b.xml", base=DE))})
    save(german, {"a.xml": urlset(url("", both, base=DE))})
    assert counts(check_sitemap(english, german)) == {"shard-missing": 1}


@pytest.mark.parametrize(("percent", "passes"), [(0, True), (25, True), (25.1, False)])
def test_min_dated_counts_only_usable_dates(tmp_path, percent, passes):
    dates = {"a": "2026-01-01", "b": "2099-01-01", "c": "1970-01-01T00:00:00Z"}
    entries = (url(path, lastmod=date) for path, date in dates.items())
    save(tmp_path, {"sitemap.xml": urlset(url(), *entries)})
    result = run("check", tmp_path, "--min-dated", percent, exit_code=0 if passes else 1)
    assert ("1 of 4 URLs" in result.stdout) != passes


def test_a_robots_txt_that_redirects_to_another_host_is_followed(site, other_site):
    site.files = {
        "robots.txt": (301, {"Location": other_site.url + "robots.txt"}, ""),
        "all.xml": urlset(url("private", base=site.url)),
        "private": page(),
    }
    other_site.files = {"robots.txt": f"User-agent: *\nDisallow: /p\nSitemap: {site.url}all.xml"}
    assert counts(check_sitemap(site.url, live=True, auth="a:b")) == {"page-blocked": 1}
    assert {headers["Authorization"] for headers in other_site.headers} == {None}


@pytest.mark.parametrize(
    ("robots", "path", "is_blocked"),
    [
        ("User-agent: *\nCrawl-delay: 0\n\nUser-agent: OtherBot\nDisallow: /a", "a", True),
        ("User-agent: *\nDisallow: /*?", "faq/why%3F", False),
        ("User-agent: *\nDisallow: /*?\nAllow: /en/", "en/p?id=1", False),
        ("User-agent: *\nDisallow: /shop/\nAllow: /*?p=", "shop/x?p=1", True),
    ],
)
def test_live_pages_get_google_s_verdict(site, robots, path, is_blocked):
    site.files = {
        "robots.txt": robots,
        "sitemap.xml": urlset(url(path, base=site.url)),
        path: page(),
    }
    result = check_sitemap(site.url, live=True)
    assert counts(result) == ({"page-blocked": 1} if is_blocked else {})


def test_the_timeout_ends_a_sitemap_that_drips():
    sent = []

    def drip():
        for byte in urlset(url()).encode():
            time.sleep(0.1)
            sent.append(byte)
            yield bytes([byte])

    with server.website() as site:
        site["/sitemap.xml"] = server.answer(drip())
        flags = ("--timeout", 0.5, "--retries", 0)
        assert "0.5 s" in run("check", site.url + "sitemap.xml", *flags, exit_code=1).stderr
    assert len(sent) < 40  # four seconds' worth


def test_a_set_that_is_not_there_does_not_cost_the_findings_of_the_others(site, tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url(lastmod="soon"))})
    result = check_sitemap(site.url + "sitemap.xml", tmp_path, tmp_path / "nowhere")
    assert counts(result) == {"sitemap-missing": 2, "date-invalid": 1}
