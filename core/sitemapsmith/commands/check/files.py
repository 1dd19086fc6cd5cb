"""Checks each file of a set as it streams past, and saves what later rules need of it."""

import logging
import re
from collections.abc import Iterator
from itertools import count
from typing import Any

from lxml import etree

from sitemapsmith import protocol
from sitemapsmith.cleaning.dates import newest
from sitemapsmith.cleaning.urls import folder_of, origin
from sitemapsmith.commands.check.audit import Audit, CheckedSet
from sitemapsmith.commands.check.findings import CheckedFile, Fault
from sitemapsmith.commands.check.values import EntryRules, w3c_date
from sitemapsmith.errors import FileError
from sitemapsmith.messages import printable, quoted
from sitemapsmith.publishing.index import INDEX_MARKER
from sitemapsmith.site.left_out import recorded_count
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.reader import SitemapReader
from sitemapsmith.sitemaps.schema import split_tag, wrong_namespace
from sitemapsmith.sitemaps.walk import HARMLESS, SetFile, walk

log = logging.getLogger(__name__)

MAX_ENTRIES_READ = 5 * protocol.MAX_URLS

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([^"']*)""")
_FIRST_STRAY_TEXT: Any = etree.XPath("(text()[normalize-space()] | */text()[normalize-space()])[1]")


class SetChecker:
    """Reads one set into the audit's database, with the findings of each file and entry."""

    def __init__(self, audit: Audit, checked: CheckedSet) -> None:
        self._audit = audit
        self._set = checked
        self._rules = EntryRules(audit)
        self._robots_seen: set[str] = set()

    def run(self) -> None:
        """Check every file."""
        place, limit = self._set.place, protocol.MAX_BYTES
        for file in walk(place, self._report, max_bytes=limit, skip=_is_elsewhere):
            self._check_file(file)

    def _report(self, error: FileError) -> None:
        """Note a stray element, a file that could not be read to its end, or a faulty link."""
        if error.code not in (*HARMLESS, "xml-structure"):
            self._set.is_whole = False
        self._audit.add(error.code, error.name, error.line, error.problem)

    def _check_file(self, file: SetFile) -> None:
        audit, rules, member, reader = self._audit, self._rules, file.member, file.reader
        is_for_engines, start = reader.kind != "list", reader.line
        for code, message in _head_faults(member, reader) if is_for_engines else ():
            audit.add(code, member.name, start, message)
        self._check_robots(member, start)
        first, entries, articles, latest, stray = audit.urls, 0, 0, "", None
        for batch in file.batches:
            rules.start(member.name, batch, None if reader.is_index else audit.urls)
            rules.check_markup()
            stray = stray or self._check_stray_text(reader)
            dates = rules.lastmods()
            latest = newest([latest, *dates])
            if reader.is_index:
                self._check_shards(member)
            else:
                self._check_pages(member, batch, dates)
            news = [entry for entry in batch if "news" in entry.extensions]
            if is_for_engines:
                self._check_count(member, entries, batch, protocol.MAX_URLS, "file-count")
                self._check_count(member, articles, news, protocol.MAX_NEWS, "news-count")
            entries, articles = entries + len(batch), articles + len(news)
            audit.progress(audit.urls, audit.requested)
            if entries > MAX_ENTRIES_READ and is_for_engines:
                problem = f"reading stops here, past {MAX_ENTRIES_READ:,} entries"
                self._report(FileError("file-count", problem, member.name, reader.line))
                break
        if reader.is_at_end and not entries:
            audit.add("file-empty", member.name, start, "the file has no entries")
        if member.name in audit.failed_files:  # engines refuse all of its URLs
            for number in range(first, audit.urls):
                audit.mark_faulty(number)
        self._save_file(file, entries, articles, latest)

    def _save_file(self, file: SetFile, entries: int, articles: int, latest: str) -> None:
        audit, member, reader = self._audit, file.member, file.reader
        purpose = "feed" if reader.kind == "feed" else "news" if 2 * articles >= entries else ""
        audit.db.execute("INSERT INTO purposes VALUES (?, ?)", (len(audit.files), purpose))
        listed = w3c_date(member.lastmod)
        if member.listed_at is None:
            self._set.is_ours |= INDEX_MARKER.encode() in reader.head
            self._set.left_out = max(self._set.left_out, recorded_count(reader.closing_comments()))
        elif listed and latest and not reader.is_index and member.is_listed_before(latest):
            message = f"{member.name} holds {latest}, but is listed with {member.lastmod}"
            audit.add("date-index-stale", *member.listed_at, message, url=member.url)
        audit.files.append(
            CheckedFile(
                name=printable(member.name),
                kind="index" if reader.is_index else "sitemap",
                urls=entries,
                size=reader.size,
                lastmod=latest or None,
                index_lastmod=listed or None,
            )
        )

    def _check_count(
        self, member: Member, before: int, entries: list[RawEntry], limit: int, code: str
    ) -> None:
        if before <= limit < before + len(entries):
            entry, message = entries[limit - before], f"this is number {limit + 1:,} in the file"
            self._audit.add(code, member.name, entry.line, message, url=entry.loc)

    def _check_robots(self, member: Member, line: int) -> None:
        if not (robots := self._set.place.robots(member.url)):
            return
        if engines := " and ".join(robots.blocked_engines(member.url)):
            self._audit.add("sitemap-blocked", member.name, line, f"robots.txt blocks {engines}")
        if robots.url not in self._robots_seen:
            self._robots_seen.add(robots.url)
            for written in robots.sitemap_lines:
                if "://" not in written:
                    message = f"{quoted(written)} is not an absolute URL"
                    self._audit.add("robots-relative", robots.url, 1, message)

    def _check_stray_text(self, reader: SitemapReader) -> bool:
        """Look for text between the fields that are now in memory, and say if there is any."""
        if reader.root is None or reader.kind == "feed":
            return False
        for text in (found := _FIRST_STRAY_TEXT(reader.root)):
            message = f"the text {quoted(text.strip())} is in no field"
            self._audit.add("xml-structure", reader.name, text.getparent().sourceline, message)
        return bool(found)

    def _check_shards(self, index: Member) -> None:
        home = folder_of(index.url)
        for entry in self._rules.entries():
            url = self._rules.url(entry.loc)
            if url and home and origin(url) == origin(home) and not url.startswith(home):
                self._rules.note("shard-location", f"{quoted(url)} is not under {home}")

    def _check_pages(self, member: Member, batch: list[RawEntry], dates: list[str]) -> None:
        audit, checked, file = self._audit, self._set, len(self._audit.files)
        if not checked.scope.base_url:
            checked.scope.settle_on_commonest(entry.loc.partition("?")[0] for entry in batch)
            if commonest := checked.scope.base_url:
                checked.scope.settle(checked.place.site(commonest))
        urls = self._rules.pages(checked.scope)
        rows = [
            (number, url, file, entry.line, date and entry.lastmod)
            for number, url, entry, date in zip(count(audit.urls), urls, batch, dates)
            if url
        ]
        audit.db.executemany("INSERT INTO urls VALUES (?, ?, ?, ?, ?)", rows)
        links = [
            (audit.urls + at, urls[at], file, batch[at].line, codes, hrefs)
            for at, codes, hrefs in self._rules.extensions(urls)
            if urls[at]
        ]
        audit.db.executemany("INSERT INTO links VALUES (?, ?, ?, ?, ?, ?)", links)
        audit.urls += len(batch)
        checked.urls += len(batch)
        checked.days.update([date[:10] for date in dates if date])
        site, home = checked.scope.base_url, folder_of(member.url)
        if site and not site.startswith(home):
            strays = {url for url in urls if url and not url.startswith(home)}
            if strays and member.root_url not in checked.place.announced(site):
                for _, url in zip(self._rules.entries(), urls, strict=True):
                    if url in strays:
                        self._rules.note("sitemap-location", f"{quoted(url)} is not under {home}")


def _is_elsewhere(shard: Member) -> bool:
    """One of our index's `extra_sitemaps` need not be among its files."""
    if is_elsewhere := bool(shard.is_extra and shard.refusal):
        log.info("%s is not part of the set, so it is not checked", quoted(shard.url))
    return is_elsewhere


def _head_faults(member: Member, reader: SitemapReader) -> Iterator[Fault]:
    """What is wrong with a file before its first entry."""
    name = member.name.lower()
    if member.gzipped is not None and member.gzipped != name.endswith(".gz"):
        yield "file-name", f"it is {'gzip with no' if member.gzipped else 'not gzip, despite'} .gz"
    if b"\0" in reader.head[:4]:
        yield "file-encoding", "it is UTF-16 or UTF-32"
    if reader.root is None:
        if name.endswith((".xml", ".xml.gz")) and reader.head.strip():
            yield "file-name", "it is plain text, not XML"
        return
    declared = _DECLARED_ENCODING.search(reader.head)
    if declared and declared[1].lower() not in (b"utf-8", b"utf8", b"us-ascii"):
        yield "file-encoding", f"it is declared as {quoted(declared[1].decode('latin-1'))}"
    if reader.blanks and reader.blanks + b"<?xml " in reader.head:
        yield "xml-leading-space", "<?xml must be the first thing in the file"
    namespace, root = split_tag(reader.root.tag)
    expected = protocol.ATOM_NAMESPACES if root == "feed" else (protocol.SITEMAP_NS,)
    if root != "rss" and namespace not in expected:
        yield wrong_namespace(root, namespace, expected[0])[:2]
