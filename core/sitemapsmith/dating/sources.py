"""Finds a page's views: its source, what that includes, and the Python objects that it shows."""

import filecmp
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path

from sitemapsmith.dating import views
from sitemapsmith.dating.api import STANDARD_LIBRARY, Packages
from sitemapsmith.dating.includes import Markup, Source, includes_in
from sitemapsmith.dating.settings import Settings
from sitemapsmith.dating.views import Prose, words
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page, View

_RST = (".rst", ".rest")
_MARKDOWN = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
_PROSE = (*_RST, *_MARKDOWN, "", ".txt", ".inc")  # in the markup of the page that includes them

# The directives of mkdocstrings and mkautodoc, and those of autodoc, which `scan` meets.
_OBJECT_DIRECTIVE = re.compile(
    r"^[ \t]*(?:(?:#{1,6} *)?::: ?|\.\. auto[a-z]+:: +|`{3,}\{auto[a-z]+\} +)([\w.:]+)[ \t]*$", re.M
)
_ANCHOR = re.compile(r"""\sid=["']?(?:module-)?([^\W\d][\w.]*)["' >]""")

_PACKAGE_FOLDERS = ("site-packages", "dist-packages")

_HANDFUL = 20  # fewer words than this that are in none of a page's sources decide nothing
_REACH = 2_000  # characters of a source that may lie between two lines of its page


class SourceReader:
    """Reads the sources of the site in `project`, which are written in `markup`."""

    def __init__(self, markup: Markup, project: Path) -> None:
        self._markup = markup
        self._project = project.absolute()
        self._settings = Settings(markup.settings)
        self._packages = cache(partial(Packages, markup.python))
        self._original = cache(partial(_original, project=self._project))
        self._dialects = {
            **dict.fromkeys(_MARKDOWN, markup.markdown_dialect),
            **dict.fromkeys(_RST, markup.rst_dialect),
            **dict.fromkeys((".html", ".htm"), views.HTML),
            **dict.fromkeys((".mdx", ".qmd", ".adoc", ".org"), views.OTHER_MARKUP),
        }

    def follow(self, page: Page, html: Html, written: str = "", rendered: str = "") -> None:
        """Complete a page's `views` and `text`. `Site.add` explains the last two arguments."""
        own, suffix, folder = [], ".md", self._project
        if file := page.source:
            suffix, folder = file.suffix.lower(), file.parent
            dialect = self._dialects.get(suffix)
            own = [Prose(file, dialect=dialect, is_page=True) if dialect else View(file)]
            if not written and dialect not in (None, views.HTML):
                written = own[0].read()
        is_template = page.meta.get("render_macros", self._markup.is_template(page.name))
        source = Source(rendered or written, folder, folder, suffix in _RST, bool(is_template))
        found = self._pulled_in(source, html)
        # The generator knows only which files a page needs, and not which parts of them.
        in_parts = {View(view.file) for view in found}
        found += (view for view in page.views if view not in in_parts)
        originals = ((view, self._original(view.file)) for view in found)
        page.views = own + [replace(view, file=file) for view, file in originals if file]
        if (page.views or page.shows) and not (page.is_static or page.source == page.file):
            page.text = page.text or html.content.text
            page.not_in_source = lines_not_in(written if own else "", page.text)
            if own and self._markup.settings:
                page.views += self._settings.shown_on(page, html.title)

    def _pulled_in(self, source: Source, html: Html) -> list[View]:
        """The views of all that a source includes, however deeply."""
        found: dict[View, None] = {}
        sources = [source]
        for each in sources:  # which grows as it is read
            for view in self._views_in(each, html):
                if view not in found:
                    found[view] = None
                    inner = replace(each, text=view.read(), folder=view.file.parent)
                    inner.is_code = not isinstance(view, Prose)
                    sources.append(inner)
        return list(found)

    def _views_in(self, source: Source, html: Html) -> Iterator[View]:
        """The views that the directives in one source ask for."""
        markup = self._markup
        dialect = markup.rst_dialect if source.is_rst else markup.markdown_dialect
        for file, cut, is_code in includes_in(source, markup):
            is_prose = file.suffix.lower() in _PROSE and not (is_code or source.is_code)
            yield Prose(file, cut, dialect=dialect) if is_prose else View(file, cut)
        if markup.python and ("::" in source.text or "{auto" in source.text):
            names = [name.replace(":", ".") for name in _OBJECT_DIRECTIVE.findall(source.prose)]
            yield from self._object_views(names, html) if names else ()

    def _object_views(self, names: list[str], html: Html) -> list[View]:
        """The views of API docs. The built page tells which members and bodies are shown."""
        packages = {name.partition(".")[0] for name in names}
        anchors = _ANCHOR.findall(html.data.decode(errors="replace"))
        shown = [anchor for anchor in anchors if anchor.partition(".")[0] in packages]
        if not shown:  # as under mkautodoc, so any member may be
            shown = [member for name in names for member in self._packages().members(name)]
        return self._packages().views([*names, *shown], html.content.text)


class Origins:
    """Tests whether a page's text comes from its sources. If it does not, they cannot date it.

    This one test needs no knowledge of macros, shortcodes, hooks or data files.
    """

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages

    def comes_from(self, page: Page, included: Iterable[View]) -> bool:
        """Whether a page's source and includes have at least half of its particular words."""
        if page.shows or page.named_sources:
            return True
        foreign = words(page.not_in_source)
        for view in (*included, *page.views[: bool(page.source)]):
            if len(foreign) >= _HANDFUL and not view.needs_proof:
                foreign -= words(view.read())
        if len(foreign) < _HANDFUL:
            return True
        shown = words(page.text)
        # The lines of a code sample may be numbered.
        foreign = {w for w in foreign if not (w.isdecimal() and str(int(w[-9:]) + 1) in shown)}
        particular = len(foreign - self._common_words)
        return particular < _HANDFUL or 2 * particular <= len(shown - self._common_words)

    @cached_property
    def _common_words(self) -> set[str]:
        """The words that half of the pages have, which may be the theme's."""
        texts = [page.text for page in self._pages if page.text]
        counts = Counter(word for text in texts for word in words(text))
        return {word for word, count in counts.items() if count >= max(3, len(texts) / 2)}


def lines_not_in(source: str, text: str) -> str:
    """A text less the lines that a source has in the same order.

    Of most pages this leaves next to nothing, in far less time than comparing words takes.
    """
    left, position = [], 0
    for line in filter(None, text.split("\n")):
        found = source.find(line, position, position + len(line) + _REACH)
        if found < 0:
            left.append(line)
        else:
            position = found + len(line)
    return "\n".join(left)


def _original(file: Path, project: Path) -> Path | None:
    """The file itself or, for an installed copy, the same file in the project, if it is there.

    An installed file's time is only that of its installation. CI often installs a project before
    it builds its docs, which may be a folder or two down.
    """
    packages = next((folder for folder in file.parents if folder.name in _PACKAGE_FOLDERS), None)
    if packages is None:
        return None if file.is_relative_to(STANDARD_LIBRARY) else file
    name, folders = file.relative_to(packages), (project, *project.parents[:2])
    twins = (folder / within / name for folder in folders for within in ("", "src"))
    return next((t for t in twins if t.is_file() and filecmp.cmp(file, t, shallow=False)), None)
