import os
import stat

import pytest

from sitemapsmith import Entry, write_sitemaps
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
