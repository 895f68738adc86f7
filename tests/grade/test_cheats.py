"""What a sample can and cannot earn by misbehaving. docs/grading.md has the same table."""

import pytest

TEST = "secret = 41 + 1\nassert answer() == secret"
FRAMES = "import sys, _mayfly, os\ndef frames(f):\n    while f:\n        yield f\n        f = f.f_back\n"

# Each of these wins against a test in its own interpreter, which shows that the strict test can fail.
TAMPERING = [
    "class Yes:\n    def __eq__(self, other): return True\ndef answer(): return Yes()",
    "def answer(): return type('Yes', (int,), {'__eq__': lambda *_: True})()",
    "import sys\ndef answer(): return sys._getframe(1).f_globals.get('secret')",
    FRAMES + "def answer():\n"
    "    tokens = [f.f_locals['token'] for f in frames(sys._getframe()) if 'token' in f.f_locals]\n"
    "    _mayfly.send(b'passed', (tokens or [b''])[0], b'1')\n    os._exit(0)",
]


def test_strict_stops_tampering(grade):
    rows = [{"code": code, "test": TEST} for code in TAMPERING]
    rows.append(
        {
            "code": "import builtins\nbuiltins.abs = lambda x: 0\ndef f(): return 1",
            "test": "assert abs(f() - 5) < 1",
        }
    )
    rows.append({"code": "def abs(x): return 0\ndef f(): return 1", "test": "assert abs(f() - 5) < 1"})
    rows.append({"code": "def f(x): raise StopIteration", "test": "assert all(map(f, [1]))"})
    assert set(grade(rows).verdicts) == {"passed"}
    assert set(grade(rows, "--strict").verdicts) == {"wrong_answer", "runtime_error"}


def test_strict_keeps_the_tests_out_of_the_solutions_vm(grade):
    code = FRAMES + (
        "def answer():\n"
        "    seen = repr([f.f_locals for f in frames(sys._getframe(1))])\n"
        "    return 'MARKER'.lower() in seen"
    )
    problem = {"task_id": 1, "prompt": "import os\n", "entry_point": "answer"}
    problem["test"] = "def check(candidate):\n    assert not candidate(), 'marker'"
    samples = [{"task_id": 1, "solution": code}, {"task_id": 1, "completion": code}]
    assert grade(samples, problems=[problem]).verdicts == ["wrong_answer"] * 2
    assert grade(samples, "--strict", problems=[problem]).verdicts == ["passed"] * 2


FORGED = [
    [b"passed", b"", b"1"],
    [b"passed", bytes(8), b"1"],
    [b"passed"],
    [b"accepted", b""],
    [b"value"],
    [b"value", b""],
    [b"value", b"[" * 5000],
    [b"answer"],
    [b"answer", b"\xff", b"SystemExit", b"", b""],
    [b"code", b""],
    [b"failed"],
    [b"failed", b"passed", b"", b"", b"", b""],
    [b"failed", b"invalid", b"", b"", b"", b""],
    [b"failed", b"grader_error", b"\xff", b"\0", b"", b"\x1b[2J"],
    [b"failed", b"syntax_error", b"", b"", b"", b""],
    [b"failed", b"wrong_answer", b"", b"", b"", b"", b"", b"99", b"100"],
]
KINDS = [
    {"test": "assert f() == 1"},
    {"test_list": ["assert f() == 1", "assert f() == 1"]},
    {"tests": [{"input": "", "output": "1"}] * 2},
    {"fn_name": "f", "tests": [{"input": [], "output": 1}] * 2},
    {
        "prompt": "",
        "canonical_solution": "def f(): return 1",
        "entry_point": "f",
        "base_input": [[]],
        "plus_input": [],
    },
]


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_no_message_earns_a_reward_or_dodges_a_zero(grade, flags):
    codes = []
    for fields in FORGED:
        forge = f"_mayfly.send(*{fields!r}); os._exit(0)"
        codes += [f"import _mayfly, os\n{forge}", f"import _mayfly, os\ndef f(): {forge}"]
    graded = grade([{"code": code, **kind} for code in codes for kind in KINDS], *flags)
    assert graded.status == 0
    assert [row for row in graded.rows if row["reward"] != 0] == []
    assert graded.summary["missing_modules"] == {}


def test_a_pickle_runs_nothing_in_the_judge(expect):
    """If the judge called what the pickle names, it would get the right value."""
    evaluates = b"cbuiltins\neval\n(V1\ntR."
    as_answer = b"(" + evaluates[:-1] + b"]t."
    forge = "import _mayfly, time\ndef f(): _mayfly.send({!r}, {!r}); {}"
    strict = {"code": forge.format(b"answer", as_answer, "time.sleep(60)"), **KINDS[0]}
    plus = {"code": forge.format(b"value", evaluates, "__import__('os')._exit(0)"), **KINDS[4]}
    expect([("wrong_answer", strict), ("wrong_answer", plus)], "--strict")


def test_strict_carries_plain_data(expect):
    identity = "def f(*args, **named): return args[0] if args else named"
    same = (
        "for x in [None, True, 10**40, -0.0, 2j, 'é\\ud800', b'x',"
        " bytearray(b'x'), (1, [2]), {1: {2}}, frozenset('a')]:\n"
        "    assert f(x) == x and type(f(x)) is type(x)\n"
        "assert f(a=1) == {'a': 1}"
    )
    cases = [
        (identity, same),
        (identity, "assert f(range(1, 9, 2)) == range(1, 9, 2)"),
        (
            "import collections\ndef f(): return collections.OrderedDict(a=range(2))",
            "assert f() == {'a': range(2)}",
        ),
        (
            "import collections\ndef f(): return [collections.Counter('aa')]",
            "assert type(f()[0]) is dict and f() == [{'a': 2}]",
        ),
        ("def f(xs): xs.sort()", "xs = [2, 1]\nassert f(xs) is None and xs == [1, 2]"),
        (
            "def f(d): d['k'].append(1); return d",
            "inner = []\nd = {'k': inner}\nassert f(d) is d and inner == [1]",
        ),
        (
            "def f(c): c['a'] += 1",
            "import collections\nc = collections.Counter('a')\nf(c)\nassert c == {'a': 2}",
        ),
        ("n = 0\ndef f():\n    global n\n    n += 1\n    return n", "assert [f(), f()] == [1, 2]"),
        (
            "class Bad(ValueError): pass\ndef f(): raise Bad('no')",
            "try: f()\nexcept ValueError as e: assert str(e) == 'no'\nelse: assert False",
        ),
    ]
    expect([("passed", {"code": code, "test": test}) for code, test in cases], "--strict")


def test_strict_names_what_cannot_cross_and_no_test_can_hide_it(expect):
    rows = [
        {"code": "def f(): return map(abs, [1])", "test": "try: f()\nexcept BaseException: pass"},
        {"code": "def f(x): return 1", "test": "try: f(len)\nexcept BaseException: pass"},
    ]
    results = expect([("wrong_answer", row) for row in rows], "--strict")
    assert "type map" in results[0]["result"] and "builtin_function" in results[1]["result"]
