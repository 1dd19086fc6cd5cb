"""The hooks: gather each build's files, and publish once the last build's HTML is final.

static-i18n runs one nested build for each language, and `mkdocs serve` keeps this object from
one build to the next.
"""

import logging
import time
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from jinja2 import Environment
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.plugins import BasePlugin, event_priority
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.mkdocs.config import SitemapConfig
from sitemap_plugins.mkdocs.pages import Collector
from sitemapsmith.cleaning.urls import folder_url
from sitemapsmith.options.site import PluginSettings
from sitemapsmith.site.build import Site
from sitemapsmith.site.shown_dates import PLACEHOLDER

log = logging.getLogger("mkdocs.plugins.sitemapsmith")


class SitemapPlugin(BasePlugin[SitemapConfig]):
    """Replaces the stock sitemap with one that has true dates, and adds an index with shards."""

    def __init__(self) -> None:
        self._command: str | None = None
        self._started = 0.0
        self._shows_dates = False
        self._site: Site | None = None
        self._collector = Collector()
        self._unsaved: Site | None = None

    def on_startup(self, *, command: str, dirty: bool) -> None:
        """Note that `on_shutdown` will follow."""
        self._command = command

    @event_priority(100)  # before any plugin generates a source file
    def on_config(self, config: MkDocsConfig) -> None:
        """Start afresh."""
        if not _is_nested(config):
            self._started, self._site, self._collector = time.time(), None, Collector()

    def on_pre_build(self, *, config: MkDocsConfig) -> None:
        """Check the options, now that mike has settled `site_url`."""
        if not self.config.enabled or _is_nested(config):
            return
        if not config.site_url:
            log.warning("sitemapsmith: no sitemap is written; set site_url in mkdocs.yml")
            return
        config.theme.static_templates.discard("sitemap.xml")
        options = {name: self.config[name] for name in PluginSettings.offered()}
        project, output = Path(config.config_file_path or "").parent, Path(config.site_dir)
        # `serve --clean` calls itself a build, but it too moves the site to the server's address.
        preview = self._command == "serve" or f"//{config.dev_addr}/" in config.site_url
        with _messages():
            options["base_url"] = folder_url(config.site_url, "site_url")
            settings = PluginSettings(**options)
            site = Site(output, settings, project=project, started=self._started, preview=preview)
            track = site.tracker
            if track and not track.url and track.path.resolve().is_relative_to(output.resolve()):
                raise PluginSettings.track.error("is in site_dir, which builds empty; move it out")
        self._site, self._shows_dates = site, settings.show_dates

    @event_priority(101)  # before include-markdown and macros expand their directives
    def on_page_markdown(self, markdown: str, /, *, page: Page, **_: Any) -> None:
        """Keep a page's text as its author wrote it."""
        self._collector.take_markdown(page, markdown)

    @event_priority(-100)  # after Material's tags have filled their listings
    def on_env(self, env: Environment, /, *, config: MkDocsConfig, files: Files) -> None:
        """Take all the files, since `--dirty` skips the page hooks of unchanged ones."""
        if self._site:
            self._collector.take_files(files, config)

    @event_priority(-101)  # after Material's blog has chosen the posts
    def on_page_context(self, context: Any, /, *, page: Page, **_: Any) -> None:
        """Note which posts a page of the blog shows, and keep a place for the page's date."""
        if self._site and "posts" in context:
            self._collector.take_posts(page, context["posts"])
        if self._site and self._shows_dates:
            context["last_updated"] = PLACEHOLDER
            # Material shows this key. It prefers the next one, which another plugin may have set.
            page.meta["revision_date"] = PLACEHOLDER
            page.meta.pop("git_revision_date_localized", None)

    @event_priority(-101)  # after redirects are written, and static-i18n's nested builds
    def on_post_build(self, *, config: MkDocsConfig) -> None:
        """Write the sitemaps."""
        if self._site is None or _is_nested(config):
            return
        with _messages():
            self._collector.add_to(self._site, config)
            log.info(summary(self._site.publish()))
            self._site.log_left_out()
        self._unsaved = self._site
        if self._command is None:  # a script's call of build(), which no shutdown follows
            self.on_shutdown()

    def on_build_error(self, *, error: Exception) -> None:
        """Keep the fingerprints as they were. `--strict` fails only after `on_post_build`."""
        self._unsaved = None

    def on_shutdown(self) -> None:
        """Save the fingerprints of a build that succeeded."""
        site, self._unsaved, self._command = self._unsaved, None, None
        if site:
            with _messages():
                site.save_fingerprints()


def _is_nested(config: MkDocsConfig) -> bool:
    return getattr(config.plugins.get("i18n"), "building", False)


def _messages() -> AbstractContextManager[None]:
    return relayed(log, PluginError, verbose=logging.DEBUG)
