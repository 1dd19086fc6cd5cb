"""Entries from an SQL query, through SQLAlchemy."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import ConfigError, InputError, SitemapError, needs_extra
from sitemapsmith.inputs.frames import Chunk, typed_batches
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Source, ZoneDoubt, notice
from sitemapsmith.masking import MASK, note_value
from sitemapsmith.messages import warn
from sitemapsmith.options.input import QuerySettings

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine, Executable

_ROWS_A_FETCH = 5_000
_MYSQL = ("mysql", "mariadb")
# The databases whose drivers hold a whole result unless they have a server-side cursor, each
# with a driver that has one.
_STREAMING_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "mariadb": "pymysql"}
_NO_URL = (
    "is not a database URL that SQLAlchemy knows; write it as "
    "postgresql+psycopg://user:password@host/name, with @ in a password as %40"
)
# A parameter, or else a quoted text, a comment or a cast, in which a colon starts none.
_SQL_TOKEN = re.compile(
    r"""(?<!\w):(?P<name>[^\W\d]\w*)|'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|:+""", re.DOTALL
)


def read_database(
    db: "str | URL | Engine",
    query: "str | Executable | None" = None,
    *,
    query_file: str | os.PathLike[str] | None = None,
    params: Mapping[str, object] | None = None,
) -> Source:
    """The entries that a query returns, streamed from a read-only transaction.

    `db` is an SQLAlchemy URL or engine. The query is given as `query`, or stands in `query_file`.
    `params` gives the values of its parameters: `{"site": "de"}` for `:site`. Columns are matched
    by name, as in a CSV file.
    """
    settings = QuerySettings(query_file=query_file, params=params)
    if (query is None) == (settings.query_file is None):
        raise ConfigError("give either `query` or `query_file`", code="input-unclear")
    sql = _sql_in(str(settings.query_file)) if query is None else query
    return _Query(db, sql, settings.params or {})


class _Query(Source):
    def __init__(self, db: object, query: "str | Executable", params: Mapping[str, object]) -> None:
        with needs_extra("sql"):
            import sqlalchemy as sa

        self._engine = _engine_for(db)
        self._query = sa.text(_escaped(query, params)) if isinstance(query, str) else query
        self._params = params
        self._unbound = _parameters_in(query) - params.keys() if isinstance(query, str) else set()

    def batches(self) -> Iterator[Batch]:
        from sqlalchemy.exc import SQLAlchemyError

        try:
            with ExitStack() as stack:
                try:
                    connection = stack.enter_context(self._engine.connect())
                except TypeError as error:  # the URL has a parameter that the driver lacks
                    raise self._failure(error) from None
                _forbid_changes(connection, stack)
                yield from self._batches(connection, stack)
        except SQLAlchemyError as error:
            raise self._failure(error) from None

    def _batches(self, connection: "Connection", stack: ExitStack) -> Iterator[Batch]:
        dialect = connection.dialect
        if dialect.name in _STREAMING_DRIVERS and not dialect.supports_server_side_cursors:
            problem = f"the driver {dialect.driver} cannot stream, so it holds all rows in memory"
            warn("driver-buffers", f"{problem}; use {_usual_scheme(self._engine.url)}")
        zone = _MysqlZone(connection, stack) if dialect.name in _MYSQL else None
        streaming = {"yield_per": _ROWS_A_FETCH}
        with connection.execute(self._query, self._params, execution_options=streaming) as result:
            names, description = list(result.keys()), result.cursor.description
            parts = result.partitions(BATCH_ROWS)
            chunks: Iterator[Chunk] = (list(zip(*rows, strict=True)) for rows in parts)
            if zone:
                chunks = (zone.with_instants(chunk, description) for chunk in chunks)
            for batch in typed_batches(names, chunks, "the query"):
                if zone and (doubt := zone.doubt(batch)):
                    yield notice(doubt)
                yield batch

    def _failure(self, error: Exception) -> InputError:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
        url = self._engine.url
        for secret in filter(None, (url.password, url.query.get("password"))):
            cause = cause.replace(str(secret), MASK).replace(quote(str(secret)), MASK)
        if self._unbound:
            cause += f"; if :{min(self._unbound)} is a parameter, give its value in `params`"
        if "infinity'" in cause:  # psycopg does not say which column held it
            cause += "; to read it as no date, select CASE WHEN isfinite(column) THEN column END"
        return InputError(f"the query failed: {cause}", code="query-failed")


def _forbid_changes(connection: "Connection", stack: ExitStack) -> None:
    """Start a transaction that is rolled back, and make it read-only where a database can.

    A rollback alone is not enough, since SQLite and MySQL commit a statement such as DROP TABLE.
    """
    database = connection.dialect.name
    if database == "sqlite":
        run = connection.exec_driver_sql
        stack.callback(run, f"PRAGMA query_only = {run('PRAGMA query_only').scalar()}")
        run("PRAGMA query_only = 1")
        run("SAVEPOINT sitemap")  # outside a transaction, the journal mode could still be changed
        stack.callback(run, "RELEASE sitemap")
    elif database in _MYSQL:
        connection.detach()  # so that the application's pool does not get a read-only session
        connection.exec_driver_sql("SET SESSION TRANSACTION READ ONLY")
    elif database == "postgresql":  # the level overrules an engine's autocommit mode
        connection.execution_options(isolation_level="REPEATABLE READ")
        connection.exec_driver_sql("SET TRANSACTION READ ONLY")
    elif level := connection.default_isolation_level:
        connection.execution_options(isolation_level=level)


class _MysqlZone:
    """MySQL gives a TIMESTAMP in the session's time zone, and does not say which that is.

    The session is not set to UTC, since NOW() in the query depends on its zone.
    """

    _TIMESTAMP = 7  # the column type in MySQL's protocol
    _TIME_WITHOUT_ZONE = re.compile(r"""(?!0000)\d{4}-\d\d-\d\d[ T][\d:.]+("|$)""")
    # A zone may equal UTC in only one half of the year, so ask about a January and a July.
    _ASK = """SELECT @@session.time_zone,
        UNIX_TIMESTAMP('2025-01-01') = 1735689600 AND UNIX_TIMESTAMP('2025-07-01') = 1751328000"""

    def __init__(self, connection: "Connection", stack: ExitStack) -> None:
        self._name, self._is_utc = connection.exec_driver_sql(self._ASK).one()
        self._may_doubt = not self._is_utc
        # The query's own connection is busy until its last row.
        self._converter = cache(lambda: stack.enter_context(connection.engine.connect()))

    def with_instants(self, chunk: Chunk, description: Sequence[Sequence[Any]]) -> Chunk:
        """Convert the TIMESTAMP columns to UTC. `description` is the cursor's."""
        return [
            self._in_utc(values) if kind == self._TIMESTAMP else values
            for values, (_, kind, *_) in zip(chunk, description, strict=True)
        ]

    def doubt(self, batch: Batch) -> ZoneDoubt | None:
        """A remark for the first time that still has no zone. It may be a TIMESTAMP's text."""
        dated = [FIELDS.index(field) for field in ("lastmod", "videos", "news")]
        rows = (row for _, row in batch.rows() if isinstance(row, tuple))
        values = (str(row[at]) for row in rows for at in dated if at < len(row))
        if not (self._may_doubt and any(map(self._TIME_WITHOUT_ZONE.search, values))):
            return None
        self._may_doubt = False
        problem = "the query gives times with no zone, and the database's session is not in UTC"
        return ZoneDoubt(f"{problem}; name their zone with `timezone`", code="timezone-unknown")

    def _in_utc(self, values: Sequence[Any]) -> list[Any]:
        """The server converts them, since it may know its own zone only as SYSTEM."""
        times = {value: value for value in values if isinstance(value, datetime)}
        if times and not self._is_utc:
            calls = ", ".join(f"CONVERT_TZ('{time}', zone, '+00:00')" for time in times)
            sql = f"SELECT CONCAT_WS(',', {calls}) FROM (SELECT %s AS zone) AS given"
            texts = self._converter().exec_driver_sql(sql, (self._name,)).scalar_one().split(",")
            times = dict(zip(times, map(datetime.fromisoformat, texts), strict=True))
        return [times[v].replace(tzinfo=UTC) if v in times else v for v in values]


def _parameters_in(sql: str) -> set[str]:
    return {token["name"] for token in _SQL_TOKEN.finditer(sql) if token["name"]}


def _escaped(sql: str, params: Mapping[str, object]) -> str:
    """SQL in which SQLAlchemy takes every colon for text, except in the names of `params`."""
    if unused := params.keys() - _parameters_in(sql):  # the user may count on it to filter rows
        raise QuerySettings.params.error(
            f"gives {min(unused)}, but the query has no :{min(unused)}"
        )
    # The space keeps a cast, as in :site::text, apart from the name.
    return _SQL_TOKEN.sub(
        lambda token: f"{token[0]} " if token["name"] in params else token[0].replace(":", r"\:"),
        sql,
    )


def _sql_in(path: str) -> str:
    try:
        sql = Path(path).read_text("utf-8-sig")
    except OSError as error:
        raise QuerySettings.query_file.error(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise QuerySettings.query_file.error(f"{path} is not UTF-8; save it as that") from None
    if not sql.strip():
        raise QuerySettings.query_file.error(f"{path} is empty")
    return sql


def _engine_for(db: object) -> "Engine":
    """No message here repeats the URL: a malformed one can hide its password anywhere."""
    import sqlalchemy as sa

    engine = getattr(db, "sync_engine", db)  # an asynchronous engine wraps an ordinary one
    if isinstance(engine, sa.Engine):
        _refuse_asynchronous(engine.url, engine.dialect)
        return engine
    if not isinstance(db, str | sa.URL):
        problem = f"must be a URL or an engine, not a {type(db).__name__}"
        raise QuerySettings.db.error(f"{problem}; or give the rows of your own query as entries")
    try:
        # libpq also takes the spelling "postgres".
        url = sa.make_url(re.sub("^postgres:", "postgresql:", db) if isinstance(db, str) else db)
        _refuse_slips(url)
        return sa.create_engine(url, poolclass=sa.NullPool)  # so that no connection stays open
    except SitemapError:
        raise
    except (sa.exc.ArgumentError, ValueError):
        raise QuerySettings.db.error(_NO_URL) from None
    except ImportError as error:
        problem = f"`db` needs a database driver ({error}); install it with pip"
        advice = f"or name one that you have, as in {_usual_scheme(url)}"
        raise InputError(f"{problem}, {advice}", code="driver-missing") from None


def _refuse_slips(url: "URL") -> None:
    if "@" in (url.host or ""):  # the rest of a password
        raise QuerySettings.db.error(_NO_URL)
    note_value("password", str(url.password or url.query.get("password") or ""))
    _refuse_asynchronous(url, url.get_dialect())
    file = url.database if url.get_backend_name() == "sqlite" and not url.query else None
    if file and file != ":memory:" and not Path(file).exists():  # SQLite would create it
        problem = f"`db`: {file} does not exist; an absolute path takes sqlite:////"
        raise InputError(problem, code="file-unreadable")


def _refuse_asynchronous(url: "URL", dialect: Any) -> None:
    if dialect.is_async:
        raise QuerySettings.db.error(
            f"has an asynchronous driver; pass a URL that starts with {_usual_scheme(url)}, "
            "or an engine that create_engine made from one"
        )


def _usual_scheme(url: "URL") -> str:
    database = url.get_backend_name()
    driver = _STREAMING_DRIVERS.get(database)
    return f"{database}+{driver}://" if driver else f"{database}://"
