"""The order of publishing, which is what keeps a set whole through a kill or a power cut."""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest

from sitemapsmith import write_sitemaps
from tests.support import contents, entries, pages, run, run_until_killed, shard_dates

MONDAY, TUESDAY = "2026-06-01T08:00:00Z", "2026-06-02T08:00:00Z"

# The number of URLs and the options, before and after. A shard holds two URLs.
CHANGES = {
    "growing": (2, {}, 6, {}),
    "shrinking": (6, {}, 4, {}),
    "compressing": (4, {}, 4, {"gzip": True}),
    "gaining indexes": (2, {"max_shards": 1}, 6, {"max_shards": 1}),
    "losing indexes": (6, {"max_shards": 1}, 2, {"max_shards": 1}),
}


def assert_whole(folder):
    """All that robots.txt or any index names exists, and is a whole file."""
    for line in (folder / "robots.txt").read_text().splitlines():
        assert entries(folder / line.rpartition("/")[2])
    for index in [folder / "sitemap.xml", *folder.glob("sitemap.[0-9].xml")]:
        for name in shard_dates(index):
            assert len(entries(folder / name)) == 2


@pytest.fixture(params=CHANGES.values(), ids=CHANGES)
def change(request, tmp_path, set_now):
    """A published folder, and a function that publishes the next set in a folder."""
    old_count, old_options, new_count, new_options = request.param
    folder = tmp_path / "public"
    set_now(MONDAY)
    write_sitemaps(pages(old_count, "old"), folder, max_urls=2, robots=True, **old_options)
    set_now(TUESDAY)
    new = pages(new_count, "new")
    return folder, lambda to: write_sitemaps(new, to, max_urls=2, robots=True, **new_options)


def watch(patch, function, watcher):
    """Call `watcher` before each call of one of `os`'s functions."""
    real = getattr(os, function)

    def watched(*arguments, **keywords):
        watcher(*arguments)
        return real(*arguments, **keywords)

    patch.setattr(os, function, watched)


def test_the_set_is_whole_before_every_step_and_the_next_run_completes_it(
    change, tmp_path, monkeypatch
):
    folder, publish = change
    states = []

    def keep_state(*_):
        states.append(shutil.copytree(folder, tmp_path / str(len(states))))

    with monkeypatch.context() as patch:
        watch(patch, "replace", keep_state)
        watch(patch, "unlink", keep_state)
        publish(folder)
    assert len(states) >= 4
    for state in states:
        assert_whole(state)
        publish(state)
        assert contents(state) == contents(folder)


@pytest.mark.skipif(os.name != "posix", reason="only POSIX can sync a folder")
def test_no_step_can_reach_the_disk_before_one_that_it_relies_on(change, monkeypatch):
    """A power cut may undo any write to a file, and any rename, that was not synced since."""
    folder, publish = change
    synced, renamed, unsynced_names = set(), [], []

    def on_sync(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        if os.path.samestat(os.fstat(descriptor), folder.stat()):
            unsynced_names.clear()

    def on_rename(staged, target):
        assert Path(staged).stat().st_ino in synced
        if "-" not in target.name:  # an index or robots.txt, which name other files
            assert unsynced_names == []
        renamed.append(target.name)
        unsynced_names.append(target.name)

    def on_delete(path):
        if Path(path).parent == folder and Path(path).name.startswith("sitemap"):
            assert unsynced_names == []

    watch(monkeypatch, "fsync", on_sync)
    watch(monkeypatch, "replace", on_rename)
    watch(monkeypatch, "unlink", on_delete)
    written = [file.name for file in publish(folder).files if file.status == "written"]
    assert renamed == written
    assert unsynced_names == []


@pytest.mark.parametrize(("old", "new"), [(2, 4), (4, 2)], ids=["growing", "shrinking"])
def test_a_real_kill_at_any_step_leaves_a_whole_set(tmp_path, set_now, old, new):
    urls, original = tmp_path / "urls.txt", tmp_path / "original"
    urls.write_text("\n".join(pages(new, "new")))
    set_now(MONDAY)
    write_sitemaps(pages(old, "old"), original, max_urls=2, robots=True)
    set_now(TUESDAY)
    expected = shutil.copytree(original, tmp_path / "expected")
    run("write", urls, "-o", expected, "--max-urls", 2)

    for step in count():
        folder = shutil.copytree(original, tmp_path / str(step))
        if not run_until_killed(step, "write", urls, "-o", folder, "--max-urls", 2):
            break
        assert_whole(folder)
        run("write", urls, "-o", folder, "--max-urls", 2)
        assert contents(folder) == contents(expected)
    assert step >= 3
