"""Reads the sitemaps that are in a built folder already, and matches their URLs to its files."""

import filecmp
import logging
import os
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.cleaning.cleaner import Cleaner
from sitemapsmith.cleaning.dates import DateParser, w3c
from sitemapsmith.cleaning.labels import clean_changefreq, clean_priority
from sitemapsmith.cleaning.urls import normalise, rejoined, without_signatures
from sitemapsmith.commands.scan.generator import build_dates, find_generator, shallow_clone_dates
from sitemapsmith.commands.scan.record import GeneratorEntry, Record, checksum
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.pages.folder import BuiltFolder, mended
from sitemapsmith.sitemaps.local import Disk, likely_addresses
from sitemapsmith.sitemaps.place import Member
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.walk import HARMLESS, walk

log = logging.getLogger(__name__)

NOWHERE = "https://nowhere.invalid/"  # stands in for the site's address while that is not known
_USUAL_NAME = re.compile(r"(?:.*/)?sitemap(?:[-_]index|-0)?\.xml(?:\.gz)?")
# Our marker, or the start of a flat file of version 1, which has none.
_OURS = re.compile(
    rb"<!-- sitemapsmith |\A<\?xml version='1.0' encoding='UTF-8'\?>\n(?:<\?.*\n)?"
    rb'<urlset xmlns="\S+" xmlns:image="\S+" xmlns:news="\S+" xmlns:video="\S+" xmlns:xhtml='
)
# The folders whose files a generator copies into the site as they are.
_STATIC_FOLDERS = ("static", "public", "assets", "_extra", "*/static", "*/public", "*/_extra")


class _Listed(NamedTuple):
    name: str  # of its file
    url: str  # which starts with "./", or "" for the file's own


@dataclass
class FoundSitemap:
    """A sitemap that we did not write, together with the files that it lists if it is an index."""

    name: str
    files: dict[str, list[RawEntry]] = field(default_factory=dict)  # by name
    errors: list[FileError] = field(default_factory=list)
    base_url: str = ""  # of its folder when it was written, if it lists any of the pages
    pages: dict[str, _Listed] = field(default_factory=dict)  # for each loc that has a file
    media_errors: dict[str, EntryError] = field(default_factory=dict)  # in videos or news, by loc
    is_generated: bool = False  # the build wrote it, and did not just copy it

    @property
    def folder(self) -> str:
        """Its folder in the site: "" or a name that ends in a slash."""
        return self.name[: self.name.rfind("/") + 1]

    @property
    def site_url(self) -> str:
        """Where the whole site was served when it was written."""
        return self.base_url.removesuffix(self.folder)

    @property
    def entries(self) -> list[RawEntry]:
        """Those of all its files."""
        return [entry for entries in self.files.values() for entry in entries]

    def portable(self, url: str) -> str:
        """A normalised URL, which starts with "./" if it is on the site."""
        for base, folder in ((self.base_url, self.folder), (self.site_url, "")):
            if url.startswith(base):
                return f"./{folder}{url.removeprefix(base)}"
        return url


class Survey:
    """What a folder holds: the `names` of its files, others' `sitemaps`, and their `record`."""

    def __init__(self, root: Path, settings: ScanSettings) -> None:
        built = BuiltFolder(root, NOWHERE)
        self.names = list(built.names())
        self._root = root
        self._names = set(self.names)
        self._source_dirs = list(map(Path, settings.source_dir))
        self._dates = DateParser(settings.timezone)
        self.sitemaps = _find_sitemaps(root, self.names, settings.extra_sitemaps)

        is_new_build = any(not sitemap.folder for sitemap in self.sitemaps)
        self.record = record = Record() if is_new_build else Record.load(root, self._names)
        record.generator = find_generator(built, self._source_dirs, record.generator)
        if record.generator is not None:
            record.false_dates |= shallow_clone_dates(self._source_dirs or [root])
        # A site within this one may have been built again since the last scan.
        rebuilt = tuple(sitemap.folder for sitemap in self.sitemaps)
        record.entries = {n: e for n, e in record.entries.items() if not n.startswith(rebuilt)}
        record.hides |= dict.fromkeys(rebuilt, False)
        for sitemap in self.sitemaps:
            self._match_to_files(sitemap)
            if sitemap.base_url:
                self._record(sitemap)

    def _match_to_files(self, sitemap: FoundSitemap) -> None:
        urls = {entry.loc: mended(_url(entry.loc, NOWHERE)) for entry in sitemap.entries}
        urls = {loc: url for loc, url in urls.items() if url and "?" not in url}
        path = self._root / sitemap.folder
        addresses = likely_addresses(
            list(urls.values()), lambda base, url: BuiltFolder(path, base).find_name(url)
        )
        if not addresses:
            return
        sitemap.base_url = addresses[0][0]
        folder = BuiltFolder(path, sitemap.base_url)
        for loc, url in urls.items():
            # Only some hosts serve about.html at about/, so that page keeps its file's own URL.
            exact = folder.find_name(url)
            found = exact or folder.find_name(url.removesuffix("/"))
            if name := found and self._walked_name(sitemap.folder + found):
                sitemap.pages[loc] = _Listed(name, sitemap.portable(url) if exact else "")

    def _record(self, sitemap: FoundSitemap) -> None:
        """Take a sitemap's entries. Only one that the build wrote whole hides the other pages."""
        record, original = self.record, self._original_of(sitemap.name)
        if original:
            log.info("%s is a copy of %s, so it hides and dates no page", sitemap.name, original)
        elif record.generator is not None:
            sitemap.is_generated = True
            record.hides[sitemap.folder] |= not sitemap.errors
            record.base_url = record.base_url if sitemap.folder else sitemap.base_url

        # Each translation is named by all the others.
        portable = cache(lambda reference: sitemap.portable(_url(reference, sitemap.base_url)))
        dates = {} if original else self._true_dates(sitemap)
        cleaner = Cleaner(base_url=sitemap.base_url)
        for raw in sitemap.entries:
            if raw.loc not in sitemap.pages:
                continue
            name, url = sitemap.pages[raw.loc]
            entry = _entry(raw, url, dates.get(raw.loc), self._root / name)
            if error := _media_error(entry, cleaner):
                sitemap.media_errors[raw.loc] = error
                entry = entry._replace(videos=(), news=None)
            record.entries[name] = _merged(entry.with_links(portable), record.entries.get(name))

    def _true_dates(self, sitemap: FoundSitemap) -> dict[str, date]:
        """By loc, the dates that are not a placeholder's, the build's or a shallow clone's."""
        dates = {}
        for entry in sitemap.entries:
            with suppress(EntryError):
                when = self._dates.parse(entry.lastmod)
                if when and when.year > 1970 and entry.loc in sitemap.pages:
                    dates[entry.loc] = when
        false, generator = self.record.false_dates, self.record.generator or ""
        false |= build_dates(generator, list(dates.values()), self._root / sitemap.name)
        return {
            loc: when
            for loc, when in dates.items()
            if when not in false
            # Jekyll dates a file that it copies by its mtime, which is only that of the checkout.
            and moment(when).timestamp()
            != int((self._root / sitemap.pages[loc].name).stat().st_mtime)
        }

    def _original_of(self, name: str) -> Path | None:
        """The file in the sources that the build copied to `name`, if there is one."""
        folders, root = list(self._source_dirs), self._root.resolve()
        if root.name == "_site":  # Jekyll's sources lie around it
            folders.append(root.parent)
        for project in sorted({folder.resolve().parent for folder in (root, *self._source_dirs)}):
            found = (folder for pattern in _STATIC_FOLDERS for folder in project.glob(pattern))
            # A folder with a home page is another build, whose sitemap may well be the same.
            folders += [folder for folder in found if not (folder / "index.html").exists()]
        return next((f / name for f in folders if _is_copy(f / name, root / name)), None)

    def _walked_name(self, name: str) -> str:
        """The name that the folder's walk has for a file, which may be reached by a link, or ""."""
        if name not in self._names:
            file = (self._root / name).resolve()
            name = Path(os.path.relpath(file, self._root.resolve())).as_posix()
        return name if name in self._names else ""


def _find_sitemaps(root: Path, names: Collection[str], extra: Sequence[str]) -> list[FoundSitemap]:
    """Others' sitemaps. An index is read before the files that it may list."""
    found: list[FoundSitemap] = []
    seen: set[str] = set()
    usual = filter(_USUAL_NAME.fullmatch, names)
    for name in sorted(usual, key=lambda name: (name.count("/"), "-0." in name, name)):
        if name not in seen and (sitemap := _read_unless_ours(root, name, extra)):
            found.append(sitemap)
            seen.update(sitemap.files)
    return found


def _read_unless_ours(root: Path, name: str, extra: Sequence[str]) -> FoundSitemap | None:
    def is_served_elsewhere(member: Member) -> bool:
        """Whether a listed file is not in the folder, and our index is to list it too."""
        return bool(member.refusal) and any(member.url == _url(url, member.url) for url in extra)

    sitemap = FoundSitemap(name, {name: []})
    if (root / name).stat().st_size == 0:
        return sitemap
    for file in walk(Disk(root / name), sitemap.errors.append, skip=is_served_elsewhere):
        if _OURS.search(file.reader.head):
            return None
        entries = sitemap.files[Path(file.member.name).relative_to(root).as_posix()] = []
        for batch in () if file.reader.is_index else file.batches:
            entries += batch
    sitemap.errors = [error for error in sitemap.errors if error.code not in HARMLESS]
    return sitemap


def _entry(raw: RawEntry, url: str, lastmod: date | None, file: Path) -> GeneratorEntry:
    """An entry with its links as they are written, and without labels that are not valid."""
    more = raw.extensions
    return GeneratorEntry(
        url=url,
        lastmod=w3c(lastmod) if lastmod else "",
        changefreq=_if_valid(clean_changefreq, raw.changefreq),
        priority=_if_valid(clean_priority, raw.priority),
        images=[image for image in more.get("image", ()) if without_signatures(image) == image],
        alternates={link["hreflang"]: link["href"] for link in more.get("link", ())},
        videos=more.get("video", ()),
        news=more.get("news", [None])[0],
        checksum=checksum(file) if lastmod else None,
    )


def _merged(entry: GeneratorEntry, earlier: GeneratorEntry | None) -> GeneratorEntry:
    """One entry for a page that two files list, such as a sitemap of pages and one of videos."""
    if earlier is None:
        return entry
    filled = {key: value for key, value in entry._asdict().items() if value}
    filled["images"] = [*earlier.images, *entry.images]
    filled["videos"] = [*earlier.videos, *(v for v in entry.videos if v not in earlier.videos)]
    return earlier._replace(**filled)


def _media_error(entry: GeneratorEntry, cleaner: Cleaner) -> EntryError | None:
    """Why an entry's videos or news cannot be published, if they cannot."""
    if entry.videos or entry.news:
        values = {"loc": "./", "videos": entry.videos, "news": entry.news}
        try:
            cleaner.clean(list(map(values.get, FIELDS)))
        except EntryError as error:
            return error
    return None


def _is_copy(one: Path, other: Path) -> bool:
    try:
        return not one.samefile(other) and filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False


def _url(reference: str, base: str) -> str:
    return _if_valid(lambda text: rejoined(normalise(rejoined(text), base)), reference)


def _if_valid(clean: Callable[[str], str], text: str) -> str:
    try:
        return clean(text) if text else ""
    except EntryError:
        return ""
