from lxml import html

from sitemapsmith import Entry, check_sitemap, write_sitemaps
from sitemapsmith.commands.check.report import MOST_FOLDERS
from tests.commands.check.samples import page, save, url, urlset
from tests.support import BASE, run


def table(report, title):
    [section] = html.parse(report).xpath("//section[h2=$title]", title=title)
    rows = ([cell.text_content() for cell in row] for row in section.xpath(".//tr[td]"))
    return [list(filter(None, row)) for row in rows]


def headings(report):
    return html.parse(report).xpath("//h2/text()")


def test_the_report_shows_the_verdict_files_ages_and_folders(tmp_path):
    dates = {
        "": "2026-05-01",
        "blog/": "2026-04-20",
        "blog/a/": "2026-04-21",
        "blog/b": "2010-01-01",
    }
    entries = [Entry(path or "./", lastmod=date) for path, date in dates.items()] + ["find?q=a/b"]
    write_sitemaps(entries, tmp_path / "public", base_url=BASE + "docs/", max_urls=3)
    report = tmp_path / "report.html"
    run("check", tmp_path / "public", "--report", report)

    assert headings(report)[:3] == [
        "100% of the URLs have no finding",
        "The dates are untested",
        "What to fix first",
    ]
    assert table(report, "URLs by folder") == [["/docs/", "3"], ["/docs/blog/", "2"]]
    assert [
        row for row in table(report, "Page ages, according to the sitemap") if row[1] != "0"
    ] == [
        ["0 to 1 day", "1"],
        ["8 to 31 days", "2"],
        ["Older", "1"],
        ["No usable date", "1"],
    ]
    assert [(row[0], row[1], row[3]) for row in table(report, "Files")] == [
        ("sitemap.xml index", "2", "2026-05-01"),
        ("sitemap-0.xml", "3", "2026-05-01"),
        ("sitemap-1.xml", "2", "2010-01-01"),
    ]


def test_text_from_the_sitemap_stays_text_and_the_page_loads_nothing(tmp_path):
    markup = "</code><script>alert(1)</script><img src=x>"
    entries = url(lastmod=f"<![CDATA[{markup}]]>"), url("alert(1)", base="javascript:")
    save(tmp_path, {"sitemap.xml": urlset(*entries)})
    run("check", tmp_path, "--report", tmp_path / "report.html", exit_code=1)
    report = html.parse(tmp_path / "report.html").getroot()
    assert markup in report.text_content()
    assert report.xpath("//script | //*[@src]") == []
    assert report.xpath("//@href") == ["#url-invalid", "#date-invalid", BASE]


def test_the_report_stays_small_however_many_findings_and_folders(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(*(url(f"{n}/a b") for n in range(3_000)))})
    check_sitemap(tmp_path, report=tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 100_000
    assert "There are 2,700 more." in (tmp_path / "report.html").read_text("utf-8")
    assert table(tmp_path / "report.html", "URLs by folder")[MOST_FOLDERS:] == [
        ["All others", f"{3_000 - MOST_FOLDERS:,}"]
    ]


def test_every_broken_page_is_a_link_in_the_sitemap_s_order_and_errors_lead(site, tmp_path):
    site.files = {str(n): page() for n in range(60) if n % 3}
    entries = [url(n, base=site.url) for n in (*range(60), *[1] * 30)]
    site.files["sitemap.xml"] = urlset(*entries).replace("\n", "")
    report = tmp_path / "report.html"
    result = check_sitemap(site.url, live=True, report=report)
    tree = html.parse(report)
    assert tree.xpath("//*[@id='page-broken']//@href") == [
        f"{site.url}{n}" for n in range(0, 60, 3)
    ]
    assert tree.xpath("//*[h2='What to fix first']//@href") == ["#page-broken", "#url-duplicate"]
    assert (result.clean_urls, headings(report)[0]) == (40, "44.4% of the URLs have no finding")


def test_after_a_sample_the_share_is_the_sample_s(site, tmp_path):
    site.files = {"sitemap.xml": urlset(*(url(n, base=site.url) for n in range(100))), "0": page()}
    check_sitemap(site.url, live=True, sample=4, report=tmp_path / "report.html")
    assert headings(tmp_path / "report.html")[0] == "25% of the URLs have no finding"


def test_no_url_is_clean_in_a_file_that_engines_refuse(tmp_path):
    save(tmp_path, {"sitemap.xml": f"<urlset>{url('a')}{url('b')}</urlset>"})
    result = check_sitemap(tmp_path)
    assert (result.urls, result.clean_urls) == (2, 0)


def test_a_report_replaces_only_a_report_and_is_no_page_of_the_site(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url()), "index.html": page()})
    for _ in range(2):
        run("check", tmp_path, "--strict", "--report", tmp_path / "report.html")
    refusal = run("check", tmp_path, "--report", tmp_path / "index.html", exit_code=2)
    assert "holds something else" in refusal.stderr
    assert (tmp_path / "index.html").read_text() == page()
    run("check", tmp_path, "--report", tmp_path / "new" / "report.html")
    assert (tmp_path / "new" / "report.html").is_file()
