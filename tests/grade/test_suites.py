"""Tests for pytest, unittest or doctest. docs/tests.md has the rules."""

import shutil
import subprocess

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
    scores,
)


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


def test_an_assertion_that_fails_in_a_thread_is_a_failure(grade, mode):
    head = "from threading import Thread\ndef run(work): (it := Thread(target=work)).start(); it.join()\n"
    script = head + "def work(): assert triple(1) == 3\nrun(work)\nrun(lambda: 1 / 0)"
    suite = CASES.replace("self.assertEqual(triple(1), 3)", "run(lambda: self.assertEqual(triple(1), 3))")
    cases = [(row(script), (PASS, 1, 1)), (row(script, HALF_RIGHT), (WRONG, 0, 1))]
    cases += [(row(head + suite), (PASS, 3, 3)), (row(head + suite, HALF_RIGHT), (WRONG, 2, 3))]
    assert not any("tests_free" in each for each in assert_scores(grade, cases[:2], *mode))
    assert_scores(grade, cases[2:], *mode)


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
    tests = [CASES, CASES + "unittest.main()", THREE_TESTS[4], FUNCTIONS, "import pytest\n" + FUNCTIONS]
    graded = grade([*map(row, tests), row(tests[-1], "def (")], "--image", "bare")
    shutil.rmtree(tmp_path / "home")
    assert graded.verdicts == [PASS, PASS, PASS, PASS, "invalid", "invalid"]
    assert "need pytest" in graded.rows[4]["result"] and "mayfly image build" in graded.rows[4]["result"]
