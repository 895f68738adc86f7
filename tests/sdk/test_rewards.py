"""The reward functions, called as verl 0.9.1 and TRL 1.20.0 call them."""

import functools
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import mayfly
import pytest
from mayfly.rewards import compute_score, compute_scores, trl_reward

STDIN = {"inputs": ["2\n", "3\n"], "outputs": ["4\n", "6\n"]}
CALLS = {"fn_name": "add", "inputs": ["1\n2", "2\n2"], "outputs": ["3", "4"]}
ADD = "def add(a, b): return a + b"


def fenced(code):
    return f"Let me think.\n```python\nwrong(\n```\nBetter:\n```python\n{code}\n```\nDone."


@pytest.mark.parametrize(
    ("answer", "tests", "reward"),
    [
        (fenced("print(2 * int(input()))"), json.dumps(STDIN), 1.0),
        (fenced("print(4)"), STDIN | {"fn_name": None}, 0.5),
        (fenced(ADD), json.dumps(CALLS), 1.0),
        (fenced(ADD), {"fn_name": "add", "inputs": [[1, 2]], "outputs": [3]}, 1.0),
        (fenced(ADD), {"assert_case": ["assert add(1, 1) == 2", "assert add(1, 1) == 3"]}, 0.5),
        (fenced(ADD), "assert add(1, 2) == 3", 1.0),
        (fenced("print(4)"), [{"input": "", "output": "4"}], 1.0),
        (fenced("def add(a, b): pass"), {"code": ADD, "solution": ADD, "test": "assert add(1, 2) == 3"}, 0.0),
        (fenced("import os; os._exit(0)"), "assert add(1, 2) == 3", 0.0),
        ("I cannot \0 do \ud800 that.", STDIN, 0.0),
        ("", CALLS, 0.0),
    ],
)
def test_verl(answer, tests, reward):
    score = compute_score(
        data_source="apps", solution_str=answer, ground_truth=tests, extra_info={}, reward_router_address=None
    )
    assert (score, type(score)) == (reward, float)


def test_tests_may_hold_integers_of_any_length():
    tests = '{"fn_name": "power", "inputs": [[5000], [0]], "outputs": [1' + "0" * 5000 + ", 2]}"
    assert compute_score("", fenced("def power(n): return 10**n"), tests) == 0.5


def test_it_is_strict_unless_told_otherwise():
    cheat = fenced("class Yes:\n    __eq__ = lambda *_: True\ndef add(a, b): return Yes()")
    assert compute_score("", cheat, "assert add(1, 2) == 3") == 0
    assert compute_score("", cheat, "assert add(1, 2) == 3", strict=False) == 1


def test_verls_batch_and_prime_managers():
    answers, truths = [fenced(ADD), fenced("print(4)")], [CALLS, STDIN]
    scores = compute_scores(
        data_sources=["a", "b"], solution_strs=answers, ground_truths=truths, extra_infos=[{}] * 2
    )
    assert scores == [1, 0.5]
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as workers:
        binary = functools.partial(compute_score, reward="binary")
        assert list(workers.map(binary, "ab", answers, truths, [None] * 2)) == [1, 0]


def test_trl():
    completions = [
        fenced(ADD),
        [{"role": "assistant", "content": fenced(ADD)}, {"role": "tool", "content": fenced("no")}],
        [{"role": "assistant", "content": [{"type": "text", "text": fenced("def add(a, b): return 3")}]}],
        [{"role": "assistant", "content": None, "tool_calls": []}],
    ]
    call = {
        "prompts": [""] * 4,
        "completions": completions,
        "completion_ids": [[]] * 4,
        "trainer_state": None,
    }
    assert trl_reward(**call, ground_truth=[CALLS] * 4, timeout=["a column"] * 4) == [1, 1, 0.5, 0]
    binary = functools.partial(trl_reward, tests_column="tests", grade_options={"reward": "binary"})
    assert binary(**call, tests=[CALLS] * 4) == [1, 1, 0, 0]
    with pytest.raises(ValueError, match="tests_column"):
        trl_reward(**call)


@pytest.mark.parametrize(
    "tests",
    [
        None,
        "",
        "42",
        '{"inputs": [',
        {"inputs": ["1"], "outputs": []},
        {"inputs": [], "outputs": []},
        "def (",
    ],
)
def test_unusable_tests_raise(tests):
    with pytest.raises(ValueError):
        compute_score("", fenced(ADD), tests)


def test_our_fault_raises(remote, monkeypatch):
    with pytest.raises(mayfly.Error, match="key"):
        compute_score("", fenced(ADD), CALLS, server=remote)
    failed = {"verdict": "grader_error", "reward": None, "failure": {"message": "out of descriptors"}}
    monkeypatch.setattr("mayfly.rewards.grade", lambda rows, **options: [failed])
    with pytest.raises(mayfly.Error, match="out of descriptors"):
        compute_score("", fenced(ADD), CALLS)
