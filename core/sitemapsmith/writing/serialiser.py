"""The one XML serialiser: lxml's `xmlfile`, whose output is collected batch by batch.

The caller gets a batch's bytes and can see that they fit before they go into a shard. It also
lets one serialiser feed any number of shards.

Entries of one shape differ only in their texts. So each shape gets a template: some `<url>`
elements that are filled and written again and again, many times faster than building new ones.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress, repeat
from types import SimpleNamespace
from typing import Any, TypeAlias
from urllib.parse import quote

from lxml import etree

from sitemapsmith.entry import Extensions, Record
from sitemapsmith.options.file_names import Names
from sitemapsmith.protocol import CHILDREN, IMAGE_NS, NEWS_NS, SITEMAP_NS, VIDEO_NS, XHTML_NS

FLAT_MARKER = "sitemapsmith flat sitemap"

_TEXTS_IN_A_TEMPLATE = 400
_TEXTS_IN_ALL_TEMPLATES = 10_000  # these take a few megabytes
_END_OF_URL = b"</url>\n"

# The hreflang codes, the number of images, each video's fields, and whether there is an article.
_Parts: TypeAlias = tuple[tuple[str, ...], int, tuple[tuple[str, ...], ...], bool]
# Whether there is a loc, a lastmod, a changefreq and a priority, and the parts if there are any.
_Shape: TypeAlias = tuple[tuple[bool, ...], _Parts | None]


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
        self._templates: dict[_Shape, _Template] = {}

    def urls(self, records: Sequence[Record]) -> bytes:
        """A `<url>` for each of one or more records, each on a line of its own."""
        *fields, _, extensions = zip(*records, strict=True)
        parts: Sequence[_Parts | None] = extensions
        texts: Sequence[tuple[str, ...]] = ()
        if any(extensions):
            parts, texts = zip(*map(_parts_and_texts, extensions), strict=True)
        if parts.count(parts[0]) < len(parts) or any(any(f) and not all(f) for f in fields):
            return self._of_several_shapes(records, parts)
        shape = (tuple(map(any, fields)), parts[0])
        return self._of_one_shape(shape, [*filter(any, fields), *zip(*texts, strict=True)])

    def _of_several_shapes(self, records: Sequence[Record], parts: Iterable[object]) -> bytes:
        """Write each shape's records apart, and put the lines back into the records' order."""
        shapes = [(not r[1], not r[2], not r[3], p) for r, p in zip(records, parts, strict=True)]
        groups = defaultdict(list)
        for shape, record in zip(shapes, records, strict=True):
            groups[shape].append(record)
        lines = {shape: iter(self.urls(same).split(_END_OF_URL)) for shape, same in groups.items()}
        return _END_OF_URL.join([next(lines[shape]) for shape in shapes]) + _END_OF_URL

    def _of_one_shape(self, shape: _Shape, columns: Sequence[Sequence[str]]) -> bytes:
        """The `<url>` elements that hold these columns of texts."""
        template = self._templates.get(shape) or self._new_template(shape)
        written = []
        for at in range(0, len(columns[0]), template.capacity):
            urls = template.filled([column[at : at + template.capacity] for column in columns])
            if len(urls) < len(template.urls):
                self._xml.write(*urls)
                written.append(self._take())
            else:  # lxml writes them twice as fast inside their parent
                self._xml.write(template.parent)
                written.append(self._take()[len("<urlset>") : -len("</urlset>")])
        return b"".join(written)

    def _new_template(self, shape: _Shape) -> "_Template":
        if sum(known.size() for known in self._templates.values()) > _TEXTS_IN_ALL_TEMPLATES:
            self._templates.clear()
        self._templates[shape] = _Template(shape)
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

    def urls(self, records: Iterable[Record]) -> bytes:
        """Each record's URL, on a line of its own."""
        return "".join([f"{record[0]}\n" for record in records]).encode()


def _parts_and_texts(extensions: Extensions | None) -> tuple[_Parts | None, tuple[str, ...]]:
    """What parts extensions have, and the texts of those in the file's order."""
    if extensions is None:
        return None, ()
    images, videos, news, alternates = extensions
    texts: list[str] = []
    video_fields = tuple(map(_add_video, videos, repeat(texts))) if videos else ()
    parts = tuple(alternates), len(images), video_fields, news is not None
    return parts, (*alternates.values(), *images, *texts, *(news.values() if news else ()))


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


class _Template:
    """Up to `capacity` `<url>` elements of one shape, which are made as they are needed.

    Their names have no namespace, or lxml would declare it anew on each of them. They land in
    those that the file's root declares.
    """

    def __init__(self, shape: _Shape) -> None:
        self._shape = shape
        # Only an HTML document's elements may have a prefix without a namespace.
        self.parent = etree.HTMLParser().makeelement("urlset")
        self.urls: list[etree._Element] = []
        # For each column of texts, its attribute and its element in every `<url>`.
        self._columns = [(attribute, [element]) for element, attribute in self._add_url()]
        self.capacity = max(1, _TEXTS_IN_A_TEMPLATE // len(self._columns))

    def size(self) -> int:
        """How many texts it has room for so far."""
        return len(self.urls) * len(self._columns)

    def filled(self, columns: Sequence[Sequence[str]]) -> list[etree._Element]:
        """As many elements as the columns are long, holding their texts."""
        while len(self.urls) < len(columns[0]):
            for (element, _), (_, elements) in zip(self._add_url(), self._columns, strict=True):
                elements.append(element)
        for (attribute, elements), texts in zip(self._columns, columns, strict=True):
            fill: Any = etree._Element.set if attribute else setattr
            list(map(fill, elements, repeat(attribute or "text"), texts))
        return self.urls[: len(columns[0])]

    def _add_url(self) -> Iterator[tuple[etree._Element, str]]:
        """Add a `<url>`, and give the place of each text: an element, and its attribute or ""."""
        has_field, parts = self._shape
        codes, images, videos, has_news = parts or ((), 0, (), False)
        child = etree.SubElement
        url = child(self.parent, "url")
        url.tail = "\n"
        self.urls.append(url)
        for tag in compress(CHILDREN["url"], has_field):
            yield child(url, tag), ""
        for code in codes:
            link = child(url, "xhtml:link", rel="alternate", hreflang=code)
            link.text = ""  # this gives it an end tag
            yield link, "href"
        for _ in range(images):
            yield child(child(url, "image:image"), "image:loc"), ""
        for names in videos:
            video = child(url, "video:video")
            for name in names:
                if name in ("relationship", "uploader_info"):  # attributes of the last element
                    yield video[-1], name.removeprefix("uploader_")
                else:
                    yield child(video, f"video:{name}"), ""
        if has_news:
            news = child(url, "news:news")
            publication = child(news, "news:publication")
            yield child(publication, "news:name"), ""
            yield child(publication, "news:language"), ""
            yield child(news, "news:publication_date"), ""
            yield child(news, "news:title"), ""
