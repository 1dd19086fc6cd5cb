"""`scan`: the sitemaps of any folder of HTML."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from sitemapsmith.cleaning.urls import path_reference
from sitemapsmith.commands.scan.address import site_address
from sitemapsmith.commands.scan.pages import OMITTED_BY_GENERATOR, PageReader
from sitemapsmith.commands.scan.replacing import Replacement
from sitemapsmith.commands.scan.sitemaps import Survey
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.messages import counted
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

_FLAT = "sitemap.xml"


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

    survey = Survey(root, settings)
    base_url = settings.base_url or site_address(root, survey.names, survey.record.base_url)
    if not settings.base_url:
        log.info("the files put the site at %s; if it is not, pass `base_url`", base_url)
    whole = BuiltFolder(root, base_url, drop_html=settings.drop_html)
    given = settings.given_for(SiteSettings) | {"base_url": base_url}
    place, only_file = _place(destination, given)
    site_options = _implied(whole, place, only_file) | given

    sitemaps = survey.sitemaps
    if version := default_version(whole):
        log.info("this is a mike deployment, so the sitemap lists %s", version.base_url)
        # Each version keeps its own sitemap, which is the one that the theme reads.
        sitemaps = [sitemap for sitemap in sitemaps if not sitemap.folder]
        survey = Survey(version.path, settings)
        if settings.flat == "auto":
            site_options["flat"] = "listed"
    site = Site(version or whole, SiteSettings(**site_options), project=Path(settings.project))
    reader = PageReader(site, survey, settings)
    reader.add_pages()
    site.choose()
    if not settings.force:
        _refuse_hiding_most(site)

    is_in_place = place == root.resolve()
    if sitemaps and not (is_in_place and only_file in ("", _FLAT)):
        log.info(
            "%s is still there and may contradict ours; delete it before you deploy, or write "
            "into that folder",
            root / sitemaps[0].name,
        )
    replacement = Replacement(sitemaps if is_in_place else (), whole, site, only_file)
    flat_stays = replacement.keeps_all and any(s.name.startswith(_FLAT) for s in sitemaps)
    published = site.publish(destination, flat_name="" if flat_stays else _FLAT)
    removed = []
    if is_in_place and not version and only_file in ("", _FLAT):
        if not (settings.dry_run or replacement.keeps_all):
            survey.record.save(site)
        removed = replacement.remove_leftovers(published.files)
    site.save_fingerprints()
    reader.warn_of_missing_sources()
    return ScanResult(
        urls=published.urls,
        files=(*published.files, *removed),
        submit=published.submit,
        left_out=len(site.left_out),
        undated=sum(page.lastmod is None for page in site.listed),
        omissions=by_cause(site.left_out),
    )


def _refuse_hiding_most(site: Site) -> None:
    """A sitemap that lacks most of the pages is more likely old or partial than meant to."""
    hidden = [
        page
        for page, omission in site.left_out.items()
        if omission.reason == OMITTED_BY_GENERATOR and page.canonical in (None, page.url)
    ]
    if len(hidden) > len(site.listed):
        raise InputError(
            f"the generator's sitemap lists {counted(len(site.listed), 'page')} and leaves out "
            f"{len(hidden):,}, such as {hidden[0].name}, so nothing was written; pass "
            "`include='*.html'` to list them, or `exclude` them or pass `force` to leave them out",
            code="sitemap-hides-most",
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
