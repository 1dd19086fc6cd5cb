"""The signals: gather what a site's run writes, and publish when that run ends.

i18n_subsites nests whole runs, and autoreload starts one after another that failed and never
said so. To tell these apart, each site gets a mark in its settings. A subsite has a copy of
those settings, and so the same mark, while a second try has the very same settings.
"""

import logging
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from pelican import Pelican, signals
from pelican.log import console

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.pelican import invocation
from sitemap_plugins.pelican.config import SitemapConfig
from sitemap_plugins.pelican.pages import Collector
from sitemapsmith.errors import SitemapError
from sitemapsmith.messages import counted
from sitemapsmith.pages.page import Page
from sitemapsmith.site.build import Site

log = logging.getLogger("pelican.plugins.sitemapsmith")

_MARK = "SITEMAPSMITH_SITE"  # text, since Pelican's cache pickles the settings


class _Run(NamedTuple):
    settings: Mapping[str, Any]
    collector: Collector | None  # if there will be a sitemap


_runs: dict[object, _Run] = {}  # those under way, by their mark


def register() -> None:
    """Connect to the signals. Pelican calls this for every installed plugin, wanted or not."""
    invocation.note_choice_of_plugins()
    invocation.watch_for_autoreload()
    signals.initialized.connect(_mark)
    signals.get_generators.connect(_start)
    signals.static_generator_finalized.connect(_take_static_files)
    signals.content_written.connect(_take_written_file)
    signals.finalized.connect(_finish)


def _mark(pelican: Pelican) -> None:
    signals.initialized.disconnect(_mark)  # the next site may not load this plugin
    if pelican.settings.get(_MARK) not in _runs and invocation.wants_sitemap(pelican):
        pelican.settings[_MARK] = uuid4().hex


def _start(pelican: Pelican) -> None:
    settings = pelican.settings
    if _MARK in settings and not _is_subsite(settings):
        _runs[settings[_MARK]] = _Run(settings, _new_collector(pelican))


def _new_collector(pelican: Pelican) -> Collector | None:
    settings = pelican.settings
    if not {"sitemap", "pelican.plugins.sitemap"}.isdisjoint(settings["PLUGINS"]):
        log.warning(
            "sitemapsmith: pelican-sitemap is active too, and writes the same file; "
            "uninstall it, or leave it out of PLUGINS"
        )
    if not settings["SITEURL"].startswith(("http://", "https://")):
        log.warning(
            "sitemapsmith: no sitemap is written; set SITEURL, such as https://example.com, "
            "or set SITEMAP only in publishconf.py"
        )
        return None
    with _messages(settings):
        config = SitemapConfig(settings)
        project, preview = invocation.project_folder(settings), invocation.is_autoreloading()
        site = Site(Path(pelican.output_path), config.site, project=project, preview=preview)
    return Collector(site, config, settings)


def _take_static_files(generator: Any) -> None:
    if (run := _runs.get(generator.settings.get(_MARK))) and run.collector:
        with _messages(run.settings):
            run.collector.take_static_files(generator)


def _take_written_file(path: str, context: dict[str, Any]) -> None:
    if (run := _runs.get(context.get(_MARK))) and run.collector:
        run.collector.take_written_file(Path(path), context)


def _finish(pelican: Pelican) -> None:
    settings = pelican.settings
    run = None if _is_subsite(settings) else _runs.pop(settings.get(_MARK), None)
    if run and run.collector:
        with _messages(settings):
            log.info(summary(run.collector.publish()))
            run.collector.site.log_left_out()
            _note_urls_without_file(run.collector.without_file)
            run.collector.site.save_fingerprints()


def _note_urls_without_file(pages: list[Page]) -> None:
    # Pelican hides INFO by default, and a warning would fail a site whose host does rewrite.
    if pages:
        console.print(
            f"sitemapsmith: no file is at {counted(len(pages), 'listed URL')}, such as "
            f"{pages[0].url} for {pages[0].name}; unless your host rewrites them, make the URL "
            "and SAVE_AS settings agree",
            markup=False,
            soft_wrap=True,
        )


def _is_subsite(settings: Mapping[str, Any]) -> bool:
    run = _runs.get(settings.get(_MARK))
    return run is not None and run.settings is not settings


def _messages(settings: Mapping[str, Any]) -> AbstractContextManager[None]:
    # The command answers any exception with a traceback. Autoreload prints one line and goes on.
    ends_command = invocation.is_command(settings) and not invocation.is_autoreloading()
    return relayed(log, SystemExit if ends_command else SitemapError, verbose=logging.INFO)
