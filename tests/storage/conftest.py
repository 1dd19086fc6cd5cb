import pytest

from tests.storage.gateway import through_gateway


@pytest.fixture
def gateway(bucket, monkeypatch):
    with through_gateway(monkeypatch) as handler:
        yield handler
