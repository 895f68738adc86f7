"""Compiles a problem's steps into a plan, which is made once and is sent with each of its samples."""

from __future__ import annotations

import ast
import re
from pathlib import Path
from types import CodeType
from typing import NamedTuple, Tuple

from ...versions import compile_as_is
from ..replies import TEST_FILE, decode
from . import endings, without_pytest
from .bytecode import always_calls, is_plain
from .hollow import Hollows
from .skips import disarm, has_answers_skips, may_skip
from .survey import Definition, Function, Survey, last_name, required_parameters

# The names under which a step finds the helpers in script.py. No source can spell them.
WATCH, GUARD, GOES_ON, COMPLETE = "@watch", "@guard", "@goes_on", "@complete"
NO_SKIP, NOT_EMPTY = "@no_skip", "@not_empty"

_TEST_MODULE = re.compile(r"tests?(_.*)?|.*_tests?")

Step = Tuple[CodeType, bytes, bool]  # its code, its text, and whether it counts as a test


class BrokenTestError(Exception):
    """The test cannot judge any answer."""


class NeedsPytestError(Exception):
    """The plan must be made in the template that has pytest."""


class Plan(NamedTuple):
    helpers: CodeType | None
    steps: tuple[Step, ...]
    files: tuple[str, ...] = ()  # the paths of the problem's Python files
    # The rest is empty for plain steps, which only have to be run.
    features: frozenset[str] = frozenset()
    bound: frozenset[str] = frozenset()  # the names that the steps surely give values of their own
    tests: frozenset[str] = frozenset()  # those among them that are tests
    not_tests: frozenset[str] = frozenset()  # and those that are only named like tests
    endings: frozenset[tuple[int, int]] = frozenset()  # see Uses


def _file_name(number: int, texts: list[bytes]) -> str:
    return TEST_FILE if len(texts) == 1 else f"<test {number}>" if number else "<test setup>"


def _placed(source: str, near: ast.AST, **names: str) -> ast.stmt:
    """Parses a statement, renames some of its names, and gives it the place of `near`."""
    statement = ast.parse(source).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, near)
        if isinstance(node, ast.Name):
            node.id = names.get(node.id, node.id)
    return statement


def _call_of(node: Definition, entry_point: str) -> ast.stmt:
    """Returns the statement that runs a function which holds tests and is never called."""
    kind = "class" if isinstance(node, ast.ClassDef) else "function"
    reason = f"nothing runs its {kind} {node.name}"
    if isinstance(node, ast.ClassDef):
        raise BrokenTestError(f"{reason}: start its name with Test, or derive it from unittest.TestCase")
    parameters = required_parameters(node)
    if len(parameters) > 1:
        raise BrokenTestError(f"{reason}: call it in the test")
    if parameters and len(entry_point.split()) != 1:
        raise BrokenTestError(
            f'{reason}: call it in the test, or name the function to give it in "entry_point"'
        )
    call = f"{node.name}({entry_point if parameters else ''})"
    return _placed(f"assert _complete({call}) is not False", node, _complete=COMPLETE)


def _adapt(statements: list[ast.stmt], survey: Survey) -> None:
    """Lets a step go on after a failed assertion or test, and run the coroutines that it would drop."""
    tests = {node.name for node in survey.tests}
    coroutines = {node.name for node in survey.step_of if isinstance(node, ast.AsyncFunctionDef)}
    for index, statement in enumerate(statements):
        called = ""
        if isinstance(statement, ast.If):
            _adapt(statement.body, survey)
        elif isinstance(statement, ast.Expr) and isinstance(getattr(statement.value, "func", None), ast.Name):
            called = last_name(statement.value)
            if called in coroutines:
                complete = ast.copy_location(ast.Name(COMPLETE, ast.Load()), statement)
                statement.value = ast.copy_location(ast.Call(complete, [statement.value], []), statement)
        if called in tests or (tests and isinstance(statement, ast.Assert)):
            source = f"if {'True' if called else '_goes_on()'}:\n    with _guard: pass"
            statements[index] = wrapped = _placed(source, statement, _goes_on=GOES_ON, _guard=GUARD)
            wrapped.body[0].body = [statement]  # type: ignore[attr-defined]


def _watch(function: Function, is_method: bool) -> None:
    is_bound = is_method and "staticmethod" not in map(last_name, function.decorator_list)
    statement = _placed(f"_watch({is_bound})", function, _watch=WATCH)
    assert isinstance(statement, ast.Expr)
    function.decorator_list.append(statement.value)


def _features(survey: Survey, texts: list[bytes]) -> frozenset[str]:
    uses = survey.everything
    imports_tests = any(map(_TEST_MODULE.fullmatch, uses.modules))
    may_use_pytest = survey.needs_pytest() or bool(survey.pytest_tests()) or imports_tests
    needs_pytest = survey.needs_pytest()
    if without_pytest.IS_NEEDED and may_use_pytest:
        # Which tests a script leaves for pytest shows only when it runs, and by then a sample is to blame.
        needs_pytest = not without_pytest.can_run(survey) or (
            imports_tests and "unittest" not in uses.modules
        )
    found = {
        "surveyed": True,
        "suite": bool(survey.tests),
        "checks": any(map(survey.step_checks, range(len(texts)))) or bool(survey.never_run()),
        "needs pytest": needs_pytest,
        "may use pytest": may_use_pytest,
        "imports pytest": "pytest" in uses.modules,
        "imports doctest": "doctest" in uses.modules,
        "imports threading": "threading" in uses.modules,
        "imports solution": "solution" in uses.modules,
        "reads sources": "__file__" in uses.names
        or any(sign in text for text in texts for sign in (b"solution.py", b"getsource")),
    }
    return frozenset(name for name, holds in found.items() if holds)


def _without_named_imports(tree: ast.Module) -> bool:
    """Makes `from solution import f` bind nothing when there is no answer. Says whether the tree changed."""
    found = [each for each in tree.body if isinstance(each, ast.ImportFrom) and each.module == "solution"]
    named = [each for each in found if each.names[0].name != "*"]
    for each in named:
        each.names = [ast.copy_location(ast.alias("*", None), each)]
    return bool(named)


def _surveyed_plans(
    helpers: CodeType | None, texts: list[bytes], entry_point: str, has_pytest: bool
) -> tuple[Plan, Plan]:
    names = [_file_name(number, texts) for number in range(len(texts))]
    trees = [ast.parse(decode(text), name) for text, name in zip(texts, names)]
    survey = Survey(trees)
    if passed_over := survey.uncollectable():
        raise BrokenTestError(f"pytest does not run its class {passed_over.name}, which has an __init__")
    features = _features(survey, texts)
    if "needs pytest" in features and not has_pytest:
        raise NeedsPytestError

    counts = [not survey.tests or survey.step_checks(number) for number in range(len(trees))]
    hollows = Hollows(trees, survey)
    is_all_hollow, hollow_parts = hollows.all(), hollows.parts()
    if any(map(may_skip, texts)):
        disarm(trees, NO_SKIP, NOT_EMPTY)
    for function, is_method in survey.watched():
        _watch(function, is_method)
    for node in survey.never_run():
        number = survey.step_of[node] or len(trees) - 1
        trees[number].body.append(_call_of(node, entry_point))
        counts[number] = True
    counts[0] &= len(trees) == 1
    for tree in trees:
        _adapt(tree.body, survey)
        endings.mark(tree, survey.everything.endings)

    steps, dry_steps = [], []
    for tree, text, name, counted in zip(trees, texts, names, counts):
        if "needs pytest" in features:
            from _pytest.assertion.rewrite import rewrite_asserts

            rewrite_asserts(tree, text, name)
        steps.append((compile_as_is(tree, name), text, counted))
    for part in hollow_parts:
        part.body = [ast.copy_location(ast.Pass(), part.body[0])]
    for tree, name, step in zip(trees, names, steps):
        is_changed = _without_named_imports(tree) or hollow_parts
        dry_steps.append((compile_as_is(tree, name), *step[1:]) if is_changed else step)
    plan = Plan(
        helpers,
        tuple(steps),
        (),
        features,
        survey.bound_names(),
        frozenset(node.name for node in survey.tests),
        frozenset(survey.helpers),
        frozenset(survey.everything.endings),
    )
    if is_all_hollow:
        return plan, Plan(None, ((compile_as_is("", TEST_FILE), b"", True),) * max(1, len(texts) - 1))
    return plan, plan._replace(steps=tuple(dry_steps))


def make_plans(
    helpers: CodeType | None, texts: list[bytes], entry_point: str, has_pytest: bool
) -> tuple[Plan, Plan | None]:
    """Returns the plan for samples, and the one for a run with no answer, unless that run would surely fail.

    `texts` is one script, or some setup code and then a text for each test.
    """
    steps = []
    for number, text in enumerate(texts):
        if b"def test" in text:  # it is not worth compiling twice
            return _surveyed_plans(helpers, texts, entry_point, has_pytest)
        code = compile_as_is(decode(text), _file_name(number, texts))
        counts = number > 0 or len(texts) == 1
        may_only_look = counts and b"assert" not in text and code.co_names
        if not is_plain(code) or b"solution.py" in text or may_only_look:
            return _surveyed_plans(helpers, texts, entry_point, has_pytest)
        steps.append((code, text, counts))
    plan = Plan(helpers, tuple(steps))
    return plan, None if len(texts) == 1 and always_calls(code, text, entry_point) else plan


def with_files(plan: Plan, files: tuple[str, ...]) -> Plan:
    if plan.features and any(has_answers_skips(Path(path).read_bytes()) for path in files):
        plan = plan._replace(features=plan.features | {"files skip for the answer"})
    return plan._replace(files=files)
