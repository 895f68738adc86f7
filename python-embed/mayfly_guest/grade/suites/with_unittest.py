"""Runs unittest's cases, and records those that a runner of the test's own runs."""

from __future__ import annotations

import inspect
import sys
import unittest
from types import ModuleType
from typing import Any

from ..replies import SOLUTION_FILE
from .members import Members, file_of, is_test_case
from .script import call_to_its_end
from .tally import LEFT_OUT, NOT_RUN, PASSED, Tally


def _key_of(case: unittest.TestCase) -> tuple[type, str]:
    return type(case), case._testMethodName


class _Recorder:
    """Stands between one case and its runner's result, and tells both that result and the tally."""

    def __init__(self, tally: Tally, case: unittest.TestCase, result: Any) -> None:
        self._tally, self._result, self._key = tally, result, _key_of(case)
        self._name = f"{type(case).__name__}.{case._testMethodName}"

    def __getattr__(self, name: str) -> Any:
        return getattr(self._result, name)

    def addSuccess(self, case: Any) -> None:
        self._tally.record(self._key, PASSED)
        self._result.addSuccess(case)

    def addError(self, case: Any, details: Any) -> None:
        self._tally.fail(self._key, details[1], self._name)
        self._result.addError(case, details)

    def addFailure(self, case: Any, details: Any) -> None:
        self._tally.fail(self._key, details[1], self._name)
        self._result.addFailure(case, details)

    def addSubTest(self, case: Any, part: Any, details: Any) -> None:
        if details:
            self._tally.fail(self._key, details[1], f"{self._name} {part._subDescription()}")
        self._result.addSubTest(case, part, details)

    def addSkip(self, case: Any, reason: str) -> None:
        self._tally.skip(self._key, sys.exc_info()[1], self._name)
        self._result.addSkip(case, reason)

    def addExpectedFailure(self, case: Any, details: Any) -> None:
        self._tally.record(self._key, LEFT_OUT)
        self._result.addExpectedFailure(case, details)

    def addUnexpectedSuccess(self, case: Any) -> None:
        self._tally.fail(self._key, AssertionError("it was expected to fail"), self._name)
        self._result.addUnexpectedSuccess(case)


class _Unread(unittest.TestResult):
    """A result that nobody reads, so it spends no time on tracebacks."""

    def _exc_info_to_string(self, *_: object) -> str:
        return ""


def _watch_cases(tally: Tally) -> None:
    run = unittest.TestCase.run

    def watched(case: unittest.TestCase, result: Any = None) -> Any:
        method = getattr(case, case._testMethodName, None)
        if tally.in_framework or file_of(method) == SOLUTION_FILE or type(case).__module__ == "doctest":
            return run(case, result)
        result = case.defaultTestResult() if result is None else result
        tally.expect(_key_of(case))
        if tally.goes_on():
            tally.in_framework = True
            try:
                run(case, _Recorder(tally, case, result))  # type: ignore[arg-type]
            finally:
                tally.in_framework = False
        return result

    unittest.TestCase.run = watched  # type: ignore[method-assign, assignment]
    unittest.TestCase._callTestMethod = staticmethod(call_to_its_end)  # type: ignore[attr-defined]


def _report_skips_at_once() -> None:
    """Before Python 3.11, a result hears of a skip when its exception is gone, and so cannot be blamed."""
    outcome: Any = vars(unittest.case)["_Outcome"]
    start = outcome.__init__

    class Skips(list):  # type: ignore[type-arg]
        result: Any

        def append(self, skip: tuple[Any, str]) -> None:
            skip[0]._addSkip(self.result, *skip)

    def start_with_skips(self: Any, result: Any = None) -> None:
        start(self, result)
        if result is not None:
            self.skipped = Skips()
            self.skipped.result = result

    outcome.__init__ = start_with_skips


def _watch_shared_setup(tally: Tally) -> None:
    """setUpClass, setUpModule and their tear-downs report to the runner by another way than cases do."""
    report = unittest.TestSuite._addClassOrModuleLevelException  # type: ignore[attr-defined]

    def watched(suite: Any, result: Any, error: BaseException, name: str, *details: Any) -> None:
        if tally.in_framework:
            pass
        elif not isinstance(error, unittest.SkipTest):
            tally.fail(None, error, name)
        elif tally.skip(None, error, name):
            for key, outcome in tally.outcomes.items():
                owner = key[0] if isinstance(key, tuple) and outcome == NOT_RUN else None
                if isinstance(owner, type) and (
                    name.startswith("setUpModule") or name.endswith(f".{owner.__qualname__})")
                ):
                    tally.record(key, LEFT_OUT)
        report(suite, result, error, name, *details)

    unittest.TestSuite._addClassOrModuleLevelException = watched  # type: ignore[attr-defined]


def _hide_solutions_setup(members: Members) -> None:
    handle = unittest.TestSuite._handleModuleFixture  # type: ignore[attr-defined]

    def handle_own(suite: Any, case: Any, result: Any) -> None:
        members.drop_unless_own("setUpModule")
        members.drop_unless_own("tearDownModule")
        handle(suite, case, result)

    unittest.TestSuite._handleModuleFixture = handle_own  # type: ignore[attr-defined]


def _watch_main(tally: Tally, members: Members) -> None:
    """Has unittest.main look at the test's own cases alone, and return where it would exit."""
    create_tests, run_tests = unittest.TestProgram.createTests, unittest.TestProgram.runTests

    def create(program: Any, *arguments: Any, **keywords: Any) -> None:
        if program.module and vars(program.module) is members.namespace:
            program.module = members.view()
        create_tests(program, *arguments, **keywords)

    def run(program: Any) -> None:
        program.exit, tally.expects_tests = False, True
        run_tests(program)

    unittest.TestProgram.createTests = create  # type: ignore[method-assign, assignment]
    unittest.TestProgram.runTests = run  # type: ignore[method-assign, assignment]


def watch(tally: Tally, members: Members) -> None:
    """Must be called after the solution has run, so that the solution's own tests count for nothing."""
    _watch_cases(tally)
    if sys.version_info < (3, 11):
        _report_skips_at_once()
    _watch_shared_setup(tally)
    _hide_solutions_setup(members)
    _watch_main(tally, members)


def run(tally: Tally, module: ModuleType) -> None:
    """Runs the module's cases that have not run yet."""
    loader, cases = unittest.TestLoader(), []
    for owner in dict.fromkeys(filter(is_test_case, vars(module).values())):
        names = loader.getTestCaseNames(owner) or (["runTest"] if hasattr(owner, "runTest") else [])
        if not inspect.isabstract(owner):
            cases += [owner(name) for name in names if not tally.has_run((owner, name))]
        if owner.__module__ == "builtins":  # its namespace is no module, where setUpModule could be found
            owner.__module__ = module.__name__
            sys.modules[module.__name__] = module
    for case in cases:
        tally.expect(_key_of(case))
    unittest.TestSuite(cases).run(_Unread())
