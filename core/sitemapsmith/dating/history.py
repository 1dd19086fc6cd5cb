"""Finds the commit that last changed each view, in one walk back through a repository.

The walk follows first parents, so a change is dated by the commit or the merge that brought it to
the branch that is being built.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import groupby, takewhile
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sitemapsmith.dating.git import MOST_OBJECTS, Change, GitError, Repository, checkouts
from sitemapsmith.inputs.source import batched
from sitemapsmith.pages.page import View

IGNORE_FILE = ".git-blame-ignore-revs"
SHALLOW = "the clone is shallow; run git fetch --unshallow, or turn on `fetch_history`"
_MOST_PATHS = 20  # git compares each changed name with every path that limits its log

_Views: TypeAlias = dict[str, list[View]]  # by the name that their file has in one commit


@dataclass(slots=True)
class History:
    """What git knows of a view. With no `changed`, `problem` says why and how to fix it."""

    commit: str = ""  # the last one that changed it
    changed: datetime | None = None  # that commit's committer date
    added: bool = False  # that commit created the file
    created: datetime | None = None  # when the file was added, if the walk went that far
    edited: bool = False  # an edit that is not committed has changed it
    has_versions: bool = False  # its file was edited at all, as far back as the walk went
    problem: str = ""


Histories: TypeAlias = dict[View, History]


class Version(NamedTuple):
    """A file before or after a commit. One that is not there has no content."""

    file: Path
    content: bytes


def read_history(
    views: Iterable[View], *, traced: Collection[View] = (), fetch: bool = False
) -> Histories:
    """The history of each view whose file git tracks. A symlink has that of its target.

    The views that are `traced` are followed back to their files' creation. With `fetch`, a shallow
    or partial clone gets the rest of its history first.
    """
    by_file = defaultdict(list)
    for view in dict.fromkeys(views):
        by_file[view.file].append(view)
    histories: Histories = {}
    for root, files in checkouts(by_file).items():
        sought = {name: [v for file in same for v in by_file[file]] for name, same in files.items()}
        try:
            with closing(Repository(root)) as repository:
                histories.update(_Walk(repository, traced).histories(sought, fetch=fetch))
        except GitError as error:
            unknown = History(problem=str(error))
            histories.update((view, unknown) for same in sought.values() for view in same)
    return histories


def read_edits(
    files: Collection[Path], since: datetime
) -> Iterator[tuple[datetime, Version, Version]]:
    """Each later edit, move or deletion of a file like these: its time, and the two versions.

    Such a file has the suffix of one of them. It lies in the folder that holds them all, or beside
    that folder, as the last file of a section did. To move it out of the folder is to delete it.
    """
    suffixes = {file.suffix for file in files}
    for root, named in checkouts(files).items():
        folder = Path(posixpath.commonpath(list(map(posixpath.dirname, named))))
        around = folder.parent if folder.parent.name else folder  # but not the whole repository
        ignored = _ignored_commits(root)
        with suppress(GitError), closing(Repository(root)) as git:  # `read_history` reports that
            selection = ("--diff-filter=DMR", "HEAD", "--", around.as_posix())
            log = git.changes(*selection, thorough=True) if git.has_old_blobs else ()
            edits = (
                (change.time, change)
                for change in takewhile(lambda each: not each.time or each.time > since, log)
                if change.time and not change.commit.startswith(ignored)
                if Path(change.old_name).suffix in suffixes
                if around in (*Path(change.old_name).parents, *Path(change.name).parents)
            )
            for batch in batched(edits, MOST_OBJECTS // 2):
                blobs = git.objects(*{blob for _, c in batch for blob in (c.old, c.new) if blob})
                for time, change in batch:
                    within = around if change.name == change.old_name else folder
                    old = change.old if within in Path(change.old_name).parents else ""
                    new = change.new if within in Path(change.name).parents else ""
                    before = Version(root / change.old_name, blobs.get(old, b""))
                    yield time, before, Version(root / change.name, blobs.get(new, b""))


def _ignored_commits(root: Path) -> tuple[str, ...]:
    text = View(root / IGNORE_FILE).read().lower()
    return tuple(re.findall(r"(?m)^[ \t]*([0-9a-f]{7,64})\b", text))


class _Walk:
    """The walk through one repository."""

    def __init__(self, repository: Repository, traced: Collection[View]) -> None:
        self._git = repository
        self._traced = traced
        self._histories: Histories = {}
        self._checked_out: dict[str, Path] = {}  # by blob; reading a file is faster than asking git
        self._blobs: dict[str, bytes] = {}  # those of the changes at hand
        self._ignored = _ignored_commits(repository.root)

    def histories(self, sought: _Views, *, fetch: bool) -> Histories:
        """The history of each sought view whose file is in the last commit."""
        if not (tracked := self._git.tracked(sought, _covering_paths(sought))):
            return {}
        # Each view starts with this problem, and keeps it if the history ends before its commit.
        problem = self._fetch() if fetch else SHALLOW
        waiting = {name: sought[key] for key, (name, _) in tracked.items()}
        modified = self._git.modified(_covering_paths(waiting))
        for name, blob in tracked.values():
            for view in waiting[name]:
                self._histories[view] = history = History(problem=problem)
                if name in modified:
                    committed = self._git.objects(blob).get(blob)
                    now = view.file.read_bytes() if view.file.is_file() else None
                    history.has_versions, history.edited = True, _differs(view, committed, now)
                else:
                    self._checked_out[blob] = view.file
        start = "HEAD"
        while start:
            start = self._walk(start, waiting)
        return self._histories

    def _fetch(self) -> str:
        """Fetch the history, and give the problem of the views that still lack theirs."""
        try:
            self._git.fetch_history()
        except GitError as error:
            return f"the clone is shallow, and `fetch_history` could not fetch the rest: {error}"
        return "the clone is shallow, and `fetch_history` found no remote that has more"

    def _walk(self, start: str, waiting: _Views) -> str:
        """Date views from `start` back. If a file came from elsewhere, say where to start again."""
        paths = _covering_paths(waiting)
        starts = tuple(f"{path}/".removeprefix("./") for path in paths)
        log = self._git.changes(start, "--", *paths)
        log = (change for change in log if f"{change.name}/".startswith(starts) or not change.new)
        for commit, group in groupby(self._reading_ahead(log, waiting), lambda each: each.commit):
            changes, restart = list(group), ""
            adds_ours = any(not change.old and change.name in waiting for change in changes)
            if adds_ours and not all(change.new for change in changes):  # it may have moved it
                changes = list(self._git.changes("-1", commit, "--", thorough=True))
            ours = [(c, waiting.pop(c.name)) for c in changes if c.new and c.name in waiting]
            for change, views in ours:
                if unfinished := self._visit(change, views):
                    waiting.setdefault(change.old_name, []).extend(unfinished)
                    if not f"{change.old_name}/".startswith(starts):
                        restart = change.parents[0]
            # What needs proof matters only if it is newer than the rest of its page.
            if restart or all(view.needs_proof for views in waiting.values() for view in views):
                return restart
        return ""

    def _reading_ahead(self, changes: Iterable[Change], waiting: _Views) -> Iterator[Change]:
        """The same changes. Git gives the blobs of many at once in far less time."""
        for batch in batched(changes, MOST_OBJECTS // 2):
            edits = (c for c in batch if c.old and c.new and c.name in waiting)
            self._blobs = self._read({blob for edit in edits for blob in (edit.old, edit.new)})
            yield from batch

    def _read(self, blobs: set[str]) -> dict[str, bytes]:
        found = {b: self._checked_out[b].read_bytes() for b in blobs if b in self._checked_out}
        return found | self._git.objects(*blobs - found.keys()) if self._git.has_old_blobs else {}

    def _visit(self, change: Change, views: list[View]) -> list[View]:
        """Date the views that a change affects, and return those that must go further back."""
        commit, time, histories = change.commit, change.time, self._histories
        undated = [view for view in views if not histories[view].commit]
        for view in self._affected(change, undated) if change.old and undated else undated:
            history = histories[view]
            history.commit, history.changed, history.added = commit, time, not change.old
            history.problem = "" if time else f"commit {commit} has no valid date"
        for view in views:
            if change.old:
                histories[view].has_versions = True
            else:
                histories[view].created = time
        return [v for v in views if change.old and (v in self._traced or not histories[v].commit)]

    def _affected(self, change: Change, views: list[View]) -> list[View]:
        """The views in which a reader would see a change to an existing file."""
        old, new = change.old, change.new
        if self._ignored and len(change.parents) > 1:
            # Leave out the ignored edits that a merge brought, at either end of its branch.
            forward, backward = self._ignored_edits
            if new in (later := _chain(old, forward)):
                return []
            old, new = later[-1], _chain(new, backward)[-1]
        if old == new or change.commit.startswith(self._ignored):
            return []
        blobs = self._blobs if {old, new} <= self._blobs.keys() else self._read({old, new})
        return [view for view in views if _differs(view, blobs.get(old), blobs.get(new))]

    @cached_property
    def _ignored_edits(self) -> tuple[dict[str, str], dict[str, str]]:
        """Which blob each ignored commit turned into which, and the same the other way round."""
        selection = ("--no-walk", "--ignore-missing", "--diff-filter=MR", *self._ignored, "--")
        changes = (c for c in self._git.changes(*selection, thorough=True) if c.old != c.new)
        edits = [(c.old, c.new) for c in changes if c.commit.startswith(self._ignored)]
        return dict(edits), {new: old for old, new in edits}


def _differs(view: View, old: bytes | None, new: bytes | None) -> bool:
    """A version may be binary, or be missing as in a clone without blobs."""
    if old is None or new is None or b"\0" in old:
        return not view.needs_proof
    return view.differs(old, new)


def _chain(blob: str, edits: Mapping[str, str]) -> list[str]:
    """A blob, and those that one edit after another made of it."""
    chain = [blob]
    while (blob := edits.get(blob, blob)) not in chain:
        chain.append(blob)
    return chain


def _covering_paths(names: Collection[str]) -> set[str]:
    """A few paths that hold all the files, so that git can skip the commits outside them."""
    paths = set(names)
    while len(paths) > _MOST_PATHS:
        deepest = max(path.count("/") for path in paths)
        paths = {p.rpartition("/")[0] if p.count("/") == deepest else p for p in paths}
    return {path or "." for path in paths}
