"""Keeps what a crawl learned from each URL in an SQLite file, for the next crawl.

Each row carries the number of the crawl that last got that answer. A row of the present crawl is
used without a request, so resuming only means keeping the unfinished crawl's number. A page is
kept as the facts that were read from it, so an unchanged page is not even parsed again.
"""

import json
import logging
import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from email.utils import format_datetime
from http import HTTPStatus
from importlib.metadata import version
from pathlib import Path

from isal import isal_zlib

from sitemapsmith.cleaning.urls import folder_of
from sitemapsmith.commands.crawl.answers import Answer, Fetcher, HtmlFacts
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.masking import holds_secret, masked
from sitemapsmith.messages import warn
from sitemapsmith.options.commands import CrawlSettings
from sitemapsmith.pages.html import says_nofollow, says_noindex
from sitemapsmith.web.models import Response

log = logging.getLogger(__name__)

FORMAT = 3

_APPLICATION_ID = int.from_bytes(b"SmCc")
_SCHEMA = f"""
    BEGIN;
    DROP TABLE IF EXISTS answers;
    DROP TABLE IF EXISTS present;
    CREATE TABLE answers (url TEXT PRIMARY KEY, crawl INTEGER, answer BLOB);
    CREATE TABLE present (crawl INTEGER, finished INTEGER, options TEXT);
    INSERT INTO present VALUES (0, TRUE, NULL);
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""
# All that a crawl reads. Others, such as Set-Cookie, may be secret.
_KEPT_HEADERS = ("age", "content-length", "date", "etag", "last-modified", "x-robots-tag")
_KEPT_FIELDS = ("status", "media_type", "location", "canonical", "too_large")
_FACTS = [field.name for field in fields(HtmlFacts)]
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_REFUSALS = (401, 403, 407)  # which other credentials may lift


class Cache:
    """Asks a fetcher only for what the file lacks, or whether what it has is still true."""

    def __init__(self, db: sqlite3.Connection, fetcher: Fetcher) -> None:
        self._db = db
        self._fetcher = fetcher
        self._crawl: int = db.execute("SELECT crawl FROM present").fetchone()[0]
        self._has_asked = False

    async def fetch(self, url: str) -> Answer:
        """The kept answer if it is this crawl's or the server confirms it, or else a new one."""
        crawl, kept = self._row(url)
        if kept and crawl == self._crawl:
            return kept
        self._has_asked = True
        response = await self._fetcher(url, _conditions(kept) if kept else {})
        if kept and response.status == HTTPStatus.NOT_MODIFIED:
            return Answer(_confirmed(kept.response, response), kept.facts)
        return Answer(response)

    def add_text_hash(self, url: str, text_hash: int | None) -> None:
        """Add it to a page's facts, so that no later crawl need request the page for it."""
        crawl, kept = self._row(url)
        if kept and kept.facts and crawl == self._crawl:
            kept.facts.text_hash = text_hash
            self.keep([kept])

    def keep(self, answers: Iterable[Answer]) -> None:
        """Save answers, except those that may be different at the next try or hold a secret."""
        with self._db:
            self._db.execute("BEGIN")
            for answer in answers:
                response, text = answer.response, _as_json(answer)
                is_final = not response.failed and response.status not in _REFUSALS
                if is_final and not (holds_secret(response.url) or holds_secret(text)):
                    data = isal_zlib.compress(text.encode(errors="surrogatepass"))
                    row = (response.url, self._crawl, data)
                    self._db.execute("REPLACE INTO answers VALUES (?, ?, ?)", row)

    def end(self, *, finished: bool) -> None:
        """A `finished` crawl leaves nothing to resume, and the URLs that it missed are gone."""
        if finished:
            self._db.execute("DELETE FROM answers WHERE crawl != ?", (self._crawl,))
            self._db.execute("UPDATE present SET finished = TRUE")
        elif not self._has_asked:
            warn(
                "crawl-incomplete",
                "no page was requested, since the crawl stopped where the last one did; raise the "
                "limit, or leave out `resume` to see what has changed",
            )

    def note_refusal(self) -> None:
        """If only kept answers led to a refusal, start afresh next time: the site may be fixed."""
        if not self._has_asked:
            self._db.execute("UPDATE present SET finished = TRUE")

    def _row(self, url: str) -> tuple[int, Answer | None]:
        query = "SELECT crawl, answer FROM answers WHERE url = ?"
        for crawl, data in self._db.execute(query, (url,)):
            head, facts = json.loads(zlib.decompress(data))
            return crawl, Answer(Response(url, **head), facts and HtmlFacts(**facts))
        return 0, None


@contextmanager
def open_cache(
    path: Path, start: str, fetcher: Fetcher, settings: CrawlSettings
) -> Iterator[Cache]:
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
            _begin_crawl(db, path, _reading_options(start, settings), resume=settings.resume)
            yield Cache(db, fetcher)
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
    (found_format,) = db.execute("PRAGMA user_version").fetchone()
    if owner != _APPLICATION_ID and db.execute("SELECT 1 FROM sqlite_master").fetchone():
        problem = f"`cache` {path} holds another database; name a new file"
        raise ConfigError(problem, code="output-taken")
    # With these a commit costs little, and what is committed survives SIGKILL.
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    if (owner, found_format) != (_APPLICATION_ID, FORMAT):
        db.executescript(_SCHEMA)


def _begin_crawl(db: sqlite3.Connection, path: Path, options: str, *, resume: bool) -> None:
    finished, kept_options = db.execute("SELECT finished, options FROM present").fetchone()
    if kept_options not in (None, options):
        log.info("%s was made by another version or with other options, so it is emptied", path)
        db.execute("DELETE FROM answers")
    elif resume and not finished:
        log.info("resuming the crawl in %s", path)
        return
    db.execute("UPDATE present SET crawl = crawl + 1, finished = FALSE, options = ?", (options,))


def _reading_options(start: str, settings: CrawlSettings) -> str:
    """Everything that decides which facts are read from a page."""
    fingerprint_base = masked(folder_of(start)) if settings.track else None
    content = settings.render, settings.images, settings.selector, fingerprint_base
    return ascii((version("sitemapsmith"), *content, str(settings.timezone), settings.date_format))


def _as_json(answer: Answer) -> str:
    response = answer.response
    headers = {name: response.fields[name] for name in _KEPT_HEADERS if name in response.fields}
    if "date" not in headers:
        headers["date"] = [format_datetime(response.sent)]
    head = {name: getattr(response, name) for name in _KEPT_FIELDS} | {"fields": headers}
    facts = answer.facts and {name: getattr(answer.facts, name) for name in _FACTS}
    return json.dumps([head, facts], ensure_ascii=False)


def _conditions(kept: Answer) -> dict[str, str]:
    """The headers that ask whether a page has changed. Other answers have no body to save.

    A 304 cannot say that a header is gone, so a page that one restricts is requested in full.
    """
    response, tags = kept.response, kept.response.robots_tags
    is_restricted = says_noindex(tags) or says_nofollow(tags)
    if not kept.facts or is_restricted or response.canonical not in (None, response.url):
        return {}
    return {ask: value for name, ask in _CONDITIONS.items() if (value := response.header(name))}


def _confirmed(kept: Response, not_modified: Response) -> Response:
    """A kept response with the headers that a 304 brings up to date."""
    fresh = dict(not_modified.fields)
    fresh.pop("content-length", None)
    if "last-modified" not in fresh:
        # A Last-Modified that only echoed the old Date would look true beside a new one.
        fresh.pop("date", None)
        fresh.pop("age", None)
    canonical = not_modified.canonical or kept.canonical
    return replace(kept, fields={**kept.fields, **fresh}, canonical=canonical)
