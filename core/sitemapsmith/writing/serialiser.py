"""The one XML serialiser: lxml's `xmlfile`, whose output is collected batch by batch.

The caller gets a batch's bytes and can see that they fit before they go into a shard. It also
lets one serialiser feed any number of shards.

Entries of one shape differ only in their texts. So each shape gets a template, a `<url>` element
that is filled and written again and again. That is five times as fast as building an element each
time. A batch that is all of one shape, as most are, fills many templates a column at a time.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import compress, repeat
from operator import call
from types import SimpleNamespace
from typing import Any, TypeAlias
from urllib.parse import quote

from lxml import etree

from sitemapsmith.entry import Records
from sitemapsmith.options.file_names import Names
from sitemapsmith.protocol import CHILDREN, IMAGE_NS, NEWS_NS, SITEMAP_NS, VIDEO_NS, XHTML_NS

FLAT_MARKER = "sitemapsmith flat sitemap"

_ROWS_IN_A_TABLE = 32
_MOST_LINKS_IN_A_TABLE = 50  # for each row
_MAX_TEMPLATE_ELEMENTS = 15_000  # in all templates together, which then take a few megabytes

_Shape: TypeAlias = tuple[
    tuple[bool, ...],  # whether there is a loc, a lastmod, a changefreq and a priority
    tuple[str, ...],  # the hreflang codes
    int,  # the number of images
    tuple[tuple[str, ...], ...],  # each video's fields
    bool,  # whether there is an article
]
# A place for a text. `fill(element, name, text)` sets the element's text or an attribute.
_Slot: TypeAlias = tuple[Callable[[Any, str, str], None], etree._Element, str]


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
        self._templates: dict[_Shape, tuple[etree._Element, list[Callable[[str], None]]]] = {}
        self._elements = 0
        self._table = lru_cache(4)(_table)

    def urls(self, records: Records) -> bytes:
        """A `<url>` for each record, each on a line of its own."""
        rows = len(records.locs) - len(records.locs) % _ROWS_IN_A_TABLE
        if rows and (shape := _common_shape(records)):
            return self._by_column(shape, records, rows) + self._one_by_one(records.part(rows))
        return self._one_by_one(records)

    def _by_column(self, shape: _Shape, records: Records, rows: int) -> bytes:
        """lxml writes many elements twice as fast inside a parent.

        The parent's tags are then cut out, and so are the elements that got no text.
        """
        columns = [
            *compress(records, shape[0]),
            *zip(*map(dict.values, records.alternates), strict=True),
            *zip(*records.images, strict=True),
            *zip(*map(dict.values, filter(None, records.news)), strict=True),
        ]
        parent, slots = self._table(shape)
        written = []
        for at in range(0, rows, _ROWS_IN_A_TABLE):
            for (fill, elements, name), column in zip(slots, columns, strict=True):
                texts = column[at : at + _ROWS_IN_A_TABLE]
                if not at or texts != column[at - _ROWS_IN_A_TABLE : at]:
                    list(map(fill, elements, repeat(name), texts))
            self._xml.write(parent)
            written.append(self._take()[len("<urlset>") : -len("</urlset>")])
        data = b"".join(written)
        for tag, column in zip(CHILDREN["url"], records, strict=False):
            if any(column) and not all(column):
                data = data.replace(f"<{tag}></{tag}>".encode(), b"")
        return data

    def _one_by_one(self, records: Records) -> bytes:
        known, write = self._templates.get, self._xml.write
        for loc, lastmod, often, priority, _, images, videos, news, alternates in records.rows():
            given = True, lastmod != "", often != "", priority != ""
            texts = [
                *compress((loc, lastmod, often, priority), given),
                *alternates.values(),
                *images,
            ]
            fields = tuple([_add_video(video, texts) for video in videos]) if videos else ()
            if news:
                texts += news.values()
            shape = given, tuple(alternates), len(images), fields, news is not None
            url, setters = known(shape) or self._new_template(shape)
            list(map(call, setters, texts))
            write(url)
        return self._take()

    def _new_template(self, shape: _Shape) -> tuple[etree._Element, list[Callable[[str], None]]]:
        if self._elements > _MAX_TEMPLATE_ELEMENTS:
            self._templates.clear()
            self._elements = 0
        url, slots = _template(shape)
        self._templates[shape] = (
            url,
            [partial(fill, element, name) for fill, element, name in slots],
        )
        self._elements += 2 * len(slots)
        return self._templates[shape]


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


def _common_shape(records: Records) -> _Shape | None:
    """The shape that all the records fit, if there is one that is small and has no video."""
    given = tuple(map(any, records[:4]))
    if not records.has_extensions():
        return given, (), 0, (), False
    links, images = map(tuple, records.alternates), map(len, records.images)
    (codes, count, has_news), *others = set(
        zip(links, images, map(bool, records.news), strict=True)
    )
    if others or any(records.videos) or len(codes) + count > _MOST_LINKS_IN_A_TABLE:
        return None
    return given, codes, count, (), has_news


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


def _table(shape: _Shape) -> tuple[etree._Element, list[tuple[Any, Sequence[Any], str]]]:
    """A parent of many templates, and their slots, each with its element in all of them."""
    parent = _new_element("urlset")
    urls, slots = zip(*[_template(shape) for _ in range(_ROWS_IN_A_TABLE)], strict=True)
    parent.extend(urls)
    columns = (zip(*column, strict=True) for column in zip(*slots, strict=True))
    return parent, [(fills[0], elements, names[0]) for fills, elements, names in columns]


def _template(shape: _Shape) -> tuple[etree._Element, list[_Slot]]:
    given, codes, images, videos, has_news = shape
    child = etree.SubElement
    slots: list[_Slot] = []

    def add_slot(parent: etree._Element, tag: str) -> None:
        slots.append((setattr, child(parent, tag), "text"))

    url = _new_element("url")
    url.tail = "\n"
    for tag in compress(CHILDREN["url"], given):
        add_slot(url, tag)
    for code in codes:
        link = child(url, "xhtml:link", rel="alternate", hreflang=code)
        link.text = ""  # this gives it an end tag
        slots.append((etree._Element.set, link, "href"))
    for _ in range(images):
        add_slot(child(url, "image:image"), "image:loc")
    for names in videos:
        video = child(url, "video:video")
        for name in names:
            if name in _VIDEO_ATTRIBUTES:  # of the element before it
                slots.append((etree._Element.set, video[-1], _VIDEO_ATTRIBUTES[name]))
            else:
                add_slot(video, f"video:{name}")
    if has_news:
        news = child(url, "news:news")
        publication = child(news, "news:publication")
        add_slot(publication, "news:name")
        add_slot(publication, "news:language")
        add_slot(news, "news:publication_date")
        add_slot(news, "news:title")
    return url, slots
