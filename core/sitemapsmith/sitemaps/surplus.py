"""What an entry's markup holds beyond the fields that we read: `check` and a rewrite name it."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from lxml import etree

from sitemapsmith.protocol import ATTRIBUTES, CHILDREN, REPEATABLE, RETIRED, SITEMAP_NS
from sitemapsmith.sitemaps.raw_entries import EXTENSIONS, local_name


class Surplus(NamedTuple):
    """An element or an attribute. One that is "foreign" is another vocabulary's, and legal."""

    kind: Literal["retired", "unknown", "repeated", "foreign"]
    parent: str  # as it is written: "image:image"
    name: str  # likewise
    is_attribute: bool = False

    def __str__(self) -> str:
        what = f"the attribute {self.name} of" if self.is_attribute else f"<{self.name}> in"
        return f"{what} <{self.parent}>"


def form_of(entry: etree._Element) -> int:
    """A number that entries with the same markup share, so that each form is judged only once."""
    nodes = entry.iter("{*}*")
    return hash(tuple((node.tag, len(node), *node.keys(), node.get("rel")) for node in nodes))


def surplus_in(entry: etree._Element) -> Iterator[Surplus]:
    """The elements and attributes of a `<url>` or a `<sitemap>` that we do not read."""
    kind, own_namespaces = local_name(entry), (etree.QName(entry).namespace, SITEMAP_NS, None)
    yield from _attributes(entry)
    for child in entry.iterchildren("{*}*"):
        name, is_own = local_name(child), etree.QName(child).namespace in own_namespaces
        if name == "link" and child.get("hreflang") is None:
            yield Surplus("foreign", kind, f"{_written(child)} without hreflang")
        elif name in EXTENSIONS or (is_own and name in CHILDREN[kind]):
            yield from _inside(child)
        elif name not in ("url", "sitemap"):  # which the reader reports
            yield Surplus("unknown" if is_own else "foreign", kind, _written(child))


def _inside(element: etree._Element) -> Iterator[Surplus]:
    yield from _attributes(element)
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
            yield from _inside(child)
        seen.add(name)


def _attributes(element: etree._Element) -> Iterator[Surplus]:
    parent = local_name(element)
    for attribute in element.attrib:
        name = etree.QName(attribute).localname[:50]
        if attribute in RETIRED.get(parent, ()):
            yield Surplus("retired", _written(element), name, is_attribute=True)
        elif attribute not in ATTRIBUTES.get(parent, ()):
            # XHTML gives a link many more, and any vocabulary may add its own.
            is_legal = parent == "link" or attribute.startswith("{")
            yield Surplus("foreign" if is_legal else "unknown", _written(element), name, True)


def _written(element: etree._Element) -> str:
    name = local_name(element)
    return (f"{element.prefix}:{name}" if element.prefix else name)[:50]
