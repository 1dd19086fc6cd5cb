"""Finds a page's views: its source, what that includes, and the Python objects that it shows."""

import filecmp
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeAlias

from sitemapsmith.dating import includes, views
from sitemapsmith.dating.api import STANDARD_LIBRARY, Packages
from sitemapsmith.dating.includes import Include, Markup, Source
from sitemapsmith.dating.views import Part, Prose, words
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page, View

_Form: TypeAlias = Callable[[Source, Markup], Iterable[Include]]

_RST = (".rst", ".rest")
_MARKDOWN = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
_HTML = (".html", ".htm")
_OTHER_MARKUP = (".mdx", ".qmd", ".adoc", ".org")
_FRAGMENTS = ("", ".txt", ".inc")  # these are in the markup of the page that includes them
_TEMPLATES = (".j2", ".jinja", ".jinja2")
_WITH_DIRECTIVES = (*_RST, *_MARKDOWN, *_HTML, *_OTHER_MARKUP, *_FRAGMENTS, *_TEMPLATES)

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
        # Python-Markdown obeys these two wherever they stand, in a docstring or a code sample too.
        self._in_code = _in_use(
            (includes.snippets, markup.snippets), (includes.braces, markup.braces)
        )
        self._in_prose = self._in_code + _in_use(
            (includes.include_markdown, markup.include_markdown), (includes.rst, markup.rst)
        )
        self._original = cache(partial(_original, project=self._project))

    def follow(self, page: Page, html: Html, written: str = "", rendered: str = "") -> None:
        """Complete a page's `views` and `text`. `Site.add` explains the last two arguments."""
        suffix = page.source.suffix.lower() if page.source else ".md"
        own = [self._own_view(page.source, suffix)] if page.source else []
        if own and not written and suffix in (*_MARKDOWN, *_RST, *_OTHER_MARKUP):
            written = own[0].read()
        folder = page.source.parent if page.source else self._project
        source = Source(rendered or written, folder, folder, suffix in _RST)
        found = self._pulled_in(page, html, source)
        if found or page.views:
            # The generator knows only which files a page needs, and not which parts of them.
            in_parts = {view.file for view in found}
            found += (v for v in page.views if type(v) is not View or v.file not in in_parts)
            originals = ((view, self._original(view.file)) for view in found)
            own += (replace(view, file=file) for view, file in originals if file)
        page.views = own
        if (own or page.shows) and not (page.is_static or page.source == page.file):
            page.text = page.text or html.content.text
        page.not_in_source = lines_not_in(written if page.source else "", page.text)

    def _own_view(self, source: Path, suffix: str) -> View:
        for suffixes, dialect in (
            (_MARKDOWN, self._markup.markdown_dialect),
            (_RST, self._markup.rst_dialect),
            (_HTML, views.HTML),
            (_OTHER_MARKUP, views.OTHER_MARKUP),
        ):
            if suffix in suffixes:
                return Prose(source, dialect=dialect, is_page=True)
        return View(source)

    def _pulled_in(self, page: Page, html: Html, source: Source) -> list[View]:
        """The views of all that a source includes, however deeply."""
        forms = list(self._in_prose)
        markup = self._markup
        if markup.jinja and page.meta.get("render_macros", markup.is_template(page.name)):
            forms.append(includes.jinja)
        page_dialect = markup.rst_dialect if source.is_rst else markup.markdown_dialect
        found: dict[View, None] = {}
        objects: list[str] = []
        sources = [(source, forms, False)]

        def take(view: View, inner_forms: list[_Form], is_code: bool) -> None:
            if view not in found and inner_forms:
                inner = Source(view.read(), view.file.parent, source.page_folder, source.is_rst)
                sources.append((inner, inner_forms, is_code))
            found[view] = None

        while sources:
            each, its_forms, is_in_code = sources.pop()
            if markup.python and not is_in_code and ("::" in each.text or "{auto" in each.text):
                objects += _OBJECT_DIRECTIVE.findall(each.prose)
            for include in (include for form in its_forms for include in form(each, markup)):
                suffix = include.file.suffix.lower()
                is_code = is_in_code or include.is_code
                dialect = page_dialect if suffix in (*_FRAGMENTS, *_MARKDOWN, *_RST) else None
                view: View = Part(include.file, include.cut)
                if dialect and not is_code:
                    view = Prose(include.file, include.cut, dialect=dialect)
                inner_forms = forms if suffix in _WITH_DIRECTIVES else self._in_code
                take(view, [] if include.is_verbatim else inner_forms, is_code)
            if objects and page.file and not sources:
                for view in self._object_views(objects, page.file, html):
                    take(view, self._in_code, is_code=True)
                objects = []
        return list(found)

    def _object_views(self, directives: list[str], built: Path, html: Html) -> list[View]:
        """The views of API docs. The built page tells which members and bodies are shown."""
        names = [name.replace(":", ".") for name in directives]
        packages = {name.partition(".")[0] for name in names}
        anchors = _ANCHOR.findall(built.read_text("utf-8", "replace"))
        shown = [anchor for anchor in anchors if anchor.partition(".")[0] in packages]
        if not shown:  # as under mkautodoc, so any member may be
            shown = [member for name in names for member in self._packages.members(name)]
        return self._packages.views([*names, *shown], html.content.text)

    @cached_property
    def _packages(self) -> Packages:
        return Packages(self._markup.python)


class Origins:
    """Tests whether a page's text comes from its sources. If it does not, they cannot date it.

    This one test needs no knowledge of macros, shortcodes, hooks or data files.
    """

    def __init__(self, pages: Sequence[Page]) -> None:
        self._pages = pages

    def comes_from(self, page: Page, included: Iterable[View]) -> bool:
        """Whether a page's source and includes have at least half of its particular words."""
        if page.shows or page.named_sources or _is_handful(page.not_in_source):
            return True
        includes = "\n".join(view.read() for view in included)
        rest = lines_not_in(includes, page.not_in_source)
        if _is_handful(rest):
            return True
        shown = words(page.text)
        foreign = words(rest) - words(includes) - words(page.views[0].read() if page.source else "")
        # The lines of a code sample may be numbered.
        foreign = {w for w in foreign if not (w.isdecimal() and str(int(w[-9:]) + 1) in shown)}
        if len(foreign) < _HANDFUL:
            return True
        particular = len(foreign - self._common_words)
        return particular < _HANDFUL or 2 * particular <= len(shown - self._common_words)

    @cached_property
    def _common_words(self) -> set[str]:
        """The words that half of the pages have, which may be the theme's."""
        texts = [page.text for page in self._pages if page.text]
        counts = Counter(word for text in texts for word in words(text))
        return {word for word, count in counts.items() if count >= max(3, len(texts) / 2)}


def _is_handful(text: str) -> bool:
    return len(words(text)) < _HANDFUL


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


def _in_use(*forms: tuple[_Form, Sequence[Path]]) -> list[_Form]:
    return [form for form, folders in forms if folders]


def _original(file: Path, project: Path) -> Path | None:
    """The file itself or, for an installed copy, the same file in the project, if it is there.

    An installed file's time is only that of its installation. CI often installs a project before
    it builds its docs, which may be a folder or two down.
    """
    packages = next((folder for folder in file.parents if folder.name in _PACKAGE_FOLDERS), None)
    if packages is None:
        return None if file.is_relative_to(STANDARD_LIBRARY) else file
    name = file.relative_to(packages)
    for folder in (project, *project.parents[:2]):
        for twin in (folder / name, folder / "src" / name):
            if twin.is_file() and filecmp.cmp(file, twin, shallow=False):
                return twin
    return None
