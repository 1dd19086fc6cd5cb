"""The time zone of a MySQL or MariaDB session, in which TIMESTAMP columns come without it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from sitemapsmith.cleaning.dates import zone
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import ConfigError
from sitemapsmith.inputs.source import Batch, Rows, ZoneDoubt
from sitemapsmith.inputs.typed import Chunk

if TYPE_CHECKING:
    from sqlalchemy import Connection

_TIMESTAMP = 7  # the column type in MySQL's protocol
# A zone may equal UTC in only one half of the year, so ask about a January and a July.
_ASK = """SELECT @@session.time_zone, @@system_time_zone,
    UNIX_TIMESTAMP('2025-01-01') = 1735689600 AND UNIX_TIMESTAMP('2025-07-01') = 1751328000"""
_DATED = [FIELDS.index(field) for field in ("lastmod", "videos", "news")]
_TIME_WITHOUT_ZONE = re.compile(r'(?!0000)\d{4}-\d\d-\d\d[ T][\d:.]+("|$)')


class SessionZone:
    """A session's zone that is not UTC. It is left as it is, since NOW() in a query uses it."""

    def __init__(self, name: str, known: tzinfo | None) -> None:
        self._name = name
        self._known = known

    def attached(self, chunk: Chunk, description: Sequence[Sequence[Any]]) -> Chunk:
        """Give the zone to the TIMESTAMP columns. `description` is the cursor's."""
        return [
            [v.replace(tzinfo=self._known) if isinstance(v, datetime) else v for v in values]
            if kind == _TIMESTAMP
            else values
            for values, (_, kind, *_) in zip(chunk, description, strict=True)
        ]

    def doubted(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Pass batches on, with a remark before the first that still has a time with no zone."""
        for batch in batches:
            rows = (row for _, row in batch.rows() if isinstance(row, tuple))
            values = (str(row[at]) for row in rows for at in _DATED if at < len(row))
            if any(map(_TIME_WITHOUT_ZONE.search, values)):
                text = f"the database session's time zone is {self._name}, but times with no zone "
                text += "are read as UTC, so they may be hours off; pass `timezone`"
                text += ", or select NULLIF(UNIX_TIMESTAMP(column), 0)"
                yield Rows(batch.place, [(1, ZoneDoubt(text))])
                yield batch
                break
            yield batch
        yield from batches


def session_zone(connection: "Connection") -> SessionZone | None:
    """The session's zone, or None if it is UTC."""
    name, system_name, is_utc = connection.exec_driver_sql(_ASK).one()
    if is_utc:
        return None
    if name == "SYSTEM":  # known only by an abbreviation, such as IST, which several zones share
        return SessionZone(str(system_name), None)
    with suppress(ConfigError):
        return SessionZone(str(name), zone(str(name)))
    return SessionZone(str(name), None)
