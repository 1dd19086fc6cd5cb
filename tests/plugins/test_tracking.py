import shutil

import pytest

from tests.plugins.builds import (
    MATERIAL,
    mkdocs_build,
    mkdocs_project,
    pelican_build,
    pelican_project,
)
from tests.projects import Repository, listed, noon, write

NOW = "2026-01-01T00:00:00Z"
FIRST = noon("2021-01-01")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = mkdocs_project(
        tmp_path_factory.mktemp("tracked"),
        {
            "docs/index.md": "# Home",
            "docs/one.md": '# One\n--8<-- "warning.txt"',
            "docs/two.md": '# Two\n--8<-- "warning.txt"',
            "docs/api.md": "# API\n::: tides.high",
            "docs/api-low.md": "# Low\n::: tides.low",
            "warning.txt": "Mind the mud.",
            "src/tides.py": 'def high():\n    "High water."\ndef low():\n    "Low water."\n',
            ".gitignore": "site/",
        },
        {"track": "track.txt"},
        theme={**MATERIAL, "features": ["navigation.footer", "navigation.path"]},
        plugins=[{"mkdocstrings": {"handlers": {"python": {"paths": ["src"]}}}}],
        markdown_extensions=["pymdownx.snippets", {"pymdownx.highlight": {"use_pygments": False}}],
    )
    repo = Repository(root)
    repo.commit("2021-01-01")
    mkdocs_build(root, "--strict")
    repo.commit("2021-01-02")
    assert set(listed(root / "site").values()) == {FIRST}
    return root


@pytest.fixture
def repo(built, tmp_path, set_now):
    set_now(NOW)
    copy = shutil.copytree(built, tmp_path / "copy", ignore=shutil.ignore_patterns("site"))
    return Repository(copy, init=False)


def moved(root):
    mkdocs_build(root, "--strict")
    return {path: lastmod for path, lastmod in listed(root / "site").items() if lastmod != FIRST}


def test_editing_a_docstring_moves_exactly_the_page_that_shows_it(repo):
    source = (repo.path / "src/tides.py").read_text()
    repo.commit("2022-01-01", {"src/tides.py": source.replace("High water.", "The flood.")})

    assert moved(repo.path) == {"api/": noon("2022-01-01")}


def test_a_new_page_in_the_navigation_and_new_theme_features_move_no_other(repo):
    config = (repo.path / "mkdocs.yml").read_text().replace("navigation.path", "toc.integrate")
    config = config.replace("- pymdownx.snippets", "- pymdownx.snippets\n- toc: {permalink: true}")
    repo.commit("2022-01-01", {"docs/new.md": "# New", "mkdocs.yml": config})

    assert moved(repo.path) == {"new/": noon("2022-01-01")}


def test_a_snippet_moves_its_pages_and_a_depth_1_clone_agrees(repo, tmp_path, set_now):
    repo.commit("2022-01-01", {"warning.txt": "Mind the tide.", "docs/index.md": "# Start"})
    expected = dict.fromkeys(["one/", "two/", ""], noon("2022-01-01"))
    assert moved(repo.path) == expected
    repo.commit("2026-01-02")
    set_now("2026-06-01T00:00:00Z")

    clone = repo.clone(tmp_path / "clone", "--depth=1")

    assert moved(clone.path) == expected
    assert clone.git("status", "--porcelain") == ""


def test_a_build_that_fails_at_its_very_end_saves_no_fingerprints(tmp_path):
    mkdocs_project(tmp_path, {"docs/index.md": "[Broken](gone.md)"}, {"track": "track.txt"})

    mkdocs_build(tmp_path, "--strict", exit_code=1)

    assert not (tmp_path / "track.txt").exists()


def test_pelican_tracks_beside_its_settings_and_moves_only_what_changed(tmp_path, set_now):
    set_now(NOW)
    articles = {
        f"content/{n}.md": f"Title: {n}\nDate: 2020-01-01 12:00\nTags: {n}\n\n{n}" for n in "ab"
    }
    pelican_project(tmp_path, articles, SITEMAP={"track": "track.txt", "date_sources": ["date"]})
    pelican_build(tmp_path)
    assert (tmp_path / "track.txt").exists()
    write(tmp_path, {"content/a.md": articles["content/a.md"] + ", edited"})
    write(tmp_path, {"content/pages/menu.md": "Title: In every menu\n\nText"})

    pelican_build(tmp_path)

    assert {path for path, lastmod in listed(tmp_path / "output").items() if lastmod == NOW} == {
        "a.html",
        "",
        "tag/a.html",
        "category/misc.html",
        "author/ann.html",
        "pages/in-every-menu.html",
    }


def test_a_file_that_the_build_would_wipe_is_refused(tmp_path):
    root = mkdocs_project(tmp_path, {"docs/index.md": "# Home"}, {"track": "site/track.txt"})
    assert "`track` is in site_dir" in mkdocs_build(root, exit_code=1)
