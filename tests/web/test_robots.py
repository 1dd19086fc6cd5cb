import pytest

from sitemapsmith import InputError
from sitemapsmith.web.client import Client
from sitemapsmith.web.robots import Robots, fetch_robots
from sitemapsmith.web.running import run
from tests.support import BASE
from tests.web.server import answer, redirect

CLOSED = "User-agent: *\nDisallow: /"


def fetch(site, **options):
    async def job():
        async with Client(site.url) as client:
            return await fetch_robots(client, site.url + "any/page", **options)

    return run(job())


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("", "a", True),
        ("\ufeff" + CLOSED, "a", False),
        (CLOSED.replace("\n", "\r"), "a", False),
        (CLOSED + "\nAllow: /a/", "a/b", True),
        (CLOSED + "a\nAllow: /a", "a", True),
        (CLOSED + "*.pdf$", "a/b.pdf", False),
        (CLOSED + "*.pdf$", "a/b.pdf?x", True),
        (CLOSED + "café", "caf%C3%A9", False),
        (CLOSED + "\n\nUser-agent: SITEMAPSMITH\nDisallow:", "a", True),
        ("User-agent: Sitemapsmith/1.0\nDisallow: /", "a", False),
        ("User-agent: Sitemap\nDisallow: /", "a", True),
        ("User-agent: Sitemapsmith-News\nDisallow: /", "a", True),
        ("User-agent: other\nUser-agent: sitemapsmith # us\nDisallow: /", "a", False),
    ],
)
def test_rules_are_read_as_rfc_9309_says(text, path, allowed):
    assert Robots(BASE + "robots.txt", text.encode()).allows(BASE + path) == allowed


def test_sitemap_lines_are_given_once_each_and_normalised():
    text = b"sitemap: https://EXAMPLE.com/s.xml\nSitemap: /s.xml\nSitemap: ftp://example.com/"
    assert Robots(BASE + "robots.txt", text).sitemaps == [BASE + "s.xml"]


@pytest.mark.parametrize("status", [401, 403, 404])
def test_a_missing_file_allows_everything(site, status):
    site["/robots.txt"] = answer(CLOSED, status)
    assert fetch(site).allows(site.url)


@pytest.mark.parametrize("status", [429, 503])
def test_a_failing_server_allows_nothing(site, status):
    site["/robots.txt"] = answer(status=status)
    with pytest.raises(InputError, match=f"robots.txt cannot be read: {status}"):
        fetch(site)


def test_five_redirects_are_followed(site):
    site.update({f"/{n}": redirect(f"/{n + 1}") for n in range(1, 5)})
    site.update({"/robots.txt": redirect("/1"), "/5": answer(CLOSED)})
    assert not fetch(site).allows(site.url)


def test_a_redirect_leaves_the_site_only_on_request(site, other_site):
    site["/robots.txt"] = redirect(other_site.url + "robots.txt")
    other_site["/robots.txt"] = answer(CLOSED)
    fetch(site)
    assert not other_site.requests
    assert not fetch(site, anywhere=True).allows(site.url)


def test_500_kib_are_read_and_a_rule_that_they_cut_is_dropped(site):
    rules = "\nUser-agent: *\nDisallow: /a\nDisallow: /"
    site["/robots.txt"] = answer(rules.rjust(500 * 1024, "#") + "private")
    robots = fetch(site)
    assert (robots.allows(site.url + "a"), robots.allows(site.url + "b")) == (False, True)
