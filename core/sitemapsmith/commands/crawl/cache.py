"""Keeps what each URL answered in an SQLite file, for the next crawl.

Every answer carries the number of the crawl that last heard it. An answer of the present crawl is
used without a request, so resuming is nothing but keeping the unfinished crawl's number.
"""

import json
import logging
import re
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from email.utils import format_datetime
from http import HTTPStatus
from pathlib import Path

from sitemapsmith.commands.crawl.fetching import Fetcher
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.messages import counted
from sitemapsmith.options.crawl import CrawlSettings
from sitemapsmith.web.models import Response

log = logging.getLogger(__name__)

FORMAT = 1

_APPLICATION_ID = int.from_bytes(b"SmCc")
_SCHEMA = f"""
    BEGIN;
    DROP TABLE IF EXISTS answers;
    DROP TABLE IF EXISTS present;
    CREATE TABLE answers (url TEXT PRIMARY KEY, crawl INTEGER, head TEXT, body BLOB);
    CREATE TABLE present (crawl INTEGER, finished INTEGER, rendered INTEGER);
    INSERT INTO present VALUES (0, TRUE, FALSE);
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
# All that a crawl reads. Others, such as Set-Cookie, may be secret.
_KEPT_HEADERS = ("age", "content-length", "date", "etag", "last-modified", "x-robots-tag")
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_REFUSALS = (401, 403, 407)  # which other credentials may lift
_CREDENTIAL_HEADER = re.compile(r"auth|cookie|key|pass|secret|session|token", re.IGNORECASE)
_CREDENTIAL = re.compile(r"[^\s=;,]{8,}")


class Cache:
    """A fetcher that asks `inner` only for what it lacks, or whether what it has is still true."""

    def __init__(self, db: sqlite3.Connection, inner: Fetcher, private: Mapping[str, str]) -> None:
        self._db = db
        self._has_asked = False
        self._inner = inner
        self._crawl: int = db.execute("SELECT crawl FROM present").fetchone()[0]
        values = (value for name, value in private.items() if _CREDENTIAL_HEADER.search(name))
        self._secrets = [word.encode() for word in _CREDENTIAL.findall(" ".join(values))]

    async def fetch(self, url: str, conditions: Mapping[str, str] | None = None) -> Response:
        """The kept answer if it is this crawl's or the server confirms it, or else a new one."""
        crawl, kept = self._load(url)
        if kept and crawl == self._crawl:
            return kept
        self._has_asked = True
        response = await self._inner.fetch(url, _conditions(kept) if kept else None)
        if kept and response.status == HTTPStatus.NOT_MODIFIED:
            response = _confirmed(kept, response)
        if not response.failed and response.status not in _REFUSALS:
            self._keep(response)
        return response

    def end(self, *, finished: bool) -> None:
        """A `finished` crawl leaves nothing to resume, and the URLs that it missed are gone."""
        if finished:
            self._db.execute("DELETE FROM answers WHERE crawl != ?", (self._crawl,))
            self._db.execute("UPDATE present SET finished = TRUE")
        elif not self._has_asked:
            log.warning(
                "no page was requested, since the crawl stopped where the last one did; raise the "
                "limit, or leave out %s to see what has changed",
                "`resume`",
            )

    def note_refusal(self) -> None:
        """If only kept answers led to a refusal, start afresh next time: the site may be mended."""
        if not self._has_asked:
            self._db.execute("UPDATE present SET finished = TRUE")

    def _load(self, url: str) -> tuple[int, Response | None]:
        query = "SELECT crawl, head, body FROM answers WHERE url = ?"
        for crawl, head, body in self._db.execute(query, (url,)):
            return crawl, Response(url, body=zlib.decompress(body), **json.loads(head))
        return 0, None

    def _keep(self, response: Response) -> None:
        fields = {name: response.fields[name] for name in _KEPT_HEADERS if name in response.fields}
        head = {
            "status": response.status,
            "fields": {"date": [format_datetime(response.sent)], **fields},
            "media_type": response.media_type,
            "charset": response.charset,
            "location": response.location,
            "canonical": response.canonical,
            "too_large": response.too_large,
        }
        text = json.dumps(head)
        # Some applications write a visitor's token into their pages.
        if not any(secret in response.body or secret in text.encode() for secret in self._secrets):
            row = (response.url, self._crawl, text, zlib.compress(response.body, 1))
            self._db.execute("REPLACE INTO answers VALUES (?, ?, ?, ?)", row)


@contextmanager
def cache_file(path: Path, settings: CrawlSettings) -> Iterator[sqlite3.Connection]:
    """Open the file for one crawl: a new one, or with `resume` the one that did not finish."""
    if path.exists() and not path.is_file():
        raise CrawlSettings.cache.error("must be an ordinary file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # the pages may be from behind a login
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", code="cache-unusable") from None
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as db:
            _prepare(db, path)
            _begin_crawl(db, path, resume=settings.resume, rendered=settings.render)
            yield db
    except sqlite3.OperationalError as error:  # such as a full disk
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        problem = "another crawl is using it" if busy else str(error)
        raise InputError(f"{path}: {problem}", code="busy" if busy else "cache-unusable") from None
    except (sqlite3.DatabaseError, zlib.error) as error:
        problem = f"{path} is damaged ({error}); delete it to start afresh"
        raise InputError(problem, code="cache-unusable") from None


def _prepare(db: sqlite3.Connection, path: Path) -> None:
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    (owner,) = db.execute("PRAGMA application_id").fetchone()
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if owner != _APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        problem = f" {path} holds another database; name a new file"
        raise ConfigError("`cache`" + problem, code="output-taken")
    # Each answer is committed as it comes, at little cost, so that even SIGKILL loses none.
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    if (owner, version) != (_APPLICATION_ID, FORMAT):
        if version:
            log.info("%s is from another version of Sitemapsmith, so it is started afresh", path)
        db.executescript(_SCHEMA)


def _begin_crawl(db: sqlite3.Connection, path: Path, *, resume: bool, rendered: bool) -> None:
    crawl, finished, was_rendered = db.execute("SELECT * FROM present").fetchone()
    if rendered != was_rendered:
        db.execute("DELETE FROM answers")
    elif resume and not finished:
        (count,) = db.execute("SELECT count(*) FROM answers WHERE crawl = ?", (crawl,)).fetchone()
        log.info("resuming the crawl in %s, which has %s", path, counted(count, "answer"))
        return
    db.execute("UPDATE present SET crawl = crawl + 1, finished = FALSE, rendered = ?", (rendered,))


def _conditions(kept: Response) -> dict[str, str]:
    """The headers that ask whether a page has changed. Other answers have no body to save."""
    if not kept.body:
        return {}
    return {ask: kept.header(name) for name, ask in _CONDITIONS.items() if kept.header(name)}


def _confirmed(kept: Response, not_modified: Response) -> Response:
    """A kept answer with the headers that a 304 brings up to date."""
    fresh = dict(not_modified.fields)
    fresh.pop("content-length", None)
    if "last-modified" not in fresh:
        # A Last-Modified that only echoed the old Date would look true beside a new one.
        fresh.pop("date", None)
        fresh.pop("age", None)
    canonical = not_modified.canonical or kept.canonical
    return replace(kept, fields={**kept.fields, **fresh}, canonical=canonical)
