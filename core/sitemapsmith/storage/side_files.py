"""Files that we write beside the set: change lists, reports, rejects and the like."""

import io
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any, TypeAlias

from sitemapsmith.entry import PathName
from sitemapsmith.errors import ConfigError, PublishError
from sitemapsmith.storage import signals
from sitemapsmith.storage.stores import Folder, refuse_link_loop, writing_to

# Another file of the same run: its path, "-" for standard input, or a test for its path.
OtherFile: TypeAlias = PathName | Callable[[Path], bool] | None


@contextmanager
def side_file(
    path: PathName, named_by: str, start: bytes, others: Iterable[OtherFile] = ()
) -> Iterator[IO[bytes]]:
    """Write the file that the option `named_by` names, if `check_side_file` passes it."""
    check_side_file(path, named_by, start, others)
    with replacing(Path(path)) as file:
        yield file
        check_side_file(path, named_by, start)  # the run may have published a file of that name


def check_side_file(
    path: PathName, named_by: str, start: bytes, others: Iterable[OtherFile] = ()
) -> None:
    """Let an output replace only an earlier one, known by its `start`.

    Nor may it be one of the `others` that the run reads or writes, where "-" is standard input.
    """
    if "://" in os.fspath(path):  # as a path, it would become a folder with a password in its name
        raise ConfigError(f"`{named_by}` must be a local file", code="scheme-unsupported")
    if _is_special(Path(path)):
        return
    problem = ""
    if any(_is_same_file(path, other) for other in others if other):
        problem = "is a file that this run also reads or writes"
    elif Path(path).is_file():
        with Path(path).open("rb") as file:
            problem = "" if file.read(len(start)) in (b"", start) else "holds something else"
    if problem:
        message = f"`{named_by}` {path} {problem}; name a new file"
        raise ConfigError(message, code="output-taken")


def _is_same_file(path: PathName, other: PathName | Callable[[Path], bool]) -> bool:
    if callable(other):
        return other(Path(path))
    with suppress(OSError):
        return os.path.samestat(
            Path(path).stat(), os.fstat(0) if other == "-" else Path(other).stat()
        )
    return os.path.realpath(path) == os.path.realpath(other)


@contextmanager
def replacing(path: Path, wait: float = 0) -> Iterator[IO[bytes]]:
    """Write a file whole or not at all. It keeps its mode and owner, and a symlink is followed."""
    if _is_special(path):  # which must not be renamed over
        with io.BufferedWriter(_NamedFile(path, shown=path)) as file:
            yield file
        return
    folder = Folder(path.parent, path.name)
    with _entered(folder.claim(wait), path) as staging:
        with _staged(staging / "new", folder) as file:
            yield file
        folder.put(str(staging / "new"), path.name)
        folder.flush()


def replace_together(files: Mapping[Path, bytes | None]) -> None:
    """Replace files in order, once all are staged. None leaves a file as it is.

    Only the last file is locked, since a lock for each could exceed the limit on open files.
    What a killed run left beside any of them is removed.
    """
    folders = {path: Folder(path.parent, path.name) for path in files}
    to_stage = [path for path in files if files[path] or folders[path].has_leftovers()]
    if not to_stage:
        return
    *_, last = files
    with ExitStack() as stack:
        stack.enter_context(_entered(folders[last].claim(), last))
        ready = {}
        for path in to_stage:
            staging = stack.enter_context(_entered(folders[path].staging(), path))
            if data := files[path]:
                ready[path] = staging / "new"
                with _staged(ready[path], folders[path]) as file:
                    file.write(data)
        signals.hold()
        for path, staged in ready.items():
            folders[path].put(str(staged), path.name)
            folders[path].flush()


@contextmanager
def _entered(staging: AbstractContextManager[Path], path: Path) -> Iterator[Path]:
    """Enter the folder in which `path` is staged, and explain only the errors of doing so."""
    with ExitStack() as stack:
        with writing_to(path):
            refuse_link_loop(path)
            try:
                folder = stack.enter_context(staging)
            except PublishError:  # its advice is to wait, which seldom helps with these files
                problem = f"another run is writing {path}, or two options name it"
                raise PublishError(f"{problem}; give each its own file", code="busy") from None
        yield folder


@contextmanager
def _staged(path: Path, folder: Folder) -> Iterator[IO[bytes]]:
    """Write the file that will replace the one file of `folder`."""
    with io.BufferedWriter(_NamedFile(path, shown=folder)) as file:
        yield file
    with writing_to(folder):
        folder.flush(str(path))


class _NamedFile(io.FileIO):
    """A file whose write errors name it, and not the destination that the caller is writing."""

    def __init__(self, path: Path, shown: Path | Folder) -> None:
        self._shown = shown
        with writing_to(shown):
            super().__init__(path, "w")

    def write(self, data: Any, /) -> int:
        with writing_to(self._shown):
            return super().write(data)


def _is_special(path: Path) -> bool:
    """Whether it is a pipe, a device or a folder."""
    return path.exists() and not path.is_file()
