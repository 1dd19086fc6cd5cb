"""One walk through a repository's history, which dates all its files.

The walk is that of `git log -1 -- FILE`, for all files at once. Each file starts at HEAD, and
moves on to the first parent that has the same file, until it meets the commit that changed it.
"""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeAlias

from sitemapsmith.messages import option
from sitemapsmith.site.excerpts import Excerpt
from sitemapsmith.site.git.repository import FileChange, GitError, Repository, decoded

IGNORE_FILE = ".git-blame-ignore-revs"
_SHALLOW = (
    "the clone is shallow; fetch its history with `git fetch --unshallow` "
    "(`fetch-depth: 0` on GitHub Actions, `GIT_DEPTH: 0` on GitLab)"
)

File: TypeAlias = Path | Excerpt
# Files, by the name that they have in one commit. Symlinks give several files one name.
Files: TypeAlias = dict[str, list[File]]


@dataclass(slots=True)
class History:
    """What git knows of a file. With no `changed`, `problem` says why and how to fix it."""

    commit: str = ""  # the last that counts as a change
    changed: datetime | None = None  # its committer date
    added: bool = False  # that commit created the file
    created: datetime | None = None  # when the file was, if it was traced that far
    edited: bool = False  # the file differs from its last commit
    problem: str = ""


class Walk:
    """One pass over a repository's commits, children before their parents."""

    def __init__(self, repository: Repository, traced: Collection[Path]) -> None:
        self._repository = repository
        self._traced = traced
        self._ignored = _ignored_commits(repository.root)
        self._histories: dict[File, History] = {}
        self._created_in: dict[File, str] = {}
        self._waiting: dict[str, Files] = {}  # by the commit that they have reached

    def histories(self, sought: Files, *, fetch: bool) -> dict[File, History]:
        git = self._repository.run
        head = git("rev-parse", "--revs-only", "HEAD").decode().strip()
        if not head:  # nothing is committed yet
            return {}
        tree = re.findall(r" (\w+)\t([^\0]+)\0", decoded(git("ls-tree", "-r", "-z", head)))
        blobs = {name: blob for blob, name in tree if name in sought}
        if not blobs:
            return {}
        # Each file starts with this problem, and keeps it if the history ends before its commit.
        shallow = self._fetch() if fetch else _SHALLOW + ", or turn on " + option("fetch_history")
        edited = self._edited(blobs, sought)
        for name in blobs:
            for file in sought[name]:
                self._histories[file] = History(edited=name in edited, problem=shallow)

        self._waiting[head] = {name: [*sought[name]] for name in blobs}
        for commit, parents in self._repository.commits(head).items():
            files = self._waiting.pop(commit, None)
            if files and (parents or not self._repository.has_parent(commit)):
                self._visit(commit, parents, files)
        self._add_times()
        return self._histories

    def _fetch(self) -> str:
        """Fetch the history, and give the problem of files that still lack theirs."""
        try:
            self._repository.unshallow()
        except GitError as error:
            return _SHALLOW + "; " + option("fetch_history") + f" tried that, and failed: {error}"
        return _SHALLOW + "; " + option("fetch_history") + " found no remote that has more"

    def _edited(self, blobs: dict[str, str], sought: Files) -> set[str]:
        """The names of the files whose content differs from their blobs."""
        status = self._repository.run(
            "-c", "core.fileMode=false", "status", "--porcelain", "-z", "-uno", "--no-renames"
        )
        edited = blobs.keys() & (line[3:] for line in decoded(status).split("\0"))
        for name in list(edited):
            [committed] = self._repository.contents(blobs[name])
            with suppress(OSError):  # it was deleted
                if _same_text(committed, Path(sought[name][0]).read_bytes()):
                    edited.remove(name)
        return edited

    def _visit(self, commit: str, parents: list[str], files: Files) -> None:
        """Send each file on to a parent that has it unchanged, and look closer at the others."""
        changes: dict[str, dict[str, FileChange]] = {}
        for parent in parents:
            if files:
                changes[parent] = self._repository.changes(commit, parent, files)
                differing = {name: files.pop(name) for name in changes[parent]}
                self._send(files, parent)
                files = differing
        for name, same in files.items():
            earlier = {p: found[name] for p, found in changes.items() if not found[name].is_added}
            for file in same:
                self._settle(file, commit, earlier)

    def _settle(self, file: File, commit: str, earlier: dict[str, FileChange]) -> None:
        """Date a file by a commit if that counts. `earlier` has the parents that had the file."""
        history = self._histories[file]
        parent = next(iter(earlier), None)
        if not history.commit:
            alike = (p for p, change in earlier.items() if not self._counts(commit, change, file))
            if unchanged_in := next(alike, None):
                parent = unchanged_in
            else:
                history.commit, history.added = commit, not earlier
        if parent is None:
            self._created_in[file] = commit
        elif not history.commit or file in self._traced:
            self._send({earlier[parent].old_name: [file]}, parent)

    def _counts(self, commit: str, change: FileChange, file: File) -> bool:
        if change.old_blob == change.new_blob or commit.startswith(self._ignored):
            return False
        if not self._repository.has_old_blobs:
            return True
        old, new = self._repository.contents(change.old_blob, change.new_blob)
        if old and new and isinstance(file, Excerpt):
            old, new = file.of(old), file.of(new)
        return not _same_text(old, new)

    def _add_times(self) -> None:
        found = [history for history in self._histories.values() if history.commit]
        times = self._repository.times({*(h.commit for h in found), *self._created_in.values()})
        for history in found:
            history.changed = when = times[history.commit]
            history.problem = "" if when else f"commit {history.commit} has no valid date"
        for file, commit in self._created_in.items():
            self._histories[file].created = times[commit]

    def _send(self, files: Files, commit: str) -> None:
        """Add files to those that wait at a commit, without copying the larger group."""
        fewer, more = sorted((self._waiting.get(commit, {}), files), key=len)
        for name, same in fewer.items():
            more.setdefault(name, []).extend(same)
        self._waiting[commit] = more


def _ignored_commits(root: Path) -> tuple[str, ...]:
    path = root / IGNORE_FILE
    text = path.read_text("utf-8-sig", "replace") if path.is_file() else ""
    return tuple(re.findall(r"(?m)^[ \t]*([0-9a-f]{7,64})\b", text.lower()))


def _same_text(old: bytes | None, new: bytes | None) -> bool:
    """Whether two contents differ at most in line ends, trailing space and final newlines."""
    if old is None or new is None or b"\0" in old:  # the last is how git tells a binary file
        return False
    old_lines, new_lines = old.rstrip().splitlines(), new.rstrip().splitlines()
    return len(old_lines) == len(new_lines) and all(
        a.rstrip() == b.rstrip() for a, b in zip(old_lines, new_lines, strict=True)
    )
