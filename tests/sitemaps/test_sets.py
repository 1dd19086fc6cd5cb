"""Every job follows an index in the same way."""

import pytest

from sitemapsmith.errors import FileError
from sitemapsmith.inputs.sitemaps import sitemap_batches
from sitemapsmith.sitemaps.local import listed_files
from tests.commands.check.samples import image, index, link, save, shard, url, urlset, video
from tests.support import BASE, run

NOWHERE = '<video:restriction relationship="allow"/>'


def paths_read(path):
    with path.open("rb") as stream:
        rows = [row for batch in sitemap_batches(stream, str(path)) for _, row in batch.rows()]
    return [row[0].removeprefix(BASE) for row in rows]


@pytest.mark.parametrize("listed", ["sitemap.xml", "en/sitemap.xml"])
def test_a_missing_shard_is_not_replaced_by_its_namesake(tmp_path, listed):
    files = {
        "index.xml": index(shard(listed), shard("blog/sitemap.xml")),
        "sitemap.xml": urlset(url("flat")),
        "en/sitemap.xml": urlset(url("en/")),
    }
    path = save(tmp_path, files) / "index.xml"
    with pytest.raises(FileError, match=r'index.xml:3: ".*/blog/sitemap.xml" is not beside'):
        paths_read(path)
    assert listed_files(path, [BASE + listed, BASE + "blog/sitemap.xml"]) == [
        tmp_path / listed,
        None,
    ]


def test_downloads_from_several_folders_and_hosts_are_read_beside_their_index(tmp_path):
    files = {
        "index.xml": index(
            shard("a.xml"), shard("shop/b.xml"), shard("c.xml?v=2", base="https://cdn.example/")
        ),
        **{f"{name}.xml": urlset(url(name)) for name in "abc"},
    }
    assert paths_read(save(tmp_path, files) / "index.xml") == ["a", "b", "c"]


def test_one_download_does_not_stand_for_two_urls(tmp_path):
    files = {"index.xml": index(shard("a.xml"), shard("shop/a.xml")), "a.xml": urlset(url())}
    with pytest.raises(FileError, match="shop/a"):
        paths_read(save(tmp_path, files) / "index.xml")


def test_nested_repeated_and_looping_indexes_give_each_url_once(tmp_path):
    files = {
        "top.xml": index(shard("inner.xml"), shard("a.xml")),
        "inner.xml": index(shard("a.xml"), shard("top.xml"), shard("b.xml")),
        **{f"{name}.xml": urlset(url(name)) for name in "ab"},
    }
    assert paths_read(save(tmp_path, files) / "top.xml") == ["a", "b"]


@pytest.mark.parametrize(
    ("entry", "remark"),
    [
        (url(more=image(more="<image:title>A</image:title>")), "dropped <image:title> in <image:i"),
        (url(more=image(more=f"<image:loc>{BASE}b</image:loc>")), "kept only one <image:loc>"),
        (url(more=video(category="Food")), "dropped <video:category> in <video:video>, as retired"),
        (url(more=video(title="A <b>B</b>")), "dropped <b> in <video:title>"),
        (url(more='<m:mobile xmlns:m="urn:m"/>'), "dropped <m:mobile> in <url>"),
        (url(lastMod="2026-01-01"), "dropped <lastMod> in <url>"),
        (url(more=f'<xhtml:link rel="alternate" href="{BASE}m"/>'), "without hreflang"),
        (url(more=link("de", "").replace("/>", ' media="print"/>')), "the attribute media of"),
        (url(more=link("de", "").replace("alternate", "next")), 'rel="alternate"'),
        (url().replace("<url>", '<url id="1">'), "dropped the attribute id of <url>"),
        (url(more=video(player_loc="https://player.example/#/7")), "#fragment"),
        (url(more=video(live="no").replace("<video:live>", f"{NOWHERE}<video:live>")), "nowhere"),
        (url("#top"), "#fragment"),
        (url(lastmod="2026-03"), "became its first day"),
        (url(lastmod="2026-03-04T10:00:00"), "no time zone"),
        (url(lastmod="0001-01-01T00:00:00Z"), "placeholder"),
    ],
)
def test_a_rewrite_names_once_what_it_drops_or_changes(tmp_path, entry, remark):
    files = {
        "index.xml": index(shard("a.xml"), shard("b.xml")),
        **{f"{n}.xml": urlset(url(n), entry.replace(f">{BASE}", f">{BASE}{n}/", 1)) for n in "ab"},
    }
    result = run("write", save(tmp_path, files) / "index.xml", "-o", tmp_path / "out.xml")
    [line] = result.stderr.splitlines()
    assert remark in line


def test_a_rewrite_that_loses_nothing_says_nothing(tmp_path):
    more = link("de", "") + image() + video(tag="a", uploader="U")
    save(tmp_path, {"in.xml": urlset(url("", more, lastmod="2026-03-04T10:00:00+02:00"))})
    assert run("write", tmp_path / "in.xml", "-o", tmp_path / "out.xml").stderr == ""


def test_shards_that_differ_only_in_their_query_need_a_file_each(tmp_path):
    files = {
        "sitemap.xml": index(shard("sitemap.xml?page=1"), shard("sitemap.xml?page=2")),
        "sitemap.xml?page=1": urlset(url("a")),
    }
    with pytest.raises(FileError, match="page=2"):
        paths_read(save(tmp_path, files) / "sitemap.xml")
    save(tmp_path, {"sitemap.xml?page=2": urlset(url("b"))})
    assert paths_read(tmp_path / "sitemap.xml") == ["a", "b"]
