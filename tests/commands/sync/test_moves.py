"""A site that moves to another domain."""

import pytest

from sitemapsmith import sync_sitemaps


@pytest.mark.parametrize(
    ("before", "after"),
    [("https://old.example/maps/", "https://new.example/maps/"), ("https://cdn.example/",) * 2],
)
def test_sitemaps_move_with_their_site_unless_they_are_served_elsewhere(tmp_path, before, after):
    public, ledger = tmp_path / "public", tmp_path / "ledger.db"
    sync_sitemaps(["/a"], public, ledger=ledger, base_url="https://old.example/", public_url=before)

    sync_sitemaps(["/a"], public, ledger=ledger, base_url="https://new.example/", force=True)

    assert f"<loc>{after}sitemap-0.xml</loc>" in (public / "sitemap.xml").read_text()
