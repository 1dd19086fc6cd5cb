"""Decides which of a folder's own sitemaps ours may replace, and removes those."""

from collections.abc import Collection, Sequence
from pathlib import Path

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.commands.scan.sitemaps import FoundSitemap
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import warn
from sitemapsmith.options.site import SiteSettings
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.publishing.robots import RobotsEdit
from sitemapsmith.site.build import Site
from sitemapsmith.storage.stores import Folder, writing_to
from sitemapsmith.web.robots import Robots

FLAT_NAME = "sitemap.xml"


def plan_replacement(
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
    is_taken = "" in untouched and any(s.name.startswith(FLAT_NAME) for s in sitemaps)
    replaced = (s for s in sitemaps if s.is_generated and s.folder not in untouched)
    return "" if is_taken else FLAT_NAME, {name for s in replaced for name in s.files} - extra


def remove(names: Collection[str], folder: BuiltFolder, settings: SiteSettings) -> None:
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
