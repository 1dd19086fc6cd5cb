import gzip
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapsmith import Entry, InputError, News, Video, check_sitemap, write_sitemaps
from tests.commands.check.samples import (
    NOINDEX,
    counts,
    index,
    link,
    page,
    save,
    shard,
    url,
    urlset,
)
from tests.support import BASE, run

GOOD = urlset(url())


def test_a_clean_set_passes_with_one_line(tmp_path):
    write_sitemaps([f"{BASE}{n}" for n in range(5)], tmp_path, max_urls=2, gzip=True)
    assert run("check", tmp_path, "--strict").stdout == "Passed. Checked 4 files, 5 URLs.\n"


def test_repeats_are_grouped_with_a_count_five_examples_and_the_fix(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(*(url(n, lastmod="soon") for n in range(8)))})
    lines = run("check", tmp_path / "sitemap.xml", exit_code=1).stdout.splitlines()
    assert lines == [
        "error date-invalid: A date is not a W3C date (8 times)",
        *(
            f'  {tmp_path / "sitemap.xml"}:{n}: {BASE}{n - 2}: lastmod "soon" is not a W3C date'
            for n in range(2, 7)
        ),
        "  Fix: Write 2026-05-01 or 2026-05-01T12:00:00Z.",
        "",
        "For every finding, pass --findings FILE.csv.",
        "Failed with 8 errors. Checked 1 file, 8 URLs.",
    ]


def test_json_is_one_object_on_stdout(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url(), url("a b"), url())})
    summary = json.loads(run("check", tmp_path, "--json", exit_code=1).stdout)
    assert (summary["passed"], summary["errors"], summary["warnings"]) == (False, 1, 1)
    assert [(f["code"], f["severity"], f["line"]) for f in summary["findings"]] == [
        ("url-encoding", "error", 3),
        ("url-duplicate", "warning", 4),
    ]


def test_warnings_fail_only_when_strict_and_not_ignored(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url(), url(lastmod="2099-01-01"))})
    run("check", tmp_path)
    run("check", tmp_path, "--strict", exit_code=1)
    run("check", tmp_path, "--strict", "--ignore", "date-future", exit_code=1)
    run("check", tmp_path, "--strict", "--ignore", "date-future,url-duplicate")
    run("check", tmp_path, "--strict", "--ignore", "date-future", "--ignore", "url-duplicate")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--ignore", "url-duplicates"], "did you mean url-duplicate?"),
        (["--sample", "5"], "needs --live"),
        (["--base-url", "example.com"], "--base-url"),
        (["--concurrency", "0"], "--concurrency"),
    ],
)
def test_a_bad_flag_exits_with_2(tmp_path, flags, message):
    assert message in run("check", tmp_path, *flags, exit_code=2).stderr


def test_nothing_to_check_is_an_error_that_says_why(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "has no sitemap.xml" in run("check", ".", exit_code=1).stderr
    assert run("check", "sitemap.xml", exit_code=1).stderr.endswith("no such file or folder\n")
    assert "start a URL with https://" in run("check", "example.com", exit_code=1).stderr


def test_one_bad_shard_does_not_end_the_run_or_cause_false_findings(tmp_path):
    files = {
        "sitemap.xml": index(*map(shard, ("a.xml", "gone.xml", "b.xml", "c.xml"))),
        "a.xml": "<urlset",
        "b.xml": urlset(url(more=link("en", "") + link("de", "in-a.html"))),
        "c.xml": urlset(url()),
        "index.html": page(),
        "in-a.html": page(),
    }
    result = check_sitemap(save(tmp_path, files))
    assert counts(result) == {"xml-malformed": 1, "shard-missing": 1, "url-duplicate": 1}
    [duplicate] = result.findings[-1].examples
    assert duplicate.file == str(tmp_path / "c.xml")
    assert duplicate.message.endswith(f"is also at {tmp_path / 'b.xml'}:2")


def test_a_missing_shard_is_not_mistaken_for_a_namesake_higher_up(tmp_path):
    files = {
        "sitemap_index.xml": index(shard("en/sitemap.xml"), shard("de/sitemap.xml")),
        "en/sitemap.xml": urlset(url("en/")),
        "sitemap.xml": GOOD,
    }
    assert counts(check_sitemap(save(tmp_path, files))) == {"shard-missing": 1}


def test_base_url_narrows_the_scope(tmp_path):
    save(tmp_path, {"sitemap.xml": urlset(url("docs/"), url("blog/"))})
    assert counts(check_sitemap(tmp_path, base_url=BASE + "docs")) == {"url-out-of-scope": 1}


def test_a_folder_s_index_stands_for_its_flat_file_and_further_indexes_count(tmp_path):
    urls = [f"{BASE}{n}" for n in range(5)]
    write_sitemaps(urls, tmp_path, index_name="sitemap_index.xml", max_urls=1, max_shards=2)
    write_sitemaps(urls, tmp_path / "sitemap.xml", robots=True)
    result = check_sitemap(tmp_path)
    assert (counts(result), result.urls, len(result.files)) == ({}, 5, 8)


@pytest.mark.parametrize("robots", [False, True])
def test_an_index_of_any_name_is_found(tmp_path, robots):
    write_sitemaps([BASE], tmp_path, index_name="pages.xml", shard_name="p{n}.xml", robots=robots)
    assert [file.kind for file in check_sitemap(tmp_path).files] == ["index", "sitemap"]


def test_files_served_elsewhere_need_naming_in_robots_txt(tmp_path):
    write_sitemaps([BASE], tmp_path, public_url="https://cdn.example/maps/")
    assert counts(check_sitemap(tmp_path)) == {"sitemap-location": 1}
    save(tmp_path, {"robots.txt": "\ufeffsitemap: https://cdn.example/maps/sitemap.xml\r\n"})
    assert counts(check_sitemap(tmp_path)) == {}


def test_a_built_folder_is_matched_to_its_urls_below_the_host_s_root(tmp_path):
    listed = ("", "guide/", "about", "caf%C3%A9.html", "manual.pdf", "gone/")
    files = {
        "sitemap.xml": urlset(*(url(f"project/{path}") for path in listed)),
        **dict.fromkeys(("index.html", "guide/index.html", "about.html", "café.html"), page()),
        "manual.pdf": "%PDF",
        "404.html": page(),
        "draft.html": page(NOINDEX),
        "forgotten.html": page(),
    }
    missing, unlisted = check_sitemap(save(tmp_path, files)).findings
    assert (missing.code, missing.count, missing.line) == ("page-missing", 1, 7)
    assert (unlisted.count, unlisted.file) == (1, str(tmp_path / "forgotten.html"))
    assert f"{BASE}project/forgotten.html" in unlisted.examples[0].message


def test_a_folder_of_sitemaps_for_a_program_s_pages_is_not_taken_for_a_built_site(tmp_path):
    write_sitemaps([BASE + "shop/1"], save(tmp_path, {"maintenance.html": page(NOINDEX)}))
    result = run("check", tmp_path, "--strict")
    assert "holds none of the listed pages" in result.stderr


def test_what_scan_writes_passes(tmp_path):
    names = ("index.html", "a b/index.html", "100%.html", "naïve #1.html", "404.html")
    save(tmp_path, {**dict.fromkeys(names, page()), "draft.html": page(NOINDEX)})
    run("scan", tmp_path, "--base-url", BASE + "docs/")
    result = check_sitemap(tmp_path)
    assert (result.errors, result.pages) == (0, 4)
    assert set(counts(result)) <= {"date-future"}  # the files are newer than the test's clock


paths = st.text("aé %2F?&#'[|/.~大", max_size=12).map(lambda path: f"{BASE}x{path}")
texts = st.text("a<&é'\"", min_size=1, max_size=8)
moments = st.dates() | st.datetimes(
    datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC)
)
videos = st.builds(
    Video,
    thumbnail_loc=paths,
    title=texts,
    description=texts,
    player_loc=st.just("https://player.example/?v=1"),
    duration=st.none() | st.integers(1, 28_800),
    rating=st.none() | st.floats(0, 5),
    view_count=st.none() | st.integers(0, 10**9),
    publication_date=st.none() | moments,
    tags=st.lists(texts, max_size=2),
    restriction=st.sampled_from([None, {"allow": ["ie", "GB"]}]),
    platform=st.sampled_from([None, {"deny": ["tv"]}]),
    uploader=st.none() | texts,
    live=st.none() | st.booleans(),
)
articles = st.builds(
    News,
    name=texts,
    language=st.sampled_from(["en", "zh_CN"]),
    publication_date=moments,
    title=texts,
)
entries = st.builds(
    Entry,
    paths,
    lastmod=st.none() | moments,
    changefreq=st.sampled_from([None, "Daily"]),
    priority=st.none() | st.floats(0, 1),
    section=st.sampled_from([None, "posts", "crème"]),
    images=st.lists(paths.filter(lambda path: "|/" not in path), max_size=2),
    videos=st.lists(videos, max_size=1),
    news=st.none() | articles,
    alternates=st.dictionaries(st.sampled_from(["pt_br", "x-default"]), paths),
)


@settings(max_examples=60)
@given(
    st.lists(entries, min_size=1, max_size=4),
    st.sampled_from(["", "flat.xml", "flat.xml.gz", "flat.txt"]),
    st.sampled_from([None, BASE + "maps/", "https://cdn.example/"]),
)
def test_whatever_the_writer_writes_has_no_error(tmp_path_factory, rows, name, public_url):
    destination = tmp_path_factory.mktemp("set") / name
    sharding = {} if name else {"max_urls": 2, "max_shards": 1, "gzip": True}
    written = write_sitemaps(rows, destination, public_url=public_url, **sharding)
    result = check_sitemap(destination)
    assert (result.errors, result.urls) == (0, written.urls), result.findings
    assert not {"element-order", "element-unknown", "url-spelling"} & set(counts(result))


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.integers(0, 900), st.integers(0, 9), st.binary(max_size=2)), max_size=3)
)
def test_a_damaged_set_gives_findings_and_never_an_exception(tmp_path_factory, edits):
    folder = tmp_path_factory.getbasetemp() / "damaged"
    files = {
        "sitemap.xml": index(shard("a.xml", lastmod="2026-01-01")),
        "a.xml": urlset(url("a", link("en", "a"), lastmod="2026-01-02T03:04:05Z", priority="0.5")),
    }
    data = bytearray("\0".join(files.values()).encode())
    for at, cut, put in edits:
        data[at : at + cut] = put
    save(folder, dict(zip(files, bytes(data).split(b"\0"), strict=False)))
    result = check_sitemap(folder, report=folder / "report.html")
    assert result.passed == (result.errors == 0)
    assert result.urls or not result.passed


@pytest.mark.parametrize(
    "loc",
    [
        "../secret.xml",
        f"{BASE}../secret.xml",
        f"{BASE}%2e%2e/secret.xml",
        f"{BASE}..%2Fsecret.xml",
        f"{BASE}link.xml",
        "{uri}",
        f"{BASE}{{path}}",
    ],
)
def test_an_index_cannot_lead_out_of_its_folder(tmp_path, loc):
    secret = save(tmp_path, {"secret.xml": urlset(url("not public"))}) / "secret.xml"
    entry = shard(loc.format(uri=secret.as_uri(), path=secret.as_posix()), base="")
    folder = save(tmp_path / "public", {"sitemap.xml": index(shard("a.xml"), entry), "a.xml": GOOD})
    (folder / "link.xml").symlink_to(secret)
    result = check_sitemap(folder)
    assert counts(result)["shard-outside"] == 1
    assert result.urls == 1


def test_a_chain_of_indexes_is_followed_only_so_far(tmp_path):
    files = {f"{n}.xml": index(shard(f"{n + 1}.xml")) for n in range(9)}
    result = check_sitemap(save(tmp_path, files) / "0.xml")
    assert counts(result) == {"file-unsafe": 1, "index-nested": 4}


def test_a_gzip_bomb_is_refused(tmp_path):
    bomb = gzip.compress(GOOD[:-10].encode()) + gzip.compress(b" " * 2**20) * 5_000
    save(tmp_path, {"sitemap.xml.gz": bomb})
    [file] = (result := check_sitemap(tmp_path)).files
    assert counts(result) == {"file-unsafe": 1}
    assert file.size < 2**24


def test_a_sitemap_s_text_cannot_steer_the_terminal(tmp_path):
    save(tmp_path, {"sitemap.txt": f"{BASE}\n\x1b[2J\x9b{BASE}\n"})
    [example] = check_sitemap(tmp_path).findings[0].examples
    assert example.message.startswith(r'"\x1b[2J\x9bhttps')


def test_a_local_check_or_diff_needs_no_extra_and_opens_no_socket(tmp_path):
    write_sitemaps([BASE], save(tmp_path, {"index.html": page()}), robots=True)
    script = """
import sys
sys.modules.update(aiohttp=None)
sys.addaudithook(lambda event, _: event == "socket.__new__" and sys.exit("a socket was opened"))
from sitemapsmith import check_sitemap, diff_sitemaps
folder = sys.argv[1]
checked = check_sitemap(folder, report=folder + "/report.html")
print(checked.pages, diff_sitemaps(folder, folder).unchanged)
"""
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True) == "1 1\n"


def test_a_missing_file_raises_in_python(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        check_sitemap(tmp_path / "sitemap.xml")


def test_each_public_sample_gets_its_verdict(conformance):
    failing = {
        "sitemap-news.xml": {"news-invalid"},
        "odd-date.xml": {"date-invalid"},
        "latin1.xml": {"file-encoding", "url-encoding"},
        "utf16.xml": {"file-encoding"},
    }
    for name in ("sitemap.badns", "google-084-ns", "https-ns", "no-ns"):
        failing[f"{name}.xml"] = {"xml-namespace"}
    for name in ("bare-amp", "trailing-junk", "unclosed", "undeclared-prefix"):
        failing[f"{name}.xml"] = {"xml-malformed"}
    errors = {
        path.name: {f.code for f in check_sitemap(path).findings if f.severity == "error"}
        for path in conformance.glob("files/*/*")
    }
    assert {name: codes for name, codes in errors.items() if codes} == failing
