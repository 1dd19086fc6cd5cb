"""Which files each commit changed."""

import re
from collections.abc import Iterable, Iterator, KeysView, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from sitemapsmith.dating.git.repository import QUESTIONS_AT_ONCE, Repository, decoded

_END = b"end\n"
# The old blob, the new one, the old name of a renamed file or else a status, and the name.
_RAW_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0")


class FileChange(NamedTuple):
    """How a file differs between two commits."""

    is_added: bool
    old_name: str
    old_blob: str
    new_blob: str


class Diffs:
    """Reads diffs ahead of a walk, given each commit's `parents`, and keeps them until `forget`."""

    def __init__(self, repository: Repository, parents: Mapping[str, Sequence[str]]) -> None:
        self._repository = repository
        self._parents = parents
        self._known: dict[tuple[str, str], str] = {}  # raw diffs, by commit and parent

    def changes(self, commit: str, parent: str, names: KeysView[str]) -> dict[str, FileChange]:
        """How those of the named files that differ from a parent's do so."""
        if (commit, parent) not in self._known:
            steps = list(islice(self._steps_from(commit, parent), QUESTIONS_AT_ONCE))
            self._known.update(zip(steps, self._read(steps, alike=100), strict=True))
        diff = self._known[commit, parent]
        # A commit may change thousands of other files, such as icons, which are slow to parse.
        if names.isdisjoint(diff.split("\0")):
            return {}
        found = _RAW_CHANGE.findall(diff)
        statuses = {status for *_, status, name in found if name in names or status == "D"}
        # A file may have been moved and edited at once. Detecting that is slow, and needs the
        # old contents.
        if statuses >= {"A", "D"} and self._repository.has_old_blobs:
            [diff] = self._read([(commit, parent)], alike=50)
            found = _RAW_CHANGE.findall(diff)
        return {
            name: FileChange(status == "A", old_name or name, old_blob, new_blob)
            for old_blob, new_blob, old_name, status, name in found
            if name in names
        }

    def forget(self, commits: Iterable[str]) -> None:
        """Drop the diffs of commits that the walk has passed."""
        for commit in commits:
            for parent in self._parents[commit]:
                self._known.pop((commit, parent), None)

    def _steps_from(self, commit: str, parent: str) -> Iterator[tuple[str, str]]:
        """A commit and its parent, then the first parents on from there, where most files go."""
        while (commit, parent) not in self._known:
            yield commit, parent
            if not self._parents.get(parent):
                return
            commit, parent = parent, self._parents[parent][0]

    def _read(self, steps: Sequence[tuple[str, str]], *, alike: int) -> list[str]:
        """What changed from each parent to its commit. A rename is so many percent `alike`."""
        command = ("diff-tree", "-r", "-z", "--no-commit-id", f"-M{alike}%", "--stdin")
        questions = (f"{commit} {parent}\n".encode() + _END for commit, parent in steps)
        answers = self._repository.ask(command, b"".join(questions))
        diffs = []
        for _ in steps:
            diff = b"\0"
            while not diff.endswith(b"\0" + _END):  # diff-tree echoes a line that names no commit
                diff += self._repository.read_line(answers)
            diffs.append(decoded(diff))
        return diffs
