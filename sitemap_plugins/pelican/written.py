"""Tells from a template's context what kind of page Pelican wrote, and at which URL."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path, PurePath
from typing import Any

from jinja2 import TemplateError, TemplateNotFound
from jinja2.meta import find_referenced_templates
from pelican.contents import Content
from pelican.readers import default_metadata
from pelican.urlwrappers import URLWrapper

from sitemapsmith.cleaning.urls import absolute_url, folder_url
from sitemapsmith.pages.folder import BuiltFolder, is_html, mended
from sitemapsmith.pages.page import Page, View

_SHARED_TEMPLATES = ("base", "page", "article")
_NOT_PAGES = (".txt", ".json", ".xml", ".js", ".css", ".csv", ".ics", ".webmanifest")
# The direct templates that are listings, each with what an article needs to appear on it.
_LISTINGS = {
    "index": "title",
    "archives": "title",
    "tags": "tags",
    "categories": "category",
    "authors": "authors",
}


class Subsite:
    """The folder, static files and templates of the main site, or of one of i18n_subsites."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator
        base_url = folder_url(generator.settings["SITEURL"], "SITEURL")
        self.folder = BuiltFolder(Path(generator.output_path), base_url)
        self._references = cache(self._read_references)

    def static_pages(self) -> Iterator[Page]:
        """The files that are only copied. An {attach} link may move one until the build ends."""
        for file in self._generator.staticfiles:
            page = self.folder.page(PurePath(file.save_as).as_posix())
            page.source, page.section = Path(self._generator.path, file.source_path), "pages"
            yield page

    def template(self, name: str) -> Path | None:
        """The file of a template as `Template:` or DIRECT_TEMPLATES names it."""
        suffixes = self._generator.settings["TEMPLATE_EXTENSIONS"]
        return next(filter(None, (self._file(name + suffix) for suffix in suffixes)), None)

    def template_page(self, name: str) -> Path | None:
        """The file of a key of TEMPLATE_PAGES. PATH comes before the theme."""
        in_content = Path(self._generator.path, name)
        return in_content if in_content.is_file() else self._file(name)

    def views(self, template: Path | None) -> list[View]:
        """A template and those that it uses, less the ones that all pages share."""
        return [View(file) for file in self._reached(template) if file not in self._shared]

    @cached_property
    def _shared(self) -> list[Path]:
        return self._reached(*map(self.template, _SHARED_TEMPLATES))

    def _reached(self, *templates: Path | None) -> list[Path]:
        """Templates, and all that they extend, include or import, however indirectly."""
        files = list(filter(None, templates))
        for file in files:  # which grows as it is read
            files += [other for other in self._references(file) if other not in files]
        return files

    def _read_references(self, file: Path) -> list[Path]:
        with suppress(TemplateError, ValueError):  # in a branch that Pelican never rendered
            names = find_referenced_templates(self._generator.env.parse(file.read_text("utf-8")))
            return list(filter(None, map(self._file, filter(None, names))))
        return []

    def _file(self, name: str) -> Path | None:
        with suppress(TemplateNotFound):
            return Path(self._generator.env.loader.get_source(self._generator.env, name)[1])
        return None


class Written:
    """The file at `path`, which was rendered with `context`."""

    def __init__(self, path: str, site: Subsite, context: Mapping[str, Any]) -> None:
        self._site = site
        self._link: object = None  # its URL, unless the user turned links off with False or None
        self.page = site.folder.page(os.path.relpath(path, site.folder.path).replace(os.sep, "/"))
        self.content: Any = None  # the article or page that it is
        self.shows: Sequence[Any] = ()  # the articles that it lists
        self.overrides = False  # it keeps its file from others of the same name
        # An article's context has its category too, so that comes second.
        if isinstance(content := context.get("article") or context.get("page"), Content):
            self._describe_content(content, "article" if "article" in context else "page")
        else:
            self._describe_index(context)

    def settle_url(self) -> str:
        """Give the page the URL that Pelican links to if that serves it, or return that dead URL.

        Otherwise the page keeps its file's own URL. Only a canonical link that agrees with Pelican
        shows that the host rewrites a URL with no file.
        """
        page, folder, link = self.page, self._site.folder, str(self._link)
        if not _is_a_url(self._link) or folder.base_url + link == page.url:
            return ""
        reference = link if re.match("(https?:)?//", link) else f"./{link.lstrip('/')}"
        if not (url := mended(absolute_url(reference, folder.base_url))):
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

    def _describe_content(self, content: Any, kind: str) -> None:
        page, defaults = self.page, default_metadata(content.settings)
        page.section, page.source = f"{kind}s", Path(content.source_path)
        page.meta = _metadata(content, defaults.get("date"))
        self.content, self.overrides = content, hasattr(content, "override_save_as")
        setting = f"{kind.upper()}_URL" if content.in_default_lang else f"{kind.upper()}_LANG_URL"
        if hasattr(content, "override_url") or _is_a_url(content.settings.get(setting)):
            self._link = content.url
        if (name := content.metadata.get("template")) and name != defaults.get("template"):
            page.views = self._site.views(self._site.template(name))

        # A home page is hidden only to keep it out of the menu.
        is_home = content.status == "hidden" and page.url == self._site.folder.base_url
        if content.status != "published" and not is_home:
            page.left_out = f"its status is {content.status}"
        elif self.overrides and page.name.endswith(_NOT_PAGES):
            page.left_out = "it is not HTML"
        elif page.name in ("False", "None"):  # which Pelican takes for a file's name
            page.left_out = f"its SAVE_AS setting is {page.name}"

    def _describe_index(self, context: Mapping[str, Any]) -> None:
        part = context.get("articles_page")  # one page of a paginated listing
        self.page.section = "indexes"
        self.shows = part.object_list if part else context.get("articles", ())
        group = context.get("tag") or context.get("category") or context.get("author")
        if isinstance(group, URLWrapper):
            self.page.is_listing = True
            if _is_a_url(context.get(f"{type(group).__name__.upper()}_URL")):
                self._link = group.url
        elif "period_num" in context:
            periods = (period for kind in context["period_archives"].values() for period in kind)
            links = (p["url"] for p in periods if p["period_num"] == context["period_num"])
            self._link, self.page.is_listing = next(links, None) or None, True
        else:
            self._describe_template(context)
        if part and (
            not _is_a_url(self._link) or part.number > 1 or part.save_as != part.full_name
        ):
            self._link = part.url

    def _describe_template(self, context: Mapping[str, Any]) -> None:
        """A direct template, a template page, or a page of another plugin's."""
        page, site = self.page, self._site
        if PurePath(page.name).suffix and not is_html(page.name):
            page.left_out = "it is not HTML"
        if "page_name" not in context:
            self.shows = ()
            for template, name in (context["TEMPLATE_PAGES"] or {}).items():
                if name == context["output_file"]:
                    page.source, self.overrides = site.template_page(template), True
                    page.views = [v for v in site.views(page.source) if v.file != page.source]
            return
        for template in context["DIRECT_TEMPLATES"]:
            save_as = context.get(f"{template.upper()}_SAVE_AS", f"{template}.html") or ""
            if os.path.splitext(save_as)[0] != context["page_name"]:  # noqa: PTH122 (as Pelican)
                continue
            self._link = context.get(f"{template.upper()}_URL")
            if template in _LISTINGS:
                self.shows = [a for a in self.shows if getattr(a, _LISTINGS[template], None)]
                page.is_listing = page.url != site.folder.base_url
            else:
                page.views = site.views(site.template(template))


def _is_a_url(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _metadata(content: Any, default_date: object) -> dict[str, object]:
    """The metadata, with dates in their zone, and without those that DEFAULT_DATE made up."""
    meta = dict(content.metadata)
    from_mtime = content.settings.get("DEFAULT_DATE") == "fs"
    for key in meta.keys() & {"date", "modified"}:
        written = meta.pop(key)
        # Pelican's readers give a subclass of datetime.
        is_mtime = from_mtime and type(written) is datetime
        if not is_mtime and not (key == "date" and written == default_date):
            meta[key] = getattr(content, key)
    return meta
