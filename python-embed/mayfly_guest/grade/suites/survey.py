"""Reads the syntax of a problem's steps: which tests they define, and which of their code nothing runs."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Union

Function = Union[ast.FunctionDef, ast.AsyncFunctionDef]
Definition = Union[Function, ast.ClassDef]
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

_ENDING_CALLS = {"exit", "quit", "skip", "skipTest", "importorskip", "xfail"}
CHECKING_CALLS = ("assert", "raises", "fail", "warns", "testmod", "run_docstring_examples")
_RUNNER_RESULTS = {"wasSuccessful", "main"}
_REFLECTION = {"globals", "locals", "vars", "dir", "getmembers"}
_NOT_FOR_US_TO_CALL = re.compile(r"_|x_?test|skip|disabled|set_?up|tear_?down|pytest_", re.IGNORECASE)


@dataclass
class Uses:
    """What some code mentions."""

    names: set[str] = field(default_factory=set)
    bound: set[str] = field(
        default_factory=set
    )  # by an assignment, or by an import from elsewhere than the solution
    called: set[str] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)
    modules: set[str] = field(default_factory=set)
    endings: set[tuple[int, int]] = field(default_factory=set)  # where each call to exit or skip ends
    checks: bool = False  # it asserts or raises
    yields: bool = False
    returns: bool = False  # a value

    def add(self, other: Uses) -> None:
        self.names |= other.names
        self.called |= other.called
        self.attributes |= other.attributes
        self.modules |= other.modules
        self.endings |= other.endings
        self.checks |= other.checks


def last_name(node: ast.AST | None) -> str:
    """Returns "c" for `c`, `a.b.c` and `a.b.c()`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _read(nodes: Iterable[ast.AST], definitions: list[Definition] | None = None) -> Uses:
    """If a list is given, functions and classes are put there and are not read."""
    uses, pending = Uses(), list(nodes)[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Constant):
            continue
        if isinstance(node, ast.Name):
            (uses.names if isinstance(node.ctx, ast.Load) else uses.bound).add(node.id)
            continue
        if isinstance(node, (ast.Call, ast.Raise)):
            name = last_name(node if isinstance(node, ast.Call) else node.exc)
            uses.called.add(name)
            if name in (_ENDING_CALLS if isinstance(node, ast.Call) else ("SystemExit", "SkipTest")):
                uses.endings.add((node.end_lineno or 0, node.end_col_offset or 0))
            else:
                uses.checks |= isinstance(node, ast.Raise) or name.startswith(CHECKING_CALLS)
        elif isinstance(node, ast.Attribute):
            uses.attributes.add(node.attr)
        elif isinstance(node, ast.Assert):
            inner = _read(ast.iter_child_nodes(node))
            inner.checks = definitions is None or not _is_about_a_runner(inner)
            uses.add(inner)
            continue
        elif isinstance(node, ast.Import):
            uses.modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            uses.modules.add((node.module or "").partition(".")[0])
            if node.module != "solution":
                uses.bound |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Return):
            uses.returns |= node.value is not None
        elif isinstance(node, (ast.Yield, ast.YieldFrom)):
            uses.yields = True
        elif definitions is not None and isinstance(node, DEFINITIONS):
            definitions.append(node)
            continue
        pending += ast.iter_child_nodes(node)
    return uses


def _is_about_a_runner(assertion: Uses) -> bool:
    return bool(assertion.attributes & _RUNNER_RESULTS and assertion.names & {"unittest", "pytest"}) or (
        "wasSuccessful" in assertion.attributes
    )


def required_parameters(function: Function) -> list[str]:
    arguments = function.args
    positional = [*arguments.posonlyargs, *arguments.args]
    named = [each for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults) if not default]
    return [each.arg for each in positional[: len(positional) - len(arguments.defaults)] + named]


def is_named_as_a_test(node: ast.AST) -> bool:
    return (
        isinstance(node, FUNCTIONS)
        and node.name.startswith(("test", "runTest"))
        and "fixture" not in map(last_name, node.decorator_list)
    )


class Survey:
    """All that is known of the steps before they run."""

    def __init__(self, trees: list[ast.Module]) -> None:
        self.step_of: dict[Definition, int] = {}  # has each function and class that is inside no other
        self._scripts: list[Uses] = []  # for each step, its code outside those
        for number, tree in enumerate(trees):
            found: list[Definition] = []
            self._scripts.append(_read(tree.body, found))
            self.step_of.update(dict.fromkeys(sorted(found, key=lambda node: node.lineno), number))
        self._uses = {node: _read([node]) for node in self.step_of}
        self._named: dict[str, list[Definition]] = {}
        for node in self.step_of:
            self._named.setdefault(node.name, []).append(node)
        self.everything = Uses()
        for uses in (*self._scripts, *self._uses.values()):
            self.everything.add(uses)

        self.helpers = {
            node.name for node in self.step_of if is_named_as_a_test(node) and self._is_a_helper(node)
        }
        self.tests = [node for node in self.step_of if self._is_a_test(node)]
        self._scripted = self._reach(self._scripts, self.step_of)

    def _is_a_helper(self, node: Definition) -> bool:
        """A function that is named as a test is none if others call it, with arguments or for its values."""
        if not isinstance(node, FUNCTIONS) or node.decorator_list or node.name not in self.everything.names:
            return False
        uses = self._uses[node]
        only_gives_values = uses.yields or (uses.returns and not self._reach([uses], self.step_of).checks)
        return only_gives_values or bool(required_parameters(node))

    def _lineage(self, node: ast.ClassDef) -> list[ast.ClassDef]:
        """Returns the class, and those of its ancestors that the steps define."""
        found = [node]
        for each in found:
            for base in each.bases:
                parents = self._named.get(last_name(base), [])
                found += [
                    parent for parent in parents if isinstance(parent, ast.ClassDef) and parent not in found
                ]
        return found

    def _may_be_a_test_case(self, node: ast.ClassDef) -> bool:
        bases = {last_name(base) for each in self._lineage(node) for base in each.bases}
        return "TestCase" in bases or bool(bases - self._named.keys() - {"object", "ABC"})

    def _is_a_test(self, node: Definition) -> bool:
        if not isinstance(node, ast.ClassDef):
            return is_named_as_a_test(node) and node.name.startswith("test") and node.name not in self.helpers
        inner = (member for each in self._lineage(node) for member in ast.walk(each))
        return (node.name.startswith("Test") or self._may_be_a_test_case(node)) and (
            any(last_name(base).endswith("TestCase") for base in node.bases)
            or any(map(is_named_as_a_test, inner))
        )

    def _reach(self, start: Iterable[Uses], among: Iterable[Definition]) -> Uses:
        """Returns the uses of some code, with those of each definition that it leads to."""
        total, left = Uses(), set(among)
        for uses in start:
            total.add(uses)
        while reached := {node for node in left if node.name in total.names}:
            left -= reached
            for node in reached:
                total.add(self._uses[node])
        return total

    def bound_names(self) -> frozenset[str]:
        """After `test_function = f`, the name may stand for the solution's function, so it is left out."""
        others = (
            name for uses in self._scripts for name in uses.bound if not name.lower().startswith("test")
        )
        return frozenset([*self._named, *others])

    def step_checks(self, number: int) -> bool:
        """Says whether a step has assertions of its own, apart from those of the suite."""
        script = self._scripts[number]
        return script.checks or self._reach([Uses(script.called)], self.step_of.keys() - self.tests).checks

    def _script_may_call(self, test: Definition) -> bool:
        return test.name in self._scripted.names or self.reflects()

    def reflects(self) -> bool:
        """Says whether the steps may call a function without naming it."""
        return bool(_REFLECTION & (self._scripted.names | self._scripted.attributes))

    def returns(self, node: Definition) -> bool:
        return self._uses[node].returns

    def watched(self) -> list[tuple[Function, bool]]:
        """Returns the tests that a step may call by itself, and for each whether it is a method."""
        found: list[tuple[Function, bool]] = []
        for test in filter(self._script_may_call, self.tests):
            members = [each for each in getattr(test, "body", []) if isinstance(each, FUNCTIONS)]
            if isinstance(test, ast.ClassDef):
                found += [(each, True) for each in members if is_named_as_a_test(each)]
            else:
                found.append((test, False))
        return [(node, is_method) for node, is_method in found if not _read([node]).yields]

    def pytest_tests(self) -> list[Definition]:
        """Returns the tests that unittest would not run."""
        classes = [test for test in self.tests if isinstance(test, ast.ClassDef)]
        cases = {each for test in classes if self._may_be_a_test_case(test) for each in self._lineage(test)}
        return [test for test in self.tests if test not in cases]

    def needs_pytest(self) -> bool:
        return "pytest" in self.everything.modules or not all(map(self._script_may_call, self.pytest_tests()))

    def uncollectable(self) -> ast.ClassDef | None:
        """Returns a class of tests that pytest would pass over, and that nothing else runs."""
        for test in self.pytest_tests():
            is_unused_class = isinstance(test, ast.ClassDef) and test.name not in self.everything.names
            if is_unused_class and any(getattr(member, "name", "") == "__init__" for member in test.body):
                assert isinstance(test, ast.ClassDef)
                return test
        return None

    def never_run(self) -> list[Definition]:
        """Returns the definitions that nothing mentions, and that are plainly meant as tests."""
        mentioned = set().union(*(uses.names for uses in self._scripts))
        for node, uses in self._uses.items():
            mentioned |= uses.names - {node.name}
        unused = [node for node in self.step_of if node.name not in mentioned and node not in self.tests]
        if self.tests or self._scripted.checks:
            return [node for node in unused if self._checks_a_candidate(node) or self._is_forgotten(node)]
        return [
            node
            for node in unused
            if node.name == "check" or self._reach([self._uses[node]], self.step_of).checks
        ]

    def _is_forgotten(self, node: Definition) -> bool:
        """Says whether an unused function has assertions that no test runs, and needs nothing to run them."""
        if (
            not isinstance(node, FUNCTIONS)
            or node.decorator_list
            or required_parameters(node)
            or self.reflects()
        ):
            return False
        others = self._reach([self._uses[node]], self.step_of.keys() - self.tests).names
        return not _NOT_FOR_US_TO_CALL.match(node.name) and any(
            isinstance(each, ast.Assert) and not _is_about_a_runner(_read([each]))
            for function in self.step_of
            if function is node or (function.name in others and function not in self.tests)
            for each in ast.walk(function)
        )

    def _checks_a_candidate(self, node: Definition) -> bool:
        if node.name != "check" or not isinstance(node, FUNCTIONS):
            return False
        parameters = required_parameters(node)
        return not parameters or (
            len(parameters) == 1 and parameters[0] in self._uses[node].called | {"candidate"}
        )
