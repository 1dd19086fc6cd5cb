"""`scan`: the sitemaps of any folder of HTML."""

import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from sitemapsmith.cleaning.urls import origin, path_reference
from sitemapsmith.commands.scan.pages import PageReader
from sitemapsmith.commands.scan.record import OMITTED_BY_GENERATOR
from sitemapsmith.commands.scan.replacing import FLAT_NAME, plan_replacement, remove
from sitemapsmith.commands.scan.sitemaps import NOWHERE, Survey
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.messages import counted
from sitemapsmith.options.commands import ScanSettings
from sitemapsmith.options.keywords import ScanOptions
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.pages.folder import BuiltFolder, default_version, is_html, mended
from sitemapsmith.pages.rules import LeftOut, by_cause
from sitemapsmith.publishing.destination import Destination, find_target
from sitemapsmith.publishing.result import PublishedFile, WriteResult
from sitemapsmith.site.build import Site
from sitemapsmith.sitemaps.local import likely_addresses
from sitemapsmith.storage.stores import Folder

log = logging.getLogger(__name__)

_MOST_PAGES_READ = 100  # to tell the site's address
_CLEAR_MAJORITY = 0.9
_PREVIEW = re.compile(r"https?://(?:localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])[:/]")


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
    base_url = settings.base_url or _site_address(root, survey)
    whole = BuiltFolder(root, base_url, drop_html=settings.drop_html)
    given = settings.given_for(SiteSettings) | {"base_url": base_url}
    store, only_file = find_target(destination, SiteSettings(**given | {"robots": False}))
    place = store.path.resolve() if isinstance(store, Folder) else None
    is_in_place = place == root.resolve()
    # A new robots.txt elsewhere would lack the site's rules, and might be deployed over them.
    given.setdefault("robots", is_in_place and not only_file)
    if place and root.resolve() in place.parents:
        given.setdefault("public_url", base_url + path_reference(place.relative_to(root.resolve())))

    sitemaps = survey.sitemaps if is_in_place else []
    if version := default_version(whole):
        log.info("this is a mike deployment, so the sitemap lists %s", version.base_url)
        # Each version keeps its own sitemap, which is the one that the theme reads.
        given["flat"] = "all" if settings.flat == "all" else "listed"
        survey = Survey(version.path, settings)
        sitemaps = [sitemap for sitemap in sitemaps if not sitemap.folder]
        for sitemap in sitemaps:
            sitemap.is_generated = False  # so the files that it lists are never deleted
            sitemap.losses[sitemap.name] = "is no version's own; pass `force` to replace it"
    site = Site(version or whole, SiteSettings(**given), project=Path(settings.project))
    reader = PageReader(site, survey, settings)
    reader.add_pages()
    site.choose()
    if not settings.force:
        _refuse_hiding_most(site)

    flat_name, replaced = plan_replacement(sitemaps, whole, site, only_file)
    replaces = is_in_place and only_file in ("", FLAT_NAME)
    if replaces and not (settings.dry_run or version):
        survey.record.save(root, site)  # before the sitemaps that it stands for are gone
    published = site.publish(destination, flat_name)
    gone = sorted(replaced.difference(file.name for file in published.files)) if replaces else []
    if gone and not settings.dry_run:
        remove(gone, whole, site.settings)
    removed = (PublishedFile(name=name, kind="sitemap", status="removed") for name in gone)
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


def _site_address(root: Path, survey: Survey) -> str:
    """The base URL that the pages' canonical links agree on, or else the sitemap's."""
    folder, pages = BuiltFolder(root, NOWHERE), list(filter(is_html, survey.names))
    if not pages:
        raise InputError(f"{root} holds no pages; build the site first", code="no-pages")
    files: dict[str, list[Path]] = {}  # by their canonical URL
    for name in pages[:: len(pages) // _MOST_PAGES_READ + 1]:
        html = folder.html(name)
        if html.canonical and not html.redirect and origin(html.canonical) != NOWHERE:
            files.setdefault(mended(html.canonical), []).append(root / name)

    def serves_own_page(base: str, url: str) -> bool:
        file = BuiltFolder(root, base).find(url)
        return file is not None and any(map(file.samefile, files[url]))

    votes = dict(likely_addresses(list(files), serves_own_page))
    address, *others = votes or [survey.record.base_url]
    if others and votes[address] < _CLEAR_MAJORITY * sum(votes.values()):
        problem = f"the pages' canonical links put the folder at {address} and at {others[0]}"
    elif not address or origin(address) == NOWHERE:
        problem = "the files do not say where they are served"
    elif _PREVIEW.match(address):
        problem = f"the site was built for {address}, which is a preview's address"
    else:
        log.info("the files put the site at %s; if it is not, pass `base_url`", address)
        return address
    raise ConfigError(f"{problem}; pass `base_url`", code="base-url-unknown")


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
