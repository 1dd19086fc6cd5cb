"""Decides which of the sitemaps in a folder its build wrote, and takes their evidence."""

import logging
import math
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath
from statistics import median_low

from sitemapsmith.cleaning.dates import DateParser, w3c
from sitemapsmith.cleaning.labels import clean_changefreq, clean_priority
from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.commands.scan.address import NOWHERE, address_of
from sitemapsmith.commands.scan.evidence import RECORD_NAME, Evidence, Testimony, hashed
from sitemapsmith.commands.scan.generator import Generator
from sitemapsmith.commands.scan.sitemap_files import FoundSitemap, find_sitemaps, original_of
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.dating.git import read_history
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import counted
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.sitemaps.raw_entries import RawEntry

log = logging.getLogger(__name__)

_LONGEST_WRITING = 300  # seconds, from a build's sitemap to most of its pages
_SHORTEST_PAUSE = 0.5  # seconds, between two builds
_CLOCK_STEP = 2  # seconds, on the coarsest file systems


class GeneratorSitemaps:
    """The sitemaps among the files `names` in `root`. Those that the build wrote are `trusted`."""

    def __init__(
        self, root: Path, names: Sequence[str], generator: Generator, settings: ScanSettings
    ) -> None:
        self.trusted: list[FoundSitemap] = []
        self._root = root
        self._names = set(names)
        self._generator = generator
        self._source_dirs = list(map(Path, settings.source_dir))
        self._dates = DateParser(settings.timezone)

        found = find_sitemaps(root, names)
        self._folders = {sitemap.folder for sitemap in found}
        is_rebuilt = any(not (sitemap.folder or sitemap.is_ours) for sitemap in found)
        self.evidence = Evidence() if is_rebuilt else self._recorded()
        for sitemap in found:
            if sitemap.is_ours:
                continue
            if doubt := self._take(sitemap):
                log.info("%s is not taken as the build's own: %s", sitemap.name, doubt)
            else:
                self.trusted.append(sitemap)

    def _recorded(self) -> Evidence:
        """What an earlier scan of this build kept."""
        path = self._root / RECORD_NAME
        if not path.is_file():
            return Evidence()
        evidence = Evidence.load(self._root)
        times = self._times(evidence.listed.keys() & self._names)
        return Evidence() if _is_older(path.stat().st_mtime, times) else evidence

    def _take(self, sitemap: FoundSitemap) -> str:
        """Add a sitemap's evidence, or say why it has none."""
        if original := original_of(self._root, sitemap.name, self._source_dirs):
            return f"it is a copy of {original}"
        entries = (entry for entries in sitemap.files.values() for entry in entries)
        by_url = {url: entry for entry in entries if (url := _url(entry.loc, NOWHERE))}
        base_url = address_of(self._root / sitemap.folder, list(by_url))
        if not base_url:
            return "it lists none of the pages"
        folder = BuiltFolder(self._root / sitemap.folder, base_url)
        urls = {url: self._name_of(folder.find(url)) for url in by_url if "?" not in url}
        by_name = {name: url for url, name in urls.items() if name}
        times = self._times(by_name)
        if _is_older(sitemap.written, times):
            return "it is older than the pages"

        if dead := [url for url in by_url if not urls.get(url)]:
            message = "%s lists %s with no file here, which we leave out, such as %s"
            log.info(message, sitemap.name, counted(len(dead), "URL"), by_url[dead[0]].loc)
        _mark_irreplaceable(sitemap, {by_url[url].loc for url in dead})
        if not sitemap.folder:
            self.evidence.base_url = base_url
        self._list({name: (url, by_url[url]) for name, url in by_name.items()}, sitemap, base_url)
        if sitemap.is_whole:
            # After an incremental build, sphinx-sitemap lists only the pages that it rewrote.
            is_sphinx = (folder.path / ".buildinfo").exists()
            start = min(times) - _SHORTEST_PAUSE if times and is_sphinx else -math.inf
            self._omit(sitemap, start, end=max([sitemap.written, *times]) + _CLOCK_STEP)
        return ""

    def _list(
        self, entries: dict[str, tuple[str, RawEntry]], sitemap: FoundSitemap, base_url: str
    ) -> None:
        # The site may be served elsewhere than it was built for, so URLs on it become relative.
        site_url = base_url.removesuffix(sitemap.folder)

        @cache  # each translation is named by all the others
        def portable(reference: str) -> str:
            url = _url(reference, base_url)
            for base, folder in ((base_url, sitemap.folder), (site_url, "")):
                if url.startswith(base):
                    return f"./{folder}{url.removeprefix(base)}"
            return url

        dates = self._true_dates({name: e.lastmod for name, (_, e) in entries.items()}, sitemap)
        for name, (url, entry) in entries.items():
            links = entry.extensions.get("link", ())
            self.evidence.omitted.discard(hashed(name))
            self.evidence.listed[name] = Testimony(
                url=portable(url),
                lastmod=dates.get(name, ""),
                changefreq=_if_valid(clean_changefreq, entry.changefreq),
                priority=_if_valid(clean_priority, entry.priority),
                images=list(filter(None, map(portable, entry.extensions.get("image", ())))),
                alternates={k["hreflang"]: href for k in links if (href := portable(k["href"]))},
            )

    def _true_dates(self, lastmods: dict[str, str], sitemap: FoundSitemap) -> dict[str, str]:
        """By file, the dates that are neither the build's nor a placeholder."""
        dates = {}
        for name, text in lastmods.items():
            with suppress(EntryError):
                if (when := self._dates.parse(text)) and when.year > 1970:
                    dates[name] = when
        builds = self._generator.build_dates(list(dates.values()), sitemap.written)
        self.evidence.build_times.update(map(w3c, builds))
        return {
            name: w3c(when)
            for name, when in dates.items()
            if when not in builds
            # Jekyll dates a copied file by its mtime, which is only that of the checkout.
            and moment(when).timestamp() != int((self._root / name).stat().st_mtime)
        }

    def _omit(self, sitemap: FoundSitemap, start: float, end: float) -> None:
        """Note the pages that a sitemap leaves out, though they were written in this time."""
        pages = {
            self._root / name: name
            for name in self._names - self.evidence.listed.keys()
            if is_html(name)
            and self._nearest_folder(name) == sitemap.folder
            and start <= (self._root / name).stat().st_mtime <= end
        }
        # In a checkout, the files' times say nothing of which came first.
        histories = read_history([*sitemap.files, *pages]) if pages else {}
        own = [histories.get(file) for file in sitemap.files]
        is_committed = all(history and not history.edited for history in own)
        commits = [history.changed for history in own if history and history.changed]
        for path, name in pages.items():
            changed = histories[path].changed if path in histories else None
            if not is_committed or (changed and commits and changed <= max(commits)):
                self.evidence.omitted.add(hashed(name))

    def _nearest_folder(self, name: str) -> str | None:
        """The nearest folder above a page that has a sitemap, as one site may hold another."""
        folders = (f"{parent}/".removeprefix("./") for parent in PurePosixPath(name).parents)
        return next((folder for folder in folders if folder in self._folders), None)

    def _name_of(self, file: Path | None) -> str:
        name = file.relative_to(self._root).as_posix() if file else ""
        if file and name not in self._names:  # the folder's walk may know it without a link
            name = Path(os.path.relpath(file.resolve(), self._root.resolve())).as_posix()
        return name if name in self._names else ""

    def _times(self, names: Iterable[str]) -> list[float]:
        return [(self._root / name).stat().st_mtime for name in names if is_html(name)]


def _mark_irreplaceable(sitemap: FoundSitemap, without_file: set[str]) -> None:
    """Find its files that have videos or news, or mostly pages that a server makes."""
    for file, entries in sitemap.files.items():
        has_more = any(entry.extensions.keys() & {"video", "news"} for entry in entries)
        if has_more or 2 * sum(entry.loc in without_file for entry in entries) > len(entries):
            sitemap.irreplaceable.append(file)


def _is_older(written: float, page_times: Sequence[float]) -> bool:
    return bool(page_times) and written < median_low(page_times) - _LONGEST_WRITING


def _url(reference: str, base: str) -> str:
    return _if_valid(lambda text: normalise(text, base), reference)


def _if_valid(clean: Callable[[str], str], text: str) -> str:
    try:
        return clean(text) if text else ""
    except EntryError:
        return ""
