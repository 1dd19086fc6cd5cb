"""Tells an edit that a reader would see from one that only moves white space or a file."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sitemapsmith.site.excerpts import Excerpt
from sitemapsmith.site.git.diffs import FileChange
from sitemapsmith.site.git.repository import Repository, decoded

File: TypeAlias = Path | Excerpt
# Files, by the name that they have in one commit. Symlinks give several files one name.
Files: TypeAlias = dict[str, list[File]]


class Edit(NamedTuple):
    """What a commit did to a file, of which a page may show only an excerpt."""

    file: File
    change: FileChange


def seen_by_readers(repository: Repository, edits: Iterable[Edit]) -> set[Edit]:
    """Those of the edits that a reader would see. Without the old blobs, any new content is."""
    rewrites = [edit for edit in edits if edit.change.old_blob != edit.change.new_blob]
    if not (rewrites and repository.has_old_blobs):
        return set(rewrites)
    blobs = [blob for _, change in rewrites for blob in (change.old_blob, change.new_blob)]
    contents = repository.contents(blobs)
    seen = set()
    for edit in rewrites:
        old, new = next(contents), next(contents)
        if old and new and isinstance(edit.file, Excerpt):
            old, new = edit.file.of(old), edit.file.of(new)
        if not _same_text(old, new):
            seen.add(edit)
    return seen


def uncommitted(repository: Repository, blobs: Mapping[str, str], files: Files) -> set[str]:
    """The names of the files that have been edited since HEAD, where they have these `blobs`."""
    status = repository.run(
        "-c", "core.fileMode=false", "status", "--porcelain", "-z", "-uno", "--no-renames"
    )
    edited = blobs.keys() & (line[3:] for line in decoded(status).split("\0"))
    names = list(edited)
    contents = repository.contents([blobs[name] for name in names])
    for name, committed in zip(names, contents, strict=True):
        with suppress(OSError):  # it was deleted
            if _same_text(committed, Path(files[name][0]).read_bytes()):
                edited.remove(name)
    return edited


def _same_text(old: bytes | None, new: bytes | None) -> bool:
    """Whether two contents differ at most in line ends, trailing space and final newlines."""
    if old is None or new is None or b"\0" in old:  # the last is how git tells a binary file
        return False
    old_lines, new_lines = old.rstrip().splitlines(), new.rstrip().splitlines()
    return len(old_lines) == len(new_lines) and all(
        a.rstrip() == b.rstrip() for a, b in zip(old_lines, new_lines, strict=True)
    )
