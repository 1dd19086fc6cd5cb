"""A program that follows the docs of an earlier release keeps working."""

import re
import subprocess

import pytest

import sitemapsmith
from sitemapsmith.cli import ALL_COMMANDS
from sitemapsmith.options.site import PluginSettings
from tests.manual import python_examples, run_examples, unknown_flags
from tests.support import RELEASES, ROOT, commands, flags

pytestmark = pytest.mark.service  # it needs the repository's history

# The examples that show a default which has changed, each with its words in the changelog.
NEEDS_AN_UPGRADE_STEP = {"check.md": "over a day ahead"}


@pytest.fixture(scope="module", params=RELEASES)
def pages(request):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=ROOT, encoding="utf-8")

    paths = git("ls-tree", "-r", "--name-only", request.param, "README.md", "docs").split()
    return {
        path.rpartition("/")[2]: git("show", f"{request.param}:{path}")
        for path in paths
        if path.endswith(".md")
    }


def test_its_python_examples_run(pages, tmp_path, monkeypatch):
    examples = python_examples(pages)
    assert len(examples) > 5
    for page, blocks in examples.items():
        (tmp_path / page).mkdir()
        monkeypatch.chdir(tmp_path / page)
        if step := NEEDS_AN_UPGRADE_STEP.get(page):
            assert step in (ROOT / "CHANGELOG.md").read_text("utf-8")
            with pytest.raises(AssertionError):
                run_examples(page, blocks)
        else:
            run_examples(page, blocks)


def test_its_command_lines_and_tables_name_real_flags(pages):
    text = "\n".join(pages.values())
    in_tables = set(re.findall(r"^\| `(--[a-z-]+)", text, re.MULTILINE))
    of_django = {"--domain"}

    assert unknown_flags(text) == []
    assert len(in_tables) > 40
    assert in_tables - of_django <= {flag for each in commands().values() for flag in flags(each)}


def test_each_command_and_plugin_has_the_options_that_its_reference_lists(pages):
    if "options.md" not in pages:  # the first release has them in the tables above
        return
    for table in pages["options.md"].split("\n## ")[1:]:
        name = table.split()[0]
        listed = set(re.findall(r"\| `([a-z_]+)` \| [A-Z]", table))
        assert listed
        assert listed <= ALL_COMMANDS.get(name, PluginSettings).offered().keys(), name


def test_its_public_names_exist_and_its_results_have_their_fields(pages):
    names = re.findall(r"^\| `([A-Za-z_]+)[(`]", pages["api.md"], re.MULTILINE)
    assert len(names) > 25
    assert set(names) <= set(sitemapsmith.__all__)

    results = pages["api.md"].partition("## Results")[2].partition("## Errors")[0]
    for name, cell in re.findall(r"^\| `(\w+)` \| (.*)", results, re.MULTILINE):
        for part in f"`{name}` with {cell}".split("each a "):
            owner, *fields = re.findall(r"`(\w+)`", part)
            missing = [f for f in fields if not hasattr(getattr(sitemapsmith, owner), f)]
            assert set(missing) <= {"WriteResult"}, owner
