"""What a crawl may request, and what it sends there."""

import os
import re
import select
import shutil
import socket
import ssl
import subprocess
import sys
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sitemapsmith import EntryError
from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.commands.crawl.boundary import Boundary
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.web.client import Client
from tests.support import BASE, dates, locs, serving
from tests.web.server import Answer, answer, page, redirect, website


def test_nothing_outside_the_folder_is_requested_by_link_or_by_redirect(site, other_site, crawl):
    outside = ["/", "/docs-old/", "/docs/../x", "/docs/%2e%2e/y", other_site.url + "docs/"]
    outside += [site.url[:-1] + ".example.test/docs/", site.url[:-1] + "@example.test/docs/"]
    site["/docs/start.html"] = page(*outside, "up", "away", site.url.upper() + "docs/a")
    site.update({"/docs/up": redirect("/z"), "/docs/away": redirect(other_site.url), "*": page()})
    result = crawl(start=site.url + "docs/start.html")
    assert result.listed == ["/docs/a", "/docs/start.html"]
    assert all(path.startswith("/docs/") for path in site.paths[1:])
    assert not other_site.requests
    assert f"Submit {site.url}docs/sitemap.xml" in result.stdout


def test_a_folder_typed_without_its_slash_is_still_the_scope(site, crawl):
    site.update({"/docs": redirect("/docs/"), "/docs/": page("a", "/blog/"), "*": page()})
    result = crawl(start=site.url + "docs")
    assert result.listed == ["/docs/", "/docs/a"]
    assert result.entries["/docs/"]["priority"] == "1.0"


def test_a_home_page_that_redirects_to_a_language_keeps_the_whole_site(site, crawl):
    site.update({"/": redirect("/en"), "/en": redirect("/en/"), "*": page("/de/")})
    assert crawl().listed == ["/de/", "/en/"]


def test_a_folder_is_the_same_whatever_the_case_of_its_escapes(site, crawl):
    site["*"] = page("/caf%c3%a9/a")
    assert crawl(start=site.url + "café/").listed == ["/caf%C3%A9/", "/caf%C3%A9/a"]


@pytest.mark.parametrize(("old", "new"), [("a.test", "www.a.test"), ("www.a.test", "a.test")])
def test_a_redirect_to_or_from_www_is_adopted_with_its_own_robots_txt(site, crawl, old, new):
    old, site.url = (site.url.replace("127.0.0.1", host) for host in (old, new))

    def on_new_host(reply, otherwise):
        return lambda request: reply if f"//{request.headers['Host']}/" in site.url else otherwise

    site["/robots.txt"] = on_new_host(answer("User-agent: *\nDisallow: /b"), None)
    site["*"] = on_new_host(page(old + "a", "/b"), redirect(site.url))
    result = crawl("--auth", "user:secret", start=old)
    assert result.listed == ["/", "/a"]
    assert f"{old} redirects to /, so the crawl covers /" in result.stderr
    assert ["Authorization" in r.headers for r in site.requests] == [True] * 2 + [False] * 3


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("the certificate is made by the openssl program, which is not installed")
    path = tmp_path_factory.mktemp("tls") / "loopback.pem"
    request = (
        "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 "
        "-subj /CN=loopback -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*request.split(), "-keyout", path, "-out", path], check=True)
    return path


@pytest.fixture
def secure_site(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with website(context) as site:
        site["*"] = page("/a")
        yield site


def test_an_untrusted_certificate_is_refused(secure_site, crawl):
    assert "certificate is not trusted" in crawl(start=secure_site.url, exit_code=1).stderr
    assert not secure_site.requests


def test_a_redirect_to_https_is_adopted(site, secure_site, certificate, tmp_path):
    site["/"] = redirect(secure_site.url)
    # A process of its own, since aiohttp reads the trusted certificates when it is imported.
    subprocess.run(
        [sys.executable, "-m", "sitemapsmith", "crawl", site.url, "-o", tmp_path],
        env=os.environ | {"SSL_CERT_FILE": str(certificate)},
        check=True,
    )
    assert locs(tmp_path / "sitemap.xml") == [secure_site.url, secure_site.url + "a"]


def test_https_goes_through_a_proxys_tunnel_with_odd_headers_and_all(
    secure_site, certificate, tmp_path
):
    secure_site["/a"] = Answer("<p>A", headers={"X Powered By": "PHP"})
    tunnels = []

    class Proxy(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            tunnels.append(self.path)
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            address = "127.0.0.1", urlsplit(secure_site.url).port
            with socket.create_connection(address) as server, suppress(OSError):
                other = {server: self.connection, self.connection: server}
                while data := (source := select.select(other, [], [])[0][0]).recv(65_536):
                    other[source].sendall(data)

    with serving(Proxy) as proxy:
        subprocess.run(
            [sys.executable, "-m", "sitemapsmith", "crawl", secure_site.url, "-o", tmp_path],
            env=os.environ | {"SSL_CERT_FILE": str(certificate), "https_proxy": proxy},
            check=True,
        )
    assert locs(tmp_path / "sitemap.xml") == [secure_site.url, secure_site.url + "a"]
    assert set(tunnels) == {urlsplit(secure_site.url).netloc}


def test_credentials_go_to_the_site_alone(site, other_site, crawl):
    site.update({"/robots.txt": redirect(other_site.url + "robots.txt"), "*": page("/a")})
    result = crawl("--auth", "user:pass:word", "--header", "X-Token: secret", "-v")
    for request in site.requests:
        assert request.headers["Authorization"] == "Basic dXNlcjpwYXNzOndvcmQ="
        assert request.headers["X-Token"] == "secret"
    (request,) = other_site.requests
    assert not {"Authorization", "X-Token"} & set(request.headers)
    assert "secret" not in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("query", "flags"),
    [
        ("", ["--header", "X-Token: Tok+en/123"]),
        ("", ["--header", "Cookie: theme=dark; sessionid=Tok+en/123"]),
        ("", ["--auth", "user:Tok+en/123"]),
        ("?token=Tok%2Ben%2F123", []),
    ],
)
def test_a_secret_that_the_site_repeats_is_saved_and_shown_nowhere(
    site, crawl, tmp_path, caplog, monkeypatch, query, flags
):
    monkeypatch.setattr("sitemapsmith.masking._secrets", frozenset())
    secret = "Tok%2Ben%2F123"
    links = ("/", "/a", f"/me?t={secret}", "/Tok+en/123/", f"/gone?t={secret}", "/moved")
    site["*"] = page(*links, text=f'<img src="/i.png?t={secret}"><img src="/j.png">')
    site["/moved"] = redirect(f"/a?t={secret}")
    site[f"/gone?t={secret}"] = answer(status=404)
    files = ("--cache", tmp_path / "cache.db", "--track", tmp_path / "track.txt")
    result = crawl(*flags, *files, "--images", "-v", "--json", start=site.url + query)
    assert result.listed == ["/", "/a"]
    assert "holds a secret" in result.stderr
    saved = b"".join(path.read_bytes() for path in tmp_path.rglob("*.*")).decode("latin-1")
    assert "j.png" in saved
    assert not re.search("Tok(%2B|.)en", saved + result.stdout + result.stderr + caplog.text)


def test_a_staging_site_that_links_to_production_is_listed_as_production(
    site, other_site, crawl, tmp_path
):
    live = other_site.url + "manual/"
    site["/preview/"] = page(live + "a", "moved", head=f'<link rel="canonical" href="{live}">')
    site["/preview/a"] = page()
    site["/preview/moved"] = redirect(live + "moved")
    result = crawl("--rewrite-to", live, start=site.url + "preview/")
    assert result.listed == [live, live + "a"]
    assert result.classes["/preview/moved"] == "redirect"
    assert list(dates(tmp_path / "public" / "sitemap.xml")) == [live + "sitemap-0.xml"]
    assert not other_site.requests


def test_an_owner_can_override_robots_txt(site, crawl):
    site.update({"/robots.txt": answer("User-agent: *\nDisallow: /"), "*": page("/a")})
    assert crawl("--ignore-robots").listed == ["/", "/a"]


def test_crawl_delay_spaces_the_requests(site, crawl):
    site["/robots.txt"] = answer("User-agent: *\nCrawl-delay: 0.05")
    site["*"] = page("/a", "/b", "/c", "/d")
    assert "asks for 0.05 s between requests" in crawl().stderr
    assert site.requests[-1].time - site.requests[0].time >= 0.2


def test_a_crawl_delay_that_would_never_end_is_refused(site, crawl):
    site["/robots.txt"] = answer("User-agent: *\nCrawl-delay: 86400")
    assert "the limit is 120 s" in crawl(exit_code=1).stderr


PIECES = st.sampled_from([*"a/.?#: \\\té", "../", "//", "%2e", "http:", "https://", "x=1"])


@given(
    st.lists(st.lists(PIECES, max_size=5).map("".join), max_size=30),
    st.lists(st.sampled_from(["", "a", "a/", "a/b?x=/y", "a//b/", "a/b/c/"]), min_size=2),
)
@example(["a #x", "../../../a", "../../x/../a"], ["a/b/c/", "a/"])
def test_remembering_references_never_changes_what_they_mean(references, pages):
    boundary = Boundary(BASE, Client(BASE), CrawlSettings())
    for path in pages:
        for reference in references:
            try:
                expected = [boundary.as_crawled(normalise(reference, BASE + path))]
            except EntryError:
                expected = []
            assert list(boundary.resolve([reference], BASE + path)) == expected
