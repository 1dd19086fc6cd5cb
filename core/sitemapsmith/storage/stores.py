"""Places that sitemaps are published in. A store moves files; the publisher decides which."""

import errno
import filecmp
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from stat import S_ISREG
from typing import IO, NamedTuple

from sitemapsmith.errors import PublishError
from sitemapsmith.storage import signals

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Description(NamedTuple):
    """A published file's stamp, as `Store.stamps` gives it, and when it was written."""

    stamp: str
    modified: datetime | None


class Store(ABC):
    """A place for published files. The defaults are those of a stream, which keeps no files."""

    @contextmanager
    def claim(self, wait: float = 0, *, must_lock: bool = False) -> Iterator[Path]:
        """Take the store for one run within `wait` seconds, and give a local folder to stage in.

        Some buckets cannot be locked. That is an error with `must_lock`, and otherwise a warning.
        """
        with temporary_folder() as folder:
            yield folder

    def stamps(self) -> dict[str, str]:
        """Each file's name, with a text that changes whenever the file does."""
        return {}

    def describe(self, name: str) -> Description | None:
        """What is known of one file, if it exists."""
        return None

    def open(self, name: str) -> AbstractContextManager[IO[bytes]]:
        """Read a published file."""
        raise FileNotFoundError(name)

    def open_staged(self, staged: str) -> AbstractContextManager[IO[bytes]]:
        """Read a staged file."""
        return Path(staged).open("rb")

    def start_of(self, name: str, size: int) -> bytes:
        """The first bytes of a published file."""
        with self.open(name) as file:
            return file.read(size)

    def has_copy(self, name: str, staged: str) -> bool:
        """Whether a published file is known to have the very bytes of a staged one."""
        return False

    def begin_changes(self) -> None:
        """Defer signals until publishing ends, so that none leaves half of a set."""
        signals.hold()

    @abstractmethod
    def put(self, staged: str, name: str) -> None:
        """Publish a staged file in one step."""

    def remove(self, name: str) -> None:
        """Delete a published file."""
        raise FileNotFoundError(name)

    def flush(self, staged: str | None = None) -> None:  # noqa: B027
        """Make a staged file survive a power cut. With no file, do that for the renames so far."""


class Folder(Store):
    """A local folder, or the one file in it that `key` names. One run at a time can claim it.

    If that one file is a symlink, its target is replaced, since the user named it. Any other
    symlink is replaced itself, so that a run never writes into one of the user's source files.
    """

    def __init__(self, path: Path, key: str = "") -> None:
        self.path = path
        self._key = key
        # The lock and the staged files go in `_home`, since a rename cannot cross file systems.
        self._home, self._real_name = path, key
        if key and (path / key).is_symlink():
            real = Path(os.path.realpath(path / key))
            self._home, self._real_name = real.parent, real.name
        self._lock = self._home / hidden_name(self._real_name, "lock")
        self._staging = self._home / hidden_name(self._real_name, "staging")

    def __str__(self) -> str:
        return str(self.path / self._key)

    @contextmanager
    def claim(self, wait: float = 0, *, must_lock: bool = False) -> Iterator[Path]:
        """Lock the folder, making it if need be, and stage inside it."""
        import filelock

        with self._made():
            lock = filelock.FileLock(self._lock, thread_local=False)  # which a kill releases
            try:
                lock.acquire(timeout=wait)
            except filelock.Timeout:
                raise busy(self) from None
            try:
                with self.staging() as folder:
                    yield folder
            finally:
                # Delete before releasing, or we might delete the next holder's. Windows refuses,
                # and there filelock deletes it.
                with suppress(OSError):
                    self._lock.unlink()
                lock.release()

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """An empty folder to stage in. The caller must hold a lock that keeps other runs out."""
        with self._made():
            shutil.rmtree(self._staging, ignore_errors=True)  # left by a killed run
            try:
                self._staging.mkdir()
                yield self._staging
            finally:
                shutil.rmtree(self._staging, ignore_errors=True)

    def has_leftovers(self) -> bool:
        """Whether a run was killed here, or is still going."""
        return self._lock.exists() or self._staging.exists()

    def stamps(self) -> dict[str, str]:
        """Sizes and modification times."""
        names = [path.name for path in self.path.iterdir()] if self.path.is_dir() else []
        ours = (name for name in names if name.endswith((".xml", ".gz", ".txt", ".css")))
        return {name: found.stamp for name in ours if (found := self.describe(name))}

    def describe(self, name: str) -> Description | None:
        """A link that leads nowhere, or in a circle, is no file."""
        with suppress(OSError):
            if S_ISREG((stat := (self.path / name).stat()).st_mode):
                modified = datetime.fromtimestamp(stat.st_mtime, UTC)
                return Description(f"{stat.st_size}-{stat.st_mtime_ns}", modified)
        return None

    def open(self, name: str) -> IO[bytes]:
        """Open the file."""
        return (self.path / name).open("rb")

    def has_copy(self, name: str, staged: str) -> bool:
        """Compare the bytes."""
        return filecmp.cmp(self.path / name, staged, shallow=False)

    def put(self, staged: str, name: str) -> None:
        """Rename the file into place, with the permissions and owner of the one it replaces."""
        target = self._home / self._real_name if name == self._key else self.path / name
        with writing_to(self.path / name):
            if target.parent != self._home:  # a rename cannot cross to another disk
                staged = str(shutil.copy(staged, self.path / hidden_name(name, "copy")))
                self.flush(staged)
            _copy_permissions(target, staged)
            Path(staged).replace(target)

    def remove(self, name: str) -> None:
        """Unlink the file."""
        (self.path / name).unlink(missing_ok=True)

    def flush(self, staged: str | None = None) -> None:
        """Call fsync on the file or the folder."""
        if staged:
            with Path(staged).open("r+b") as file:
                os.fsync(file.fileno())
        else:
            with suppress(OSError), ExitStack() as stack:  # Windows and some mounts cannot
                folder = os.open(self._home, os.O_RDONLY)
                stack.callback(os.close, folder)
                os.fsync(folder)

    @contextmanager
    def _made(self) -> Iterator[None]:
        """Make the folder, and remove it again if the run leaves it empty."""
        with ExitStack() as stack:
            for folder in (*reversed(self._home.parents), self._home):
                if not folder.is_dir():
                    refuse_link_loop(folder)
                    if os.path.lexists(folder) and not folder.is_dir():
                        raise NotADirectoryError(f"{folder} is a file, or a link to nothing")
                    folder.mkdir(exist_ok=True)
                    stack.callback(_remove_if_empty, folder)
            yield


def hidden_name(key: str, purpose: str) -> str:
    """The name of a run's own file, such as its lock."""
    return f".sitemapsmith-{key}.{purpose}" if key else f".sitemapsmith.{purpose}"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """An empty folder that is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix="sitemapsmith-") as folder:
        yield Path(folder)


def busy(place: object, remark: str = "") -> PublishError:
    """The error for a lock that another run holds."""
    problem = f"another run is writing {place}{remark}; wait for it to end, or pass `wait`"
    return PublishError(problem, code="busy")


def refuse_link_loop(path: Path) -> None:
    """Raise `OSError` if symlinks lead in a circle, where a rename would replace one of them."""
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()


@contextmanager
def writing_to(place: Store | Path | str) -> Iterator[None]:
    """Explain a full disk or a missing permission."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has seen enough, as `head` does
    except OSError as error:
        problem = f"cannot write to {place}: {error.strerror or error}"
        if error.errno in _DISK_FULL and isinstance(place, Store) and not isinstance(place, Folder):
            problem = (
                f"cannot write to {tempfile.gettempdir()}, where the files for {place} are staged: "
                f"{error.strerror}; set TMPDIR to a larger disk"
            )
        raise PublishError(problem, code="write-failed") from error


def _copy_permissions(old: Path, new: str) -> None:
    """Only root may give a file away, but any member of its group may keep that group."""
    with suppress(OSError):  # there is no old file, or this file system has no permissions
        stat = old.stat()
        for owner, group in (-1, stat.st_gid), (stat.st_uid, -1):
            with suppress(AttributeError, OSError):  # Windows has no chown
                os.chown(new, owner, group)
        Path(new).chmod(stat.st_mode & 0o777)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
