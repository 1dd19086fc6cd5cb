"""A file of fingerprints that is deployed with the site, so that CI has nothing to commit."""

import io
import logging
import os
from http import HTTPStatus
from pathlib import Path, PurePath
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.errors import InputError, as_config_error
from sitemapsmith.messages import file_size
from sitemapsmith.options.site import PageSettings

log = logging.getLogger(__name__)

_MAX_BYTES = 200_000_000  # some two million pages


def url_on_site(track: str | os.PathLike[str]) -> str | None:
    """The normalised URL that `track` is, or None if it is a path."""
    if not (isinstance(track, str) and track.lower().startswith(("http://", "https://"))):
        return None
    with as_config_error("`track`"):
        return normalise(track)


def place_in_site(url: str, base_url: str, output: Path | None) -> Path:
    """The file in `output` that will be served at `url`."""
    if output is None:
        raise PageSettings.track.error("can be a URL only where a site is built; name a file")
    name = PurePath(unquote(url.removeprefix(base_url)))
    is_file = not (url.endswith("/") or "?" in url or name.anchor or ".." in name.parts)
    if not (url.startswith(base_url) and is_file):
        example = f"{base_url}fingerprints.txt"
        raise PageSettings.track.error(f"must be a file on this site, such as {example}, not {url}")
    return output / name


def download(url: str) -> bytes | None:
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
    if response.status == HTTPStatus.NOT_FOUND:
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
