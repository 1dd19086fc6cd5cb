"""The events: note the pages that are no documents, and publish once a build has succeeded."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.config import Config
from sphinx.environment import BuildEnvironment
from sphinx.util.i18n import format_date
from sphinx.util.logging import VERBOSE, getLogger
from sphinx.util.typing import ExtensionMetadata

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.sphinx.config import (
    SitemapConfig,
    base_url_of,
    declare_inherited,
    note_other_addresses,
)
from sitemap_plugins.sphinx.pages import Collector, documented_objects
from sitemapsmith.errors import SitemapError
from sitemapsmith.site.build import Site
from sitemapsmith.site.shown_dates import PLACEHOLDER, long_date, show_date

log = getLogger("sitemapsmith")

_LAST = 999  # after extensions that declare settings, write redirects or edit the HTML


def setup(app: Sphinx) -> ExtensionMetadata:
    """Declare the settings and connect to the events. Sphinx calls this."""
    app.add_config_value("sitemapsmith", {}, "")
    # sphinx-sitemap, if it is active too, gets to declare its settings first. Those that -D sets
    # cannot wait that long, since Sphinx would warn that they are unknown.
    if "sphinx_sitemap" not in app.config.extensions:
        declare_inherited(app, app.config.overrides)
    app.connect("config-inited", lambda app, _: declare_inherited(app), _LAST)
    app.connect("config-inited", _watch_autodoc)
    app.connect("env-purge-doc", lambda _, env, name: documented_objects(env).pop(name, None))
    app.connect("env-merge-info", _merge_objects)
    # A page's date may change while its source does not, as when that is committed.
    app.connect("env-updated", lambda app, env: list(env.found_docs) if _shows_dates(app) else [])
    build = _Build()
    app.connect("html-page-context", build.take_page)
    app.connect("build-finished", build.finish, _LAST)
    return {
        "version": version("sitemapsmith"),
        "env_version": 1,
        "parallel_read_safe": True,
        "parallel_write_safe": True,
    }


def _watch_autodoc(app: Sphinx, _: Config) -> None:
    def note(app: Sphinx, _kind: str, name: str, *_: object) -> None:
        documented_objects(app.env).setdefault(app.env.docname, set()).add(name)

    if "sphinx.ext.autodoc" in app.extensions:
        app.connect("autodoc-process-docstring", note)


def _merge_objects(_: Sphinx, env: BuildEnvironment, __: object, other: BuildEnvironment) -> None:
    """Take what another process of a parallel build has noted."""
    documented_objects(env).update(documented_objects(other))


def _shows_dates(app: Sphinx) -> bool:
    options = app.config.sitemapsmith
    return _makes_site(app) and isinstance(options, Mapping) and bool(options.get("show_dates"))


def _makes_site(app: Sphinx) -> bool:
    return app.builder.name in ("html", "dirhtml")


def _spell_date(config: Config, day: date, _: str) -> str:
    """A day in the project's own format, if it has one."""
    if not config.html_last_updated_fmt:
        return long_date(day, config.language)
    noon = datetime(day.year, day.month, day.day, 12, tzinfo=UTC)
    return format_date(config.html_last_updated_fmt, date=noon, language=config.language)


class _Build:
    """What one build learns before it ends."""

    def __init__(self) -> None:
        self._started = time.time()
        self._templated: dict[str, str] = {}
        self._is_published = False

    def take_page(
        self, app: Sphinx, name: str, template: str, context: dict[str, Any], doctree: object
    ) -> None:
        """Note a page that is no document. Sphinx writes those in every build, in this process."""
        if doctree is None:
            self._templated[name] = template
        if _shows_dates(app):
            context["last_updated"] = None if doctree is None else PLACEHOLDER

    def finish(self, app: Sphinx, error: Exception | None) -> None:
        """Write the sitemaps, if this build made a site."""
        if _makes_site(app) and not (error or _has_failed(app)):
            with _messages(app):
                self._publish(app)
        if _shows_dates(app) and not self._is_published:
            builder = cast(StandaloneHTMLBuilder, app.builder)
            for name in app.env.found_docs:
                show_date(Path(builder.get_outfilename(name)), None)

    def _publish(self, app: Sphinx) -> None:
        if not (base_url := base_url_of(app.config, app.config.language)):
            if app.config.html_baseurl == "/":  # as Read the Docs advises for local builds
                log.info('sitemapsmith: no sitemap is written, since html_baseurl is "/"')
            else:
                problem = "sitemapsmith: no sitemap is written; set html_baseurl in conf.py"
                log.warning(problem, type="sitemap", subtype="configuration")
            return
        config = SitemapConfig(app, base_url)
        if "sphinx_sitemap" in app.extensions:
            problem = "sitemapsmith: sphinx-sitemap is active too, and writes the same file"
            log.warning(f"{problem}; take sphinx_sitemap out of extensions", type="sitemap")
        note_other_addresses(app.config, base_url)
        collector = Collector(cast(StandaloneHTMLBuilder, app.builder), config, self._templated)
        site = Site(
            collector.folder,
            config.site,
            project=Path(app.confdir),
            started=self._started,
            generated=collector.generated_files(),
            spell=partial(_spell_date, app.config),
        )
        collector.add_to(site)
        log.info(summary(site.publish(flat_name=config.flat_name)))
        self._is_published = True
        site.log_left_out()
        if not _has_failed(app):
            site.save_fingerprints()


def _has_failed(app: Sphinx) -> bool:
    """Under -W, Sphinx sets its exit status only after the last event."""
    is_strict = getattr(app, "_fail_on_warnings", False) or getattr(app, "keep_going", False)
    return bool(app.statuscode or (is_strict and app._warncount))


@contextmanager
def _messages(app: Sphinx) -> Iterator[None]:
    """Fail the build with one line, where an exception would get a crash report."""
    suppressible = logging.LoggerAdapter(log.logger, {"type": "sitemap"})
    try:
        with relayed(suppressible, SitemapError, verbose=VERBOSE if app.verbosity else 0):
            yield
    except SitemapError as error:
        log.error("%s", error)
        app.statuscode = 1
