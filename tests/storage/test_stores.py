import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sitemapsmith import Entry, write_sitemaps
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
