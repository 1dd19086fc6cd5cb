"""Checks each file of a set as it streams past, and saves what later rules need of it."""

import logging
from collections import Counter
from contextlib import suppress

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import instant, newest
from sitemapsmith.cleaning.urls import Scope, folder_of, normalise, origin
from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.commands.check.findings import CheckedFile
from sitemapsmith.commands.check.markup import EntryRules, file_faults
from sitemapsmith.commands.check.values import FIRST_DAY, ValueRules
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.messages import printable, quoted
from sitemapsmith.publishing.index import INDEX_MARKER
from sitemapsmith.site.left_out import recorded_hashes
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.walk import HARMLESS, SetFile, walk

log = logging.getLogger(__name__)

MAX_ENTRIES_READ = 5 * protocol.MAX_URLS


def check_files(audit: Audit, checked: CheckedSet, *, keep_all_links: bool) -> None:
    """Read a set. Afterwards the audit's database holds its URLs and their hreflang links.

    Links to other sites are of use only if their sets are checked too.
    """
    checker = _FileChecker(audit, checked, keep_all_links)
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
    def __init__(self, audit: Audit, checked: CheckedSet, keep_all_links: bool) -> None:
        self._audit = audit
        self._set = checked
        self._keep_all_links = keep_all_links
        self._values = ValueRules(self._note)
        self._name = ""  # of the file that is being checked
        self._entry = RawEntry(1, "")  # and the entry
        self._robots_seen: set[str] = set()

    def report(self, error: FileError) -> None:
        """Note a stray element, a file that could not be read to its end, or a faulty link."""
        if error.code not in (*HARMLESS, "xml-structure"):
            self._set.is_whole = False
        self._audit.findings.add(error.code, error.name, error.line, error.problem)

    def read(self, file: SetFile) -> None:
        """Check one file."""
        member, reader = file.member, file.reader
        self._name, self._entry = member.name, RawEntry(reader.line, "")
        for fault in file_faults(member, reader):
            self._note(*fault)
        self._check_robots(member)
        rules = None if reader.root is None or reader.kind == "feed" else EntryRules(reader.root)
        entries = articles = 0
        latest = ""
        for batch in filter(None, file.batches):
            if rules:
                self._check_forms(rules, batch)
            dates = self._lastmods(batch)
            latest = newest([latest, *dates])
            if reader.is_index:
                self._check_shards(member, batch)
            else:
                self._check_pages(member, batch)
                # Older dates count as the first day, which bounds the tally.
                self._set.days.update(max(date[:10], FIRST_DAY) for date in dates if date)
            news = [entry for entry in batch if "news" in entry.extensions]
            entries = self._count(entries, batch, protocol.MAX_URLS, "file-count")
            articles = self._count(articles, news, protocol.MAX_NEWS, "news-count")
            self._audit.show_progress()
            if entries > MAX_ENTRIES_READ:
                problem = f"reading stops here, past {MAX_ENTRIES_READ:,} entries"
                self.report(FileError("file-count", problem, member.name, reader.line))
                break
        if reader.is_at_end and not entries:
            self._note("file-empty", "the file has no entries")
        self._finish(file, entries, latest)

    def _finish(self, file: SetFile, entries: int, latest: str) -> None:
        member, reader = file.member, file.reader
        if reader.kind == "feed":
            self._audit.db.execute("INSERT INTO feeds VALUES (?)", (len(self._audit.files),))
        if member.listed_at is None:
            self._set.is_ours |= INDEX_MARKER.encode() in reader.head
            self._set.left_out |= recorded_hashes(reader.closing_comments()) or set()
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

    def _note(self, code: str, message: str) -> None:
        self._audit.findings.add(code, self._name, self._entry.line, message, self._entry.loc)

    def _count(self, before: int, entries: list[RawEntry], limit: int, code: str) -> int:
        if before <= limit < before + len(entries):
            self._entry = entries[limit - before]
            self._note(code, f"this is number {limit + 1:,} in the file")
        return before + len(entries)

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

    def _check_forms(self, rules: EntryRules, batch: list[RawEntry]) -> None:
        for entry in batch:
            for fault in rules.faults(entry):
                self._entry = entry
                self._note(*fault)
        if stray := rules.stray_text():
            message = f"the text {quoted(stray[1])} is in no field"
            self._audit.findings.add("xml-structure", self._name, stray[0], message)

    def _lastmods(self, batch: list[RawEntry]) -> list[str]:
        dates = [entry.lastmod for entry in batch]
        if not self._values.are_plain_dates(dates):
            for at, entry in enumerate(batch):
                if entry.lastmod:
                    self._entry = entry
                    dates[at] = self._values.lastmod(entry.lastmod)
        return dates

    def _check_shards(self, index: Member, batch: list[RawEntry]) -> None:
        home = folder_of(index.url)
        for entry in batch:
            self._entry = entry
            url = self._values.url(entry.loc)
            if url and home and origin(url) == origin(home) and not url.startswith(home):
                self._note("shard-location", f"{quoted(url)} is not under {home}")

    def _check_pages(self, member: Member, batch: list[RawEntry]) -> None:
        self._set.urls += len(batch)
        scope = self._set.scope = self._set.scope or self._likely_scope(batch)
        urls = [entry.loc for entry in batch]
        if not (scope and self._values.are_plain_urls(urls, scope)):
            for at, entry in enumerate(batch):
                self._entry = entry
                urls[at] = self._values.url(entry.loc, scope=scope)
        file = len(self._audit.files)
        rows = [(url, file, entry.line) for url, entry in zip(urls, batch, strict=True) if url]
        self._audit.db.executemany("INSERT INTO urls VALUES (?, ?, ?)", rows)
        for url, entry in zip(urls, batch, strict=True):
            if entry.extensions:
                self._entry = entry
                hrefs = self._values.extensions(url, entry.extensions)
                if url and scope:
                    wanted = "" if self._keep_all_links else scope.base_url
                    links = [
                        (url, h, file, entry.line) for h in sorted(hrefs) if h.startswith(wanted)
                    ]
                    self._audit.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?)", links)
        home = folder_of(member.url)
        if scope and home and not scope.base_url.startswith(home):
            strays = [(url, line) for url, _, line in rows if not url.startswith(home)]
            if strays and member.root_url not in self._set.place.announced(scope.base_url):
                for url, line in strays:
                    message = f"{quoted(url)} is not under {home}"
                    self._audit.findings.add("sitemap-location", self._name, line, message, url)

    def _likely_scope(self, batch: list[RawEntry]) -> Scope | None:
        """The site that most of the first URLs are on: the very first may be the stray one."""
        sites: Counter[str] = Counter()
        for entry in batch:
            with suppress(EntryError):
                sites[origin(normalise(entry.loc))] += 1
        return Scope(self._set.place.site(sites.most_common(1)[0][0])) if sites else None

    def _check_index_date(self, member: Member, latest: str) -> str | None:
        """What the index says of a shard. A day or a month stands for the whole of it."""
        written = member.lastmod
        claimed = self._values.w3c_date(written)
        if claimed and latest:
            if "T" in claimed and "T" in latest:
                stale = instant(latest) > instant(claimed)
            else:
                stale = latest[:10][: len(written)] > written[:10]
            if stale and member.listed_at:
                message = f"{member.name} holds {latest}, but is listed with {written}"
                self._audit.findings.add("date-index-stale", *member.listed_at, message, member.url)
        return claimed or None
