"""Reads the sitemaps that are in a built folder already, and matches their URLs to its files."""

import filecmp
import logging
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from functools import cache
from pathlib import Path

from sitemapsmith.cleaning.cleaner import Cleaner
from sitemapsmith.cleaning.dates import DateParser, w3c
from sitemapsmith.cleaning.labels import clean_changefreq, clean_priority
from sitemapsmith.cleaning.urls import absolute_url, rejoined, without_signatures
from sitemapsmith.commands.scan.generator import build_times, find_generator, shallow_clone_dates
from sitemapsmith.commands.scan.record import GeneratorEntry, GeneratorSitemap, Record
from sitemapsmith.dating.file_dates import moment
from sitemapsmith.entry import FIELDS
from sitemapsmith.errors import EntryError, FileError
from sitemapsmith.messages import counted, quoted
from sitemapsmith.options.commands import ScanSettings
from sitemapsmith.pages.folder import BuiltFolder, mended
from sitemapsmith.pages.rules import Inclusion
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


@dataclass
class FoundSitemap:
    """A sitemap that we did not write, together with the files that it lists if it is an index."""

    name: str
    folder: str  # "" or a name that ends in a slash
    files: dict[str, list[RawEntry]]  # by name
    is_whole: bool = True  # no part of it was unreadable
    losses: dict[str, str] = field(default_factory=dict)  # by file, what ours would lack of it
    is_generated: bool = False  # the build wrote it, and did not just copy it


class Survey:
    """What a folder holds: the `names` of its files, others' `sitemaps`, and their `entries`."""

    def __init__(self, root: Path, settings: ScanSettings) -> None:
        self._root = root
        self._settings = settings
        self._source_dirs = list(map(Path, settings.source_dir))
        built = BuiltFolder(root, NOWHERE)
        self.names = dict.fromkeys(built.names())
        self.record = record = Record.load(root, self.names)
        record.generator = find_generator(built, self._source_dirs, record.generator)
        if record.generator is not None:
            record.false_dates |= shallow_clone_dates(self._source_dirs or [root])

        self.sitemaps: list[FoundSitemap] = []
        usual = filter(_USUAL_NAME.fullmatch, self.names)
        # An index is read before the files that it may list.
        for name in sorted(usual, key=lambda name: (name.count("/"), "-0." in name, name)):
            is_listed = any(name in sitemap.files for sitemap in self.sitemaps)
            if not is_listed and (sitemap := self._read_unless_ours(name)):
                self.sitemaps.append(sitemap)
        fresh = {sitemap.name: self._match_to_files(sitemap) for sitemap in self.sitemaps}
        # A build writes all the sitemaps of its folder again, while a person may write only one.
        rebuilt = {sitemap.folder for sitemap in self.sitemaps if sitemap.is_generated}
        kept = {name: said for name, said in record.sitemaps.items() if said.folder not in rebuilt}
        record.sitemaps = dict(sorted((kept | fresh).items()))

        self.entries: dict[str, GeneratorEntry] = {}
        for said in record.sitemaps.values():
            for name, entry in said.entries.items():
                self.entries[name] = entry.after(self.entries.get(name))

    def omits(self, name: str) -> bool:
        """Whether the generator left a page out. The nearest folder with a sitemap decides."""
        above = (s for s in self.record.sitemaps.values() if name.startswith(s.folder))
        _, hides = max(((said.folder, said.hides) for said in above), default=("", False))
        return hides and name not in self.entries

    def _read_unless_ours(self, name: str) -> FoundSitemap | None:
        def is_served_elsewhere(member: Member) -> bool:
            """Whether a listed file is not in the folder, and our index is to list it too."""
            extra = (_url(url, member.url) for url in self._settings.extra_sitemaps)
            return bool(member.refusal) and member.url in extra

        def note(error: FileError) -> None:
            if error.code not in HARMLESS and sitemap.is_whole:
                sitemap.is_whole = False
                sitemap.losses[name] = (
                    f"cannot be read whole ({error}); correct it, name what it lists in "
                    "`extra_sitemaps`, or pass `force` to replace it"
                )

        path, folder = self._root / name, name[: name.rfind("/") + 1]
        sitemap = FoundSitemap(name, folder, {name: []})
        for file in walk(Disk(path), note, skip=is_served_elsewhere) if path.stat().st_size else ():
            if _OURS.search(file.reader.head):
                return None
            entries = sitemap.files[Path(file.member.name).relative_to(self._root).as_posix()] = []
            for batch in () if file.reader.is_index else file.batches:
                entries += batch
        return sitemap

    def _match_to_files(self, sitemap: FoundSitemap) -> GeneratorSitemap:
        """Take the entries that have a file, and note the loss of all else."""
        listed = [raw for entries in sitemap.files.values() for raw in entries]
        base_url, pages = self._locate(listed, sitemap.folder)
        site_url = base_url.removesuffix(sitemap.folder)
        original = self._original_of(sitemap.name)
        if original:
            log.info("%s is a copy of %s, so it hides and dates no page", sitemap.name, original)
        sitemap.is_generated = bool(pages) and not original and self.record.generator is not None
        if sitemap.is_generated and not sitemap.folder:
            self.record.base_url = base_url

        @cache  # each translation is named by all the others
        def portable(reference: str) -> str:
            url = _url(reference, base_url)
            for base, folder in ((base_url, sitemap.folder), (site_url, "")):
                if url.startswith(base):
                    return f"./{folder}{url.removeprefix(base)}"
            return url

        dates = {} if original else self._true_dates(listed, pages)
        excludes = Inclusion(site_url, self._settings.exclude).excludes
        entries: dict[str, GeneratorEntry] = {}
        for file, raws in sitemap.files.items():
            for raw in (raw for raw in raws if raw.loc in pages):
                name, url = pages[raw.loc]
                entry = _entry(raw, url, dates.get(raw.loc))
                self.record.checksums.pop(name, None)
                if error := _media_error(entry, base_url):
                    loss = f"has a bad entry ({error}); correct it, or pass `force` to drop that"
                    sitemap.losses[file], entry = loss, entry._replace(videos=(), news=None)
                entries[name] = entry.with_links(portable).after(entries.get(name))
            if lost := [raw.loc for raw in raws if not (raw.loc in pages or excludes(raw.loc))]:
                sitemap.losses[file] = (
                    f"lists {counted(len(lost), 'URL')} with no file here, such as "
                    f"{quoted(lost[0])}; if a server makes those pages, name that file in "
                    "`extra_sitemaps`, and if not, `exclude` them or pass `force`"
                )
        hides = sitemap.is_generated and sitemap.is_whole
        return GeneratorSitemap(sitemap.folder, hides, entries)

    def _locate(
        self, listed: Iterable[RawEntry], folder: str
    ) -> tuple[str, dict[str, tuple[str, str]]]:
        """The address that a folder's sitemap was written for, and by loc each file and its URL."""
        urls = {raw.loc: mended(_url(raw.loc, NOWHERE)) for raw in listed}
        urls = {loc: url for loc, url in urls.items() if url and "?" not in url}
        path = self._root / folder
        addresses = likely_addresses(
            list(urls.values()), lambda base, url: BuiltFolder(path, base).find_name(url)
        )
        built = BuiltFolder(path, addresses[0][0] if addresses else NOWHERE)
        pages = {}
        for loc, url in urls.items():
            # Only some hosts serve about.html at about/, so that page keeps its file's own URL.
            exact = built.find_name(url)
            name = folder + (exact or built.find_name(url.removesuffix("/")))
            if name != folder and name not in self.names:  # it may be reached by a link
                real = os.path.relpath((self._root / name).resolve(), self._root.resolve())
                name = Path(real).as_posix()
            if name in self.names:
                pages[loc] = name, exact and f"./{folder}{url.removeprefix(built.base_url)}"
        return built.base_url, pages

    def _true_dates(
        self, listed: Iterable[RawEntry], pages: Mapping[str, tuple[str, str]]
    ) -> dict[str, date]:
        """By loc, the dates that are not a placeholder's, the build's or a shallow clone's."""
        parser, record = DateParser(self._settings.timezone), self.record
        dates: dict[str, date | None] = dict.fromkeys(pages)
        for raw in listed:
            with suppress(EntryError):
                if raw.loc in pages and (when := parser.parse(raw.lastmod)) and when.year > 1970:
                    dates[raw.loc] = when
        checkout = [*self._source_dirs, self._root][0]
        false = record.false_dates | build_times(dates.values(), record.generator or "", checkout)
        return {
            loc: when
            for loc, when in dates.items()
            if when and when not in false
            # Jekyll dates a file that it copies by its mtime, which is only that of the checkout.
            if moment(when).timestamp() != int((self._root / pages[loc][0]).stat().st_mtime)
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
        for file in (folder / name for folder in folders):
            with suppress(OSError):
                if not file.samefile(root / name) and filecmp.cmp(file, root / name, shallow=False):
                    return file
        return None


def _entry(raw: RawEntry, url: str, lastmod: date | None) -> GeneratorEntry:
    """An entry with its links as they are written, and without labels that are not valid."""
    more = raw.extensions
    return GeneratorEntry(
        url=url,
        lastmod=w3c(lastmod) if lastmod else "",
        changefreq=_if_valid(clean_changefreq, raw.changefreq),
        priority=_if_valid(clean_priority, raw.priority),
        images=[image for image in more.get("image", ()) if without_signatures(image) == image],
        alternates=dict(more.get("link", ())),
        videos=more.get("video", ()),
        news=more.get("news", [None])[0],
    )


def _media_error(entry: GeneratorEntry, base_url: str) -> EntryError | None:
    """Why an entry's videos or news cannot be published, if they cannot."""
    if entry.videos or entry.news:
        values = {"loc": "./", "videos": entry.videos, "news": entry.news}
        try:
            Cleaner(base_url=base_url).clean(list(map(values.get, FIELDS)))
        except EntryError as error:
            return error
    return None


def _url(reference: str, base: str) -> str:
    return reference and rejoined(absolute_url(rejoined(reference), base))


def _if_valid(clean: Callable[[str], str], text: str) -> str:
    try:
        return clean(text)
    except EntryError:
        return ""
