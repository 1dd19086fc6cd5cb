import json
import os
import shutil
import subprocess
import sysconfig
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.plugins.builds import MATERIAL, mkdocs_build, mkdocs_project
from tests.projects import Repository, hreflangs, listed, noon
from tests.support import BASE, dates, parse, run, serving

INSTANT = {**MATERIAL, "features": ["navigation.instant"]}


def post(title, meta):
    return f"---\n{meta}\n---\n# {title}\n"


@pytest.fixture(scope="module")
def blog(tmp_path_factory):
    root = mkdocs_project(
        tmp_path_factory.mktemp("blog"),
        {
            "docs/index.md": "# Home",
            "docs/tags.md": "# Tags\n<!-- material/tags -->",
            "docs/tagged.md": post("Tagged", "tags: [tides]\nlastmod: 2020-05-05"),
            "docs/internal/.meta.yml": "sitemap: false",
            "docs/internal/a.md": "# A",
            "docs/blog/index.md": "# Blog",
            "docs/blog/posts/a.md": post("A", "date: 2017-01-01\ncategories: [Old]"),
            "docs/blog/posts/b.md": post("B", "date: {created: 2018-01-01, updated: 2019-01-01}"),
            "docs/blog/posts/c.md": post("C", "date: 2018-06-01"),
            "docs/blog/posts/d.md": post("D", "date: 2018-07-01\ndraft: true"),
        },
        theme=INSTANT,
        plugins=["meta", "tags", {"blog": {"pagination_per_page": 2, "post_url_format": "{slug}"}}],
    )
    repo = Repository(root)
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {"docs/blog/posts/c.md": post("C", "date: 2018-06-01") + "More"})
    return root, mkdocs_build(root, "--strict")


def test_listings_are_as_new_as_the_newest_page_that_they_show(blog):
    assert listed(blog[0] / "site") == {
        "": noon("2021-01-01"),
        "tagged/": "2020-05-05",
        "tags/": "2020-05-05",
        "blog/a/": "2017-01-01",
        "blog/b/": "2019-01-01T00:00:00Z",
        "blog/c/": noon("2022-01-01"),
        "blog/": noon("2022-01-01"),
        "blog/page/2/": "2018-06-01",  # when a newer post pushed the oldest onto it
        "blog/archive/2017/": "2017-01-01",
        "blog/archive/2018/": noon("2022-01-01"),
        "blog/category/old/": "2017-01-01",
    }


def test_the_flat_file_names_no_hidden_page_even_for_instant_navigation(blog):
    assert BASE + "internal/a/" not in dates(blog[0] / "site/sitemap.xml")


def test_a_dirty_build_still_heeds_meta_files(blog, tmp_path):
    root = shutil.copytree(blog[0], tmp_path / "copy")

    mkdocs_build(root, "--dirty")

    assert listed(root / "site").keys() == listed(blog[0] / "site").keys()


@pytest.mark.parametrize("flat", ["auto", "all"])
def test_the_flat_file_names_a_hidden_page_only_on_request(tmp_path, flat):
    files = {"docs/index.md": "# Home", "docs/off.md": post("Off", "sitemap: false")}
    extra = {"version": {"provider": "mike"}}

    mkdocs_build(mkdocs_project(tmp_path, files, {"flat": flat}, theme=MATERIAL, extra=extra))

    assert (BASE + "off/" in dates(tmp_path / "site/sitemap.xml")) == (flat == "all")


def test_show_dates_fills_materials_line_in_each_language_or_removes_it(tmp_path):
    files = {"docs/index.md": "# Home", "docs/index.fr.md": "# Accueil", "docs/new.md": "# New"}
    languages = [{"locale": code, "name": code, "default": code == "en"} for code in ("en", "fr")]
    plugins = [{"i18n": {"languages": languages}}]
    options = {"show_dates": True, "date_sources": ["git"]}
    repo = Repository(mkdocs_project(tmp_path, files, options, theme=MATERIAL, plugins=plugins))
    repo.commit("2021-03-04")
    repo.git("rm", "--cached", "docs/new.md")
    repo.git("commit", "--message", "Untrack")

    mkdocs_build(tmp_path, "--strict")

    def shown(path):
        tree = LexborHTMLParser((tmp_path / "site" / path / "index.html").read_bytes())
        return [fact.text(strip=True) for fact in tree.css(".md-source-file__fact")]

    assert [shown(path) for path in ("", "fr", "new")] == [["March 4, 2021"], ["4 mars 2021"], []]
    assert listed(tmp_path / "site")["fr/"] == noon("2021-03-04")


@pytest.mark.parametrize(
    ("structure", "name"), [("suffix", "docs/{0}.{1}.md"), ("folder", "docs/{1}/{0}.md")]
)
def test_static_i18n_gets_hreflang_between_real_listed_translations(
    tmp_path, structure, name, schema
):
    pages = [("index", "en"), ("index", "fr"), ("index", "de"), ("only", "en"), ("half", "en")]
    files = {name.format(*page): "# Page" for page in pages}
    files[name.format("half", "fr")] = post("Moitié", "robots: noindex")
    files["docs/blog/posts/a.md"] = post("A", "date: 2020-01-01")
    languages = [
        {"locale": code, "name": code, "default": code == "en"} for code in ("en", "fr", "de")
    ]
    plugins = [{"i18n": {"docs_structure": structure, "languages": languages}}]
    if structure == "suffix":
        plugins.insert(0, "blog")
    else:
        del files["docs/blog/posts/a.md"]

    log = mkdocs_build(mkdocs_project(tmp_path, files, theme=MATERIAL, plugins=plugins))

    site, homes = tmp_path / "site", {"en": "", "fr": "fr/", "de": "de/", "x-default": ""}
    blog = {"blog/"} if structure == "suffix" else set()  # static-i18n builds no posts
    assert listed(site).keys() == {"", "fr/", "de/", "only/", "half/", *blog}
    assert hreflangs(parse(site / "sitemap-0.xml")) == dict.fromkeys(("", "fr/", "de/"), homes)
    assert BASE + "fr/only/" in dates(site / "sitemap.xml")
    assert log.count("INFO sitemapsmith: listed") == 1
    schema.assertValid(parse(site / "sitemap.xml"))


@pytest.mark.parametrize(("canonical", "folder"), [(None, "2.0/"), ("latest", "latest/")])
def test_mike_versions_have_their_own_sitemaps_and_scan_gives_the_root_one(
    tmp_path, monkeypatch, canonical, folder
):
    plugins = [{"mike": {"canonical_version": canonical, "version_selector": False}}]
    root = mkdocs_project(
        tmp_path / "a", {"docs/index.md": "Home", "docs/a.md": "A"}, plugins=plugins
    )
    repo = Repository(root)
    repo.commit("2021-01-01")
    repo.git("config", "user.name", "A")
    repo.git("config", "user.email", "a@example.com")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for arguments in (["deploy", "2.0", "latest"], ["set-default", "latest"]):
        subprocess.run(["mike", *arguments], cwd=root, check=True, capture_output=True)
    pages = repo.clone(tmp_path / "pages", "--branch=gh-pages").path
    shutil.copytree(pages / "2.0", pages / "1.0")
    versions = json.loads((pages / "versions.json").read_text())
    (pages / "versions.json").write_text(json.dumps([{"version": "1.0", "aliases": []}, *versions]))

    run("scan", pages, "--base-url", BASE, "--source-dir", root / "docs")

    expected = dict.fromkeys((folder, folder + "a/"), noon("2021-01-01"))
    assert listed(pages / "2.0") == listed(pages) == expected
    assert f"{BASE}sitemap_index.xml" in (pages / "robots.txt").read_text()


# A variable survives instant navigation, and not the loading of a page. The image keeps the
# driver loading, and so Chromium from dumping it, until the script is done.
DRIVER = """<img src="hold"><iframe src="./" width="1200"></iframe><script type="module">
const pause = time => new Promise(resume => setTimeout(resume, time))
const until = async ready => { while (!ready()) await pause(50) }
const title = () => frames[0].document.querySelector("h1")?.textContent
const fetched = () => frames[0].performance.getEntriesByType("resource").map(each => each.name)

await until(() => fetched().some(url => url.endsWith("sitemap.xml")))
await pause(1000)
frames[0].survivor = true
frames[0].document.querySelector("article a[href*=off]").click()
await until(() => title() && title() != "Home")
document.body.dataset.result = `${frames[0].survivor ? "instant" : "loaded"} ${title()}`
fetch("release")
</script>"""


class HoldingHandler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments, released, **options):
        self.released = released
        super().__init__(*arguments, **options)

    def do_GET(self):
        if self.path == "/release":
            self.released.set()
        elif self.path == "/hold":
            self.released.wait(60)
        super().do_GET()


@pytest.mark.service
@pytest.mark.parametrize(("flat", "result"), [("all", "instant Off"), ("auto", "loaded Off")])
def test_instant_navigation_reaches_an_excluded_page_in_chromium(tmp_path, flat, result):
    files = {
        "docs/index.md": "# Home\n[Go](off.md) ![Chart](chart.svg)",
        "docs/chart.svg": "<svg/>",
        "docs/off.md": post("Off", "sitemap: false"),
        "docs/driver.html": DRIVER,
    }
    handler = partial(HoldingHandler, directory=tmp_path / "site", released=threading.Event())
    with serving(handler) as url:
        config = {"site_url": url, "theme": INSTANT}
        mkdocs_build(mkdocs_project(tmp_path, files, {"flat": flat, "images": True}, **config))
        browser = subprocess.run(
            [
                "chromium",
                "--headless",
                *(["--no-sandbox"] if os.geteuid() == 0 else []),
                f"--user-data-dir={tmp_path / 'profile'}",
                "--disable-background-networking",
                "--disable-component-update",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--dump-dom",
                url + "driver.html",
            ],
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=True,
        )

    assert list(listed(tmp_path / "site", base=url)) == [""]
    assert f'data-result="{result}"' in browser.stdout


def test_a_blog_without_posts_is_listed_only_if_it_has_text_of_its_own(tmp_path):
    files = {"docs/index.md": "# Home", "docs/blog/index.md": "# Blog"}
    mkdocs_build(mkdocs_project(tmp_path, files, theme=MATERIAL, plugins=["blog"]), "--strict")
    assert list(listed(tmp_path / "site")) == [""]

    (tmp_path / "docs/blog/index.md").write_text("# Blog\n\nFind us on the forum for now.")
    mkdocs_build(tmp_path, "--strict")
    assert list(listed(tmp_path / "site")) == ["", "blog/"]
