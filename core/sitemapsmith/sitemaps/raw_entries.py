"""The entries of a sitemap or a feed as they are written, and the URLs that they stand for."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from itertools import repeat
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from sitemapsmith.cleaning.dates import w3c
from sitemapsmith.cleaning.urls import Scope, absolute_url, is_web_url
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.sitemaps.forms import EXTENSIONS, PLAIN_FIELDS, Form, role_of, text_of
from sitemapsmith.sitemaps.schema import local_name, split_tag

MAX_TAG_NAMES = 1_000
VIDEO_URLS = ("thumbnail_loc", "content_loc", "player_loc", "uploader_info")

_MAX_SAMPLE_BYTES = 2**19  # of all the entries that are kept as samples of their forms
_FEWEST_ALIKE = 16  # entries in a batch, for which it pays to make their form's pattern
_ANY_ATTRIBUTE = etree.XPath("boolean(descendant::*/@*)")
_ANY_SITE = Scope(None)
_DUBLIN_CORE_DATE = "{http://purl.org/dc/elements/1.1/}date"


@dataclass(slots=True)
class RawEntry:
    """One `<url>`, `<sitemap>` or line of a list. Its values are as written, without padding."""

    line: int
    loc: str
    lastmod: str = ""
    changefreq: str = ""
    priority: str = ""
    comment: str = ""
    # By the element's name: images' URLs, videos and articles as dicts, links as code and URL.
    extensions: dict[str, Sequence[Any]] = field(default_factory=dict)
    form: Form | None = None  # if it is from an XML sitemap

    def fields(self, section: str = "") -> tuple[Any, ...]:
        """The values in the order of `FIELDS`."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority, section)
        if not self.extensions:
            return plain
        return (*plain, *(self._as_input(element) or None for element in EXTENSIONS))

    def linked_urls(self) -> list[str]:
        """The URLs of its images, videos and translations."""
        urls = [*self.extensions.get("image", ())]
        urls += [href for _, href in self.extensions.get("link", ())]
        for video in self.extensions.get("video", ()):
            urls += filter(None, map(video.get, VIDEO_URLS))
        return urls

    def written(self) -> dict[str, Any]:
        """The values that it has, by the names of `FIELDS`, in the shapes that JSON input takes."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority)
        written: dict[str, Any] = {n: v for n, v in zip(PLAIN_FIELDS, plain, strict=True) if v}
        for element in self.extensions:
            values = self._as_input(element)
            is_one_article = element == "news" and len(values) == 1
            written[EXTENSIONS[element]] = values[0] if is_one_article else values
        return written

    def _as_input(self, element: str) -> list[Any]:
        values = self.extensions.get(element, ())
        if element == "link":
            return [{"hreflang": code, "href": href} for code, href in values]
        return list(values)


def normalised_locs(entries: Sequence[RawEntry]) -> list[str]:
    """Each entry's URL, or "" where it has no absolute one."""
    return absolute_urls([entry.loc for entry in entries])


def absolute_urls(written: list[str]) -> list[str]:
    """What `absolute_url` gives for each text. Plain URLs are tested all at once."""
    with suppress(EntryError):
        return _ANY_SITE.links(written)
    return list(map(absolute_url, written))


class EntryReader:
    """Turns the children of a sitemap's root into entries.

    An element that is out of place goes to `report`. Unless that raises, it is passed over.
    """

    def __init__(
        self, root: etree._Element, name: str, report: Callable[[FileError], object]
    ) -> None:
        self._root = root
        self._name = name
        self._report = report
        self._namespace, self._root_name = split_tag(root.tag)
        self._wanted = "url" if self._root_name == "urlset" else "sitemap"
        self._tags: set[object] = set()
        self._forms: dict[tuple[object, ...], Form] = {}
        self._sample_bytes = 0

    def entries(self, elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
        """The entries among the root's first children, which start on these lines."""
        if len(self._tags) > MAX_TAG_NAMES:  # libxml2 never frees a name
            problem = f"the entries use over {MAX_TAG_NAMES:,} different tags"
            raise FileError("file-unsafe", problem, self._name, lines[0])
        return self._of_one_form(elements, lines) or self._of_any_forms(elements, lines)

    def _of_any_forms(self, elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
        groups, has_attributes = defaultdict(list), bool(_ANY_ATTRIBUTE(self._root))
        for at, element in enumerate(elements):
            nodes, problems = list(element.iter()), []
            if form := self._form(nodes, has_attributes):
                groups[form].append((at, lines[at], *nodes))
                problems = form.strays
            elif not isinstance(element, etree._Comment):
                stray = local_name(element)[:50]
                problems = [f"<{self._root_name}> may hold only <{self._wanted}>, not <{stray}>"]
            for problem in problems:
                self._report(FileError("xml-structure", problem, self._name, lines[at]))
        entries: dict[int, RawEntry] = {}
        for form, rows in groups.items():
            places, starts, *columns = zip(*rows, strict=True)
            read = map(RawEntry, starts, *form.read_nodes(columns), repeat(form))
            entries.update(zip(places, read, strict=True))
        return [entries[at] for at in sorted(entries)]

    def _of_one_form(self, elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
        """The same if all have the form of the first, as is usual, and otherwise nothing."""
        if len(elements) < _FEWEST_ALIKE or len(set(map(len, elements))) > 1:
            return []
        form = self._form(list(elements[0].iter()))
        if not form or form.strays or not (values := form.read_children(self._root, len(lines))):
            return []
        return list(map(RawEntry, lines, *values, repeat(form)))

    def _form(self, nodes: list[etree._Element], has_attributes: bool = True) -> Form | None:
        """The form of the entry that has these nodes, or None if they are no entry."""
        tags = [node.tag for node in nodes]
        key = (*tags, *map(len, nodes), *(_attributes(nodes) if has_attributes else ()))
        if form := self._forms.get(key):
            return form
        self._tags.update(tags)
        if role_of(tags[0], self._namespace) != self._wanted:
            return None
        if self._sample_bytes > _MAX_SAMPLE_BYTES:
            self._forms, self._sample_bytes = {}, 0
        self._sample_bytes += len(etree.tostring(nodes[0]))
        form = self._forms[key] = Form(nodes[0], self._namespace)
        return form


def _attributes(nodes: list[etree._Element]) -> list[tuple[str | None, ...]]:
    """For each node, the names of its attributes and the one value that decides what a link is."""
    return [(*names, node.get("rel")) if (names := node.keys()) else () for node in nodes]


def feed_entries(elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
    """The pages among the children of an RSS or Atom feed. An item with no link is no page."""
    entries = []
    for element, line in zip(elements, lines, strict=True):
        if element.tag == "item":
            entries.append(RawEntry(line, _rss_link(element), _rss_date(element)))
        elif local_name(element) == "entry":
            date = _first(element, "{*}updated", "{*}modified", "{*}published")
            entries.append(RawEntry(line, _atom_link(element), date))
    return [entry for entry in entries if entry.loc]


def _first(item: etree._Element, *tags: str) -> str:
    """The text of the first of these tags that has any."""
    texts = (text_of(child) for tag in tags for child in item.iterchildren(tag))
    return next(filter(None, texts), "")


def _rss_link(item: etree._Element) -> str:
    if link := _first(item, "link"):
        return link
    # A guid is a permalink unless it says otherwise, which many that are not forget to do.
    guid = _first(item, "guid")
    is_link = is_web_url(guid) and item.find("guid[@isPermaLink='false']") is None
    return guid if is_link else ""


def _rss_date(item: etree._Element) -> str:
    """RSS spells dates as e-mail does. One that is not such a date stays as it is written."""
    from email.utils import parsedate_to_datetime  # which is slow to load, and rarely needed

    written = _first(item, "{*}updated", "pubDate", _DUBLIN_CORE_DATE)
    with suppress(ValueError, OverflowError):
        when = parsedate_to_datetime(written)
        # "-0000" is UTC. The year 0001, which stands for no date, would be taken for 2001.
        if (when.tzinfo or written.endswith("-0000")) and " 0001 " not in written:
            return w3c(when.replace(tzinfo=when.tzinfo or UTC))
    return written


def _atom_link(entry: etree._Element) -> str:
    for link in entry.iterchildren("{*}link"):
        if link.get("rel", "alternate") == "alternate" and (href := link.get("href", "").strip()):
            with suppress(ValueError):
                return urljoin(link.base, href) if link.base else href  # of any xml:base
            return href
    return ""
