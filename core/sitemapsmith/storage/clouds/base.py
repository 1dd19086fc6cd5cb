"""Any storage that fsspec knows, and what the three big clouds add to it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple, TypeAlias

from sitemapsmith.errors import PublishError, SitemapError
from sitemapsmith.storage.stores import temporary_folder

Info: TypeAlias = Mapping[str, Any]  # what fsspec says of a file


class UnsupportedError(Exception):
    """The storage lacks a feature. The text says how that showed."""


class Headers(NamedTuple):
    """How an object is served. `acl` is in the storage's own form, or None for its default."""

    content_type: str
    cache_control: str | None = None
    acl: Any = None


@contextmanager
def talking_to(place: str) -> Iterator[None]:
    """fsspec lets through the errors of each client library, which share no base class."""
    try:
        yield
    except SitemapError:
        raise
    except Exception as error:
        cause = str(getattr(error, "strerror", None) or error) or type(error).__name__
        problem = f"cannot write to {place}: {' '.join(cause.split())}"
        raise PublishError(problem, code="bucket-failed") from error


class Cloud:
    """A file system of fsspec's. As defined here it only holds files."""

    package: ClassVar[str] = ""  # the one that fsspec needs for it
    acls: ClassVar[Mapping[str, Any]] = {}  # by the names that the `acl` option takes

    def __init__(self, fs: Any) -> None:
        self.fs = fs

    def files(self, folder: str) -> list[Info]:
        """The files directly in a folder, which need not exist."""
        with suppress(FileNotFoundError):
            return [info for info in self.fs.ls(folder, detail=True) if info["type"] == "file"]
        return []

    def info(self, path: str) -> Info | None:
        """What is known of a file, if it exists."""
        with suppress(FileNotFoundError):
            info: Info = self.fs.info(path)
            return info if info["type"] == "file" else None
        return None

    def stamp(self, info: Info) -> str:
        """A text that changes whenever the file does."""
        return str(info.get("ETag") or info.get("etag") or self.fs.ukey(info["name"]))

    def modified(self, info: Info) -> datetime | None:
        """When the file was written, if that is known."""
        return None

    def md5(self, info: Info) -> str:
        """What may be the MD5 of the file's bytes, in hexadecimal, or ""."""
        return ""

    def cache_control(self, path: str) -> str | None:
        """A file's `Cache-Control`. `FileNotFoundError` tells that there is no file."""
        return None

    def acl(self, path: str) -> Any:
        """The ACL of a file that exists, unless it is private. `PermissionError` if unreadable."""
        return None

    def upload(self, source: str, path: str, headers: Headers) -> None:
        """Replace a file by a local one. `UnsupportedError` means that it takes no ACL."""
        self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)
        self.fs.put_file(source, path)

    def copy(self, source: str, path: str, headers: Headers) -> None:
        """Replace a file by another in the bucket. Not every kind of copy can set headers."""
        with temporary_folder() as folder:
            local = str(folder / "copy")
            self.fs.get_file(source, local)
            self.upload(local, path, headers)

    def version_and_age(self, path: str) -> tuple[str, float]:
        """A file's version as `write_if` takes it, and the seconds since it was written."""
        info, now = self.fs.info(path), datetime.now(UTC)
        age = now - (self.modified(info) or now)
        return str(info.get("generation") or self.stamp(info)), age.total_seconds()

    def write_if(self, path: str, data: bytes, version: str | None) -> bool:
        """Write only if the file is at `version`, or for None is absent. Say whether it was."""
        raise UnsupportedError("this kind of storage has no conditional writes")
