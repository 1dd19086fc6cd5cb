"""The form of a `<url>` or a `<sitemap>`: its elements and attributes, without their values.

Millions of entries share a few forms. So each form is studied once, to learn where its values are
and what else it holds, and reading an entry is then only a matter of taking those values.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat
from typing import Any, TypeAlias

from lxml import etree

from sitemapsmith.protocol import CHILDREN, RETIRED
from sitemapsmith.sitemaps.schema import (
    Flaw,
    entry_flaws,
    is_translation,
    local_name,
    split_tag,
    written_name,
)

PLAIN_FIELDS = CHILDREN["url"]
# The field of an entry that each extension's element fills, in the order of `FIELDS`.
EXTENSIONS = {"image": "images", "video": "videos", "news": "news", "link": "alternates"}

# Takes a node of a form's sample, and an attribute's name or "" for the text. It gives the value
# that each of some entries has there.
Column: TypeAlias = Callable[[etree._Element, str], list[str]]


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

    def read_nodes(self, nodes: Iterable[Sequence[etree._Element]]) -> list[Iterable[Any]]:
        """Each plain field, the comment and the extensions of some entries of this form.

        For each node of the sample, `nodes` has the node that each entry has in its place.
        """
        places = dict(zip(self.sample.iter(), nodes, strict=True))

        def column(field: etree._Element, attribute: str) -> list[str]:
            if attribute:
                return [node.get(attribute, "") for node in places[field]]
            if len(field):
                return list(map(text_of, places[field]))
            return [node.text or "" for node in places[field]]

        return self._read(column)

    def read_children(self, root: etree._Element, count: int) -> list[Iterable[Any]] | None:
        """The same for a root's first children, or None unless all are plainly of this form.

        It takes half the time, since no node becomes a Python object. lxml writes a parsed tree
        in one spelling, which a pattern can take apart.
        """
        (pattern, groups), markup = self._pattern, etree.tostring(root, encoding=str)
        parts, step = pattern.split(markup, count), len(groups) + 1
        between = "".join(parts[:-1:step])  # which should hold no tag but the root's
        if len(parts) <= step * count or between.count("<") > 1:
            return None

        def column(*place: Any) -> list[str]:
            return [_unescaped(v) if "&" in v else v for v in parts[groups[place] :: step]]

        with suppress(KeyError):  # a value that the pattern does not take, or a rare escape
            return self._read(column)
        return None

    def _read(self, column: Column) -> list[Iterable[Any]]:
        fields = map(self.fields.get, (*PLAIN_FIELDS, "comment"))
        extensions = {
            role: zip(*[_READERS[role](column, element) for element in elements], strict=False)
            for role, elements in self._extensions.items()
        }
        return [*(_texts(column, field) for field in fields), _dicts(extensions)]

    @cached_property
    def _pattern(self) -> tuple[re.Pattern[str], dict[tuple[etree._Element, str], int]]:
        """A pattern for the form's markup, and the number of the group that takes each value."""
        groups: dict[tuple[etree._Element, str], int] = {}

        def group(node: etree._Element, attribute: str) -> str:
            if attribute == "rel":  # which is part of the form
                return re.escape(node.attrib["rel"])
            groups[node, attribute] = len(groups) + 1
            return '([^"]*+)' if attribute else "([^<]*+)"

        def element(node: etree._Element) -> str:
            name = re.escape(written_name(node))
            attributes = "".join(f' {re.escape(key)}="{group(node, key)}"' for key in node.attrib)
            if not (len(node) or node.text):
                return f"<{name}{attributes}/>"
            inside = re.escape(node.text or "") if len(node) else group(node, "")
            inside += "".join(element(child) + re.escape(child.tail or "") for child in node)
            return f"<{name}{attributes}>{inside}</{name}>"

        return re.compile(element(self.sample)), groups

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


def _unescaped(value: str) -> str:
    """A value without lxml's escapes. It writes a rare few by number, which raises `KeyError`."""
    if "&#" in value:
        raise KeyError(value)
    value = value.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", '"')
    return value.replace("&amp;", "&")


# Each of these takes an element of the sample, and gives its value in each entry.


def _texts(column: Column, field: etree._Element | None) -> Iterable[str]:
    return repeat("") if field is None else map(str.strip, column(field, ""))


def _image(column: Column, image: etree._Element) -> Iterable[str]:
    return _texts(column, next(image.iterchildren("{*}loc"), None))


def _link(column: Column, link: etree._Element) -> Iterable[tuple[str, str]]:
    return zip(column(link, "hreflang"), map(str.strip, column(link, "href")), strict=True)


def _news(column: Column, news: etree._Element) -> Iterable[dict[str, Any]]:
    fields = news.iter("{*}name", "{*}language", "{*}publication_date", "{*}title")
    return _dicts({local_name(field): _texts(column, field) for field in fields})


def _video(column: Column, video: etree._Element) -> Iterable[dict[str, Any]]:
    values: dict[str, Iterable[Any]] = {}
    for field in video.iterchildren("{*}*"):
        name = local_name(field)
        if name in ("restriction", "platform"):
            pairs = zip(column(field, "relationship"), column(field, ""), strict=True)
            values[name] = [{relationship: codes.split()} for relationship, codes in pairs]
        elif name not in (*RETIRED["video"], "tag", "tags"):
            values[name] = _texts(column, field)
        if name == "uploader" and "info" in field.attrib:
            values["uploader_info"] = column(field, "info")
    if tags := [_texts(column, tag) for tag in video.iterchildren("{*}tag")]:
        values["tags"] = map(list, zip(*tags, strict=True))
    return _dicts(values)


_READERS = {"image": _image, "video": _video, "news": _news, "link": _link}


def _dicts(values: Mapping[str, Iterable[Any]]) -> Iterable[dict[str, Any]]:
    """A dict for each entry, given each key's value in each entry. The keys are sorted."""
    keys = sorted(values)
    rows = zip(*map(values.__getitem__, keys), strict=False)
    return map(dict, map(zip, repeat(keys), rows)) if keys else repeat({})
