"""Tells the test's own functions and classes from the solution's, with which they may share a namespace."""

from __future__ import annotations

from types import FunctionType, MethodType, ModuleType
from typing import Any
from unittest import TestCase

from ..places import HOME, LIBRARIES
from .plan import Plan

MODULE_NAME = "test_solution"
TEST_PATH = f"{HOME}/{MODULE_NAME}.py"


def file_of(function: Any) -> str:
    """Returns the file that a function was written in, whatever has decorated it, or "" for anything else."""
    if type(function) in (MethodType, staticmethod, classmethod):
        function = function.__func__
    is_fixture = type(function).__module__ == "_pytest.fixtures"
    if (is_fixture or type(function) is FunctionType) and "__wrapped__" in vars(function):
        return file_of(function.__wrapped__)
    return function.__code__.co_filename if type(function) is FunctionType else ""


def is_class(value: object) -> bool:
    """isinstance would ask the value, which may be a stand-in for one of the solution's."""
    return issubclass(type(value), type)


def _is_the_problems(value: Any) -> bool:
    """Says whether a function, or a class's method, was written in a step or in the problem's files."""
    members = (
        [each for owner in value.__mro__ for each in vars(owner).values()] if is_class(value) else [value]
    )
    return any(
        file.startswith(("<test", "/")) and not file.startswith(LIBRARIES) for file in map(file_of, members)
    )


def is_test_case(value: Any) -> bool:
    return is_class(value) and issubclass(value, TestCase) and not value.__module__.startswith("unittest")


class _View(ModuleType):
    """A module of some of a namespace's names. What a setup_module sets in it is set in the namespace too."""

    __slots__ = ("namespace",)

    def __setattr__(self, name: str, value: object) -> None:
        self.namespace[name] = vars(self)[name] = value


class Members:
    """Must be made after the solution has run, and before the test does."""

    def __init__(self, plan: Plan, namespace: dict[str, Any]) -> None:
        self.plan, self.namespace = plan, namespace
        self._before = dict(namespace)
        self._theirs = {id(value) for value in namespace.values() if callable(value)}

    def _is_own(self, name: str, value: object) -> bool:
        if name in self._before and self._before[name] is value:
            return False
        if name in self.plan.bound:
            return name not in self.plan.not_tests
        return id(value) not in self._theirs and not name.startswith(("@", "__")) and _is_the_problems(value)

    def drop_unless_own(self, name: str) -> None:
        if name in self.namespace and not self._is_own(name, self.namespace[name]):
            del self.namespace[name]

    def view(self) -> ModuleType:
        """Returns a module of what the test has defined so far, for a framework to collect from."""
        view = _View(MODULE_NAME)
        own = {name: value for name, value in self.namespace.items() if self._is_own(name, value)}
        bases = {base for value in own.values() if is_test_case(value) for base in value.__mro__}
        for name, value in own.items():
            is_a_mixin = is_class(value) and value in bases and not is_test_case(value)
            if not is_a_mixin:
                vars(view)[name] = value
        vars(view)["__file__"] = TEST_PATH
        object.__setattr__(view, "namespace", self.namespace)
        return view
