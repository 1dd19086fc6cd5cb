import errno
import gzip
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from usp.tree import sitemap_from_str

from sitemapsmith import (
    ConfigError,
    Entry,
    EntryError,
    InputError,
    News,
    PublishError,
    SitemapError,
    SitemapWriter,
    Video,
    read_files,
    stream_sitemap,
    write_sitemaps,
)
from sitemapsmith.writing.spool import Spool
from tests.support import BASE, all_entries, contents, entries, locs, pages, parse, shard_dates

NEWS = News(name="The <Daily>", language="en", publication_date=date(2026, 5, 1), title="A & B")
VIDEO = Video(
    thumbnail_loc="/thumb.jpg",
    title="Cats & dogs",
    description="Two lines\nof <text>",
    content_loc="https://cdn.example.net/v.mp4",
    player_loc="/player?v=1&autoplay=0",
    duration=timedelta(minutes=2),
    expiration_date=date(2030, 1, 1),
    rating=Decimal("4.50"),
    view_count=0,
    publication_date="2026-05-01 10:00",
    tags=["a", "ü"],
    family_friendly=False,
    restriction={"allow": ["ie", "GB"]},
    requires_subscription=True,
    uploader="Me",
    uploader_info="/me",
    platform={"deny": ["tv"]},
    live=False,
)
EVERYTHING = Entry(
    "/café?a=1&b=2",
    lastmod=datetime(2026, 5, 1, 12, tzinfo=UTC),
    changefreq="Weekly",
    priority=Decimal("0.80"),
    images=["/a b.png", "https://cdn.example.net/b.png"],
    videos=[VIDEO],
    news=NEWS,
    alternates={"en_gb": "/café?a=1&b=2", "de": "https://example.de/", "x-default": "/"},
)


@pytest.fixture(autouse=True)
def _while_the_news_is_fresh(set_now):
    set_now("2026-05-02T00:00Z")


def test_the_writer_takes_what_python_programmers_hold(tmp_path):
    with SitemapWriter(tmp_path, base_url=BASE, changefreq="monthly") as sitemap:
        sitemap.add("/about/", lastmod=date(2026, 5, 1), priority=Decimal("1"))
        sitemap.add(PurePath("a b/c#.html"), priority=0.1 + 0.2, changefreq="Daily")
        sitemap.add(Entry("zero", priority=1, lastmod="2020-01-01"), priority=0)
        sitemap.add_all([{"URL": "/row", "priority": 1e-05}])

    assert all_entries(tmp_path / "sitemap.xml") == [
        {
            "loc": BASE + "about/",
            "lastmod": "2026-05-01",
            "changefreq": "monthly",
            "priority": "1.0",
        },
        {"loc": BASE + "a%20b/c%23.html", "changefreq": "daily", "priority": "0.3"},
        {"loc": BASE + "zero", "lastmod": "2020-01-01", "changefreq": "monthly", "priority": "0.0"},
        {"loc": BASE + "row", "changefreq": "monthly", "priority": "0.00001"},
    ]
    shard, index = sitemap.result.files
    assert (shard.name, shard.status, shard.urls) == ("sitemap-0.xml", "written", 4)
    assert (shard.size, shard.lastmod) == ((tmp_path / shard.name).stat().st_size, "2026-05-01")
    assert (index.kind, sitemap.result.submit) == ("index", (BASE + "sitemap.xml",))


def test_everything_passes_the_official_schemas(tmp_path, schema):
    some = [EVERYTHING, "/plain", Entry("/dated", lastmod="2026-05-01 10:00+05:45", section="x")]
    result = write_sitemaps(some, tmp_path, base_url=BASE, gzip=True, stylesheet='/a".xsl?b&c')
    assert len(result.files) == 3
    for file in result.files:
        schema.assertValid(parse(tmp_path / file.name))


def test_an_independent_reader_gets_back_what_went_in(tmp_path):
    write_sitemaps([EVERYTHING], tmp_path / "flat.xml", base_url=BASE)
    [page] = sitemap_from_str((tmp_path / "flat.xml").read_text("utf-8")).all_pages()
    assert page.url == BASE + "caf%C3%A9?a=1&b=2"
    assert page.last_modified == EVERYTHING.lastmod
    assert (page.change_frequency.value, page.priority) == ("weekly", Decimal("0.8"))
    assert [image.loc for image in page.images] == [BASE + "a%20b.png", EVERYTHING.images[1]]
    assert (page.news_story.title, page.news_story.publication_name) == ("A & B", "The <Daily>")
    assert page.alternates == [
        ("en-GB", page.url),
        ("de", "https://example.de/"),
        ("x-default", BASE),
    ]


def test_a_sitemap_read_and_written_again_is_the_same_with_all_its_extensions(tmp_path):
    write_sitemaps([EVERYTHING], tmp_path / "a.xml", base_url=BASE)
    write_sitemaps(read_files(tmp_path / "a.xml"), tmp_path / "b.xml")
    assert (tmp_path / "a.xml").read_bytes() == (tmp_path / "b.xml").read_bytes()
    video = {
        tag.tag.split("}")[1]: tag.text for tag in parse(tmp_path / "b.xml").find(".//{*}video")
    }
    assert (video["duration"], video["rating"], video["view_count"]) == ("120", "4.5", "0")
    assert (video["restriction"], video["live"]) == ("IE GB", "no")


texts = st.text("ab&<é東 ", min_size=1, max_size=40)
any_entries = st.lists(
    st.builds(
        Entry,
        texts.map("/{}x".format),
        lastmod=st.none() | st.dates(date(2000, 1, 1), date(2026, 1, 1)),
        section=st.sampled_from([None, "posts"]),
        images=st.lists(texts.map("/{}.png".format), max_size=2),
    ),
    min_size=1,
    max_size=25,
    unique_by=lambda entry: entry.loc,
)


@settings(max_examples=40)
@given(any_entries, st.integers(1_800, 4_000), st.integers(1, 12))
def test_every_entry_comes_back_and_a_shard_ends_only_at_a_limit(some, max_bytes, max_urls):
    with tempfile.TemporaryDirectory() as folder:
        options = {"base_url": BASE, "max_bytes": max_bytes, "max_urls": max_urls}
        files = write_sitemaps(some, folder, **options).files[:-1]
        data = {file.name: Path(folder, file.name).read_bytes() for file in files}
    read = [page for xml in data.values() for page in sitemap_from_str(xml.decode()).all_pages()]
    expected = sorted(some, key=lambda entry: entry.section or "")
    assert sum(file.urls for file in files) == len(some)
    assert {unquote(page.url) for page in read} == {BASE + entry.loc[1:] for entry in expected}
    for file, following in zip(files, [*files[1:], None], strict=True):
        assert file.size == len(data[file.name]) <= max_bytes
        assert file.urls <= max_urls
        if following and not following.name.endswith("-0.xml") and file.urls < max_urls:
            assert file.size + len(data[following.name].splitlines(keepends=True)[3]) > max_bytes


def test_the_byte_limit_is_exact(tmp_path):
    two = [EVERYTHING, "/plain"]
    size = write_sitemaps(two, tmp_path, base_url=BASE).files[0].size
    assert len(write_sitemaps(two, tmp_path, base_url=BASE, max_bytes=size).files) == 2
    assert len(write_sitemaps(two, tmp_path, base_url=BASE, max_bytes=size - 1).files) == 3
    with pytest.raises(EntryError, match=r"entry 1: .*raise `max_bytes`"):
        write_sitemaps(two, tmp_path, base_url=BASE, max_bytes=1_000)


def test_shards_roll_over_at_the_protocols_limits(tmp_path):
    news = (Entry(url, news=NEWS, section="news") for url in pages(1_001, "news"))
    result = write_sitemaps([*pages(50_001), *news], tmp_path)
    assert [file.urls for file in result.files] == [50_000, 1, 1_000, 1, 4]


def test_further_indexes_stand_side_by_side_and_go_when_no_longer_needed(tmp_path):
    options = {"max_urls": 1, "max_shards": 2, "robots": True}
    result = write_sitemaps(pages(5), tmp_path, **options)
    indexes = ["sitemap.xml", "sitemap.2.xml", "sitemap.3.xml"]
    assert result.submit == tuple(BASE + name for name in indexes)
    assert [loc for name in indexes for loc in locs(tmp_path / name)] == pages(5)

    write_sitemaps(pages(2), tmp_path, **options)
    assert sorted(os.listdir(tmp_path)) == [
        "robots.txt",
        "sitemap-0.xml",
        "sitemap-1.xml",
        "sitemap.xml",
    ]
    assert (tmp_path / "robots.txt").read_text() == f"Sitemap: {BASE}sitemap.xml\n"


def test_many_sections_interleave_with_few_files_open(tmp_path):
    resource = pytest.importorskip("resource")
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limit[1]))
    try:
        write_sitemaps(
            (Entry(url, section=n % 200) for n, url in enumerate(pages(20_000))), tmp_path
        )
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    assert [entry["loc"] for entry in entries(tmp_path / "sitemap-7-0.xml")] == pages(20_000)[
        7::200
    ]


@pytest.mark.parametrize(
    ("section", "name"),
    [
        ("../../etc/x", "etc-x"),
        (r"C:\Home & Garden", "c-home-garden"),
        (2026, "2026"),
        (Decimal("2026.0"), "2026"),
        (Enum("Kind", {"P": "posts"}, type=str).P, "posts"),
        ("Été", "été"),
    ],
)
def test_a_section_names_a_file_in_the_destination(tmp_path, section, name):
    write_sitemaps([Entry(BASE, section=section)], tmp_path / "public")
    assert list(shard_dates(tmp_path / "public/sitemap.xml")) == [f"sitemap-{name}-0.xml"]
    assert os.listdir(tmp_path) == ["public"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"priority": 1.5}, "0.0 to 1.0"),
        ({"priority": [1]}, "0.0 to 1.0"),
        ({"priority": "inf"}, "0.0 to 1.0"),
        ({"changefreq": "sometimes"}, "use one of"),
        ({"section": ".."}, "cannot name a file"),
        ({"images": [f"/{n}.png" for n in range(1_001)]}, "too many"),
        ({"alternates": {"en-UK": "/"}}, "not understood"),
        ({"alternates": {"es-419": "/"}}, "not understood"),
        ({"videos": [{"title": "t", "description": "d"}]}, "needs thumbnail_loc"),
        ({"videos": [replace(VIDEO, content_loc="/page")]}, "must not be its page"),
        ({"videos": [replace(VIDEO, title="t" * 101)]}, "cut it to 100"),
        ({"videos": [replace(VIDEO, duration=0)]}, "1 to 28,800"),
        ({"news": replace(NEWS, title="bell\x07")}, "XML forbids"),
        ({"news": replace(NEWS, language="en-US")}, "2 or 3 letters"),
    ],
)
def test_a_bad_entry_is_refused_whole_and_the_writer_goes_on(tmp_path, fields, message):
    with SitemapWriter(tmp_path, base_url=BASE) as sitemap:
        with pytest.raises(EntryError, match=message):
            sitemap.add("/page", **fields)
        sitemap.add("/good")
    assert locs(tmp_path / "sitemap.xml") == [BASE + "good"]


@pytest.mark.parametrize(
    "options",
    [
        {"max_urls": 50_001},
        {"max_bytes": 0},
        {"index_name": "../sitemap.xml"},
        {"shard_name": "shard.xml"},
        {"shard_name": "a/{n}.xml"},
        {"shard_name": "{section}{n}.xml"},
        {"shard_name": "sitemap.{n}.xml"},
        {"base_url": "example.com"},
        {"priority": 2},
    ],
    ids=str,
)
def test_a_wrong_option_is_refused_before_anything_is_made(tmp_path, options):
    with pytest.raises(ConfigError):
        write_sitemaps(pages(1), tmp_path / "public", **options)
    assert not os.listdir(tmp_path)


def test_names_and_the_public_url_are_the_users(tmp_path):
    options = {"index_name": "all.xml", "shard_name": "s_{section}_{n}.xml", "gzip": True}
    some = [BASE, Entry(BASE + "a", section="posts")]
    result = write_sitemaps(some, tmp_path, public_url="https://cdn.example.net/maps", **options)
    assert result.submit == ("https://cdn.example.net/maps/all.xml",)
    assert [entry["loc"] for entry in entries(tmp_path / "all.xml")] == [
        "https://cdn.example.net/maps/s_0.xml.gz",
        "https://cdn.example.net/maps/s_posts_0.xml.gz",
    ]


def test_a_flat_file_holds_all_sections_or_is_an_error(tmp_path):
    some = [Entry(url, section=url[-1]) for url in pages(3)]
    write_sitemaps(some, tmp_path / "flat.xml.gz")
    write_sitemaps(some, tmp_path / "flat.txt")
    assert [entry["loc"] for entry in entries(tmp_path / "flat.xml.gz")] == pages(3)
    assert (tmp_path / "flat.txt").read_text().splitlines() == pages(3)
    with pytest.raises(InputError, match="do not fit in one file"):
        write_sitemaps(some, tmp_path / "small.xml", max_urls=2, skip_invalid=True)
    assert sorted(os.listdir(tmp_path)) == ["flat.txt", "flat.xml.gz"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            b"User-agent: *\r\nDisallow: /\xe9",
            b"User-agent: *\r\nDisallow: /\xe9\r\nSitemap: %s\r\n",
        ),
        (b"sitemap:%s # mine\n", b"sitemap:%s # mine\n"),
        (b"# Sitemap: %s\n", b"# Sitemap: %s\nSitemap: %s\n"),
    ],
)
def test_robots_txt_gains_our_line_once_and_keeps_the_rest(tmp_path, before, after):
    robots, url = tmp_path / "robots.txt", BASE.encode() + b"maps/sitemap.xml"
    robots.write_bytes(before.replace(b"%s", url))
    for _ in range(2):
        write_sitemaps(pages(1), tmp_path / "maps", public_url=BASE + "maps/", robots_file=robots)
    assert robots.read_bytes() == after.replace(b"%s", url)
    assert sorted(os.listdir(tmp_path)) == ["maps", "robots.txt"]


def test_our_robots_line_follows_the_index_to_a_new_address(tmp_path):
    write_sitemaps(["/"], tmp_path, base_url="http://localhost:8000/", robots=True)
    write_sitemaps(["/"], tmp_path, base_url=BASE, robots=True, force=True)
    assert (tmp_path / "robots.txt").read_text() == f"Sitemap: {BASE}sitemap.xml\n"


def test_a_web_response_is_the_flat_file_and_fails_before_its_first_byte(tmp_path):
    write_sitemaps(pages(3_000), tmp_path / "flat.xml")
    chunks = list(stream_sitemap(pages(3_000)))
    assert len(chunks) > 1
    assert b"".join(chunks) == (tmp_path / "flat.xml").read_bytes()
    assert gzip.decompress(b"".join(stream_sitemap(pages(3_000), gzip=True))) == b"".join(chunks)
    with pytest.raises(EntryError):
        stream_sitemap([*pages(3_000), "not a URL"])


def test_the_gaps_that_joins_and_data_frames_leave_are_no_extensions(tmp_path):
    row = {"loc": BASE, "images": [None], "videos": float("nan"), "news": "", "alternates": {}}
    assert b"".join(stream_sitemap([row])) == b"".join(stream_sitemap([BASE]))


@pytest.mark.parametrize(
    "placeholder", [datetime.min, date.max, "0001-01-01T00:00:00Z", "1970-01-01 00:00:00+00"]
)
def test_what_programs_put_for_a_missing_date_is_no_date(tmp_path, placeholder):
    with SitemapWriter(tmp_path, timezone="Europe/Berlin") as sitemap:
        sitemap.add(BASE, lastmod=placeholder)
        sitemap.add_all([Entry(BASE + "a", lastmod=placeholder)])
    assert all_entries(tmp_path / "sitemap.xml") == [{"loc": BASE}, {"loc": BASE + "a"}]


@pytest.mark.parametrize("how", ["add", "add_all"])
def test_a_caller_who_catches_a_failed_write_cannot_publish_the_rest(tmp_path, monkeypatch, how):
    def write_and_ignore_failures():
        with SitemapWriter(tmp_path) as sitemap:
            sitemap.add_all(pages(2_000))
            with monkeypatch.context() as patch:
                patch.setattr(Spool, "add", fail)
                with pytest.raises(PublishError, match="No space"):
                    add_more(sitemap)

    def add_more(sitemap):
        if how == "add":
            list(map(sitemap.add, pages(1_000, "more")))
        else:
            sitemap.add_all(pages(1_000, "more"))

    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_sitemaps(pages(1), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(SitemapError, match="SitemapWriter failed"):
        write_and_ignore_failures()
    assert contents(tmp_path) == before


def test_a_writer_may_be_closed_from_another_thread(tmp_path):
    sitemap = SitemapWriter(tmp_path).__enter__()
    sitemap.add_all(pages(3) * 2)
    with ThreadPoolExecutor() as threads:
        threads.submit(sitemap.__exit__, None, None, None).result()
    assert locs(tmp_path / "sitemap.xml") == pages(3)
    write_sitemaps(pages(3), tmp_path)  # the lock was released
    assert sorted(os.listdir(tmp_path)) == ["sitemap-0.xml", "sitemap.xml"]


def test_misuse_is_explained(tmp_path):
    with pytest.raises(SitemapError, match="with block"):
        SitemapWriter(tmp_path).add(BASE)
    with pytest.raises(ConfigError, match="read_files"):
        write_sitemaps("urls.csv", tmp_path)
