"""What is left out because it is no real page, and folders that are hard to walk."""

import json
import os

import pytest

from sitemapsmith import scan_folder
from tests.projects import Repository, html, listed, write
from tests.support import BASE, run


def kept(folder, files, **options):
    scan_folder(write(folder, {"index.html": html(), **files}), base_url=BASE, **options)
    return list(listed(folder))[1:]


def pages(*names):
    return dict.fromkeys(names, html())


def test_error_pages_are_those_at_the_top_of_a_site_or_a_language(tmp_path):
    files = pages("500.html", "403/index.html", "50x.html", "de/503.html", "2024/index.html")

    assert kept(tmp_path, files | pages("town/500/index.html")) == ["2024/", "town/500/"]
    assert "500.html" in kept(tmp_path, {}, include=["/500.html"])


def test_500_is_a_page_where_pages_are_numbered(tmp_path):
    names = ["200.html", "301.html", "500.html", "http/302.html", "http/404.html"]

    assert kept(tmp_path, pages(*names)) == names


def test_what_a_host_serves_for_an_unknown_path_is_no_page(tmp_path):
    fallbacks = ["200.html", "500.html", "v1/docs/404.html", "_not-found/index.html"]
    fallbacks += ["index.csr.html", "not_found.html", "error.html", "errors/503.html"]

    assert kept(tmp_path, pages(*fallbacks)) == []


def test_an_article_may_have_the_name_of_an_error_page(tmp_path):
    articles = dict.fromkeys(["error.html", "offline/index.html"], html("It explains. " * 30))

    assert kept(tmp_path, articles) == ["error.html", "offline/"]


@pytest.mark.parametrize(
    ("canonical", "expected"),
    [
        ("posts/a/", ["a.html", "b.html"]),
        ("/a.html", ["a.html", "b.html"]),
        ("/b.html", ["b.html"]),
        (BASE + "a", ["a", "b.html"]),
        ("back.html", ["a.html", "b.html"]),
        ("b", ["b.html"]),
    ],
)
def test_a_canonical_link_drops_a_page_only_if_it_leads_to_another(tmp_path, canonical, expected):
    files = {
        "a.html": html(head=f'<link rel="canonical" href="{BASE}{canonical}">'),
        "b.html": html(),
        "back.html": html(head='<meta http-equiv="refresh" content="0; url=a.html">'),
    }

    assert kept(tmp_path, files) == expected


@pytest.mark.parametrize(
    ("alias_type", "folder"), [("symlink", "latest/"), ("copy", "latest/"), ("redirect", "2.0/")]
)
def test_a_mike_alias_is_listed_unless_it_holds_redirects(tmp_path, alias_type, folder):
    def redirect(path):
        return html(head=f'<meta http-equiv="refresh" content="0; url=/{path}">')

    files = {"versions.json": '[{"version": "2.0", "aliases": ["latest"]}]'}
    for path in ("", "guide/"):
        page = html(head=f'<link rel="canonical" href="{BASE}latest/{path}">')
        files[f"2.0/{path}index.html"] = page
        if alias_type != "symlink":
            stub = f'<noscript><meta http-equiv="refresh" content="1; url=/2.0/{path}"></noscript>'
            alias = page if alias_type == "copy" else html(head=stub)
            files[f"latest/{path}index.html"] = alias
    write(tmp_path, files | {"index.html": redirect("latest/")})
    if alias_type == "symlink":
        (tmp_path / "latest").symlink_to("2.0")

    scan_folder(tmp_path, base_url=BASE)

    assert list(listed(tmp_path)) == [folder, f"{folder}guide/"]
    run("check", tmp_path, "--strict")


@pytest.mark.parametrize(
    ("text", "is_page"),
    [
        ('{% extends "base.html" %}{% block title %}<title>A</title>{% endblock %}', False),
        ("<!-- A licence -->\n{% if page.meta %}<h2>Comments</h2>{% endif %}", False),
        ("<footer>{{ config.copyright }}</footer>", False),
        ("<!doctype html><title>{% block title %}{% endblock %}</title>", False),
        (html("<pre>{% if a %}{{ a }}{% endif %}</pre>"), True),
        ("<p>No title<pre>run: ${{ matrix.os }}</pre>", True),
        ("<title>The {% include %} tag</title>", True),
        ("<title>{{ title }}</title><body ng-app>", True),
        ("<p>No title<script>if (a) {{ b(); }}</script>", True),
    ],
)
def test_a_raw_template_is_no_page(tmp_path, text, is_page):
    assert kept(tmp_path, {"a.html": text}) == (["a.html"] if is_page else [])


def test_sphinxs_generated_pages_are_left_out_of_its_builds_only(tmp_path):
    generated = ["genindex.html", "genindex-A.html", "search/index.html", "py-modindex.html"]
    generated += ["_modules/a/b.html", "_static/macros.html"]
    files = pages("search.html", "docs/api/search.html", *(f"docs/{name}" for name in generated))

    assert kept(tmp_path, files | {"docs/.buildinfo": ""}) == [
        "docs/api/search.html",
        "search.html",
    ]
    assert "docs/genindex.html" in kept(tmp_path, {}, include=["genindex.html"])


def test_a_listing_with_only_its_heading_is_left_out(tmp_path):
    files = {
        "tags/index.html": html("<a href=/>Home</a><main><h1>Tags</h1><ul></ul></main>"),
        "categories/index.html": html("<main><h1>Categories</h1><a href=a/>A</a></main>"),
        "authors.html": html("<main><h1>Authors</h1>Ann wrote it all.</main>"),
    }

    assert kept(tmp_path, files) == ["authors.html", "categories/"]


@pytest.mark.parametrize(
    ("robots", "expected"),
    [
        ("User-agent: *\nDisallow: /a", ["b.html"]),
        ("User-agent: *\nDisallow: /\nAllow: /$\nAllow: /b", ["b.html"]),
        ("User-agent: Bingbot\nDisallow: /a", ["a.html", "b.html"]),
        ("User-agent: *\nDisallow: /\nAllow: /sitemap", ["a.html", "b.html"]),
    ],
)
def test_a_page_that_no_engine_may_request_is_left_out(tmp_path, robots, expected):
    assert kept(tmp_path, pages("a.html", "b.html") | {"robots.txt": robots}) == expected


def test_a_robots_txt_that_blocks_everything_only_gets_a_note(tmp_path):
    write(tmp_path, pages("index.html") | {"robots.txt": "User-agent: *\nDisallow: /\n"})

    assert "blocks every page" in run("scan", tmp_path, "--base-url", BASE).stderr


def test_robots_txt_counts_only_at_the_hosts_root(tmp_path):
    write(tmp_path, pages("a.html", "b.html") | {"robots.txt": "User-agent: *\nDisallow: /*a.h"})

    assert scan_folder(tmp_path, base_url=BASE + "docs/").urls == 2


def test_the_summary_gives_each_reason_with_an_example(tmp_path):
    moved = {
        f"{n}.html": html(head=f'<meta http-equiv=refresh content="0;url=/{n}">') for n in "ab"
    }
    write(tmp_path, pages("index.html", "500.html") | moved)

    assert run("scan", tmp_path, "--base-url", BASE).stdout.splitlines()[:3] == [
        "3 pages left out:",
        f"  {BASE}a.html and 1 more (it redirects)",
        f"  {BASE}500.html (it is an error page)",
    ]
    omissions = json.loads(run("scan", tmp_path, "--base-url", BASE, "--json").stdout)["omissions"]
    assert omissions[0] == {"reason": "it redirects", "pages": 2, "example": BASE + "a.html"}


def test_links_that_loop_and_names_that_are_not_utf_8_do_no_harm(tmp_path):
    odd = os.fsdecode(b"caf\xe9")
    files = pages("out/a.html", f"out/{odd}/index.html", f"out/{odd}.html")
    write(tmp_path, files | {"in/a.md": "", f"in/{odd}.md": "---\nlastmod: never\n---\n"})
    for folder in ("in", "out"):
        for name in ("loop", "index.html", "robots.txt.html", "sitemap.xml.gz"):
            (tmp_path / folder / name).symlink_to(name)
    Repository(tmp_path).commit("2021-01-01")

    flags = ["--source-dir", tmp_path / "in", "--exclude", "caf*.html", "--verbose"]
    run("scan", tmp_path / "out", "--base-url", BASE, *flags)

    assert list(listed(tmp_path / "out")) == ["a.html", "caf%E9/"]
