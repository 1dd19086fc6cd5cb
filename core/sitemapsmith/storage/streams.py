"""Reads files a piece at a time: as bytes that may be gzipped, and as text."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import webencodings
from isal import igzip, isal_zlib

from sitemapsmith.errors import FileError

MAX_LINE = 8_000_000

_HEAD_BYTES = 4_096
_BLOCK = 131_072


class _Rewound(io.RawIOBase):
    """A stream with the bytes that were taken from its start put back."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head = io.BytesIO(head)
        self._rest: Any = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)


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


def text_blocks(stream: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines, each with the number of its first line."""
    return whole_lines(text_pieces(stream, name, encoding), name)


def text_pieces(stream: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, str]]:
    """The text in pieces that end anywhere, each with the number of the line that it starts in.

    A byte order mark overrules `encoding`.
    """
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    characters: Any = webencodings.IncrementalDecoder(fallback, errors="strict")
    decoder = io.IncrementalNewlineDecoder(characters, translate=True)
    line, more = 1, True
    while more:
        data = stream.read(_BLOCK)
        more = len(data) == _BLOCK
        try:
            text = decoder.decode(data, final=not more)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            problem = f"the text is not {encoding.upper()}; pass `encoding` (Excel saves cp1252)"
            raise FileError("file-encoding", problem, name, line) from None
        if "\ufeff" in text:  # files that were joined with `cat` have such marks in the middle
            text = text.replace("\ufeff", "")
        if b"\0" in data and "\0" in text:  # the bytes are much quicker to search
            line += text.count("\n", 0, text.index("\0"))
            problem = (
                f"the text is not {encoding.upper()}; pass `encoding` if it is UTF-16, "
                "or else save it as UTF-8 with no NUL characters"
            )
            raise FileError("file-encoding", problem, name, line)
        yield line, text
        line += text.count("\n")


def whole_lines(pieces: Iterator[tuple[int, str]], name: str) -> Iterator[tuple[int, str]]:
    """Move the line that a piece leaves unfinished to the next piece, if there is one."""
    line, text = next(pieces)
    for next_line, piece in pieces:
        end = text.rfind("\n") + 1
        if end:
            yield line, text[:end]
        elif len(text) > MAX_LINE:
            problem = f"the line has over {MAX_LINE:,} characters; put one entry on each line"
            raise FileError("file-unreadable", problem, name, line)
        line, text = next_line, text[end:] + piece
    if text:
        yield line, text


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    head = stream.read(_HEAD_BYTES)
    return head, io.BufferedReader(_Rewound(head, stream))
