import pytest

from tests.commands.check.samples import website


@pytest.fixture(autouse=True)
def _may_day(_real_clock_outside_ci, set_now):
    set_now("2026-05-01T12:00:00Z")


@pytest.fixture
def site():
    with website() as served:
        yield served


@pytest.fixture
def other_site():
    with website() as served:
        yield served
