"""Tells from a template's context what kind of page Pelican wrote, and at which URL."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path, PurePath
from typing import Any

from jinja2 import TemplateError, TemplateNotFound
from jinja2.meta import find_referenced_templates
from pelican.contents import Content
from pelican.readers import default_metadata
from pelican.urlwrappers import URLWrapper

from sitemapsmith.pages.folder import BuiltFolder, is_html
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


@dataclass
class Written:
    """One file. Its `page` has the file's own URL so far."""

    page: Page
    folder: BuiltFolder  # of its site or subsite
    link: str | None = None  # the URL that Pelican links to it by
    content: Any = None  # the article or page that it is
    shows: Sequence[Any] = ()  # the articles that it lists
    previous: Path | None = None  # the file before it, in a paginated listing
    overrides: bool = False  # it keeps its file from others of the same name


class Templates:
    """Finds the template files that belong to one page, and not to all of them."""

    def __init__(self, generator: Any) -> None:
        self._environment = generator.env
        self._suffixes = generator.settings["TEMPLATE_EXTENSIONS"]
        self._content = Path(generator.path)
        self._references = cache(self._read_references)

    def named(self, name: str) -> list[Path]:
        """The files of a template as `Template:` or DIRECT_TEMPLATES names it, less shared ones."""
        return [file for file in self._reached_by_name(name) if file not in self._shared]

    def of_template_page(self, name: str) -> list[Path]:
        """The files of a key of TEMPLATE_PAGES, its own first. PATH comes before the theme."""
        in_content = self._content / name
        reached = self._reached(in_content if in_content.is_file() else self._file(name))
        return reached[:1] + [file for file in reached[1:] if file not in self._shared]

    @cached_property
    def _shared(self) -> set[Path]:
        return {file for name in _SHARED_TEMPLATES for file in self._reached_by_name(name)}

    def _reached_by_name(self, name: str) -> list[Path]:
        files = (self._file(name + suffix) for suffix in self._suffixes)
        return self._reached(next(filter(None, files), None))

    def _reached(self, start: Path | None) -> list[Path]:
        """A file, and all that it extends, includes or imports, however indirectly."""
        files = [start] if start else []
        for file in files:  # which grows as it is read
            files += [other for other in self._references(file) if other not in files]
        return files

    def _read_references(self, file: Path) -> list[Path]:
        with suppress(TemplateError, ValueError):  # in a branch that Pelican never rendered
            names = find_referenced_templates(self._environment.parse(file.read_text("utf-8")))
            return list(filter(None, map(self._file, filter(None, names))))
        return []

    def _file(self, name: str) -> Path | None:
        try:
            return Path(self._environment.loader.get_source(self._environment, name)[1])
        except TemplateNotFound:
            return None


def describe(
    page: Page, folder: BuiltFolder, context: Mapping[str, Any], templates: Templates
) -> Written:
    """Tell what a file is, and fill in its page."""
    written = Written(page, folder)
    # An article's context has its category too, so that comes second.
    if isinstance(content := context.get("article") or context.get("page"), Content):
        _describe_content(written, content, "articles" if "article" in context else "pages")
        template = content.metadata.get("template")
        if template and template != default_metadata(content.settings).get("template"):
            page.views = [View(file) for file in templates.named(template)]
        return written

    page.section = "indexes"
    written.shows = context.get("articles", ())
    group = context.get("tag") or context.get("category") or context.get("author")
    if isinstance(group, URLWrapper):
        page.is_listing = True
        if _is_a_url(context, f"{type(group).__name__.upper()}_URL"):
            written.link = group.url
    elif "period_num" in context:
        periods = (period for kind in context["period_archives"].values() for period in kind)
        links = (p["url"] for p in periods if p["period_num"] == context["period_num"])
        written.link, page.is_listing = next(links, None) or None, True
    else:
        _describe_template(written, context, templates)
    if part := context.get("articles_page"):
        _describe_part(written, part)
    return written


def _describe_content(written: Written, content: Any, section: str) -> None:
    page, settings = written.page, content.settings
    page.section, page.source, page.meta = section, Path(content.source_path), _metadata(content)
    written.content, written.overrides = content, hasattr(content, "override_save_as")
    kind = "ARTICLE" if section == "articles" else "PAGE"
    setting = f"{kind}_URL" if content.in_default_lang else f"{kind}_LANG_URL"
    if hasattr(content, "override_url") or _is_a_url(settings, setting):
        written.link = str(content.url)

    # A home page is hidden only to keep it out of the menu.
    is_home = content.status == "hidden" and page.url == written.folder.base_url
    if content.status != "published" and not is_home:
        page.left_out = f"its status is {content.status}"
    elif written.overrides and PurePath(page.name).suffix in _NOT_PAGES:
        page.left_out = "it is not HTML"
    elif page.name in ("False", "None"):  # which Pelican takes for a file's name
        page.left_out = f"its SAVE_AS setting is {page.name}"


def _describe_template(written: Written, context: Mapping[str, Any], templates: Templates) -> None:
    """A direct template, a template page, or a page of another plugin's."""
    page = written.page
    if PurePath(page.name).suffix and not is_html(page.name):
        page.left_out = "it is not HTML"
    if "page_name" not in context:
        written.shows = ()
        for template, name in (context["TEMPLATE_PAGES"] or {}).items():
            if name == context["output_file"]:
                page.source, *others = templates.of_template_page(template)
                page.views = [View(file) for file in others]
                written.overrides = True
        return
    for template in context["DIRECT_TEMPLATES"]:
        save_as = context.get(f"{template.upper()}_SAVE_AS", f"{template}.html") or ""
        if os.path.splitext(save_as)[0] != context["page_name"]:  # noqa: PTH122 (as Pelican)
            continue
        if _is_a_url(context, setting := f"{template.upper()}_URL"):
            written.link = str(context[setting])
        if template in _LISTINGS:
            written.shows = [a for a in written.shows if getattr(a, _LISTINGS[template], None)]
            page.is_listing = page.url != written.folder.base_url
        else:
            page.views = [View(file) for file in templates.named(template)]


def _describe_part(written: Written, part: Any) -> None:
    """One page of a paginated listing."""
    written.shows = part.object_list
    if part.has_previous():
        written.previous = written.folder.path / part.paginator.page(part.number - 1).save_as
    if written.link is None or part.number > 1 or part.save_as != part.full_name:
        written.link = part.url if isinstance(part.url, str) else None


def _is_a_url(settings: Mapping[str, Any], name: str) -> bool:
    """Users turn a kind of link off with False or None."""
    return isinstance(settings.get(name), str | os.PathLike)


def _metadata(content: Any) -> dict[str, object]:
    """The metadata, with dates in their zone, and without those that DEFAULT_DATE made up."""
    meta = dict(content.metadata)
    stock_date = default_metadata(content.settings).get("date")
    from_mtime = content.settings.get("DEFAULT_DATE") == "fs"
    for key in meta.keys() & {"date", "modified"}:
        written = meta.pop(key)
        # Pelican's readers give a subclass of datetime.
        is_mtime = from_mtime and type(written) is datetime
        if not is_mtime and not (key == "date" and written == stock_date):
            meta[key] = getattr(content, key)
    return meta
