"""Each shortcut on the way from a row to its bytes gives what the general way gives."""

import io
import re
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

from sitemapsmith import EntryError, Video
from sitemapsmith.cleaning.cleaner import Cleaner
from sitemapsmith.entry import Records
from sitemapsmith.inputs.source import OmittedRow, Rows
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import CHANGEFREQS, MAX_LOC_LENGTH
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.serialiser import FLAT_MARKER, Urlset
from sitemapsmith.writing.spool import save
from sitemapsmith.writing.stored import from_stored, to_stored
from tests.support import BASE, plain

GOOD_URLS = [BASE + "a", "/é", "https://cdn.example.net/w_1,h_2/a.jpg?b&c"]
urls = st.sampled_from([*GOOD_URLS * 6, None, "", "/1.jpg,/2.jpg", f"{BASE}1,{BASE}2"])
VIDEO = {"thumbnail_loc": "/t", "title": "T", "description": "D", "player_loc": "/p"}
codes = st.sampled_from(["en", "de", "pt_br", "x-default", "EN", "english"])
texts = st.sampled_from(["T", " a & <b> ", "é\r\n\"'>", 7])
good_urls = st.sampled_from(GOOD_URLS)
days = st.sampled_from(["2026-03-05", "2026-03-05 10:00:00+00", "5 March 2026"])
videos = st.fixed_dictionaries(
    {"title": texts, "description": texts, "thumbnail_loc": good_urls, "player_loc": st.just("/p")},
    optional={
        "content_loc": st.sampled_from([None, "/v.mp4"]),
        "duration": st.sampled_from([None, 90, "PT1M"]),
        "publication_date": days | st.sampled_from(["", "NULL"]),
        "rating": st.sampled_from([0, 4.5]),
        "view_count": st.sampled_from([0, 1, "2"]),
        "tags": st.lists(texts, max_size=2) | st.just("one"),
        "live": st.booleans(),
        "restriction": st.sampled_from([{"allow": ["ie", "GB"]}, {"deny": []}]),
        "platform": st.just({"deny": "tv"}),
    },
)
videos |= videos.map(lambda video: Video(**video, uploader="Me", uploader_info="/me?a&b"))
articles = st.fixed_dictionaries(
    {"title": texts, "name": texts, "language": st.just("EN"), "publication_date": days}
)
good_rows = st.tuples(
    st.sampled_from([BASE + "a", "/b", "/ü"]),
    st.sampled_from([None, "", "2026-03-05", "2026-03-05 10:00:00.5+00", "9999-12-31T00:00:00Z"]),
    st.sampled_from([None, "", "daily", "Weekly"]),
    st.sampled_from([None, "0.5", 0, 1, 1.0]),
    st.sampled_from([None, "", "NA", "posts", 1, 1.0]),
    st.none() | st.lists(good_urls, max_size=3),
    st.none() | st.lists(videos, max_size=2),
    st.none() | articles,
    st.none() | st.dictionaries(st.sampled_from(["en", "de", "pt_br"]), good_urls, max_size=3),
)
oddities = st.one_of(
    st.tuples(st.sampled_from([3, 4]), st.sampled_from([True, ["list"]])),
    st.tuples(st.just(5), st.lists(urls, max_size=3)),
    st.tuples(st.integers(5, 8), urls),
    st.tuples(st.just(8), st.dictionaries(codes, urls, max_size=3)),
    st.tuples(st.integers(5, 8), st.sampled_from([0, False, "", "[]", "{}", [], {}, [None], [{}]])),
    st.tuples(
        st.just(6),
        st.builds(
            lambda name, value: [{**VIDEO, name: value}],
            st.sampled_from([*VIDEO, "tags", "duration", "live", "uploader_info", "id", "Title"]),
            st.sampled_from([None, "", " ", float("nan"), [], {}, 0, "/b", "\x07"]),
        ),
    ),
)
rows = good_rows | st.builds(
    lambda row, odd: (*row[: odd[0]], odd[1], *row[odd[0] + 1 :]), good_rows, oddities
)


def outcome(function):
    try:
        return function()
    except EntryError:
        return "refused"


@settings(max_examples=300)
@given(st.lists(rows, min_size=1, max_size=3))
def test_columns_are_cleaned_as_single_rows_are(some):
    cleaner = Cleaner(base_url=BASE, priority=0.3)
    columns = list(zip(*some, strict=True))
    together = outcome(lambda: plain(list(cleaner.clean_columns(columns).rows())))
    assert together == outcome(lambda: plain(list(map(cleaner.clean, some))))


def built_element_by_element(record):
    """A record's line, written in the plainest way that `xmlfile` has."""

    def leaf(tag, text, **attributes):
        if text != "":
            with xml.element(tag, attributes):
                xml.write(
                    {"True": "yes", "False": "no"}[str(text)] if type(text) is bool else str(text)
                )

    def video_fields(video):
        for name, value in video.items():
            if name == "tags":
                for tag in value:
                    leaf("video-tag", tag)
            elif name in ("restriction", "platform"):
                for relationship, listed in value.items():
                    leaf(f"video-{name}", " ".join(listed), relationship=relationship)
            elif name == "uploader":
                leaf("video-uploader", value, info=video["uploader_info"])
            elif name != "uploader_info":
                leaf(f"video-{name}", value)

    images, videos, news, alternates = record[5:]
    file = io.BytesIO()
    with etree.xmlfile(file, encoding="UTF-8") as xml, xml.element("url"):
        for tag, text in zip(("loc", "lastmod", "changefreq", "priority"), record, strict=False):
            leaf(tag, text)
        for code, url in alternates.items():
            with xml.element("xhtml-link", {"rel": "alternate", "hreflang": code, "href": url}):
                pass
        for url in images:
            with xml.element("image-image"):
                leaf("image-loc", url)
        for video in videos:
            with xml.element("video-video"):
                video_fields(video)
        if news:
            with xml.element("news-news"):
                with xml.element("news-publication"):
                    leaf("news-name", news["name"])
                    leaf("news-language", news["language"])
                leaf("news-publication_date", news["publication_date"])
                leaf("news-title", news["title"])
    return re.sub(rb"(</?[a-z]+)-", rb"\1:", file.getvalue()) + b"\n"  # these are prefixes


URLSET = Urlset(FLAT_MARKER, None)  # shared, so that its templates are filled again and again


@given(st.lists(good_rows, min_size=1, max_size=3), st.sampled_from([1, 70]))
def test_a_template_gives_the_bytes_of_an_entry_that_is_built(some, times):
    rows = [(f"/{n}", *row[1:]) for n, row in enumerate(some * times)]
    records = list(map(Cleaner(base_url=BASE).clean, rows))
    assert URLSET.urls(Records.of(records)) == b"".join(map(built_element_by_element, records))


@pytest.mark.parametrize("given", list(product([0, 1, 3], repeat=3)))
def test_a_batch_with_no_extensions_gives_the_bytes_of_entries_that_are_built(given):
    def record(number):
        texts = (f"2026-03-{number % 28 + 1:02}", CHANGEFREQS[number % 7], f"0.{number}")
        fields = (text * (number % 3 < n) for text, n in zip(texts, given, strict=True))
        return f"{BASE}?a&b={number}", *fields, "posts", (), (), None, {}

    records = list(map(record, range(130)))
    assert URLSET.urls(Records.of(records)) == b"".join(map(built_element_by_element, records))


def test_templates_are_forgotten_before_they_fill_the_memory():
    urlset = Urlset(FLAT_MARKER, None)
    for images in range(900, 1_000):
        record = (BASE, "", "", "", "", [BASE] * images, [], None, {})
        assert urlset.urls(Records.of([record])).count(b"<image:loc>") == images
    assert len(urlset._templates) < 15


def through_the_spool(records):
    with TemporaryDirectory() as folder:
        [part] = save(records, Path(folder), None, is_flat=True).parts
        return part.records()


@given(st.lists(good_rows, min_size=1, max_size=3))
def test_records_come_back_from_both_stored_forms(some):
    records = Records.of(map(Cleaner(base_url=BASE).clean, some))
    assert plain(through_the_spool(records)) == plain(records)
    assert plain(from_stored(to_stored(records))) == plain(records)


def test_text_of_another_class_becomes_plain_text():
    class Safe(str):
        """As Django's `SafeString` and NumPy's strings are."""

        def __str__(self):
            return self

    url, day = Safe(BASE + "a"), Safe("2026-03-05")
    video = {**dict.fromkeys(VIDEO, Safe(BASE)), "tags": [Safe("t")], "publication_date": day}
    row = (url, day, Safe("daily"), Safe("0.5"), Safe("s"), [url], [video], None, {Safe("en"): url})
    cleaner = Cleaner(base_url=BASE)
    records = Records.of([cleaner.clean(row), *cleaner.clean_columns([[v] for v in row]).rows()])
    assert plain(through_the_spool(records)) == plain(records)


@given(st.integers(0, 3), st.integers(0, 2), st.booleans(), st.booleans(), st.integers(-300, 300))
def test_the_limits_pass_exactly_the_entries_that_fit(images, links, is_news, is_video, spare):
    url, text = BASE.ljust(MAX_LOC_LENGTH, "&"), "&" * 2_048
    news = {"name": text, "language": "zh-cn", "publication_date": "2026-03-05", "title": text}
    video = dict.fromkeys(["thumbnail_loc", "description", "content_loc", "player_loc"], text)
    video |= {"tags": [text] * 32, "uploader": text[:255], "uploader_info": url}
    alternates = dict.fromkeys(["zh-Hant-TW", "x-default"][:links], url)
    more = [url] * images, [video] * is_video, news if is_news else None, alternates
    record = (url, "2026-03-05T10:00:00+01:00", "monthly", "0.123456", "", *more)
    size = len(URLSET.head + URLSET.urls(Records.of([record])) + URLSET.tail)
    limits = Limits(WriteSettings(max_bytes=size + spare), flat_name="flat.xml")
    expected = "refused" if spare < 0 else None
    assert outcome(lambda: limits.check(record)) == expected
    assert outcome(lambda: limits.check_all(Records.of([record]))) == expected


def test_extensions_are_stored_as_the_first_release_stored_them():
    video = {"thumbnail_loc": "/t", "title": "é", "description": "d", "player_loc": "/p"}
    news = {"name": "N", "language": "en", "publication_date": "2026-03-05", "title": "T"}
    video |= {"view_count": 0, "live": False, "platform": {"deny": ["tv"]}}
    record = Cleaner(base_url=BASE).clean(("/", *[None] * 4, ["/i"], [video], news, {"en": "/"}))
    assert to_stored(Records.of([record]))[0][5].replace(BASE, "/") == (
        '{"images": ["/i"], "videos": [{"thumbnail_loc": "/t", "title": "\\u00e9", '
        '"description": "d", "player_loc": "/p", "view_count": 0, "platform": {"deny": ["tv"]}, '
        '"live": false}], "news": {"name": "N", "language": "en", '
        '"publication_date": "2026-03-05", "title": "T"}, "alternates": {"en": "/"}}'
    )


bad_rows = rows | st.sampled_from(
    [
        *[("https://example.org/",), ("/a#top",), ("/", "no date"), ("/", "5 March 2026", "often")],
        ("/", *[None] * 7, {"english": "/"}),
    ]
)


@given(
    st.dictionaries(st.integers(0, 69), bad_rows, max_size=4),
    st.lists(st.integers(0, 69), max_size=2),
    st.sampled_from([None, 700]),
)
def test_a_batch_is_taken_as_its_rows_would_be_one_by_one(odd, removed, max_bytes):
    some = [odd.get(n, (f"/{n}", "2026-03-05")) for n in range(70)]
    some = [OmittedRow("gone", loc=row[0]) if n in removed else row for n, row in enumerate(some)]

    def taken(take):
        published, reported = [], []
        intake = Intake(
            WriteSettings(base_url=BASE, max_bytes=max_bytes),
            lambda records: published.extend(map(plain, records.rows())),
            lambda issue, row: reported.append(row),
            remove=published.append,
        )
        take(intake)
        intake.flush()
        return published, reported

    batch = Rows("row ", list(enumerate(some)))
    assert taken(lambda i: i.feed(batch)) == taken(lambda i: list(map(i.take, some)))
