"""The part of a file that a page shows, so that an edit elsewhere in the file does not date it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MAX_SOURCE_BYTES = 20_000_000  # a larger file still dates its page, but is not searched
# An `include` of reStructuredText or MyST, with its lines up to a blank one or a fence.
_INCLUDE = re.compile(r"(?m)(\.\. include::|\{include\}) +(.+)((?:\n(?![ \t]*(?:```|:::|$)).+)*)")
_OPTION = re.compile(r"\s*:([a-z-]+):\s*(.*?)\s*")
_MYST_VALUE = re.compile(r"""(?:"([^"\\]*)"|'([^']*)'|(?!["'#|>])((?:(?! #).)*))""")
_UNDERSTOOD = {
    *("start-after", "end-before"),
    *("parser", "heading-offset", "relative-docs", "relative-images", "literal", "code"),
}


@dataclass(frozen=True, slots=True)
class Excerpt:
    """What lies between each pair of `markers` in a file. An empty marker sets no bound."""

    file: Path
    markers: tuple[tuple[str, str], ...]

    def __fspath__(self) -> str:
        return str(self.file)

    def __str__(self) -> str:
        return f"the included part of {self.file}"

    def of(self, content: bytes) -> bytes:
        """This part of one version of the file, or more of it where a marker is missing."""
        parts = []
        for start, end in ((start.encode(), end.encode()) for start, end in self.markers):
            if start not in content:
                return content
            rest = content[content.index(start) + len(start) :]
            # Tools disagree on a marker that is repeated, so then all the rest counts.
            has_one_end = end and rest.count(end) == 1 and not (start and start in rest)
            parts.append(rest.partition(end)[0] if has_one_end else rest)
        return b"\n".join(parts)


def find_excerpts(source: Path, pulled_in: Sequence[Path]) -> dict[Path, Excerpt]:
    """Those of a Sphinx page's files that it shows only through `start-after` and `end-before`."""
    text = _text(source) if pulled_in else ""
    includes = _INCLUDE.findall(text)
    excerpts = {}
    for file in pulled_in if includes else ():
        found = [
            _markers(options, is_myst=directive == "{include}")
            for directive, name, options in includes
            if Path(name.strip()).name == file.name
        ]
        markers = tuple(filter(None, found))
        # Anything else that names the file may show more of it, as autodoc may of a module.
        others = (other for other in pulled_in if other != file)
        if (
            markers
            and len(markers) == text.count(file.name)
            and file.suffix != ".py"
            and not any(file.name in other.name + _text(other) for other in others)
        ):
            excerpts[file] = Excerpt(file, markers)
    return excerpts


def _markers(lines: str, *, is_myst: bool) -> tuple[str, str] | None:
    """The markers among an include's options, unless it has none or an option is in doubt."""
    options = {}
    for line in lines.splitlines()[1:]:
        option = _OPTION.fullmatch(line)
        if not option or option[1] not in _UNDERSTOOD:
            return None
        name, value = option.groups()
        if is_myst:  # which reads a value as YAML does
            if not (plain := _MYST_VALUE.fullmatch(value)):
                return None
            value = "".join(plain.groups(""))
        options[name] = value
    markers = options.get("start-after", ""), options.get("end-before", "")
    return markers if any(markers) else None


def _text(file: Path) -> str:
    is_readable = file.is_file() and file.stat().st_size <= MAX_SOURCE_BYTES
    return file.read_text("utf-8-sig", "replace") if is_readable else ""
