"""What a site's build adds to the index."""

import pytest

from sitemapsmith import ConfigError
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.publishing.publisher import SiteFiles, publishing
from sitemapsmith.storage.stores import Folder
from sitemapsmith.writing.shards import ShardWriter
from tests.support import BASE, dates, pages, parse

DOCS = BASE + "docs/"


def publish(folder, urls=2, flat_name="", settings=None, **keywords):
    settings = WriteSettings(base_url=DOCS, **(settings or {}))
    with publishing(Folder(folder), settings, flat_name) as publisher:
        writer = ShardWriter(publisher.staging, settings, flat_name=flat_name)
        writer.add(settings.cleaner().clean_columns([pages(urls, "docs")]))
        return publisher.publish(writer.close(), DOCS, site=SiteFiles(**keywords))


def test_other_sitemaps_follow_the_shards_once_each_and_without_a_date(tmp_path):
    extras = ["api/map.xml", "/blög/a&b.xml", "https://shop.example/s.xml", DOCS + "api/map.xml"]
    publish(tmp_path, extra_sitemaps=[*extras, "sitemap-0.xml"])
    own, *others = dates(tmp_path / "sitemap.xml").items()
    assert own[0] == DOCS + "sitemap-0.xml"
    assert own[1]
    assert others == [
        (DOCS + "api/map.xml", None),
        (BASE + "bl%C3%B6g/a&b.xml", None),
        ("https://shop.example/s.xml", None),
    ]


def test_another_sitemap_with_a_shards_name_is_not_taken_for_that_shard(tmp_path, set_now):
    for day in ("2026-06-01", "2026-06-02"):
        set_now(f"{day}T00:00Z")
        result = publish(tmp_path, extra_sitemaps=["/blog/sitemap-0.xml"])
    assert {file.status for file in result.files} == {"kept"}


@pytest.mark.parametrize(
    "url", ["sitemap.xml", "ftp://example.com/map.xml", "", "shop.example/s.xml"]
)
def test_an_index_lists_neither_itself_nor_what_is_no_url(tmp_path, url):
    with pytest.raises(ConfigError, match="extra_sitemaps"):
        publish(tmp_path, extra_sitemaps=[url])


@pytest.mark.parametrize("name", ["", "flat.xml", "flat.xml.gz"])
def test_a_closing_comment_ends_the_first_index_or_the_flat_file(tmp_path, name):
    settings = {} if name else {"max_urls": 1, "max_shards": 1}
    publish(tmp_path, flat_name=name, settings=settings, closing_comment="the end")
    comments = {path.name: parse(path).getnext() for path in tmp_path.iterdir()}
    found = {name: comment.text for name, comment in comments.items() if comment is not None}
    assert found == {name or "sitemap.xml": " the end "}


def test_an_index_that_ends_with_the_hashes_of_left_out_pages_still_gives_its_dates(
    tmp_path, set_now
):
    set_now("2026-06-01T00:00Z")
    publish(tmp_path, closing_comment="pages left out, format 1: 0a1b2c3d 4e5f6071")
    set_now("2026-06-02T00:00Z")
    publish(tmp_path)
    assert list(dates(tmp_path / "sitemap.xml").values()) == ["2026-06-01T00:00:00Z"]
