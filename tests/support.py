"""Runs the CLI, and reads what it wrote without using our own reader."""

import gzip
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from click.testing import CliRunner
from lxml import etree

from sitemapsmith.cli import main

ROOT = Path(__file__).parent.parent
BASE = "https://example.com/"


def run(*arguments, stdin=None, exit_code=0):
    """Run a command in this process. A traceback or another exit code fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def parse(path):
    data = Path(path).read_bytes()
    return etree.fromstring(gzip.decompress(data) if str(path).endswith(".gz") else data)


def entries(path):
    """Each `<url>` or `<sitemap>` in one file, as a dict of its plain fields."""
    return [
        {
            etree.QName(field).localname: field.text
            for field in entry.iterchildren("{*}*")
            if field.text
        }
        for entry in parse(path).iterchildren("{*}*")
    ]


def dates(path):
    """One file's URLs, each with its lastmod or None."""
    return {entry["loc"]: entry.get("lastmod") for entry in entries(path)}


def shard_dates(index):
    """An index's file names, each with its lastmod or None."""
    return {unquote(loc.rpartition("/")[2]): lastmod for loc, lastmod in dates(index).items()}


def all_entries(index):
    """The entries of every shard that an index lists, in order."""
    return [entry for name in shard_dates(index) for entry in entries(Path(index).parent / name)]


def locs(index):
    return [entry["loc"] for entry in all_entries(index)]


def snapshot(folder):
    """Everything in a folder, with bytes and modification times."""
    return {
        path.name: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
        for path in Path(folder).iterdir()
    }


@contextmanager
def serving(handler):
    """Run a request handler on loopback, and give its base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
            thread.join()
