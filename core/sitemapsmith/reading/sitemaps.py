"""The one sitemap reader: streams a urlset, an index or a text sitemap, as found in the wild.

It is lenient about form (namespace, encoding, padding, order) and checks no value. It never
resolves an entity, and a malformed file is an error with a line, never a shorter list.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, Any, Literal

from lxml import etree

from sitemapsmith.errors import InputError
from sitemapsmith.reading.streams import reading, unzipped
from sitemapsmith.reading.text import text_blocks

# Far past the protocol's limit, so that an oversized sitemap can be read and split.
MAX_READ_BYTES = 4 * 2**30
MAX_ENTRY_NODES = 100_000
_CHUNK = 65_536
_BOM_AND_BLANKS = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_PLAIN_FIELDS = ("loc", "lastmod", "changefreq", "priority")


class MalformedSitemapError(InputError):
    """A file cannot be read as a sitemap. `code` names the reason."""

    def __init__(self, code: str, problem: str, name: str, line: int) -> None:
        super().__init__(code, problem, name, line)
        self.code = code
        self.problem = problem
        self.name = name
        self.line = line

    def __str__(self) -> str:
        return f"{self.name}:{self.line}: {self.problem}"


@dataclass(slots=True)
class Listing:
    """One `<url>` or `<sitemap>` with its values as written, less padding."""

    line: int
    element: etree._Element | None = None
    loc: str = ""
    lastmod: str = ""
    changefreq: str = ""
    priority: str = ""
    comment: str = ""
    extensions: dict[str, list[Any]] = field(default_factory=dict)

    def fields(self, section: str = "") -> tuple[Any, ...]:
        """The values in the order of `FIELDS`."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority, section)
        if not self.extensions:
            return plain
        return (*plain, *map(self.extensions.get, ("image", "video", "news", "link")))


def is_xml(head: bytes) -> bool:
    """Whether a file that starts with these bytes is markup, in any encoding that XML allows."""
    return head.lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")


class SitemapReader:
    """Iterates once over the listings in one file, gzipped or not."""

    def __init__(self, stream: IO[bytes], name: str, *, max_bytes: int = MAX_READ_BYTES) -> None:
        self.name = name
        self.size = 0  # uncompressed bytes read so far
        self.root: etree._Element | None = None
        self.kind: Literal["urlset", "sitemapindex", "text"] = "text"
        self._max_bytes = max_bytes
        self._skipped_lines = 0
        self._line = 1
        with reading(name):
            self.head, self._stream = unzipped(stream)
        if is_xml(self.head):
            self._parser = etree.XMLPullParser(
                ("start",),
                tag=("{*}urlset", "{*}sitemapindex"),
                resolve_entities=False,
                no_network=True,
                remove_pis=True,
            )
            self.root = self._find_root()
            self.kind = "urlset" if _name(self.root) == "urlset" else "sitemapindex"

    def __iter__(self) -> Iterator[Listing]:
        return self._text_listings() if self.root is None else self._xml_listings(self.root)

    def _text_listings(self) -> Iterator[Listing]:
        with reading(self.name):
            for first, block in text_blocks(self._stream, self.name, "utf-8"):
                self._count(len(block.encode()))
                for number, line in enumerate(block.split("\n"), first):
                    if loc := line.strip():
                        yield Listing(number, loc=loc)

    def _xml_listings(self, root: etree._Element) -> Iterator[Listing]:
        wanted = "url" if self.kind == "urlset" else "sitemap"
        more, nodes = True, 0
        while more:
            chunk = self._feed()
            more = bool(chunk)
            # The last child may be half parsed.
            finished = root[:-1] if more else root[:]
            nodes = (0 if finished else nodes) + chunk.count(b"<") + chunk.count(b"=")
            if nodes > MAX_ENTRY_NODES:
                raise self._refusal("file-unsafe", f"an entry has over {MAX_ENTRY_NODES:,} tags")
            for element in finished:
                if isinstance(element.tag, str):
                    self._line = (element.sourceline or 0) + self._skipped_lines
                    if _name(element) != wanted:
                        raise self._refusal(
                            "xml-structure",
                            f"<{self.kind}> may hold only <{wanted}>, not <{_name(element)}>",
                        )
                    yield self._listing(element)
            count = len(finished)
            finished.clear()
            del root[:count]

    def _listing(self, element: etree._Element) -> Listing:
        listing = Listing(self._line, element)
        for child in element:
            tag = child.tag
            if not isinstance(tag, str):
                listing.comment = (child.text or "").strip()
                continue
            name = tag[tag.find("}") + 1 :]
            if name in _PLAIN_FIELDS:
                if getattr(listing, name):
                    raise self._refusal("xml-structure", f"an entry has two <{name}>; keep one")
                setattr(listing, name, _text(child))
            elif name in _EXTENSIONS and (value := _EXTENSIONS[name](child)) is not None:
                listing.extensions.setdefault(name, []).append(value)
        return listing

    def _find_root(self) -> etree._Element:
        not_sitemap = "this is not a sitemap: its root must be <urlset> or <sitemapindex>"
        if re.search(rb"<!doctype\s+html|<html[\s>]", self.head[:1_024], re.IGNORECASE):
            raise self._refusal("not-a-sitemap", "this is an HTML page, not a sitemap")
        # Blank lines before the declaration are malformed, but common and harmless.
        blanks = _BOM_AND_BLANKS.match(self.head)
        skipped = self._stream.read(blanks.end() if blanks else 0)
        self._skipped_lines, self.size = skipped.count(b"\n"), len(skipped)
        while self.size < 16 * _CHUNK and self._feed():
            for _, root in self._parser.read_events():
                if root.getparent() is not None:
                    raise self._refusal("not-a-sitemap", not_sitemap)
                doctype = root.getroottree().docinfo.internalDTD
                if doctype is not None and doctype.entities():
                    raise self._refusal("file-unsafe", "the DOCTYPE declares entities; remove them")
                return root
        raise self._refusal("not-a-sitemap", not_sitemap)

    def _feed(self) -> bytes:
        """Parse the next chunk and return it. An empty one ends the document."""
        with reading(self.name):
            chunk = self._stream.read(_CHUNK)
        self._count(len(chunk))
        try:
            if chunk:
                self._parser.feed(chunk)
            else:
                self._parser.close()
        except etree.XMLSyntaxError as error:
            raise self._malformed(error.msg, error.lineno) from None
        # lxml lets an undefined entity pass when it resolves none, and drops the text after it.
        for logged in self._parser.feed_error_log if chunk else ():
            if logged.level_name != "WARNING" or "ENTITY" in logged.type_name:
                raise self._malformed(logged.message, logged.line)
        return chunk

    def _count(self, size: int) -> None:
        self.size += size
        if self.size > self._max_bytes:
            raise self._refusal(
                "file-unsafe", f"the file unpacks to over {self._max_bytes:,} bytes; split it"
            )

    def _malformed(self, message: str, line: int | None) -> MalformedSitemapError:
        self._line = (line or 1) + self._skipped_lines
        cause = re.sub(
            r",( use| try| see) (XML_PARSE|xmlCtxt).*|, line \d+.*", "", message, flags=re.S
        )
        fix = 'write "&" as "&amp;"' if "ntity" in cause else "correct it"
        return self._refusal("xml-malformed", f"the XML is malformed ({cause.strip()}); {fix}")

    def _refusal(self, code: str, problem: str) -> MalformedSitemapError:
        return MalformedSitemapError(code, problem, self.name, self._line)


def _name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: etree._Element) -> str:
    if len(element):  # a comment can cut the text in two
        return str(element.xpath("string()")).strip()
    return (element.text or "").strip()


def _texts(element: etree._Element, names: tuple[str, ...]) -> dict[str, Any]:
    return {_name(child): _text(child) for child in element.iter(*(f"{{*}}{n}" for n in names))}


def _image(element: etree._Element) -> str:
    return str(_texts(element, ("loc",)).get("loc", ""))


def _news(element: etree._Element) -> dict[str, Any]:
    return _texts(element, ("name", "language", "publication_date", "title"))


def _link(element: etree._Element) -> dict[str, Any] | None:
    code = element.get("hreflang")
    return None if code is None else {"hreflang": code, "href": element.get("href")}


def _video(element: etree._Element) -> dict[str, Any]:
    video: dict[str, Any] = {}
    for child in element.iterchildren("{*}*"):
        name = _name(child)
        if name == "tag":
            video.setdefault("tags", []).append(_text(child))
        elif name in ("restriction", "platform"):
            video[name] = {child.get("relationship"): _text(child).split()}
        elif name == "uploader":
            video.update(uploader=_text(child), uploader_info=child.get("info"))
        elif name not in ("content_segment_loc", "id"):
            video[name] = _text(child)
    return video


_EXTENSIONS = {"image": _image, "news": _news, "link": _link, "video": _video}
