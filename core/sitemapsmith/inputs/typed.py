"""Rows from named columns of typed values, as queries and data frames give them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import Any, TypeAlias

from sitemapsmith.errors import InputError
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Notice, Row

# Some rows, as a column of values for each name.
Chunk: TypeAlias = Sequence[Sequence[Any]]

CHUNK_ROWS = 10 * BATCH_ROWS
_BINARY = (bytes, bytearray, memoryview)


def typed_batches(
    names: Sequence[object], chunks: Iterable[Chunk], subject: str, place: str = "row "
) -> Iterator[Batch]:
    """Match the columns to fields, and cut the chunks into batches.

    `subject` is what messages call the source, such as "the query".
    """
    columns = Columns(names, nested=True)
    first_row = 1
    for chunk in filter(lambda chunk: len(chunk[0]), chunks):
        if first_row == 1:
            sample = islice(zip(*chunk, strict=True), SAMPLE_ROWS)
            columns = _checked(columns.fitted(list(map(_plain_values, sample))), subject)
            yield Notice(place, columns.remarks(subject))
        size, used = len(chunk[0]), columns.positions.values()
        table = [_plain_values(v) if at in used else [None] * size for at, v in enumerate(chunk)]
        for start in range(0, size, BATCH_ROWS):
            part = [values[start : start + BATCH_ROWS] for values in table]
            yield _Typed(place, columns, first_row + start, part)
        first_row += size
    _checked(columns, subject)  # a table with no rows must have the right columns too


@dataclass(frozen=True)
class _Typed(Batch):
    layout: Columns
    first_row: int
    table: Chunk

    def columns(self) -> Sequence[Sequence[Any]] | None:
        return self.layout.fields(self.table)

    def rows(self) -> Iterable[tuple[int, Row]]:
        return enumerate(map(self.layout.row, zip(*self.table, strict=True)), self.first_row)


def _checked(columns: Columns, subject: str) -> Columns:
    if columns.problem:
        raise InputError(f"{subject}: {columns.problem}", code="columns-invalid")
    return columns


def _plain_values(values: Sequence[Any]) -> Sequence[Any]:
    kinds = set(map(type, values))
    if any(issubclass(kind, datetime) for kind in kinds):
        values = [in_utc(value) if isinstance(value, datetime) else value for value in values]
    if not kinds.isdisjoint(_BINARY):
        values = [_decoded(bytes(v)) if isinstance(v, _BINARY) else v for v in values]
    return values


def in_utc(when: datetime) -> datetime:
    """A driver gives times in the session's zone, and a change of that is no change to a page."""
    if when.tzinfo is None or when.tzinfo is UTC:
        return when
    try:
        return when.astimezone(UTC)
    except OverflowError:  # the calendar's first or last day, which stands for no date
        return when


def _decoded(value: bytes) -> object:
    """A BIT column as 0 or 1, and a binary one as its text, less the padding of BINARY(n)."""
    if value and value.lstrip(b"\0") in (b"", b"\1"):
        return value[-1]
    with suppress(UnicodeDecodeError):
        return value.rstrip(b"\0").decode()
    return value  # the check of its field says what is wrong
