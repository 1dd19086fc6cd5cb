import http.client
import os
import re
from http.server import BaseHTTPRequestHandler

import pytest

from sitemapsmith import Entry, PublishError, sync_sitemaps, write_sitemaps
from tests.support import contents, objects, pages, run, serving

pytestmark = pytest.mark.service


class Gateway(BaseHTTPRequestHandler):
    """Passes requests on to the S3 server and notes uploads, until it is told to go down."""

    def forward(self):
        if self.command == "PUT" and len(self.uploads) == self.uploads_allowed:
            type(self).down = True
        if self.down:
            return
        if self.command == "PUT":
            self.uploads.append(self.path.rpartition("/")[2])
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server = http.client.HTTPConnection(os.environ["SITEMAPSMITH_TEST_S3"].rpartition("/")[2])
        server.request(self.command, self.path, body, dict(self.headers))
        response = server.getresponse()
        self.send_response_only(response.status)
        for name, value in response.getheaders():
            if name != "Transfer-Encoding":
                self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(response.read())
        server.close()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward  # noqa: N815
    protocol_version = "HTTP/1.1"


@pytest.fixture
def gateway(bucket, monkeypatch):
    handler = type("Handler", (Gateway,), {"uploads": [], "uploads_allowed": None, "down": False})
    with serving(handler) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
        yield handler


def stored(s3, bucket):
    return {name: data for name, (data, _) in objects(s3, bucket).items()}


def test_a_bucket_gets_what_a_folder_gets_with_content_types(tmp_path, s3, bucket, set_now):
    set_now("2026-06-01T00:00Z")
    for destination in (bucket, tmp_path):
        flags = ["-o", destination, "--gzip", "--max-urls", 2, "--robots"]
        run("write", "-", *flags, stdin="\n".join(pages(3)))
    assert stored(s3, bucket) == contents(tmp_path)
    types = {name: s3.info(f"{bucket}/{name}")["ContentType"] for name in stored(s3, bucket)}
    assert types["sitemap.xml"] == "application/xml"
    assert types["sitemap-0.xml.gz"] == "application/gzip"
    assert types["robots.txt"].startswith("text/plain")


def test_only_changed_shards_are_uploaded_before_the_index_and_only_ours_removed(
    s3, bucket, gateway
):
    write_sitemaps(pages(6), bucket, max_urls=2)
    s3.pipe(f"{bucket}/sitemap-7.xml", b"<urlset/>")
    gateway.uploads.clear()
    write_sitemaps(pages(3), bucket, max_urls=2)
    assert gateway.uploads == ["sitemap-1.xml", "sitemap.xml"]
    assert set(stored(s3, bucket)) == {"sitemap.xml", *(f"sitemap-{n}.xml" for n in (0, 1, 7))}


def test_a_failed_source_uploads_nothing(bucket, gateway):
    run("write", "-", "-o", bucket, "--max-urls", 1, stdin="\n".join([*pages(9), "?"]), exit_code=1)
    assert gateway.uploads == []


def test_an_outage_midway_leaves_a_whole_set_that_the_next_run_repairs(
    tmp_path, s3, bucket, gateway
):
    options = {"ledger": tmp_path / "ledger.db", "max_urls": 2}
    sync_sitemaps(pages(4), bucket, **options)
    old_index = stored(s3, bucket)["sitemap.xml"]
    gateway.uploads_allowed = len(gateway.uploads) + 1
    with pytest.raises(PublishError, match="cannot write to s3://"):
        sync_sitemaps([Entry(url, priority=1) for url in pages(6)], bucket, **options)
    files = stored(s3, bucket)
    assert files["sitemap.xml"] == old_index
    assert all(
        files[name.decode()].endswith(b"</urlset>\n")
        for name in re.findall(rb"sitemap-\d.xml", old_index)
    )

    gateway.down, gateway.uploads_allowed, gateway.uploads[:] = False, None, []
    sync_sitemaps([], bucket, partial=True, **options)
    assert gateway.uploads == ["sitemap-1.xml", "sitemap-2.xml", "sitemap.xml"]
    assert b"".join(stored(s3, bucket).values()).count(b"<priority>1.0<") == 6
    assert {file.status for file in sync_sitemaps([], bucket, partial=True, **options).files} == {
        "kept"
    }


def test_a_bucket_that_refuses_us_is_one_line(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert (
        "cannot write to s3://"
        in run("write", "-", "-o", bucket, stdin=pages(1)[0], exit_code=1).stderr
    )
