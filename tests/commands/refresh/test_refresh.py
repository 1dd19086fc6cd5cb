import gzip
import io
import os
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitemapsmith import check_sitemap, refresh_sitemap
from sitemapsmith.sitemaps.editor import HandKeptSitemap
from tests.projects import Repository
from tests.support import BASE, dates, run, run_until_killed, shard_dates, snapshot

SITEMAP = f"""\
<?xml version="1.0" encoding='UTF-8'?>
<!DOCTYPE urlset>
<!-- <url><loc>{BASE}</loc><lastmod>1999-01-01</lastmod></url> -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
\t<url>
\t\t<loc>{BASE}</loc>
\t\t<lastmod>2001-01-01</lastmod>
\t</url>
\t<url>
\t\t<loc>{BASE}notes/</loc> <!-- née "log" -->
\t\t<priority>0.50</priority>
\t</url>
\t<url><loc>{BASE}caf%c3%a9?a=1&amp;b=2</loc><lastmod>2001-01-01</lastmod></url>
</urlset>
"""
CONFIG = f"""\
[input]
file = site/sitemap.xml

[output]
file = site/sitemap.xml

[{BASE}]
file = site/index.html site/news.html

[{BASE}notes/]
directory = site/notes site/more-notes
exclude = site/notes/old
"""


def touch(path, day, hour=12):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).touch()
    moment = datetime(2026, 3, day, hour).timestamp()
    os.utime(path, (moment, moment))


@pytest.fixture(autouse=True)
def _site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, day in {
        "index.html": 1,
        "news.html": 2,
        "notes/old/a.html": 20,
        "notes/older/deep/b.html": 5,
        "notes/photo.jpg": 21,
        "more-notes/c.html": 4,
    }.items():
        touch(f"site/{name}", day)
    Path("site/sitemap.xml").write_bytes(SITEMAP.encode())


def refresh(config, *flags, exit_code=0):
    Path("sitemap.ini").write_bytes(config.encode())
    return run("refresh", "sitemap.ini", *flags, exit_code=exit_code)


def rule(url, keys):
    return f"[input]\nfile = site/sitemap.xml\n[{url}]\n{keys}\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["UTF-8", "ISO-8859-1", "UTF-16"])
def test_only_the_dates_change(newline, encoding):
    def saved(text):
        return text.replace("\n", newline).replace("UTF-8", encoding).encode(encoding)

    Path("site/sitemap.xml").write_bytes(saved(SITEMAP))
    printed = refresh(CONFIG).stdout
    expected = SITEMAP.replace("\t<lastmod>2001-01-01", "\t<lastmod>2026-03-02").replace(
        '"log" -->\n', '"log" -->\n\t\t<lastmod>2026-03-05</lastmod>\n'
    )
    assert Path("site/sitemap.xml").read_bytes() == saved(expected)
    assert f"{BASE}  2001-01-01 -> 2026-03-02  {Path('site/news.html')}" in printed


def test_a_valid_sitemap_stays_valid():
    refresh(CONFIG)
    assert dates("site/sitemap.xml")[BASE + "notes/"]
    assert check_sitemap("site/sitemap.xml").passed


def test_a_dry_run_and_a_second_run_replace_nothing():
    before = snapshot("site")
    assert "none -> 2026-03-05" in refresh(CONFIG, "--dry-run").stdout
    assert snapshot("site") == before
    refresh(CONFIG)
    before = snapshot("site")
    assert "Nothing to do" in refresh(CONFIG).stdout
    assert snapshot("site") == before


@pytest.mark.parametrize(
    "keys",
    [
        'file = "site/100% #1.html"',
        "FILE:\n  site/index.html\n  'site/100% #1.html'  ; the newest\ndirectory =\nexclude =",
        r'file = "site\100% #1.html"',
        "directory = site\nexclude = site/notes site/more-notes/c.html",
    ],
)
def test_paths_are_read_as_people_type_them(keys):
    touch("site/100% #1.html", 3)
    refresh("\ufeff" + rule(BASE + "café?a=1&b=2", keys).replace("\n", "\r\n"))
    assert dates("site/sitemap.xml")[BASE + "caf%c3%a9?a=1&b=2"] == "2026-03-03"


def test_paths_are_relative_to_the_ini_file_and_the_output_may_be_elsewhere(monkeypatch):
    Path("sitemap.ini").write_text(
        CONFIG.replace("[output]\nfile = site/", "[Output]\nfile = out/")
    )
    monkeypatch.chdir("site/notes")
    refresh_sitemap("../../sitemap.ini")
    assert dates("../../out/sitemap.xml")[BASE] == "2026-03-02"
    assert Path("../sitemap.xml").read_bytes() == SITEMAP.encode()


def test_options_choose_the_pattern_the_precision_and_the_zone():
    moment = datetime(2026, 3, 21, 23, 30, tzinfo=UTC).timestamp()
    os.utime("site/notes/photo.jpg", (moment, moment))
    config = rule(BASE, "directory = site")
    refresh(config, "--pattern", "*.jpg", "--timezone", "Asia/Tokyo")
    assert dates("site/sitemap.xml")[BASE] == "2026-03-22"
    refresh(config, "--pattern", "*.jpg", "--timezone", "Asia/Tokyo", "--timestamps")
    assert dates("site/sitemap.xml")[BASE] == "2026-03-22T08:30:00+09:00"


def test_git_dates_a_committed_file_unless_it_is_turned_off(monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2025-07-07T12:00:00Z")
    for command in (
        "init -q",
        "add .",
        "-c user.name=T -c user.email=t@example.com commit -qm all",
    ):
        subprocess.run(["git", *command.split()], check=True)
    refresh(CONFIG, "--no-git")
    assert dates("site/sitemap.xml")[BASE] == "2026-03-02"
    refresh(CONFIG, "--timezone", "UTC")
    assert dates("site/sitemap.xml")[BASE] == "2025-07-07"


def test_a_shallow_clone_keeps_its_dates_unless_ci_fetches_the_history(tmp_path, monkeypatch):
    sitemap = f"<urlset><url><loc>{BASE}</loc><lastmod>2019-01-01</lastmod></url></urlset>"
    config = f"[input]\nfile = sitemap.xml\n[{BASE}]\nfile = index.html\n"
    origin = Repository(tmp_path / "origin")
    origin.commit("2021-01-01", {"sitemap.xml": sitemap, "a.ini": config, "index.html": "Text"})
    origin.commit("2022-01-01")
    clone = origin.clone(tmp_path / "clone", "--depth=1").path

    assert "the clone is shallow" in run("refresh", clone / "a.ini").stderr
    assert "2019-01-01" in (clone / "sitemap.xml").read_text()

    monkeypatch.setenv("CI", "true")
    run("refresh", clone / "a.ini", "--timezone", "UTC")
    assert "2021-01-01" in (clone / "sitemap.xml").read_text()


def test_an_index_has_its_shards_refreshed_and_their_dates_too():
    Path("site/a.xml.gz").write_bytes(gzip.compress(SITEMAP.encode()))
    Path("site/b.xml").write_text(f"<urlset><url><loc>{BASE}b</loc></url></urlset>")
    listed = "".join(
        f"<sitemap><loc>{BASE}{name}</loc></sitemap>" for name in ("a.xml.gz", "b.xml")
    )
    Path("site/sitemap.xml").write_text(f"<sitemapindex>{listed}</sitemapindex>")
    before = snapshot("site")["b.xml"]
    refresh(CONFIG)
    assert dates("site/a.xml.gz")[BASE] == "2026-03-02"
    assert shard_dates("site/sitemap.xml") == {"a.xml.gz": "2026-03-05", "b.xml": None}
    assert snapshot("site")["b.xml"] == before


def test_a_section_that_matches_nothing_warns_and_the_others_apply():
    Path("site/empty").mkdir()
    more = f"[{BASE}typo]\nfile = site/index.html\n[{BASE}café?a=1&b=2]\ndirectory = site/empty\n"
    warnings = refresh(CONFIG + more).stderr
    assert f"[{BASE}typo] matches no URL" in warnings
    assert "has no file that matches *.html" in warnings
    assert list(dates("site/sitemap.xml").values()) == ["2026-03-02", "2026-03-05", "2001-01-01"]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (rule(BASE, "file = site/gone.html"), f'[{BASE}] file "site/gone.html" does not exist'),
        (rule(BASE, "exclude = site/gone"), "does not exist"),
        (rule(BASE, "files = site/index.html"), f'[{BASE}] has the unknown key "files"'),
        (rule(BASE, "file = site/notes"), "is a directory"),
        (rule("example.com", ""), "or a full URL"),
        (rule(BASE, "file = a\nfile = b"), "must stand once"),
        (rule("output", "file = site/index.html"), "must name a sitemap"),
        (f"[{BASE}]\n", "names no sitemap"),
    ],
)
def test_a_wrong_configuration_is_named_and_changes_nothing(config, message):
    before = snapshot("site")
    assert message in refresh(config, exit_code=2).stderr
    assert snapshot("site") == before


def test_a_malformed_sitemap_is_named_with_its_line():
    Path("site/sitemap.xml").write_bytes(SITEMAP.replace("&amp;", "&").encode())
    assert "sitemap.xml:13: the XML is malformed" in refresh(CONFIG, exit_code=1).stderr


@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                [
                    ("<s:lastmod>OLD</s:lastmod>", "<s:lastmod>NEW</s:lastmod>"),
                    ("<s:lastmod >\n OLD\t</s:lastmod\n>", "<s:lastmod >\n NEW\t</s:lastmod\n>"),
                    (
                        "<s:lastmod><![CDATA[OLD]]></s:lastmod>",
                        "<s:lastmod><![CDATA[NEW]]></s:lastmod>",
                    ),
                    (
                        "<s:lastmod><!--OLD-->OLD</s:lastmod>",
                        "<s:lastmod><!--OLD-->NEW</s:lastmod>",
                    ),
                    ("<s:lastmod></s:lastmod>", "<s:lastmod>NEW</s:lastmod>"),
                    ("<s:lastmod />", "<s:lastmod >NEW</s:lastmod>"),
                    ("", "<s:lastmod>NEW</s:lastmod>"),
                ]
            ),
            st.sampled_from(
                ["", "<!-- 😀 <s:lastmod/> -->", "<i:image><i:loc>/é</i:loc></i:image>"]
            ),
            st.booleans(),
        ),
        min_size=1,
        max_size=4,
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_the_editor_finds_a_date_however_it_is_typed(urls, encoding):
    def document(edited):
        body = "".join(
            f"<s:url>{other}<s:loc>{BASE}{n}</s:loc>{forms[edited and chosen]}{other}</s:url>\r\n"
            for n, (forms, other, chosen) in enumerate(urls)
        )
        return f"<s:urlset xmlns:s='s' xmlns:i='i'>{body}</s:urlset>".encode(encoding)

    sitemap = HandKeptSitemap(io.BytesIO(document(edited=False)), "sitemap.xml")
    sitemap.set_dates({f"{BASE}{n}": "NEW" for n, (_, _, chosen) in enumerate(urls) if chosen})
    assert sitemap.data == document(edited=True)


def index_of_shards(count):
    """Shards in folders of their own, each of which lists the home page with an old date."""
    Path("sitemap.ini").write_text(CONFIG)
    names = [f"maps/{number}/sitemap.xml" for number in range(count)]
    for name in names:
        Path("site", name).parent.mkdir(parents=True)
        Path("site", name).write_text(SITEMAP, encoding="utf-8")
    listed = "".join(f"<sitemap><loc>{BASE}{name}</loc></sitemap>" for name in names)
    Path("site/sitemap.xml").write_text(f"<sitemapindex>{listed}</sitemapindex>")
    return [Path("site", name) for name in names]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits")
def test_more_shards_can_change_than_files_may_be_open():
    import resource

    shards = index_of_shards(60)
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    highest = max(map(int, os.listdir("/dev/fd")))
    resource.setrlimit(resource.RLIMIT_NOFILE, (highest + 20, limit[1]))
    try:
        result = refresh_sitemap("sitemap.ini")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limit)
    assert result.written == (*shards, Path("site/sitemap.xml"))
    assert "2001-01-01" not in {dates(shard)[BASE] for shard in shards}


@pytest.mark.parametrize("step", [1, 3], ids=["between shards", "after the index"])
def test_the_run_after_a_killed_one_finishes_its_work_and_clears_what_it_left(step):
    shards = index_of_shards(2)
    assert run_until_killed(step, "refresh", "sitemap.ini")
    assert list(Path("site").rglob(".*"))
    refresh_sitemap("sitemap.ini")
    assert list(Path("site").rglob(".*")) == []
    assert "2001-01-01" not in {dates(shard)[BASE] for shard in shards}
    assert None not in dates("site/sitemap.xml").values()


@pytest.mark.skipif(os.name != "posix", reason="needs symlinks")
def test_a_link_loop_as_the_output_is_named():
    Path("loop.xml").symlink_to("loop.xml")
    config = rule(BASE, "file = site/news.html") + "[output]\nfile = loop.xml"
    assert "cannot write to loop.xml" in refresh(config, exit_code=1).stderr
