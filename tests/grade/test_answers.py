"""Where a row keeps the model's answer, and that the data set's reference beside it is not graded."""

import json
import subprocess
from pathlib import Path

import pytest

PASS, WRONG, INVALID = "passed", "wrong_answer", "invalid"

RIGHT, DRAFT = "def triple(n):\n    return 3 * n\n", "def triple(n):\n    return n + 3\n"
CHECK = "def check(candidate):\n    assert candidate(4) == 12\n"
PROBLEMS = [
    {"task_id": task, "prompt": "def triple(n):\n", "entry_point": "triple", "test": CHECK} for task in "ba"
]
OWN = {"test": "assert triple(4) == 12"}
METHOD = "class Solution:\n    def triple(self, n):\n        return 3 * n\n"

# Rows of data sets, each with its reference.
DATA_SETS = {
    "mbpp": {"task_id": 1, "code": RIGHT, "test_list": ["assert triple(4) == 12"]},
    "apps": {
        "problem_id": 1,
        "solutions": json.dumps([RIGHT]),
        "input_output": {"fn_name": "triple", "inputs": [[4]], "outputs": [12]},
    },
    "kodcode": {"question_id": 1, "solution": RIGHT, "test_code": "assert triple(4) == 12"},
    "leetcode": {
        "task_id": 1,
        "prompt": "from typing import *\n",
        "completion": METHOD,
        "entry_point": "Solution().triple",
        "test": CHECK,
        "input_output": [{"input": "n = 4", "output": "12"}],
    },
}


def fenced(code):
    return f"Here:\n```python\n{code}```\nDone."


def said(content):
    return {"role": "assistant", "content": content}


def batch_row(task, *contents):
    body = {"choices": [{"index": 0, "message": said(content)} for content in contents]}
    return {"id": "b", "custom_id": task, "error": None, "response": {"status_code": 200, "body": body}}


ASKED = {"role": "user", "content": fenced(RIGHT)}
SHAPES = {
    "generation": lambda text: {"generation": text},
    "response": lambda text: {"response": text},
    "responses": lambda text: {"responses": [text]},
    "output": lambda text: {"output": text},
    "raw": lambda text: {"model_output": text},
    "messages": lambda text: {"messages": [ASKED, said(RIGHT), ASKED, said(text)]},
    "sharegpt": lambda text: {
        "conversations": [{"from": "human", "value": ""}, {"from": "gpt", "value": text}]
    },
    "parts": lambda text: {
        "messages": [
            said([{"type": "text", "text": text[:9]}, {"type": "reasoning", "text": "?"}, {"text": text[9:]}])
        ]
    },
    "lm-eval": lambda text: {"resps": [["?"]], "filtered_resps": [[text]]},
    "choices": lambda text: {"response": {"choices": [{"text": text}]}},
    "vllm": lambda text: {"outputs": [{"index": 0, "text": text, "finish_reason": "stop"}]},
    "vllm's request": lambda text: {"response": {"prompt": "?", "outputs": [{"text": text}]}},
    "ollama": lambda text: {"message": said(text)},
    "pred": lambda text: {"pred": text},
    "predictions": lambda text: {"predictions": [text]},
    "text": lambda text: {"text": text},
    "responses api": lambda text: {
        "response": {"output": [{"type": "reasoning"}, said([{"type": "output_text", "text": text}])]}
    },
}


@pytest.fixture
def regraded(grade):
    """Grades rows and then their results, which must come out the same."""

    def grade_twice(rows, *flags, **options):
        graded = grade(rows, *flags, **options)
        again = grade(graded.rows, *flags, **options)
        steady = [
            [row | {"cpu_ms": 0, "line": 0, "warnings": 0} for row in each.rows] for each in (graded, again)
        ]
        for first, second in zip(*steady, strict=True):
            assert first == second
        return graded

    return grade_twice


def test_shapes_of_an_answer(regraded):
    fields = [shape(fenced(code)) for shape in SHAPES.values() for code in (RIGHT, DRAFT)]
    for row, problems in (({"task_id": "a"}, PROBLEMS), (OWN, None)):
        graded = regraded([row | each for each in fields], "--extract", problems=problems)
        assert graded.verdicts == [PASS, WRONG] * len(SHAPES)
        assert not any("warnings" in row for row in graded.rows)


@pytest.mark.parametrize("with_problems", [False, True])
@pytest.mark.parametrize("name", DATA_SETS)
def test_the_reference_beside_an_answer_is_not_graded(regraded, name, with_problems):
    problem = DATA_SETS[name]
    wrong = METHOD.replace("*", "+") if name == "leetcode" else DRAFT
    right = wrong.replace("+", "*") + "# its own\n"
    keys = [key for key in ("code", "completion", "solution") if key not in problem]
    shapes = [*SHAPES.values(), *(lambda text, key=key: {key: text} for key in keys)]
    rows = [problem | shape(code) for shape in shapes for code in (wrong, right)] + [problem]
    graded = regraded(rows, problems=[problem] if with_problems else None)
    assert graded.verdicts == [WRONG, PASS] * len(shapes) + [PASS]


def test_a_copy_of_the_problems_reference_is_known_without_its_tests(expect):
    row = {"task_id": 1, "solution": RIGHT}
    cases = [(WRONG, row | {"completion": DRAFT}), (WRONG, row | {"response": DRAFT}), (PASS, row)]
    expect(cases, problems=[row | OWN])


def test_code_that_is_not_from_the_reply_gives_way_with_a_warning(regraded):
    rows = [
        OWN | {"code": RIGHT, "generation": fenced(DRAFT)},
        OWN | {"solution": RIGHT, "messages": [said(DRAFT)]},
        OWN | {"code": RIGHT, "completion": DRAFT},
        OWN | {"code": RIGHT, "output": DRAFT},
        DATA_SETS["apps"] | {"solutions": "", "generation": DRAFT},
        DATA_SETS["apps"] | {"solutions": "[]", "generation": DRAFT + "x = []"},
        DATA_SETS["kodcode"] | {"solution": "", "generation": DRAFT},
        OWN | {"code": RIGHT, "response": f"{fenced(RIGHT)}</think>{DRAFT}"},
        OWN | {"code": RIGHT, "response": RIGHT.rstrip() + " + 1"},
        OWN | {"code": RIGHT, "responses": [RIGHT, DRAFT]},
    ]
    graded = regraded(rows)
    assert graded.verdicts == [WRONG] * 9 + [PASS, WRONG]
    assert all("--code-field" in row["warnings"][0] for row in graded.rows)
    assert graded.rows[0]["warnings"][0].startswith('graded "generation" and not "code"')


def test_code_that_was_extracted_from_the_reply_is_graded(regraded):
    reply = fenced(DRAFT) + fenced(RIGHT) + fenced("triple(4)")
    rows = [
        OWN | {"code": RIGHT, "response": reply},
        OWN | {"code": RIGHT, "response": reply, "messages": [said(reply)]},
        OWN | {"code": RIGHT, "outputs": [{"text": fenced(RIGHT)}], "response": 200},
        OWN | {"solution": [RIGHT, RIGHT], "responses": [reply, reply]},
        OWN | {"prompt": "def triple(n):\n", "code": RIGHT, "completion": "    return 3 * n"},
        DATA_SETS["mbpp"] | {"raw_response": reply},
    ]
    graded = regraded(rows)
    assert graded.verdicts == [PASS] * 7 and not any("warnings" in row for row in graded.rows)
    rows = [{"task_id": "a", key: "    return 3 * n", "response": "?"} for key in ("completion", "solution")]
    graded = regraded(rows, problems=PROBLEMS)
    assert graded.verdicts == [PASS, PASS] and all('not "response"' in r["warnings"][0] for r in graded.rows)


@pytest.mark.parametrize("with_problems", [False, True])
@pytest.mark.parametrize("name", ["mbpp", "kodcode", "leetcode", "own"])
def test_a_reply_that_quotes_the_reference_is_graded_by_its_own_answer(regraded, name, with_problems):
    problem = DATA_SETS.get(name, OWN | {"task_id": 1, "code": RIGHT})
    right = METHOD if name == "leetcode" else RIGHT
    wrong = right.replace("*", "+")
    replies = [
        fenced(right) + fenced(wrong),
        f"Given:\n{right}\n{fenced(wrong)}",
        f"{right}\n{wrong}",
        f"{fenced(wrong)}<|im_end|>{fenced(right)}",
    ]
    rows = [problem | {"generation": reply} for reply in replies]
    graded = regraded(rows, problems=[problem] if with_problems else None)
    assert graded.verdicts == [WRONG] * len(rows)


@pytest.mark.parametrize("with_problems", [False, True])
@pytest.mark.parametrize("name", DATA_SETS)
def test_a_reference_is_not_graded_in_silence_beside_an_unknown_field(grade, name, with_problems):
    problem = DATA_SETS[name]
    strays = [{"mine": DRAFT}, {"mine": "I give up."}, {"mine": {"tries": [DRAFT]}}, {"result": DRAFT}]
    quiet = [{}, {"model": "m-7b", "seed": 1, "question": "Triple it.", "at": "2024-02-29 12:00:00"}]
    rows = [problem | fields for fields in strays + quiet]
    graded = grade(rows, problems=[problem] if with_problems else None)
    assert graded.verdicts == [PASS] * len(rows)
    for fields, row in zip(strays, graded.rows, strict=False):
        assert f'not "{next(iter(fields))}"; --code-field' in row["warnings"][0]
    assert not any("warnings" in row for row in graded.rows[len(strays) :])


def test_beside_code_that_may_be_the_answer_only_more_code_is_warned_of(expect):
    fields = [{"mine": fenced(DRAFT)}, {"messages": [ASKED]}, {"note": "Write def f(n): to return n."}]
    rows = expect([(PASS, OWN | {"code": RIGHT} | each) for each in fields])
    assert ["warnings" in row for row in rows] == [True, True, False]


def test_text_may_be_the_statement(expect):
    statement = {"text": "Write a function to return 3n:\n```python\ndef triple(n):\n```"}
    mbpp = DATA_SETS["mbpp"] | statement
    rows = expect([(PASS, mbpp), (PASS, mbpp | {"prompt": "?"}), (PASS, OWN | {"code": RIGHT} | statement)])
    assert ["warnings" in row for row in rows] == [False, True, True]
    expect(
        [("syntax_error", DATA_SETS["kodcode"] | {"text": "I give up."}), (INVALID, mbpp | {"code": None})]
    )
    sample = {"task_id": 1, "code": RIGHT}
    cases = [(PASS, sample | statement), ("syntax_error", sample | {"text": "I give up."})]
    assert "warnings" not in expect(cases, problems=[mbpp])[0]


def test_a_text_of_many_signatures_is_read_in_one_pass(expect):
    expect([("syntax_error", DATA_SETS["mbpp"] | {"text": "def f():\nx(\n" * 300_000})])


def test_the_expected_outputs_of_tests_are_no_reply(expect):
    row = {"inputs": ["4\n"], "outputs": ["print(12)\n"], "code": "print('print(12)')"}
    assert "warnings" not in expect([(PASS, row)])[0]


def test_leetcodes_own_response_does_not_hide_an_added_answer(expect):
    saved = DATA_SETS["leetcode"] | {"response": fenced(METHOD)}
    cases = [(INVALID, saved | {key: DRAFT}) for key in ("pred", "model_output", "text", "my_answer")]
    rows = expect([*cases, (PASS, saved | {"mine": DRAFT}), (PASS, saved)])
    assert 'not "mine"' in rows[-2]["warnings"][0] and "warnings" not in rows[-1]


def test_a_large_object_is_compared_with_the_problems_in_one_pass(expect):
    """Looking each key up in the other object would take many minutes."""
    keys = [f"{n:07}" for n in range(500_000)]
    problem = OWN | {"task_id": 1, "solution": dict.fromkeys(keys, 0)}
    row = {"task_id": 1, "solution": dict.fromkeys(reversed(keys), 0), "response": DRAFT}
    expect([(WRONG, row)], problems=[problem])


def test_a_field_that_may_be_an_answer_is_named(expect):
    rows = expect([(PASS, OWN | {"code": RIGHT, key: "12"}) for key in ("output", "judge_response")])
    assert ['not "output"' in row["warnings"][0] for row in rows] == [True, False]


def test_an_ambiguous_row_is_invalid_until_the_field_is_named(expect):
    cases = [
        (OWN | {"generation": RIGHT, "response": DRAFT}, "generation", "response"),
        (OWN | {"generation": RIGHT, "messages": [said(DRAFT)]}, "generation", "messages"),
        (OWN | {"code": RIGHT, "response": None}, "code", "response"),
        (DATA_SETS["kodcode"] | {"r1_solution": DRAFT}, "solution", "r1_solution"),
        (OWN | {"answer": DRAFT}, "answer", "answer"),
    ]
    for row, first, second in cases:
        message = expect([(INVALID, row)])[0]["failure"]["message"]
        assert all(part in message for part in (f'"{first}"', f'"{second}"', "--code-field"))
        expect([(WRONG if row[second] else "runtime_error", row)], "--code-field", second)


@pytest.mark.parametrize("chat", [[ASKED], [ASKED, {"role": "bot", "content": DRAFT}], [], None])
def test_a_chat_with_no_assistant_does_not_leave_the_reference_to_be_graded(expect, chat):
    rows = expect([(INVALID, problem | {"messages": chat}) for problem in DATA_SETS.values()])
    assert all('"messages": name its field with --code-field' in row["failure"]["message"] for row in rows)


def test_a_reply_without_text_earns_nothing(expect):
    replies = [{"response": None}, {"completion": None}, {"messages": [said(None)]}, {"messages": [said([])]}]
    rows = expect([("runtime_error", DATA_SETS["mbpp"] | reply) for reply in replies])
    assert [row["reward"] for row in rows] == [0] * 4 and "null" in rows[0]["warnings"][0]
    expect([("runtime_error", OWN | {"code": "", "response": None})])
    expect([(PASS, OWN | {"generation": None, "response": RIGHT}), (INVALID, OWN | {"messages": [ASKED]})])


@pytest.mark.parametrize(
    ("path", "fields", "verdicts"),
    [
        ("a.b", {"a.b": DRAFT, "a": {"b": RIGHT}}, [WRONG]),
        ("a.1.b", {"a": [{}, {"b": DRAFT}]}, [WRONG]),
        ("a[-1].b[0]", {"a": [0, {"b": [DRAFT, RIGHT]}]}, [WRONG]),
        ("a.b", {"a": {"n": 1.5, "b": [DRAFT, RIGHT]}}, [WRONG, PASS]),
        ("a.b", {"a": json.dumps({"b": [DRAFT, RIGHT]})}, [WRONG, PASS]),
        ("solutions", {"solutions": json.dumps([DRAFT, RIGHT])}, [WRONG, PASS]),
        ("chosen", {"chosen": [ASKED, said(DRAFT)]}, [WRONG]),
        ("a.2", {"a": [RIGHT]}, [INVALID]),
        ("a.-2", {"a": [RIGHT]}, [INVALID]),
        ("a.b", {"a": RIGHT}, [INVALID]),
        ("a", {"a": 7}, [INVALID]),
    ],
)
def test_code_field(regraded, path, fields, verdicts):
    graded = regraded([OWN | {"code": RIGHT} | fields], "--code-field", path)
    assert graded.verdicts == verdicts
    assert all(row["code"] == RIGHT for row in graded.rows)


def test_openai_batch_output(regraded):
    refused = {"status_code": 429, "body": {"error": {"message": "Slow down."}}}
    rows = [
        batch_row("a", RIGHT, DRAFT),
        batch_row("a", None),
        batch_row("a") | {"response": refused},
        batch_row("a") | {"response": None, "error": {"message": "Expired."}},
    ]
    graded = regraded(rows, problems=PROBLEMS)
    assert graded.verdicts == [PASS, WRONG, "runtime_error", INVALID, INVALID]
    assert [row["result"].split(": ")[-1] for row in graded.rows[3:]] == ["Slow down.", "Expired."]
    assert (graded.summary["tasks"], graded.summary["tasks_without_samples"]) == (1, 1)


def test_lm_eval_samples(regraded):
    rows = [{"doc_id": 0, "doc": PROBLEMS[1], "filtered_resps": [[RIGHT, DRAFT]]}]
    rows.append({"doc_id": 1, "doc": DATA_SETS["mbpp"], "filtered_resps": [DRAFT]})
    assert regraded(rows).verdicts == [PASS, WRONG, WRONG]
    rows[1]["doc"] = {}
    graded = regraded(rows, problems=PROBLEMS)
    assert (graded.verdicts, graded.summary["tasks"]) == ([PASS, WRONG, WRONG], 1)


@pytest.mark.parametrize("indent", [None, 2])
def test_bigcode_generations_go_by_place(regraded, grade, indent):
    data = json.dumps([[RIGHT, DRAFT], [DRAFT]], indent=indent).encode()
    graded = regraded(data, problems=PROBLEMS)
    assert [(row["task_id"], row["passed"]) for row in graded.rows] == [
        ("b", True),
        ("b", False),
        ("a", False),
    ]
    shard = grade(data, "--first-index", 1, problems=PROBLEMS)
    assert (shard.rows[0]["task_id"], shard.verdicts) == ("a", [PASS, WRONG, INVALID])
    assert "--problems" in grade(data).stderr


def evalplus_results(**tasks):
    samples = {task: [{"task_id": task, "solution": code} for code in codes] for task, codes in tasks.items()}
    return {"date": "", "hash": "0", "eval": samples, "pass_at_k": {"base": {}}}


@pytest.mark.parametrize("indent", [None, 2])
def test_evalplus_results(regraded, grade, indent):
    data = json.dumps(evalplus_results(a=[RIGHT, DRAFT], c=[], b=[DRAFT]), indent=indent).encode()
    assert regraded(data + b"\n" + data, problems=PROBLEMS).verdicts == [PASS, WRONG, WRONG] * 2
    assert grade(data[: data.rindex(b"]")], problems=PROBLEMS).verdicts == [INVALID]
    assert grade([{"eval": {"a": {"nfiles": 1}}}], problems=PROBLEMS).verdicts == [INVALID]
    assert grade([OWN | {"eval": {"a": []}, "code": RIGHT}]).verdicts == [PASS]


@pytest.mark.parametrize(
    "saved",
    [
        [[RIGHT, DRAFT], [DRAFT]],
        evalplus_results(b=[RIGHT, DRAFT], a=[DRAFT]),
        batch_row("a", RIGHT, DRAFT, DRAFT),
    ],
)
def test_a_run_resumes_inside_a_list(command, save, saved):
    samples = save(json.dumps(saved).encode())
    results = Path(f"{samples}_results.jsonl")
    arguments = [command, "grade", samples, "--problems", save(PROBLEMS), "--json"]
    whole = json.loads(subprocess.check_output(arguments))
    first = results.read_text().splitlines(True)[0]
    results.write_text(first)
    resumed = json.loads(subprocess.check_output([*arguments, "--resume"]))
    assert resumed | {"seconds": 0} == whole | {"seconds": 0}
    lines = results.read_text().splitlines(True)
    assert (lines[0], [json.loads(line)["verdict"] for line in lines]) == (first, [PASS, WRONG, WRONG])
