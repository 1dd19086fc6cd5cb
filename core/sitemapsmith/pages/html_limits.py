"""How much of a page is parsed, so that its time and memory grow no faster than its size."""

import re
from collections import Counter

from sitemapsmith.messages import warn

MAX_PARSED_BYTES = 64 * 2**20
# For most tags, the parser looks through all the open elements. Browsers flatten what is deeper
# than 512.
MAX_DEPTH = 10_000
# It also copies each different <font>, <b> or the like that is left open into every later
# paragraph.
MAX_OPEN_STYLES = 500

_TAG = re.compile(rb"<(/?)([a-z][^\s/<>]*+)([^<>]*+)>", re.IGNORECASE)
_STYLES = rb"b|big|code|em|font|i|s|small|strike|strong|tt|u"
_STYLE_NAME = re.compile(_STYLES)
_STYLE_TAG = re.compile(rb"<(?:%s)\s[^<>]*+>" % _STYLES, re.IGNORECASE)
# Elements that need no end tag, because they are empty or the next one ends them.
_SELF_ENDING = re.compile(
    rb"a|area|base|br|col|d[dt]|embed|hr|img|input|li|link|meta|option|p|param|r[pt]|source"
    rb"|t[dhr]|tbody|track|wbr"
)
_FEW_TAGS = 2_000  # these are harmless however they nest


def within_limits(data: bytes, url: str) -> bytes:
    """A page's bytes, up to where it passes a limit. A warning says so."""
    if len(data) > MAX_PARSED_BYTES:
        warn("page-cut", f"{url}: only its first {MAX_PARSED_BYTES // 2**20} MiB are read")
        data = data[:MAX_PARSED_BYTES]
    tags = data.count(b"<")
    if tags <= _FEW_TAGS:
        return data
    if tags <= MAX_DEPTH and len(set(_STYLE_TAG.findall(data))) <= MAX_OPEN_STYLES:
        return data
    end, problem = _first_excess(data)
    if problem:
        warn("page-cut", f"{url}: read only until it {problem}; close its tags")
    return data[:end]


def _first_excess(data: bytes) -> tuple[int, str]:
    """Where too many elements are open, and in what way, or else the page's end."""
    depth, open_elements = 0, Counter[bytes]()
    styles: dict[bytes, dict[bytes, None]] = {}  # by name, the attributes of those that are open
    for tag in _TAG.finditer(data):
        is_end, name, attributes = tag[1], tag[2].lower(), tag[3]
        if name in (b"td", b"th"):  # a cell's styles end with it
            styles.clear()
        elif is_end and open_elements[name]:
            open_elements[name] -= 1
            depth -= 1
            if styles.get(name):
                styles[name].popitem()
        elif attributes.endswith(b"/") and (open_elements[b"svg"] or open_elements[b"math"]):
            continue  # only there does a final slash end an element
        elif not (is_end or _SELF_ENDING.fullmatch(name)):
            open_elements[name] += 1
            depth += 1
            if depth > MAX_DEPTH:
                return tag.start(), f"nests {MAX_DEPTH} tags deep"
            if attributes and _STYLE_NAME.fullmatch(name):
                styles.setdefault(name, {})[attributes] = None
                if len(styles[name]) > MAX_OPEN_STYLES:
                    return tag.start(), f"has {MAX_OPEN_STYLES} different <{name.decode()}> open"
    return len(data), ""
