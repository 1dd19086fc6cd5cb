"""What a page shows of a text file: all of it or a part, as code or as prose.

Wherever a view cannot be sure that two versions look the same, it says that they differ.
"""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from textwrap import dedent
from typing import NamedTuple, TypeAlias

from selectolax.lexbor import LexborHTMLParser

from sitemapsmith.pages.page import Cut, View, trimmed

_Fields: TypeAlias = dict[str, list[str]]

_TO_SPACES = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_OTHER_PUNCTUATION = re.compile("[\xa0-\xbf\u2000-\u206f\u3000-\u301f\uff01-\uff0f]")

_FENCED_HEADER = r"(?m)\s*(---|\+\+\+)[ \t]*\n(?P<fields>(?s:.*?))^(?:\1|\.\.\.)[ \t]*$"
_OR_BARE = r"|(?P<bare>(?:[\w-]+:.*\n(?: {4}.*\n)*)+)"  # "Title: ..." with no fence around it
_FIELD_LIST = r"\n*(?P<fields>(?::[^:\n]+:(?: .*)?\n(?: .*\n)*)+)"
_RST_TITLE = r"(?P<title>\n*(?:\W{3,}\n)?.+\n[=#*~^-]{3,}\n)?"
_FIELD = re.compile(r"^:?([^\s:=-][^:=\n]*)[:=](.*(?:\n(?:[ \t-].*|$))*)", re.MULTILINE)
_SHOWN_FIELDS = {"title", "description", "summary"}
GROUPING_FIELDS = {"tags", "category", "categories", "author", "authors", "series", "lang"}
_LISTED_FIELDS = _SHOWN_FIELDS | GROUPING_FIELDS | {"date", "slug", "status", "draft"}
_USUAL_TEMPLATES = {"main", "blog-post", "default", "page", "post", "article", "single", "doc"}

# Words in a source that a reader may never see: tags, entities, and links' labels and targets.
_MARKUP = re.compile(r"<[^<>\n]*>|&#?\w+;|\]\[[^\]\n]*|\]\([^)\n]*|\[[^\[\]\n]*\]:.*")
_LINES_TO_TRY = 20
# Some comments are directives, such as <!-- more --> and <!-- material/tags -->.
_PLAIN_COMMENT = re.compile(r"<!--(?!\s*(?:[\w-]+[:/]\w|@|more\s*-->))(?s:.*?)(?:-->|\Z)")
_PREFORMATTED = re.compile(r"(<(?:pre|script)\b(?s:.*?)(?:</pre>|</script>|\Z))")
_DEFINITION = re.compile(r"^ {0,3}\*?(\[[^\]\n]+\]):.*", re.MULTILINE)
_BLOCK_START = re.compile(r"(?<=\n\n)(?=\S)")

# Many sites need none of these, so they are compiled only when they are used.
FENCED = (
    r"(?m)^[ \t>]*(?P<fence>`{3,20}+|~{3,20}+)(?P<info>[^`\n]*)$(?P<inside>(?s:.*?))"
    r"(?P<end>^[ \t>]*(?P=fence)[`~]*[ \t]*$|\Z)"
)
_HEADING = (
    r"(?m)^(?:(?P<hashes>#{1,6}) +(?P<title>.+)"
    r"|(?P<underlined>\S.*)\n(?P<underline>[^\w\s`])"
    # An underline has three marks or more, unless the title is shorter than that.
    r"(?:(?P=underline){2,}|(?:(?<=^.\n.)|(?<=^..\n.))(?P=underline)?) *$"
    r"|\.\. auto(?:class|function|exception):: *(?P<object>.+)"
    r"|```(?!\{|`|$)(?s:.*?)(?:^```|\Z))"  # a code sample, whose comments are no headings
)
_RST_BLOCK = (  # a line that opens a code sample or a comment, and those indented under it
    r"(?m)^(?P<indent>[ \t]*+)"
    r"(?:(?P<opening>(?!\.\. ).*::|\.\. +(?:code|code-block|sourcecode|parsed-literal)::.*)"
    r"|\.\.(?: (?![_\[]|.*::).*)?)[ \t]*$(?P<inside>(?:\n(?:(?P=indent)[ \t].*|[ \t]*$))*+)"
)
_BULLET = re.compile(r" *(?:(?:[-*+]|#\.|\d+[.)]) +)?")
_UNDERLINE = re.compile(r"^([^\w\s])\1{2,}$")


def in_words(text: str) -> list[str]:
    """The words and numbers of a text, in lower case."""
    plain = text if text.isascii() else _OTHER_PUNCTUATION.sub(" ", text)
    # This is far faster than a regex for words.
    return plain.lower().encode(errors="replace").translate(_TO_SPACES).decode().split()


def words(text: str) -> set[str]:
    """The different words and numbers in a text."""
    return set(in_words(text))


def variables(source: str) -> set[str]:
    """The names in a template's tags, such as `{{ site.version }}`, in lower case."""
    return set(re.findall(r"[\w-]+", " ".join(re.findall(r"\{[{%][^{}]*", source)).lower()))


def paragraphs(body: str) -> list[str]:
    """The parts of a text between blank lines."""
    return re.split(r"\n\s*\n", body.strip())


def between(text: str, start: str, end: str, whole_lines: bool = False) -> str:
    """The text from one marker to another, or more if one is missing or empty."""
    before, found, rest = text.partition(start) if start else ("", "", text)
    if start and not found:
        return text
    # Tools disagree about a marker that is repeated, so then all the rest counts.
    has_one_end = end and rest.count(end) == 1 and not (start and start in rest)
    last = rest.index(end) if has_one_end else len(rest)
    if whole_lines:
        return before.rpartition("\n")[2] + start + rest[:last] + rest[last:].partition("\n")[0]
    return rest[:last]


def line_ranges(text: str, ranges: Sequence[tuple[str, str]], top: int = 1) -> str:
    """The lines within bounds as they were typed, where `top` is the number of the first line."""
    try:
        bounds = [(int(start or top), int(stop) if stop else None) for start, stop in ranges]
    except ValueError:
        return text
    if not bounds or any(stop and 0 < stop < start for start, stop in bounds):
        return text  # mdx_include would reverse the lines
    lines = text.splitlines(keepends=True)
    parts = (lines[start - top if start > 0 else start : stop] for start, stop in bounds)
    return "".join(line for part in parts for line in part)


def headings(text: str, depth: int, cut: Cut | None) -> str:
    """What a table of contents shows of a text: its headings, and autodoc's objects under them."""
    levels: dict[str, int] = {}  # the marks of headings rank in the order of their first use
    level, lines = 0, []
    for found in re.finditer(_HEADING, cut.take(text, *cut.arguments) if cut else text):
        if mark := found["hashes"] or found["underline"]:
            level = levels.setdefault(mark, len(levels) + 1)
        if (title := found["title"] or found["underlined"]) and level <= depth:
            lines.append(f"{level} {title}")
        elif found["object"] and level < depth:
            lines.append(found["object"])
    return "\n".join(lines)


class Dialect(NamedTuple):
    """A markup language."""

    header: str  # a pattern for its front matter
    look_alike: Callable[[str, str], bool]  # whether two bodies are sure to look the same


@dataclass(frozen=True, slots=True, kw_only=True)
class Prose(View):
    """A file or a part of it, as a reader sees it once it is rendered."""

    dialect: Dialect
    is_page: bool = False  # so it may have front matter

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether the title, the description or the rendered body differs."""
        old_fields, old_body = self._shown(*self.split(self.text(old)))
        new_fields, new_body = self._shown(*self.split(self.text(new)))
        if old_body == new_body or old_fields != new_fields:
            return old_fields != new_fields
        # Rendering is slow, and nearly every edit adds or removes a word.
        if _adds_a_word(old_body, new_body) or _adds_a_word(new_body, old_body):
            return True
        try:
            return not self.dialect.look_alike(trimmed(old_body), trimmed(new_body))
        except Exception:  # an old version may be too malformed for its renderer
            return True

    def split(self, text: str) -> tuple[_Fields, str]:
        """The fields of a text's front matter, and its body."""
        if not (self.is_page and (header := re.match(self.dialect.header, text))):
            return {}, text
        parts = header.groupdict("")
        fields = defaultdict(list)
        for key, value in _FIELD.findall(parts["fields"] or parts.get("bare", "")):
            fields[key.strip().lower()].append(" ".join(value.split()).strip("\"'"))
        return fields, parts.get("title", "") + text[header.end() :]

    def _shown(self, fields: _Fields, body: str) -> tuple[_Fields, str]:
        templates = (*fields.get("template", ()), *fields.get("layout", ()))
        has_own_template = any(t.removesuffix(".html") not in _USUAL_TEMPLATES for t in templates)
        if has_own_template or not fields or not body.strip():
            return fields, body
        return {key: fields[key] for key in fields.keys() & (_SHOWN_FIELDS | variables(body))}, body


@dataclass(frozen=True, slots=True, kw_only=True)
class Teaser(Prose):
    """What a listing shows of a post: what describes it, and its first `paragraphs`."""

    is_page: bool = True
    paragraphs: int
    has_tags: bool
    part = "what a listing shows of "

    def _shown(self, fields: _Fields, body: str) -> tuple[_Fields, str]:
        start = "\n\n".join(paragraphs(body)[: self.paragraphs])
        listed = _LISTED_FIELDS if self.has_tags else _LISTED_FIELDS - {"tags"}
        return {key: fields[key] for key in fields.keys() & listed}, start


def rst_prose(rst: str) -> str:
    """reStructuredText less its code samples and its comments."""
    return re.sub(_RST_BLOCK, r"\g<indent>\g<opening>\n", rst)


def unwrapped(rst: str) -> list[str]:
    """The paragraphs of reStructuredText or of a docstring, each on one line, and then its code."""
    lines: list[str] = []
    margin = None  # how far the next line of the open paragraph would be indented
    for line in rst_prose(rst).split("\n"):
        content = line.strip()
        if not content:
            margin = None
        elif content.startswith((">>>", "...", "|", "+-")) or _UNDERLINE.fullmatch(content):
            lines.append(_UNDERLINE.sub(r"\1\1\1", line))  # however long it is drawn
            margin = None
        elif len(line) - len(line.lstrip()) == margin:
            lines[-1] += " " + " ".join(content.split())
        else:
            start = bullet[0] if (bullet := _BULLET.match(line)) else ""
            margin = len(start)
            lines.append(start + " ".join(line[margin:].split()))
    samples = [code.rstrip() for _, opening, code in re.findall(_RST_BLOCK, rst) if opening]
    return lines + samples + (_fenced_code(rst) if "```" in rst else [])  # it may be Markdown


def _adds_a_word(old: str, new: str) -> bool:
    """Whether the first changed lines show a word that the old text has nowhere."""
    known_text, known_lines = old.lower(), set(old.split("\n"))
    lines = (line for line in _PLAIN_COMMENT.sub("", new).split("\n") if line not in known_lines)
    return any(
        word.isalpha() and word not in known_text
        for line in islice(lines, _LINES_TO_TRY)
        for word in in_words(_MARKUP.sub(" ", line))
    )


@cache
def _commonmark() -> Callable[[str], str]:
    from markdown_it import MarkdownIt

    render = MarkdownIt().enable(["table", "strikethrough"]).render
    # To escape one of these signs matters to other renderers, and to extensions.
    return lambda source: render(re.sub(r"""\\(?=[|$~^{}=:"'])""", r"\\\\", source))


@cache
def _python_markdown() -> Callable[[str], str]:
    from markdown import Markdown  # a site in this dialect is built with it

    renderer = Markdown(extensions=["extra", "admonition"])
    return lambda source: renderer.reset().convert(source)


def _renders_alike(renderer: Callable[[], Callable[[str], str]], old: str, new: str) -> bool:
    """Compare two versions of Markdown. Only the blocks that differ are rendered."""
    from difflib import SequenceMatcher

    old_links, new_links = ({m[1]: m[0] for m in _DEFINITION.finditer(s)} for s in (old, new))
    for label, _ in old_links.items() ^ new_links.items():
        # A link's definition also matters to the other blocks and files that use its label.
        uses = sorted((old.count(label), new.count(label)))
        if uses[0] > 0 or uses[1] < 2:
            return False
    if _fenced_code(old) != _fenced_code(new):  # these renderers lack the site's extensions
        return False
    old_blocks, new_blocks = (_BLOCK_START.split(f"{source}\n\n") for source in (old, new))

    def html(blocks: list[str], links: dict[str, str]) -> list[str]:
        return _as_html(renderer()("\n".join(["".join(blocks), *links.values()])))

    for kind, *bounds in SequenceMatcher(a=old_blocks, b=new_blocks).get_opcodes():
        before, after = old_blocks[slice(*bounds[:2])], new_blocks[slice(*bounds[2:])]
        if kind != "equal" and html(before, old_links) != html(after, new_links):
            return False
    return True


def _fenced_code(source: str) -> list[str]:
    return [info.strip() + dedent(code) for _, info, code, _ in re.findall(FENCED, source)]


def _as_html(html: str) -> list[str]:
    """HTML in one spelling, without comments or the white space that browsers collapse."""
    parts = _PREFORMATTED.split(LexborHTMLParser(_PLAIN_COMMENT.sub("", html).strip()).html or "")
    parts[::2] = (" ".join(part.split()) for part in parts[::2])
    return parts


COMMONMARK = Dialect(_FENCED_HEADER, partial(_renders_alike, _commonmark))
PYTHON_MARKDOWN = Dialect(_FENCED_HEADER + _OR_BARE, partial(_renders_alike, _python_markdown))
SPHINX_RST = Dialect(_FIELD_LIST, lambda old, new: unwrapped(old) == unwrapped(new))
PELICAN_RST = Dialect(_RST_TITLE + _FIELD_LIST, SPHINX_RST.look_alike)
HTML = Dialect(_FENCED_HEADER, lambda old, new: _as_html(old) == _as_html(new))
OTHER_MARKUP = Dialect(_FENCED_HEADER, str.__eq__)
