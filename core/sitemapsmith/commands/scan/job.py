"""`scan`: the sitemaps of any folder of HTML, in place of those that the folder has."""

import logging
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from sitemapsmith.cleaning.urls import normalise, origin, path_reference
from sitemapsmith.commands.scan.pages import PageReader
from sitemapsmith.commands.scan.record import OMITTED_BY_GENERATOR
from sitemapsmith.commands.scan.sitemaps import NOWHERE, FoundSitemap, Survey
from sitemapsmith.errors import ConfigError, InputError
from sitemapsmith.messages import counted, warn
from sitemapsmith.options.commands import ScanSettings
from sitemapsmith.options.keywords import ScanOptions
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.pages.folder import BuiltFolder, default_version, is_html, mended
from sitemapsmith.pages.rules import LeftOut, by_cause
from sitemapsmith.publishing.destination import Destination, find_target
from sitemapsmith.publishing.result import PublishedFile, WriteResult
from sitemapsmith.publishing.robots import RobotsEdit
from sitemapsmith.site.build import Site
from sitemapsmith.sitemaps.local import likely_addresses
from sitemapsmith.storage.stores import Folder, writing_to
from sitemapsmith.web.robots import Robots

log = logging.getLogger(__name__)

_FLAT_NAME = "sitemap.xml"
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

    flat_name, replaced = _plan_replacement(sitemaps, whole, site, only_file)
    replaces = is_in_place and only_file in ("", _FLAT_NAME)
    if replaces and not (settings.dry_run or version):
        survey.record.save(root, site)  # before the sitemaps that it stands for are gone
    published = site.publish(destination, flat_name)
    gone = sorted(replaced.difference(file.name for file in published.files)) if replaces else []
    if gone and not settings.dry_run:
        _remove(gone, whole, site.settings)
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


def _plan_replacement(
    sitemaps: Sequence[FoundSitemap], folder: BuiltFolder, site: Site, only_file: str
) -> tuple[str, set[str]]:
    """The name for the flat file, unless that is taken, and the names of the files that may go.

    A sitemap stays, with all the files that it lists, if it holds anything that ours would lack.
    `only_file` is the one file that is to be written, if there is to be no index.
    """
    settings = site.settings
    extra = {folder.find_name(normalise(url, folder.base_url)) for url in settings.extra_sitemaps}
    # Where one sitemap stays, all do, and the next scan reads them as it does a new build's.
    untouched = set()
    for sitemap in sitemaps:
        losses = (f"{name} {loss}" for name, loss in sitemap.losses.items() if name not in extra)
        loss = "" if settings.force else next(losses, "")
        for name in sitemap.files if loss else extra.intersection(sitemap.files):
            if option := _option_that_names(name, site, only_file):
                reason = loss or "`extra_sitemaps` names it"
                problem = f"{name} must stay, so give ours another name with `{option}`: {reason}"
                raise ConfigError(problem, code="output-taken")
        if loss and not only_file:
            warn("sitemap-kept", f"{sitemap.name} stays as it is, since {loss}")
        # Material and Zensical fetch the sitemap of each language that is built apart.
        is_for_theme = sitemap.folder and folder.html(f"{sitemap.folder}index.html").theme_settings
        if loss or is_for_theme or sitemap.name in extra:
            untouched.add(sitemap.folder)
    is_taken = "" in untouched and any(s.name.startswith(_FLAT_NAME) for s in sitemaps)
    replaced = (s for s in sitemaps if s.is_generated and s.folder not in untouched)
    return "" if is_taken else _FLAT_NAME, {name for s in replaced for name in s.files} - extra


def _remove(names: Collection[str], folder: BuiltFolder, settings: SiteSettings) -> None:
    """Delete sitemaps, and their lines in robots.txt."""
    if path := Path(settings.robots_file) if settings.robots_file else folder.robots_file:
        listed = Robots.from_file(path, folder.base_url).sitemaps
        gone = set(map(folder.url, names)).intersection(listed)
        if gone and (settings.robots or settings.robots_file):
            with RobotsEdit(Folder(folder.path), str(path), (), gone).saved_afterwards(folder.path):
                pass  # the edit is saved as the block ends
        elif gone:
            warn("robots-outdated", f"{path} names {min(gone)}, which is gone; remove that line")
    for name in names:
        with writing_to(folder.path / name):
            (folder.path / name).unlink(missing_ok=True)


def _option_that_names(name: str, site: Site, only_file: str) -> str:
    """The option by which a file of ours has this name, or "" if none has it."""
    if only_file:
        return "output" if name == only_file else ""
    shard = site.settings.names.parse_shard(name)
    if shard and any(page.section == shard[0] for page in site.listed):
        return "shard_name"
    return "index_name" if site.settings.names.is_index(name) else ""
