"""A source without its code samples, where a directive is only shown."""

import re

_FENCE = re.compile(r"[ \t>]*(`{3,}|~{3,})([^`]*)")
_MYST_DIRECTIVE = re.compile(r"\{(?!code|sourcecode)[\w:-]+\}")
# A paragraph that ends in "::", a directive for code, or a comment.
_RST_LITERAL = re.compile(
    r"(?!\.\. ).*::|\.\. +(?:code|code-block|sourcecode)::.*|\.\.(?: (?!.*::).*)?"
)


def without_fenced_code(markdown: str) -> str:
    """Markdown less its fenced code. MyST's directives are fences too, and they stay."""
    kept: list[str] = []
    directives: list[str] = []  # the fences of those that are open
    code = ""  # the fence of the sample that is open
    for line in markdown.split("\n"):
        found = _FENCE.fullmatch(line)
        fence, info = (found[1], found[2].strip()) if found else ("", "")
        if code:
            if fence.startswith(code) and not info:
                code = ""
        elif directives and fence.startswith(directives[-1]) and not info:
            directives.pop()
        elif fence and not _MYST_DIRECTIVE.match(info):
            code = fence
        else:
            kept.append(line)
            if fence:
                directives.append(fence)
    return "\n".join(kept)


def without_literal_blocks(rst: str) -> str:
    """reStructuredText less its literal blocks and comments."""
    kept: list[str] = []
    opened_at: int | None = None  # the indent of the line that the open block belongs to
    for line in filter(str.strip, rst.split("\n")):
        indent = len(line) - len(line.lstrip())
        if opened_at is None or indent <= opened_at:
            kept.append(line)
            opened_at = indent if _RST_LITERAL.fullmatch(line.strip()) else None
    return "\n".join(kept)
