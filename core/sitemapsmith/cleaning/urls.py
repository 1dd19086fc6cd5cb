"""The one URL normaliser, and the scope that a sitemap's URLs must lie in."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from ada_url import join_url

from sitemapsmith.cleaning import plain_urls
from sitemapsmith.cleaning.columns import BadPlaces, NotPlainError, clean_column
from sitemapsmith.cleaning.labels import as_text, is_missing
from sitemapsmith.errors import EntryError, as_config_error
from sitemapsmith.messages import quoted
from sitemapsmith.protocol import MAX_LOC_LENGTH, MIN_LOC_LENGTH

_SAMPLE_URLS = 500
_HOST = re.compile(r"(?:[a-z0-9._-]+|\[[0-9a-f:.]+\])(?::[0-9]+)?")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:")
_HOST_FIRST = re.compile(r"\s*\w[\w.-]*\.[a-z]{2,}/")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SECOND_URL = re.compile(r"\shttps?://", re.IGNORECASE)
# What RFC 3986 forbids after the host, and browsers let through.
_UNSAFE = re.compile(r"%(?![0-9A-Fa-f]{2})|[^A-Za-z0-9\-._~!$&'()*+,;=:@/?%]")
_TWO_SCHEMES = re.compile(r"^https?://(?=https?://)")
_ADDRESS_TWICE = re.compile(
    r"(?P<scheme>https?://)(?P<host>[^/?#]+?)(?:(?:/[^?#:]*)?https?:?//?|/+)(?P=host)(?=/|$)"
)
_DOUBLED_SLASH = re.compile(r"^(https?://[^/?#]+)//+")


def normalise(url: str, base: str | None = None) -> str:
    """The absolute http(s) URL that `url` means on the page `base`: encoded once, no fragment."""
    try:
        absolute = join_url(base or url, url)
    except ValueError:
        raise EntryError(
            "url-invalid", f"{quoted(url)} is not a URL; write it as https://example.com/page"
        ) from None
    scheme, _, rest = absolute.partition("#")[0].partition("://")
    host, _, path = rest.partition("/")
    if scheme not in ("http", "https"):
        raise EntryError("url-invalid", f"{quoted(url)} must start with http:// or https://")
    if "@" in host:
        raise EntryError(
            "url-invalid",
            f"a URL on {host.rpartition('@')[2]} holds a user name or password; remove it",
        )
    if not _HOST.fullmatch(host):
        raise EntryError("url-invalid", f"{quoted(url)} has a malformed host name; correct it")
    return f"{scheme}://{host}/{_UNSAFE.sub(lambda found: quote(found[0]), path)}"


def absolute_url(reference: str, base: str | None = None) -> str:
    """What `normalise` gives, or "" where that finds no http(s) URL."""
    with suppress(EntryError):
        return normalise(reference, base)
    return ""


def is_web_url(text: str) -> bool:
    """Whether a text starts as an http(s) URL does."""
    return text[:8].lower().startswith(("http://", "https://"))


def origin(url: str) -> str:
    """The root folder of a normalised URL: `https://example.com/`."""
    return url[: url.index("/", len("https://")) + 1]


def folder_of(url: str) -> str:
    """A URL up to the last slash of its path."""
    path = url.partition("?")[0]
    return path[: path.rfind("/") + 1]


def folder_url(url: str, option_name: str) -> str:
    """Check an option that names a folder on the web, and end it with a slash."""
    with as_config_error(f"`{option_name}`"):
        folder = normalise(str(url))
        if "?" in folder or folder.endswith(("/index.html", ".xml", ".xml.gz")):
            raise EntryError("url-invalid", f"{quoted(url)} must be a folder; end it at a slash")
    return folder if folder.endswith("/") else folder + "/"


def path_reference(path: str | PurePath) -> str:
    """A file's path as a relative URL, in which "#", "?" and "%" are only characters."""
    text = path if isinstance(path, str) else path.as_posix()
    return quote(text, safe="/~!$&'()*+,;=@", errors="surrogateescape")


def rejoined(url: str) -> str:
    """Mend a URL whose base and path were badly joined. Any other URL comes back as it is.

    The signs are a doubled slash after the host, and the site's address given twice.
    """
    _, _, rest = url.partition("//")
    host = rest.partition("/")[0]
    if "//" not in rest and rest.count(host) == 1 and "http" not in host:  # as in nearly all
        return url
    url = _TWO_SCHEMES.sub("", url)
    while twice := _ADDRESS_TWICE.match(url):
        url = twice["scheme"] + twice["host"] + (url[twice.end() :] or "/")
    return _DOUBLED_SLASH.sub(r"\1/", url)


def without_signatures(text: str) -> str:
    """Text in which each signed URL has lost its query, which may hold credentials."""
    return plain_urls.SIGNED_QUERY.sub("?...", text)


def is_prose(text: str) -> bool:
    """Whether text reads as a title or a remark, and not as a relative path."""
    has_path = re.match(r"\S*/", text) or re.search(r"\.[A-Za-z]\w{0,4}$", text)
    return " " in text and not has_path


class Scope:
    """Resolves entries' URLs against a base URL, and keeps pages under it.

    With no base URL, the first pages' origin becomes the base. A job that has no `base_url`
    option says so with `takes_paths`, so that no message recommends it.
    """

    def __init__(self, base_url: str | None, *, takes_paths: bool = True) -> None:
        self._advice_for_path = (
            "pass `base_url` if it is a path" if takes_paths else "start it with https://"
        )
        self.base_url = self._host = ""
        self._given = base_url is not None
        self._folder = lru_cache(256)(self._find_folder)
        self._plain_page: Callable[[str], re.Match[str] | None] | None = None
        if base_url is not None:
            self.settle(folder_url(base_url, "base_url"))

    def page(self, value: object) -> str:
        """The URL of a page, as `loc`."""
        if type(value) is str and self._plain_page and (plain := self._plain_page(value)):
            url = self.base_url + plain[1]
            if MIN_LOC_LENGTH <= len(url) <= MAX_LOC_LENGTH and self._host not in plain[1]:
                return url
        url = self._url(value)
        if not self.base_url:
            self.settle(origin(url))
        if (mended := rejoined(url)) != url:
            problem = f"{quoted(url)} joins a base and a path badly; write {quoted(mended)}"
            raise EntryError("url-badly-joined", problem)
        if not url.startswith(self.base_url):
            raise EntryError("url-out-of-scope", f"{quoted(url)} {self._outside(value)}")
        return url

    def pages(self, values: Sequence[Any], bad: BadPlaces = None) -> list[str]:
        """The same for many."""
        return clean_column(self._plain_pages, self.page, bad, values)

    def _plain_pages(self, values: Sequence[Any]) -> list[str]:
        urls = plain_urls.all_finished(values, self._folder)
        text = " " + " ".join(urls)
        is_in_scope = self.base_url and text.count(f" {self.base_url}") == len(urls)
        if not is_in_scope or text.count(self._host) > len(urls) or f"{self._host}//" in text:
            raise NotPlainError
        return urls

    def link(self, value: object) -> str:
        """The URL of something that a page refers to, which may be on any host."""
        if self.base_url and isinstance(value, str) and _HOST_FIRST.match(value):
            problem = 'must start with https://, or with "./" if it is a path'
            raise EntryError("url-invalid", f"{quoted(without_signatures(value))} {problem}")
        return self._url(value)

    def _url(self, value: object) -> str:
        url = plain_urls.finished(value, self._folder) or self._parsed(value)
        if not MIN_LOC_LENGTH <= len(url) <= MAX_LOC_LENGTH:
            raise EntryError(
                "url-length",
                f"{quoted(url)} has {len(url):,} characters once encoded; "
                f"a sitemap takes {MIN_LOC_LENGTH} to {MAX_LOC_LENGTH:,}",
            )
        return url

    def links(self, values: Sequence[Any]) -> list[str]:
        """The same for many."""
        at_once = partial(plain_urls.all_finished, folders=self._folder)
        return clean_column(at_once, self.link, None, values)

    def settle_on_commonest(self, values: Iterable[object]) -> None:
        """Take the commonest origin of the first URLs as the base, so that no stray one decides."""
        origins: Counter[str] = Counter()
        for value in islice(values, _SAMPLE_URLS):
            with suppress(EntryError):
                origins[origin(self.link(value))] += 1
        if origins:
            self.settle(origins.most_common(1)[0][0])

    def settle(self, base_url: str) -> None:
        """Take a normalised folder URL as the base."""
        self.base_url = base_url
        self._host = base_url.split("/")[2]
        self._folder.cache_clear()
        is_joined_well = base_url.count(self._host) == 1 and rejoined(base_url) == base_url
        self._plain_page = plain_urls.pages_under(base_url).fullmatch if is_joined_well else None

    def _find_folder(self, start: str) -> str:
        """The folder that the start of a URL stands for, or "" if the parser should explain."""
        if not start:  # under a host like "localhost", a relative path may really start with that
            return self.base_url if self._given and "." in self._host.removeprefix("www.") else ""
        return absolute_url(start, self.base_url)

    def _parsed(self, value: object) -> str:
        text = self._reference(value)
        return plain_urls.finished(text, self._folder) or normalise(text, self.base_url)

    def _outside(self, value: object) -> str:
        if not self._given:
            return f"is not on {self.base_url}, as the other URLs are; write one sitemap per site"
        if str(value).startswith("/") and not str(value).startswith("//"):
            return f'is outside the base URL {self.base_url}; drop the leading "/" to join it'
        return f"is outside the base URL {self.base_url}; correct the URL or `base_url`"

    def _reference(self, value: object) -> str:
        """Refuse what a URL parser would quietly turn into the wrong URL."""
        if isinstance(value, PurePath):
            value = ("" if value.root else "./") + path_reference(value)
        value = as_text(value)
        if is_missing(value):
            raise EntryError("url-missing", "the URL is missing")
        if not isinstance(value, str):
            raise EntryError("url-invalid", f"a URL must be text, not {quoted(value)}")
        text = value.strip()
        if plain_urls.SIGNED_QUERY.search(text):
            raise EntryError(
                "url-signed",
                f"{quoted(without_signatures(text))} has a signature that expires; give a public "
                "URL. With django-storages, set the option querystring_auth to False, or "
                "expiration_secs to None on Azure",
            )
        if _CONTROL.search(text) or _SECOND_URL.search(text):
            problem = "holds a control character or a second URL; give one URL per entry"
        elif _SCHEME.match(text):
            if re.match("https?:(?!//)", text, re.IGNORECASE) is None:
                return text
            problem = 'needs "//" after its scheme'
        elif not self.base_url:
            problem = "is not an absolute URL; " + self._advice_for_path
        elif text.startswith(("/", "./")):
            return text
        elif "://" in text.partition("?")[0] or self._starts_with_host(text):
            problem = "must start with http:// or https://"
        elif not self._given or text.startswith("#") or is_prose(text):
            problem = 'is not a URL; start it with "./" if it is a path'
        else:
            return text
        raise EntryError("url-invalid", f"{quoted(text)} {problem}")

    def _starts_with_host(self, text: str) -> bool:
        first = text.partition("/")[0].lower()
        return first == self._host.removeprefix("www.") or bool(re.match(r"www\..+\.", first))
