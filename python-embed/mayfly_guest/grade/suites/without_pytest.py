"""Runs pytest's kind of test in an image that lacks pytest, if the tests ask for nothing but to be called."""

from __future__ import annotations

import ast
import inspect
import re
from collections.abc import Iterator
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from .blame import is_a_skip
from .survey import FUNCTIONS, Survey, is_named_as_a_test, last_name, required_parameters
from .tally import PASSED, Tally

IS_NEEDED = not find_spec("pytest")

_MEANS_MORE_TO_PYTEST = re.compile(
    r"(set_?up|tear_?down)(_?(module|function|class|method))?|pytest.*|__test__", re.I
)


def _is_simple(node: ast.AST, is_method: bool) -> bool:
    if isinstance(node, ast.ClassDef):
        members = [each for each in node.body if isinstance(each, (*FUNCTIONS, ast.ClassDef))]
        return not is_method and not node.decorator_list and all(_is_simple(each, True) for each in members)
    assert isinstance(node, FUNCTIONS)
    if not is_named_as_a_test(node):
        return not _MEANS_MORE_TO_PYTEST.fullmatch(node.name)
    is_bound = is_method and "staticmethod" not in map(last_name, node.decorator_list)
    return len(required_parameters(node)) == is_bound


def can_run(survey: Survey) -> bool:
    """Says whether the tests have no fixtures, no setup that pytest would call, and no marks."""
    tests = survey.pytest_tests()
    cases = set(survey.tests).difference(tests)
    others = [node for node in survey.step_of if node not in cases and node.name not in survey.helpers]
    names = (
        getattr(each, "id", None) or getattr(each, "attr", "") for node in tests for each in ast.walk(node)
    )
    return (
        "pytest" not in survey.everything.modules
        and all(_is_simple(node, False) for node in others)
        and "__test__" not in {*names, *survey.everything.attributes}
        and not any(map(_MEANS_MORE_TO_PYTEST.fullmatch, survey.bound_names()))
    )


def _tests_of(module: ModuleType) -> Iterator[tuple[Any, str]]:
    """Gives each test's class, or None, and its name."""
    for name, value in list(vars(module).items()):
        if not inspect.isclass(value):
            if name.startswith("test") and callable(value):
                yield None, name
        elif name.startswith("Test") and value.__init__ is object.__init__ and not inspect.isabstract(value):
            names = dict.fromkeys(each for base in value.__mro__[::-1] for each in vars(base))
            yield from (
                (value, each) for each in names if each.startswith("test") and callable(getattr(value, each))
            )


def run(tally: Tally, module: ModuleType, call_to_its_end: Any) -> None:
    """Runs the module's tests that have not run yet."""
    tests = [key for key in _tests_of(module) if not tally.has_run(key)]
    for key in tests:
        tally.expect(key)
    for key in tests:
        owner, name = key
        title = f"{owner.__name__}::{name}" if owner else name
        if not tally.goes_on():
            return
        tally.in_framework = True
        try:
            call_to_its_end(getattr(owner() if owner else module, name))
            tally.record(key, PASSED)
        except BaseException as error:
            (tally.skip if is_a_skip(error) else tally.fail)(key, error, title)
        finally:
            tally.in_framework = False
