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
from typing import TypeAlias

from griffe import Alias, Class, GriffeError, GriffeLoader, Object

from sitemapsmith.dating.views import unwrapped
from sitemapsmith.pages.page import View

_DEFINED = re.compile(r"\b(?:def|class)\s+(\w+)\s*[(:\[]")
_CALLED = re.compile(r"\b(\w+)\s*[(\[]")

_Definition: TypeAlias = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True, slots=True)
class Objects(View):
    """The signatures and docstrings of objects in a module, by their names within it."""

    names: frozenset[str] = frozenset()
    with_source: frozenset[str] = frozenset()  # those whose bodies are shown too
    shows_values: bool = False  # of the variables that the signatures use, as autodoc does
    listed_levels: int = 0  # if not 0, a table of contents shows only the names, this deep
    part = "the documented objects in "

    def text(self, content: bytes) -> str:
        """What is shown of the objects."""
        code = View.text(self, content)
        if not (outline := _outline(code)):
            return code
        names = {*self.names, *(f"{name}.__doc__".lstrip(".") for name in self.names)}
        for name in self.names & outline.keys() if self.shows_values else ():
            names.update(variable for node in outline[name] for variable in _variables(node))
        lines = code.split("\n")
        with suppress(RecursionError):
            return "\n".join(
                _source(node, lines) if name in self.with_source else _summary(node, lines)
                for name in sorted(names & outline.keys())
                for node in outline[name]
            )
        return code

    def differs(self, old: bytes, new: bytes) -> bool:
        """Whether one of the objects has changed, or has lost a public member."""
        before, after = (_outline(View.text(self, content)) for content in (old, new))
        gone = [name for name in before.keys() - after.keys() if self._has_as_member(name)]
        if self.listed_levels:
            come = self.names & after.keys() - before.keys()
            exports = [list(map(ast.dump, each.get("__all__", ()))) for each in (before, after)]
            if "__all__" in self.names and exports[0] != exports[1]:
                return True
            return any(name.count(".") < self.listed_levels for name in (*come, *gone))
        return bool(gone) or View.differs(self, old, new)

    def _has_as_member(self, dotted: str) -> bool:
        owner, _, name = dotted.rpartition(".")
        return owner in self.names and not name.startswith("_")


def source_of(code: str, name: str) -> str:
    """One object's source, as `:pyobject:` takes it, or all the code if it is not found there."""
    nodes = _outline(code).get(name, ())
    return "\n".join(_source(node, code.split("\n")) for node in nodes) or code


class Packages:
    """Finds where objects are defined, in the packages under `paths` or on `sys.path`."""

    def __init__(self, paths: Sequence[Path] = ()) -> None:
        outside = (path for path in sys.path if Path(path) != Path(ast.__file__).parent)
        self._loader = GriffeLoader(search_paths=[*paths, *outside], allow_inspection=False)
        self._load = cache(self._load_package)

    def views(self, dotted_names: Iterable[str], page_text: str | None = None) -> list[View]:
        """A view of each file that defines some of the objects.

        The page's text tells whose source and whose constructor it shows. Without that text, it is
        taken to show each constructor and no source, as autodoc does.
        """
        defined = set(_DEFINED.findall(page_text or ""))
        called = set(_CALLED.findall(page_text or ""))
        shown = dict.fromkeys(dotted_names)
        names: dict[Path, set[str]] = defaultdict(set)
        views = []
        for dotted in shown:
            owner_name, _, name = dotted.rpartition(".")
            owner, found = self._find(owner_name) if owner_name else None, self._find(dotted)
            for file in _files(owner) if owner is not None and owner.is_module else ():
                if found is None:  # the module makes it at run time, or takes it from elsewhere
                    views.append(View(file))
                elif owner_name in shown:
                    names[file].add("__all__")
            has_call = page_text is None or name in called
            for part in _documented_by(found, has_call=has_call) if found else ():
                for file in _files(part):
                    names[file].add(part.path.removeprefix(part.module.path).lstrip("."))
        for file, inside in names.items():
            with_source = frozenset(name for name in inside if name.split(".")[-1] in defined)
            views.append(Objects(file, None, frozenset(inside), with_source, page_text is None))
        return views

    def members(self, dotted: str) -> Iterator[str]:
        """The dotted names of an object's public members, and of its classes' members."""
        if (found := self._find(dotted)) is not None:
            for name in (f"{dotted}.{n}" for n, m in found.all_members.items() if m.is_public):
                yield name
                if found.is_module and isinstance(self._find(name), Class):
                    yield from self.members(name)

    def _find(self, dotted: str) -> Object | None:
        """The object that a name leads to, through any re-exports and base classes."""
        top, *path = dotted.split(".")
        with suppress(KeyError, GriffeError):
            self._load(top)
            found: Object = self._loader.modules_collection.members[top]
            for name in path:
                member = found.all_members[name]
                if isinstance(member, Alias) and not member.resolved:
                    self._load(member.target_path.partition(".")[0])
                found = member.final_target if isinstance(member, Alias) else member
            return found
        return None

    def _load_package(self, name: str) -> None:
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


def _documented_by(found: Object, *, has_call: bool) -> Iterator[Object]:
    """An object, and those that may lend it a signature or a docstring."""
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


def _files(found: Object) -> list[Path]:
    """The code and the stubs of an object's module. A namespace package has neither."""
    if isinstance(path := found.filepath, list):
        return []
    return list(filter(Path.is_file, (path.with_suffix(".py"), path.with_suffix(".pyi"))))


@lru_cache(maxsize=16)
def _outline(code: str) -> Mapping[str, list[ast.stmt]]:
    """The statements that make each object in a module, by its name there.

    The module's own name is "". Code that cannot be parsed has no outline.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes in the user's strings
            module = ast.parse(code)
        outline = {"": module.body[:1] if ast.get_docstring(module) else []}
        for name, node in _definitions(module.body):
            outline.setdefault(name, []).append(node)  # it may have overloads, or a setter
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return {}
    return outline


def _definitions(
    body: list[ast.stmt], owner: str = "", start: str = ""
) -> Iterator[tuple[str, ast.stmt]]:
    """What the statements of a module or a class define. In `__init__`, names have a `start`."""
    for node, following in pairwise([*body, ast.Pass()]):
        if isinstance(node, _Definition):
            yield owner + node.name, node
            if isinstance(node, ast.ClassDef):
                yield from _definitions(node.body, f"{owner}{node.name}.")
            elif node.name == "__init__":
                yield from _definitions(node.body, owner, "self.")
        elif hasattr(node, "body"):  # such as `if` or `try`
            for part in ("body", "handlers", "orelse", "finalbody"):
                yield from _definitions(getattr(node, part, []), owner, start)
        else:
            stored = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), ast.Store))
            for name in (name for name in map(ast.unparse, stored) if name.startswith(start)):
                yield owner + name.removeprefix(start), node
                if isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant):
                    yield owner + name.removeprefix(start), following  # its docstring


def _source(node: ast.stmt, lines: list[str]) -> str:
    first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
    return dedent("\n".join(lines[first - 1 : node.end_lineno]))


def _summary(node: ast.stmt, lines: list[str]) -> str:
    """What is shown of a statement where its source is not: its signature or value, and docs."""
    if isinstance(node, _Definition):
        # The fields of a dataclass are part of its signature.
        has_fields = isinstance(node, ast.ClassDef) and (node.decorator_list or node.bases)
        bare = copy(node)
        bare.body = [each for each in node.body if has_fields and isinstance(each, ast.AnnAssign)]
        code, docs = ast.unparse(bare), ast.get_docstring(node) or ""
    elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        code, docs = "", inspect.cleandoc(str(node.value.value))
    else:  # an assignment, with Sphinx's "#:" comments before it or beside it
        first = node.lineno - 1
        while first and lines[first - 1].lstrip().startswith("#:"):
            first -= 1
        comments = (line.partition("#:")[2].strip() for line in lines[first : node.end_lineno])
        code, docs = ast.unparse(node), "\n".join(comments)
    return "\n".join([code, *unwrapped(docs)])


def _variables(node: ast.stmt) -> list[str]:
    """The variables in a function's defaults, and in the arguments of decorators."""
    values = [v for each in getattr(node, "decorator_list", ()) for v in getattr(each, "args", ())]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        values += [*node.args.defaults, *node.args.kw_defaults]
    return [value.id for value in values if isinstance(value, ast.Name)]
