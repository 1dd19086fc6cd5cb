"""Sitemaps written by hand, and a site that serves them."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

from sitemapsmith import protocol
from tests.support import BASE, serving

DECLARATIONS = (
    f'xmlns="{protocol.SITEMAP_NS}" xmlns:image="{protocol.IMAGE_NS}" '
    f'xmlns:video="{protocol.VIDEO_NS}" xmlns:news="{protocol.NEWS_NS}" '
    f'xmlns:xhtml="{protocol.XHTML_NS}"'
)
NOINDEX = '<meta name="robots" content="noindex">'


def url(path="", more="", *, base=BASE, tag="url", **fields):
    values = "".join(f"<{name}>{value}</{name}>" for name, value in fields.items())
    return f"<{tag}><loc>{base}{path}</loc>{values}{more}</{tag}>"


def shard(path, **fields):
    return url(path, tag="sitemap", **fields)


def urlset(*entries, root="urlset"):
    """The first entry is on line 2."""
    return "\n".join((f"<{root} {DECLARATIONS}>", *entries, f"</{root}>\n"))


def index(*entries):
    return urlset(*entries, root="sitemapindex")


def rss(*items):
    """A feed of paths with their dates. The first is on line 2."""
    lines = (
        f"<item><title>T</title><description>D</description><link>{BASE}{path}</link>"
        f"<pubDate>{date}</pubDate></item>"
        for path, date in items
    )
    return "\n".join(('<rss version="2.0"><channel><title>T</title>', *lines, "</channel></rss>"))


def atom(*items):
    """The same in Atom."""
    lines = (
        f'<entry><title>T</title><summary>D</summary><link href="{BASE}{path}"/>'
        f"<updated>{date}</updated></entry>"
        for path, date in items
    )
    return "\n".join(('<feed xmlns="http://www.w3.org/2005/Atom">', *lines, "</feed>"))


def link(code, path, base=BASE):
    return f'<xhtml:link rel="alternate" hreflang="{code}" href="{base}{path}"/>'


def image(loc=BASE + "a.jpg", more=""):
    return f"<image:image><image:loc>{loc}</image:loc>{more}</image:image>"


def video(**changes):
    fields = {
        "thumbnail_loc": BASE + "still.jpg",
        "title": "Title",
        "description": "About it",
        "content_loc": BASE + "film.mp4",
        **changes,
    }
    tags = (f"<video:{name}>{value}</video:{name}>" for name, value in fields.items() if value)
    return f"<video:video>{''.join(tags)}</video:video>"


def news(date="2026-05-01", language="en"):
    return (
        "<news:news><news:publication><news:name>Post</news:name>"
        f"<news:language>{language}</news:language></news:publication>"
        f"<news:publication_date>{date}</news:publication_date>"
        "<news:title>Title</news:title></news:news>"
    )


def page(head=""):
    return f"<!doctype html><html><head>{head}</head><body>Text</body></html>"


def save(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def counts(result):
    return {finding.code: finding.count for finding in result.findings}


@contextmanager
def website():
    """Serves `.files`: for each path a body, a status with headers and a body, or a function."""
    site = SimpleNamespace(files={}, requests=[], headers=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.requests.append(self.path[1:])
            site.headers.append(self.headers)
            answer = site.files.get(self.path[1:], (404, {}, ""))
            answer = answer() if callable(answer) else answer
            status, headers, body = answer if isinstance(answer, tuple) else (200, {}, answer)
            body = body if isinstance(body, bytes) else body.encode()
            self.send_response(status)
            for name, value in {"Content-Type": "text/html", **headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with serving(Handler) as site.url:
        yield site
