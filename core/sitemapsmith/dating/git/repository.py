"""Asks git about one repository, with commands whose output no setting of the user's changes."""

import os
import re
import signal
import subprocess
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache, cached_property
from pathlib import Path
from typing import IO, Self

FETCH_SECONDS = 300

# Git answers many questions at once in less time. This many fit in the smallest pipe, so asking
# never waits for a git that is itself waiting for us to read.
QUESTIONS_AT_ONCE = 30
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


class GitError(Exception):
    """Git is missing, or refuses."""


class Repository:
    """The repository at `root`. Use it in a `with`, which ends the processes that it keeps."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._running: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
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
        return {commit: parents for commit, *parents in map(str.split, lines)}

    def contents(self, ids: Sequence[str]) -> Iterator[bytes | None]:
        """Stored objects, with None for one that is not here. Take all before asking again."""
        for start in range(0, len(ids), QUESTIONS_AT_ONCE):
            asked = ids[start : start + QUESTIONS_AT_ONCE]
            answers = self.ask(("cat-file", "--batch"), "\n".join([*asked, ""]).encode())
            for _ in asked:
                size = self.read_line(answers).split()[-1]  # which precedes the object
                yield answers.read(int(size) + 1)[:-1] if size.isdigit() else None

    def times(self, commits: Collection[str]) -> dict[str, datetime | None]:
        """Each commit's committer date, if it has one that can be read."""
        return dict(zip(commits, map(_time, self._headers(commits)), strict=True))

    def has_parent(self, commit: str) -> bool:
        """Whether a commit has a parent, even one that a shallow clone hides."""
        [header] = self._headers([commit])
        return b"\nparent " in header

    def ask(self, command: tuple[str, ...], question: bytes) -> IO[bytes]:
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

    def read_line(self, answers: IO[bytes]) -> bytes:
        """The next line of what `ask` gave."""
        if line := answers.readline():
            return line
        raise GitError(f"{self.root} lacks part of its history; clone it with no filter")

    def _headers(self, commits: Collection[str]) -> list[bytes]:
        return [(stored or b"").partition(b"\n\n")[0] for stored in self.contents(list(commits))]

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
