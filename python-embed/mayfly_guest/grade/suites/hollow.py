"""Finds the tests that seem to check the answer, and ignore the result of every check.

Such a test may still fail with no answer, for want of a name, so the run with no answer would not find it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from .survey import (
    CHECKING_CALLS,
    DEFINITIONS,
    FUNCTIONS,
    Definition,
    Function,
    Survey,
    is_named_as_a_test,
    last_name,
)

_RUNNERS = ("main", "run", "_exit")
_CATCHES_ASSERTIONS = {"", "AssertionError", "Exception", "BaseException"}


def _compares(node: ast.AST | None) -> bool:
    return node is not None and any(isinstance(each, ast.Compare) for each in ast.walk(node))


def _can_fail(node: ast.AST) -> bool:
    if isinstance(node, ast.Assert):
        return not (isinstance(node.test, ast.Tuple) and node.test.elts)
    if not isinstance(node, ast.Call):
        return isinstance(node, ast.Raise)
    if (name := last_name(node)) in ("exit", "quit"):
        return any(getattr(each, "value", True) not in (0, None) for each in node.args)
    return name.startswith(CHECKING_CALLS) or (isinstance(node.func, ast.Attribute) and name in _RUNNERS)


def _only_looks(node: ast.AST) -> bool:
    if isinstance(node, ast.Expr) and last_name(node.value) != "print":
        return isinstance(node.value, ast.Compare)
    if isinstance(node, ast.If):
        return _compares(node.test) and any(
            isinstance(each, ast.Expr) and last_name(each.value) == "print" for each in node.body
        )
    return isinstance(node, ast.Assert) or (
        isinstance(node, (ast.Expr, ast.Return)) and _compares(node.value)
    )


class Hollows:
    """Must be asked before anything is added to the trees."""

    def __init__(self, trees: list[ast.Module], survey: Survey) -> None:
        self._trees, self._survey = trees, survey
        self._named: dict[str, list[Definition]] = {}
        for outer in survey.step_of:
            for node in [outer, *(outer.body if isinstance(outer, ast.ClassDef) else ())]:
                if isinstance(node, DEFINITIONS):
                    self._named.setdefault(node.name, []).append(node)

    def _swallows(self, handler: ast.ExceptHandler) -> bool:
        kinds = getattr(handler.type, "elts", [handler.type])
        return not _CATCHES_ASSERTIONS.isdisjoint(map(last_name, kinds)) and not any(
            _can_fail(node) or isinstance(node, ast.Return) or last_name(node) in self._named
            for node in ast.walk(handler)
        )

    def _is_hollow(self, roots: Iterable[ast.AST]) -> bool:
        pending = [(root, False) for root in roots]  # each with whether its failure would be swallowed
        seen: set[tuple[Definition, bool]] = set()
        looks = False
        while pending:
            node, is_swallowed = pending.pop()
            if _can_fail(node):
                if not is_swallowed:
                    return False
                looks = True
            looks = looks or _only_looks(node)
            named = {(each, is_swallowed) for each in self._named.get(last_name(node), ())} - seen
            seen |= named
            guarded = (
                node.body if isinstance(node, ast.Try) and any(map(self._swallows, node.handlers)) else ()
            )
            pending += named
            pending += [
                (child, is_swallowed or child in guarded)
                for child in ast.iter_child_nodes(node)
                if child not in self._survey.step_of
            ]
        return looks

    def all(self) -> bool:
        survey = self._survey
        called = survey.never_run()
        if any(map(survey.returns, called)):  # its result is checked
            return False
        reached = survey.step_of if survey.reflects() else [*survey.tests, *called]
        return self._is_hollow([*self._trees, *reached])

    def parts(self) -> list[Function | ast.Module]:
        """Returns the hollow ones among the tests, and among the entries of a list."""
        found: list[Function | ast.Module] = []
        for test in self._survey.tests:
            members = test.body if isinstance(test, ast.ClassDef) else [test]
            found += [each for each in members if isinstance(each, FUNCTIONS) and is_named_as_a_test(each)]
        defining = set(self._survey.step_of.values())
        found += [tree for number, tree in enumerate(self._trees) if number and number not in defining]
        return [each for each in found if self._is_hollow([each])]
