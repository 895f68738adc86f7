"""Handles the jobs whose tests are written in Python.

The host sends a random token with each. A pass is a last message that carries the token back, so a sample
that exits early, in whatever way, does not pass. surroundings.py says what a job's `traits` are.
"""

from __future__ import annotations

import marshal
import sys
from os import _exit
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

from _mayfly import send

from ..versions import compile_as_is
from . import strict, surroundings
from .contest import load, parse_json
from .replies import SOLUTION_FILE, TEST_FILE, brief, decode, fail, finish, message_of, sources
from .suites.plan import BrokenTestError, NeedsPytestError, Plan, make_plans, with_files
from .suites.run import run_plain, run_surveyed
from .suites.tally import Tally, verdict_of

_WARM_PYTEST = f"{__package__}.suites.warm_pytest"
_REHEARSALS = 10
_REHEARSED_TESTS = (
    b"def check(candidate):\n    assert candidate(1) == [2]\ncheck(f)",
    b"import unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertEqual(f(1), 2)\nassert f",
)


def _compile_helpers(source: bytes) -> CodeType | None:
    for ending in ("", "\n    pass") if source else ():  # a prompt may stop right after a signature
        try:
            return compile_as_is(decode(source) + ending, "<problem>")
        except (SyntaxError, ValueError):
            continue
    return None


def _fail(error: BaseException, traits: bytes) -> NoReturn:
    is_solutions_syntax = b"given-source" in traits and isinstance(error, SyntaxError)
    fail(error, b"syntax_error" if is_solutions_syntax else verdict_of(error))


def _run_suite(token: bytes, plan: Plan, namespace: dict[str, Any], fail_fast: bytes) -> None:
    tally = Tally(bool(fail_fast), plan.endings)
    if plan.features:
        run_surveyed(plan, namespace, tally)
    else:
        run_plain(plan, namespace, tally)
    counts = tally.counts()
    if tally.failure:
        finish(b"failed", *tally.failure, token, b"%d %d %d" % counts, tally.missing_module)
    send(b"passed", token, b"%d" % counts[1], tally.missing_module)


def _is_one_script(plan: Plan) -> bool:
    return not plan.features and len(plan.steps) == 1 and plan.steps[0][2]


def _run_tests(token: bytes, plan: Plan, namespace: dict[str, Any], fail_fast: bytes) -> None:
    """Sends "passed" and returns, or else ends the job or raises."""
    if not _is_one_script(plan):
        _run_suite(token, plan, namespace, fail_fast)
    else:
        code, text, _ = plan.steps[0]
        sources[code.co_filename] = text
        exec(code, namespace)
        send(b"passed", token, b"1")


def _run_on_source(token: bytes, traits: bytes, plan: Plan, source: bytes) -> None:
    code, text, _ = plan.steps[0]
    sources[code.co_filename] = text
    namespace = surroundings.enter(traits, source)
    surroundings.enter_tests(traits, namespace)
    exec(code, namespace)
    namespace["test_execution"](decode(source))
    if b"test_string(" in text:
        namespace["test_string"](decode(source))
    send(b"passed", token, b"1")


def _enter_tests(traits: bytes, plan: Plan, namespace: dict[str, Any], source: bytes) -> dict[str, Any]:
    """Returns the tests' namespace, in the VM that has run the solution."""
    if "reads sources" in plan.features and b"imported" not in traits:
        surroundings.save_sources(plan, source)
    if "imports solution" in plan.features or plan.files:
        surroundings.make_importable(namespace)
    if "imports solution" in plan.features:
        return surroundings.enter_tests_apart(traits, namespace)
    surroundings.enter_tests(traits, namespace)
    return namespace


def _refuse_without_pytest() -> NoReturn:
    if not (warm := sys.modules.get(_WARM_PYTEST)):
        finish(b"pytest")
    is_absent = isinstance(warm.fault, ModuleNotFoundError) and warm.fault.name == "pytest"
    cause = (
        b"which the image lacks"
        if is_absent
        else b"and the image's does not work (%s)" % message_of(warm.fault)[:300]
    )
    remedy = b"`mayfly image build NAME --from IMAGE --pip pytest` adds it"
    finish(b"refused", b"the tests need pytest, %s: %s" % (cause, remedy), b"pytest" if is_absent else b"")


def _make_plans(
    traits: bytes, test: bytes, helpers: bytes, entries: bytes, paths: bytes = b""
) -> tuple[Plan, Plan | None]:
    try:
        if b"given-source" in traits:
            plan = Plan(None, ((compile_as_is(decode(test), TEST_FILE), test, True),))
            return plan, plan
        is_list = b"list" in traits
        texts = (
            [text.encode("utf-8", "surrogatepass") for text in parse_json(decode(test))]
            if is_list
            else [test]
        )
        has_pytest = _WARM_PYTEST in sys.modules and not sys.modules[_WARM_PYTEST].fault
        plan, trial = make_plans(_compile_helpers(helpers), texts, decode(entries), has_pytest)
        if files := surroundings.python_files_among(paths):
            return with_files(plan, files), trial and with_files(trial, files)
        return plan, trial
    except NeedsPytestError:
        _refuse_without_pytest()


def prepare(traits: bytes, test: bytes, helpers: bytes, entries: bytes, paths: bytes) -> NoReturn:
    """Sends the test's plan, and then runs the test with no answer at all, with an empty token.

    The other replies are "refused" with a reason and a missing module, and "pytest" to ask for that template.
    """
    try:
        plan, trial = _make_plans(traits, test, helpers, entries, paths)
        send(b"code", marshal.dumps(tuple(plan)), b"1" * ("needs pytest" in plan.features))
    except BrokenTestError as error:
        _refuse(error)
    if not trial:
        _exit(0)
    try:
        if b"given-source" in traits:
            _run_on_source(b"", traits, trial, b"")
        else:
            namespace = surroundings.enter(traits, test, "may use pytest" not in trial.features)
            surroundings.run_helpers(trial.helpers, entries, namespace)
            surroundings.name_entry_points(entries, namespace)
            _run_tests(b"", trial, _enter_tests(traits, trial, namespace, b""), b"")
    except BrokenTestError as error:
        _refuse(error)
    except BaseException:
        pass
    _exit(0)


def warm() -> None:
    """Rehearses, before the template is taken, what has no lasting effect."""
    for _ in range(_REHEARSALS):
        for test in _REHEARSED_TESTS:
            plan = Plan(*marshal.loads(marshal.dumps(tuple(_make_plans(b"", test, b"import math", b"f")[0]))))
            surroundings.run_helpers(plan.helpers, b"f", {})
            surroundings.name_entry_points(b"f", {})
        run_plain(Plan(None, ((compile_as_is("1", TEST_FILE), b"", True),)), {}, Tally(False, frozenset()))


def _refuse(error: BrokenTestError) -> NoReturn:
    finish(b"refused", brief(f"the test cannot judge an answer: {error}"), b"")


def _compile_solution(traits: bytes, source: bytes, plan: Plan) -> tuple[CodeType, Plan]:
    """Returns the compiled solution, and the plan for what it leaves to run."""
    sources[SOLUTION_FILE] = source
    try:
        try:
            return compile_as_is(decode(source), SOLUTION_FILE), plan
        except SyntaxError:
            if b"joined" not in traits or "suite" in plan.features:
                raise
        # As one text, a syntax error is worded differently, and a solution may end with a decorator.
        joined = compile_as_is(decode(source + b"\n" + plan.steps[0][1]), SOLUTION_FILE)
        return joined, Plan(plan.helpers, ((compile_as_is("", TEST_FILE), b"", True),))
    except Exception as error:
        fail(error, b"syntax_error")


def _run_solution(code: CodeType, namespace: dict[str, Any], plan: Plan) -> None:
    try:
        exec(code, namespace)
    except SystemExit as error:
        if error.code or any(text.strip() for _, text, _ in plan.steps):  # or else no test is left to miss
            raise


def _plan_here(test: bytes) -> Plan:
    try:
        return make_plans(None, [test], "", has_pytest=False)[0]
    except Exception as error:
        fail(error, b"syntax_error")


def run(
    token: bytes,
    traits: bytes,
    prepared: bytes,
    test: bytes,
    fail_fast: bytes,
    entries: bytes,
    needs_helpers: bytes,
    source: bytes,
) -> None:
    """Runs a solution and then its tests in this VM.

    A simple test may come as text, in place of a plan. A solution that lacks the prompt needs the helpers.
    """
    plan = Plan(*marshal.loads(prepared)) if prepared else _plan_here(test)
    try:
        if b"given-source" in traits:
            _run_on_source(token, traits, plan, source)
        else:
            code, plan = _compile_solution(traits, source, plan)
            namespace = surroundings.enter(traits, source, "may use pytest" not in plan.features)
            if needs_helpers:
                surroundings.run_helpers(plan.helpers, entries, namespace)
            _run_solution(code, namespace, plan)
            _run_tests(token, plan, _enter_tests(traits, plan, namespace, source), fail_fast)
    except BaseException as error:
        _fail(error, traits)
    if b"program" not in traits:  # a program's threads and buffers may still have output to give
        _exit(0)


def serve(traits: bytes, helpers: bytes, source: bytes, entries: bytes) -> None:
    """Runs a solution whose tests are in another VM, and answers their calls."""
    code = load(source, b"")
    namespace = surroundings.enter(traits, source)
    if b"program" in traits:
        strict.share_input()
    try:
        surroundings.run_helpers(_compile_helpers(helpers), entries, namespace)
        exec(code, namespace)
    except BaseException as error:
        _fail(error, traits)
    strict.serve(namespace, entries)


def judge(token: bytes, traits: bytes, prepared: bytes, fail_fast: bytes, entries: bytes) -> None:
    """Runs the tests of a solution that is in another VM."""
    plan = Plan(*marshal.loads(prepared))
    test = b"\n".join([text for _, text, _ in plan.steps] + [Path(path).read_bytes() for path in plan.files])
    try:
        namespace = surroundings.enter(traits, test, "may use pytest" not in plan.features)
        if b"program" in traits:
            strict.share_input()
        surroundings.run_helpers(plan.helpers, b"", namespace)
        strict.connect(namespace, test, entries, plan.steps[0][0] if _is_one_script(plan) else None)
        if "reads sources" in plan.features:
            surroundings.save_sources(plan, None)
        surroundings.enter_tests(traits, namespace)
        _run_tests(token, plan, namespace, fail_fast)
    except BaseException as error:
        _fail(error, traits)
    if b"program" not in traits:
        _exit(0)
