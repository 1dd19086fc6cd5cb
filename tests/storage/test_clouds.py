"""`gs://` and `az://`, through their real clients and emulators on loopback."""

import base64
import functools
import json
import os
import socket
import subprocess
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from sitemapsmith import ConfigError, PublishError, SitemapWriter, write_sitemaps
from sitemapsmith.storage.bucket import Bucket
from tests.support import BASE, pages, run

pytestmark = pytest.mark.service


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def google(patch):
    """The client is anonymous and uses plain HTTP, so that it asks no other host for anything."""
    port = free_port()
    patch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{port}")
    patch.setenv("GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT", "false")
    import fsspec
    from gcp_storage_emulator.server import create_server
    from gcsfs.core import GCSFileSystem
    from gcsfs.retry import validate_response

    patch.setitem(fsspec.config.conf, "gs", {"token": "anon", "project": "test"})
    send = GCSFileSystem._request

    async def send_on_condition(fs, method, path, *arguments, **keywords):
        """The emulator ignores `ifGenerationMatch`, which Google answers with 412."""
        if (wanted := keywords.get("ifGenerationMatch")) is not None:
            name = json.loads(keywords["data"].split(b"\n")[3])["name"]
            files = await fs._find("test", detail=True)
            if str(wanted) != str(files.get(f"test/{name}", {}).get("generation", 0)):
                validate_response(412, b"", name)
        return await send(fs, method, path, *arguments, **keywords)

    patch.setattr(GCSFileSystem, "_request", send_on_condition)
    server = create_server("127.0.0.1", port, in_memory=True, default_bucket="test")
    server.start()
    try:
        yield fsspec.filesystem("gs", use_listings_cache=False)
    finally:
        server.stop()


@contextmanager
def azure(patch):
    import fsspec

    if not (program := os.environ.get("SITEMAPSMITH_TEST_AZURITE")):
        pytest.skip("SITEMAPSMITH_TEST_AZURITE does not name the program azurite-blob")
    port, key = free_port(), base64.b64encode(b"test").decode()
    patch.setenv("AZURITE_ACCOUNTS", f"test:{key}")
    patch.setenv(
        "AZURE_STORAGE_CONNECTION_STRING",
        f"AccountName=test;AccountKey={key};BlobEndpoint=http://127.0.0.1:{port}/test",
    )
    flags = ["--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", str(port), *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            assert any(b"listens" in line for line in server.stdout)
            fs = fsspec.filesystem("az", use_listings_cache=False)
            fs.mkdir("test")
            yield fs
        finally:
            server.kill()


@pytest.fixture(scope="module", params=["gs", "az"])
def cloud(request):
    start = {"gs": google, "az": azure}[request.param]
    with pytest.MonkeyPatch.context() as patch, start(patch) as fs:
        yield request.param, fs


@pytest.fixture
def prefix(cloud):
    """A file system, and the URL of a new folder in it."""
    scheme, fs = cloud
    return fs, f"{scheme}://test/{os.urandom(6).hex()}"


def served_as(fs, url):
    """Each file's content type and Cache-Control."""
    served = {}
    for info in fs.ls(url, detail=True):
        if azure_settings := info.get("content_settings"):
            headers = azure_settings["content_type"], azure_settings["cache_control"]
        else:
            headers = info["contentType"], info.get("cacheControl")
        served[info["name"].rpartition("/")[2]] = headers
    return served


def test_files_get_content_types_and_keep_their_cache_control(prefix):
    fs, url = prefix
    write_sitemaps(pages(3), url, gzip=True, max_urls=2, cache_control="max-age=60")
    write_sitemaps(pages(2, "new"), url, gzip=True, max_urls=2)
    assert served_as(fs, url) == {
        "sitemap.xml": ("application/xml", "max-age=60"),
        "sitemap-0.xml.gz": ("application/gzip", "max-age=60"),
    }


def test_an_unchanged_shard_is_not_downloaded(prefix, monkeypatch):
    _, url = prefix
    write_sitemaps(pages(3), url, max_urls=2)
    downloads, get = [], Bucket.get
    monkeypatch.setattr(Bucket, "get", lambda *given: downloads.append(given[1]) or get(*given))
    assert {file.status for file in write_sitemaps(pages(3), url, max_urls=2).files} == {"kept"}
    assert downloads == ["sitemap.xml"]


def test_runs_exclude_each_other_and_an_expired_lock_is_taken_over(prefix, caplog):
    fs, url = prefix
    fs.pipe(f"{url}/.sitemapsmith.lock", b'{"holder": "killed", "seconds": 0}')
    with SitemapWriter(url, wait=5) as first:
        first.add(BASE)
        with pytest.raises(PublishError, match="another run"):
            write_sitemaps(pages(1), url)
    assert not caplog.messages
    assert set(served_as(fs, url)) == {"sitemap.xml", "sitemap-0.xml"}


def test_an_acl_is_kept_where_objects_have_one(prefix):
    fs, url = prefix
    if url.startswith("az"):
        with pytest.raises(ConfigError, match="no ACLs"):
            write_sitemaps(pages(1), url, acl="public-read")
        return
    write_sitemaps(pages(1), url)
    shard = ("b/{}/o/{}", *fs.split_path(f"{url}/sitemap-0.xml")[:2])
    fs.call("PATCH", *shard, json={"acl": [{"entity": "allUsers", "role": "READER"}]})
    write_sitemaps(pages(2), url)
    acl = fs.call("GET", *shard, projection="full", json_out=True)["acl"]
    assert [(grant["entity"], grant["role"]) for grant in acl] == [("allUsers", "READER")]


# Only Google's storage sets an ACL in a request of its own.
on_google = pytest.mark.parametrize("cloud", ["gs"], indirect=True)


@pytest.fixture
def acl_requests(prefix, monkeypatch):
    """Google's answers about ACLs, which the emulator lacks. A test sets their statuses."""
    fs, _ = prefix
    from fsspec.asyn import sync
    from gcsfs.retry import retry_request, validate_response

    state = SimpleNamespace(setting=200, reading=200, public=set())
    send = type(fs)._call

    async def call(fs, method, path, *arguments, **keywords):
        @retry_request(retries=1)  # which logs as the real request would
        async def answer(status):
            validate_response(status, b"refused", path)

        if method == "PATCH":
            await answer(state.setting)
            state.public.add(arguments[1].rpartition("/")[2])
        elif path.endswith("/acl"):
            await answer(state.reading)
        found = await send(fs, method, path, *arguments, **keywords)
        if keywords.get("projection") and state.reading != 200:
            found.pop("acl", None)
        return found

    monkeypatch.setattr(fs, "call", functools.partial(sync, fs.loop, call, fs))
    return state


@on_google
@pytest.mark.parametrize("status", [403, 503])
@pytest.mark.parametrize("count", [1, 2], ids=["unchanged", "replaced"])
def test_the_next_run_sets_an_acl_that_could_not_be_set(prefix, acl_requests, status, count):
    _, url = prefix
    acl_requests.setting = status
    with pytest.raises(PublishError):
        write_sitemaps(pages(1), url, acl="public-read")
    acl_requests.setting = 200
    write_sitemaps(pages(count), url)
    assert "sitemap-0.xml" in acl_requests.public
    acl_requests.public.clear()
    write_sitemaps(pages(count), url)
    assert not acl_requests.public


@on_google
@pytest.mark.parametrize(("status", "is_said"), [(403, True), (400, False)])
def test_a_run_says_that_it_cannot_read_acls_unless_there_are_none(
    prefix, acl_requests, status, is_said
):
    _, url = prefix
    write_sitemaps(pages(1), url)
    acl_requests.reading = status
    said = run("write", "-", "-o", url, stdin="\n".join(pages(2))).stderr
    assert ("cannot be read" in said) == is_said


@on_google
def test_uniform_access_gives_one_warning(prefix, acl_requests):
    _, url = prefix
    acl_requests.setting = acl_requests.reading = 400
    said = run("write", "-", "-o", url, "--acl", "public-read", stdin=BASE).stderr
    assert said.count("uniform access") == 1
    assert "Warning" not in run("write", "-", "-o", url, stdin=BASE).stderr
