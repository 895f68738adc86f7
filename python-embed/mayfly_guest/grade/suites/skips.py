"""Finds the skips that depend on the answer, by which a wrong answer would escape its tests.

A name depends on the answer if the test does not bind it, takes it from the solution, or gives it a value
that depends on such a name.
"""

from __future__ import annotations

import ast
import builtins
from collections.abc import Iterator
from typing import Any

from ..backports import STANDARD_MODULES
from .survey import DEFINITIONS, FUNCTIONS, Function, last_name

_SKIPS = {"skip", "skipTest", "SkipTest", "xfail"}
_MARKS = {"skipif", "skipIf", "skipUnless", "xfail"}
_REFLECTION = {"globals", "locals", "vars", "dir", "eval", "exec", "__import__", "solution"}
_MUTATORS = {"append", "add", "extend", "update"}
_BLOCKS = ("body", "handlers", "orelse", "finalbody", "cases")
_KNOWN = {*dir(builtins), *STANDARD_MODULES, "pytest", "__file__"}
_NAMING: Any = (*DEFINITIONS, ast.ExceptHandler, getattr(ast, "MatchAs", ()))
_SIGNS = (b"skip", b"Skip", b"xfail", b"parametrize")


def may_skip(text: bytes) -> bool:
    return any(sign in text for sign in _SIGNS)


def _head(node: ast.AST) -> list[ast.AST]:
    """Returns all the nodes of a statement, apart from those of the blocks in it."""
    parts = [value for name, value in ast.iter_fields(node) if name not in _BLOCKS]
    roots = [each for part in parts for each in (part if isinstance(part, list) else [part])]
    return [node, *(each for root in roots if isinstance(root, ast.AST) for each in ast.walk(root))]


def _bound_by(node: ast.AST) -> Iterator[str]:
    """An attribute's name is given with its dot."""
    if isinstance(getattr(node, "ctx", None), ast.Store):
        yield _name_of(node.value if isinstance(node, ast.Subscript) else node)
    elif isinstance(node, ast.alias):
        yield (node.asname or node.name).partition(".")[0]
    elif isinstance(node, _NAMING) and node.name:
        yield from (node.name, f".{node.name}")
    elif isinstance(node, ast.Attribute) and node.attr in _MUTATORS:
        yield _name_of(node.value)


def _name_of(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return "solution" if node.value == "solution" else ""
    if isinstance(node, ast.ImportFrom):
        return "solution" if node.module == "solution" else ""
    if isinstance(node, (ast.alias, ast.Name)):
        return node.name if isinstance(node, ast.alias) else node.id
    return f".{node.attr}" if isinstance(node, ast.Attribute) else ""


def _is_a_mark(call: ast.Call) -> bool:
    name = last_name(call)
    return name in _MARKS and (name != "xfail" or last_name(getattr(call.func, "value", None)) == "mark")


class AnswersSkips:
    def __init__(self, trees: list[ast.Module]) -> None:
        self.statements: set[ast.stmt] = set()  # each may skip
        self.marks: set[ast.Call] = set()
        self.parameters: set[ast.Call] = set()  # pytest skips a test whose list of them is empty
        nodes = [node for tree in trees for node in ast.walk(tree)]
        bound = {
            name for node in nodes if not isinstance(node, ast.Attribute) for name in _bound_by(node)
        } | {node.arg for node in nodes if isinstance(node, ast.arg)}
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        self._shared = (used - bound - _KNOWN) | (_REFLECTION - bound) | {"solution"}
        self._skippers = set(_SKIPS)
        self._functions = {node.name for node in nodes if isinstance(node, FUNCTIONS)}
        self._globals = {name for node in nodes if isinstance(node, ast.Global) for name in node.names}
        known = 0
        while known < (known := len(self._shared) + len(self._skippers)):
            for tree in trees:
                self._read_block(tree.body, self._shared, False)

    def _depends(self, node: ast.AST, names: set[str]) -> bool:
        return any(_name_of(each) in names for each in ast.walk(node))

    def _skips(self, node: ast.AST) -> bool:
        called = node.exc if isinstance(node, ast.Raise) else node if isinstance(node, ast.Call) else None
        return last_name(called) in self._skippers

    def _read_function(self, function: Function, outer: set[str]) -> None:
        parameters = {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
        names = outer - (parameters - self._functions)  # a parameter may name a fixture
        if any(self._depends(each, outer) for each in function.decorator_list):
            names |= parameters - {"self", "cls"}
        for _ in range(2):  # a loop may use a name above the line that binds it
            self._read_block(function.body, names, False)
        self._shared |= {name for name in names - outer if name[0] == "." or name in self._globals}
        if self._depends(function, names):
            outer.update(_bound_by(function))
        if any(self._skips(node) for statement in function.body for node in ast.walk(statement)):
            self._skippers.add(function.name)

    def _read_calls(self, head: list[ast.AST], names: set[str], is_governed: bool) -> None:
        for call in (node for node in head if isinstance(node, ast.Call)):
            if _is_a_mark(call):
                conditions = call.args[:1] + [each.value for each in call.keywords if each.arg == "condition"]
                if is_governed or any(self._depends(each, names) for each in conditions):
                    self.marks.add(call)
            elif last_name(call) == "parametrize" and call.args[1:] and self._depends(call.args[1], names):
                self.parameters.add(call)

    def _read_block(self, block: list[ast.stmt], names: set[str], is_governed: bool) -> None:
        """A block is governed if the answer decides whether it runs."""
        for statement in block:
            head = _head(statement)
            self._read_calls(head, names, is_governed)
            if isinstance(statement, FUNCTIONS):
                self._read_function(statement, names)
                continue
            inner = [each for name in _BLOCKS for each in getattr(statement, name, ())]
            deciding = [statement] if isinstance(statement, ast.Try) else []
            depends = any(_name_of(node) in names for node in head) or any(
                self._depends(each, names) for outer in deciding for each in outer.body
            )
            if depends or is_governed:
                names.update(name for node in head for name in _bound_by(node) if name)
            only_skips = last_name(getattr(statement, "value", getattr(statement, "exc", None))) in _SKIPS
            if not inner and any(map(self._skips, head)) and (is_governed or (depends and not only_skips)):
                self.statements.add(statement)
            if isinstance(statement, ast.Try):
                self._read_block(statement.body, names, is_governed)
                inner = inner[len(statement.body) :]
            governs = depends and not isinstance(statement, (ast.With, ast.ClassDef))
            self._read_block(inner, names, is_governed or governs)
            if isinstance(statement, ast.ClassDef) and self._depends(statement, names):
                names.add(statement.name)
            is_governed |= governs and any(isinstance(node, ast.Return) for node in ast.walk(statement))


class _Disarmer(ast.NodeTransformer):
    def __init__(self, found: AnswersSkips, no_skip: str, not_empty: str) -> None:
        self.found, self.no_skip, self.not_empty = found, no_skip, not_empty

    def visit(self, node: ast.AST) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node, ast.stmt) and node in self.found.statements:
            guard = ast.withitem(ast.Name(self.no_skip, ast.Load()), None)
            return ast.copy_location(ast.With([guard], [node]), node)
        if isinstance(node, ast.Call) and node in self.found.marks:
            node.args[:1] = [ast.Constant(last_name(node) == "skipUnless")]
            node.keywords = [each for each in node.keywords if each.arg != "condition"]
            if not node.args[1:] and "reason" not in [each.arg for each in node.keywords]:
                node.keywords.append(ast.keyword("reason", ast.Constant("")))
        elif isinstance(node, ast.Call) and node in self.found.parameters:
            node.args[1] = ast.Call(ast.Name(self.not_empty, ast.Load()), [node.args[1]], [])
        return node


def disarm(trees: list[ast.Module], no_skip: str, not_empty: str) -> None:
    """Makes such a mark skip nothing, and such a statement or list fail, through the helpers so named."""
    disarmer = _Disarmer(AnswersSkips(trees), no_skip, not_empty)
    for tree in trees:
        ast.fix_missing_locations(disarmer.visit(tree))


def has_answers_skips(text: bytes) -> bool:
    """For one of the problem's files, which Python loads as it is."""
    try:
        found = AnswersSkips([ast.parse(text)] if may_skip(text) else [])
    except (SyntaxError, ValueError):
        return False
    return bool(found.statements or found.marks or found.parameters)
