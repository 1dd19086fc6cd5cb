"""Decides which of a folder's own sitemaps ours may replace, and removes those."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from sitemapsmith.cleaning.urls import normalise, path_reference
from sitemapsmith.commands.scan.sitemaps import FoundSitemap
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import warn
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.publishing.result import PublishedFile
from sitemapsmith.publishing.robots import RobotsEdit
from sitemapsmith.site.build import Site
from sitemapsmith.storage.stores import Folder, writing_to
from sitemapsmith.web.robots import Robots

FLAT_NAME = "sitemap.xml"


class Replacement:
    """The fate of the `sitemaps` in the folder that a site's own are written to.

    A sitemap stays, with all the files that it lists, if it holds anything that ours would lack.
    `only_file` is the one file that is to be written, if there is to be no index.
    """

    def __init__(
        self, sitemaps: Sequence[FoundSitemap], folder: BuiltFolder, site: Site, only_file: str
    ) -> None:
        self._folder = folder
        self._settings = settings = site.settings
        self._extra = {normalise(url, folder.base_url) for url in settings.extra_sitemaps}
        sections = {page.section for page in site.listed}
        # Where one sitemap stays, all do, and the next scan reads them as it does a new build's.
        untouched = set()
        for sitemap in sitemaps:
            loss = "" if settings.force else self._loss(sitemap)
            for name in sitemap.files if loss else filter(self._is_extra, sitemap.files):
                if option := self._option_that_names(name, sections, only_file):
                    raise ConfigError(
                        f"{name} must stay, so give ours another name with `{option}`: "
                        f"{loss or '`extra_sitemaps` names it'}",
                        code="output-taken",
                    )
            if loss and not only_file:
                warn("sitemap-kept", f"{sitemap.name} stays as it is, since {loss}")
            if loss or self._is_extra(sitemap.name) or self._is_read_by_theme(sitemap):
                untouched.add(sitemap.folder)
        self._replaced = [s for s in sitemaps if s.is_generated and s.folder not in untouched]
        is_taken = "" in untouched and any(s.name.startswith(FLAT_NAME) for s in sitemaps)
        self.flat_name = "" if is_taken else FLAT_NAME  # of the file beside our index

    def remove_leftovers(self, ours: Iterable[PublishedFile]) -> list[PublishedFile]:
        """Delete the build's files that ours have not overwritten, and their robots.txt lines."""
        leftovers = {name for s in self._replaced for name in s.files if not self._is_extra(name)}
        names = sorted(leftovers.difference(file.name for file in ours))
        if not self._settings.dry_run:
            self._drop_from_robots(names)
            for name in names:
                with writing_to(self._folder.path / name):
                    (self._folder.path / name).unlink(missing_ok=True)
        return [PublishedFile(name=name, kind="sitemap", status="removed") for name in names]

    def _loss(self, sitemap: FoundSitemap) -> str:
        """What would be lost with a sitemap and what to do about it, or "" if nothing would."""
        if sitemap.errors:
            return (
                f"it cannot be read whole ({sitemap.errors[0]}); correct it, name what it lists "
                "in `extra_sitemaps`, or pass `force` to replace it"
            )
        losses = sitemap.losses.items()
        return next((f"{name} {loss}" for name, loss in losses if not self._is_extra(name)), "")

    def _option_that_names(self, name: str, sections: set[str], only_file: str) -> str:
        """The option by which a file of ours has this name, or "" if none has it."""
        if only_file:
            return "output" if name == only_file else ""
        if (shard := self._settings.names.parse_shard(name)) and shard[0] in sections:
            return "shard_name"
        return "index_name" if self._settings.names.is_index(name) else ""

    def _url(self, name: str) -> str:
        return self._folder.base_url + path_reference(name)

    def _is_extra(self, name: str) -> bool:
        return self._url(name) in self._extra

    def _is_read_by_theme(self, sitemap: FoundSitemap) -> bool:
        """Material and Zensical fetch the sitemap of each language that is built apart."""
        home = f"{sitemap.folder}index.html"
        return bool(sitemap.folder and self._folder.html(home).theme_settings)

    def _drop_from_robots(self, names: Sequence[str]) -> None:
        folder, settings = self._folder, self._settings
        path = Path(settings.robots_file) if settings.robots_file else folder.robots_file
        if path is None:
            return
        gone = set(map(self._url, names)) & set(Robots.from_file(path, folder.base_url).sitemaps)
        if gone and (settings.robots or settings.robots_file):
            with RobotsEdit(Folder(folder.path), str(path), (), gone).saved_afterwards(folder.path):
                pass  # the edit is saved as the block ends
        elif gone:
            warn("robots-outdated", f"{path} names {min(gone)}, which is gone; remove that line")
