import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from lxml import etree

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _real_clock(monkeypatch):
    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)


@pytest.fixture
def set_now(monkeypatch):
    """Make a W3C date and time "now", here and in child processes."""
    from datetime import datetime

    def set_to(moment):
        monkeypatch.setenv(
            "SOURCE_DATE_EPOCH", str(int(datetime.fromisoformat(moment).timestamp()))
        )

    return set_to


@pytest.fixture(scope="session")
def conformance():
    """The folder of official schemas and public sample files."""
    folder = os.environ.get("SITEMAP_CONFORMANCE")
    if not folder:
        pytest.skip("SITEMAP_CONFORMANCE does not name the folder of schemas and samples")
    return Path(folder)


@pytest.fixture(scope="session")
def schema(conformance):
    return etree.XMLSchema(file=str(conformance / "xsd" / "all.xsd"))
