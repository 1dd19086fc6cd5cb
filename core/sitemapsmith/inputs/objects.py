"""Rows from items that each name their own fields: Python's objects, and those of JSON text."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice, zip_longest
from operator import itemgetter
from typing import Any, Protocol, TypeAlias

from sitemapsmith.entry import Entry, News, Video, entry_fields
from sitemapsmith.errors import ConfigError, EntryError, FileError
from sitemapsmith.inputs.columns import SAMPLE_ROWS, Columns
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Remark, Row, Source, batched
from sitemapsmith.messages import quoted
from sitemapsmith.storage.streams import MAX_LINE

_DECODER = json.JSONDecoder()
_OPENING = re.compile(r"\s*\[\s*")
_COMMA = re.compile(r"\s*,\s*")
_names, _values = itemgetter(0), itemgetter(1)


class ArrowTable(Protocol):
    """A table of pandas, Polars, Arrow, DuckDB or any library with Arrow's stream interface."""

    def __arrow_c_stream__(self) -> object: ...


# An item is an entry, a mapping, a record with named fields, or a URL as text or as any library's.
Entries: TypeAlias = Source | ArrowTable | Iterable[object]
# An item's field names and its values. With None for names, the values are a finished row,
# or None for a blank line.
Unpacked: TypeAlias = tuple[tuple[object, ...] | None, Any]


def batches_of(entries: Entries) -> Iterator[Batch]:
    """The rows of anything that the library's functions take as `entries`."""
    if isinstance(entries, Source):
        return entries.batches()
    if _is_frame(entries):
        from sitemapsmith.inputs.frames import frame_batches

        return frame_batches(entries)
    return _object_batches("entry ", _items(entries))


def line_batches(blocks: Iterator[tuple[int, str]], name: str) -> Iterator[Batch]:
    """A batch for each block of JSON Lines."""
    return (_Objects(f"{name}:", line, text) for line, text in blocks)


def array_batches(pieces: Iterator[str], name: str) -> Iterator[Batch]:
    """The items of a JSON array, by their number, since all may stand on one line."""
    return _object_batches(f"{name}: item ", _array_items(pieces, name))


def _object_batches(place: str, items: Iterable[object]) -> Iterator[Batch]:
    """Each item is unpacked as it comes, since a generator may change it and give it again."""
    for number, some in enumerate(batched(map(_unpack, items))):
        yield _Objects(place, 1 + number * BATCH_ROWS, some)


@dataclass(eq=False, repr=False)
class _Objects(Batch):
    """JSON Lines are kept as text until they are needed, which may be in another process."""

    first_number: int
    content: Sequence[Unpacked] | str

    def rows(self) -> Iterator[tuple[int, Row]]:
        for number, (names, cells) in enumerate(self._items, self.first_number):
            if names is None:
                if cells is not None:
                    yield number, cells
            elif problem := self._layouts[names].problem:
                yield number, EntryError("row-invalid", problem)
            else:
                yield number, self._layouts[names].row(cells)

    def columns(self) -> Sequence[Sequence[Any]] | None:
        rows = list(map(_values, self._items))
        if len(self._names) == len(self._layouts) == 1:
            [columns] = self._layouts.values()
            if not columns.problem:
                return columns.fields(list(zip(*rows, strict=True)))
        if self._names == [None] and set(map(type, rows)) == {tuple}:
            return list(zip_longest(*rows))
        return super().columns()

    def remarks(self) -> Iterator[Remark]:
        for columns in self._layouts.values():
            for name in () if columns.problem else columns.ignored:
                yield Remark(f"ignored the field {quoted(name)}", code="columns-ignored")

    @cached_property
    def _items(self) -> Sequence[Unpacked]:
        return _unpack_lines(self.content) if isinstance(self.content, str) else self.content

    @cached_property
    def _names(self) -> list[tuple[object, ...] | None]:
        return list(dict.fromkeys(map(_names, self._items)))

    @cached_property
    def _layouts(self) -> dict[tuple[object, ...], Columns]:
        """How to read the items with each set of names."""
        return {names: self._layout(names) for names in self._names if names is not None}

    def _layout(self, names: tuple[object, ...]) -> Columns:
        """An item with no URL must not be listed under another of its links, so none is guessed."""
        columns = _named_columns(names)
        if len(columns.url_candidates) < 2:
            return columns
        alike = (cells for other, cells in self._items if other == names)
        return columns.fitted(list(islice(alike, SAMPLE_ROWS)))


@lru_cache(maxsize=256)
def _named_columns(names: tuple[object, ...]) -> Columns:
    return Columns(names, nested=True)


def _unpack(item: Any) -> Unpacked:
    if type(item) is dict:  # these two are the commonest, and skip a call
        return tuple(item), tuple(item.values())
    if type(item) is Entry:
        return None, entry_fields(item)
    return _unpacker(type(item))(item)  # type: ignore[arg-type]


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
        return _unpack(dict(item))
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


def _unpack_lines(text: str) -> Sequence[Unpacked]:
    """An item for each line. msgspec is twice as fast as `json`, but takes no NaN or comment."""
    import msgspec

    lines = text.removesuffix("\n").split("\n")
    with suppress(msgspec.DecodeError, ValueError, TypeError, RecursionError):
        objects = list(map(msgspec.json.Decoder().decode, lines))
        return list(zip(map(tuple, objects), map(tuple, map(dict.values, objects)), strict=True))
    return [
        _unpack(_parse(line)) if line and line[0] != "#" else (None, None)
        for line in map(str.strip, lines)
    ]


def _parse(line: str) -> object:
    try:
        return json.loads(line)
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
