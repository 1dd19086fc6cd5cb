"""Runs the CLI, and reads what it wrote without using our own reader."""

import gzip
import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import click
from click.testing import CliRunner
from lxml import etree

from sitemapsmith.cli import main
from sitemapsmith.entry import Records

ROOT = Path(__file__).parent.parent
RELEASES = ["cce1d74", "3d6b624"]  # the commit of each
BASE = "https://example.com/"


def run(*arguments, stdin=None, exit_code=0):
    """Run a command in this process. A traceback or another exit code fails the test."""
    result = CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result


def commands():
    return {name: main.get_command(None, name) for name in main.list_commands(None)}


def flags(command):
    options = (option for option in command.params if isinstance(option, click.Option))
    return [flag for option in options for flag in option.opts + option.secondary_opts]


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


def pages(count, folder="p"):
    """Some distinct URLs."""
    return [f"{BASE}{folder}/{number}" for number in range(count)]


def contents(folder):
    """The bytes of each file in a folder."""
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def run_until_killed(step, *arguments):
    """Run a command that dies, with no clean-up, just before its `step`th rename or deletion.

    Returns whether it died before it was done.
    """
    command = [sys.executable, ROOT / "tests/killed.py", *map(str, (step, *arguments))]
    finished = subprocess.run(command, capture_output=True, check=False)
    assert finished.returncode in (0, 9), finished.stderr
    return finished.returncode == 9


def s3_environment():
    """The variables that point AWS clients at the test server, and at nothing else."""
    return {
        "AWS_ENDPOINT_URL": os.environ["SITEMAPSMITH_TEST_S3"],
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }


def objects(s3, url):
    """Everything under a bucket's prefix, with bytes and modification times."""
    found = s3.find(url, detail=True)
    return {
        key.split("/", 2)[2]: (s3.cat_file(key), info["LastModified"])
        for key, info in found.items()
    }


def plain(records):
    """Checked values in a form that compares their order, and takes a tuple for a list."""
    return json.dumps(records.columns() if isinstance(records, Records) else records)
