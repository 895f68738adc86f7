"""Under --strict, adjacent literal assertions cross together. That must change and show nothing."""

import pytest

# Answers with the number of calls that its VM has been given and has not yet begun.
PEEK = """
import sys
def ahead():
    seen = sys._getframe(2).f_locals
    return len(seen["calls"]) - 1 - seen["calls"].index(seen["arguments"]) if "calls" in seen else 0
def f(*_): raise Exception(f"{ahead()} ahead")
"""


def script(*assertions):
    return "def check(g):\n" + "".join(f"    assert {each}\n" for each in assertions) + "check(f)"


def calls_ahead(grade, tests):
    rows = grade([{"code": PEEK, "test": test, "entry_point": "f"} for test in tests], "--strict").rows
    return [int(row["failure"]["message"].removesuffix(" ahead")) for row in rows]


def test_literal_assertions_cross_together(grade):
    forms = [
        "g([1, 2, 3], {'a': (4, [5])}) == [7]",
        "not g({8, 9, 10})",
        "g() is None, 'why'",
        "g(11) < 12",
    ]
    tests = [
        script(*forms),
        "assert f(1) == 5\nassert f(2) != 6",
        script(*(f"g({n}) == 'x'" for n in range(150))),
    ]
    assert calls_ahead(grade, tests) == [3, 1, 149]


def test_no_argument_is_sent_early_that_holds_an_expected_value(grade):
    pairs = [
        ("g('a') == 'A'", "g('A') == 'a'"),
        ("g(1) == 2", "g(2) == 3"),
        ("g(1) == 2.0", "g(2) == 3"),
        ("g(1) == 2", "g([5, 2.0]) == 3"),
        ("g([1, 2]) == [2, 1]", "g((2, 1)) == [1, 2]"),
        ("g([1, 1, 2]) == 3", "g([1, 1, 2, 3]) == 5"),
        ("g([1, 5]) == 5", "g(5) == 5"),
        ("g(1) == 'two words'", "g({'key': 'just two words'}) == 3"),
        ("g(1) == '()+'", "g('()+') == 3"),
        ("g(1) == []", "g([]) == 3"),
        ("g(1) == ' '", "g(' ') == 3"),
        ("g(1) == '\\n'", "g('\\n') == 3"),
        ("g(1) == b'a'", "g(b'a') == 3"),
        ("g(1) == b'a'", "g('a') == 3"),
        ("g('a b') == [b'b', b'a']", "g('b a') == 3"),
        ("g(1) == [987654, 4]", "g(987654) == 3"),
        ("g(1) == {987654, 4}", "g([987654, 4]) == 3"),
        ("g([1, 2, 3]) == {1, 3}", "g([3, 1]) == 3"),
        ("g(1) in (2, 3)", "g(3) == 4"),
        ("g(1)", "g(True)"),
        ("g(1) is None", "g([None])"),
    ]
    assert calls_ahead(grade, [script(*pair) for pair in pairs]) == [0] * len(pairs)


def test_no_call_is_sent_early_that_might_not_be_made(grade):
    tests = [
        "assert f(1) == 5 or f(2) == 6",
        "assert f(1) == 5, f(2)\nassert f(3) == 6",
        "x = 1\nif x:\n    assert f(1) == 5\nelse:\n    assert f(2) == 6\nx = 2",
        "assert f(1) == 5\nf = len\nassert f('') == 6",
        "assert f(1) == 5\nassert len('') == 6",
        "try:\n    assert f(1) == 5\n    assert f(2) == 6\nexcept AssertionError:\n    raise",
        "def test_a():\n    assert f(1) == 5\n    assert f(2) == 6",
        "import functools\ng = functools.partial(f, 0)\nassert g(1) == 5\nassert g(2) == 6",
    ]
    assert calls_ahead(grade, tests) == [0] * len(tests)


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_the_first_failure_decides(expect, flags):
    test = script("g(10) == 'a'", "g(20) == 'b'", "g(30) == 'c'")
    endings = {
        "while True: pass": "timeout",
        "import os; os._exit(3)": "runtime_error",
        "raise KeyError": "runtime_error",
        "return object()": "wrong_answer",
        "return 'c'": "passed",
    }
    code = "def f(n):\n    if n < 30: return {{10: 'a', 20: {!r}}}[n]\n    {}"
    cases = [(verdict, code.format("b", ending)) for ending, verdict in endings.items()]
    cases += [("wrong_answer", code.format("x", ending)) for ending in endings]
    rows = expect(
        [(verdict, {"code": each, "test": test}) for verdict, each in cases], "--timeout", 1, *flags
    )
    assert all("g(20)" in row["failure"]["traceback"] for row in rows[len(endings) :])


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_calls_keep_their_order_and_effects(expect, flags):
    log = "seen = []\ndef f(x):\n    seen.append(x)\n    return seen"
    counts = "from collections import Counter\ndef f(x): return Counter(x) if x == 'bb' else {x: 1}"
    kept = "kept = []\ndef f(x):\n    (kept[0] if kept else kept).append(x)\n    return 0"
    slow = "import time\ndef f(n):\n    time.sleep(0.02)\n    return 'x' * n"
    rows = [
        {"code": log, "test": script("g('a') == ['a']", "g('b') == ['a', 'b']", "g('c') == ['a', 'b', 'c']")},
        {"code": counts, "test": script("g('a') == {'a': 1}", "g('bb') == {'b': 2}", "g('c') == {'c': 1}")},
        {"code": kept, "test": "xs = []\nf(xs)\nassert f(1) == 0\nassert f(2) == 0\nassert xs == [1, 2]"},
        {"code": slow, "test": script("g(1) == 'x'", "g(100000) != ''", "g(100001) != ''", "g(2) == 'xx'")},
        {
            "code": "def f(n): return n",
            "test": "for n in range(3):\n    assert f(7) == 7\n    assert f(8) == 8",
        },
    ]
    expect([("passed", {**row, "entry_point": "f"}) for row in rows], *flags)


def test_what_later_calls_print_is_not_shown(grade):
    row = {
        "code": "def f(n):\n    print(n)\n    return 0",
        "test": script("g(1) == 0", "g(2) == 9", "g(3) == 0"),
    }
    plainly, strictly = (grade([row], *flags).rows[0]["failure"] for flags in ([], ["--strict"]))
    assert strictly == plainly


def test_forged_answers_win_nothing(expect):
    forge = "import _mayfly, pickle, unittest.mock\ndef f(n):\n    {}\n    return 0"
    forgeries = [
        "_mayfly.send(b'early', b'=' + pickle.dumps(unittest.mock.ANY))",
        "_mayfly.send(b'early', b'=')",
        "_mayfly.send(b'early', b'')",
        "while True: _mayfly.send(b'early', b'=' + pickle.dumps(0))",
    ]
    test = script("g(10) == 'a'", "g(20) == 'b'")
    expect([("wrong_answer", {"code": forge.format(each), "test": test}) for each in forgeries], "--strict")
