"""When files last changed, by one walk through each repository's history.

The walk is that of `git log -1 -- FILE`, for all files at once. They start at HEAD, and each
moves on to the first parent that has the same file, until it meets the commit that changed it.
"""

import os
import re
import subprocess
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeAlias

SHALLOW = (
    "the clone is shallow; fetch its history with `git fetch --unshallow` "
    "(`fetch-depth: 0` on GitHub Actions, `GIT_DEPTH: 0` on GitLab)"
)
_DIFF = ("diff-tree", "-r", "-z", "--no-commit-id")
_END = b"end\n"
_RAW_CHANGE = re.compile(rb":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0")

# The files whose last change is still sought, by the name they have in some commit.
_Sought: TypeAlias = dict[str, list[Path]]


class History(NamedTuple):
    """What git knows of a file. With no `changed`, `problem` says why and how to fix it."""

    changed: datetime | None = None  # the committer date of the last commit that counts
    added: bool = False  # that commit created the file
    edited: bool = False  # the file differs from its last commit
    problem: str = ""


class _Change(NamedTuple):
    status: str  # as `git diff --raw` has it
    old_name: str
    same_bytes: bool


class _GitError(Exception):
    """Git is missing, or refuses."""


def read_history(files: Iterable[Path]) -> dict[Path, History]:
    """The history of each file that git tracks. A symlink has that of the file it points to.

    Pure renames and the commits in `.git-blame-ignore-revs` don't count as changes.
    """

    @cache
    def root_of(folder: Path) -> Path | None:
        if (folder / ".git").exists():  # a file, in a submodule or a worktree
            return folder
        return None if folder == folder.parent else root_of(folder.parent)

    real_folder = cache(Path.resolve)
    repositories: dict[Path, _Sought] = defaultdict(dict)
    for file in dict.fromkeys(files):
        real = file.resolve() if file.is_symlink() else real_folder(file.parent) / file.name
        if root := root_of(real.parent):
            name = _name(os.fsencode("/".join(real.parts[len(root.parts) :])))
            repositories[root].setdefault(name, []).append(file)

    histories: dict[Path, History] = {}
    for root, sought in repositories.items():
        try:
            histories.update(_Repository(root).histories(sought))
        except _GitError as error:
            unknown = History(problem=str(error))
            histories.update((file, unknown) for same in sought.values() for file in same)
    return histories


def is_ignored(folder: Path) -> bool:
    """Whether git ignores a folder, as it does a build's output."""
    try:
        return bool(_Repository(folder).git("check-ignore", "index.html"))
    except _GitError:  # which is also how it says no
        return False


class _Repository:
    def __init__(self, root: Path) -> None:
        self._root = root
        # A hook's variables would aim git at another repository. A build makes no request, and
        # must not take the index's lock from under the user.
        hooks = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
        self._environment = {name: text for name, text in os.environ.items() if name not in hooks}
        self._environment.update(GIT_NO_LAZY_FETCH="1", GIT_OPTIONAL_LOCKS="0")

    def histories(self, sought: _Sought) -> Iterator[tuple[Path, History]]:
        head = self.git("rev-parse", "--revs-only", "HEAD").decode().strip()
        if not head:  # nothing is committed yet
            return
        tree = self.git("ls-tree", "-r", "-z", "--name-only", head)
        tracked = sought.keys() & map(_name, tree.split(b"\0"))
        if not tracked:
            return
        status = self.git("status", "--porcelain", "-z", "-uno", "--no-renames")
        edited = {file for line in status.split(b"\0") for file in sought.get(_name(line[3:]), ())}
        with subprocess.Popen(
            ["git", *_DIFF, "-M100%", "--stdin"],
            cwd=self._root,
            env=self._environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as self._differ:
            for files, history in self._walk(head, {name: [*sought[name]] for name in tracked}):
                yield from ((file, history._replace(edited=file in edited)) for file in files)

    def _walk(self, head: str, start: _Sought) -> Iterator[tuple[list[Path], History]]:
        ignored = self._ignored_commits()
        waiting = {head: start}
        log = self.git("log", "--topo-order", "--no-show-signature", "--format=%H %cI %P", head)
        for commit, time, *parents in map(str.split, log.decode().splitlines()):
            sought = waiting.pop(commit, None)
            if not sought:
                continue
            if not parents and b"\nparent " in self._header(commit):
                yield from ((files, History(problem=SHALLOW)) for files in sought.values())
                continue

            diffs = []
            for parent in parents:
                if sought:
                    changes = self._changes(commit, parent, sought)
                    diffs.append((parent, changes))
                    same, sought = sought, {name: sought.pop(name) for name in changes}
                    _join(waiting, parent, same)

            for name, files in sought.items():
                before = [(p, changes[name]) for p, changes in diffs if changes[name].status != "A"]
                for parent, change in before:
                    if (change.status == "R" and change.same_bytes) or commit.startswith(ignored):
                        _join(waiting, parent, {change.old_name: files})
                        break
                else:
                    yield files, History(datetime.fromisoformat(time), added=not before)

    def _changes(self, commit: str, parent: str, sought: _Sought) -> dict[str, _Change]:
        """How the sought files differ from a parent's."""
        changes = _parse(self._diff(commit, parent))
        statuses = {c.status for name, c in changes.items() if name in sought or c.status == "D"}
        if statuses >= {"A", "D"}:
            # Perhaps a file was moved and edited at once. Telling takes the files' contents,
            # which is slow, and impossible in a clone without blobs.
            with suppress(_GitError):
                changes = _parse(self.git(*_DIFF, "-M", parent, commit))
        return {name: change for name, change in changes.items() if name in sought}

    def _diff(self, commit: str, parent: str) -> bytes:
        """Ask the running diff-tree, which echoes a line that names no commit."""
        questions, answers = self._differ.stdin, self._differ.stdout
        assert questions is not None
        assert answers is not None
        questions.write(f"{commit} {parent}\n".encode() + _END)
        questions.flush()
        answer = b"\0"
        while not answer.endswith(b"\0" + _END):
            line = answers.readline()
            if not line:
                raise _GitError(f"{self._root} lacks part of its history; clone it with no filter")
            answer += line
        return answer

    def _header(self, commit: str) -> bytes:
        """A commit as it is stored, with the parents that a shallow clone hides."""
        return self.git("cat-file", "commit", commit).partition(b"\n\n")[0]

    def _ignored_commits(self) -> tuple[str, ...]:
        path = self._root / ".git-blame-ignore-revs"
        text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
        return tuple(re.findall(r"(?m)^[ \t]*([0-9a-f]{7,64})\b", text.lower()))

    def git(self, *arguments: str) -> bytes:
        try:
            done = subprocess.run(
                ["git", *arguments],
                cwd=self._root,
                env=self._environment,
                capture_output=True,
                check=False,
            )
        except OSError:
            raise _GitError(f"{self._root} is a git checkout; install git to read it") from None
        if done.returncode:
            message = " ".join(done.stderr.decode(errors="replace").split())
            raise _GitError(f"git cannot read {self._root}: {message}")
        return done.stdout


def _name(raw: bytes) -> str:
    """A path in a repository. macOS and git may compose its accents differently."""
    return unicodedata.normalize("NFC", raw.decode(errors="surrogateescape"))


def _parse(raw: bytes) -> dict[str, _Change]:
    return {
        _name(name): _Change(status.decode() or "R", _name(old_name or name), before == after)
        for before, after, old_name, status, name in _RAW_CHANGE.findall(raw)
    }


def _join(waiting: dict[str, _Sought], commit: str, arriving: _Sought) -> None:
    """Add files to those that wait at a commit, without copying the larger group."""
    fewer, more = sorted((waiting.get(commit, {}), arriving), key=len)
    for name, files in fewer.items():
        more.setdefault(name, []).extend(files)
    waiting[commit] = more
