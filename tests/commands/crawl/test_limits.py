"""A crawl ends, says where it stopped, and gives the same result each time."""

import itertools
import json
import random
import threading

import pytest

from tests.support import snapshot
from tests.web.server import page, redirect


def cut_off(result):
    return [cut["pattern"] for cut in json.loads(result.stdout)["cut_off"]]


def number(request):
    return int("0" + "".join(filter(str.isdigit, request.path)))


@pytest.fixture
def tree(site):
    site.update({"/": page("z", "b", "gone"), "/b": page("y", "a"), "/z": page("c"), "*": page()})
    site["/gone"] = redirect("/b")


@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize(
    ("flags", "listed", "stops"),
    [
        (("--max-pages", 1), ["/"], True),
        (("--max-pages", 2), ["/", "/b"], True),
        (("--max-pages", 5), ["/", "/a", "/b", "/c", "/z"], True),
        (("--max-pages", 6), ["/", "/a", "/b", "/c", "/y", "/z"], False),
        (("--max-depth", 0), ["/"], True),
        (("--max-depth", 1), ["/", "/b", "/z"], True),
        (("--max-depth", 2), ["/", "/a", "/b", "/c", "/y", "/z"], False),
    ],
)
def test_a_limit_keeps_the_first_pages_by_depth_and_url_and_says_so(crawl, flags, listed, stops):
    result = crawl(*flags)
    assert result.listed == listed
    assert (f"stopped early, at {flags[0]} {flags[1]}" in result.stdout) == stops
    assert any(row["reason"].endswith("limit") for row in result.rows.values()) == stops


def test_max_pages_spares_the_rest_of_a_large_site(site, crawl):
    site["*"] = page(*(f"/{n:03}" for n in range(500)))
    assert crawl("--max-pages", 20).listed[-1] == "/018"
    assert len(site.requests) < 30


def test_a_redirects_target_has_the_depth_of_its_link(site, crawl):
    site.update({"/": page("m", "z"), "/z": redirect("/a"), "*": page()})
    assert crawl("--max-pages", 2).listed == ["/", "/a"]


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_answers_has_no_bearing_on_the_result(site, crawl, tmp_path, seed):
    draw, pause = random.Random(seed), threading.Event()
    paths = [f"/{n}{end}" for n in range(15) for end in ("", "/")]
    answers = {"/": page(*draw.sample(paths, 6))}
    for path in paths:
        links = draw.sample(paths, 3)
        elsewhere = f'<link rel="canonical" href="{links[0]}">'
        answers[path] = draw.choice(
            [page(*links), page(*links), page(*links, head=elsewhere), redirect(links[0]), None]
        )
    site["*"] = lambda request: pause.wait(random.random() / 300) or answers[request.path]
    flags = ("--max-pages", 7) * (seed % 2)
    first = crawl("--concurrency", 1, *flags)
    published = snapshot(tmp_path / "public")
    assert crawl("--concurrency", 16, *flags).rows == first.rows
    assert snapshot(tmp_path / "public") == published


def test_redirect_loops_and_endless_chains_are_broken_links(site, crawl):
    site.update({"/": page("a", "1", "ok"), "/a": redirect("/b"), "/b": redirect("/a")})
    site.update({"/ok": page(), "*": lambda request: redirect(f"/{number(request) + 1}")})
    result = crawl()
    assert result.listed == ["/", "/ok"]
    assert "/a: it redirects in a loop (linked from /)" in result.stderr
    assert "/12: it takes over 10 redirects" in result.stderr


def test_an_endless_calendar_is_cut_off_and_named(site, crawl):
    def month(request):
        year, month = map(int, request.path.split("/")[2:])
        return page(f"/events/{year + month // 12}/{month % 12 + 1}")

    site.update({"/": page("/events/2026/5"), "*": month})
    result = crawl("--json")
    assert cut_off(result) == ["/events/*/*"]
    assert "cut off /events/*/* as endless" in result.stderr
    assert len(result.listed) == 102


def test_a_calendar_that_brings_a_year_at_a_time_is_cut_off_sooner(site, crawl):
    def year(request):
        days = (f"/calendar/{number(request)}/{day}" for day in range(30))
        return page(f"/calendar/{number(request) + 1}", *days)

    site["/"] = page("/calendar/2026")
    site["*"] = lambda request: page() if request.path.count("/") == 3 else year(request)
    result = crawl("--trap-limit", 200)
    assert "over 200 URLs differ only in their dates" in result.stderr
    assert len(result.listed) < 600


def test_a_counter_is_cut_off_and_its_pattern_serves_as_a_glob(site, crawl):
    site["*"] = lambda request: page(f"/list?page={number(request) + 1}", "/about")
    result = crawl("--json", "--trap-limit", 100)
    assert cut_off(result) == ["/list?page=*"]
    assert crawl("--exclude", cut_off(result)[0], "--force").listed == ["/", "/about"]


def test_filters_that_combine_without_end_are_cut_off(site, crawl):
    def shop(request):
        chosen = set(request.path.partition("?")[2].split("&")) - {""}
        return page(*("/shop?" + "&".join(sorted(chosen | {f"f={n}"})) for n in range(20)))

    site["*"] = shop
    result = crawl("--json", "--trap-limit", 100)
    assert cut_off(result) == ["/shop?*"]
    assert len(result.listed) < 400


def test_relative_links_on_a_server_that_answers_every_path_are_cut_off(site, crawl):
    site["*"] = page("a/", "b/", "c/")
    result = crawl("--json")
    assert sorted(cut_off(result)) == ["/a/**", "/b/**", "/c/**"]
    assert len(result.listed) < 50


def test_a_path_that_grows_by_the_same_folder_is_cut_off(site, crawl):
    site["*"] = lambda request: page(request.path + "more/")
    assert cut_off(crawl("--json")) == ["/more/**"]


def test_numbered_folders_in_every_order_are_no_trap(site, crawl):
    site.update({"/": page(*map("/".join, itertools.permutations("1234"))), "*": page()})
    assert len(crawl().listed) == 25


def test_a_url_too_long_for_a_sitemap_is_reported(site, crawl):
    site["*"] = page("/a", "/?q=" + "x" * 2_047)
    assert "its URL has over 2,047 characters (linked from /)" in crawl().stderr


def test_a_large_site_is_no_trap(site, crawl):
    products = [f"/item?id={n}&lang={lang}" for n in range(70) for lang in ("en", "de", "fr")]
    site.update({"/": page("/page/0", *products), "*": page()})
    slugs = map("".join, itertools.product("abcdefghijk", repeat=2))
    site.update({f"/page/{n}": page(f"/page/{n + 1}", f"/{slug}") for n, slug in enumerate(slugs)})
    result = crawl("--json", "--trap-limit", 100)
    assert cut_off(result) == []
    assert len(result.listed) == 1 + 210 + 122 + 121


def test_a_site_with_more_urls_than_a_crawl_holds_is_refused(site, crawl, monkeypatch):
    monkeypatch.setattr("sitemapsmith.commands.crawl.crawler.MAX_FOUND", 30)
    site["*"] = lambda request: page(*(f"/{2 * number(request) + n}" for n in (1, 2)))
    assert "--exclude" in crawl(exit_code=1).stderr
    assert "stopped early, after finding 30 URLs" in crawl("--force").stdout
