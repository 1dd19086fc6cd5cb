"""Finds the commit that last changed each view, in one walk back through a repository.

The walk follows first parents, so a change is dated by the commit or the merge that brought it to
the branch that is being built.
"""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from sitemapsmith.dating.git import BATCH_SIZE, Change, Commit, GitError, Repository, checkouts
from sitemapsmith.messages import warn
from sitemapsmith.options.site import is_ci
from sitemapsmith.pages.page import View

log = logging.getLogger(__name__)

_IGNORE_FILE = ".git-blame-ignore-revs"
_SHALLOW = "the clone is shallow; run git fetch --unshallow, or turn on `fetch_history`"
_MOST_PATHS = 20  # git compares each changed name with every path that limits its log

# A commit is sweeping if it dates this share of the pages, and at least this many.
_SWEEPING_SHARE = 0.25
_SWEEPING_PAGES = 5

# Views by the name that their file has in one commit.
_Views: TypeAlias = dict[str, list[View]]
_Step: TypeAlias = tuple[Commit, Change]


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


Histories: TypeAlias = Mapping[View, History]


def read_history(
    views: Iterable[View], *, traced: Collection[View] = (), fetch: bool = False
) -> dict[View, History]:
    """The history of each view whose file git tracks. A symlink has that of its target.

    The views that are `traced` are followed back to their files' creation. With `fetch`, a shallow
    clone gets the rest of its history first.
    """
    by_file = defaultdict(list)
    for view in dict.fromkeys(views):
        by_file[view.file].append(view)
    histories: dict[View, History] = {}
    for root, files in checkouts(by_file).items():
        sought = {name: [v for file in same for v in by_file[file]] for name, same in files.items()}
        try:
            with Repository(root) as repository:
                histories.update(_Walk(repository, traced).histories(sought, fetch=fetch))
        except GitError as error:
            unknown = History(problem=str(error))
            histories.update((view, unknown) for same in sought.values() for view in same)
    return histories


def report_problem(problem: str, message: str) -> None:
    """Log a message about a history's `problem`.

    Outside CI a shallow clone is no fault, and must not fail a contributor's strict build.
    """
    if problem == _SHALLOW and not is_ci():
        log.info("%s", message)
    else:
        warn("history-missing", message)


def note_sweeping_commit(histories: Iterable[History], pages: int) -> None:
    """Name a commit that dates a large share of the pages, given the history that dates each."""
    # Ignoring the commit that added a file would change nothing.
    edits = Counter(history.commit for history in histories if not history.added)
    for commit, count in edits.most_common(1):
        if count >= max(_SWEEPING_PAGES, pages * _SWEEPING_SHARE):
            log.info(
                f"one commit dates {count} of the {pages} pages; if it changed nothing that "
                f"readers see, add this line to {_IGNORE_FILE}: {commit}"
            )


class _Walk:
    """The walk through one repository."""

    def __init__(self, repository: Repository, traced: Collection[View]) -> None:
        self._git = repository
        self._traced = traced
        self._histories: dict[View, History] = {}
        # Reading a file is faster than having git unpack the same blob.
        self._checked_out: dict[str, Path] = {}
        self._read_ahead: dict[str, bytes | None] = {}

    def histories(self, sought: _Views, *, fetch: bool) -> dict[View, History]:
        """The history of each sought view whose file is in the last commit."""
        tracked = self._git.tracked(sought)
        # Each view starts with this problem, and keeps it if the history ends before its commit.
        problem = self._fetch() if fetch and tracked else _SHALLOW
        waiting = {name: sought[key] for key, (name, _) in tracked.items()}
        modified = self._git.modified(_covering_paths(waiting)) if waiting else set()
        for name, blob in tracked.values():
            file = waiting[name][0].file
            versions = (self._content(blob), _read(file)) if name in modified else None
            if versions is None:
                self._checked_out[blob] = file
            for view in waiting[name]:
                edited = versions is not None and _differs(view, *versions)
                self._histories[view] = History(
                    edited=edited, has_versions=versions is not None, problem=problem
                )
        walks = {"HEAD": waiting} if waiting else {}
        while walks:
            self._walk(*walks.popitem(), walks)
        return self._histories

    def _fetch(self) -> str:
        """Fetch the history, and give the problem of the views that still lack theirs."""
        try:
            self._git.unshallow()
        except GitError as error:
            return f"the clone is shallow, and `fetch_history` could not fetch the rest: {error}"
        return "the clone is shallow, and `fetch_history` found no remote that has more"

    def _walk(self, start: str, waiting: _Views, walks: dict[str, _Views]) -> None:
        """Date views from `start` back. Those whose files came from elsewhere go into `walks`."""
        paths = _covering_paths(waiting)
        for commit, change in self._reading_ahead(self._git.changes(start, paths), waiting):
            views = waiting.pop(change.name, None) if change.new else None
            if views is None:
                continue
            if commit.parents and not change.old:
                change = self._git.renames(commit).get(change.name, change)
            views = self._visit(commit, change, views)
            if views and _is_within(change.old_name, paths):
                waiting.setdefault(change.old_name, []).extend(views)
            elif views:
                further = walks.setdefault(commit.parents[0], {})
                further.setdefault(change.old_name, []).extend(views)
            if not waiting:
                return

    def _reading_ahead(self, changes: Iterator[_Step], waiting: _Views) -> Iterator[_Step]:
        """The same changes, whose old blobs are read in batches."""
        while batch := list(islice(changes, BATCH_SIZE)):
            olds = [change.old for _, change in batch if change.old and change.name in waiting]
            self._read_ahead = self._git.contents(olds)
            yield from batch

    def _content(self, blob: str) -> bytes | None:
        if file := self._checked_out.get(blob):
            return _read(file)
        return self._read_ahead.get(blob) or self._git.contents([blob])[blob]

    def _visit(self, commit: Commit, change: Change, views: list[View]) -> list[View]:
        """Date the views that a change affects, and return those that must go further back."""
        undated = [view for view in views if not self._histories[view].commit]
        for view in self._affected(commit, change, undated) if change.old else undated:
            history = self._histories[view]
            history.commit, history.changed, history.added = commit.id, commit.time, not change.old
            history.problem = "" if history.changed else f"commit {commit.id} has no valid date"
        for view in views:
            if change.old:
                self._histories[view].has_versions = True
            else:
                self._histories[view].created = commit.time
        unfinished = (v for v in views if v in self._traced or not self._histories[v].commit)
        return list(unfinished) if change.old else []

    def _affected(self, commit: Commit, change: Change, views: list[View]) -> list[View]:
        """The views in which a reader would see a change to an existing file."""
        old, new = change.old, change.new
        if not views or commit.id in self._ignored:
            return []
        if len(commit.parents) > 1:  # leave out the ignored edits that a merge brought
            forward, backward = self._ignored_edits
            if new in (later := _chain(old, forward)):
                return []
            old, new = later[-1], _chain(new, backward)[-1]
        if old == new:
            return []
        before, after = self._content(old), self._content(new)
        return [view for view in views if _differs(view, before, after)]

    @cached_property
    def _ignored(self) -> dict[str, Commit]:
        text = (_read(self._git.root / _IGNORE_FILE) or b"").decode("utf-8-sig", "replace")
        names = re.findall(r"(?m)^[ \t]*([0-9a-f]{7,64})\b", text.lower())
        return {commit.id: commit for commit in self._git.commits(names)}

    @cached_property
    def _ignored_edits(self) -> tuple[dict[str, str], dict[str, str]]:
        """Which blob each ignored commit turned into which, and the same the other way round."""
        edits = [
            (change.old, change.new)
            for commit in self._ignored.values()
            for change in (self._git.diff(commit) if commit.parents else ())
            if change.old and change.new and change.old != change.new
        ]
        return dict(edits), {new: old for old, new in edits}


def _differs(view: View, old: bytes | None, new: bytes | None) -> bool:
    """Any change counts if a version is missing, as in a clone without blobs, or is binary."""
    return old is None or new is None or b"\0" in old or view.differs(old, new)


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


def _is_within(name: str, paths: Collection[str]) -> bool:
    return name in paths or "." in paths or any(name.startswith(f"{path}/") for path in paths)


def _read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except OSError:  # it was deleted
        return None
