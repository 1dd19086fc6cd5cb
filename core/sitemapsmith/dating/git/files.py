"""What git says of a site's files, which may lie in several repositories."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TypeAlias, TypeVar

from sitemapsmith.dating.git.edits import File, Files
from sitemapsmith.dating.git.repository import GitError, Repository, decoded
from sitemapsmith.dating.git.walk import IGNORE_FILE, History, Walk

log = logging.getLogger(__name__)

# A commit is sweeping if it dates this share of the pages, and at least this many.
_SWEEPING_SHARE = 0.25
_SWEEPING_PAGES = 5

_F = TypeVar("_F", bound=File)

Histories: TypeAlias = Mapping[File, History]


def read_history(
    files: Iterable[_F], *, traced: Iterable[Path] = (), fetch: bool = False
) -> dict[_F, History]:
    """The history of each file that git tracks. A symlink has that of the file it points to.

    A new name, mode or white space at the ends of lines is no change, and neither is a commit in
    `.git-blame-ignore-revs` or, for an excerpt, an edit outside it. Those of the files that are
    `traced` are followed back to their creation. With `fetch`, a shallow clone gets the rest of
    its history first.
    """
    histories: dict[File, History] = {}
    files, traced = dict.fromkeys(files), set(traced)
    for root, sought in _by_repository(files).items():
        try:
            with Repository(root) as repository:
                histories.update(Walk(repository, traced).histories(sought, fetch=fetch))
        except GitError as error:
            unknown = History(problem=str(error))
            histories.update((file, unknown) for same in sought.values() for file in same)
    return {file: histories[file] for file in files if file in histories}


def ignored(files: Iterable[Path]) -> set[Path]:
    """Those of the files that git ignores, as it does what a build generates."""
    found: set[Path] = set()
    for root, named in _by_repository(files).items():
        with suppress(GitError):
            # Without "./", a name that starts with a colon would be a pathspec's magic.
            names = b"\0".join(os.fsencode(f"./{name}") for name in named)
            output = Repository(root).run(
                "check-ignore", "--stdin", "-z", given=names, may_find_nothing=True
            )
            for name in decoded(output).split("\0"):
                found.update(map(Path, named.get(name.removeprefix("./"), ())))
    return found


def is_ignored(folder: Path) -> bool:
    """Whether git ignores a folder, as it does a build's output."""
    return bool(ignored([folder / "index.html"]))


def note_sweeping_commit(histories: Iterable[History], pages: int) -> None:
    """Name a commit that dates a large share of the pages, given the history that dates each."""
    # Ignoring the commit that added a file would change nothing.
    edits = Counter(history.commit for history in histories if not history.added)
    for commit, count in edits.most_common(1):
        if count >= max(_SWEEPING_PAGES, pages * _SWEEPING_SHARE):
            log.info(
                "one commit dates %d of the %d pages; if it changed nothing that readers see, "
                "add this line to %s: %s",
                count,
                pages,
                IGNORE_FILE,
                commit,
            )


def _by_repository(files: Iterable[File]) -> dict[Path, Files]:
    """The files that are in a checkout, by its root."""

    @cache
    def place(folder: str) -> tuple[Path, str] | None:
        """The root of a folder's checkout, and how the names of the folder's files start."""
        real = Path(os.path.realpath(folder))
        for root in (real, *real.parents):
            if (root / ".git").exists():  # a file, in a submodule or a worktree
                return root, "".join(f"{part}/" for part in real.relative_to(root).parts)
        return None

    repositories: dict[Path, Files] = defaultdict(dict)
    for file in dict.fromkeys(files):
        # On text, this takes a third of the time that it does on paths.
        is_link = os.path.islink(file)  # noqa: PTH114
        folder, name = os.path.split(os.path.realpath(file) if is_link else file)
        if found := place(folder):
            root, start = found
            repositories[root].setdefault(decoded(os.fsencode(start + name)), []).append(file)
    return repositories


def shallow_boundary_times(folder: Path) -> set[datetime]:
    """The author and committer times of the commits at which a shallow clone's history ends."""
    for root in _by_repository([folder / "index.html"]):
        with suppress(GitError, FileNotFoundError):  # a full clone has no such file
            git = Repository(root).run
            commits = root / os.fsdecode(git("rev-parse", "--git-path", "shallow").strip())
            arguments = ("rev-list", "--no-walk", "--stdin", "--encoding=UTF-8", "--format=%at %ct")
            times = re.findall(rb"\b\d{1,11}\b", git(*arguments, given=commits.read_bytes()))
            return {datetime.fromtimestamp(int(time), UTC) for time in times}
    return set()
