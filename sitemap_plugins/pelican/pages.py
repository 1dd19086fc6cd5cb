"""What Pelican wrote, as the core's pages."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import unquote

from sitemap_plugins.pelican.config import SitemapConfig
from sitemap_plugins.pelican.written import Templates, Written, describe
from sitemapsmith.cleaning.urls import folder_url, normalise
from sitemapsmith.dating.includes import Markup
from sitemapsmith.errors import EntryError
from sitemapsmith.messages import counted
from sitemapsmith.pages.folder import BuiltFolder, mended
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.translations import relate_translations
from sitemapsmith.publishing.result import WriteResult
from sitemapsmith.site.build import Site
from sitemapsmith.site.shown_dates import PLACEHOLDER

log = logging.getLogger("sitemapsmith")  # which the plugin relays


class _Subsite(NamedTuple):
    """The main site, or one of i18n_subsites."""

    folder: BuiltFolder
    templates: Templates
    static_generator: Any  # its files are read last, since an {attach} link may still move one


class Collector:
    """Gathers the files of a run and of its subsites."""

    def __init__(self, site: Site, config: SitemapConfig, settings: Mapping[str, Any]) -> None:
        self.site = site
        self._config = config
        self._language = settings["DEFAULT_LANG"].lower()
        self._subsites: dict[str, _Subsite] = {}  # by output path
        self._written: dict[str, Written] = {}  # by path
        # A listing stays here even if a page overwrote its file, as its later pages follow it.
        self._listings: dict[Path | None, Written] = {}
        site.follow(_markup(settings))

    def take_static_files(self, generator: Any) -> None:
        """Take a site's static files. This comes before any of its pages is rendered."""
        if self._config.site.show_dates:
            generator.context["last_updated"] = PLACEHOLDER
        base_url = folder_url(generator.settings["SITEURL"], "SITEURL")
        folder = BuiltFolder(Path(generator.output_path), base_url)
        subsite = _Subsite(folder, Templates(generator), generator)
        self._subsites[generator.settings["OUTPUT_PATH"]] = subsite

    def take_written_file(self, path: str, context: Mapping[str, Any]) -> None:
        """Take a file that was rendered from a template."""
        main = next(iter(self._subsites.values()))
        folder, templates, _ = self._subsites.get(context["OUTPUT_PATH"], main)
        name = os.path.relpath(path, folder.path).replace(os.sep, "/")
        written = describe(folder.page(name), folder, context, templates)
        if written.shows:
            self._listings[written.page.file] = written
        if not (path in self._written and self._written[path].overrides):
            self._written[path] = written

    def has_static_file(self, path: Path) -> bool:
        """Whether Pelican copies one of the site's static files to this path."""
        return any(page.file == path for page in self._static_pages())

    def publish(self) -> WriteResult:
        """Hand every file to the core, now that other plugins have edited them."""
        dead_links = {written.page: _settle_url(written) for written in self._written.values()}
        originals, translations = self._group_by_source()
        for written in self._listings.values():
            page, sources = written.page, (article.source_path for article in written.shows)
            page.shows = [originals[source] for source in sources if source in originals]
            if written.previous in self._listings:
                page.previous = self._listings[written.previous].page
        for written in self._written.values():
            self.site.add(self._configured(written.page))
        for versions in translations:
            relate_translations(versions, self._language)
        for page in self._static_pages() if self.site.settings.include else ():
            self.site.add_static(self._configured(page))

        result = self.site.publish(flat_name=self._config.flat_name)
        if moved := [page for page in self.site.listed if dead_links.get(page)]:
            log.info(
                "Pelican links to %s with no file, such as %s, so that page is listed as %s; "
                "make the URL and SAVE_AS settings agree or, if your host rewrites the URL, "
                "give it in the page's canonical link",
                counted(len(moved), "URL"),
                dead_links[moved[0]],
                moved[0].url,
            )
        return result

    def _group_by_source(self) -> tuple[dict[str, Page], list[dict[str, Page]]]:
        """The page of each source file, and each set of translations by language.

        A subsite repeats the content that has no translation, and those copies are left out.
        """
        originals: dict[str, Page] = {}
        translations: dict[str, dict[str, Page]] = defaultdict(dict)
        contents = (written for written in self._written.values() if written.content)
        for written in sorted(contents, key=self._native_first):
            page, content = written.page, written.content
            if originals.setdefault(content.source_path, page) is not page:
                page.is_untranslated = True
            elif not page.left_out:
                first = min(each.source_path for each in (content, *content.translations))
                translations[first][content.lang] = page
        return originals, list(translations.values())

    def _static_pages(self) -> Iterator[Page]:
        for folder, _, generator in self._subsites.values():
            for file in generator.staticfiles:
                page = folder.page(PurePath(file.save_as).as_posix())
                page.source, page.section = Path(generator.path, file.source_path), "pages"
                yield page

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


def _settle_url(written: Written) -> str:
    """Give a page the URL that Pelican links to, if that serves its file, or return that dead URL.

    Otherwise the page keeps its file's own URL. Only a canonical link that agrees with Pelican
    shows that the host rewrites a URL with no file.
    """
    page, folder, link = written.page, written.folder, written.link
    if link is None:
        return ""
    is_absolute = re.match("(https?:)?//", link)
    try:
        url = mended(normalise(link if is_absolute else f"./{link.lstrip('/')}", folder.base_url))
    except EntryError:
        return ""
    if not folder.holds(url):  # the page stands for one on another site, and is not listed
        page.url = url
    elif (served := folder.find(url)) == page.file:
        page.url = re.sub(r"/index(\.html)?$", "/", url) if page.url.endswith("/") else url
    elif served is None:
        if folder.read(folder.page(page.name)).canonical != url:
            return url
        page.url = url
    return ""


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
