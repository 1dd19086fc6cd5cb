"""`scan`: the sitemaps of any folder of HTML."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.commands.scan.address import settled_address
from sitemapsmith.commands.scan.pages import PageReader
from sitemapsmith.commands.scan.stale import note_stale, remove_stale
from sitemapsmith.commands.scan.survey import survey_folder
from sitemapsmith.errors import ConfigError
from sitemapsmith.options.keywords import ScanOptions
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.pages.folder import BuiltFolder, default_version
from sitemapsmith.pages.rules import LeftOut, by_cause
from sitemapsmith.publishing.destination import Destination, find_target
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.site.build import Site
from sitemapsmith.storage.stores import Folder

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True, kw_only=True)
class ScanResult(WriteResult):
    """The published set, how many pages were left out, and how many listed ones have no date.

    `omissions` has the pages that were left out by reason, the commonest first.
    """

    left_out: int
    undated: int
    omissions: tuple[LeftOut, ...] = ()


def scan_folder(
    folder: str | os.PathLike[str],
    destination: Destination | None = None,
    **options: Unpack[ScanOptions],
) -> ScanResult:
    """Publish the sitemaps of the HTML in `folder`, which is served at `base_url`.

    They go into that folder unless there is a `destination`. `source_dir` holds the files that
    the pages were built from, and `drop_html` lists `about.html` as `about`.
    """
    settings = ScanSettings(**options)
    root = Path(folder)
    for path in (root, *map(Path, settings.source_dir)):
        if not os.path.isdir(path):  # noqa: PTH112 - a name that is too long is no folder either
            raise ConfigError(f"{path} is not a folder", code="not-a-folder")
    destination = root if destination is None else destination

    base_url, survey = settings.base_url, None
    if not base_url:
        survey = survey_folder(root, settings)
        base_url = settled_address(root, survey.names, survey.evidence.base_url)
        log.info("the files put the site at %s; if it is not, pass %s", base_url, "`base_url`")
    whole = BuiltFolder(root, base_url, drop_html=settings.drop_html)
    built = default_version(whole) or whole
    if survey is None or built is not whole:
        survey = survey_folder(built.path, settings)
    reader = PageReader(built, survey, settings)

    given = settings.given_for(SiteSettings) | {"base_url": base_url}
    place, flat_name = _place(destination, given)
    site_options = _implied(whole, place, flat_name) | {"date_sources": reader.date_sources} | given
    if built is not whole:
        log.info("this is a mike deployment, so the sitemap lists %s", built.base_url)
        if settings.flat == "auto":
            site_options["flat"] = "listed"  # the theme reads each version's own file
    site = Site(built, SiteSettings(**site_options))
    reader.fill(site)

    published = site.publish(destination)
    files = published.files
    if place == built.path.resolve() and flat_name in ("", "sitemap.xml"):
        survey.evidence.save(built.path, site.listed)
        files += remove_stale(survey.sitemaps, site, published)
    elif built is whole:
        note_stale(survey.sitemaps, built)
    site.save_fingerprints()
    reader.note_missing_sources(site.listed)
    return ScanResult(
        urls=published.urls,
        files=files,
        submit=published.submit,
        left_out=len(site.left_out),
        undated=sum(page.lastmod is None for page in site.listed),
        omissions=by_cause(site.left_out),
    )


def _place(destination: Destination, options: dict[str, object]) -> tuple[Path | None, str]:
    """The folder that the files go into, if it is on this disk, and the name of a single file."""
    store, flat_name = find_target(destination, SiteSettings(**options | {"robots": False}))
    return store.path.resolve() if isinstance(store, Folder) else None, flat_name


def _implied(site: BuiltFolder, place: Path | None, flat_name: str) -> dict[str, object]:
    """The defaults that follow from where the files go."""
    root = site.path.resolve()
    # A new robots.txt elsewhere would lack the site's rules, and might be deployed over them.
    implied: dict[str, object] = {"robots": place == root and not flat_name}
    if place and root in place.parents:
        implied["public_url"] = site.base_url + path_reference(place.relative_to(root))
    return implied
