"""`mayfly check`: what it finds in a problem, and how it runs over a file."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

INCREMENT = "def inc(x): return x + 1"
GOOD = {"solution": INCREMENT, "test": "assert inc(1) == 2"}
ECHO = [{"input": "1", "output": "1"}, {"input": "2", "output": "2"}]
HUMANEVAL = {
    "prompt": 'def inc(x):\n    """Adds one."""\n',
    "entry_point": "inc",
    "canonical_solution": "    return x + 1\n",
    "test": "def check(candidate):\n    assert candidate(1) == 2\n",
}


@dataclass
class Checked:
    status: int
    rows: list
    summary: dict

    @property
    def findings(self):
        return [row["finding"] for row in self.rows]


@pytest.fixture
def check(command, save):
    def check_rows(problems, *flags):
        arguments = [command, "check", save(problems), "-o", "-", "--json", *map(str, flags)]
        done = subprocess.run(arguments, capture_output=True, text=True)
        *rows, summary = map(json.loads, done.stdout.splitlines())
        return Checked(done.returncode, rows, summary)

    return check_rows


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_sound_problems_are_ok(check, flags):
    problems = [
        GOOD,
        HUMANEVAL,
        {"code": INCREMENT, "test_list": ["assert inc(1) == 2", "assert inc(2) == 3"]},
        {"solution": INCREMENT, "test": "from solution import inc\ndef test_one(): assert inc(1) == 2"},
        {"solution": INCREMENT, "fn_name": "inc", "tests": [{"input": [1], "output": 2}]},
        {"solution": "print(input())", "tests": ECHO},
        HUMANEVAL | {"base_input": [[1]], "plus_input": [[2]], "atol": 0},
    ]
    checked = check(problems, *flags)
    assert (checked.status, checked.findings) == (0, ["ok"] * len(problems))
    for line, row in enumerate(checked.rows, 1):
        assert row.keys() == {"task_id", "line", "finding", "reference", "empty", "stub"}
        assert (row["task_id"], row["line"]) == (str(line - 1), line)
        assert [row[key]["reward"] for key in ("reference", "empty", "stub")] == [1, 0, 0]
        assert row["stub"]["verdict"] == "wrong_answer"  # it lacks no name, and so reaches the assertion
    assert checked.summary["findings"] == {"ok": len(problems), "unwinnable": 0, "free": 0, "unreadable": 0}
    assert checked.summary["without_reference"] == checked.summary["partly_free"] == 0


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_what_a_stub_wins_is_free(check, flags):
    method = "class Solution:\n    def f(self): return 0"
    problems = [
        {"test": "assert not f(1)"},
        {"test": "def run(f): assert not f(1)\nrun(f)"},
        {"test": "from solution import f as g\ndef test_it(): assert not g()"},
        {"test": "import solution as s\ndef test_it(): assert not s.f()"},
        {"test": "from solution import *\ndef test_it(): assert not f()"},
        {"test": "s = Stack(3)\ns.push(1)\nassert not s.is_full()"},
        {"test": "assert not stack().is_full()", "solution": "class stack:\n    def is_full(self): return 0"},
        {"test_list": ["assert not f(1)", "assert\tg(2) != 1"]},
        {"fn_name": "f", "tests": [{"input": [], "output": None}]},
        HUMANEVAL | {"test": "def check(candidate):\n    assert candidate(1) != 1"},
        {
            "prompt": "import math\n",
            "entry_point": "Solution().f",
            "completion": method,
            "test": "def check(candidate):\n    assert not candidate()",
        },
    ]
    checked = check(problems, *flags)
    assert [(row["finding"], row.get("cause")) for row in checked.rows] == [("free", "a stub passes")] * len(
        problems
    )
    assert checked.status == 1


def test_what_an_empty_answer_wins_is_free_whatever_the_reference_does(check):
    problems = [
        {"solution": "1 / 0", "test": "pass"},
        {"solution": INCREMENT, "test": "try: assert inc(1) == 2\nexcept Exception: print('failed')"},
        {"solution": "print()", "tests": [{"input": "1", "output": "\n"}]},
        {"tests": ECHO, "checker": "def check(input, expected, actual): return actual in expected"},
    ]
    assert [row["cause"] for row in check(problems).rows] == ["an empty answer passes"] * len(problems)


def test_a_stub_keeps_the_problems_helpers_and_the_builtins(check):
    helped = HUMANEVAL | {
        "prompt": "def twice(x): return 2 * x\n" + HUMANEVAL["prompt"],
        "test": "def check(candidate):\n    assert candidate(1) == twice(1)",
    }
    rows = check([helped, GOOD | {"test": "assert inc(1) == abs(-2)"}]).rows
    assert [row["finding"] for row in rows] == ["ok", "ok"]


def test_a_stub_imports_what_the_test_leaves_to_the_answer(check):
    problems = [
        {"test": "assert math.pi and not f()"},
        {
            "test": "assert pi and not f()",
            "solution": "from math import pi\nimport absent\ndef f(): return 0",
        },
        {"test_list": ["assert sys.path and not f()"], "code": "import sys\ndef f(): return 0"},
    ]
    assert [row["stub"]["passed"] for row in check(problems).rows] == [True] * 3


def test_a_stub_for_a_test_that_runs_the_answers_text(check):
    test = "def test_execution(code):\n    names = {{}}\n    exec({!r} + code, names)\n    assert not {}"
    problems = [
        {"code_context": test.format("", "names['result']"), "reference_code": "result = 0"},
        {"code_context": test.format("def f():\n", "names['f']()"), "reference_code": "    return 0"},
    ]
    assert [row["cause"] for row in check(problems, "--image", "python").rows] == ["a stub passes"] * 2


def test_a_reference_that_fails_is_unwinnable(check):
    problems = [
        GOOD | {"test": "assert inc(1) == 3, 'not three'"},
        GOOD | {"solution": "import absent"},
        GOOD | {"solution": "while True: pass"},
        {"solution": "print input()", "tests": ECHO},
    ]
    checked = check(problems, "--timeout", 0.3)
    assert (checked.status, checked.findings) == (1, ["unwinnable"] * 4)
    for row, words in zip(checked.rows, ["not three", "absent", "timeout", "syntax_error"], strict=True):
        assert words in row["cause"] and row["reference"]["reward"] == 0


def test_any_of_several_references_may_pass(check):
    tests = json.dumps({"inputs": ["1"], "outputs": ["1"]})
    lists = [["print input()", "print(2)", "print(input())"], ["print input()", "print(2)"]]
    rows = check([{"input_output": tests, "solutions": json.dumps(each)} for each in lists]).rows
    assert [row["reference"]["verdict"] for row in rows] == ["passed", "syntax_error"]
    assert rows[1]["cause"].startswith("2 references fail")


def test_strict_finds_what_cannot_be_won_strictly(check):
    looks_inside = {
        "solution": "import os\ndef f(): return os.getpid()\nopen('made', 'w')",
        "test": "f(); open('made')",
    }
    assert check([looks_inside | {"test": "assert f(); open('made')"}]).findings == ["ok"]
    ds1000 = {"code_context": "def test_execution(code): pass", "reference_code": "result = 1"}
    rows = check([looks_inside, ds1000, GOOD | {"solution": "inc = abs"}], "--strict").rows
    assert [row["finding"] for row in rows] == ["unwinnable"] * 3
    assert ["strict" in row["cause"] for row in rows] == [True, True, False]


def test_a_broken_row_is_unreadable_and_the_run_goes_on(check):
    rows = [
        GOOD | {"task_id": 7},
        GOOD | {"task_id": "7"},
        {"task_id": "no tests"},
        GOOD | {"test": "assert ("},
        {"tests": []},
        {"tests": ECHO, "checker": "1 / 0"},
        GOOD | {"mayfly": {"image": "absent"}},
    ]
    text = "".join(json.dumps(row) + "\n" for row in rows) + '{"test": oops}\n' + json.dumps(GOOD)
    checked = check(text.encode(), "-j", 3)
    assert (checked.status, checked.findings) == (1, ["ok", *["unreadable"] * 7, "ok"])
    causes = ["same task", "test", "broken", "no tests", "ZeroDivisionError", "absent", "JSON"]
    assert [
        cause for cause, row in zip(causes, checked.rows[1:], strict=False) if cause not in row["cause"]
    ] == []
    assert [row["task_id"] for row in checked.rows[:3]] == [7, "7", "no tests"]


def test_a_problem_with_no_reference_is_counted_apart(check):
    checked = check([{"test": GOOD["test"]}, GOOD])
    row = checked.rows[0]
    assert (row["finding"], row["reference"], checked.status) == ("ok", None, 0)
    assert "no reference" in row["cause"] and checked.summary["without_reference"] == 1


def test_partial_credit_is_a_warning(check):
    problems = [
        {"code": "def f(x): return x", "test_list": ["assert f(1)", "assert not f(0)"]},
        {"solution": "print(input())", "tests": [*ECHO, {"input": "\n", "output": ""}]},
    ]
    checked = check(problems)
    assert checked.findings == ["ok", "ok"] and checked.summary["partly_free"] == 2
    assert [(row["tests_free"], len(row["warnings"])) for row in checked.rows] == [(1, 1), (1, 1)]
    assert [row["stub"]["reward"] for row in checked.rows] == [1 / 2, 1 / 3]
    assert check(problems, "--reward", "binary").rows[0]["stub"]["reward"] == 0


def test_code_field_names_the_reference(check):
    values = [INCREMENT, "def inc(x): return x", ["", INCREMENT], None, []]
    checked = check([*(GOOD | {"gold": value} for value in values), GOOD], "--code-field", "gold")
    assert checked.findings == ["ok", "unwinnable", "ok", "ok", "ok", "unreadable"]
    assert checked.summary["without_reference"] == 2 and "gold" in checked.rows[-1]["cause"]
    chat = GOOD | {"solution": "1 / 0", "best": {"text": f"Here:\n```python\n{INCREMENT}\n```"}}
    assert check([chat], "--code-field", "best.text", "--extract").rows[0]["reference"]["passed"]


def test_the_flags_of_grade_apply(check):
    near = {"solution": "print(0.3334)", "tests": [{"input": "", "output": "0.3333"}]}
    assert check([near]).findings == ["unwinnable"]
    assert check([near], "--tolerance", "1e-3").findings == ["ok"]


def test_every_flag_of_grade_is_taken_or_refused_by_name(command):
    def flags_of(name):
        text = subprocess.run([command, name, "--help"], capture_output=True, text=True, check=True).stdout
        return set(re.findall(r"^  (-[-\w]+)", text, re.MULTILINE))

    refused = flags_of("grade") - flags_of("check")
    assert refused == {"--problems", "-k", "--report"}
    for flag in refused:
        done = subprocess.run([command, "check", "-", flag, "1"], input="", capture_output=True, text=True)
        assert done.returncode == 2 and flag in done.stderr


@pytest.mark.parametrize("flags", [["--tolerance", "-1"], ["--tolerance", "nan"], ["--code-field", ""], []])
def test_wrong_usage_and_an_empty_file(command, flags):
    done = subprocess.run([command, "check", "-", *flags], input="", capture_output=True, text=True)
    assert done.returncode == 2 and (flags[0] if flags else "no problems") in done.stderr


def test_the_table_and_resume(command, save):
    problems = save([GOOD, {"task_id": "a\x1b[2Jb", "test": "pass"}, {"test": "assert f()"}] + [{}] * 11)
    findings = Path(f"{problems}_findings.jsonl")

    def run(*words):
        return subprocess.run([command, *words], capture_output=True, text=True)

    table = run("check", problems).stdout
    assert re.search(r"^unreadable +11 ", table, re.MULTILINE) and "no reference" in table
    assert "line 2, task a [2Jb: free: an empty answer passes" in table and "and 2 more" in table

    first, second, *_ = findings.read_text().splitlines(True)
    kept = first.replace('"ok"', '"unwinnable"')
    findings.write_text(kept + second[:20])
    done = run("check", problems, "--resume", "--json")
    assert json.loads(done.stdout)["findings"] == {"ok": 1, "unwinnable": 1, "free": 1, "unreadable": 11}
    whole = findings.read_text()
    assert whole.startswith(kept) and whole.count("\n") == 14
    assert run("check", problems, "--resume", "--strict").returncode == 2
    assert run("grade", problems, "--resume", "-o", findings).returncode == 2
    assert findings.read_text() == whole


def test_a_resumed_run_still_finds_a_task_given_twice(command, save, tmp_path):
    findings = tmp_path / "findings"
    arguments = [command, "check", save([GOOD | {"task_id": 1}] * 2), "-o", findings, "--resume", "--json"]
    subprocess.run(arguments, capture_output=True)
    findings.write_text(findings.read_text().splitlines(True)[0])
    assert json.loads(subprocess.run(arguments, capture_output=True).stdout)["findings"]["unreadable"] == 1


def test_humaneval_is_sound(check, datasets):
    checked = check(datasets / "humaneval/HumanEval.jsonl.gz", "--strict")
    assert (checked.summary["findings"]["ok"], checked.summary["without_reference"]) == (164, 0)
