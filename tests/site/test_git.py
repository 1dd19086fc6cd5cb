import random
from datetime import datetime

import pytest

from sitemapsmith.site.git import read_history
from tests.site.projects import Repository, write

LONG = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


def days(root, *names):
    histories = read_history(root / name for name in names)
    changed = (histories[root / name].changed for name in names)
    return [when and when.date().isoformat() for when in changed]


@pytest.mark.parametrize("seed", range(6))
def test_random_histories_with_merges_agree_with_git_log(repo, seed):
    draw = random.Random(seed)
    names = [f"docs/{name}.md" for name in ("a", "b c", "crème", "大阪", "d/e", "f", "g", "h")]
    # Few contents and clocks that go backwards make branches agree, revert and overtake.
    trees, stream = [], []
    for number in range(60):
        parents = draw.sample(range(max(number - 6, 0), number), min(number, draw.randint(1, 3)))
        tree = {name: trees[draw.choice(parents)][name] if parents else name for name in names}
        if draw.random() < 0.6:
            name = draw.choice(names)
            tree[name] = f"{name} {draw.randrange(3)}"
        trees.append(tree)
        time = 1_600_000_000 + number * 1_000 + draw.randrange(-5_000, 5_000)
        stream += ["commit refs/heads/main", f"mark :{number + 1}"]
        stream += [f"committer A <a@example.com> {time} +0200", "data 0"]
        stream += [f"{'merge' if at else 'from'} :{p + 1}" for at, p in enumerate(parents)]
        for name, text in tree.items():
            stream += [f"M 644 inline {name}", f"data {len(text.encode())}", text]
    repo.git("fast-import", stdin="\n".join([*stream, ""]).encode())
    repo.git("reset", "--hard")

    histories = read_history(repo.path / name for name in names)

    for name in names:
        expected = datetime.fromisoformat(repo.git("log", "-1", "--format=%cI", "--", name))
        assert histories[repo.path / name].changed.isoformat() == expected.isoformat(), name


def test_a_pure_rename_is_no_change_but_one_with_an_edit_is(repo):
    repo.commit("2021-01-01", {"old/a.md": "a", "old/b.md": LONG})
    repo.commit("2022-01-01", {"old/a.md": "a, edited"})
    repo.git("mv", "old", "new")
    repo.commit("2023-01-01", {"new/b.md": LONG + "more"})

    assert days(repo.path, "new/a.md", "new/b.md") == ["2022-01-01", "2023-01-01"]
    assert not read_history([repo.path / "new/b.md"])[repo.path / "new/b.md"].added


def test_an_edit_on_a_branch_survives_a_rename_on_another(repo):
    repo.commit("2021-01-01", {"a.md": LONG})
    repo.git("switch", "--create", "edit")
    repo.commit("2022-01-01", {"a.md": LONG + "more"})
    repo.git("switch", "main")
    repo.git("mv", "a.md", "b.md")
    repo.commit("2023-01-01")
    repo.git("merge", "edit", "--no-edit", day="2024-01-01")

    assert days(repo.path, "b.md") == ["2022-01-01"]


def test_ignored_commits_do_not_count_however_the_list_was_saved(repo):
    repo.commit("2021-01-01", {"a.md": "a"})
    repo.commit("2022-01-01", {"a.md": "a\n"})
    commit = repo.git("rev-parse", "HEAD").upper()
    write(repo.path, {".git-blame-ignore-revs": f"\ufeff{commit} # tidy\r\n\r\n# end\r\n".encode()})

    assert days(repo.path, "a.md") == ["2021-01-01"]


def test_symlinks_submodules_and_worktrees_lead_to_the_right_history(repo, tmp_path):
    library = Repository(tmp_path / "library")
    library.commit("2019-01-01", {"api.md": "api"})
    write(repo.path, {"README.md": "one", "docs/a.md": "a"})
    (repo.path / "docs/index.md").symlink_to("../README.md")
    repo.git("submodule", "add", library.path.as_uri(), "docs/library")
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {"README.md": "two"})
    repo.git("worktree", "add", str(tmp_path / "tree"), "HEAD~")

    assert days(repo.path, "docs/index.md", "docs/library/api.md") == ["2022-01-01", "2019-01-01"]
    assert days(tmp_path / "tree", "docs/index.md") == ["2021-01-01"]


def test_a_shallow_clone_dates_only_what_changed_inside_it(repo, tmp_path):
    repo.commit("2021-01-01", {"old.md": "old", "new.md": "new"})
    repo.commit("2022-01-01")
    repo.commit("2023-01-01", {"new.md": "newer"})
    clone = repo.clone(tmp_path / "clone", "--depth=2").path

    assert days(clone, "old.md", "new.md") == [None, "2023-01-01"]
    assert "git fetch --unshallow" in read_history([clone / "old.md"])[clone / "old.md"].problem


def test_a_shallow_clone_that_holds_the_first_commit_is_complete(repo, tmp_path):
    repo.commit("2021-01-01", {"a.md": "a"})

    assert days(repo.clone(tmp_path / "clone", "--depth=1").path, "a.md") == ["2021-01-01"]


def test_a_clone_without_blobs_is_dated_without_fetching_them(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("2021-01-01", {"a.md": LONG, "b.md": "b"})
    repo.git("mv", "a.md", "c.md")
    repo.commit("2022-01-01", {"c.md": LONG + "more"})
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none")
    objects = clone.git("count-objects", "-v")

    assert days(clone.path, "b.md", "c.md") == ["2021-01-01", "2022-01-01"]
    assert clone.git("count-objects", "-v") == objects


def test_edited_files_are_marked_and_untracked_ones_unknown(repo, tmp_path):
    repo.commit("2021-01-01", {"same.md": "a", "edited.md": "b"})
    write(repo.path, {"edited.md": "c", "new.md": "d", "../outside.md": "e"})

    histories = read_history([*repo.path.glob("*.md"), tmp_path / "outside.md"])

    assert {path.name: history.edited for path, history in histories.items()} == {
        "same.md": False,
        "edited.md": True,
    }


def test_a_repository_with_no_commit_tracks_nothing(repo):
    assert read_history([write(repo.path, {"a.md": "a"}) / "a.md"]) == {}


def test_without_git_a_checkout_has_no_dates_and_says_why(repo, monkeypatch):
    repo.commit("2021-01-01", {"a.md": "a"})
    monkeypatch.setenv("PATH", "")

    [history] = read_history([repo.path / "a.md"]).values()

    assert history.changed is None
    assert "install git" in history.problem


def test_the_variables_of_a_git_hook_do_not_redirect_it(repo, tmp_path, monkeypatch):
    repo.commit("2021-01-01", {"a.md": "a"})
    monkeypatch.setenv("GIT_DIR", str(Repository(tmp_path / "other").path / ".git"))

    assert days(repo.path, "a.md") == ["2021-01-01"]
