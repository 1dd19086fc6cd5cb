import re
import tomllib

import pytest

from sitemapsmith import SitemapError, write_sitemaps
from sitemapsmith.storage import clouds
from tests.support import ROOT, pages


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
def test_a_client_older_than_its_extra_asks_for_is_named(monkeypatch, scheme):
    kind = clouds._CLOUDS[scheme]
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = " ".join(project["optional-dependencies"][kind.extra])
    least = re.search(rf"{kind.package}>=([\d.]+)", requirements)[1]
    monkeypatch.setattr(clouds, "installed_version", lambda _: "2024.12.0")
    with pytest.raises(SitemapError) as error:
        write_sitemaps(pages(1), f"{scheme}://bucket/maps")
    assert f"{kind.package} 2024.12.0 is too old; {least} or later" in str(error.value)
    assert f"[{kind.extra}]" in str(error.value)
