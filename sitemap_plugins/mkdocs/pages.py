"""MkDocs' files as the core's pages, with what other plugins know about them."""

import glob
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page as MkDocsPage
from mkdocs.utils.yaml import RelativeDirPlaceholder
from pathspec import GitIgnoreSpec

from sitemapsmith.cleaning.urls import normalise
from sitemapsmith.dating.includes import PAGE_FOLDER, Markup
from sitemapsmith.pages.page import Page, View
from sitemapsmith.pages.translations import relate_translations
from sitemapsmith.site.build import Site

log = logging.getLogger("mkdocs.plugins.sitemapsmith")


class Collector:
    """Gathers the files of a build and of those nested in it."""

    def __init__(self) -> None:
        self._files: list[File] = []
        self._shown: dict[str, list[File]] = defaultdict(list)  # by the listing's output path
        self._markdown: dict[File, str] = {}

    def take_markdown(self, page: MkDocsPage, markdown: str) -> None:
        """Take a page's text, before any plugin changes it."""
        self._markdown[page.file] = markdown

    def take_files(self, files: Files, config: MkDocsConfig) -> None:
        """Take one build's files."""
        for file in sorted(files, key=File.is_documentation_page):  # the order they are written in
            if file.inclusion.is_included():
                self._files.append(file)
                if file.page and file.page.content is None:
                    self._catch_up(file.page, files, config)
            elif file.is_documentation_page():
                log.debug("sitemapsmith: %s: left out (it is a draft or excluded)", file.src_uri)
        for name, plugin in config.plugins.items():
            if name.startswith("material/tags"):
                for listing in getattr(plugin, "listings", None) or ():
                    self._shown[listing.page.file.abs_dest_path] += _tagged(listing)

    def take_posts(self, page: MkDocsPage, excerpts: Any) -> None:
        """Take the posts on one page of Material's blog."""
        if hasattr(page, "posts"):
            self._shown[page.file.abs_dest_path] += (excerpt.post.file for excerpt in excerpts)

    def add_to(self, site: Site, config: MkDocsConfig) -> None:
        """Hand every file to the core."""
        markup = _markup_of(config)
        site.follow(markup)
        # Of two files with one output path, the later has overwritten the other.
        files = {file.abs_dest_path: file for file in self._files}
        # Making all the pages before any is read is faster than taking turns.
        pages = {
            path: self._page(file, file.page, site, config)
            for path, file in files.items()
            if file.page
        }
        self._fill_listings(pages, files)
        for path, file in files.items():
            if file.page:
                # The final text has the directives that hooks add, but include-markdown and
                # macros have replaced theirs by then.
                final = file.page.markdown or ""
                written = self._markdown.get(file, final)
                is_expanded = markup.include_markdown or markup.jinja
                site.add(
                    pages[path], written, written if is_expanded else final, file.page.content or ""
                )
            elif site.settings.include:  # which alone can list a static file
                site.add_static(_bare_page(file, site))
        _relate_languages(pages, files, config)

    def _page(self, file: File, built: MkDocsPage, site: Site, config: MkDocsConfig) -> Page:
        page = _bare_page(file, site)
        if built.canonical_url and built.canonical_url != page.url:
            page.url = normalise(built.canonical_url)
        page.meta = built.meta
        literate_nav = config.plugins.get("literate-nav")
        if literate_nav and Path(file.src_uri).name == literate_nav.config["nav_file"]:
            page.left_out = "it only holds the navigation"
        language = getattr(file, "locale", None)  # which static-i18n sets
        page.is_untranslated = language != getattr(file, "locale_alternate_of", None)
        page.views = _own_template(built, config)
        if getattr(built, "posts", None) == []:  # a blog with no posts yet
            lines = self._markdown.get(file, built.markdown or "").splitlines()
            page.is_listing = all(line.startswith("#") for line in lines if line.strip())
        return page

    def _fill_listings(self, pages: Mapping[str, Page], files: Mapping[str, File]) -> None:
        for path in self._shown.keys() & pages.keys():
            shown = (pages.get(file.abs_dest_path) for file in self._shown[path])
            pages[path].shows = list(filter(None, shown))
            parts = getattr(files[path].page, "pages", ())  # of a view in Material's blog
            for before, part in pairwise(each.file.abs_dest_path for each in parts):
                if part == path:
                    pages[path].previous = pages.get(before)

    def _catch_up(self, page: MkDocsPage, files: Files, config: MkDocsConfig) -> None:
        """Learn what a full build would have about a page that `--dirty` skipped."""
        page.read_source(config)
        if meta := config.plugins.get("material/meta"):
            meta.on_page_markdown(page.markdown or "", page=page, config=config, files=files)
        self._shown[page.file.abs_dest_path] += (post.file for post in getattr(page, "posts", ()))


def _bare_page(file: File, site: Site) -> Page:
    """A page with only its URL and its files, which is all that a static file has."""
    page = Page(site.folder.url(file.dest_uri), name=file.src_uri, file=Path(file.abs_dest_path))
    if file.abs_src_path and not file.generated_by:
        page.source = Path(file.abs_src_path)
    return page


def _relate_languages(
    pages: Mapping[str, Page], files: Mapping[str, File], config: MkDocsConfig
) -> None:
    """Link the versions that static-i18n has built of each page."""
    translations: dict[str, dict[str, Page]] = defaultdict(dict)
    for path, page in pages.items():
        file = files[path]
        is_original = not (page.left_out or page.is_untranslated)
        if is_original and hasattr(file, "locale") and hasattr(file, "norm_src_uri"):
            translations[file.norm_src_uri][file.locale] = page
    default_language = getattr(config.plugins.get("i18n"), "default_language", "")
    for versions in translations.values():
        relate_translations(versions, default_language)


def _tagged(trees: Iterable[Any]) -> Iterator[File]:
    for tree in trees:
        yield from (each.item.file for each in tree.mappings if hasattr(each.item, "file"))
        yield from _tagged(tree)


def _own_template(page: MkDocsPage, config: MkDocsConfig) -> list[View]:
    """The file in `custom_dir` that a page names, unless all pages or all posts share it."""
    name, folder = str(page.meta.get("template", "main.html")), config.theme.custom_dir
    if name in ("main.html", "blog.html", "blog-post.html") or not folder:
        return []
    return [View(Path(folder, name))] if Path(folder, name).is_file() else []


def _markup_of(config: MkDocsConfig) -> Markup:
    """The forms of directive in a site's pages, and where their paths start."""
    names = (name for name in config.markdown_extensions if isinstance(name, str))
    extensions = {name: _with_fixed_paths(config, name) for name in names}
    markup = Markup.of_markdown(extensions, Path.cwd())
    plugins: dict[str, Any] = {n: getattr(p, "config", None) for n, p in config.plugins.items()}
    docs = Path(config.docs_dir)

    if (settings := plugins.get("include-markdown")) is not None:
        renamed = settings.get("directives") or {}
        markup = replace(
            markup,
            include_markdown=[docs],
            include_tags=(settings["opening_tag"], settings["closing_tag"]),
            include_names=[renamed.get(name, name) for name in markup.include_names],
        )
    if (settings := plugins.get("macros", plugins.get("markdownextradata"))) is not None:
        markup = replace(
            markup,
            jinja=[Path(settings.get("include_dir") or docs).absolute()],
            settings=[Path(config.config_file_path or "").absolute()],  # `extra` has variables
            jinja_tags=(
                settings.get("j2_block_start_string") or "{%",
                settings.get("j2_block_end_string") or "%}",
            ),
        )
        if not settings.get("render_by_default", True):
            forced = GitIgnoreSpec.from_lines(settings.get("force_render_paths", "").splitlines())
            markup = replace(markup, is_template=forced.match_file)
    if (settings := plugins.get("mkdocstrings")) is not None:
        project = Path(config.config_file_path or "").absolute().parent
        handler = settings["handlers"].get("python") or {}
        patterns = handler.get("paths") or ["."]
        paths = (path for p in patterns for path in glob.glob(p, root_dir=project))  # noqa: PTH207
        markup = replace(markup, python=[(project / path).resolve() for path in paths] or [project])
    return markup


def _with_fixed_paths(config: MkDocsConfig, extension: str) -> Mapping[str, Any]:
    """An extension's settings. A bare `!relative` has a value only while a page is rendered."""
    base = config.mdx_configs.get(extension, {}).get("base_path", ".")
    paths = base if isinstance(base, list | tuple) else [base]
    fixed = [PAGE_FOLDER if isinstance(path, RelativeDirPlaceholder) else path for path in paths]
    return {"base_path": fixed}
