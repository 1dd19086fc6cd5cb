"""For each code, samples that get that finding and no other."""

import gzip
import re
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import check_sitemap, protocol
from sitemapsmith.cleaning.dates import DateParser
from sitemapsmith.commands.check.codes import CODES
from sitemapsmith.commands.check.values import EntryRules
from sitemapsmith.errors import EntryError
from tests.commands.check.samples import (
    NOINDEX,
    atom,
    counts,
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
)
from tests.support import BASE, ROOT

GOOD = urlset(url())
LATIN_1 = '<?xml version="1.0" encoding="ISO-8859-1"?>'


def second(entry):
    """A sitemap with this entry on line 3."""
    return urlset(url(), entry)


def built(head):
    return {"sitemap.xml": second(url("a.html")), "index.html": page(), "a.html": page(head)}


def twice(markup, tag):
    return re.sub(f"<{tag}>.*</{tag}>", r"\g<0>\g<0>", markup)


def many_indexes():
    files = {}
    for n in range(1, 502):
        files[f"sitemap.{n}.xml" if n > 1 else "sitemap.xml"] = index(shard(f"s{n}.xml"))
        files[f"s{n}.xml"] = urlset(url(str(n)))
    return files


def too_large():
    padding = gzip.compress(b"<!--" + b" " * 2**20 + b"-->", 1)
    return {"sitemap.xml.gz": gzip.compress(GOOD[:-10].encode()) + padding * 51}


# A code, the line that it points to, and a sitemap.xml, a folder's files, or a function for them.
SAMPLES = [
    ("file-unreadable", 1, {"sitemap.xml.gz": gzip.compress(GOOD.encode())[:-20]}),
    ("file-unsafe", 1, '<!DOCTYPE urlset [<!ENTITY a "b">]>' + GOOD),
    ("file-encoding", 1, LATIN_1 + GOOD),
    ("file-encoding", 1, GOOD.encode("utf-16")),
    ("file-encoding", 3, second(url("é")).encode("latin-1")),
    ("file-encoding", 2, {"sitemap.txt": f"{BASE}\n{BASE}é".encode("latin-1")}),
    ("file-empty", 1, urlset()),
    ("file-empty", 1, index()),
    ("file-empty", 1, ""),
    ("file-size", 3, too_large),
    ("file-count", 50_001, lambda: {"sitemap.txt": "".join(f"{BASE}{n}\n" for n in range(50_001))}),
    ("file-name", 1, gzip.compress(GOOD.encode())),
    ("file-name", 1, {"sitemap.xml.gz": GOOD}),
    ("file-name", 1, BASE),
    ("not-a-sitemap", 1, page()),
    ("not-a-sitemap", 1, "<products><urlset/></products>"),
    ("file-empty", 1, rss()),
    ("date-invalid", 2, rss(("a", "yesterday"))),
    ("xml-namespace", 1, atom(("a", "")).replace("2005", "2006")),
    ("xml-malformed", 3, second(url("?a=1&b=2"))),
    ("xml-malformed", 3, second(url("&nbsp;"))),
    ("xml-malformed", 1, "Warning: headers already sent\n" + GOOD),
    ("xml-leading-space", 2, '\n<?xml version="1.0"?>' + GOOD),
    ("xml-namespace", 1, f"<urlset>{url()}</urlset>"),
    ("xml-namespace", 3, second(url("a").replace("<url>", '<url xmlns="">'))),
    ("xml-namespace", 3, second(url("a", image())).replace("image/1.1", "image/1.0")),
    ("xml-namespace", 3, second(url("a", f"<image:image><loc>{BASE}i</loc></image:image>"))),
    ("xml-structure", 3, second(url("a", "2026-01-01"))),
    ("xml-structure", 3, second(url("a") + "Notice: undefined index")),
    ("xml-structure", 3, second(shard("a.xml"))),
    ("xml-structure", 3, second(url("a", loc=BASE))),
    ("xml-structure", 3, second(url("a", url("b")))),
    ("element-unknown", 3, second(url("a", lastMod="2026-01-01"))),
    ("element-unknown", 3, second(url("a", image(more="<image:alt>A</image:alt>")))),
    ("element-unknown", 3, second(url("a", image(more="<alt>A</alt>")))),
    (
        "element-unknown",
        3,
        second(url("a", news().replace("</news:name>", "</news:name><news:x/>"))),
    ),
    ("element-unknown", 3, second(url("a", video(title="A <b>B</b>")))),
    ("element-unknown", 3, second(url("a").replace("<loc>", '<loc type="page">'))),
    ("element-unknown", 2, {"sitemap.xml": index(shard("a.xml", priority="1")), "a.xml": GOOD}),
    ("element-repeated", 3, second(url("a", twice(image(), "image:loc")))),
    ("element-repeated", 3, second(url("a", twice(video(), "video:title")))),
    ("element-repeated", 3, second(url("a", twice(news(), "news:language")))),
    ("element-order", 3, second(url("a", priority="0.5", lastmod="2026-01-01"))),
    ("element-order", 3, second(url("a", video(live="no", duration="5")))),
    ("element-retired", 3, second(url("a", image(more="<image:caption>A</image:caption>")))),
    ("element-retired", 3, second(url("a", video(category="Food")))),
    (
        "element-retired",
        3,
        second(
            url("a", video(player_loc=BASE).replace("player_loc>h", 'player_loc autoplay="">h'))
        ),
    ),
    ("sitemap-blocked", 1, {**built(""), "robots.txt": "User-agent: *\nDisallow: /*.xml"}),
    ("page-blocked", 3, {**built(""), "robots.txt": "User-agent: *\nDisallow: /a"}),
    (
        "page-blocked",
        3,
        {"sitemap.xml": second(url("a")), "robots.txt": "User-agent: *\nDisallow: /a"},
    ),
    ("folder-unchecked", 1, {"sitemap.xml": GOOD, "a.html": page()}),
    (
        "index-nested",
        2,
        {"sitemap.xml": index(shard("i.xml")), "i.xml": index(shard("a.xml")), "a.xml": GOOD},
    ),
    ("index-loop", 3, {"sitemap.xml": index(shard("a.xml"), shard("sitemap.xml")), "a.xml": GOOD}),
    ("index-count", 1, many_indexes),
    ("shard-missing", 3, {"sitemap.xml": index(shard("a.xml"), shard("b.xml")), "a.xml": GOOD}),
    ("shard-repeated", 3, {"sitemap.xml": index(shard("a.xml"), shard("a.xml")), "a.xml": GOOD}),
    (
        "shard-outside",
        3,
        {
            "sitemap.xml": index(shard("a.xml"), shard("a.xml", base="https://cdn.example/")),
            "a.xml": GOOD,
        },
    ),
    ("sitemap-location", 2, {"sitemap.xml": index(shard("maps/a.xml")), "maps/a.xml": GOOD}),
    ("url-missing", 3, second("<url><lastmod>2026-01-01</lastmod></url>")),
    ("url-missing", 3, second(url("a", image("")))),
    ("url-invalid", 3, second(url("/about", base=""))),
    ("url-invalid", 3, second(url("a", base="https://user:secret@example.com/"))),
    ("url-invalid", 3, second(url("a", image("/a.jpg")))),
    ("url-invalid", 3, second(url("a", link("de", "/de", base="")))),
    ("url-length", 3, second(url("a" * (2_048 - len(BASE))))),
    *(("url-encoding", 3, second(url(path))) for path in ("a b", "é", "100%", "?a[]=1", "a|b")),
    ("url-encoding", 3, second(url("a", image(BASE + "a b.jpg")))),
    *(("url-spelling", 3, second(url(path))) for path in ("a#top", "a/../b")),
    ("url-spelling", 3, second(url("a", base="https://EXAMPLE.com:443/"))),
    *(("url-double-encoded", 3, second(url(path))) for path in ("a%2520b", "?a&amp;amp;b")),
    ("url-out-of-scope", 3, second(url("a", base="http://example.com/"))),
    ("url-out-of-scope", 2, urlset(url(base="https://example.org/"), url("a"), url("b"))),
    ("url-duplicate", 3, second(url())),
    ("url-duplicate", 3, second(url(more=news()))),
    *(("url-badly-joined", 3, second(url(path))) for path in ("/post/", BASE + "post/")),
    (
        "url-signed",
        3,
        second(url("a", image(BASE + "a.jpg?X-Amz-Expires=9&amp;X-Amz-Signature=ab"))),
    ),
    (
        "hreflang-mismatch",
        3,
        urlset(
            url("en", link("en", "en") + link("de", "")), url("", link("fr", "en") + link("de", ""))
        ),
    ),
    *(
        ("date-invalid", 3, second(url("a", lastmod=date)))
        for date in (
            *("", "2026-02-30", "0000-00-00", "2026-01-01T10:00:00", "2026-01-01 10:00:00Z"),
            *("01/02/2026", "1767225600", "2026-01-01T10:00:00+0100", "None"),
        )
    ),
    ("date-invalid", 3, second(url("a", video(publication_date="May 1, 2026")))),
    ("date-future", 3, second(url("a", lastmod="2026-05-03"))),
    ("date-future", 3, second(url("a", lastmod="2026-05-01T13:00:00Z"))),
    *(
        ("date-too-old", 3, second(url("a", lastmod=date)))
        for date in ("1951-12-17T12:00:00Z", "1969", "0001-01-01", "1970-01-01T00:00:00+00:00")
    ),
    ("date-future", 3, second(url("a", lastmod="9999-12-31"))),
    ("date-uniform", 1, urlset(*(url(n, lastmod=f"2026-04-01T0{n}:00:00Z") for n in range(10)))),
    *(
        (
            "date-index-stale",
            2,
            {
                "sitemap.xml": index(shard("a.xml", lastmod=listed)),
                "a.xml": urlset(url(lastmod="2026-04-02T10:00:00Z")),
            },
        )
        for listed in ("2026-04-01", "2026-03", "2026-04-02T11:00:00+02:00")
    ),
    *(("changefreq-invalid", 3, second(url("a", changefreq=w))) for w in ("Daily", "often", "")),
    *(
        ("priority-invalid", 3, second(url("a", priority=number)))
        for number in ("1.5", "0,5", "1e-05", "50%", "high", "")
    ),
    ("image-count", 3, second(url("a", image() * 1_001))),
    *(
        ("video-invalid", 3, second(url("a", video(**change))))
        for change in (
            *({"content_loc": ""}, {"content_loc": BASE + "a"}, {"thumbnail_loc": ""}),
            *({"duration": "28801"}, {"duration": "60.0"}, {"rating": "4,5"}, {"live": "true"}),
            {"description": "x" * 2_049},
        )
    ),
    ("video-expired", 3, second(url("a", video(expiration_date="2026-04-30")))),
    *(
        ("video-location", 3, second(url("a", video(content_loc=page_url))))
        for page_url in (BASE + "watch.html", "https://www.youtube.com/watch?v=1")
    ),
    ("hreflang-missing", 3, second(url("a", link("de", "a").replace("hreflang", "lang")))),
    ("video-title", 3, second(url("a", video(title="x" * 101)))),
    *(("news-invalid", 3, second(url("a", news(language=code)))) for code in ("en-US", "zh_cn")),
    ("news-invalid", 3, second(url("a", news() * 2))),
    ("news-count", 1_002, urlset(*(url(n, news()) for n in range(1_001)))),
    ("news-old", 3, second(url("a", news("2026-04-29T11:00:00Z")))),
    *(
        ("hreflang-invalid", 3, second(url("a", link(c, "a"))))
        for c in ("en-UK", "es-419", "en_US", "en-Asia")
    ),
    ("hreflang-invalid", 3, second(url("a", link("en", "a").replace("alternate", "next")))),
    (
        "hreflang-invalid",
        3,
        second(url("a", link("en", "a") + link("en", "", "https://a.example/"))),
    ),
    ("hreflang-no-self", 3, second(url("a", link("de", "", "https://de.example/")))),
    ("hreflang-one-way", 3, second(url("a", link("en", "a") + link("de", "")))),
    ("hreflang-one-way", 3, second(url("a", link("en", "a") + link("de", "unlisted")))),
    ("page-missing", 3, {"sitemap.xml": second(url("a/")), "index.html": page()}),
    ("page-noindex", 3, built(NOINDEX)),
    ("page-redirect", 3, built('<meta http-equiv="refresh" content="0; url=/">')),
    ("page-canonical", 3, built('<link rel="canonical" href="/">')),
    ("page-unwanted", 2, {"sitemap.xml": urlset(url("404.html")), "404.html": page()}),
    ("page-unlisted", 1, {**built(""), "sitemap.xml": GOOD}),
]

# A code, and what a site serves beside its home page and a sitemap.xml that lists that.
LIVE_SAMPLES = [
    ("page-broken", {"": (410, {}, "")}),
    ("page-broken", {"": (500, {}, "")}),
    ("page-redirect", {"": (301, {"Location": "/new"}, ""), "new": page()}),
    ("page-noindex", {"": page(NOINDEX)}),
    ("page-noindex", {"": (200, {"X-Robots-Tag": "noindex", "Content-Type": "image/png"}, "")}),
    ("page-canonical", {"": page('<link rel="canonical" href="/new">')}),
    ("page-canonical", {"": (200, {"Link": '</new>; rel="canonical"'}, "")}),
    ("page-blocked", {"robots.txt": "User-agent: *\nDisallow: /$"}),
    ("page-blocked", {"robots.txt": "User-agent: Googlebot\nDisallow: /$"}),
    ("sitemap-blocked", {"robots.txt": "User-agent: Googlebot\nDisallow: /*.xml$"}),
    ("robots-relative", {"robots.txt": "Sitemap: /sitemap.xml"}),
    ("page-unchecked", {"robots.txt": "User-agent: Sitemapsmith\nDisallow: /"}),
    ("page-unchecked", {"robots.txt": "User-agent: *\nCrawl-delay: 3600"}),
    ("robots-unreadable", {"robots.txt": (503, {}, "")}),
]


@pytest.mark.parametrize(("code", "line", "files"), SAMPLES, ids=[s[0] for s in SAMPLES])
def test_a_sample_gets_its_code_at_its_line(tmp_path, code, line, files):
    files = files() if callable(files) else files
    result = check_sitemap(
        save(tmp_path, files if isinstance(files, dict) else {"sitemap.xml": files})
    )
    assert [(f.code, f.count, f.line) for f in result.findings] == [(code, 1, line)]
    assert result.passed == (CODES[code].severity == "warning")


@pytest.mark.parametrize(("code", "files"), LIVE_SAMPLES, ids=[s[0] for s in LIVE_SAMPLES])
def test_a_live_sample_gets_its_code(site, code, files):
    site.files = {"sitemap.xml": urlset(url(base=site.url)), "": page(), **files}
    assert counts(check_sitemap(site.url + "sitemap.xml", live=True, retries=0)) == {code: 1}


def test_a_served_shard_above_its_index_is_read_with_a_warning(site):
    site.files = {
        "maps/index.xml": index(shard("a.xml", base=site.url)),
        "a.xml": urlset(url(base=site.url)),
    }
    result = check_sitemap(site.url + "maps/index.xml")
    assert (counts(result), result.urls) == ({"shard-location": 1}, 1)


def test_an_article_s_name_and_language_need_their_publication(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url("a", re.sub("</?news:publication>", "", news())))})
    assert counts(check_sitemap(tmp_path)) == {"news-invalid": 1, "element-unknown": 2}


def test_a_news_sitemap_may_repeat_an_ordinary_one_but_not_another_of_its_kind(tmp_path):
    article = urlset(url("fresh", news()))
    files = {"posts.xml": urlset(url("old"), url("fresh")), "news.xml": article}
    save(tmp_path, {**files, "sitemap.xml": index(*map(shard, files))})
    assert counts(check_sitemap(tmp_path)) == {}
    files["more-news.xml"] = article
    save(tmp_path, {**files, "sitemap.xml": index(*map(shard, files))})
    assert counts(check_sitemap(tmp_path)) == {"url-duplicate": 1}


def test_an_empty_lastmod_is_found_among_entries_that_have_one(tmp_path):
    entries = (url(str(n), lastmod=date) for n, date in enumerate(("2026", "", "2025")))
    [finding] = check_sitemap(save(tmp_path, {"sitemap.xml": urlset(*entries)})).findings
    assert (finding.code, finding.count, finding.line) == ("date-invalid", 1, 3)


EXTENSIONS = [
    *(image(BASE + name) for name in ("a.jpg", "a b.jpg", "../a.jpg", "é.jpg")),
    *(image(loc) for loc in ("", "/a.jpg")),
    *(link(code, path) for code in ("en", "en_GB", "x-default") for path in ("0", "1", "a b")),
    *(
        news(date, code)
        for date in ("2026-05-01", "2026-01-01", "1 May 2026")
        for code in ("en", "EN_")
    ),
    "<news:news/>",
    "<video:video/>",
    video(),
    *(video(duration=seconds) for seconds in ("60", "PT1M", "0")),
    *(video(expiration_date=date) for date in ("2020", "2099-01-01", "1 May 2099")),
    *(video(content_loc=loc) for loc in (BASE + "0", BASE + "a b", BASE + "a.html", "/a.mp4")),
    *(video(title=title) for title in ("", "x" * 101)),
]


@settings(max_examples=150)
@given(st.lists(st.lists(st.sampled_from(EXTENSIONS), max_size=2), min_size=1, max_size=2))
def test_checking_extensions_at_once_finds_the_same_as_one_by_one(tmp_path_factory, extensions):
    entries = (url(str(n), "".join(markup)) for n, markup in enumerate(extensions))
    folder = save(tmp_path_factory.mktemp("set"), {"sitemap.xml": urlset(*entries)})
    at_once = check_sitemap(folder)
    with mock.patch.object(EntryRules, "_are_all_valid", return_value=False):
        assert check_sitemap(folder) == at_once


DATES = ["2026", "2026-01-02", "2026-02-30", "1 May 2025", "1970-01-01T02:00:00+03:00", "None"]
DATES += [
    f"2026-01-02T10:00{end}" for end in ("Z", ":00.5Z", ":00+00:00", ":00-05:00", ":00", ":00+0100")
]


@given(st.lists(st.sampled_from(DATES), min_size=1, max_size=3))
def test_checking_dates_at_once_finds_the_same_as_one_by_one(tmp_path_factory, dates):
    entries = (url(str(n), lastmod=date) for n, date in enumerate(dates))
    folder = save(tmp_path_factory.mktemp("set"), {"sitemap.xml": urlset(*entries)})
    at_once = check_sitemap(folder)
    with mock.patch.object(DateParser, "clean_all", side_effect=EntryError("", "")):
        assert check_sitemap(folder) == at_once


def test_every_code_has_a_sample():
    tested_apart = {"shard-location", "date-missing", "sitemap-missing"}
    tested_apart |= {"date-mismatch", "date-bumped", "date-stale"}
    assert {sample[0] for sample in SAMPLES + LIVE_SAMPLES} | tested_apart == set(CODES)


def test_every_code_has_a_row_in_the_docs_under_its_severity():
    text = (ROOT / "docs" / "reference" / "check-codes.md").read_text(encoding="utf-8")
    documented = {
        code: severity.lower()
        for severity, table in re.findall(r"## (Error|Warning)s\n\n((?:\|.*\n)+)", text)
        for code in re.findall(r"^\| `([a-z-]+)`", table, re.MULTILINE)
    }
    assert documented == {code: meaning.severity for code, meaning in CODES.items()}


@pytest.mark.parametrize(
    "entry",
    [
        *(url("a", lastmod=date) for date in ("2026", "2026-01", "2026-01-01T10:00+01:00")),
        url("a", lastmod="2026-01-01T10:00:00.123456789Z"),
        url("a", lastmod="2026-05-02"),  # which has begun in Kiritimati
        *(url("a", priority=number) for number in ("1", "0", ".5", "0.80")),
        *(url(path) for path in ("?q=it's", "caf%c3%a9", "a" * (protocol.MAX_LOC_LENGTH - 20))),
        url("a", "<!-- a remark --><x:priority xmlns:x='urn:x'>high</x:priority>"),
        url("a", image("https://cdn.example/a.jpg") * 1_000),
        url("a", video(player_loc="https://player.example/#t=1", duration="60", live="no")),
        url("a", news("2026-04-29")),
        url("a", twice(video(expiration_date="2026-05-01", tag="food"), "video:tag")),
        url("a", link("zh-hant-TW", "a") + link("sr-Latn", "a")),
        url(
            "a", link("en-gb", "a") + link("x-default", "a") + link("de", "", "https://a.example/")
        ),
        url("a", link("en", "a") + link("de", "b")) + url("b", link("en", "a") + link("de", "b")),
        url("a", link("en", "a") + link("en-US", "a") + link("de", "b") + link("x-default", "b"))
        + url("b", link("EN-us", "a") + link("x-default", "a") + link("de", "b")),
        url("a", f'<xhtml:link rel="alternate" media="handheld" href="{BASE}m/a"/>'),
    ],
    ids=lambda entry: entry[30:70],
)
def test_what_is_legal_but_unusual_gets_no_finding(tmp_path, entry):
    files = {"sitemap.xml": urlset(url(base=BASE.rstrip("/")), entry)}
    assert counts(check_sitemap(save(tmp_path, files))) == {}
