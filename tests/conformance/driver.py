"""Runs one module of the suite under CPython's own test runner, on either side: driver.py MODULE.

Its last line on stdout is MARKER and a JSON object, which maps each test case to "" if it passed, or else to
what happened. Each case's name goes to stderr as it starts, so that a log shows where a hang was.
"""

import importlib
import json
import os
import sys
import traceback
from typing import Any

MARKER = "CONFORMANCE-CASES "
REASON_MAX = 2000


def read_cases(log: str) -> dict[str, str] | None:
    """Find the cases in what this program printed."""
    reports = [line.removeprefix(MARKER) for line in log.split("\n") if line.startswith(MARKER)]
    try:
        return dict(json.loads(reports[-1]))
    except (IndexError, ValueError):
        return None


def record_cases(cases: dict[str, str]) -> None:
    """Make the test runner note each outcome in `cases`."""
    testresult: Any = importlib.import_module(
        "test.libregrtest.testresult" if sys.version_info >= (3, 12) else "test.support.testresult"
    )

    class Recorder(testresult.RegressionTestResult):  # type: ignore[misc]
        current: str | None = None

        def note(self, test: Any, outcome: str) -> None:
            name = self.current or test.id()  # A failed setUpClass is outside any case.
            cases[name] = cases.get(name) or outcome[-REASON_MAX:]

        def note_error(self, test: Any, error: Any) -> None:
            self.note(test, "".join(traceback.format_exception(error[1])).strip())

        def startTest(self, test: Any) -> None:
            self.current = test.id()
            while self.current in cases:
                self.current += "+"
            os.write(2, f"{self.current}\n".encode(errors="replace"))
            super().startTest(test)

        def stopTest(self, test: Any) -> None:
            super().stopTest(test)
            self.current = None

        def addSuccess(self, test: Any) -> None:
            self.note(test, "")
            super().addSuccess(test)

        def addExpectedFailure(self, test: Any, error: Any) -> None:
            self.note(test, "")
            super().addExpectedFailure(test, error)

        def addSkip(self, test: Any, reason: str) -> None:
            self.note(test, f"skipped: {reason}")
            super().addSkip(test, reason)

        def addError(self, test: Any, error: Any) -> None:
            self.note_error(test, error)
            super().addError(test, error)

        def addFailure(self, test: Any, error: Any) -> None:
            self.note_error(test, error)
            super().addFailure(test, error)

        def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
            if error:
                self.note_error(test, error)
            super().addSubTest(test, subtest, error)

    testresult.RegressionTestResult = Recorder


def main() -> None:
    """Run the module with no resources enabled, so with no test that needs the internet."""
    from test.libregrtest.main import main as run_suite

    cases: dict[str, str] = {}
    record_cases(cases)
    process = os.getpid()
    try:
        run_suite()
    except SystemExit:
        if os.getpid() != process:
            raise
    sys.stdout.flush()
    with open(1, "w", closefd=False) as output:
        print(f"\n{MARKER}{json.dumps(cases)}", file=output)


if __name__ == "__main__":
    main()
