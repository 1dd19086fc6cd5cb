"""What a generator's listings show dates them, and may hide them."""

import pytest

from sitemapsmith import scan_folder
from tests.commands.scan.test_own_sitemaps import build, urlset
from tests.projects import Repository, html, listed, noon
from tests.support import BASE

OLD = "2020-01-01"


def listing(*paths, text=""):
    links = "".join(f'<a href="/{path}">Link</a>' for path in ("", *paths))
    return html(f'<nav><a href="/about/">About</a></nav><main>{links}{text}</main>')


def post(title, text="Text", more=""):
    return f"---\ntitle: {title}\ndate: {OLD}\n{more}\n---\n{text}"


@pytest.mark.parametrize("hidden_by", ["generator", "noindex", "exclude"])
def test_a_listing_of_hidden_posts_is_left_out(tmp_path, hidden_by):
    excerpt = '<p>The plan is <a href="/about/">about us</a>.</p>'
    files = {
        "tags/index.html": listing("tags/both/", "tags/sale/"),
        "tags/both/index.html": listing("open/", "plan/", "tags/sale/"),
        "tags/sale/index.html": listing("plan/", "tags/both/", "tags/", text=excerpt),
        "categories/index.html": listing("categories/x/"),
        "categories/x/index.html": listing("plan/index.html"),
    }
    paths = ["", "about/", "open/", *(name.removesuffix("index.html") for name in files)]
    if hidden_by != "generator":
        paths.append("plan/")
    head = '<meta name="robots" content="noindex">' * (hidden_by == "noindex")
    files |= {"plan/index.html": html(head=head), "sitemap.xml": urlset(dict.fromkeys(paths, OLD))}
    build(tmp_path, ["about/", "open/"], files)

    for _ in range(2):
        scan_folder(tmp_path, exclude=["plan/"] * (hidden_by == "exclude"))

        assert list(listed(tmp_path)) == ["", "about/", "open/", "tags/", "tags/both/"]
        assert not any(b"sale" in file.read_bytes() for file in tmp_path.glob("*sitemap*"))


def test_a_section_with_a_text_of_its_own_stays_although_its_posts_are_hidden(tmp_path):
    Repository(tmp_path).commit(OLD, {"in/a/_index.md": "Text", "in/a/b.md": "Text"})
    files = {"a/index.html": listing("a/b/"), "sitemap.xml": urlset({"": OLD, "a/": OLD})}

    scan_folder(build(tmp_path / "out", ["a/b/"], files), source_dir=tmp_path / "in")

    assert list(listed(tmp_path / "out")) == ["", "a/"]


SUMMARY = "The tide comes in twice a day"


@pytest.mark.parametrize(
    ("change", "moves"),
    [
        ({"in/posts/a.md": post("Renamed", f"{SUMMARY}\n\nThe rest")}, True),
        ({"in/posts/a.md": post("A", f"{SUMMARY}!\n\nThe rest")}, True),
        ({"in/posts/a.md": post("A", f"{SUMMARY}\n\nThe rest", "tags: [tide]")}, True),
        ({"in/posts/a.md": post("A", f"{SUMMARY}\n\nThe rest", "tags: [unshown]")}, False),
        ({"in/posts/c.md": post("C")}, True),
        ({"in/posts/a.md": post("A", f"{SUMMARY}\n\nAnother ending")}, False),
    ],
)
def test_a_listing_is_as_new_as_what_it_shows_of_its_posts(tmp_path, change, moves):
    repository = Repository(tmp_path)
    sources = {"in/posts/a.md": post("A", f"{SUMMARY}\n\nThe rest"), "in/posts/b.md": post("B")}
    repository.commit("2021-01-01", sources | {"in/_index.md": post("Home")})
    repository.commit("2022-01-01", change)
    posts = [name.removeprefix("in/").replace(".md", "/") for name in sources | change]
    listings = ["", "posts/", "moods/x/"]
    files = {f"{path}index.html": listing(*posts, text=SUMMARY) for path in listings}
    files |= {f"{path}index.xml": "<rss/>" for path in listings}
    files["index.html"] += '<meta name="generator" content="Hugo 0.1">'
    files["sitemap.xml"] = urlset(dict.fromkeys([*listings, *posts], OLD))

    scan_folder(build(tmp_path / "out", posts, files), base_url=BASE, source_dir=tmp_path / "in")

    dates = listed(tmp_path / "out")
    assert {dates[path] for path in listings} == {noon("2022-01-01") if moves else OLD}


@pytest.fixture
def blog(tmp_path):
    repository = Repository(tmp_path)
    names = ["posts/a", "posts/b", "talks/c"]
    repository.commit("2021-01-01", {f"in/{name}.md": post(name) for name in names})
    return repository


def date_of_home(blog):
    """Scan a build whose home page links to every post."""
    sources = (blog.path / "in").glob("*/*.md")
    posts = [f"{source.parent.name}/{source.stem}/" for source in sources]
    files = {"index.html": listing(*posts), "sitemap.xml": urlset(dict.fromkeys(["", *posts], OLD))}
    built = build(blog.path / "out", posts, files)
    scan_folder(built, base_url=BASE, source_dir=blog.path / "in")
    return listed(built)[""][:10]


@pytest.mark.parametrize(
    ("source", "day"),
    [
        ("---\nlayout: home\n---\nWelcome", "2022-01-01"),
        ("---\n---\n{% for post in site.posts limit:4 %}{% endfor %}", "2022-01-01"),
        ("---\n---\n{%- assign posts = site.tags.tide -%}", "2022-01-01"),
        ("---\nlayout: page\n---\n- [Link](/posts/a/)", "2021-01-01"),
    ],
)
def test_a_template_that_lists_posts_is_dated_by_them(blog, source, day):
    blog.commit("2021-01-01", {"in/index.md": source})
    blog.commit("2022-01-01", {"in/posts/a.md": post("Renamed")})

    assert date_of_home(blog) == day


@pytest.mark.parametrize(
    "command", ["rm in/talks/c.md", "mv in/posts/a.md in/posts/d.md", "mv in/posts/a.md in/talks"]
)
def test_a_listing_changes_when_a_link_goes_or_leads_elsewhere(blog, command):
    blog.commit("2021-01-01", {"in/_index.md": post("Home")})
    blog.git(*command.split())
    blog.commit("2022-01-01")

    assert date_of_home(blog) == "2022-01-01"
