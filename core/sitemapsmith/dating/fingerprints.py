"""Dates from content: a page keeps its date for as long as it keeps its fingerprint.

The file of fingerprints is committed, or else deployed with the site and downloaded from there.
"""

import hashlib
import io
import logging
import os
import re
from contextlib import suppress
from datetime import date
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import unquote

from sitemapsmith.cleaning.dates import DateParser, now, w3c
from sitemapsmith.cleaning.urls import is_web_url, normalise, origin
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.errors import EntryError, InputError, as_config_error
from sitemapsmith.masking import note_url
from sitemapsmith.messages import counted, file_size, quoted
from sitemapsmith.options.site import PageSettings
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Build, Page
from sitemapsmith.storage.side_files import check_side_file, replacing
from sitemapsmith.storage.stores import writing_to
from sitemapsmith.storage.streams import reading

log = logging.getLogger(__name__)

# A change to what `fingerprint` takes in would move every date, so it needs a new format.
_HEADER = "# sitemapsmith fingerprints, format 1"
_FOOTER = "# end"
_MAX_BYTES = 200_000_000  # of a file that is downloaded; some two million pages
_LINE = re.compile(r"(/\S*)\s+([0-9a-f]{16})\s+(-|\d{4}-\d\d-\d\d\S*)")
# The end of a title such as "Page - Site".
_SITE_NAME = re.compile(r"(.*\S)\s+(?:[-|\u2013\u2014\u00b7\u2022]|::)\s.*", re.DOTALL)
_ASSET_HASH = re.compile(r"[._-]?(?:hu_?)?(?<!\d)(?!20\d{6}\b)[0-9a-f]{8,}|\?.*")
_ASSET = re.compile(r"\.(?!html?\b|php\b|aspx?\b)\w{2,5}(?:\?|$)")


class _Tracked(NamedTuple):
    fingerprint: str
    lastmod: date | None


def fingerprint(html: Html, base_url: str) -> str:
    """A digest of a page's main content, the same at any base URL and however it is minified."""

    def place(reference: str) -> str:
        url = html.resolve(reference) or reference
        if not url.startswith(origin(base_url)):
            return url
        path = url.removeprefix(base_url).removeprefix(origin(base_url))
        return _ASSET_HASH.sub("", path) if _ASSET.search(path) else path

    title, text, links, images = html.content
    parts = [_SITE_NAME.sub(r"\1", title), text]
    parts += (place(link) for link in links if not link.startswith("#"))
    parts += (_ASSET_HASH.sub("", place(image)) for image in images)
    return digest("".join("\0".join(parts).split()).encode())


def digest(data: bytes) -> str:
    """The fingerprint of a file that is all content, such as a PDF."""
    return hashlib.sha256(data).hexdigest()[:16]


class Tracker:
    """The file of fingerprints for the site at `base_url`. It is read at once.

    `track` is its path from the project, or its URL on the site. From there it is downloaded,
    and it is saved at the same place in the built site.
    """

    def __init__(self, track: str | os.PathLike[str], base_url: str, build: Build) -> None:
        self.path, self.url, data = build.project / track, "", None
        if isinstance(track, str) and is_web_url(track):
            note_url(track)
            with as_config_error("`track`"):
                self.url = normalise(track)
            if not build.preview:  # which has another address, and saves nothing
                self.path = _place_in_site(self.url, base_url, build.output)
                data = _download(self.url)
        else:
            with reading(str(self.path)), suppress(FileNotFoundError):
                data = self.path.read_bytes()
        self._base_url = base_url
        self._now = now()
        self.first_run = data is None
        self._stored = {} if data is None else _parse(data, self.url or str(self.path))
        self._seen: dict[str, _Tracked] = {}
        self._dated_now = 0

    def date(self, page: Page) -> str:
        """Correct the `lastmod` that a page has from its sources. Returns why, if it does.

        A page with no `fingerprint` is left alone. A `lastmod` that is the author's own stays.
        """
        if not page.fingerprint:
            return ""
        key, ordinary, reason = "/" + page.url.removeprefix(self._base_url), page.lastmod, ""
        stored = self._stored.get(key)
        if self.first_run or (ordinary and ordinary == page.modified):
            pass
        elif stored and stored.fingerprint == page.fingerprint:
            page.lastmod, reason = stored.lastmod, "its content has not changed"
        elif not ordinary or (stored and moment(ordinary) <= moment(stored.lastmod or date.min)):
            page.lastmod, reason = self._now, f"its content {'has changed' if stored else 'is new'}"
            self._dated_now += 1
        self._seen[key] = _Tracked(page.fingerprint, page.lastmod)
        return reason

    def save(self, *, complete: bool = True) -> None:
        """Write the file if it has changed. Only a `complete` run forgets the pages it missed."""
        pages = self._seen if complete else self._stored | self._seen
        if self.url:
            check_side_file(self.path, "track", _HEADER.encode())
        elif self._dated_now:
            log.info(
                f"{counted(self._dated_now, 'page')} with new content and no newer date got the "
                f"present time; commit or publish {self.path}, or the next build dates them anew"
            )
        if not self.url and pages == self._stored and self.path.exists():
            return
        lines = (
            f"{key} {page.fingerprint} {w3c(page.lastmod) if page.lastmod else '-'}"
            for key, page in sorted(pages.items())
        )
        with writing_to(self.path), replacing(self.path) as file:
            file.write("\n".join((_HEADER, *lines, _FOOTER, "")).encode())


def _parse(data: bytes, name: str) -> dict[str, _Tracked]:
    def damaged(number: int, problem: str) -> InputError:
        fix = "restore the file, or delete it to start afresh"
        return InputError(f"{name}:{number}: {problem}; {fix}", code="track-damaged")

    text = data.decode("utf-8-sig", "replace")
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    number, header = lines[0] if lines else (1, "")
    if header != _HEADER and re.fullmatch(_HEADER[:-1] + r"\d+", header):
        problem = f"{name} is in a newer format; upgrade Sitemapsmith"
        raise InputError(problem, code="format-too-new")
    if header != _HEADER:
        raise damaged(number, f"a file of fingerprints is UTF-8 and starts with {quoted(_HEADER)}")
    if lines[-1][1] != _FOOTER:
        raise damaged(lines[-1][0], f"the file is cut short: it must end in {quoted(_FOOTER)}")

    stored, dates = {}, DateParser()
    for number, line in lines[1:-1]:
        if not (found := _LINE.fullmatch(line)):
            raise damaged(number, f"{quoted(line)} is not a path, a fingerprint and a date")
        if found[1] in stored:
            raise damaged(number, f"{quoted(found[1])} is listed twice")
        try:
            stored[found[1]] = _Tracked(found[2], dates.parse(found[3]))
        except EntryError:
            raise damaged(number, f"{quoted(found[3])} is not a date") from None
    return stored


def _place_in_site(url: str, base_url: str, output: Path | None) -> Path:
    """The file in `output` that will be served at `url`."""
    if output is None:
        raise PageSettings.track.error("can be a URL only where a site is built; name a file")
    name = PurePath(unquote(url.removeprefix(base_url)))
    is_file = not (url.endswith("/") or "?" in url or name.anchor or ".." in name.parts)
    if not (url.startswith(base_url) and is_file):
        example = f"{base_url}fingerprints.txt"
        raise PageSettings.track.error(f"must be a file on this site, such as {example}, not {url}")
    return output / name


def _download(url: str) -> bytes | None:
    """The deployed file, or None if there is none yet.

    Any other failure is an error, since a build that started afresh would lose the dates.
    """
    from sitemapsmith.web.client import Client, run
    from sitemapsmith.web.models import Response

    file = io.BytesIO()

    async def fetch() -> Response:
        # A cache's older copy would date the last deployment's changes a second time.
        async with Client(url, headers={"Cache-Control": "no-cache"}) as client:
            return await client.download(url, file, max_bytes=_MAX_BYTES)

    response = run(fetch())
    if response.status == 404:
        log.info("%s is not there yet, so this build starts to track the pages", url)
        return None
    if not response.ok:
        problem = response.outcome
    elif response.too_large:
        problem = f"it is larger than {file_size(_MAX_BYTES)}"
    elif file.getvalue().lstrip().startswith(b"<"):
        problem = "the answer is a web page, as from a host that has no 404 page"
    else:
        return file.getvalue()
    raise InputError(
        f"cannot download {url}: {problem}; try again or, if the site has never had that file, "
        "build once with a path as `track` and deploy that file there",
        code="track-unavailable",
    )
