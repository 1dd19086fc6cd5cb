"""Taking over another tool's set keeps its names, and leaves none of its files out of date."""

import gzip
import os
from functools import partial
from pathlib import Path

import pytest

from sitemapsmith import Entry, PublishError, sync_sitemaps, write_sitemaps
from tests.support import BASE, contents, locs, pages, shard_dates

YOAST = {"index_name": "sitemap_index.xml", "shard_name": "{section}-sitemap{n}.xml"}
RUBY = {"index_name": "sitemap.xml.gz", "shard_name": "sitemap{n}.xml.gz"}


@pytest.fixture(params=["write", "sync"])
def publish(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("public").mkdir()
    if request.param == "sync":
        return partial(sync_sitemaps, destination="public", ledger="ledger.db", max_urls=2)
    return partial(write_sitemaps, destination="public", max_urls=2)


def save(name, root, tag, urls):
    data = (
        f"<{root}>{''.join(f'<{tag}><loc>{url}</loc></{tag}>' for url in urls)}</{root}>".encode()
    )
    Path("public", name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)


def save_set(index, shards, more=()):
    """Another tool's index, and shards with two URLs each."""
    for at, name in enumerate(shards):
        save(name, "urlset", "url", pages(2 * at + 2)[-2:])
    save(index, "sitemapindex", "sitemap", [*(BASE + name for name in shards), *more])


def assert_set(index, shards, urls):
    assert sorted(os.listdir("public")) == sorted([index, *shards])
    assert list(shard_dates(f"public/{index}")) == shards
    assert locs(f"public/{index}") == urls


def test_yoasts_first_shards_have_no_number(publish):
    names = ["product-sitemap.xml", "product-sitemap2.xml", "product-sitemap3.xml"]
    save_set("sitemap_index.xml", names[:1])
    rows = [Entry(url, section="product") for url in pages(5)]
    for _ in range(2):
        publish([*rows, Entry(BASE, section="tag")], **YOAST)
        assert_set("sitemap_index.xml", [*names, "tag-sitemap.xml"], [*pages(5), BASE])


def test_sitemap_generators_index_is_gzipped_and_counts_from_one(publish):
    names = [f"sitemap{number}.xml.gz" for number in (1, 2, 3)]
    save_set("sitemap.xml.gz", names[:2])
    for _ in range(2):
        publish(pages(5), **RUBY)
        assert_set("sitemap.xml.gz", names, pages(5))


@pytest.mark.parametrize(
    ("index", "shard"), [("sitemap.xml.gz", "sitemap1.xml.gz"), ("all.xml", "sitemap-0.xml")]
)
def test_an_index_under_another_name_is_given_up_only_by_force(publish, index, shard):
    save_set(index, [shard])
    before = contents("public")
    with pytest.raises(PublishError, match=f"pass `index_name='{index}'`"):
        publish(pages(2))
    assert contents("public") == before
    publish(pages(2), force=True)
    assert_set("sitemap.xml", ["sitemap-0.xml"], pages(2))


def test_shards_under_other_names_go_with_their_index(publish):
    save_set("sitemap.xml", ["posts.xml"], more=[BASE + "inner.xml"])
    save_set("inner.xml", ["posts.xml", "tags.xml"])
    Path("public/sitemap.xml.gz").write_bytes(gzip.compress(contents("public")["sitemap.xml"]))
    publish(pages(4))
    assert_set("sitemap.xml", ["sitemap-0.xml", "sitemap-1.xml"], pages(4))


def test_a_listed_file_whose_urls_have_no_rows_stops_the_run_whatever_max_shrink_says(publish):
    save_set("sitemap.xml", ["posts.xml", "base.xml"])
    with pytest.raises(PublishError, match=r"base\.xml would be dropped") as raised:
        publish(pages(2), max_shrink=100)
    assert raised.value.code == "would-lose"


@pytest.mark.parametrize("name", ["base.xml", "landing-2026.xml", "sitemap-local-0.xml"])
def test_force_keeps_a_file_that_may_be_hand_written_if_its_urls_would_go(publish, name, caplog):
    save_set("sitemap.xml", ["landing-2025.xml", "posts1.xml", "posts2.xml", name])
    before = contents("public")

    for _ in range(2):
        publish(pages(3), force=True)

    assert contents("public").keys() == {"sitemap.xml", "sitemap-0.xml", "sitemap-1.xml", name}
    assert contents("public")[name] == before[name]
    assert [message.split()[0] for message in caplog.messages] == [name]


def test_a_hand_written_file_is_kept_though_it_loses_too_little_to_stop_the_run(publish):
    save_set("sitemap.xml", ["posts.xml", "tags.xml", "base.xml"])
    publish(pages(5))
    assert [name for name in contents("public") if "sitemap" not in name] == ["base.xml"]


@pytest.mark.parametrize("url", ["blog/sitemap.xml", "blog/posts.xml", "absent.xml"])
def test_a_listed_file_that_is_not_here_stops_the_run(publish, url):
    save_set("sitemap.xml", ["posts.xml", "tags.xml"], more=[BASE + url])
    with pytest.raises(PublishError, match="would no longer list"):
        publish(pages(4))


def test_an_unrelated_set_in_the_folder_stays(publish):
    save_set("shop.xml", ["products.xml"])
    before = contents("public")
    publish(pages(2, "blog"))
    assert contents("public").items() > before.items()


def test_our_own_shards_go_when_their_pattern_changes(publish):
    publish(pages(2))
    publish(pages(2), shard_name="part-{n}.xml")
    assert_set("sitemap.xml", ["part-0.xml"], pages(2))


def test_a_flat_file_that_replaces_our_index_takes_the_shards_with_it(tmp_path):
    write_sitemaps(pages(4), tmp_path, max_urls=2)
    write_sitemaps(pages(4), tmp_path / "sitemap.xml")
    assert os.listdir(tmp_path) == ["sitemap.xml"]
