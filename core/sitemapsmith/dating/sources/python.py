"""Where Python objects are defined, found by parsing. Nothing is ever imported."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

# What a name in a module stands for: its definition, or the dotted name that it is imported from.
_Binding: TypeAlias = ast.stmt | str


class UnreadableError(Exception):
    """A module is not Python that this interpreter can parse."""


class Module:
    """A module or a package. Its source is parsed when a name in it is first asked for."""

    def __init__(self, name: str, files: list[Path], folders: list[Path]) -> None:
        self.name = name
        self.files = files  # its code and its stubs
        self.folders = folders  # those of a package, which hold its submodules

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Its statements, with those under `if` and `try`."""
        try:
            with warnings.catch_warnings(action="ignore"):  # of escapes in the user's strings
                trees = [ast.parse(file.read_bytes()) for file in self.files]
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
            raise UnreadableError(self.name) from error
        return [statement for tree in trees for statement in _flattened(tree.body)]

    @cached_property
    def bindings(self) -> dict[str, list[_Binding]]:
        """What each name stands for. Under "*" are the modules that it imports everything from."""
        bindings: dict[str, list[_Binding]] = defaultdict(list)
        for statement in self.statements:
            if isinstance(statement, ast.Import):
                for alias in statement.names:
                    top = alias.name.partition(".")[0]
                    bindings[alias.asname or top].append(alias.name if alias.asname else top)
            elif isinstance(statement, ast.ImportFrom):
                origin = self._absolute(statement)
                for alias in statement.names:
                    target = origin if alias.name == "*" else f"{origin}.{alias.name}"
                    bindings[alias.asname or alias.name].append(target)
            else:
                for name in _defined_by(statement):
                    bindings[name].append(statement)
        return dict(bindings)

    def _absolute(self, statement: ast.ImportFrom) -> str:
        parts = [*self.name.split("."), "__init__"] if self.folders else self.name.split(".")
        package = parts[: -statement.level] if statement.level else []
        return ".".join(filter(None, [*package, statement.module]))


class Definition(NamedTuple):
    """An object and the module that defines it. With no `node`, it is that module."""

    module: Module
    node: ast.stmt | None = None


class Packages:
    """The Python code under `roots`, which are searched in order as `sys.path` is."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._top = Module("", [], list(roots))
        self._modules: dict[str, Module | None] = {}
        self._members: dict[tuple[Definition, str], Definition | None] = {}

    def find(self, dotted: str) -> Definition | None:
        """The definition that a dotted name leads to, through any re-exports."""
        top, _, rest = dotted.partition(".")
        module = self._submodule(self._top, top)
        return self._descend(Definition(module), rest) if module else None

    def member(self, owner: Definition, name: str) -> Definition | None:
        """The definition of an attribute of a module or a class."""
        if (owner, name) not in self._members:
            self._members[owner, name] = None  # which ends a circle of imports
            try:
                self._members[owner, name] = next(filter(None, self._candidates(owner, name)), None)
            except UnreadableError:
                del self._members[owner, name]
                raise
        return self._members[owner, name]

    def bases(self, owner: Definition) -> list[Definition]:
        """The direct base classes of a class, as far as they can be found."""
        bases = owner.node.bases if isinstance(owner.node, ast.ClassDef) else []
        names = (ast.unparse(base).partition("[")[0] for base in bases)
        found = (self._descend(Definition(owner.module), name) for name in names)
        return [base for base in found if base and base != owner]

    def exports(self, module: Module) -> list[str]:
        """The names that a module defines, and the imported ones that it makes public."""
        names: list[str] = []
        modules = [module]
        for each in modules:  # which grows as it is read
            names += (
                name
                for name, bindings in each.bindings.items()
                if not all(isinstance(binding, str) for binding in bindings)
            )
            borrowed = [self.find(str(origin)) for origin in each.bindings.get("*", ())]
            for node in _parts_of_all(each.statements):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    names.append(node.value)
                elif isinstance(node, ast.Attribute) and node.attr == "__all__":
                    borrowed.append(self._descend(Definition(each), ast.unparse(node.value)))
            modules += {other.module for other in borrowed if other}.difference(modules)
        return names

    def submodules(self, package: Module) -> list[Module]:
        """The modules and packages directly in a package."""
        names = {path.name.partition(".")[0] for f in package.folders for path in f.iterdir()}
        found = (self._submodule(package, name) for name in sorted(names - {"__init__"}))
        return list(filter(None, found))

    def _descend(self, start: Definition, dotted: str) -> Definition | None:
        found: Definition | None = start
        for name in filter(None, dotted.split(".")):
            found = found and self.member(found, name)
        return found

    def _candidates(self, owner: Definition, name: str) -> Iterator[Definition | None]:
        module, node = owner
        if node is None:
            if submodule := self._submodule(module, name):
                yield Definition(submodule)
            for binding in reversed(module.bindings.get(name, ())):
                yield (
                    self.find(binding) if isinstance(binding, str) else Definition(module, binding)
                )
            for origin in reversed(module.bindings.get("*", ())):
                yield self.find(f"{origin}.{name}")
        elif isinstance(node, ast.ClassDef):
            for statement in _flattened(node.body):
                defined = _defined_by(statement)
                if name in defined or (
                    defined == ["__init__"] and _sets_attribute(statement, name)
                ):
                    yield Definition(module, statement)
            yield from (self.member(base, name) for base in self.bases(owner))

    def _submodule(self, package: Module, name: str) -> Module | None:
        dotted = f"{package.name}.{name}".lstrip(".")
        if dotted not in self._modules:
            is_possible = name.isidentifier() and len(name.encode()) < 250
            self._modules[dotted] = _locate(dotted, name, package.folders) if is_possible else None
        return self._modules[dotted]


def _locate(dotted: str, name: str, folders: list[Path]) -> Module | None:
    """The first package or module of that name, else the namespace package, as Python has it."""
    for folder in folders:
        for stem, inside in ((f"{name}/__init__", [folder / name]), (name, [])):
            paths = (folder / f"{stem}.py", folder / f"{stem}.pyi")
            if files := list(filter(Path.is_file, paths)):
                return Module(dotted, files, inside)
    portions = [folder / name for folder in folders if (folder / name).is_dir()]
    return Module(dotted, [], portions) if portions else None


def _flattened(statements: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.If):
            yield from _flattened(statement.orelse + statement.body)
        elif isinstance(statement, ast.Try):
            # The last binding of a name wins, so fallbacks come first.
            fallbacks = [each for handler in statement.handlers for each in handler.body]
            yield from _flattened(fallbacks + statement.body + statement.orelse)
        elif isinstance(statement, ast.With):
            yield from _flattened(statement.body)
        else:
            yield statement


def _defined_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [statement.name]
    if type(statement).__name__ == "TypeAlias":  # which Python 3.11 lacks
        return [ast.unparse(vars(statement)["name"])]
    nodes = (node for target in _targets(statement) for node in ast.walk(target))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _targets(statement: ast.stmt) -> list[ast.expr]:
    if isinstance(statement, ast.AnnAssign | ast.AugAssign):
        return [statement.target]
    return statement.targets if isinstance(statement, ast.Assign) else []


def _sets_attribute(method: ast.stmt, name: str) -> bool:
    statements = _flattened(method.body) if isinstance(method, ast.FunctionDef) else ()
    targets = (target for statement in statements for target in _targets(statement))
    return any(isinstance(target, ast.Attribute) and target.attr == name for target in targets)


def _parts_of_all(statements: Iterable[ast.stmt]) -> Iterator[ast.AST]:
    """Every node of the statements that set or extend `__all__`."""
    for statement in statements:
        call = statement.value if isinstance(statement, ast.Expr) else None
        extends = isinstance(call, ast.Call) and ast.unparse(call.func).startswith("__all__.")
        if extends or "__all__" in _defined_by(statement):
            yield from ast.walk(statement)
