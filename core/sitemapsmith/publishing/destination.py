"""What a destination means: a folder for an index and shards, or one flat file."""

import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, NamedTuple, TypeAlias

from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import warn
from sitemapsmith.options.file_names import Names
from sitemapsmith.options.write import WriteSettings
from sitemapsmith.storage.stores import Folder, Store, refuse_link_loop, writing_to

Destination: TypeAlias = str | os.PathLike[str] | IO[bytes]

_FLAT_SUFFIXES = (".xml", ".xml.gz", ".txt", ".txt.gz")


class Target(NamedTuple):
    """A store, and the name of the one file to write in it if the destination is flat."""

    store: Store
    flat_name: str

    def has_file(self, names: Names) -> Callable[[Path], bool]:
        """A test for the paths of the set's files, including those that don't exist yet."""

        def is_in_set(path: Path) -> bool:
            real = Path(os.path.realpath(path))
            name = self.flat_name or real.name
            return (
                isinstance(self.store, Folder)
                and bool(self.flat_name or names.is_index(name) or names.parse_shard(name))
                and real == Path(os.path.realpath(self.store.path / name))
            )

        return is_in_set


def find_target(destination: Destination, settings: WriteSettings) -> Target:
    """Interpret a destination, and refuse settings that make no sense for it."""
    if destination == "-":
        destination = sys.stdout.buffer
    if not isinstance(destination, str | os.PathLike):
        needing_a_url = ("robots", "robots_file", "styled")
        _refuse(settings, needing_a_url, "needs a destination that has a URL, not a stream")
        return Target(Stream(destination), "sitemap.xml.gz" if settings.gzip else "sitemap.xml")

    text = os.fspath(destination)
    if not text:
        raise _invalid('the destination is empty; use "." for the current folder')
    flat_name = Path(text).name if text.endswith(_FLAT_SUFFIXES) else ""
    if flat_name and not flat_name.endswith(".gz"):
        _refuse(settings, ["gzip"], f"with one flat file needs the destination {flat_name}.gz")
    if flat_name.endswith((".txt", ".txt.gz")):
        _refuse(settings, ["styled"], "needs XML files, not a text sitemap")
    if not is_url(text):
        return Target(_folder(Path(text), flat_name), flat_name)

    from sitemapsmith.storage.bucket import Bucket

    prefix = text.removesuffix(flat_name)
    bucket = Bucket(
        prefix,
        flat_name,
        index_name=flat_name or settings.index_name,
        acl=settings.acl,
        cache_control=settings.cache_control,
        no_overlap=settings.no_overlap,
    )
    return Target(bucket, flat_name)


def warn_of_unused_options(store: Store, settings: WriteSettings, *, is_flat: bool) -> None:
    """Name each option that was set, but does nothing on this kind of destination."""
    unused: dict[str, str] = {}
    if is_flat:
        names = ("index_name", "shard_name", "max_shards", "jobs")
        unused |= dict.fromkeys(names, "on one flat file")
    if isinstance(store, Folder | Stream):
        unused |= dict.fromkeys(("acl", "cache_control", "no_overlap"), "outside a bucket")
    if isinstance(store, Stream):
        unused |= dict.fromkeys(("wait", "max_shrink", "public_url"), "on a stream")
    for name, where in unused.items():
        if name in settings.given and settings.given[name] != settings.options[name].default:
            warn("option-unused", f"`{name}` has no effect {where}")


def is_url(place: str | os.PathLike[str]) -> bool:
    """Whether a place is meant as a URL, also if `Path` has made its two slashes one."""
    return bool(re.search(r"://|^(s3|gs|az):[/\\]", os.fspath(place)))


def _folder(path: Path, flat_name: str) -> Folder:
    with writing_to(path):
        refuse_link_loop(path)
    if path.exists() and not (path.is_file() if flat_name else path.is_dir()):
        kind = "folder" if path.is_dir() else "file" if path.is_file() else "pipe or a device"
        raise _invalid(
            f"{path} is a {kind}; the destination is a folder, "
            'one file whose name ends in .xml, .xml.gz or .txt, or "-"'
        )
    return Folder(path.parent, flat_name) if flat_name else Folder(path)


def _refuse(settings: WriteSettings, names: Iterable[str], problem: str) -> None:
    for name in names:
        if getattr(settings, name):
            raise WriteSettings.options[name].error(problem)


def _invalid(problem: str) -> ConfigError:
    return ConfigError(problem, code="destination-invalid")


class Stream(Store):
    """An open file, which gets a flat sitemap once it is complete and so never half of one."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def __str__(self) -> str:
        return "the output"

    def begin_changes(self) -> None:
        """Signals stay as they are, since the stream's reader may never read on."""

    def put(self, staged: str, name: str) -> None:
        """Copy the file into the stream."""
        with writing_to(str(self)), Path(staged).open("rb") as file:
            shutil.copyfileobj(file, self._file)
            self._file.flush()
