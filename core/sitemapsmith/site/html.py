"""The one HTML reader: what a page says of itself, what it links to, and its main content."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from sitemapsmith.errors import ConfigError, EntryError, quoted
from sitemapsmith.urls import normalise

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_METADATA_MARKS = (b"<meta", b"<link", b"<base", b"ld+json")
_REFRESH = re.compile(r"""\s*[\d.]+\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)
_MODIFIED = ("article:modified_time", "og:updated_time", "dcterms.modified", "last-modified")
_PUBLISHED = ("article:published_time", "dcterms.issued", "dcterms.created")
_ASSETS = (
    "img[src], script[src], source[src], video[src], audio[src], embed[src], "
    "link[href][rel~=stylesheet i], link[href][rel~=icon i]"
)
_THEME_SETTINGS = re.compile(rb"__config[^<>]*>(\s*\{[^\0]*?)</script>")
_PREVIEW = re.compile(rb"<a [^<>]*data-preview")

# Where the main content is, by the first of these that matches.
_MAIN = ("main, [role=main]", "article:not(article *)", "#content, #main", "body")
_NOT_CONTENT = ", ".join(
    (
        "script, style, noscript, nav, footer, form, button, svg, body > header",
        "aside:not(article *, section *, [role=note])",
        "[role=navigation], [role=search], [role=banner], [role=contentinfo]",
        "[itemprop=dateModified], [class*=last-updated i], [class*=lastupdated i]",
        "[class*=last-modified i], [class*=git-revision-date], .lastmod",
        ".headerlink, .md-sidebar, .md-content__button, .md-source-file, .md-source-date",
    )
)
_STAMP_WORDS = ("update", "modified", "edited", "generated")
_STAMP = re.compile(
    r"(?:this )?(?:page )?(?:was )?"
    r"(?:last (?:updated?|modified|edited)|(?:updated|modified|generated)(?::| on | at ))"
    r".{0,40}(?:\d|ago|today|yesterday).{0,40}",
    re.IGNORECASE,
)


class Content(NamedTuple):
    """A page's main content, with its links and images as they are written."""

    title: str
    text: str
    links: list[str]
    images: list[str]


class Html:
    """A page's HTML, parsed no further than the questions asked of it need.

    `url` is the page's own, normalised. `charset` is an HTTP header's. `selector` finds the main
    content, on the pages where it matches.
    """

    def __init__(
        self, data: bytes, url: str, charset: str | None = None, *, selector: str | None = None
    ) -> None:
        if charset and re.fullmatch(r"[\w.:-]+", charset) and not data.startswith(_BOMS):
            # A header outranks the page, and the parser heeds the first declaration.
            data = f"<meta charset={charset}>".encode() + data
        self.url = url
        self._data = data
        self._selectors = (selector, *_MAIN) if selector else _MAIN

    @cached_property
    def base(self) -> str:
        """The URL that the page's references are relative to."""
        base = self._head.css_first("base[href]")
        return (base and _absolute(base.attrs.sget("href"), self.url)) or self.url

    def resolve(self, reference: str) -> str | None:
        """The normalised URL of a reference on this page, or None if it is not http(s)."""
        return _absolute(reference, self.base)

    @property
    def noindex(self) -> bool:
        """Whether a robots tag keeps the page out of search results."""
        return not self._robots.isdisjoint(("noindex", "none"))

    @property
    def nofollow(self) -> bool:
        """Whether a robots tag forbids following any of the page's links."""
        return not self._robots.isdisjoint(("nofollow", "none"))

    @property
    def canonical(self) -> str | None:
        """The URL that the page names as its canonical one."""
        link = self._head.css_first("link[rel~=canonical i][href]")
        href = link.attrs.sget("href").strip() if link else ""
        return self.resolve(href) if href else None

    @property
    def redirect(self) -> str | None:
        """The other page that a meta refresh leads to."""
        for meta in self._head.css("meta[http-equiv=refresh i]"):
            if found := _REFRESH.match(meta.attrs.sget("content")):
                # In <noscript> it is a notice for a few visitors, unless a script goes there too.
                fallback = meta.parent is not None and meta.parent.tag == "noscript"
                if not fallback or self._tree.scripts_contain(found[1]):
                    target = self.resolve(found[1])
                    return None if target == self.url else target
        return None

    @property
    def alternates(self) -> dict[str, str]:
        """The URL for each hreflang code, which is as the page spells it."""
        return {
            link.attrs.sget("hreflang"): url
            for link in self._head.css("link[rel~=alternate i][hreflang][href]:not([type*=xml])")
            if (url := self.resolve(link.attrs.sget("href")))
        }

    @property
    def modified(self) -> str | None:
        """When the page says that it last changed, as it is written."""
        return self._date(_MODIFIED, "dateModified")

    @property
    def published(self) -> str | None:
        """When the page says that it was published, as it is written."""
        return self._date(_PUBLISHED, "datePublished")

    def links(self) -> list[tuple[str, bool]]:
        """Each link's and frame's reference as it is written, and whether it is nofollow."""
        links = []
        for node in self._tree.css("a[href], area[href], iframe[src], frame[src]"):
            attributes = node.attributes
            rel = attributes.get("rel")
            reference = attributes.get("href") or attributes.get("src") or ""
            links.append((reference, rel is not None and "nofollow" in rel.lower()))
        return links

    def assets(self) -> list[str]:
        """The references to images, scripts, styles and media, as they are written."""
        return [
            node.attrs.get("src") or node.attrs.sget("href") for node in self._tree.css(_ASSETS)
        ]

    @property
    def has_scripts(self) -> bool:
        """Whether the page runs JavaScript, which may make links that its HTML lacks."""
        return self._tree.css_first("script:not([type*=json])") is not None

    @property
    def generator(self) -> str:
        """The program that the page says made it, or ""."""
        return self._metas.get("generator", [""])[0]

    @property
    def sitemap_features(self) -> list[str] | None:
        """The features of Material or Zensical that read sitemap.xml. None under another theme."""
        # Every page is asked, and the settings come last, where only a full parse would reach.
        settings = _THEME_SETTINGS.match(self._data, max(self._data.rfind(b"__config"), 0))
        if settings is None:
            return None
        found = {
            "instant navigation": b'"navigation.instant' in settings[1],
            "the version switch": re.search(rb'"version": ?(?!null)\S', settings[1]),
            "the language switch": self.alternates,
            "instant previews": b" data-preview" in self._data and _PREVIEW.search(self._data),
        }
        return [feature for feature, is_on in found.items() if is_on]

    @property
    def images(self) -> list[str]:
        """The URLs of the images in the main content, each once."""
        return list(dict.fromkeys(filter(None, map(self.resolve, self.content.images))))

    @cached_property
    def content(self) -> Content:
        """What the page is there to show, without what its theme puts around that."""
        tree = LexborHTMLParser(self._data, encoding=True)  # a tree of its own, to prune
        title = tree.css_first("title")
        roots = next(filter(None, map(tree.css, self._selectors)), [])
        return Content(
            title.text() if title else "",
            "".join(map(_prune, roots)),
            [link.attrs.sget("href") for root in roots for link in root.css("a[href]")],
            [source for root in roots for source in _image_sources(root)],
        )

    @cached_property
    def _tree(self) -> LexborHTMLParser:
        return LexborHTMLParser(self._data, encoding=True)

    @cached_property
    def _head(self) -> LexborHTMLParser:
        """A tree with all the metadata. Most pages have none after the head, a sliver of them."""
        end = -1 if "_tree" in vars(self) else self._data.find(b"</head>")
        if end < 0 or any(map(self._data[end:].lower().__contains__, _METADATA_MARKS)):
            return self._tree
        return LexborHTMLParser(self._data[:end], encoding=True)

    @cached_property
    def _metas(self) -> dict[str, list[str]]:
        metas: dict[str, list[str]] = {}
        for meta in self._head.css("meta[content]"):
            attributes = meta.attributes
            for key in ("name", "property", "itemprop", "http-equiv"):
                if (name := attributes.get(key)) and (content := attributes["content"]):
                    metas.setdefault(name.strip().lower(), []).append(content)
        return metas

    @cached_property
    def _robots(self) -> set[str]:
        return directives(self._metas.get("robots", []) + self._metas.get("googlebot", []))

    @cached_property
    def _things(self) -> list[dict[str, Any]]:
        """The JSON-LD objects that describe the page, and not its comments or its site."""
        things: list[Any] = []
        for script in self._head.css('script[type="application/ld+json" i]'):
            try:
                things.append(json.loads(script.text(), strict=False))
            except (ValueError, RecursionError):
                continue
        for thing in things:  # which grows as it is read
            if isinstance(thing, list):
                things.extend(thing)
            elif isinstance(thing, dict):
                things.extend(thing[key] for key in ("@graph", "mainEntity") if key in thing)
        others = ("WebSite", "Comment", "Review", "ImageObject")
        return [t for t in things if isinstance(t, dict) and t.get("@type") not in others]

    def _date(self, names: Iterable[str], schema_name: str) -> str | None:
        for name in (*names, schema_name.lower()):
            if name in self._metas:
                return self._metas[name][0]
        dates = (thing.get(schema_name) for thing in self._things)
        return next((date for date in dates if date and isinstance(date, str)), None)


def directives(values: Iterable[str]) -> set[str]:
    """The words of robots directives. The "none" in `max-image-preview: none` is not one."""
    return set(re.findall(r"[\w-]+(?:\s*:\s*[\w-]+)?", ",".join(values).lower()))


def check_selector(selector: str) -> None:
    """Refuse a selector that would fail on every page."""
    try:
        LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ConfigError(
            f'selector {quoted(selector)} is not CSS; write one such as "div.content"'
        ) from None


def _absolute(reference: str, base: str) -> str | None:
    try:
        return normalise(reference, base)
    except EntryError:
        return None


def _prune(root: LexborNode) -> str:
    """Remove from an element what is not content, and return the text that is left."""
    for node in root.css(_NOT_CONTENT):
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)
    text = root.text()
    if not any(map(text.lower().__contains__, _STAMP_WORDS)):
        return text
    for node in reversed(root.css("p, div, span, small, em, li, time")):  # the innermost first
        if node.mem_id != root.mem_id and _STAMP.fullmatch(" ".join(node.text().split())):
            node.decompose(recursive=False)
    return root.text()


def _image_sources(root: LexborNode) -> Iterator[str]:
    for image in root.css("img:not(.twemoji, .emoji)"):
        # A lazy loader keeps a placeholder in src.
        if source := image.attrs.get("data-src") or image.attrs.get("src"):
            yield source
