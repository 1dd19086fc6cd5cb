"""The options of every job that makes requests."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from sitemapsmith.messages import quoted
from sitemapsmith.options.base import Option, Settings
from sitemapsmith.options.kinds import POSITIVE, TEXT, TEXTS, whole_number

MIN_RATE = 50_000  # bytes a second, at which a sitemap's download may outlast the time-out

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def _header_lines(value: Any) -> Sequence[str]:
    if isinstance(value, Mapping):
        return [f"{name}: {text}" for name, text in value.items()]
    return [value] if isinstance(value, str) else TEXTS.convert(value)


class RetrySettings(Settings):
    """Shared by every job that makes requests."""

    timeout = Option(
        POSITIVE,
        "How long one request may take. A sitemap's download may take longer while "
        f"{MIN_RATE // 1000} kB arrive each second.",
        30,
        placeholder="SECONDS",
    )
    retries = Option(whole_number(0, 10), "How often to retry a 5xx, a 429 or no answer.", 3)


class WebSettings(RetrySettings):
    """Shared by the jobs that request a site."""

    concurrency = Option(whole_number(1, 256), "The most requests at a time.", 8)
    rate = Option(POSITIVE, "The most requests a second.")
    headers = Option(
        replace(
            TEXTS,
            convert=_header_lines,
            annotation="Mapping[str, str] | Sequence[str]",
            placeholder="'NAME: VALUE'",
        ),
        "Send this header, to this site only.",
        (),
        secret=True,
    )
    auth = Option(
        TEXT,
        "Log in with basic auth, to this site only.",
        placeholder="USER:PASSWORD",
        variable="SITEMAPSMITH_AUTH",
        secret=True,
    )

    def check(self) -> None:
        """Check the credentials. Messages omit the values, which may be secret."""
        super().check()
        self.header_fields()
        if self.auth is not None and ":" not in self.auth:
            raise WebSettings.auth.error("must be written as USER:PASSWORD")

    def header_fields(self) -> dict[str, str]:
        """The user's headers by name, with the one that `auth` stands for."""
        headers = {}
        for line in self.headers:
            name, colon, value = (part.strip() for part in line.partition(":"))
            if not (colon and _HEADER_NAME.fullmatch(name)):
                raise WebSettings.headers.error('must be written as "Name: value"')
            if not value.isprintable():
                problem = f"{quoted(name)} holds a control character; remove it"
                raise WebSettings.headers.error(problem)
            headers[name.title()] = value
        if self.auth:
            typed = self.auth.encode(errors="surrogateescape")
            headers["Authorization"] = f"Basic {b64encode(typed).decode()}"
        return headers
