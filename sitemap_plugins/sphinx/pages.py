"""What Sphinx built, as the core's pages.

Documents come from the environment, which knows them all even if this build rewrote only some,
or wrote them in other processes. It also records the files and objects that each shows.
"""

import json
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sphinx.addnodes import compact_paragraph, toctree
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.environment import BuildEnvironment
from sphinx.util.i18n import CatalogRepository, docname_to_domain

from sitemap_plugins.sphinx.config import SitemapConfig
from sitemapsmith.cleaning.urls import absolute_url, path_reference
from sitemapsmith.dating.git import ignored
from sitemapsmith.dating.includes import Markup
from sitemapsmith.dating.views import Prose, headings
from sitemapsmith.pages.folder import BuiltFolder, is_html
from sitemapsmith.pages.page import Cut, Page, View
from sitemapsmith.site.build import Site

_AIDS = ("search.html", "genindex", "domainindex.html", "opensearch.xml")  # by their templates
_DEEPEST_HEADING = 6
_VIEWCODE = "_modules/"
_STUB_SETTINGS = ("autosummary_generate", "apidoc_modules")
_FIELD_WITH_TODAY = re.compile(r"(?m)^:([^:\n]+):.*\|today\|")
_IN_EVERY_PAGE = b"_static/documentation_options.js"


class OutputFolder(BuiltFolder):
    """The folder as a clean build would leave it, whose pages have the names in `current`."""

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


def documented_objects(env: BuildEnvironment) -> dict[str, set[str]]:
    """The dotted names of the objects that autodoc has described, by document."""
    objects: dict[str, set[str]] = vars(env).setdefault("sitemapsmith_objects", {})
    return objects


class Collector:
    """The pages of a finished build. `templated` has the template of each that is no document."""

    def __init__(
        self, builder: StandaloneHTMLBuilder, config: SitemapConfig, templated: Mapping[str, str]
    ) -> None:
        self._builder = builder
        self._env = builder.env
        self._config = config
        self._templated = {**_viewcode_pages(self._env), **templated}
        self._documents = sorted(self._env.found_docs - self._templated.keys())
        self.folder = OutputFolder(builder, config.base_url, [*self._documents, *self._templated])
        settings = builder.config
        catalogues = CatalogRepository(
            builder.srcdir, settings.locale_dirs, settings.language, settings.source_encoding
        ).catalogs
        self._catalogues = {each.domain: Path(each.po_path) for each in catalogues}

    def generated_files(self) -> set[Path]:
        """The sources that a build wrote, whose times therefore date nothing."""
        files = ignored(Path(self._env.doc2path(name)) for name in self._documents)
        if any(name in self._builder.config for name in _STUB_SETTINGS):
            # A stub has the name of the object that it describes.
            objects = self._env.domaindata["py"]["objects"]
            stubs = (o.docname for name, o in objects.items() if Path(o.docname).name == name)
            files.update(Path(self._env.doc2path(name)) for name in stubs)
        return files

    def add_to(self, site: Site) -> None:
        """Hand every page to the core."""
        site.follow(Markup(rst=[Path(self._env.srcdir)]))
        pages = {name: self._page(name) for name in [*self._documents, *sorted(self._templated)]}
        for name, page in pages.items():
            if name not in self._templated:
                page.name = Path(self._env.doc2path(name, False)).as_posix()
                page.source = Path(self._env.doc2path(name))
                page.views = self._views(name)
                page.meta = _front_matter(self._env.metadata.get(name, {}), page.source)
                site.add(page)
            elif self._templated[name].startswith(_AIDS) or name.startswith(_VIEWCODE):
                site.add_static(page)
            else:
                page.source = self._own_template(name)
                site.add(page)
            if page.canonical != page.url and page.canonical == self._stock_canonical(name):
                page.canonical = None  # or the page would pass for a duplicate of itself
        for name in self._documents:
            contents = dict.fromkeys(self._contents(name, pages, _DEEPEST_HEADING))
            pages[name].views = [*pages[name].views, *contents]
        if site.settings.include:
            files = set(self.folder.page_files.values())
            for page in map(self.folder.page, self.folder.names()):
                if page.file not in files:
                    page.source = self.folder.copied_from.get(page.name)
                    site.add_static(page)

    @cached_property
    def _packages(self) -> Any:
        from sitemapsmith.dating.api import Packages  # griffe is slow to load

        return Packages()

    def _page(self, name: str) -> Page:
        file = self.folder.page_files[name]
        link = self._builder.get_target_uri(name)
        if self._builder.name == "html":  # dirhtml does not encode its links
            link = unquote(link)
        path = path_reference(link)
        page = Page(self._config.base_url + path, file=file, fixed_alternates=True)
        page.name = file.relative_to(self.folder.path).as_posix()
        page.alternates = {code: base + path for code, base in self._config.translations.items()}
        # sphinx-sitemap's links ignore html_link_suffix.
        if self._config.excludes(link) or self._config.excludes(page.name):
            page.left_out = "sitemap_excludes matches it"
        return page

    def _views(self, name: str) -> list[View]:
        """What a document depends on. The core narrows an included file to the part shown."""
        recorded = sorted(map(str, self._env.dependencies.get(name, ())))
        files = [Path(os.path.normpath(Path(self._env.srcdir, file))) for file in recorded]
        objects = documented_objects(self._env).get(name)
        views = self._packages.views(sorted(objects)) if objects else []
        # Sphinx records a translation only in compiled form, and not on its first build.
        skipped = (".mo", ".py") if views else (".mo",)
        files = [file for file in files if file.suffix not in skipped]
        domain = docname_to_domain(name, self._env.config.gettext_compact)
        if domain in self._catalogues:
            files.append(self._catalogues[domain])
        return views + [View(file) for file in files if file.is_file()]

    def _contents(self, name: str, pages: Mapping[str, Page], most: int) -> Iterator[View]:
        """The headings of other documents that a document's tables of contents show."""
        for tree in self._env.tocs[name].findall(toctree) if most > 0 else ():
            if tree.get("hidden", True):  # the tree that autosummary adds lacks this option
                continue
            depth = min(tree["maxdepth"], most) if tree["maxdepth"] > 0 else most
            for child in filter(pages.get, tree["includefiles"]):
                levels = 1 if tree["titlesonly"] else depth
                for view in pages[child].views:
                    if isinstance(view, Prose) and levels:
                        yield (shown := View(view.file, Cut(headings, (levels, view.cut))))
                        # What a document includes comes below its own title, if it has one.
                        levels -= bool(view.is_page and shown.read())
                if not tree["titlesonly"]:
                    yield from self._object_names(child, pages[child].views, depth)
                yield from self._contents(child, pages, depth - 1)

    def _object_names(self, name: str, views: Iterable[View], depth: int) -> list[View]:
        """A document's objects, as far as a table of contents of this `depth` lists them."""
        entries = self._env.tocs[name].findall(compact_paragraph)
        objects = (entry for entry in entries if entry.get("skip_section_number"))
        levels = depth - min(map(_headings_above, objects), default=depth)
        if levels <= 0 or not documented_objects(self._env).get(name):
            return []
        from sitemapsmith.dating.api import Objects

        return [replace(v, listed_levels=levels) for v in views if isinstance(v, Objects)]

    def _own_template(self, name: str) -> Path | None:
        """The project's file for a page of `html_additional_pages`."""
        config = self._builder.config
        if name not in config.html_additional_pages:
            return None
        folders = (Path(self._builder.confdir, folder) for folder in config.templates_path)
        return next(filter(Path.is_file, (f / self._templated[name] for f in folders)), None)

    def _stock_canonical(self, name: str) -> str:
        """The canonical URL that Sphinx gives a page, which knows nothing of a URL scheme."""
        link = posixpath.join(self._builder.config.html_baseurl, self._builder.get_target_uri(name))
        return absolute_url(link, self._config.base_url)


def _headings_above(entry: compact_paragraph) -> int:
    """How many other entries of a table of contents an entry is nested in."""
    count, node = 0, entry.parent  # which is its own item of a list
    while (node := node.parent) is not None:
        count += node.tagname == "list_item"
    return count


def _viewcode_pages(env: BuildEnvironment) -> dict[str, str]:
    """Their templates by their names. An incremental build skips those of unchanged modules."""
    modules = getattr(env, "_viewcode_modules", {})
    return {_VIEWCODE + name.replace(".", "/"): "page.html" for name in modules if modules[name]}


def _front_matter(metadata: Mapping[str, object], source: Path) -> dict[str, object]:
    """A document's metadata, in which MyST has turned lists and mappings into JSON."""
    meta = dict(metadata)
    for key, value in metadata.items():
        if isinstance(value, str) and value.startswith(("{", "[")):
            with suppress(ValueError):
                meta[key] = json.loads(value)
    if meta:  # |today| is the day of the build
        text = source.read_text("utf-8-sig", "replace")
        made_up = {key.lower() for key in _FIELD_WITH_TODAY.findall(text)}
        meta = {key: value for key, value in meta.items() if key.lower() not in made_up}
    return meta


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
