"""A passing and a failing sample in each data set's format, with the conventions of its harness."""

import base64
import json
import os
import pickle
import zlib
from pathlib import Path

import pytest

PASS, WRONG, ERROR = "passed", "wrong_answer", "runtime_error"

HUMANEVAL = {
    "task_id": "Toy/0",
    "prompt": "from typing import List\n\ndef scale(x):\n    return 3 * x\n\n"
    'def total(xs: List[int]):\n    """Scaled."""\n',
    "entry_point": "total",
    "canonical_solution": "    return scale(sum(xs))\n",
    "test": "def check(candidate):\n    assert candidate([1, 2]) == scale(3)\n",
}
ADD = "a, b = map(int, input().split())\nprint(a + b)"
SUBTRACT = ADD.replace("+", "-")


def for_task(task, key, cases):
    return [(verdict, {"task_id": task, key: code}) for verdict, code in cases]


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_humaneval(expect, flags):
    right = HUMANEVAL["canonical_solution"]
    completions = [
        (PASS, right),
        (PASS, right + "if __name__ == '__main__':\n    raise SystemExit\nprint('x' * 20_000_000)"),
        (WRONG, "    return 0\n"),
        (ERROR, right + "import sys\nsys.stdin.read()"),
        (ERROR, right + "import os\nos.getcwd()"),
        ("syntax_error", "    if xs:"),
    ]
    solutions = [(PASS, "def total(xs: List[int]): return 9"), (ERROR, "def other(xs): return 9")]
    cases = for_task("Toy/0", "completion", completions) + for_task("Toy/0", "solution", solutions)
    expect(cases, *flags, problems=[HUMANEVAL])


def test_a_row_may_bring_its_own_problem(expect):
    expect(
        [
            (PASS, {**HUMANEVAL, "completion": "    return 9"}),
            (WRONG, {**HUMANEVAL, "completion": "    return 0"}),
        ]
    )
    bare = {"entry_point": "f", "test": "def check(candidate):\n    assert candidate() == 1"}
    expect([(PASS, {**bare, "code": "def f(): return 1"}), (WRONG, {**bare, "code": "def f(): return 2"})])


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_mbpp(expect, flags):
    full = {
        "task_id": 1,
        "code": "import sys\r\ndef sum(a, b):\r\n  return a + b",
        "test_setup_code": "two = sum(1, 1)",
        "test_list": ["assert sum(2, 2) == 4", "assert sum(two, 3) == 5", "assert sum(0, 0) < sys.maxsize"],
    }
    sanitized = {"task_id": 2, "code": "def check(x): return x ** 0.5", "test_imports": ["import math"]}
    sanitized["test_list"] = ["assert math.isclose(check(2), 1.41421, rel_tol=1e-4)"]
    cases = for_task("1", "completion", [(PASS, full["code"]), (WRONG, full["code"].replace("+", "*"))])
    cases += for_task(
        2.0, "code", [(PASS, sanitized["code"]), (WRONG, "def check(x): return 1"), (ERROR, "")]
    )
    rows = expect(cases, *flags, problems=[full, sanitized])
    assert (rows[1]["tests_passed"], rows[1]["tests_total"]) == (2, 3)
    assert "sum(two, 3)" in rows[1]["failure"]["traceback"]
    expect([(WRONG, {**sanitized, "test": "assert check(4) == 3"})], *flags)


def evalplus(task, name, body, base, plus=(), atol=0):
    return {
        **{"task_id": task, "prompt": f"def {name}(x):\n", "canonical_solution": f"    return {body}\n"},
        **{
            "entry_point": name,
            "base_input": [[x] for x in base],
            "plus_input": [[x] for x in plus],
            "atol": atol,
        },
    }


def test_evalplus_gives_base_and_plus(grade):
    problem = evalplus("HumanEval/1", "size", "abs(x)", [1, 2], [-(10**25), 0])
    samples = [
        {"task_id": "HumanEval/1", "completion": f"    return {body}"} for body in ["abs(x)", "x", "1"] * 2
    ]
    graded = grade(samples, "-j", 1, problems=[problem])
    assert [(row["base_passed"], row["passed"], row["reward"]) for row in graded.rows] == [
        (True, True, 1),
        (True, False, 0.75),
        (False, False, 0.25),
    ] * 2
    assert graded.rows[1]["failure"]["expected"] == str(10**25)
    assert graded.summary["base"]["pass@1"] == pytest.approx(2 / 3)
    assert graded.summary["plus"]["pass@1"] == graded.summary["pass@1"] == pytest.approx(1 / 3)


def test_evalplus_oracles(expect):
    tasks = [
        (
            evalplus("HumanEval/1", "f", "[x / 3]", [1]),
            ["[0.3333334]"],
            ["[0.3334]", "(x / 3,)", "[[x / 3]]"],
        ),
        (evalplus("HumanEval/2", "f", "[x]", [1]), ["[1.0]"], ["(1,)", "[1.0000001]", "iter([1])"]),
        (evalplus("HumanEval/3", "f", "x", [float("nan")]), [], ["x"]),
        (evalplus("HumanEval/4", "f", "x", [0.5, [1, 2]]), ["x if x == 0.5 else [1, 2.0000001]"], []),
        (
            evalplus("HumanEval/32", "find_zero", "2.0", [[-4, 0, 1]], atol=1e-4),
            ["-2.00001"],
            ["2.1", "None"],
        ),
        (evalplus("HumanEval/33", "find_zero", "9.0", [[-4, 0, 1]], atol=1e-4), ["9.0", "2.0"], ["9.00001"]),
        (evalplus("Mbpp/2", "similar_elements", "x + (3,)", [[1, 2]]), ["iter((3, 2) + x)"], ["x"]),
        (evalplus("Mbpp/737", "check_str", "__import__('re').match('a', x)", "ab"), ["x == 'a'"], ["True"]),
        (evalplus("Mbpp/252", "f", "x.imag", ["2j"]), ["2.0"], ["0.0"]),
        (evalplus("Mbpp/295", "sum_div", "1", [1]), ["0", "1"], ["2"]),
    ]
    cases = []
    for problem, right, wrong in tasks:
        bodies = [(PASS, body) for body in right] + [(WRONG, body) for body in wrong]
        cases += for_task(
            problem["task_id"], "completion", [(each, f"    return {body}") for each, body in bodies]
        )
    broken = evalplus("HumanEval/9", "f", "1 / 0", [1])
    cases.append(("invalid", {"task_id": "HumanEval/9", "completion": "    return 1"}))
    expect(cases, problems=[problem for problem, _, _ in tasks] + [broken])


def test_apps(expect):
    problems = [
        {
            "problem_id": 7,
            "input_output": json.dumps({"inputs": ["1 2\n", ["3 4"]], "outputs": ["3\n", ["7"]]}),
        },
        {"problem_id": 8, "input_output": {"fn_name": "f", "inputs": [[1], [2]], "outputs": [[2], 4]}},
        {"problem_id": 9, "input_output": {"fn_name": "f", "inputs": [[{"1": 5}]], "outputs": [[5, 6]]}},
        {"problem_id": 10, "input_output": ""},
    ]
    cases = for_task(7, "solution", [(PASS, ADD), (PASS, "print()\n" + ADD), (WRONG, SUBTRACT)])
    cases += for_task(8, "solution", [(PASS, "def f(x): return 2 * x"), (WRONG, "def f(x): return x")])
    cases += for_task(9, "solution", [(PASS, "def f(d): return d[1], 6"), (WRONG, "def f(d): return 5")])
    expect(cases + for_task(10, "solution", [("invalid", ADD)]), problems=problems)


def test_taco_goes_by_place(grade):
    problems = [
        {"name": "A", "input_output": json.dumps({"inputs": ["3 2"], "outputs": [text]})} for text in "51"
    ]
    samples = json.dumps([{"task_id": task, "prompt": "", "output": [ADD, SUBTRACT]} for task in (0, 1)])
    assert grade(samples.encode(), problems=problems).verdicts == [PASS, WRONG, WRONG, PASS]


def test_verl(expect):
    stdin = {"inputs": ["1 2"], "outputs": ["3"], "fn_name": None}
    calls = {"inputs": ['[1]\n"a"'], "outputs": ['[1, "a"]'], "fn_name": "f"}
    expect(
        [
            (PASS, {"code": ADD, **stdin}),
            (WRONG, {"code": SUBTRACT, **stdin}),
            (PASS, {"code": "def f(xs, x): return xs + [x]", **calls}),
            (WRONG, {"code": "def f(xs, x): return xs", **calls}),
            ("invalid", {"code": ADD, "inputs": ["1 2", "3 4"], "outputs": ["3"]}),
        ]
    )


def test_codecontests(expect):
    columns = {
        "public_tests": {"input": ["1 0"], "output": ["1"]},
        "private_tests": {"input": [], "output": []},
    }
    problems = [
        {"name": "1_A. Sum", **columns, "generated_tests": {"input": ["1 2"], "output": ["3"]}},
        {"id": 0, "test": json.dumps([{"input": {"stdin": "1 2"}, "output": {"stdout": "3\n"}}])},
    ]
    cases = [(PASS, ADD), (WRONG, SUBTRACT)]
    rows = expect(for_task("1_A. Sum", "solution", cases) + for_task(0, "solution", cases), problems=problems)
    assert rows[1]["reward"] == 0.5


def livecodebench(task, private, name=None):
    kind = "functional" if name else "stdin"
    public = [{"input": "1\n0" if name else "1 0", "output": "1", "testtype": kind}]
    metadata = json.dumps({"func_name": name} if name else {})
    return {
        "question_id": task,
        "public_test_cases": json.dumps(public),
        "private_test_cases": private,
        "metadata": metadata,
    }


def pack(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


@pytest.mark.parametrize("protocol", [2, 4])
def test_livecodebench(grade, protocol):
    stdin = json.dumps([{"input": "1 2" + " " * 100_000, "output": "3", "testtype": "stdin"}])
    calls = json.dumps([{"input": "1\n2", "output": "3", "testtype": "functional"}])
    problems = [
        livecodebench("abc1_a", pack(stdin, protocol)),
        livecodebench("2", pack(calls, protocol), "add"),
    ]
    method = "class Solution:\n    def add(self, a: int, b: int) -> int: return a + b"
    samples = [
        {"question_id": "abc1_a", "code_list": [ADD, SUBTRACT]},
        {"question_id": "2", "code_list": [method, method.replace("+", "-")]},
    ]
    graded = grade(samples, "-k", "1,2", problems=problems)
    assert [(row["verdict"], row["reward"], row["code_index"]) for row in graded.rows] == [
        (PASS, 1, 0),
        (WRONG, 0.5, 1),
    ] * 2
    assert graded.rows[1]["code"] == SUBTRACT
    assert (graded.summary["pass@1"], graded.summary["pass@2"]) == (0.5, 1)


def test_private_tests_that_are_not_one_string_are_an_error(expect, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    privates = [pack(MakesFolder()), pack(["[]"]), pack("[]")[:-8], pack("{"), "?", "", None]
    problems = [livecodebench(number, private) for number, private in enumerate(privates)]
    rows = expect(
        [("invalid", {"question_id": task, "code": ADD}) for task in range(len(privates))], problems=problems
    )
    assert all("private_test_cases" in row["result"] for row in rows)
    assert not (tmp_path / "made").exists()


DS1000 = {
    "metadata": {"problem_id": 3},
    "code_context": (
        "def test_execution(solution):\n"
        "    env = {'data': [2, 1]}\n    exec(solution, env)\n    assert env['result'] == [1, 2]\n"
        "def test_string(solution):\n    assert 'for' not in solution\n"
    ),
}


def test_ds1000(expect):
    codes = [
        (PASS, "result = sorted(data)"),
        (PASS, "<code>\nresult = sorted(data)\n</code>\nEND SOLUTION"),
        (WRONG, "result = data"),
        (WRONG, "result = [x for x in sorted(data)]"),
        (ERROR, "raise SystemExit"),
        ("syntax_error", "result ="),
    ]
    cases = [(verdict, {"id": 3, "code": [code]}) for verdict, code in codes]
    expect(cases, "--image", "python", "--extract", problems=[DS1000])


BIGCODEBENCH = {
    "task_id": "BigCodeBench/0",
    "complete_prompt": 'import math\ndef task_func(x):\n    """Rounds up."""\n',
    "code_prompt": "import math\ndef task_func(x):\n",
    "entry_point": "task_func",
    "test": (
        "import unittest\nfrom unittest.mock import patch\nclass TestCases(unittest.TestCase):\n"
        "    def test_whole(self): self.assertEqual(task_func(2), 2)\n"
        "    def test_parts(self):\n        with self.subTest(): self.assertEqual(task_func(1.5), 2)\n"
        "    @patch(__name__ + '.task_func', lambda x: 7)\n"
        "    def test_patch(self): self.assertEqual(task_func(0), 7)\n"
        "    def test_skipped(self): self.skipTest('by the test')\n"
    ),
}


def test_bigcodebench(expect):
    solutions = [
        (PASS, "def task_func(x): return math.ceil(x)"),
        (WRONG, "def task_func(x): return math.floor(x)"),
        (ERROR, "def task_func(x): raise SystemExit"),
        (ERROR, "import unittest\ndef task_func(x): raise unittest.SkipTest"),
    ]
    cases = for_task("BigCodeBench/0", "solution", solutions)
    cases += for_task("BigCodeBench/0", "completion", [(PASS, "    return math.ceil(x)")])
    rows = expect(cases, "--image", "python", problems=[BIGCODEBENCH])
    assert (rows[1]["tests_passed"], rows[1]["tests_total"]) == (2, 3)


def test_the_data_image_is_chosen_and_a_shown_figure_stays(expect, command):
    if not (Path(command).parent.parent / "share/mayfly/images/data.image").exists():
        pytest.skip("the data image is not built")
    test = "import unittest\nclass TestCases(unittest.TestCase):\n    def test_lines(self):\n"
    test += "        task_func()\n        self.assertEqual(len(plt.gca().lines), 1)\n"
    problem = {
        "task_id": 1,
        "code_prompt": "import matplotlib.pyplot as plt\ndef task_func():\n",
        "test": test,
    }
    solutions = [(PASS, "def task_func(): plt.plot([1]); plt.show()"), (WRONG, "def task_func(): plt.show()")]
    expect(for_task(1, "solution", solutions), problems=[problem])


@pytest.mark.parametrize("problem", [DS1000, BIGCODEBENCH])
def test_strict_is_refused_at_the_start(grade, problem):
    graded = grade([{"id": 3, "code": ""}], "--strict", problems=[problem])
    assert (graded.status, graded.rows) == (2, [])
    assert "--strict cannot" in graded.stderr
