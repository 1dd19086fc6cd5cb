"""Keeps what a crawl learned from each URL in an SQLite file, for the next crawl.

Each row carries the number of the crawl that last got that answer. A row of the present crawl is
used without a request, so resuming only means keeping the unfinished crawl's number. A page is
kept as what was read from it, so an unchanged page is not even parsed again.
"""

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from isal import isal_zlib

from sitemapsmith.cleaning.urls import folder_of
from sitemapsmith.commands.crawl.frontier import Answer
from sitemapsmith.errors import ConfigError, InputError, SitemapError
from sitemapsmith.masking import holds_secret
from sitemapsmith.messages import warn
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.page import Page

log = logging.getLogger(__name__)

FORMAT = 4
SQLITE_START = b"SQLite format 3\0"

_APPLICATION_ID = int.from_bytes(b"SmCc")
_SCHEMA = """
    DROP TABLE IF EXISTS answers;
    DROP TABLE IF EXISTS present;
    CREATE TABLE answers (url TEXT PRIMARY KEY, crawl INTEGER, answer BLOB);
    CREATE TABLE present (crawl INTEGER, finished INTEGER);
    INSERT INTO present VALUES (0, TRUE);
"""
_FINISH = "UPDATE present SET finished = TRUE"
# The options that decide what is read from a page.
_READING = ("render", "images", "selector", "track", "timezone", "date_format", "rewrite_to")
_DATES = ("modified", "published", "served")
_OF_PAGE = ("left_out", "noindex", "redirect", "canonical", "alternates", "images", "fingerprint")
_REFUSALS = (401, 403, 407)  # which other credentials may lift


class Cache:
    """The answers of this crawl and of earlier ones."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self.has_asked = False  # whether this crawl has needed the server at all
        self._db = db
        self._crawl: int = db.execute("SELECT crawl FROM present").fetchone()[0]

    def get(self, url: str) -> tuple[Answer | None, bool]:
        """The answer that is kept for a URL, and whether this crawl has got it."""
        query = "SELECT crawl, answer FROM answers WHERE url = ?"
        crawl, data = self._db.execute(query, (url,)).fetchone() or (None, None)
        self.has_asked |= crawl != self._crawl
        return data and _from_json(url, zlib.decompress(data)), crawl == self._crawl

    def keep(self, answers: Mapping[str, Answer]) -> None:
        """Save answers by URL, except those that may differ at the next try or hold a secret."""
        with self._db:
            self._db.execute("BEGIN")
            for url, answer in answers.items():
                text = json.dumps(answer, default=_for_json)
                is_final = not answer.failed and answer.status not in _REFUSALS
                if is_final and not holds_secret(f"{url} {text}"):
                    row = url, self._crawl, isal_zlib.compress(text.encode())
                    self._db.execute("REPLACE INTO answers VALUES (?, ?, ?)", row)

    def end(self, *, finished: bool) -> None:
        """A `finished` crawl leaves nothing to resume, and the URLs that it missed are gone."""
        if finished:
            self._db.execute("DELETE FROM answers WHERE crawl != ?", (self._crawl,))
            self._db.execute(_FINISH)
        elif not self.has_asked:
            warn(
                "crawl-incomplete",
                "no page was requested, since the crawl stopped where the last one did; raise the "
                "limit, or leave out `resume` to see what has changed",
            )


@contextmanager
def open_cache(start: str, settings: CrawlSettings) -> Iterator[Cache]:
    """Open the file for one crawl: a new one, or with `resume` the one that did not finish."""
    path = Path(str(settings.cache))
    if path.exists() and not path.is_file():
        raise CrawlSettings.cache.error("must be an ordinary file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # the pages may be from behind a login
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}", code="cache-unusable") from None
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as db:
            _prepare(db, path, start, settings)
            cache = Cache(db)
            try:
                yield cache
            except SitemapError as error:
                if error.code in ("no-urls", "set-shrinks", "would-lose") and not cache.has_asked:
                    db.execute(_FINISH)  # kept answers alone were refused; the site may be fixed
                raise
    except sqlite3.OperationalError as error:  # such as a full disk
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        problem = "another crawl is using it" if busy else str(error)
        raise InputError(f"{path}: {problem}", code="busy" if busy else "cache-unusable") from None
    except (sqlite3.DatabaseError, zlib.error) as error:
        problem = f"{path} is damaged ({error}); delete it to start afresh"
        raise InputError(problem, code="cache-unusable") from None


def _prepare(db: sqlite3.Connection, path: Path, start: str, settings: CrawlSettings) -> None:
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    (owner,) = db.execute("PRAGMA application_id").fetchone()
    if owner != _APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        problem = f"`cache` {path} holds another database; name a new file"
        raise ConfigError(problem, code="output-taken")
    # With these a commit costs little, and what is committed survives SIGKILL.
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    # The file's version is a checksum of all that its answers depend on.
    options = [str(getattr(settings, name)) for name in _READING]
    made_by = ascii((FORMAT, version("sitemapsmith"), folder_of(start), options))
    checksum = zlib.crc32(made_by.encode()) // 2
    if db.execute("PRAGMA user_version").fetchone() != (checksum,):
        if owner:
            log.info("%s was made by another version or with other options, so it is emptied", path)
        marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {checksum};"
        db.executescript(f"BEGIN; {_SCHEMA} {marks} COMMIT;")
    if settings.resume and db.execute("SELECT 1 FROM present WHERE NOT finished").fetchone():
        log.info("resuming the crawl in %s", path)
    else:
        db.execute("UPDATE present SET crawl = crawl + 1, finished = FALSE")


def _for_json(value: Answer | Page | date) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    names = _DATES + _OF_PAGE if isinstance(value, Page) else Answer.__slots__
    return {name: field for name in names if (field := getattr(value, name))}


def _from_json(url: str, text: bytes) -> Answer:
    fields = json.loads(text)
    if (page := fields.get("page")) is not None:
        for name in page.keys() & _DATES:
            page[name] = (datetime if "T" in page[name] else date).fromisoformat(page[name])
        fields["page"] = Page(url, **page)
    return Answer(**fields)
