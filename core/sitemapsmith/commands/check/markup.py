"""Rules about a file's markup: its encoding and name, and its elements' namespaces and order."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

from lxml import etree

from sitemapsmith import protocol
from sitemapsmith.commands.check.findings import Fault
from sitemapsmith.messages import quoted
from sitemapsmith.sitemaps.forms import Form, local_name, split_tag
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.reader import SitemapReader

_MOST_FAULTS = 20  # for one entry
_EXTENSION = "any extensions"
_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([^"']*)""")
_FIRST_STRAY_TEXT: Any = etree.XPath("(text()[normalize-space()] | */text()[normalize-space()])[1]")
_NAMESPACES = {
    "image": protocol.IMAGE_NS,
    "video": protocol.VIDEO_NS,
    "news": protocol.NEWS_NS,
    "link": protocol.XHTML_NS,
}
_SURPLUS = {
    "retired": ("element-retired", "{} is retired"),
    "unknown": ("element-unknown", "{} is unknown"),
    "repeated": ("element-repeated", "{} is there more than once"),
}


def file_faults(member: Member, reader: SitemapReader) -> Iterator[Fault]:
    """What is wrong with a file before its first entry."""
    if reader.kind == "list":  # which no search engine reads
        return
    name = member.name.lower()
    if member.gzipped is not None and member.gzipped != name.endswith(".gz"):
        yield "file-name", f"it is {'gzip with no' if member.gzipped else 'not gzip, despite'} .gz"
    if b"\0" in reader.head[:4]:
        yield "file-encoding", "it is UTF-16 or UTF-32"
    if reader.root is None:
        if name.endswith((".xml", ".xml.gz")) and reader.head.strip():
            yield "file-name", "it is plain text, not XML"
        return
    declared = _DECLARED_ENCODING.search(reader.head)
    if declared and declared[1].lower() not in (b"utf-8", b"utf8", b"us-ascii"):
        yield "file-encoding", f"it is declared as {quoted(declared[1].decode('latin-1'))}"
    if reader.blanks and reader.blanks + b"<?xml " in reader.head:
        yield "xml-leading-space", "<?xml must be the first thing in the file"
    root, namespace = local_name(reader.root), etree.QName(reader.root).namespace or ""
    if root == "feed" and namespace not in protocol.ATOM_NAMESPACES:
        yield _wrong_namespace(root, namespace, protocol.ATOM_NAMESPACES[0])
    elif reader.kind != "feed" and namespace != protocol.SITEMAP_NS:
        yield _wrong_namespace(root, namespace, protocol.SITEMAP_NS)


class EntryRules:
    """Judges each form of entry in a file once: millions of entries share a few."""

    def __init__(self, root: etree._Element) -> None:
        self._root = root
        self._has_stray_text = False
        self._root_namespace = etree.QName(root).namespace or ""
        self._verdicts: WeakKeyDictionary[Form, list[Fault]] = WeakKeyDictionary()

    def stray_text(self) -> tuple[int, str] | None:
        """The line and the start of any text between the fields now in memory, once a file."""
        if self._has_stray_text or not (found := _FIRST_STRAY_TEXT(self._root)):
            return None
        self._has_stray_text = True
        return found[0].getparent().sourceline, found[0].strip()

    def faults(self, form: Form) -> list[Fault]:
        """What is wrong with the elements of the entries that have this form."""
        if (faults := self._verdicts.get(form)) is None:
            found = chain(self._outer_faults(form.sample), _inner_faults(form))
            faults = self._verdicts[form] = list(islice(found, _MOST_FAULTS))
        return faults

    def _outer_faults(self, entry: etree._Element) -> Iterator[Fault]:
        names: list[str] = []
        for element in (entry, *entry.iterchildren("{*}*")):
            namespace, name = split_tag(element.tag)
            if name in _NAMESPACES and namespace != _NAMESPACES[name]:
                yield _wrong_namespace(name, namespace, _NAMESPACES[name])
                names.append(_EXTENSION)
            elif namespace in (self._root_namespace, protocol.SITEMAP_NS):
                names.append(name)
            elif namespace and names:
                names.append(_EXTENSION)
            else:
                yield _wrong_namespace(name, namespace, protocol.SITEMAP_NS)
                return
        yield from _order_faults(names[0], names[1:], (*protocol.CHILDREN[names[0]], _EXTENSION))


def _inner_faults(form: Form) -> Iterator[Fault]:
    entry = form.sample
    for surplus in form.surplus:
        # A video's own check names a field that it does not have.
        is_video_field = surplus.parent.endswith("video") and not surplus.is_attribute
        if surplus.kind in _SURPLUS and not (is_video_field and surplus.kind == "unknown"):
            code, template = _SURPLUS[surplus.kind]
            yield code, template.format(surplus)
    for extension in entry.iter("{*}image", "{*}video", "{*}news", "{*}publication"):
        if extension.getparent() is entry or local_name(extension) == "publication":
            yield from _extension_faults(extension)
    for link in entry.iterchildren("{*}link"):
        if link.get("hreflang") is not None and link.get("rel") != "alternate":
            yield "hreflang-invalid", 'an hreflang link needs rel="alternate"'
        elif link.get("rel") == "alternate" and not {"hreflang", "media", "type"} & {*link.attrib}:
            yield "hreflang-missing", "an alternate link has no hreflang"


def _extension_faults(extension: etree._Element) -> Iterator[Fault]:
    expected, parent = split_tag(extension.tag)
    names = []
    for namespace, name in (split_tag(child.tag) for child in extension.iterchildren("{*}*")):
        if namespace == expected:
            names.append(name)
        elif name in protocol.CHILDREN[parent]:
            yield _wrong_namespace(name, namespace, _NAMESPACES.get(parent, expected))
    if parent == "news" and "name" in names and "publication" not in names:
        yield "news-invalid", "name and language must be inside <news:publication>"
    yield from _order_faults(parent, names, protocol.CHILDREN[parent])


def _order_faults(parent: str, names: Sequence[str], order: Sequence[str]) -> Iterator[Fault]:
    ranks = [order.index(name) for name in names if name in order]
    if ranks != sorted(ranks):
        wanted = ", ".join(order[rank] for rank in sorted(set(ranks)))
        yield "element-order", f"<{parent}> takes these in this order: {wanted}"


def _wrong_namespace(name: str, found: str, expected: str) -> Fault:
    where = f"the namespace {quoted(found)}" if found else "no namespace"
    return "xml-namespace", f"<{name[:50]}> is in {where}, not in {expected}"
