"""`source_dir`: which file a page came from, and what its front matter says."""

import pytest

from sitemapsmith import scan_folder
from sitemapsmith.commands.scan.sources import Sources
from sitemapsmith.pages.folder import BuiltFolder
from tests.projects import Repository, html, listed, noon, write
from tests.support import BASE, run

REDIRECT = html(head='<meta http-equiv="refresh" content="0; url=/elsewhere/">')


def yaml(*lines):
    return "\n".join(["---", *lines, "---", "Text"])


def titled(title, language=""):
    return f'<html lang="{language}"><title>Site</title><h1>{title}</h1>'


def source_of(tmp_path, sources, pages, folders=("",)):
    """The name of the source of the first of the pages."""
    write(tmp_path / "in", sources)
    built = BuiltFolder(write(tmp_path / "in/_site", pages), BASE)
    finder = Sources([tmp_path / "in" / f for f in folders], built, list(built.names()))
    source, _ = finder.find(next(iter(pages)))
    return source and source.relative_to(tmp_path / "in").as_posix()


@pytest.mark.parametrize(
    ("name", "text", "page"),
    [
        ("posts/a.md", yaml("slug: First Post"), "posts/first-post/index.html"),
        ("posts/a/index.md", '+++\nslug = "b"\n+++\n', "posts/b/index.html"),
        ("posts/a.md", yaml("slug: b"), "posts/a/index.html"),
        ("posts/a.md", yaml("url: /x/y/"), "x/y/index.html"),
        ("posts/a.de.md", yaml("url: x.html"), "de/x.html"),
        ("pages/a.html", yaml("permalink: /"), "index.html"),
        ("pages/a.md", yaml("permalink: /b"), "b.html"),
        ("posts/a.pt-br.md", "", "pt-br/posts/a/index.html"),
        ("posts/a/index.gr.md", "", "gr/posts/a/index.html"),
        ("posts/a.fil.md", yaml("slug: b"), "fil/posts/b/index.html"),
        ("posts/a.cn.md", yaml("title: It's here"), "cn/2020/a/index.html"),
        ("posts/_index.de.md", "", "de/posts/index.html"),
        ("posts/a.en.md", "", "posts/a/index.html"),
        ("en/posts/a.md", "", "posts/a/index.html"),
        ("en/_index.md", "", "index.html"),
        ("posts/a.md", "", "en/posts/a/index.html"),
        ("blog/ml/a.md", yaml("slug: b", "title: It's here"), "blog/ml/b/index.html"),
        ("_docs/a.md", "", "docs/a/index.html"),
        ("_articles/ar/a.md", "", "ar/a/index.html"),
        ("guide/01-start.md", "", "guide/start/index.html"),
        ("_posts/2020-01-02-a.md", "", "news/2020/01/02/a.html"),
        ("_posts/2020-01-02-a.md", yaml("title: It's  Here"), "blog/a/index.html"),
        ("posts/a.md", yaml("title: It's here"), "2020/its-here/index.html"),
        ("posts/a.md", yaml("date: 2020-01-02") + "\n# It's *here* {#top}", "b/its-here.html"),
    ],
)
def test_a_source_is_found_behind_its_permalink(tmp_path, name, text, page):
    sources = (
        {name: text, "README.md": "", "other.md": ""} if page != "index.html" else {name: text}
    )

    assert source_of(tmp_path, sources, {page: titled("It’s here", "en")}) == name


@pytest.mark.parametrize(
    ("sources", "pages", "expected"),
    [
        (
            {"_posts/2020-01-01-news.md": "", "_posts/2021-01-01-news.md": ""},
            {"2021/01/01/news.html": html()},
            "_posts/2021-01-01-news.md",
        ),
        ({"en/a.md": "", "de/a.md": ""}, {"a.html": html(), "de/a.html": html()}, "en/a.md"),
        ({"en/a.md": "", "fa/a.md": ""}, {"a.html": titled("A", "en-US")}, "en/a.md"),
        ({"en/a.md": ""}, {"a.html": html(), "en/a.html": REDIRECT}, "en/a.md"),
        ({"readme.md": "", "p.html": yaml("permalink: /")}, {"index.html": html()}, "p.html"),
        ({"a.md": "", "b.md": yaml("url: /a/")}, {"a/index.html": html()}, "a.md"),
        ({"en/a.md": "", "fa/a.md": ""}, {"a.html": html()}, None),
        ({"a.md": "", "a.gr.md": ""}, {"gr/a.html": html(), "en/a.html": html()}, "a.gr.md"),
        ({"node.js.md": ""}, {"js/node.html": html(), "node.js/index.html": html()}, None),
        ({"_a/x.md": "", "_a/pcm/x.md": ""}, {"x.html": html(), "pcm/x.html": html()}, "_a/x.md"),
        ({"de/a.md": ""}, {"fr/a.html": html()}, None),
        ({"posts/go.md": yaml("title: Go")}, {"tags/go/index.html": titled("Go")}, None),
        ({"posts/a.md": yaml("title: Apples")}, {"shop/a/index.html": titled("Pears")}, None),
        ({"v1/a.md": yaml("title: A")}, {"v2/a.html": titled("A"), "v1/a.html": html()}, None),
        ({"_includes/a.html": ""}, {"a.html": html()}, None),
    ],
)
def test_namesakes_are_told_apart_or_else_not_used(tmp_path, sources, pages, expected):
    assert source_of(tmp_path, sources, pages) == expected


@pytest.mark.parametrize("page", ["docs/intro.html", "docs/next/intro.html"])
def test_a_page_that_has_several_versions_has_no_sure_source(tmp_path, page):
    pages = dict.fromkeys([page, "docs/intro.html", "docs/next/intro.html"], titled("Intro"))
    sources = {"docs/intro.md": "# Intro\nUnreleased", "versioned_docs/v1/intro.md": "# Intro"}

    assert source_of(tmp_path, sources, pages) is None


@pytest.mark.parametrize(("page", "expected"), [("a.html", "en"), ("de/a.html", "content.de")])
def test_each_language_may_be_a_source_folder(tmp_path, page, expected):
    pages = dict.fromkeys([page, "a.html", "de/a.html"], html())
    sources = {"en/a.md": "", "content.de/a.md": ""}

    assert source_of(tmp_path, sources, pages, ["content.de", "en"]) == f"{expected}/a.md"


def test_a_source_folder_may_have_the_sites_own_code_for_its_language(tmp_path):
    pages = dict.fromkeys(["jp/a.html", "a.html"], html())
    sources = {"content/a.md": "", "content.jp/a.md": ""}

    assert source_of(tmp_path, sources, pages, ["content", "content.jp"]) == "content.jp/a.md"


def scan(tmp_path, text, *flags, name="a.md", head=""):
    write(tmp_path, {f"in/{name}": text, "in/b.md": ""})
    write(tmp_path, {"out/a.html": html(head=head), "out/b.html": html()})
    flags = ("--source-dir", tmp_path / "in", *flags)
    return run("scan", tmp_path / "out", "--base-url", BASE, *flags)


@pytest.mark.parametrize(
    "text",
    [
        yaml("sitemap: false"),
        yaml("Draft: yes"),
        yaml("published: false"),
        yaml("robots: noindex"),
        yaml("sitemap:", "  exclude: 'yes'"),
        "+++\n[sitemap]\ndisable = true\n+++\n",
        "+++\n[params]\nprivate = true\n+++\n",
        b"\xef\xbb\xbf--- \r\nsitemap: false\r\ntitle: caf\xe9\r\n---\r\n",
    ],
)
def test_front_matter_leaves_a_page_out(tmp_path, text):
    scan(tmp_path, text)

    assert list(listed(tmp_path / "out")) == ["b.html"]


def test_a_source_that_is_in_doubt_gives_no_date_but_still_hides_its_page(tmp_path):
    write(tmp_path, {"in/_drafts/a.md": yaml("lastmod: 2021-01-01")})

    scan(tmp_path, yaml("lastmod: 2020-01-01"))
    assert listed(tmp_path / "out")["a.html"] is None

    scan(tmp_path, yaml("private: true"))
    assert "a.html" not in listed(tmp_path / "out")


def test_meta_yml_counts_as_front_matter_for_the_pages_below_it(tmp_path):
    sources = {
        ".meta.yml": "sitemap: {priority: 0.2}",
        "a.md": yaml("sitemap: {changefreq: daily}"),
        "staff/.meta.yml": "sitemap: false",
        "staff/deep/b.md": "",
        "staff/c.md": yaml("sitemap: true"),
        "staff/d.md": yaml("sitemap: {priority: 1}"),
    }
    pages = {name.replace(".md", ".html"): html() for name in sources if name.endswith(".md")}
    site = write(tmp_path / "out", pages)

    scan_folder(site, base_url=BASE, source_dir=write(tmp_path / "in", sources))

    assert listed(site, "priority") == {"a.html": "0.2", "staff/c.html": None}
    assert listed(site, "changefreq")["a.html"] == "daily"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (yaml("lastmod: 2021-02-03", "date: 2020-01-01"), "2021-02-03"),
        (yaml("last_modified_at: 2021-02-03 10:00:00 +0100"), "2021-02-03T10:00:00+01:00"),
        (yaml("sitemap: {lastmod: 2021-02-03}"), "2021-02-03"),
        (yaml("lastmod: ~", "published: true", "publishDate: 2021-02-03"), "2021-02-03"),
        ("+++\nlastmod = 2021-02-03T10:00:00Z\n+++\n", "2021-02-03T10:00:00Z"),
        ("+++\ndate = 2021-02-03\n+++\n", "2021-02-03"),
        ("---\nA rule, and no front matter\n---\n", None),
    ],
)
def test_front_matter_dates_a_page(tmp_path, text, expected):
    assert scan(tmp_path, text, "--date-sources", "meta,date").stderr == ""
    assert listed(tmp_path / "out")["a.html"] == expected


def test_hugos_sitemap_table_labels_a_page(tmp_path):
    text = '+++\n[sitemap]\nchangeFreq = "daily"\npriority = -1\nfilename = "x.xml"\n+++\n'

    assert scan(tmp_path, text).stderr == ""
    assert listed(tmp_path / "out", "changefreq") == {"a.html": "daily", "b.html": None}


@pytest.mark.parametrize(
    "text", [yaml("a: b: c"), "+++\na = \n+++\n", yaml("a: " + "[" * 3_000), yaml("- " * 5_000)]
)
def test_front_matter_that_cannot_be_read_gets_a_warning(tmp_path, text):
    assert "a.md: its front matter is ignored" in scan(tmp_path, text).stderr
    assert "a.html" in listed(tmp_path / "out")


def test_a_post_that_was_edited_is_not_held_to_its_publication_date(tmp_path):
    repository = Repository(tmp_path)
    repository.commit("2021-01-01", {"in/2020-01-01-a.md": "Imported", "in/b.md": ""})
    kinds = ("published", "modified")
    head = "".join(f'<meta property="article:{kind}_time" content="2020-01-01">' for kind in kinds)

    scan(tmp_path, "Imported", name="2020-01-01-a.md", head=head)
    assert listed(tmp_path / "out")["a.html"] == "2020-01-01"

    repository.commit("2022-01-01", {"in/2020-01-01-a.md": "Edited"})
    scan(tmp_path, "Edited", name="2020-01-01-a.md", head=head)
    assert listed(tmp_path / "out")["a.html"] == noon("2022-01-01")


def test_pages_are_dated_by_what_they_pull_in_from_any_source_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    repository = Repository(tmp_path)
    sources = {"docs/log.md": '--8<-- "CHANGES.md"', "blog/post.md": "", "docs/api.md": ""}
    repository.commit("2021-01-01", {**sources, "CHANGES.md": "1", "lib.py": "1"})
    repository.commit("2022-01-01", {"CHANGES.md": "2"})
    repository.commit("2023-01-01", {"lib.py": "2"})
    write(tmp_path / "site", {f"{name}.html": html() for name in ("api", "log", "post")})

    folders = ["--source-dir", "docs", "--source-dir", "blog"]
    rule = ["--rule", "api.html", "sources=lib.py"]
    run("scan", "site", "--base-url", BASE, *folders, *rule, "--date-only", "--min-dated", "100")

    assert list(listed("site").values()) == ["2023-01-01", "2022-01-01", "2021-01-01"]


def test_a_source_folder_that_matches_few_pages_gets_a_warning(tmp_path, caplog):
    write(tmp_path, {"in/README.md": "", **{f"out/{n}.html": html() for n in ("index", *"abcd")}})

    scan_folder(tmp_path / "out", base_url=BASE, source_dir=tmp_path / "in")

    assert "has the source of only 1 of 5 pages, and none for a.html" in caplog.text
