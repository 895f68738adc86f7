"""Reads a test to learn whose a name is, when the solution defines one that a builtin or a library has too.

Only the test's text decides, so a solution cannot choose by what it defines. Few solutions define such a
name, and no other pays for this.
"""

from __future__ import annotations

import ast
import builtins
import math
import re
from collections.abc import Collection
from typing import Any

from ..backports import STANDARD_MODULES
from ..replies import TEST_FILE, decode
from . import library

# Tests use these builtins to build values and to compare them.
_TOOLS = {
    *("abs", "all", "any", "bool", "bytes", "dict", "enumerate", "float", "frozenset", "int", "isinstance"),
    *("len", "list", "range", "repr", "round", "set", "sorted", "str", "tuple", "type", "zip"),
}
# A program may have its own versions of these, which no test is about.
PLUMBING = {"input", "print", "open", "exit", "quit"}

# Tests state expected values with these, or compare with them. Each has the modules that it may come from.
YARDSTICKS = {
    name: modules
    for modules, names in {
        ("math",): "inf nan pi isclose isnan isinf fabs",
        ("decimal",): "Decimal",
        ("collections",): "Counter OrderedDict defaultdict deque",
        ("datetime",): "date datetime timedelta timezone",
        ("copy",): "deepcopy",
        ("pytest",): "approx",
        (
            "numpy",
            "numpy.testing",
            "pandas.testing",
        ): "allclose array_equal assert_allclose assert_array_equal"
        " assert_almost_equal assert_array_almost_equal assert_frame_equal assert_series_equal",
    }.items()
    for name in names.split()
}

# Tests state expected values with these too, but problems ask for them as well, so neither can be assumed.
_FORMULAS = {name for name, value in vars(math).items() if callable(value)} - YARDSTICKS.keys()
DOUBTFUL = _FORMULAS | {"Fraction", "Path"}
NAMES = DOUBTFUL | YARDSTICKS.keys()

_BINDINGS = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.For, ast.withitem, ast.FunctionDef)


def _names(*nodes: ast.AST | None, context: type = ast.Load) -> set[str]:
    found = (each for node in nodes if node for each in ast.walk(node))
    return {each.id for each in found if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def _flow(node: ast.AST) -> tuple[set[str], set[str]]:
    """Returns the names that a node binds, and those from which their values come."""
    if isinstance(node, ast.FunctionDef):
        return {node.name}, _names(node)
    parts = (node.target, node.iter) if isinstance(node, ast.For) else (node,)
    return _names(*parts, context=ast.Store), _names(*parts)


def _globals_read(table: Any) -> set[str]:
    own = {each.get_name() for each in table.get_symbols() if each.is_global() and each.is_referenced()}
    return own.union(*map(_globals_read, table.get_children()))


def _heads(node: ast.AST) -> set[str]:
    """Returns `a` for `a`, `a(b)`, `[a(b)]` and `a(b) + 1`."""
    if isinstance(node, ast.Name):
        return {node.id}
    if isinstance(node, ast.Call):
        return _heads(node.func)
    parts = () if isinstance(node, ast.Attribute) else ast.iter_child_nodes(node)
    return set().union(*map(_heads, parts))


class Reading:
    """`given` has the names that the problem defines."""

    def __init__(self, test: bytes, given: Collection[str], roots: list[str]) -> None:
        text = re.sub(r"(?m)^from __future__ .*", "", decode(test))  # several texts have been joined
        table = library.import_module("symtable").symtable(text, TEST_FILE, "exec")
        bound = {each.get_name() for each in table.get_symbols() if each.is_local()}
        free = {name for name in _globals_read(table) - bound if name not in given and name[:2] != "__"}
        self.nodes = list(ast.walk(ast.parse(text)))
        imported = {
            alias.asname or alias.name
            for node in self.nodes
            if isinstance(node, (ast.Import, ast.ImportFrom))
            for alias in node.names
            if getattr(node, "module", alias.name) in ("solution", "__main__")
        }
        self.free = free
        self.subjects = (free - vars(builtins).keys() | imported | set(roots)) - {"*"}
        # After `from solution import f` alone, a builtin's name can only mean the builtin.
        self.builtins = free & vars(builtins).keys() if "*" in imported or not imported else set()

    def builtin_subject(self) -> str | None:
        """Returns the builtin's name that the test must be about, if it can be about nothing else."""
        is_indirect = any(
            getattr(node, "attr", "") in ("modules", "import_module", "run_path") for node in self.nodes
        )
        if self.subjects or is_indirect:
            return None
        functions = {name for name in self.builtins if name.islower()}
        found = functions - PLUMBING - _TOOLS or functions - PLUMBING or self.builtins
        return min(found) if len(found) == 1 else None

    def _made_from(self, names: set[str], apart_from: set[str]) -> set[str]:
        """Adds the variables and functions whose values come from them, and not from `apart_from`."""
        flows = [_flow(node) for node in self.nodes if isinstance(node, _BINDINGS)]
        flows, found = [(made, used) for made, used in flows if not used & apart_from], set(names)
        while more := {name for made, used in flows if used & found for name in made} - found:
            found |= more
        return found

    def only_checks_others(self, name: str) -> bool:
        """Says whether the test has another subject, and no statement that is about this name alone."""
        modules = STANDARD_MODULES & self.free
        subjects = self.subjects - {name, *YARDSTICKS, *modules} | {"candidate"}
        others = self._made_from(subjects, set())
        values = self._made_from({name}, others)
        others -= values
        assignments = (node for node in self.nodes if isinstance(node, ast.Assign))
        if any(
            isinstance(each.targets[0], ast.Attribute) and name in _heads(each.value) for each in assignments
        ):
            return False  # as in a setUp, from where it is not followed
        statements = [_names(node) for node in self.nodes if isinstance(node, (ast.Assert, ast.Expr))]
        if not any(used & others for used in statements):
            return False
        if any(used & values and not used & others for used in statements):
            return False
        if name in _FORMULAS:  # `floor(tree, 5)` is about a search tree
            calls = (each for each in self.nodes if isinstance(each, ast.Call) and name in _heads(each.func))
            return not any(_names(call) & others for call in calls)
        # Many problems ask for a class with such a name, and for functions that take one.
        return name not in ("Counter", "Fraction", "Path") or any(
            _heads(operand) & values
            for node in self.nodes
            if isinstance(node, ast.Compare) or "Equal" in getattr(getattr(node, "func", None), "attr", "")
            for operand in (node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node))
        )

    def _fits(self, name: str, value: Any) -> bool:
        """Says whether the test uses the name as this value can be used."""
        uses = [
            (node, child)
            for node in self.nodes
            for child in ast.iter_child_nodes(node)
            if isinstance(child, ast.Name) and child.id == name
        ]
        for node, child in uses:
            if isinstance(node, ast.Attribute):
                fits = hasattr(value, node.attr)
            elif isinstance(node, ast.Call) and node.func is child:
                fits = callable(value)
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") != "assertIsInstance":
                fits = isinstance(value, type if _names(node.func) == {"isinstance"} else float)
            else:
                fits = isinstance(value, (float, type) if isinstance(node, (ast.Call, ast.arg)) else float)
            if not fits:
                return False
        return True

    def yardstick(self, name: str, solutions: Any) -> Any:
        """Returns the library's value if the test only checks other things with the name, or else None."""
        is_rounded = name == "pi" and type(solutions) is float and abs(solutions - math.pi) < 0.01
        if is_rounded or name not in self.free or not self.only_checks_others(name):
            return None
        for module_name in YARDSTICKS[name]:
            try:
                module = library.import_module(module_name)
            except ImportError:
                return None
            for value in [module] * (name == module_name) + [getattr(module, name, None)]:
                if value is not None and self._fits(name, value):
                    return value
        return None
