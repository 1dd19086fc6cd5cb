"""What was added, changed and removed between two sets of sitemaps."""

import json
import logging
import marshal
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b, file_digest
from io import BufferedReader
from operator import itemgetter
from typing import IO, Any, Unpack, cast

from sitemapsmith.cleaning.dates import DateParser, instant, readable
from sitemapsmith.cleaning.labels import clean_priority
from sitemapsmith.entry import Change
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.masking import masked
from sitemapsmith.messages import quoted, warn
from sitemapsmith.options.commands import DiffSettings
from sitemapsmith.options.keywords import DiffOptions
from sitemapsmith.options.web import WebSettings
from sitemapsmith.protocol import MAX_BYTES
from sitemapsmith.sitemaps.changes import LIST_START
from sitemapsmith.sitemaps.forms import EXTENSIONS, PLAIN_FIELDS
from sitemapsmith.sitemaps.local import Disk
from sitemapsmith.sitemaps.place import Member, Place
from sitemapsmith.sitemaps.raw_entries import RawEntry, normalised_locs
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.sitemaps.walk import locate, walk
from sitemapsmith.storage.scratch import scratch_database
from sitemapsmith.storage.side_files import side_file

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 4 * MAX_BYTES  # the old set may be another tool's, and oversized

_MOST_SKIPS_LOGGED = 5
_BATCH_ROWS = 100
_DATES = DateParser()
# A URL's state is one text that joins a rank, its lastmod, changefreq, priority and extensions.
# If a URL is listed twice, the greater state counts, so that neither order nor sharding matters.
# The rank makes a sitemap's entry count before a feed's.
_SEPARATOR = "\x1f"  # which no entry can hold
_SORT_KEYS: dict[str, Any] = {"image": None, "link": itemgetter(1, 0)}
_SCHEMA = """
CREATE TABLE states (loc TEXT, old TEXT, new TEXT);
"""
_INSERT = "INSERT INTO states (loc, {}) VALUES (?, ?)"
_COPY = "UPDATE states SET {} = coalesce(old, new) WHERE rowid BETWEEN ? AND ?"
_PAIRS = "SELECT loc, max(old), max(new) FROM states GROUP BY loc ORDER BY loc"


class FieldChange(Change):
    """A changed URL whose `fields` has the old and the new value of each field that differs."""

    fields: Mapping[str, tuple[Any, Any]]

    def to_json(self) -> str:
        """One line of a change list, without its line end."""
        return json.dumps({**self._asdict(), "fields": self.fields})


@dataclass(frozen=True, slots=True, kw_only=True)
class DiffResult:
    """How many URLs were of each kind. `skipped` counts the entries whose `loc` is no URL.

    `fields` counts the changed URLs by the fields that differ, if those were asked for.
    """

    added: int
    changed: int
    removed: int
    unchanged: int
    skipped: int
    fields: Mapping[str, int] = field(default_factory=dict, hash=False)


def diff_sitemaps(
    old: str | os.PathLike[str],
    new: str | os.PathLike[str],
    **options: Unpack[DiffOptions],
) -> DiffResult:
    """Compare two sets, each a file, a folder, a sitemap's URL or a site's.

    `changes` is a file to write as JSON Lines, or a function to call with each `Change`, in the
    order of the URLs. With `fields`, a changed URL is a `FieldChange`. A set that cannot be read
    whole raises `InputError` before any change is given.
    """
    settings = DiffSettings(**options)
    web = settings.given_for(WebSettings)
    places = {
        "old": locate(old, public_url=settings.public_url, **web),
        "new": locate(new, public_url=settings.public_url, **web),
    }
    kinds: Counter[str] = Counter()
    by_field: Counter[str] = Counter()
    with scratch_database(_SCHEMA) as db:
        states = _States(db, keep_extensions=settings.fields)
        # A folder is read first, since an extra sitemap that it lacks is skipped on both sides.
        for column in sorted(places, key=lambda column: not isinstance(places[column], Disk)):
            states.save(places[column], column)
        with _receiver(settings.changes) as receive:
            for change in _changes(db.execute(_PAIRS), settings.fields):
                kinds[change.change if change else "unchanged"] += 1
                if isinstance(change, FieldChange):
                    by_field.update(change.fields.keys())
                if change:
                    receive(change)
    return DiffResult(
        added=kinds["added"],
        changed=kinds["changed"],
        removed=kinds["removed"],
        unchanged=kinds["unchanged"],
        skipped=states.skipped,
        fields=dict(by_field.most_common()),
    )


class _States:
    """Saves the state of each URL. Extensions are only a digest, unless they are to be shown."""

    def __init__(self, db: sqlite3.Connection, *, keep_extensions: bool) -> None:
        self.skipped = 0
        self._db = db
        self._keep_extensions = keep_extensions
        self._absent_extras: set[str] = set()
        self._saved = 0  # rows
        self._shards: dict[bytes, tuple[int, int]] = {}  # the first and last row, by digest

    def save(self, place: Place, column: str) -> None:
        """Save the states of one set in this column."""
        for file in walk(place, max_bytes=MAX_FILE_BYTES, skip=self._is_absent_extra):
            digest = _digest(file.stream) if file.member.listed_at else None
            if digest in self._shards:  # the other set has the same bytes, so they are not parsed
                self._db.execute(_COPY.format(column), self._shards[digest])
                continue
            saved, skipped = self._saved, self.skipped
            for batch in file.page_batches():
                rows = self._rows(file.reader, batch)
                self._saved += self._db.executemany(_INSERT.format(column), rows).rowcount
            if self.skipped > skipped and self._saved == saved:  # it would look like a removal
                raise FileError("not-a-sitemap", "the file holds no URL", file.reader.name)
            if digest and self.skipped == skipped:  # what is skipped is reported for each set
                self._shards[digest] = saved + 1, self._saved

    def _is_absent_extra(self, shard: Member) -> bool:
        """Another program's sitemap, which an index of ours lists, need not be in the build."""
        if shard.is_extra and shard.refusal and shard.url not in self._absent_extras:
            log.info("%s is not part of the set, so its URLs are not compared", masked(shard.url))
            self._absent_extras.add(shard.url)
        return shard.url in self._absent_extras

    def _rows(self, reader: SitemapReader, batch: list[RawEntry]) -> list[tuple[str, str]]:
        rank, rows = "0" if reader.kind == "feed" else "1", []
        for url, entry in zip(normalised_locs(batch), batch, strict=True):
            if url:
                labels = _labels(entry.changefreq[:99], entry.priority[:99])
                extensions = self._extensions(entry) if entry.extensions else ""
                rows.append((url, _SEPARATOR.join((rank, entry.lastmod, labels, extensions))))
                continue
            self.skipped += 1
            if self.skipped <= _MOST_SKIPS_LOGGED:
                problem = f"{quoted(entry.loc)} is not an absolute URL"
                warn("entry-skipped", f"skipped {reader.name}:{entry.line}: {problem}")
        return rows

    def _extensions(self, entry: RawEntry) -> str:
        """An entry's extensions as a text that does not depend on their order."""
        for element, items in entry.extensions.items():
            if len(items) > 1:
                entry.extensions[element] = sorted(items, key=_SORT_KEYS.get(element, repr))
        if self._keep_extensions:
            written = entry.written()
            return json.dumps({name: written.get(name) for name in EXTENSIONS.values()})
        # The reader sorts all keys, and version 2 of `marshal` gives equal values equal bytes.
        return blake2b(marshal.dumps(entry.extensions, 2), digest_size=12).hexdigest()


def _digest(stream: IO[bytes]) -> bytes:
    """The digest of a whole file that is being read."""
    position = stream.tell()
    stream.seek(0)
    digest = file_digest(cast(BufferedReader, stream), "sha256").digest()
    stream.seek(position)
    return digest


@lru_cache(maxsize=128)
def _labels(changefreq: str, priority: str) -> str:
    with suppress(EntryError):
        priority = clean_priority(priority)
    return changefreq.lower() + _SEPARATOR + priority


def _changes(pairs: sqlite3.Cursor, in_detail: bool) -> Iterator[Change | None]:
    """Each URL's change, or None. Dates are much quicker to read many at a time."""
    while rows := pairs.fetchmany(_BATCH_ROWS):
        differing = [row for row in rows if row[1] != row[2]]
        yield from [None] * (len(rows) - len(differing))
        lastmods = [(after or before).split(_SEPARATOR)[1] for _, before, after in differing]
        try:
            dates = _DATES.clean_all(lastmods)
        except EntryError:
            dates = list(map(readable, lastmods))
        for (loc, before, after), date in zip(differing, dates, strict=True):
            yield _compare(loc, before, after, date or None, in_detail)


def _compare(loc: str, before: str, after: str, date: str | None, in_detail: bool) -> Change | None:
    """The change between two states that differ as text, which may be only in spelling."""
    if not (before and after):
        return Change("added" if after else "removed", loc, date)
    _, lastmod, *rest = after.split(_SEPARATOR)
    _, old_lastmod, *old_rest = before.split(_SEPARATOR)
    old_date = old_lastmod != lastmod and readable(old_lastmod)
    if date and old_date and instant(old_date) == instant(date):
        old_lastmod = lastmod
    if (old_lastmod, old_rest) == (lastmod, rest):
        return None
    if not in_detail:
        return Change("changed", loc, date)
    old, new = _values(old_lastmod, *old_rest), _values(lastmod, *rest)
    change = FieldChange("changed", loc, date)
    change.fields = {name: (old[name], new[name]) for name in old if old[name] != new[name]}
    return change


def _values(lastmod: str, changefreq: str, priority: str, extensions: str) -> dict[str, Any]:
    """A state's fields, with None for those that are absent."""
    values = {"lastmod": lastmod, "changefreq": changefreq, "priority": priority}
    values |= json.loads(extensions or "{}")
    return {name: values.get(name) or None for name in (*PLAIN_FIELDS[1:], *EXTENSIONS.values())}


@contextmanager
def _receiver(
    changes: str | os.PathLike[str] | Callable[[Change], object] | None,
) -> Iterator[Callable[[Change], object]]:
    if changes is None or callable(changes):
        yield changes or (lambda _: None)
    elif changes == "-":
        yield lambda change: sys.stdout.write(masked(f"{change.to_json()}\n"))
        sys.stdout.flush()
    else:
        with side_file(changes, "changes", LIST_START) as file:
            yield lambda change: file.write(masked(f"{change.to_json()}\n").encode())
