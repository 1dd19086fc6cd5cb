"""What Pelican wrote, as the core's pages."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

from sitemap_plugins.pelican.config import SitemapConfig
from sitemap_plugins.pelican.templates import Templates
from sitemap_plugins.pelican.written import Written, describe
from sitemapsmith.cleaning.urls import folder_url, normalise
from sitemapsmith.dating.sources import Markup
from sitemapsmith.errors import EntryError
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.translations import relate_translations
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.site.build import Site


class _Subsite(NamedTuple):
    """The main site, or one of i18n_subsites."""

    folder: BuiltFolder
    templates: Templates
    static_generator: Any  # whose files {attach} links may yet move


class Collector:
    """Gathers the files of a run and of its subsites."""

    def __init__(self, site: Site, config: SitemapConfig, settings: Mapping[str, Any]) -> None:
        self.site = site
        self.without_file: list[Page] = []  # listed at a URL that needs the host to rewrite it
        self._config = config
        self._language = settings["DEFAULT_LANG"].lower()
        self._subsites: dict[str, _Subsite] = {}  # by output path
        self._written: dict[Path, Written] = {}
        # A listing stays here even if a page overwrote its file, as its later pages follow it.
        self._listings: dict[Path | None, Written] = {}
        site.follow(_markup(settings))

    def take_static_files(self, generator: Any) -> None:
        """Take a site's static files. This comes before any of its pages."""
        base_url = folder_url(generator.settings["SITEURL"], "SITEURL")
        folder = BuiltFolder(Path(generator.output_path), base_url)
        subsite = _Subsite(folder, Templates(generator), generator)
        self._subsites[generator.settings["OUTPUT_PATH"]] = subsite

    def take_written_file(self, path: Path, context: Mapping[str, Any]) -> None:
        """Take a file that was rendered from a template."""
        main = next(iter(self._subsites.values()))
        folder, templates, _ = self._subsites.get(context["OUTPUT_PATH"], main)
        page = folder.page(PurePath(os.path.relpath(path, folder.path)).as_posix())
        written = describe(page, folder, context, templates)
        if written.shows:
            self._listings[page.file] = written
        if not (path in self._written and self._written[path].overrides):
            self._written[path] = written

    def publish(self) -> WriteResult:
        """Hand every file to the core, now that other plugins have edited them."""
        unserved = set()
        for written in self._written.values():
            is_served = _settle_url(written)
            if not is_served:
                unserved.add(written.page)
        originals: dict[str, Page] = {}  # by source: a subsite repeats what has no translation
        translations: dict[str, dict[str, Page]] = defaultdict(dict)
        contents = (written for written in self._written.values() if written.content)
        for written in sorted(contents, key=self._native_first):
            page, content = written.page, written.content
            if originals.setdefault(content.source_path, page) is not page:
                page.left_out = page.left_out or "it is an untranslated copy"
            elif not page.left_out:
                first = min(each.source_path for each in (content, *content.translations))
                translations[first][content.lang] = page

        for written in self._listings.values():
            page, sources = written.page, (article.source_path for article in written.shows)
            page.shows = [originals[source] for source in sources if source in originals]
            if written.previous in self._listings:
                page.previous = self._listings[written.previous].page
        for written in self._written.values():
            self.site.add(self._configured(written.page))
        for versions in translations.values():
            relate_translations(versions, self._language)

        for folder, _, generator in self._subsites.values():
            for file in generator.staticfiles:
                page = folder.page(PurePath(file.save_as).as_posix())
                page.source, page.section = Path(generator.path, file.source_path), "pages"
                self.site.add_static(self._configured(page))
        result = self.site.publish(flat_name=self._config.flat_name)
        self.without_file = [page for page in self.site.listed if page in unserved]
        return result

    def _native_first(self, written: Written) -> tuple[bool, bool]:
        language = written.content.settings["DEFAULT_LANG"].lower()
        return not written.content.in_default_lang, language != self._language

    def _configured(self, page: Page) -> Page:
        page.priority = self._config.priorities[page.section]
        page.changefreq = self._config.changefreqs[page.section]
        urls = [page.url]
        if page.section == "indexes":  # pelican-sitemap knew a listing by its file's name
            urls.append(self.site.folder.url(page.name))
        paths = [url.removeprefix(self.site.folder.base_url) for url in urls]
        if any(map(self._config.excludes, {*paths, *map(unquote, paths)})):
            page.left_out = "an exclude pattern matches it"
        return page


def _settle_url(written: Written) -> bool:
    """Give a page the URL that Pelican links to, and say whether a plain host would serve it.

    The page keeps its file's own URL if the link leads to another file, or leads nowhere and is
    only a default. A link that the user chose may rely on the host to rewrite it.
    """
    page, folder, link = written.page, written.folder, written.link
    if link is None:
        return True
    is_absolute = re.match("(https?:)?//", link)
    try:
        url = normalise(link if is_absolute else f"./{link.lstrip('/')}", folder.base_url)
    except EntryError:
        return True
    served = folder.find(url)
    is_garbled = not is_absolute and re.search("[#?%]", link)  # by a slug such as "c#"
    if served == page.file:
        page.url = re.sub(r"/index(\.html)?$", "/", url) if page.url.endswith("/") else url
    elif served is None and written.link_is_chosen and not is_garbled:
        page.url = url.removesuffix("index.html") if url.endswith("/index.html") else url
        return False
    return True


def _markup(settings: Mapping[str, Any]) -> Markup:
    """The includes that this site's sources can use."""
    markdown = settings["MARKDOWN"]
    extensions: dict[str, Any] = {}
    for extension in markdown.get("extensions", ()):
        if not isinstance(extension, str):  # an instance, which holds its own options
            extensions[type(extension).__module__] = extension.getConfigs()
        else:
            extensions[extension] = None
    extensions.update(markdown.get("extension_configs", {}))
    content = [Path(settings["PATH"])]
    has_jinja = any(name.endswith("jinja2content") for name in settings["PLUGINS"])
    markup = Markup.of_markdown(extensions, Path.cwd())
    return replace(markup, rst=content, jinja=content if has_jinja else ())
