"""Tells an edit that a reader would see from one that only moves white space or a file."""

import hashlib
import io
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sitemapsmith.dating.git.diffs import FileChange
from sitemapsmith.dating.git.repository import Repository, decoded
from sitemapsmith.pages.excerpts import Excerpt

_MOST_TO_HASH = 1_000_000  # bytes; `git status` need not read a file, so it wins for a large one
_SHA1_DIGITS = 40

File: TypeAlias = Path | Excerpt
# Files, by the name that they have in one commit. Symlinks give several files one name.
Files: TypeAlias = dict[str, list[File]]


class Edit(NamedTuple):
    """What a commit did to a file, of which a page may show only an excerpt."""

    file: File
    change: FileChange


class Edits:
    """Judges the edits to `files`, which have these `blobs` in HEAD. Both are by name."""

    def __init__(self, repository: Repository, files: Files, blobs: Mapping[str, str]) -> None:
        self._repository = repository
        self._files = files
        self._blobs = blobs
        # Most files are byte for byte as committed. They need no `git status`, which goes through
        # the whole repository, and reading them is faster than having git unpack their blobs.
        self._intact = {name for name, blob in blobs.items() if _has_blob(files[name][0], blob)}
        self._checked_out = {blobs[name]: files[name][0] for name in self._intact}

    def uncommitted(self) -> set[str]:
        """The names of the files that have been edited since their last commit."""
        others = self._blobs.keys() - self._intact
        if not others:
            return set()
        # Git knows which of them differ only by a filter, such as that of LFS.
        status = self._repository.run(
            "-c", "core.fileMode=false", "status", "--porcelain", "-z", "-uno", "--no-renames"
        )
        names = list(others & {line[3:] for line in decoded(status).split("\0")})
        contents = self._repository.contents([self._blobs[name] for name in names])
        return {
            name
            for name, committed in zip(names, contents, strict=True)
            if not _same_text(committed, _read(self._files[name][0]))
        }

    def seen_by_readers(self, edits: Iterable[Edit]) -> set[Edit]:
        """The edits that a reader would see. Without the old blobs, any new content counts."""
        rewrites = [edit for edit in edits if edit.change.old_blob != edit.change.new_blob]
        if not (rewrites and self._repository.has_old_blobs):
            return set(rewrites)
        contents = self._contents([blob for _, c in rewrites for blob in (c.old_blob, c.new_blob)])
        seen = set()
        for edit in rewrites:
            old, new = next(contents), next(contents)
            if old and new and isinstance(edit.file, Excerpt):
                old, new = edit.file.of(old), edit.file.of(new)
            if not _same_text(old, new):
                seen.add(edit)
        return seen

    def _contents(self, blobs: Sequence[str]) -> Iterator[bytes | None]:
        stored = self._repository.contents([b for b in blobs if b not in self._checked_out])
        for blob in blobs:
            yield _read(self._checked_out[blob]) if blob in self._checked_out else next(stored)


def _has_blob(file: File, blob: str) -> bool:
    """Whether a small file is exactly that blob, whose ID is a hash of its size and content."""
    content = _read(file, most=_MOST_TO_HASH)
    if content is None:
        return False
    hashed = hashlib.sha1 if len(blob) == _SHA1_DIGITS else hashlib.sha256
    return hashed(b"blob %d\0%s" % (len(content), content)).hexdigest() == blob


def _read(file: File, *, most: float = math.inf) -> bytes | None:
    """A file's content, or None if it was deleted or has over `most` bytes."""
    try:
        with io.FileIO(file) as opened:
            size = os.fstat(opened.fileno()).st_size
            return opened.read(size) if size <= most else None
    except OSError:
        return None


def _same_text(old: bytes | None, new: bytes | None) -> bool:
    """Whether two contents differ at most in line ends, trailing space and final newlines."""
    if old is None or new is None or b"\0" in old:  # the last is how git tells a binary file
        return False
    old_lines, new_lines = old.rstrip().splitlines(), new.rstrip().splitlines()
    return len(old_lines) == len(new_lines) and all(
        a.rstrip() == b.rstrip() for a, b in zip(old_lines, new_lines, strict=True)
    )
