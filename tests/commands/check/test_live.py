import gzip

import pytest

from sitemapsmith import InputError, check_sitemap
from sitemapsmith.commands.check.live import MAX_FAILURES_IN_A_ROW
from tests.commands.check.samples import (
    NOINDEX,
    counts,
    image,
    index,
    page,
    save,
    shard,
    url,
    urlset,
)
from tests.support import run


def listing(site, *paths):
    return urlset(*(url(path, base=site.url) for path in paths))


def test_a_site_s_sitemaps_are_found_through_robots_txt_and_no_page_is_requested(site):
    site.files = {
        "robots.txt": f"Sitemap: {site.url}maps/all.xml\nsitemap: {site.url}more.txt\n",
        "maps/all.xml": index(shard("maps/a.xml.gz", base=site.url)),
        "maps/a.xml.gz": gzip.compress(listing(site, "a").encode()),
        "more.txt": site.url + "b",
    }
    assert run("check", site.url.rstrip("/"), "--strict").stdout.endswith("3 files, 2 URLs.\n")
    assert site.requests == list(site.files)


def test_without_robots_txt_the_usual_names_are_tried_past_a_catch_all_page(site):
    site.files = {"sitemap_index.xml": page(), "sitemap.xml": listing(site, "")}
    assert [file.name for file in check_sitemap(site.url).files] == [site.url + "sitemap.xml"]


def test_a_project_below_the_root_has_its_own_sitemap(site):
    site.files = {
        "robots.txt": f"Sitemap: {site.url}sitemap.xml",
        "docs/sitemap.xml": listing(site, "docs/"),
    }
    result = check_sitemap(site.url + "docs/")
    assert (counts(result), result.urls) == ({}, 1)
    assert (
        f"the site's is {site.url}sitemap.xml" in run("check", site.url + "a/", exit_code=1).stderr
    )


def test_a_sitemap_that_is_not_there_is_an_error_with_the_status(site):
    assert "404 Not Found" in run("check", site.url + "sitemap.xml", exit_code=1).stderr
    assert "names no sitemap" in run("check", site.url, exit_code=1).stderr


def test_a_failing_shard_is_a_finding_and_the_rest_is_read(site):
    site.files = {
        "sitemap.xml": index(*(shard(f"{name}.xml", base=site.url) for name in "abcd")),
        "a.xml": (500, {}, ""),
        "b.xml": page(),
        "c.xml": (302, {"Location": "/moved.xml"}, ""),
        "moved.xml": listing(site, ""),
    }
    result = check_sitemap(site.url + "sitemap.xml", retries=0)
    assert (counts(result), result.urls) == ({"not-a-sitemap": 1, "shard-missing": 2}, 1)


def test_indexes_that_list_each_other_are_read_once(site):
    site.files = {
        "a.xml": index(shard("b.xml", base=site.url)),
        "b.xml": index(shard("a.xml", base=site.url)),
    }
    assert counts(check_sitemap(site.url + "a.xml")) == {"index-nested": 1, "index-loop": 1}
    assert site.requests == ["a.xml", "robots.txt", "b.xml"]


def test_nothing_that_a_site_says_leads_to_a_request_elsewhere(site, other_site):
    away = other_site.url
    site.files = {
        "robots.txt": f"Sitemap: {site.url}sitemap.xml\nSitemap: {away}sitemap.xml",
        "sitemap.xml": index(
            shard("a.xml", base=site.url), shard("b.xml", base=away), shard("c.xml", base=site.url)
        ),
        "a.xml": urlset(url("", image(away), base=site.url), url(base=away)),
        "c.xml": (302, {"Location": away}, ""),
        "": (302, {"Location": away}, ""),
    }
    assert counts(check_sitemap(site.url, live=True)) == {
        "shard-missing": 1,
        "shard-outside": 2,
        "url-out-of-scope": 1,
        "page-redirect": 1,
    }
    assert other_site.requests == []


def test_another_site_s_pages_are_requested_only_if_the_user_names_it(site, other_site):
    site.files = {"sitemap.xml": listing(other_site, "")}
    other_site.files = {"robots.txt": f"Sitemap: {site.url}sitemap.xml", "": page()}
    result = check_sitemap(site.url + "sitemap.xml", live=True)
    assert counts(result) == {"sitemap-location": 1, "page-unchecked": 1}
    assert counts(check_sitemap(site.url, live=True)) == {"url-out-of-scope": 1}
    assert other_site.requests == []
    result = check_sitemap(site.url + "sitemap.xml", live=True, base_url=other_site.url)
    assert (counts(result), result.requested) == ({}, 1)


def test_public_url_allows_files_on_another_host_which_gets_no_credentials(site, other_site):
    site.files = {"robots.txt": f"Sitemap: {other_site.url}sitemap.xml"}
    other_site.files = {"sitemap.xml": listing(site, "")}
    run("check", site.url, "--public-url", other_site.url, "--auth", "a:b", "--strict")
    assert [headers["Authorization"] for headers in site.headers] == ["Basic YTpi"]
    assert {headers["Authorization"] for headers in other_site.headers} == {None}


def test_a_local_sitemap_is_checked_against_its_site_each_page_once(site, tmp_path):
    site.files = {"robots.txt": "User-agent: *\nDisallow: /private", "a": page()}
    save(tmp_path, {"sitemap.xml": listing(site, "a", "a", "gone", "private")})
    result = check_sitemap(tmp_path, live=True)
    assert counts(result) == {"page-broken": 1, "page-blocked": 1, "url-duplicate": 1}
    assert sorted(site.requests) == ["a", "gone", "robots.txt"]


@pytest.mark.parametrize(("size", "pages"), [(1, [0]), (4, [0, 3, 5, 8]), (99, range(10))])
def test_a_sample_is_spread_over_the_set(site, tmp_path, size, pages):
    save(tmp_path, {"sitemap.xml": listing(site, *range(10))})
    assert check_sitemap(tmp_path, live=True, sample=size).requested == len(pages)
    assert sorted(site.requests) == [*map(str, pages), "robots.txt"]


def test_a_site_that_keeps_failing_is_left_alone(site, tmp_path):
    site.files = {str(n): (503, {}, "") for n in range(100)}
    save(tmp_path, {"sitemap.xml": listing(site, *range(100))})
    result = check_sitemap(tmp_path, live=True, retries=0, concurrency=1)
    tried = MAX_FAILURES_IN_A_ROW
    assert counts(result) == {"page-broken": tried, "page-unchecked": 100 - tried}


def test_a_site_whose_robots_txt_fails_cannot_be_checked(site):
    site.files = {"robots.txt": (500, {}, "")}
    with pytest.raises(InputError, match=r"robots\.txt cannot be read: 500"):
        check_sitemap(site.url, retries=0)


def test_what_crawl_writes_passes_against_the_same_site(site, tmp_path):
    links = "".join(f'<a href="{path}">x</a>' for path in ("é b", "old", "gone", "hidden"))
    site.files = {
        "": page() + links,
        "%C3%A9%20b": page(),
        "old": (301, {"Location": "/"}, ""),
        "hidden": page(NOINDEX),
    }
    run("crawl", site.url, "-o", tmp_path)
    result = check_sitemap(tmp_path, live=True)
    assert (counts(result), result.requested) == ({}, 2)


def to(path):
    return 301, {"Location": path}, ""


@pytest.mark.parametrize(
    ("files", "code", "ending"),
    [
        ({"a": to("b"), "b": to("c"), "c": page()}, "page-redirect", "/c after 2 redirects"),
        ({"a": to("gone")}, "page-broken", "/gone, which gives: 404 Not Found"),
        ({"a": to("a")}, "page-broken", "/a"),
        ({"a": to("b"), "b": to("c"), "c": to("b")}, "page-broken", "/b"),
        ({"a" * n: to("a" * (n + 1)) for n in range(1, 30)}, "page-broken", "more redirects"),
        ({"a": to("b"), "b": page(NOINDEX)}, "page-noindex", "noindex"),
        ({"a": to("private")}, "page-blocked", "robots.txt blocks Googlebot and Bingbot"),
    ],
)
def test_a_redirect_is_judged_by_where_it_ends(site, files, code, ending):
    robots = "User-agent: *\nDisallow: /private"
    site.files = {"sitemap.xml": listing(site, "a"), "robots.txt": robots, **files}
    result = check_sitemap(site.url, live=True)
    assert (counts(result), result.requested) == ({code: 1}, 1)
    assert result.findings[0].examples[0].message.endswith(ending)
    assert "private" not in site.requests


def test_no_secret_of_the_user_s_reaches_any_output(site, tmp_path):
    in_url, in_header = "url0Secret1Token2", "header0Secret1Token2"
    site.files = {
        f"sitemap.xml?token={in_url}": index(
            shard(f"a.xml?token={in_url}", base=site.url),
            shard(f"gone.xml?token={in_url}", base=site.url),
        ),
        f"a.xml?token={in_url}": urlset(
            url(f"a?t={in_header}", image(f"{site.url}a b?t={in_url}"), base=site.url),
            url("b", base=site.url),
        ),
        f"a?t={in_header}": page(),
        "b": to(f"/login?t={in_header}"),
    }
    where = [f"{site.url}sitemap.xml?token={in_url}", "--header", f"X-Token: {in_header}"]
    files = ["--report", tmp_path / "r.html", "--findings", tmp_path / "f.csv"]
    empty = save(tmp_path, {"old.txt": site.url}) / "old.txt"
    runs = [
        run("check", *where, "--live", "--track", tmp_path / "t", *files, exit_code=1),
        run("check", *where, "--live", "--json", exit_code=1),
        run("list", *where, exit_code=1),
        *(run("list", *where, "--keep-going", "--format", f) for f in ("txt", "csv", "jsonl")),
        run("diff", empty, f"{site.url}a.xml?token={in_url}", *where[1:], "--fields"),
    ]
    outputs = [result.stdout + result.stderr for result in runs]
    outputs += [path.read_text("utf-8") for path in tmp_path.iterdir() if path != empty]
    outputs.append(repr(check_sitemap(where[0], live=True)))
    assert all("***" in text and "Secret" not in text for text in outputs), outputs
