"""The signals: gather what each run writes, and publish when the outermost run ends.

i18n_subsites nests whole runs, and autoreload starts one after another that failed and never
said so. Pelican's signals don't tell these apart, but its call stack does.
"""

import inspect
import logging
import time
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from pelican import Pelican, autoreload, main, signals

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.pelican.config import SitemapConfig
from sitemap_plugins.pelican.pages import Collector
from sitemapsmith.errors import SitemapError
from sitemapsmith.site.build import Site
from sitemapsmith.site.folder import BuiltFolder

log = logging.getLogger("pelican.plugins.sitemapsmith")

# Each site that wants a sitemap, with what its current run has gathered.
_collectors: WeakKeyDictionary[Pelican, Collector | None] = WeakKeyDictionary()


def register() -> None:
    """Connect to the signals. Pelican calls this for every installed plugin, wanted or not."""
    # Afterwards PLUGINS lists every loaded plugin, whether or not the user named it.
    for pelican in _callers(Pelican.init_plugins, "self")[:1]:
        if "SITEMAP" in pelican.settings or pelican.settings.get("PLUGINS") is not None:
            _collectors[pelican] = None
    signals.get_generators.connect(_start)
    signals.static_generator_finalized.connect(_take_static_files)
    signals.content_written.connect(_take_written_file)
    signals.finalized.connect(_finish)


def _start(pelican: Pelican) -> None:
    if pelican not in _collectors or _is_subsite():
        return
    _collectors[pelican] = None
    if not {"sitemap", "pelican.plugins.sitemap"}.isdisjoint(pelican.settings["PLUGINS"]):
        log.warning(
            "sitemapsmith: pelican-sitemap is active too, and writes the same file; "
            "uninstall it, or leave it out of PLUGINS"
        )
    if not pelican.settings["SITEURL"].startswith(("http://", "https://")):
        log.warning(
            "sitemapsmith: no sitemap is written; set SITEURL, such as https://example.com, "
            "or set SITEMAP only in publishconf.py"
        )
        return
    arguments = _callers(autoreload, "args") + _callers(main, "args")
    project = Path(arguments[0].settings or "").parent if arguments else Path()
    with _messages():
        config = SitemapConfig(pelican.settings)
        folder = BuiltFolder(Path(pelican.output_path), config.site.base_url)
        site = Site(folder, config.site, project=project.absolute(), started=time.time())
    _collectors[pelican] = Collector(site, config)


def _take_static_files(generator: Any) -> None:
    if collector := _collector():
        with _messages():
            collector.take_static_files(generator)


def _take_written_file(path: str, context: dict[str, Any]) -> None:
    if collector := _collector():
        collector.take_written_file(Path(path), context)


def _finish(pelican: Pelican) -> None:
    if _is_subsite() or not (collector := _collector()):
        return
    _collectors[pelican] = None
    with _messages():
        log.info(summary(collector.publish()))
        if not _callers(autoreload, "args"):
            collector.site.save_fingerprints()


def _collector() -> Collector | None:
    runs = _callers(Pelican.run, "self")
    return _collectors.get(runs[-1]) if runs else None


def _is_subsite() -> bool:
    return len(_callers(Pelican.run, "self")) > 1


def _callers(function: Callable[..., object], variable: str) -> list[Any]:
    """A variable's value in each call of `function` that is under way, the innermost first."""
    frames = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    return [frame.f_locals[variable] for frame in frames if frame.f_code is function.__code__]


def _messages() -> AbstractContextManager[None]:
    # The command answers any exception with a traceback. Autoreload prints one line and goes on.
    ends_command = _callers(main, "args") and not _callers(autoreload, "args")
    return relayed(log, SystemExit if ends_command else SitemapError, verbose=logging.INFO)
