import re
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith import InputError
from sitemapsmith.web.client import Client, run
from sitemapsmith.web.robots import Robots
from tests.support import BASE
from tests.web.server import answer, redirect

CLOSED = "User-agent: *\nDisallow: /"


def fetch(site):
    async def job():
        async with Client(site.url) as client:
            return await client.robots(site.url + "any/page")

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


@pytest.mark.parametrize(
    ("lines", "path", "allowed"),
    [
        ("Crawl-delay: 10; ; User-agent: OtherBot; Disallow: /", "a", False),
        ("Disallow: /*?", "faq/why%3F", True),
        ("Disallow: /*&", "tag/R%26D", True),
        ("Disallow: /*?; Allow: /en/", "en/p?id=1", True),
        ("Disallow: /shop/; Allow: /*?p=", "shop/x?p=1", False),
        ("Disallow:; User-agent: OtherBot; Disallow: /", "a", True),
        ("Disallow: /; User-agent: Googlebot/2.1; Disallow: /b", "a", True),
        ("Disallow: /a; User-agent: *; Disallow: /b", "a", False),
        ("Disallow: /; Allow: /docs/index.html", "docs/", True),
        ("Disallow: /a$b", "a$b", False),
        ("Disallow: a", "a", True),
        ("disalow /a", "a", False),
        ("Disallow: /caf%c3%a9", "caf%C3%A9", False),
        ("Disallow: /*filter[", "?filter%5Ba%5D=1", True),
    ],
)
def test_googlebot_gets_the_verdicts_of_googles_own_matcher(lines, path, allowed):
    text = f"User-agent: *; {lines}".replace(";", "\n")
    assert Robots(BASE + "robots.txt", text.encode()).allows(BASE + path, "Googlebot") == allowed


def test_we_obey_a_rule_whose_characters_we_would_encode():
    assert not Robots(BASE, f"{CLOSED}*filter[".encode()).allows(BASE + "?filter%5Ba%5D=1")


def test_each_engine_has_its_own_verdict():
    robots = Robots(BASE, b"User-agent: bingbot\nDisallow: /\nUser-agent: *\nDisallow: /a")
    assert robots.blocked_engines(BASE + "a") == ["Googlebot", "Bingbot"]
    assert robots.blocked_engines(BASE + "b") == ["Bingbot"]


@given(
    st.lists(st.tuples(st.booleans(), st.text("/ab*$", max_size=5))), st.text("/ab$", max_size=5)
)
def test_the_longest_rule_that_matches_decides(rules, path):
    def matches(pattern):
        regex = ".*".join(map(re.escape, pattern.removesuffix("$").split("*")))
        return re.match(regex + "$" * pattern.endswith("$"), "/" + path)

    lines = (f"{'Allow' if allows else 'Disallow'}: {pattern}" for allows, pattern in rules)
    robots = Robots(BASE, "\n".join(("User-agent: *", *lines)).encode())
    verdicts = [(len(pattern), allows) for allows, pattern in rules if pattern and matches(pattern)]
    assert robots.allows(BASE + path) == max(verdicts, default=(0, True))[1]


def test_a_rule_with_many_stars_needs_no_backtracking():
    assert Robots(BASE, (CLOSED + "*a" * 500 + "b").encode()).allows(BASE + "a" * 2_000)


@pytest.mark.parametrize(
    ("lines", "delay"),
    [
        ("User-agent: *; Crawl-delay: 1.5", 1.5),
        ("User-agent: other; Crawl-delay: 600; User-agent: *; Disallow: /a", 0),
        ("User-agent: *; Crawl-delay: 1; User-agent: other; Crawl-delay: 600", 1),
        ("User-agent: *; Crawl-delay: 9; Allow: /; User-agent: sitemapsmith; Allow: /", 0),
        ("User-agent: *; Disallow: /a; Crawl-delay: 2", 2),
        ("User-agent: *; Crawl-delay: nan", 0),
    ],
)
def test_a_crawl_delay_holds_for_the_names_above_it(lines, delay):
    assert Robots(BASE, lines.replace(";", "\n").encode()).crawl_delay == delay


def test_a_file_is_read_without_the_web_extra(tmp_path):
    (tmp_path / "robots.txt").write_text(CLOSED)
    script = f"""
import pathlib, sys
from sitemapsmith.web.robots import Robots
assert not Robots.from_file(pathlib.Path("robots.txt"), "{BASE}").allows("{BASE}")
assert Robots.from_file(pathlib.Path("missing.txt"), "{BASE}").allows("{BASE}")
assert sys.modules.keys().isdisjoint(("aiohttp", "asyncio"))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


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


def test_a_redirect_may_leave_the_site(site, other_site):
    site["/robots.txt"] = redirect(other_site.url + "robots.txt")
    other_site["/robots.txt"] = answer(CLOSED)
    assert not fetch(site).allows(site.url)


def test_500_kib_are_read_and_a_rule_that_they_cut_is_dropped(site):
    rules = "\nUser-agent: *\nDisallow: /a\nDisallow: /"
    site["/robots.txt"] = answer(rules.rjust(500 * 1024, "#") + "private")
    robots = fetch(site)
    assert (robots.allows(site.url + "a"), robots.allows(site.url + "b")) == (False, True)
