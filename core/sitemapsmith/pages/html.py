"""The one HTML reader: what a page says of itself, what it links to, and its main content."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from selectolax.lexbor import LexborHTMLParser

from sitemapsmith.cleaning.urls import absolute_url, without_signatures
from sitemapsmith.messages import warn
from sitemapsmith.pages.content import Content, Selector, main_content

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BODY_TAG = re.compile(rb"<body[\s>]")
# A meta, link or base. Testing the first letter alone passes over other tags sooner.
_HEAD_TAG = re.compile(rb"<[mlbMLB](?i:eta|ink|ase)")
_TITLE = re.compile(rb"<title>\s*[^\s<]")
_UNUSUAL = (b"canonical", b"robots", b"googlebot", b"refresh", b"&#", b"{%")
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
# A directive takes its value along, so the "none" in `max-image-preview: none` is not one.
_ROBOTS_DIRECTIVE = re.compile(r"[\w-]+(?:\s*:\s*[\w-]+)?")
_ASSET_REL = re.compile("stylesheet|icon", re.IGNORECASE)
_MODIFIED = ("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified")
_PUBLISHED = ("article:published_time", "dcterms.issued", "dcterms.created")
_SCHEMA_DATE = re.compile(rb"date(?:modified|published)")
# Things on or around a page that have dates of their own.
_OTHER_TYPES = ("WebSite", "Comment", "UserComments", "Review", "ImageObject")
_THEME_SETTINGS = re.compile(rb"__config[^<>]*>\s*\{")
_READS_SITEMAP = re.compile(rb'"navigation\.instant|"version": ?(?!null)\S')
_PREVIEW = re.compile(rb"<a [^<>]*data-preview")

# How much of a page is parsed, so that time and memory grow no faster than its size.
MAX_PARSED_BYTES = 64 * 2**20
# For most tags, the parser looks through all the open elements. Browsers flatten what is deeper
# than 512.
MAX_DEPTH = 10_000
# It also copies each different <font>, <b> or the like that is left open into every later
# paragraph.
MAX_OPEN_STYLES = 500

_TAG = re.compile(rb"<(/?)([a-z][^\s/<>]*+)([^<>]*+)>", re.IGNORECASE)
_STYLES = rb"b|big|code|em|font|i|s|small|strike|strong|tt|u"
_STYLE_NAME = re.compile(_STYLES)
_STYLE_TAG = re.compile(rb"<(?:%s)\s[^<>]*+>" % _STYLES, re.IGNORECASE)
# Elements that need no end tag, because they are empty or the next one ends them.
_SELF_ENDING = re.compile(
    rb"a|area|base|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|param|r[pt]|source"
    rb"|t[dhr]|tbody|track|wbr"
)
_FEW_TAGS = 2_000  # these are harmless however they nest


class Html:
    """A page's HTML, which is parsed only as far as the properties that are read need it.

    `url` is the page's own, normalised. `charset` is an HTTP header's. `selector` finds the main
    content, on the pages where it matches. A caller that will ask for the links anyway saves time
    with `whole`, as the head is then not parsed apart.
    """

    def __init__(
        self,
        data: bytes,
        url: str,
        charset: str | None = None,
        *,
        selector: Selector | None = None,
        whole: bool = False,
    ) -> None:
        self.url = url
        self.data = data
        self._charset = None if data.startswith(_BOMS) else charset
        self._selector = selector
        self._whole = whole

    @cached_property
    def base(self) -> str:
        """The URL that the page's references are relative to."""
        hrefs = (base.attrs.sget("href").strip() for base in self._head.tags("base"))
        href = next(filter(None, hrefs), None)
        return (href and absolute_url(href, self.url)) or self.url

    def resolve(self, reference: str) -> str | None:
        """The normalised URL of a reference on this page, or None if it is not http(s)."""
        return self.url if reference == self.url else absolute_url(reference, self.base) or None

    @property
    def noindex(self) -> bool:
        """Whether a robots tag keeps the page out of search results."""
        return says_noindex(self._robots_tags)

    @property
    def nofollow(self) -> bool:
        """Whether a robots tag forbids following any of the page's links."""
        return says_nofollow(self._robots_tags)

    @property
    def canonical(self) -> str | None:
        """The URL that the page names as its canonical one."""
        return next((self.resolve(link["href"]) for link in self._links_of("canonical")), None)

    @property
    def redirect(self) -> str | None:
        """The other page that a meta refresh leads to."""
        for reference, is_in_noscript in self._refreshes():
            # In <noscript> it is a notice for a few visitors, unless a script goes there too.
            if not is_in_noscript or self._tree.scripts_contain(reference):
                target = self.resolve(reference)
                return None if target == self.url else target
        return None

    @property
    def refresh_targets(self) -> list[str]:
        """Where the meta refreshes lead, with those that only some visitors follow."""
        return [url for reference, _ in self._refreshes() if (url := self.resolve(reference))]

    @property
    def alternates(self) -> dict[str, str]:
        """The URL for each hreflang code, which is as the page spells it."""
        return {
            link["hreflang"]: url
            for link in self._links_of("alternate")
            if "hreflang" in link and not link.get("type", "").endswith(("rss+xml", "atom+xml"))
            if (url := self.resolve(link["href"]))
        }

    @property
    def modified(self) -> str | None:
        """When the page says that it last changed, as it is written."""
        return self._date(_MODIFIED, "datemodified")

    @property
    def published(self) -> str | None:
        """When the page says that it was published, as it is written."""
        return self._date(_PUBLISHED, "datepublished")

    @property
    def title(self) -> str:
        """The text of the title element."""
        children = head.iter() if (head := self._head.head) else ()
        return next((node.text().strip() for node in children if node.tag == "title"), "")

    @property
    def heading(self) -> str:
        """The text of the first h1."""
        return h1.text().strip() if (h1 := self._tree.css_first("h1")) else ""

    @property
    def language(self) -> str:
        """The language that the page says it is in, in lower case, or ""."""
        return root.attrs.sget("lang").lower() if (root := self._head.root) else ""

    def references(self) -> tuple[list[str], list[str], list[str]]:
        """As they are written: links and frames, nofollow links, and assets such as images."""
        found: tuple[list[str], list[str], list[str]] = [], [], []
        links, nofollow, assets = found
        for node in self._tree.tags("a") + self._tree.tags("area"):
            if "href" in (anchor := node.attributes):
                is_nofollow = "rel" in anchor and "nofollow" in (anchor["rel"] or "").lower()
                (nofollow if is_nofollow else links).append(anchor["href"] or "")
        for node in self._tree.tags("link"):
            if _ASSET_REL.search(node.attrs.sget("rel")) and "href" in node.attrs:
                assets.append(node.attrs.sget("href"))
        for node in self._tree.css("[src]"):
            (links if node.tag in ("iframe", "frame") else assets).append(node.attrs.sget("src"))
        return found

    @property
    def has_scripts(self) -> bool:
        """Whether the page runs JavaScript, which may make links that its HTML lacks."""
        types = (script.attrs.sget("type").lower() for script in self._tree.tags("script"))
        return any("json" not in kind for kind in types)

    @property
    def generator(self) -> str:
        """The program that the page says made it, or ""."""
        in_comment = "MkDocs" if b"MkDocs version :" in self.data else ""
        return self._metas.get("generator", [in_comment])[0]

    @cached_property
    def theme_settings(self) -> bytes:
        """The JSON that sets up Material or Zensical, or nothing under another theme."""
        # A script's text needs no parser, and this one comes last, after all the menus.
        found = _THEME_SETTINGS.match(self.data, max(self.data.rfind(b"__config"), 0))
        return self.data[found.end() - 1 :].partition(b"</script>")[0] if found else b""

    @property
    def reads_sitemap(self) -> bool:
        """Whether that theme reads sitemap.xml, for instant navigation, previews or a switch."""
        return bool(self.theme_settings) and bool(
            _READS_SITEMAP.search(self.theme_settings)
            or self.alternates
            # Searching backward skips the indentation, which is half of such a page, faster.
            or (self.data.rfind(b" data-preview") >= 0 and _PREVIEW.search(self.data))
        )

    @property
    def images(self) -> list[str]:
        """The URLs of the images in the main content, each once, less those that will expire."""
        urls = dict.fromkeys(filter(None, map(self.resolve, self.content.images)))
        return [url for url in urls if without_signatures(url) == url]

    @property
    def items(self) -> list[str]:
        """What the main content links to outside its paragraphs, as a listing does to its posts."""
        apart = {link.attrs.sget("href") for link in self._tree.css("a[href]:not(p a, nav a)")}
        return [url for link in self.content.links if link in apart and (url := self.resolve(link))]

    @cached_property
    def content(self) -> Content:
        """What the page is there to show, without what its theme puts around that."""
        return main_content(self._parse(self._readable), self._selector)  # it prunes its tree

    @cached_property
    def _tree(self) -> LexborHTMLParser:
        return self._parse(self._readable)

    @cached_property
    def _readable(self) -> bytes:
        return _within_limits(self.data, self.url)

    @cached_property
    def _before_body(self) -> bytes:
        """The page up to its body, or nothing if a meta, link or base may come later."""
        body = None if self._whole else _BODY_TAG.search(self.data)
        is_all = body and not _HEAD_TAG.search(self.data, body.start())
        return self.data[: body.start()] if body and is_all else b""

    @cached_property
    def is_ordinary(self) -> bool:
        """Whether the bytes alone show a title, and no directive but a canonical link to itself."""
        own_link = f'<link rel="canonical" href="{self.url}"'.encode()
        head = self._before_body.replace(own_link, b"").lower().rstrip()
        is_whole = head.endswith(b"</head>") and _TITLE.search(head)
        return bool(is_whole) and not any(word in head for word in _UNUSUAL)

    @cached_property
    def _head(self) -> LexborHTMLParser:
        """A tree with the head and every meta, link and base, at a tenth of a whole one's cost."""
        if self._before_body:
            tree = self._parse(_within_limits(self._before_body, self.url) + b"<body cut-here>")
            # The mark is lost if "<body" was only text, as in a script or a comment.
            if tree.body and "cut-here" in tree.body.attrs:
                return tree
        return self._tree

    def _parse(self, data: bytes) -> LexborHTMLParser:
        if self._charset:
            with suppress(LookupError, ValueError):  # browsers ignore an unknown charset too
                return LexborHTMLParser(data.decode(self._charset, "replace"))
        return LexborHTMLParser(data, encoding=True)

    @cached_property
    def _metas(self) -> dict[str, list[str]]:
        metas: dict[str, list[str]] = {}
        for node in self._head.tags("meta"):
            meta = node.attributes
            if content := meta.get("content"):
                for key in ("name", "property", "http-equiv"):
                    if name := meta.get(key):
                        metas.setdefault(name.strip().lower(), []).append(content.strip())
        return metas

    def _links_of(self, rel: str) -> Iterator[dict[str, str]]:
        """The attributes that have a value, of each link element with this `rel`."""
        for link in (node.attributes for node in self._head.tags("link")):
            if link.get("href") and rel in (link.get("rel") or "").lower().split():
                yield {key: text.strip() for key, text in link.items() if text}

    @property
    def _robots_tags(self) -> list[str]:
        return self._metas.get("robots", []) + self._metas.get("googlebot", [])

    def _refreshes(self) -> Iterator[tuple[str, bool]]:
        """The reference in each meta refresh, and whether that stands in a noscript element."""
        if "refresh" in self._metas:
            for meta in self._head.css("meta[http-equiv=refresh i]"):
                if found := _REFRESH.match(meta.attrs.sget("content")):
                    yield found[1], meta.parent is not None and meta.parent.tag == "noscript"

    def _date(self, names: Iterable[str], schema_name: str) -> str | None:
        for name in (*names, schema_name):
            if name in self._metas:
                return self._metas[name][0]
        return self._schema.get(schema_name)

    @cached_property
    def _schema(self) -> dict[str, str]:
        """By its name in lower case, each property's first text in microdata or else JSON-LD."""
        body = b"" if self._whole else self.data.lower().partition(b"<body")[2]
        tree = self._head if body and not _SCHEMA_DATE.search(body) else self._tree
        texts: dict[str, str] = {}
        for name, value in (*_microdata(tree), *_json_ld(tree)):
            if value and isinstance(value, str):
                texts.setdefault(name.lower(), value)
        return texts


def _microdata(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    """The dates in meta and time elements, less those of other things on the page."""
    for node in tree.tags("meta") + tree.tags("time"):  # which is quicker than a selector
        if "date" not in node.attrs.sget("itemprop").lower():
            continue
        item = node.parent
        while item and "itemtype" not in item.attributes:
            item = item.parent
        kind = item.attrs.sget("itemtype").rpartition("/")[2] if item else ""
        if kind not in _OTHER_TYPES:
            value = node.attrs.sget("content" if node.tag == "meta" else "datetime").strip()
            yield from ((name, value) for name in node.attrs.sget("itemprop").split())


def _json_ld(tree: LexborHTMLParser) -> Iterator[tuple[str, object]]:
    """The properties of the objects that describe the page, and not its comments or its site."""
    things: list[Any] = []
    for script in tree.tags("script"):
        if script.attrs.sget("type").lower() == "application/ld+json":
            with suppress(ValueError, RecursionError):
                things.append(json.loads(script.text(), strict=False))
    for thing in things:  # which grows as it is read
        if isinstance(thing, list):
            things.extend(thing)
        elif isinstance(thing, dict):
            things.extend(thing[key] for key in ("@graph", "mainEntity") if key in thing)
            if thing.get("@type") not in _OTHER_TYPES:
                yield from thing.items()


def says_noindex(tags: Iterable[str]) -> bool:
    """Whether robots tags, from HTML, a header or front matter, keep a page out of search."""
    return not {"noindex", "none"}.isdisjoint(_ROBOTS_DIRECTIVE.findall(",".join(tags).lower()))


def says_nofollow(tags: Iterable[str]) -> bool:
    """Whether robots tags forbid following any of a page's links."""
    return not {"nofollow", "none"}.isdisjoint(_ROBOTS_DIRECTIVE.findall(",".join(tags).lower()))


def _within_limits(data: bytes, url: str) -> bytes:
    """A page's bytes, up to where it passes a limit. A warning says so."""
    if len(data) > MAX_PARSED_BYTES:
        warn("page-cut", f"{url}: only its first {MAX_PARSED_BYTES // 2**20} MiB are read")
        data = data[:MAX_PARSED_BYTES]
    tags = data.count(b"<")
    if tags <= _FEW_TAGS:
        return data
    if tags <= MAX_DEPTH and len(set(_STYLE_TAG.findall(data))) <= MAX_OPEN_STYLES:
        return data
    end, problem = _first_excess(data)
    if problem:
        warn("page-cut", f"{url}: read only until it {problem}; close its tags")
    return data[:end]


def _first_excess(data: bytes) -> tuple[int, str]:
    """Where too many elements are open, and in what way, or else the page's end."""
    depth, open_elements = 0, Counter[bytes]()
    styles: dict[bytes, dict[bytes, None]] = {}  # by name, the attributes of those that are open
    for tag in _TAG.finditer(data):
        is_end, name, attributes = tag[1], tag[2].lower(), tag[3]
        if name in (b"td", b"th"):  # a cell's styles end with it
            styles.clear()
        elif is_end and open_elements[name]:
            open_elements[name] -= 1
            depth -= 1
            if styles.get(name):
                styles[name].popitem()
        elif attributes.endswith(b"/") and (open_elements[b"svg"] or open_elements[b"math"]):
            continue  # only there does a final slash end an element
        elif not (is_end or _SELF_ENDING.fullmatch(name)):
            open_elements[name] += 1
            depth += 1
            if depth > MAX_DEPTH:
                return tag.start(), f"nests {MAX_DEPTH} tags deep"
            if attributes and _STYLE_NAME.fullmatch(name):
                styles.setdefault(name, {})[attributes] = None
                if len(styles[name]) > MAX_OPEN_STYLES:
                    return tag.start(), f"has {MAX_OPEN_STYLES} different <{name.decode()}> open"
    return len(data), ""
