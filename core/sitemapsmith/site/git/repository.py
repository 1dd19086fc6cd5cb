"""Asks git about one repository, with commands whose output no setting of the user's changes."""

import os
import re
import signal
import subprocess
import unicodedata
from collections.abc import Collection, Container, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeAlias

FETCH_SECONDS = 300

# Git answers many questions at once in less time. This many fit in the smallest pipe, so asking
# never waits for a git that is itself waiting for us to read.
_QUESTIONS_AT_ONCE = 30
_END = b"end\n"
# The old blob, the new one, the old name of a renamed file or else a status, and the name.
_RAW_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0")
# A zone counts if a sitemap can hold it. Old tools wrote others, such as +051800.
_COMMIT_TIME = re.compile(rb"(?m)^committer .*> *(\d+)(?: ([+-](?:(?:0\d|1[0-3])[0-5]\d|1400))$)?")

# A git hook's variables would point git at another repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# Reading makes no request, and does not take the index's lock from under the user.
_READING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}

_Diff: TypeAlias = list[tuple[str, ...]]  # each change, as `_RAW_CHANGE` has it


class GitError(Exception):
    """Git is missing, or refuses."""


class FileChange(NamedTuple):
    """How a file differs between two commits."""

    is_added: bool
    old_name: str
    old_blob: str
    new_blob: str


class Repository:
    """The repository at `root`. Use it in a `with`, which ends the processes that it keeps."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._running: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._parents: dict[str, list[str]] = {}
        self._read_ahead: dict[tuple[str, str], _Diff] = {}  # by commit and parent
        self._environment = {k: v for k, v in os.environ.items() if k not in _HOOK_VARIABLES}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running.values():
            process.communicate()

    def run(self, *arguments: str, given: bytes = b"", may_find_nothing: bool = False) -> bytes:
        """A command's output. One that `may_find_nothing` says so by exiting with 1."""
        with self._start(*arguments, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate(given)
        if process.returncode not in ((0, 1) if may_find_nothing else (0,)):
            raise GitError(f"git cannot read {self.root}: {_one_line(errors)}")
        return output

    @cached_property
    def has_old_blobs(self) -> bool:
        """Whether the files' earlier contents are here, which a partial clone leaves behind."""
        marks = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        return not self.run("config", "--get-regexp", marks, may_find_nothing=True)

    def unshallow(self) -> None:
        """Fetch the rest of a shallow clone's history, with no prompt and within a time limit."""
        if self.run("rev-parse", "--is-shallow-repository").strip() != b"true":
            return
        with subprocess.Popen(
            ["git", "fetch", "--unshallow", "--quiet", "--no-tags", "--no-recurse-submodules"],
            cwd=self.root,
            env=self._environment | _NO_PROMPTS,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,  # which leaves ssh no terminal to prompt on
        ) as fetch:
            try:
                _, errors = fetch.communicate(timeout=FETCH_SECONDS)
            except subprocess.TimeoutExpired:
                raise GitError(f"it took more than {FETCH_SECONDS} s") from None
            finally:
                if fetch.poll() is None:
                    _end_with_helpers(fetch)
        if fetch.returncode:
            raise GitError(_one_line(errors))

    def commits(self, head: str) -> dict[str, list[str]]:
        """Each commit that leads to `head`, with its parents. Children come before parents."""
        lines = self.run("rev-list", "--topo-order", "--parents", head, "--").decode().splitlines()
        self._parents = {commit: parents for commit, *parents in map(str.split, lines)}
        return self._parents

    def changes(self, commit: str, parent: str, names: Container[str]) -> dict[str, FileChange]:
        """How those of the named files that differ from a parent's do so."""
        if (commit, parent) not in self._read_ahead:
            steps = list(islice(self._steps_from(commit, parent), _QUESTIONS_AT_ONCE))
            self._read_ahead.update(zip(steps, self._diffs(steps, alike=100), strict=True))
        found = self._read_ahead.pop((commit, parent))
        statuses = {status for *_, status, name in found if name in names or status == "D"}
        # A file may have been moved and edited at once. Detecting that is slow, and needs the
        # old contents.
        if statuses >= {"A", "D"} and self.has_old_blobs:
            [found] = self._diffs([(commit, parent)], alike=50)
        return {
            name: FileChange(status == "A", old_name or name, old_blob, new_blob)
            for old_blob, new_blob, old_name, status, name in found
            if name in names
        }

    def contents(self, *ids: str) -> list[bytes | None]:
        """Stored objects, with None for one that is not here."""
        objects = []
        for start in range(0, len(ids), _QUESTIONS_AT_ONCE):
            asked = ids[start : start + _QUESTIONS_AT_ONCE]
            answers = self._ask(("cat-file", "--batch"), "\n".join([*asked, ""]).encode())
            for _ in asked:
                size = self._read_line(answers).split()[-1]  # which precedes the object
                objects.append(answers.read(int(size) + 1)[:-1] if size.isdigit() else None)
        return objects

    def times(self, commits: Collection[str]) -> dict[str, datetime | None]:
        """Each commit's committer date, if it has one that can be read."""
        return dict(zip(commits, map(_time, self._headers(commits)), strict=True))

    def has_parent(self, commit: str) -> bool:
        """Whether a commit has a parent, even one that a shallow clone hides."""
        [header] = self._headers([commit])
        return b"\nparent " in header

    def _headers(self, commits: Collection[str]) -> list[bytes]:
        return [(stored or b"").partition(b"\n\n")[0] for stored in self.contents(*commits)]

    def _steps_from(self, commit: str, parent: str) -> Iterator[tuple[str, str]]:
        """A commit and its parent, then the first parents on from there, where most files go."""
        while (commit, parent) not in self._read_ahead:
            yield commit, parent
            if not self._parents.get(parent):
                return
            commit, parent = parent, self._parents[parent][0]

    def _diffs(self, steps: Sequence[tuple[str, str]], *, alike: int) -> list[_Diff]:
        """What changed from each parent to its commit. A rename is so many percent `alike`."""
        command = ("diff-tree", "-r", "-z", "--no-commit-id", f"-M{alike}%", "--stdin")
        questions = (f"{commit} {parent}\n".encode() + _END for commit, parent in steps)
        answers = self._ask(command, b"".join(questions))
        diffs = []
        for _ in steps:
            diff = b"\0"
            while not diff.endswith(b"\0" + _END):  # diff-tree echoes a line that names no commit
                diff += self._read_line(answers)
            diffs.append(_RAW_CHANGE.findall(decoded(diff)))
        return diffs

    def _start(self, *arguments: str, stderr: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                ["git", *arguments],
                cwd=self.root,
                env=self._environment | _READING,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
            )
        except OSError:
            raise GitError(f"{self.root} is a git checkout; install git to read it") from None

    def _ask(self, command: tuple[str, ...], question: bytes) -> IO[bytes]:
        """Ask a command that keeps running. A process for each question would be far too slow."""
        if command not in self._running:
            self._running[command] = self._start(*command)
        process = self._running[command]
        assert process.stdin is not None
        assert process.stdout is not None
        with suppress(BrokenPipeError):  # if git has died, the caller finds no answer
            process.stdin.write(question)
            process.stdin.flush()
        return process.stdout

    def _read_line(self, answers: IO[bytes]) -> bytes:
        if line := answers.readline():
            return line
        raise GitError(f"{self.root} lacks part of its history; clone it with no filter")


def decoded(raw: bytes) -> str:
    """Text with paths in it, whose accents macOS and git may compose differently."""
    return unicodedata.normalize("NFC", raw.decode(errors="surrogateescape"))


def _time(header: bytes) -> datetime | None:
    if found := _COMMIT_TIME.search(header):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(int(found[1]), _zone(found[2] or b"+0000"))
    return None


@cache
def _zone(offset: bytes) -> tzinfo | None:
    return datetime.strptime(offset.decode(), "%z").tzinfo


def _one_line(errors: bytes) -> str:
    return " ".join(errors.decode(errors="replace").split())


def _end_with_helpers(process: subprocess.Popen[bytes]) -> None:
    """End git and the ssh or HTTP helper that it started, gently, so that it removes its locks."""
    if os.name == "posix":
        os.killpg(process.pid, signal.SIGTERM)
    else:
        process.terminate()
