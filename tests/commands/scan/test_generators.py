"""`scan` after real builds. Hugo, Jekyll and Zensical must be on PATH."""

import re
import subprocess

import pytest

from tests.projects import Repository, hreflangs, listed, noon
from tests.support import BASE, parse, run

pytestmark = pytest.mark.service


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path)


def build_and_scan(command, folder, *flags):
    """Build, and scan twice. The second scan must change nothing, and `check` must pass."""
    subprocess.run(command, check=True, capture_output=True)
    result = run("scan", folder, *flags)
    first = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    run("scan", folder, *flags)
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == first
    run("check", folder, "--strict")
    return result


def build_key():
    """Hugo renamed this key of the front matter in 0.123, and later refused the old name."""
    version = subprocess.getoutput("hugo version")
    return "_build" if re.search(r" v0\.(\d\d|1[01]\d|12[0-2])\.", version) else "build"


HUGO_PAGE = """<!doctype html><html><head><title>{{ .Title }}</title></head><body>
<main><h1>{{ .Title }}</h1>{{ .Content }}
{{ range .Pages }}<a href="{{ .RelPermalink }}">{{ .Title }}</a>{{ end }}</main></body></html>"""
HUGO = {
    ".gitignore": "public\n.hugo_build.lock",
    "config.toml": f"""
        baseURL = "{BASE}"
        defaultContentLanguage = "en"
        permalinks.posts = "/:year/:month/:title/"
        languages.en.weight = 1
        languages.de.weight = 2
        """,
    "layouts/_default/single.html": HUGO_PAGE,
    "layouts/_default/list.html": HUGO_PAGE,
    "content/posts/one.md": "---\ntitle: High Water\ndate: 2020-01-02\n---\nText",
    "content/posts/one.de.md": '+++\ntitle = "Flut"\ndate = 2020-01-03\n+++\nText',
    "content/about.md": "---\ntitle: About\nurl: /who/\nsitemap: {priority: 0.2}\n---\nText",
    "content/thanks.md": f"---\ntitle: Thanks\n{build_key()}: {{list: never}}\n---\n",
}
HUGO_DATES = {
    "": "2020-01-02T00:00:00Z",
    "posts/": "2020-01-02T00:00:00Z",
    "2020/01/high-water/": "2020-01-02T00:00:00Z",
    "de/": "2020-01-03T00:00:00Z",
    "de/posts/": "2020-01-03T00:00:00Z",
    "de/2020/01/flut/": "2020-01-03T00:00:00Z",
    "who/": None,
}


def test_hugo_alone_loses_nothing(project):
    project.commit("2021-01-01", HUGO)
    public = project.path / "public"

    result = build_and_scan(["hugo"], public)

    assert listed(public) == HUGO_DATES
    assert listed(public, "priority")["who/"] == "0.2"
    assert hreflangs(parse(public / "sitemap.xml"))["2020/01/high-water/"] == {
        "de": "de/2020/01/flut/",
        "en": "2020/01/high-water/",
        "x-default": "2020/01/high-water/",
    }
    assert "thanks/ (its generator's sitemap leaves it out)" in result.stdout
    assert "categories/ and 3 more (it is an empty listing)" in result.stdout
    assert not list(public.glob("*/sitemap.xml"))


def test_hugo_with_its_sources_gains_dates_build_after_build(project):
    project.commit("2021-01-01", HUGO)
    public = project.path / "public"
    build_and_scan(["hugo"], public, "--source-dir", "content")
    edited = HUGO["content/posts/one.de.md"] + " mehr"
    project.commit("2022-01-01", {"content/posts/one.de.md": edited, "content/new.md": "New"})

    build_and_scan(["hugo"], public, "--source-dir", "content")

    found = listed(public)
    assert found["2020/01/high-water/"].startswith("2020-01-02")
    assert found["de/2020/01/flut/"] == found["new/"] == noon("2022-01-01")
    assert found["who/"] == noon("2021-01-01")


def test_a_sitemap_that_hugo_only_copied_hides_nothing(project):
    mine = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>{BASE}</loc>'
    config = f'baseURL = "{BASE}"\ndisableKinds = ["sitemap"]'
    files = {"config.toml": config, "static/sitemap.xml": f"{mine}</url></urlset>"}
    project.commit("2021-01-01", HUGO | files)

    build_and_scan(["hugo"], project.path / "public", "--base-url", BASE)

    assert "who/" in listed(project.path / "public")


def test_jekyll(project):
    page = "---\nlayout: default\ntitle: {}\n{}\n---\nText".format
    project.commit(
        "2021-01-01",
        {
            ".gitignore": "_site\n.jekyll-cache",
            "_config.yml": f"""
                url: {BASE.removesuffix("/")}
                timezone: UTC
                plugins: [jekyll-sitemap, jekyll-seo-tag]
                collections: {{docs: {{output: true, permalink: "/manual/:name/"}}}}
                defaults: [{{scope: {{path: internal}}, values: {{sitemap: false}}}}]
                """,
            "_layouts/default.html": "<head>{% seo %}</head><body>{{ content }}</body>",
            "index.md": page("Home", ""),
            "about.md": page("About", "permalink: /who/\nlast_modified_at: 2020-05-05 10:00:00 Z"),
            "_posts/2020-01-02-tides.md": page("Tides", "categories: news"),
            "_docs/install.md": page("Install", ""),
            "internal/notes.md": page("Notes", ""),
            "cv.pdf": "%PDF",
        },
    )
    site = project.path / "_site"

    build_and_scan(["jekyll", "build"], site, "--source-dir", ".")

    assert listed(site) == {
        **dict.fromkeys(["", "manual/install/", "cv.pdf"], noon("2021-01-01")),
        "news/2020/01/02/tides.html": "2020-01-02T00:00:00Z",
        "who/": "2020-05-05T10:00:00Z",
    }


def test_zensical(project):
    project.commit(
        "2021-01-01",
        {
            ".gitignore": "site\n.cache",
            "mkdocs.yml": f"""
                site_name: Tides
                site_url: {BASE}docs/
                theme: {{custom_dir: docs/overrides, features: [navigation.instant]}}
                markdown_extensions: [pymdownx.snippets]
                """,
            "docs/overrides/main.html": '{% extends "base.html" %}',
            "docs/index.md": "# Home",
            "docs/changes.md": '--8<-- "CHANGES.md"',
            "docs/hidden.md": "---\nsitemap: false\n---\n# Hidden",
            "CHANGES.md": "# 1.0",
        },
    )
    project.commit("2022-01-01", {"CHANGES.md": "# 2.0"})
    site = project.path / "site"

    build_and_scan(["zensical", "build"], site, "--source-dir", "docs")

    dates = {"": noon("2021-01-01"), "changes/": noon("2022-01-01")}
    assert listed(site, base=BASE + "docs/") == dates
    assert "hidden" not in (site / "sitemap.xml").read_text()
