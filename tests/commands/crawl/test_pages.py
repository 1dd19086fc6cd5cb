"""Which URLs are listed, and what the sitemap says of each."""

import gzip
import itertools
import json
from email.utils import formatdate

import pytest

from tests.support import parse
from tests.web.server import answer, page, redirect

NOINDEX = '<meta name="robots" content="noindex">'
MAY_DAY = "Fri, 01 May 2026 12:00:00 GMT"


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def test_every_url_found_has_a_class_a_referrer_and_a_reason(site, other_site, crawl):
    links = ("a", "a.pdf", "a.zip", "old", "copy", "hidden", "private", "gone", other_site.url)
    site.update(
        {
            "/robots.txt": answer("User-agent: *\nDisallow: /private"),
            "/": page(*links, "mailto:a@example.com", "javascript:go()", text='<img src="i.png">'),
            "/a": page("/"),
            "/a.pdf": answer("%PDF", content_type="application/pdf"),
            "/a.zip": answer("PK", content_type="application/zip"),
            "/old": redirect("/a"),
            "/copy": page(head=canonical("/a")),
            "/hidden": page(head=NOINDEX),
        }
    )
    result = crawl("--json")
    assert result.listed == ["/", "/a"]
    assert result.classes == {
        "/": "page",
        "/a": "page",
        "/a.pdf": "document",
        "/a.zip": "asset",
        "/i.png": "asset",
        "/old": "redirect",
        "/copy": "duplicate",
        "/hidden": "noindex",
        "/private": "blocked",
        "/gone": "broken",
        other_site.url: "external",
    }
    assert list(result.rows["/gone"].values()) == [
        "/gone",
        "broken",
        "no",
        "404",
        "1",
        "/",
        "404 Not Found",
    ]
    assert all(row["reason"] for row in result.rows.values())
    assert "/gone: 404 Not Found (linked from /)" in result.stderr
    summary = json.loads(result.stdout)
    assert summary["classes"]["asset"] == 2
    assert [(link["url"], link["referrer"]) for link in summary["broken"]] == [
        (site.url + "gone", site.url)
    ]
    assert len(site.paths) == len(set(site.paths))
    assert "/private" not in site.paths


def test_the_inventory_holds_no_formula_whatever_the_separator(site, crawl, tmp_path):
    site["/"] = page("=1+1", "/a;=cmd()", "/b,@c")
    crawl()
    text = (tmp_path / "inventory.csv").read_text()
    assert "/a;'=cmd()" in text
    assert '"' + site.url + 'b,@c"' in text
    assert all(line.lstrip('"').startswith("http") for line in text.splitlines()[1:])


@pytest.mark.parametrize(
    ("target", "kind"),
    [
        (page(x_robots_tag="noindex"), "noindex"),
        (page(x_robots_tag=["noarchive", "Googlebot: nofollow, NOINDEX"]), "noindex"),
        (page(x_robots_tag="unavailable_after: 25 Jun 2090 15:00:00 GMT, none"), "noindex"),
        (page(x_robots_tag="otherbot: nofollow, noindex"), "page"),
        (page(x_robots_tag="max-image-preview: none"), "page"),
        (page(link='</>; rel="canonical"'), "duplicate"),
        (page(head=canonical("/a?utm_source=feed#top")), "page"),
        (page(head='<meta http-equiv="refresh" content="0; url=/">'), "redirect"),
        (page(content_type="application/xhtml+xml"), "page"),
        (answer("<p>A server that names no type"), "page"),
        (answer(content_type="text/html"), "blocked"),
        (answer(status=301), "broken"),
    ],
)
def test_headers_and_tags_decide_a_pages_class(site, crawl, target, kind):
    site.update({"/": page("a"), "/a": target})
    result = crawl()
    assert result.classes["/a"] == kind
    assert ("/a" in result.listed) == (kind == "page")


@pytest.mark.parametrize(
    "way",
    [
        page("/b", head=NOINDEX),
        page("/b", head=canonical("/")),
        page(head=canonical("/b")),
        page(head='<meta http-equiv="refresh" content="0; url=/b">'),
        redirect("/b", 307),
    ],
)
def test_a_page_that_is_not_listed_still_leads_on(site, crawl, way):
    site.update({"/": page("a"), "/a": way, "/b": page()})
    assert crawl().listed == ["/", "/b"]


@pytest.mark.parametrize(
    "home",
    [
        page(text='<a rel="ugc NoFollow" href="/a">'),
        page("/a", head='<meta name="robots" content="nofollow">'),
        page("/a", x_robots_tag="nofollow"),
    ],
)
def test_nofollow_links_are_not_followed(site, crawl, home):
    site.update({"/": home, "/a": page()})
    assert "nofollow" in crawl().rows["/a"]["reason"]
    assert "/a" not in site.paths


def test_one_ordinary_link_outweighs_a_nofollow_one(site, crawl):
    site.update({"/": page("b", text='<a rel="nofollow" href="a">'), "/b": page("a"), "/a": page()})
    row = crawl().rows["/a"]
    assert (row["listed"], row["depth"], row["referrer"]) == ("yes", "2", "/b")


def test_links_are_relative_to_the_base_tag(site, crawl):
    site.update({"/": page("a", head='<base href="/docs/">'), "/docs/a": page()})
    assert crawl().listed == ["/", "/docs/a"]


def test_fragments_and_tracking_go_and_real_parameters_stay(site, crawl):
    links = ("a#x", "a?", "a?utm_source=x&amp;fbclid=y", "a;jsessionid=1", "a?id=2&gclid=z&q=a+b")
    site.update({"/": page(*links, "a?outm_source=1"), "*": page()})
    site["/a"] = page(text="another text")
    assert crawl().listed == ["/", "/a", "/a?id=2&q=a+b", "/a?outm_source=1"]


@pytest.mark.parametrize(
    ("twins", "kept"),
    [
        (["/a", "/a/", "/a/index.html"], "/a/"),
        (["/a/index.php", "/a"], "/a"),
        (["/caf%c3%a9", "/café"], "/caf%C3%A9"),
        (["/a?y=2&x=1", "/a?x=1&y=2"], "/a?x=1&y=2"),
    ],
)
def test_twins_with_the_same_content_are_listed_once(site, crawl, twins, kept):
    site.update(dict.fromkeys(("/", "/index.html"), page("/index.html", *twins)))
    site["*"] = page(text="the same", signed=False)
    result = crawl()
    assert result.listed == ["/", kept]
    assert list(result.classes.values()).count("duplicate") == len(twins)


def test_twins_that_differ_only_in_a_token_are_the_same(site, crawl):
    tokens = itertools.count()
    site["/"] = page("/a", "/a/")
    site["*"] = lambda _: page(head=f'<meta name="csrf" content="{next(tokens)}">', text="same")
    assert crawl().listed == ["/", "/a/"]


def with_token(*links, head="", text):
    tokens = itertools.count()
    meta = '<meta name="csrf" content="{}">'
    return lambda _: page(*links, head=head + meta.format(next(tokens)), text=text, signed=False)


def test_a_parameter_that_changes_nothing_makes_no_page(site, crawl):
    """The shorter URL may be found before the longer one, with it, or after it."""
    links = ("/?sort=price", "/p/2?add-to-cart=2", "/?p=7", "/?p=7&reply=1", "/?p=8")
    home, product = with_token(*links, text="home"), with_token("/p/2", text="a mug")
    site.update(dict.fromkeys(("/", "/?sort=price"), home))
    site.update(dict.fromkeys(("/p/2", "/p/2?add-to-cart=2"), product))
    site.update(dict.fromkeys(("/?p=7", "/?p=7&reply=1"), with_token(text="a post")))
    site["/?p=8"] = with_token(text="another post")
    result = crawl()
    assert result.listed == ["/", "/?p=7", "/?p=8", "/p/2"]
    assert result.rows["/p/2?add-to-cart=2"]["reason"] == "it is the same page as /p/2"
    assert sorted(site.paths) == sorted(["/robots.txt", *links, *["/", "/p/2"] * 2])


def test_the_same_text_is_not_enough_for_another_value_picture_or_region(site, crawl):
    links = ["/album", "/album?photo=2", "/app?id=1", "/app?id=2", "/shop", "/shop?region=gb"]
    hreflang = '<link rel=alternate hreflang=en-gb href="/shop?region=gb">'
    site["/"] = page(*links)
    site.update({url: with_token(text=f"<img src={len(url)}.png>") for url in links[:2]})
    site.update(dict.fromkeys(links[2:4], with_token(text="Loading")))
    site.update(dict.fromkeys(links[4:], with_token(head=hreflang, text="Shop")))
    assert crawl().listed == ["/", *links]


def test_twins_with_different_content_are_both_listed(site, crawl):
    site.update({"/": page("/a", "/a/"), "/a": page(text="one"), "/a/": page(text="other")})
    assert crawl().listed == ["/", "/a", "/a/"]


@pytest.mark.parametrize("home", ["/", "/index.html"])
def test_a_host_that_answers_unknown_paths_with_its_home_page_adds_no_page(site, crawl, home):
    site.update({"/a": page("/gone", "/0/"), "*": page("/a", "/b", signed=False)})
    result = crawl(start=site.url + home[1:])
    assert result.listed == sorted([home, "/a"])
    assert result.rows["/gone"]["reason"] == f"it has the same bytes as {home}"
    assert "left out 3 URLs with the same bytes as another, such as /b" in result.stderr


def test_a_copy_is_still_one_after_its_original_gave_way_to_a_twin(site, crawl):
    site.update({"/": page("/a", "/more"), "/more": page("/a/", "/c"), "*": page(signed=False)})
    assert crawl().listed == ["/", "/a/", "/more"]


def test_pages_for_two_regions_may_have_the_same_bytes(site, crawl):
    head = "".join(f'<link rel=alternate hreflang=en-{r} href="/{r}/">' for r in ("gb", "us"))
    site.update({"/": page("/gb/", "/gone"), "*": page(head=head, signed=False)})
    assert crawl().listed == ["/", "/gb/", "/us/"]


def test_a_page_whose_canonical_url_redirects_back_to_it_is_listed(site, crawl):
    site.update({"/": page("/a/"), "/a/": page(head=canonical("/a")), "/a": redirect("/a/")})
    result = crawl()
    assert result.listed == ["/", "/a/"]
    assert result.classes["/a"] == "redirect"


def test_a_page_lost_to_a_broken_canonical_url_is_reported(site, crawl):
    site.update({"/": page("/a", "/b"), "/a": page(head=canonical("/typo")), "/b": page()})
    assert "/a is left out for its canonical URL, /typo: 404" in crawl().stderr


@pytest.mark.parametrize(
    ("charset", "word", "path"),
    [("GBK", "中文", "/%E4%B8%AD%E6%96%87"), ("Shift_JIS", "表示", "/%E8%A1%A8%E7%A4%BA")],
)
@pytest.mark.parametrize("named_by", ["header", "page"])
def test_a_legacy_charset_is_heeded(site, crawl, charset, word, path, named_by):
    head, media_type = f'<meta charset="{charset}">', "text/html"
    if named_by == "header":
        head, media_type = "", f"text/html; charset={charset}"
    site["/"] = answer(page(word, head=head).body.encode(charset), content_type=media_type)
    site[path] = page()
    assert crawl().listed == ["/", path]


def test_an_excluded_url_is_neither_requested_nor_listed(site, crawl):
    site.update({"/": page("/tags/a", "/a?sort=up", "/b"), "*": page()})
    assert crawl("--exclude", "tags/", "--exclude", "*sort=*").listed == ["/", "/b"]
    assert site.paths == ["/robots.txt", "/", "/b"]


def test_documents_are_listed_on_request_with_their_headers_heeded(site, crawl):
    pdf = {"content_type": "application/pdf", "last_modified": MAY_DAY}
    site["/"] = page("a.pdf", "download?id=1", "secret.pdf")
    site["*"] = answer("%PDF", **pdf)
    site["/secret.pdf"] = answer("%PDF", x_robots_tag="noindex", **pdf)
    result = crawl("--documents")
    assert result.listed == ["/", "/a.pdf", "/download?id=1"]
    assert result.entries["/a.pdf"]["lastmod"] == "2026-05-01T12:00:00Z"


def test_the_bodies_of_assets_are_not_downloaded(site, crawl):
    site["/"] = page("film.mp4", "stream", text='<img src="a.png"><script src="a.js"></script>')
    site["*"] = answer(itertools.repeat(bytes(1_000)), content_type="video/mp4")
    assert crawl().classes["/stream"] == "asset"
    asked = sorted((request.path, request.method) for request in site.requests[2:])
    assert asked == [("/film.mp4", "HEAD"), ("/stream", "GET")]


def test_a_page_with_a_files_name_is_still_a_page(site, crawl):
    site.update({"/": page("chart.js"), "/chart.js": page("more"), "/more": page()})
    assert crawl().listed == ["/", "/chart.js", "/more"]


def test_a_page_past_the_size_limit_is_reported_and_not_listed(site, crawl):
    bomb = gzip.compress(bytes(2**20)) * 16
    site["/"] = page("big")
    site["/big"] = answer(bomb, content_type="text/html", content_encoding="gzip")
    result = crawl()
    assert result.listed == ["/"]
    assert "/big: it is over 15 MiB once decompressed" in result.stderr


def test_lastmod_is_the_pages_word_then_a_true_header_then_nothing(site, crawl):
    modified = '<meta property="article:modified_time" content="2026-02-03T04:05:06+01:00">'
    published = '<script type="application/ld+json">{"datePublished": "2025-01-02"}</script>'
    answers = {
        "/said": page(head=modified + published, last_modified=MAY_DAY),
        "/published": page(head=published, last_modified=MAY_DAY),
        "/header": page(last_modified=MAY_DAY, date="Fri, 01 May 2026 12:01:00 GMT"),
        "/offset": page(last_modified="Fri, 01 May 2020 12:00:00 +0200"),
        "/no-clock": page(last_modified=MAY_DAY, date="Mon, 01 Jan 0001 00:00:00 GMT"),
        "/echo": lambda _: page(last_modified=formatdate(usegmt=True)),
        "/echo-of-a-wrong-clock": page(last_modified=MAY_DAY, date=MAY_DAY),
        "/echo-in-a-cache": page(
            last_modified=MAY_DAY, date="Fri, 01 May 2026 13:00:00 GMT", age=3600
        ),
        "/future": page(last_modified="Fri, 01 May 2099 12:00:00 GMT"),
        "/scheduled": page(head=modified.replace("2026", "2999")),
        "/epoch": page(last_modified="Thu, 01 Jan 1970 00:00:01 GMT"),
        "/zero": page(last_modified="Mon, 01 Jan 0001 00:00:00 GMT"),
        "/nonsense": page(last_modified="yesterday"),
    }
    site.update({"/": page(*answers), **answers})
    entries = crawl().entries
    assert len(entries) == 1 + len(answers)
    assert {url: entry["lastmod"] for url, entry in entries.items() if "lastmod" in entry} == {
        "/said": "2026-02-03T04:05:06+01:00",
        "/published": "2025-01-02",
        "/header": "2026-05-01T12:00:00Z",
        "/offset": "2020-05-01T12:00:00+02:00",
    }


def test_date_sources_and_date_only_work_as_for_a_built_site(site, crawl):
    published = '<meta property="article:published_time" content="2025-01-02T03:04:05Z">'
    site.update({"/": page("a", head=published, last_modified=MAY_DAY), "/a": page()})
    assert crawl("--date-only").entries["/"]["lastmod"] == "2025-01-02"
    assert crawl("--date-sources", "mtime").entries["/"]["lastmod"] == "2026-05-01T12:00:00Z"
    assert "lastmod" not in crawl("--date-sources", "meta").entries["/"]


def test_a_rule_outranks_the_priority_by_path(site, crawl, tmp_path):
    site.update({"/": page("blog/a"), "/blog/a": page()})
    result = crawl("--rule", "blog/", "priority=0.3", "--rule", "blog/", "section=blog")
    assert {url: e["priority"] for url, e in result.entries.items()} == {
        "/": "1.0",
        "/blog/a": "0.3",
    }
    assert (tmp_path / "public" / "sitemap-blog-0.xml").exists()


def test_dates_that_are_all_one_uploads_are_left_out(site, crawl):
    site["*"] = page(*(f"/{n}" for n in range(10)), last_modified=MAY_DAY)
    result = crawl()
    assert not any("lastmod" in entry for entry in result.entries.values())
    assert "--track" in result.stderr


def test_priority_goes_by_path_unless_it_is_turned_off(site, crawl):
    expected = {
        "/": "1.0",
        "/?p=7": "0.6",
        "/a.html": "0.6",
        "/a/": "0.8",
        "/a/b": "0.6",
        "/a/c/": "0.4",
        "/a/c/d": "0.4",
        "/b/index.html": "0.8",
    }
    site.update({"/": page(*expected), "*": page()})
    assert {url: entry["priority"] for url, entry in crawl().entries.items()} == expected
    assert {entry["priority"] for entry in crawl("--priority", "0.5").entries.values()} == {"0.5"}
    plain = crawl("--no-priority", "--changefreq", "daily").entries["/a/"]
    assert plain == {"loc": site.url + "a/", "changefreq": "daily"}


def test_translations_and_images_are_listed_at_the_production_address(site, crawl, tmp_path):
    head = (
        '<link rel="alternate" hreflang="en" href="/">'
        '<link rel="alternate" hreflang="de" href="https://example.com/de/">'
        '<link rel="alternate" hreflang="fr" href="/missing/">'
    )
    site.update({"/": page(head=head, text='<img src="a.png">'), "/de/": page(head=head)})
    crawl("--images", "--rewrite-to", "https://example.com")
    home, german = parse(tmp_path / "public" / "sitemap-0.xml").iterchildren("{*}url")
    for entry in home, german:
        assert {link.get("hreflang"): link.get("href") for link in entry.iter("{*}link")} == {
            "en": "https://example.com/",
            "de": "https://example.com/de/",
            "x-default": "https://example.com/",
        }
    assert home.findtext("{*}image/{*}loc") == "https://example.com/a.png"


def test_urls_that_the_writer_would_refuse_are_left_out(site, crawl):
    signed = "?X-Amz-Expires=60&X-Amz-Signature=abc"
    site["*"] = page("/a", f"/b{signed}", f"{site.url}/c", text=f'<img src="/i.png{signed}">')
    assert crawl("--images").listed == ["/", "/a"]


def test_a_document_is_found_on_a_server_that_refuses_head(site, crawl):
    pdf = answer("%PDF", content_type="application/pdf")
    site["/"] = page("a.pdf")
    site["/a.pdf"] = lambda request: answer(status=405) if request.method == "HEAD" else pdf
    assert crawl("--documents").listed == ["/", "/a.pdf"]
