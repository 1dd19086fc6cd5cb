"""What a build makes of its history: arrivals on listings, sweeping commits, and CI's clones."""

import shutil
import sys

import pytest

from tests.plugins.builds import mkdocs_build, mkdocs_project, pelican_build, pelican_project
from tests.projects import Repository, html, listed, noon, touch, write
from tests.support import run
from tests.web.server import answer, redirect, website


def post(day, tag="all", text="Text"):
    return {f"content/{day}.md": f"Title: {day}\nDate: {day} 12:00\nTags: {tag}\n\n{text}\n"}


@pytest.fixture
def blog(tmp_path):
    """Five posts, two to a page, imported long after they were written."""
    settings = {"DIRECT_TEMPLATES": ["index"], "AUTHOR_SAVE_AS": "", "CATEGORY_SAVE_AS": ""}
    repo = Repository(pelican_project(tmp_path, {}, DEFAULT_PAGINATION=2, **settings))
    repo.commit("2020-01-01", post("2011-01-01", "first"))
    repo.commit("2020-01-02", post("2012-01-01") | post("2013-01-01"))
    repo.commit("2020-01-02", post("2014-01-01") | post("2015-01-01"))
    return repo


def listing_days(repo):
    pelican_build(repo.path)
    pages = listed(repo.path / "output")
    return [pages[path][:10] for path in ("", "index2.html", "index3.html", "tag/first.html")]


def test_an_import_does_not_date_the_listings(blog):
    assert listing_days(blog) == ["2015-01-01"] * 3 + ["2011-01-01"]


def test_a_new_post_moves_every_page_that_it_pushes_a_post_onto(blog):
    blog.commit("2021-01-02", post("2021-01-01"))

    assert listing_days(blog) == ["2021-01-02"] * 3 + ["2011-01-01"]


def test_so_it_does_when_a_page_has_taken_the_first_ones_place(blog):
    write(blog.path, {"content/pages/home.md": "Title: Home\nSave_as: index.html\n\nText"})
    blog.commit("2021-01-02", post("2021-01-01"))

    assert listing_days(blog)[1:3] == ["2021-01-02"] * 2


def test_a_back_dated_post_moves_its_page_and_the_later_ones_and_an_edit_only_its_own(blog):
    blog.commit("2021-01-01", post("2012-06-01"))
    blog.commit("2022-01-01", post("2012-06-01", text="Edited"))

    assert listing_days(blog) == ["2015-01-01", "2022-01-01", "2021-01-01", "2011-01-01"]


def test_a_new_tag_dates_the_listing_that_gains_the_post_but_not_the_post(blog):
    blog.commit("2021-01-01", post("2012-01-01", "first"))

    assert listing_days(blog) == ["2015-01-01"] * 3 + ["2021-01-01"]  # this theme shows no tags
    assert listed(blog.path / "output")["2012-01-01.html"] == noon("2012-01-01")


@pytest.mark.parametrize("header", [None, "Status: draft", "Status: hidden"])
def test_a_post_that_goes_moves_its_page_and_the_later_ones(blog, header):
    blog.commit("2020-01-02", post("2010-01-01", "first"))
    [(name, text)] = post("2013-01-01").items()
    if header:
        write(blog.path, {name: f"{header}\nCategory: news\n{text}"})
    else:
        blog.git("rm", name)
    blog.commit("2021-01-01")
    blog.git("mv", "content/2012-01-01.md", "content/moved.md")
    blog.commit("2022-01-01")

    assert listing_days(blog) == ["2015-01-01", "2021-01-01", "2021-01-01", "2011-01-01"]


def test_a_post_that_is_moved_out_of_the_content_goes_and_one_moved_in_arrives(blog):
    blog.commit("2020-01-02", post("2010-01-01", "first"))
    (blog.path / "attic").mkdir()
    blog.git("mv", "content/2013-01-01.md", "attic")
    blog.commit("2021-01-01")
    assert listing_days(blog) == ["2015-01-01", "2021-01-01", "2021-01-01", "2011-01-01"]

    blog.git("mv", "attic/2013-01-01.md", "content")
    blog.commit("2022-01-01")
    assert listing_days(blog) == ["2015-01-01", "2022-01-01", "2022-01-01", "2011-01-01"]


def test_a_draft_that_is_published_moves_its_page_and_the_later_ones(blog):
    [(name, text)] = post("2013-06-01").items()
    blog.commit("2021-01-01", {name: f"Status: draft\n{text}"})
    blog.commit("2022-01-01", {name: text})

    assert listing_days(blog) == ["2015-01-01", "2022-01-01", "2022-01-01", "2011-01-01"]


def test_a_new_date_moves_the_pages_from_the_posts_old_place_to_its_new_one(blog):
    [text] = post("2012-06-01").values()
    blog.commit("2021-01-01", {"content/2015-01-01.md": text})

    assert listing_days(blog) == ["2021-01-01", "2021-01-01", "2014-01-01", "2011-01-01"]


def test_a_post_that_goes_or_loses_a_tag_moves_only_the_listings_that_had_it(blog):
    blog.commit("2021-01-01", post("2016-01-01", "first") | post("2017-01-01", "first"))
    blog.commit("2022-01-01", post("2016-01-01", "other"))
    blog.git("rm", "content/2015-01-01.md")
    blog.commit("2023-01-01")

    assert listing_days(blog) == ["2021-01-01", "2023-01-01", "2023-01-01", "2022-01-01"]


def test_a_deleted_draft_or_page_or_an_ignored_commit_moves_no_listing(blog):
    draft = "Title: Soon\nDate: 2016-01-01\nStatus: draft\nCategory: news\n\nText"
    unlisted = {"content/soon.md": draft, "content/pages/about.md": "Title: About\n\nText"}
    blog.commit("2021-01-01", unlisted | post("2014-06-01"))
    blog.git("rm", "content/2014-06-01.md")
    blog.commit("2022-01-01")
    blog.git("rm", *unlisted)
    blog.commit("2023-01-01", {".git-blame-ignore-revs": blog.git("rev-parse", "HEAD")})

    assert listing_days(blog) == ["2015-01-01"] * 3 + ["2011-01-01"]


def test_an_edit_moves_only_the_listings_that_show_that_part_of_the_post(tmp_path):
    def edited(start, end, title="Tides"):
        text = f"Title: {title}\nDate: 2011-01-01 12:00\n\n{start} water is at six today.\n\n{end}"
        return {"content/a.md": text}

    repo = Repository(pelican_project(tmp_path, {}, SUMMARY_MAX_LENGTH=6))
    repo.commit("2020-01-01", edited("High", "Bring your own boots."))
    repo.commit("2021-01-01", edited("High", "Bring your own boots.", "Tide times"))
    repo.commit("2022-01-01", edited("Low", "Bring your own boots.", "Tide times"))
    repo.commit("2023-01-01", edited("Low", "Bring your own oars.", "Tide times"))

    pelican_build(tmp_path)

    pages = listed(tmp_path / "output")
    days = [pages[path][:10] for path in ("archives.html", "", "tide-times.html")]
    assert days == ["2021-01-01", "2022-01-01", "2023-01-01"]


@pytest.fixture
def docs(tmp_path):
    pages = {f"docs/{name}.md": "# Page" for name in ["index", *"abcdefg"]}
    repo = Repository(mkdocs_project(tmp_path / "origin", pages))
    repo.commit("2021-01-01")
    return repo


def test_a_commit_that_dates_many_pages_is_named_unless_it_added_them(docs):
    assert ".git-blame-ignore-revs" not in mkdocs_build(docs.path)
    docs.commit("2022-01-01", {f"docs/{name}.md": "# New page" for name in "abcde"})

    line = next(line for line in mkdocs_build(docs.path, "--strict").split("\n") if "-revs" in line)

    assert "5 of the 8 pages" in line
    assert line.endswith(docs.git("rev-parse", "HEAD"))


@pytest.mark.parametrize("variable", ["CI", "READTHEDOCS"])
def test_in_ci_the_history_is_fetched_or_the_build_warns(docs, tmp_path, monkeypatch, variable):
    monkeypatch.setenv(variable, "True")
    docs.commit("2022-01-01")
    whole, cut_off = (docs.clone(tmp_path / name, "--depth=1") for name in ("whole", "cut-off"))
    cut_off.git("remote", "set-url", "origin", str(tmp_path / "gone"))

    mkdocs_build(whole.path, "--strict")

    assert set(listed(whole.path / "site").values()) == {noon("2021-01-01")}
    assert "the clone is shallow" in mkdocs_build(cut_off.path, "--strict", exit_code=1)


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("sitemapsmith.web.client._FIRST_BACKOFF", 0)
    with website() as site:
        yield site


def test_fingerprints_on_the_site_carry_the_dates_from_one_deployment_to_the_next(
    host, tmp_path, set_now
):
    pages = {"docs/index.md": "# Home", "docs/a.md": "# A"}
    options = {"track": host.url + "meta/prints.txt"}
    repo = Repository(mkdocs_project(tmp_path / "origin", pages, options, site_url=host.url))
    repo.commit("2021-01-01")
    mkdocs_build(repo.path, "--strict")
    host["/meta/prints.txt"] = answer((repo.path / "site/meta/prints.txt").read_bytes())
    shutil.rmtree(repo.path / "site")
    repo.commit("2022-01-01", {"docs/a.md": "# A, edited"})
    clone = repo.clone(tmp_path / "clone", "--depth=1").path
    set_now(noon("2023-01-01"))

    mkdocs_build(clone, "--strict")

    expected = {"": noon("2021-01-01"), "a/": noon("2023-01-01")}
    assert listed(clone / "site", base=host.url) == expected
    assert noon("2023-01-01") in (clone / "site/meta/prints.txt").read_text()
    assert host.paths == ["/meta/prints.txt"] * 2


def scan(root, base_url, track, exit_code=1):
    touch(write(root, {"index.html": html()}) / "index.html", "2021-01-01")
    return run("scan", root, "--base-url", base_url, "--track", track, exit_code=exit_code).output


def test_an_unchanged_file_is_still_written_into_the_site(host, tmp_path):
    scan(tmp_path / "first", host.url, host.url + "prints.txt", exit_code=0)
    deployed = (tmp_path / "first/prints.txt").read_bytes()
    host["/prints.txt"] = answer(deployed)
    write(tmp_path, {"second/prints.txt": deployed.replace(b"2021", b"1999")})

    scan(tmp_path / "second", host.url, host.url + "prints.txt", exit_code=0)

    assert (tmp_path / "second/prints.txt").read_bytes() == deployed


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (answer(status=403), "403 Forbidden"),
        (answer(status=503), "503 Service Unavailable"),
        (redirect("http://127.0.0.1:1/login"), "another site"),
        (answer(html()), "a host that has no 404 page"),
        (answer("# sitemapsmith fingerprints, format 1\n"), "cut short"),
    ],
)
def test_any_failure_but_a_404_fails_the_build(host, tmp_path, reply, message):
    host["/prints.txt"] = reply

    assert message in scan(tmp_path, host.url, host.url + "prints.txt")
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


@pytest.mark.parametrize("path", ["other/a.txt", "docs/", "docs/a.txt?v=1", "docs/..%2Fa.txt"])
def test_the_url_must_be_a_file_of_the_site(host, tmp_path, path):
    assert "must be a file on this site" in scan(tmp_path, host.url + "docs/", host.url + path, 2)
    assert not host.requests


def test_the_file_never_replaces_a_page(host, tmp_path):
    assert "holds something else" in scan(tmp_path, host.url, host.url + "index.html", 2)
    assert (tmp_path / "index.html").read_text() == html()


def test_without_the_web_extra_one_line_names_it(host, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    monkeypatch.delitem(sys.modules, "sitemapsmith.web.transport", raising=False)

    assert "needs the web extra" in scan(tmp_path, host.url, host.url + "prints.txt")


def test_autoreload_requests_nothing(host, tmp_path, monkeypatch):
    options = {"track": host.url + "prints.txt", "fetch_history": True}
    root = pelican_project(tmp_path / "origin", post("2020-01-01"), SITEMAP=options)
    repo = Repository(root)
    repo.commit("2021-01-01")
    repo.commit("2022-01-01")
    clone = repo.clone(tmp_path / "clone", "--depth=1")
    clone.git("remote", "set-url", "origin", host.url + "repo.git")

    def stop(*_, **__):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr("pelican.wait_for_changes", stop)
    monkeypatch.setattr("pelican.logger.warning", stop)  # or a failed build is retried for ever
    monkeypatch.setattr("sys.argv", ["pelican", "--autoreload"])
    pelican_build(clone.path, "--autoreload")

    assert "2020-01-01.html" in listed(clone.path / "output")
    assert not host.requests
