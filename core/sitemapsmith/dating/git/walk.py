"""One walk through a repository's history, which dates all its files.

The walk is that of `git log -1 -- FILE`, for all files at once. Each file starts at HEAD, and
moves on to the first parent that has the same file, until it meets the commit that changed it.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.dating.git.diffs import Diffs, FileChange
from sitemapsmith.dating.git.edits import Edit, Edits, File, Files
from sitemapsmith.dating.git.repository import GitError, Repository, decoded

IGNORE_FILE = ".git-blame-ignore-revs"
_SHALLOW = (
    "the clone is shallow; fetch its history with `git fetch --unshallow` "
    "(`fetch-depth: 0` on GitHub Actions, `GIT_DEPTH: 0` on GitLab)"
)
# The walk goes this many commits at a time, and then compares the edits that it has met there.
# Asking git for their contents one by one takes a third longer.
_STRETCH = 200


@dataclass(slots=True)
class History:
    """What git knows of a file. With no `changed`, `problem` says why and how to fix it."""

    commit: str = ""  # the last that counts as a change
    changed: datetime | None = None  # its committer date
    added: bool = False  # that commit created the file
    created: datetime | None = None  # when the file was, if it was traced that far
    edited: bool = False  # the file differs from its last commit
    problem: str = ""


class _Stop(NamedTuple):
    """A file at a commit where it differs from every parent."""

    file: File
    commit: str
    earlier: dict[str, FileChange]  # by each parent that had the file


class Walk:
    """One pass over a repository's commits, children before their parents."""

    def __init__(self, repository: Repository, traced: Collection[Path]) -> None:
        self._repository = repository
        self._traced = traced
        self._ignored = _ignored_commits(repository.root)
        self._histories: dict[File, History] = {}
        self._created_in: dict[File, str] = {}
        self._waiting: dict[str, Files] = {}  # by the commit that they have reached
        self._stops: list[_Stop] = []

    def histories(self, sought: Files, *, fetch: bool) -> dict[File, History]:
        """The history of each sought file that HEAD has."""
        git = self._repository.run
        head = git("rev-parse", "--revs-only", "HEAD").decode().strip()
        if not head:  # nothing is committed yet
            return {}
        tree = re.findall(r" (\w+)\t([^\0]+)\0", decoded(git("ls-tree", "-r", "-z", head)))
        blobs = {name: blob for blob, name in tree if name in sought}
        if not blobs:
            return {}
        # Each file starts with this problem, and keeps it if the history ends before its commit.
        shallow = self._fetch() if fetch else _SHALLOW + ", or turn on `fetch_history`"
        edits = Edits(self._repository, sought, blobs)
        edited = edits.uncommitted()
        for name in blobs:
            for file in sought[name]:
                self._histories[file] = History(edited=name in edited, problem=shallow)

        self._waiting[head] = {name: [*sought[name]] for name in blobs}
        self._walk(self._repository.commits(head), edits)
        self._add_times()
        return self._histories

    def _fetch(self) -> str:
        """Fetch the history, and give the problem of files that still lack theirs."""
        try:
            self._repository.unshallow()
        except GitError as error:
            return _SHALLOW + f"; `fetch_history` tried that, and failed: {error}"
        return _SHALLOW + "; `fetch_history` found no remote that has more"

    def _walk(self, commits: dict[str, list[str]], edits: Edits) -> None:
        diffs, remaining = Diffs(self._repository, commits), iter(commits)
        while self._waiting and (stretch := list(islice(remaining, _STRETCH))):
            # A file goes on from an edit that did not count, and may still be in this stretch.
            while not self._waiting.keys().isdisjoint(stretch):
                for commit in stretch:
                    files, parents = self._waiting.pop(commit, None), commits[commit]
                    if files and (parents or not self._repository.has_parent(commit)):
                        self._visit(commit, parents, files, diffs)
                self._settle_stops(edits)
            diffs.forget(stretch)

    def _visit(self, commit: str, parents: list[str], files: Files, diffs: Diffs) -> None:
        """Send each file on to a parent that has it unchanged, and stop the others."""
        changes: dict[str, dict[str, FileChange]] = {}
        for parent in parents:
            if files:
                changes[parent] = diffs.changes(commit, parent, files.keys())
                differing = {name: files.pop(name) for name in changes[parent]}
                self._send(files, parent)
                files = differing
        for name, same in files.items():
            earlier = {p: found[name] for p, found in changes.items() if not found[name].is_added}
            for file in same:
                if self._histories[file].commit:
                    self._trace(file, commit, earlier)
                else:
                    self._stops.append(_Stop(file, commit, earlier))

    def _settle_stops(self, edits: Edits) -> None:
        """Date each stopped file by its commit, or send it on if that commit does not count."""
        stops, self._stops = self._stops, []
        seen = edits.seen_by_readers(
            Edit(file, change)
            for file, commit, earlier in stops
            if not commit.startswith(self._ignored)
            for change in earlier.values()
        )
        for file, commit, earlier in stops:
            is_ignored = commit.startswith(self._ignored)
            for parent, change in earlier.items():
                if is_ignored or Edit(file, change) not in seen:
                    self._send({change.old_name: [file]}, parent)
                    break
            else:
                history = self._histories[file]
                history.commit, history.added = commit, not earlier
                self._trace(file, commit, earlier)

    def _trace(self, file: File, commit: str, earlier: dict[str, FileChange]) -> None:
        """Note that a commit created a dated file, or else send it on if it is traced."""
        if not earlier:
            self._created_in[file] = commit
        elif file in self._traced:
            parent, change = next(iter(earlier.items()))
            self._send({change.old_name: [file]}, parent)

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
