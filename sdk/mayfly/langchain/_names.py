"""Works out the full names of the modules and functions that code mentions, however it spells them."""

import ast
import importlib
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

# Other modules hold these as attributes: `glob.os` and `random._os` are both `os`.
POWERFUL_MODULES = frozenset(
    {"builtins", "ctypes", "importlib", "inspect", "multiprocessing", "os", "pickle", "pty", "runpy"}
    | {"shutil", "socket", "subprocess", "sys"}
)
_MEANINGS_MAX = 100
_WORDS_MAX = 50
_SYNONYMS = {"posix": "os", "bltns": "builtins"}
_NAMESPACES = frozenset({"sys.modules", "globals()", "locals()", "vars()", "__builtins__"})


@dataclass(frozen=True)
class Import:
    line: int
    loaded: str
    bound: str
    """The name that it binds, or *."""
    meaning: str
    """The full name of what it binds."""


def _imports(node: ast.AST) -> Iterator[Import]:
    if isinstance(node, ast.Import):
        for alias in node.names:
            package = alias.name.partition(".")[0]
            meaning = alias.name if alias.asname else package
            yield Import(node.lineno, alias.name, alias.asname or package, meaning)
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            full_name = f"{'.' * node.level}{node.module or ''}.{alias.name}"
            yield Import(node.lineno, full_name, alias.asname or alias.name, full_name)


def attribute_of(node: ast.AST) -> tuple[ast.expr | None, str] | None:
    """The object and the attribute's name, if the node takes an attribute whose name is written out."""
    match node:
        case (
            ast.Attribute(value=owner, attr=name)
            | ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name)), *_])
            | ast.Subscript(
                value=ast.Attribute(value=owner, attr="__dict__")
                | ast.Call(func=ast.Name(id="vars"), args=[owner]),
                slice=ast.Constant(value=str(name)),
            )
        ):
            return owner, name
        case ast.Call(
            func=ast.Name(id="attrgetter" | "methodcaller")
            | ast.Attribute(attr="attrgetter" | "methodcaller"),
            args=[ast.Constant(value=str(name)), *_],
        ):
            return None, name
    return None


def written_name(node: ast.AST | None) -> str | None:
    """The dotted name that the node spells. A question mark stands for an object that has no name."""
    if node and (attribute := attribute_of(node)):
        return f"{written_name(attribute[0]) or '?'}.{attribute[1]}"
    match node:
        case (
            ast.Name(id=name) | ast.Call(func=ast.Name(id="__import__"), args=[ast.Constant(value=str(name))])
        ):
            return name
        case (
            ast.Subscript(value=namespace, slice=ast.Constant(value=str(name)))
            | ast.Call(
                func=ast.Attribute(value=namespace, attr="get"), args=[ast.Constant(value=str(name)), *_]
            )
        ):
            if isinstance(namespace, ast.Call) and not namespace.args:
                return name if f"{written_name(namespace.func)}()" in _NAMESPACES else None
            return name if written_name(namespace) in _NAMESPACES else None
    return None


def may_have(module: str, member: str) -> bool:
    """False only if the standard library's module has no such member: `table.os.unique` is a column's."""
    if module.partition(".")[0] not in sys.stdlib_module_names:
        return True
    try:
        return hasattr(importlib.import_module(module), member)
    except ImportError:
        return True


def modules_within(name: str) -> Iterator[str]:
    """The name again from each powerful module in it: `os.system` for `glob.os.system`."""
    words = name.split(".")
    if len(words) > _WORDS_MAX:
        raise ValueError(f"a name has more than {_WORDS_MAX} parts")
    for index, word in enumerate(words):
        module = _SYNONYMS.get(word.strip("_"), word.strip("_"))
        rest = words[index + 1 :]
        if index and module in POWERFUL_MODULES and (not rest or may_have(module, rest[0])):
            yield ".".join([module, *rest])


class Names:
    """What the names in a cell stand for. Order and scope are ignored, so one may have several meanings."""

    def __init__(self, trees: Sequence[ast.Module]) -> None:
        self.nodes = [node for tree in trees for node in ast.walk(tree)]
        self.parents = {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}
        self.imports = [item for node in self.nodes for item in _imports(node)]
        self._meanings: dict[str, set[str]] = {}
        for item in self.imports:
            self._meanings.setdefault(item.bound, set()).add(item.meaning)
        self.imported = set(self._meanings)
        self.variables: set[str] = set()
        self._assigned_after: dict[str, int] = {}
        for statement in trees[0].body if len(trees) == 1 else ():
            match statement:
                case (
                    ast.Assign(targets=[ast.Name(id=name)], value=value)
                    | ast.For(target=ast.Name(id=name), iter=value)
                ):
                    self._assigned_after.setdefault(name, value.end_lineno or statement.lineno)
        for node in self.nodes:
            match node:
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                    self.variables.add(name)
                case ast.Assign(targets=[ast.Name(id=name)], value=value) if written := written_name(value):
                    first, dot, rest = written.partition(".")
                    if first in self.imported and name not in self.imported:
                        meanings = {meaning + dot + rest for meaning in self._meanings[first]}
                        self._meanings[name] = {*sorted(self._meanings.get(name, ()))[:3], *meanings}
        if any(len(meanings) > _MEANINGS_MAX for meanings in self._meanings.values()):
            raise ValueError(f"it imports more than {_MEANINGS_MAX} things under one name")

    def is_reassigned(self, name: str, line: int) -> bool:
        """Whether the cell has surely made a variable of this name by then, as in `sys = signal.lti(...)`."""
        return name not in self.imported and self._assigned_after.get(name, line) < line

    def meanings(self, written: str) -> set[str]:
        """A name that this cell does not import may be an earlier cell's, so it also stands for itself."""
        first, dot, rest = written.partition(".")
        names = {meaning + dot + rest for meaning in self._meanings.get(first, ())}
        names |= {star.removesuffix("*") + written for star in self._meanings.get("*", ())}
        return {name.removeprefix("builtins.") for name in {written, *names}}
