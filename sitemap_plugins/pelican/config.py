"""Reads a site's settings. `SITEMAP` has pelican-sitemap's keys, beside the core's options."""

import logging
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from sitemapsmith.cleaning.urls import folder_url
from sitemapsmith.dating.includes import Markup
from sitemapsmith.errors import ConfigError, as_config_error
from sitemapsmith.messages import did_you_mean, quoted
from sitemapsmith.options.site import PluginSettings
from sitemapsmith.pages.folder import BuiltFolder
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.rules import LABELS

log = logging.getLogger("pelican.plugins.sitemapsmith")

_SECTIONS = ("articles", "pages", "indexes")
KEYS = (*PluginSettings.offered(), "exclude_globs", "format", "priorities", "changefreqs")
_invalid = partial(ConfigError, code="option-invalid")


class SitemapConfig:
    """The checked setting."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        given = settings.get("SITEMAP")
        given = {} if given is None or given is True else given
        if not isinstance(given, Mapping):
            raise _invalid(f"SITEMAP must be a dict or False, not {quoted(given)}")
        for key in given.keys() - KEYS:
            guess = did_you_mean(str(key), KEYS)
            log.warning("sitemapsmith: SITEMAP has no key %s%s", quoted(key), guess)

        if given.get("format", "xml") not in ("xml", "txt"):
            raise _invalid(f"format {quoted(given['format'])} is unknown; use xml or txt")
        self.flat_name = f"sitemap.{given.get('format', 'xml')}"
        self._priorities = _by_section(given, "priorities", "priority", (0.5, 0.5, 0.5))
        self._changefreqs = _by_section(
            given, "changefreqs", "changefreq", ("monthly", "monthly", "daily")
        )
        self._exclude = _regexes(given.get("exclude") or ())
        options = {key: value for key, value in given.items() if key in PluginSettings.offered()}
        options.setdefault("timezone", settings.get("TIMEZONE"))
        options["exclude"] = given.get("exclude_globs")
        self.site = PluginSettings(base_url=folder_url(settings["SITEURL"], "SITEURL"), **options)

    def apply(self, page: Page, folder: BuiltFolder) -> Page:
        """Give a page its section's labels, and leave it out if an `exclude` regex finds it."""
        page.priority = self._priorities[page.section]
        page.changefreq = self._changefreqs[page.section]
        for regex in self._exclude:
            # pelican-sitemap knew a listing by its file's name.
            urls = (page.url, folder.url(page.name)) if page.section == "indexes" else (page.url,)
            paths = [url.removeprefix(folder.base_url) for url in urls]
            paths += [unquote(path) for path in paths]
            if "(?!" not in regex.pattern:  # a slash in front would satisfy every `^(?!tag/)`
                paths += [f"/{path}" for path in paths]
            if any(map(regex.search, paths)):
                page.left_out = "an exclude pattern matches it"
        return page


def project_folder(settings: Mapping[str, Any]) -> Path:
    """The folder of the site's settings file, where the paths in `SITEMAP` start.

    Pelican does not keep that file's name, but it has imported the file as a module. Failing that,
    the folder is the nearest one above the content with a pelicanconf.py, or the current one.
    """
    given, address = settings.get("SITEMAP"), settings["SITEURL"]
    for module in list(sys.modules.values()) if isinstance(given, Mapping) else ():
        names = getattr(module, "__dict__", {})
        # Two sites may import one SITEMAP from a third file.
        if names.get("SITEMAP") is given and str(names.get("SITEURL")).rstrip("/") == address:
            return Path(names.get("__file__") or "pelicanconf.py").parent.absolute()
    content = Path(settings["PATH"]).absolute()
    folders = (content, *content.parents)
    return next((folder for folder in folders if (folder / "pelicanconf.py").is_file()), Path.cwd())


def markup_of(settings: Mapping[str, Any]) -> Markup:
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


def _by_section(
    given: Mapping[str, Any], key: str, label: str, defaults: tuple[object, ...]
) -> dict[str, str]:
    values = given.get(key) or {}
    if not isinstance(values, Mapping):
        raise _invalid(f"{key} must be a dict with the keys {', '.join(_SECTIONS)}")
    for section in values.keys() - _SECTIONS:
        log.warning("sitemapsmith: %s has no key %s; use %s", key, quoted(section), _SECTIONS)
    with as_config_error(key):
        return {
            section: LABELS[label](values.get(section, given.get(label, default)))
            for section, default in zip(_SECTIONS, defaults, strict=True)
        }


def _regexes(patterns: Any) -> list[re.Pattern[str]]:
    try:
        return list(map(re.compile, [patterns] if isinstance(patterns, str) else patterns))
    except (re.error, TypeError) as error:
        problem = f"exclude takes regular expressions ({error}); put globs in exclude_globs"
        raise _invalid(problem) from None
