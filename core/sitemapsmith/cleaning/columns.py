"""Cleans a column of values all at once, and one by one only near an unusual value."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any, TypeAlias

from sitemapsmith.errors import EntryError

# Where the places of bad values are noted. With None, the first bad value raises its error.
BadPlaces: TypeAlias = set[int] | None

_GROUP_SIZE = 32  # where a column has an unusual value, most groups of this size still have none


class NotPlainError(Exception):
    """Some values cannot be cleaned at once. Only the check of a single value can tell why."""


def clean_column(
    at_once: Callable[..., list[Any]],
    alone: Callable[..., Any],
    bad: BadPlaces,
    *columns: Sequence[Any],
) -> list[Any]:
    """What `alone` gives for each row of these columns, with "" for one that it refuses.

    `at_once` is the quick way to the same for many rows.
    """
    size = len(columns[0])
    with suppress(EntryError, NotPlainError):
        return at_once(*columns) if size else []
    cleaned = []
    for start in range(0, size, _GROUP_SIZE):
        group = [column[start : start + _GROUP_SIZE] for column in columns]
        if size > _GROUP_SIZE:
            with suppress(EntryError, NotPlainError):
                cleaned += at_once(*group)
                continue
        for row in zip(*group, strict=True):
            try:
                cleaned.append(alone(*row))
            except EntryError:
                if bad is None:
                    raise
                bad.add(len(cleaned))
                cleaned.append("")
    return cleaned


def clean_labels(clean: Callable[[Any], Any], bad: BadPlaces, column: Sequence[Any]) -> list[Any]:
    """The same for a column with few distinct values. Each distinct text is cleaned once."""

    def at_once(values: Sequence[Any]) -> list[Any]:
        distinct = set(values)
        if not {str, NoneType}.issuperset(map(type, distinct)):  # a set cannot tell True from 1
            return list(map(clean, values))
        return list(map({value: clean(value) for value in distinct}.__getitem__, values))

    return clean_column(at_once, clean, bad, column)
