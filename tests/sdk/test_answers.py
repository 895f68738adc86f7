"""mayfly.grade_answers and mayfly.check, which take problems apart from answers."""

import asyncio
import datetime
import json
import subprocess

import mayfly
import mayfly.aio
import pytest

DOUBLE = {"task_id": "double", "tests": [{"input": "2", "output": "4"}, {"input": "3", "output": "6"}]}
ANSWERS = ["print(2 * int(input()))", "print(4)", "def ("]


def in_asyncio(*arguments, **options):
    return asyncio.run(mayfly.aio.grade_answers(*arguments, **options))


@pytest.mark.parametrize("call", [mayfly.grade_answers, in_asyncio])
@pytest.mark.parametrize("problem", [DOUBLE, json.dumps(DOUBLE), DOUBLE["tests"]])
def test_each_answer_gets_a_result_in_order(call, problem):
    results = call(problem, iter(ANSWERS * 5))
    expected = [("passed", 1), ("wrong_answer", 0.5), ("syntax_error", 0)]
    assert [(result["verdict"], result["reward"]) for result in results] == expected * 5
    assert not {"tests", "ground_truth", "code"} & results[0].keys()
    assert call(problem, []) == []


def test_the_problems_own_code_is_never_graded():
    problem = DOUBLE | dict.fromkeys(["code", "solution", "completion"], ANSWERS[0])
    assert mayfly.grade_answers(problem, ["pass"])[0]["reward"] == 0


def test_results_are_those_of_rows_however_they_are_sent(monkeypatch):
    answers = ["import random; print(random.random())"] * 7
    expected = [row["failure"] for row in mayfly.grade([DOUBLE | {"code": code} for code in answers], seed=5)]
    assert len({failure["actual"] for failure in expected}) == len(answers)
    assert [row["failure"] for row in mayfly.grade_answers(DOUBLE, answers, seed=5)] == expected
    monkeypatch.setattr("mayfly._calls._BATCH_BYTES", 100)
    assert [row["failure"] for row in mayfly.grade_answers(DOUBLE, answers, seed=5)] == expected


def test_an_unreadable_problem_makes_each_answer_invalid():
    results = mayfly.grade_answers({"inputs": ["1"], "outputs": []}, ANSWERS)
    assert [(result["verdict"], result["reward"]) for result in results] == [("invalid", None)] * 3


def test_other_columns_do_not_matter():
    problem = DOUBLE | {"date": datetime.datetime(2024, 5, 1), "fn_name": float("nan"), "blob": b"\xff"}
    assert mayfly.grade_answers(problem, ANSWERS[:1])[0]["passed"]


def test_tolerance_and_code_field():
    third = {"tests": [{"input": "", "output": "0.333"}]}
    assert not mayfly.grade_answers(third, ["print(1 / 3)"])[0]["passed"]
    assert mayfly.grade_answers(third, ["print(1 / 3)"], tolerance=0.01)[0]["passed"]
    row = third | {"code": "print(0)", "model": {"said": "print(1 / 3)"}}
    assert mayfly.grade([row], code_field="model.said", tolerance=0.01)[0]["passed"]


def test_bad_arguments_name_the_cause():
    with pytest.raises(TypeError, match="list of strings"):
        mayfly.grade_answers(DOUBLE, "print(4)")
    with pytest.raises(TypeError, match="not NoneType"):
        mayfly.grade_answers(DOUBLE, [None])
    with pytest.raises(TypeError, match="time_limit"):
        mayfly.grade_answers(DOUBLE, ANSWERS, time_limit=1)
    with pytest.raises(ValueError, match="tolerance"):
        mayfly.grade_answers(DOUBLE, ANSWERS, tolerance=-1)
    with pytest.raises(TypeError, match="list of problems"):
        mayfly.check(DOUBLE)
    with pytest.raises(TypeError, match="time_limit"):
        mayfly.check([DOUBLE], time_limit=1)


@pytest.mark.parametrize("rows_in_a_request", [2, 4096])
def test_check_finds_what_the_command_does(command, monkeypatch, rows_in_a_request):
    def outline(row):
        trials = {name: row[name] and row[name]["verdict"] for name in ("reference", "empty", "stub")}
        return row | trials

    monkeypatch.setattr("mayfly._calls._BATCH_ROWS", rows_in_a_request)
    unnamed = [{"tests": DOUBLE["tests"], "solution": code} for code in ANSWERS]
    problems = [DOUBLE, *unnamed, {"test": "pass"}, {}, DOUBLE]
    text = "\n".join(map(json.dumps, problems)).encode()
    lines = subprocess.run([command, "check", "-"], input=text, capture_output=True).stdout.splitlines()
    expected = [outline(json.loads(line)) for line in lines]
    assert {row["finding"] for row in expected} == {"ok", "unwinnable", "free", "unreadable"}
    assert [outline(row) for row in mayfly.check(iter(problems))] == expected


def test_check_takes_bare_tests_and_a_named_reference():
    assert [row["finding"] for row in asyncio.run(mayfly.aio.check(["1/2", "assert f()"]))] == ["free", "ok"]
    problems = [{"tests": DOUBLE["tests"], "best": code} for code in (*ANSWERS[:2], float("nan"))]
    found = mayfly.check(problems, code_field="best")
    assert [row["finding"] for row in found] == ["ok", "unwinnable", "ok"]
