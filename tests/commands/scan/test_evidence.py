"""A sitemap that the build left in its folder is evidence. Each build here has a day."""

import json
import os
from datetime import datetime

import pytest

from sitemapsmith import ConfigError, InputError, scan_folder
from tests.projects import Repository, hreflangs, html, listed, noon, touch, write
from tests.support import BASE, parse, run

BUILT = "2024-06-01"
HUGO, JEKYLL, MKDOCS, OTHER = "Hugo 0.1", "Jekyll v4", "mkdocs-1.6.1", "Astro v5"
NAMESPACES = (
    'xmlns="http://www.sitemaps.org/schemas/sitemap/0.9" xmlns:x="http://www.w3.org/1999/xhtml" '
    'xmlns:i="http://www.google.com/schemas/sitemap-image/1.1"'
)


def urlset(pages, base=BASE):
    """`pages` gives each path its lastmod, or its other elements."""
    urls = (
        f"<url><loc>{base}{path}</loc>{text if '<' in text else f'<lastmod>{text}</lastmod>'}</url>"
        for path, text in pages.items()
    )
    return f"<urlset {NAMESPACES}>{''.join(urls)}</urlset>"


def index(*urls):
    sitemaps = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls)
    return f"<sitemapindex {NAMESPACES}>{sitemaps}</sitemapindex>"


def links(**urls):
    return "".join(f'<x:link rel="alternate" hreflang="{c}" href="{u}"/>' for c, u in urls.items())


def build(folder, pages, files, generator=HUGO, day=BUILT):
    home = {"index.html": html(head=f'<meta name="generator" content="{generator}">')}
    files = {**home, **{f"{path}index.html": html() for path in pages}, **files}
    for name in files:
        touch(write(folder, {name: files[name]}) / name, day)
    return folder


def everything(folder):
    files = filter(os.path.isfile, folder.rglob("*"))
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


@pytest.fixture
def multilingual(tmp_path):
    both = links(en=BASE + "a/", de=BASE + "de/a/")
    more = f"<priority>0.3</priority><i:image><i:loc>{BASE}a.png</i:loc></i:image>"
    english = {"": "2021-01-01", "a/": both + more, "cv.pdf": "2022-01-01", "gone/": ""}
    files = {
        "sitemap.xml": index(BASE + "en/sitemap.xml", BASE + "de/sitemap.xml"),
        "en/sitemap.xml": urlset(english),
        "de/sitemap.xml": urlset({"de/a/": both}),
        "robots.txt": f"Sitemap: {BASE}de/sitemap.xml\nUser-agent: *\n",
        "cv.pdf": "%PDF",
    }
    return build(tmp_path / "public", ["a/", "de/a/", "secret/"], files)


def test_no_page_has_less_than_the_generator_gave_it(multilingual):
    result = run("scan", multilingual)

    assert listed(multilingual) == {
        "": "2021-01-01",
        "a/": None,
        "cv.pdf": "2022-01-01",
        "de/a/": None,
    }
    flat = parse(multilingual / "sitemap.xml")
    both = {"de": "de/a/", "en": "a/", "x-default": "a/"}
    assert hreflangs(flat) == {"a/": both, "de/a/": both}
    assert listed(multilingual, "priority")["a/"] == "0.3"
    assert flat.findtext(".//{*}image/{*}loc") == BASE + "a.png"
    assert f"{BASE}secret/ (its generator's sitemap leaves it out)" in result.stdout
    assert f"1 URL with no file here, which we leave out, such as {BASE}gone/" in result.stderr


def test_a_url_with_no_file_is_quoted_as_the_sitemap_has_it(tmp_path):
    build(tmp_path, ["a/"], {"sitemap.xml": urlset({"": "", "a/": "", "gone/": ""}, base="/")})

    assert "such as /gone/" in run("scan", tmp_path, "--base-url", BASE).stderr


def test_a_language_code_that_engines_do_not_know_is_named_once(tmp_path):
    every = links(en=BASE + "a/", de=BASE + "de/a/", gr=BASE + "gr/a/")
    pages = dict.fromkeys(["a/", "de/a/", "gr/a/"], every)
    build(tmp_path, pages, {"sitemap.xml": urlset(pages)})

    messages = run("scan", tmp_path).stderr

    assert messages.count(f'hreflang "gr", so pages such as {BASE}gr/a/ are not linked') == 1
    assert hreflangs(parse(tmp_path / "sitemap.xml"))["a/"].keys() == {"de", "en", "x-default"}


def test_the_generators_other_files_go_and_robots_txt_forgets_them(multilingual):
    result = scan_folder(multilingual)

    assert not list(multilingual.glob("*/sitemap.xml"))
    removed = [file.name for file in result.files if file.status == "removed"]
    assert removed == ["de/sitemap.xml", "en/sitemap.xml"]
    robots = (multilingual / "robots.txt").read_text()
    assert robots == f"User-agent: *\nSitemap: {BASE}sitemap_index.xml\n"


@pytest.mark.parametrize("flags", [[], ["--exclude", "de/"], ["-o", "sitemap.xml"], ["--styled"]])
def test_a_second_scan_gives_the_same_files(multilingual, monkeypatch, flags):
    monkeypatch.chdir(multilingual)
    run("scan", ".", *flags)
    before = everything(multilingual)

    run("scan", ".", *flags)

    assert everything(multilingual) == before


def test_no_file_names_a_page_that_is_left_out(multilingual):
    scan_folder(multilingual, exclude="de/")

    for data, _ in everything(multilingual).values():
        assert b"secret" not in data
        assert b"de/a" not in data


def test_later_scans_still_heed_their_options_and_see_new_pages(multilingual):
    scan_folder(multilingual, exclude="/a/")
    write(multilingual, {"new/index.html": html()})

    scan_folder(multilingual)
    assert list(listed(multilingual)) == ["", "a/", "cv.pdf", "de/a/", "new/"]

    scan_folder(multilingual, include=["secret/"])
    assert "secret/" in listed(multilingual)


def test_a_new_build_replaces_what_was_kept_of_the_last(multilingual):
    scan_folder(multilingual)
    build(multilingual, [], {"sitemap.xml": urlset({"": "2023-01-01", "secret/": ""})})

    scan_folder(multilingual)

    assert listed(multilingual) == {"": "2023-01-01", "secret/": None}


def test_writing_elsewhere_leaves_the_folder_alone(multilingual, tmp_path):
    before = everything(multilingual)

    result = run("scan", multilingual, "-o", tmp_path / "out")

    assert everything(multilingual) == before
    assert "secret/" not in listed(tmp_path / "out")
    assert "may contradict ours" in result.stderr


def test_a_damaged_record_is_an_error_that_names_it(multilingual):
    scan_folder(multilingual)
    (multilingual / ".sitemapsmith-scan.json").write_text('{"format": 1}')

    with pytest.raises(InputError, match=r"scan.json cannot be read .* build the site again"):
        scan_folder(multilingual)


def test_a_shard_with_one_of_our_names_is_replaced_and_not_removed(tmp_path):
    files = {"sitemap-index.xml": index(BASE + "sitemap-0.xml"), "sitemap-0.xml": urlset({"": ""})}
    scan_folder(build(tmp_path / "dist", ["a/"], files, OTHER))

    assert list(listed(tmp_path / "dist")) == [""]
    assert not (tmp_path / "dist/sitemap-index.xml").exists()


@pytest.mark.parametrize("built_for", ["http://localhost:1313/", "https://a.example/pr/1/", "/"])
def test_a_sitemap_for_another_address_counts_too(tmp_path, built_for):
    both = links(en=built_for + "a/index.html", de=built_for + "b/")
    sitemap = urlset({"": "2021-01-01", "a/": both, "b/": both}, built_for)

    scan_folder(build(tmp_path, ["a/", "b/", "c/"], {"sitemap.xml": sitemap}), base_url=BASE)

    assert listed(tmp_path) == {"": "2021-01-01", "a/": None, "b/": None}
    assert hreflangs(parse(tmp_path / "sitemap.xml"))["b/"]["en"] == "a/"


def test_a_translation_on_another_host_stays(tmp_path):
    sitemap = urlset({"": links(en=BASE, de="https://example.de/")})

    scan_folder(build(tmp_path, [], {"sitemap.xml": sitemap}))

    both = {"en": "", "de": "https://example.de/"}
    assert hreflangs(parse(tmp_path / "sitemap.xml")) == {"": both}


def old(site):
    touch(site / "sitemap.xml", "2024-05-01")


def page_added_later(site):
    touch(site / "new/index.html", "2024-06-02")


def copied_by_the_build(site):
    write(site.parent, {"src/static/sitemap.xml": (site / "sitemap.xml").read_bytes()})


def site_written_by_hand(site):
    touch(write(site, {"index.html": html()}) / "index.html", BUILT)


def cut_short(site):
    touch(write(site, {"sitemap.xml": urlset({"": "", "a/": ""})[:-5]}) / "sitemap.xml", BUILT)


def committed_before_the_page(site):
    repository = Repository(site.parent)
    (site / "new/index.html").unlink()
    repository.commit("2021-01-01")
    touch(write(site, {"new/index.html": html()}) / "new/index.html", BUILT)
    repository.commit("2022-01-01")


def sphinx_rewrote_only_the_others(site):
    touch(write(site, {".buildinfo": ""}) / "new/index.html", "2024-05-31")


def page_has_its_own_sitemap(site):
    touch(write(site, {"new/sitemap.xml": urlset({"new/": ""})}) / "new/sitemap.xml", BUILT)


@pytest.mark.parametrize(
    "change",
    [
        old,
        page_added_later,
        copied_by_the_build,
        site_written_by_hand,
        cut_short,
        committed_before_the_page,
        sphinx_rewrote_only_the_others,
        page_has_its_own_sitemap,
    ],
)
def test_only_a_sitemap_that_the_build_wrote_hides_a_page(tmp_path, change):
    def pages_after(change):
        files = {"sitemap.xml": urlset({"": "", "a/": ""})}
        site = build(tmp_path / change.__name__ / "public", ["a/", "new/"], files)
        change(site)
        scan_folder(site, base_url=BASE)
        return list(listed(site))

    assert pages_after(id) == ["", "a/"]
    assert pages_after(change) == ["", "a/", "new/"]


def test_a_hand_written_index_keeps_its_files(tmp_path):
    files = {"sitemap.xml": index(BASE + "mine.xml"), "mine.xml": urlset({"": "2021-01-01"})}
    write(tmp_path, {f"static/{name}": text for name, text in files.items()})

    scan_folder(build(tmp_path / "public", [], files), base_url=BASE)

    assert listed(tmp_path / "public") == {"": None}
    assert (tmp_path / "public/mine.xml").exists()


def test_a_backup_of_the_generators_sitemap_is_not_its_original(multilingual):
    write(multilingual.parent, {"old/sitemap.xml": (multilingual / "sitemap.xml").read_bytes()})

    scan_folder(multilingual)

    assert "secret/" not in listed(multilingual)


def test_files_that_say_more_than_ours_are_not_deleted(tmp_path, caplog):
    video = (
        '<video xmlns="http://www.google.com/schemas/sitemap-video/1.1"><title>A</title></video>'
    )
    files = {
        "pages.xml": urlset({"": ""}),
        "videos.xml": urlset({"": video}),
        "shop.xml": urlset({"shop/1": "", "shop/2": ""}),
        "wanted.xml": urlset({"": ""}),
    }
    build(tmp_path, [], files | {"sitemap.xml": index(*(BASE + name for name in files))})

    scan_folder(tmp_path, extra_sitemaps=["wanted.xml"])

    assert [name for name in files if not (tmp_path / name).exists()] == ["pages.xml"]
    assert caplog.text.count("it stays, so pass it as `extra_sitemaps`") == 2


def test_a_page_may_be_listed_through_a_linked_folder(tmp_path):
    build(tmp_path, ["v2/"], {"sitemap.xml": urlset({"": "", "latest/": "2021-01-01"})})
    (tmp_path / "latest").symlink_to("v2")

    scan_folder(tmp_path)

    assert listed(tmp_path) == {"": None, "latest/": "2021-01-01"}


def test_material_keeps_the_sitemap_of_a_language_that_is_built_apart(tmp_path):
    theme = '<script id=__config type=application/json>{"features":[]}</script>'
    files = {"sitemap.xml": urlset({"": ""}), "de/index.html": html(theme)}
    files |= {f"{code}/sitemap.xml": urlset({f"{code}/": ""}) for code in ("de", "fr")}

    scan_folder(build(tmp_path, ["fr/"], files))

    assert [path.parent.name for path in tmp_path.glob("*/sitemap.xml")] == ["de"]


EARLIER, MOMENTS_AGO = "2021-01-01T08:00:00Z", f"{BUILT}T11:58:00Z"


@pytest.mark.parametrize(
    ("generator", "lastmods", "kept"),
    [
        (MKDOCS, [BUILT] * 2, []),
        (MKDOCS, ["2020-01-01"] * 2, []),  # SOURCE_DATE_EPOCH
        (OTHER, [EARLIER] * 5, []),  # the files were copied long after the build
        (OTHER, [BUILT, "2020-01-01"], [BUILT, "2020-01-01"]),
        (JEKYLL, [MOMENTS_AGO, EARLIER], [EARLIER]),
        (HUGO, [MOMENTS_AGO, EARLIER], [MOMENTS_AGO, EARLIER]),  # the commit that started CI
        (HUGO, [EARLIER] * 5, [EARLIER] * 5),  # one post and its listings
        (HUGO, [MOMENTS_AGO] * 5, []),
        (HUGO, ["0001-01-01T00:00:00+00:00", "2999-01-01", "soon"], []),
    ],
)
def test_its_dates_count_unless_they_are_only_the_builds(tmp_path, generator, lastmods, kept):
    pages = {f"p{number}/": lastmod for number, lastmod in enumerate(lastmods)}

    scan_folder(build(tmp_path, pages, {"sitemap.xml": urlset(pages)}, generator))

    assert list(filter(None, listed(tmp_path).values())) == kept


def test_a_copied_files_mtime_is_no_date(tmp_path):
    files = {"sitemap.xml": urlset({"": EARLIER, "a.pdf": noon("2023-01-01")}), "a.pdf": "%PDF"}
    touch(build(tmp_path, [], files, JEKYLL) / "a.pdf", "2023-01-01")

    scan_folder(tmp_path)

    assert listed(tmp_path) == {"": EARLIER, "a.pdf": None}


def test_the_builds_time_in_a_jekyll_page_is_no_date(tmp_path):
    def page(when):
        data = json.dumps({"datePublished": when, "dateModified": when})
        return html(head=f'<script type="application/ld+json">{data}</script>')

    build(tmp_path, [], {"doc.html": page(MOMENTS_AGO), "post.html": page(EARLIER)}, JEKYLL)
    scan_folder(tmp_path, base_url=BASE)

    assert listed(tmp_path) == {"": None, "doc.html": None, "post.html": EARLIER}


def test_the_later_of_the_sitemaps_date_and_the_sources_counts(tmp_path):
    stated = "---\nlastmod: 2020-01-01\n---\n"
    Repository(tmp_path).commit("2022-01-01", {"in/a.md": "", "in/b.md": "", "in/c.md": stated})
    pages = {"a/": "2021-01-01", "b/": "2023-01-01", "c/": "2021-01-01"}
    site = build(tmp_path / "out", pages, {"sitemap.xml": urlset(pages)})

    scan_folder(site, source_dir=tmp_path / "in")

    assert listed(site) == pages | {"a/": noon("2022-01-01")}


def test_the_times_of_a_fresh_copy_do_not_replace_the_sitemaps_dates(tmp_path):
    pages = {f"p{number}/": f"202{number}-01-01" for number in range(4)} | {"q/": "2019-01-01"}
    sources = write(tmp_path / "in", {f"{path[:-1]}.md": "" for path in pages})
    for source in sources.iterdir():
        os.utime(source, (datetime.fromisoformat(MOMENTS_AGO).timestamp(),) * 2)
    site = build(tmp_path / "out", pages, {"sitemap.xml": urlset(pages)})

    scan_folder(site, source_dir=sources)

    assert listed(site) == pages


def canonical(url):
    return html(head=f'<link rel="canonical" href="{url}">')


def test_the_canonical_links_settle_the_base_url(tmp_path):
    pages = {"index.html": "", "a/index.html": "a/", "b/c.html": "b/c"}
    write(tmp_path, {name: canonical(f"{BASE}docs/{path}") for name, path in pages.items()})
    write(tmp_path, {"guest.html": canonical("https://other.example/posts/1/")})

    assert scan_folder(tmp_path).submit == (f"{BASE}docs/sitemap_index.xml",)


@pytest.mark.parametrize(
    ("urls", "problem"),
    [
        (["/a.html", "b.html"], "do not say where they are served"),
        ([BASE + "a.html", "https://b.example/b.html"], "and at https://b.example/"),
        (["http://localhost:4000/a.html"], "a preview's address"),
    ],
)
def test_a_base_url_that_is_in_doubt_must_be_given(tmp_path, urls, problem):
    write(tmp_path, {url.rpartition("/")[2]: canonical(url) for url in urls})

    with pytest.raises(ConfigError, match=f"{problem}.*; pass `base_url`"):
        scan_folder(tmp_path)
