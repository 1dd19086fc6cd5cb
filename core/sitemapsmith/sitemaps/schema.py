"""How the markup of an entry departs from the schemas of the protocol and its extensions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lxml import etree

from sitemapsmith import protocol
from sitemapsmith.messages import quoted
from sitemapsmith.protocol import ATTRIBUTES, CHILDREN, REPEATABLE, RETIRED, SITEMAP_NS

_EXTENSION = "any extensions"
_NAMESPACES = {
    "image": protocol.IMAGE_NS,
    "video": protocol.VIDEO_NS,
    "news": protocol.NEWS_NS,
    "link": protocol.XHTML_NS,
}


class Flaw(NamedTuple):
    """A departure, as `check` reports it, and as `write` does if a rewrite would lose something."""

    code: str = ""  # which markup that is legal does not have
    message: str = ""
    loss: str = ""


def entry_flaws(entry: etree._Element, root_namespace: str) -> Iterator[Flaw]:
    """The flaws of a `<url>` or a `<sitemap>`."""
    yield from _outline_flaws(entry, root_namespace)
    yield from _attribute_flaws(entry)
    namespace, kind = split_tag(entry.tag)
    for child in entry.iterchildren("{*}*"):
        child_namespace, name = split_tag(child.tag)
        is_own = child_namespace in (namespace, SITEMAP_NS, "")
        if name == "link":
            yield from _link_flaws(child, kind)
        elif name in _NAMESPACES or (is_own and name in CHILDREN[kind]):
            yield from _inner_flaws(child)
        elif name not in ("url", "sitemap"):  # which the reader refuses
            yield _unknown(f"<{written_name(child)}> in <{kind}>", is_legal=not is_own)


def wrong_namespace(name: str, found: str, expected: str) -> Flaw:
    """The flaw of an element that is in the namespace `found`."""
    where = f"the namespace {quoted(found)}" if found else "no namespace"
    return Flaw("xml-namespace", f"<{name[:50]}> is in {where}, not in {expected}")


def is_translation(link: etree._Element) -> bool:
    """Whether an `<xhtml:link>` is one of its page's alternates."""
    return "alternate" in link.get("rel", "").lower().split() and "hreflang" in link.attrib


def split_tag(tag: object) -> tuple[str, str]:
    """A tag's namespace, which may be "", and its local name."""
    namespace, _, name = str(tag).removeprefix("{").rpartition("}")
    return namespace, name


def local_name(element: etree._Element) -> str:
    """An element's name without its namespace."""
    return split_tag(element.tag)[1]


def written_name(element: etree._Element) -> str:
    """An element's name with its prefix, cut to a length that suits a message."""
    name = local_name(element)
    return (f"{element.prefix}:{name}" if element.prefix else name)[:50]


def _outline_flaws(entry: etree._Element, root_namespace: str) -> Iterator[Flaw]:
    """The namespaces of an entry and its children, and their order."""
    names: list[str] = []
    for element in (entry, *entry.iterchildren("{*}*")):
        namespace, name = split_tag(element.tag)
        if name in _NAMESPACES and namespace != _NAMESPACES[name]:
            yield wrong_namespace(name, namespace, _NAMESPACES[name])
            names.append(_EXTENSION)
        elif namespace in (root_namespace, SITEMAP_NS):
            names.append(name)
        elif namespace and names:
            names.append(_EXTENSION)
        else:
            yield wrong_namespace(name, namespace, SITEMAP_NS)
            return
    yield from _order_flaws(names[0], names[1:], (*CHILDREN[names[0]], _EXTENSION))


def _inner_flaws(element: etree._Element) -> Iterator[Flaw]:
    """The flaws of a field or an extension, and of all that it holds."""
    yield from _attribute_flaws(element)
    expected, parent = split_tag(element.tag)
    children = [(child, *split_tag(child.tag)) for child in element.iterchildren("{*}*")]
    fields, seen = CHILDREN.get(parent, ()), set()
    for child, namespace, name in children:
        what = f"<{written_name(child)}> in <{written_name(element)}>"
        if name in fields and namespace != expected:
            yield wrong_namespace(name, namespace, _NAMESPACES.get(parent, expected))
        if name in RETIRED.get(parent, ()):
            yield _retired(what)
        elif name not in fields:
            yield _unknown(what, is_legal=parent == "video")  # the video's own check names it
        elif name in seen and name not in REPEATABLE:
            message = f"{what} is there more than once"
            yield Flaw("element-repeated", message, f"kept only one {what}")
        else:
            yield from _inner_flaws(child)
        seen.add(name)
    names = [name for _, namespace, name in children if namespace == expected]
    if parent == "news" and "name" in names and "publication" not in names:
        yield Flaw("news-invalid", "name and language must be inside <news:publication>")
    yield from _order_flaws(parent, names, fields)


def _link_flaws(link: etree._Element, parent: str) -> Iterator[Flaw]:
    has_code, rel = "hreflang" in link.attrib, link.get("rel")
    if has_code and rel != "alternate":
        yield Flaw("hreflang-invalid", 'an hreflang link needs rel="alternate"')
    elif rel == "alternate" and not {"hreflang", "media", "type"} & {*link.attrib}:
        yield Flaw("hreflang-missing", "an alternate link has no hreflang")
    if is_translation(link):
        yield from _inner_flaws(link)
    else:
        lacks = 'rel="alternate"' if has_code else "hreflang"
        yield Flaw(loss=f"dropped <{written_name(link)} without {lacks}> in <{parent}>")


def _attribute_flaws(element: etree._Element) -> Iterator[Flaw]:
    parent = local_name(element)
    for attribute in element.attrib:
        what = f"the attribute {split_tag(attribute)[1][:50]} of <{written_name(element)}>"
        if attribute in RETIRED.get(parent, ()):
            yield _retired(what)
        elif attribute not in ATTRIBUTES.get(parent, ()):
            # XHTML gives a link many more attributes, and any vocabulary may add its own.
            yield _unknown(what, is_legal=parent == "link" or attribute.startswith("{"))


def _order_flaws(parent: str, names: Sequence[str], order: Sequence[str]) -> Iterator[Flaw]:
    ranks = [order.index(name) for name in names if name in order]
    if ranks != sorted(ranks):
        wanted = ", ".join(order[rank] for rank in sorted(set(ranks)))
        yield Flaw("element-order", f"<{parent}> takes these in this order: {wanted}")


def _retired(what: str) -> Flaw:
    return Flaw("element-retired", f"{what} is retired", f"dropped {what}, as retired")


def _unknown(what: str, *, is_legal: bool) -> Flaw:
    return Flaw("" if is_legal else "element-unknown", f"{what} is unknown", f"dropped {what}")
