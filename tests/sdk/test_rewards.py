"""The reward functions, called as verl 0.9.1 and TRL 1.20.0 call them."""

import functools
import json
import math
import multiprocessing
import warnings
from concurrent.futures import ProcessPoolExecutor

import mayfly
import pytest
from mayfly.rewards import compute_details, compute_score, compute_scores, trl_reward

STDIN = {"inputs": ["2\n", "3\n"], "outputs": ["4\n", "6\n"]}
CALLS = {"fn_name": "add", "inputs": ["1\n2", "2\n2"], "outputs": ["3", "4"]}
ADD = "def add(a, b): return a + b"


@pytest.fixture(autouse=True)
def warned():
    """The texts of the warnings that the test brings about, in a process that has given none."""
    for value in vars(mayfly.rewards).values():
        if isinstance(value, mayfly._warnings.WarnOnce):
            value._given.clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield lambda: [str(item.message) for item in caught if str(item.message).startswith("mayfly")]


@pytest.fixture
def traffic(monkeypatch):
    """The body of each request and of its reply."""
    bodies, request = [], mayfly._http.Endpoint.request

    def recorded(self, method, path, body):
        reply = request(self, method, path, body)
        bodies.append((body, reply.body))
        return reply

    monkeypatch.setattr(mayfly._http.Endpoint, "request", recorded)
    return bodies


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
        float("nan"),
        {"inputs": [[1]], "outputs": [{1}], "fn_name": "add"},
        "pass",
        "1/2",
        "def test_nothing(): pass",
        {"assert_case": ["assert True", "pass"]},
        {"inputs": ["1"], "outputs": [""]},
    ],
)
def test_unusable_tests_raise_unless_they_have_a_score(tests, warned):
    answers = [fenced(ADD), fenced("def ("), fenced("import os; os._exit(0)")]
    for answer in [*answers, ""]:
        with pytest.raises(ValueError, match="unusable_score"):
            compute_score("", answer, tests)
    scores = compute_scores(None, [*answers, "", fenced(ADD)], [tests] * 4 + [CALLS], unusable_score=0.25)
    assert scores == [0.25, 0.25, 0.25, 0, 1]
    assert len(warned()) == 1 and "0.25" in warned()[0]
    assert compute_details("", fenced(ADD), tests, unusable_score=-1)["verdict"] == "invalid"


def test_trl_can_skip_unusable_tests():
    options = {"unusable_score": math.nan}
    scores = trl_reward(None, [ADD, "", ADD], ground_truth=["pass", "pass", CALLS], grade_options=options)
    assert math.isnan(scores[0]) and math.isnan(scores[1]) and scores[2] == 1
    with pytest.raises(TypeError, match="unusable_score"):
        compute_score("", ADD, CALLS, unusable_score="zero")


def test_our_fault_raises(remote, monkeypatch):
    with pytest.raises(mayfly.Error, match="key"):
        compute_score("", fenced(ADD), CALLS, server=remote)
    failed = {"verdict": "grader_error", "reward": None, "failure": {"message": "out of descriptors"}}
    monkeypatch.setattr("mayfly.rewards.grade_groups", lambda groups, options: [failed])
    with pytest.raises(mayfly.Error, match="out of descriptors"):
        compute_score("", fenced(ADD), CALLS, unusable_score=0)


PYTEST = "from solution import add\ndef test_a(): assert add(1, 2) == 3\ndef test_b(): assert add(2, 2) == 4"
ASSERTIONS = ["assert add(1, 2) == 3", "assert add(2, 2) == 4"]


@pytest.mark.parametrize(
    "tests",
    [
        PYTEST,
        PYTEST.encode(),
        {"pytest": PYTEST},
        {"functional": "\n".join(ASSERTIONS)},
        ASSERTIONS,
        tuple(ASSERTIONS),
        json.dumps(ASSERTIONS).encode(),
        {"assert_case": tuple(ASSERTIONS), "inputs": None, "outputs": None, "fn_name": None},
        {"assert_case": None, **CALLS},
        {"assert_case": ["print(add(*map(int, input().split())))"], "inputs": ["1 2"], "outputs": ["3"]},
        [{"input": "1\n2", "output": "3", "testtype": "functional", "metadata": {"func_name": "add"}}],
        {"entry_point": "add", "prompt": "", "test": "def check(f): assert f(1, 2) == 3", "completion": ADD},
    ],
)
def test_only_a_right_answer_earns_anything(tests):
    wrong = [fenced("def add(a, b): pass"), "", " \n", "```python\n```", f"<think>{fenced(ADD)}"]
    assert compute_scores(None, [fenced(ADD), *wrong], [tests] * 6) == [1, 0, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("tests", "right", "half"),
    [
        (
            "def test_free(): pass\ndef test_a(): assert add(1, 2) == 3\ndef test_b(): assert add(2, 2) == 4",
            ADD,
            "def add(a, b): return 3",
        ),
        ({"assert_case": ["pass", *ASSERTIONS]}, ADD, "def add(a, b): return 3"),
        (
            {"inputs": ["0", "1", "2"], "outputs": ["", "x", "xx"]},
            "print('x' * int(input()))",
            "print('x' * min(1, int(input())))",
        ),
    ],
)
def test_tests_that_pass_with_no_answer_earn_nothing(tests, right, half):
    answers = [right, half, "", "# nothing", "def ("]
    assert compute_scores(None, answers, [tests] * 5) == [1, 0.5, 0, 0, 0]
    assert compute_scores(None, answers, [tests] * 5, reward="binary") == [1, 0, 0, 0, 0]


def test_assert_case_is_one_problem():
    tests = {"assert_case": ["assert add(0, 0) == 1", *ASSERTIONS]}
    assert compute_score("", ADD, tests) == 2 / 3
    assert compute_score("", ADD, tests, fail_fast=True) == 0
    spins_on_zero = "def add(a, b):\n    while not a: pass\n    return a + b"
    assert compute_score("", spins_on_zero, tests, timeout=0.3) == 2 / 3
    assert compute_score("", spins_on_zero, tests, sample_timeout=0.3) == 0


def test_a_binary_reward_stops_at_the_first_failure(traffic):
    for options in ({}, {"fail_fast": False}):
        assert compute_score("", "print(6)", STDIN, reward="binary", **options) == 0
    assert [json.loads(reply)["results"][0]["tests_passed"] for _, reply in traffic] == [0, 1]


def test_tolerance():
    tests = json.dumps({"inputs": [""], "outputs": ["0.333"]})
    assert compute_score("", "print(1 / 3)", tests) == 0
    assert compute_score("", "print(1 / 3)", tests, tolerance=0.01) == 1


def test_rollouts_send_their_tests_once_and_get_none_back(traffic):
    first, second = ({"inputs": ["", name], "outputs": [name[0]] * 2} for name in ("1st-mark", "2nd-mark"))
    truths = [json.loads(json.dumps(tests)) for tests in (first, second, first, first, second)]
    answers = [f"print({number})" for number in (1, 1, 2, 1, 2)]
    assert trl_reward(None, answers, ground_truth=truths) == [1, 0, 0, 1, 1]
    [(request, reply)] = traffic
    assert (request.count(b"1st-mark"), request.count(b"2nd-mark"), reply.count(b"-mark")) == (1, 1, 0)
    assert b'"image"' not in request


def test_tests_that_python_calls_equal_are_kept_apart():
    truths = [{"inputs": [[]], "outputs": [{key: 0}], "fn_name": "f"} for key in (1, True)]
    assert truths[0] == truths[1]
    assert compute_scores(None, ["def f(): return {1: 0}"] * 2, truths) == [1, 0]


def test_details_and_one_warning_for_each_missing_module(warned):
    details = compute_details(data_source="", solution_str=fenced(ADD), ground_truth=CALLS, extra_info={})
    assert details.pop("cpu_ms") > 0
    assert details == {"score": 1, "verdict": "passed", "missing_module": None}
    for name in ("absent", "absent", "lacking"):
        details = compute_details("", f"import {name}", STDIN)
        assert (details["score"], details["verdict"], details["missing_module"]) == (0, "runtime_error", name)
    assert [text.split("'")[1] for text in warned()] == ["absent", "lacking"]


def test_answers_cannot_flood_the_log(warned):
    answers = [f"__import__('absent{number}\\x1b[2J')" for number in range(70)]
    compute_scores(None, answers, [[{"input": "", "output": "1"}]] * 70)
    assert len(warned()) == 51 and "no more warnings" in warned()[-1]
    assert all(text.isprintable() for text in warned())


def test_an_unknown_option_warns_once(warned):
    verls = {"reward_router_address": "host:1", "reward_model_tokenizer": object()}
    trls = {"completion_ids": [[]], "trainer_state": None, "log_extra": print, "log_metric": print}
    for _ in range(2):
        assert compute_score("", ADD, CALLS, **verls, time_limit=3) == 1
        call = {"ground_truth": [CALLS], "level": ["easy"], "timeout": 2, "grade_options": {"stirct": False}}
        assert trl_reward([""], [ADD], **trls, **call) == [1]
    assert [text.split("'")[1] for text in warned()] == ["time_limit", "timeout", "stirct"]


def test_bad_arguments_name_the_cause():
    with pytest.raises(ValueError, match="2 answers, but tests for 1"):
        compute_scores(None, [ADD, ADD], [CALLS])
    with pytest.raises(TypeError, match="an item for each answer"):
        compute_scores(None, [ADD], {"test": "assert add(1, 2) == 3"})
    with pytest.raises(TypeError, match="must be a string"):
        compute_score("", None, CALLS)
    with pytest.raises(ValueError, match="timeout"):
        compute_score("", ADD, CALLS, timeout=-1, unusable_score=0)


def test_tests_in_another_language_are_graded_by_default_and_say_that_they_are_not_strict(warned):
    test, right, wrong = "[[ $(inc 1) = 2 ]]", "```bash\ninc() { echo $(($1 + 1)); }\n```", "exit 0"
    assert compute_score("", right, {"language": "bash", "test": test}) == 1
    assert compute_score("", right, test, {"language": "bash"}) == 1
    assert compute_score("", right, test, language="bash") == 1
    extra_infos = [{"language": "sh"}, {"language": "en"}, {"language": "sh"}, None]
    assert compute_scores(None, [right, ADD, wrong, ADD], [test, CALLS, test, CALLS], extra_infos) == [
        1,
        1,
        0,
        1,
    ]
    answers = ["read n; echo $((2 * n))", "print(2 * int(input()))"]
    assert trl_reward(completions=answers, ground_truth=[STDIN] * 2, language=["bash", "python"]) == [1, 1]
    assert len(warned()) == 1 and "not graded strictly" in warned()[0]
    with pytest.raises(ValueError, match="cannot be run strictly"):
        compute_score("", right, test, language="bash", strict=True)
    with pytest.raises(ValueError, match="cannot fail"):
        compute_score("", right, "echo $(inc 1); echo ok", language="bash")


def test_a_forgotten_or_unreadable_language_and_a_misspelt_key_are_warned_of_once(warned):
    right = "print(2 * int(input()))"
    for _ in range(2):
        assert compute_score("", "```cpp\nint main() {}\n```", STDIN) == 0
        assert compute_score("", right, STDIN | {"chekcer": "x"}) == 1
        for language in (3, math.nan, 71, ["cpp"]):
            assert compute_score("", right, STDIN, {"language": language}) == 1
    parts = ["in another language", '"chekcer"', '"language" is ignored', "of type list"]
    assert all(part in text for part, text in zip(parts, warned(), strict=True))


def test_a_language_may_be_one_of_codecontests_numbers():
    with pytest.raises(ValueError, match="java"):
        compute_score("", "print(2 * int(input()))", STDIN, {"language": 4}, image="python")
