"""A request, and what came of it, whether or not the server answered."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from http import HTTPStatus
from typing import IO

MAX_PAGE_BYTES = 15 * 2**20
_LAST_PLACEHOLDER_YEAR = 1980  # reproducible builds and ZIP files give all files such a time


@dataclass(slots=True)
class Response:
    """A server's answer. `status` is 0 if there was no whole answer, and `error` says why."""

    url: str
    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)
    media_type: str = ""
    charset: str | None = None
    location: str | None = None  # the normalised target of a redirect to an http(s) URL
    canonical: str | None = None  # the normalised URL that a `Link` header names as such
    robots_tags: Sequence[str] = ()  # what `X-Robots-Tag` tells all crawlers or Googlebot
    body: bytes = b""
    too_large: bool = False  # the body passed its limit, and was cut there
    error: str = ""
    permanent: bool = False  # another try would meet the same error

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
    def retry_after(self) -> float:
        """The seconds that the server asks us to wait, or 0."""
        if (seconds := self.header("retry-after")).isdecimal():
            return float(seconds)
        until = self.time("retry-after")
        return (until - self.sent).total_seconds() if until else 0

    @property
    def sent(self) -> datetime:
        """When the answer was made, by the server's own clock if it tells."""
        return self.time("date") or datetime.now(UTC)

    @property
    def outcome(self) -> str:
        """For a message: "404 Not Found", "302 Found, to https://…", "timed out after 30 s"."""
        if not self.status:
            return self.error
        text = str(self.status)
        with suppress(ValueError):
            text += f" {HTTPStatus(self.status).phrase}"
        return ", ".join(filter(None, (text, self.location and f"to {self.location}", self.error)))

    def header(self, name: str) -> str:
        """The first value of a header, whose name is in lower case, or ""."""
        return self.headers.get(name, "")

    def time(self, name: str) -> datetime | None:
        """A header's value as a time, if it is one."""
        return _time(self.header(name))

    @property
    def modified(self) -> datetime | None:
        """`Last-Modified`, unless it is a placeholder."""
        time = self.time("last-modified")
        return time if time and time.year > _LAST_PLACEHOLDER_YEAR else None


@dataclass(slots=True)
class Request:
    """What to ask for, and how much of the answer to read."""

    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    wanted: Callable[[Response], bool] = lambda _: True  # given the headers, whether to read on
    max_bytes: int = MAX_PAGE_BYTES  # after decompression
    file: IO[bytes] | None = None  # takes the body, which may then outlast the time-out
    paced: bool = True  # whether it waits for its turn under `rate` and `Crawl-delay`
    repeatable: Callable[[Response], bool] = lambda _: True  # whether to retry this failure


@lru_cache(maxsize=1_024)  # all the answers of one second have one Date
def _time(text: str) -> datetime | None:
    if " 0001 " in text:  # "no time" in Go and .NET, which the parser would take for 2001
        return datetime.min.replace(tzinfo=UTC)
    for parse in parsedate_to_datetime, datetime.fromisoformat:
        with suppress(ValueError, OverflowError):
            when = parse(text)
            return when if when.tzinfo else when.replace(tzinfo=UTC)
    return None
