"""Which directives a site's sources use, and where the paths in them start."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

_BRACE_EXTENSIONS = ("mdx_include", "markdown_include")
_COLON_EXTENSIONS = ("mkautodoc", "mkdocs-click", "mkdocs_click", "mkdocs-typer")


class Reference(NamedTuple):
    """A directive in a source, with the files that it pulls in: none if we cannot follow it."""

    written: str
    files: Sequence[Path] = ()
    verbatim: bool = False  # the directives in those files are shown, and not obeyed
    markers: tuple[str, str] | None = None  # the texts that what is shown lies between


@dataclass(frozen=True, kw_only=True)
class Markup:
    """For each form of directive, the folders in which its paths are looked for.

    A form with no folders is not in use, so on this site it is only text.
    """

    snippets: Sequence[Path] = ()  # --8<-- "file"
    braces: Sequence[Path] = ()  # {! file !} and {* file *}
    include_markdown: Sequence[Path] = ()  # {% include-markdown "file" %}
    jinja: Sequence[Path] = ()  # {% include "file" %}
    rst: Sequence[Path] = ()  # include and literalinclude, in reStructuredText and MyST
    python: Sequence[Path] = ()  # ::: package.object

    include_tags: tuple[str, str] = ("{%", "%}")
    include_names: Sequence[str] = ("include-markdown", "include")
    jinja_tags: tuple[str, str] = ("{%", "%}")
    jinja_value_tag: str = "{{"
    jinja_by_default: bool = True  # or else only on pages with `render_macros: true`
    docstring_options: Mapping[str, Any] = field(default_factory=dict)  # mkdocstrings' own
    is_guess: bool = False  # so what looks like a directive may be another generator's syntax

    @classmethod
    def of_markdown(cls, extensions: Mapping[str, Mapping[str, Any] | None], root: Path) -> Self:
        """The forms that these Python-Markdown extensions add, in a build that runs in `root`."""

        def base_paths(*names: str) -> list[Path]:
            folders: list[Path] = []
            for name, config in extensions.items():
                if name.startswith(names):
                    base = (config or {}).get("base_path", ".")
                    paths = [base] if isinstance(base, str | os.PathLike) else base
                    folders += (root / path for path in paths)
            return folders

        return cls(
            # A snippet's base path may be the file itself.
            snippets=[p.parent if p.is_file() else p for p in base_paths("pymdownx.snippets")],
            braces=base_paths(*_BRACE_EXTENSIONS),
            python=base_paths(*_COLON_EXTENSIONS),
        )

    @classmethod
    def guessed(cls, source_dirs: Iterable[Path]) -> Self:
        """Every form, from the usual folders, for a site whose configuration we cannot read."""
        sources = [folder.absolute() for folder in source_dirs]
        folders = list(dict.fromkeys([*sources, *(s.parent for s in sources), Path.cwd()]))
        return cls(
            snippets=folders,
            braces=folders,
            include_markdown=folders,
            include_names=["include-markdown"],
            jinja=[*(folder / "_includes" for folder in folders), *folders],
            rst=folders,
            python=[*folders, *(folder / "src" for folder in folders)],
            docstring_options={"inherited_members": True},  # or a date might be too early
            is_guess=True,
        )
