import re
from itertools import product
from pathlib import PurePosixPath, PureWindowsPath
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith import EntryError
from sitemapsmith.cleaning.urls import Scope, normalise, rejoined
from tests.support import BASE

RFC_3986 = re.compile(r"https://example\.com/([A-Za-z0-9\-._~!$&'()*+,;=:@/?]|%[0-9A-Fa-f]{2})*")
paths = st.lists(
    st.sampled_from([*"az09/.%?#&'|[]^ é東\\\"<>{}`", "%2e", "%41", "%C3%A9", "..", "//"]),
    max_size=12,
).map("".join)


@pytest.mark.parametrize(
    ("given_url", "expected"),
    [
        ("HTTPS://Example.COM:443/a", "a"),
        ("https://example.com", ""),
        (" /a b/é ", "a%20b/%C3%A9"),
        ("/caf%C3%A9", "caf%C3%A9"),
        ("/100%", "100%25"),
        ("/a[1]|b?c[]=^", "a%5B1%5D%7Cb?c%5B%5D=%5E"),
        ("/a/../b#top", "b"),
        ("docs/my page", "docs/my%20page"),
        (PurePosixPath("c#/100%25?.html"), "c%23/100%2525%3F.html"),
        (PureWindowsPath(r"docs\a:b.html"), "docs/a%3Ab.html"),
    ],
)
def test_a_url_is_encoded_exactly_once(given_url, expected):
    assert Scope(BASE).page(given_url) == BASE + expected


def test_a_host_is_written_as_idna():
    assert normalise("https://bücher.example/") == "https://xn--bcher-kva.example/"


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("", "missing"),
        ("NULL", "missing"),
        ("example.com/a", "http:// or https://"),
        ("www.other.org/a", "http:// or https://"),
        ("mailto:me@example.com", "http:// or https://"),
        ("https:/example.com/a", '"//"'),
        ("https://example.com/a https://example.com/b", "one URL"),
        ("/a\nb", "control character"),
        ("Total 3 rows", "not a URL"),
        ("#top", "not a URL"),
        ("http://example.com/a", "outside the base URL"),
        ("https://example.com.evil.test/", "outside the base URL"),
        ("/" + "é" * 400, "2,047"),
        (17, "must be text"),
    ],
)
def test_what_is_not_a_url_of_the_site_is_refused_with_the_fix(url, fix):
    with pytest.raises(EntryError, match=re.escape(fix)):
        Scope(BASE).page(url)


def test_a_password_in_a_url_is_refused_and_not_repeated():
    with pytest.raises(EntryError) as error:
        Scope(BASE).page("https://me:hunter2@example.com/")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    "query",
    [
        "AWSAccessKeyId=hunter2&Signature=a%3D&x-amz-security-token=b&Expires=1798886396",
        "X-Amz-Credential=hunter2&X-Amz-Expires=3600&X-Amz-Signature=a",
        "X-Goog-Credential=hunter2&X-Goog-Expires=900&X-Goog-Signature=a",
        "Policy=a&Signature=b&Key-Pair-Id=hunter2",
        "se=2026-03-05T10%3A00Z&sp=r&sig=hunter2",
    ],
)
def test_an_expiring_signature_is_refused_and_not_repeated(query):
    scope, url = Scope(BASE), f"{BASE}1.jpg?{query}"
    for check in (scope.pages, scope.links):
        with pytest.raises(EntryError, match="querystring_auth") as error:
            check([BASE, url])
        assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("query", ["w=100&sig=a", "expires=2026", "design=a&base=b", "token=a"])
def test_a_signature_that_lasts_is_a_part_of_its_url(query):
    assert Scope(BASE).link(f"/1.jpg?{query}") == f"{BASE}1.jpg?{query}"


@pytest.mark.parametrize(
    "url",
    [
        BASE + "/post/",
        BASE + BASE + "post/",
        BASE + "https:/example.com/post/",
        BASE + "example.com/post/",
    ],
)
def test_a_badly_joined_url_is_refused_with_its_mended_form(url):
    assert rejoined(url) == BASE + "post/"
    with pytest.raises(EntryError, match=f'write "{BASE}post/"'):
        Scope(BASE).pages([BASE, url])


@pytest.mark.parametrize(
    "path", ["a//b", "go?to=" + BASE, "web/https://example.org/", "example.community"]
)
def test_a_url_that_only_resembles_a_bad_join_stays(path):
    assert Scope(BASE).pages([BASE + path]) == [rejoined(BASE + path)] == [BASE + path]


def test_a_base_url_is_a_folder_even_without_its_slash():
    scope = Scope(BASE + "docs")
    assert scope.page("a/") == BASE + "docs/a/"
    for outside in (BASE + "docs-old/", BASE + "docs/../a", "/a/"):
        with pytest.raises(EntryError, match="outside"):
            scope.page(outside)


@given(paths)
def test_normalising_is_idempotent_and_gives_rfc_3986(path):
    once = normalise(BASE + path)
    assert RFC_3986.fullmatch(once)
    assert normalise(once) == once


STARTS = [
    *[BASE, "/", "", "./", "//", "docs/", "/docs/", BASE + "docs/", "n/a", "www.example.com/"],
    *["HTTPS://EXAMPLE.com/", "https://example.com:443/", "https://example.com", "http://a.b/"],
    *["https://cdn.example.net/", "https://bücher.example/", "https://xn--é.example/"],
    *["https://xn--a.example/", "https://a..bc/", "https://0x7f.1/", "https://a.0xa/"],
    *[
        "https://me@example.com/",
        "words",
        "ab/",
        "localhost/",
        "http://[::1]/",
        "ftp://example.com/",
    ],
]
PIECES = [*"a/.%?#&'|, :é東\\\n\xa0\ud800", "", "%2e", "%C3%a9", "%4", "..", "://"]
PIECES += ["[]", "?'", " https://a.bc/", "?sig=1&se=2", "example.com/", ".html"]
TOO_LONG = ["é" * 340, "a" * 2_040]


class ParsingScope(Scope):
    """Gives every URL to the parser."""

    def _find_folder(self, start):
        return ""

    def settle(self, base_url):
        super().settle(base_url)
        self._plain_page = None


def assert_shortcuts_agree(column, slow, fast):
    links = outcome(lambda: list(map(slow.link, column)))
    assert outcome(lambda: list(fast.links(column))) == links, column
    pages = outcome(lambda: list(map(slow.page, column)))
    assert outcome(lambda: fast.pages(column)) == pages, column
    assert outcome(lambda: list(map(fast.page, column))) == pages, column


@pytest.mark.parametrize(
    "base_url",
    [BASE, BASE + "docs/", "https://bücher.example/", "http://localhost/", "http://[::1]/"],
)
def test_the_shortcuts_agree_with_the_parser_on_each_oddity_in_each_place(base_url):
    slow, fast = ParsingScope(base_url), Scope(base_url)
    for start, piece, form in product(STARTS, PIECES + TOO_LONG, ["{}", "a{}", "a/{}/b"]):
        url = start + form.format(piece)
        assert_shortcuts_agree([url], slow, fast)
        assert_shortcuts_agree(["/docs/a", url], slow, fast)


@given(
    st.lists(
        st.tuples(st.sampled_from([BASE, "/", "docs/"]), paths).map("".join), min_size=1, max_size=3
    )
)
def test_the_shortcuts_agree_with_the_parser_on_any_path(column):
    for base_url in (BASE, None):
        assert_shortcuts_agree(column, ParsingScope(base_url), Scope(base_url))


def outcome(function):
    try:
        return function()
    except EntryError as error:
        return str(error)


@given(st.text(st.characters(exclude_characters="/\0", exclude_categories=["Cs"]), min_size=3))
def test_any_file_name_comes_back_from_its_url(name):
    assert unquote(Scope(BASE).page(PurePosixPath(name))) == BASE + name
