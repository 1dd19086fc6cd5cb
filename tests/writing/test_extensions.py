import json
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

from sitemapsmith import Entry, EntryError, News, SitemapWriter, write_sitemaps
from tests.support import BASE, locs, parse, run

VIDEO = {"thumbnail_loc": "/t.jpg", "title": "T", "description": "D", "content_loc": "/v.mp4"}


def written(tmp_path, *some, **options):
    """Each entry's leaves, as "tag=text", with the base URL cut to a slash."""
    write_sitemaps(some, tmp_path / "flat.xml", base_url=BASE, **options)
    return [
        [
            f"{leaf.tag.partition('}')[2]}={leaf.text or leaf.get('href')}".replace(BASE, "/")
            for leaf in url.iter()
            if not len(leaf)
        ]
        for url in parse(tmp_path / "flat.xml")
    ]


@pytest.mark.parametrize(
    "alternates",
    [
        {"en": "/en", "de": None},
        {"en": "/en", "de": float("nan")},
        '{"en": "/en", "de": null}',
        [{"hreflang": "en", "href": "/en"}, {"hreflang": "de", "href": None}],
        [{"hreflang": "en", "href": "/en"}, {"hreflang": None, "href": None}, None],
    ],
)
def test_a_null_translation_is_skipped(tmp_path, alternates):
    row = {"loc": "/", "alternates": alternates, "images": [{"loc": None}]}
    assert written(tmp_path, row) == [["loc=/", "link=/en"]]


def test_a_link_whose_url_has_another_name_is_not_taken_for_null(tmp_path):
    with pytest.raises(EntryError, match="needs its URL in href"):
        written(tmp_path, {"loc": "/", "alternates": [{"hreflang": "de", "url": "/de"}]})


@pytest.mark.parametrize(
    "duration", [90, "90", 90.48, "89.5", "PT1M30S", "P0DT0H1M30.2S", "PT1.5M", timedelta(0, 90)]
)
def test_a_duration_is_written_in_whole_seconds(tmp_path, duration):
    [leaves] = written(tmp_path, Entry("/", videos=[VIDEO | {"duration": duration}]))
    assert leaves[-1] == "duration=90"


def test_a_videos_fields_may_come_from_a_data_frame(tmp_path):
    video = VIDEO | {"duration": np.nan, "rating": pd.NA, "tags": np.array(["a", "b"])}
    [leaves] = written(tmp_path, Entry("/", videos=[video]))
    assert leaves[-3:] == ["content_loc=/v.mp4", "tag=a", "tag=b"]


@pytest.mark.parametrize("duration", ["1:30", "1,800", "PT", "P1M", "PT9H", 0.2, -5, True])
def test_a_duration_is_not_guessed(tmp_path, duration):
    with pytest.raises(EntryError, match="duration"):
        written(tmp_path, Entry("/", videos=[VIDEO | {"duration": duration}]))


@pytest.mark.parametrize(
    "joined",
    [
        f"{BASE}1.jpg,{BASE}2.jpg",
        f"{BASE}1?v=1;{BASE}2",
        f"/1|{BASE}2",
        "/1.jpg /2.jpg",
        "1.jpg,2.jpg",
    ],
)
def test_joined_image_urls_are_refused(tmp_path, joined):
    for images in (joined, [joined]):
        with pytest.raises(EntryError, match="several URLs joined"):
            written(tmp_path, Entry("/", images=images))


def test_an_image_service_may_take_commas_and_another_url(tmp_path):
    url = "https://cdn.example.net/fetch/w_100,h_80/https://example.org/a.jpg"
    assert written(tmp_path, Entry("/", images=[url])) == [["loc=/", f"loc={url}"]]


@pytest.mark.parametrize("jobs", [1, 2])
def test_skipping_costs_a_page_only_its_bad_parts(tmp_path, jobs):
    page = {
        "loc": "/a",
        "images": ["/good.jpg", "data:image/png,x"],
        "videos": [{"title": "no more"}],
        "news": "[not JSON",
        "alternates": {"en": "/a", "klingon": "/tlh"},
    }
    source, rejects = tmp_path / "pages.jsonl", tmp_path / "rejects.jsonl"
    source.write_text(f"{json.dumps(page)}\n{json.dumps(page | {'section': '..'})}\n")
    command = ["write", source, "-o", tmp_path / "public", "--base-url", BASE, "--jobs", jobs]
    result = json.loads(run(*command, "--rejects", rejects, "--json").stdout)
    assert (result["urls"], result["skipped"], result["dropped"]) == (1, 1, 4)
    [url] = parse(tmp_path / "public/sitemap-0.xml")
    assert [child.tag.partition("}")[2] for child in url] == ["loc", "link", "image"]
    places = [json.loads(line)["where"] for line in rejects.read_text().splitlines()]
    assert places == [f"{source}:1"] * 4 + [f"{source}:2"]
    assert f"{source}:1: " in run(*command, exit_code=1).stderr


def test_the_rejects_replace_no_input_and_outlast_a_failed_run(tmp_path):
    source, rejects = tmp_path / "urls.txt", tmp_path / "rejects.jsonl"
    source.write_text(f"{BASE}a\n")
    options = ["-o", tmp_path / "public", "--base-url", BASE + "docs/", "--rejects", rejects]
    run("write", source, *options, exit_code=1)
    saved = rejects.read_text()
    assert json.loads(saved)["loc"] == BASE + "a"
    assert "also reads" in run("write", rejects, *options, exit_code=2).stderr
    assert rejects.read_text() == saved


def article(path, published, **fields):
    news = News(name="The Daily", language="en", publication_date=published, title="T")
    return Entry(path, news=news, **fields)


ARTICLES = [
    article("/just-in-time", "2026-03-03T13:00:00+01:00"),
    article("/just-too-old", "2026-03-03T11:59:59Z"),
    article("/perhaps-late-that-day", "2026-03-03"),
    article("/archive", "2026-03-02", images=["/i.jpg"]),
]


@pytest.mark.parametrize("jobs", [1, 2])
def test_news_expires_after_48_hours_and_its_page_stays(tmp_path, set_now, caplog, jobs):
    set_now("2026-03-05T12:00Z")
    with SitemapWriter(tmp_path, base_url=BASE, jobs=jobs) as sitemap:
        sitemap.add(ARTICLES[0])
        sitemap.add(ARTICLES[1])
        sitemap.add_all(ARTICLES[2:])
    assert locs(tmp_path / "sitemap.xml") == [BASE + entry.loc[1:] for entry in ARTICLES]
    urls = parse(tmp_path / "sitemap-0.xml")
    assert [url.find("{*}news") is not None for url in urls] == [True, False, True, False]
    assert urls[3].find("{*}image") is not None
    assert not caplog.messages


def test_old_news_can_be_kept(tmp_path, set_now, caplog):
    set_now("2026-03-05T12:00Z")
    write_sitemaps(ARTICLES, tmp_path, base_url=BASE, expire_news=False)
    assert len(parse(tmp_path / "sitemap-0.xml").findall("*/{*}news")) == 4
    assert not caplog.messages


def test_an_expired_video_is_left_out(tmp_path, set_now):
    set_now("2026-03-05T12:00Z")
    ends = ["2026-03-05T11:59:59Z", "2026-03-04", "2026-03-05"]
    [leaves] = written(tmp_path, Entry("/", videos=[VIDEO | {"expiration_date": e} for e in ends]))
    assert [leaf for leaf in leaves if "date" in leaf] == ["expiration_date=2026-03-05"]


def test_an_image_whose_host_has_no_scheme_is_not_taken_for_a_path(tmp_path):
    with pytest.raises(EntryError, match=r"image: .* must start with https://.*`skip_invalid`"):
        written(tmp_path, Entry("/", images=["cdn.example.net/1.jpg"]))
    entry = Entry("node.js/", images=["./node.js/1.jpg", "v1.2/1.jpg"])
    assert written(tmp_path, entry) == [["loc=/node.js/", "loc=/node.js/1.jpg", "loc=/v1.2/1.jpg"]]


def test_only_an_alternate_link_is_a_translation(tmp_path):
    links = [
        {"rel": rel, "hreflang": "en", "href": f"/{rel}"} for rel in ("canonical", "Alternate")
    ]
    assert written(tmp_path, Entry("/", alternates=links)) == [["loc=/", "link=/Alternate"]]


def test_a_signature_reaches_neither_the_sitemap_nor_the_rejects_nor_the_log(tmp_path, caplog):
    entry = Entry("/", images=["/1.jpg?Expires=1798886396&Signature=hunter2", "/2.jpg"])
    rejects = tmp_path / "rejects.jsonl"
    assert written(tmp_path, entry, rejects=rejects) == [["loc=/", "loc=/2.jpg"]]
    assert json.loads(rejects.read_text())["images"] == ["/1.jpg?...", "/2.jpg"]
    assert "image: " in caplog.text
    assert "hunter2" not in caplog.text + rejects.read_text()


def test_an_object_that_merely_prints_is_no_url(tmp_path):
    class Product:
        def __str__(self):
            return "widget"

    with pytest.raises(EntryError, match="must be text"):
        written(tmp_path, Entry("/", images=[Product()]))
