"""Byte streams whose start can be looked at, and that may be gzipped."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from isal import igzip, isal_zlib

from sitemapsmith.errors import FileError

_HEAD_BYTES = 4_096


class _Rewound(io.RawIOBase):
    """A stream with the bytes that were taken from its start put back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def unzipped(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """A stream's first bytes and all of it, unzipped if it is gzip: names often lie."""
    head, whole = _peek(stream)
    if head.startswith(b"\x1f\x8b"):
        return _peek(igzip.open(whole))  # type: ignore[no-untyped-call]
    return head, whole


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Name the file in the errors of reading and unzipping it."""
    try:
        yield
    except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        problem = f"the gzip data is cut short or damaged ({error})"
        raise FileError("file-unreadable", problem, name) from None
    except OSError as error:
        problem = f"cannot be read: {error.strerror or error}"
        raise FileError("file-unreadable", problem, name) from None


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    head = stream.read(_HEAD_BYTES)
    return head, io.BufferedReader(_Rewound(head, stream))
