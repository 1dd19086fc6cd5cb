"""The signals: gather what a site's run writes, and publish when that run ends.

Pelican's signals are shared by all the sites in a process. i18n_subsites nests whole runs, and
autoreload starts a run after one that failed and never said so. To tell these apart, each site
gets a mark in its settings. A subsite has a copy of those settings, and so the same mark, while a
second run has the very same settings.
"""

import logging
from collections.abc import Mapping
from multiprocessing import parent_process
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from pelican import Pelican, signals

if TYPE_CHECKING:
    from sitemap_plugins.pelican.run import Run

log = logging.getLogger("pelican.plugins.sitemapsmith")

_MARK = "SITEMAPSMITH_SITE"  # its value is text, since Pelican's cache pickles the settings

_runs: dict[object, "Run"] = {}  # those under way, by their site's mark
_never_run: dict[object, str] = {}  # the output folders of sites that were only set up


def register() -> None:
    """Connect to the signals."""
    signals.initialized.connect(_mark)
    signals.get_generators.connect(_start)
    signals.static_generator_finalized.connect(_take_static_files)
    signals.content_written.connect(_take_written_file)
    signals.finalized.connect(_finish)


def _mark(pelican: Pelican) -> None:
    is_loaded = any(plugin.register is register for plugin in pelican.plugins)
    if is_loaded and not _is_subsite(pelican.settings):
        pelican.settings[_MARK] = mark = uuid4().hex
        _never_run[mark] = pelican.output_path


def _start(pelican: Pelican) -> None:
    settings, mark = pelican.settings, pelican.settings.get(_MARK)
    _never_run.pop(mark, None)
    if mark and not _is_subsite(settings) and _wants_sitemap(pelican):
        # Pelican imports every installed plugin, so a build with no sitemap must not pay for this.
        from sitemap_plugins.pelican.run import Run

        # Autoreload does not run the site that the command has set up. It sets it up again, and
        # with --listen it does so in another process.
        is_second = pelican.output_path in _never_run.values() or parent_process() is not None
        _runs[mark] = Run(pelican, is_second=is_second)


def _wants_sitemap(pelican: Pelican) -> bool:
    """Whether the site is to get our sitemap. Only a site that sets `SITEMAP` gets a warning."""
    settings = pelican.settings
    has_address = settings["SITEURL"].startswith(("http://", "https://"))
    others = [
        name
        for name, plugin in zip(settings["PLUGINS"], pelican.plugins, strict=False)
        if "sitemap" in name.lower() and plugin.register is not register
    ]
    if "SITEMAP" not in settings:
        return has_address and not others
    if settings["SITEMAP"] is False:
        return False
    if others:
        log.warning(
            "sitemapsmith: the plugin %s is active too, and may write the same file; "
            "uninstall it, or leave it out of PLUGINS",
            others[0],
        )
    if not has_address:
        log.warning(
            "sitemapsmith: no sitemap is written; set SITEURL, such as https://example.com, "
            "or set SITEMAP only in publishconf.py"
        )
    return bool(has_address)


def _take_static_files(generator: Any) -> None:
    if run := _runs.get(generator.settings.get(_MARK)):
        run.take_static_files(generator)


def _take_written_file(path: str, context: dict[str, Any]) -> None:
    if run := _runs.get(context.get(_MARK)):
        run.rendered.append((path, context))


def _finish(pelican: Pelican) -> None:
    if not _is_subsite(pelican.settings) and (run := _runs.pop(pelican.settings.get(_MARK), None)):
        run.finish()


def _is_subsite(settings: Mapping[str, Any]) -> bool:
    run = _runs.get(settings.get(_MARK))
    return run is not None and run.settings is not settings
