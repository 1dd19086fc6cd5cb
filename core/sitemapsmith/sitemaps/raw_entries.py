"""The entries of a sitemap as they are written, with extensions in the shapes of JSON input."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice, repeat
from typing import Any

from lxml import etree

from sitemapsmith.cleaning.urls import Scope, normalise, origin
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.protocol import CHILDREN, RETIRED

PLAIN_FIELDS = CHILDREN["url"]
EXTENSION_FIELDS = ("images", "videos", "news", "alternates")
MAX_TAG_NAMES = 1_000

_ANY_ATTRIBUTE = etree.XPath("boolean(descendant::*/@*)")


@dataclass(slots=True)
class RawEntry:
    """One `<url>`, `<sitemap>` or line of text with its values as written, less padding."""

    line: int
    loc: str
    lastmod: str = ""
    changefreq: str = ""
    priority: str = ""
    tags: tuple[str, ...] = ()  # its own and its children's, in order, with their namespaces
    element: etree._Element | None = None  # if it has anything but plain fields
    comment: str = ""
    extensions: dict[str, list[Any]] = field(default_factory=dict)

    def fields(self, section: str = "") -> tuple[Any, ...]:
        """The values in the order of `FIELDS`."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority, section)
        if not self.extensions:
            return plain
        return (*plain, *map(self.extensions.get, EXTENSIONS))

    def written(self) -> dict[str, Any]:
        """The values that it has, by the names of `FIELDS`, in the shapes that JSON input takes."""
        plain = (self.loc, self.lastmod, self.changefreq, self.priority)
        values = (*plain, *map(self.extensions.get, EXTENSIONS))
        fields = zip((*PLAIN_FIELDS, *EXTENSION_FIELDS), values, strict=True)
        written: dict[str, Any] = {name: value for name, value in fields if value}
        if len(written.get("news", ())) == 1:
            [written["news"]] = written["news"]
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
    """A normalised URL, or "" if the text is none."""
    with suppress(EntryError):
        return normalise(written)
    return ""


class EntryReader:
    """Turns the children of a file's root into entries.

    An element that is out of place goes to `report`. Unless that raises, it is passed over.
    """

    def __init__(
        self, root: etree._Element, name: str, report: Callable[[FileError], object]
    ) -> None:
        self._root = root
        self._name = name
        self._report = report
        self._wanted = "url" if local_name(root) == "urlset" else "sitemap"
        self._plain = CHILDREN[self._wanted]
        self._namespace = etree.QName(root).namespace
        self._roles: dict[object, str] = {etree.Comment: "comment"}

    def entries(self, elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
        """The entries among the root's first children, which start on these lines."""
        if len(self._roles) > MAX_TAG_NAMES:  # libxml2 keeps each name for good
            problem = f"the entries use over {MAX_TAG_NAMES:,} different tags"
            raise FileError("file-unsafe", problem, self._name, lines[0])
        if entries := self._alike(elements, lines):
            return entries
        for element, line in zip(elements, lines, strict=True):
            if self._role(element.tag) == self._wanted:
                entries.append(self._entry(element, line))
            elif not isinstance(element, etree._Comment):
                problem = f"<{local_name(self._root)}> may hold only <{self._wanted}>"
                self._stray(f"{problem}, not <{local_name(element)[:50]}>", line)
        return entries

    def _alike(self, elements: list[etree._Element], lines: list[int]) -> list[RawEntry]:
        """A shortcut for the usual case: all have the same plain fields and nothing else.

        Asking an element for its tag costs more than parsing it, so lxml does the matching.
        """
        first = elements[0]
        roles = [self._role(child.tag) for child in first]
        if (
            self._role(first.tag) != self._wanted
            or len(set(roles).intersection(self._plain)) != len(roles)
            or set(map(len, elements)) != {len(roles)}
            or _ANY_ATTRIBUTE(self._root)
        ):
            return []
        tags = tuple(str(node.tag) for node in (first, *first))
        width, count = len(tags), len(elements)
        nodes = list(islice(self._root.iterdescendants(), width * count))
        columns = [nodes[at::width] for at in range(width)]
        if columns[0] != elements or len(nodes[-1]):  # some field holds more than text
            return []
        for tag, column in zip(tags, columns, strict=True):
            if column != list(islice(self._root.iterdescendants(tag), count)):
                return []
        texts: dict[str, Iterable[str]] = dict.fromkeys(PLAIN_FIELDS, repeat(""))
        for role, column in zip(roles, columns[1:], strict=True):
            texts[role] = [(node.text or "").strip() for node in column]
        return list(map(RawEntry, lines, *texts.values(), repeat(tags)))

    def _entry(self, element: etree._Element, line: int) -> RawEntry:
        seen = set()
        entry = RawEntry(line, "", element=element if element.keys() else None)
        tags: list[Any] = [element.tag]
        for child in element[:]:
            role = self._role(tag := child.tag)
            if role == "comment":
                entry.comment = text_of(child)
                continue
            if role in seen:
                self._stray(f"an entry has two <{role}>; keep one", line)
                continue
            if role in ("url", "sitemap"):
                self._stray(f"an entry holds a <{role}>; close it first", line)
                continue
            if role in PLAIN_FIELDS:
                if len(child) and not all(isinstance(node, etree._Comment) for node in child):
                    self._stray(f"<{role}> may hold only text", line)
                seen.add(role)
                setattr(entry, role, text_of(child))
            elif role in EXTENSIONS and (value := EXTENSIONS[role](child)) is not None:
                entry.extensions.setdefault(role, []).append(value)
            if role not in self._plain or child.keys():
                entry.element = element
            tags.append(tag)
        entry.tags = tuple(tags)
        return entry

    def _role(self, tag: object) -> str:
        """An element's local name, unless it is another vocabulary's namesake of a plain field."""
        if tag not in self._roles:
            namespace, _, name = str(tag).removeprefix("{").rpartition("}")
            ours = namespace in ("", self._namespace) or "/schemas/sitemap/" in namespace
            namesake = name == "comment" or (name in PLAIN_FIELDS and not ours)
            self._roles[tag] = "" if namesake else name
        return self._roles[tag]

    def _stray(self, problem: str, line: int) -> None:
        self._report(FileError("xml-structure", problem, self._name, line))


def local_name(element: etree._Element) -> str:
    """An element's name without its namespace."""
    return str(element.tag).rpartition("}")[2]


def text_of(element: etree._Element) -> str:
    """An element's text without its padding."""
    if len(element):  # a comment can cut the text in two
        return str(element.xpath("string()")).strip()
    return (element.text or "").strip()


def _image(element: etree._Element) -> str:
    for loc in element.iterchildren("{*}loc"):
        return text_of(loc)
    return ""


def _video(element: etree._Element) -> dict[str, Any]:
    video: dict[str, Any] = {}
    for child in element.iterchildren("{*}*"):
        name = local_name(child)
        if name == "tag":
            video.setdefault("tags", []).append(text_of(child))
        elif name in ("restriction", "platform"):
            video[name] = {child.get("relationship"): text_of(child).split()}
        elif name == "uploader" and child.get("info"):
            video.update(uploader=text_of(child), uploader_info=child.get("info"))
        elif name not in RETIRED["video"]:
            video[name] = text_of(child)
    return video


def _news(element: etree._Element) -> dict[str, str]:
    fields = element.iter("{*}name", "{*}language", "{*}publication_date", "{*}title")
    return {local_name(child): text_of(child) for child in fields}


def _link(element: etree._Element) -> dict[str, str] | None:
    code = element.get("hreflang")
    return None if code is None else {"hreflang": code, "href": element.get("href", "").strip()}


# By element name, in the order of `FIELDS`.
EXTENSIONS: dict[str, Callable[[etree._Element], Any]] = {
    "image": _image,
    "video": _video,
    "news": _news,
    "link": _link,
}
