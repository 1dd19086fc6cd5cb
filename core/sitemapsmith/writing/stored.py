"""Checked records as text, for the ledger and for Spark."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from sitemapsmith.entry import ABSENT, FIELDS, Records

# A record's five texts, and its extensions as the JSON that JSON Lines input would give, or None.
# A ledger finds changes by comparing that JSON, so it must stay the same to the byte.
StoredRow: TypeAlias = Sequence[Any]

_ENCODER = json.JSONEncoder(check_circular=False)
_EXTENSIONS = dict(zip(FIELDS[5:], ABSENT[5:], strict=True))


def to_stored(records: Records) -> list[StoredRow]:
    """Records as the rows of a table."""
    columns = records.columns()
    extensions: list[str | None] = [None] * len(records.locs)
    if records.has_extensions():
        extensions = list(map(_to_json, zip(*columns[5:], strict=True)))
    return list(zip(*columns[:5], extensions, strict=True))


def from_stored(rows: Iterable[StoredRow]) -> Records:
    """The inverse of `to_stored`, for at least one row. It ignores any further columns."""
    columns = list(zip(*rows, strict=True))
    if not any(columns[5]):
        return Records(*columns[:5])
    parts = [(_EXTENSIONS | json.loads(text or "{}")).values() for text in columns[5]]
    return Records(*columns[:5], *zip(*parts, strict=True))


def _to_json(extensions: Iterable[object]) -> str | None:
    given = {name: value for name, value in zip(_EXTENSIONS, extensions, strict=True) if value}
    return _ENCODER.encode(given) if given else None
