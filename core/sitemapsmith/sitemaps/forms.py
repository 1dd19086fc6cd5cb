"""The form of a `<url>` or a `<sitemap>`: its elements and attributes, without their values.

Millions of entries share a few forms. So each form is studied once, to learn where its values are
and what else it holds, and reading an entry is then only a matter of taking those values.
"""

from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import Any, Literal, NamedTuple, TypeAlias

from lxml import etree

from sitemapsmith.protocol import ATTRIBUTES, CHILDREN, REPEATABLE, RETIRED, SITEMAP_NS

PLAIN_FIELDS = CHILDREN["url"]
# The field of an entry that each extension's element fills, in the order of `FIELDS`.
EXTENSIONS = {"image": "images", "video": "videos", "news": "news", "link": "alternates"}

_ABSENT = -1  # the position of an empty text, which `Form.values` adds after the real ones
_NEWS_TAGS = ("{*}name", "{*}language", "{*}publication_date", "{*}title")

Attributes: TypeAlias = list[tuple[str, str]]
_Values: TypeAlias = tuple[str, str, str, str, str, dict[str, list[Any]]]
_Positions: TypeAlias = list[tuple[str, int]]  # of named fields


class Surplus(NamedTuple):
    """An element or an attribute that we do not read. A "foreign" one is legal all the same."""

    kind: Literal["retired", "unknown", "repeated", "foreign"]
    parent: str  # as it is written: "image:image"
    name: str  # likewise
    is_attribute: bool = False

    def __str__(self) -> str:
        what = f"the attribute {self.name} of" if self.is_attribute else f"<{self.name}> in"
        return f"{what} <{self.parent}>"


class Form:
    """The form of the entry `sample`, in a file whose root is in `namespace`.

    A position counts the nodes of an entry in document order, starting with the entry itself.
    """

    def __init__(self, sample: etree._Element, namespace: str | None) -> None:
        self.sample = sample
        self.strays: list[str] = []  # what is out of place, so that the entry could be misread
        self.fields: dict[str, int] = {}  # the position of each plain field, and of a comment
        self._positions = {node: at for at, node in enumerate(sample.iter())}
        self._split: list[int] = []  # the fields whose text is cut up by a comment or an element
        self._images: list[int] = []
        self._videos: list[_Positions] = []
        self._news: list[_Positions] = []
        self._links: list[int] = []
        for child in sample:
            self._add(child, role_of(child.tag, namespace))
        self._plain = itemgetter(*(self.fields.get(f, _ABSENT) for f in (*PLAIN_FIELDS, "comment")))

    def values(self, nodes: list[etree._Element], attributes: list[Attributes]) -> _Values:
        """An entry's plain fields, its comment, and its extensions in the shapes of JSON input."""
        texts = [(node.text or "").strip() for node in nodes]
        texts.append("")
        for at in self._split:
            texts[at] = text_of(nodes[at])
        extensions: dict[str, list[Any]] = {}
        if self._images:
            extensions["image"] = [texts[at] for at in self._images]
        if self._videos:
            extensions["video"] = [_video(fields, texts, attributes) for fields in self._videos]
        if self._news:
            extensions["news"] = [{name: texts[at] for name, at in news} for news in self._news]
        if self._links:
            links = [dict(attributes[at]) for at in self._links]
            extensions["link"] = [
                {"hreflang": link["hreflang"], "href": link.get("href", "").strip()}
                for link in links
            ]
        loc, lastmod, changefreq, priority, comment = self._plain(texts)
        return loc, lastmod, changefreq, priority, comment, extensions

    @cached_property
    def surplus(self) -> list[Surplus]:
        """What the form holds beyond the fields that we read."""
        return list(_surplus_in_entry(self.sample))

    def _add(self, child: etree._Element, role: str) -> None:
        if role == "comment":
            self.fields[role] = self._position(child)
        elif role in self.fields:
            self.strays.append(f"an entry has two <{role}>; keep one")
        elif role in ("url", "sitemap"):
            self.strays.append(f"an entry holds a <{role}>; close it first")
        elif role in PLAIN_FIELDS:
            if child.find("*") is not None:
                self.strays.append(f"<{role}> may hold only text")
            self.fields[role] = self._position(child)
        elif role == "image":
            loc = child.find("{*}loc")
            self._images.append(_ABSENT if loc is None else self._position(loc))
        elif role == "video":
            fields = [f for f in child.iterchildren("{*}*") if local_name(f) not in RETIRED[role]]
            self._videos.append([(local_name(f), self._position(f)) for f in fields])
        elif role == "news":
            self._news.append([(local_name(f), self._position(f)) for f in child.iter(*_NEWS_TAGS)])
        elif role == "link" and _is_translation(child):
            self._links.append(self._positions[child])

    def _position(self, field: etree._Element) -> int:
        if len(field):
            self._split.append(self._positions[field])
        return self._positions[field]


def role_of(tag: object, root_namespace: str | None) -> str:
    """An element's local name, or "" if it is another vocabulary's namesake of a plain field."""
    if tag is etree.Comment:
        return "comment"
    namespace, name = split_tag(tag)
    is_ours = namespace in ("", root_namespace) or "/schemas/sitemap/" in namespace
    return "" if name == "comment" or (name in PLAIN_FIELDS and not is_ours) else name


def split_tag(tag: object) -> tuple[str, str]:
    """A tag's namespace, which may be "", and its local name."""
    namespace, _, name = str(tag).removeprefix("{").rpartition("}")
    return namespace, name


def local_name(element: etree._Element) -> str:
    """An element's name without its namespace."""
    return split_tag(element.tag)[1]


def text_of(element: etree._Element) -> str:
    """An element's text without its padding."""
    if len(element):  # a comment can cut the text in two
        return str(element.xpath("string()")).strip()
    return (element.text or "").strip()


def _is_translation(link: etree._Element) -> bool:
    return "alternate" in link.get("rel", "").lower().split() and "hreflang" in link.attrib


def _video(fields: _Positions, texts: list[str], attributes: list[Attributes]) -> dict[str, Any]:
    video: dict[str, Any] = {}
    for name, at in fields:
        if name == "tag":
            video.setdefault("tags", []).append(texts[at])
        elif name in ("restriction", "platform"):
            video[name] = {dict(attributes[at]).get("relationship", ""): texts[at].split()}
        elif name != "tags":
            video[name] = texts[at]
        if name == "uploader" and (info := dict(attributes[at]).get("info")):
            video["uploader_info"] = info
    return video


def _surplus_in_entry(entry: etree._Element) -> Iterator[Surplus]:
    namespace, kind = split_tag(entry.tag)
    yield from _surplus_attributes(entry)
    for child in entry.iterchildren("{*}*"):
        child_namespace, name = split_tag(child.tag)
        is_own = child_namespace in (namespace, SITEMAP_NS, "")
        if name == "link" and not _is_translation(child):
            lacks = 'rel="alternate"' if "hreflang" in child.attrib else "hreflang"
            yield Surplus("foreign", kind, f"{_written(child)} without {lacks}")
        elif name in EXTENSIONS or (is_own and name in CHILDREN[kind]):
            yield from _surplus_inside(child)
        elif name not in ("url", "sitemap"):  # which are strays
            yield Surplus("unknown" if is_own else "foreign", kind, _written(child))


def _surplus_inside(element: etree._Element) -> Iterator[Surplus]:
    yield from _surplus_attributes(element)
    parent, seen = local_name(element), set()
    for child in element.iterchildren("{*}*"):
        name = local_name(child)
        if name in RETIRED.get(parent, ()):
            yield Surplus("retired", _written(element), _written(child))
        elif name not in CHILDREN.get(parent, ()):
            yield Surplus("unknown", _written(element), _written(child))
        elif name in seen and name not in REPEATABLE:
            yield Surplus("repeated", _written(element), _written(child))
        else:
            yield from _surplus_inside(child)
        seen.add(name)


def _surplus_attributes(element: etree._Element) -> Iterator[Surplus]:
    parent = local_name(element)
    for attribute in element.attrib:
        name = split_tag(attribute)[1][:50]
        if attribute in RETIRED.get(parent, ()):
            yield Surplus("retired", _written(element), name, is_attribute=True)
        elif attribute not in ATTRIBUTES.get(parent, ()):
            # XHTML gives a link many more attributes, and any vocabulary may add its own.
            is_legal = parent == "link" or attribute.startswith("{")
            yield Surplus("foreign" if is_legal else "unknown", _written(element), name, True)


def _written(element: etree._Element) -> str:
    name = local_name(element)
    return (f"{element.prefix}:{name}" if element.prefix else name)[:50]
