"""A site that JavaScript builds, in a real Chromium. Its pages load only from loopback."""

import json
import sys
import threading

import pytest

from tests.web.server import answer, page

MAY_DAY = "Fri, 01 May 2026 12:00:00 GMT"
SHELL = '<!doctype html><main></main><script type="module" src="/app.js"></script>'
APP = """
const view = await (await fetch("/api" + location.pathname)).json();
if (view.route) history.replaceState(null, "", view.route);
if (view.leave) location.assign(view.leave);
document.head.insertAdjacentHTML("beforeend", view.head ?? "");
const links = (view.links ?? []).map(link => `<a href="${link}">link</a>`).join("");
document.querySelector("main").innerHTML = location.pathname + links + (view.html ?? "");
"""


def script(code):
    return answer(code, content_type="text/javascript")


def scripted(code, *links, **keywords):
    return page(*links, head=f'<script type="module">{code}</script>', **keywords)


def link_to(expression):
    """JavaScript that adds a link."""
    return (
        f"document.body.append(Object.assign(document.createElement('a'), {{href: {expression}}}));"
    )


@pytest.fixture
def app(site):
    """Every path gives the same empty shell, whose script asks an API what to show."""
    site["*"] = answer(SHELL, content_type="text/html", last_modified=MAY_DAY, etag="1")
    site["/app.js"] = script(APP)

    def show(path, **view):
        site["/api" + path] = answer(json.dumps(view), content_type="application/json")

    return show


@pytest.mark.service
def test_a_site_that_javascript_builds_gets_its_sitemap(site, app, crawl):
    app("/", links=["/post", "/hidden", "/moved", "/left", "/gone"], html='<img src="/i.png">')
    app(
        "/post",
        links=["/café"],
        route="/post/?tab=1",
        head='<meta property="og:updated_time" content="2026-02-03">',
    )
    app("/hidden", head='<meta name="robots" content="noindex">')
    app("/moved", route="/routed")
    app("/left", leave="/arrived")
    app("/gone", route="/404")
    for path in "/caf%C3%A9", "/routed", "/arrived", "/404":
        app(path)
    assert "pass --render" in crawl().stderr
    site.requests.clear()

    result = crawl("--render")
    assert result.listed == ["/", "/arrived", "/caf%C3%A9", "/post", "/routed"]
    assert [result.classes[path] for path in ("/hidden", "/moved", "/left")] == [
        "noindex",
        "redirect",
        "redirect",
    ]
    dates = {url: entry["lastmod"] for url, entry in result.entries.items() if "lastmod" in entry}
    assert dates == {"/post": "2026-02-03"}
    assert len(site.paths) == len(set(site.paths))
    assert "/i.png" not in site.paths


@pytest.mark.service
def test_scope_and_robots_txt_hold_wherever_a_script_leads(site, other_site, crawl):
    site["/robots.txt"] = answer("User-agent: *\nDisallow: /docs/private")
    rules = {"prefetch": [{"urls": ["/docs/private/guessed"], "eagerness": "immediate"}]}
    site["/docs/"] = scripted(
        "open('/docs/private/window');"
        "document.body.append(Object.assign(document.createElement('script'), "
        f"{{type: 'speculationrules', text: '{json.dumps(rules)}'}}));" + link_to("'private/link'"),
        "away",
        "in",
        text=f'<iframe src="/frame"></iframe><link rel="prefetch" href="/docs/private/early">'
        f'<script type="speculationrules">{json.dumps(rules)}</script>',
    )
    site["/docs/away"] = page(head=f"<script>location = '{other_site.url}'</script>")
    site["/docs/in"] = scripted("location.replace('private/moved')")
    result = crawl("--render", start=site.url + "docs/")
    assert result.listed == ["/docs/"]
    assert (
        result.classes["/docs/private/link"] == result.classes["/docs/private/moved"] == "blocked"
    )
    assert sorted(site.paths) == ["/docs/", "/docs/away", "/docs/in", "/robots.txt"]
    assert not other_site.requests


@pytest.mark.service
def test_credentials_go_only_to_the_start_origin(site, other_site, crawl):
    site["/"] = page(
        head=f'<script src="{other_site.url}a.js"></script><script src="b.js"></script>'
    )
    site["/b.js"] = answer(status=302, location=other_site.url + "b.js")
    site["/graphql"] = answer("/c")
    site["/a"] = site["/c"] = page()
    other_site["/a.js"] = script("onload = () => {" + link_to("'/a'") + "}")
    other_site["/b.js"] = script(
        "fetch('/graphql', {method: 'POST'}).then(r => r.text()).then(t => {" + link_to("t") + "})"
    )
    assert crawl("--render", "--auth", "a:b", "--header", "X-Key: 1").listed == ["/", "/a", "/c"]
    assert all({"Authorization", "X-Key"} <= set(request.headers) for request in site.requests)
    assert not any({"Authorization", "X-Key"} & set(r.headers) for r in other_site.requests)


@pytest.mark.service
def test_the_rate_holds_for_pages(site, crawl):
    site["*"] = scripted(link_to("'/a'") + link_to("'/b'") + link_to("'/c'"))
    assert len(crawl("--render", "--rate", 2).listed) == 4
    assert site.requests[-1].time - site.requests[1].time >= 1.4


@pytest.mark.service
def test_links_in_web_components_count(site, crawl):
    site["/"] = scripted(
        "document.body.attachShadow({mode: 'open'}).innerHTML = '<a href=/a>a</a>'"
    )
    site["/a"] = scripted("", text="static", last_modified=MAY_DAY)
    assert crawl("--render").entries["/a"]["lastmod"] == "2026-05-01T12:00:00Z"


@pytest.mark.service
def test_a_page_that_never_ends_fails_and_one_that_polls_is_read(site, crawl):
    over = threading.Event()
    site["/"] = page("spins", "waits", "polls")
    site["/spins"] = scripted("while (true);")
    site["/waits"] = scripted("await fetch('/slow')")
    site["/slow"] = lambda _: over.wait(60) and None
    site["/polls"] = scripted("setInterval(() => fetch('/news?' + Date.now()), 200)")
    result = crawl("--render", "--timeout", 10, "--force")
    over.set()
    assert result.listed == ["/", "/polls"]
    assert result.rows["/spins"]["reason"] == "timed out after 10 s in the browser"


@pytest.mark.service
def test_a_page_that_is_busy_between_its_requests_is_waited_for(site, crawl):
    site["/"] = scripted(
        "for (const end = Date.now() + 1500; Date.now() < end; );"
        "const path = await (await fetch('/next')).text();" + link_to("path")
    )
    site["/next"] = lambda _: threading.Event().wait(1) or answer("/a")
    site["/a"] = page()
    assert crawl("--render").listed == ["/", "/a"]


@pytest.mark.service
def test_a_page_whose_data_fails_is_asked_again_on_resume(site, app, crawl, tmp_path):
    app("/", links=["/a"])
    site["/api/a"] = answer(status=503)
    flags = ("--render", "--cache", tmp_path / "cache.db", "--resume")
    assert "/a: it needs /api/a: 503" in crawl(*flags, exit_code=1).stderr
    app("/a", links=["/b"])
    app("/b")
    site.requests.clear()
    assert crawl(*flags).listed == ["/", "/a", "/b"]
    assert "/" not in site.paths

    app("/a")
    assert crawl(*flags).listed == ["/", "/a"]
    assert not any(request.headers["If-None-Match"] for request in site.requests)


@pytest.mark.service
def test_a_missing_browser_is_named_before_any_request(site, crawl, tmp_path):
    assert "--browser" in crawl("--render", "--browser", tmp_path / "none", exit_code=1).stderr
    assert not site.requests


def test_without_the_extra_one_line_says_what_to_install(site, crawl, monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    monkeypatch.delitem(sys.modules, "sitemapsmith.commands.crawl.rendering", raising=False)
    assert "the render extra" in crawl("--render", exit_code=1).stderr
