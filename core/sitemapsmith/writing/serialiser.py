"""The one XML serialiser: lxml's `xmlfile`, whose output is collected batch by batch.

The caller gets a batch's bytes and can see that they fit before they go into a shard. It also
lets one serialiser feed any number of shards.

Entries of one shape differ only in their texts. So each shape gets a template: some `<url>`
elements that are filled and written again and again, many times faster than building new ones.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, compress, repeat
from operator import call
from types import SimpleNamespace
from typing import Any, TypeAlias
from urllib.parse import quote

from lxml import etree

from sitemapsmith.entry import Extensions, Record
from sitemapsmith.options.file_names import Names
from sitemapsmith.protocol import IMAGE_NS, NEWS_NS, SITEMAP_NS, VIDEO_NS, XHTML_NS

FLAT_MARKER = "sitemapsmith flat sitemap"

_URLS_IN_A_TEMPLATE = 32
_TEXTS_IN_A_TEMPLATE = 256  # which means fewer URLs where each has many
_TEXTS_IN_ALL_TEMPLATES = 10_000  # these take a few megabytes
_END_OF_URL = b"</url>\n"

# The hreflang codes, the number of images, each video's fields, and whether there is an article.
_Parts: TypeAlias = tuple[tuple[str, ...], int, tuple[tuple[str, ...], ...], bool]
# Whether there is a lastmod, a changefreq and a priority, and the parts if there are any.
_Shape: TypeAlias = tuple[bool, bool, bool, _Parts | None]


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
        locs, *fields, _, extensions = zip(*records, strict=True)
        texts: Iterable[Any] = zip(locs, *fields, strict=True)
        parts: Iterable[_Parts | None] = extensions
        if any(extensions):
            texts = list(map(list, texts))
            parts = map(_add_texts, extensions, texts)
        shapes = list(zip(*(map(bool, field) for field in fields), parts, strict=True))
        if shapes.count(shapes[0]) == len(shapes):
            return self._of_one_shape(shapes[0], chain.from_iterable(texts))

        by_shape: dict[_Shape, list[str]] = defaultdict(list)
        for shape, own in zip(shapes, texts, strict=True):
            by_shape[shape].extend(own)
        lines = {
            shape: iter(self._of_one_shape(shape, its_texts).split(_END_OF_URL))
            for shape, its_texts in by_shape.items()
        }
        return _END_OF_URL.join([next(lines[shape]) for shape in shapes]) + _END_OF_URL

    def _of_one_shape(self, shape: _Shape, given: Iterable[str]) -> bytes:
        """The `<url>` elements that hold the given texts, less the empty ones."""
        template = self._templates.get(shape) or self._new_template(shape)
        texts, written = list(filter(None, given)), []
        for at in range(0, len(texts), template.capacity):
            urls = template.filled(texts[at : at + template.capacity])
            if len(urls) < len(template.urls):
                self._xml.write(*urls)
                written.append(self._take())
            else:  # lxml writes them twice as fast inside their parent
                self._xml.write(template.parent)
                written.append(self._take()[len("<urlset>") : -len("</urlset>")])
        return b"".join(written)

    def _new_template(self, shape: _Shape) -> "_Template":
        if sum(len(known.slots) for known in self._templates.values()) > _TEXTS_IN_ALL_TEMPLATES:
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


def _add_texts(extensions: Extensions | None, texts: list[str]) -> _Parts | None:
    """Add the texts of extensions in the file's order, and return what parts they are of."""
    if extensions is None:
        return None
    images, videos, news, alternates = extensions
    texts += alternates.values()
    texts += images
    video_fields = tuple(map(_add_video, videos, repeat(texts))) if videos else ()
    if news:
        texts += news.values()
    return tuple(alternates), len(images), video_fields, news is not None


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
    """`<url>` elements of one shape, and a slot that sets each of their texts.

    Their names have no namespace, or lxml would declare it anew on each of them. They land in
    those that the file's root declares.
    """

    def __init__(self, shape: _Shape) -> None:
        self._shape = shape
        # Only an HTML document's elements may have a prefix without a namespace.
        self.parent = etree.HTMLParser().makeelement("urlset")
        self.urls: list[etree._Element] = []
        self.slots: list[Callable[[str], None]] = []
        self._add_url()
        self._width = len(self.slots)
        most_urls = min(_URLS_IN_A_TEMPLATE, max(1, _TEXTS_IN_A_TEMPLATE // self._width))
        self.capacity = most_urls * self._width

    def filled(self, texts: list[str]) -> list[etree._Element]:
        """As many elements as these texts fill, which are at most `capacity`."""
        while len(self.slots) < len(texts):
            self._add_url()
        list(map(call, self.slots, texts))
        return self.urls[: len(texts) // self._width]

    def _add_url(self) -> None:
        *has_field, parts = self._shape
        codes, images, videos, has_news = parts or ((), 0, (), False)
        url = etree.SubElement(self.parent, "url")
        url.tail = "\n"
        self.urls.append(url)
        self._add_slots(url, "loc", *compress(("lastmod", "changefreq", "priority"), has_field))
        for code in codes:
            link = etree.SubElement(url, "xhtml:link", rel="alternate", hreflang=code)
            link.text = ""  # this gives it an end tag
            self.slots.append(partial(link.set, "href"))
        for _ in range(images):
            self._add_slots(etree.SubElement(url, "image:image"), "image:loc")
        for names in videos:
            video = etree.SubElement(url, "video:video")
            for name in names:
                if name in ("relationship", "uploader_info"):  # attributes of the last element
                    self.slots.append(partial(video[-1].set, name.removeprefix("uploader_")))
                else:
                    self._add_slots(video, f"video:{name}")
        if has_news:
            news = etree.SubElement(url, "news:news")
            self._add_slots(
                etree.SubElement(news, "news:publication"), "news:name", "news:language"
            )
            self._add_slots(news, "news:publication_date", "news:title")

    def _add_slots(self, parent: etree._Element, *tags: str) -> None:
        self.slots += [partial(setattr, etree.SubElement(parent, tag), "text") for tag in tags]
