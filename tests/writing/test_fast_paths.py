"""Each shortcut on the way from a row to its bytes gives what the general way gives."""

import random
from types import MappingProxyType

from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import EntryError
from sitemapsmith.cleaning.cleaner import Cleaner
from sitemapsmith.entry import Extensions, News
from sitemapsmith.inputs.source import Removal, Rows
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.protocol import MAX_LOC_LENGTH
from sitemapsmith.writing.intake import Intake
from sitemapsmith.writing.limits import Limits
from sitemapsmith.writing.serialiser import Urlset
from sitemapsmith.writing.stored import to_json
from tests.support import BASE

GOOD_URLS = [BASE + "a", "/é", "https://cdn.example.net/w_1,h_2/a.jpg?b&c"]
urls = st.sampled_from([*GOOD_URLS * 6, None, "", "/1.jpg,/2.jpg", f"{BASE}1,{BASE}2"])
codes = st.sampled_from(["en", "de", "pt_br", "x-default", "EN", "english"])
rows = st.tuples(
    st.sampled_from([BASE + "a", "/b", "/ü"]),
    st.sampled_from([None, "", "2026-03-05", "2026-03-05 10:00:00.5+00", "9999-12-31T00:00:00Z"]),
    st.sampled_from([None, "", "daily", "Weekly"]),
    st.sampled_from([None, "0.5", 0, 1, 1.0, 1, True]),
    st.sampled_from([None, "", "NA", "posts", 1, True, 1.0, ["list"]]),
    st.none() | st.lists(urls, max_size=3),
    st.none(),
    st.none(),
    st.none() | st.dictionaries(codes, urls, max_size=3),
)


def outcome(function):
    try:
        return function()
    except EntryError:
        return "refused"


@settings(max_examples=150)
@given(st.lists(rows, min_size=1, max_size=3))
def test_columns_and_plain_lists_are_cleaned_as_single_rows_of_any_type_are(some):
    def alone(row):
        *fields, images, videos, news, alternates = row
        general = (
            images and iter(images),
            videos,
            news,
            alternates and MappingProxyType(alternates),
        )
        return Cleaner(base_url=BASE, priority=0.3).clean((*fields, *general))

    together = outcome(lambda: Cleaner(base_url=BASE, priority=0.3).clean_all(some))
    assert together == outcome(lambda: list(map(alone, some)))


def test_a_template_gives_the_bytes_of_an_entry_that_is_built():
    draw = random.Random(1)

    def url():
        return BASE + "".join(draw.choices("a&'%/", k=3))

    def record():
        images = [url() for _ in range(draw.randint(0, 2))]
        links = {code: url() for code in draw.sample(["en", "de", "pt-BR"], draw.randint(0, 2))}
        return (
            url(),
            draw.choice(["", "2026-03-05", "2026-03-05T10:00:00+01:00"]),
            draw.choice(["", "daily", "never"]),
            draw.choice(["", "0.5", "1.0"]),
            "",
            Extensions(images, [], None, links) if images or links else None,
        )

    some = [record() for _ in range(1_000)]
    slow = Urlset("", None)
    for one in some:
        slow._build_url(one, one[5] or Extensions([], [], None, {}))
    assert Urlset("", None).urls(some) == slow._take()


@given(st.integers(0, 3), st.integers(0, 2), st.booleans(), st.integers(-300, 300))
def test_the_limits_pass_exactly_the_entries_that_fit(images, links, is_news, spare):
    url, text = BASE.ljust(MAX_LOC_LENGTH, "&"), "&" * 2_048
    news = News(name=text, language="zh-cn", publication_date="2026-03-05", title=text)
    alternates = dict.fromkeys(["zh-Hant-TW", "x-default"][:links], url)
    more = Extensions([url] * images, [], news if is_news else None, alternates)
    record = (url, "2026-03-05T10:00:00+01:00", "monthly", "0.123456", "", more)
    urlset = Urlset("", None)
    size = len(urlset.head + urlset.urls([record]) + urlset.tail)
    limits = Limits(WriteSettings(max_bytes=size + spare), flat_name="flat.xml")
    assert outcome(lambda: limits.check([record])) == ("refused" if spare < 0 else None)


def test_extensions_are_stored_as_the_first_release_stored_them():
    video = {"thumbnail_loc": "/t", "title": "é", "description": "d", "player_loc": "/p"}
    news = {"name": "N", "language": "en", "publication_date": "2026-03-05", "title": "T"}
    video |= {"view_count": 0, "live": False, "platform": {"deny": ["tv"]}}
    record = Cleaner(base_url=BASE).clean(("/", *[None] * 4, ["/i"], [video], news, {"en": "/"}))
    assert to_json(record[5]).replace(BASE, "/") == (
        '{"images": ["/i"], "videos": [{"thumbnail_loc": "/t", "title": "\\u00e9", '
        '"description": "d", "player_loc": "/p", "view_count": 0, "platform": {"deny": ["tv"]}, '
        '"live": false}], "news": {"name": "N", "language": "en", '
        '"publication_date": "2026-03-05", "title": "T"}, "alternates": {"en": "/"}}'
    )


@given(st.lists(st.integers(0, 59), max_size=4), st.lists(st.integers(0, 59), max_size=2))
def test_a_batch_is_taken_as_its_rows_would_be_one_by_one(bad, removed):
    some = [(f"/{n}", "never" if n in bad else None) for n in range(60)]
    some = [Removal(row[0]) if n in removed else row for n, row in enumerate(some)]

    def taken(take):
        published, reported = [], []
        intake = Intake(
            WriteSettings(base_url=BASE),
            published.extend,
            lambda issue, row: reported.append(row),
            remove=published.append,
        )
        take(intake)
        intake.flush()
        return published, reported

    batch = Rows("row ", list(enumerate(some)))
    assert taken(lambda i: i.feed(batch)) == taken(lambda i: list(map(i.take, some)))
