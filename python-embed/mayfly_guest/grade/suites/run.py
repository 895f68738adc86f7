"""Runs a plan's steps, and then whatever part of its suite they have not run themselves."""

from __future__ import annotations

import inspect
from types import CodeType, ModuleType
from typing import Any

from ..replies import sources
from . import with_unittest, without_pytest
from .blame import is_a_skip, module_wanted_by, solutions_part_in
from .members import Members, is_test_case
from .plan import BrokenTestError, Plan
from .script import Script, call_to_its_end
from .tally import LEFT_OUT, NOT_RUN, PASSED, Tally


def run_plain(plan: Plan, namespace: dict[str, Any], tally: Tally) -> None:
    """Runs steps that have no suite. Each but the setup is one test."""
    for number, (_, _, counts) in enumerate(plan.steps):
        if counts:
            tally.expect(number)
    for number, (code, text, counts) in enumerate(plan.steps):
        sources[code.co_filename] = text
        try:
            exec(code, namespace)
            if counts:
                tally.record(number, PASSED)
        except Exception as error:
            if not counts:
                raise
            tally.fail(number, error)
            if not tally.goes_on():
                return


def _run_step(plan: Plan, script: Script, code: CodeType, namespace: dict[str, Any]) -> bool:
    """Returns False if the step has skipped all that is left. Raises if what is left cannot be run."""
    tally = script.tally
    try:
        exec(code, namespace)
    except SystemExit as error:
        if solutions_part_in(error, tally.endings):
            raise
        if error.code not in (None, 0):
            script.fail(
                AssertionError(f"the test exited with {error.code!r}").with_traceback(error.__traceback__)
            )
    except BaseException as error:
        if is_a_skip(error) and not solutions_part_in(error, tally.endings):
            if absent := module_wanted_by(error):
                raise ModuleNotFoundError(str(error), name=absent).with_traceback(
                    error.__traceback__
                ) from None
            tally.record(script.step, LEFT_OUT)
            return script.is_one_of_many
        is_a_tests_failure = error is tally.last_error and plan.tests <= namespace.keys()
        if not (script.is_one_of_many or is_a_tests_failure) or isinstance(error, KeyboardInterrupt):
            raise
        if script.step_counts:
            tally.fail(script.step, error)
        script.fail(error)
    if script.step_counts:
        tally.record(script.step, PASSED)
    return True


def _has_work_for_pytest(tally: Tally, module: ModuleType) -> bool:
    for name, value in vars(module).items():
        if name.startswith("test") and callable(value) and not tally.has_run((None, name)):
            return True
        is_a_class_of_tests = name.startswith("Test") and inspect.isclass(value) and not is_test_case(value)
        if is_a_class_of_tests and any(
            each.startswith("test") and not tally.has_run((value, each)) for each in dir(value)
        ):
            return True
    return False


def _run_suite(plan: Plan, tally: Tally, module: ModuleType) -> None:
    if "imports pytest" not in plan.features:  # or else its cases may have pytest's marks and fixtures
        with_unittest.run(tally, module)
    if without_pytest.IS_NEEDED:
        without_pytest.run(tally, module, call_to_its_end)
    elif "imports pytest" in plan.features or _has_work_for_pytest(tally, module):
        from . import with_pytest

        with_pytest.run(tally, module)


def _watch_runners(plan: Plan, script: Script, members: Members) -> None:
    with_unittest.watch(script.tally, members)
    if "imports threading" in plan.features:
        script.watch_threads()
    if "imports doctest" in plan.features:
        script.watch_doctests()
    if "needs pytest" in plan.features:
        from . import with_pytest

        with_pytest.watch(script.tally, members)


def run_surveyed(plan: Plan, namespace: dict[str, Any], tally: Tally) -> None:
    script = Script(tally, namespace)
    members = Members(plan, namespace)
    tally.fails_skips = "files skip for the answer" in plan.features
    _watch_runners(plan, script, members)
    for number, (code, text, counts) in enumerate(plan.steps):
        sources[code.co_filename] = text
        script.step, script.step_counts, script.is_one_of_many = number, counts, number > 0
        if counts:
            tally.expect(number)
        if (tally.goes_on() or not counts) and not _run_step(plan, script, code, namespace):
            return
    _run_suite(plan, tally, members.view())

    suite = [key for key in tally.outcomes if not isinstance(key, int)]
    if (
        suite
        and "suite" not in plan.features
        and "checks" not in plan.features
        and tally.outcomes.get(0) == PASSED
    ):
        del tally.outcomes[0]  # the script has only started tests that are defined elsewhere
    if not tally.failure and NOT_RUN in tally.outcomes.values():
        tally.fail(None, RuntimeError("some of the tests were not run"))
    if (
        not suite
        and not tally.failure
        and (tally.expects_tests or "suite" in plan.features)
        and "checks" not in plan.features
    ):
        raise BrokenTestError("no test was collected")
