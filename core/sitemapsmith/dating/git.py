"""Asks git about a repository, with commands whose output no setting of the user's changes."""

import os
import re
import signal
import subprocess
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache, cached_property
from pathlib import Path
from typing import IO, NamedTuple, Self

from sitemapsmith.masking import masked

FETCH_SECONDS = 300
MOST_RENAMES = 20_000  # files that one commit both moves and edits

# A git hook's variables would point git at another repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# Reading makes no request, and does not take the index's lock from under the user.
_READING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}

_LOG = (
    *("--literal-pathspecs", "-c", "log.follow=false", "-c", "log.diffMerges=first-parent", "log"),
    *("-z", "--format=%H,%P,%cd", "--date=raw", "--encoding=UTF-8", "--no-show-signature"),
    *("--no-color", "--no-abbrev", "--no-renames", "--root"),
)
# A zone counts if a sitemap can hold it. Old tools wrote others, such as +051800.
_STAMP = re.compile(r"(\d+)(?: ([+-](?:(?:0\d|1[0-3])[0-5]\d|1400))$)?")
# The old blob, the new one, the old name if the file was renamed, and the name.
_RAW_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) (?:R\d+\0([^\0]+)|\w)\0([^\0]+)\0")
# Git answers many questions at once in less time. This many fit in the smallest pipe, so asking
# never waits for a git that is itself waiting for us to read.
BATCH_SIZE = 30
_END = b"end\n"


class GitError(Exception):
    """Git is missing, or refuses."""


class Commit(NamedTuple):
    """A commit. A shallow clone hides the parents of its oldest ones."""

    id: str
    parents: list[str]
    stamp: str  # its committer date, in seconds and with a zone

    @property
    def time(self) -> datetime | None:
        """Its committer date, if that can be read."""
        if found := _STAMP.match(self.stamp):
            zone = time.fromisoformat(f"00:00{found[2] or 'Z'}").tzinfo
            with suppress(ValueError, OverflowError, OSError):
                return datetime.fromtimestamp(int(found[1]), zone)
        return None


class Change(NamedTuple):
    """A file's blobs before and after a commit. One is empty if the file did not exist."""

    name: str
    old_name: str
    old: str
    new: str


class Repository:
    """The repository at `root`. Use it in a `with`, which ends the processes that it keeps."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._running: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._environment = {k: v for k, v in os.environ.items() if k not in _HOOK_VARIABLES}
        self._renames: dict[str, dict[str, Change]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running.values():
            process.communicate()

    def run(self, *arguments: str, given: bytes = b"", may_find_nothing: bool = False) -> str:
        """A command's output. One that `may_find_nothing` says so by exiting with 1."""
        with self._start(*arguments, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate(given)
        if process.returncode not in ((0, 1) if may_find_nothing else (0,)):
            raise GitError(f"git cannot read {self.root}: {_one_line(errors)}")
        return os.fsdecode(output)

    def tracked(self, names: Container[str]) -> dict[str, tuple[str, str]]:
        """For each of the names that the last commit has, git's own spelling of it and its blob."""
        if not self.run("rev-parse", "--revs-only", "HEAD"):  # nothing is committed yet
            return {}
        tree = re.findall(r" (\w+)\t([^\0]+)\0", self.run("ls-tree", "-r", "-z", "HEAD"))
        return {key: (name, blob) for blob, name in tree if (key := _composed(name)) in names}

    def modified(self, paths: Iterable[str]) -> set[str]:
        """The names of the files under `paths` whose content differs from the last commit's."""
        settings = ("--literal-pathspecs", "-c", "core.fileMode=false")
        output = self.run(
            *settings, "status", "--porcelain", "-z", "-uno", "--no-renames", "--", *paths
        )
        return {line[3:] for line in output.split("\0")}

    def changes(self, start: str, paths: Iterable[str]) -> Iterator[tuple[Commit, Change]]:
        """The changes under `paths`, from `start` back along first parents, without renames."""
        with self._start(*_LOG, "--raw", "--first-parent", "-m", start, "--", *paths) as process:
            try:
                assert process.stdout is not None
                fields, commit = _fields(process.stdout), Commit("", [], "")
                for field in fields:
                    if field.startswith((":", "\n:")):
                        _, _, old, new, _ = field.split()
                        name = next(fields)
                        yield commit, Change(name, name, _blob(old), _blob(new))
                    elif self._is_cut_off(commit := _commit(field)):
                        return  # this commit only seems to add every file
                if process.wait():
                    raise self._incomplete()
            finally:
                process.kill()  # the rest of a long history may not be needed

    def commits(self, names: Sequence[str]) -> list[Commit]:
        """Those of the named commits that exist."""
        if not names:
            return []
        command = (*_LOG, "--no-walk", "--ignore-missing", "--stdin")
        output = self.run(*command, given="\n".join([*names, ""]).encode())
        found = map(_commit, output.split("\0")[:-1])
        return [commit for commit in found if commit.id.startswith(tuple(names))]

    def diff(self, commit: Commit) -> list[Change]:
        """All that a commit changed in its first parent, with renames."""
        # Finding a file that was also edited needs the old contents.
        alike = "-M50%" if self._has_old_blobs else "-M100%"
        command = ("diff-tree", "-r", "-z", "--no-commit-id", alike, f"-l{MOST_RENAMES}", "--stdin")
        answers = self._ask(command, f"{commit.id} {commit.parents[0]}\n".encode() + _END)
        diff = b"\0"
        while not diff.endswith(b"\0" + _END):  # diff-tree echoes a line that names no commit
            diff += self._read_line(answers)
        return [
            Change(name, old_name or name, _blob(old), _blob(new))
            for old, new, old_name, name in _RAW_CHANGE.findall(os.fsdecode(diff))
        ]

    def renames(self, commit: Commit) -> dict[str, Change]:
        """The files that a commit renamed, by their new names."""
        if commit.id not in self._renames:
            moves = {c.name: c for c in self.diff(commit) if c.old_name != c.name}
            self._renames[commit.id] = moves
        return self._renames[commit.id]

    def contents(self, blobs: Sequence[str]) -> dict[str, bytes | None]:
        """Up to `BATCH_SIZE` blobs, with None for each that is not here."""
        return self._stored(blobs) if blobs and self._has_old_blobs else dict.fromkeys(blobs)

    def _is_cut_off(self, commit: Commit) -> bool:
        """Whether a commit has a parent that a shallow clone hides."""
        header = b"" if commit.parents else self._stored([commit.id])[commit.id] or b""
        return b"\nparent " in header.partition(b"\n\n")[0]

    def unshallow(self) -> None:
        """Fetch the rest of a shallow clone's history, with no prompt and within a time limit."""
        if self.run("rev-parse", "--is-shallow-repository").strip() != "true":
            return
        with subprocess.Popen(
            ["git", "fetch", "--unshallow", "--quiet", "--no-tags", "--no-recurse-submodules"],
            cwd=self.root,
            # CI hosts set GIT_ASKPASS to give their token. If it is empty, git opens no dialog.
            env={"GIT_ASKPASS": ""} | self._environment | _NO_PROMPTS,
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

    @cached_property
    def _has_old_blobs(self) -> bool:
        """Whether the files' earlier contents are here, which a partial clone leaves behind."""
        marks = r"^(remote\..*\.promisor|extensions\.partialclone)$"
        return not self.run("config", "--get-regexp", marks, may_find_nothing=True)

    def _stored(self, names: Sequence[str]) -> dict[str, bytes | None]:
        answers = self._ask(("cat-file", "--batch"), "\n".join([*names, ""]).encode())
        objects = {}
        for name in names:
            size = self._read_line(answers).split()[-1]  # which precedes the object
            objects[name] = answers.read(int(size) + 1)[:-1] if size.isdigit() else None
        return objects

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
        raise self._incomplete()

    def _incomplete(self) -> GitError:
        return GitError(f"{self.root} lacks part of its history; clone it with no filter")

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


def checkouts(files: Iterable[Path]) -> dict[Path, dict[str, list[Path]]]:
    """The files that are in a checkout, by its root and by their name in it.

    Symlinks give several files one name.
    """

    @cache
    def place(folder: str) -> tuple[Path, str] | None:
        """The root of a folder's checkout, and how the names of the folder's files start."""
        real = Path(os.path.realpath(folder))
        for root in (real, *real.parents):
            if (root / ".git").exists():  # a file, in a submodule or a worktree
                return root, "".join(f"{part}/" for part in real.relative_to(root).parts)
        return None

    found: dict[Path, dict[str, list[Path]]] = defaultdict(dict)
    for file in files:
        # On text, this takes a third of the time that it does on paths.
        is_link = os.path.islink(file)  # noqa: PTH114
        folder, name = os.path.split(os.path.realpath(file) if is_link else file)
        if checkout := place(folder):
            root, start = checkout
            found[root].setdefault(_composed(start + name), []).append(file)
    return found


def ignored(files: Iterable[Path]) -> set[Path]:
    """Those of the files that git ignores, as it does what a build generates."""
    found: set[Path] = set()
    for root, named in checkouts(files).items():
        with suppress(GitError):
            # Without "./", a name that starts with a colon would be a pathspec's magic.
            names = b"\0".join(os.fsencode(f"./{name}") for name in named)
            command = ("check-ignore", "--stdin", "-z")
            output = Repository(root).run(*command, given=names, may_find_nothing=True)
            for name in output.split("\0"):
                found.update(named.get(_composed(name).removeprefix("./"), ()))
    return found


def is_ignored(folder: Path) -> bool:
    """Whether git ignores a folder, as it does a build's output."""
    return bool(ignored([folder / "index.html"]))


def shallow_boundary_times(folder: Path) -> set[datetime]:
    """The author and committer times of the commits at which a shallow clone's history ends."""
    for root in checkouts([folder / "index.html"]):
        with suppress(GitError, FileNotFoundError):  # a full clone has no such file
            git = Repository(root).run
            commits = (root / git("rev-parse", "--git-path", "shallow").strip()).read_bytes()
            output = git(*_LOG, "--no-walk", "--stdin", "--format=%at %ct", given=commits)
            return {datetime.fromtimestamp(int(t), UTC) for t in re.findall(r"\d+", output)}
    return set()


def _fields(output: IO[bytes]) -> Iterator[str]:
    """The texts that null bytes end, as soon as they arrive."""
    rest = b""
    while chunk := os.read(output.fileno(), 2**16):
        *fields, rest = (rest + chunk).split(b"\0")
        yield from map(os.fsdecode, fields)


def _commit(header: str) -> Commit:
    name, parents, stamp = header.split(",")
    return Commit(name, parents.split(), stamp)


def _blob(name: str) -> str:
    """Git names a missing blob with zeros."""
    return name if name.strip("0") else ""


def _composed(name: str) -> str:
    """A name in one spelling, since macOS and git may compose its accents differently."""
    return unicodedata.normalize("NFC", name)


def _one_line(errors: bytes) -> str:
    """Git's message. It may quote a remote's URL, which in CI holds a token."""
    return masked(
        re.sub(r"(?<=://)[^/\s]*@", "", " ".join(errors.decode(errors="replace").split()))
    )


def _end_with_helpers(process: subprocess.Popen[bytes]) -> None:
    """End git and the ssh or HTTP helper that it started, gently, so that it removes its locks."""
    if os.name == "posix":
        os.killpg(process.pid, signal.SIGTERM)
    else:
        process.terminate()
