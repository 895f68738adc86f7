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
    as_answer = b"(]]](Vreturn\n" + evaluates[:-1] + b"lt."
    forge = "import _mayfly, time\ndef f(): _mayfly.send({!r}, {!r}); {}"
    strict = {"code": forge.format(b"answer", as_answer, "time.sleep(60)"), **KINDS[0]}
    plus = {"code": forge.format(b"value", evaluates, "__import__('os')._exit(0)"), **KINDS[4]}
    expect([("wrong_answer", strict), ("wrong_answer", plus)], "--strict")
