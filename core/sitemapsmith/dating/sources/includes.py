"""The forms of include. Each function finds one form in a source, as the tool that obeys it would.

A range of lines counts as the whole file.
"""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from sitemapsmith.dating.sources.code_blocks import without_fenced_code, without_literal_blocks
from sitemapsmith.dating.sources.markup import Markup, Reference

_SNIPPET = re.compile(r"""-+8<-+(?:[ \t]+(["'])(.+)\1)?""")
_SNIPPET_PART = re.compile(r":(?:[-\d:,]{0,200}|[a-z][-\w]*)$", re.IGNORECASE)
_SNIPPET_SECTION = re.compile(r":([a-z][-\w]*)$", re.IGNORECASE)
_MARKER = re.compile(r"""\s(start|end)=(?:"([^"\\]*)"|'([^'\\]*)')""")
_BRACES = re.compile(r"(?<!\\)\{![-+]?>?([^\n{}!|\[]+)(?:[|\[][^\n{}!]*)?!(?:lines=[\d -]+)?\}")
_STARS = re.compile(r"^\{\*[ \t]*([^\s*]+)(?!\S).*\*\}$|^\{\*([^\s*]+)\*\}$", re.MULTILINE)
_VARIANT = re.compile(r"(?:_non_an|_an)?(?:_py\d+)?$")
_QUOTED = re.compile(r""""([^"]+)"|'([^']+)'""")
_JINJA_PULL = re.compile(r"(include_relative|include|import|from|extends)\s+(\S.*)", re.DOTALL)
_RST_INCLUDE = re.compile(
    r"^[ \t]*(?:\.\. +(include|literalinclude)::|:(file|diff):)[ \t]+([^<\s].*)", re.MULTILINE
)
_MYST_INCLUDE = re.compile(
    r"^[ \t>]*[`~:]{3,}[ \t]*\{(include|literalinclude)\}[ \t]+([^<\s].*)", re.MULTILINE
)
# markdown-exec's code, the table reader's calls, an OpenAPI viewer.
_COMPUTED = re.compile(
    r"""\bexec="(?:1|on|yes|true)"|\{\{ ?read_\w+\(|<(?:swagger-ui|redoc) |^\[OAD\(""", re.MULTILINE
)
# Sphinx's autodoc, Hugo's shortcodes, and the imports of MDX, VitePress and mdBook.
_FOREIGN = re.compile(
    r"(?:\.\. |\{)auto(?:module|class|function|summary)\b|\{\{[<%] ?(?:include|read-?file)"
    r"|raw-loader!|^import .*\.mdx?['\"];?$|^<<< |<!-- ?@include|\{\{#include",
    re.MULTILINE | re.IGNORECASE,
)


class SourceText(NamedTuple):
    """The text of a page or of a file that it includes."""

    text: str
    folder: Path  # the file's own
    page_folder: Path
    is_rst: bool  # whether the including page is reStructuredText


def snippets(source: SourceText, markup: Markup) -> Iterator[Reference]:
    """pymdownx.snippets: a path after the scissors, or paths between two lines of scissors."""
    if "8<-" not in source.text:
        return
    targets, in_block = [], False
    for line in map(str.strip, source.text.split("\n")):
        scissors = _SNIPPET.fullmatch(line)
        if scissors and not scissors[2]:
            in_block = not in_block
        elif scissors and not in_block:
            targets.append(scissors[2].strip())
        elif in_block and not scissors:
            targets.append(line)
    for target in targets:
        if target and not target.startswith(";"):
            name = _SNIPPET_PART.sub("", target).strip()
            files = _find(name, [*markup.snippets, source.page_folder])
            section = _SNIPPET_SECTION.search(target)
            markers = (f"[start:{section[1]}]", f"[end:{section[1]}]") if section else None
            yield Reference(target, files, markers=markers)


def braces(source: SourceText, markup: Markup) -> Iterator[Reference]:
    """`{! file !}` of markdown-include and mdx_include, and `{* file *}`, which builds on it."""
    for found in _BRACES.finditer(source.text):
        yield Reference(found[0], _find(found[1].strip(), [*markup.braces, source.folder]))
    for found in _STARS.finditer(source.text) if "{*" in source.text else ():
        files = _find(found[1] or found[2], markup.braces)
        yield Reference(found[0], _variants(files[0]) if files else ())


def include_markdown(source: SourceText, markup: Markup) -> Iterator[Reference]:
    """The include-markdown plugin, whose paths may be globs."""
    for tag in _tags(source.text, *markup.include_tags):
        name, *arguments = tag.split(maxsplit=1) or [""]
        if name in markup.include_names and arguments and (path := _QUOTED.match(arguments[0])):
            pattern = path[1] or path[2]
            beside = pattern.startswith(("./", "../"))
            folders = [source.folder] if beside else markup.include_markdown
            files = _find(pattern, folders) or _glob(pattern, folders[0])
            given = {key: double or single for key, double, single in _MARKER.findall(tag)}
            markers = (given.get("start", ""), given.get("end", "")) if given else None
            yield Reference(pattern, files, verbatim="recursive=false" in tag, markers=markers)


def jinja(source: SourceText, markup: Markup) -> Iterator[Reference]:
    """Jinja under the macros plugin, and Liquid. What a macro or a variable holds is unknown."""
    text = _without_raw(source.text, *markup.jinja_tags)
    for tag in _tags(text, *markup.jinja_tags):
        if not (pull := _JINJA_PULL.match(tag)):
            continue
        path = _QUOTED.match(pull[2])
        if path and markup.include_markdown and markup.include_tags == markup.jinja_tags:
            # Jinja and include-markdown share these tags.
            folders = [*markup.jinja, *markup.include_markdown, source.folder]
        else:
            folders = [source.folder] if pull[1] == "include_relative" else [*markup.jinja]
        yield Reference(tag, _find(path[1] or path[2] if path else pull[2].split()[0], folders))
    value = re.escape(markup.jinja_value_tag) + r"""[-\s]*+(?!page\.|["'])[\w.]+"""
    if not markup.is_guess and (found := re.search(value, text)):
        yield Reference(found[0])


def rst(source: SourceText, markup: Markup) -> Iterator[Reference]:
    """`include`, `literalinclude` and the `:file:` option, in reStructuredText and MyST."""
    if "include" not in source.text and ":file:" not in source.text:
        return
    text = (
        without_literal_blocks(source.text) if source.is_rst else without_fenced_code(source.text)
    )
    directives = [(name or key, path) for name, key, path in _RST_INCLUDE.findall(text)]
    for name, path in directives + _MYST_INCLUDE.findall(text):
        # Sphinx starts from the page, or for "/" from its source folder; docutils from the file.
        folders = markup.rst if path.startswith("/") else [source.page_folder, source.folder]
        files = _find(path.strip().lstrip("/"), folders)
        yield Reference(path.strip(), files, verbatim=name != "include")


def computed(source: SourceText, markup: Markup) -> Iterator[Reference]:
    """Content that is known to come from elsewhere, by a way that we cannot follow."""
    if any(word in source.text for word in ("exec=", "read_", "<swagger", "<redoc", "[OAD")):
        yield from (Reference(found[0]) for found in _COMPUTED.finditer(source.text))
    if markup.is_guess:
        yield from (Reference(found[0]) for found in _FOREIGN.finditer(source.text))


def _find(name: str, folders: Iterable[Path]) -> list[Path]:
    """The file of that name in the first folder that has one, in a list that may be empty."""
    for folder in folders:
        path = os.path.normpath(os.path.join(folder, name))  # noqa: PTH118
        # Unlike Path.is_file, this takes a name too long for the file system as no file.
        if os.path.isfile(path):  # noqa: PTH113
            return [Path(path)]
    return []


def _glob(pattern: str, folder: Path) -> list[Path]:
    if "\0" in pattern:
        return []
    names = glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (may be absolute)
    return [file for name in sorted(names) for file in _find(name, [folder])]


def _variants(file: Path) -> list[Path]:
    """A file with those that `{* *}` shows in tabs beside it: `app_py310.py`, `app_an/main.py`."""
    for part in (file, file.parent, file.parent.parent):
        family, within = _VARIANT.sub("", part.stem), file.relative_to(part)
        siblings = sorted(part.parent.glob(f"{glob.escape(family)}*{part.suffix}"))
        files = [s / within for s in siblings if _VARIANT.sub("", s.stem) == family]
        if len(files := list(filter(Path.is_file, files))) > 1:
            return files
    return [file]


def _tags(text: str, opening: str, closing: str) -> Iterator[str]:
    """What stands in each tag, such as `{% this %}`."""
    for piece in text.split(opening)[1:]:
        inside, is_closed, _ = piece.partition(closing)
        if is_closed:
            yield inside.strip("+-").strip()


def _without_raw(text: str, opening: str, closing: str) -> str:
    """A template less its comments and its `raw` blocks."""
    tag = rf"{re.escape(opening)}[-+]?\s*%s\s*[-+]?{re.escape(closing)}"
    before, after = tag.replace("%s", "raw"), tag.replace("%s", "endraw")
    # `{#anchor}` on a heading is not taken for a comment.
    return re.sub(rf"(?s){before}.*?(?:{after}|\Z)|\{{#[-\s].*?(?:#\}}|\Z)", "", text)
