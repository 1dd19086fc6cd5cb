"""`::: package.object`: the files that define what mkdocstrings or mkautodoc renders for it."""

import ast
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from textwrap import dedent
from typing import Any

import yaml

from sitemapsmith.dating.sources.code_blocks import without_fenced_code
from sitemapsmith.dating.sources.copies import is_installed
from sitemapsmith.dating.sources.includes import SourceText
from sitemapsmith.dating.sources.markup import Markup, Reference
from sitemapsmith.dating.sources.python import Definition, Packages, UnreadableError

# The directive, and the lines below it that are indented further.
_DIRECTIVE = re.compile(
    r"^([ \t]*)(?:#{1,6} *)?::: ?(\w\S*)[ \t]*$((?:\n+\1[ \t]+\S.*)*)", re.MULTILINE
)


class Docstrings:
    """Finds this form in sources, and keeps what it has parsed of the code."""

    def __init__(self, markup: Markup) -> None:
        self._packages = Packages([*markup.python, *(Path(path) for path in sys.path if path)])

    def __call__(self, source: SourceText, markup: Markup) -> Iterator[Reference]:
        """Each directive in a source, as the functions in `includes` give theirs."""
        if ":::" not in source.text:
            return
        for _, name, block in _DIRECTIVE.findall(without_fenced_code(source.text)):
            files: list[Path] = []
            settings = _mapping(block)
            with suppress(UnreadableError, OSError, RecursionError):
                if settings.get("handler", "python") == "python":
                    files = self._files(name.replace(":", "."), _options(settings, markup))
            # To other generators, `::: tip` opens a box.
            if not markup.is_guess or "." in name or not all(map(is_installed, files)):
                yield Reference(f"::: {name}", files)

    def _files(self, name: str, options: Mapping[str, Any]) -> list[Path]:
        root = self._packages.find(name)
        if root is None:
            return []
        package = root.module.name.partition(".")[0]

        def is_loaded(found: Definition) -> bool:
            """Whether the renderer reads it. It does not go into other people's packages."""
            is_ours = found.module.name.partition(".")[0] == package
            return is_ours or not any(map(is_installed, found.module.files))

        rendered, seen = [root], {root}
        for each in rendered:  # which grows as it is read
            chosen = options.get("members") if each == root else None
            for part in self._parts(each, chosen, options):
                if part and part not in seen and is_loaded(part):
                    seen.add(part)
                    rendered.append(part)
        modules = [each.module for each in rendered]
        if _summarises_modules(options) and root.node is None:
            modules += filter(lambda m: _is_shown(m.name), self._packages.submodules(root.module))
        return list(dict.fromkeys(file for module in modules for file in module.files))

    def _parts(
        self, whole: Definition, chosen: object, options: Mapping[str, Any]
    ) -> Iterator[Definition | None]:
        """What is rendered as part of an object. `chosen` is its `members` option."""
        packages = self._packages
        inherits = options.get("inherited_members") or "inherit" in str(options.get("extensions"))
        if isinstance(whole.node, ast.ClassDef):
            if inherits:
                yield from packages.bases(whole)
            if options.get("merge_init_into_class"):
                yield packages.member(whole, "__init__")
        if isinstance(chosen, list):
            yield from (packages.member(whole, str(name)) for name in chosen)
        elif whole.node is None and chosen is not False:
            members = (packages.member(whole, name) for name in packages.exports(whole.module))
            yield from (member for member in members if member and member.node)
            if options.get("show_submodules"):
                modules = packages.submodules(whole.module)
                filters = options.get("filters")
                yield from (Definition(m) for m in modules if _is_shown(m.name, filters))


def _mapping(block: str) -> Mapping[str, Any]:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if isinstance(settings := yaml.load(dedent(block), _Settings), dict):
            return settings
    return {}


class _Settings(yaml.SafeLoader):
    """Reads past MkDocs' own tags, such as `!ENV`."""


_Settings.add_multi_constructor("", lambda *_: None)


def _options(settings: Mapping[str, Any], markup: Markup) -> Mapping[str, Any]:
    """The site's options, and over them those of one directive."""
    options = dict(markup.docstring_options)
    if isinstance(own := settings.get("options"), dict):
        options.update(own)
    if ":members" in settings:  # mkautodoc lists whatever the object has
        options["inherited_members"] = True
    return options


def _summarises_modules(options: Mapping[str, Any]) -> bool:
    summary = options.get("summary")
    return bool(summary.get("modules") if isinstance(summary, dict) else summary)


def _is_shown(module: str, filters: object = None) -> bool:
    """Whether a submodule passes `filters`. Any but the usual ones are taken to let it pass."""
    is_private = re.match(r"_[^_]", module.rpartition(".")[2])
    return not (is_private and filters in (None, "public", ["!^_"], ["!^_[^_]"]))
