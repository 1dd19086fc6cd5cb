import asyncio
import gzip
import io
import itertools
import socket
import threading
import time
from urllib.parse import urlsplit

import brotli
import pytest

from sitemapsmith import ConfigError
from sitemapsmith.web.client import Client, for_each, run, same_site
from tests.web.server import Answer, answer, page, redirect


def ask(site, method, path="", *arguments, options=None, **keywords):
    async def job():
        async with Client(site.url, **options or {}) as client:
            return await getattr(client, method)(site.url + path, *arguments, **keywords)

    return run(job())


def get_all(site, paths, **options):
    responses = []

    async def job():
        async def get(path):
            responses.append(await client.get(site.url + path))

        async with Client(site.url, **options) as client:
            await for_each(paths, get, at_once=20)

    run(job())
    return responses


def test_it_says_who_it_is_and_keeps_no_cookies(site):
    site.url = site.url.replace("127.0.0.1", "site.test")
    site["*"] = page(set_cookie="visitor=1")
    get_all(site, "ab", concurrency=1)
    assert site.requests[1].headers["User-Agent"].startswith("Sitemapsmith/")
    assert "Cookie" not in site.requests[1].headers


def test_a_url_is_requested_exactly_as_it_is_spelled(site):
    ask(site, "get", "a%2fb/%7E?q=a+b%26c")
    assert site.paths == ["/a%2fb/%7E?q=a+b%26c"]


def test_so_many_requests_run_at_once_and_no_more(site):
    together, running, counts = threading.Barrier(3), set(), []

    def meet(request):
        running.add(request.path)
        counts.append(len(running))
        together.wait(timeout=30)
        running.remove(request.path)
        return page()

    site["*"] = meet
    assert all(response.ok for response in get_all(site, "abcdefghi", concurrency=3, retries=0))
    assert max(counts) == 3


def test_the_rate_holds_across_connections(site):
    before = time.monotonic()
    get_all(site, "abcdef", rate=50)
    assert site.requests[-1].time - before >= 5 / 50


@pytest.mark.parametrize(("status", "tries"), [(500, 3), (429, 3), (408, 3), (404, 1), (501, 1)])
def test_only_passing_trouble_is_retried_and_only_so_often(site, status, tries):
    site["/"] = answer(status=status)
    assert ask(site, "get", options={"retries": 2}).status == status
    assert len(site.requests) == tries


def test_a_body_that_is_cut_short_is_fetched_again_from_its_start(site):
    site["/"] = [answer([b"half"], content_length=100), answer("whole")]
    assert ask(site, "get").body == b"whole"


@pytest.mark.parametrize(
    "headers",
    [
        {"retry_after": "1"},
        {"retry_after": "Fri, 01 May 2026 12:00:01 GMT", "date": "Fri, 01 May 2026 12:00:00 GMT"},
    ],
)
def test_retry_after_holds_back_other_urls_too(site, headers):
    site["/a"] = answer(status=429, **headers)
    get_all(site, "ab", concurrency=1, retries=0)
    assert site.requests[1].time - site.requests[0].time >= 1


def test_a_server_that_wants_an_hour_is_left_alone(site):
    site["*"] = answer(status=503, retry_after=3600)
    responses = get_all(site, "abc", concurrency=1)
    assert site.paths == ["/a"]
    assert all(response.failed and "3,600 s" in response.outcome for response in responses)


def test_a_body_that_trickles_for_ever_times_out(site):
    never = threading.Event()
    site["/"] = answer(b"." for _ in itertools.count() if not never.wait(0.01))
    assert (
        ask(site, "get", options={"timeout": 0.1, "retries": 0}).outcome == "timed out after 0.1 s"
    )


def drip(chunk, times):
    never = threading.Event()
    return answer(chunk for _ in range(times) if not never.wait(0.02))


def test_a_download_that_drips_ends_at_the_time_out(site):
    site["/"] = drip(b"." * 10, 100)  # which would take only 10 time-outs
    options = {"timeout": 0.2, "retries": 0}
    response = ask(site, "download", "", io.BytesIO(), options=options, max_bytes=10**6)
    assert response.outcome.startswith("timed out after 0.2 s")


def test_a_large_download_outlasts_the_time_out_while_it_keeps_the_rate(site):
    site["/"] = drip(b"." * 100_000, 60)
    file, options = io.BytesIO(), {"timeout": 1, "retries": 0}
    assert ask(site, "download", "", file, options=options, max_bytes=10**7).ok
    assert len(file.read()) == 6_000_000


def test_a_fast_start_does_not_pay_for_a_long_silence(site):
    over = threading.Event()
    site["/"] = answer(bytes(2_000_000) for first in (True, False) if first or not over.wait(20))
    options = {"timeout": 0.2, "retries": 0}
    assert ask(site, "download", "", io.BytesIO(), options=options, max_bytes=10**7).failed
    over.set()


def test_brotli_is_read_within_the_size_limit(site):
    site["/"] = answer(brotli.compress(bytes(5_000_000), quality=1), content_encoding="br")
    assert ask(site, "get").body == bytes(5_000_000)
    assert ask(site, "get", max_bytes=100_000).too_large


@pytest.mark.parametrize(
    "odd",
    [
        {"Set-Cookie": [f"c{n}=1" for n in range(1_000)]},
        {"Content-Security-Policy": "a" * 100_000},
        {"X Powered By": "PHP"},
        {"X-(Id)": "1", "": "nameless", "Größe": "1"},
        {"X-Note": "one\r\n two\r\nno colon here"},
    ],
    ids=["many", "long", "spaces", "names", "lines"],
)
def test_headers_that_a_browser_puts_up_with_break_no_page(site, odd):
    site["*"] = Answer("body", 200, {**odd, "X-Robots-Tag ": "noindex"})
    for response in get_all(site, "ab", concurrency=1):  # the second reuses the connection
        assert (response.status, response.body, response.robots_tags) == (200, b"body", ["noindex"])


def test_early_hints_are_passed_over(site):
    final = b"HTTP/1.1 200 OK\r\nBad Name: 1\r\nContent-Length: 2\r\n\r\nhi"
    site["/"] = answer([bytes([byte]) for byte in final], 103, link="</s.css>; rel=preload")
    assert ask(site, "get").body == b"hi"


def test_headers_without_end_are_refused(site):
    site["/"] = answer(x_filler=["a" * 1_000] * 1_000)
    assert "headers" in ask(site, "get", options={"retries": 0}).outcome


def test_a_refused_connection_is_an_outcome_and_not_an_exception(site):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        site.url = f"http://127.0.0.1:{silent.getsockname()[1]}/"
        assert ask(site, "get").outcome.startswith("cannot connect to 127.0.0.1:")


def test_the_size_limit_counts_decompressed_bytes(site):
    site["/"] = answer(gzip.compress(bytes(5_000_000)), content_encoding="gzip")
    response = ask(site, "get", max_bytes=100_000)
    assert (response.too_large, len(response.body)) == (True, 100_000)


def test_a_body_of_exactly_the_limit_is_whole(site):
    site["/"] = answer("12345")
    assert not ask(site, "get", max_bytes=5).too_large


def test_a_download_follows_the_sites_redirects(site):
    site.update({"/": answer("moved", 302, location="/file"), "/file": answer("content")})
    file = io.BytesIO()
    assert ask(site, "download", "", file, max_bytes=100).url == site.url + "file"
    assert file.read() == b"content"


def test_a_download_neither_leaves_the_site_nor_loops(site, other_site):
    site.update({"/away": redirect(other_site.url), "/loop": redirect("/loop")})
    assert "another site" in ask(site, "download", "away", io.BytesIO(), max_bytes=1).outcome
    assert "10 other redirects" in ask(site, "download", "loop", io.BytesIO(), max_bytes=1).outcome
    assert not other_site.requests


def test_a_host_name_that_dns_cannot_hold_is_an_outcome(site):
    site.url = site.url.replace("127.0.0.1", "a..test")
    assert "malformed" in ask(site, "get").outcome


@pytest.mark.parametrize("scheme", ["http://", ""])
def test_the_systems_proxy_is_used(site, other_site, monkeypatch, scheme):
    monkeypatch.setenv("http_proxy", other_site.url.replace("http://", scheme))
    ask(site, "get", "a")
    assert (site.paths, other_site.paths) == ([], [site.url + "a"])


@pytest.mark.parametrize(
    ("target", "same"),
    [
        ("http://example.com/a", True),
        ("https://www.example.com/", True),
        ("http://example.com:8080/", False),
        ("http://blog.example.com/", False),
        ("http://example.com.example.org/", False),
    ],
)
def test_a_site_is_its_origin_give_or_take_https_and_www(target, same):
    assert same_site("http://example.com/", target) == same


def test_a_site_does_not_go_back_from_https():
    assert not same_site("https://example.com/", "http://example.com/")


@pytest.mark.parametrize(
    ("link", "canonical"),
    [
        ('</a>; rel="canonical"', "a"),
        ("</s.css>; rel=preload, </a,b>; REL=Canonical", "a,b"),
        (['</x>; rel="next"; title="a, b"', '</a>; rel="alternate canonical"'], "a"),
        ("</caf\xe9>; rel=canonical", "caf%E9"),
        ("<http://[>; rel=canonical", None),
        ('</canonical>; rel="alternate"; title="canonical"', None),
    ],
)
def test_the_canonical_url_is_read_from_link_headers(site, link, canonical):
    site["/"] = answer(link=link)
    assert ask(site, "get").canonical == (canonical and site.url + canonical)


def test_plain_code_can_make_requests_inside_a_running_loop(site):
    async def notebook_cell():
        return ask(site, "get").status

    assert asyncio.run(notebook_cell()) == 404


@pytest.mark.parametrize(
    "options",
    [
        {"concurrency": 0},
        {"rate": 0},
        {"timeout": float("nan")},
        {"auth": "secret"},
        {"headers": ["secret"]},
        {"headers": {"X-Token": "secret\r\nHost: example.org"}},
    ],
)
def test_a_wrong_option_is_refused_without_showing_a_secret(options):
    with pytest.raises(ConfigError) as error:
        Client("https://example.com/", **options)
    assert "secret" not in str(error.value)


@pytest.mark.parametrize(
    ("elsewhere", "is_trusted"),
    [
        ("http://site.test:{port}/page", True),
        ("http://www.site.test:{port}/", False),
        ("http://site.test.example:{port}/", False),
        ("http://other.test:{port}/?http://site.test:{port}/", False),
        ("http://site.test:{other_port}/", False),
    ],
)
def test_credentials_go_only_to_the_sites_own_origin(site, other_site, elsewhere, is_trusted):
    port, other_port = (urlsplit(each.url).port for each in (site, other_site))
    target = elsewhere.format(port=port, other_port=other_port)
    site["/robots.txt"] = [redirect(target), answer()]
    options = {"auth": "user:pässword", "headers": {"X-Token": "t"}}

    async def job():
        async with Client(f"http://site.test:{port}/", **options) as client:
            await client.robots(client.origin)  # by a redirect
            await client.get(target)

    run(job())
    credentials = ("Basic dXNlcjpww6Rzc3dvcmQ=", "t")
    requests = site.requests + other_site.requests
    sent = [(request.headers["Authorization"], request.headers["X-Token"]) for request in requests]
    assert sent == [credentials, *2 * [credentials if is_trusted else (None, None)]]


def test_credentials_may_go_from_http_to_https_but_not_back():
    assert Client("http://example.com/").trusts("https://example.com/")
    assert not Client("https://example.com/").trusts("http://example.com/")
