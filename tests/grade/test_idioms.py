"""Ordinary ways to write a solution or a test, which the grader's own machinery must not disturb."""

import pytest

PASS, WRONG = "passed", "wrong_answer"


def test_a_method_may_call_the_import_of_its_own_name(expect):
    code = "class Solution:\n    def merge(self, a, b): return list(merge(a, b))"
    expect([(PASS, {"code": code, "fn_name": "merge", "tests": [{"input": [[2], [1]], "output": [1, 2]}]})])


@pytest.mark.parametrize("keys", ["set(range(100))", "dict.fromkeys(range(100))"])
def test_strict_calls_do_not_cut_short_a_loop_over_their_argument(expect, keys):
    test = (
        f"keys = {keys}\n"
        "for key in range(90): keys.remove(key) if type(keys) is set else keys.pop(key)\n"
        "for key in keys: assert rank(keys, key) == key - 90"
    )
    cases = [(PASS, "def rank(keys, key): return key - min(keys)"), (WRONG, "def rank(keys, key): return 0")]
    expect([(verdict, {"code": code, "test": test}) for verdict, code in cases], "--strict")


def test_strict_exceptions_keep_their_built_in_class(expect):
    code = "class Negative(ValueError): pass\ndef root(x): raise Negative()"
    test = "def check(candidate):\n    try: candidate(-1)\n    except ValueError: return\n    assert False"
    expect([(PASS, {"code": code, "test": test, "entry_point": "root"})], "--strict")


def test_strict_exceptions_keep_their_message(expect):
    raised = [
        ("KeyError('a')", "error.args == ('a',) and str(error) == repr('a')"),
        ("ValueError('bad', 2)", "error.args == ('bad', 2)"),
        ("OSError(2, 'gone', 'name')", "'name' in str(error)"),
        ("ValueError(object)", "str(error) == str(object)"),
    ]
    test = "try: f()\nexcept Exception as error: assert {}\nelse: assert False"
    cases = [(PASS, {"code": f"def f(): raise {what}", "test": test.format(check)}) for what, check in raised]
    expect(cases, "--strict")


def test_a_check_that_the_test_never_calls_is_given_the_entry_point(expect):
    uncalled, called = "def check(f): assert f() == 1", "def check(x, y): assert x == y\ncheck(one(), 1)"
    cases = [
        (verdict, {"code": f"def one(): return {value}", "test": test, "entry_point": "one"})
        for test in (uncalled, called)
        for verdict, value in [(PASS, 1), (WRONG, 2)]
    ]
    expect(cases)


def test_strict_calls_from_several_threads_get_their_own_answers(expect):
    test = (
        "from concurrent.futures import ThreadPoolExecutor\n"
        "assert list(ThreadPoolExecutor(8).map(negate, range(200))) == list(range(0, -200, -1))"
    )
    expect([(PASS, {"code": "def negate(x): return -x", "test": test})], "--strict")


def test_a_checker_that_explains_itself_accepts_nothing(expect):
    checker = "def check(input, expected, actual): return actual == expected, 'they differ'"
    expect([(WRONG, {"code": "print(2)", "tests": [{"input": "", "output": "1"}], "checker": checker})])


def test_a_program_may_look_for_a_file_beside_itself(expect):
    code = "import os\nprint(os.path.exists(os.path.join(os.path.dirname(__file__), 'input.txt')))"
    expect([(PASS, {"code": code, "tests": [{"input": "", "output": "False"}]})])


def test_a_program_has_the_streams_that_a_judge_gives(expect):
    programs = [
        "stdin.read(); sys.stdin.seek(0); print(input())",
        "stdin.buffer.read(); stdin.buffer.seek(0); stdout.buffer.write(stdin.buffer.read())",
        "sys.stdout.buffer.raw.write(sys.stdin.buffer.raw.readall())",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8'); print(input())",
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach(), 'utf-8'); print(input())",
        "import os; os.write(1, os.read(0, os.fstat(0).st_size))",
        "import atexit; atexit.register(stdout.buffer.write, input().encode())",
        "open(1, 'w').write(open(0).read())",
        "out = open(1, 'w')\ndef say(): out.write(input())\nsay()",
        "class Kept:\n    def __del__(self): sys.stdout.write(text)\ntext = input()\nkept = Kept()\nexit()",
        "class Late:\n    def __del__(self): print('é')\nlate = Late()",
        "stdout.buffer.write(stdin.buffer.read()); sys.stdout = None",
        "import threading; threading.Thread(target=lambda: print(input())).start()",
    ]
    expect([(PASS, {"code": code, "tests": [{"input": "é\n", "output": "é"}]}) for code in programs])


def test_a_unittest_suite_can_assert_its_own_result(expect):
    test = (
        "import unittest\nclass Suite(unittest.TestCase):\n    def test(self): self.assertEqual(one(), 1)\n"
        "assert unittest.main(exit=False).result.wasSuccessful()"
    )
    cases = [(PASS, "def one(): return 1"), (WRONG, "def one(): return 2")]
    for flags in ([], ["--strict"]):
        expect([(verdict, {"code": code, "test": test}) for verdict, code in cases], *flags)
