"""The app, and its `SITEMAPSMITH` setting: `sitemaps` and `output`, beside the core's options."""

import os
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from django.apps import AppConfig, apps
from django.conf import settings as django_settings
from django.core import checks
from django.utils.module_loading import import_string

from sitemapsmith.cleaning.labels import clean_section
from sitemapsmith.cleaning.urls import rejoined
from sitemapsmith.errors import ConfigError, SitemapError, as_config_error
from sitemapsmith.messages import did_you_mean, quoted
from sitemapsmith.options.commands import SyncSettings
from sitemapsmith.options.write import WriterSettings

_EXAMPLES = {
    "sitemaps": "shop.urls.sitemaps",
    "output": "/srv/sitemaps",
    "base_url": "https://example.com/",
}
_WAGTAIL = {"wagtail": "wagtail.contrib.sitemaps.Sitemap"}


class SitemapsmithConfig(AppConfig):
    """The app has no models, and so no migrations."""

    name = "sitemap_plugins.django"
    label = "sitemapsmith"

    def ready(self) -> None:
        """Have `manage.py check`, and most other commands, look at the setting."""
        checks.register(check_setting)


def check_setting(**_: Any) -> list[checks.CheckMessage]:
    """Name what is wrong with `SITEMAPSMITH`, without touching the database or the files."""
    try:
        for config in read_setting():
            config.sitemaps()
    except SitemapError as error:
        # A development machine may well have no such setting, and must still run its commands.
        if not hasattr(django_settings, "SITEMAPSMITH"):
            return [checks.Warning(str(error), id="sitemapsmith.W001")]
        return [checks.Error(f"SITEMAPSMITH: {error}", id="sitemapsmith.E001")]
    return []


def read_setting() -> list["SiteConfig"]:
    """The checked setting: one dict, or a list with one for each domain."""
    given = getattr(django_settings, "SITEMAPSMITH", None)
    domains: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    if not domains or not all(isinstance(domain, Mapping) for domain in domains):
        raise ConfigError(f"set SITEMAPSMITH to a dict such as {_EXAMPLES}")
    configs = list(map(SiteConfig, domains))
    if len({(config.output, config.settings.index_name) for config in configs}) < len(configs):
        raise ConfigError("two domains have the same output; give each its own")
    return configs


class SiteConfig:
    """What to publish for one domain, and where."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        options = {"timezone": django_settings.TIME_ZONE, **given}
        if apps.is_installed("wagtail"):
            options.setdefault("sitemaps", _WAGTAIL)
        declared = WriterSettings if options.get("ledger") is None else SyncSettings
        known = [*_EXAMPLES, "ledger", *declared.offered()]
        for key in sorted(map(str, options.keys() - known)):
            if key in SyncSettings.options:
                raise ConfigError(f"{key} needs a ledger; set one, or remove the key")
            if key in WriterSettings.options:
                raise ConfigError(f"{key} does not go with a ledger; remove the key")
            raise ConfigError(f"there is no key {quoted(key)}{did_you_mean(key, known)}")
        for key, example in _EXAMPLES.items():
            if not options.get(key):
                raise ConfigError(f"{key} is missing; set it, such as to {quoted(example)}")
        if not isinstance(options["output"], str | os.PathLike):
            raise ConfigError(f"output must be a path or a URL, not {quoted(options['output'])}")

        options["base_url"] = rejoined(str(options["base_url"]))
        self._sitemaps = options.pop("sitemaps")
        self.output: str = os.fspath(options.pop("output"))
        self.settings = declared(**{k: value for k, value in options.items() if value is not None})
        self.address = urlsplit(str(self.settings.base_url))

    def sitemaps(self) -> dict[str, Any]:
        """Each `Sitemap` class or instance, under its section's name in file names."""
        given = _imported(self._sitemaps)
        if not isinstance(given, Mapping):
            raise ConfigError(
                f"sitemaps must be the dict that Django's sitemap view takes, not {quoted(given)}"
            )
        sections: dict[str, Any] = {}
        for name, sitemap in given.items():
            with as_config_error("sitemaps"):
                section = clean_section(name)
            if section in sections:
                problem = f"two sitemaps would share the file name {quoted(section)}"
                raise ConfigError(f"{problem}; rename {quoted(name)}")
            sections[section] = _imported(sitemap)
            if not (callable(sections[section]) or hasattr(sections[section], "get_urls")):
                raise ConfigError(f"sitemaps[{name!r}] must be a Sitemap class or instance")
        return sections


def _imported(value: object) -> Any:
    try:
        return import_string(value) if isinstance(value, str) else value
    except ImportError as error:
        raise ConfigError(f"sitemaps names {quoted(value)}, which fails: {error}") from error
