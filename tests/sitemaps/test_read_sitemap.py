import gzip
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from usp.tree import sitemap_from_str

from sitemapsmith import ConfigError, Entry, InputError, News, Video, read_sitemap, write_sitemaps
from tests.commands.check.samples import (
    atom,
    image,
    index,
    link,
    news,
    page,
    rss,
    save,
    shard,
    url,
    urlset,
    video,
    website,
)
from tests.support import BASE, contents


@pytest.fixture
def read(tmp_path):
    def entries(files, **options):
        files = files if isinstance(files, dict) else {"sitemap.xml": files}
        return read_sitemap(save(tmp_path, files), **options)

    return entries


def paths(entries, base=BASE):
    return [entry.loc.removeprefix(base) for entry in entries]


def test_values_have_their_types(read):
    film = video(duration="90", rating="4.5", publication_date="2026-01-02", tag="food", live="no")
    more = link("de", "de/") + image() + film + news("2026-05-01T10:00:00Z")
    fields = {"lastmod": "2026-03-04T12:00:00+02:00", "changefreq": "Daily", "priority": ".8"}
    entries = read(urlset(url("é", more, **fields), url("b", lastmod="2026-03-04"), url("c")))
    assert list(entries) == [
        Entry(
            BASE + "%C3%A9",
            lastmod=datetime(2026, 3, 4, 12, tzinfo=timezone(timedelta(hours=2))),
            changefreq="daily",
            priority=0.8,
            images=(BASE + "a.jpg",),
            videos=(
                Video(
                    thumbnail_loc=BASE + "still.jpg",
                    title="Title",
                    description="About it",
                    content_loc=BASE + "film.mp4",
                    duration=90,
                    rating=4.5,
                    publication_date=date(2026, 1, 2),
                    tags=("food",),
                    live=False,
                ),
            ),
            news=News(
                name="Post",
                language="en",
                publication_date=datetime(2026, 5, 1, 10, tzinfo=UTC),
                title="Title",
            ),
            alternates={"de": BASE + "de/"},
        ),
        Entry(BASE + "b", lastmod=date(2026, 3, 4)),
        Entry(BASE + "c"),
    ]
    assert not entries.unreadable


def test_a_value_that_cannot_be_read_is_none_and_counted(read, caplog):
    bad_dates = ("soon", "2026-02-30", "0000-00-00", "-0001-11-30T00:00:00+00:00", "03/04/2026")
    entries = read(
        urlset(
            *(url(n, lastmod=text) for n, text in enumerate(bad_dates)),
            url("a", image("a.jpg") + image(""), changefreq="often", priority="2"),
            url("b", video(title="x" * 200, duration="long") + video(thumbnail_loc="") + news("?")),
            url("/relative", base=""),
            "<url/>",
        )
    )
    *undated, first, second = entries
    assert undated == [Entry(f"{BASE}{n}") for n in range(5)]
    assert (first, second.news) == (Entry(BASE + "a"), None)
    assert [(film.title, film.duration) for film in second.videos] == [("x" * 200, None)]
    assert entries.unreadable == {
        "loc": 2,
        "lastmod": 5,
        "changefreq": 1,
        "priority": 1,
        "images": 2,
        "videos": 1,
        "video duration": 1,
        "news": 1,
    }
    assert "5 lastmod" in caplog.text


values = st.tuples(
    st.sampled_from([BASE, BASE + "é", "https://example.org/a", "/a", "", BASE + "a/../b#c"]),
    st.sampled_from(["", "2026-01-02", "2026-01-02T03:04:05Z", "2026", "0001-01-01", "x", "null"]),
    st.sampled_from(["", "daily", "often", "none"]),
    st.sampled_from(["", "0", "0.5", "7", "-"]),
)


@settings(max_examples=60)
@given(st.lists(values, min_size=2, max_size=4))
def test_an_entry_is_read_the_same_whatever_stands_beside_it(tmp_path_factory, rows):
    folder = tmp_path_factory.getbasetemp() / "beside"
    written = [url(a, base="", lastmod=b, changefreq=c, priority=d) for a, b, c, d in rows]
    together = read_sitemap(save(folder, {"sitemap.xml": urlset(*written)}))
    found = list(together)
    for text in written:
        alone = read_sitemap(save(folder, {"sitemap.xml": urlset(text)}))
        for entry in alone:
            assert found.pop(0) == entry
        together.unreadable.subtract(alone.unreadable)
    assert not found
    assert not any(together.unreadable.values())


def test_what_was_read_is_written_again_to_the_same_bytes(tmp_path):
    film = Video(
        thumbnail_loc="/t.png",
        title="T",
        description="D",
        player_loc="/play",
        rating=4,
        family_friendly=True,
        restriction={"allow": ["IE", "GB"]},
        uploader="U",
        uploader_info="/u",
    )
    entries = [
        Entry("/a", lastmod="2026-01-01T10:00:00+05:30", priority=0, videos=[film]),
        Entry("/b?x=1&y=é", images=["/i.png"], alternates={"en": "/b", "x-default": "/b"}),
    ]
    write_sitemaps(entries, tmp_path / "one", base_url=BASE)
    write_sitemaps(read_sitemap(tmp_path / "one"), tmp_path / "two")
    assert (
        contents(tmp_path / "two")["sitemap-0.xml"] == contents(tmp_path / "one")["sitemap-0.xml"]
    )


def test_another_reader_finds_the_same_urls_and_dates(read):
    for text in (
        urlset(url("a", lastmod="2026-01-02T03:04:05+01:00"), url("b?c=1&amp;d=2")),
        rss(("a", "Fri, 02 Jan 2026 03:04:05 +0100")),
        atom(("a", "2026-01-02T03:04:05+01:00")),
    ):
        theirs = sitemap_from_str(text).all_pages()
        # It gives a feed's date as that of a news story.
        expected = [
            (p.url, p.news_story.publish_date if p.news_story else p.last_modified) for p in theirs
        ]
        assert [(entry.loc, entry.lastmod) for entry in read(text)] == expected != []


SET = {
    "sitemap.xml": index(shard("a.xml"), shard("b.xml"), shard("c.xml")),
    "a.xml": urlset(url("a")),
    "c.xml": urlset(url("c")),
}


@pytest.mark.parametrize(
    ("broken", "code"),
    [
        ({}, "shard-missing"),
        ({"b.xml": "<urlset><url>"}, "xml-malformed"),
        ({"b.xml": page()}, "not-a-sitemap"),
        ({"b.xml": ""}, "not-a-sitemap"),
        ({"b.xml": "Service unavailable"}, "not-a-sitemap"),
        ({"b.xml": gzip.compress(urlset(url()).encode())[:-20]}, "file-unreadable"),
        ({"b.xml": urlset(shard("x"), shard("y"))}, "xml-structure"),
    ],
)
def test_a_broken_shard_raises_when_it_is_reached_unless_we_keep_going(read, broken, code):
    entries = read(SET | broken)
    assert next(entries).loc == BASE + "a"
    with pytest.raises(InputError, match=r"b\.xml.*pass `keep_going`$") as raised:
        next(entries)
    assert raised.value.code == code

    entries = read(SET | broken, keep_going=True)
    assert paths(entries) == ["a", "c"]
    assert [error.code for error in entries.errors] == [code]


@pytest.mark.parametrize(
    ("since", "skipped"),
    [
        ("2026-03-01", []),
        (date(2026, 3, 11), ["day", "time"]),
        ("2026-03-10T12:00:00Z", []),
        (datetime(2026, 3, 10, 12, 1, tzinfo=UTC), ["time"]),
        ("2026-03-11T01:00:00+14:00", []),
        ("2026-04-01", ["day", "time", "month"]),
    ],
)
def test_since_skips_only_shards_that_are_surely_older(read, since, skipped):
    dates = {"day": "2026-03-10", "time": "2026-03-10T12:00:00Z", "month": "2026-03", "odd": "?"}
    files = {f"{name}.xml": urlset(url(name)) for name in (*dates, "none") if name not in skipped}
    shards = (shard(f"{name}.xml", lastmod=text) for name, text in dates.items())
    files["sitemap.xml"] = index(*shards, shard("none.xml"))
    assert paths(read(files, since=since)) == [n for n in (*dates, "none") if n not in skipped]


def test_a_bad_option_is_refused_before_anything_is_read():
    with pytest.raises(ConfigError, match="`since` must be a date such as"):
        read_sitemap("nowhere", since="03/04/2026")


def test_a_site_s_shards_are_requested_only_as_they_are_needed():
    with website() as site:
        site.files = {name: text.replace(BASE, site.url) for name, text in SET.items()}
        entries = read_sitemap(site.url + "sitemap.xml")
        assert site.requests == []
        assert next(entries).loc == site.url + "a"
        entries.close()
        assert (list(entries), site.requests) == ([], ["sitemap.xml", "a.xml"])


@pytest.mark.parametrize("path", ["sitemap.xml.gz", "wp-sitemap.xml", "sitemap/sitemap-index.xml"])
@pytest.mark.parametrize("catch_all", [page(), '{"error": "not found"}', "", (404, {}, "")])
def test_a_site_with_no_sitemap_line_is_tried_at_the_usual_paths(path, catch_all):
    with website() as site:
        text = urlset(url("a", base=site.url))
        site.files = {
            "sitemap_index.xml": catch_all,
            "sitemap.xml": catch_all,
            path: gzip.compress(text.encode()) if path.endswith(".gz") else text,
        }
        assert paths(read_sitemap(site.url), site.url) == ["a"]
