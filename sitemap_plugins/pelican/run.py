"""One build of a site that gets a sitemap: its settings, its messages and its end."""

import logging
import re
import sys
from contextlib import AbstractContextManager
from pathlib import Path

from pelican import Pelican
from pelican.log import console

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.pelican.config import SitemapConfig, project_folder
from sitemap_plugins.pelican.pages import Collector
from sitemapsmith.errors import InputError, SitemapError
from sitemapsmith.site.build import Site

log = logging.getLogger("pelican.plugins.sitemapsmith")

_AUTORELOAD_FLAG = re.compile(r"--autoreload|-[lvqDd]*r[lvqDd]*")


class Run:
    """One build of a site, with its subsites. `is_repeat` says that it was built before."""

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


def _stamp(file: Path) -> int | None:
    """A value that changes whenever a file is written, or None if there is no such file."""
    return file.stat().st_ctime_ns if file.is_file() else None
