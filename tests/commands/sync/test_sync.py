import json
import os
import shutil
import sqlite3
from contextlib import closing
from itertools import count

import pytest

from sitemapsmith import (
    ConfigError,
    Entry,
    EntryError,
    InputError,
    PublishError,
    SitemapUpdater,
    sync_sitemaps,
    write_sitemaps,
)
from tests.support import (
    BASE,
    ROOT,
    all_entries,
    contents,
    dates,
    locs,
    pages,
    run,
    run_until_killed,
    shard_dates,
    snapshot,
)

MONDAY, TUESDAY, FRIDAY = (f"2026-06-0{day}T08:00:00Z" for day in (1, 2, 5))
HAND_KEPT = (
    "<?xml version='1.0'?>\r\n<urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>\r\n"
    f"  <url><loc>{BASE}</loc></url> <!-- home -->\r\n"
    f"  <url><loc>{BASE}posts</loc><lastmod>2020-01-01</lastmod></url>\r\n</urlset>"
).encode()


@pytest.fixture(autouse=True)
def _in_a_folder_on_monday(tmp_path, monkeypatch, set_now):
    monkeypatch.chdir(tmp_path)
    set_now(MONDAY)


def sync(entries, **options):
    return sync_sitemaps(entries, "public", **{"ledger": "ledger.db", "max_urls": 3, **options})


def posts(*numbers, **fields):
    return [Entry(f"{BASE}posts/{number}", section="posts", **fields) for number in numbers]


def layout():
    """The last part of each URL, by shard."""
    names = shard_dates("public/sitemap.xml")
    return {name: [loc.rpartition("/")[2] for loc in dates(f"public/{name}")] for name in names}


def written(result):
    return [file.name for file in result.files if file.status == "written"]


def changes():
    with open("changes.jsonl") as file:  # noqa: PTH123
        return [tuple(json.loads(line).values()) for line in file]


def test_a_first_sync_writes_what_write_would():
    some = [*pages(4), *posts(1, 2, lastmod="2026-01-01", images=["/é.png"])]
    assert sync(some).added == 6
    write_sitemaps(some, "other", max_urls=3)
    assert contents("public") == contents("other")


def test_a_url_stays_in_its_shard_and_only_changed_shards_move(set_now):
    sync(pages(8))
    set_now(TUESDAY)
    new = [f"{BASE}p/{name}" for name in "ba"]
    result = sync([*new, *reversed(pages(8)[1:])], changes="changes.jsonl")
    assert (result.added, result.changed, result.removed) == (2, 0, 1)
    assert list(layout().values()) == [["1", "2"], ["3", "4", "5"], ["6", "7", "b"], ["a"]]
    assert list(shard_dates("public/sitemap.xml").values()) == [TUESDAY, MONDAY, TUESDAY, TUESDAY]
    assert "sitemap-1.xml" not in written(result)
    assert changes() == [
        ("added", new[1], None),
        ("added", new[0], None),
        ("removed", pages(1)[0], None),
    ]


def test_the_same_rows_need_nothing_done():
    arguments = ("sync", "-", "-o", "public", "--ledger", "ledger.db")
    assert "2 added" in run(*arguments, stdin="\n".join(pages(2))).stdout
    before = snapshot("public"), snapshot(".")["ledger.db"]
    assert "Nothing to do" in run(*arguments, stdin="\n".join(pages(2) * 2)).stdout
    assert (snapshot("public"), snapshot(".")["ledger.db"]) == before


def test_a_dry_run_reports_and_changes_nothing():
    assert sync(pages(4), dry_run=True, changes="changes.jsonl").added == 4
    assert os.listdir() == []
    sync(pages(4))
    before = snapshot("public")
    planned = sync(pages(3), dry_run=True)
    assert snapshot("public") == before
    assert planned == sync(pages(3))


def test_a_shard_that_outgrows_the_byte_limit_spills_and_an_emptied_one_leaves():
    limit = sync(pages(7)).files[0].size + 20
    grown = [Entry(pages(1)[0], lastmod="2026-01-01"), *pages(3)[1:], pages(7)[6]]
    sync(grown, max_bytes=limit)
    assert layout() == {"sitemap-0.xml": ["0", "1"], "sitemap-2.xml": ["6", "2"]}
    assert "sitemap-1.xml" not in os.listdir("public")


def test_compacting_repacks_sparse_shards_and_leaves_full_ones():
    sync(pages(12))
    keep = [pages(12)[number] for number in (0, 3, 4, 5, 6, 9, 10)]
    sync(keep)
    assert "sitemap-1.xml" not in written(sync(keep, compact=True))
    assert sorted(map(len, layout().values())) == [1, 3, 3]
    assert sorted(locs("public/sitemap.xml")) == sorted(keep)
    assert (
        "Nothing to do" in run("sync", "-o", "public", "--ledger", "ledger.db", "--compact").stdout
    )


def test_a_partial_sync_takes_only_the_changes_and_the_last_row_counts():
    sync(pages(6))
    rows = "url,lastmod,deleted\n/p/0,,true\n/p/1,,1\n/p/1,2026-01-01,\n/new,,no\n/never,,yes\n"
    flags = ["--ledger", "ledger.db", "--max-urls", 3, "--partial", "--changes", "-"]
    result = run("sync", "-", "-o", "public", *flags, stdin=rows)
    assert "1 added, 1 changed, 1 removed" in result.stderr
    assert json.loads(result.stdout.splitlines()[2]) == {
        "change": "changed",
        "loc": BASE + "p/1",
        "lastmod": "2026-01-01",
    }
    assert list(layout().values()) == [["1", "2"], ["3", "4", "5"], ["new"]]


def test_upserts_and_removals_are_one_transaction():
    sync(pages(3))
    with pytest.raises(EntryError), SitemapUpdater("public", ledger="ledger.db") as sitemap:  # noqa: PT012
        sitemap.remove("/p/0")
        sitemap.upsert("/p/9", priority=7)
    with SitemapUpdater("public", ledger="ledger.db") as sitemap:
        sitemap.remove("/p/1")
        sitemap.upsert(Entry("/p/2"), priority=1)
    assert (sitemap.result.changed, sitemap.result.removed) == (1, 1)
    assert all_entries("public/sitemap.xml") == [
        {"loc": BASE + "p/0"},
        {"loc": BASE + "p/2", "priority": "1.0"},
    ]


def test_the_users_own_sqlite_error_is_not_blamed_on_the_ledger():
    def source():
        with closing(sqlite3.connect(":memory:")) as db:
            yield from db.execute("SELECT * FROM nowhere")

    with pytest.raises(sqlite3.OperationalError, match="nowhere"):
        sync(source())
    assert os.listdir() == []


def test_a_section_is_compared_alone_and_a_row_can_change_section():
    sync([*pages(2), *posts(1, 2)])
    assert sync([BASE + "posts/2", BASE + "p/0"], section="Posts").removed == 1
    assert layout() == {"sitemap-0.xml": ["1"], "sitemap-posts-0.xml": ["2", "0"]}
    with pytest.raises(ConfigError, match="`section` is empty"):
        sync(posts(2), section="")
    with pytest.raises(EntryError, match="not `section='jobs'`"):
        sync(posts(3), section="jobs")


def test_a_url_that_only_changes_its_section_is_not_in_the_change_list():
    sync(pages(2))
    moved, edited = pages(2)
    rows = [Entry(moved, section="a"), Entry(edited, section="a", priority=1)]
    sync(rows, changes="changes.jsonl")
    assert layout() == {"sitemap-a-0.xml": ["0", "1"]}
    assert changes() == [("changed", edited, None)]


def test_removing_over_a_quarter_needs_force_and_removing_all_is_refused():
    sync(pages(60))
    before = snapshot("public")
    with pytest.raises(PublishError, match="lose 16 of its 60"):
        sync(pages(44))
    with pytest.raises(InputError, match="no URLs"):
        sync([], force=True)
    assert snapshot("public") == before
    assert sync(pages(44), force=True).removed == 16


def test_new_options_rewrite_the_shards_and_delete_the_old_files():
    sync(pages(4))
    sync([], partial=True, gzip=True, max_urls=2)
    assert layout() == {"sitemap-0.xml.gz": ["0", "1"], "sitemap-1.xml.gz": ["3", "2"]}
    assert len(os.listdir("public")) == 3


def test_a_run_that_forgets_the_options_of_the_files_keeps_them():
    options = {"index_name": "all.xml", "gzip": True, "public_url": BASE + "maps/"}
    sync(pages(4), shard_name="s{n}.xml", **options)
    assert written(sync_sitemaps(pages(4), "public", ledger="ledger.db")) == []
    sync(pages(4), index_name="sitemap.xml", gzip=False)
    assert sorted(os.listdir("public")) == ["s0.xml", "s1.xml", "sitemap.xml"]


@pytest.mark.parametrize("later", [5, 9], ids=["in a known shard", "in new shards"])
def test_a_ledger_from_a_backup_cannot_drop_what_was_added_since(later):
    sync(pages(4))
    shutil.copy("ledger.db", "backup.db")
    sync(pages(later))
    with pytest.raises(PublishError, match="knows nothing of"):
        sync([], partial=True, ledger="backup.db")
    sync(pages(later), ledger="backup.db")
    assert locs("public/sitemap.xml") == pages(later)


def test_a_flat_sitemap_under_the_indexs_name_is_not_lost(tmp_path):
    write_sitemaps(pages(3), "public/sitemap.xml")
    with pytest.raises(PublishError, match=r"rename it sitemap-0\.xml"):
        sync(posts(1), partial=True)
    (tmp_path / "public/sitemap.xml").rename(tmp_path / "public/sitemap-0.xml")
    assert sync(posts(1), partial=True).urls == 4


def test_another_set_in_the_folder_is_not_taken_over():
    write_sitemaps(pages(2), "public", index_name="blog.xml", shard_name="sitemap-blog-{n}.xml")
    before = snapshot("public")
    assert sync(posts(1)).urls == 1
    assert snapshot("public").items() >= before.items()


def test_a_lost_ledger_is_rebuilt_with_every_url_in_its_place():
    sync(pages(7))
    sync(pages(7)[2:])
    before = snapshot("public")
    result = sync(pages(7)[2:], ledger="new.db")
    assert (result.added, result.changed, result.removed) == (0, 0, 0)
    assert snapshot("public") == before


def test_the_change_list_never_replaces_another_file(tmp_path):
    (tmp_path / "urls.txt").write_text(BASE)
    run("sync", "urls.txt", "-o", "public", "--ledger", "db", "--changes", "urls.txt", exit_code=2)
    assert contents(tmp_path) == {"urls.txt": BASE.encode()}


def test_a_ledger_belongs_to_one_destination_outside_it(tmp_path):
    sync(pages(1))
    with pytest.raises(ConfigError, match="belongs to"):
        sync_sitemaps(pages(1), "other", ledger="ledger.db")
    with pytest.raises(ConfigError, match="served to everyone"):
        sync(pages(1), ledger="public/private/ledger.db")
    with pytest.raises(ConfigError, match="sync all rows once"):
        sync([], partial=True, base_url="https://example.org/")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "newer"),
        ("PRAGMA application_id = 0", "not a ledger"),
        ("", "damaged"),
    ],
)
def test_a_file_that_is_not_our_ledger_is_left_alone(tmp_path, statement, message):
    sync(pages(1))
    with closing(sqlite3.connect("ledger.db")) as db:
        db.execute(statement)
    if not statement:
        (tmp_path / "ledger.db").write_text("my notes, which are long enough to be read")
    before = snapshot(".")
    with pytest.raises(InputError, match=message):
        sync(pages(2))
    assert snapshot(".") == before


def test_a_version_1_ledger_opens_whole():
    shutil.copy(ROOT / "tests/fixtures/ledger-v1.db", "ledger.db")
    result = sync([], partial=True, changes="changes.jsonl", expire_news=False)
    assert (result.added, result.changed, result.removed) == (0, 0, 0)
    assert layout() == {
        "sitemap-0.xml": ["posts"],
        "sitemap-posts-0.xml": ["1", "3"],
        "sitemap-posts-1.xml": ["4"],
    }
    assert dates("public/sitemap-0.xml") == {BASE + "posts": "2026-05-01T00:00:00Z"}
    shard = contents("public")["sitemap-posts-1.xml"]
    assert all(text in shard for text in (b"/i.png<", b"<video:tag>t<", b"<news:name>N<", b'"de"'))
    assert changes() == [
        ("removed", BASE + "posts/2", "2026-01-01"),
        ("changed", BASE + "posts", "2026-05-01T00:00:00Z"),
    ]


class TestHandKeptFiles:
    @pytest.fixture(autouse=True)
    def base_file(self, tmp_path):
        (tmp_path / "public").mkdir()
        path = tmp_path / "public/sitemap-posts-1.xml"
        path.write_bytes(HAND_KEPT)
        return path

    def test_one_is_listed_and_never_touched_though_its_name_fits(self, base_file, set_now):
        before = snapshot("public")[base_file.name]
        sync(posts(1, 2, 3, 4), extra_sitemaps=[base_file])
        assert list(layout()) == ["sitemap-posts-0.xml", "sitemap-posts-2.xml", base_file.name]
        assert shard_dates("public/sitemap.xml")[base_file.name] == "2020-01-01"
        sync(posts(1, 2, 3), extra_sitemaps=[base_file.name])
        sync(posts(1, 2, 3, 5))
        assert snapshot("public")[base_file.name] == before

    @pytest.mark.parametrize("path", ["public/base.xml", "base.xml"])
    def test_one_is_remembered_until_another_list_is_given(self, base_file, path):
        base_file.rename(path)
        sync(posts(1), extra_sitemaps=[path])
        sync(posts(1, 2))
        assert "base.xml" in layout()
        for forgetting in ({"extra_sitemaps": [""]}, {"ledger": "new.db"}):
            for partial in (False, True):
                with pytest.raises(PublishError, match=r"base\.xml would be dropped"):
                    sync(posts(1, 2), partial=partial, **forgetting)
        sync(posts(1, 2), extra_sitemaps=[""], force=True)
        sync(posts(1, 2))
        assert "base.xml" not in layout()
        assert contents("public")["base.xml"] == HAND_KEPT

    def test_its_date_moves_when_its_content_does(self, base_file, set_now):
        sync(posts(1), extra_sitemaps=[base_file])
        set_now(TUESDAY)
        base_file.write_bytes(HAND_KEPT.replace(b"home", b"start"))
        assert written(sync(posts(1), extra_sitemaps=[base_file])) == ["sitemap.xml"]
        assert shard_dates("public/sitemap.xml")[base_file.name] == TUESDAY

    def test_a_follower_in_it_gets_only_its_date_changed(self, base_file, set_now):
        options = {"extra_sitemaps": [base_file], "follow": {"posts": "/posts"}}
        sync(posts(1), **options)
        set_now(TUESDAY)
        sync(posts(1, 2), changes="changes.jsonl", **options)
        set_now(FRIDAY)
        sync(posts(1, 2, priority=1), **options)
        assert base_file.read_bytes() == HAND_KEPT.replace(b"2020-01-01", TUESDAY.encode())
        assert shard_dates("public/sitemap.xml")[base_file.name] == TUESDAY
        assert ("changed", BASE + "posts", TUESDAY) in changes()

    def test_one_from_another_folder_is_published_as_a_copy(self, base_file, tmp_path):
        base_file.rename(tmp_path / "base.xml")
        for content in (HAND_KEPT, HAND_KEPT.replace(b"home", b"start")):
            (tmp_path / "base.xml").write_bytes(content)
            sync(posts(1), extra_sitemaps="base.xml" if content == HAND_KEPT else None)
            assert contents("public")["base.xml"] == content

    def test_one_that_lists_no_urls_is_refused(self, base_file):
        base_file.write_text("my notes\n")
        with pytest.raises(ConfigError, match="is not a URL"):
            sync(posts(1), extra_sitemaps=[base_file])


def test_a_follower_keeps_the_later_of_its_own_date_and_the_sections(set_now):
    def listing_after(lastmod, *numbers):
        sync(
            [Entry(BASE + "posts", lastmod=lastmod), *posts(*numbers)], follow={"posts": ["/posts"]}
        )
        return dates("public/sitemap-0.xml")[BASE + "posts"]

    listing_after("2020-01-01", 1, 2)
    set_now(TUESDAY)
    assert listing_after("2020-01-01", 1) == TUESDAY
    set_now(FRIDAY)
    assert listing_after("2020-01-01", 1) == TUESDAY
    os.remove("ledger.db")  # noqa: PTH107
    assert listing_after("2020-01-01", 1) == TUESDAY
    assert listing_after("2026-06-04", 1) == "2026-06-04"


class TestTakingOver:
    FLAGS = ("--index-name", "sitemap_index.xml", "--shard-name", "s_{section}_{n}.xml")
    SYNC = ("sync", "-", "-o", "public", "--ledger", "ledger.db", "--public-url", BASE + "maps/")
    ROWS = "url,changefreq\n" + "".join(f"{BASE}posts/{n},weekly\n" for n in (4, 3, 2, 1))

    @pytest.fixture(autouse=True)
    def _another_scripts_files(self, tmp_path):
        (tmp_path / "public").mkdir()
        (tmp_path / "public/s_base_0.xml").write_bytes(HAND_KEPT)
        fields = "<changefreq>Weekly</changefreq><lastmod>soon</lastmod>"
        url = f"<url>{fields}<loc>{BASE}posts/%d</loc></url>"
        (tmp_path / "public/s_posts_0.xml").write_text(f"<urlset>{url % 2}{url % 1}</urlset>")
        (tmp_path / "public/s_posts_1.xml").write_text(f"<urlset>{url % 3}</urlset>")
        listed = "".join(
            f"<sitemap><loc>{BASE}maps/{name}</loc></sitemap>" for name in os.listdir("public")
        )
        (tmp_path / "public/sitemap_index.xml").write_text(f"<sitemapindex>{listed}</sitemapindex>")

    def test_sloppy_shards_are_rewritten_once_with_every_url_in_its_place(self):
        arguments = (
            *self.SYNC,
            *self.FLAGS,
            "--extra-sitemap",
            "public/s_base_0.xml",
            "--section",
            "posts",
        )
        result = run(*arguments, stdin=self.ROWS)
        assert "1 added, 0 changed, 0 removed" in result.stdout
        assert "lose their bad values (date-invalid)" in result.stderr
        assert list(dates("public/s_posts_0.xml")) == [BASE + "posts/2", BASE + "posts/1"]
        assert list(dates("public/s_posts_1.xml")) == [BASE + "posts/3", BASE + "posts/4"]
        assert b"</loc><changefreq>weekly<" in contents("public")["s_posts_0.xml"]
        assert contents("public")["s_base_0.xml"] == HAND_KEPT
        assert "Nothing to do" in run(*arguments, stdin=self.ROWS).stdout

    @pytest.mark.parametrize(
        ("flags", "message"),
        [
            (FLAGS, "give sync --extra-sitemap s_base_0.xml"),
            (FLAGS[:2], "make --shard-name fit it"),
        ],
    )
    def test_a_forgotten_flag_loses_no_file(self, flags, message):
        before = snapshot("public")
        assert message in run(*self.SYNC, *flags, stdin=self.ROWS, exit_code=1).stderr
        assert snapshot("public") == before
        assert os.listdir() == ["public"]


def test_after_a_kill_at_any_step_the_next_run_finishes_the_work(tmp_path, set_now):
    (tmp_path / "start").mkdir()
    sync_sitemaps(pages(7), "start/public", ledger="start/ledger.db", max_urls=3)
    (tmp_path / "new.csv").write_text("url,deleted\n/p/0,1\n/p/6,1\n/posts/1,0\n")
    set_now(TUESDAY)

    def flags(folder):
        files = ["-o", folder / "public", "--ledger", folder / "ledger.db"]
        return ["--partial", "--max-urls", 3, "--changes", folder / "changes.jsonl", *files]

    expected = shutil.copytree("start", tmp_path / "expected")
    run("sync", "new.csv", *flags(expected))
    for step in count():
        folder = shutil.copytree("start", tmp_path / str(step))
        killed = run_until_killed(step, "sync", "new.csv", *flags(folder))
        assert locs(folder / "public/sitemap.xml")
        reported = (folder / "changes.jsonl").exists()
        run("sync", "-", *flags(folder), stdin="")  # the rows are not given again
        assert contents(folder / "public") == contents(expected / "public")
        if reported:
            break
        assert killed
        assert (folder / "changes.jsonl").read_text() == (expected / "changes.jsonl").read_text()
    assert step >= 4
