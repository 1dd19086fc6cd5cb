"""The one XML serialiser: lxml's `xmlfile`, whose output is collected batch by batch.

The caller gets a batch's bytes and can see that they fit before they go into a shard. It also
lets one serialiser feed any number of shards.

Entries of one shape differ only in their texts. So each shape gets one `<url>` element, which is
filled and written again and again. That is five times as fast as building an element each time.
A batch with no extensions, the commonest kind, is filled a column at a time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import repeat
from operator import call
from types import SimpleNamespace
from typing import Any, TypeAlias
from urllib.parse import quote

from lxml import etree

from sitemapsmith.entry import Records
from sitemapsmith.options.file_names import Names
from sitemapsmith.protocol import CHILDREN, IMAGE_NS, NEWS_NS, SITEMAP_NS, VIDEO_NS, XHTML_NS

FLAT_MARKER = "sitemapsmith flat sitemap"

_ROWS_IN_A_TABLE = 50
_MAX_TEMPLATE_ELEMENTS = 15_000  # in all templates together, which then take a few megabytes

_Shape: TypeAlias = tuple[
    tuple[bool, str, str],  # whether there is a date, the changefreq and the priority
    tuple[str, ...],  # the hreflang codes
    int,  # the number of images
    tuple[tuple[str, ...], ...],  # each video's fields
    tuple[str, str] | None,  # the name and language of an article's publication
]
# A `<url>`, and a setter for each of its texts.
_Template: TypeAlias = tuple[etree._Element, list[Callable[[str], None]]]


def marker(names: Names) -> str:
    """The comment that makes a shard ours to delete. Sets can share a folder, so it names one."""
    return f"sitemapsmith shard of {names.index_name}"


class _Document:
    """An XML document that stays open at its root. `head` and `tail` go around its elements."""

    def __init__(
        self, root: str, prefixes: Mapping[str, str], comment: str, stylesheet: str | None
    ) -> None:
        self._chunks: list[bytes] = []
        with self._open(root, prefixes, comment, stylesheet) as self._xml:
            self.head = self._take()
        self.tail = b"".join(self._chunks) + b"\n"
        self._context = self._open(root, prefixes, comment, stylesheet)
        self._xml = self._context.__enter__()
        self._take()

    @contextmanager
    def _open(
        self, root: str, prefixes: Mapping[str, str], comment: str, stylesheet: str | None
    ) -> Iterator[Any]:
        sink: Any = SimpleNamespace(write=self._chunks.append)
        with etree.xmlfile(sink, encoding="UTF-8") as xml:
            xml.write_declaration()
            xml.write(etree.Comment(f" {comment} "), pretty_print=True)
            if stylesheet:
                href = quote(stylesheet, safe="/:?=%#@+,;~&").replace("&", "&amp;")
                kind = "text/css" if href.endswith(".css") else "text/xsl"
                link = etree.PI("xml-stylesheet", f'type="{kind}" href="{href}"')
                xml.write(link, pretty_print=True)
            namespaces: Any = {None: SITEMAP_NS, **prefixes}
            with xml.element(f"{{{SITEMAP_NS}}}{root}", nsmap=namespaces):
                xml.write("\n")
                yield xml

    def _take(self) -> bytes:
        self._xml.flush()
        data = b"".join(self._chunks)
        self._chunks.clear()
        return data


class Urlset(_Document):
    """Serialises the parts of a `<urlset>`."""

    def __init__(self, comment: str, stylesheet: str | None) -> None:
        prefixes = {"image": IMAGE_NS, "news": NEWS_NS, "video": VIDEO_NS, "xhtml": XHTML_NS}
        super().__init__("urlset", prefixes, comment, stylesheet)
        self._templates: dict[object, _Template] = {}
        self._elements = 0
        self._table = lru_cache(_table)

    def urls(self, records: Records) -> bytes:
        """A `<url>` for each record, each on a line of its own."""
        in_tables = len(records.locs) - len(records.locs) % _ROWS_IN_A_TABLE
        if not in_tables or records.has_extensions():
            return self._one_by_one(records)
        return self._by_column(records[:4], in_tables) + self._one_by_one(records.part(in_tables))

    def _by_column(self, fields: Sequence[Sequence[str]], rows: int) -> bytes:
        """lxml writes many elements twice as fast inside a parent.

        The parent's tags are then cut out, and so are the elements that got no text.
        """
        given = {tag: c for tag, c in zip(CHILDREN["url"], fields, strict=True) if any(c)}
        parent, columns = self._table(tuple(given))
        written = []
        for at in range(0, rows, _ROWS_IN_A_TABLE):
            for elements, texts in zip(columns, given.values(), strict=True):
                some = texts[at : at + _ROWS_IN_A_TABLE]
                if not at or some != texts[at - _ROWS_IN_A_TABLE : at]:  # labels often repeat
                    list(map(setattr, elements, repeat("text"), some))
            self._xml.write(parent)
            written.append(self._take()[len("<urlset>") : -len("</urlset>")])
        data = b"".join(written)
        for tag in (tag for tag, texts in given.items() if not all(texts)):
            data = data.replace(f"<{tag}></{tag}>".encode(), b"")
        return data

    def _one_by_one(self, records: Records) -> bytes:
        known, write = self._templates.get, self._xml.write
        for loc, lastmod, often, priority, _, images, videos, news, alternates in records.rows():
            texts = [loc, lastmod, *alternates.values(), *images]
            names = tuple([_add_video(video, texts) for video in videos]) if videos else ()
            publication = None
            if news:
                publication = news["name"], news["language"]
                texts += news["publication_date"], news["title"]
            labels = bool(lastmod), often, priority
            shape = labels, tuple(alternates), len(images), names, publication
            url, slots = known(shape) or self._new_template(shape)
            list(map(call, slots, texts))
            write(url)
        return self._take()

    def _new_template(self, shape: _Shape) -> _Template:
        if self._elements > _MAX_TEMPLATE_ELEMENTS:
            self._templates.clear()
            self._elements = 0
        template = self._templates[shape] = _template(shape)
        self._elements += 2 + 2 * len(template[-1])
        return template


class SitemapIndex(_Document):
    """Serialises the parts of a `<sitemapindex>`."""

    def __init__(self, comment: str, stylesheet: str | None) -> None:
        super().__init__("sitemapindex", {}, comment, stylesheet)

    def sitemap(self, loc: str, lastmod: str, comment: str) -> bytes:
        """One `<sitemap>`, on a line of its own."""
        sitemap = etree.Element("sitemap")
        etree.SubElement(sitemap, "loc").text = loc
        if lastmod:
            etree.SubElement(sitemap, "lastmod").text = lastmod
        sitemap.append(etree.Comment(f" {comment} "))
        self._xml.write(sitemap, "\n")
        return self._take()


class UrlList:
    """The text format, with the same parts as `Urlset`."""

    head = tail = b""

    def urls(self, records: Records) -> bytes:
        """Each record's URL, on a line of its own."""
        return "\n".join([*records.locs, ""]).encode()


def _add_video(video: Mapping[str, Any], texts: list[str]) -> tuple[str, ...]:
    """Add a video's texts, and return the name of each."""
    names = []
    for name, value in video.items():
        if type(value) is str:
            names.append(name)
            texts.append(value)
        elif name == "tags":
            names += ["tag"] * len(value)
            texts += value
        elif isinstance(value, int):
            names.append(name)
            texts.append("yes" if value is True else "no" if value is False else str(value))
        else:
            [(relationship, codes)] = value.items()
            if codes:
                names += name, "relationship"
                texts += " ".join(codes), relationship
    return tuple(names)


# The names have no namespace, or lxml would declare it anew on each `<url>`. They land in those
# that the file's root declares. Only an HTML document's elements may have a prefix without one.
_new_element = etree.HTMLParser().makeelement
_VIDEO_ATTRIBUTES = {"relationship": "relationship", "uploader_info": "info"}


def _table(tags: tuple[str, ...]) -> tuple[etree._Element, list[list[etree._Element]]]:
    """A parent of many `<url>` elements with these children, and the children by tag."""
    parent = _new_element("urlset")
    urls = [etree.SubElement(parent, "url") for _ in range(_ROWS_IN_A_TABLE)]
    for url in urls:
        url.tail = "\n"
    return parent, [[etree.SubElement(url, tag) for url in urls] for tag in tags]


def _template(shape: _Shape) -> _Template:
    (is_dated, changefreq, priority), codes, images, videos, publisher = shape
    child = etree.SubElement
    slots: list[Callable[[str], None]] = []

    def add_slot(parent: etree._Element, tag: str) -> None:
        slots.append(partial(setattr, child(parent, tag), "text"))

    url = _new_element("url")
    url.tail = "\n"
    add_slot(url, "loc")
    # With no date, the element stays outside the `<url>`, where filling it does no harm.
    add_slot(url if is_dated else _new_element("unused"), "lastmod")
    if changefreq:
        child(url, "changefreq").text = changefreq
    if priority:
        child(url, "priority").text = priority
    for code in codes:
        link = child(url, "xhtml:link", rel="alternate", hreflang=code)
        link.text = ""  # this gives it an end tag
        slots.append(partial(link.set, "href"))
    for _ in range(images):
        add_slot(child(url, "image:image"), "image:loc")
    for names in videos:
        video = child(url, "video:video")
        for name in names:
            if name in _VIDEO_ATTRIBUTES:  # of the element before it
                slots.append(partial(video[-1].set, _VIDEO_ATTRIBUTES[name]))
            else:
                add_slot(video, f"video:{name}")
    if publisher:
        news = child(url, "news:news")
        publication = child(news, "news:publication")
        child(publication, "news:name").text = publisher[0]
        child(publication, "news:language").text = publisher[1]
        add_slot(news, "news:publication_date")
        add_slot(news, "news:title")
    return url, slots
