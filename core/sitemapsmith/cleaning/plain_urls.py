"""Finishes the URLs that need no parser, as nearly all do. Parsing costs ten times as much.

Whatever is not recognised here goes to `normalise`, and a property test holds both to one answer.
"""

import re
import string
from collections.abc import Callable, Sequence
from itertools import compress, count
from operator import add
from typing import Any, TypeAlias

from sitemapsmith.cleaning.columns import NotPlainError
from sitemapsmith.protocol import MAX_LOC_LENGTH, MIN_LOC_LENGTH

# Gives the final URL of the folder that a URL's start stands for, or "" if there is none.
Folders: TypeAlias = Callable[[str], str]

# A URL starts with an origin, with the slash of a path, or with nothing if it is plainly relative.
_START = r"https?://[\w.:-]++/|/(?!/)|(?=[\w%-]{2,}+/[^\n:]*+$|[\w%-]{5,}+(?:\.html?)?$)"
_LINE_START = re.compile(f"\n({_START})", re.MULTILINE)

# The characters after the host that need no second look. A "?" may start a signed query.
_SAFE = string.ascii_letters + string.digits + "-._~!$&()*+,;=:@/"
_START_AND_REST = re.compile(f"({_START})([{re.escape(_SAFE)}]*+)(.*)")
_ESCAPED = bytes(range(256)).translate(None, b"%'?")
_BAD_ESCAPE = re.compile(r"%(?:2[Ee]|(?![0-9A-Fa-f]{2}))")  # an escaped dot can be a dot segment
_BAD_SPACE = re.compile(r" (?:$|(?i:https?:))", re.MULTILINE)  # trailing, or before a second URL
_QUERY = re.compile(r"\?.*")

# A query with both a signature and an expiry, as the clouds and CDNs name them.
SIGNED_QUERY = re.compile(
    r'\?(?=(?:[^?\s"]*&)?(?:x-\w+-|q-)?(?:signature|sig|token|hmac|md5)=)'
    r'(?=(?:[^?\s"]*&)?(?:x-\w+-|q-)?(?:expires|exp|se|policy|sign-time)=)[^\s"\\]*',
    re.IGNORECASE,
)


def pages_under(base_url: str) -> re.Pattern[str]:
    """Matches a page's URL or path if the part after the base URL, its group, is final."""
    name = rf"(?!\.)[{re.escape(_SAFE.replace('/', ''))}]++"  # of a folder or a file
    base_path = base_url[base_url.index("/", len("https://")) :]
    return re.compile(f"(?:{re.escape(base_path)}|{re.escape(base_url)})((?:{name}/?)*+)")


def finished(value: object, folders: Folders) -> str:
    """A value as its final URL, or "" if it needs the parser."""
    if type(value) is not str or not (parts := _START_AND_REST.fullmatch(value)):
        return ""
    start, safe, rest = parts.groups()
    if not (folder := folders(start)) or "/." in value:
        return ""
    return _encoded(folder + safe + rest) if rest else folder + safe


def all_finished(values: Sequence[Any], folders: Folders) -> list[str]:
    """The same for many values at once, which are tested as the lines of one text."""
    if set(map(type, values)) != {str}:
        raise NotPlainError
    urls, lines = list(values), "\n".join(["", *values])
    starts = _starts(lines, len(urls))
    known = {start: folders(start) for start in set(starts)}
    if len(starts) != len(urls) or min(map(len, known.values())) < MIN_LOC_LENGTH:
        raise NotPlainError
    if list(known) != list(known.values()):
        urls = list(map(add, map(known.__getitem__, starts), map(str.removeprefix, urls, starts)))
    unsafe = lines.encode(errors="surrogatepass").translate(None, _SAFE.encode()).split(b"\n")[1:]
    if len(unsafe) != len(urls) or lines.rfind("/.") >= 0:  # backwards is twice as fast
        raise NotPlainError
    if places := list(compress(count(), unsafe)):
        if not (encoded := _encoded("\n".join(compress(urls, unsafe)))):
            raise NotPlainError
        for place, url in zip(places, encoded.split("\n"), strict=True):
            urls[place] = url
    if max(map(len, urls)) > MAX_LOC_LENGTH:
        raise NotPlainError
    return urls


def _starts(lines: str, urls: int) -> list[str]:
    """The start of each line that has a plain one. Mostly all have that of the first."""
    first = _LINE_START.match(lines)
    if (
        first
        and first[1]
        and lines.count(first[0]) == urls
        and (first[1] != "/" or "\n//" not in lines)
    ):
        return [first[1]] * urls
    return _LINE_START.findall(lines)


def _encoded(lines: str) -> str:
    """Percent-encode URLs whose hosts are final, or give "" if there is more to do or to say."""
    data = lines.encode(errors="surrogatepass")
    unsafe = data.translate(None, _SAFE.encode() + b"\n")
    if (
        not unsafe.decode(errors="surrogatepass").isprintable()
        or (b"[" in unsafe and "://[" in lines)  # the brackets of an IPv6 address stay
        or (b"?" in unsafe and SIGNED_QUERY.search(lines))
        or b"#" in unsafe
        or b"\\" in unsafe
        or (b"%" in unsafe and _BAD_ESCAPE.search(lines))
        or (b" " in unsafe and _BAD_SPACE.search(lines))
    ):
        return ""
    absent = _ESCAPED.translate(None, unsafe)  # this is far quicker than a set of the bytes
    for byte in _ESCAPED.translate(None, absent):
        data = data.replace(bytes([byte]), b"%%%02X" % byte)
    if b"'" in unsafe:  # browsers encode it in a query, but not in a path
        return _QUERY.sub(lambda query: query[0].replace("'", "%27"), data.decode())
    return data.decode()
