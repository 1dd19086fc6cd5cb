"""Text files, a piece at a time."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from sitemapsmith.errors import FileError

MAX_LINE = 8_000_000
_BLOCK = 65_536


def text_blocks(stream: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, str]]:
    """Blocks of whole lines, each with the number of its first line."""
    return whole_lines(text_pieces(stream, name, encoding), name)


def text_pieces(stream: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, str]]:
    """The text in pieces that end anywhere, each with the number of the line that it starts in."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    problem = f"the text is not {encoding.upper()}; pass `encoding`"
    problem += " (Excel saves cp1252 or utf-16)"
    line, more = 1, True
    while more:
        data = stream.read(_BLOCK)
        more = len(data) == _BLOCK
        try:
            # Files that were joined with `cat` have byte order marks in the middle too.
            text = decoder.decode(data, final=not more).replace("\ufeff", "")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise FileError("file-encoding", problem, name, line) from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise FileError("file-encoding", problem + ", or remove its NUL characters", name, line)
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
