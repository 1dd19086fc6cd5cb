"""Rows from named columns of typed values, as data frames, Parquet files and queries give them."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import IO, Any, TypeAlias

from sitemapsmith.errors import FileError, InputError, needs_extra
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Row, notice

# Some rows, as a column of values for each name.
Chunk: TypeAlias = Sequence[Sequence[Any]]

CHUNK_ROWS = 10 * BATCH_ROWS
_BINARY = (bytes, bytearray, memoryview)
_PARQUET_BUFFER = 2**20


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
            yield notice(*columns.remarks(subject))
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
        values = [_in_utc(value) if isinstance(value, datetime) else value for value in values]
    if not kinds.isdisjoint(_BINARY):
        values = [_decoded(bytes(v)) if isinstance(v, _BINARY) else v for v in values]
    return values


def _in_utc(when: datetime) -> datetime:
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


def frame_batches(frame: Any) -> Iterator[Batch]:
    """The rows of a table that has Arrow's stream interface."""
    pandas = sys.modules.get("pandas")  # whoever holds one of its frames has imported it
    if pandas and isinstance(frame, pandas.DataFrame):
        yield from _pandas_batches(frame)
        return
    with needs_extra("tables"):
        import pyarrow as pa

    try:
        with pa.RecordBatchReader.from_stream(frame) as reader:
            yield from arrow_batches(reader.schema.names, reader, "the table")
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the table cannot be read: {error}", code="table-unreadable") from error


def parquet_batches(file: IO[bytes], name: str) -> Iterator[Batch]:
    """The rows of a Parquet file. Only the columns that can matter are read."""
    with needs_extra("tables"):
        import pyarrow as pa
        from pyarrow.parquet import ParquetFile

    try:
        # In nanoseconds, the usual unit of Spark's INT96, the year 9999 would wrap around.
        parquet = ParquetFile(
            file, buffer_size=_PARQUET_BUFFER, pre_buffer=False, coerce_int96_timestamp_unit="ms"
        )
        names = parquet.schema_arrow.names
        wanted = list(filter(Columns(names, nested=True).may_need, names))
        records = parquet.iter_batches(CHUNK_ROWS, columns=wanted, use_threads=False)
        yield from arrow_batches(names, records, name, f"{name}: row ")
    except (pa.ArrowException, OSError) as error:
        problem = f"the Parquet file is cut short or damaged ({str(error).strip()})"
        raise FileError("file-unreadable", problem, name) from None


def arrow_batches(
    names: Sequence[str], records: Iterable[Any], subject: str, place: str = "row "
) -> Iterator[Batch]:
    """The rows in Arrow's record batches, which may lack the columns that cannot matter."""
    needs = Columns(names, nested=True).may_need

    def chunks() -> Iterator[Chunk]:
        for batch in records:
            for start in range(0, batch.num_rows, CHUNK_ROWS):
                part = batch.slice(start, CHUNK_ROWS)
                held = dict(zip(part.schema.names, part.columns, strict=True))
                unread = [None] * part.num_rows
                yield [_arrow_values(held[name]) if needs(name) else unread for name in names]

    return typed_batches(names, chunks(), subject, place)


def _arrow_values(column: Any) -> list[Any]:
    """A column's values as JSON would give them.

    Nested columns are taken apart and converted whole, which is much faster than value by value.
    """
    import pyarrow as pa

    kind = column.type
    if pa.types.is_timestamp(kind):  # Arrow makes text much faster than Python's objects
        zone = "Z" if kind.tz else ""  # Arrow keeps every time with a zone in UTC
        texts = column.cast(pa.timestamp("s"), safe=False).cast(pa.string()).to_pylist()
        return [text and text.replace(" ", "T", 1) + zone for text in texts]
    if pa.types.is_date(kind):
        return _arrow_values(column.cast(pa.string()))
    if pa.types.is_interval(kind):
        return list(map(_duration, column.to_pylist()))
    if pa.types.is_struct(kind):
        return _struct_values(column)
    if pa.types.is_map(kind):
        pair = pa.struct([("key", kind.key_type), ("value", kind.item_type)])
        return _list_values(column.cast(pa.list_(pair)))
    if pa.types.is_nested(kind) and hasattr(column, "value_lengths"):
        return _list_values(column)
    values: list[Any] = column.to_pylist()
    return values


def _struct_values(column: Any) -> list[Any]:
    """A struct has nulls for the fields that only other rows have, and those are left out."""
    names, fields = [field.name for field in column.type], column.flatten()
    rows = zip(*map(_arrow_values, fields), strict=True)
    if not any(field.null_count for field in fields):
        return [dict(zip(names, row)) for row in rows] or [None] * len(column)  # noqa: B905
    return [_without_nulls(zip(names, row, strict=True)) or None for row in rows]


def _list_values(column: Any) -> list[Any]:
    """A list of keys and values is a map, which is how older versions of Polars give one."""
    items, lengths = column.flatten(), column.value_lengths().to_pylist()
    if [field.name for field in getattr(items.type, "fields", ())] == ["key", "value"]:
        pairs = zip(*map(_arrow_values, items.flatten()), strict=True)
        return [_without_nulls(islice(pairs, length)) if length else None for length in lengths]
    values = iter(_arrow_values(items))
    return [list(islice(values, length)) if length else None for length in lengths]


def _without_nulls(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    return {name: value for name, value in pairs if value is not None}


def _duration(interval: Any) -> object:
    """An interval with months has no length in seconds, so the cleaner is left to refuse it."""
    if interval is None or interval.months:
        return interval
    return timedelta(days=interval.days, microseconds=interval.nanoseconds // 1_000)


def _pandas_batches(frame: Any) -> Iterator[Batch]:
    """Arrow would copy the whole frame, and force a column of days and times into one type."""
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    names = [*levels, *frame.columns]
    needs = Columns(names, nested=True).may_need

    def chunks() -> Iterator[Chunk]:
        for start in range(0, len(frame), CHUNK_ROWS):
            part = frame.iloc[start : start + CHUNK_ROWS]
            columns = [*map(part.index.get_level_values, levels), *(c for _, c in part.items())]
            yield [_pandas_values(c) if needs(c.name) else [None] * len(c) for c in columns]

    return typed_batches(names, chunks(), "the table")


def _pandas_values(column: Any) -> list[Any]:
    if hasattr(column.array, "to_pydatetime"):  # pandas' own times are slow to write
        return list(column.array.to_pydatetime())
    values: list[Any] = column.tolist()
    if column.dtype.kind != "O" or set(map(type, values)) == {str}:
        return values
    return list(map(_nested, values))


def _nested(value: Any) -> Any:
    """The lists, maps and structs in a pandas column, as JSON would give them."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return {name: _nested(item) for name, item in value.items() if item is not None}
    if isinstance(value, datetime):
        return _in_utc(value)
    if hasattr(value, "tolist"):  # NumPy's array
        value = value.tolist()
    if not isinstance(value, list):
        return value
    if value and all(isinstance(item, tuple) and len(item) == 2 for item in value):
        return _nested(dict(value))
    return [item for item in map(_nested, value) if item != {}]
