"""Random histories of a synced site, against a dict of what it should list."""

import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from sitemapsmith import PublishError, check_sitemap, sync_sitemaps
from sitemapsmith.storage.stores import Folder
from tests.support import BASE, dates, shard_dates, snapshot

MAX_URLS, MAX_BYTES = 4, 800
urls = st.integers(0, 25).map(f"{BASE}p/{{}}".format)
rows = st.fixed_dictionaries(
    {
        "lastmod": st.sampled_from([None, "2026-01-01", "2026-02-01T10:00:00Z"]),
        "section": st.sampled_from(["a", "a", "a", "b"]),
        "images": st.sampled_from([[], [], ["/i.png"] * 2]),
    }
)
edits = st.dictionaries(urls, st.none() | rows, max_size=10)


class Site(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root = Path(tempfile.mkdtemp())
        self.public = self.root / "public"
        self.rows = {BASE: {"lastmod": None, "section": "a", "images": []}}

    def teardown(self):
        shutil.rmtree(self.root)

    def sync(self, entries, **options):
        limits = {"max_urls": MAX_URLS, "max_bytes": MAX_BYTES, "force": True, "base_url": BASE}
        return sync_sitemaps(entries, self.public, ledger=self.root / "db", **limits, **options)

    def all_rows(self):
        return [{"loc": url, **row} for url, row in self.rows.items()]

    def edit(self, some):
        self.rows = {url: row for url, row in (self.rows | some).items() if row}
        return [{"loc": url, **(row or {"deleted": True})} for url, row in some.items()]

    def homes(self):
        """Check that the files are valid and equal the rows, and say which shard holds each URL."""
        assert check_sitemap(self.public).passed
        shards = {
            name: dates(self.public / name) for name in shard_dates(self.public / "sitemap.xml")
        }
        assert set(snapshot(self.public)) == {*shards, "sitemap.xml"}
        listed = [pair for shard in shards.values() for pair in shard.items()]
        assert sorted(listed) == sorted((url, row["lastmod"]) for url, row in self.rows.items())
        for name, shard in shards.items():
            data = (self.public / name).read_bytes()
            assert 0 < len(shard) <= MAX_URLS
            assert len(data) <= MAX_BYTES
            assert data.count(b"<image:loc>") == sum(len(self.rows[url]["images"]) for url in shard)
            assert {self.rows[url]["section"] for url in shard} == {name.split("-")[1]}
        return {url: name for name, shard in shards.items() for url in shard}

    @initialize(some=edits)
    def first_sync(self, some):
        self.edit(some)
        self.sync(self.all_rows())

    @rule(some=edits, partial=st.booleans(), random=st.randoms())
    def change(self, some, partial, random):
        old_rows, old_homes, old_files = self.rows, self.homes(), snapshot(self.public)
        changed = self.edit(some)
        result = self.sync(
            changed if partial else random.sample(self.all_rows(), len(self.rows)), partial=partial
        )
        homes, files = self.homes(), snapshot(self.public)
        assert result.added == len(self.rows.keys() - old_rows.keys())
        assert result.removed == len(old_rows.keys() - self.rows.keys())

        touched = {url for url in some if old_rows.get(url) != self.rows.get(url)}
        edited_shards = {old_homes.get(url) for url in touched & self.rows.keys()}
        moved = {url for url, name in old_homes.items() if homes.get(url, name) != name}
        assert {old_homes[url] for url in moved} <= edited_shards
        busy = {place.get(url) for place in (old_homes, homes) for url in touched | moved}
        assert all(files[name] == old_files[name] for name in set(homes.values()) - busy)

    @rule(some=edits, steps=st.integers(0, 3), lose_ledger=st.booleans())
    def fail_while_publishing(self, some, steps, lose_ledger):
        put, left = Folder.put, iter(range(steps))

        def failing_put(*arguments):
            if next(left, None) is None:
                raise OSError("the disk is gone")
            put(*arguments)

        with mock.patch.object(Folder, "put", failing_put), suppress(PublishError):
            self.sync(self.edit(some), partial=True)
        if lose_ledger:
            (self.root / "db").unlink()
        self.sync(self.all_rows() if lose_ledger else [], partial=not lose_ledger)
        self.homes()

    @rule(some=edits)
    def fail_while_reading(self, some):
        def source():
            yield from ({"loc": url, "deleted": True} for url in [*some] * 100)
            raise ConnectionError

        before = snapshot(self.public)
        with pytest.raises(ConnectionError):
            self.sync(source(), partial=True)
        assert snapshot(self.public) == before

    @rule(random=st.randoms())
    def lose_a_shard(self, random):
        homes = self.homes()
        (self.public / random.choice(sorted(homes.values()))).unlink()
        self.sync([], partial=True)
        assert self.homes() == homes

    @rule()
    def lose_the_ledger(self):
        before = snapshot(self.public)
        (self.root / "db").unlink()
        self.sync([], partial=True)
        assert snapshot(self.public) == before

    @rule()
    def compact(self):
        shards = len(set(self.homes().values()))
        self.sync([], partial=True, compact=True)
        assert len(set(self.homes().values())) <= shards


TestSite = Site.TestCase
TestSite.settings = settings(max_examples=20, stateful_step_count=10)
