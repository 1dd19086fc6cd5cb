"""What `scan` learns of a folder before it reads the pages, and before it knows their address."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.commands.scan.address import NOWHERE
from sitemapsmith.commands.scan.evidence import Evidence
from sitemapsmith.commands.scan.generator import Generator, find_generator
from sitemapsmith.commands.scan.sitemap_files import FoundSitemap
from sitemapsmith.commands.scan.sitemaps import GeneratorSitemaps
from sitemapsmith.options.scan import ScanSettings
from sitemapsmith.pages.folder import BuiltFolder


class Survey(NamedTuple):
    """A folder's files, the generator that wrote them if one did, and that one's sitemaps."""

    names: Sequence[str]
    generator: Generator | None
    sitemaps: Sequence[FoundSitemap]
    evidence: Evidence


def survey_folder(path: Path, settings: ScanSettings) -> Survey:
    """Look through a folder. Nothing in it changes."""
    built, source_dirs = BuiltFolder(path, NOWHERE), list(map(Path, settings.source_dir))
    names = list(built.names())
    generator = find_generator(built, source_dirs)
    if generator is None:
        return Survey(names, None, (), Evidence())
    sitemaps = GeneratorSitemaps(path, names, generator, settings)
    return Survey(names, generator, sitemaps.trusted, sitemaps.evidence)
