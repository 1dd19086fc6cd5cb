import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from sitemapsmith import Entry, PublishError, write_sitemaps
from sitemapsmith.storage.stores import Folder
from tests.support import pages


@pytest.fixture
def strict_umask():
    before = os.umask(0o077)
    yield
    os.umask(before)


@pytest.mark.parametrize("destination", ["public", "public/sitemap.xml"])
@pytest.mark.usefixtures("strict_umask")
def test_a_replaced_file_keeps_its_permissions_and_owner(tmp_path, destination):
    write_sitemaps(pages(1), tmp_path / destination)
    files = list((tmp_path / "public").iterdir())
    owner = (1234, 5678) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    for file in files:
        os.chown(file, *owner)
        file.chmod(0o664)
    result = write_sitemaps(
        [Entry(url, lastmod="2020-01-01") for url in pages(2)], tmp_path / destination
    )
    assert {file.status for file in result.files} == {"written"}
    found = {(stat.S_IMODE(s.st_mode), s.st_uid, s.st_gid) for s in map(os.stat, files)}
    assert found == {(0o664, *owner)}


def test_runs_that_wait_for_a_folder_never_hold_it_together(tmp_path):
    holders, counts = [], set()

    def claim(_):
        with Folder(tmp_path).claim(wait=600):
            holders.append(1)
            time.sleep(0.001)
            counts.add(len(holders))
            holders.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(claim, range(100)))
    assert (counts, os.listdir(tmp_path)) == ({1}, [])


def test_a_lock_on_a_file_that_its_last_holder_deleted_does_not_count(tmp_path, monkeypatch):
    fcntl = pytest.importorskip("fcntl")
    first, third = Folder(tmp_path).claim(), Folder(tmp_path).claim()

    def hand_over_first(*given):
        monkeypatch.undo()
        first.__exit__(None, None, None)
        third.__enter__()
        fcntl.flock(*given)

    first.__enter__()
    monkeypatch.setattr(fcntl, "flock", hand_over_first)
    with pytest.raises(PublishError, match="another run"), Folder(tmp_path).claim():
        pass
    third.__exit__(None, None, None)


def test_the_lock_for_windows_keeps_a_second_run_out_too(tmp_path, monkeypatch):
    monkeypatch.setattr("sitemapsmith.storage.stores.sys", SimpleNamespace(platform="win32"))
    with Folder(tmp_path).claim(), pytest.raises(PublishError, match="another run"):
        write_sitemaps(pages(1), tmp_path)
    assert write_sitemaps(pages(1), tmp_path).urls == 1
