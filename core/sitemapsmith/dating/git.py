"""Asks git about a repository, with commands whose output no setting of the user's changes."""

import os
import re
import signal
import subprocess
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, time
from functools import cache, cached_property
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import IO, Any, NamedTuple

from sitemapsmith.masking import masked

FETCH_SECONDS = 300
MOST_FETCHED_OBJECTS = 50_000  # a clone that lacks more was made partial for its size
MOST_RENAMES = 20_000  # files that one commit both moves and edits
MOST_OBJECTS = 60  # their names fit in the smallest pipe, so asking for them never blocks

# A git hook's variables would point git at another repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# Reading makes no request, and does not take the index's lock from under the user.
_READING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none", "GIT_OPTIONAL_LOCKS": "0"}
_FETCHING = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never", "SSH_ASKPASS_REQUIRE": "never"}

_LOG = (
    *("--literal-pathspecs", "-c", "log.follow=false", "-c", "log.diffMerges=first-parent", "log"),
    *("-z", "--encoding=UTF-8", "--no-show-signature", "--no-color", "--no-abbrev"),
)
_CHANGES = ("--format=%H,%P,%cd", "--date=raw", "--raw", "--root", "-m", "--first-parent")
# A zone counts if a sitemap can hold it. Old tools wrote others, such as +051800.
_STAMP = re.compile(r"(\d+)(?: ([+-](?:(?:0\d|1[0-3])[0-5]\d|1400))$)?")


class GitError(Exception):
    """Git is missing, or refuses."""


class Change(NamedTuple):
    """A file that a commit added, edited, renamed or deleted."""

    commit: str
    parents: list[str]  # a shallow clone hides those of its oldest commits
    time: datetime | None  # the committer date, if it can be read
    name: str
    old_name: str
    old: str  # the blob before, which is empty if the file was added
    new: str  # and the blob after, which is empty if it was deleted


class Repository:
    """The repository at `root`. Close it once you have read objects from it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._reader: subprocess.Popen[bytes] | None = None

    def close(self) -> None:
        """End the process that reads objects."""
        if self._reader:
            self._reader.communicate()

    def run(self, *arguments: str, given: bytes = b"") -> str:
        """A command's output."""
        with self._start(*arguments, stderr=PIPE) as process:
            output, errors = process.communicate(given)
        if process.returncode:
            raise GitError(f"git cannot read {self.root}: {_one_line(errors)}")
        return os.fsdecode(output)

    def tracked(self, names: Container[str], paths: Iterable[str]) -> dict[str, tuple[str, str]]:
        """For each of the names under `paths` in the last commit, git's spelling and its blob."""
        if not self.run("rev-parse", "--revs-only", "HEAD"):  # nothing is committed yet
            return {}
        paths = (path if path.isascii() else "." for path in paths)  # git may spell it another way
        listing = self.run("--literal-pathspecs", "ls-tree", "-r", "-z", "HEAD", "--", *paths)
        tree = re.findall(r" (\w+)\t([^\0]+)\0", listing)
        return {key: (name, blob) for blob, name in tree if (key := _composed(name)) in names}

    def modified(self, paths: Iterable[str]) -> set[str]:
        """The names of the files under `paths` whose content differs from the last commit's."""
        status = ("--literal-pathspecs", "-c", "core.fileMode=false", "status", "--porcelain")
        output = self.run(*status, "-z", "-uno", "--no-renames", "--", *paths)
        return {line[3:] for line in output.split("\0")}

    def changes(self, *selection: str, thorough: bool = False) -> Iterator[Change]:
        """All that the commits changed which `git log` selects, each against its first parent.

        Only a `thorough` search, which is slow, finds that a file was both moved and edited.
        """
        renames = ("-M50%" if thorough and self.has_old_blobs else "-M100%", f"-l{MOST_RENAMES}")
        with self._start(*_LOG, *_CHANGES, "--full-diff", *renames, *selection) as process:
            assert process.stdout
            try:
                for field in (fields := _fields(process.stdout)):
                    if not field.startswith((":", "\n:")):
                        commit, parents, stamp = field.split(",")
                        header = commit, parents.split(), _time(stamp)
                        if not parents and self._has_hidden_parent(commit):
                            return  # a shallow clone ends here, and only seems to add every file
                        continue
                    _, _, old, new, status = field.split()
                    old_name = next(fields)
                    name = next(fields) if status.startswith("R") else old_name
                    old, new = "" if status == "A" else old, "" if status == "D" else new
                    yield Change(*header, name, old_name, old, new)
                if process.wait():
                    raise GitError(f"{self.root} lacks part of its history; clone it unfiltered")
            finally:
                process.kill()  # the rest of a long history may not be needed

    def objects(self, *names: str) -> dict[str, bytes]:
        """Up to `MOST_OBJECTS` blobs or commits by their names, less those that are not here."""
        # A process for each question would be far too slow.
        reader = self._reader = self._reader or self._start("cat-file", "--batch")
        assert reader.stdin and reader.stdout  # noqa: PT018
        with suppress(BrokenPipeError):  # if git has died, there is no answer
            os.write(reader.stdin.fileno(), "\n".join([*names, ""]).encode())
        objects = {}
        for name in names:
            if (size := reader.stdout.readline().strip().rpartition(b" ")[2]).isdigit():
                objects[name] = reader.stdout.read(int(size) + 1)[:-1]
        return objects

    @cached_property
    def has_old_blobs(self) -> bool:
        """Whether the files' earlier contents are here, which a partial clone leaves behind."""
        if not self._promisor:
            return True
        with self._start("rev-list", "--objects", "--quiet", "HEAD") as git:
            return git.wait() == 0  # it fails at the first object that is missing

    def fetch_history(self) -> None:
        """Fetch the commits that a shallow clone lacks, and the old blobs of a partial one."""
        if self.run("rev-parse", "--is-shallow-repository").strip() == "true":
            self._fetch("--unshallow")
        if self._promisor:
            missing = self.run("rev-list", "--objects", "--quiet", "--missing=print", "HEAD")
            if 0 < missing.count("?") <= MOST_FETCHED_OBJECTS:
                names = missing.replace("?", "").encode()
                self._fetch("--no-filter", "--stdin", "--", self._promisor, given=names)

    @cached_property
    def _promisor(self) -> str:
        """The remote that has what a partial clone left behind, or nothing for any other clone."""
        setting = r"(?m)^(?:remote\.(.+)\.promisor=|extensions\.partialclone=(.+))"
        found = re.search(setting, self.run("config", "--list"))
        return found[1] or found[2] if found else ""

    def _fetch(self, *arguments: str, given: bytes = b"") -> None:
        """Run `git fetch` with no prompt, and within a time limit."""
        command = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *arguments)
        # A session of its own leaves ssh no terminal to prompt on.
        with self._start(*command, variables=_FETCHING, stderr=PIPE, start_new_session=True) as git:
            try:
                _, errors = git.communicate(given, timeout=FETCH_SECONDS)
            except subprocess.TimeoutExpired:
                raise GitError(f"it took more than {FETCH_SECONDS} s") from None
            finally:
                # End its ssh or HTTP helper too, and gently, so that git removes its locks.
                if git.poll() is None and os.name == "posix":
                    os.killpg(git.pid, signal.SIGTERM)
                git.terminate()
        if git.returncode:
            raise GitError(_one_line(errors))

    def _has_hidden_parent(self, commit: str) -> bool:
        text = self.objects(commit).get(commit, b"")
        return b"\nparent " in text.partition(b"\n\n")[0]

    def _start(
        self, *arguments: str, variables: dict[str, str] = _READING, **options: Any
    ) -> subprocess.Popen[bytes]:
        inherited = {key: value for key, value in os.environ.items() if key not in _HOOK_VARIABLES}
        # CI hosts set GIT_ASKPASS to give their token. If it is empty, git opens no dialog.
        # Flushing each commit of a log would wake us as often.
        environment = {"GIT_ASKPASS": "", "GIT_FLUSH": "0"} | inherited | variables
        options = {"stdin": PIPE, "stdout": PIPE, "stderr": DEVNULL} | options
        try:
            return subprocess.Popen(["git", *arguments], cwd=self.root, env=environment, **options)
        except OSError:
            raise GitError(f"{self.root} is a git checkout; install git to read it") from None


def checkouts(files: Iterable[Path]) -> dict[Path, dict[str, list[Path]]]:
    """The files in each checkout, by their name there. Symlinks give several files one name."""

    def split(path: str) -> tuple[str, str]:
        """On text, this takes a third of the time that it does on paths."""
        is_direct = not (os.path.islink(path) or path.endswith(".."))  # noqa: PTH114
        return os.path.split(path if is_direct else os.path.realpath(path))

    @cache
    def place(folder: str) -> tuple[Path | None, str]:
        """The root of a folder's checkout, and how the names of the folder's files start."""
        if os.path.exists(f"{folder}/.git"):  # noqa: PTH110 (a file, in a submodule or worktree)
            return Path(folder).resolve(), ""
        parent, name = split(folder)
        root, start = place(parent) if name else (None, "")
        return root, f"{start}{name}/"

    found: dict[Path, dict[str, list[Path]]] = defaultdict(dict)
    for file in files:
        folder, name = split(str(file.absolute()))
        root, start = place(folder)
        if root:
            found[root].setdefault(_composed(start + name), []).append(file)
    return found


def root_of(folder: Path) -> Path | None:
    """The root of the checkout that holds a folder."""
    return next(iter(checkouts([folder / "index.html"])), None)


def ignored(files: Iterable[Path]) -> set[Path]:
    """Those of the files that git ignores, as it does what a build generates."""
    found: set[Path] = set()
    for root, named in checkouts(files).items():
        # Without "./", a name that starts with a colon would be a pathspec's magic.
        names = b"\0".join(os.fsencode(f"./{name}") for name in named)
        with suppress(GitError):  # which git also gives if it ignores none of them
            output = Repository(root).run("check-ignore", "--stdin", "-z", given=names)
            for name in output.split("\0"):
                found.update(named.get(_composed(name).removeprefix("./"), ()))
    return found


def commit_times(folder: Path, *, at_boundary: bool = False) -> set[datetime]:
    """The author and committer times of recent commits, or of those that end a shallow clone."""
    if root := root_of(folder):
        with suppress(GitError, FileNotFoundError):  # a full clone has no file of such commits
            git, selection, commits = Repository(root).run, "-1000", b"HEAD\n"
            if at_boundary:
                file = root / git("rev-parse", "--git-path", "shallow").strip()
                selection, commits = "--no-walk", file.read_bytes()
            output = git(*_LOG, selection, "--stdin", "--format=%at %ct", given=commits)
            return {datetime.fromtimestamp(int(t), UTC) for t in re.findall(r"\d+", output)}
    return set()


def _fields(output: IO[bytes]) -> Iterator[str]:
    """The texts that null bytes end, as soon as they arrive."""
    rest = b""
    while chunk := os.read(output.fileno(), 2**16):
        fields, is_ended, rest = (rest + chunk).rpartition(b"\0")
        yield from os.fsdecode(fields).split("\0") if is_ended else ()


def _time(stamp: str) -> datetime | None:
    if found := _STAMP.match(stamp):
        zone = time.fromisoformat(f"00:00{found[2] or 'Z'}").tzinfo
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(int(found[1]), zone)
    return None


def _composed(name: str) -> str:
    """A name in one spelling, since macOS and git may compose its accents differently."""
    return unicodedata.normalize("NFC", name)


def _one_line(errors: bytes) -> str:
    """Git's message. It may quote a remote's URL, which in CI holds a token."""
    message = " ".join(errors.decode(errors="replace").split())
    return masked(re.sub(r"(?<=://)[^/\s]*@", "", message))
