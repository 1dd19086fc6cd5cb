"""Rows from Python objects: entries, URLs, paths, mappings, named tuples and data frames."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from functools import lru_cache
from typing import Any, Protocol, TypeAlias

from sitemapsmith.entry import Entry, entry_fields
from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.inputs.columns import Columns
from sitemapsmith.inputs.source import MOST_REMARKS, Batch, Remark, Row, Source, in_batches
from sitemapsmith.messages import quoted


class ArrowTable(Protocol):
    """A table of pandas, Polars, Arrow, DuckDB or any library with Arrow's stream interface."""

    def __arrow_c_stream__(self) -> object: ...


# An item is an entry, a mapping, a row with named fields, or a URL as text or as any library's.
Entries: TypeAlias = Source | ArrowTable | Iterable[object]


def batches_of(entries: Entries) -> Iterator[Batch]:
    """The rows of anything that the library's functions take as `entries`."""
    if isinstance(entries, Source):
        return entries.batches()
    if _is_frame(entries):
        from sitemapsmith.inputs.frames import frame_batches

        return frame_batches(entries)
    return in_batches("entry ", object_rows(enumerate(_items(entries), 1)))


def object_rows(
    items: Iterable[tuple[int, Any]], said: Iterable[Remark] = ()
) -> Iterator[tuple[int, Row]]:
    """A row for each numbered object, and a remark for each ignored field that was not `said`."""
    said, previous = set(said), None
    for number, item in items:
        if isinstance(item, Entry):
            yield number, entry_fields(item)
        elif isinstance(item, str):
            yield number, (item,)
        elif isinstance(item, EntryError):
            yield number, item
        elif (record := _as_mapping(item)) is None:
            yield number, (item.geturl() if hasattr(item, "geturl") else item,)
        else:
            cells = list(record.values())
            columns = _columns(tuple(record)).fitted([cells])
            if columns.problem:
                yield number, EntryError("row-invalid", columns.problem)
                continue
            if columns is not previous:
                previous = columns
                for remark in _remarks(columns):
                    if remark not in said and len(said) < MOST_REMARKS:
                        said.add(remark)
                        yield number, remark
            yield number, columns.row(cells)


def object_columns(items: Sequence[Any], said: Set[Remark]) -> Sequence[Sequence[Any]] | None:
    """The same as a column for each field, if all are entries in dicts with the same keys."""
    if set(map(type, items)) != {dict} or len(set(map(tuple, items))) != 1:
        return None
    columns = _columns(tuple(items[0]))
    if columns.problem or len(columns.url_candidates) > 1 or not said >= set(_remarks(columns)):
        return None
    return columns.fields(list(zip(*map(dict.values, items), strict=True)))


def _is_frame(entries: object) -> bool:
    """A single column has Arrow's interface too, but is an iterable of URLs."""
    kind = type(entries)
    is_column = hasattr(kind, "dtype") or hasattr(kind, "num_chunks")
    return hasattr(kind, "__arrow_c_stream__") and not is_column


def _items(entries: Any) -> Iterable[object]:
    """Refuse what is no iterable of entries, though Python might iterate over it."""
    kind = type(entries)
    is_iterable = hasattr(kind, "__iter__") or hasattr(kind, "__getitem__")
    if hasattr(kind, "collect") and hasattr(kind, "columns"):
        fix = "collect() a lazy frame first, and give Spark's to sitemapsmith.spark"
    elif hasattr(kind, "to_dict") and hasattr(kind, "columns"):  # it would give its labels
        fix = 'give its rows: df.to_dict("records")'
    elif hasattr(kind, "__aiter__") and not is_iterable:
        fix = "it is asynchronous, so gather it in a list, or loop over it with SitemapWriter.add"
    elif issubclass(kind, str | bytes | Mapping) or not is_iterable:
        fix = "put one entry in a list, or read a file with read_files()"
    else:
        # A column of Arrow's would give its own scalars.
        items: Iterable[object] = entries.to_pylist() if hasattr(kind, "to_pylist") else entries
        return items
    problem = f"entries must be an iterable of entries or a table, not a {kind.__name__}"
    raise ConfigError(f"{problem}; {fix}", code="entries-invalid")


def _as_mapping(item: Any) -> Mapping[Any, object] | None:
    """The fields of a mapping, a named tuple or a database's row. None for anything else."""
    if isinstance(item, (dict, Mapping)):  # the first test is much the faster
        return item
    if names := getattr(item, "_fields", None):
        is_split_url = "scheme" in names and "path" in names
        return None if is_split_url else dict(zip(names, item, strict=True))
    if hasattr(item, "keys"):  # the rows of sqlite3 and asyncpg
        return dict(item)
    return None


@lru_cache(maxsize=256)
def _columns(keys: tuple[object, ...]) -> Columns:
    return Columns(keys, nested=True)


@lru_cache(maxsize=256)
def _remarks(columns: Columns) -> list[Remark]:
    return [Remark(f"ignored the field {quoted(name)}") for name in columns.ignored]
