"""The forms of include. Each function finds one form in a source, as the tool that obeys it would.

Where a directive's options are in doubt, it is taken to show the whole file.
"""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from sitemapsmith.dating import views
from sitemapsmith.dating.api import SourceOf
from sitemapsmith.dating.views import Between, Dialect, Lines
from sitemapsmith.pages.page import Cut

PAGE_FOLDER = Path()  # among the folders of a `Markup`, the folder of the page itself

_SETTINGS = ("hugo.*", "config.*", "config/_default/*", "_config.*", "mkdocs.*", "zensical.*")
_MYST_DIRECTIVE = re.compile(r"\s*\{(?!code|sourcecode)[\w:-]+\}")
_SNIPPET = re.compile(r"""-+8<-+(?:[ \t]+(["'])(.+)\1)?""")
_SNIPPET_PART = re.compile(r":(?:(?P<lines>[-\d:,]{0,200})|(?P<section>[a-zA-Z][-\w]*))$")
_MARKER = re.compile(r"""\s(start|end)=(?:"([^"\\]*)"|'([^'\\]*)')""")
_BRACES = re.compile(r"(?<!\\)\{![-+]?>?([^\n{}!|\[]+)(?:[|\[][^\n{}!]*)?!(?:lines=[\d -]+)?\}")
_BRACE_LINES = re.compile(r"(?:\[ln:|!lines=)([-\d, ]+)[\]}]")
_STARS = re.compile(r"^\{\*[ \t]*([^\s*]+)(?!\S).*\*\}$|^\{\*([^\s*]+)\*\}$", re.MULTILINE)
_VARIANT = re.compile(r"(?:_non_an|_an)?(?:_py\d+)?$")
_TAG_AND_PATH = re.compile(r"""([\w-]+)\s+(?:"([^"]+)"|'([^']+)'|(\S+))""")
_JINJA_TAGS = ("include", "include_relative", "import", "from", "extends")
# A directive of reStructuredText or MyST, its path, and the lines of its options.
_DIRECTIVE = re.compile(
    r"^[ \t>]*(?:\.\. +|([`~:]{3,})[ \t]*\{)(include|literalinclude)(?:::|\})"
    r"[ \t]+([^<\s].*)((?:\n[ \t>]*:[a-z-]+:.*)*)",
    re.MULTILINE,
)
_OPTION = re.compile(r":([a-z-]+):[ \t]*(.*)")
_FILE_OPTION = re.compile(r"^[ \t]*:(?:file|diff):[ \t]+(\S.*)", re.MULTILINE)
_MYST_VALUE = re.compile(r"""(?:"([^"\\]*)"|'([^']*)'|(?!["'#|>])((?:(?! #).)*))""")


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

        def base_paths(*names: str) -> list[Path]:
            folders: list[Path] = []
            for name, config in extensions.items():
                if name.startswith(names):
                    base = (config or {}).get("base_path", ".")
                    paths = [base] if isinstance(base, str | os.PathLike) else base
                    folders += (path if path is PAGE_FOLDER else root / path for path in paths)
            return folders

        return cls(
            # A snippet's base path may be the file itself.
            snippets=[p.parent if p.is_file() else p for p in base_paths("pymdownx.snippets")],
            braces=base_paths("mdx_include", "markdown_include"),
            python=base_paths("mkautodoc"),
            markdown_dialect=views.PYTHON_MARKDOWN,
            rst_dialect=views.PELICAN_RST,  # no other generator reads both
        )

    @classmethod
    def guessed(cls, source_dirs: Iterable[Path], project: Path = Path()) -> Self:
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

    text: str
    folder: Path  # the file's own
    page_folder: Path
    is_rst: bool  # whether the page is reStructuredText
    is_template: bool  # whether the page's macros are rendered
    is_code: bool = False  # whether this text is shown as code

    @cached_property
    def prose(self) -> str:
        """The text without its code samples, in which some directives are only shown."""
        if self.is_code:
            return ""
        return views.rst_prose(self.text) if self.is_rst else _without_fenced_code(self.text)

    def has_in_code(self, directive: str) -> bool:
        """Whether a directive stands in a code sample, so that its file is shown as code."""
        return self.prose.count(directive) < self.text.count(directive)


class Include(NamedTuple):
    """A file that a directive pulls in."""

    file: Path
    cut: Cut | None = None
    is_code: bool = False


def includes_in(source: Source, markup: Markup) -> Iterator[Include]:
    """What the directives in a source pull in, in those forms that the site uses."""
    if markup.snippets and "8<-" in source.text:
        yield from _snippets(source, markup)
    if markup.braces:
        yield from _braces(source, markup)
    if markup.include_markdown:
        yield from _include_markdown(source, markup)
    if markup.jinja and source.is_template:
        yield from _jinja(source, markup)
    if markup.rst and ("include" in source.text or ":file:" in source.text):
        yield from _rst(source, markup)


def _snippets(source: Source, markup: Markup) -> Iterator[Include]:
    """pymdownx.snippets: a path after the scissors, or paths between two lines of scissors."""
    targets, in_block = [], False
    for line in map(str.strip, source.text.split("\n")):
        scissors = _SNIPPET.fullmatch(line)
        if scissors and not scissors[2]:
            in_block = not in_block
        elif scissors and not in_block:
            targets.append(scissors[2].strip())
        elif in_block and not scissors:
            targets.append(line)
    folders = [source.page_folder / folder for folder in markup.snippets]
    for target in targets:
        cut: Cut | None = None
        part = _SNIPPET_PART.search(target)
        if part and part["section"]:
            cut = Between(f"[start:{part['section']}]", f"[end:{part['section']}]")
        elif part:
            cut = _lines(each.partition(":")[::2] for each in part["lines"].split(","))
        for file in _find(_SNIPPET_PART.sub("", target).strip(), folders):
            yield Include(file, cut, source.has_in_code(target))


def _braces(source: Source, markup: Markup) -> Iterator[Include]:
    """`{! file !}` of markdown-include and mdx_include, and `{* file *}`, which builds on it."""
    folders = [source.page_folder / folder for folder in markup.braces]
    for found in _BRACES.finditer(source.text):
        cut = _ranges(lines[1]) if (lines := _BRACE_LINES.search(found[0])) else None
        for file in _find(found[1].strip(), [*folders, source.folder]):
            yield Include(file, cut, source.has_in_code(found[0]))
    for found in _STARS.finditer(source.text) if "{*" in source.text else ():
        for file in _find(found[1] or found[2], folders):
            yield from (Include(variant, is_code=True) for variant in _variants(file))


def _include_markdown(source: Source, markup: Markup) -> Iterator[Include]:
    """The include-markdown plugin, whose paths may be globs."""
    for tag, _, path in _tags(source.text, *markup.include_tags, markup.include_names):
        folders = [source.folder] if path.startswith(("./", "../")) else markup.include_markdown
        given = {key: double or single for key, double, single in _MARKER.findall(tag)}
        cut = Between(given.get("start", ""), given.get("end", "")) if given else None
        matches = glob.iglob(path, root_dir=folders[0], recursive=True)  # noqa: PTH207
        for file in _find(path, folders) or (f for name in matches for f in _find(name, folders)):
            yield Include(file, cut, source.has_in_code(tag))


def _jinja(source: Source, markup: Markup) -> Iterator[Include]:
    """Jinja under the macros plugin, and Liquid."""
    text = _without_raw(source.text, *markup.jinja_tags)
    for tag, name, path in _tags(text, *markup.jinja_tags, _JINJA_TAGS):
        if name not in markup.include_names or not _MARKER.search(tag):  # or it is the one above
            for file in _find(path, [source.folder] if "relative" in name else markup.jinja):
                yield Include(file, is_code=name in ("import", "from") or source.has_in_code(tag))


def _rst(source: Source, markup: Markup) -> Iterator[Include]:
    """`include`, `literalinclude` and the `:file:` option, in reStructuredText and MyST."""

    def find(path: str) -> list[Path]:
        # Sphinx starts from the page, or for "/" from its source folder; docutils from the file.
        folders = markup.rst if path.startswith("/") else [source.page_folder, source.folder]
        return _find(path.strip().lstrip("/"), folders)

    for path in _FILE_OPTION.findall(source.prose):
        yield from (Include(file, is_code=True) for file in find(path))
    for fence, name, path, lines in _DIRECTIVE.findall(source.prose):
        options = {key: value.strip() for key, value in _OPTION.findall(lines)}
        if fence:  # MyST reads a value as YAML does
            values = {key: _MYST_VALUE.fullmatch(value) for key, value in options.items()}
            options = {key: "".join(value.groups("")) for key, value in values.items() if value}
        is_prose = name == "include" and options.keys().isdisjoint(("code", "literal", "parser"))
        yield from (Include(file, _cut_of(options), not is_prose) for file in find(path))


def _cut_of(options: Mapping[str, str]) -> Cut | None:
    """What a directive's options select. Of several, the one that is applied first holds it all."""
    if "diff" in options:
        return None
    if name := options.get("pyobject"):
        return SourceOf(name)
    if "start-line" in options or "end-line" in options:
        return _lines([(options.get("start-line", ""), options.get("end-line", ""))], first=0)
    start = options.get("start-after") or options.get("start-at", "")
    end = options.get("end-before") or options.get("end-at", "")
    if start or end:
        return Between(start, end, whole_lines="start-at" in options or "end-at" in options)
    return _ranges(options.get("lines", ""))


def _ranges(text: str) -> Lines | None:
    """Lines that are given as in "1, 3-5, 9-"."""
    ranges = (each.split("-") for each in re.findall(r"[-\d]+", text))
    return _lines((bounds[0], bounds[-1]) for bounds in ranges)


def _lines(bounds: Iterable[tuple[str, str]], *, first: int = 1) -> Lines | None:
    """Lines by their bounds as they were typed, where `first` is the number of the top line."""
    try:
        pairs = [(int(start or first), int(stop) if stop else None) for start, stop in bounds]
    except ValueError:
        return None
    if not pairs or any(stop and 0 < stop < start for start, stop in pairs):  # mdx_include reverses
        return None
    return Lines(tuple((start - first if start > 0 else start, stop) for start, stop in pairs))


def _find(name: str, folders: Iterable[Path]) -> list[Path]:
    """The file of that name in the first folder that has one, in a list that may be empty."""
    for folder in folders:
        path = os.path.normpath(os.path.join(folder, name))  # noqa: PTH118
        # Unlike Path.is_file, this takes a name too long for the file system as no file.
        if os.path.isfile(path):  # noqa: PTH113
            return [Path(path)]
    return []


def _variants(file: Path) -> list[Path]:
    """A file with those that `{* *}` shows in tabs beside it: `app_py310.py`, `app_an/main.py`."""
    for part in (file, file.parent, file.parent.parent):
        family, within = _VARIANT.sub("", part.stem), file.relative_to(part)
        siblings = sorted(part.parent.glob(f"{glob.escape(family)}*{part.suffix}"))
        files = [s / within for s in siblings if _VARIANT.sub("", s.stem) == family]
        if len(files := list(filter(Path.is_file, files))) > 1:
            return files
    return [file]


def _tags(
    text: str, opening: str, closing: str, names: Sequence[str]
) -> Iterator[tuple[str, str, str]]:
    """Each tag with one of the names, such as `{% include "a.md" %}`, with its name and path."""
    for piece in text.split(opening)[1:]:
        tag, is_closed, _ = piece.partition(closing)
        found = _TAG_AND_PATH.match(tag.strip("+-").strip())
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
        if not (block["end"] and _MYST_DIRECTIVE.match(block["info"])):
            return ""
        return block["fence"] + block["info"] + _without_fenced_code(block["inside"])

    return views.FENCED.sub(kept, markdown)
