"""Finds a page's views, and tests whether the page's text comes from them."""

import filecmp
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from sitemapsmith.dating import views
from sitemapsmith.dating.includes import MARKDOWN, RST, Markup, Source
from sitemapsmith.dating.views import Prose, variables, words
from sitemapsmith.pages.html import Html
from sitemapsmith.pages.page import Page, View

# The directives of mkdocstrings and mkautodoc, and those of autodoc, which `scan` meets.
_OBJECT_DIRECTIVE = (
    r"(?m)^[ \t]*(?:(?:#{1,6} *)?::: ?|\.\. auto[a-z]+:: +|`{3,}\{auto[a-z]+\} +)([\w.:]+)[ \t]*$"
)
_ANCHOR = r"""\sid=["']?(?:module-)?([^\W\d][\w.]*)["' >]"""

_STANDARD_LIBRARY = filecmp.__file__.removesuffix("filecmp.py")
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}

_HANDFUL = 20  # fewer words than this that are in none of a page's sources decide nothing
_REACH = 2_000  # characters of a source that may lie between two lines of its page
_SAMPLE = 60  # pages, which are enough to tell the words that half of all pages have


class SourceReader:
    """Reads the sources of the site in `project`, which are written in `markup`."""

    def __init__(self, markup: Markup, project: Path) -> None:
        self._markup = markup
        self._project = project.absolute()
        self._settings = _read_settings(markup.settings)
        self._packages: Any = None
        self._original = cache(partial(_original, project=self._project))
        self._dialects = {
            **dict.fromkeys(MARKDOWN, markup.markdown_dialect),
            **dict.fromkeys(RST, markup.rst_dialect),
            **dict.fromkeys((".html", ".htm"), views.HTML),
            **dict.fromkeys((".mdx", ".qmd", ".adoc", ".org"), views.OTHER_MARKUP),
        }

    def follow(self, page: Page, html: Html, written: str = "", rendered: str = "") -> None:
        """Complete a page's `views` and `text`. `Site.add` explains `written` and `rendered`."""
        markup, own, suffix, folder = self._markup, [], ".md", self._project
        if file := page.source:
            suffix, folder = file.suffix.lower(), file.parent
            dialect = self._dialects.get(suffix)
            own = [Prose(file, dialect=dialect, is_page=True) if dialect else View(file)]
            if not written and dialect not in (None, views.HTML):
                written = own[0].read()
        is_template = bool(page.meta.get("render_macros", markup.is_template(page.name)))
        source = Source(markup, rendered or written, folder, folder, suffix in RST, is_template)
        found = self._pulled_in(source, html)
        if found or page.views:
            # The generator knows only which files a page needs, and not which parts of them.
            in_parts = {View(view.file) for view in found}
            found += (view for view in page.views if view not in in_parts)
            originals = ((view, self._original(view.file)) for view in found)
            own += (replace(view, file=file) for view, file in originals if file)
        page.views = own
        if page.views and not (page.shows or page.is_static or page.source == page.file):
            page.text = page.text or html.content.text
            page.not_in_source = lines_not_in(written if page.source else "", page.text)
            if page.source and self._settings:
                page.views += _shown_settings(self._settings, page, html.title, written)

    def _pulled_in(self, source: Source, html: Html) -> list[View]:
        """The views of all that a source includes, however deeply."""
        found: dict[View, None] = {}
        sources = [source]
        for each in sources:  # which grows as it is read
            for view in (*each.includes(), *self._objects(each, html)):
                if view not in found and view not in each.left_as_text:
                    inner = replace(each, text=view.read(), folder=view.file.parent)
                    inner.is_code = not isinstance(view, Prose)
                    sources.append(inner)
                found[view] = None
        return list(found)

    def _objects(self, source: Source, html: Html) -> list[View]:
        """The views of API docs. The built page tells which members and bodies are shown."""
        may_have = self._markup.python and ("::" in source.text or "{auto" in source.text)
        if not (may_have and (found := re.findall(_OBJECT_DIRECTIVE, source.prose))):
            return []
        from sitemapsmith.dating.api import Packages  # griffe is slow to load

        self._packages = packages = self._packages or Packages(self._markup.python)
        names = [name.replace(":", ".") for name in found]
        tops = {name.partition(".")[0] for name in names}
        page = html.data.decode(errors="replace")
        shown = [name for name in re.findall(_ANCHOR, page) if name.partition(".")[0] in tops]
        # With no anchors, as under mkautodoc, any member may be shown.
        shown = shown or [member for name in names for member in packages.members(name)]
        # A summary table links to the submodules, and shows their docstrings.
        shown += (n for n in re.findall(r"#([\w.]+)", page) if n.rpartition(".")[0] in names)
        return packages.views([*names, *shown], html.content.text)


def comes_from(page: Page, included: Sequence[View], common: Callable[[], set[str]]) -> bool:
    """Whether a page's source and includes have at least half of its words that are not `common`.

    If not, they cannot date it. This test needs no knowledge of macros, hooks or data files.
    """
    if page.shows or page.named_sources or len(rest := page.not_in_source) < _HANDFUL:
        return True
    for view in included:
        rest = lines_not_in(view.read(), rest) if isinstance(view, Prose) else rest
    foreign = words(rest)
    for view in (*included, *page.views[: bool(page.source)]):
        if len(foreign) >= _HANDFUL and not view.needs_proof:
            foreign -= words(view.read())
    if len(foreign) < _HANDFUL:
        return True
    shown = words(page.text)
    # The lines of a code sample may be numbered.
    foreign = {w for w in foreign if not (w.isdecimal() and str(int(w[-9:]) + 1) in shown)}
    particular = len(foreign - common())
    return particular < _HANDFUL or 2 * particular <= len(shown - common())


def common_words(pages: Sequence[Page]) -> set[str]:
    """The words that half of the pages have, which may be the theme's."""
    texts = [page.text for page in pages if page.text]
    sample = texts[:: len(texts) // _SAMPLE + 1]
    counts = Counter(word for text in sample for word in words(text))
    return {word for word, count in counts.items() if count >= max(3, len(sample) / 2)}


def lines_not_in(source: str, text: str) -> str:
    """A text's different lines, less those that a source has in the same order.

    Of most pages this leaves next to nothing, in far less time than comparing words takes.
    """
    left, position = [], 0
    for line in dict.fromkeys(text.split("\n")):
        if (found := source.find(line, position, position + len(line) + _REACH)) < 0:
            left.append(line)
        else:
            position = found + len(line)
    return "\n".join(left)


def _original(file: Path, project: Path) -> Path | None:
    """The file itself or, for an installed copy, the same file in the project, if it is there.

    An installed file's time is only that of its installation. CI often installs a project before
    it builds its docs, which may be a folder or two down.
    """
    if _PACKAGE_FOLDERS.isdisjoint(file.parts):
        return None if str(file).startswith(_STANDARD_LIBRARY) else file
    packages = next(folder for folder in (file, *file.parents) if folder.name in _PACKAGE_FOLDERS)
    name, places = file.relative_to(packages), (project, *project.parents[:2])
    twins = (folder / within / name for folder in places for within in ("", "src"))
    return next((t for t in twins if t.is_file() and filecmp.cmp(file, t, shallow=False)), None)


@dataclass(frozen=True, slots=True, kw_only=True)
class Setting(View):
    """A `value` under nested `keys` in a site's configuration, which a page seems to show."""

    keys: tuple[str, ...]
    value: str
    needs_proof = True
    part = "a value in "

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether the value is new. To move it from another key changes nothing."""
        before = _values(self.text(old), self.file.suffix)
        earlier = [before[self.keys]] if self.keys in before else before.values()
        return bool(earlier) and self.value not in earlier


def _read_settings(files: Sequence[Path]) -> list[Setting]:
    """Every setting in the files."""
    values = {file: _values(View(file).read(), file.suffix).items() for file in files}
    return [Setting(file, keys=keys, value=text) for file in files for keys, text in values[file]]


def _shown_settings(settings: list[Setting], page: Page, title: str, source: str) -> list[Setting]:
    """Those that are a page's `title`, or that its `source` names and its text has.

    Other values on a page, such as those in a menu, are its theme's.
    """
    names = variables(source)
    shown = [each for each in settings if each.keys[-1] in names and each.value in page.text]
    shown += (each for each in settings if each.value == title != page.meta.get("title"))
    # Of several keys with one value, it is the one for this page's language or section.
    steps = set(page.url.lower().split("/"))
    shown.sort(key=lambda setting: (len(steps.intersection(setting.keys)), -len(setting.keys)))
    return list({setting.value: setting for setting in shown}.values())


@lru_cache(maxsize=8)
def _values(text: str, suffix: str) -> dict[tuple[str, ...], str]:
    """Each value in a TOML or YAML file by its keys, but for those in lists."""
    import tomllib

    import yaml

    try:
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        return dict(_leaves(tomllib.loads(text) if suffix == ".toml" else yaml.load(text, loader)))
    except (ValueError, RecursionError, yaml.YAMLError):
        return {}


def _leaves(tree: object, *keys: str) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(tree, Mapping):
        for key, branch in tree.items():
            yield from _leaves(branch, *keys, key.lower())
    elif keys and not isinstance(tree, list) and (value := str(tree).strip()):
        yield keys, value
