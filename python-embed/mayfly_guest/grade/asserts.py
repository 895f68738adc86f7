"""Runs tests that are written in Python, which pass by reaching their end.

The host names a style, which says how the test is laid out and run: "script" (Mayfly's own), "humaneval",
"mbpp", "unittest" (BigCodeBench) or "ds1000". It also sends a random token. A pass is a last message that
carries the token back, so a sample that exits early, in whatever way, does not pass.
"""

import marshal
import sys
import unittest
from types import CodeType, ModuleType
from typing import Any, NoReturn

from . import prelude, strict
from .contest import load, parse_json
from .replies import SOLUTION_FILE, TEST_FILE, decode, describe, fail, finish, sources

Tests = tuple[CodeType | None, tuple[CodeType, ...]]  # the problem's helpers, and the steps of its test

_SCRIPT_MODULE = ModuleType("solution")


def _steps_of(style: bytes, test: bytes) -> list[str]:
    """An MBPP test is a JSON list: the setup code, then each assertion."""
    return parse_json(decode(test)) if style == b"mbpp" else [decode(test)]


def compile_helpers(source: bytes) -> CodeType | None:
    for ending in ("", "\n    pass"):  # a prompt may stop right after a signature
        try:
            return compile(decode(source) + ending, "<problem>", "exec")
        except (SyntaxError, ValueError):
            continue
    return None


def _compile_tests(style: bytes, test: bytes, helpers: bytes) -> Tests:
    try:
        steps = tuple(compile(step, TEST_FILE, "exec") for step in _steps_of(style, test))
    except Exception as error:
        fail(error, b"syntax_error")
    return compile_helpers(helpers) if helpers else None, steps


def prepare(style: bytes, test: bytes, helpers: bytes) -> None:
    finish(b"code", marshal.dumps(_compile_tests(style, test, helpers)))


def load_tests(style: bytes, test: bytes, prepared: bytes) -> Tests:
    return marshal.loads(prepared) if prepared else _compile_tests(style, test, b"")


def enter(style: bytes, source: bytes) -> dict[str, Any]:
    """Sets up a style's surroundings, and returns the namespace to run in, which is never "__main__"."""
    if style == b"humaneval":
        prelude.enter_human_eval(source)
        return {}
    prelude.keep_figures_open()
    if style == b"script":
        return prelude.enter_module(_SCRIPT_MODULE)
    prelude.silence()
    if style != b"unittest":
        return {}
    namespace = prelude.enter_module(ModuleType("__test__"))
    exec("import os, sys; from os import environ; __file__ = '__test__.py'", namespace)
    return namespace


def run_helpers(helpers: CodeType | None, entry_point: bytes, namespace: dict[str, Any]) -> None:
    if helpers:
        exec(helpers, namespace)
        namespace.pop(decode(entry_point), None)


def _verdict_of(error: BaseException, style: bytes) -> bytes:
    if isinstance(error, AssertionError):
        return b"wrong_answer"
    return b"syntax_error" if style == b"ds1000" and isinstance(error, SyntaxError) else b"runtime_error"


def _conclude(token: bytes, failure: list[bytes] | None, passed: int, total: int) -> NoReturn:
    if failure:
        finish(b"failed", *failure, token, b"%d" % passed, b"%d" % total)
    finish(b"passed", token, b"%d" % total)


def _run_assertions(token: bytes, test: bytes, steps: tuple[CodeType, ...], namespace: Any) -> NoReturn:
    setup, *assertions = steps
    exec(setup, namespace)
    failure, passed = None, 0
    for number, assertion in enumerate(assertions, 1):
        try:
            exec(assertion, namespace)
            passed += 1
        except Exception as error:
            if not failure:
                sources[TEST_FILE] = _steps_of(b"mbpp", test)[number].encode("utf-8", "replace")
                failure = describe(error, _verdict_of(error, b"mbpp"))
    _conclude(token, failure, passed, len(assertions))


def _raised_by_solution(error: BaseException) -> bool:
    traceback = error.__traceback__
    while traceback and traceback.tb_frame.f_code.co_filename != SOLUTION_FILE:
        traceback = traceback.tb_next
    return traceback is not None or hasattr(error, "_from_solution")


def _run_test_cases(token: bytes, namespace: dict[str, Any]) -> NoReturn:
    failures: dict[int, list[bytes]] = {}

    class Result(unittest.TestResult):
        def addError(self, test: Any, details: Any) -> None:
            failures.setdefault(id(test), describe(details[1], _verdict_of(details[1], b"unittest")))

        def addFailure(self, test: Any, details: Any) -> None:
            self.addError(test, details)

        def addSubTest(self, test: Any, _: Any, details: Any) -> None:
            if details:
                self.addError(test, details)

        def addSkip(self, test: Any, _: str) -> None:
            error = sys.exception()
            if error and _raised_by_solution(error):  # only a test may skip itself
                failures.setdefault(id(test), describe(error))

    cases = list(unittest.TestLoader().loadTestsFromTestCase(namespace["TestCases"]))
    result = Result()
    unittest.TestSuite(cases).run(result)
    total = max(len(cases), 1)
    _conclude(token, next(iter(failures.values()), None), max(result.testsRun - len(failures), 0), total)


def run_tests(
    token: bytes, style: bytes, test: bytes, steps: tuple[CodeType, ...], namespace: dict[str, Any]
) -> None:
    """Runs the tests in a namespace that holds the solution, and ends the job unless the style is ds1000."""
    sources[TEST_FILE] = test
    if style == b"mbpp":
        _run_assertions(token, test, steps, namespace)
    if style == b"script":  # a test under `if __name__ == "__main__"` must run, or any code would pass
        namespace["__name__"] = "__main__"
        prelude.enter_module(_SCRIPT_MODULE)
    for step in steps:
        exec(step, namespace)
    if style == b"unittest":
        _run_test_cases(token, namespace)
    if style != b"ds1000":
        _conclude(token, None, 1, 1)


def fail_tests(error: BaseException, style: bytes) -> NoReturn:
    fail(error, _verdict_of(error, style))


def _run_ds1000(token: bytes, source: bytes, test: bytes, steps: tuple[CodeType, ...]) -> NoReturn:
    namespace = enter(b"ds1000", source)
    run_tests(token, b"ds1000", test, steps, namespace)
    namespace["test_execution"](decode(source))
    if b"test_string(" in test:
        namespace["test_string"](decode(source))
    _conclude(token, None, 1, 1)


def _compile_solution(style: bytes, source: bytes, test: bytes) -> tuple[CodeType, bool]:
    """Returns the compiled solution, and whether the test was compiled into it."""
    sources[SOLUTION_FILE] = source
    try:
        try:
            return compile(decode(source), SOLUTION_FILE, "exec"), False
        except SyntaxError:
            if style != b"humaneval":
                raise
        # human-eval compiles the solution and the test as one text. That words a syntax error differently,
        # and makes a solution legal that ends with a decorator.
        return compile(decode(source + b"\n" + test), SOLUTION_FILE, "exec"), True
    except Exception as error:
        fail(error, b"syntax_error")


def run(token: bytes, style: bytes, test: bytes, prepared: bytes, source: bytes, whole_entry: bytes) -> None:
    """Runs a solution and then its tests in this VM.

    If the source lacks the prompt, `whole_entry` names the entry point. The prompt then runs first, for its
    imports and helpers, and its own empty version of that function is removed.
    """
    helpers, steps = load_tests(style, test, prepared)
    try:
        if style == b"ds1000":
            _run_ds1000(token, source, test, steps)
        code, holds_test = _compile_solution(style, source, test)
        namespace = enter(style, source)
        if whole_entry:
            run_helpers(helpers, whole_entry, namespace)
        exec(code, namespace)
        run_tests(token, style, test, () if holds_test else steps, namespace)
    except BaseException as error:
        fail_tests(error, style)


def serve(style: bytes, helpers: bytes, source: bytes, whole_entry: bytes, entries: bytes) -> None:
    """Runs a solution whose tests are in another VM, and answers their calls."""
    code = load(source, b"")
    namespace = enter(style, source)
    try:
        if whole_entry:
            run_helpers(compile_helpers(helpers), whole_entry, namespace)
        exec(code, namespace)
    except BaseException as error:
        fail_tests(error, style)
    strict.serve(namespace, entries)


def judge(token: bytes, style: bytes, test: bytes, prepared: bytes, entries: bytes) -> None:
    """Runs the tests of a solution that is in another VM."""
    helpers, steps = load_tests(style, test, prepared)
    try:
        namespace = enter(style, test)
        run_helpers(helpers, b"", namespace)
        strict.connect(namespace, test, entries)
        run_tests(token, style, test, steps, namespace)
    except BaseException as error:
        fail_tests(error, style)
