"""Rows from JSON Lines, and from a JSON array of any length."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.inputs.objects import object_columns, object_rows
from sitemapsmith.inputs.source import Batch, Remark, Row, Rows, in_batches
from sitemapsmith.storage.text import MAX_LINE

_BLANKS = re.compile(r"\s*")
_DECODER = json.JSONDecoder()


def line_batches(blocks: Iterator[tuple[int, str]], name: str) -> Iterator[Batch]:
    """A batch for each block of JSON Lines."""
    said: frozenset[Remark] = frozenset()
    for line, text in blocks:
        # Read the first line alone, to name its ignored fields before the block. The block then
        # holds only entries, as a rule, and can be checked a column at a time.
        first = _Lines(f"{name}:", line, text.partition("\n")[0], said)
        if remarks := [row for _, row in first.rows() if isinstance(row, Remark)]:
            said = said.union(remarks)
            yield Rows(first.place, [(line, remark) for remark in remarks])
        yield _Lines(first.place, line, text, said)


@dataclass(frozen=True)
class _Lines(Batch):
    first_line: int
    text: str
    said: frozenset[Remark]

    def columns(self) -> Sequence[Sequence[Any]] | None:
        return object_columns([item for _, item in self._items], self.said)

    def rows(self) -> Iterator[tuple[int, Row]]:
        return object_rows(self._items, self.said)

    @cached_property
    def _items(self) -> list[tuple[int, object]]:
        lines = enumerate(map(str.strip, self.text.split("\n")), self.first_line)
        return [(number, _parse(line)) for number, line in lines if line and line[0] != "#"]


def array_batches(pieces: Iterator[str], name: str) -> Iterator[Batch]:
    """The items of a JSON array, by their number, since all may stand on one line."""
    return in_batches(f"{name}: item ", object_rows(enumerate(_Array(pieces, name), 1)))


def _parse(line: str) -> object:
    try:
        item, end = _DECODER.raw_decode(line)  # `loads` would look for blanks again
        return item if end == len(line) else json.loads(line)
    except (ValueError, RecursionError) as error:
        problem = f"the line is not JSON ({_cause(error)}); put one whole object on each line"
        return EntryError("row-invalid", problem)


def _cause(error: Exception) -> str:
    return error.msg if isinstance(error, json.JSONDecodeError) else "too deep or too long"


class _Array:
    """Parses an array one item at a time, and holds only the text that it has not parsed."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self._pieces = pieces
        self._name = name
        self._text = ""
        self._at = 0  # how much of the text is parsed
        self._line = 1  # of the text's start

    def __iter__(self) -> Iterator[object]:
        self._take("[")
        if self._peek() != "]":
            yield self._item()
        while self._take(",]") == ",":
            yield self._item()
        if self._peek():
            raise self._malformed("more text follows its end", self._at)

    def _peek(self) -> str:
        """Skip blanks, and give the next character, or "" at the end."""
        while True:
            if blanks := _BLANKS.match(self._text, self._at):
                self._at = blanks.end()
            if self._at < len(self._text) or not self._read_on():
                return self._text[self._at : self._at + 1]

    def _take(self, expected: str) -> str:
        found = self._peek()
        if not found:
            raise self._malformed("it is cut short", self._at)
        if found not in expected:
            raise self._malformed(f"Expecting {' or '.join(map(repr, expected))}", self._at)
        self._at += 1
        return found

    def _item(self) -> object:
        self._peek()
        while True:
            try:
                item, self._at = _DECODER.raw_decode(self._text, self._at)
                return item
            except json.JSONDecodeError as error:  # the item may go on in the next piece
                if len(self._text) - self._at > MAX_LINE:
                    cause = f"{error.msg}, or an item has over {MAX_LINE:,} characters"
                    raise self._malformed(cause, error.pos) from None
                if not self._read_on():
                    raise self._malformed(error.msg, error.pos) from None
            except (ValueError, RecursionError) as error:
                raise self._malformed(_cause(error), self._at) from None

    def _read_on(self) -> bool:
        """At least double the unparsed text, so that a long item is not parsed over and over."""
        rest, added = self._text[self._at :], ""
        for piece in self._pieces:
            added += piece
            if len(added) > len(rest):
                break
        if added:
            self._line += self._text.count("\n", 0, self._at)
            self._text, self._at = rest + added, 0
        return bool(added)

    def _malformed(self, cause: str, at: int) -> FileError:
        line = self._line + self._text.count("\n", 0, at)
        problem = f"the JSON array is malformed ({cause}); correct it, or export it again"
        return FileError("json-malformed", problem, self._name, line)
