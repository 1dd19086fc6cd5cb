"""Checked records as text for the ledger and for Spark, and as bytes for a run's own use."""

import json
import marshal
from collections.abc import Sequence
from itertools import repeat
from typing import Any

from sitemapsmith.cleaning.extensions import as_extensions
from sitemapsmith.entry import Extensions, Record

_ENCODER = json.JSONEncoder(check_circular=False)


def to_json(extensions: Extensions) -> str:
    """Checked extensions as the JSON object that JSON Lines input would give for them.

    A ledger finds changes by comparing this text, so it must stay the same to the byte.
    """
    parts = zip(Extensions._fields, extensions, strict=True)
    return _ENCODER.encode({name: value for name, value in parts if value})


def from_json(text: str) -> Extensions:
    """The inverse of `to_json`."""
    part = json.loads(text).get
    return Extensions(part("images", []), part("videos", []), part("news"), part("alternates", {}))


def to_stored(record: Record) -> tuple[str | None, ...]:
    """A record as six texts for a table, of which the extensions may be null."""
    return (*record[:5], to_json(record[5]) if record[5] else None)


def from_stored(row: Sequence[Any]) -> Record:
    """The inverse of `to_stored`."""
    return row[0], row[1], row[2], row[3], row[4], from_json(row[5]) if row[5] else None


def to_bytes(records: Sequence[Record]) -> bytes:
    """Records for a temporary file or a worker. `marshal` is fast, but takes no named tuple."""
    *texts, extensions = zip(*records, strict=True)
    plain = [more and tuple(more) for more in extensions] if any(extensions) else None
    return marshal.dumps((texts, plain))


def from_bytes(data: bytes) -> list[Record]:
    """The inverse of `to_bytes`."""
    texts, plain = marshal.loads(data)
    extensions = [more and as_extensions(more) for more in plain] if plain else repeat(None)
    return list(zip(*texts, extensions, strict=False))
