"""Sphinx's output folder, in which an incremental build leaves the pages of deleted documents."""

from collections.abc import Collection, Iterator
from pathlib import Path

from sphinx.builders.html import StandaloneHTMLBuilder

from sitemapsmith.pages.folder import BuiltFolder, is_html

_IN_EVERY_PAGE = b"_static/documentation_options.js"


class OutputFolder(BuiltFolder):
    """The folder as a clean build would leave it. `current` are the names of the build's pages."""

    def __init__(
        self, builder: StandaloneHTMLBuilder, base_url: str, current: Collection[str]
    ) -> None:
        super().__init__(Path(builder.outdir), base_url)
        self.page_files = {name: Path(builder.get_outfilename(name)) for name in current}
        self.copied_from = _copies(builder)

    def names(self) -> Iterator[str]:
        """Every file, but for pages that only an earlier build made."""
        current = set(self.page_files.values())
        for name in super().names():
            file = self.path / name
            is_known = file in current or name in self.copied_from or not is_html(name)
            if is_known or _IN_EVERY_PAGE not in file.read_bytes():
                yield name


def _copies(builder: StandaloneHTMLBuilder) -> dict[str, Path]:
    """The source of each file that Sphinx only copies, by its name in the output."""
    downloads = builder.env.dlfiles.items()
    copies = {f"_downloads/{copy}": Path(builder.srcdir, file) for file, (_, copy) in downloads}
    config = builder.config
    for prefix, paths in (("", config.html_extra_path), ("_static/", config.html_static_path)):
        for top in (Path(builder.confdir, path) for path in paths):
            if top.is_file():
                copies[prefix + top.name] = top
            else:
                copies.update((prefix + f.relative_to(top).as_posix(), f) for f in top.rglob("*"))
    return copies
