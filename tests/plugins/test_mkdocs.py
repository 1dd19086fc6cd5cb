import shutil
from contextlib import chdir

import pytest
from mkdocs.commands.serve import serve
from mkdocs.livereload import LiveReloadServer

from tests.plugins.builds import command, logged, mkdocs_build, mkdocs_project
from tests.projects import Repository, html, listed, noon, touch, write
from tests.support import BASE, ROOT, dates, parse, run, shard_dates

FIRST, SECOND = noon("2021-01-01"), noon("2022-01-01")


def page(front_matter):
    return f"---\n{front_matter}\n---\n# Page\n"


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A site in a subfolder of its repository, with every kind of page."""
    repo = Repository(tmp_path_factory.mktemp("awkward"))
    root = mkdocs_project(
        repo.path / "web",
        {
            "docs/index.md": "# Home\n![Chart](chart.png)",
            "docs/chart.png": "",
            "docs/R&D/crème brûlée.md": "# Crème",
            "docs/edited.md": "# One",
            "docs/own.md": page("Updated: 5 March 2019\npriority: 0.9\nchangefreq: Weekly"),
            "docs/nested.md": page("sitemap: {lastmod: 2019-01-01 08:00:00, section: News}"),
            "docs/imported.md": page("date: 2015-06-01\npriority: high\nsection: Other"),
            "docs/future.md": page("lastmod: 2999-01-01"),
            "docs/api.md": page("sources: [src/**/*.py, 'https://example.org/paper']"),
            "src/tides/api.py": "",
            "docs/dup.md": "# Lost",
            "docs/dup/index.md": "# Wins",
            "docs/404.md": "# Not found",
            "docs/off.md": page("sitemap: false"),
            "docs/meta-noindex.md": page("robots: noindex, nofollow"),
            "docs/html-noindex.md": '<meta name="robots" content="noindex">',
            "docs/old.md": "# Redirected, though it still exists",
            "docs/blank.md": page("template: blank.html"),
            "theme/blank.html": "",
            "docs/wip.md": "# Draft",
            "docs/internal/a.md": "# Excluded",
            "docs/demo.html": html(),
            "docs/other.html": html(),
            "docs/paper.pdf": "%PDF",
            "docs/robots.txt": "User-agent: *\nDisallow: /internal/\n",
            "generate.py": """
                import mkdocs_gen_files
                for name, text in [("made.md", "# Made"), ("R&D/SUMMARY.md", "* [A](../api.md)")]:
                    with mkdocs_gen_files.open(name, "w") as file:
                        file.write(text)
                """,
        },
        {
            "exclude": ["internal/"],
            "include": ["*.pdf", "demo.html"],
            "images": True,
            "rules": {"*.md": {"priority": 0.3}, "api/": {"section": "api", "priority": 0.1}},
        },
        plugins=[
            {"redirects": {"redirect_maps": {"old.md": "index.md"}}},
            {"gen-files": {"scripts": ["generate.py"]}},
            "literate-nav",
        ],
        draft_docs="wip.md",
    )
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {"web/docs/dup/index.md": "# Won", "web/src/tides/api.py": "x = 1"})
    touch(write(root, {"docs/edited.md": "# Two"}) / "docs/edited.md", "2023-01-01")
    return root, mkdocs_build(root, "--strict", "--verbose")


def test_it_lists_exactly_the_pages_that_should_be_indexed_each_with_a_true_date(awkward):
    assert listed(awkward[0] / "site") == {
        "": FIRST,
        "R%26D/cr%C3%A8me%20br%C3%BBl%C3%A9e/": FIRST,
        "api/": SECOND,
        "demo.html": FIRST,
        "dup/": SECOND,
        "edited/": noon("2023-01-01"),
        "future/": FIRST,
        "imported/": "2015-06-01",
        "made/": None,
        "nested/": "2019-01-01T08:00:00Z",
        "own/": "2019-03-05",
        "paper.pdf": FIRST,
    }


def test_the_flat_file_and_its_gzip_say_the_same_and_all_pass_the_schema(awkward, schema):
    site = awkward[0] / "site"
    expected = {BASE + path: lastmod for path, lastmod in listed(site).items()}

    assert dates(site / "sitemap.xml") == dates(site / "sitemap.xml.gz") == expected
    assert parse(site / "sitemap.xml").findtext(".//{*}image/{*}loc") == BASE + "chart.png"
    for path in site.glob("sitemap*"):
        schema.assertValid(parse(path))


def test_front_matter_outranks_rules_and_later_rules_outrank_earlier_ones(awkward):
    site = awkward[0] / "site"
    priorities = listed(site, "priority")

    assert [priorities[path] for path in ("own/", "api/", "imported/")] == ["0.9", "0.1", "0.3"]
    assert listed(site, "changefreq")["own/"] == "weekly"
    assert shard_dates(site / "sitemap_index.xml") == {
        "sitemap-0.xml": noon("2023-01-01"),
        "sitemap-api-0.xml": SECOND,
        "sitemap-news-0.xml": "2019-01-01T08:00:00Z",
    }


def test_robots_txt_gains_the_index_and_its_source_stays(awkward):
    rules = "User-agent: *\nDisallow: /internal/\n"

    assert (awkward[0] / "docs/robots.txt").read_text() == rules
    assert (awkward[0] / "site/robots.txt").read_text() == (
        f"{rules}Sitemap: {BASE}sitemap_index.xml\n"
    )


def test_the_verbose_log_gives_each_reason(awkward):
    for reason in (
        f"{BASE}old/: left out (it redirects to {BASE})",
        f"{BASE}blank/: left out (it is empty)",
        "wip.md: left out (it is a draft or excluded)",
        f"{BASE}imported/: 2015-06-01 (its publication date)",
        f"{BASE}api/: {SECOND} (the last commit to {awkward[0] / 'src/tides/api.py'})",
    ):
        assert reason in awkward[1]


def sitemaps(site):
    return {path.name: path.read_bytes() for path in site.glob("sitemap*")}


def test_later_builds_give_the_same_bytes_even_dirty_ones(awkward, set_now):
    root = awkward[0]
    before = sitemaps(root / "site")
    set_now("2030-01-01T00:00:00Z")

    for flag in ("--dirty", "--clean"):
        mkdocs_build(root, flag)
        assert sitemaps(root / "site") == before


def test_urls_without_directories_in_a_subfolder_of_the_host(tmp_path):
    files = {"docs/index.md": "# Home", "docs/a/b.md": "# B"}
    mkdocs_build(mkdocs_project(tmp_path, files, use_directory_urls=False, site_url=BASE + "docs"))

    assert list(listed(tmp_path / "site")) == ["docs/a/b.html", "docs/index.html"]
    assert not (tmp_path / "site/robots.txt").exists()


@pytest.mark.parametrize(
    ("ci", "options", "level"), [("false", {}, "INFO"), ("1", {"fetch_history": False}, "WARNING")]
)
def test_a_shallow_clone_gets_no_false_date_and_one_line(tmp_path, monkeypatch, ci, options, level):
    monkeypatch.setenv("CI", ci)
    files = {"docs/a.md": "A", "docs/b.md": "B"}
    repo = Repository(mkdocs_project(tmp_path / "full", files, options))
    repo.commit("2021-01-01")
    repo.commit("2022-01-01")
    clone = repo.clone(tmp_path / "clone", "--depth=1").path

    log = mkdocs_build(clone)

    assert listed(clone / "site") == {"a/": None, "b/": None}
    assert log.count(f"{level} sitemapsmith: we cannot date changes to 2 pages") == 1


def test_the_times_of_a_copy_are_no_dates_but_a_later_edit_is(tmp_path):
    files = {f"docs/{name}.md": "Text" for name in "abcdef"}
    mkdocs_project(tmp_path, files | {"docs/a.md": "---\ndate: 2009-01-01\n---\nText"})
    for name in files:
        touch(tmp_path / name, "2021-01-01" if name < "docs/f" else "2022-01-01")

    log = mkdocs_build(tmp_path, "--strict")

    assert "to 5 pages, such as b.md, because the files' times fall in one minute" in log

    assert listed(tmp_path / "site") == {
        "a/": "2009-01-01",
        **dict.fromkeys(["b/", "c/", "d/", "e/"]),
        "f/": noon("2022-01-01"),
    }


def test_a_file_that_the_build_writes_has_no_date(tmp_path):
    hook = """
        import pathlib, time
        def on_pre_build(config):
            time.sleep(0.02)  # a file system's clock lags by a tick
            pathlib.Path(config.docs_dir, "made.md").write_text("# Made")
        """
    mkdocs_project(tmp_path, {"docs/a.md": "A", "make.py": hook}, hooks=["make.py"])
    touch(tmp_path / "docs/a.md", "2021-01-01")

    mkdocs_build(tmp_path)

    assert listed(tmp_path / "site") == {"a/": FIRST, "made/": None}


@pytest.mark.parametrize(
    ("text", "options", "config", "message"),
    [
        ("", {"exlude": ["a"]}, {}, "'exlude': Unrecognised configuration name"),
        ("", {"images": "yes"}, {}, "`images` must be true or false"),
        ("", {"max_urls": 0}, {}, "sitemapsmith: `max_urls` must be from 1 to 50,000"),
        ("", {"exclude": [404]}, {}, "each in quotes"),
        ("", {}, {"site_url": None}, "set site_url in mkdocs.yml"),
        (page("lastmod: 03/04/2024"), {}, {}, "could be March or April; pass `date_format"),
        (page("priority: 8"), {}, {}, 'index.md: priority "8" must be a number from 0.0 to 1.0'),
        (page("sitemap: {priorty: 1}"), {}, {}, 'sitemap has no key "priorty"'),
        (page("sitemap: nope"), {}, {}, "must be true or false"),
        (page("sources: gone/*.py"), {}, {}, 'sources "gone/*.py" matches no file'),
    ],
)
def test_a_mistake_fails_a_strict_build(tmp_path, text, options, config, message):
    mkdocs_project(tmp_path, {"docs/index.md": text or "# Home"}, options, **config)

    assert message in mkdocs_build(tmp_path, "--strict", exit_code=1)


def test_when_it_is_not_enabled_the_stock_sitemap_stays(tmp_path):
    mkdocs_build(mkdocs_project(tmp_path, {"docs/index.md": "# Home"}, {"enabled": False}))

    assert sorted(sitemaps(tmp_path / "site")) == ["sitemap.xml", "sitemap.xml.gz"]


@pytest.mark.parametrize("build_type", [None, "clean", "dirty"])
def test_each_rebuild_under_serve_starts_afresh_and_tracks_nothing(
    tmp_path, monkeypatch, build_type
):
    mkdocs_project(tmp_path, {"docs/a.md": "A", "docs/b.md": "B"}, {"track": "track.txt"})
    seen = []

    def edit_and_rebuild(server, **_):
        seen.append(list(listed(server.root, base=server.url)))
        (tmp_path / "docs/b.md").rename(tmp_path / "docs/c.md")
        server.builder()
        seen.append(list(listed(server.root, base=server.url)))

    monkeypatch.setattr(LiveReloadServer, "serve", edit_and_rebuild)
    monkeypatch.setattr(LiveReloadServer, "shutdown", LiveReloadServer.server_close)
    with chdir(tmp_path), logged("mkdocs"):
        serve(livereload=False, build_type=build_type)

    assert seen == [["a/", "b/"], ["a/", "c/"]]
    assert not (tmp_path / "track.txt").exists()


def test_properdocs_loads_the_plugin(tmp_path):
    mkdocs_project(tmp_path, {"docs/index.md": page("lastmod: 2021-01-01")})

    done = command(tmp_path, "properdocs", "build", "--strict", "-f", "mkdocs.yml")

    assert "listed 1 URL in" in done.stdout
    assert listed(tmp_path / "site") == {"": "2021-01-01"}


def test_the_example_has_shards_with_different_dates_and_passes_check(tmp_path):
    root = shutil.copytree(ROOT / "example_sites/mkdocs_docs", tmp_path / "example")

    mkdocs_build(root, "--strict")

    assert shard_dates(root / "site/sitemap_index.xml") == {
        "sitemap-0.xml": "2025-11-03",
        "sitemap-guides-0.xml": "2025-09-22T14:30:00+02:00",
        "sitemap-reference-0.xml": "2024-08-30",
    }
    run("check", root / "site")


def test_the_log_counts_pages_left_out_by_reason_and_robots_txt_is_one(tmp_path):
    files = {
        "docs/index.md": "# Home",
        "docs/private/a.md": "# A",
        "docs/private/b.md": "# B",
        "docs/off.md": page("sitemap: false"),
        "docs/robots.txt": "User-agent: *\nDisallow: /private/\n",
    }
    log = mkdocs_build(mkdocs_project(tmp_path, files), "--strict")

    assert list(listed(tmp_path / "site")) == [""]
    assert f"left out {BASE}private/a/ and 1 more (robots.txt disallows it)" in log
    assert f"left out {BASE}off/ (its metadata has sitemap: false)" in log


def test_the_index_records_only_exclusions_that_the_html_does_not_show(tmp_path):
    files = {"docs/index.md": "# Home", "docs/hidden.md": '<meta name="robots" content="noindex">'}
    index = mkdocs_project(tmp_path, files, {"exclude": ["secret.md"]}) / "site/sitemap_index.xml"
    mkdocs_build(tmp_path)
    assert index.read_text().endswith("</sitemapindex>\n")

    mkdocs_build(write(tmp_path, {"docs/secret.md": "# Secret"}))
    [record] = parse(index).itersiblings()
    assert record.text.strip() == "pages left out, format 2: 1"
    assert "secret" not in index.read_text()


def test_other_sitemaps_join_the_index_and_a_stylesheet_the_site(tmp_path):
    options = {"extra_sitemaps": ["api/sitemap.xml"], "styled": True}
    mkdocs_build(mkdocs_project(tmp_path, {"docs/index.md": "# Home"}, options), "--strict")

    site = tmp_path / "site"
    assert f"{BASE}api/sitemap.xml" in dates(site / "sitemap_index.xml")
    for name in ("sitemap_index.xml", "sitemap-0.xml", "sitemap.xml"):
        [sheet] = parse(site / name).xpath("/processing-instruction('xml-stylesheet')")
        assert (site / sheet.get("href").removeprefix(BASE)).is_file()


def test_a_long_page_is_left_out_by_a_directive_in_its_head_or_its_body(tmp_path):
    text = "The tide turns. " * 100
    template = "<head><title>A</title>{{ page.meta.head }}</head><body>{{ page.content }}"
    noindex = '<meta name="robots" content="noindex">'
    files = {
        "theme/main.html": template,
        "docs/plain.md": text,
        "docs/head.md": f"---\nhead: '{noindex}'\n---\n{text}",
        "docs/body.md": f"{text}\n\n{noindex}",
    }

    mkdocs_build(mkdocs_project(tmp_path, files), "--strict")

    assert list(listed(tmp_path / "site")) == ["plain/"]
