"""`check FOLDER --strict` passes what a plugin or `scan` wrote, and finds what was forgotten."""

import json

import pytest

from sitemapsmith import check_sitemap, diff_sitemaps, scan_folder
from tests.commands.check.samples import counts, index, page, save, shard, url, urlset, website
from tests.plugins.builds import mkdocs_build, mkdocs_project, pelican_build, pelican_project
from tests.support import BASE, run

pytestmark = pytest.mark.usefixtures("real_time")

PAGES = dict.fromkeys(("index.html", "a/index.html", "secret-plan/index.html"), page())


@pytest.fixture
def real_time(_may_day, monkeypatch):
    """The files' own times date the pages."""
    monkeypatch.delenv("SOURCE_DATE_EPOCH")


def unlisted(folder):
    result = check_sitemap(folder)
    assert set(counts(result)) <= {"page-unlisted"}, result.findings
    return {example.url for finding in result.findings for example in finding.examples}


@pytest.mark.parametrize("destination", ["", "sitemap.xml", "sitemap.xml.gz"])
def test_an_exclusion_passes_unnamed_and_a_forgotten_page_is_found(tmp_path, destination):
    scan_folder(save(tmp_path, PAGES), tmp_path / destination, base_url=BASE, exclude="secret-*")
    run("check", tmp_path, "--strict")
    written = (path for path in tmp_path.iterdir() if path.is_file())
    assert not any(b"secret" in path.read_bytes() for path in written)

    save(tmp_path, {"later.html": page()})
    assert unlisted(tmp_path) == {BASE + "later.html", BASE + "secret-plan/"}
    assert "of 2 such pages, 1 left out on purpose" in run("check", tmp_path).stdout


def test_the_first_format_of_the_comment_still_counts_the_pages_left_out(tmp_path):
    save(
        tmp_path,
        {
            **PAGES,
            "sitemap.xml": urlset(url()) + "<!-- pages left out, format 1: 0a1b2c3d 4e5f6a7b -->",
        },
    )
    assert unlisted(tmp_path) == set()


def test_a_page_that_drops_out_of_its_shard_is_found(tmp_path):
    scan_folder(save(tmp_path, PAGES), base_url=BASE, exclude="secret-*")
    lines = (tmp_path / "sitemap-0.xml").read_text().splitlines()
    save(tmp_path, {"sitemap-0.xml": "\n".join(line for line in lines if "/a/" not in line)})
    assert BASE + "a/" in unlisted(tmp_path)


def test_pages_of_one_day_pass_only_where_we_dated_them(tmp_path):
    dated = page('<meta property="article:modified_time" content="2026-03-10">')
    scan_folder(save(tmp_path, {f"{n}.html": dated for n in range(12)}), base_url=BASE)
    assert "12 of 12 dates" in run("check", tmp_path, "--strict").stderr
    assert counts(check_sitemap(tmp_path / "sitemap.xml")) == {"date-uniform": 1}


@pytest.mark.parametrize("canonical", ["latest/", "{version}/"])
def test_of_a_versioned_site_only_the_default_version_must_be_listed(tmp_path, canonical):
    versions = [{"version": "2.0", "aliases": ["latest"]}, {"version": "1.0", "aliases": []}]
    files = {
        "versions.json": json.dumps(versions),
        "index.html": page('<meta http-equiv="refresh" content="1; url=latest/">'),
    }
    for version in ("1.0", "2.0"):
        files[f"{version}/404.html"] = page()
        for path in ("", "guide/", "draft/"):
            href = BASE + canonical.format(version=version) + path
            files[f"{version}/{path}index.html"] = page(f'<link rel="canonical" href="{href}">')
    (save(tmp_path, files) / "latest").symlink_to("2.0")
    scan_folder(tmp_path, base_url=BASE, exclude="draft/")
    assert unlisted(tmp_path) == set()

    save(tmp_path, {"2.0/later.html": page()})
    assert BASE + canonical.format(version="2.0") + "later.html" in unlisted(tmp_path)


def test_the_folder_s_robots_txt_is_applied(tmp_path):
    files = {**PAGES, "robots.txt": "User-agent: *\nDisallow: /secret\nDisallow: /a/\n"}
    save(tmp_path, {**files, "sitemap.xml": urlset(url(), url("a/"))})
    [finding] = check_sitemap(tmp_path).findings
    assert (finding.code, finding.count, finding.line) == ("page-blocked", 1, 3)

    (tmp_path / "sitemap.xml").unlink()
    scan_folder(tmp_path, base_url=BASE)
    run("check", tmp_path, "--strict")


def test_a_robots_txt_that_blocks_everything_gets_only_a_note(tmp_path):
    scan_folder(
        save(tmp_path, {**PAGES, "robots.txt": "User-agent: *\nDisallow: /"}), base_url=BASE
    )
    assert run("check", tmp_path, "--strict").stderr.count("robots.txt") == 1


def test_a_robots_txt_below_the_host_s_root_counts_for_nothing(tmp_path):
    robots = "User-agent: *\nDisallow: /docs/a/"
    save(tmp_path, {"robots.txt": robots, "index.html": page(), "a/index.html": page()})
    save(tmp_path, {"sitemap.xml": urlset(url("docs/"), url("docs/a/"))})
    assert counts(check_sitemap(tmp_path)) == {}


def test_a_stylesheet_and_other_programs_sitemaps_pass(tmp_path):
    extras = [BASE + "forum/sitemap.xml", "https://shop.example/sitemap.xml"]
    scan_folder(save(tmp_path, PAGES), base_url=BASE, styled=True, extra_sitemaps=extras)
    assert run("check", tmp_path, "--strict").stderr.count("is not part of the set") == 2

    save(tmp_path, {"later.html": page()})
    assert BASE + "later.html" in unlisted(tmp_path)


def test_another_program_s_sitemap_is_not_taken_for_removed_from_a_build(tmp_path):
    with website() as site:
        scan_folder(save(tmp_path, PAGES), base_url=site.url, extra_sitemaps=["forum.xml"])
        site.files = {path.name: path.read_bytes() for path in tmp_path.glob("*.*")}
        site.files["forum.xml"] = urlset(url("thread", base=site.url))
        assert check_sitemap(site.url).urls == 4
        result = diff_sitemaps(site.url, tmp_path)
    assert (result.removed, result.unchanged) == (0, 3)


def test_strict_never_passes_pages_that_it_did_not_compare(tmp_path):
    save(tmp_path, {**PAGES, "sitemap.xml": urlset(url("other/page"))})
    assert counts(check_sitemap(tmp_path)) == {"folder-unchecked": 1}

    save(tmp_path, {"sitemap.xml": index(shard("a.xml"), shard("b.xml")), "a.xml": urlset(url())})
    assert counts(check_sitemap(tmp_path, ignore="shard-missing")) == {"folder-unchecked": 1}


def test_what_the_mkdocs_plugin_leaves_out_passes(tmp_path):
    files = {
        "docs/index.md": "# Home",
        "docs/excluded.md": "# Excluded",
        "docs/opted-out.md": "---\nsitemap: false\n---\n# Opted out",
        "docs/copied.html": page(),
    }
    mkdocs_build(mkdocs_project(tmp_path, files, {"exclude": ["excluded.md"]}))
    assert run("check", tmp_path / "site", "--strict").stdout.endswith("1 URL, 1 built page.\n")
    save(tmp_path, {"site/later.html": page()})
    assert BASE + "later.html" in unlisted(tmp_path / "site")


def test_what_the_pelican_plugin_leaves_out_passes(tmp_path):
    files = {
        f"content/{status}.md": f"Title: {status}\nDate: 2020-01-01\nStatus: {status}\n\nText"
        for status in ("published", "draft", "hidden")
    }
    pelican_build(pelican_project(tmp_path, files))
    run("check", tmp_path / "output", "--strict")
    save(tmp_path, {"output/later.html": page()})
    assert BASE + "later.html" in unlisted(tmp_path / "output")
