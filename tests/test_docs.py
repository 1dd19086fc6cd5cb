import re
import shutil

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config

import sitemapsmith
from sitemap_plugins.mkdocs.config import SitemapConfig
from sitemap_plugins.pelican.config import KEYS as PELICAN_OPTIONS
from sitemapsmith.options.site import PluginSettings
from tests.manual import command_lines, python_examples, run_examples, unknown_flags
from tests.projects import Repository
from tests.reference import GENERATED
from tests.support import ROOT, commands, dates, flags, run
from tests.test_options import SOURCE

PAGES = {
    path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
}
EXAMPLES = python_examples(PAGES)


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert len(run_examples(page, EXAMPLES[page])) > 2


def test_the_command_examples_use_real_flags():
    text = "\n".join([*PAGES.values(), *(command.help for command in commands().values())])
    assert {name for name, _ in command_lines(text)} == set(commands())
    assert unknown_flags(text) == []


@pytest.mark.parametrize("name", commands())
def test_every_command_and_flag_is_documented(name):
    guide = re.search(rf"\[`{name} .*?\]\((.*?)\)", PAGES["commands.md"])[1]
    assert f"sitemapsmith {name} " in PAGES[guide.rpartition("/")[2]]
    text = PAGES["commands.md"] + PAGES["options.md"].split(f"## {name}\n")[1].split("## ")[0]
    assert [flag for flag in flags(commands()[name]) if not re.search(rf"`{flag}[ `]", text)] == []
    assert f"sitemapsmith {name} " in run(name, "--help").stdout.partition("Example")[2]


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("api.md", sitemapsmith.__all__),
        ("mkdocs.md", SitemapConfig().keys() - PluginSettings.offered().keys()),
        ("pelican.md", set(PELICAN_OPTIONS) - PluginSettings.offered().keys()),
    ],
    ids=["api", "mkdocs", "pelican"],
)
def test_every_public_name_and_plugins_own_option_is_documented(page, names):
    assert [name for name in names if not re.search(rf"`{name}\b", PAGES[page])] == []


def test_every_error_and_warning_code_is_documented():
    source = "".join(path.read_text("utf-8") for path in SOURCE)
    codes = re.findall(
        r'(?:\bcode ?= ?|(?:EntryError|FileError|Failure|warn)\(\s*)"([a-z-]+)"', source
    )
    assert len(set(codes)) > 40
    text = PAGES["commands.md"] + PAGES["check-codes.md"]
    assert sorted({code for code in codes if f"`{code}`" not in text}) == []


@pytest.mark.parametrize("path", GENERATED, ids=lambda path: path.name)
def test_what_derives_from_the_options_is_documented_as_they_are(path):
    assert path.read_text("utf-8") == GENERATED[path](), "write it: python -m tests.reference"


def test_the_manual_builds_strictly_and_shows_its_dates_with_our_own_plugin(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    Repository(tmp_path).commit("2026-03-04", {"mkdocs.yml": (ROOT / "mkdocs.yml").read_text()})

    build(load_config(str(tmp_path / "mkdocs.yml"), strict=True))

    days = [lastmod[:10] for lastmod in dates(tmp_path / "site/sitemap.xml").values()]
    assert days == ["2026-03-04"] * (len(PAGES) - 1)
    assert "March 4, 2026" in (tmp_path / "site/index.html").read_text("utf-8")
