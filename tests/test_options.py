import ast
import re

import pytest

import sitemapsmith
from sitemapsmith import ConfigError
from sitemapsmith.options.write import WriterSettings
from tests.support import BASE, ROOT, commands, flags, run

SOURCE = {
    path: ast.parse(path.read_bytes())
    for folder in ("core", "sitemap_plugins")
    for path in (ROOT / folder).rglob("*.py")
}


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("gzip", "false", '`gzip` must be true or false, not "false"'),
        ("max_urls", "100", '`max_urls` must be from 1 to 50,000, not "100"'),
        ("max_urls", True, '`max_urls` must be from 1 to 50,000, not "True"'),
        ("index_name", 5, '`index_name` must be text, not "5"'),
        ("rejects", 5, '`rejects` must be a path, not "5"'),
    ],
)
def test_a_value_of_the_wrong_type_is_refused_by_name(tmp_path, name, value, message):
    with pytest.raises(ConfigError) as raised:
        sitemapsmith.write_sitemaps([BASE], tmp_path, **{name: value})

    error = raised.value
    assert (str(error), error.option, error.code) == (message, name, "option-invalid")


@pytest.mark.parametrize("typed", [12.5, "12.5", "12.5%", "12.5 %"])
def test_a_percentage_may_have_its_sign(typed):
    assert WriterSettings(max_shrink=typed).max_shrink == 12.5


def test_none_stands_for_the_default(tmp_path):
    nothing = dict.fromkeys(WriterSettings.options)

    assert sitemapsmith.write_sitemaps([BASE], tmp_path, **nothing).submit == (
        f"{BASE}sitemap.xml",
    )


def test_each_front_end_words_an_option_in_its_own_way(tmp_path):
    (tmp_path / "urls.txt").write_text("/about\n")

    with pytest.raises(sitemapsmith.EntryError, match="; pass `base_url` if it is a path"):
        sitemapsmith.write_sitemaps(["/about"], tmp_path / "out")
    shown = run("write", tmp_path / "urls.txt", "-o", tmp_path / "out", exit_code=1).stderr
    assert "; pass --base-url if it is a path" in shown


def test_only_the_command_line_spells_a_flag():
    ours = {flag for command in commands().values() for flag in flags(command)}
    spelled = []
    for path, tree in SOURCE.items():
        if "cli" in path.parts or "management" in path.parts:
            continue
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            is_gits = is_text and node.value.startswith("--")  # an argument, and no sentence
            if is_text and node not in docstrings and not is_gits:
                found = ours.intersection(re.findall(r"--[a-z-]+", node.value))
                spelled += [f"{path.name}:{node.lineno} {flag}" for flag in found]
    assert spelled == []
