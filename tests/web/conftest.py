import socket

import pytest

from tests.web.server import website


@pytest.fixture(autouse=True)
def loopback_and_no_backoff(monkeypatch):
    """Every host name is this machine, and a retry comes at once."""
    resolve = socket.getaddrinfo

    def loopback(host, *arguments, **keywords):
        host.encode("idna")  # which fails as the real function does
        return resolve("127.0.0.1", *arguments, **keywords)

    monkeypatch.setattr(socket, "getaddrinfo", loopback)
    monkeypatch.setattr("sitemapsmith.web.client._FIRST_BACKOFF", 0)
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def site():
    with website() as site:
        yield site


@pytest.fixture
def other_site():
    with website() as site:
        yield site
