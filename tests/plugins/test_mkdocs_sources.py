"""Pages are dated by what they pull in. The built page proves that it was pulled in."""

import pytest

from tests.plugins.builds import mkdocs_build, mkdocs_project
from tests.projects import Repository, listed, noon, touch, write
from tests.support import BASE

FIRST, SECOND, THIRD = "2021-01-01", "2022-01-01", "2023-01-01"
SNIPPETS = ["pymdownx.snippets"]


def project(root, files, options=None, **config):
    repo = Repository(root)
    mkdocs_project(root, {".gitignore": "site\nmade.txt", **files}, options, **config)
    repo.commit(FIRST)
    return repo


def shows(root, path, text):
    return text in (root / "site" / path / "index.html").read_text()


@pytest.mark.parametrize(
    ("directive", "config"),
    [
        ('--8<-- "parts/news.md"', {"markdown_extensions": SNIPPETS}),
        ('--8<-- "news.md"', {"markdown_extensions": [{SNIPPETS[0]: {"base_path": ["parts"]}}]}),
        ("{!news.md!}", {"markdown_extensions": [{"mdx_include": {"base_path": "parts"}}]}),
        ('{% include-markdown "../parts/news.md" %}', {"plugins": ["include-markdown"]}),
        (
            '{! include "../parts/n*.md" !}',
            {"plugins": [{"include-markdown": {"opening_tag": "{!", "closing_tag": "!}"}}]},
        ),
        ("{% include 'news.md' %}", {"plugins": [{"macros": {"include_dir": "parts"}}]}),
    ],
)
def test_a_page_is_as_new_as_what_it_includes(tmp_path, directive, config):
    files = {"docs/index.md": "# Home", "docs/log.md": directive, "parts/news.md": "Calm"}
    repo = project(tmp_path, files, **config)
    repo.commit(SECOND, {"parts/news.md": "Stormy"})

    log = mkdocs_build(tmp_path, "--strict", "--verbose")

    assert shows(tmp_path, "log", "Stormy")
    assert listed(tmp_path / "site") == {"": noon(FIRST), "log/": noon(SECOND)}
    assert f"log/: {noon(SECOND)} (the last commit to {tmp_path / 'parts/news.md'})" in log


@pytest.mark.parametrize(
    ("directive", "expected"),
    [
        ('--8<-- "README.md:usage"', SECOND),
        ('--8<-- "README.md:usage"\n\n--8<-- "README.md"', THIRD),
        ("""{% include-markdown "../README.md" start="<!--a-->" end='<!--b-->' %}""", SECOND),
        ('{% include-markdown "../README.md" end="<!--a-->" %}', FIRST),
        ('{% include-markdown "../README.md" start="<!--c-->" end="<!--b-->" %}', THIRD),
    ],
)
def test_only_an_edit_between_an_includes_markers_dates_its_page(tmp_path, directive, expected):
    def readme(usage, thanks):
        lines = ["Title", "<!--a--><!--c-->", "--8<-- [start:usage]", usage, "--8<-- [end:usage]"]
        return {"README.md": "\n\n".join([*lines, "<!--b--><!--c-->", thanks])}

    files = {"docs/index.md": directive, **readme("Calm", "Ann")}
    repo = project(tmp_path, files, markdown_extensions=SNIPPETS, plugins=["include-markdown"])
    repo.commit(SECOND, readme("Stormy", "Ann"))
    repo.commit(THIRD, readme("Stormy", "Bosun"))

    mkdocs_build(tmp_path)

    assert shows(tmp_path, "", "Stormy") == (expected != FIRST)
    assert shows(tmp_path, "", "Bosun") == (expected == THIRD)
    assert listed(tmp_path / "site") == {"": noon(expected)}


def test_a_base_path_may_be_the_folder_of_the_page(tmp_path):
    files = {"docs/a/index.md": '--8<-- "part.txt"', "docs/a/part.txt": "Calm"}
    files["docs/part.txt"] = "A namesake"
    repo = project(tmp_path, files, markdown_extensions=[{SNIPPETS[0]: {"base_path": "HERE"}}])
    config = (tmp_path / "mkdocs.yml").read_text().replace("HERE", "!relative")
    repo.commit(SECOND, {"mkdocs.yml": config, "docs/a/part.txt": "Stormy"})

    mkdocs_build(tmp_path, "--strict")

    assert shows(tmp_path, "a", "Stormy")
    assert listed(tmp_path / "site") == {"a/": noon(SECOND)}


def test_api_pages_written_or_generated_are_as_new_as_the_code_that_they_show(tmp_path):
    files = {
        "src/tides/__init__.py": "from ._gauge import Gauge\nfrom ._moon import phase",
        "src/tides/_base.py": "class Base:\n    def reset(self):\n        'Calm'",
        "src/tides/_gauge.py": "from ._base import Base\nclass Gauge(Base):\n    'A gauge.'",
        "src/tides/_moon.py": "def phase():\n    'The phase.'",
        "docs/gauge.md": "::: tides.Gauge",
        "generate.py": """
            import mkdocs_gen_files
            with mkdocs_gen_files.open("moon.md", "w") as file:
                file.write("::: tides.phase")
            """,
    }
    python = {"paths": ["src"], "options": {"inherited_members": True}}
    plugins = [
        {"gen-files": {"scripts": ["generate.py"]}},
        {"mkdocstrings": {"handlers": {"python": python}}},
    ]
    plain = [{"pymdownx.highlight": {"use_pygments": False}}]
    repo = project(tmp_path, files, plugins=plugins, markdown_extensions=plain)
    repo.commit(SECOND, {"src/tides/_base.py": files["src/tides/_base.py"].replace("Calm", "Wild")})
    repo.commit(THIRD, {"src/tides/__init__.py": files["src/tides/__init__.py"] + "\nV = 2"})

    mkdocs_build(tmp_path, "--strict")

    assert shows(tmp_path, "gauge", "Wild")
    assert listed(tmp_path / "site") == {"gauge/": noon(SECOND), "moon/": noon(FIRST)}


def test_a_page_that_does_not_come_from_its_sources_has_no_date_unless_they_are_named(tmp_path):
    table = " ".join(f"harbour{number}" for number in range(200))
    files = {
        "docs/made.md": '--8<-- "made.txt"',
        "docs/hooked.md": "TABLE",
        "docs/named.md": "TABLE",
        "docs/handful.md": "VERSION",
        "docs/mostly.md": " ".join(f"word{number}" for number in range(300)) + " SHORT",
        "docs/home.md": "---\ntemplate: home.html\n---\n",
        **{f"docs/{name}.md": "Text" for name in "abc"},
        "theme/home.html": "Calm",
        "hook.py": f"""
            def on_page_markdown(text, **_):
                text = text.replace("SHORT", {table[:500]!r}.replace("h", "H-"))
                return text.replace("TABLE", {table!r}).replace("VERSION", "now 1.2 is out")
            """,
        "data/rows.csv": "1",
    }
    options = {"rules": {"named.md": {"sources": ["data/*.csv"]}}}
    repo = project(tmp_path, files, options, markdown_extensions=SNIPPETS, hooks=["hook.py"])
    repo.commit(SECOND, {"data/rows.csv": "2", "theme/home.html": "Stormy"})
    touch(write(tmp_path, {"made.txt": table.replace("harbour", "buoy")}) / "made.txt", THIRD)

    log = mkdocs_build(tmp_path, "--strict")

    assert listed(tmp_path / "site") == {
        **dict.fromkeys(["made/", "hooked/"]),
        **dict.fromkeys(["handful/", "mostly/", "a/", "b/", "c/"], noon(FIRST)),
        **dict.fromkeys(["named/", "home/"], noon(SECOND)),
    }
    line = next(line for line in log.splitlines() if "in no source" in line)
    assert all(words in line for words in ("INFO", "2 pages", "hooked.md", "sources", "track"))


@pytest.mark.parametrize(("show_source", "expected"), [(False, FIRST), (True, SECOND)])
def test_a_functions_body_counts_only_where_it_is_shown(tmp_path, show_source, expected):
    code = "def depth():\n    'The depth.'\n    return {}\ndef other():\n    '{}'\n"
    python = {"options": {"show_source": show_source}}
    plugins = [{"mkdocstrings": {"handlers": {"python": python}}}]
    files = {"tides.py": code.format(1, "Old"), "docs/index.md": "::: tides.depth"}
    plain = [{"pymdownx.highlight": {"use_pygments": False}}]
    repo = project(tmp_path, files, plugins=plugins, markdown_extensions=plain)
    repo.commit(SECOND, {"tides.py": code.format(2, "Old")})
    repo.commit(THIRD, {"tides.py": code.format(2, "New")})

    mkdocs_build(tmp_path, "--strict")

    assert listed(tmp_path / "site") == {"": noon(expected)}


def test_macros_are_followed_only_on_the_pages_that_it_renders(tmp_path):
    macros = {"render_by_default": False, "force_render_paths": "on.md", "include_dir": "parts"}
    files = dict.fromkeys(["docs/on.md", "docs/off.md"], "{% include 'news.md' %}")
    repo = project(tmp_path, files | {"parts/news.md": "Calm"}, plugins=[{"macros": macros}])
    repo.commit(SECOND, {"parts/news.md": "Stormy"})

    mkdocs_build(tmp_path)

    assert shows(tmp_path, "on", "Stormy")
    assert listed(tmp_path / "site") == {"on/": noon(SECOND), "off/": noon(FIRST)}


def test_an_uncommitted_edit_that_no_reader_sees_is_no_change(tmp_path):
    project(tmp_path, {"docs/index.md": "High *water* today"})
    write(tmp_path, {"docs/index.md": "---\ntags: [sea]\n---\nHigh _water_\ntoday"})

    mkdocs_build(tmp_path, "--strict")

    assert listed(tmp_path / "site") == {"": noon(FIRST)}


def test_the_log_names_a_page_that_changed_long_after_its_lastmod(tmp_path):
    text = f"---\nlastmod: {FIRST}\n---\nMooring costs 5."
    repo = project(tmp_path, {"docs/old.md": text, "docs/same.md": text})
    repo.commit(SECOND, {"docs/old.md": text.replace("5", "9")})

    assert "update it or remove it in old.md\n" in mkdocs_build(tmp_path, "--strict")
    assert listed(tmp_path / "site") == {"old/": FIRST, "same/": FIRST}


def test_any_template_can_show_the_date_that_the_sitemap_has(tmp_path, set_now):
    theme = "<main>{{ page.content }}</main><p>Last updated: {{ last_updated }}.</p>"
    files = {"docs/index.md": "Calm", "theme/main.html": theme}
    project(tmp_path, files, {"show_dates": True, "track": "prints.txt", "date_sources": ["meta"]})
    mkdocs_build(tmp_path, "--strict")
    assert shows(tmp_path, "", "</main><p></p>")

    set_now(noon(SECOND))
    mkdocs_build(write(tmp_path, {"docs/index.md": "Stormy"}), "--strict")

    assert shows(tmp_path, "", "<p>Last updated: January 1, 2022.</p>")
    assert listed(tmp_path / "site") == {"": noon(SECOND)}


def test_an_uncommitted_edit_to_a_snippet_dates_its_page(tmp_path):
    files = {"docs/index.md": '--8<-- "part.txt"', "part.txt": "Calm"}
    project(tmp_path, files, markdown_extensions=SNIPPETS)
    touch(write(tmp_path, {"part.txt": "Stormy"}) / "part.txt", SECOND)

    mkdocs_build(tmp_path, "--strict")

    assert listed(tmp_path / "site") == {"": noon(SECOND)}


def test_an_import_does_not_date_a_post_by_its_snippet(tmp_path):
    files = {"docs/index.md": '---\ndate: 2015-06-01\n---\n--8<-- "part.txt"', "part.txt": "Calm"}
    project(tmp_path, files, markdown_extensions=SNIPPETS)
    mkdocs_build(tmp_path, "--strict")
    assert listed(tmp_path / "site") == {"": "2015-06-01"}


def test_a_shallow_clone_that_reaches_the_page_need_not_reach_its_snippet(tmp_path):
    files = {"docs/index.md": "# Home", "part.txt": "Calm"}
    repo = project(tmp_path / "full", files, markdown_extensions=SNIPPETS)
    repo.commit(SECOND)
    repo.commit(THIRD, {"docs/index.md": '--8<-- "part.txt"'})
    clone = repo.clone(tmp_path / "clone", "--depth=2")

    mkdocs_build(clone.path, "--strict")

    assert listed(clone.path / "site") == {"": noon(THIRD)}


def test_min_dated_fails_a_shallow_build_and_the_log_says_where_we_looked(tmp_path):
    files = {"docs/index.md": "# Home", "docs/own.md": "---\nlastmod: 2020-01-01\n---\n"}
    repo = project(tmp_path / "full", files, {"min_dated": 51})
    repo.commit(SECOND)
    clone = repo.clone(tmp_path / "clone", "--depth=1").path

    log = mkdocs_build(clone, "--verbose", exit_code=1)

    assert "a date is known for 1 of 2 pages, but `min_dated` asks for 51%" in log
    assert f"{BASE}: no date (its metadata has no lastmod; git cannot tell when {clone}" in log
    assert not (clone / "site/sitemap_index.xml").exists()
    write(clone, {"mkdocs.yml": (clone / "mkdocs.yml").read_text().replace("51", "50")})
    mkdocs_build(clone)
    assert listed(clone / "site") == {"": None, "own/": "2020-01-01"}


def test_a_rule_whose_sources_match_nothing_gets_one_warning(tmp_path):
    files = {"docs/a/index.md": "# A", "docs/a/rows.csv": "1", "docs/b/index.md": "# B"}
    repo = project(tmp_path, files, {"rules": {"*": {"sources": ["rows.csv", "gone/*"]}}})
    repo.commit(SECOND, {"docs/a/rows.csv": "2"})

    log = mkdocs_build(tmp_path)

    [warning] = [line for line in log.splitlines() if line.startswith("WARNING sitemapsmith")]
    assert 'the rule for "*": sources "gone/*" matches no file' in warning
    assert listed(tmp_path / "site") == {"a/": noon(SECOND), "b/": noon(FIRST)}


def test_a_variable_in_the_configuration_dates_the_pages_that_show_it(tmp_path):
    files = {"docs/get.md": "Get release {{ release }} now.", "docs/why.md": "Since 1.4.2, at sea."}
    repo = project(tmp_path, files, plugins=["macros"], extra={"release": "1.4.1", "x": "y"})
    for day, extra in ((SECOND, {"release": "1.4.2", "x": "y"}), (THIRD, {"release": "1.4.2"})):
        mkdocs_project(tmp_path, files, plugins=["macros"], extra=extra)
        repo.commit(day)

    mkdocs_build(tmp_path, "--strict")

    assert shows(tmp_path, "get", "release 1.4.2")
    assert listed(tmp_path / "site") == {"get/": noon(SECOND), "why/": noon(FIRST)}
