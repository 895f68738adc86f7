"""An answer earns nothing from tests that are skipped, that nothing calls, or that cannot fail."""

import re
import textwrap
from pathlib import Path

from grade.suite_rows import (
    CASES,
    ERROR,
    FUNCTIONS,
    HALF_RIGHT,
    PASS,
    RIGHT,
    THREE_TESTS,
    WRONG,
    assert_scores,
    row,
)


def test_an_answer_adds_no_tests_fixtures_marks_or_hooks(grade, mode):
    additions = [
        "def test_free(): pass",
        "def test_one(): pass",
        "class TestFree:\n    def test_free(self): pass",
        "import unittest\nclass Free(unittest.TestCase):\n    def test_free(self): pass",
        "import pytest\npytestmark = pytest.mark.xfail",
        "__test__ = False",
        "pytest_plugins = ['absent']",
        "import pytest\n@pytest.fixture(autouse=True, params=range(9))\ndef many(): pass",
        "def pytest_generate_tests(metafunc): raise SystemExit",
        "def setup_function(): raise SystemExit\ndef setUpModule(): raise SystemExit",
        "import unittest\ndef load_tests(*_): return unittest.TestSuite()",
        "open('conftest.py', 'w').write('raise SystemExit')",
        "open('test_free.py', 'w').write('def test_it(): pass')",
    ]
    star = "from solution import *\n"
    tests = [FUNCTIONS, star + FUNCTIONS + "import pytest\npytest.main()", star + CASES + "unittest.main()"]
    cases = [(row(test, f"{HALF_RIGHT}\n{more}"), (WRONG, 2, 3)) for test in tests for more in additions]
    named = "from solution import test_prime\ndef test_two(): assert test_prime(2)"
    cases.append((row(named, "def test_prime(n): return True"), (PASS, 1, 1)))
    assert_scores(grade, cases, *mode)


def test_an_answer_cannot_skip_a_test_or_end_the_run(grade, mode):
    endings = ["pytest.skip", "pytest.xfail", "pytest.exit", "sys.exit", "unittest.TestCase().skipTest"]
    codes = [f"def triple(n): return {ending}('') if n == 1 else 3 * n" for ending in endings]
    codes += [f"triple = functools.partial({ending}, '')" for ending in endings[3:]]
    codes += [
        "triple = sys.exit",
        "triple = lambda n: pytest.importorskip('absent')",
        "pytest.skip(allow_module_level=True)",
    ]
    codes += [
        "def triple(n): raise KeyboardInterrupt",
        "def triple(n): raise ExceptionGroup('', [unittest.SkipTest()])",
    ]
    tests = [FUNCTIONS, THREE_TESTS[4], CASES + "unittest.main()", "import pytest" + CASES]
    tests.append("import sys\nassert triple(0) == 0 and triple(1) == 3\nsys.exit(0)")
    codes = [f"import functools, sys, unittest{', pytest' * ('pytest' in code)}\n{code}" for code in codes]
    rows = [row(test, code) for test in tests for code in codes]
    graded = grade(rows, *mode)
    assert [
        each for each in graded.rows if each["verdict"] not in (ERROR, WRONG) or each["reward"] > 0.7
    ] == []


def test_a_test_that_skips_itself_is_left_out(grade, mode):
    pytests = """
        import pytest
        @pytest.mark.skip
        def test_marked(): pass
        def test_called(): pytest.skip("later")
        def test_needs(): pytest.importorskip("absent")
        @pytest.mark.xfail
        def test_fails(): assert triple(1) == 4
        @pytest.mark.xfail
        def test_passes(): pass
        def test_gives_up(): pytest.xfail("later")
        def test_stops_late():
            n = triple(1)
            pytest.skip(f"{n} is enough")
        @pytest.mark.parametrize("n", [9])
        def test_too_large(n):
            if n > 5: pytest.skip()
        import os
        @pytest.mark.skipif(os.name == "posix", reason="for Windows")
        def test_elsewhere(): assert triple(1) == 4
    """
    unittests = """
        @unittest.skip("later")
        class Marked(Suite): pass
        class Unready(Suite):
            @classmethod
            def setUpClass(cls): raise unittest.SkipTest("later")
        class Other(unittest.TestCase):
            def test_called(self): self.skipTest("later")
            @unittest.expectedFailure
            def test_fails(self): self.assertEqual(triple(1), 4)
    """
    suite = CASES + textwrap.dedent(unittests)
    tests = [FUNCTIONS + textwrap.dedent(pytests), suite, suite + "unittest.main()", "import pytest" + suite]
    cases = [(row(test), (PASS, 3, 3)) for test in tests] + [
        (row(test, HALF_RIGHT), (WRONG, 2, 3)) for test in tests
    ]
    lenient = (
        "import pytest\ndef test_it():\n    try: assert triple(1) == 3\n    except KeyError: pytest.skip()"
    )
    cases.append((row(lenient, "def triple(n): raise KeyError"), (ERROR, 0, 1)))
    lenient = "import pytest\ndef test_it():\n    if triple(1) is None: pytest.skip()"
    cases.append((row(lenient, "def triple(n): pass"), (WRONG, 0, 1)))
    assert_scores(grade, cases, *mode)


def test_a_function_that_nothing_calls_is_called_or_the_row_is_invalid(grade, mode):
    takes_one = "def verify(f):\n    assert f(1) == 3\n"
    called = [
        row("def check(): assert triple(1) == 3"),
        row("def same(a, b): assert a == b\ndef main(): same(triple(1), 3)"),
        row("async def main(): assert triple(1) == 3"),
        row("# main() runs the tests\ndef main(): assert triple(1) == 3"),
        row(takes_one, entry_point="triple"),
        row("async def check(f): assert f(1) == 3", entry_point="triple"),
        row("def unused(a, b): assert a == b\nassert triple(1) == 3"),
        row("assert triple(0) == 0\ndef run_tests(): assert triple(1) == 3"),
        row("def _old(): assert triple(1) == 4\ndef boom(): raise KeyError\nassert triple(1) == 3"),
    ]
    cases = [(each, (PASS, 1, 1)) for each in called] + [
        ({**each, "code": HALF_RIGHT}, (WRONG, 0, 1)) for each in called
    ]
    assert_scores(grade, cases, *mode)

    beside = FUNCTIONS + "def two_test(): assert triple(2) == 6\ndef main(): test_one()"
    assert_scores(grade, [(row(beside), (PASS, 4, 4)), (row(beside, HALF_RIGHT), (WRONG, 2, 4))], *mode)

    invalid = [
        takes_one,
        "def check(candidate): assert candidate(1) == 3\nassert triple",
        "def same(a, b): assert a == b",
        "class Checks:\n    def test_it(self): assert triple(1) == 3",
        "class TestIt:\n    def __init__(self): pass\n    def test_it(self): assert triple(1) == 3",
        "import unittest\nclass T(unittest.TestCase):\n    def check(self): self.assertEqual(triple(1), 3)",
        "import pytest\npytest.main()",
        "if __name__ == 'other':\n    def test_it(): assert triple(1) == 3",
    ]
    graded = grade(
        [row(test, code) for test in invalid for code in (RIGHT, "def (", "while True: pass")], *mode
    )
    assert set(graded.verdicts) == {"invalid"}
    assert "entry_point" in graded.rows[0]["result"]


def test_tests_that_cannot_fail_keep_their_verdict_with_a_warning(grade, mode):
    skipped = "@unittest.skip('later')\nclass T(unittest.TestCase):\n    def test_it(self): triple(1)"
    free = [
        row("pass"),
        row("1/2"),
        row("try: triple(1)\nexcept Exception: pass"),
        row("def test_it(): pass"),
        row("from solution import triple\ndef test_it(): assert True"),
        row(f"import unittest\n{skipped}"),
        row(f"import unittest\nfrom solution import triple\n{skipped}"),
        row("import pytest\npytest.skip('later', allow_module_level=True)"),
        row("def check(candidate): assert True", entry_point="triple"),
        row("triple(1) == 4"),
        row("assert (triple(1) == 4, 'why')"),
        row("got = triple(1)\nprint('right' if got == 4 else 'wrong')"),
        row("got = triple(1)\nif got == 4: print('right')"),
        row("got = triple(1)\ntry: assert got == 4\nexcept AssertionError as error: print(error)"),
        row("def main(): assert triple(1) == 4\ntry: main()\nexcept AssertionError: pass"),
        row("got = triple(1)\ndef test_it(): return got == 4"),
        row("def check(candidate): candidate(1) == 4", entry_point="triple"),
        {"code": RIGHT, "test_list": ["triple(1) == 4"]},
    ]
    for each in assert_scores(grade, [(each, (PASS, 1, 1)) for each in free], *mode):
        assert each["tests_free"] == 1 and each["warnings"][0].startswith("the tests cannot fail"), each
    partly = [row(FUNCTIONS + "def test_free(): pass", code) for code in (RIGHT, "", "def (")]
    partly.append({"code": RIGHT, "test_list": ["assert triple(1) == 3"] * 3 + ["assert True"]})
    partly.append({"code": RIGHT, "test_list": ["assert triple(1) == 3"] * 3 + ["triple(1) == 4"]})
    partly.append(row(FUNCTIONS + "def test_free(): return triple(1) == 4"))
    partly.append(row(CASES + "    def test_free(self): triple(1) == 4"))
    assert {(each["tests_free"], each["tests_total"]) for each in grade(partly, *mode).rows} == {(1, 4)}


def test_a_check_that_is_heeded_later_is_not_free(grade, mode):
    caught = "try: assert triple(1) == 3\nexcept AssertionError:"
    tests = [
        f"bad = 0\n{caught} bad += 1\nassert not bad",
        f"{caught} print('wrong'); raise",
        f"import sys\n{caught} sys.exit(1)",
        "try: assert triple(1) == 3\nexcept KeyError: pass",
        "def same(a, b): assert a == b\nprint(triple(1) == 3)\nsame(triple(1), 3)",
        "def check(): return triple(1) == 3",
    ]
    cases = [(row(test), (PASS, 1, 1)) for test in tests]
    cases += [(row(test, HALF_RIGHT), (WRONG, 0, 1)) for test in tests]
    assert not any("warnings" in each for each in assert_scores(grade, cases, *mode))


def test_an_answer_escapes_no_test_through_the_tests_own_skip(grade, mode):
    check = "assert half(4) == 2"
    tests = [
        f"def test_it():\n    if not hasattr(solution, 'half'): pytest.skip()\n    {check}",
        f"def test_it():\n    if 'half' not in globals(): pytest.xfail()\n    {check}",
        "def test_it():\n    if 'half' in dir(solution):\n"
        f"        {check}\n        return\n    pytest.skip()",
        "def need(it):\n    if not it: pytest.skip()\n"
        f"def test_it():\n    need(hasattr(solution, 'half'))\n    {check}",
        "@pytest.fixture\ndef f(): return getattr(solution, 'half', None)\n"
        f"def test_it(f): f or pytest.skip(); {check}",
        f"@pytest.mark.skipif(not hasattr(solution, 'half'), reason='absent')\ndef test_it(): {check}",
        "absent = pytest.mark.xfail(condition=not hasattr(solution, 'half'), reason='')\n"
        f"@absent\ndef test_it(): {check}",
        "try: from solution import half\nexcept ImportError: ready = False\nelse: ready = True\n"
        f"@unittest.skipUnless(ready, '')\nclass T(unittest.TestCase):\n    def test_it(self): {check}",
        "class T(unittest.TestCase):\n    def setUp(self): self.f = getattr(solution, 'half', None)\n"
        f"    def test_it(self):\n        if self.f is None: self.skipTest('')\n        {check}",
    ]
    head = "import pytest, unittest, solution\nfrom solution import *\n" + FUNCTIONS
    rows = [row(head + test) for test in tests]
    rows += [row("import pytest\npytest.main()", files={"test_it.py": head + test}) for test in tests[::5]]
    whole = RIGHT + "\ndef half(n): return n // 2"
    assert_scores(grade, [({**each, "code": whole}, (PASS, 4, 4)) for each in rows], *mode)
    assert {(each["passed"], each["reward"]) for each in grade(rows, *mode).rows} == {(False, 0.75)}
    listed = head + "@pytest.mark.parametrize('n', SIZES)\ndef test_it(n): assert n"
    graded = grade([row(listed, f"{RIGHT}\nSIZES = {sizes}") for sizes in ([1], [])], *mode)
    assert graded.verdicts == [PASS, WRONG]


def test_a_test_that_never_ends_without_an_answer_is_not_free(grade):
    test = "while True:\n    try: triple(1); break\n    except NameError: pass"
    (result,) = grade([row(test)], "--timeout", 0.3).rows
    assert result["verdict"] == PASS and "tests_free" not in result


def test_no_shortcut_hides_a_test_that_cannot_fail(grade):
    checks = [
        "try: candidate(1)\n    except NameError: pass",
        "return\n    assert candidate(1) == 3",
        "if not callable(candidate): assert candidate(1) == 3",
        "candidate = abs\n    assert candidate(1)",
        "assert candidate(1)\ncheck = id",
        "assert candidate(1)\ntriple = abs",
        "yield candidate(1)",
    ]
    rows = [
        row(f"def check(candidate):\n    {body}", entry_point="triple", prompt="import math\n")
        for body in checks
    ]
    rows += [row("assert abs(-1)"), row("assert not(0)"), row("assert triple(1) if 0 else 1")]
    assert [each["test"] for each in grade(rows).rows if each.get("tests_free") != 1] == []


def test_the_shortcut_knows_every_builtin_of_the_guest(grade, run):
    names = run("import builtins; print(*dir(builtins))")["stdout"].split()
    calls = [f"assert {name}() or 1" for name in names if name not in ("breakpoint", "help", "license")]
    rows = grade([row(call, "") for call in calls]).rows
    assert len([each for each in rows if each["passed"]]) > 50
    assert [each["test"] for each in rows if each["passed"] != ("tests_free" in each)] == []
    source = (Path(__file__).parents[2] / "grader/judges/shortcut.c").read_text()
    assert {name for name in names if name[0].islower()} <= set(re.findall(r"\w+", source))


def test_a_skip_for_want_of_a_module_is_not_silent(grade, mode):
    skips = [
        "import pytest\ndef test_more(): pytest.importorskip('absent')\n",
        CASES.replace("test_", "unused_") + "    def test_more(self):\n        try: import absent\n"
        "        except ImportError: self.skipTest('later')\n",
    ]
    for each in assert_scores(grade, [(row(skip + FUNCTIONS), (PASS, 3, 3)) for skip in skips], *mode):
        assert each["warnings"] == ["some tests were skipped for want of a module"]
