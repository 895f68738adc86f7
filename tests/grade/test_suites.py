"""Tests for pytest, unittest or doctest, and tests that nothing calls. docs/tests.md has the rules."""

import json
import re
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

PASS, WRONG, ERROR = "passed", "wrong_answer", "runtime_error"
RIGHT, HALF_RIGHT = (
    "def triple(n): return 3 * n",
    "def triple(n): return n * n",
)  # both give 0 and 9, for 0 and 3

FUNCTIONS = """
def test_zero(): assert triple(0) == 0
def test_one(): assert triple(1) == 3
def test_three(): assert triple(3) == 9
"""
CASES = """
import sys, unittest
class Suite(unittest.TestCase):
    def test_a(self): self.assertEqual(triple(0), 0)
    def test_b(self): self.assertEqual(triple(1), 3)
    def test_c(self): self.assertEqual(triple(3), 9)
"""
LOAD = "unittest.defaultTestLoader.loadTestsFromTestCase(Suite)"


@pytest.fixture(params=["plain", "strict"])
def mode(request):
    return ["--strict"] if request.param == "strict" else []


def row(test, code=RIGHT, **fields):
    return {"code": code, "test": textwrap.dedent(test), **fields}


def scores(graded):
    return [(each["verdict"], each["tests_passed"], each["tests_total"]) for each in graded.rows]


def assert_scores(grade, cases, *flags):
    graded = grade([each for each, _ in cases], *flags)
    pairs = zip(cases, scores(graded), graded.rows, strict=True)
    wrong = [f"{wanted}: {json.dumps(result)}" for (_, wanted), score, result in pairs if score != wanted]
    assert not wrong, "\n".join(wrong)
    return graded.rows


THREE_TESTS = [
    FUNCTIONS,
    "from solution import triple\n" + FUNCTIONS,
    "from solution import *\n" + FUNCTIONS,
    "import solution\n" + FUNCTIONS.replace("triple", "solution.triple"),
    FUNCTIONS + "test_zero(); test_one(); test_three()",
    FUNCTIONS + "if __name__ == '__main__':\n    test_one()",
    FUNCTIONS
    + "for each in (test_zero, test_one, test_three):\n    try: each()\n    except Exception: print('oops')",
    FUNCTIONS + "import pytest\npytest.main()",
    FUNCTIONS + "import pytest, sys\nsys.exit(pytest.main([__file__, '-v']))",
    FUNCTIONS + "import pytest\nassert pytest.main(['-q', __file__]) == 0",
    "import pytest\npytest.main()\n" + FUNCTIONS,
    FUNCTIONS + "def main(): test_zero(); test_one(); test_three()\nmain()",
    FUNCTIONS.replace("def ", "async def "),
    FUNCTIONS.replace("def ", "async def ") + "import asyncio\nasyncio.run(test_zero())\ntest_one()",
    "class TestIt:" + textwrap.indent(FUNCTIONS.replace("():", "(self):"), "    "),
    "import pytest\n@pytest.mark.parametrize('n', [0, 1, 3])\ndef test_it(n): assert triple(n) == 3 * n",
    "import pytest\n@pytest.fixture(params=[0, 1, 3])\ndef n(request): return request.param\n"
    "def test_it(n): assert triple(n) == 3 * n",
    "for n in (0, 1, 3):\n    def one(n=n): assert triple(n) == 3 * n\n    globals()[f'test_{n}'] = one",
    FUNCTIONS.replace("def test_one(): ", ""),
    "def test_zero(): assert triple(0) == 0\n" + CASES.replace("test_a", "unused"),
    CASES,
    CASES + "unittest.main()",
    CASES + "if __name__ == '__main__': unittest.main(verbosity=2)",
    CASES + "unittest.main(argv=[''], exit=False)",
    CASES + "unittest.main(failfast=True)",
    CASES + "assert unittest.main(exit=False).result.wasSuccessful()",
    CASES + f"unittest.TextTestRunner().run({LOAD})",
    CASES + f"sys.exit(not unittest.TextTestRunner().run({LOAD}).wasSuccessful())",
    CASES + f"{LOAD}.run(unittest.TestResult())",
    CASES + "import pytest\npytest.main()",
    CASES.replace("def ", "async def "),
    CASES.replace("def ", "async def ").replace("TestCase", "IsolatedAsyncioTestCase"),
    CASES.replace("Suite(unittest.TestCase)", "TestMixin")
    + "class Suite(TestMixin, unittest.TestCase): pass",
]


def test_each_test_counts_once_whatever_runs_it(grade, mode):
    cases = [(row(test), (PASS, 3, 3)) for test in THREE_TESTS]
    cases += [(row(test, HALF_RIGHT), (WRONG, 2, 3)) for test in THREE_TESTS]
    rows = assert_scores(grade, cases, *mode)
    assert not any("warnings" in each for each in rows)
    empty = grade([row(test, "") for test in THREE_TESTS], *mode)
    assert {(each["verdict"], each["reward"]) for each in empty.rows} == {(ERROR, 0)}


def test_fail_fast_stops_at_the_first_failure(grade, mode):
    code = "def triple(n):\n    while n == 3: pass\n    return 0"
    tests = [each for each in THREE_TESTS[:17] + THREE_TESTS[20:] if "__main__':\n" not in each]
    cases = [(row(test, code), (WRONG, 1, 3)) for test in tests]
    cases.append(
        ({"code": code, "test_list": [f"assert triple({n}) == {3 * n}" for n in (0, 1, 3)]}, (WRONG, 1, 3))
    )
    assert_scores(grade, cases, "--fail-fast", *mode)


def test_suites_run_in_every_shape_of_test(grade, mode):
    cases = []
    for code, score in [(RIGHT, (PASS, 3, 3)), (HALF_RIGHT, (WRONG, 2, 3))]:
        for suite in (FUNCTIONS, CASES):
            cases.append(({"code": code, "test_list": [suite]}, score))
            guarded = "def check(candidate): assert candidate(0) == 0\n" + suite.replace(
                "triple(0)", "triple(3) - 9"
            )
            wanted = (score[0], score[1] + 1, 4)
            cases.append((row(guarded, code, entry_point="triple", prompt="import math\n"), wanted))
        cases.append(({"code": code, "test_list": FUNCTIONS.strip().split("\n")}, score))
    assert_scores(grade, cases, *mode)


def test_pytests_fixtures_and_helpers_work(grade):
    code = "import os\ndef shout(): print(os.environ['WORD'].upper())\ndef third(n): return n / 3\n"
    code += "def save(path): open(path, 'w').write('saved')\ndef twice(n): return 2 * third(n)"
    test = """
        import logging, pytest, warnings
        from solution import *
        def setup_module(module): module.READY = True
        def third_of(n): return third(n)
        def test_setup(): assert READY and third(3)
        def test_output(capsys, monkeypatch):
            monkeypatch.setenv("WORD", "hi")
            shout()
            assert capsys.readouterr().out == "HI\\n"
        def test_descriptors(capfd, monkeypatch):
            monkeypatch.setenv("WORD", "ho")
            shout()
            assert capfd.readouterr().out == "HO\\n"
        def test_files(tmp_path, tmpdir):
            save(tmp_path / "a")
            assert (tmp_path / "a").read_text() == "saved"
        def test_approx(): assert third(1) == pytest.approx(0.3333, abs=1e-3)
        def test_raises():
            with pytest.raises(TypeError, match="unsupported"): third(None)
        def test_patching(monkeypatch):
            monkeypatch.setattr("solution.third", lambda n: 5)
            assert twice(1) == 10
        def test_logs(caplog):
            logging.warning(third(3))
            assert caplog.messages == ["1.0"]
        @pytest.mark.slow
        @pytest.mark.filterwarnings("error")
        def test_marks():
            with pytest.raises(UserWarning): warnings.warn(str(third(3)))
    """
    assert_scores(grade, [(row(test, code), (PASS, 9, 9))])


def test_a_failure_says_which_test_and_why(grade):
    raises = "import pytest\ndef test_it():\n    with pytest.raises(ValueError): triple(1)"
    sub_tests = CASES + "    def test_d(self):\n        for n in (3, 2):\n"
    sub_tests += "            with self.subTest(n=n): self.assertEqual(triple(n), 9)"
    tests = [THREE_TESTS[15], CASES, raises, "def test_it(absent): triple(1)"]
    first, second, third, fourth, fifth = (
        each["failure"] for each in grade([*(row(test, HALF_RIGHT) for test in tests), row(sub_tests)]).rows
    )
    assert (
        first["test"] == 2 and "assert 1 == (3 * 1)" in first["message"] and "triple(1)" in first["message"]
    )
    assert first["traceback"].startswith("test_it[1]\n") and "assert triple(n) == 3 * n" in first["traceback"]
    assert second["message"] == "1 != 3" and second["traceback"].startswith("Suite.test_b\n")
    assert "DID NOT RAISE" in third["message"]
    assert "fixture 'absent' not found" in fourth["message"]
    assert fifth["traceback"].startswith("Suite.test_d (n=2)")


def test_no_test_runs_twice(grade, mode):
    code = "calls = []\ndef count(): calls.append(1); return len(calls)"
    function = "def test_it(): assert count() == 1\n"
    case = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert count() == 1\n"
    method = "class TestIt:\n    def test_it(self): assert count() == 1\n"
    tests = [
        function + "test_it()",
        function + "def main(): test_it()\nmain()",
        function + "[each() for name, each in list(globals().items()) if name.startswith('test_')]",
        function + "import pytest\npytest.main()",
        method + "TestIt().test_it()",
        case + "unittest.main()",
        case + "import pytest\nunittest.main()",
        case + "T().test_it()",
    ]
    assert_scores(grade, [(row(test, code), (PASS, 1, 1)) for test in tests], *mode)


def test_helpers_that_are_named_like_tests_stay_helpers(grade, mode):
    tests = [
        "def test_case(n, wanted): assert triple(n) == wanted\ntest_case(0, 0)\ntest_case(1, 3)",
        "def test_data(): return [(1, 3)]\nfor n, wanted in test_data(): assert triple(n) == wanted",
        "def test_data(): yield 1, 3\nfor n, wanted in test_data(): assert triple(n) == wanted",
        "def test_it(): assert triple(1) == 3; return 'passed'\nprint(test_it())",
        "def test_it(): return triple(1) == 3\nassert test_it()",
        "test_function = triple\nassert test_function(1) == 3",
        "def test_case(n): assert triple(n) == 3 * n\ndef test_all(): test_case(1)",
        "class TestData:\n    n = 1\nassert triple(TestData.n) == 3",
        "import sys\nsys.exit(0 if triple(1) == 3 else 1)",
    ]
    cases = [(row(test), (PASS, 1, 1)) for test in tests] + [
        (row(test, HALF_RIGHT), (WRONG, 0, 1)) for test in tests
    ]
    assert_scores(grade, cases, *mode)


def test_a_script_that_stops_before_its_tests_are_defined_earns_nothing(grade):
    test = "def test_a(): assert triple(0) == 0\ntest_a()\nx = 1 / (triple(1) - 1)\n"
    test += "def test_b(): assert triple(1)"
    assert [each["reward"] for each in grade([row(test), row(test, HALF_RIGHT)]).rows] == [1, 0]


def test_a_failed_shared_setup_or_doctest_is_a_failure(grade, mode):
    setup = CASES + "    @classmethod\n    def setUpClass(cls): assert triple(1) == 3\n"
    doctest = 'import doctest\ndef examples():\n    """\n    >>> triple(1)\n    3\n    """\n'
    tests = [
        (setup, 0, 3),
        (setup + "unittest.main()", 0, 3),
        (setup.replace("setUpClass", "tearDownClass").replace("(1), 3", "(3), 9"), 2, 3),
        (doctest + "doctest.testmod()", 0, 1),
        (doctest + "import unittest\nunittest.TextTestRunner().run(doctest.DocTestSuite('__main__'))", 0, 1),
    ]
    cases = [
        (row(test, HALF_RIGHT, entry_point="triple"), (WRONG, passed, total)) for test, passed, total in tests
    ]
    cases += [(row(test, entry_point="triple"), (PASS, total, total)) for test, _, total in tests]
    assert_scores(grade, cases, *mode)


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


def test_a_test_has_a_file_and_may_import_the_solution(grade):
    code = "def helper(): return 3\ndef triple(n): return helper() * n"
    tests = [
        "assert 'marker' in open(__file__).read() and triple(1) == 3",
        "import inspect\nassert 'helper()' in inspect.getsource(triple)",
        "import subprocess\nassert triple and subprocess.run(['python3', 'solution.py']).returncode == 0",
        "from solution import triple\ndef helper(): return 0\nassert triple(1) == 3",
    ]
    rows = [row(test, code) for test in tests] + [
        {"code": code, "test_list": ["import solution; solution.triple(1)"]}
    ]
    assert_scores(grade, [(each, (PASS, 1, 1)) for each in rows])


def test_a_missing_module_is_named(grade):
    tests = [
        "import pytest\nabsent = pytest.importorskip('absent')\n" + FUNCTIONS,
        "def test_it(): import absent",
    ]
    rows = grade([row(test) for test in tests]).rows
    assert [(each["verdict"], each["failure"]["missing_module"]) for each in rows] == [(ERROR, "absent")] * 2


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


def test_rows_with_one_test_and_other_files_share_no_plan(grade):
    test = "if open('mode').read() == 'real': assert triple(1) == 3"
    rows = grade([row(test, files={"mode": text}) for text in ("real", "idle", "real")], "-j", 1).rows
    assert [each.get("tests_free") for each in rows] == [None, 1, None]


def test_a_problems_files_may_hold_its_tests_and_fixtures(grade, mode):
    imports = "from solution import triple\n"
    fixture = "import pytest\n@pytest.fixture(params=[0, 1, 3])\ndef n(request): return request.param"
    rows = [
        row("def test_it(n): assert triple(n) == 3 * n", files={"conftest.py": fixture}),
        row("import pytest\npytest.main()", files={"tests/test_it.py": imports + FUNCTIONS}),
        row("import unittest\nunittest.main('cases')", files={"cases.py": imports + CASES}),
        row("from test_it import *", files={"test_it.py": imports + FUNCTIONS}),
    ]
    cases = [(each, (PASS, 3, 3)) for each in rows] + [
        ({**each, "code": HALF_RIGHT}, (WRONG, 2, 3)) for each in rows
    ]
    assert_scores(grade, cases, *mode)


def scripts(code, *cases):
    """A row of verl's, from a script, an input and an output for each case."""
    return {
        "code": code,
        **dict(zip(("assert_case", "inputs", "outputs"), zip(*cases, strict=True), strict=True)),
    }


def test_each_script_makes_one_program_with_the_answer(grade, mode):
    cases = [
        ("assert triple(0) == 0 and __name__ == '__main__'", "", None),
        ("print(triple(int(input())))", "1\n", "3\n"),
        (CASES + "unittest.main()", "", None),
        ("def test_it(): assert triple(3) == 9", "", ""),
    ]
    counter = "calls = []\ndef count(): calls.append(1); return len(calls)"
    greets = "if __name__ == '__main__': print('hello')\ndef name(): print('you')"
    rows = [
        (scripts(RIGHT, *cases), (PASS, 4, 4)),
        (scripts(HALF_RIGHT, *cases), (WRONG, 2, 4)),
        (scripts(RIGHT + "\nraise SystemExit", *cases), (ERROR, 0, 4)),
        (scripts("import os\ntriple = os._exit", *cases), (ERROR, 0, 4)),
        (scripts("def (", *cases), ("syntax_error", 0, 4)),
        (scripts(counter, *[("assert count() == 1", "", None)] * 2), (PASS, 2, 2)),
        (scripts(greets, ("name(); print('!')", "", "hello\nyou\n!")), (PASS, 1, 1)),
        (scripts("print(input())\nexit()", ("", "a", "a"), ("", "a", "b"), ("1", "a", "a")), (WRONG, 1, 3)),
    ]
    results = assert_scores(grade, rows, *mode)
    assert [results[1]["failure"][key] for key in ("test", "input", "expected", "actual")] == [
        2,
        "1\n",
        "3\n",
        "1\n",
    ]
    assert not any("warnings" in each for each in results[:-1])


def test_scripts_have_the_limits_and_checks_of_other_tests(grade, mode):
    cases = [(f"assert triple({n}) == {3 * n}", "", None) for n in (0, 1, 3)]
    assert scores(grade([scripts(HALF_RIGHT, *cases)], "--fail-fast", *mode)) == [(WRONG, 1, 3)]
    slow = "def triple(n):\n    while n: pass\n    return 0"
    limits = ["--timeout", 100, "--sample-timeout", 0.5]
    assert scores(grade([scripts(slow, *cases * 20)], *limits, *mode)) == [("timeout", 1, 60)]
    free, broken = grade(
        [scripts("", *cases, (last, "", "1")) for last in ("print(1)", "assert (")], "--fail-fast", *mode
    ).rows
    assert (free["tests_free"], broken["verdict"]) == (1, "invalid")


def test_an_image_without_pytest_runs_the_tests_that_need_none(command, grade, tmp_path, monkeypatch):
    monkeypatch.setenv("MAYFLY_HOME", str(tmp_path / "home"))
    (tmp_path / "empty").write_text("")
    hidden = f"{tmp_path}/empty:/usr/lib/python3.13/site-packages/bundled-packages.pth"
    subprocess.run([command, "image", "build", "bare", "--add", hidden], check=True, capture_output=True)
    tests = [CASES, CASES + "unittest.main()", THREE_TESTS[4], FUNCTIONS]
    graded = grade([*map(row, tests), row(FUNCTIONS, "def (")], "--image", "bare")
    shutil.rmtree(tmp_path / "home")
    assert graded.verdicts == [PASS, PASS, PASS, "invalid", "invalid"]
    assert "need pytest" in graded.rows[3]["result"] and "mayfly image build" in graded.rows[3]["result"]


def test_a_skip_for_want_of_a_module_is_not_silent(grade, mode):
    skips = [
        "import pytest\ndef test_more(): pytest.importorskip('absent')\n",
        CASES.replace("test_", "unused_") + "    def test_more(self):\n        try: import absent\n"
        "        except ImportError: self.skipTest('later')\n",
    ]
    for each in assert_scores(grade, [(row(skip + FUNCTIONS), (PASS, 3, 3)) for skip in skips], *mode):
        assert each["warnings"] == ["some tests were skipped for want of a module"]
