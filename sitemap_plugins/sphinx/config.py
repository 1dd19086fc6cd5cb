"""The settings in conf.py: ours, those of sphinx-sitemap, and where the site is served."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.util.logging import getLogger

from sitemapsmith.cleaning.urls import folder_url
from sitemapsmith.errors import ConfigError
from sitemapsmith.messages import did_you_mean, quoted
from sitemapsmith.options.site import PluginSettings

log = getLogger("sitemapsmith")

_invalid = partial(ConfigError, code="option-invalid")

_READ_THE_DOCS = "READTHEDOCS_CANONICAL_URL"
# The settings of sphinx-sitemap, with our defaults, which give dates and add nothing to the URL.
_DEFAULTS: dict[str, object] = {
    "site_url": None,
    "sitemap_url_scheme": None,
    "sitemap_locales": [],
    "sitemap_filename": "sitemap.xml",
    "sitemap_excludes": [],
    "sitemap_show_lastmod": True,
    "sitemap_indent": 0,  # accepted, and without effect
}


class SitemapConfig:
    """The checked settings of the site at `base_url`."""

    def __init__(self, app: Sphinx, base_url: str) -> None:
        self.base_url = base_url
        self.site = PluginSettings(base_url=base_url, **_options(app.config))
        self.translations = _translations(app.config, Path(app.srcdir))
        self._excludes = _texts(app.config, "sitemap_excludes")

        self.flat_name = name = str(app.config.sitemap_filename)
        if Path(name).name != name or not name.strip("."):
            raise _invalid(f"sitemap_filename must be a name with no folder, not {quoted(name)}")
        if name == self.site.index_name:
            raise _invalid("sitemap_filename is the index's name; change it, or set index_name")

    def excludes(self, link: str) -> bool:
        """Whether `sitemap_excludes` matches a page's link."""
        return any(fnmatch(link, pattern) for pattern in self._excludes)


def _options(config: Config) -> dict[str, object]:
    ours, known = config.sitemapsmith or {}, PluginSettings.offered()
    if not isinstance(ours, Mapping):
        raise _invalid(f"the setting sitemapsmith must be a dict, not {quoted(ours)}")
    for key in ours.keys() - known:
        guess = did_you_mean(str(key), known)
        log.warning("sitemapsmith: there is no option %s%s", quoted(key), guess, type="sitemap")
    options = {key: value for key, value in ours.items() if key in known}
    if _given(config, "sitemap_show_lastmod") is False:
        options.setdefault("date_sources", [])
    return options


def base_url_of(config: Config, language: str) -> str | None:
    """The base URL of the build in one language, if the site has an address."""
    setting = "site_url" if config.site_url else "html_baseurl"
    root = str(config[setting] or "").rstrip("/")
    scheme = _given(config, "sitemap_url_scheme")
    # This has the language and version, which a bare domain lacks and a scheme would double.
    hosted = os.environ.get(_READ_THE_DOCS, "").rstrip("/")
    if hosted and (root in ("", hosted) or (not scheme and hosted.startswith(f"{root}/"))):
        own, other = map(_as_slug, (config.language, language))
        return folder_url(hosted, _READ_THE_DOCS).replace(f"/{own}/", f"/{other}/", 1)
    if not root:
        return None
    root = folder_url(root, setting)
    if scheme:
        return folder_url(root + _folders(str(scheme), language, config.version), setting)
    folder = _language_folder(root, config.language)
    if folder is None or language == config.language:
        return root
    # The other languages' folders are spelled as this one is: pt_BR, pt-BR or pt-br.
    other = language.replace("_", "-") if "-" in folder[0] else language
    other = other.lower() if folder[0].islower() and not config.language.islower() else other
    return root[: folder.start()] + other + root[folder.end() :]


def _language_folder(url: str, language: str) -> re.Match[str] | None:
    spellings = "[-_]".join(map(re.escape, re.split("[-_]", language)))
    return re.search(f"(?<=[^/]/){spellings}(?=/)", url, re.IGNORECASE)


def _as_slug(language: str) -> str:
    return language.lower().replace("_", "-")


def _translations(config: Config, source_folder: Path) -> dict[str, str]:
    """The base URL of each language, if the address tells languages apart."""
    languages = {config.language, *_texts(config, "sitemap_locales")}
    if not config.sitemap_locales:
        for folder in config.locale_dirs:
            languages.update(f.parent.name for f in (source_folder / folder).glob("*/LC_MESSAGES"))
    urls = {code: url for code in sorted(languages) if (url := base_url_of(config, code))}
    return urls if len(set(urls.values())) > 1 else {}


def note_other_addresses(config: Config, base_url: str) -> None:
    """Say so if the URLs may differ from those that sphinx-sitemap gave."""
    has_used_it = find_spec("sphinx_sitemap") or any(_given(config, name) for name in _DEFAULTS)
    has_language = _language_folder(base_url, config.language)
    if has_used_it and not (has_language or _given(config, "sitemap_url_scheme")):
        log.info(
            "sitemapsmith: unlike sphinx-sitemap, it adds no language or version to %s; "
            "if the site is served under those, put them in html_baseurl",
            base_url,
        )


def _folders(scheme: str, language: str, version: str) -> str:
    """What a URL scheme puts before a page's link."""
    folders = scheme.removesuffix("{link}").replace("{lang}", f"{language}/")
    folders = folders.replace("{version}", f"{version}/" if version else "")
    if "{" in folders or not scheme.endswith("{link}"):
        rule = "must end in {link}, and may have {lang} and {version} before it"
        raise _invalid(f"sitemap_url_scheme {quoted(scheme)} {rule}")
    return folders.lstrip("/")


def declare_inherited(app: Sphinx, names: Iterable[str] = _DEFAULTS) -> None:
    """Declare those of sphinx-sitemap's settings that no other extension has declared."""
    for name in names:
        if name in _DEFAULTS and name not in app.config:
            app.add_config_value(name, _DEFAULTS[name], "", types=Any)


def _given(config: Config, name: str) -> Any:
    """A setting, or None if it has its default, which is sphinx-sitemap's if that is active."""
    return None if config[name] == config.values[name].default else config[name]


def _texts(config: Config, name: str) -> list[str]:
    """A setting that is a list. `[None]` is an empty one."""
    items = config[name] if isinstance(config[name], list | tuple | set) else [config[name]]
    return [str(item) for item in items if item]
