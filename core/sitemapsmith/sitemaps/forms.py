"""The form of a `<url>` or a `<sitemap>`: its elements and attributes, without their values.

Millions of entries share a few forms. So each form is studied once, to learn where its values are
and what else it holds, and reading an entry is then only a matter of taking those values.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

from lxml import etree

from sitemapsmith.protocol import CHILDREN, RETIRED
from sitemapsmith.sitemaps.schema import Flaw, entry_flaws, is_translation, local_name, split_tag

PLAIN_FIELDS = CHILDREN["url"]
# The field of an entry that each extension's element fills, in the order of `FIELDS`.
EXTENSIONS = {"image": "images", "video": "videos", "news": "news", "link": "alternates"}

# For each node of a form's sample, the node that each of some entries has in its place.
Columns: TypeAlias = Mapping[etree._Element, Sequence[etree._Element]]


class Form:
    """The form of the entry `sample`, in a file whose root is in `namespace`."""

    def __init__(self, sample: etree._Element, namespace: str) -> None:
        self.sample = sample
        self.strays: list[str] = []  # what is out of place, so that the entry could be misread
        self.fields: dict[str, etree._Element] = {}  # the sample's plain fields, and its comment
        self._extensions: dict[str, list[etree._Element]] = {}
        self._namespace = namespace
        for child in sample:
            self._add(child, role_of(child.tag, namespace))

    @cached_property
    def flaws(self) -> list[Flaw]:
        """How the form departs from the schemas."""
        return list(entry_flaws(self.sample, self._namespace))

    @property
    def surplus(self) -> list[Any]:
        """For `write`, until it reads `flaws`."""

        class Lost(str):
            kind = ""

        found = [
            Lost(flaw.loss.removeprefix("dropped ").removeprefix("kept only one "))
            for flaw in self.flaws
            if flaw.loss
        ]
        for lost, flaw in zip(found, (flaw for flaw in self.flaws if flaw.loss), strict=True):
            lost.kind = "repeated" if flaw.code == "element-repeated" else ""
        return found

    def values(self, nodes: Iterable[Sequence[etree._Element]]) -> list[Iterable[Any]]:
        """Each plain field, the comment and the extensions of many entries of this form.

        `nodes` has a column for each node of the form. Extensions get the shapes of JSON input.
        """
        columns = dict(zip(self.sample.iter(), nodes, strict=True))
        fields = map(self.fields.get, (*PLAIN_FIELDS, "comment"))
        extensions = {
            role: _lists([_READERS[role](columns, element) for element in elements])
            for role, elements in self._extensions.items()
        }
        return [*(_texts(columns, field) for field in fields), _dicts(extensions)]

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
        elif role in EXTENSIONS and (role != "link" or is_translation(child)):
            self._extensions.setdefault(role, []).append(child)


def role_of(tag: object, root_namespace: str) -> str:
    """An element's local name, or "" if it has a plain field's name in a foreign namespace."""
    if tag is etree.Comment:
        return "comment"
    namespace, name = split_tag(tag)
    is_ours = namespace in ("", root_namespace) or "/schemas/sitemap/" in namespace
    return "" if name == "comment" or (name in PLAIN_FIELDS and not is_ours) else name


def text_of(element: etree._Element) -> str:
    """An element's text without its padding."""
    if len(element):  # a comment can cut the text in two
        return str(element.xpath("string()")).strip()
    return (element.text or "").strip()


# Each of these takes an element of the sample, and gives its value in each entry.


def _texts(columns: Columns, field: etree._Element | None) -> Iterable[str]:
    if field is None:
        return repeat("")
    nodes = columns[field]
    return map(text_of, nodes) if len(field) else [(node.text or "").strip() for node in nodes]


def _image(columns: Columns, image: etree._Element) -> Iterable[str]:
    return _texts(columns, next(image.iterchildren("{*}loc"), None))


def _link(columns: Columns, link: etree._Element) -> Iterable[dict[str, str]]:
    return [
        {"hreflang": node.get("hreflang", ""), "href": node.get("href", "").strip()}
        for node in columns[link]
    ]


def _news(columns: Columns, news: etree._Element) -> Iterable[dict[str, Any]]:
    fields = news.iter("{*}name", "{*}language", "{*}publication_date", "{*}title")
    return _dicts({local_name(field): _texts(columns, field) for field in fields})


def _video(columns: Columns, video: etree._Element) -> Iterable[dict[str, Any]]:
    values: dict[str, Iterable[Any]] = {}
    for field in video.iterchildren("{*}*"):
        name = local_name(field)
        if name in ("restriction", "platform"):
            values[name] = [{n.get("relationship", ""): text_of(n).split()} for n in columns[field]]
        elif name not in (*RETIRED["video"], "tag", "tags"):
            values[name] = _texts(columns, field)
        if name == "uploader" and "info" in field.attrib:
            values["uploader_info"] = [node.get("info") for node in columns[field]]
    if tags := [_texts(columns, tag) for tag in video.iterchildren("{*}tag")]:
        values["tags"] = _lists(tags)
    return _dicts(values)


_READERS = {"image": _image, "video": _video, "news": _news, "link": _link}


def _lists(items: Sequence[Iterable[Any]]) -> Iterable[list[Any]]:
    """A list for each entry, given each item's value in each entry."""
    return map(list, zip(*items, strict=False))


def _dicts(values: Mapping[str, Iterable[Any]]) -> Iterable[dict[str, Any]]:
    """A dict for each entry, given each key's value in each entry. The keys are sorted."""
    keys = sorted(values)
    rows = zip(*map(values.__getitem__, keys), strict=False)
    return map(dict, map(zip, repeat(keys), rows)) if keys else repeat({})
