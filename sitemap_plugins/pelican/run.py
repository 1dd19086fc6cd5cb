"""One build of a site that gets a sitemap: gathers what it writes, and hands that to the core."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from pelican import Pelican
from pelican.log import console

from sitemap_plugins.messages import relayed, summary
from sitemap_plugins.pelican.config import SitemapConfig, markup_of, project_folder
from sitemap_plugins.pelican.written import Subsite, Written
from sitemapsmith.errors import InputError, SitemapError
from sitemapsmith.messages import counted
from sitemapsmith.pages.page import Page
from sitemapsmith.pages.translations import relate_translations
from sitemapsmith.site.build import Site
from sitemapsmith.site.shown_dates import PLACEHOLDER

log = logging.getLogger("pelican.plugins.sitemapsmith")


class Run:
    """One build of a site, with its subsites. `is_second` says that it was set up twice."""

    def __init__(self, pelican: Pelican, *, is_second: bool) -> None:
        self.settings = settings = pelican.settings
        self._language = settings["DEFAULT_LANG"].lower()
        self._subsites: dict[str, Subsite] = {}  # by output path
        self.rendered: list[tuple[str, Mapping[str, Any]]] = []  # each file, with its context
        self._sitemap = Path(pelican.output_path, "sitemap.xml")
        self._stamp_before = _stamp(self._sitemap)
        is_command = "DEBUG" in settings  # only the `pelican` command adds that
        is_preview = is_command and is_second
        # The command answers an exception with a traceback. Autoreload prints one line and goes on.
        self._failure = SystemExit if is_command and not is_preview else SitemapError
        with self._messages():
            self._config = config = SitemapConfig(settings)
            output, project = Path(pelican.output_path), project_folder(settings)
            self._site = Site(output, config.site, project=project, preview=is_preview)
        self._site.follow(markup_of(settings))

    def take_static_files(self, generator: Any) -> None:
        """Take a site's static files. This comes before any of its pages is rendered."""
        if self._config.site.show_dates:
            generator.context["last_updated"] = PLACEHOLDER
        with self._messages():
            self._subsites[generator.settings["OUTPUT_PATH"]] = Subsite(generator)

    def finish(self) -> None:
        """Publish the sitemap. Unless `SITEMAP` asks for one, give way to the site's own."""
        is_asked_for = "SITEMAP" in self.settings
        was_written = _stamp(self._sitemap) not in (None, self._stamp_before)
        static_files = (page.file for page in self._static_pages())
        if not is_asked_for and (was_written or self._sitemap in static_files):
            log.info("sitemapsmith: the site has a sitemap.xml of its own, so none is written")
            return
        # Other plugins have edited the files by now.
        with self._messages():
            dead_links = self._add_pages()
            try:
                result = self._site.publish(flat_name=self._config.flat_name)
            except InputError as error:
                if is_asked_for or error.code not in ("no-pages", "no-urls"):
                    raise
                log.info("sitemapsmith: %s", error)
                return
            self._site.save_fingerprints()
        if moved := [page for page in self._site.listed if dead_links.get(page)]:
            _print_note(
                f"sitemapsmith: Pelican links to {counted(len(moved), 'URL')} with no file, such "
                f"as {dead_links[moved[0]]}, so that page is listed as {moved[0].url}; make the "
                "URL and SAVE_AS settings agree or, if your host rewrites the URL, give it in "
                "the page's canonical link"
            )
        log.info(summary(result))
        with relayed(log, self._failure, verbose=logging.INFO):
            self._site.log_left_out()

    def _add_pages(self) -> dict[Page, str]:
        """Give the pages to the site, and return the URLs with no file that Pelican links to."""
        main, folder = next(iter(self._subsites.values())), self._site.folder
        every: list[Written] = []
        files: dict[Path | None, Written] = {}  # those that were not overwritten
        for path, context in self.rendered:
            written = Written(path, self._subsites.get(context["OUTPUT_PATH"], main), context)
            if context.get("articles_previous_page"):  # which was written just before
                written.page.previous = every[-1].page
            every.append(written)
            if not files.setdefault(written.page.file, written).overrides:
                files[written.page.file] = written
        dead_links = {written.page: written.settle_url() for written in files.values()}

        originals: dict[str, Page] = {}  # by source
        translations: dict[str, dict[str, Page]] = defaultdict(dict)
        for written in sorted((w for w in files.values() if w.content), key=self._native_first):
            page, content = written.page, written.content
            # A subsite repeats the content that has no translation.
            page.is_untranslated = originals.setdefault(content.source_path, page) is not page
            if not (page.is_untranslated or page.left_out):
                first = min(each.source_path for each in (content, *content.translations))
                translations[first][content.lang] = page
        for versions in translations.values():
            relate_translations(versions, self._language)
        for written in every:  # even if a page overwrote a listing, its later pages follow it
            sources = (article.source_path for article in written.shows)
            written.page.shows = [originals[source] for source in sources if source in originals]

        for written in files.values():
            body = written.content.content if written.content else ""
            self._site.add(self._config.apply(written.page, folder), body=body)
        for page in self._static_pages() if self._site.settings.include else ():
            self._site.add_static(self._config.apply(page, folder))
        return dead_links

    def _static_pages(self) -> Iterator[Page]:
        return (page for subsite in self._subsites.values() for page in subsite.static_pages())

    def _native_first(self, written: Written) -> tuple[bool, bool]:
        language = written.content.settings["DEFAULT_LANG"].lower()
        return not written.content.in_default_lang, language != self._language

    def _messages(self) -> AbstractContextManager[None]:
        """Show the core's messages as Pelican's."""
        return relayed(log, self._failure, verbose=logging.INFO, note=_print_note)


def _print_note(text: str) -> None:
    """Pelican's log hides INFO by default, and a warning can fail the build."""
    if log.isEnabledFor(logging.WARNING):  # which --quiet turns off
        console.print(text, markup=False, emoji=False, soft_wrap=True)


def _stamp(file: Path) -> int | None:
    """A value that changes whenever a file is written, or None if there is no such file."""
    return file.stat().st_ctime_ns if file.is_file() else None
