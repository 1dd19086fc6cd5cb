"""The forms of include. Each is found in a source as the tool that obeys it would find it.

Where a directive's options are in doubt, it is taken to show the whole file.
"""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sitemapsmith.dating import views
from sitemapsmith.dating.views import Dialect, Prose, between, line_ranges
from sitemapsmith.pages.page import Cut, View

PAGE_FOLDER = Path()  # among the folders of a `Markup`, the folder of the page itself

RST = (".rst", ".rest")
MARKDOWN = (".md", ".markdown", ".mdown", ".mkdn", ".mkd")
_PROSE = (*RST, *MARKDOWN, "", ".txt", ".inc")  # in the markup of the page that includes them
_SETTINGS = ("hugo.*", "config.*", "config/_default/*", "_config.*", "mkdocs.*", "zensical.*")
_JINJA_TAGS = ("include", "include_relative", "import", "from", "extends")

_SNIPPET = re.compile(r"""-+8<-+(?:[ \t]+(["'])(.+)\1)?""")
_SNIPPET_PART = re.compile(r":(?:(?P<lines>[-\d:,]{0,200})|(?P<section>[a-zA-Z][-\w]*))$")
_BRACES = r"(?<!\\)\{![-+]?>?([^\n{}!|\[]+)(?:[|\[][^\n{}!]*)?!(?:lines=[\d -]+)?\}"
_STARS = r"(?m)^\{\*[ \t]*([^\s*]+)(?!\S).*\*\}$|^\{\*([^\s*]+)\*\}$"
_VARIANT = r"(?:_non_an|_an)?(?:_py\d+)?$"
_TAG_AND_PATH = r"""([\w-]+)\s+(?:"([^"]+)"|'([^']+)'|(\S+))"""
_MARKER = r"""\s(start|end)=(?:"([^"\\]*)"|'([^'\\]*)')"""
_DIRECTIVE = (  # its fence if it is MyST's, its name, its path, and the lines of its options
    r"(?m)^[ \t>]*(?:\.\. +|([`~:]{3,})[ \t]*\{)(include|literalinclude)(?:::|\})"
    r"[ \t]+([^<\s].*)((?:\n[ \t>]*:[a-z-]+:.*)*)"
)
_FILE_OPTION = r"(?m)^[ \t]*:(?:file|diff):[ \t]+(\S.*)"
_MYST_VALUE = r"""(?:"([^"\\]*)"|'([^']*)'|(?!["'#|>])((?:(?! #).)*))"""
_MYST_DIRECTIVE = r"\s*\{(?!code|sourcecode)[\w:-]+\}"


@dataclass(frozen=True, kw_only=True)
class Markup:
    """A site's markup. For each form of directive, it has the folders in which its paths start.

    A form with no folders is not in use, so on this site it is only text.
    """

    snippets: Sequence[Path] = ()  # --8<-- "file"
    braces: Sequence[Path] = ()  # {! file !} and {* file *}
    include_markdown: Sequence[Path] = ()  # {% include-markdown "file" %}
    jinja: Sequence[Path] = ()  # {% include "file" %}
    rst: Sequence[Path] = ()  # include and literalinclude, in reStructuredText and MyST
    python: Sequence[Path] = ()  # ::: package.object
    settings: Sequence[Path] = ()  # the configuration files, whose values a page may show

    markdown_dialect: Dialect = views.COMMONMARK
    rst_dialect: Dialect = views.SPHINX_RST
    include_tags: tuple[str, str] = ("{%", "%}")
    include_names: Sequence[str] = ("include-markdown", "include")
    jinja_tags: tuple[str, str] = ("{%", "%}")
    # Says by a page's name whether it is a template, if its `render_macros` does not say.
    is_template: Callable[[str], bool] = lambda _: True

    @classmethod
    def of_markdown(cls, extensions: Mapping[str, Mapping[str, Any] | None], root: Path) -> Self:
        """The markup of a build that runs in `root`, with these Python-Markdown extensions."""

        def base_paths(*names: str) -> Iterator[Path]:
            for name, config in extensions.items():
                if name.startswith(names):
                    base = (config or {}).get("base_path", ".")
                    paths = [base] if isinstance(base, str | os.PathLike) else base
                    yield from (path if path is PAGE_FOLDER else root / path for path in paths)

        return cls(
            # A snippet's base path may be the file itself.
            snippets=[p.parent if p.is_file() else p for p in base_paths("pymdownx.snippets")],
            braces=list(base_paths("mdx_include", "markdown_include")),
            python=list(base_paths("mkautodoc")),
            markdown_dialect=views.PYTHON_MARKDOWN,
            rst_dialect=views.PELICAN_RST,  # no other generator reads both
        )

    @classmethod
    def guessed(cls, source_dirs: Iterable[Path], project: Path) -> Self:
        """Every form, from the usual folders, for a site whose configuration we cannot read."""
        sources = [folder.absolute() for folder in source_dirs]
        folders = list(dict.fromkeys([*sources, *(s.parent for s in sources), project.absolute()]))
        named = (file for folder in folders for name in _SETTINGS for file in folder.glob(name))
        return cls(
            snippets=[*folders, PAGE_FOLDER],
            braces=folders,
            include_markdown=folders,
            include_names=["include-markdown"],
            jinja=[*(folder / "_includes" for folder in folders), *folders],
            rst=folders,
            python=[*folders, *(folder / "src" for folder in folders)],
            settings=sorted(file for file in named if file.suffix in (".toml", ".yaml", ".yml")),
        )


@dataclass
class Source:
    """The text of a page, or of what it includes."""

    markup: Markup
    text: str
    folder: Path  # the file's own
    page_folder: Path
    is_rst: bool  # whether the page is reStructuredText
    is_template: bool  # whether the page's macros are rendered
    is_code: bool = False  # whether this text is shown as code
    left_as_text: set[View] = field(default_factory=set)  # includes whose directives are not obeyed

    @cached_property
    def prose(self) -> str:
        """The text without its code samples, in which some directives are only shown."""
        without_code = views.rst_prose if self.is_rst else _without_fenced_code
        return "" if self.is_code else without_code(self.text)

    def includes(self) -> Iterator[View]:
        """What the directives pull in, in those forms that the site uses."""
        if self.markup.snippets and "8<-" in self.text:
            yield from self._snippets()
        if self.markup.braces:
            yield from self._braces()
        if self.markup.include_markdown:
            yield from self._include_markdown()
        if self.markup.jinja and self.is_template:
            yield from self._jinja()
        if self.markup.rst and ("include" in self.text or ":file:" in self.text):
            yield from self._rst()

    def _view(self, file: Path, cut: Cut | None, directive: str = "") -> View:
        """An included file is shown as prose, unless its directive stands in a code sample."""
        is_in_code = directive and self.prose.count(directive) < self.text.count(directive)
        if file.suffix.lower() in _PROSE and not is_in_code:
            dialect = self.markup.rst_dialect if self.is_rst else self.markup.markdown_dialect
            return Prose(file, cut, dialect=dialect)
        return View(file, cut)

    def _snippets(self) -> Iterator[View]:
        """pymdownx.snippets: a path after the scissors, or paths between two lines of scissors."""
        folders, in_block = [self.page_folder / folder for folder in self.markup.snippets], False
        for line in map(str.strip, self.text.split("\n")):
            scissors = _SNIPPET.fullmatch(line)
            if scissors and not scissors[2]:
                in_block = not in_block
            elif in_block != bool(scissors):
                target = scissors[2].strip() if scissors else line
                cut, part = None, _SNIPPET_PART.search(target)
                if part and (section := part["section"]):
                    cut = Cut(between, (f"[start:{section}]", f"[end:{section}]"))
                elif part:
                    ranges = tuple(each.partition(":")[::2] for each in part["lines"].split(","))
                    cut = Cut(line_ranges, (ranges,))
                if file := _find(_SNIPPET_PART.sub("", target).strip(), folders):
                    yield self._view(file, cut, target)

    def _braces(self) -> Iterator[View]:
        """`{! file !}` of markdown-include and mdx_include, and `{* file *}` that builds on it."""
        folders = [self.page_folder / folder for folder in self.markup.braces]
        for found in re.finditer(_BRACES, self.text):
            lines = re.search(r"(?:\[ln:|!lines=)([-\d, ]+)[\]}]", found[0])
            if file := _find(found[1].strip(), [*folders, self.folder]):
                yield self._view(file, _ranges(lines[1]) if lines else None, found[0])
        for spaced, tight in re.findall(_STARS, self.text) if "{*" in self.text else ():
            if file := _find(spaced or tight, folders):
                yield from map(View, _variants(file))

    def _include_markdown(self) -> Iterator[View]:
        """The include-markdown plugin, whose paths may be globs."""
        for tag, _, path in _tags(self.text, *self.markup.include_tags, self.markup.include_names):
            is_beside = path.startswith(("./", "../"))
            folders = [self.folder] if is_beside else self.markup.include_markdown
            given = {key: double or single for key, double, single in re.findall(_MARKER, tag)}
            cut = Cut(between, (given.get("start", ""), given.get("end", ""))) if given else None
            matches = glob.iglob(path, root_dir=folders[0], recursive=True)  # noqa: PTH207
            for name in [path] if _find(path, folders) else matches:
                if file := _find(name, folders):
                    view = self._view(file, cut, tag)
                    if "recursive=false" in tag:
                        self.left_as_text.add(view)
                    yield view

    def _jinja(self) -> Iterator[View]:
        """Jinja under the macros plugin, and Liquid."""
        marks = self.markup.jinja_tags
        for tag, name, path in _tags(_without_raw(self.text, *marks), *marks, _JINJA_TAGS):
            if name in self.markup.include_names and re.search(_MARKER, tag):
                continue  # only include-markdown takes markers
            if file := _find(path, [self.folder] if "relative" in name else self.markup.jinja):
                yield View(file) if name in ("import", "from") else self._view(file, None, tag)

    def _rst(self) -> Iterator[View]:
        """`include`, `literalinclude` and the `:file:` option, in reStructuredText and MyST."""

        def find(path: str) -> Path | None:
            # Sphinx starts from the page, or for "/" from its sources; docutils from the file.
            folders = self.markup.rst if path.startswith("/") else [self.page_folder, self.folder]
            return _find(path.strip().lstrip("/"), folders)

        yield from map(View, filter(None, map(find, re.findall(_FILE_OPTION, self.prose))))
        for fence, name, path, lines in re.findall(_DIRECTIVE, self.prose):
            options = {key: value.strip() for key, value in re.findall(r":([a-z-]+):(.*)", lines)}
            if fence:  # MyST reads a value as YAML does
                values = {key: re.fullmatch(_MYST_VALUE, value) for key, value in options.items()}
                options = {key: "".join(value.groups("")) for key, value in values.items() if value}
            is_code = name != "include" or options.keys() & {"code", "literal", "parser"}
            if file := find(path):
                cut = _cut_of(options)
                yield View(file, cut) if is_code else self._view(file, cut)


def _cut_of(options: Mapping[str, str]) -> Cut | None:
    """What a directive's options select. Of several, the one that is applied first holds it all."""
    if "diff" in options:
        return None
    if name := options.get("pyobject"):
        from sitemapsmith.dating.api import source_of

        return Cut(source_of, (name,))
    if "start-line" in options or "end-line" in options:
        return Cut(line_ranges, (((options.get("start-line"), options.get("end-line")),), 0))
    start = options.get("start-after") or options.get("start-at", "")
    end = options.get("end-before") or options.get("end-at", "")
    if start or end:
        return Cut(between, (start, end, "start-at" in options or "end-at" in options))
    return _ranges(options["lines"]) if "lines" in options else None


def _ranges(text: str) -> Cut:
    """Lines that are given as in "1, 3-5, 9-"."""
    ranges = (each.split("-") for each in re.findall(r"[-\d]+", text))
    return Cut(line_ranges, (tuple((bounds[0], bounds[-1]) for bounds in ranges),))


def _find(name: str, folders: Iterable[Path]) -> Path | None:
    """The file of that name in the first folder that has one."""
    paths = (os.path.normpath(os.path.join(folder, name)) for folder in folders)  # noqa: PTH118
    # Unlike Path.is_file, this takes a name too long for the file system as no file.
    return next(map(Path, filter(os.path.isfile, paths)), None)


def _variants(file: Path) -> list[Path]:
    """A file with those that `{* *}` shows in tabs beside it: `app_py310.py`, `app_an/main.py`."""
    for part in (file, file.parent, file.parent.parent):
        family, within = re.sub(_VARIANT, "", part.stem), file.relative_to(part)
        siblings = sorted(part.parent.glob(f"{glob.escape(family)}*{part.suffix}"))
        files = [s / within for s in siblings if re.sub(_VARIANT, "", s.stem) == family]
        if len(files := list(filter(Path.is_file, files))) > 1:
            return files
    return [file]


def _tags(
    text: str, opening: str, closing: str, names: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    """Each tag with one of the names, such as `{% include "a.md" %}`, with its name and path."""
    for piece in text.split(opening)[1:]:
        tag, is_closed, _ = piece.partition(closing)
        found = re.match(_TAG_AND_PATH, tag.strip("+-").strip())
        if is_closed and found and found[1] in names and "\0" not in tag:
            yield tag, found[1], found[2] or found[3] or found[4]


def _without_raw(text: str, opening: str, closing: str) -> str:
    """A template less its comments and its `raw` blocks."""
    tag = rf"{re.escape(opening)}[-+]?\s*%s\s*[-+]?{re.escape(closing)}"
    before, after = tag.replace("%s", "raw"), tag.replace("%s", "endraw")
    # `{#anchor}` on a heading is not taken for a comment.
    return re.sub(rf"(?s){before}.*?(?:{after}|\Z)|\{{#[-\s].*?(?:#\}}|\Z)", "", text)


def _without_fenced_code(markdown: str) -> str:
    """Markdown less its fenced code. MyST's directives are fences too, and they stay."""

    def kept(block: re.Match[str]) -> str:
        if not (block["end"] and re.match(_MYST_DIRECTIVE, block["info"])):
            return ""
        return block["fence"] + block["info"] + _without_fenced_code(block["inside"])

    has_fence = "```" in markdown or "~~~" in markdown
    return re.sub(views.FENCED, kept, markdown) if has_fence else markdown
