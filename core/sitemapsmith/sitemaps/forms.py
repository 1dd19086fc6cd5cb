"""The form of a `<url>` or a `<sitemap>`: its elements and attributes, without their values.

Millions of entries share a few forms. So each form is studied once, to learn where its values are
and what else it holds, and reading an entry is then only a matter of taking those values.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, Literal, NamedTuple, TypeAlias

from lxml import etree

from sitemapsmith.protocol import ATTRIBUTES, CHILDREN, REPEATABLE, RETIRED, SITEMAP_NS

PLAIN_FIELDS = CHILDREN["url"]
# The field of an entry that each extension's element fills, in the order of `FIELDS`.
EXTENSIONS = {"image": "images", "video": "videos", "news": "news", "link": "alternates"}

_NEWS_TAGS = ("{*}name", "{*}language", "{*}publication_date", "{*}title")

# For each position in a form, the node that each of some entries has there.
Columns: TypeAlias = Sequence[Sequence[etree._Element]]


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
    """The form of the entry `sample`, in a file whose root is in `namespace`."""

    def __init__(self, sample: etree._Element, namespace: str | None) -> None:
        self.sample = sample
        self.strays: list[str] = []  # what is out of place, so that the entry could be misread
        self.fields: dict[str, etree._Element] = {}  # the sample's plain fields, and its comment
        self._extensions: dict[str, list[etree._Element]] = {}
        self._positions = {node: at for at, node in enumerate(sample.iter())}
        for child in sample:
            self._add(child, role_of(child.tag, namespace))

    def texts(self, columns: Columns, name: str) -> Iterable[str]:
        """The text that each entry of this form has in a plain field, or in its comment."""
        return self._texts(columns, self.fields.get(name))

    def extensions(self, columns: Columns) -> list[dict[str, list[Any]]]:
        """The extensions of each entry of this form, in the shapes that JSON input takes."""
        if not self._extensions:
            return [{} for _ in columns[0]]
        read = {"image": self._image, "video": self._video, "news": self._news, "link": self._link}
        values = {
            role: map(list, zip(*(read[role](columns, each) for each in elements), strict=True))
            for role, elements in self._extensions.items()
        }
        return _dicts(columns, values)

    @cached_property
    def surplus(self) -> list[Surplus]:
        """What the form holds beyond the fields that we read."""
        return list(_surplus_in_entry(self.sample))

    def _add(self, child: etree._Element, role: str) -> None:
        if role == "comment":
            self.fields[role] = child
        elif role in self.fields:
            self.strays.append(f"an entry has two <{role}>; keep one")
        elif role in ("url", "sitemap"):
            self.strays.append(f"an entry holds a <{role}>; close it first")
        elif role in PLAIN_FIELDS:
            if child.find("*") is not None:
                self.strays.append(f"<{role}> may hold only text")
            self.fields[role] = child
        elif role in EXTENSIONS and (role != "link" or _is_translation(child)):
            self._extensions.setdefault(role, []).append(child)

    # Each of these takes an element of the sample, and gives its value in each entry.

    def _texts(self, columns: Columns, field: etree._Element | None) -> list[str]:
        if field is None:
            return [""] * len(columns[0])
        nodes = columns[self._positions[field]]
        return list(map(text_of, nodes)) if len(field) else [(n.text or "").strip() for n in nodes]

    def _attribute(self, columns: Columns, field: etree._Element, name: str) -> list[str]:
        return [node.get(name, "") for node in columns[self._positions[field]]]

    def _image(self, columns: Columns, image: etree._Element) -> list[str]:
        return self._texts(columns, next(image.iterchildren("{*}loc"), None))

    def _link(self, columns: Columns, link: etree._Element) -> list[dict[str, str]]:
        return [
            {"hreflang": node.get("hreflang", ""), "href": node.get("href", "").strip()}
            for node in columns[self._positions[link]]
        ]

    def _news(self, columns: Columns, news: etree._Element) -> list[dict[str, Any]]:
        fields = news.iter(*_NEWS_TAGS)
        return _dicts(columns, {local_name(field): self._texts(columns, field) for field in fields})

    def _video(self, columns: Columns, video: etree._Element) -> list[dict[str, Any]]:
        values: dict[str, Iterable[Any]] = {}
        tags = []
        for field in video.iterchildren("{*}*"):
            name, texts = local_name(field), self._texts(columns, field)
            if name == "tag":
                tags.append(texts)
            elif name in ("restriction", "platform"):
                pairs = zip(self._attribute(columns, field, "relationship"), texts, strict=True)
                values[name] = [{relationship: codes.split()} for relationship, codes in pairs]
            elif name not in (*RETIRED["video"], "tags"):
                values[name] = texts
            if name == "uploader" and "info" in field.attrib:
                values["uploader_info"] = self._attribute(columns, field, "info")
        if tags:
            values["tags"] = map(list, zip(*tags, strict=True))
        return _dicts(columns, values)


def _dicts(columns: Columns, values: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """A dict for each entry, given each key's value in each entry. The keys are sorted."""
    keys = sorted(values)
    rows = zip(*map(values.__getitem__, keys), strict=True) if keys else [()] * len(columns[0])
    return list(map(dict, map(zip, repeat(keys), rows)))


def role_of(tag: object, root_namespace: str | None) -> str:
    """An element's local name, or "" if it has a plain field's name in a foreign namespace."""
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
