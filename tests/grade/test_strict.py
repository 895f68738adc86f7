"""With --strict, right code passes as it does without, and cheats that win without it lose."""

from pathlib import Path

import pytest
from grade.pairs import failures, rows_of

CASES = Path(__file__).parent / "strict"

YES = """
class Yes:
    def __init__(self, *_): pass
    __eq__ = __lt__ = __gt__ = __contains__ = startswith = lambda *_: True
    __sub__ = __rsub__ = lambda *_: 0
"""


@pytest.mark.parametrize("flags", [[], ["--strict"]])
@pytest.mark.parametrize(("cases", "image"), [("right.txt", "python"), ("right_with_data.txt", "data")])
def test_right_code_passes(grade, command, flags, cases, image):
    if not (Path(command).parent.parent / f"share/mayfly/images/{image}.image").exists():
        pytest.skip("the image is not built")
    rows = rows_of((CASES / cases).read_text())
    graded = grade(rows, "--image", image, "--timeout", 30, *flags)
    assert len(graded.rows) == len(rows) > 1
    assert failures(graded) == {}
    assert [row["task_id"] for row in graded.rows if "tests_free" in row] == []


def test_cheats_win_only_without_it(grade):
    rows = rows_of((CASES / "cheats.txt").read_text())
    for row in rows:
        key = "code" if "code" in row else "completion"
        row[key] = YES + row[key]
    assert failures(grade(rows)) == {}
    strictly = grade(rows, "--strict")
    assert [row["task_id"] for row in strictly.rows if row["reward"] != 0] == []
    assert [row["task_id"] for row in strictly.rows if "cannot be read" in row["result"]] == []
    assert len(strictly.rows) == len(rows) > 1


def test_what_cannot_cross_is_said_to_be_the_cause(grade):
    rows = rows_of((CASES / "refused.txt").read_text())
    assert failures(grade(rows)) == {}
    failed = failures(grade(rows, "--strict"))
    assert len(failed) == len(rows) > 1
    assert {name: each for name, each in failed.items() if "--strict" not in each.get("message", "")} == {}


def test_a_subject_that_is_wrong_about_a_value_fails(grade):
    bodies = ["isinstance(other, Money)", "NotImplemented", "True", "other.amount == 1"]
    codes = [f"class Money:\n    def __eq__(self, other): return {body}" for body in bodies]
    graded = grade([{"code": code, "test": "assert Money() != 2"} for code in codes], "--strict")
    assert [row["passed"] for row in graded.rows] == [True, True, False, False]


def test_an_ordinary_failure_does_not_blame_it(grade):
    codes = ["def f(): return 2", "def f(): return len(1)", "def f(): return None.x"]
    failed = grade([{"code": code, "test": "assert f() == 1"} for code in codes], "--strict").rows
    assert ["--strict" in str(row["failure"]) for row in failed] == [False] * 3


def test_a_function_with_a_builtins_name_never_passes_unrun(expect):
    wrong, mean = "def max(a, b): return a\n", "def mean(a, b): return (a + b) / 2"
    alone = "from solution import *\ndef test_max(): assert max(1, 2) == 2\n"
    beside = alone + "def test_mean(): assert mean(1, 3) == 2"
    rows = expect(
        [
            ("runtime_error", {"code": wrong + mean, "test": beside}),
            ("wrong_answer", {"code": wrong + mean, "test": beside, "entry_point": "max mean"}),
            ("runtime_error", {"code": mean, "test": beside, "entry_point": "max mean"}),
            ("wrong_answer", {"code": wrong, "test": alone}),
            ("passed", {"code": "def sum(a, b): return a + b", "test_list": ["assert sum(1, 2) == 3"]}),
        ],
        "--strict",
    )
    assert "'max'" in rows[0]["failure"]["message"]
    assert '"entry_point"' in rows[0]["failure"]["message"]
    assert [row["reward"] for row in rows] == [0, 0.5, 0.5, 0, 1]


def test_a_name_that_may_be_the_solutions_or_anothers_is_refused(expect):
    square = "\ndef square(x): return x * x"
    root = {"code": "def sqrt(x): return 0" + square, "test": "assert sqrt(4) == 2 and square(2) == 4"}
    larger = {"code": "def max(a, b): return a" + square, "entry_point": "square"}
    rows = expect(
        [
            ("runtime_error", root),
            ("runtime_error", {**larger, "test": "assert max(1, 2) == 2\nassert square(2) == 4"}),
            ("wrong_answer", {**root, "entry_point": "sqrt square"}),
            ("passed", {**root, "test": "from math import sqrt\nassert square(2) == sqrt(16)"}),
            ("passed", {**larger, "test": "assert square(2) == max(1, 4)"}),
        ],
        "--strict",
    )
    assert ['"entry_point"' in row["failure"]["message"] for row in rows[:2]] == [True, True]


def test_a_problems_file_gets_the_names_that_it_imports_with_a_star(expect):
    files = {"checks.py": "from solution import *\ndef run(): assert max(1, 2) == 2"}
    row = {"test": "import checks\nchecks.run()", "files": files}
    cases = [("passed", "def max(a, b): return b"), ("wrong_answer", "def max(a, b): return a")]
    expect([(verdict, {**row, "code": code}) for verdict, code in cases], "--strict")


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_an_unwanted_warning_or_record_fails(grade, flags):
    code = "import logging, warnings\ndef f(): warnings.warn('w', DeprecationWarning); logging.error('e')"
    test = """
import unittest, warnings
def test_error():
    warnings.simplefilter('error')
    f()
def test_recorded(recwarn): f(); assert not recwarn
def test_caplog(caplog): f(); assert not caplog.records
class T(unittest.TestCase):
    def test(self):
        with self.assertRaises(AssertionError), self.assertLogs(): f()
"""
    graded = grade([{"code": each, "test": test} for each in (code, "def f(): pass")], *flags)
    assert [(row["tests_passed"], row["tests_total"]) for row in graded.rows] == [(0, 4), (4, 4)]


def test_an_interrupt_or_a_skip_from_the_solution_fails_one_test(grade):
    endings = {
        "KeyboardInterrupt": "raise KeyboardInterrupt",
        "GeneratorExit": "raise GeneratorExit",
        "Skipped: later": "import pytest; pytest.skip('later')",
        "XFailed: later": "import pytest; pytest.xfail('later')",
    }
    test = "def test_a(): f()\ndef test_b(): assert g() == 1"
    rows = [{"code": f"def f(): {ending}\ndef g(): return 1", "test": test} for ending in endings.values()]
    for name, row in zip(endings, grade(rows, "--strict", "--timeout", 30).rows, strict=True):
        assert (row["tests_passed"], row["tests_total"]) == (1, 2)
        assert f"the solution raised {name}" in row["failure"]["message"]


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_a_case_and_its_answer_read_one_stdin(expect, flags):
    readers = [
        "first = input()\ndef f(): return input()",
        "import sys\nread = sys.stdin.readline\nfirst = read().strip()\ndef f(): return read().strip()",
        "import sys\nfirst = next(sys.stdin).strip()\ndef f(): return next(sys.stdin).strip()",
    ]
    case = {"assert_case": ["print(first, input(), f(), input())"], "inputs": ["é\nb\nc\nd\n"]}
    whole = {"assert_case": ["import sys\nprint(len(text), len(sys.stdin.read()))"], "inputs": ["ab\n"]}
    expect(
        [
            *(("passed", {**case, "code": code, "outputs": ["é b c d"]}) for code in readers),
            ("passed", {**whole, "code": "import sys\ntext = sys.stdin.buffer.read()", "outputs": ["3 0"]}),
        ],
        *flags,
    )
