"""Checks each file of a set as it streams past, and saves what later rules need of it."""

import json
import logging
from collections import Counter
from collections.abc import Iterator
from itertools import count, repeat

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import instant, newest
from sitemapsmith.cleaning.urls import Scope, folder_of, origin
from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.commands.check.findings import CheckedFile, Fault
from sitemapsmith.commands.check.markup import EntryRules, file_faults
from sitemapsmith.commands.check.values import FIRST_DAY, ValueRules, label_faults, w3c_date
from sitemapsmith.errors import FileError
from sitemapsmith.messages import printable, quoted
from sitemapsmith.publishing.index import INDEX_MARKER
from sitemapsmith.site.left_out import recorded_count
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import RawEntry, absolute_url
from sitemapsmith.sitemaps.walk import HARMLESS, SetFile, walk

log = logging.getLogger(__name__)

MAX_ENTRIES_READ = 5 * protocol.MAX_URLS

_as_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


def check_files(audit: Audit, checked: CheckedSet) -> None:
    """Read a set. Afterwards the audit's database holds its URLs and their hreflang links."""
    checker = _FileChecker(audit, checked)
    for file in walk(
        checked.place, checker.report, max_bytes=protocol.MAX_BYTES, skip=_is_elsewhere
    ):
        checker.read(file)


def _is_elsewhere(shard: Member) -> bool:
    """One of our index's `extra_sitemaps` need not be among its files."""
    if is_elsewhere := bool(shard.is_extra and shard.refusal):
        log.info("%s is not part of the set, so it is not checked", quoted(shard.url))
    return is_elsewhere


class _FileChecker:
    def __init__(self, audit: Audit, checked: CheckedSet) -> None:
        self._audit = audit
        self._set = checked
        self._values = ValueRules(self._note)
        self._name = ""  # of the file that is being checked
        self._entry = RawEntry(1, "")  # that is being checked
        self._number: int | None = None  # of that entry, or None in an index
        self._first: int | None = None  # the number of the batch's first entry
        self._robots_seen: set[str] = set()

    def report(self, error: FileError) -> None:
        """Note a stray element, a file that could not be read to its end, or a faulty link."""
        if error.code not in (*HARMLESS, "xml-structure"):
            self._set.is_whole = False
        self._audit.findings.add(error.code, error.name, error.line, error.problem)

    def read(self, file: SetFile) -> None:
        """Check one file."""
        member, reader = file.member, file.reader
        self._name = member.name
        self._entry, self._number = RawEntry(reader.line, ""), None  # the file as a whole
        for fault in file_faults(member, reader):
            self._note(*fault)
        self._check_robots(member)
        rules = None if reader.root is None or reader.kind == "feed" else EntryRules(reader.root)
        first, entries, articles, latest = self._audit.urls, 0, 0, ""
        for batch in filter(None, file.batches):
            self._first = None if reader.is_index else first + entries
            self._check_markup(rules, batch)
            dates = self._lastmods(batch)
            latest = newest([latest, *dates])
            if reader.is_index:
                self._check_shards(member, batch)
            else:
                self._check_pages(member, batch, dates)
            news = [entry for entry in batch if "news" in entry.extensions]
            if reader.kind != "list":  # which no search engine reads
                self._check_count(entries, batch, protocol.MAX_URLS, "file-count")
                self._check_count(articles, news, protocol.MAX_NEWS, "news-count")
            entries, articles = entries + len(batch), articles + len(news)
            self._audit.show_progress()
            if entries > MAX_ENTRIES_READ and reader.kind != "list":
                problem = f"reading stops here, past {MAX_ENTRIES_READ:,} entries"
                self.report(FileError("file-count", problem, member.name, reader.line))
                break
        if reader.is_at_end and not entries:
            self._note("file-empty", "the file has no entries")
        if member.name in self._audit.findings.failed_files:  # engines refuse all of its URLs
            for number in range(first, self._audit.urls):
                self._audit.findings.mark_faulty(number)
        self._finish(file, entries, articles, latest)

    def _finish(self, file: SetFile, entries: int, articles: int, latest: str) -> None:
        member, reader = file.member, file.reader
        purpose = "feed" if reader.kind == "feed" else "news" if 2 * articles >= entries else ""
        self._audit.db.execute(
            "INSERT INTO purposes VALUES (?, ?)", (len(self._audit.files), purpose)
        )
        if member.listed_at is None:
            self._set.is_ours |= INDEX_MARKER.encode() in reader.head
            left_out = recorded_count(reader.closing_comments())
            self._set.left_out = max(self._set.left_out, left_out)
        self._audit.files.append(
            CheckedFile(
                name=printable(member.name),
                kind="index" if reader.is_index else "sitemap",
                urls=entries,
                size=reader.size,
                lastmod=latest or None,
                index_lastmod=self._check_index_date(member, "" if reader.is_index else latest),
            )
        )

    def _each(self, batch: list[RawEntry]) -> Iterator[RawEntry]:
        """A batch's entries. While one is handled, `_note` points to it."""
        for at, entry in enumerate(batch):
            self._entry, self._number = entry, None if self._first is None else self._first + at
            yield entry

    def _note(self, code: str, message: str) -> None:
        entry = self._entry
        self._audit.findings.add(code, self._name, entry.line, message, entry.loc, self._number)

    def _check_count(self, before: int, entries: list[RawEntry], limit: int, code: str) -> None:
        if before <= limit < before + len(entries):
            self._entry, self._number = entries[limit - before], None
            self._note(code, f"this is number {limit + 1:,} in the file")

    def _check_robots(self, member: Member) -> None:
        if not (robots := self._set.place.robots(member.url)):
            return
        if engines := robots.blocked_engines(member.url):
            self._note("sitemap-blocked", f"robots.txt blocks {' and '.join(engines)}")
        if robots.url not in self._robots_seen:
            self._robots_seen.add(robots.url)
            for written in robots.sitemap_lines:
                if "://" not in written:
                    message = f"{quoted(written)} is not an absolute URL"
                    self._audit.findings.add("robots-relative", robots.url, 1, message)

    def _check_markup(self, rules: EntryRules | None, batch: list[RawEntry]) -> None:
        """Entries that differ only in their URLs and dates have the same faults, usually none."""
        alike = {(e.form, not e.lastmod, e.changefreq, e.priority): e for e in batch}

        def faults(entry: RawEntry) -> list[Fault]:
            of_form = rules.faults(entry.form) if rules and entry.form else []
            return [*of_form, *label_faults(entry)]

        if any(map(faults, alike.values())):
            for entry in self._each(batch):
                for fault in faults(entry):
                    self._note(*fault)
        if rules and (stray := rules.stray_text()):
            message = f"the text {quoted(stray[1])} is in no field"
            self._audit.findings.add("xml-structure", self._name, stray[0], message)

    def _lastmods(self, batch: list[RawEntry]) -> list[str]:
        dates = [entry.lastmod for entry in batch]
        if self._values.are_plain_dates(dates):
            return dates
        return [e.lastmod and self._values.lastmod(e.lastmod) for e in self._each(batch)]

    def _check_shards(self, index: Member, batch: list[RawEntry]) -> None:
        home = folder_of(index.url)
        for entry in self._each(batch):
            url = self._values.url(entry.loc)
            if url and home and origin(url) == origin(home) and not url.startswith(home):
                self._note("shard-location", f"{quoted(url)} is not under {home}")

    def _check_pages(self, member: Member, batch: list[RawEntry], dates: list[str]) -> None:
        file, first = len(self._audit.files), self._audit.urls
        self._set.urls += len(batch)
        # Older dates count as the first day, which bounds the tally.
        self._set.days.update(max(date[:10], FIRST_DAY) for date in dates if date)
        scope = self._set.scope = self._set.scope or self._likely_scope(batch)
        urls = [entry.loc for entry in batch]
        if not (scope and self._values.are_plain_urls(urls, scope)):
            urls = [self._values.url(entry.loc, scope=scope) for entry in self._each(batch)]
        rows = [
            (number, url, file, entry.line, date and entry.lastmod)
            for number, url, entry, date in zip(count(first), urls, batch, dates)
            if url
        ]
        self._audit.db.executemany("INSERT INTO urls VALUES (?, ?, ?, ?, ?)", rows)
        if any(entry.extensions for entry in batch):
            self._check_extensions(batch, urls)
        home = folder_of(member.url)
        if scope and not scope.base_url.startswith(home):
            strays = {url for url in urls if url and not url.startswith(home)}
            if strays and member.root_url not in self._set.place.announced(scope.base_url):
                for _, url in zip(self._each(batch), urls, strict=True):
                    if url in strays:
                        self._note("sitemap-location", f"{quoted(url)} is not under {home}")

    def _check_extensions(self, batch: list[RawEntry], urls: list[str]) -> None:
        """Check them, and save the hreflang links."""
        file, rows = len(self._audit.files), []
        at_once = self._values.clean_at_once(urls, batch) or repeat(None)
        for url, entry, cleaned in zip(urls, self._each(batch), at_once, strict=False):
            hrefs = self._values.extensions(url, entry.extensions, cleaned)
            if url and hrefs:
                rows.append((self._number, url, file, entry.line, _as_json(hrefs)))
        self._audit.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?)", rows)

    def _likely_scope(self, batch: list[RawEntry]) -> Scope | None:
        """The site that most of the first URLs are on, since the very first may be a stray one."""
        sites = Counter(origin(url) for entry in batch if (url := absolute_url(entry.loc)))
        return Scope(self._set.place.site(sites.most_common(1)[0][0])) if sites else None

    def _check_index_date(self, member: Member, latest: str) -> str | None:
        """What the index says of a shard. A day or a month stands for the whole of it."""
        written = member.lastmod
        claimed = w3c_date(written)
        if claimed and latest:
            if "T" in claimed and "T" in latest:
                stale = instant(latest) > instant(claimed)
            else:
                stale = latest[:10][: len(written)] > written[:10]
            if stale and member.listed_at:
                message = f"{member.name} holds {latest}, but is listed with {written}"
                self._audit.findings.add("date-index-stale", *member.listed_at, message, member.url)
        return claimed or None
