"""The one sitemap reader: streams a urlset, an index, a feed or a list of URLs from anyone.

It is lenient about form (namespace, encoding, padding, order) and checks no value. It never
resolves an entity, and a malformed file is an error with a line, never a shorter list.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any, NoReturn

from lxml import etree

from sitemapsmith.errors import FileError
from sitemapsmith.protocol import MAX_ENTRY_BYTES
from sitemapsmith.sitemaps.lists import Blocks, format_of, read_list
from sitemapsmith.sitemaps.raw_entries import EntryReader, RawEntry, feed_entries
from sitemapsmith.sitemaps.schema import local_name
from sitemapsmith.storage.streams import reading, text_blocks, unzipped

# This is far more than the protocol allows, so that an oversized sitemap can be read and split.
MAX_READ_BYTES = 4 * 2**30
MAX_ENTRY_NODES = 100_000
MAX_LOC_CHARACTERS = 65_536

ROOT_TAG = re.compile(rb"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed)[\s>]")

_KINDS = {"urlset": "urlset", "sitemapindex": "sitemapindex", "rss": "feed", "feed": "feed"}
_FEWEST_BYTES_A_TAG = 8  # even <url><loc>http://a.bc/</loc></url> has more
_CHUNK = 65_536
_MAX_NAMESPACE = 200  # it is copied into the name of every element that uses it
_MAX_PROLOGUE = 4 * _CHUNK
_LAST_STORED_LINE = 65_534  # libxml2 keeps an element's line in 16 bits
_BOM_BYTES = b"\xef\xbb\xbf\xff\xfe"
_BOM_AND_BLANKS = re.compile(rb"(?:\xef\xbb\xbf)?(\s*)")
_NOT_A_SITEMAP = "this is not a sitemap: its root must be <urlset>, <sitemapindex>, <rss> or <feed>"
_HTML = "this is an HTML page, not a sitemap (the URL of a whole site ends in /)"
_TABLE = "this is a table or JSON, not a sitemap; make a sitemap of it with write"
_PARSER_ADVICE = re.compile(r",( use| try| see) (XML_PARSE|xmlCtxt).*|, line \d+.*", re.DOTALL)

_CODES = etree.ErrorTypes
_OVER_A_LIMIT = (_CODES.ERR_RESOURCE_LIMIT, _CODES.ERR_NAME_TOO_LONG, _CODES.ERR_ENTITY_LOOP)
_BAD_ENCODING = (_CODES.ERR_INVALID_ENCODING, _CODES.ERR_UNSUPPORTED_ENCODING)
_BAD_AMPERSAND = (
    _CODES.ERR_NAME_REQUIRED,
    _CODES.ERR_ENTITYREF_SEMICOL_MISSING,
    _CODES.ERR_UNDECLARED_ENTITY,
    _CODES.WAR_UNDECLARED_ENTITY,
)


def is_xml(head: bytes) -> bool:
    """Whether a file that starts with these bytes is markup, in any encoding that XML allows."""
    return head.lstrip(_BOM_BYTES + b"\0 \t\r\n").startswith(b"<")


def _refuse(error: FileError) -> NoReturn:
    raise error


class SitemapReader:
    """Iterates once over the entries in one file, gzipped or not.

    `on_stray` may take the error for an element that is out of place, so that reading goes on.
    With `may_be_list`, the file may be the CSV or JSON Lines that `list` writes, of any size.
    """

    def __init__(
        self,
        stream: IO[bytes],
        name: str,
        max_bytes: int = MAX_READ_BYTES,
        on_stray: Callable[[FileError], object] = _refuse,
        may_be_list: bool = False,
    ) -> None:
        self.name = name
        self.kind = "text"  # or "urlset", "sitemapindex", "feed", or the "list" that `list` writes
        self.root: etree._Element | None = None
        self.line = 1  # of the root, then of the last entry read
        self.size = 0  # uncompressed bytes read so far
        self.is_at_end = False  # whether all of it has been read, with no error
        self.blanks = b""  # what stood before the first "<"
        self._max_bytes = max_bytes
        self._skipped_lines = self._tags = 0
        with self._reading():
            self.head, self._stream = unzipped(stream)
        if is_xml(self.head):
            self._batches = self._open_xml(on_stray)
        elif ROOT_TAG.search(self.head):
            raise self._error("xml-malformed", "there is text before the XML; remove it")
        else:
            top = self.head.lstrip(_BOM_BYTES).replace(b"\0", b"")  # UTF-16 has zeros too
            format = format_of(top.decode("latin-1"), name)
            if format == "table" or (format != "txt" and not may_be_list):
                raise self._error("not-a-sitemap", _TABLE)
            if format != "txt":
                self.kind, self._max_bytes = "list", MAX_READ_BYTES
            self._batches = read_list(self._text_blocks(), format, name)

    @property
    def is_index(self) -> bool:
        """Whether the entries are other sitemaps, and not pages."""
        return self.kind == "sitemapindex"

    def __iter__(self) -> Iterator[RawEntry]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[RawEntry]]:
        """The entries, some hundreds at a time. No batch is empty."""
        for batch in filter(None, self._batches):
            for entry in batch:
                if len(entry.loc) > MAX_LOC_CHARACTERS:
                    self.line = entry.line
                    problem = f"a URL has over {MAX_LOC_CHARACTERS:,} characters"
                    raise self._error("file-unsafe", problem)
            yield batch
        self.is_at_end = True

    def closing_comments(self) -> list[str]:
        """The comments after the root's closing tag, once the file has been read."""
        after = () if self.root is None else self.root.itersiblings(etree.Comment)
        return [(comment.text or "").strip() for comment in after]

    def _text_blocks(self) -> Blocks:
        blocks = text_blocks(self._stream, self.name, "utf-8")
        while True:
            with self._reading():
                self.line, block = next(blocks, (self.line, ""))
            if not block:
                return
            self._count(len(block.encode()))
            yield self.line, block

    def _open_xml(self, on_stray: Callable[[FileError], object]) -> Iterator[list[RawEntry]]:
        """Parse up to the element that holds the entries."""
        before_root = ROOT_TAG.split(self.head[:1_024])[0]
        if re.search(rb"<!doctype\s+html|<html[\s>]", before_root, re.IGNORECASE):
            raise self._error("not-a-sitemap", _HTML)
        # Blank lines before the declaration are malformed, but common and harmless.
        if start := _BOM_AND_BLANKS.match(self.head):
            self.blanks = start[1]
            self.size = len(self._stream.read(start.end()))
            self._skipped_lines = self.blanks.count(b"\n")
        # `collect_ids=False` would look safe here, but makes libxml2 load an external DTD.
        self._parser = etree.XMLPullParser(
            ("start", "start-ns"),
            tag=["{*}" + root for root in _KINDS],
            resolve_entities=False,
            no_network=True,
            remove_pis=True,
        )
        root = self._parse_until(lambda: self.root)
        if root is None or root.getparent() is not None:
            raise self._error("not-a-sitemap", _NOT_A_SITEMAP)
        self.kind = _KINDS[local_name(root)]
        self.line = (root.sourceline or 1) + self._skipped_lines
        if self.kind != "feed":
            return self._xml_batches(root, EntryReader(root, self.name, on_stray).entries)
        is_rss = local_name(root) == "rss"
        channel = self._parse_until(lambda: root.find("channel")) if is_rss else root
        if channel is None:
            raise self._error("not-a-sitemap", "this RSS feed has no <channel>")
        return self._xml_batches(channel, feed_entries)

    def _parse_until(self, find: Callable[[], etree._Element | None]) -> etree._Element | None:
        while find() is None and self.size < _MAX_PROLOGUE and self._parse_more():
            pass
        return find()

    def _xml_batches(
        self, parent: etree._Element, entries_of: Callable[..., list[RawEntry]]
    ) -> Iterator[list[RawEntry]]:
        previous = parent
        more, nodes, size = True, 0, 0
        while more:
            chunk = self._parse_more()
            more = bool(chunk)
            finished = parent[:-1] if more else parent[:]  # the last may be half parsed
            if not finished:
                nodes += chunk.count(b"<") + chunk.count(b"=")
                size += len(chunk)
                if nodes > MAX_ENTRY_NODES or size > MAX_ENTRY_BYTES:
                    limits = f"{MAX_ENTRY_NODES:,} tags or {MAX_ENTRY_BYTES:,} bytes"
                    raise self._error("file-unsafe", f"an entry has over {limits}")
                continue
            nodes = size = 0
            lines = []
            for element in finished:
                self.line = self._line_of(element, previous)
                lines.append(self.line)
                previous = element
            yield entries_of(finished, lines)
            finished.clear()  # lxml must copy what it removes, unless nobody holds it
            del parent[: len(lines)]
        if next(parent.itersiblings("channel", "item"), None) is not None:
            raise self._error("xml-structure", "<rss> must have all its items in one <channel>")

    def _line_of(self, element: etree._Element, previous: etree._Element) -> int:
        """The line on which an entry, or an element beside the entries, starts."""
        line = element.sourceline or 0
        # A comment's line is where it ends, and an empty element's may be that of its neighbour.
        if len(element) or (element.text and not isinstance(element, etree._Comment)):
            if line <= _LAST_STORED_LINE:
                return line + self._skipped_lines
            # From here on, libxml2 answers with the line on which the element's first text ends.
            text = element.text
            if not text and not isinstance(first := element[0], etree._Comment):
                text = first.text
            if text:
                return line - text.count("\n") + self._skipped_lines
        # Without such a text, count the lines since the previous element.
        if previous is element.getparent():
            return self.line + (previous.text or "").count("\n")
        return self.line + etree.tostring(previous, encoding="unicode").count("\n")

    def _parse_more(self) -> bytes:
        """Parse the next chunk and return it. An empty one ends the document."""
        with self._reading():
            chunk = self._stream.read(_CHUNK)
        self._count(len(chunk))
        self._tags += chunk.count(b"<")
        if self._tags > MAX_ENTRY_NODES + self.size // _FEWEST_BYTES_A_TAG:
            raise self._error("file-unsafe", "the file has far more tags than content")
        try:
            if chunk:
                self._parser.feed(chunk)
            else:
                self._parser.close()
        except etree.XMLSyntaxError as error:
            self._take_events()
            raise self._malformed(error.code, error.msg, error.lineno) from None
        self._take_events()
        # lxml lets an undefined entity pass when it resolves none, and drops the text after it.
        for logged in self._parser.feed_error_log if chunk else ():
            if logged.level > etree.ErrorLevels.WARNING or logged.type in _BAD_AMPERSAND:
                raise self._malformed(logged.type, logged.message, logged.line)
        return chunk

    def _take_events(self) -> None:
        events: Iterator[tuple[str, Any]] = self._parser.read_events()
        for event, subject in events:
            if event == "start-ns":
                if len(subject[1]) > _MAX_NAMESPACE:
                    problem = f"a namespace has over {_MAX_NAMESPACE} characters"
                    raise self._error("file-unsafe", problem)
            elif self.root is None:
                self.root = subject
                doctype = subject.getroottree().docinfo.internalDTD
                if doctype is not None and doctype.entities():
                    raise self._error("file-unsafe", "the DOCTYPE declares entities; remove them")

    def _count(self, size: int) -> None:
        self.size += size
        if self.size > self._max_bytes:
            raise self._error(
                "file-size", f"the file unpacks to over {self._max_bytes:,} bytes; split it"
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Give errors of reading a line, and drop the advice to name another encoding."""
        try:
            with reading(self.name):
                yield
        except FileError as error:
            self.line = error.line or self.line
            is_encoding = error.code == "file-encoding"
            problem = "the text is not UTF-8; convert it" if is_encoding else error.problem
            raise self._error(error.code, problem) from None

    def _malformed(self, libxml2_code: int, message: str, line: int | None) -> FileError:
        self.line = (line or 1) + self._skipped_lines
        cause = " ".join(_PARSER_ADVICE.sub("", message).split())[:200]
        if libxml2_code in _OVER_A_LIMIT:
            return self._error("file-unsafe", f"the XML is unsafe to read ({cause})")
        if libxml2_code in _BAD_ENCODING:
            return self._error("file-encoding", f"the XML is misencoded ({cause}); use UTF-8")
        fix = 'write "&" as "&amp;"' if libxml2_code in _BAD_AMPERSAND else "correct it"
        return self._error("xml-malformed", f"the XML is malformed ({cause}); {fix}")

    def _error(self, code: str, problem: str) -> FileError:
        return FileError(code, problem, self.name, self.line)
