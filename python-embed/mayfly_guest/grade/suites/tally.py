"""Keeps the outcome of each test, whichever runner ran it, and the first failure."""

from __future__ import annotations

from collections.abc import Hashable

from ..replies import brief, describe
from .blame import module_wanted_by, solutions_part_in

NOT_RUN, PASSED, FAILED, LEFT_OUT = range(4)
ANSWERS_SKIP = "the answer made the test skip itself"


def verdict_of(error: BaseException) -> bytes:
    is_wrong = isinstance(error, AssertionError) or type(error).__name__ == "Failed"  # as pytest.raises fails
    return b"wrong_answer" if is_wrong else b"runtime_error"


class Tally:
    """A test's key is its class, or None, and its name. A step's key is its number."""

    def __init__(self, fail_fast: bool, endings: frozenset[tuple[int, int]]) -> None:
        self.fail_fast, self.endings = fail_fast, endings
        self.outcomes: dict[Hashable, int] = {}
        self.failure: list[bytes] | None = None
        self.failed_key: Hashable = None
        self.last_error: BaseException | None = None
        self.missing_module = b""
        self.in_framework = False  # a framework is running a test, and so will report what happens in it
        self.expects_tests = False
        self.fails_skips = False  # the problem's files have skips that depend on the answer

    def goes_on(self) -> bool:
        return not (self.fail_fast and self.failure)

    def expect(self, key: Hashable) -> None:
        """A test that is expected and never run counts as failed."""
        self.outcomes.setdefault(key, NOT_RUN)

    def has_run(self, key: Hashable) -> bool:
        return self.outcomes.get(key, NOT_RUN) != NOT_RUN

    def record(self, key: Hashable, outcome: int) -> None:
        if self.outcomes.get(key) != FAILED:
            self.outcomes[key] = outcome

    def fail(self, key: Hashable, error: BaseException, name: str = "") -> None:
        """The key is None for a failure that is no one test's, such as that of a class's setup."""
        self.last_error = error
        if key is not None:
            self.outcomes[key] = FAILED
        if isinstance(error, ModuleNotFoundError):
            self.note_missing(error.name)
        if not self.failure:
            self.failure, self.failed_key = describe(error, verdict_of(error)), key
            if name:
                self.failure[3] = b"%s\n%s" % (brief(name)[:200], self.failure[3])

    def skip(self, key: Hashable, error: BaseException | None, name: str = "") -> bool:
        """Returns True if the test skipped itself, and leaves it out. If the solution did, it fails."""
        blamed = solutions_part_in(error, self.endings)
        if not blamed and self.fails_skips and not module_wanted_by(error):
            blamed = AssertionError(f"{ANSWERS_SKIP}, or may have")
        if blamed:
            self.fail(key, blamed, name)
            return False
        self.note_missing(module_wanted_by(error))
        if key is not None:
            self.record(key, LEFT_OUT)
        return True

    def note_missing(self, module: object) -> None:
        self.missing_module = self.missing_module or brief(str(module or ""))

    def counts(self) -> tuple[int, int, int]:
        """Returns how many tests passed, how many count, and the place of the first failure, or 0."""
        counted = {key: outcome for key, outcome in self.outcomes.items() if outcome != LEFT_OUT}
        place = list(counted).index(self.failed_key) + 1 if self.failed_key in counted else 0
        return sum(outcome == PASSED for outcome in counted.values()), len(counted), place
