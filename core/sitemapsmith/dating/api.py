"""What a page of API docs shows of Python code. The code is parsed, and never imported."""

import ast
import inspect
import logging
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from textwrap import dedent
from typing import TYPE_CHECKING, NamedTuple

from sitemapsmith.dating.views import unwrapped
from sitemapsmith.pages.page import View, trimmed

if TYPE_CHECKING:
    from griffe import Object

STANDARD_LIBRARY = Path(ast.__file__).parent

_MODULE = ""  # the name of a module in its own outline
_EXPORT = "__all__."  # starts the entry of each name that a module exports
_DEFINED = re.compile(r"\b(?:def|class)\s+(\w+)\s*[(:\[]")
_CALLED = re.compile(r"\b(\w+)\s*[(\[]")


class _Definition(NamedTuple):
    """One object, without and with its body."""

    summary: str
    source: str
    uses: tuple[str, ...] = ()  # the variables in a function's defaults and decorators


@dataclass(frozen=True, slots=True)
class Objects(View):
    """The signatures and docstrings of objects in a module, by their names within it."""

    names: frozenset[str]
    with_source: frozenset[str]  # those whose bodies are shown too
    shows_values: bool = False  # of the variables that the signatures use, as autodoc does

    def __str__(self) -> str:
        return f"the documented objects in {self.file}"

    def text(self, content: bytes) -> str:
        """What is shown of the objects."""
        whole = View.text(self, content)
        outline = _outline(whole)
        if outline is None:
            return whole
        names = {*self.names, *(f"{name}.__doc__".lstrip(".") for name in self.names)}
        if self.shows_values:
            names.update(
                used for name in self.names & outline.keys() for used in outline[name].uses
            )
        return "\n".join(
            outline[name].source if name in self.with_source else outline[name].summary
            for name in sorted(names & outline.keys())
        )

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether one of the objects has changed, or has lost a public member."""
        before, after = (_outline(View.text(self, content)) or {} for content in (old, new))
        for lost in before.keys() - after.keys():
            owner, _, name = lost.removeprefix(_EXPORT).rpartition(".")
            if owner in self.names and not name.startswith("_"):
                return True
        return View.differs(self, old, new)


@dataclass(frozen=True, slots=True)
class SourceOf:
    """Cuts out the source of one object, as `:pyobject:` does."""

    name: str

    def __call__(self, text: str) -> str:
        """The object's source, or the whole text if it is not found there."""
        found = (_outline(text) or {}).get(self.name)
        return found.source if found else text


class Packages:
    """Finds where objects are defined, in the packages under `paths` or on `sys.path`."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        from griffe import GriffeLoader

        outside = (path for path in sys.path if Path(path) != STANDARD_LIBRARY)
        self._loader = GriffeLoader(search_paths=[*paths, *outside], allow_inspection=False)
        self._package = cache(self._load)

    def views(self, dotted_names: Iterable[str], page_text: str | None = None) -> list[View]:
        """A view of each file that defines some of the objects.

        The page's text tells whose source and whose constructor it shows. Without that text, it is
        taken to show each constructor and no source, as autodoc does.
        """
        with_source = set(_DEFINED.findall(page_text or ""))
        called = set(_CALLED.findall(page_text or ""))
        shown = dict.fromkeys(dotted_names)
        names: dict[Path, set[str]] = defaultdict(set)
        whole = []
        for dotted in shown:
            owner_name, _, name = dotted.rpartition(".")
            owner, found = self._find(owner_name), self._find(dotted)
            is_in_module = owner is not None and owner.is_module
            for file in _files(owner) if owner and is_in_module else ():
                if found is None:  # the module makes it at run time, or takes it from elsewhere
                    whole.append(View(file))
                elif owner_name in shown:
                    names[file].add(_EXPORT + name)
            has_call = page_text is None or name in called
            for part in _documented_by(found, has_call=has_call) if found else ():
                for file in _files(part):
                    names[file].add(part.path.removeprefix(part.module.path).lstrip("."))
        return whole + [
            Objects(
                file,
                frozenset(inside),
                frozenset(name for name in inside if name.rpartition(".")[2] in with_source),
                shows_values=page_text is None,
            )
            for file, inside in names.items()
        ]

    def members(self, dotted: str) -> list[str]:
        """The dotted names of an object's public members, and of its classes' members."""
        found = self._find(dotted)
        names = [] if found is None else [n for n, m in found.all_members.items() if m.is_public]
        members = [f"{dotted}.{name}" for name in names]
        is_module = found is not None and found.is_module
        classes = (name for name in members if (each := self._find(name)) and each.is_class)
        return members + [inner for name in classes if is_module for inner in self.members(name)]

    def _find(self, dotted: str) -> "Object | None":
        """The object that a name leads to, through any re-exports and base classes."""
        from griffe import Alias, GriffeError

        top, *path = dotted.split(".")
        if (found := self._package(top) if top else None) is None:
            return None
        with suppress(KeyError, GriffeError):
            for name in path:
                member = found.all_members[name]
                if isinstance(member, Alias) and not member.resolved:
                    self._package(member.target_path.partition(".")[0])
                found = member.final_target if isinstance(member, Alias) else member
            return found
        return None

    def _load(self, name: str) -> "Object | None":
        from griffe import GriffeError

        # Warnings about the user's code would fail a strict build, and mkdocstrings hides which
        # logger griffe gives them to.
        was_disabled = logging.root.manager.disable
        logging.disable()
        errors = (ImportError, GriffeError, OSError, RecursionError)
        try:
            with suppress(*errors), warnings.catch_warnings(action="ignore"):
                self._loader.load(name, try_relative_path=False)
        finally:
            logging.disable(was_disabled)
        # The package is there even if its stubs named something that could not be found.
        package: Object | None = self._loader.modules_collection.members.get(name)
        return package


def _documented_by(found: "Object", *, has_call: bool) -> Iterator["Object"]:
    """An object, and those that may lend it a signature or a docstring."""
    from griffe import Class, Object

    yield found
    owner = found if isinstance(found, Class) else found.parent
    if not isinstance(owner, Class) or (owner is found and not has_call):
        return
    with suppress(ValueError):  # the base classes are in no valid order
        for name in ("__init__", "__new__") if owner is found else (found.name,):
            for each in (owner, *owner.mro()):
                if isinstance(member := each.members.get(name), Object):
                    yield member
                    if member.docstring or owner is found:
                        break


def _files(found: "Object") -> list[Path]:
    """The code and the stubs of an object's module. A namespace package has neither."""
    path = found.filepath
    if isinstance(path, list):
        return []
    return list(filter(Path.is_file, (path.with_suffix(".py"), path.with_suffix(".pyi"))))


@lru_cache(maxsize=256)
def _outline(code: str) -> Mapping[str, _Definition] | None:
    """Each object in a module by its name there, or None if the code cannot be parsed."""
    lines = code.split("\n")
    outline: dict[str, _Definition] = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes in the user's strings
            module = ast.parse(code)
        outline[_MODULE] = _Definition(_docstring(module), code)
        for name, found in _definitions(module.body, lines, ""):
            earlier = outline.get(name, _Definition("", ""))  # an overload, or a setter
            outline[name] = _Definition(
                earlier.summary + found.summary, earlier.source + found.source, found.uses
            )
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return outline


def _definitions(
    body: list[ast.stmt], lines: list[str], prefix: str, *, in_init: bool = False
) -> Iterator[tuple[str, _Definition]]:
    """What the statements of a module, a class or its `__init__` define."""
    for node, following in pairwise([*body, ast.Pass()]):
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        source = trimmed(dedent("\n".join(lines[first - 1 : node.end_lineno]))) + "\n"
        if isinstance(node, ast.If | ast.Try | ast.With):
            blocks = (getattr(node, part, []) for part in ("body", "orelse", "finalbody"))
            for block in (*blocks, *(each.body for each in getattr(node, "handlers", ()))):
                yield from _definitions(block, lines, prefix, in_init=in_init)
        elif isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            summary = _signature(node) + _docstring(node)
            yield prefix + node.name, _Definition(summary, source, _variables(node))
            if isinstance(node, ast.ClassDef):
                yield from _definitions(node.body, lines, f"{prefix}{node.name}.")
            elif node.name == "__init__":
                yield from _definitions(node.body, lines, prefix, in_init=True)
        elif source.startswith("__all__"):
            for each in ast.walk(node):
                if isinstance(each, ast.Constant):
                    yield f"{_EXPORT}{each.value!s}", _Definition(str(each.value), "")
        else:
            for name in _assigned(node, "self." if in_init else ""):
                summary = ast.unparse(node) + _attribute_doc(node, following, lines)
                yield prefix + name, _Definition(summary, source)


def _signature(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    """A definition without its body. The fields of a dataclass are part of its signature."""
    has_fields = isinstance(node, ast.ClassDef) and (node.decorator_list or node.bases)
    bare = copy(node)
    bare.body = [each for each in node.body if has_fields and isinstance(each, ast.AnnAssign)]
    return ast.unparse(bare) + "\n"


def _variables(node: ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> tuple[str, ...]:
    values: list[ast.expr | None] = (
        [] if isinstance(node, ast.ClassDef) else [*node.args.defaults, *node.args.kw_defaults]
    )
    values += (value for each in node.decorator_list for value in getattr(each, "args", ()))
    return tuple(value.id for value in values if isinstance(value, ast.Name))


def _docstring(node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> str:
    return "\n".join(unwrapped(ast.get_docstring(node) or ""))


def _assigned(node: ast.stmt, start: str) -> list[str]:
    """The names that an assignment or a type alias gives a value, if they come after `start`."""
    single = getattr(node, "target", None) or getattr(node, "name", None)
    targets = getattr(node, "targets", [single] if single else [])
    names = (name.strip("() ") for target in targets for name in ast.unparse(target).split(","))
    return [name.removeprefix(start) for name in names if name.startswith(start)]


def _attribute_doc(node: ast.stmt, following: ast.stmt, lines: list[str]) -> str:
    """The string after an assignment, and Sphinx's "#:" comments before it or beside it."""
    first = node.lineno - 1
    while first and lines[first - 1].lstrip().startswith("#:"):
        first -= 1
    texts = [line.partition("#:")[2].strip() for line in lines[first : node.end_lineno]]
    if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
        texts.append(inspect.cleandoc(str(following.value.value)))
    return "\n" + "\n".join(unwrapped("\n".join(texts)))
