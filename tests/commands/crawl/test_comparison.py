"""A sitemap held against its site."""

import json

import pytest

from sitemapsmith import ConfigError, InputError, crawl_site, write_sitemaps
from tests.support import BASE, run
from tests.web.server import answer, page, redirect


@pytest.fixture
def sitemap(site, tmp_path):
    """Write a sitemap of some of the site's paths."""

    def sitemap(*paths, base=site.url):
        write_sitemaps([base + path for path in paths], tmp_path / "old.xml")
        return tmp_path / "old.xml"

    return sitemap


def differences(site, where, **options):
    result = crawl_site(site.url, compare=where, **options)
    return [
        [url.replace(site.url, "/") for url in urls] for urls in (result.orphans, result.unlisted)
    ]


def test_orphans_and_unlisted_pages_are_in_the_summary_the_json_and_the_inventory(
    site, crawl, sitemap
):
    site["/"] = page("a", "new", "hidden", "old")
    site.update({"/hidden": page(x_robots_tag="noindex"), "/old": redirect("/a"), "*": page()})
    where = sitemap("", "a", "old", "lost")
    result = crawl("--compare", where)
    assert f"1 orphan: in the sitemap, but linked from nowhere\n  {site.url}lost\n" in result.stdout
    assert f"1 unlisted: indexable, but not in the sitemap\n  {site.url}new\n" in result.stdout
    marks = {url: row["comparison"] for url, row in result.rows.items() if row["comparison"]}
    assert marks == {"/lost": "orphan", "/new": "unlisted"}
    assert result.listed == ["/", "/a", "/new"]
    assert result.rows["/new"]["reason"] == "it is indexable, but not in the sitemap"
    assert "/lost" not in site.paths

    summary = json.loads(run("crawl", site.url, "--compare", where, "--json").stdout)
    assert (summary["orphans"], summary["unlisted"]) == ([site.url + "lost"], [site.url + "new"])
    assert (summary["urls"], summary["files"]) == (3, [])


def test_a_crawl_needs_a_destination_or_a_sitemap_to_compare(site):
    assert "--compare" in run("crawl", site.url, exit_code=2).stderr
    with pytest.raises(ConfigError, match="destination"):
        crawl_site(site.url)


def test_another_spelling_of_a_page_is_no_difference(site, sitemap):
    site.update({"/": page("café", "a", "a/", "b"), "*": page()})
    assert differences(site, sitemap("", "caf%c3%a9", "a", "b?utm_source=map")) == [[], []]


def test_the_set_is_read_before_the_crawl_replaces_it(site, crawl, tmp_path):
    site.update({"/": page("a"), "*": page()})
    crawl()
    site["/"] = page("b")
    assert crawl("--compare", tmp_path / "public").rows["/a"]["class"] == "orphan"


def test_what_the_crawl_was_not_to_see_is_no_orphan(site, sitemap):
    site["*"] = page("/docs/a")
    where = sitemap("docs/", "docs/a", "docs/tags/x", "blog/")
    result = crawl_site(site.url + "docs/", compare=where, exclude="tags/")
    assert (result.orphans, result.unlisted) == ((), ())


def test_a_crawl_that_saw_only_a_part_says_so(site, sitemap):
    site.update({"/": page("a"), "/a": answer(status=503)})
    result = run("crawl", site.url, "--compare", sitemap("", "a", "b"))
    assert "did not see every page" in result.stderr


def test_a_staging_site_is_compared_with_the_sitemap_of_production(site, sitemap):
    site["*"] = page("/a")
    where = sitemap("", "lost", base=BASE)
    assert differences(site, where, rewrite_to=BASE) == [["/lost"], ["/a"]]
    with pytest.raises(InputError, match="pass `rewrite_to`"):
        differences(site, where)


def test_only_a_sitemap_on_the_site_gets_its_credentials(site, other_site, sitemap):
    site["/"] = page()
    site["/map.xml"] = other_site["/map.xml"] = answer(sitemap("").read_bytes())
    for host in site, other_site:
        assert differences(site, host.url + "map.xml", auth="a:b", headers={"X-Key": "1"}) == [
            [],
            [],
        ]
    assert all(request.headers["Authorization"] for request in site.requests)
    assert not any({"Authorization", "X-Key"} & set(r.headers) for r in other_site.requests)


def test_a_missing_shard_ends_the_run_before_the_crawl(site, tmp_path):
    write_sitemaps([site.url], tmp_path)
    (tmp_path / "sitemap-0.xml").unlink()
    assert "sitemap-0.xml" in run("crawl", site.url, "--compare", tmp_path, exit_code=1).stderr
    assert not site.requests


@pytest.mark.parametrize("name", ["urls.csv", "urls.jsonl", "urls.txt"])
def test_a_file_that_list_wrote_is_compared_as_its_sitemap_is(site, sitemap, tmp_path, name):
    site["*"] = page("/a", "/b;=1")
    where = sitemap("", "b;=1", "lost")
    run("list", where, "-o", tmp_path / name)
    assert differences(site, tmp_path / name) == [["/lost"], ["/a"]]
