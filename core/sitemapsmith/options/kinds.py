"""The types that an option can have."""

import math
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Kind(Generic[T]):
    """`convert` raises `TypeError` or `ValueError` for a value that does not fit `description`.

    `annotation` is the type that Python callers give, and `schema` is JSON Schema.
    A `repeatable` option is a list, and its flag is given once an item.
    """

    description: str
    convert: Callable[[Any], T]
    annotation: str
    schema: Mapping[str, Any]
    placeholder: str
    repeatable: bool = False
    is_path: bool = False  # if so, a jobs file gives it from its own folder


def instance_of(*types: type) -> Callable[[Any], Any]:
    """A conversion that only checks the type."""

    def convert(value: Any) -> Any:
        if not isinstance(value, types):
            raise TypeError
        return value

    return convert


def whole_number(least: int, most: int | None = None) -> Kind[int]:
    """An integer in a range."""

    def convert(value: Any) -> int:
        if isinstance(value, bool) or value < least or (most is not None and value > most):
            raise ValueError
        return operator.index(value)

    if most is None:
        schema = {"type": "integer", "minimum": least}
        return Kind(f"a whole number from {least:,} up", convert, "int", schema, "N")
    schema = {"type": "integer", "minimum": least, "maximum": most}
    return Kind(f"from {least:,} to {most:,}", convert, "int", schema, "N")


def number(description: str, fits: Callable[[float], bool], placeholder: str) -> Kind[float]:
    """An integer or a fraction that `fits`."""

    def convert(value: Any) -> float:
        if isinstance(value, bool | str) or not fits(float(value)):
            raise ValueError
        return float(value)

    return Kind(description, convert, "float", {"type": "number"}, placeholder)


def one_of(*words: str) -> Kind[str]:
    """One of a few words."""
    schema = {"type": "string", "enum": list(words)}
    description, annotation = f"one of {', '.join(words)}", f"Literal{list(words)}"
    return Kind(description, lambda word: words[words.index(word)], annotation, schema, "WORD")


def _switch(value: Any) -> bool:
    if value not in (True, False):  # so that "false" is not taken for true
        raise TypeError
    return bool(value)


def _percent(value: Any) -> float:
    percent = float(str(value).removesuffix("%"))
    if not 0 <= percent <= 100:
        raise ValueError
    return percent


def _texts(value: Any) -> Sequence[str]:
    """YAML users also write a list as one text with an item on each line."""
    return value.splitlines() if isinstance(value, str) else list(map(TEXT.convert, value))


def _words(value: Any) -> Sequence[str]:
    return " ".join(_texts(value)).replace(",", " ").split()


def _paths(value: Any) -> Sequence[str]:
    paths = [value] if isinstance(value, str | os.PathLike) else value
    return [FILE.convert(path) for path in paths]


_STRING = {"type": "string"}
_STRINGS = {"type": ["array", "string"], "items": _STRING}

SWITCH = Kind("true or false", _switch, "bool", {"type": "boolean"}, "")
TEXT: Kind[str] = Kind("text", instance_of(str), "str", _STRING, "TEXT")
TEXTS = Kind(
    "a list of texts, each in quotes", _texts, "Sequence[str]", _STRINGS, "TEXT", repeatable=True
)
WORDS = Kind("a list of names", _words, "Collection[str]", _STRINGS, "NAMES", repeatable=True)
URL: Kind[str] = Kind("a URL", str, "str", _STRING, "URL")  # `str` takes any library's URL
FILE: Kind[str] = Kind("a path", os.fspath, "PathName", _STRING, "FILE", is_path=True)
FILES = Kind(
    "a list of paths",
    _paths,
    "PathName | Sequence[PathName]",
    _STRINGS,
    "FILE",
    repeatable=True,
    is_path=True,
)
FOLDER = replace(FILE, placeholder="FOLDER")
ZONE: Kind[str | tzinfo] = Kind(
    "a zone's name", instance_of(str, tzinfo), "str | tzinfo", _STRING, "ZONE"
)
POSITIVE = number("a number above 0", lambda value: 0 < value < math.inf, "N")
PERCENT = Kind(
    "a percentage from 0 to 100", _percent, "float", {"type": ["number", "string"]}, "PERCENT"
)


def checked_later(annotation: str, schema: Mapping[str, Any], placeholder: str) -> Kind[Any]:
    """A value that the job checks itself, as it does an entry's own."""
    return Kind("", lambda value: value, annotation, schema, placeholder)
