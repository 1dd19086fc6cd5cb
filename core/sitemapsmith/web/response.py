"""What came of one request, whether or not the server answered."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from http import HTTPStatus
from string import punctuation
from urllib.parse import quote

from sitemapsmith.dates import DateParser
from sitemapsmith.errors import EntryError
from sitemapsmith.urls import normalise

_REDIRECTS = (301, 302, 303, 307, 308)
_HTTP_DATES = DateParser(date_format="%a, %d %b %Y %H:%M:%S GMT")


@dataclass(slots=True)
class Response:
    """A server's answer. `status` is 0 if there was no whole answer, and `error` says why."""

    url: str
    status: int = 0
    fields: Mapping[str, list[str]] = field(default_factory=dict)  # by lower-case name
    media_type: str = ""
    charset: str | None = None
    body: bytes = b""
    too_large: bool = False  # the body passed its limit, and was cut there
    error: str = ""

    @property
    def ok(self) -> bool:
        """Whether the status is 2xx."""
        return 200 <= self.status < 300

    @property
    def failed(self) -> bool:
        """Whether the trouble is the server's or the network's, and says nothing of the URL."""
        return self.status in (0, 408, 429) or self.status >= 500

    @property
    def is_html(self) -> bool:
        """Whether the server calls it a web page."""
        return self.media_type in ("text/html", "application/xhtml+xml")

    @property
    def location(self) -> str | None:
        """The normalised target, if this is a redirect to an http(s) URL."""
        if self.status in _REDIRECTS and (target := self.header("location")):
            with suppress(EntryError):
                return normalise(quote(target, punctuation, errors="surrogateescape"), self.url)
        return None

    @property
    def outcome(self) -> str:
        """For a message: "404 Not Found", "302 Found, to https://…", "no answer in 30 s"."""
        if not self.status:
            return self.error
        text = str(self.status)
        with suppress(ValueError):
            text += f" {HTTPStatus(self.status).phrase}"
        return ", ".join(filter(None, (text, self.location and f"to {self.location}", self.error)))

    def headers(self, name: str) -> list[str]:
        """Every value of a header, whose name is in lower case."""
        return self.fields.get(name, [])

    def header(self, name: str) -> str:
        """A header's first value, or ""."""
        return self.fields.get(name, [""])[0]

    def time(self, name: str) -> datetime | None:
        """A header's value as a time, if it is one."""
        with suppress(EntryError):
            if isinstance(when := _HTTP_DATES.parse(self.header(name)), datetime):
                return when
        return None
