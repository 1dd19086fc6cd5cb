"""Rows from Python objects: entries, URLs, mappings, records with named fields, and frames."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import count, islice
from typing import Any, Protocol, TypeAlias

from sitemapsmith.entry import Entry, News, Video, entry_fields
from sitemapsmith.errors import ConfigError, EntryError
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Remark, Row, Source
from sitemapsmith.messages import quoted


class ArrowTable(Protocol):
    """A table of pandas, Polars, Arrow, DuckDB or any library with Arrow's stream interface."""

    def __arrow_c_stream__(self) -> object: ...


# An item is an entry, a mapping, a record with named fields, or a URL as text or as any library's.
Entries: TypeAlias = Source | ArrowTable | Iterable[object]
# An item's field names and its values. With None for names, the values are a finished row.
Unpacked: TypeAlias = tuple[tuple[object, ...] | None, Any]


def batches_of(entries: Entries) -> Iterator[Batch]:
    """The rows of anything that the library's functions take as `entries`."""
    if isinstance(entries, Source):
        return entries.batches()
    if _is_frame(entries):
        from sitemapsmith.inputs.frames import frame_batches

        return frame_batches(entries)
    return object_batches("entry ", _items(entries))


def object_batches(place: str, items: Iterable[object]) -> Iterator[Batch]:
    """Each item is unpacked as it comes, since a generator may change it and give it again."""
    unpacked = map(unpack, items)
    for first in count(1, BATCH_ROWS):
        if not (some := list(islice(unpacked, BATCH_ROWS))):
            return
        yield Objects(place, range(first, first + len(some)), some)


def unpack(item: Any) -> Unpacked:
    """The names and values of an item's fields."""
    if type(item) is dict:  # most items are, and this saves a call
        return tuple(item), tuple(item.values())
    return _unpacker(type(item))(item)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Objects(Batch):
    """Items that each name their own fields."""

    numbers: Sequence[int]
    items: Sequence[Unpacked]

    def rows(self) -> Iterable[tuple[int, Row]]:
        """Each row with its number."""
        return zip(self.numbers, self._rows, strict=True)

    def columns(self) -> Sequence[Sequence[Any]] | None:
        """A column for each field, if every row is an entry."""
        if len(self._layouts) == 1:
            [columns] = self._layouts.values()
            if columns and not columns.problem:
                return columns.fields(list(zip(*(cells for _, cells in self.items), strict=True)))
        return super().columns()

    def remarks(self) -> Iterator[Remark]:
        """One for each field that is ignored."""
        for columns in filter(None, self._layouts.values()):
            for name in () if columns.problem else columns.ignored:
                yield Remark(f"ignored the field {quoted(name)}", code="columns-ignored")

    @cached_property
    def _layouts(self) -> dict[tuple[object, ...] | None, Columns | None]:
        """How to read the items with each set of names."""
        distinct = dict.fromkeys(names for names, _ in self.items)
        return {names: None if names is None else self._layout(names) for names in distinct}

    def _layout(self, names: tuple[object, ...]) -> Columns:
        """An item with no URL must not be listed under another of its links, so none is guessed."""
        columns = _named_columns(names)
        if len(columns.url_candidates) < 2:
            return columns
        alike = (cells for other, cells in self.items if other == names)
        return columns.fitted(list(islice(alike, SAMPLE_ROWS)))

    @cached_property
    def _rows(self) -> list[Row]:
        rows = []
        for names, cells in self.items:
            if (columns := self._layouts[names]) is None:
                rows.append(cells)
            elif columns.problem:
                rows.append(EntryError("row-invalid", columns.problem))
            else:
                rows.append(columns.row(cells))
        return rows


@lru_cache(maxsize=256)
def _named_columns(names: tuple[object, ...]) -> Columns:
    return Columns(names, nested=True)


@lru_cache(maxsize=256)
def _unpacker(kind: Any) -> Callable[[Any], Unpacked]:
    """How to unpack the items of one class."""
    if issubclass(kind, Entry):
        return lambda entry: (None, entry_fields(entry))
    if issubclass(kind, EntryError):
        return lambda error: (None, error)
    if issubclass(kind, str):
        return lambda url: (None, (url,))
    if names := _field_names(kind):
        return lambda item: (names, tuple([_plain(getattr(item, name)) for name in names]))
    return _unpack_other


def _unpack_other(item: Any) -> Unpacked:
    if names := getattr(item, "_fields", None):  # a named tuple, or a row of SQLAlchemy's
        is_split_url = "scheme" in names and "path" in names
        if not is_split_url:
            return tuple(names), tuple(item)
    elif hasattr(item, "keys"):  # a mapping, or a row of sqlite3 or asyncpg
        return unpack(dict(item))
    return None, (item.geturl() if hasattr(item, "geturl") else item,)


@lru_cache(maxsize=256)
def _field_names(kind: Any) -> tuple[str, ...]:
    """The fields of a dataclass or a pydantic model, unless it is one of ours or a URL."""
    if issubclass(kind, Video | News) or hasattr(kind, "scheme"):
        return ()
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return *getattr(kind, "model_fields", ()), *getattr(kind, "model_computed_fields", ())


def _plain(value: Any) -> object:
    """A record within a record, such as a model's video, as the mapping that JSON would give."""
    if type(value) is str:
        return value
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if names := _field_names(type(value)):  # type: ignore[arg-type]
        return {name: _plain(getattr(value, name)) for name in names}
    return value


def _is_frame(entries: object) -> bool:
    """A single column has Arrow's interface too, but is an iterable of URLs."""
    kind = type(entries)
    is_column = hasattr(kind, "dtype") or hasattr(kind, "num_chunks")
    return hasattr(kind, "__arrow_c_stream__") and not is_column


def _items(entries: Any) -> Iterable[object]:
    """Refuse what is no iterable of entries, though Python might iterate over it."""
    kind: Any = type(entries)
    is_iterable = hasattr(kind, "__iter__") or hasattr(kind, "__getitem__")
    if hasattr(kind, "collect") and hasattr(kind, "columns"):
        fix = "collect() a lazy frame first, and give Spark's to sitemapsmith.spark"
    elif hasattr(kind, "to_dict") and hasattr(kind, "columns"):  # it would give its labels
        fix = 'give its rows: df.to_dict("records")'
    elif hasattr(kind, "__aiter__") and not is_iterable:
        fix = "it is asynchronous, so gather it in a list, or loop over it with SitemapWriter.add"
    elif issubclass(kind, str | bytes | Mapping) or _field_names(kind) or not is_iterable:
        fix = "put one entry in a list, or read a file with read_files()"
    else:
        # A column of Arrow's would give its own scalars.
        items: Iterable[object] = entries.to_pylist() if hasattr(kind, "to_pylist") else entries
        return items
    problem = f"entries must be an iterable of entries or a table, not a {kind.__name__}"
    raise ConfigError(f"{problem}; {fix}", code="entries-invalid")
