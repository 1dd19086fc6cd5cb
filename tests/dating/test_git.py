import random
import socket
from datetime import datetime

import pytest

from sitemapsmith.dating.git import commit_times, ignored
from sitemapsmith.dating.history import read_history as read_views
from sitemapsmith.pages.page import View
from tests.projects import Repository, touch, write
from tests.web.server import answer, website

LONG = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def repo(tmp_path):
    return Repository(tmp_path / "repo")


def read_history(files, traced=(), fetch=False):
    views = read_views(map(View, files), traced=set(map(View, traced)), fetch=fetch)
    return {view.file: found for view, found in views.items()}


def days(root, *names):
    histories = read_history(root / name for name in names)
    changed = (histories[root / name].changed for name in names)
    return [when and when.date().isoformat() for when in changed]


@pytest.fixture(params=[1, 200])
def any_paths(request, monkeypatch):
    """Limits git's log by the files' folder, or by their own names."""
    monkeypatch.setattr("sitemapsmith.dating.history._MOST_PATHS", request.param)


@pytest.mark.usefixtures("any_paths")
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
        log = repo.git("log", "-1", "--first-parent", "--format=%cI", "--", name)
        expected = datetime.fromisoformat(log)
        assert histories[repo.path / name].changed.isoformat() == expected.isoformat(), name


@pytest.mark.usefixtures("any_paths")
@pytest.mark.parametrize("seed", range(3))
def test_files_pass_any_number_of_tidying_commits_to_their_last_edit_and_creation(repo, seed):
    draw = random.Random(seed)
    # With so few words, files often share a content, or return to an earlier one.
    words, created, changed, stream = {}, {}, {}, []
    for time in range(1_600_000_000, 1_600_000_060):
        stream += ["commit refs/heads/main", f"committer A <a@example.com> {time} +0000", "data 0"]
        for name in draw.sample([f"{number}.md" for number in range(40)], 8):
            if name not in words or draw.random() < 0.2:
                words[name] = draw.choice([word for word in "abc" if word != words.get(name)])
                changed[name] = time
                created.setdefault(name, time)
            text = words[name] + draw.choice(["", " ", "\n", "\r\n"])
            stream += [f"M 644 inline {name}", f"data {len(text)}", text]
    repo.git("fast-import", stdin="\n".join([*stream, ""]).encode())
    repo.git("reset", "--hard")
    files = [repo.path / name for name in words]

    histories = read_history(files, traced=files)

    assert {file.name: h.changed.timestamp() for file, h in histories.items()} == changed
    assert {file.name: h.created.timestamp() for file, h in histories.items()} == created


def test_a_pure_rename_is_no_change_but_one_with_an_edit_is(repo):
    repo.commit("2021-01-01", {"old/a.md": "a", "old/b.md": LONG})
    repo.commit("2022-01-01", {"old/a.md": "a, edited"})
    repo.git("mv", "old", "new")
    repo.commit("2023-01-01", {"new/b.md": LONG + "more"})

    assert days(repo.path, "new/a.md", "new/b.md") == ["2022-01-01", "2023-01-01"]
    assert not read_history([repo.path / "new/b.md"])[repo.path / "new/b.md"].added


def test_an_edit_on_a_branch_is_dated_by_its_merge_even_after_a_rename(repo):
    repo.commit("2021-01-01", {"a.md": LONG})
    repo.git("switch", "--create", "edit")
    repo.commit("2022-01-01", {"a.md": LONG + "more"})
    repo.git("switch", "main")
    repo.git("mv", "a.md", "b.md")
    repo.commit("2023-01-01")
    repo.git("merge", "edit", "--no-edit", day="2024-01-01")

    assert days(repo.path, "b.md") == ["2024-01-01"]


def test_ignored_commits_do_not_count_when_a_merge_brings_them(repo):
    repo.commit("2021-01-01", dict.fromkeys(["tidied.md", "edited.md", "moved.md"], LONG))
    repo.git("switch", "--create", "tidy")
    repo.commit("2022-01-01", {"edited.md": "New"})
    ignored_commits = []
    for day in ("2022-02-01", "2022-03-01"):
        repo.commit(day, {"tidied.md": LONG + day, "edited.md": f"New {day}"})
        ignored_commits.append(repo.git("rev-parse", "HEAD"))
    repo.git("switch", "main")
    repo.commit("2023-01-01", {".git-blame-ignore-revs": "\n".join([*ignored_commits, "0" * 40])})
    repo.git("merge", "tidy", "--no-edit", day="2024-01-01")

    assert days(repo.path, "tidied.md", "edited.md") == ["2021-01-01", "2024-01-01"]


def test_an_ignored_commit_may_move_and_edit_more_files_than_git_would_compare(repo):
    texts = {f"old/{n}.md": "".join(f"{n * line}\n" for line in range(30)) for n in range(1, 6)}
    repo.commit("2021-01-01", texts)
    repo.git("rm", "-r", "old")
    repo.commit("2022-01-01", {f"new/{name[4]}/index.md": t + "." for name, t in texts.items()})
    write(repo.path, {".git-blame-ignore-revs": repo.git("rev-parse", "HEAD")})
    repo.git("config", "diff.renameLimit", "1")

    assert days(repo.path, "new/1/index.md", "new/5/index.md") == ["2021-01-01"] * 2


def test_ignored_commits_do_not_count_however_the_list_was_saved(repo):
    repo.commit("2021-01-01", {"a.md": "a"})
    repo.commit("2022-01-01", {"a.md": "b"})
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
    assert {when.year for when in commit_times(clone, at_boundary=True)} == {2001, 2022}
    assert not commit_times(repo.path, at_boundary=True)
    assert {when.year for when in commit_times(repo.path)} == {2001, 2021, 2022, 2023}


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


def test_large_and_deleted_files_are_judged_like_any_other(repo):
    large = LONG * 5_000
    names = ["same.md", "tidied.md", "edited.md", "deleted.md"]
    repo.commit("2021-01-01", dict.fromkeys(names, large))
    repo.commit("2022-01-01", {"same.md": large + "\n"})
    write(repo.path, {"tidied.md": large + "\n", "edited.md": large + "more"})
    (repo.path / "deleted.md").unlink()

    by_file = read_history(repo.path / name for name in names)
    histories = [by_file[repo.path / name] for name in names]

    assert [each.edited for each in histories] == [False, False, True, True]
    assert {history.changed.year for history in histories} == {2021}


def test_a_file_that_a_filter_stores_differently_is_not_edited(repo):
    repo.git("config", "filter.upper.clean", "tr a-z A-Z")
    repo.commit("2021-01-01", {".gitattributes": "*.md filter=upper", "a.md": "one"})

    [history] = read_history([repo.path / "a.md"]).values()

    assert (history.edited, history.changed.year) == (False, 2021)


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_either_object_format_is_read(tmp_path, hashes):
    repo = Repository(write(tmp_path / "repo", {"a.md": "a", "b.md": "b"}), init=False)
    repo.git("init", f"--object-format={hashes}")
    repo.commit("2021-01-01")
    repo.commit("2022-01-01", {"a.md": "a\n", "b.md": "c"})

    assert days(repo.path, "a.md", "b.md") == ["2021-01-01", "2022-01-01"]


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


TIDIED = ["one \ntwo\t\n", "one\r\ntwo\r\n", "one\ntwo", "one\ntwo\n\n", "one\rtwo\r"]
REWORDED = [" one\ntwo\n", "one\n\ntwo\n", "onetwo\n", "\none\ntwo\n", "one\n", "o ne\ntwo\n"]


def test_only_a_commit_that_changes_more_than_white_space_at_line_ends_counts(repo):
    after = {f"{number}.md": text.encode() for number, text in enumerate(TIDIED + REWORDED)}
    repo.commit("2021-01-01", {**dict.fromkeys(after, "one\ntwo\n"), "a.png": b"\0 \n"})
    repo.commit("2022-01-01", {**after, "a.png": b"\0\n"})

    assert days(repo.path, *after, "a.png") == (
        ["2021-01-01"] * len(TIDIED) + ["2022-01-01"] * (len(REWORDED) + 1)
    )


def test_a_new_mode_is_no_change_even_with_a_new_name_and_new_line_ends(repo):
    repo.commit("2021-01-01", {"a.md": "a", "b.md": LONG})
    (repo.path / "a.md").chmod(0o755)
    repo.git("mv", "b.md", "c.md")
    repo.commit("2022-01-01", {"c.md": LONG.replace("\n", "\r\n").encode()})

    assert days(repo.path, "a.md", "c.md") == ["2021-01-01"] * 2


def test_a_clone_without_blobs_counts_white_space_but_not_a_mode(repo, tmp_path):
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("2021-01-01", {"a.md": "a", "b.md": "b"})
    (repo.path / "a.md").chmod(0o755)
    repo.commit("2022-01-01", {"b.md": "b\n"})
    clone = repo.clone(tmp_path / "clone", "--filter=blob:none")

    assert days(clone.path, "a.md", "b.md") == ["2021-01-01", "2022-01-01"]


def test_a_fresh_clone_is_not_edited_by_chmod_or_by_a_late_eol_attribute(repo, tmp_path):
    repo.commit("2021-01-01", {"crlf.md": b"a\r\nb\r\n", "mode.md": "a", "edited.md": b"a\r\n"})
    write(repo.path, {".gitattributes": "* text eol=lf"})
    repo.git("add", ".gitattributes")
    repo.git("commit", "--message", "Attributes")
    clone = repo.clone(tmp_path / "clone")
    (clone.path / "mode.md").chmod(0o755)
    touch(clone.path / "crlf.md", "2023-01-01")
    write(clone.path, {"edited.md": b"b\r\n"})
    assert len(clone.git("status", "--porcelain").splitlines()) == 3

    histories = read_history(clone.path.glob("*.md"))

    assert [path.name for path, history in histories.items() if history.edited] == ["edited.md"]


def test_the_users_settings_change_nothing(repo):
    repo.commit("2021-01-01", {"é.md": "a", "b.md": "b"})
    repo.commit("2022-01-01", {"b.md": "c"})
    for setting in (
        "i18n.logOutputEncoding=UTF-16",
        "log.showSignature=true",
        "color.ui=always",
        "core.abbrev=4",
        "diff.renames=copies",
        "status.branch=true",
        "log.follow=true",
        "log.showRoot=false",
        "log.date=relative",
        "log.decorate=full",
    ):
        repo.git("config", *setting.split("="))

    assert days(repo.path, "é.md", "b.md") == ["2021-01-01", "2022-01-01"]


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("1600000000 -0330", "2020-09-13T08:56:40-03:30"),
        ("1600000000 +051800", "2020-09-13T12:26:40+00:00"),
        ("1600000000 -2400", "2020-09-13T12:26:40+00:00"),
        ("99999999999999999 +0000", None),
        ("", None),
    ],
)
def test_a_malformed_zone_is_utc_and_a_malformed_time_is_no_date(repo, stamp, expected):
    repo.commit("2021-01-01", {"a.md": "a"})
    person = f"A <a@example.com> {stamp}"
    text = f"tree {repo.git('write-tree')}\nauthor {person}\ncommitter {person}\n\nMessage\n"
    store = ("hash-object", "-t", "commit", "-w", "--literally", "--stdin")
    repo.git("update-ref", "HEAD", repo.git(*store, stdin=text.encode()))

    [history] = read_history([repo.path / "a.md"]).values()

    assert (history.changed and history.changed.isoformat()) == expected
    assert ("no valid date" in history.problem) == (expected is None)


def test_a_traced_file_is_followed_to_its_creation_through_edits_and_renames(repo):
    repo.commit("2020-01-01", {"other.md": "other"})
    repo.commit("2021-01-01", {"a.md": LONG})
    repo.git("mv", "a.md", "b.md")
    repo.commit("2022-01-01", {"b.md": LONG + "more"})
    repo.commit("2023-01-01", {"b.md": LONG + "yet more"})
    file = repo.path / "b.md"

    history = read_history([file], traced=[file])[file]

    assert (history.created.year, history.changed.year, history.added) == (2021, 2023, False)


@pytest.fixture
def shallow(repo, tmp_path):
    repo.commit("2021-01-01", {"a.md": "a"})
    repo.commit("2022-01-01")
    return repo.clone(tmp_path / "clone", "--depth=1")


def fetched(clone):
    return read_history([clone.path / "a.md"], fetch=True)[clone.path / "a.md"]


def test_fetching_deepens_a_shallow_clone_even_at_a_detached_head(shallow):
    shallow.git("switch", "--detach")
    [unfetched] = read_history([shallow.path / "a.md"]).values()
    assert "fetch_history" in unfetched.problem

    assert fetched(shallow).changed.year == 2021
    assert fetched(shallow).changed.year == 2021


@pytest.fixture
def tidied(repo):
    """A page whose last commit changes nothing that a reader sees."""
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.commit("2020-01-01", {"a.md": "first"})
    repo.commit("2021-01-01", {"a.md": "second"})
    repo.commit("2022-01-01", {"a.md": "second\n"})
    return repo


@pytest.mark.parametrize("depth", [[], ["--depth=1"]])
@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_fetching_gives_a_partial_clone_the_dates_of_a_full_one(tidied, tmp_path, left_out, depth):
    clone = tidied.clone(tmp_path / "clone", f"--filter={left_out}", "--origin=host", *depth)

    assert fetched(clone).changed.year == 2021
    assert days(clone.path, "a.md") == ["2021-01-01"]


@pytest.mark.parametrize("obstacle", ["too large", "no access"])
def test_a_partial_clone_that_stays_so_is_still_dated(tidied, tmp_path, monkeypatch, obstacle):
    clone = tidied.clone(tmp_path / "clone", "--filter=blob:none")
    if obstacle == "too large":
        monkeypatch.setattr("sitemapsmith.dating.git.MOST_FETCHED_OBJECTS", 1)
    else:
        clone.git("remote", "set-url", "origin", str(tmp_path / "gone"))

    assert fetched(clone).changed.year == 2022


def test_a_clone_with_no_remote_stays_shallow_and_says_so(shallow):
    shallow.git("remote", "remove", "origin")

    assert "the clone is shallow" in fetched(shallow).problem


@pytest.mark.parametrize("variable", ["SSH_ASKPASS", "GIT_ASKPASS"])
def test_only_git_askpass_is_asked_for_a_password(shallow, tmp_path, monkeypatch, variable):
    script = f"#!/bin/sh\ntouch {tmp_path}/asked\necho word\n"
    prompt = write(tmp_path, {"prompt": script}) / "prompt"
    prompt.chmod(0o755)
    monkeypatch.delenv("GIT_ASKPASS", raising=False)
    monkeypatch.setenv(variable, str(prompt))
    monkeypatch.setenv("no_proxy", "*")
    with website() as site:
        site["*"] = answer(status=401, www_authenticate="Basic")
        shallow.git("remote", "set-url", "origin", site.url.replace("//", "//t0ken@") + "repo.git")

        problem = fetched(shallow).problem

    assert site.requests
    assert "could not fetch the rest" in problem
    assert "t0ken" not in problem
    assert (tmp_path / "asked").exists() == (variable == "GIT_ASKPASS")


def test_a_remote_that_never_answers_is_given_up(shallow, monkeypatch):
    monkeypatch.setattr("sitemapsmith.dating.git.FETCH_SECONDS", 0.2)
    monkeypatch.setenv("no_proxy", "*")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        shallow.git("remote", "set-url", "origin", f"http://127.0.0.1:{silent.getsockname()[1]}/")

        assert "it took more than 0.2 s" in fetched(shallow).problem

    assert not list((shallow.path / ".git").glob("*.lock"))


def test_ignored_files_are_told_from_tracked_and_new_ones(repo, tmp_path):
    repo.commit("2021-01-01", {"made/kept.md": "a"})
    files = ["made/kept.md", "made/é.md", "made/:b.md", ":c.md", "../outside.md"]
    write(repo.path, {**dict.fromkeys(files, "a"), ".gitignore": "made/"})

    assert {file.name for file in ignored(repo.path / name for name in files)} == {"é.md", ":b.md"}
