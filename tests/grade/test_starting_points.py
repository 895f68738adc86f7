"""A Python program that is slow to start runs its later tests from where it first looks at its input."""

import pytest

COUNT = 20
SLOW_START = "import os, sys\nprint('early', flush=True)\nsum(range(1_000_000))\n"
HIDDEN_TOSS = "coin = getattr(os, 'ura' 'ndom')(1)[0] & 1\n"


def row(code, outputs):
    tests = [{"input": "x" * size, "output": f"early\n{output}\n"} for size, output in enumerate(outputs, 1)]
    return {"code": SLOW_START + code, "tests": tests}


@pytest.mark.parametrize(
    "size",
    [
        "len(input())",
        "len(sys.stdin.buffer.read())",
        "len(open(0).read())",
        "len(open('/dev/stdin').read())",
        "os.fstat(0).st_size",
        "sys.stdin.seek(0, 2)",
    ],
)
def test_the_later_tests_share_the_start_and_each_has_its_own_input(grade, size):
    """The first test tosses alone. One toss serves the rest, of which 4 expect one side and 15 the other."""
    outputs = [f"{number} {int(number > 5)}" for number in range(1, COUNT + 1)]
    [result] = grade([row(HIDDEN_TOSS + f"print({size}, coin)", outputs)]).rows
    assert result["tests_passed"] in (4, 5, 15, 16), result


def test_code_that_draws_at_random_draws_anew_for_each_test(grade):
    [result] = grade([row("coin = randint(0, 1)\ninput()\nprint(coin)", [0] * 40)]).rows
    assert 1 < result["tests_passed"] < 39


def test_nothing_passes_to_the_next_test_or_the_next_sample(expect):
    code = "kept = [os.path.exists('a')]\nopen('a', 'w')\ninput()\n"
    code += "kept.append(os.path.exists('b'))\nopen('b', 'w')\n"
    expect([("passed", row(code + "print(kept)", [[False, False]] * COUNT))] * 2, "-j1")


@pytest.mark.parametrize(
    "verdict, deed",
    [("runtime_error", "1 / 0"), ("timeout", "while True: pass"), ("memory_limit", "b'x' * 10**9")],
)
def test_a_later_test_fails_as_the_first_would(expect, verdict, deed):
    rows = [row(f"if len(input()) == {size}:\n    {deed}\nprint(0)", [0] * COUNT) for size in (1, 9)]
    first, later = expect([(verdict, each) for each in rows], "--timeout", 1, "--memory", 64)
    assert first["tests_passed"] == later["tests_passed"] == COUNT - 1
    assert first["failure"].get("error") == later["failure"].get("error")


def test_a_large_input_between_small_ones_is_read_whole(expect):
    sample = row("print(len(input()))", [1, 2, 3 << 20, 4])
    sample["tests"][2]["input"] = "x" * (3 << 20)
    expect([("passed", sample)])


def test_fresh_vms_share_no_start(grade):
    [result] = grade([row(HIDDEN_TOSS + "print(input()[0], coin)", ["x 0"] * 40)], "--fresh-vm").rows
    assert 1 < result["tests_passed"] < 39
