"""The rows of a sync against a plain model, with and without the shortcut for unchanged rows."""

import random
import shutil

import pytest

from sitemapsmith import Entry, sync_sitemaps, write_sitemaps
from sitemapsmith.commands.sync import comparison
from tests.support import BASE, contents, pages, parse


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch, set_now):
    monkeypatch.chdir(tmp_path)
    set_now("2026-06-01T08:00:00Z")


def sync(rows, folder="site", **options):
    files = {"ledger": f"{folder}/ledger.db", "changes": f"{folder}/changes.jsonl"}
    return sync_sitemaps(rows, f"{folder}/public", **files, **options)


def images():
    return [loc.text for loc in parse("site/public/sitemap-0.xml").iterfind(".//{*}image/{*}loc")]


def test_a_full_sync_merges_a_urls_rows_as_write_does_and_a_partial_one_takes_the_last():
    rows = [Entry(BASE, lastmod=f"2026-01-0{day}", images=[f"/{day}.png"]) for day in (3, 1, 2)]
    write_sitemaps(rows, "written")
    for added in (1, 0):
        result = sync(rows)
        assert (result.added, result.changed, result.duplicates) == (added, 0, 2)
        assert contents("site/public") == contents("written")
    sync(rows, partial=True)
    assert images() == [BASE + "2.png"]


@pytest.mark.parametrize("is_first", [True, False])
def test_a_removal_cancels_the_rows_before_it(is_first):
    if not is_first:
        sync([BASE + "gone"])
    gone, back = {"loc": BASE + "gone"}, {"loc": BASE}
    rows = [gone, gone | {"deleted": True}, back | {"images": ["/1.png"]}, back | {"deleted": True}]
    assert sync([*rows, back | {"images": ["/2.png"]}], partial=True).urls == 1
    assert images() == [BASE + "2.png"]


@pytest.mark.parametrize("mark", ["deleted", "draft"])
def test_a_marked_row_removes_its_url_only_in_a_partial_sync(mark):
    rows = [BASE, {"loc": BASE + "a"}, {"loc": BASE + "a", mark: True}]
    assert sync(rows).urls == 2
    assert sync(rows, partial=True).urls == 1


def test_unchanged_rows_are_not_stored_again(monkeypatch):
    rows = [Entry(url, section="ab"[at % 2]) for at, url in enumerate(pages(3_000))]
    sync(rows)
    stored, add = [], comparison.Comparison._insert
    monkeypatch.setattr(comparison.Comparison, "_insert", lambda *a: stored.extend(a[1]) or add(*a))
    rows[1_234].priority = 1
    result = sync(rows[300:])
    assert (result.changed, result.removed, len(stored)) == (1, 300, 1)


@pytest.mark.parametrize("seed", range(25))
def test_matching_stretches_gives_what_the_general_comparison_does(monkeypatch, seed):
    chance = random.Random(seed)
    add = comparison.Comparison.add

    def in_small_batches(self, records):
        for at in range(0, len(records.locs), size := 3 + seed % 8):
            add(self, records.part(at, at + size))

    def row(number):
        return {
            "loc": f"{BASE}{number}",
            "section": chance.choice([None, "a", "a", "a"]),
            "priority": chance.choice([None, 0.1, 1]),
            "images": chance.choice([[], [], ["/1.png"], ["/2.png"]]),
        }

    def edited(rows):
        rows = list(rows)
        for _ in range(chance.randrange(8)):
            at, start = chance.randrange(len(rows)), chance.randrange(len(rows))
            removal = {"loc": rows[start]["loc"], "deleted": True}
            new = [[], [row(chance.randrange(70))], rows[start : start + 9], [removal]]
            rows[at : at + chance.randrange(3)] = chance.choice(new)
        return rows

    monkeypatch.setattr(comparison.Comparison, "add", in_small_batches)
    rows = list(map(row, range(60)))
    sync(rows, "fast", max_urls=9)
    shutil.copytree("fast", "general")
    for _ in range(3):
        rows, results = edited(rows), []
        for folder, fewest in (("fast", 1), ("general", 1_000)):
            monkeypatch.setattr(comparison, "_FEWEST_ROWS_A_STRETCH", fewest)
            result = sync(rows, folder, force=True)
            with open(f"{folder}/changes.jsonl") as changes:  # noqa: PTH123
                results.append((result, changes.read(), contents(f"{folder}/public")))
        assert results[0] == results[1]
