import json
from pathlib import Path

import pytest

from sitemapsmith import ConfigError, scan_folder
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.site.build import Site
from tests.projects import Repository, hreflangs, html, listed, noon, touch, write
from tests.support import BASE, dates, parse, run, shard_dates, snapshot

NOINDEX = '<meta name="robots" content="noindex">'
INSTANT = '<script id=__config type=application/json>{"features":["navigation.instant"]}</script>'


def scan(folder, *flags, exit_code=0):
    return run("scan", folder, "--base-url", BASE, *flags, exit_code=exit_code)


def canonical(path):
    return f'<link rel="canonical" href="{BASE}{path}">'


def dated(kind, day):
    return f'<meta property="article:{kind}_time" content="{day}">'


def test_it_lists_exactly_the_pages_that_should_be_indexed(tmp_path, schema):
    write(
        tmp_path,
        {
            "index.html": html(),
            "a & b/crème #1 100%.html": html(),
            "old/index.htm": html(),
            "sphinx/index.html": html(head=canonical("sphinx/index.html")),
            "short.html": html(head=canonical("short")),
            "404.html": html(),
            "google0123456789abcdef.html": "google-site-verification",
            "empty.html": " \n",
            "hidden.html": html(head=NOINDEX),
            "moved.html": html(head='<meta http-equiv="refresh" content="0; url=/">'),
            "print.html": html(head=canonical("")),
            "drafts/a.html": html(),
            ".cache/a.html": html(),
            "paper.pdf": "%PDF",
            "notes.txt": "notes",
        },
    )
    (tmp_path / "alias").symlink_to("old")
    (tmp_path / "old/loop").symlink_to(tmp_path)

    result = scan(tmp_path, "--exclude", "drafts/", "--include", "*.pdf", "--verbose")

    assert list(listed(tmp_path)) == [
        "",
        "a%20&%20b/cr%C3%A8me%20%231%20100%25.html",
        "old/",
        "paper.pdf",
        "short",
        "sphinx/index.html",
    ]
    assert list(dates(tmp_path / "sitemap.xml")) == [BASE + path for path in listed(tmp_path)]
    assert dates(tmp_path / "sitemap.xml.gz") == dates(tmp_path / "sitemap.xml")
    assert f"print.html: left out (its canonical URL is {BASE})" in result.stderr
    assert "7 pages left out" in result.stdout
    for path in tmp_path.glob("sitemap*"):
        schema.assertValid(parse(path))


def test_a_date_comes_from_the_page_then_from_its_source(tmp_path):
    repo = Repository(tmp_path)
    sources = ["index.md", "guide/README.md", "My Notes.md", "api.rst", "api/index.rst", "post.md"]
    repo.commit("2021-01-01", {f"docs/{name}": name for name in [*sources, "own.md", "soon.md"]})
    repo.commit("2022-01-01", {"docs/api.rst": "edited"})
    touch(write(tmp_path, {"docs/new.md": "untracked"}) / "docs/new.md", "2023-01-01")
    pages = ["index.html", "api/index.html", "guide/index.html", "my-notes/index.html"]
    site = write(
        tmp_path / "site",
        {
            **dict.fromkeys([*pages, "new/index.html", "search.html"], html()),
            "api.html": html(head=dated("modified", noon("2022-01-01"))),
            "own.html": html(head=dated("modified", "2019-05-01T08:00:00")),
            "post.html": html(
                head=dated("published", "2018-01-01") + dated("modified", "0001-01-01")
            ),
            "soon.html": html(head=dated("modified", "2999-01-01")),
        },
    )

    scan(site, "--source-dir", tmp_path / "docs", "--drop-html", "--timezone", "Europe/Berlin")

    assert listed(site) == {
        **dict.fromkeys(["", "api/", "guide/", "my-notes/", "soon"], noon("2021-01-01")),
        "api": noon("2022-01-01"),
        "new/": "2023-01-01T13:00:00+01:00",
        "own": "2019-05-01T08:00:00+02:00",
        "post": "2018-01-01",
        "search": None,
    }


@pytest.mark.parametrize(
    ("order", "same", "edited"),
    [
        ("meta,git,mtime,date", "2021-01-01", "2024-01-01"),
        ("git", "2021-01-01", "2021-01-01"),
        ("mtime,git", "2023-01-01", "2024-01-01"),
        ("mtime", "2023-01-01", "2024-01-01"),
        ("meta", None, None),
    ],
)
def test_a_checkouts_mtime_counts_only_when_asked_for(tmp_path, order, same, edited):
    Repository(tmp_path).commit("2021-01-01", {"same.html": html(), "edited.html": html()})
    write(tmp_path, {"edited.html": html("New")})
    touch(tmp_path / "same.html", "2023-01-01")
    touch(tmp_path / "edited.html", "2024-01-01")

    scan(tmp_path, "--date-sources", order, "--date-only")

    assert listed(tmp_path) == {"same.html": same, "edited.html": edited}


@pytest.mark.parametrize(
    ("files", "is_source"),
    [
        ({}, True),
        ({"site/index.html": html(head='<meta name="generator" content="HTML Tidy">')}, True),
        ({"site/index.html": html(head='<meta name="generator" content="Hugo 0.1">')}, False),
        ({"site/searchindex.js": ""}, False),
        ({".gitignore": "site/"}, False),
    ],
)
def test_a_built_files_own_time_is_never_its_date(tmp_path, files, is_source):
    Repository(tmp_path)
    touch(write(tmp_path, {"site/a.html": html(), **files}) / "site/a.html", "2021-01-01")

    scan(tmp_path / "site")

    assert listed(tmp_path / "site")["a.html"] == (noon("2021-01-01") if is_source else None)


def test_the_log_points_out_the_times_of_a_fresh_copy(tmp_path):
    write(tmp_path, {f"{number}.html": html() for number in range(10)})
    assert "fall in one minute" in scan(tmp_path).stderr

    for number in range(3):
        touch(tmp_path / f"{number}.html", "2021-01-01")
    assert scan(tmp_path).stderr == ""


def test_rules_images_and_translations(tmp_path, schema):
    links = "".join(
        f'<link rel="alternate" hreflang="{code}" href="/{code}/">' for code in ("en", "de", "fr")
    )
    write(
        tmp_path,
        {
            "en/index.html": html('<img src="/logo.png"><main><img src="a.png"></main>', links),
            "en/other.html": html(head=links),
            "de/index.html": html(head=links),
            "fr/index.html": html(head=links + NOINDEX),
        },
    )

    rules = ["en/", "section=English", "--rule", "en/", "priority=0.2", "--rule", "other.html"]
    scan(tmp_path, "--images", "--priority", "0.5", "--rule", *rules, "priority=1")

    flat = parse(tmp_path / "sitemap.xml")
    both = {"de": "de/", "en": "en/", "x-default": "de/"}
    assert hreflangs(flat) == {"de/": both, "en/": both}
    assert [image.text for image in flat.iterfind(".//{*}image/{*}loc")] == [BASE + "en/a.png"]
    assert listed(tmp_path, "priority") == {"de/": "0.5", "en/": "0.2", "en/other.html": "1.0"}
    assert "sitemap-english-0.xml" in shard_dates(tmp_path / "sitemap_index.xml")
    schema.assertValid(flat)


def test_a_page_whose_url_is_too_long_does_not_cost_a_theme_its_flat_file(tmp_path):
    too_long = "/".join(["я" * 120] * 3) + ".html"
    write(tmp_path, {"index.html": html(INSTANT), too_long: html(INSTANT)})
    scan(tmp_path)
    assert list(dates(tmp_path / "sitemap.xml")) == [BASE]


def test_the_flat_file_of_a_theme_that_reads_it_keeps_copies_but_no_hidden_page(tmp_path):
    pages = {
        "index.html": html(INSTANT),
        "old/index.html": html(INSTANT, canonical("")),
        "hidden/index.html": html(INSTANT, NOINDEX),
        "old/hidden/index.html": html(INSTANT, canonical("hidden/")),
        "old/staff/index.html": html(INSTANT, canonical("")),
    }
    write(tmp_path, {**pages, "404.html": html(INSTANT), "demo.html": html(), "a.pdf": "%PDF"})

    def flat(*flags):
        scan(tmp_path, "--exclude", "staff/", *flags)
        return {url.removeprefix(BASE) for url in dates(tmp_path / "sitemap.xml")}

    assert flat("--include", "*.pdf", "--max-urls", "1") == {"", "old/"}
    assert list(listed(tmp_path)) == ["", "a.pdf", "demo.html"]
    assert flat("--flat", "listed") == {"", "demo.html"}
    assert flat("--flat", "all") == {name.removesuffix("index.html") for name in pages}


def test_the_themes_flat_file_names_no_copy_that_shares_a_hidden_pages_source(tmp_path):
    site = Site(tmp_path, SiteSettings(base_url=BASE, exclude="/staff/"))
    for name in ("public", "de/public", "staff", "de/staff"):
        source = write(tmp_path, {f"{name}/index.html": html(INSTANT)}) / f"{Path(name).name}.md"
        source.write_text("Text")
        page = site.folder.page(f"{name}/index.html")
        page.source, page.is_untranslated = source, name.startswith("de/")
        site.add(page)

    site.publish()

    assert set(dates(tmp_path / "sitemap.xml")) == {BASE + "public/", BASE + "de/public/"}


def test_a_site_too_big_for_one_file_gets_the_index_in_its_place(tmp_path):
    scan(write(tmp_path, {f"{name}.html": html() for name in "abc"}))

    scan(tmp_path, "--max-urls", "2")

    assert list(shard_dates(tmp_path / "sitemap.xml")) == ["sitemap-0.xml", "sitemap-1.xml"]
    assert not (tmp_path / "sitemap.xml.gz").exists()


def test_a_second_scan_touches_nothing(tmp_path):
    scan(write(tmp_path, {"index.html": html(), "robots.txt": b"Disallow: /x\r\n"}))
    before = snapshot(tmp_path)

    result = json.loads(scan(tmp_path, "--json").stdout)

    assert snapshot(tmp_path) == before
    assert (result["urls"], result["left_out"], result["undated"]) == (1, 0, 0)
    assert (
        before["robots.txt"][0] == f"Disallow: /x\r\nSitemap: {BASE}sitemap_index.xml\r\n".encode()
    )


def test_robots_txt_is_left_alone_where_it_would_not_count(tmp_path):
    site = write(tmp_path / "site", {"index.html": html()})

    scan_folder(site, base_url=BASE + "docs")
    scan_folder(site, tmp_path / "elsewhere", base_url=BASE)
    scan(site, "--no-robots")

    assert not list(tmp_path.rglob("robots.txt"))


def test_the_output_may_be_a_subfolder_or_one_file(tmp_path):
    write(tmp_path, {"index.html": html()})

    assert f"Submit {BASE}maps/sitemap_index.xml" in scan(tmp_path, "-o", tmp_path / "maps").stdout
    assert f"<loc>{BASE}</loc>" in scan(tmp_path, "-o", "-").stdout
    scan(tmp_path, "-o", tmp_path / "urls.txt")
    assert (tmp_path / "urls.txt").read_text() == f"{BASE}\n"
    assert sorted(snapshot(tmp_path)) == ["index.html", "maps", "urls.txt"]


def test_an_empty_result_names_its_cause(tmp_path):
    assert "holds no pages" in scan(tmp_path, exit_code=1).output
    assert "holds no pages" in run("scan", tmp_path, exit_code=1).output

    write(tmp_path, {"index.html": html(head='<link rel=canonical href="https://example.org/">')})
    assert "its canonical URL is https://example.org/" in scan(tmp_path, exit_code=1).output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--date-sources", "meta,gti"], '"gti", which is unknown'),
        (["--selector", "main >"], "is not CSS"),
        (["--flat", "yes"], "one of auto, all, listed"),
        (["--rule", "a/", "prio=1"], "may set section, priority, changefreq"),
        (["--rule", "a/", "priority=2"], "from 0.0 to 1.0"),
        (["--rule", "a/", "blog"], "write it as GLOB KEY=VALUE"),
        (["--exclude", "a\\"], "as in .gitignore"),
        (["--exclude", "# fine", "--exclude", "v[12"], '"v[12" matches nothing'),
        (["--rule", "/", "priority=1"], "the home page goes by its file's name"),
        (["--index-name", "sitemap.xml"], "the flat file's name"),
    ],
)
def test_a_bad_option_is_refused(tmp_path, flags, message):
    assert message in scan(write(tmp_path, {"a.html": html()}), *flags, exit_code=2).output


@pytest.mark.parametrize(("selector", "warns"), [(".post", False), (".psot", True)])
def test_a_selector_that_no_page_has_gets_a_warning(tmp_path, selector, warns):
    write(tmp_path, {"a.html": html("<p class=post>A</p>"), "b.html": html()})

    assert ("matches nothing" in scan(tmp_path, "--images", "--selector", selector).stderr) == warns


def test_the_library_asks_for_a_folder_and_a_base_url(tmp_path):
    with pytest.raises(ConfigError, match="pass `base_url`"):
        scan_folder(write(tmp_path, {"a.html": html()}))
    with pytest.raises(ConfigError, match="is not a folder"):
        scan_folder(tmp_path / "missing", base_url=BASE)


def test_a_folder_that_mkdocs_signed_is_not_dated_by_its_files(tmp_path):
    (tmp_path / "index.html").write_text("<p>Home</p><!--\nMkDocs version : 1.6.1\n-->")
    assert (
        "1 page listed with no date; --verbose says why"
        in run("scan", tmp_path, "--base-url", BASE).stdout
    )
