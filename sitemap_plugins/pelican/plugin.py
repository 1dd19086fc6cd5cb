"""The signals: gather what a site's run writes, and publish when that run ends.

Pelican's signals are shared by all the sites in a process. i18n_subsites nests whole runs, and
autoreload starts a run after one that failed and never said so. To tell these apart, each site
gets a mark in its settings. A subsite has a copy of those settings, and so the same mark, while a
second run has the very same settings.
"""

import logging
import re
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from uuid import uuid4

from pelican import Pelican, signals
from pelican.log import console

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.pelican.config import SitemapConfig, project_folder
from sitemap_plugins.pelican.pages import Collector
from sitemapsmith.errors import InputError, SitemapError
from sitemapsmith.site.build import Site

log = logging.getLogger("pelican.plugins.sitemapsmith")

_MARK = "SITEMAPSMITH_SITE"  # its value is text, since Pelican's cache pickles the settings
_AUTORELOAD_FLAG = re.compile(r"--autoreload|-[lvqDd]*r[lvqDd]*")


class _Run:
    """One build of a site, with its subsites."""

    def __init__(self, pelican: Pelican, *, is_repeat: bool) -> None:
        self.settings = settings = pelican.settings
        # Only the `pelican` command adds DEBUG to the settings, and only autoreload builds twice.
        is_command = "DEBUG" in settings
        is_preview = is_command and (is_repeat or any(map(_AUTORELOAD_FLAG.fullmatch, sys.argv)))
        # The command answers an exception with a traceback. Autoreload prints one line and goes on.
        self._failure = SystemExit if is_command and not is_preview else SitemapError
        self._sitemap = Path(pelican.output_path, "sitemap.xml")
        self._stamp_before = _stamp(self._sitemap)
        with self.messages():
            config = SitemapConfig(settings)
            project = project_folder(settings)
            site = Site(self._sitemap.parent, config.site, project=project, preview=is_preview)
        self.collector = Collector(site, config, settings)

    def finish(self) -> None:
        """Publish the sitemap. Unless `SITEMAP` asks for one, give way to the site's own."""
        is_asked_for = "SITEMAP" in self.settings
        was_written = _stamp(self._sitemap) not in (None, self._stamp_before)
        if not is_asked_for and (was_written or self.collector.has_static_file(self._sitemap)):
            log.info("sitemapsmith: the site has a sitemap.xml of its own, so none is written")
            return
        with self.messages():
            try:
                result = self.collector.publish()
            except InputError as error:
                if is_asked_for or error.code not in ("no-pages", "no-urls"):
                    raise
                log.info("sitemapsmith: %s", error)
                return
            self.collector.site.save_fingerprints()
        log.info(summary(result))
        with relayed(log, self._failure, verbose=logging.INFO):
            self.collector.site.log_left_out()

    def messages(self) -> AbstractContextManager[None]:
        """Show the core's messages as Pelican's."""
        return relayed(log, self._failure, verbose=logging.INFO, note=_print_note)


def _print_note(text: str) -> None:
    """Pelican's log hides INFO by default, and a warning can fail the build."""
    if log.isEnabledFor(logging.WARNING):  # which --quiet turns off
        console.print(text, markup=False, emoji=False, soft_wrap=True)


_runs: dict[object, _Run] = {}  # those under way, by their site's mark
_built: set[object] = set()  # the marks of the sites that have had a run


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
        pelican.settings[_MARK] = uuid4().hex


def _start(pelican: Pelican) -> None:
    settings, mark = pelican.settings, pelican.settings.get(_MARK)
    if mark and not _is_subsite(settings) and _wants_sitemap(pelican):
        is_repeat = mark in _built
        _built.add(mark)
        _runs[mark] = _Run(pelican, is_repeat=is_repeat)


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
        with run.messages():
            run.collector.take_static_files(generator)


def _take_written_file(path: str, context: dict[str, Any]) -> None:
    if run := _runs.get(context.get(_MARK)):
        run.collector.take_written_file(Path(path), context)


def _finish(pelican: Pelican) -> None:
    if not _is_subsite(pelican.settings) and (run := _runs.pop(pelican.settings.get(_MARK), None)):
        run.finish()


def _is_subsite(settings: Mapping[str, Any]) -> bool:
    run = _runs.get(settings.get(_MARK))
    return run is not None and run.settings is not settings


def _stamp(file: Path) -> int | None:
    """A value that changes whenever a file is written, or None if there is no such file."""
    return file.stat().st_ctime_ns if file.is_file() else None
