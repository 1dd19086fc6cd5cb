"""The entries of a sitemap or a feed as they are written, and the URLs that they stand for."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC
from itertools import islice, repeat
from operator import attrgetter
from typing import Any
from urllib.parse import urljoin

from lxml import etree

from sitemapsmith.cleaning.dates import w3c
from sitemapsmith.cleaning.urls import Scope, normalise, origin
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.sitemaps.forms import (
    EXTENSIONS,
    PLAIN_FIELDS,
    Columns,
    Form,
    local_name,
    role_of,
    text_of,
)

MAX_TAG_NAMES = 1_000
VIDEO_URLS = ("thumbnail_loc", "content_loc", "player_loc", "uploader_info")

_MAX_SAMPLE_BYTES = 2**19  # of all the entries that are kept as samples of their forms
_ANY_ATTRIBUTE = etree.XPath("boolean(descendant::*/@*)")
_DUBLIN_CORE_DATE = "{http://purl.org/dc/elements/1.1/}date"
_tag_of = attrgetter("tag")


@dataclass(slots=True)
class RawEntry:
    """One `<url>`, `<sitemap>` or line of a list. Its values are as written, without padding."""

    line: int
    loc: str
    lastmod: str = ""
    changefreq: str = ""
    priority: str = ""
    comment: str = ""
    extensions: dict[str, list[Any]] = field(default_factory=dict)  # by the element's name
    form: Form | None = None  # if it is from an XML sitemap

    def fields(self, section: str = "") -> tuple[Any, ...]:
        """The values in the order of `FIELDS`."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority, section)
        if not self.extensions:
            return plain
        return (*plain, *map(self.extensions.get, EXTENSIONS))

    def linked_urls(self) -> list[str]:
        """The URLs of its images, videos and translations."""
        urls = [*self.extensions.get("image", ())]
        for link in self.extensions.get("link", ()):
            urls.append(link["href"])
        for video in self.extensions.get("video", ()):
            urls += filter(None, map(video.get, VIDEO_URLS))
        return urls

    def written(self) -> dict[str, Any]:
        """The values that it has, by the names of `FIELDS`, in the shapes that JSON input takes."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority)
        written: dict[str, Any] = {n: v for n, v in zip(PLAIN_FIELDS, plain, strict=True) if v}
        for element, values in self.extensions.items():
            is_one_article = element == "news" and len(values) == 1
            written[EXTENSIONS[element]] = values[0] if is_one_article else values
        return written


def normalised_locs(entries: Sequence[RawEntry]) -> list[str]:
    """Each entry's URL, or "" where it has no absolute one."""
    locs = [entry.loc for entry in entries]
    with suppress(EntryError):
        site = origin(normalise(locs[0]))
        # If the first and the last in text order are on one site, all are, and `Scope` is faster.
        if min(locs).startswith(site) and max(locs).startswith(site):
            return Scope(site).pages(locs)
    return list(map(absolute_url, locs))


def absolute_url(written: str) -> str:
    """A normalised URL, or "" if the text is no absolute URL."""
    with suppress(EntryError):
        return normalise(written)
    return ""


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
        self._wanted = "url" if local_name(root) == "urlset" else "sitemap"
        self._namespace = etree.QName(root).namespace
        self._tags: set[object] = set()
        self._forms: dict[tuple[object, ...], Form] = {}
        self._sample_bytes = 0

    def entries(self, elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
        """The entries among the root's first children, which start on these lines."""
        if len(self._tags) > MAX_TAG_NAMES:  # libxml2 never frees a name
            problem = f"the entries use over {MAX_TAG_NAMES:,} different tags"
            raise FileError("file-unsafe", problem, self._name, lines[0])
        if alike := self._one_form(elements):
            return self._read(*alike, lines)
        groups: defaultdict[Form, list[tuple[int, list[etree._Element]]]] = defaultdict(list)
        for at, element in enumerate(elements):
            nodes = list(element.iter())
            if form := self._form(nodes):
                groups[form].append((at, nodes))
                for problem in form.strays:
                    self._stray(problem, lines[at])
            elif not isinstance(element, etree._Comment):
                problem = f"<{local_name(self._root)}> may hold only <{self._wanted}>"
                self._stray(f"{problem}, not <{local_name(element)[:50]}>", lines[at])
        entries: dict[int, RawEntry] = {}
        for form, group in groups.items():
            places, rows = zip(*group, strict=True)
            read = self._read(form, list(zip(*rows, strict=True)), [lines[at] for at in places])
            entries.update(zip(places, read, strict=True))
        return [entries[at] for at in sorted(entries)]

    def _read(self, form: Form, columns: Columns, lines: list[int]) -> list[RawEntry]:
        texts = [form.texts(columns, name) for name in (*PLAIN_FIELDS, "comment")]
        return list(map(RawEntry, lines, *texts, form.extensions(columns), repeat(form)))

    def _form(self, nodes: list[etree._Element]) -> Form | None:
        """The form of the entry that has these nodes, or None if they are no entry."""
        key = (*map(_tag_of, nodes), *map(len, nodes), *_attributes(nodes))
        if form := self._forms.get(key):
            return form
        self._tags.update(map(_tag_of, nodes))
        if role_of(nodes[0].tag, self._namespace) != self._wanted:
            return None
        if self._sample_bytes > _MAX_SAMPLE_BYTES:
            self._forms, self._sample_bytes = {}, 0
        self._sample_bytes += len(etree.tostring(nodes[0]))
        form = self._forms[key] = Form(nodes[0], self._namespace)
        return form

    def _one_form(self, elements: list[etree._Element]) -> tuple[Form, Columns] | None:
        """A shortcut for the usual case, in which all entries have the form of the first.

        Asking an element for its tag costs more than parsing it, so lxml does the matching.
        """
        first, count = list(elements[0].iter()), len(elements)
        if len(set(map(len, elements))) > 1 or not (form := self._form(first)) or form.strays:
            return None
        nodes = list(islice(self._root.iterdescendants(), len(first) * count))
        if list(map(len, nodes)) != list(map(len, first)) * count:
            return None
        columns = [nodes[at :: len(first)] for at in range(len(first))]
        tags = list(map(_tag_of, first))
        for tag in set(tags):
            expected = [column for column, each in zip(columns, tags, strict=True) if each == tag]
            step = len(expected)
            found = list(islice(self._root.iterdescendants(tag), step * count))
            if [found[at::step] for at in range(step)] != expected:
                return None
        attributes = _attributes(first)
        if (
            _attributes(nodes) != attributes * count
            if any(attributes)
            else _ANY_ATTRIBUTE(self._root)
        ):
            return None
        return form, columns

    def _stray(self, problem: str, line: int) -> None:
        self._report(FileError("xml-structure", problem, self._name, line))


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
    is_link = re.match("https?://", guid) and item.find("guid[@isPermaLink='false']") is None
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
