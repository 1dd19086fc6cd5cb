"""Rows from named columns of typed values, as data frames, Parquet files and queries give them."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import islice, repeat
from typing import IO, Any, TypeAlias

from sitemapsmith.errors import FileError, InputError, needs_extra
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Row, notice

# Some rows, as a column of values for each name.
Chunk: TypeAlias = Sequence[Sequence[Any]]

_PANDAS_ROWS = 4 * BATCH_ROWS  # pandas is slow to cut a frame
_BINARY = (bytes, bytearray, memoryview)


def typed_batches(
    names: Sequence[object],
    chunks: Iterable[Chunk],
    subject: str,
    place: str = "row ",
    values_of: Callable[[Any], Sequence[Any]] = list,
) -> Iterator[Batch]:
    """Match the columns to fields, and make a batch of each chunk.

    `subject` is what messages call the source, such as "the query". `values_of` makes Python's
    values of a column, and is called only for those that can matter.
    """
    columns, first_row = Columns(names, nested=True), 1
    needed = list(map(columns.may_need, names))
    for chunk in filter(lambda chunk: len(chunk[0]), chunks):
        table = [
            _plain_values(values_of(column)) if is_needed else [None] * len(column)
            for column, is_needed in zip(chunk, needed, strict=True)
        ]
        if first_row == 1:
            columns = columns.fitted(list(islice(zip(*table, strict=True), SAMPLE_ROWS)))
            if columns.problem:
                break
            yield notice(*columns.remarks(subject))
        yield _Typed(place, columns, first_row, table)
        first_row += len(table[0])
    if columns.problem:  # a table with no rows must have the right columns too
        raise InputError(f"{subject}: {columns.problem}", code="columns-invalid")


@dataclass(eq=False, repr=False)
class _Typed(Batch):
    layout: Columns
    first_row: int
    table: Chunk

    def columns(self) -> Sequence[Sequence[Any]] | None:
        return self.layout.fields(self.table)

    def rows(self) -> Iterable[tuple[int, Row]]:
        return enumerate(self.layout.rows(self.table), self.first_row)


def _plain_values(values: Sequence[Any]) -> Sequence[Any]:
    kinds = set(map(type, values))
    is_plain = not any(issubclass(kind, (datetime, *_BINARY)) for kind in kinds)
    return values if is_plain else list(map(_plain, values))


def _plain(value: Any) -> Any:
    """A time in UTC, a BIT column as 0 or 1, and a binary one as its text without its padding.

    A driver gives times in the session's zone, and a change of that is no change to a page.
    """
    try:
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC)
        if isinstance(value, _BINARY):
            data = bytes(value)
            is_bit = data and data.lstrip(b"\0") in (b"", b"\1")
            return data[-1] if is_bit else data.rstrip(b"\0").decode()
    except (OverflowError, UnicodeDecodeError):
        pass  # the check of its field decides what it means
    return value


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
            file, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="ms"
        )
        names = parquet.schema_arrow.names
        wanted = list(filter(Columns(names, nested=True).may_need, names))
        records = parquet.iter_batches(BATCH_ROWS, columns=wanted, use_threads=False)
        yield from arrow_batches(names, records, name, f"{name}: row ")
    except (pa.ArrowException, OSError) as error:
        problem = f"the Parquet file is cut short or damaged ({str(error).strip()})"
        raise FileError("file-unreadable", problem, name) from None


def arrow_batches(
    names: Sequence[str], records: Iterable[Any], subject: str, place: str = "row "
) -> Iterator[Batch]:
    """The rows in Arrow's record batches, which may lack the columns that cannot matter."""

    def chunks() -> Iterator[Chunk]:
        for batch in records:
            for start in range(0, batch.num_rows, BATCH_ROWS):
                part = batch.slice(start, BATCH_ROWS)
                held = dict(zip(part.schema.names, part.columns, strict=True))
                yield [held.get(name, range(part.num_rows)) for name in names]

    return typed_batches(names, chunks(), subject, place, _arrow_values)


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
    rows = map(zip, repeat(names), zip(*map(_arrow_values, fields), strict=True))
    if not any(field.null_count for field in fields):
        return list(map(dict, rows)) or [None] * len(column)
    return [{name: value for name, value in row if value is not None} or None for row in rows]


def _list_values(column: Any) -> list[Any]:
    """A list of keys and values is a map, which is how older versions of Polars give one."""
    items, lengths = column.flatten(), column.value_lengths().to_pylist()
    if [field.name for field in getattr(items.type, "fields", ())] == ["key", "value"]:
        pairs = zip(*map(_arrow_values, items.flatten()), strict=True)
        return [dict(islice(pairs, length)) if length else None for length in lengths]
    values = iter(_arrow_values(items))
    return [list(islice(values, length)) if length else None for length in lengths]


def _duration(interval: Any) -> object:
    """An interval with months has no length in seconds, so the cleaner is left to refuse it."""
    if interval is None or interval.months:
        return interval
    return timedelta(days=interval.days, microseconds=interval.nanoseconds // 1_000)


def _pandas_batches(frame: Any) -> Iterator[Batch]:
    """Arrow would copy the whole frame, and force a column of days and times into one type."""
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    parts = (frame.iloc[at : at + _PANDAS_ROWS] for at in range(0, len(frame), _PANDAS_ROWS))
    chunks = (
        [*map(part.index.get_level_values, levels), *(column for _, column in part.items())]
        for part in parts
    )
    return typed_batches([*levels, *frame.columns], chunks, "the table", values_of=_pandas_values)


def _pandas_values(column: Any) -> list[Any]:
    if hasattr(column.array, "to_pydatetime"):  # pandas' own times are slow to write
        return list(column.array.to_pydatetime())
    values: list[Any] = column.tolist()
    if column.dtype.kind != "O" or set(map(type, values)) == {str}:
        return values
    return list(map(_nested, values))


def _nested(value: Any) -> Any:
    """The lists, maps and structs in a pandas column, as JSON would give them."""
    if isinstance(value, dict):
        return {name: _nested(item) for name, item in value.items() if item is not None}
    if hasattr(value, "tolist"):  # NumPy's array
        value = value.tolist()
    if not isinstance(value, list):
        return _plain(value)
    if value and all(isinstance(item, tuple) and len(item) == 2 for item in value):
        return _nested(dict(value))
    return [item for item in map(_nested, value) if item != {}]
