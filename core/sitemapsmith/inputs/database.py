"""Entries from an SQL query, through SQLAlchemy."""

import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sitemapsmith.errors import ConfigError, InputError, needs_extra
from sitemapsmith.inputs.mysql import session_zone
from sitemapsmith.inputs.source import BATCH_ROWS, Batch, Source
from sitemapsmith.inputs.typed import CHUNK_ROWS, Chunk, typed_batches
from sitemapsmith.options.input import QuerySettings

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection, Engine, Executable

log = logging.getLogger(__name__)

# The databases whose drivers hold a whole result unless they have a server-side cursor, each
# with a driver that has one.
_STREAMING_DRIVERS = {"postgresql": "psycopg", "mysql": "pymysql", "mariadb": "pymysql"}
_NO_URL = (
    "is not a database URL that SQLAlchemy knows; write it as "
    "postgresql+psycopg://user:password@host/name, with @ in a password as %40"
)


def read_database(
    db: "str | URL | Engine",
    query: "str | Executable | None" = None,
    *,
    query_file: str | os.PathLike[str] | None = None,
) -> Source:
    """The entries that a query returns, streamed through a server-side cursor.

    `db` is an SQLAlchemy URL or engine. The query is given as `query`, or stands in `query_file`.
    Columns are matched by name, as in a CSV file.
    """
    if query is not None and query_file is None:
        return _Query(db, query)
    if query is None and (path := QuerySettings(query_file=query_file).query_file):
        return _Query(db, _sql_in(path))
    problem = "give either `query` or `query_file`"
    raise ConfigError(problem, code="input-unclear")


class _Query(Source):
    def __init__(self, db: "str | URL | Engine", query: "str | Executable") -> None:
        with needs_extra("sql"):
            import sqlalchemy as sa

        engine = getattr(db, "sync_engine", db)  # an asynchronous engine wraps an ordinary one
        self._own_engine = not isinstance(engine, sa.Engine)
        self._engine = engine if isinstance(engine, sa.Engine) else _new_engine(_checked_url(db))
        if self._engine.dialect.is_async:
            raise _asynchronous(self._engine.url)
        # A colon in a user's SQL is text, not a parameter.
        self._query = sa.text(query.replace(":", r"\:")) if isinstance(query, str) else query

    def batches(self) -> Iterator[Batch]:
        from sqlalchemy.exc import SQLAlchemyError

        with ExitStack() as stack:
            if self._own_engine:
                stack.callback(self._engine.dispose)
            try:
                connection = stack.enter_context(self._engine.connect())
            except (SQLAlchemyError, TypeError) as error:  # TypeError: a parameter in the URL
                raise self._failure(error) from None
            try:
                yield from self._batches(connection)
            except SQLAlchemyError as error:
                raise self._failure(error) from None

    def _batches(self, connection: "Connection") -> Iterator[Batch]:
        dialect = connection.dialect
        if dialect.name in _STREAMING_DRIVERS and not dialect.supports_server_side_cursors:
            advice = "the driver %s cannot stream, so it holds all rows in memory; use %s"
            log.warning(advice, dialect.driver, _usual_scheme(self._engine.url))
        zone = session_zone(connection) if dialect.name in ("mysql", "mariadb") else None
        with connection.execution_options(yield_per=CHUNK_ROWS).execute(self._query) as result:
            names = list(result.keys())
            parts = result.partitions(BATCH_ROWS)
            chunks: Iterator[Chunk] = (list(zip(*rows, strict=True)) for rows in parts)
            if zone is None:
                yield from typed_batches(names, chunks, "the query")
            else:
                description = result.cursor.description
                chunks = (zone.attached(chunk, description) for chunk in chunks)
                yield from zone.doubted(typed_batches(names, chunks, "the query"))

    def _failure(self, error: Exception) -> InputError:
        cause = " ".join(str(getattr(error, "orig", None) or error).split())
        url = self._engine.url
        for secret in filter(None, (url.password, url.query.get("password"))):
            cause = cause.replace(str(secret), "***").replace(quote(str(secret)), "***")
        return InputError(f"the query failed: {cause}", code="query-failed")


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


def _checked_url(db: object) -> "URL":
    """No message here repeats the URL: a malformed one can hide its password anywhere."""
    import sqlalchemy as sa

    if isinstance(db, str) and db.startswith("postgres://"):  # libpq's other spelling
        db = db.replace("postgres", "postgresql", 1)
    if not isinstance(db, str | sa.URL):
        problem = f"must be a URL or an engine, not a {type(db).__name__}"
        raise QuerySettings.db.error(f"{problem}; or give the rows of your own query as entries")
    try:
        url = sa.make_url(db)
        is_async = url.get_dialect().is_async
    except (sa.exc.ArgumentError, ValueError):
        raise QuerySettings.db.error(_NO_URL) from None
    if "@" in (url.host or ""):
        raise QuerySettings.db.error(_NO_URL)
    if is_async:
        raise _asynchronous(url)
    return url


def _new_engine(url: "URL") -> "Engine":
    import sqlalchemy as sa

    file = url.database if url.get_backend_name() == "sqlite" and not url.query else None
    if file and file != ":memory:" and not Path(file).exists():  # SQLite would create it
        problem = f": {file} does not exist; an absolute path takes sqlite:////"
        raise InputError("`db`" + problem, code="file-unreadable")
    try:
        return sa.create_engine(url)
    except (sa.exc.ArgumentError, ValueError):
        raise QuerySettings.db.error(_NO_URL) from None
    except ImportError as error:
        problem = f" needs a database driver ({error}); install it with pip"
        if url.get_backend_name() in _STREAMING_DRIVERS:
            problem += f", or name one that you have, as in {_usual_scheme(url)}"
        raise InputError("`db`" + problem, code="driver-missing") from None


def _asynchronous(url: "URL") -> ConfigError:
    return QuerySettings.db.error(
        f"has an asynchronous driver; pass a URL that starts with {_usual_scheme(url)}, "
        "or an engine that create_engine made from one"
    )


def _usual_scheme(url: "URL") -> str:
    database = url.get_backend_name()
    driver = _STREAMING_DRIVERS.get(database)
    return f"{database}+{driver}://" if driver else f"{database}://"
