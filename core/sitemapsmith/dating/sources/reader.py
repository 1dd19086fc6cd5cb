"""Follows a page's directives, and those of the files that they pull in."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

from sitemapsmith.dating.sources import includes
from sitemapsmith.dating.sources.copies import original
from sitemapsmith.dating.sources.includes import SourceText
from sitemapsmith.dating.sources.markup import Markup, Reference
from sitemapsmith.pages.excerpts import MAX_SOURCE_BYTES, Excerpt
from sitemapsmith.pages.page import Page

_Form: TypeAlias = Callable[[SourceText, Markup], Iterable[Reference]]

_RST = (".rst", ".rest")
_PAGES = (*_RST, ".md", ".markdown", ".mdown", ".mkdn", ".mkd", ".mdx", ".qmd")
_PROSE = (*_PAGES, "", ".txt", ".inc", ".html", ".j2", ".jinja", ".jinja2")


class SourceReader:
    """Reads the sources of the site in `project`, which are written in `markup`."""

    def __init__(self, markup: Markup, project: Path) -> None:
        self._markup = markup
        self._project = project.absolute()
        self._is_off = markup == Markup()
        # Python-Markdown obeys these two wherever they stand, in a docstring or a code sample too.
        self._in_code = _in_use(
            (includes.snippets, markup.snippets), (includes.braces, markup.braces)
        )
        self._in_prose = self._in_code + _in_use(
            (includes.include_markdown, markup.include_markdown), (includes.rst, markup.rst)
        )
        if markup.python:
            from sitemapsmith.dating.sources.docstrings import Docstrings

            self._in_prose.append(Docstrings(markup))
        self._in_prose.append(includes.computed)
        self._original = cache(partial(original, project=self._project))
        self._search_included = cache(self._search_file)

    def follow(self, page: Page) -> None:
        """Add to a page's `pulled_in` and `unfollowed` what its source pulls in."""
        folder = page.source.parent if page.source else self._project
        suffix = page.source.suffix.lower() if page.source else ""
        is_rst = suffix in _RST
        forms = tuple(self._in_prose)
        if self._markup.jinja and page.meta.get("render_macros", self._markup.jinja_by_default):
            forms += (includes.jinja,)
        references: list[Reference] = []
        if page.text is not None:
            references += self._search(SourceText(page.text, folder, folder, is_rst), forms)
        elif page.source and suffix in _PAGES and not self._is_off:
            references += self._search_file(page.source, folder, is_rst, forms)
        if not (references or page.pulled_in):  # as on most pages
            return

        files, searched = dict.fromkeys(page.pulled_in), set()
        for reference in references:  # which grows as it is read
            for file in reference.files:
                files[file] = None
                if not reference.verbatim and file not in searched:
                    searched.add(file)
                    references += self._search_included(file, folder, is_rst, forms)

        page.excerpts = {**page.excerpts, **_excerpts(references)}
        page.pulled_in = tuple(filter(None, map(self._original, files)))
        page.unfollowed += (
            *(reference.written for reference in references if not reference.files),
            *(f"the installed {file}" for file in files if not self._original(file)),
        )

    def _search_file(
        self, file: Path, page_folder: Path, is_rst: bool, forms: Sequence[_Form]
    ) -> list[Reference]:
        try:
            if file.stat().st_size > MAX_SOURCE_BYTES:
                return [Reference(f"{file}, which is too big to search")]
            text = file.read_text("utf-8-sig", "replace")
        except OSError:  # a temporary source is gone by now
            return []
        source = SourceText(text, file.parent, page_folder, is_rst)
        return self._search(source, forms if file.suffix.lower() in _PROSE else self._in_code)

    def _search(self, source: SourceText, forms: Sequence[_Form]) -> list[Reference]:
        return [reference for form in forms for reference in form(source, self._markup)]


def _excerpts(references: Iterable[Reference]) -> dict[Path, Excerpt]:
    """The excerpt of each file that is pulled in only between markers."""
    markers = defaultdict(list)
    for reference in references:
        for file in reference.files:
            markers[file].append(reference.markers)
    return {
        file: Excerpt(file, tuple(filter(None, pairs)))
        for file, pairs in markers.items()
        if all(pairs)
    }


def _in_use(*forms: tuple[_Form, Sequence[Path]]) -> list[_Form]:
    return [form for form, folders in forms if folders]
