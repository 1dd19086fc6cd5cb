"""Finds and reads the sitemaps that are in a built folder already."""

import filecmp
import glob
import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from sitemapsmith.errors import FileError
from sitemapsmith.sitemaps.local import Disk
from sitemapsmith.sitemaps.raw_entries import RawEntry
from sitemapsmith.sitemaps.walk import HARMLESS, walk

log = logging.getLogger(__name__)

_USUAL_NAME = re.compile(r"(?:.*/)?sitemap(?:[-_]index)?\.xml(?:\.gz)?")
# Our marker, or the start of a flat file, which has none.
_OURS = re.compile(
    rb"<!-- sitemapsmith |\A<\?xml version='1.0' encoding='UTF-8'\?>\n(?:<\?.*\n)?"
    rb'<urlset xmlns="\S+" xmlns:image="\S+" xmlns:news="\S+" xmlns:video="\S+" xmlns:xhtml='
)


@dataclass
class FoundSitemap:
    """A sitemap with a usual name, together with the files that it lists if it is an index."""

    name: str
    files: dict[Path, list[RawEntry]] = field(default_factory=dict)
    is_ours: bool = False
    is_whole: bool = True
    irreplaceable: list[Path] = field(default_factory=list)  # files that say what ours cannot

    @property
    def folder(self) -> str:
        """Its folder in the site: "" or a name that ends in a slash."""
        return self.name[: self.name.rfind("/") + 1]

    @property
    def written(self) -> float:
        """The mtime of its newest file."""
        return max(file.stat().st_mtime for file in self.files)


def find_sitemaps(root: Path, names: Iterable[str]) -> list[FoundSitemap]:
    """The sitemaps. Top ones come first, so that a language's file is met through its index."""
    found: list[FoundSitemap] = []
    seen: set[Path] = set()
    usual = filter(_USUAL_NAME.fullmatch, names)
    for name in sorted(usual, key=lambda name: (name.count("/"), name)):
        if root / name not in seen:
            found.append(_read(root, name))
            seen.update(found[-1].files)
    return found


def original_of(root: Path, name: str, source_dirs: Sequence[Path]) -> Path | None:
    """The hand-kept file that a build copied to `name`, if it is near the top of the project."""
    built = root / name
    projects = sorted({folder.resolve().parent for folder in (root, *source_dirs)})
    folders = [*source_dirs, *projects]
    for project, depth in product(projects, ("*/", "*/*/")):
        for found in glob.glob(depth + glob.escape(name), root_dir=project):  # noqa: PTH207
            folder = project / found.removesuffix(name)
            if not (folder / "index.html").exists():  # or else it is another build
                folders.append(folder)
    for folder in folders:
        if _is_copy(folder / name, built):
            is_backup = int((folder / name).stat().st_mtime) > built.stat().st_mtime
            if not is_backup or folder.name == "static" or folder in source_dirs:
                return folder / name
    return None


def _read(root: Path, name: str) -> FoundSitemap:
    sitemap = FoundSitemap(name)

    def report(error: FileError) -> None:
        if error.code not in HARMLESS:
            sitemap.is_whole = False
            fix = "; to keep it in the index, pass `extra_sitemaps`"
            log.warning("%s%s", error, fix if error.code == "shard-outside" else "")

    for file in walk(Disk(root / name), report):
        entries = sitemap.files[Path(file.member.name)] = []
        if _OURS.search(file.reader.head):
            sitemap.is_ours = True
            break
        for batch in () if file.reader.is_index else file.batches:
            for entry in batch:
                entry.element = None  # which would keep its whole tree in memory
            entries += batch
    return sitemap


def _is_copy(one: Path, other: Path) -> bool:
    try:
        return not one.samefile(other) and filecmp.cmp(one, other, shallow=False)
    except OSError:
        return False
