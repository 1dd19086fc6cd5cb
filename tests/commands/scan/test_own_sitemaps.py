"""What `scan` takes from the sitemaps that are in a folder, and what becomes of them."""

import hashlib
import json
import os
import shutil
from datetime import UTC, datetime

import pytest

from sitemapsmith import ConfigError, InputError, SitemapError, scan_folder
from tests.projects import Repository, hreflangs, html, listed, noon, touch, write
from tests.support import BASE, ROOT, dates, parse, run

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
    files = {**{f"{path}index.html": html() for path in pages}, **home, **files}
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
    english = {"": "2021-01-01", "a/": both + more, "cv.pdf": "2022-01-01"}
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


def test_a_url_with_no_file_is_quoted_as_the_sitemap_has_it(tmp_path):
    build(tmp_path, ["a/"], {"sitemap.xml": urlset({"": "", "a/": "", "gone/": ""}, base="/")})

    assert 'such as "/gone/"' in run("scan", tmp_path, "--base-url", BASE).stderr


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


def test_no_file_names_a_page_that_is_left_out_or_helps_to_guess_it(multilingual):
    scan_folder(multilingual, exclude="de/")

    hashed = hashlib.sha256(b"secret/index.html").hexdigest()[:8].encode()
    for data, _ in everything(multilingual).values():
        assert not any(text in data for text in (b"secret", hashed, b"de/a"))


def test_later_scans_keep_a_hidden_page_out_unless_it_is_included(multilingual):
    scan_folder(multilingual, exclude="secret/")
    scan_folder(multilingual)
    assert "secret/" not in listed(multilingual)

    scan_folder(multilingual, include=["secret/"])
    assert "secret/" in listed(multilingual)

    scan_folder(multilingual)
    assert "secret/" not in listed(multilingual)


def test_later_scans_list_other_pages_if_the_generator_hid_none(multilingual):
    shutil.rmtree(multilingual / "secret")
    scan_folder(write(multilingual, {"404.html": html()}), exclude="/a/")

    scan_folder(write(multilingual, {"new/index.html": html()}))

    assert list(listed(multilingual)) == ["", "a/", "cv.pdf", "de/a/", "new/"]


def test_a_kept_date_goes_once_its_file_has_changed(multilingual):
    scan_folder(multilingual)

    scan_folder(write(multilingual, {"cv.pdf": "%PDF 2"}))

    assert (listed(multilingual)[""], listed(multilingual)["cv.pdf"]) == ("2021-01-01", None)


def test_a_record_in_format_1_opens_whole(multilingual):
    scan_folder(multilingual)
    expected = (multilingual / "sitemap.xml").read_bytes()
    record = multilingual / ".sitemapsmith-scan.json"
    shutil.copy(ROOT / "tests/fixtures/scan-record-v1.json", record)

    for _ in range(2):
        scan_folder(multilingual)

        assert (multilingual / "sitemap.xml").read_bytes() == expected
        assert json.loads(record.read_bytes())["format"] == 2


def test_a_dry_run_reports_the_same_files_and_changes_nothing(multilingual):
    before = everything(multilingual.parent)
    options = {"track": multilingual.parent / "dates.txt"}

    planned = scan_folder(multilingual, dry_run=True, **options)

    assert everything(multilingual.parent) == before
    done = scan_folder(multilingual, **options)
    assert [(f.name, f.status) for f in planned.files] == [(f.name, f.status) for f in done.files]


def test_a_new_build_replaces_what_was_kept_of_the_last(multilingual):
    scan_folder(multilingual)
    build(multilingual, [], {"sitemap.xml": urlset({"": "2023-01-01", "secret/": ""})})

    scan_folder(multilingual)

    assert listed(multilingual) == {"": "2023-01-01", "secret/": None}


def test_writing_elsewhere_leaves_the_folder_alone(multilingual, tmp_path):
    before = everything(multilingual)

    run("scan", multilingual, "-o", tmp_path / "out")

    assert everything(multilingual) == before
    assert "secret/" not in listed(tmp_path / "out")


def test_the_generators_sitemap_stays_if_the_record_cannot_be_written(multilingual):
    before = everything(multilingual)
    (multilingual / ".sitemapsmith-scan.json").mkdir()

    with pytest.raises(SitemapError):
        scan_folder(multilingual)

    assert everything(multilingual) == before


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


def copied_by_the_build(site):
    write(site.parent, {"src/static/sitemap.xml": (site / "sitemap.xml").read_bytes()})


def site_written_by_hand(site):
    touch(write(site, {"index.html": html()}) / "index.html", BUILT)


def cut_short(site):
    touch(write(site, {"sitemap.xml": urlset({"": "", "a/": ""})[:-5]}) / "sitemap.xml", BUILT)


def page_has_its_own_sitemap(site):
    touch(write(site, {"new/sitemap.xml": urlset({"new/": ""})}) / "new/sitemap.xml", BUILT)


@pytest.mark.parametrize(
    "change",
    [
        copied_by_the_build,
        site_written_by_hand,
        cut_short,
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


@pytest.mark.parametrize("name", ["sitemap.xml", "index.html", "secret/index.html"])
@pytest.mark.parametrize("day", ["2020-01-01", "2026-01-01"])
def test_no_files_time_changes_which_pages_are_listed(multilingual, name, day):
    touch(multilingual / name, day)

    for _ in range(2):
        scan_folder(multilingual)

        assert list(listed(multilingual)) == ["", "a/", "cv.pdf", "de/a/"]
        touch(multilingual / ".sitemapsmith-scan.json", day)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--include", "*.html"], ["", "a/", "b/"]),
        (["--exclude", "a/", "--exclude", "b/"], [""]),
        (["--force"], [""]),
    ],
)
def test_a_sitemap_that_hides_most_pages_stops_the_scan(tmp_path, flags, expected):
    before = everything(build(tmp_path, ["a/", "b/"], {"sitemap.xml": urlset({"": ""})}))

    assert "lists 1 page and leaves out 2" in run("scan", tmp_path, exit_code=1).output
    assert everything(tmp_path) == before

    run("scan", tmp_path, *flags)
    assert list(listed(tmp_path)) == expected


def test_a_site_within_the_site_may_hide_a_page_in_its_next_build(tmp_path):
    pages = ["docs/", "docs/a/", "docs/b/"]
    for public in (pages, pages[:2]):
        build(tmp_path, pages, {"docs/sitemap.xml": urlset(dict.fromkeys(public, ""))})

        scan_folder(tmp_path, base_url=BASE)

        assert list(listed(tmp_path)) == ["", *public]


@pytest.mark.parametrize(
    "urls",
    [
        ["/", "/a/", "/b/c/"],
        ["", "/a/", "b//c/"],
        [BASE, f"{BASE}a/", "example.com/b/c/"],
    ],
)
@pytest.mark.parametrize("in_canonical_links", [False, True])
def test_badly_joined_urls_are_mended(tmp_path, urls, in_canonical_links):
    files = {"sitemap.xml": urlset(dict.fromkeys(urls, ""))}
    if in_canonical_links:
        names = ["index.html", "a/index.html", "b/c/index.html"]
        files = {name: canonical(BASE + url) for name, url in zip(names, urls, strict=True)}

    scan_folder(build(tmp_path, ["a/", "b/c/"], files))

    assert list(dates(tmp_path / "sitemap.xml")) == [BASE, f"{BASE}a/", f"{BASE}b/c/"]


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


def video(description="About tides"):
    return f"""<video xmlns="http://www.google.com/schemas/sitemap-video/1.1">
        <thumbnail_loc>{BASE}t.jpg</thumbnail_loc><title>Tides</title>
        <description>{description}</description><content_loc>{BASE}v.mp4</content_loc></video>"""


@pytest.mark.parametrize("generator", [HUGO, "Dreamweaver"])
def test_videos_and_news_are_carried_over(tmp_path, schema, generator):
    news = f"""<news xmlns="http://www.google.com/schemas/sitemap-news/0.9">
        <publication><name>Tides</name><language>en</language></publication>
        <publication_date>{datetime.now(UTC):%Y-%m-%d}</publication_date><title>A</title></news>"""
    files = {
        "pages.xml": urlset({"": "", "a/": "<priority>0.2</priority>"}),
        "media.xml": urlset({"": news, "a/": video()}),
    }
    files["sitemap.xml"] = index(*(BASE + name for name in files))
    build(tmp_path, ["a/"], files, generator)

    for _ in range(2):
        scan_folder(tmp_path, base_url=BASE)

        flat = parse(tmp_path / "sitemap.xml")
        assert flat.findtext(".//{*}video/{*}content_loc") == BASE + "v.mp4"
        assert flat.findtext(".//{*}news/{*}title") == "A"
        assert listed(tmp_path, "priority")["a/"] == "0.2"
        schema.assertValid(flat)
    assert (tmp_path / "media.xml").exists() == (generator != HUGO)


@pytest.mark.parametrize("generator", [HUGO, "Dreamweaver"])
def test_a_set_that_stays_does_not_cost_the_replaced_one_its_videos(tmp_path, generator):
    mine = {"sitemap-index.xml": index(BASE + "more.xml"), "more.xml": urlset({"b/": ""})}
    write(tmp_path / "static", mine)
    files = mine | {"sitemap.xml": urlset({"": "", "a/": video()})}
    site = build(tmp_path / "public", ["a/", "b/"], files, generator)

    for _ in range(3):
        scan_folder(site, base_url=BASE)

        assert parse(site / "sitemap.xml").findtext(".//{*}content_loc") == BASE + "v.mp4"
        assert {name: (site / name).read_text() for name in mine} == mine


def mike(folder, root_sitemap):
    files = {
        "versions.json": '[{"version": "2.0", "aliases": ["latest"]}]',
        "index.html": html(head='<meta http-equiv="refresh" content="0; url=latest/">'),
        "sitemap.xml": root_sitemap,
        "2.0/sitemap.xml": urlset({"latest/": "", "latest/a/": "", "latest/b/": ""}),
        "2.0/objects.inv": "",
    }
    for path in ("", "a/", "b/", "secret/"):
        files[f"2.0/{path}index.html"] = canonical(f"{BASE}latest/{path}")
    (write(folder, files) / "latest").symlink_to("2.0")
    return folder


@pytest.mark.parametrize("path", ["latest/a/", "1.0/old/"])
def test_a_sitemap_at_a_mike_root_hides_nothing_and_stays_unless_forced(tmp_path, path):
    mine = urlset({path: video()})
    write(mike(tmp_path, mine), {"1.0/old/index.html": html()})

    assert "pass --force to replace it" in run("scan", tmp_path, "--base-url", BASE).stderr
    assert (tmp_path / "sitemap.xml").read_text() == mine
    assert list(listed(tmp_path)) == ["latest/", "latest/a/", "latest/b/"]

    scan_folder(tmp_path, base_url=BASE, force=True)
    assert list(dates(tmp_path / "sitemap.xml")) == [BASE + path for path in listed(tmp_path)]
    assert (tmp_path / "2.0/sitemap.xml").exists()


SHOP = urlset({"": "", "shop/1": "", "?page=2": ""})


@pytest.mark.parametrize("generator", [HUGO, "Dreamweaver"])
@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"sitemap.xml": SHOP}, "sitemap.xml lists 2 URLs with no file here"),
        ({"sitemap.xml": index(BASE + "all.xml"), "all.xml": SHOP}, "all.xml lists 2 URLs"),
        ({"shop/sitemap.xml": SHOP}, "shop/sitemap.xml lists 3 URLs"),
        ({"sitemap.xml": urlset({"": video("")})}, "has a bad entry"),
        ({"sitemap.xml": urlset({"": ""})[:-5]}, "cannot be read whole"),
        ({"sitemap.xml": index("https://shop.example/s.xml")}, "cannot be read whole"),
    ],
)
def test_a_sitemap_that_ours_cannot_replace_stays(tmp_path, generator, files, message):
    build(tmp_path, [], files, generator)

    for _ in range(2):
        assert message in run("scan", tmp_path, "--base-url", BASE).stderr

        assert {name: (tmp_path / name).read_text() for name in files} == files
        assert list(listed(tmp_path)) == [""]


@pytest.mark.parametrize(
    "options", [{"force": True}, {"exclude": ["shop/", "*page=*"]}, {"extra_sitemaps": ["all.xml"]}]
)
def test_the_user_can_say_what_becomes_of_urls_with_no_file(tmp_path, caplog, options):
    build(tmp_path, [], {"sitemap.xml": index(BASE + "all.xml"), "all.xml": SHOP})

    scan_folder(tmp_path, **options)

    assert list(dates(tmp_path / "sitemap.xml")) == [BASE]
    assert (tmp_path / "all.xml").exists() == ("extra_sitemaps" in options)
    assert "stays" not in caplog.text


def test_an_index_may_be_replaced_if_ours_lists_the_same_other_sitemaps(tmp_path):
    shop = "https://shop.example/s.xml"
    files = {"sitemap.xml": index(BASE + "a.xml", shop), "a.xml": urlset({"": ""})}

    scan_folder(build(tmp_path, [], files), extra_sitemaps=[shop])

    assert list(dates(tmp_path / "sitemap.xml")) == [BASE]


@pytest.mark.parametrize(
    ("name", "flags", "advice"),
    [
        ("sitemap-0.xml", [], "--shard-name"),
        ("sitemap_index.xml", [], "--index-name"),
        ("sitemap.xml", ["-o", "sitemap.xml"], "--output"),
    ],
)
def test_the_scan_stops_if_it_needs_the_name_of_such_a_file(
    tmp_path, monkeypatch, name, flags, advice
):
    monkeypatch.chdir(tmp_path)
    before = everything(build(tmp_path, [], {name: SHOP}))

    assert advice in run("scan", ".", *flags, exit_code=2).output
    assert everything(tmp_path) == before


def test_a_page_whose_url_has_a_slash_too_many_is_listed_at_its_files_url(tmp_path):
    files = {"sitemap.xml": urlset({"": "", "about/": "2021-01-01"}), "about.html": html()}

    scan_folder(build(tmp_path, [], files))

    assert listed(tmp_path) == {"": None, "about.html": "2021-01-01"}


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
COMMITTED, OLD_DAYS = noon("2022-01-01"), ["2018-01-01", "2019-01-01", "2020-01-01"]
SLOW_BUILD = [f"{BUILT}T11:{minute}:00Z" for minute in (56, 57, 58)]


@pytest.mark.parametrize("written", [BUILT, "2026-01-01"])  # the files may have been copied since
@pytest.mark.parametrize(
    ("generator", "lastmods", "kept"),
    [
        (MKDOCS, [BUILT], []),
        (MKDOCS, ["2020-01-01"] * 2, []),  # SOURCE_DATE_EPOCH
        (OTHER, [COMMITTED] * 5, []),
        (OTHER, [BUILT, "2020-01-01"], [BUILT, "2020-01-01"]),
        (OTHER, [MOMENTS_AGO, EARLIER], [EARLIER]),
        (OTHER, [MOMENTS_AGO, EARLIER, "2999-01-01T08:00:00Z"], [EARLIER]),
        (OTHER, SLOW_BUILD + OLD_DAYS, OLD_DAYS),
        (OTHER, [COMMITTED, EARLIER], [COMMITTED, EARLIER]),
        (JEKYLL, [MOMENTS_AGO, EARLIER], [EARLIER]),
        (HUGO, [MOMENTS_AGO, EARLIER], [MOMENTS_AGO, EARLIER]),
        (HUGO, [EARLIER] * 4 + [""], [EARLIER] * 4),  # one post and its listings
        (HUGO, [COMMITTED] * 5, [COMMITTED] * 5),
        (HUGO, [MOMENTS_AGO] * 5, []),
        (HUGO, ["0001-01-01T00:00:00+00:00", "2999-01-01", "soon"], []),
    ],
)
def test_its_dates_count_unless_they_may_be_the_builds(
    tmp_path, generator, lastmods, kept, written
):
    Repository(tmp_path).commit("2022-01-01", {"README.md": ""})
    pages = {f"p{number}/": lastmod for number, lastmod in enumerate(lastmods)}
    site = build(tmp_path / "out", pages, {"sitemap.xml": urlset(pages)}, generator, written)

    scan_folder(site)

    assert list(filter(None, listed(site).values())) == kept


def test_a_copied_files_mtime_is_no_date(tmp_path):
    files = {
        "sitemap.xml": urlset({"": "2021-01-01", "a.pdf": noon("2020-01-01")}),
        "a.pdf": "%PDF",
    }
    touch(build(tmp_path, [], files, OTHER) / "a.pdf", "2020-01-01")

    scan_folder(tmp_path)

    assert listed(tmp_path) == {"": "2021-01-01", "a.pdf": None}


def test_a_day_that_most_pages_give_as_their_last_change_is_no_date(tmp_path):
    files = {f"{name}.html": html(head=modified(BUILT)) for name in "abc"}

    build(tmp_path, [], files | {"d.html": html(head=modified("2020-01-01"))}, OTHER)
    scan_folder(tmp_path, base_url=BASE)

    assert list(filter(None, listed(tmp_path).values())) == ["2020-01-01"]


@pytest.mark.parametrize("generator", [JEKYLL, OTHER])
def test_the_builds_time_in_a_page_is_no_date(tmp_path, generator):
    def page(when):
        data = json.dumps({"datePublished": when, "dateModified": when})
        return html(head=f'<script type="application/ld+json">{data}</script>')

    files = {"doc.html": page(MOMENTS_AGO), "post.html": page(EARLIER)}
    build(tmp_path, [], files, generator, day="2026-01-01")  # the day on which they were copied
    scan_folder(tmp_path, base_url=BASE)

    assert listed(tmp_path) == {"": None, "doc.html": None, "post.html": EARLIER}


def test_its_date_counts_only_where_it_knows_more_than_the_sources_history(tmp_path):
    sources = {"in/a.md": "", "in/b/_index.md": "", "in/c/_index.md": ""}
    Repository(tmp_path).commit("2022-01-01", sources)
    pages = {"a/": "2023-01-01", "b/": "2023-02-01", "c/": "2021-01-01", "tags/x/": "2020-01-01"}
    files = {"a/index.html": html(head=modified("2023-01-01")), "sitemap.xml": urlset(pages)}
    site = build(tmp_path / "out", pages, files)

    scan_folder(site, source_dir=tmp_path / "in")

    assert listed(site) == pages | dict.fromkeys(["a/", "c/"], noon("2022-01-01"))


def modified(when):
    return f'<meta property="article:modified_time" content="{when}">'


@pytest.mark.parametrize("last", [noon("2023-01-01"), "2023-01-01T13:00:00+01:00", "2023-01-01"])
@pytest.mark.parametrize("has_sources", [False, True])
def test_a_shallow_clones_last_commit_is_no_date(tmp_path, last, has_sources):
    origin = Repository(tmp_path / "origin")
    origin.commit("2021-01-01", {"in/_index.md": "", "in/a.md": ""})
    origin.commit("2023-01-01", {"README.md": ""})
    clone = origin.clone(tmp_path / "clone", "--depth=1")
    pages = {"": last, "a/": last, "b/": "2020-01-01"}
    files = {"sitemap.xml": urlset(pages), "a/index.html": html(head=modified(last))}
    site = build(clone.path / "public", pages, files)
    options = {"source_dir": [clone.path / "in"] * has_sources, "fetch_history": False}

    scan_folder(site, **options)
    assert listed(site) == {"": None, "a/": None, "b/": "2020-01-01"}

    clone.git("fetch", "--unshallow")
    scan_folder(site, **options)
    assert listed(site)["a/"] == (noon("2021-01-01") if has_sources else None)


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
        ([BASE + "a.html", "https://b.example/b.html"], "at https://b.example/ and at"),
        (["http://localhost:4000/a.html"], "a preview's address"),
    ],
)
def test_a_base_url_that_is_in_doubt_must_be_given(tmp_path, urls, problem):
    write(tmp_path, {url.rpartition("/")[2]: canonical(url) for url in urls})

    with pytest.raises(ConfigError, match=f"{problem}.*; pass `base_url`"):
        scan_folder(tmp_path)
