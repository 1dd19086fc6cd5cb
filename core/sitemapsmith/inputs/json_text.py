"""Rows from JSON Lines, and from a JSON array of any length."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.inputs.objects import Objects, object_batches, unpack
from sitemapsmith.inputs.source import Batch, Remark, Row
from sitemapsmith.storage.streams import MAX_LINE

_DECODER = json.JSONDecoder()
_OPENING = re.compile(r"\s*\[\s*")
_COMMA = re.compile(r"\s*,\s*")


def line_batches(blocks: Iterator[tuple[int, str]], name: str) -> Iterator[Batch]:
    """A batch for each block of JSON Lines."""
    return (_Lines(f"{name}:", line, text) for line, text in blocks)


def array_batches(pieces: Iterator[str], name: str) -> Iterator[Batch]:
    """The items of a JSON array, by their number, since all may stand on one line."""
    return object_batches(f"{name}: item ", _array_items(pieces, name))


@dataclass(frozen=True)
class _Lines(Batch):
    """The lines are parsed when they are first asked for, which may be in another process."""

    first_line: int
    text: str

    def rows(self) -> Iterable[tuple[int, Row]]:
        return self._objects.rows()

    def columns(self) -> Sequence[Sequence[Any]] | None:
        return self._objects.columns()

    def remarks(self) -> Iterable[Remark]:
        return self._objects.remarks()

    @cached_property
    def _objects(self) -> Objects:
        numbered = enumerate(map(str.strip, self.text.split("\n")), self.first_line)
        lines = {number: line for number, line in numbered if line and line[0] != "#"}
        return Objects(self.place, list(lines), [unpack(_parse(line)) for line in lines.values()])


def _parse(line: str) -> object:
    try:
        item, end = _DECODER.raw_decode(line)  # `loads` would look for blanks again
        return item if end == len(line) else json.loads(line)
    except (ValueError, RecursionError) as error:
        problem = f"the line is not JSON ({_cause(error)}); put one whole object on each line"
        return EntryError("row-invalid", problem)


def _array_items(pieces: Iterator[str], name: str) -> Iterator[object]:
    """Parse the items that each piece completes, and hold only the text after them.

    This is not left to ijson, which refuses the NaN that Python writes for a missing value.
    """
    text, line, before_item = "", 1, _OPENING
    for piece in pieces:
        text, at, problem = text + piece, 0, ""
        try:
            while start := before_item.match(text, at):
                item, at = _DECODER.raw_decode(text, start.end())
                before_item = _COMMA
                yield item
        except (ValueError, RecursionError) as error:  # the item may go on in the next piece
            problem = _cause(error)
            problem_line = line + text.count("\n", 0, getattr(error, "pos", at))
        text, line = text[at:], line + text.count("\n", 0, at)
        if len(text) > MAX_LINE:
            problem = f"an item is malformed, or has over {MAX_LINE:,} characters"
            raise FileError("json-malformed", problem, name, line)
    if "".join(text.split()) != ("]" if before_item is _COMMA else "[]"):
        if not problem:
            problem = "expected a comma, or a bracket that ends the text"
            problem_line = line + text.count("\n", 0, len(text) - len(text.lstrip("] \t\n")))
        problem = f"the JSON array is malformed or cut short ({problem}); export it again"
        raise FileError("json-malformed", problem, name, problem_line)


def _cause(error: Exception) -> str:
    return error.msg if isinstance(error, json.JSONDecodeError) else "too deep or too long"
