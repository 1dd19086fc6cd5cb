import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import Inclusion
from sitemapsmith.pages.translations import link_translations
from tests.support import BASE


@pytest.mark.parametrize(
    ("patterns", "path", "name", "excluded"),
    [
        (["drafts/"], "drafts/", "", True),
        (["drafts/"], "blog/drafts/a/", "", True),
        (["/drafts/"], "blog/drafts/a/", "", False),
        (["drafts/"], "drafts-2/", "", False),
        (["crème *"], "cr%C3%A8me%20x.html", "", True),
        (["api/*.md"], "api/a/", "api/a.md", True),
        (["api/*", "!api/a.md"], "api/a/", "api/a.md", False),
        (["api/*", "!api/a.md"], "api/b/", "api/b.md", True),
    ],
)
def test_globs_match_the_url_or_the_file_as_gitignore_does(patterns, path, name, excluded):
    assert Inclusion(BASE, patterns).excludes(BASE + path, name) == excluded


def test_only_the_sites_own_404_page_is_left_out():
    paths = ["404.html", "404/", "pt-BR/404.html", "status/404/", "404-explained/"]

    kept = [path for path in paths if not Inclusion(BASE).omission(Page(BASE + path))]

    assert kept == ["status/404/", "404-explained/"]


def test_x_default_is_the_language_without_a_folder():
    links = {"en": BASE + "high-water/", "de": BASE + "de/flut/"}
    pages = [Page(url, alternates=links) for url in links.values()]

    link_translations(pages)

    assert pages[0].alternates["x-default"] == links["en"]


URLS = [BASE + name for name in "abcde"]
CLAIMS = st.dictionaries(
    st.sampled_from(["en", "de", "pt_br", "x-default", "en-UK"]),
    st.sampled_from([*URLS, BASE + "unlisted"]),
)


@given(st.lists(CLAIMS, min_size=5, max_size=5))
def test_hreflang_is_always_reciprocal_and_between_listed_pages(claims):
    pages = {url: Page(url, alternates=claim) for url, claim in zip(URLS, claims, strict=True)}

    link_translations(pages.values())

    for page in filter(lambda page: page.alternates, pages.values()):
        links = page.alternates
        assert page.url in links.values()
        assert {"x-default"} < links.keys() <= {"en", "de", "pt-BR", "x-default"}
        assert all(pages[url].alternates == links for url in links.values())
