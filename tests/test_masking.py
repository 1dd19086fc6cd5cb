import pytest

from sitemapsmith import masking
from sitemapsmith.masking import holds_secret, masked, note_header, note_url


@pytest.fixture(autouse=True)
def _no_secrets_yet(monkeypatch):
    monkeypatch.setattr(masking, "_secrets", frozenset())


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("postgresql+psycopg://u:pw@host/d: gone", "postgresql+psycopg://u:***@host/d: gone"),
        ("mysql://u:p/w@x@host/d", "mysql://u:***@host/d"),
        ("postgresql:/u:pw@host/d", "postgresql:/u:***@host/d"),  # as `Path` spells it
        ("redis://:1234@host", "redis://:***@host"),
    ],
)
def test_a_urls_password_is_masked_without_being_noted(text, shown):
    assert masked(text) == shown


@pytest.mark.parametrize(
    "url",
    ["http://localhost:8000/@me", "http://[::1]:8000/@me", "https://example.com/a:b@c", "a@b.c"],
)
def test_other_at_signs_are_left_alone(url):
    assert not holds_secret(url)


@pytest.mark.parametrize(
    ("query", "shown"),
    [
        ("token=abc&page=2", "token=***&page=2"),
        ("sv=2024&sig=a%2Bb%2Fc1234%3D", "sv=2024&sig=***"),
        ("X-Amz-Signature=0a1b2c3d4e", "X-Amz-Signature=***"),
        ("t=8f3a9c0d1e2b4f56a7", "t=***"),
        ("id=123e4567-e89b-12d3-a456-426614174000", "id=***"),
        ("password=hunter", "password=***"),
        ("from=1234567890123456789&to=2", "from=1234567890123456789&to=2"),
        ("author=bob&design=flat&keyword=shoes", "author=bob&design=flat&keyword=shoes"),
    ],
)
def test_only_the_tokens_in_a_query_are_masked(query, shown):
    note_url(url := f"https://example.com/s.xml?{query}")
    assert masked(url) == f"https://example.com/s.xml?{shown}"


def test_a_token_is_masked_anywhere_and_however_it_is_encoded():
    note_header("Authorization", "Bearer a+b/c1234=")
    assert masked("/a+b/c1234=/ ?x=a%2Bb%2Fc1234%3D ?x=a%2bb/c1234%3d") == "/***/ ?x=*** ?x=***"


def test_an_ordinary_word_is_a_secret_only_where_it_is_named_as_one():
    note_header("X-Api-Key", "products")
    assert masked("/products/?of=products&api_key=products") == "/products/?of=products&api_key=***"


def test_headers_and_cookies_that_are_settings_are_no_secrets():
    note_header("Cookie", "since=2026-01-01; sessionid=k3x9-7qpl")
    note_header("X-Forwarded-Host", "www2.example.com")
    assert masked("www2.example.com/2026-01-01/k3x9-7qpl") == "www2.example.com/2026-01-01/***"
