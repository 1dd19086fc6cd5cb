import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import Change, DiffResult, Entry, diff_sitemaps, write_sitemaps
from tests.commands.check.samples import image, index, link, page, save, shard, url, urlset, website
from tests.support import BASE, run

OLD = urlset(url("gone", lastmod="2025-01-01"), url("edited", lastmod="2025-01-02"), url("same"))
NEW = urlset(url("same"), url("edited", lastmod="2026-01-02"), url("born"))
LINES = (
    f'{{"change": "added", "loc": "{BASE}born", "lastmod": null}}\n'
    f'{{"change": "changed", "loc": "{BASE}edited", "lastmod": "2026-01-02"}}\n'
    f'{{"change": "removed", "loc": "{BASE}gone", "lastmod": "2025-01-01"}}\n'
)


@pytest.fixture
def sides(tmp_path):
    def make(old, new):
        return [
            save(tmp_path / name, files if isinstance(files, dict) else {"sitemap.xml": files})
            for name, files in (("old", old), ("new", new))
        ]

    return make


def changes_between(old, new):
    changes = []
    diff_sitemaps(old, new, changes=changes.append)
    return changes


def test_changes_go_to_stdout_and_counts_to_stderr(sides):
    result = run("diff", *sides(OLD, NEW))
    assert result.stdout == LINES
    assert result.stderr == "1 added, 1 changed, 1 removed, 1 unchanged.\n"


def test_changes_can_go_to_a_file_but_not_over_another_kind(sides, tmp_path):
    old, new = sides(OLD, NEW)
    for _ in range(2):
        result = run("diff", old, new, "--changes", tmp_path / "changes.jsonl", "--json")
    assert (result.stdout, json.loads(result.stderr)["added"]) == ("", 1)
    assert (tmp_path / "changes.jsonl").read_text() == LINES
    run("diff", old, new, "--changes", new / "sitemap.xml", exit_code=2)
    assert (new / "sitemap.xml").read_text() == NEW


def test_the_live_site_is_compared_with_a_build(tmp_path):
    with website() as site:
        site.files = {
            "robots.txt": f"Sitemap: {site.url}all.xml",
            "all.xml": index(shard("a.xml", base=site.url)),
            "a.xml": OLD.replace(BASE, site.url),
        }
        save(tmp_path, {"sitemap.xml": NEW.replace(BASE, site.url)})
        assert run("diff", site.url, tmp_path).stdout == LINES.replace(BASE, site.url)


def test_the_lines_are_those_that_sync_writes(sides, tmp_path):
    old, new = sides(OLD, NEW)
    for number, source in enumerate((old, new)):
        run(
            *("sync", source / "sitemap.xml", "-o", tmp_path / "public"),
            *("--ledger", tmp_path / "ledger", "--changes", tmp_path / f"{number}.jsonl"),
        )
    assert sorted((tmp_path / "1.jsonl").read_text().splitlines()) == LINES.splitlines()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (url("café"), url("caf%C3%A9")),
        (url(base="https://EXAMPLE.com"), url()),
        (url(lastmod="2026-01-01T12:00:00+02:00"), url(lastmod="2026-01-01T10:00:00.5Z")),
        (url(changefreq="Daily", priority="0.50"), url(changefreq="daily", priority=".5")),
        (url(more=link("de", "") + link("en", "")), url(more=link("en", "") + link("de", ""))),
        (url(lastmod="2025-01-01") + url(lastmod="2026-01-01"), url(lastmod="2026-01-01")),
    ],
)
def test_another_spelling_is_no_change(sides, old, new):
    assert changes_between(*sides(urlset(old), urlset(new))) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (url(lastmod="2026-01-01"), url()),
        (url(lastmod="soon"), url(lastmod="later")),
        (url(priority="0.5"), url(priority="0.6")),
        (url(more=image()), url(more=image(BASE + "b.jpg"))),
    ],
)
def test_any_other_difference_is_a_change(sides, old, new):
    assert changes_between(*sides(urlset(old), urlset(new))) == [Change("changed", BASE, None)]


def test_urls_of_any_site_are_compared_and_what_is_no_url_is_skipped_aloud(sides):
    old = urlset(url(), url(base="http://example.org/"), url("/relative", base=""))
    result = run("diff", *sides(old, {"sitemap.txt": BASE}))
    assert json.loads(result.stdout)["loc"] == "http://example.org/"
    assert "sitemap.xml:4: " in result.stderr
    assert result.stderr.endswith("1 removed, 1 unchanged, 1 skipped.\n")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (NEW[:-20], "malformed"),
        (page(), "HTML page"),
        ("", "holds no URL"),
        ("Service unavailable", "holds no URL"),
        ({"sitemap.xml": index(shard("a.xml"), shard("b.xml")), "a.xml": NEW}, "b.xml"),
    ],
)
def test_a_set_that_cannot_be_read_whole_gives_an_error_and_no_changes(sides, broken, cause):
    result = run("diff", *sides(OLD, broken), exit_code=1)
    assert result.stdout == ""
    assert cause in result.stderr


sets = st.dictionaries(
    st.text("abé/", max_size=2).map(f"{BASE}x".__add__),
    st.sampled_from([None, "2026-01-01", "2026-01-01T10:00:00Z"]),
    min_size=1,
)


@settings(max_examples=30)
@given(sets, sets, st.integers(1, 5))
def test_the_changes_turn_the_old_set_into_the_new_however_sharded(
    tmp_path_factory, old, new, max_urls
):
    folder = tmp_path_factory.mktemp("sets")
    old, new = ({loc.replace("é", "%C3%A9"): date for loc, date in s.items()} for s in (old, new))
    write_sitemaps([Entry(loc, lastmod=old[loc]) for loc in old], folder / "old.xml.gz")
    write_sitemaps([Entry(loc, lastmod=new[loc]) for loc in new], folder / "new", max_urls=max_urls)
    patched, changes = dict(old), []
    result = diff_sitemaps(folder / "old.xml.gz", folder / "new", changes=changes.append)
    for change, loc, lastmod in changes:
        if change == "removed":
            assert patched.pop(loc) == lastmod
        else:
            patched[loc] = lastmod
    same = len(old.items() & new.items())
    assert patched == new
    assert result == DiffResult(
        added=len(new.keys() - old),
        changed=len(old.keys() & new) - same,
        removed=len(old.keys() - new),
        unchanged=same,
        skipped=0,
    )


def test_fields_give_old_and_new_values_and_are_counted(sides):
    old = urlset(url("a", lastmod="2025-01-01", priority=".5"), url("b", image()), url("gone"))
    new = urlset(
        url("a", lastmod="2026-01-01", priority="0.50", changefreq="daily"),
        url("b", link("de", "b") + image(), lastmod="soon"),
    )
    result = run("diff", *sides(old, new), "--fields")
    assert [json.loads(line).get("fields") for line in result.stdout.splitlines()] == [
        {"lastmod": ["2025-01-01", "2026-01-01"], "changefreq": [None, "daily"]},
        {"lastmod": [None, "soon"], "alternates": [None, [{"hreflang": "de", "href": BASE + "b"}]]},
        None,
    ]
    assert result.stderr.endswith("Changes by field: lastmod 2, changefreq 1, alternates 1.\n")


def test_a_change_with_fields_is_still_a_change_that_notify_reads(sides, tmp_path):
    many = "".join(image(f"{BASE}{n:0>100}") for n in range(1_000))
    old, new = sides(urlset(url()), urlset(url(more=many)))
    changes = []
    result = diff_sitemaps(old, new, changes=changes.append, fields=True)
    assert (changes, result.fields) == ([("changed", BASE, None)], {"images": 1})
    assert len(changes[0].fields["images"][1]) == 1_000

    diff_sitemaps(old, new, changes=tmp_path / "changes.jsonl", fields=True)
    run("notify", tmp_path / "changes.jsonl", "--key", "0123456789abcdef", "--dry-run")


def test_images_with_the_same_crc_32_differ(sides):
    old, new = (urlset(url("a", image(f"{BASE}{name}"))) for name in ("plumless", "buckeroo"))
    assert changes_between(*sides(old, new)) == [Change("changed", BASE + "a", None)]


@pytest.mark.parametrize("stray", ["", "<url><loc>nowhere</loc></url>"])
def test_a_shard_with_the_same_bytes_counts_as_if_it_were_read_twice(sides, stray):
    same = urlset(url("kept"), url("twice", lastmod="2026-01-01"), stray)
    listing = index(shard("a.xml"), shard("same.xml"), shard("z.xml"))
    old = {"sitemap.xml": listing, "a.xml": OLD, "same.xml": same, "z.xml": urlset(url("z"))}
    new = {**old, "a.xml": NEW, "z.xml": urlset(url("twice", lastmod="2026-02-02"))}
    quick = run("diff", *sides(old, new))
    general = run("diff", *sides(old, {**new, "same.xml": same + "\n"}))
    assert (quick.stdout, quick.stderr) == (general.stdout, general.stderr)
    assert "1 added, 2 changed, 2 removed, 2 unchanged" in quick.stderr
