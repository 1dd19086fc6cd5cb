import io
import shutil
import sys
from contextlib import redirect_stderr, redirect_stdout

import pytest
from sphinx.cmd.build import build_main

from tests.projects import Repository, hreflangs, html, listed, noon, touch, write
from tests.support import BASE, ROOT, dates, parse, run

FIRST, LATER = noon("2021-01-01"), noon("2022-01-01")
RTD = "https://knots.readthedocs.example/en/latest/"
API = "C\n=\n\n.. automodule:: rope\n   :members:\n"
TIE = 'def tie():\n    "Ties."\nclass Knot:\n    "A knot."\n    def hold(self):\n        "Holds."\n'


def document(title, text="Text", **meta):
    fields = "".join(f":{key}: {value}\n" for key, value in meta.items())
    return f":orphan:\n{fields}\n{title}\n{'=' * 20}\n\n{text}\n"


def project(root, files=None, *, extensions=(), code="", **settings):
    settings = {
        "extensions": [*extensions, "sitemap_plugins.sphinx"],
        "html_baseurl": BASE,
        "html_theme": "basic",
        "exclude_patterns": ["out*"],
        **settings,
    }
    conf = "".join(f"{name} = {value!r}\n" for name, value in settings.items()) + code
    return write(root, {"conf.py": conf, "index.rst": document("Home"), **(files or {})})


def build(root, *flags, out="out", exit_code=0):
    """Build into a folder of `root` in this process, and give the log."""
    log, path, modules = io.StringIO(), list(sys.path), set(sys.modules)
    with redirect_stdout(log), redirect_stderr(log):
        status = build_main(["--no-color", *flags, str(root), str(root / out)])
    sys.path[:] = path
    for name in sys.modules.keys() - modules:  # autodoc's imports, which the next build repeats
        if str(root) in str(getattr(sys.modules[name], "__file__", "")):
            del sys.modules[name]
    assert status == exit_code, log.getvalue()
    return log.getvalue()


def sitemaps(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*sitemap*")}


@pytest.fixture(autouse=True)
def _not_on_read_the_docs(monkeypatch):
    monkeypatch.delenv("READTHEDOCS_CANONICAL_URL", raising=False)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    root = project(
        tmp_path_factory.mktemp("manual"),
        {
            "guide/index.rst": document("Guide", priority=0.9),
            "r&d crème.rst": document("Odd", date="|today|"),
            "included.rst": document("Included", ".. include:: note.inc"),
            "sample.md": "---\norphan: true\n---\n# Sample\n```{literalinclude} sample.txt\n```",
            "api.rst": document("API", ".. autofunction:: ropes.knots.bowline"),
            "summary.rst": document("All", ".. autosummary::\n   :toctree: made\n\n   ropes.coil"),
            "dated.rst": document("Dated", ":download:`paper.pdf`", lastmod="2020-05-06"),
            "mapped.md": "---\norphan: true\nsitemap:\n  lastmod: 2020-07-08\n---\n# Mapped",
            "off.md": "---\norphan: true\nsitemap: false\n---\n# Off",
            "private.rst": document("Private", private="true"),
            "noindex.rst": document("No", ".. meta::\n   :robots: noindex"),
            "old/notes.rst": document("Old"),
            "404.rst": document("Not found"),
            "templates/shop.html": html(),
            "note.inc": "A note",
            "sample.txt": "A sample",
            "paper.pdf": "%PDF",
            "ropes/__init__.py": 'def coil():\n    "Coil it."\n',
            "ropes/knots.py": 'def bowline():\n    "A loop."\n',
            ".gitignore": "out*/\n__pycache__/",
        },
        extensions=["myst_parser", "sphinx.ext.autosummary", "sphinx.ext.viewcode"],
        templates_path=["templates"],
        html_additional_pages={"shop": "shop.html"},
        sitemap_excludes=["old/*"],
        sitemapsmith={"include": ["*.pdf", "_modules/ropes/"]},
        code="import os, sys; sys.path.insert(0, os.path.dirname(__file__))",
    )
    repo = Repository(root)
    repo.commit("2021-01-01")
    edits = {"note.inc": "New", "sample.txt": "New", "ropes/knots.py": 'def bowline():\n "New"\n'}
    repo.commit("2022-01-01", edits)
    return root, build(root, "-W", "-v")


def test_it_lists_the_real_pages_each_as_new_as_what_it_pulls_in(manual):
    root, log = manual
    pages = listed(root / "out")
    [paper] = [path for path in pages if path.endswith("/paper.pdf")]

    assert pages == {
        **dict.fromkeys(["index.html", "guide/index.html", "r%26d%20cr%C3%A8me.html"], FIRST),
        **dict.fromkeys(["summary.html", "made/ropes.coil.html", "shop.html", paper], FIRST),
        **dict.fromkeys(["included.html", "sample.html", "api.html"], LATER),
        "dated.html": "2020-05-06",
        "mapped.html": "2020-07-08",
        "_modules/ropes/knots.html": None,
    }
    assert listed(root / "out", "priority")["guide/index.html"] == "0.9"
    assert dates(root / "out/sitemap.xml").keys() == {BASE + path for path in pages}
    assert "adds no language or version" in log
    assert "note.inc" in next(line for line in log.splitlines() if BASE + "included" in line)


def test_a_page_that_includes_part_of_a_file_is_dated_by_that_part(tmp_path):
    def include(*options):
        return "\n   ".join([".. include:: readme.inc", *options]) + "\n\n"

    def myst(*options):
        return "\n".join(["---\norphan: true\n---\n# M\n```{include} readme.inc", *options, "```"])

    def readme(badge, usage, thanks):
        return {"readme.inc": f"{badge}\n\nUsage #1\n\n{usage}\n\nCredits\n\n{thanks}\n"}

    usage = ":start-after: Usage #1", ":end-before: Credits"
    thanks = include(":start-after: Credits")
    pages = {
        "usage.rst": document("A", include(*usage)),
        "quoted.md": myst(':start-after: "Usage #1"', ":end-before: Credits"),
        "thanks.rst": document("B", thanks),
        "both.rst": document("C", include(*usage) + thanks),
        "also-whole.rst": document("D", thanks + include()),
        "nested.rst": document("E", thanks + ".. include:: outer.inc"),
        "by-line.rst": document("F", include(":start-line: 4", ":end-line: 5")),
    }
    project(tmp_path, pages | {"outer.inc": include()}, extensions=["myst_parser"])
    repository = Repository(tmp_path)
    repository.commit("2021-01-01", readme("Old", "Old", "Old"))
    repository.commit("2022-01-01", readme("Old", "New", "Old"))
    repository.commit("2023-01-01", readme("New", "New", "Old"))

    log = build(tmp_path, "-v")

    assert listed(tmp_path / "out") == {
        **dict.fromkeys(["index.html", "thanks.html"], FIRST),
        **dict.fromkeys(["usage.html", "quoted.html", "both.html", "by-line.html"], LATER),
        **dict.fromkeys(["also-whole.html", "nested.html"], noon("2023-01-01")),
    }
    assert "the last commit to the included part of" in log


@pytest.mark.parametrize("builder", ["html", "dirhtml"])
def test_incremental_and_parallel_builds_give_a_clean_ones_bytes(manual, tmp_path, builder):
    root = shutil.copytree(manual[0], tmp_path / "copy", ignore=shutil.ignore_patterns("out"))
    build(root, "-b", builder, "-j", "2")
    before = sitemaps(root / "out")
    assert "no targets are out of date" in build(root, "-b", builder)
    assert sitemaps(root / "out") == before
    (root / "guide/index.rst").unlink()
    Repository(root, init=False).commit("2023-01-01", {"note.inc": "Newer"})

    build(root, "-b", builder)
    build(root, "-b", builder, out="out-clean")

    assert sitemaps(root / "out") == sitemaps(root / "out-clean") != before
    if builder == "dirhtml":
        pages = listed(root / "out")
        assert pages.keys() >= {"", "r&d%20cr%C3%A8me/", "shop/"}
        assert pages["included/"] == noon("2023-01-01")


@pytest.mark.parametrize("builder", ["text", "singlehtml"])
def test_other_builders_write_nothing_and_need_no_address(tmp_path, builder):
    assert "sitemapsmith" not in build(project(tmp_path, html_baseurl=""), "-W", "-b", builder)
    assert not sitemaps(tmp_path / "out")


@pytest.mark.parametrize(
    ("files", "code", "exit_code"),
    [
        ({"index.rst": document("Home", ":doc:`gone`")}, "", 1),
        ({}, "def setup(app): app.connect('html-collect-pages', lambda app: 1 / 0)", 2),
    ],
)
def test_a_failed_build_writes_nothing(tmp_path, monkeypatch, files, code, exit_code):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))  # for Sphinx's crash report
    project(tmp_path, files, code=code, sitemapsmith={"track": "track.txt"})

    assert "sitemapsmith:" not in build(tmp_path, "-W", exit_code=exit_code)
    assert not sitemaps(tmp_path / "out")
    assert not (tmp_path / "track.txt").exists()


def test_sphinx_sitemaps_settings_hold(tmp_path, schema):
    project(
        tmp_path,
        {"a.rst": document("A"), "locales/zh_CN/LC_MESSAGES/a.po": ""},
        version="2.0",
        sitemap_filename="pages.xml",
        sitemap_excludes=["index.html"],
        sitemap_show_lastmod=False,
        sitemap_indent=2,
    )

    build(tmp_path, "-W", "-D", "sitemap_url_scheme={lang}{version}{link}")

    flat = parse(tmp_path / "out/pages.xml")
    assert dates(tmp_path / "out/pages.xml") == {BASE + "en/2.0/a.html": None}
    assert hreflangs(flat) == {
        "en/2.0/a.html": {"en": "en/2.0/a.html", "zh-CN": "zh_CN/2.0/a.html"}
    }
    assert not (tmp_path / "out/sitemap.xml").exists()
    schema.assertValid(flat)


@pytest.mark.parametrize(
    "settings",
    [
        {"html_baseurl": ""},
        {"html_baseurl": "https://knots.readthedocs.example"},
        {"html_baseurl": RTD, "sitemap_url_scheme": "{lang}{version}{link}"},
    ],
)
def test_on_read_the_docs_it_finds_its_address(tmp_path, monkeypatch, settings):
    monkeypatch.setenv("READTHEDOCS_CANONICAL_URL", RTD)

    build(project(tmp_path, sitemap_locales=["en", "pt_BR"], **settings), "-W")

    # The flat file is also served from the domain's root, where no other file of the set is.
    [url] = parse(tmp_path / "out/sitemap.xml")
    assert url.findtext("{*}loc") == RTD + "index.html"
    assert url.findall("{*}link")[-1].get("href") == RTD.replace("/en/", "/pt-br/") + "index.html"


@pytest.mark.parametrize("folder", ["pt-br", "pt-BR", "pt_BR"])
def test_a_language_is_found_however_its_folder_is_spelled(tmp_path, folder):
    settings = {"language": "pt_BR", "sitemap_locales": ["en", "zh_CN"]}
    build(project(tmp_path, html_baseurl=f"{BASE}{folder}/", **settings))

    [links] = hreflangs(parse(tmp_path / "out/sitemap.xml")).values()
    chinese = folder.replace("pt", "zh").replace("br", "cn").replace("BR", "CN")
    assert (links["en"], links["zh-CN"]) == ("en/index.html", f"{chinese}/index.html")


def test_an_api_page_moves_only_with_what_autodoc_shows(tmp_path):
    def code(base="Old", body="1", other="Old"):
        return {
            "ropes/__init__.py": "from ._knots import Bowline",
            "ropes/_base.py": f"class Knot:\n def tie(self):\n  '{base}'",
            "ropes/_knots.py": f"""
                from ._base import Knot
                class Bowline(Knot):
                    def tie(self): return {body}
                def other(): '{other}'
                """,
        }

    page = document("API", ".. autoclass:: ropes.Bowline\n   :members:\n   :no-index:")
    path = "import os, sys; sys.path.insert(0, os.path.dirname(__file__))"
    project(tmp_path, {"index.rst": page}, extensions=["sphinx.ext.autodoc"], code=path)
    repo = Repository(tmp_path)
    repo.commit("2021-01-01", code())
    repo.commit("2022-01-01", code("Inherited"))
    repo.commit("2023-01-01", code("Inherited", "2", "New"))

    build(tmp_path, "-W")

    assert "Inherited" in (tmp_path / "out/index.html").read_text("utf-8")
    assert listed(tmp_path / "out") == {"index.html": LATER}


def test_a_table_of_contents_is_as_new_as_the_headings_that_it_shows(tmp_path):
    def contents(*options):
        return document("Contents", "\n   ".join([".. toctree::", *options, "", "changes"]))

    def changes(version, section, text):
        return {"changes.inc": f"{version}\n-----------\n\n{section}\n~~~~~~~~~~~\n\n{text}\n"}

    pages = {
        "index.rst": contents(":maxdepth: 2"),
        "all.rst": contents(),
        "titles.rst": contents(":titlesonly:"),
        "hidden.rst": contents(":hidden:"),
        "changes.rst": document("Changes", ".. include:: changes.inc"),
    }
    repo = Repository(project(tmp_path, pages))
    repo.commit("2021-01-01", changes("Unreleased", "Added", "Old"))
    repo.commit("2022-01-01", changes("Version 1", "Added", "Old"))
    repo.commit("2023-01-01", changes("Version 1", "Fixed", "Old"))
    repo.commit("2024-01-01", changes("Version 1", "Fixed", "New"))

    build(tmp_path)

    assert listed(tmp_path / "out") == {
        **dict.fromkeys(["titles.html", "hidden.html"], FIRST),
        "index.html": LATER,
        "all.html": noon("2023-01-01"),
        "changes.html": noon("2024-01-01"),
    }


@pytest.mark.parametrize(
    ("later", "changed"),
    [
        ({"rope.py": TIE + TIE.replace("tie", "splice")}, ["all.html", "index.html"]),
        ({"rope.py": TIE.replace("Ties", "Binds")}, []),
        ({"rope.py": TIE.replace("def hold", "def grip")}, ["all.html"]),
        ({"rope.py": TIE.replace("def tie", "def _tie")}, ["all.html", "index.html"]),
        ({"api.rst": API.replace("C", "D", 1)}, ["all.html", "index.html", "titles.html"]),
    ],
)
def test_a_table_of_contents_is_as_new_as_its_objects_and_short_titles(tmp_path, later, changed):
    options = {"index": ":maxdepth: 2", "all": "", "titles": ":titlesonly:"}
    pages = {
        f"{name}.rst": document("Contents", f".. toctree::\n   {option}\n\n   api")
        for name, option in options.items()
    }
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})"
    repo = Repository(project(tmp_path, pages, extensions=["sphinx.ext.autodoc"], code=code))
    repo.commit("2021-01-01", {"api.rst": API, "rope.py": TIE})
    repo.commit("2022-01-01", later)

    build(tmp_path)

    dates = listed(tmp_path / "out")
    assert sorted(name for name in dates if dates[name] == LATER) == sorted(["api.html", *changed])


@pytest.mark.parametrize(("depth", "date"), [(2, FIRST), (3, LATER)])
def test_a_table_of_contents_that_is_deep_enough_follows_a_modules_exports(tmp_path, depth, date):
    index = document("Contents", f".. toctree::\n   :maxdepth: {depth}\n\n   api")
    pages = {"index.rst": index, "api.rst": API.replace("..", "Ropes\n-----\n\n..")}
    code = f"import sys; sys.path.insert(0, {str(tmp_path)!r})"
    repo = Repository(project(tmp_path, pages, extensions=["sphinx.ext.autodoc"], code=code))
    repo.commit("2021-01-01", {"rope.py": f"{TIE}__all__ = ['tie', 'Knot']"})
    repo.commit("2022-01-01", {"rope.py": f"{TIE}__all__ = ['tie']"})

    build(tmp_path)

    assert listed(tmp_path / "out")["index.html"] == date


def test_show_dates_follows_the_sitemap_through_incremental_and_failed_builds(tmp_path):
    def footer(out="out"):
        return (tmp_path / out / "index.html").read_text("utf-8").partition('class="footer"')[2]

    options = {"show_dates": True, "date_sources": ["git"]}
    build(project(tmp_path, language="de"), out="out-plain")
    repo = Repository(project(tmp_path, sitemapsmith=options, language="de"))
    build(tmp_path)
    undated = footer()
    assert undated.split() == footer("out-plain").split()

    repo.commit("2021-03-04")
    build(tmp_path)
    assert " 4. März 2021." in footer()
    build(tmp_path, "-D", "html_last_updated_fmt=%Y/%m/%d")
    assert " 2021/03/04." in footer()

    build(write(tmp_path, {"a.rst": document("A", ":doc:`gone`")}), "-W", exit_code=1)
    assert footer() == undated


def test_a_translation_dates_its_page(tmp_path):
    catalogue = 'msgid "Text"\nmsgstr "{}"\n'
    name = "locales/fr/LC_MESSAGES/index.po"
    repo = Repository(project(tmp_path, {name: catalogue.format("Text")}, language="fr"))
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {name: catalogue.format("Texte")})

    build(tmp_path, "-W")

    assert listed(tmp_path / "out") == {"index.html": LATER}


def test_a_source_that_an_earlier_build_wrote_gives_no_date_but_a_new_one_does(tmp_path):
    files = {"made.rst": document("Made"), ".gitignore": "made.rst"}
    project(tmp_path, files, extensions=["sphinx.ext.autosummary"])
    Repository(tmp_path).commit("2021-01-01")
    stub = document("Stub", ".. py:function:: ropes.coil")
    write(tmp_path, {"ropes.coil.rst": stub, "new.rst": document("New")})
    for name in ("made.rst", "ropes.coil.rst", "new.rst"):
        touch(tmp_path / name, "2022-01-01")

    build(tmp_path, "-W")

    assert listed(tmp_path / "out") == {
        "index.html": FIRST,
        "new.html": LATER,
        **dict.fromkeys(["made.html", "ropes.coil.html"]),
    }


PEER = """
def setup(app):
    app.add_config_value("sitemap_url_scheme", "{lang}{version}{link}", "")
"""


def test_it_says_so_if_sphinx_sitemap_is_active_too(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path, {"sphinx_sitemap.py": PEER}))

    log = build(project(tmp_path, code="extensions.append('sphinx_sitemap')"))

    assert "WARNING: sitemapsmith: sphinx-sitemap is active too" in log
    assert listed(tmp_path / "out").keys() == {"index.html"}


@pytest.mark.parametrize(
    ("settings", "message", "exit_code"),
    [
        ({"html_baseurl": "/"}, "\nsitemapsmith: no sitemap is written", 0),
        ({"html_baseurl": ""}, "WARNING: sitemapsmith: no sitemap is written; set html_baseurl", 0),
        ({"sitemapsmith": {"exlude": []}}, 'no option "exlude"; did you mean exclude?', 0),
        ({"sitemapsmith": {"images": "no"}}, "ERROR: sitemapsmith: `images` must be true or", 1),
        ({"sitemap_url_scheme": "{language}{link}"}, "may have {lang} and {version}", 1),
        ({"sitemap_filename": "../up.xml"}, "a name with no folder", 1),
    ],
)
def test_a_doubtful_setting_gets_one_line(tmp_path, settings, message, exit_code):
    log = build(project(tmp_path, **settings), exit_code=exit_code)

    assert message in log
    assert "Traceback" not in log


def test_the_example_builds_without_a_warning_and_passes_a_strict_check(tmp_path):
    source = ROOT / "example_sites/sphinx_docs"
    root = shutil.copytree(source, tmp_path / "example", ignore=shutil.ignore_patterns("_build"))
    Repository(root).commit("2021-01-01")

    build(root, "-W", out="_build")

    assert listed(root / "_build", base="https://knots.example.com/") == {
        "index.html": "2025-09-14",
        "bowline.html": FIRST,
        "api.html": FIRST,
    }
    run("check", root / "_build", "--strict")


def test_a_latin_1_source_may_have_today_in_a_field_with_an_accent(tmp_path):
    root = project(tmp_path, source_encoding="latin-1")
    text = document("Home", geändert="|today|", lastmod="2020-05-06")
    (root / "index.rst").write_text(text, "latin-1")
    build(root)
    assert "<lastmod>2020-05-06</lastmod>" in (root / "out/sitemap.xml").read_text()
