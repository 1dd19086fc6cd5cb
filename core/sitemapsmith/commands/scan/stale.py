"""What becomes of the generator's sitemaps once ours are published."""

import logging
from collections.abc import Sequence
from pathlib import Path

from sitemapsmith.cleaning.urls import normalise, path_reference
from sitemapsmith.commands.scan.sitemap_files import FoundSitemap
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.publishing.result import PublishedFile, WriteResult
from sitemapsmith.publishing.robots import RobotsEdit
from sitemapsmith.site.build import Site
from sitemapsmith.storage.stores import Folder, writing_to
from sitemapsmith.web.robots import Robots

log = logging.getLogger(__name__)


def remove_stale(
    sitemaps: Sequence[FoundSitemap], site: Site, published: WriteResult
) -> tuple[PublishedFile, ...]:
    """Delete those of their files that ours have not replaced, and their lines in robots.txt."""
    built, ours = site.folder, {file.name for file in published.files}
    extra = {normalise(url, built.base_url) for url in site.settings.extra_sitemaps}
    names = []
    for sitemap in sitemaps:
        for file in () if _theme_reads(sitemap, built) else sitemap.files:
            name = file.relative_to(built.path).as_posix()
            if built.base_url + path_reference(name) in extra:
                continue
            if file in sitemap.irreplaceable:
                _warn_of_loss(name, is_replaced=name in ours)
            elif name not in ours:
                names.append(name)
    names = sorted(set(names))
    _drop_from_robots(names, site)
    for name in names:
        with writing_to(built.path / name):
            (built.path / name).unlink(missing_ok=True)
    return tuple(PublishedFile(name=name, kind="sitemap", status="removed") for name in names)


def note_stale(sitemaps: Sequence[FoundSitemap], built: BuiltFolder) -> None:
    """Say that the generator's sitemaps stay, as ours went elsewhere."""
    for sitemap in sitemaps[:1]:
        log.info(
            "the generator's %s is still there and may contradict ours; delete it before you "
            "deploy, or write into that folder",
            built.path / sitemap.name,
        )


def _warn_of_loss(name: str, *, is_replaced: bool) -> None:
    fix = "have the generator write it under another name, and " if is_replaced else "it stays, so "
    message = "%s has videos, news or URLs with no file, which our sitemaps lack; %spass it as %s"
    log.warning(message, name, fix, "`extra_sitemaps`")


def _theme_reads(sitemap: FoundSitemap, built: BuiltFolder) -> bool:
    """Material and Zensical fetch the sitemap of each language or version that is built apart."""
    home = built.page(f"{sitemap.folder}index.html")
    return bool(sitemap.folder) and built.read(home).sitemap_features is not None


def _drop_from_robots(names: Sequence[str], site: Site) -> None:
    built, settings = site.folder, site.settings
    path = Path(settings.robots_file) if settings.robots_file else built.robots_file
    if path is None:
        return
    urls = {built.base_url + path_reference(name) for name in names}
    gone = urls.intersection(Robots.from_file(path, built.base_url).sitemaps)
    if gone and (settings.robots or settings.robots_file):
        with RobotsEdit(Folder(built.path), str(path), (), gone).saved_afterwards(built.path):
            log.debug("%s no longer names %s", path, ", ".join(sorted(gone)))
    elif gone:
        log.warning("%s names %s, which is gone now; remove that line", path, min(gone))
