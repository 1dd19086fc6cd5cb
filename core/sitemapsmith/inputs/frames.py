"""Rows from data frames and Parquet files."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import IO, Any

from sitemapsmith.errors import FileError, InputError, needs_extra
from sitemapsmith.inputs.columns import is_known
from sitemapsmith.inputs.source import Batch
from sitemapsmith.inputs.typed import CHUNK_ROWS, Chunk, in_utc, typed_batches

_PARQUET_BUFFER = 2**20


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
        wanted = list(filter(is_known, names))
        records = parquet.iter_batches(CHUNK_ROWS, columns=wanted, use_threads=False)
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
            for start in range(0, batch.num_rows, CHUNK_ROWS):
                part = batch.slice(start, CHUNK_ROWS)
                held = dict(zip(part.schema.names, part.columns, strict=True))
                unread = [None] * part.num_rows
                yield [_arrow_values(held[name]) if is_known(name) else unread for name in names]

    return typed_batches(names, chunks(), subject, place)


def _arrow_values(column: Any) -> list[Any]:
    import pyarrow as pa

    # Arrow writes dates as text many times faster than it makes Python's objects of them.
    if pa.types.is_timestamp(column.type):
        zone = "Z" if column.type.tz else ""  # Arrow keeps every time with a zone in UTC
        texts = column.cast(pa.timestamp("s"), safe=False).cast(pa.string()).to_pylist()
        return [text.replace(" ", "T", 1) + zone if text else "" for text in texts]
    if pa.types.is_date(column.type):
        column = column.cast(pa.string()).fill_null("")
    values: list[Any] = column.to_pylist()
    return list(map(_nested, values)) if pa.types.is_nested(column.type) else values


def _pandas_batches(frame: Any) -> Iterator[Batch]:
    """Arrow would copy the whole frame, and force a column of days and times into one type."""
    levels = [name for name in frame.index.names if name and name not in frame.columns]

    def chunks() -> Iterator[Chunk]:
        for start in range(0, len(frame), CHUNK_ROWS):
            part = frame.iloc[start : start + CHUNK_ROWS]
            columns = [*map(part.index.get_level_values, levels), *(c for _, c in part.items())]
            yield [_pandas_values(c) if is_known(c.name) else [None] * len(c) for c in columns]

    return typed_batches([*levels, *frame.columns], chunks(), "the table")


def _pandas_values(column: Any) -> list[Any]:
    if hasattr(column.array, "to_pydatetime"):  # pandas' own times are slow to write
        return list(column.array.to_pydatetime())
    values: list[Any] = column.tolist()
    return list(map(_nested, values)) if column.dtype.kind == "O" else values


def _nested(value: Any) -> Any:
    """Lists, maps and structs as JSON has them. A struct has nulls for other rows' fields."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime):
        return in_utc(value)
    if getattr(value, "months", None) == 0:  # Arrow's interval, such as a video's duration
        return timedelta(days=value.days, microseconds=value.nanoseconds // 1_000)
    if hasattr(value, "tolist"):  # NumPy's array
        value = value.tolist()
    if isinstance(value, list):
        pairs = list(filter(None, map(_map_entry, value)))
        if not pairs or len(pairs) < len(value):
            return [item for item in map(_nested, value) if item != {}]
        value = dict(pairs)
    if isinstance(value, dict):
        return {name: _nested(item) for name, item in value.items() if item is not None}
    return value


def _map_entry(item: Any) -> tuple[Any, Any] | None:
    """A map comes as a list of pairs, or from older Polars as a list of structs."""
    if isinstance(item, dict) and item.keys() == {"key", "value"}:
        return item["key"], item["value"]
    return item if isinstance(item, tuple) and len(item) == 2 else None
