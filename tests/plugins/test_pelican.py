import shutil
import subprocess
import sys

import pelican
import pytest

from tests.plugins.builds import command, pelican_build, pelican_project
from tests.projects import Repository, hreflangs, html, listed, noon, touch, write
from tests.support import BASE, ROOT, dates, entries, parse, run, shard_dates

NO_LISTINGS = {"DIRECT_TEMPLATES": ["index"], "AUTHOR_SAVE_AS": "", "CATEGORY_SAVE_AS": ""}


def content(title, day=None, text="Text", **meta):
    meta = {"title": title, **({"date": f"{day} 12:00"} if day else {}), **meta}
    return "".join(f"{key.title()}: {value}\n" for key, value in meta.items()) + f"\n{text}\n"


@pytest.fixture(scope="module")
def blog(tmp_path_factory):
    root = pelican_project(
        tmp_path_factory.mktemp("blog"),
        {
            "content/a.md": content("A", "2017-01-01", slug="r&d crème", tags="node.js"),
            "content/b.md": content("B", "2018-01-01", modified="2019-01-01 12:00", priority=0.9),
            "content/c.md": content("C", "2018-06-01", tags="news", changefreq="Never"),
            "content/draft.md": content("Draft", "2018-07-01", status="draft"),
            "content/hidden.md": content("Hidden", "2018-07-01", status="hidden"),
            "content/private.md": content("Private", "2016-01-01", private="true"),
            "content/pages/public.md": content("Public", private="False"),
            "content/pages/rooted.md": content("Rooted", url="/x/", save_as="x/index.html"),
            "content/pages/moved.md": content("Moved", save_as="elsewhere.html"),
            "content/pages/external.md": content("External", url="https://example.org/"),
            "content/pages/404.md": content("Not found", save_as="404.html"),
            "content/pages/tag.md": content("News", url="tag/news", save_as="tag/news.html"),
            "content/pages/home.md": content("Home", status="hidden", save_as="index.html"),
            "content/pages/sharp.md": content("Sharp", slug="c#"),
            "content/pages/off.md": content("Off", sitemap="false"),
            "content/pages/secret.md": content("Secret"),
            "content/pages/noindex.md": content("No", text="<meta name=robots content=noindex>"),
            "content/templates/contact.html": html(),
            "content/templates/data.json": "{}",
            "content/extra/robots.txt": "Disallow: /drafts/\n",
            "content/extra/paper.pdf": "%PDF",
        },
        SITEMAP={
            "priorities": {"pages": 0.3},
            "exclude": "^/pages/secret",
            "exclude_globs": ["/category/"],
            "include": ["*.pdf"],
        },
        DEFAULT_PAGINATION=2,
        RELATIVE_URLS=True,
        ARTICLE_URL="{slug}",
        ARTICLE_EXCLUDES=["templates"],
        TAG_URL="tag/{slug}",
        AUTHOR_SAVE_AS="",
        INDEX_SAVE_AS="blog/index.html",
        YEAR_ARCHIVE_SAVE_AS="{date:%Y}/index.html",
        DIRECT_TEMPLATES=["index", "archives", "tags"],
        TAGS_URL="tags",
        TEMPLATE_PAGES={"templates/contact.html": "contact.html", "templates/data.json": "a.json"},
        STATIC_PATHS=["extra"],
        STATIC_CREATE_LINKS=True,
        EXTRA_PATH_METADATA={"extra/robots.txt": {"path": "robots.txt"}},
        CACHE_CONTENT=True,
        LOAD_CONTENT_CACHE=True,
        CONTENT_CACHING_LAYER="generator",
        CACHE_PATH="cache",
    )
    repo = Repository(root)
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {"content/c.md": (root / "content/c.md").read_text() + "More"})
    return root, pelican_build(root, "--verbose")


def test_it_lists_exactly_the_pages_that_should_be_indexed_each_with_a_true_date(blog):
    added, edited, a = noon("2021-01-01"), noon("2022-01-01"), noon("2017-01-01")

    assert listed(blog[0] / "output") == {
        "r&d%20cr%C3%A8me": a,
        "b": noon("2019-01-01"),
        "c": edited,
        "blog/": edited,
        "blog/index2.html": noon("2018-06-01"),  # when the last post pushed one onto it
        "archives.html": noon("2019-01-01"),
        "tags": noon("2018-06-01"),
        "tag/nodejs": a,
        "2017/": a,
        "2018/": noon("2019-01-01"),  # these three show only titles, which the edit did not change
        **dict.fromkeys(["pages/public.html", "x/", "elsewhere.html", "tag/news"], added),
        **dict.fromkeys(["", "pages/c%23.html", "contact.html", "extra/paper.pdf"], added),
    }
    assert "WARNING" not in blog[1]


def test_pelican_sitemaps_defaults_settings_and_metadata_hold(blog):
    output = blog[0] / "output"
    priorities, changefreqs = listed(output, "priority"), listed(output, "changefreq")

    assert [(priorities[path], changefreqs[path]) for path in ("b", "c", "x/", "blog/")] == [
        ("0.9", "monthly"),
        ("0.5", "never"),
        ("0.3", "monthly"),
        ("0.5", "daily"),
    ]


def test_sections_have_their_own_valid_shards_with_the_oldest_article_first(blog, schema):
    output = blog[0] / "output"

    assert list(shard_dates(output / "sitemap_index.xml")) == [
        f"sitemap-{section}-0.xml" for section in ("articles", "indexes", "pages")
    ]
    assert list(dates(output / "sitemap-articles-0.xml"))[1:] == [BASE + "b", BASE + "c"]
    assert len(entries(output / "sitemap.xml")) == len(listed(output))
    for path in output.glob("sitemap*"):
        schema.assertValid(parse(path))


def test_robots_txt_is_not_written_through_its_link_to_the_source(blog):
    assert (blog[0] / "content/extra/robots.txt").read_text() == "Disallow: /drafts/\n"
    assert (blog[0] / "output/robots.txt").read_text() == (
        f"Disallow: /drafts/\nSitemap: {BASE}sitemap_index.xml\n"
    )


def test_the_verbose_log_gives_each_reason(blog):
    assert f"{BASE}drafts/draft.html: left out (its status is draft)" in blog[1]
    assert f"{BASE}blog/: {noon('2022-01-01')} (it shows {BASE}c)" in blog[1]


def test_a_build_from_the_content_cache_gives_the_same_bytes(blog):
    output = blog[0] / "output"
    before = {path: path.read_bytes() for path in output.glob("sitemap*")}
    shutil.rmtree(output)

    assert "Read file c.md" not in pelican_build(blog[0], "--debug")
    assert {path: path.read_bytes() for path in output.glob("sitemap*")} == before


TRANSLATED = {
    "content/a.md": content("A", "2020-01-01", slug="a", lang="en"),
    "content/a-fr.md": content("A", "2020-01-01", slug="a", lang="fr"),
    "content/a-de.md": content("A", "2020-01-01", slug="a", lang="de", private="True"),
    "content/only.md": content("Only", "2020-01-01", lang="en"),
    "content/pages/any.md": content("Any language"),
}


def test_translations_link_each_other_but_not_a_private_one(tmp_path, schema):
    pelican_build(pelican_project(tmp_path, TRANSLATED, **NO_LISTINGS))

    flat = parse(tmp_path / "output/sitemap.xml")
    links = {"en": "a.html", "fr": "a-fr.html", "x-default": "a.html"}
    assert hreflangs(flat) == {"a.html": links, "a-fr.html": links}
    schema.assertValid(flat)


@pytest.mark.parametrize("untranslated", ["hide", "keep", "remove"])
def test_subsites_share_one_sitemap_and_keep_their_folder(tmp_path, untranslated):
    pelican_project(
        tmp_path,
        TRANSLATED,
        PLUGINS=["i18n_subsites", "sitemapsmith"],
        I18N_SUBSITES={"fr": {}, "de": {}},
        I18N_UNTRANSLATED_ARTICLES=untranslated,
        RELATIVE_URLS=True,
        DIRECT_TEMPLATES=["index"],
        SITEMAP={"exclude": ["author/", "category/"]},
    )

    pelican_build(tmp_path)

    links = {"en": "a.html", "fr": "fr/a.html", "x-default": "a.html"}
    pages = {"a.html", "fr/a.html", "only.html", "pages/any-language.html"}
    assert listed(tmp_path / "output").keys() == {"", "fr/", "de/", *pages}
    assert hreflangs(parse(tmp_path / "output/sitemap.xml")) == {
        "a.html": links,
        "fr/a.html": links,
    }
    assert not list((tmp_path / "output/fr").glob("sitemap*"))


def test_a_site_with_no_articles_in_the_text_format(tmp_path):
    files = {"content/pages/a.md": content("A")}
    pelican_build(pelican_project(tmp_path, files, SITEMAP={"format": "txt"}, **NO_LISTINGS))

    assert (tmp_path / "output/sitemap.txt").read_text() == f"{BASE}\n{BASE}pages/a.html\n"
    assert listed(tmp_path / "output")[""] is None
    assert not (tmp_path / "output/sitemap.xml").exists()


@pytest.mark.parametrize("default", ["fs", (2012, 3, 2), "2012-03-02"])
def test_dates_that_default_date_makes_up_are_not_the_authors(tmp_path, default):
    files = {"content/a.md": content("A", "2018-01-01"), "content/b.md": content("B")}
    pelican_project(tmp_path, files, DEFAULT_DATE=default, TIMEZONE="Asia/Tokyo", **NO_LISTINGS)
    Repository(tmp_path).commit("2021-01-01")
    touch(tmp_path / "content/a.md", "2023-01-01")

    pelican_build(tmp_path)

    lastmods = listed(tmp_path / "output")
    assert lastmods["a.html"] == "2018-01-01T12:00:00+09:00"
    assert lastmods["b.html"] == noon("2021-01-01")


def test_autoreload_recovers_from_a_failed_build_and_tracks_nothing(tmp_path, monkeypatch):
    files = {f"content/{name}.md": content(name, "2020-01-01") for name in "ab"}
    pelican_project(
        tmp_path,
        {**files, "content/broken.html": "{{ 1 / 0 }}"},
        SITEMAP={"track": "track.txt"},
        TEMPLATE_PAGES={"broken.html": "fixed.html"},
        READERS={"html": None},
        **NO_LISTINGS,
    )

    def repair(*_, **__):
        write(tmp_path, {"content/broken.html": html()})
        (tmp_path / "content/b.md").unlink()

    def stop(*_):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(pelican.logger, "warning", repair)
    monkeypatch.setattr(pelican, "wait_for_changes", stop)
    pelican_build(tmp_path, "--autoreload")

    assert listed(tmp_path / "output").keys() == {"", "a.html", "fixed.html"}
    assert not (tmp_path / "track.txt").exists()


@pytest.mark.parametrize("flags", [[], ["--autoreload"], ["--autorel"]])
def test_only_autoreload_saves_no_fingerprints_from_its_first_build(tmp_path, monkeypatch, flags):
    def stop(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(pelican, "wait_for_changes", stop)
    pelican_build(pelican_project(tmp_path, ONE_PAGE, SITEMAP={"track": "track.txt"}))
    (tmp_path / "track.txt").unlink()

    pelican_build(tmp_path, *flags)

    assert (tmp_path / "track.txt").exists() == (not flags)


def test_a_decorator_around_pelicans_run_changes_nothing(tmp_path, monkeypatch):
    stock_run = pelican.Pelican.run
    monkeypatch.setattr(pelican.Pelican, "run", lambda site, *_: stock_run(site))
    settings = {"PLUGINS": ["i18n_subsites", "sitemapsmith"], "I18N_SUBSITES": {"fr": {}, "de": {}}}
    pelican_project(tmp_path, TRANSLATED, **settings, DIRECT_TEMPLATES=[])

    pelican_build(tmp_path)

    assert listed(tmp_path / "output").keys() >= {"a.html", "fr/a.html"}


WITH_PEER = {"PLUGINS": ["sitemapsmith", "sitemap"], "PLUGIN_PATHS": ["."]}
ONE_PAGE = {"content/pages/a.md": content("A"), "sitemap.py": "def register(): pass"}


@pytest.mark.parametrize(
    ("settings", "writes"),
    [
        ({"PLUGINS": None}, True),
        ({"PLUGINS": None, "SITEMAP": False}, False),
        ({"PLUGINS": None, "SITEURL": ""}, False),
        ({"PLUGINS": [], "SITEMAP": {}}, False),
        ({"INDEX_SAVE_AS": "", "PAGE_SAVE_AS": "404.html"}, False),
        (WITH_PEER, False),
    ],
)
def test_it_is_on_whenever_pelican_loads_it_and_otherwise_quiet(tmp_path, settings, writes):
    log = pelican_build(pelican_project(tmp_path, ONE_PAGE, **settings, **NO_LISTINGS))

    assert (tmp_path / "output/sitemap_index.xml").exists() == writes
    assert "sitemapsmith" not in log


MINE = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"></urlset>'
WRITING_PLUGIN = f"""
from pathlib import Path
from pelican import signals

def write(generator, writer):
    Path(generator.output_path, "sitemap.xml").write_text({MINE!r})

def register():
    signals.page_writer_finalized.connect(write)
"""


@pytest.mark.parametrize(
    "settings",
    [
        {"STATIC_PATHS": ["sitemap.xml"], "STATIC_CHECK_IF_MODIFIED": True},
        {"TEMPLATE_PAGES": {"sitemap.xml": "sitemap.xml"}},
        {"PLUGINS": ["sitemapsmith", "site_lister"], "PLUGIN_PATHS": ["."]},
    ],
)
def test_it_gives_way_to_a_sitemap_that_the_site_writes(tmp_path, settings):
    files = {**ONE_PAGE, "content/sitemap.xml": MINE, "site_lister.py": WRITING_PLUGIN}
    pelican_project(tmp_path, files, **settings, **NO_LISTINGS)

    for _ in range(2):
        pelican_build(tmp_path)

        assert [path.read_text() for path in tmp_path.glob("output/sitemap*")] == [MINE]


def test_a_sitemap_that_an_earlier_build_left_is_replaced(tmp_path):
    pelican_build(pelican_project(tmp_path, {**ONE_PAGE, "output/sitemap.xml": MINE}))

    assert BASE + "pages/a.html" in dates(tmp_path / "output/sitemap.xml")


@pytest.mark.parametrize("hidden", [{"private": "true"}, {"robots": "noindex"}, {"slug": "secret"}])
def test_a_listing_of_hidden_articles_is_left_out(tmp_path, hidden):
    files = {
        "content/open.md": content("Open", "2018-01-01", tags="both", category="news"),
        "content/plan.md": content("Plan", "2019-01-01", tags="both, sale", category="x", **hidden),
    }
    settings = {"AUTHOR_SAVE_AS": "", "DIRECT_TEMPLATES": [], "SITEMAP": {"exclude": "secret"}}

    pelican_build(pelican_project(tmp_path, files, **settings))

    assert listed(tmp_path / "output").keys() == {
        "open.html",
        "tag/both.html",
        "category/news.html",
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"SITEURL": "", "SITEMAP": {}}, "set SITEURL"),
        ({"SITEMAP": {"priorites": {}}}, 'no key "priorites"; did you mean priorities?'),
        ({"SITEMAP": {"priorities": {"article": 1}}}, 'priorities has no key "article"'),
        ({**WITH_PEER, "SITEMAP": {}}, "the plugin sitemap is active too"),
    ],
)
def test_a_doubtful_setting_gets_a_warning(tmp_path, monkeypatch, settings, message):
    monkeypatch.setattr(pelican.log.LimitFilter, "_raised_messages", set())
    files = {"content/pages/a.md": content("A"), "sitemap.py": "def register(): pass"}

    log = pelican_build(pelican_project(tmp_path, files, **settings, **NO_LISTINGS))

    assert any(line.startswith("WARNING") and message in line for line in log.splitlines())


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("yes", "SITEMAP must be a dict or False"),
        ({"format": "json"}, "use xml or txt"),
        ({"exclude": ["*.html"]}, "put globs in exclude_globs"),
        ({"changefreqs": {"pages": "often"}}, 'changefreqs: changefreq "often" is unknown'),
        ({"images": "no"}, "`images` must be true or false"),
    ],
)
def test_a_wrong_value_ends_the_build_with_one_line(tmp_path, setting, message):
    pelican_project(tmp_path, {"content/pages/a.md": content("A")}, SITEMAP=setting)

    with pytest.raises(SystemExit, match=message):
        pelican_build(tmp_path)


def test_fatal_warnings_pass_the_example_and_fail_a_mistyped_key(tmp_path):
    root = shutil.copytree(ROOT / "example_sites/pelican_blog", tmp_path / "example")

    assert command(root, "pelican", "--fatal", "warnings").returncode == 0
    assert shard_dates(root / "output/sitemap_index.xml") == {
        "sitemap-articles-0.xml": "2025-06-01T12:00:00+01:00",
        "sitemap-indexes-0.xml": "2025-06-01T12:00:00+01:00",
        "sitemap-pages-0.xml": "2023-09-01T12:00:00+01:00",
    }
    run("check", root / "output")

    mistyped = command(root, "pelican", "--fatal", "warnings", "-e", 'SITEMAP={"formt": "xml"}')
    assert mistyped.returncode == 1
    assert "formt" in mistyped.stdout


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        pytest.param(
            {"TAG_URL": "tag/{slug}", "SITEMAP": {"exclude": [r"tag/.*\.html$"]}},
            {"", "a.html", "contact.php"},
            id="a listing is excluded by its file's name too",
        ),
        pytest.param(
            {"SITEMAP": {"exclude": ["^(?!tag/|a)"]}},
            {"a.html", "tag/news.html"},
            id="a negated pattern keeps what it names",
        ),
        pytest.param(
            {"TAG_SAVE_AS": "t/{slug}/index.html"},
            {"", "a.html", "contact.php", "t/news/"},
            id="a default URL that leads to no file is not listed",
        ),
    ],
)
def test_settings_that_worked_with_pelican_sitemap_list_the_same(tmp_path, settings, expected):
    files = {
        "content/a.md": content("A", "2018-01-01", tags="news"),
        "content/pages/contact.md": content("Contact", url="contact.php", save_as="contact.php"),
    }
    pelican_build(pelican_project(tmp_path, files, **NO_LISTINGS, **settings))
    assert set(listed(tmp_path / "output")) == expected


SMALL_BLOG = {
    "content/a.md": content("A", "2018-01-01", tags="x", slug="a"),
    "content/a-fr.md": content("A", "2018-01-01", slug="a", lang="fr"),
    "content/b.md": content("B", "2018-02-01", tags="x"),
    "content/pages/start.md": content("Start"),
}
LINKS = ("ARTICLE", "ARTICLE_LANG", "PAGE", "TAG", "CATEGORY", "AUTHOR", "INDEX", "ARCHIVES")
BY_NUMBER = [(1, "{url}", "{save_as}"), (2, "{url}{number}/", "{base_name}/{number}/index.html")]


@pytest.mark.parametrize(
    "settings",
    [
        {f"{kind}_URL": False for kind in LINKS},
        {"PAGINATION_PATTERNS": BY_NUMBER, **{f"{kind}_URL": None for kind in LINKS}},
        {f"{kind}_URL": "" for kind in LINKS},
        {f"{kind}_SAVE_AS": f"./{kind}/{{slug}}/index.html" for kind in LINKS[:-2]},
        {"ARTICLE_LANG_SAVE_AS": False, "PAGE_URL": "#{slug}"},
    ],
)
def test_no_setting_gives_a_dead_url_or_loses_a_page(tmp_path, settings):
    pelican_build(pelican_project(tmp_path, SMALL_BLOG, DEFAULT_PAGINATION=1, **settings))

    output = tmp_path / "output"
    files = [output / f"{p}index.html" if p[-1:] in "/" else output / p for p in listed(output)]
    assert sorted(files) == sorted(output.rglob("*.html"))


def test_a_page_saved_as_the_index_is_the_home_page_whatever_its_link(tmp_path):
    files = {"content/pages/index.md": content("Index"), "content/pages/a.md": content("A")}
    settings = {"PAGE_URL": "{slug}", "PAGE_SAVE_AS": "{slug}.html", "INDEX_SAVE_AS": "blog.html"}

    pelican_build(pelican_project(tmp_path, files, **settings))

    assert listed(tmp_path / "output").keys() == {"", "a"}  # the listings are all empty


def test_a_url_with_no_file_is_listed_only_if_the_canonical_link_agrees(tmp_path, capsys):
    link = f'<link rel="canonical" href="{BASE}p/%s">'
    files = {
        "content/pages/plain.md": content("Plain"),
        "content/pages/agreed.md": content("Agreed", text=link % "agreed"),
        "content/pages/other.md": content("Other", text=link % "elsewhere"),
    }

    log = pelican_build(pelican_project(tmp_path, files, PAGE_URL="p/{slug}", **NO_LISTINGS))

    assert listed(tmp_path / "output").keys() == {
        "",
        "p/agreed",
        "pages/other.html",
        "pages/plain.html",
    }
    assert f"links to 2 URLs with no file, such as {BASE}p/other" in capsys.readouterr().out
    assert "WARNING" not in log


@pytest.mark.parametrize(("flags", "is_printed"), [([], True), (["--quiet"], False)])
def test_a_note_is_printed_without_verbose(tmp_path, capsys, flags, is_printed):
    files = {f"content/a-{code}.md": content("A", "2018-01-01", lang=code) for code in ("en", "gr")}

    pelican_build(pelican_project(tmp_path, files, **NO_LISTINGS), *flags)

    assert ('do not know the hreflang "gr"' in capsys.readouterr().out) == is_printed


def test_a_template_shows_the_sitemaps_date_in_the_pages_language(tmp_path):
    line = "<footer>Last updated: {{ last_updated }}</footer>"
    page = f'<html lang="{{{{ article.lang }}}}"><title>T</title>{{{{ article.content }}}}{line}'
    files = {
        "content/a.md": content("A", "2018-01-01", modified="2019-03-04 12:00", lang="fr"),
        "theme/templates/article.html": page,
        "theme/templates/page.html": html("{{ page.content }}" + line),
        "content/pages/undated.md": content("Undated"),
    }
    options = {"show_dates": True, "date_sources": ["meta"]}

    pelican_build(pelican_project(tmp_path, files, THEME="theme", SITEMAP=options, **NO_LISTINGS))

    assert listed(tmp_path / "output")["a-fr.html"] == noon("2019-03-04")
    assert "<footer>Last updated: 4 mars 2019<" in (tmp_path / "output/a-fr.html").read_text()
    assert "<footer></footer>" in (tmp_path / "output/pages/undated.html").read_text()


def test_a_page_is_as_new_as_its_own_templates_and_includes_but_not_the_shared_ones(tmp_path):
    child = '{% extends "base.html" %}{% block content %}{% include "PART" %}{% endblock %}'
    files = {
        "content/pages/own.md": content("Own", template="own"),
        "content/pages/plain.md": content("Plain", template="page"),
        "content/pages/snippet.md": content("Snippet", text='--8<-- "note.txt"'),
        "content/pages/rest.rst": "Rest\n====\n\n.. include:: ../../note.txt\n",
        "theme/templates/own.html": child.replace("PART", "part.html"),
        "theme/templates/contact.html": child.replace("PART", "shared.html"),
        "theme/templates/faq.html": child.replace("PART", "part.html"),
        "theme/templates/base.html": html(child.partition("%}")[2].replace("PART", "shared.html")),
        "theme/templates/shared.html": "Shared",
        "theme/templates/part.html": "Part",
        "note.txt": "Note",
    }
    pelican_project(
        tmp_path,
        files,
        THEME="theme",
        TEMPLATE_PAGES={"contact.html": "contact.html"},
        DIRECT_TEMPLATES=["faq"],
        MARKDOWN={"extension_configs": {"pymdownx.snippets": {"base_path": str(tmp_path)}}},
    )
    repo = Repository(tmp_path)
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {"theme/templates/part.html": "New", "note.txt": "New"})
    repo.commit("2023-01-01", {"theme/templates/shared.html": "New"})

    pelican_build(tmp_path)

    moved = ["pages/own.html", "pages/snippet.html", "pages/rest.html", "faq.html"]
    assert listed(tmp_path / "output") == {
        **dict.fromkeys(["pages/plain.html", "contact.html"], noon("2021-01-01")),
        **dict.fromkeys(moved, noon("2022-01-01")),
    }


@pytest.mark.parametrize("names", [("pelicanconf.py",) * 3, ("one.py", "two.py", "three.py")])
def test_sites_in_one_process_keep_their_own_settings_and_fingerprints(tmp_path, names):
    (tmp_path / "shared.py").write_text("SITEMAP = {'track': 'dates.txt'}")
    files = []
    for site, name in zip("abc", names, strict=True):
        plugins = [] if site == "c" else ["sitemapsmith"]
        page = {f"content/pages/{site}.md": content(site)}
        root = pelican_project(
            tmp_path / site, page, SITEURL=BASE + site, OUTPUT_PATH="output", PLUGINS=plugins
        )
        files.append(str(root / name))
        text = (root / "pelicanconf.py").read_text() + "from shared import SITEMAP"
        (root / "pelicanconf.py").rename(root / name).write_text(text)
    script = f"""
from pelican import Pelican, read_settings

for site in [Pelican(read_settings(file)) for file in {files!r}]:
    site.run()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, capture_output=True)

    assert sorted(path.parent.name for path in tmp_path.rglob("dates.txt")) == ["a", "b"]
    assert "pages/b.html" not in (tmp_path / "a/dates.txt").read_text()
    assert "pages/b.html" in (tmp_path / "b/dates.txt").read_text()
    assert not (tmp_path / "c/output/sitemap.xml").exists()
