"""Problems as training sets and SandboxFusion save them, and the members that any row may have."""

import base64
import json
import pickle
import subprocess
import zlib

import pytest

PASS, WRONG, ERROR, INVALID = "passed", "wrong_answer", "runtime_error", "invalid"
BOTH_MODES = pytest.mark.parametrize("flags", [[], ["--strict"]])

ADD = "a, b = map(int, input().split())\nprint(a + b)"
SUBTRACT = ADD.replace("+", "-")
FUNCTION = "def add(a, b): return a + b"
METHOD = "class Solution:\n    def add(self, a: int, b: int) -> Optional[int]: return a + b"
PYTEST = "from solution import add\n\ndef test_add():\n    assert add(1, 2) == 3\n"
CHECK = "def check(candidate):\n    assert candidate(a = 1, b = 2) == 3\n"
STDIN = [{"input": "1 2\n", "output": "3\n"}]


def pack(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def right_and_wrong(code, problem):
    return [(PASS, {**problem, "code": code}), (WRONG, {**problem, "code": code.replace("+", "-")})]


LEETCODE = {
    "task_id": "add",
    "prompt": "from typing import *\ndef three(): return 3",
    "entry_point": "Solution().add",
    "test": CHECK.replace("3", "three()"),
    "input_output": [{"input": "a = 1, b = 2", "output": "3"}],
}
FUNCTIONAL = {"input": "1\n2", "output": "3", "testtype": "functional"}

# Each is a right answer, and what a member such as "ground_truth" may hold.
SHAPES = [
    (ADD, STDIN),
    (ADD, {"inputs": ["1 2\n"], "outputs": ["3\n"], "fn_name": None, "assert_case": None}),
    (ADD, {"stdin": ["1 2\n"], "stdout": ["3\n"]}),
    (ADD, {"input_output": json.dumps({"inputs": ["1 2"], "outputs": ["3"]})}),
    (ADD, {"language": "python", "test_cases": [{**STDIN[0], "fn_name": None, "type": "stdin_stdout"}]}),
    (ADD, [{**STDIN[0], "testtype": "stdin", "metadata": {"func_name": None}}]),
    (METHOD, [{**FUNCTIONAL, "metadata": {"func_name": "add"}}]),
    (METHOD, {"functional": CHECK + "\ncheck(Solution().add)", "pytest": None}),
    (METHOD, LEETCODE),
    (
        METHOD,
        {"import_prefix": "from typing import *\n", "test_code": CHECK, "entry_point": "Solution().add"},
    ),
    (FUNCTION, [{"type": "function_call", "fn_name": "add", "input": [1, 2], "output": [3]}]),
    (FUNCTION, {"fn_name": "add", "inputs": [[1, 2]], "outputs": [[3]]}),
    (FUNCTION, {"functional": "assert add(1, 2) == 3"}),
    (FUNCTION, {"functional": None, "pytest": PYTEST}),
    (FUNCTION, {"assert_case": ["assert add(1, 2) == 3"]}),
    (FUNCTION, {"code": "#<INSERT>\nassert add(1, 2) == 3"}),
    (FUNCTION, {"test_list": ["assert add(1, 2) == 3"], "code": FUNCTION}),
    (FUNCTION, ["assert add(0, 0) == 0", "assert add(1, 2) == 3"]),
    (FUNCTION, ["def test_add():\n    assert add(1, 2) == 3"]),
]


@BOTH_MODES
def test_a_ground_truth_holds_any_shape(expect, flags):
    cases = []
    for code, tests in [*SHAPES, (FUNCTION, PYTEST), (FUNCTION, "assert add(1, 2) == 3")]:
        cases += right_and_wrong(code, {"ground_truth": tests})
    expect(cases, *flags)


@pytest.mark.parametrize(
    "save_as",
    [json.dumps, repr, lambda tests: json.dumps(json.dumps(tests)), lambda tests: pack(json.dumps(tests))],
)
def test_a_ground_truth_may_be_text(expect, save_as):
    cases = []
    for code, tests in SHAPES:
        row = {"prompt": [{"role": "user", "content": "Add."}], "test": None}
        cases += right_and_wrong(code, {**row, "reward_model": {"ground_truth": save_as(tests)}})
    expect(cases)


def test_a_python_literal_keeps_its_text(expect):
    text = 'it\'s "None" \\x41 \\\x00\x7f\xa0é\u2028\U000e0001\U0001f600\t.'
    tests = repr([{"fn_name": "same", "input": [text, None, True], "output": [text, None, True]}])
    check = f"def same(*given): return given if given[0] == {text!r} else 0"
    expect([(PASS, {"code": check, "tests": tests})])


def test_a_ground_truth_that_holds_no_tests_is_invalid(expect):
    nested = STDIN
    for _ in range(20):
        nested = {"ground_truth": nested}
    truths = [None, "", " ", "42", 42, "null", "[]", {}, {"a": 1}, '{"inputs": [', "[1, 2]", "{1, 2}", nested]
    truths += [
        pack(["[]"]),
        pack({"other": "[]"}),
        ["assert True", 1],
        {"functional": ""},
        {"assert_case": []},
    ]
    truths.append(LEETCODE["input_output"])
    expect([(INVALID, {"code": ADD, "ground_truth": truth}) for truth in truths])


def test_verl_rows_go_by_their_index_unless_it_repeats(expect):
    def problems(*indexes):
        return [
            {"reward_model": {"ground_truth": f"assert x == {place}"}, "extra_info": {"index": index}}
            for place, index in enumerate(indexes)
        ]

    by_index = {"extra_info": {"index": 7}, "code": "x = 1"}
    expect([(PASS, by_index), (WRONG, {"task_id": 9, "code": "x = 1"})], problems=problems(9, 7))
    expect([(PASS, {"task_id": 1, "code": "x = 1"})], problems=problems(None, None))
    expect([(INVALID, by_index), (PASS, {"task_id": "#1", "code": "x = 1"})], problems=problems(7, 7))


@BOTH_MODES
def test_leetcode(expect, flags):
    cases = [
        (verdict, {"task_id": "add", key: code})
        for key in ("completion", "solution")
        for verdict, code in [(PASS, METHOD), (WRONG, METHOD.replace("+", "-")), (ERROR, "")]
    ]
    expect(cases, *flags, problems=[{**LEETCODE, "completion": "class Solution: ..."}])


@BOTH_MODES
def test_a_functional_test_of_a_solution_has_leetcodes_helpers(expect, flags):
    test = (
        "def check(candidate):\n"
        "    got = candidate(tree_node([1, None, 2, 3]))\n"
        "    assert is_same_list(got, list_node([2, 3])) and not is_same_list(got, list_node([2]))\n"
        "    assert is_same_tree(tree_node([1, 2]), TreeNode(1, TreeNode(2))) and pow(2, 3, 5) == 3\n"
        "check(Solution().f)"
    )
    code = (
        "class Solution:\n    def f(self, root: Optional[TreeNode]):\n"
        "        return ListNode(root.right.val + 0, ListNode(gcd(root.right.left.val + 3, 9)))"
    )
    cases = right_and_wrong(code, {"functional": test})
    expect([*cases, (ERROR, {"code": "", "functional": "assert gcd(4, 6) == 2"})], *flags)


@BOTH_MODES
def test_kodcode(expect, flags):
    known = {"solution": "def add(a, b): return 3", "test_info": [{"function_name": "add"}]}
    problems = [
        {"question_id": "a", "test_code": PYTEST, **known},
        {"question_id": "b", "test": PYTEST, **known},
        {"question_id": "c", "test_code": PYTEST, "test_info": None},
        {"question_id": "d", "test": repr({"stdin": ["1 2"], "stdout": ["3"]}), "test_info": []},
    ]
    cases = [case for task in "abc" for case in right_and_wrong(FUNCTION, {"question_id": task})]
    expect(cases + right_and_wrong(ADD, {"question_id": "d"}), *flags, problems=problems)


def test_tests_may_be_any_shape(expect):
    cases = [case for code, tests in SHAPES for case in right_and_wrong(code, {"tests": json.dumps(tests)})]
    cases += right_and_wrong(METHOD, {"tests": [FUNCTIONAL], "metadata": '{"func_name": "add"}'})
    cases += right_and_wrong(FUNCTION, {"test": json.dumps(["assert add(1, 2) == 3"])})
    cases += right_and_wrong(ADD, {"verification_info": json.dumps({"test_cases": STDIN})})
    cases += right_and_wrong(FUNCTION, {"doc_id": 0, "doc": {"test_list": ["assert add(1, 2) == 3"]}})
    cases.append((ERROR, {"code": "", "test": "[add(1, x) for x in (1, 2)]"}))
    expect(cases)


def test_each_test_may_call_another_function(expect):
    tests = [{"fn_name": name, "input": [3, 2], "output": value} for name, value in [("add", 5), ("sub", 1)]]
    rows = expect(
        [
            (PASS, {"code": FUNCTION + "\ndef sub(a, b): return a - b", "tests": tests}),
            (ERROR, {"code": FUNCTION, "tests": tests}),
            (INVALID, {"code": FUNCTION, "tests": tests + STDIN}),
            (INVALID, {"code": METHOD, "tests": [FUNCTIONAL]}),
        ]
    )
    assert rows[1]["reward"] == 0.5


def test_setup_in_a_list_of_assertions_earns_nothing(expect):
    tests = ["import math", "assert add(1, 2) == 3", "x = 2", "assert add(x, 0) == math.sqrt(4)", "del x"]
    rows = expect([*right_and_wrong(FUNCTION, {"tests": tests}), (ERROR, {"code": "", "tests": tests})])
    assert [(row["tests_passed"], row["tests_total"]) for row in rows] == [(2, 2), (1, 2), (0, 2)]


def test_verl_expects_bare_strings_and_unwraps_only_for_apps(expect):
    def returns(value, inputs, output):
        return {"code": f"def f(x): return {value}", "fn_name": "f", "inputs": [inputs], "outputs": [output]}

    expect(
        [
            (PASS, returns("'AB'", "1", "AB\n")),
            (PASS, returns("'AB'", "1", '"AB"')),
            (PASS, returns("'011'", "1", "011")),
            (WRONG, returns("'Ab'", "1", "AB")),
            (WRONG, returns("None", "1", "")),
            (WRONG, returns("0", "1", "[0]")),
            (PASS, returns("0", [1], [0])),
            (PASS, returns("[0]", [1], [0])),
            (WRONG, returns("'0'", [1], 0)),
        ]
    )


def test_assert_cases(expect):
    cases = {
        "assert_case": ["print(add(int(input()), 2))", "assert add(0, 0) == 0"],
        "inputs": ["1\r\n", None],
    }
    rows = expect(
        [
            *right_and_wrong(FUNCTION, {**cases, "outputs": ["3", None]}),
            (INVALID, {**cases, "code": FUNCTION, "outputs": ["3"]}),
            (INVALID, {**cases, "code": FUNCTION, "outputs": ["3", None], "fn_name": "add"}),
            *right_and_wrong(ADD, {"assert_case": [""], "inputs": ["1 2"], "outputs": ["3"]}),
        ]
    )
    assert rows[1]["reward"] == 0.5


@BOTH_MODES
def test_assert_cases_that_name_a_function_have_verls_imports(expect, flags):
    tests = {"fn_name": "gcd", "assert_case": ["assert gcd([4, 6]) == 2 == floor(2.5)"]}
    code = "def gcd(xs: List[int]): return reduce(math.gcd, xs) * pow(2, 0, 3)"
    empty = {"fn_name": "gcd", "assert_case": ["assert gcd(4, 6) == 2"]}
    cases = [(PASS, {**tests, key: code}) for key in ("code", "completion")]
    cases += [(ERROR, {**empty, key: ""}) for key in ("code", "completion")]
    expect([*cases, (ERROR, {**tests, "fn_name": None, "code": code})], *flags)


def fusion(task, test, content="Add two numbers.", **labels):
    return {"id": task, "content": content, "labels": json.dumps(labels), "test": test}


@BOTH_MODES
def test_sandboxfusion(expect, flags):
    prompt = 'def add(a, b):\n    """Adds."""'
    suite = "import unittest\nfrom sums import add\nclass SumsTest(unittest.TestCase):\n"
    suite += "    def test_add(self): self.assertEqual(add(1, 2), 3)\n"
    copier = 'import shutil, unittest\nshutil.copy(__file__, "sums.py")\nunittest.main("sums_test")'
    reader = "three = 3\n#<INSERT>\nassert add(1, 2) == three == int(open('data/n').read())"
    assets = json.dumps({"data/n": encoded("3"), "other": None})
    unimported = "def test_add():\n    assert add(1, 2) == pytest.approx(3)"
    calls = {"inputs": ["1\n2"], "outputs": ["3"], "fn_name": "add"}
    problems = [
        fusion(0, CHECK, prompt, entry_point="add"),
        fusion(1, "assert add(1, 2) == 3", "Write this function.\n\n" + prompt),
        fusion(2, json.dumps({"code": reader, "asset": assets}), programming_language="python"),
        fusion(3, {"code": "#<INSERT>\n" + copier, "asset": {"sums_test.py": encoded(suite)}}),
        fusion(4, json.dumps({"asset": None, "code": unimported})),
        fusion(5, pack({"input_output": json.dumps(calls)})),
        {"id": 6, "labels": {"test_setup_code": "three = 3"}, "test_list": ["assert add(1, 2) == three"]},
    ]
    cases = [case for task in range(7) for case in right_and_wrong(FUNCTION, {"id": task})]
    cases += [(ERROR, {"id": task, "code": "pass"}) for task in (0, 2, 4, 5, 6)]
    cases += [(PASS, {"id": task, "completion": "    return a + b"}) for task in (0, 1)]
    expect(cases, *flags, problems=problems)


def test_what_cannot_be_run_says_why(expect):
    cases = [
        ("cpp", fusion(0, {"code": "#<INSERT>\nmain()"}, programming_language="cpp")),
        ("java", {"language": "Java", "tests": STDIN}),
        ("rust", {"verification_info": {"language": "rust", "test_cases": STDIN}}),
        ("go", {"ground_truth": json.dumps({"language": "go", "test_cases": STDIN})}),
        ("cpp", {"task_id": "CPP/0", "declaration": "int f();", "test": "f()"}),
        ("server", fusion(0, {"asset": {"answer.json": encoded("{}")}})),
        ("start of a line", fusion(0, {"code": "source = #<INSERT>"})),
        ("base64", fusion(0, {"code": "f()", "asset": {"a": "?"}})),
    ]
    rows = expect([(INVALID, {**row, "code": ADD}) for _, row in cases])
    for (word, _), row in zip(cases, rows, strict=True):
        assert word in row["failure"]["message"]
    expect([(PASS, {"code": ADD, "tests": STDIN, "language": name}) for name in ("Python 3", "py", "en", "")])


def test_codecontests_compares_as_its_judge_does(expect):
    def prints(actual, expected, **more):
        tests = {"input": [""], "output": [expected]}
        return {"code": f"print({actual!r})", "public_tests": tests, **more}

    def fusion_prints(actual, expected):
        return {
            "code": f"print({actual!r})",
            "test": [{"input": {"stdin": ""}, "output": {"stdout": expected}}],
        }

    expect(
        [
            (PASS, prints("YES 1\n\n2", "Yes\n1 2\n")),
            (PASS, prints("0.333339 2.000001 07", "0.333333 2 7")),
            (WRONG, prints("0.33335", "0.333333")),
            (WRONG, prints("1000000.1", "1000000.2")),
            (WRONG, prints(str(10**18 + 1), str(10**18))),
            (WRONG, prints("1 2", "2 1")),
            (WRONG, prints("1 2 3", "1 2")),
            (WRONG, prints("0.333339", "0.333333", tolerance=1e-9)),
            (PASS, fusion_prints("YES\n0.333334", "Yes\n0.333333")),
            (WRONG, fusion_prints("1 2", "1\n2")),
            (WRONG, {"code": "print('YES')", "tests": [{"input": "", "output": "Yes"}]}),
        ]
    )


def test_programs_that_use_files(expect):
    reads, writes = (
        "import sys\nsys.stdin = open('input.txt')\n",
        "import sys\nsys.stdout = open('output.txt', 'w')\n",
    )
    named = {"input_file": "input.txt", "output_file": "output.txt"}
    contest = {"public_tests": {"input": ["1 2\n", "2 2\n"], "output": ["3\n", "4\n"]}}
    taco = {"inputs": ["1 2\n", "2 2\n"], "outputs": ["3\n", "4\n"]}
    local = "import os\nif os.path.exists('input.txt'): print('debugging')\n"
    expect(
        [
            *right_and_wrong(reads + writes + ADD, {**contest, **named}),
            *right_and_wrong(ADD, {**contest, **named}),
            (ERROR, {"code": reads + writes + ADD, **contest, "input_file": "", "output_file": ""}),
            (INVALID, {"code": ADD, **contest, "input_file": "../input.txt"}),
            *right_and_wrong(reads + writes + ADD, {"input_output": taco}),
            *right_and_wrong(reads + writes + ADD, {"ground_truth": json.dumps(taco)}),
            (PASS, {"code": local + ADD, "input_output": taco}),
            (WRONG, {"code": reads + ADD, "input_output": taco}),
            (ERROR, {"code": reads + writes + ADD, "tests": STDIN}),
        ]
    )
    flood = {"code": reads + writes + ADD + "\nprint(' ' * 20_000_000)", **contest, **named}
    expect([("output_limit", flood)])


def test_windows_line_ends_in_an_input_change_nothing(expect):
    code = "import sys\nprint(sys.stdin.buffer.read() == b'a\\nb\\rc\\n\\nd')"
    inputs = ["a\r\nb\rc\r\r\n\r\nd", ["a\r", "b\rc\r", "\r", "d\r"]]
    expect([(PASS, {"code": code, "inputs": inputs, "outputs": ["True"] * 2})])


def test_the_tolerance_flag_applies_where_the_row_has_none(expect):
    text = {"code": "print(0.501)", "tests": [{"input": "", "output": "0.5"}]}
    value = {"code": "def f(): return 0.501", "fn_name": "f", "tests": [{"input": [], "output": 0.5}]}
    plus = {"prompt": "", "canonical_solution": "def f(): return 0.5", "entry_point": "f", "atol": 0}
    plus |= {"base_input": [[]], "plus_input": [], "code": value["code"]}
    cases = [(PASS, text), (PASS, value), (PASS, plus), (WRONG, {**text, "tolerance": 0})]
    expect([*cases, (WRONG, {**plus, "atol": 1e-6})], "--tolerance", 0.01)


@BOTH_MODES
def test_a_row_brings_files(expect, flags):
    code = "def read(): return open('data/a.txt').read()"
    row = {"code": code, "test": "assert read() == open('b').read() == 'é'"}
    files = {"data/a.txt": "é", "./b": "é", "absent": None}
    cases = [(PASS, {**row, "files": each}) for each in (files, json.dumps(files), list(files.items()))]
    cases += [
        (PASS, {"code": "print(open('b').read())", "tests": [{"input": "", "output": "é"}], "files": files})
    ]
    paths = ["", "/etc/a", "../a", "a/../b", "a/", "a//b", ".", "a\0", "\ud800", "a" * 256]
    bad = [{path: ""} for path in paths] + [{"a": "", "a/b": ""}, {"a": 1}, ["a"], 3]
    expect(cases + [(INVALID, {**row, "files": each}) for each in bad], *flags)


def test_a_row_sets_its_own_limits(expect):
    row = {"code": "x = bytearray(100 << 20)", "test": "assert x"}
    bad = [{"disk": 1}, {"disk_mib": -1}, {"timeout": 0}, {"memory_mib": "1"}, {"image": ""}, [1]]
    rows = expect(
        [
            *((INVALID, {**row, "mayfly": asked}) for asked in bad),
            ("memory_limit", {**row, "mayfly": {"memory_mib": 64, "image": None, "disk_mib": None}}),
            ("timeout", {"code": "while True: pass", "test": "assert x", "mayfly": {"timeout": 0.05}}),
        ]
    )
    assert "disk_mib" in rows[0]["failure"]["message"]
    assert rows[-1]["cpu_ms"] < 3000


def test_check_finds_each_formats_reference(command, save):
    fenced = f"```python\n{ADD}\n```"
    contest = {"public_tests": {"input": ["1 2"], "output": ["3"]}}
    problems = [
        {**LEETCODE, "completion": METHOD, "response": "wrong"},
        {"test_code": PYTEST, "solution": FUNCTION},
        {"test_code": PYTEST, "response": FUNCTION, "chosen_trial": "first"},
        {"input_output": {"inputs": ["1 2"], "outputs": ["3"]}, "solutions": json.dumps(["print 3", ADD])},
        {**contest, "solutions": {"language": [2] * 5 + [3], "solution": ["int main;"] * 5 + [ADD]}},
        {**contest, "solutions": [{"language": "PYTHON3", "solution": ADD}]},
        {"verification_info": {"test_cases": STDIN}, "gold_standard_solution": fenced},
        {"reward_model": {"ground_truth": STDIN}, "extra_info": {"reference": ADD}},
        {"ground_truth": {"test_list": ["assert add(1, 2) == 3"], "code": FUNCTION}},
        {**fusion("f", CHECK, "def add(a, b):", entry_point="add"), "canonical_solution": "    return a + b"},
    ]
    done = subprocess.run([command, "check", save(problems), "-o", "-"], capture_output=True, text=True)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["finding"], row["reference"]["verdict"]) for row in rows] == [("ok", PASS)] * len(problems)


def test_tests_that_expect_nothing_are_free(expect):
    tests = [{"input": "", "output": text} for text in ("", " \n", "1")]
    rows = expect(
        [
            (PASS, {"code": "", "tests": tests[:2]}),
            ("syntax_error", {"code": "(", "tests": tests}),
            (PASS, {"code": "print(1)", "tests": tests[2:]}),
        ]
    )
    assert [row.get("tests_free") for row in rows] == [2, 2, None]


def test_tests_whose_checker_accepts_no_output_are_free(expect):
    checker = "def check(given, expected, actual): return given == 'any' or int(actual) == int(expected)"
    row = {"tests": [{"input": text, "output": "1"} for text in ("", "any", "", "any")], "checker": checker}
    cases = [(PASS, "print(1)"), (WRONG, ""), ("syntax_error", "(")]
    alone = expect([(verdict, {**row, "code": code}) for verdict, code in cases])
    shared = expect([(verdict, {"id": 0, "code": code}) for verdict, code in cases], problems=[row])
    assert [each["tests_free"] for each in alone + shared] == [2] * 6


@BOTH_MODES
def test_a_byte_order_mark_before_a_problems_code_changes_nothing(expect, flags):
    mark, assertion = "\ufeff", "\ufeffassert add(1, 2) == 3"
    prompt = mark + "import math\ndef add(a, b):\n"
    plus = {"prompt": prompt, "canonical_solution": mark + "    return a + b", "entry_point": "add"}
    problems = [
        {"test": assertion},
        {"test": mark + PYTEST},
        {"tests": [mark + "import math", assertion, assertion]},
        {
            "test_list": [assertion] * 2,
            "test_imports": [mark + "import math"],
            "test_setup_code": mark + "x = 1",
        },
        {"assert_case": [assertion]},
        {"ground_truth": mark + json.dumps({"functional": assertion})},
        {"prompt": prompt, "entry_point": "add", "test": mark + CHECK.replace("3", "math.sqrt(9)")},
        {**plus, "base_input": [[1, 2]], "plus_input": []},
        fusion(0, {"code": mark + "#<INSERT>\nassert add(1, 2) == 3"}),
    ]
    cases = [case for problem in problems for case in right_and_wrong(FUNCTION, problem)]
    checker = mark + "def check(given, expected, actual): return expected == actual"
    expect(cases + right_and_wrong(ADD, {"tests": STDIN, "checker": checker}), *flags)
