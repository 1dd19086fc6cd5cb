"""Finishes the URLs that need no parser, as nearly all do. Parsing costs ten times as much.

Whatever is not recognised here goes to `normalise`, and a property test holds both to one answer.
"""

import re
import string
from collections.abc import Callable, Collection
from typing import Any, TypeAlias

from sitemapsmith.protocol import MAX_LOC_LENGTH, MIN_LOC_LENGTH

# Gives the final URL of the folder that a URL's start stands for, or "" if there is none.
Folders: TypeAlias = Callable[[str], str]

# A URL starts with an origin, with the slash of a path, or with nothing if it is plainly relative.
_START = r"https?://[\w.:-]++/|/(?!/)|(?=[\w%-]{2,}+/[^\n:]*+$|[\w%-]{5,}+(?:\.html?)?$)"
_FIRST_START = re.compile(_START)
_LINE_START = re.compile(f"\n({_START})", re.MULTILINE)

# The characters after the host that a parser leaves alone, and the newline that joins URLs here.
_SAFE = (string.ascii_letters + string.digits + "-._~!$&()*+,;=:@/?\n").encode()
_ESCAPES = {byte: (bytes([byte]), b"%%%02X" % byte) for byte in range(256) if byte not in b"%'"}
_BAD_ESCAPE = re.compile(r"%(?:2[Ee]|(?![0-9A-Fa-f]{2}))")  # an escaped dot can be a dot segment
_BAD_SPACE = re.compile(r" (?:$|(?i:https?:))", re.MULTILINE)  # trailing, or before a second URL
_QUERY = re.compile(r"\?.*")

# A query with both a signature and an expiry, as the clouds and CDNs name them.
SIGNED_QUERY = re.compile(
    r'\?(?=(?:[^?\s"]*&)?(?:x-\w+-|q-)?(?:signature|sig|token|hmac|md5)=)'
    r'(?=(?:[^?\s"]*&)?(?:x-\w+-|q-)?(?:expires|exp|se|policy|sign-time)=)[^\s"\\]*',
    re.IGNORECASE,
)


def finished(value: object, folders: Folders) -> str:
    """A value as its final URL, or "" if it needs the parser."""
    if type(value) is not str or "\n" in value or not (start := _FIRST_START.match(value)):
        return ""
    folder = folders(start[0])
    return folder and _encoded(folder + value[start.end() :])


def all_finished(values: Collection[Any], base_url: str, folders: Folders) -> list[str]:
    """The same for many values at once, which are tested and encoded as the lines of one text.

    The list is empty if any of them needs the parser, or is too long.
    """
    try:
        lines = "\n".join(["", *values])
    except TypeError:
        return []
    if not values or 0 < len(base_url) < MIN_LOC_LENGTH:
        return []
    if not base_url or lines.count("\n" + base_url) != len(values):
        starts = _LINE_START.findall(lines)
        known = {start: folders(start) for start in set(starts)}
        if len(starts) != len(values) or min(map(len, known.values())) < MIN_LOC_LENGTH:
            return []
        if len(known) == 1:
            lines = lines.replace("\n" + starts[0], "\n" + known[starts[0]])
        elif any(start != folder for start, folder in known.items()):
            pairs = zip(starts, values, strict=True)
            lines = "".join([f"\n{known[start]}{value[len(start) :]}" for start, value in pairs])
    urls = _encoded(lines).split("\n")[1:]
    return urls if len(urls) == len(values) and max(map(len, urls)) <= MAX_LOC_LENGTH else []


def _encoded(lines: str) -> str:
    """Percent-encode URLs whose hosts are final, or give "" if there is more to do or to say."""
    if "/." in lines or ("?" in lines and SIGNED_QUERY.search(lines)):
        return ""
    data = lines.encode(errors="surrogatepass")
    if not (unsafe := data.translate(None, _SAFE)):
        return lines
    if (
        not unsafe.decode(errors="surrogatepass").isprintable()
        or (b"[" in unsafe and "://[" in lines)  # the brackets of an IPv6 address stay
        or b"#" in unsafe
        or b"\\" in unsafe
        or (b"%" in unsafe and _BAD_ESCAPE.search(lines))
        or (b" " in unsafe and _BAD_SPACE.search(lines))
    ):
        return ""
    for byte in _ESCAPES.keys() & set(unsafe):
        data = data.replace(*_ESCAPES[byte])
    if b"'" in unsafe:  # browsers encode it in a query, but not in a path
        return _QUERY.sub(lambda query: query[0].replace("'", "%27"), data.decode())
    return data.decode()
