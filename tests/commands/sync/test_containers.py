"""Syncs from machines that keep nothing: the set and the ledger are both on a real S3 server."""

import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lxml import etree

from sitemapsmith import ConfigError, sync_sitemaps
from tests.support import BASE, objects, pages

pytestmark = pytest.mark.service

# The command line, killed with no clean-up before its Nth upload or deletion. 0 lets it live.
CONTAINER = """
import os, sys
from sitemapsmith.cli import main
from sitemapsmith.storage import bucket
from sitemapsmith.storage import lease

lease.LIFETIME = 6
steps = int(sys.argv.pop(1))

def mortal(method):
    def step(*arguments):
        global steps
        if (steps := steps - 1) == 0:
            os._exit(9)
        return method(*arguments)
    return step

bucket.Bucket.put, bucket.Bucket.remove = mortal(bucket.Bucket.put), mortal(bucket.Bucket.remove)
main()
"""


@pytest.fixture
def ledger(bucket):
    return bucket.replace("/maps", "/private/ledger.db")


def listed(s3, bucket):
    index = etree.fromstring(s3.cat_file(f"{bucket}/sitemap.xml"))
    names = [loc.text.rpartition("/")[2] for loc in index.iter("{*}loc")]
    shards = (etree.fromstring(s3.cat_file(f"{bucket}/{name}")) for name in names)
    return sorted(loc.text for shard in shards for loc in shard.iter("{*}loc"))


def test_competing_and_killed_syncs_end_with_every_url_listed(s3, bucket, ledger, tmp_path):
    def container(urls, dies_at=0):
        folder = Path(tempfile.mkdtemp(dir=tmp_path))
        flags = ["-o", bucket, "--ledger", ledger, "--partial", "--wait", "300", "--changes", "-"]
        command = [sys.executable, "-c", CONTAINER, str(dies_at), "sync", "-", *flags]
        done = subprocess.run(
            command, input="\n".join(urls), cwd=folder, capture_output=True, text=True, check=False
        )
        assert done.returncode == (9 if dies_at else 0), done.stderr
        assert list(folder.iterdir()) == []
        assert set(first) <= set(listed(s3, bucket))
        return [json.loads(line)["loc"] for line in done.stdout.splitlines()]

    def host(number):
        """One of a few hosts, most of which are killed once and try again."""
        urls = pages(3, f"host{number}")
        return (container(urls, dies_at=number) if number else []) + container(urls)

    first = pages(4)
    sync_sitemaps(first, bucket, ledger=ledger, max_urls=2)
    with ThreadPoolExecutor(5) as hosts:
        reported = [url for urls in hosts.map(host, range(5)) for url in urls]

    added = [url for number in range(5) for url in pages(3, f"host{number}")]
    assert listed(s3, bucket) == sorted(first + added)
    assert set(reported) == set(added)


def test_a_run_with_no_change_and_a_dry_run_upload_nothing(s3, bucket, ledger):
    everything = bucket.removesuffix("/maps")
    sync_sitemaps(pages(3), bucket, ledger=ledger, dry_run=True)
    assert s3.find(everything) == []
    sync_sitemaps(pages(3), bucket, ledger=ledger)
    before = objects(s3, bucket), s3.info(ledger)["LastModified"], s3.cat_file(ledger)

    assert sync_sitemaps(pages(3), bucket, ledger=ledger).added == 0
    assert sync_sitemaps(pages(4), bucket, ledger=ledger, dry_run=True).added == 1

    assert (objects(s3, bucket), s3.info(ledger)["LastModified"], s3.cat_file(ledger)) == before


def test_a_ledger_under_the_public_prefix_is_refused(s3, bucket):
    with pytest.raises(ConfigError, match="would be served to everyone"):
        sync_sitemaps([BASE], bucket, ledger=f"{bucket}/state/ledger.db")

    assert s3.find(bucket) == []
