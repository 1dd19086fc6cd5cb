"""A value that a page takes from the site's configuration dates that page."""

import pytest

from tests.projects import Repository, listed, noon, touch, write
from tests.support import BASE, run

FIRST, SECOND, THIRD = "2021-01-01", "2022-01-01", "2023-01-01"
YAML = (
    "languages:\n  en: {{title: Tides}}\n  pl: {{title: {title}}}\nparams: {{author: {author}}}\n"
)
TOML = 'languages.en.title = "Tides"\nlanguages.pl.title = "{title}"\nparams.author = "{author}"\n'
TEXT = "# High\n\nTides rise."
SOURCES = {"content/en/a.md": TEXT + " By {{< param author >}}", "content/pl/a.md": TEXT}


def scanned(root, byline=""):
    """Both pages have the title "Tides", and the byline, which only the English source asks for."""
    page = "<!doctype html><title>Tides</title><main><h1>High</h1><p>Tides rise.</p>{}</main>"
    write(root, {"public/en/a.html": page.format(byline), "public/pl/a.html": page.format(byline)})
    run("scan", root / "public", "--source-dir", root / "content", "--base-url", BASE)
    return listed(root / "public")


@pytest.mark.parametrize(("name", "config"), [("config.yaml", YAML), ("hugo.toml", TOML)])
def test_a_title_or_a_text_is_dated_by_its_own_key(tmp_path, name, config):
    repo = Repository(tmp_path)
    repo.commit(FIRST, {**SOURCES, name: config.format(title="Plywy", author="Ann")})
    repo.commit(SECOND, {name: config.format(title="Tides", author="Ann")})
    repo.commit(THIRD, {name: config.format(title="Tides", author="Bea")})

    assert scanned(tmp_path) == {"en/a.html": noon(FIRST), "pl/a.html": noon(SECOND)}
    assert scanned(tmp_path, "<p>By Bea</p>") == {
        "en/a.html": noon(THIRD),
        "pl/a.html": noon(SECOND),
    }


def test_a_value_that_only_moves_to_another_key_or_file_dates_nothing(tmp_path):
    repo = Repository(tmp_path)
    repo.commit(FIRST, {**SOURCES, "config.yaml": "author: Ann\ntitle: Tides"})
    repo.commit(SECOND, {"config.yaml": "params: {author: Ann}", "hugo.toml": 'title = "Tides"'})

    assert set(scanned(tmp_path, "<p>By Ann</p>").values()) == {noon(FIRST)}


def test_without_the_old_versions_a_setting_dates_nothing(tmp_path):
    repo = Repository(tmp_path / "repo")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit(FIRST, {**SOURCES, "config.yaml": "title: Tides"})
    repo.commit(SECOND, {"config.yaml": "title: Tides\ntheme: sea"})
    copy = write(tmp_path / "copy", {**SOURCES, "config.yaml": "title: Tides"})
    for name in SOURCES:
        touch(copy / name, FIRST)

    for root in (repo.clone(tmp_path / "clone", "--filter=blob:none").path, copy):
        assert {when[:10] for when in scanned(root).values()} == {FIRST}
