import os
import warnings
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from lxml import etree

from tests.support import s3_environment

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """A log may hold a file name that is not UTF-8, which xdist cannot send between processes."""
    report = yield
    report.sections = [
        (title, text.encode(errors="backslashreplace").decode()) for title, text in report.sections
    ]
    return report


@pytest.fixture(autouse=True)
def _real_clock_outside_ci(monkeypatch):
    for name in ("SOURCE_DATE_EPOCH", "CI", "READTHEDOCS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def set_now(monkeypatch):
    """Make a W3C date and time "now", here and in child processes."""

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
def schema():
    """The official schemas. Without them a test still runs, and only this check is left out."""
    if folder := os.environ.get("SITEMAP_CONFORMANCE"):
        return etree.XMLSchema(file=str(Path(folder, "xsd", "all.xsd")))
    warnings.warn("no file is held to the schemas: SITEMAP_CONFORMANCE is not set", stacklevel=1)
    return SimpleNamespace(assertValid=lambda _: None)


@pytest.fixture
def s3(monkeypatch):
    """The file system of the S3 server on loopback, which `s3://` URLs now lead to."""
    import s3fs

    for name, value in s3_environment().items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    return s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)


@pytest.fixture
def bucket(s3):
    """The URL of a folder in a new bucket."""
    name = f"test-{os.urandom(6).hex()}"
    s3.mkdir(name)
    yield f"s3://{name}/maps"
    s3.rm(name, recursive=True)  # the server has room for only so many
