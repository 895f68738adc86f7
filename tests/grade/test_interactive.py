"""Interactive tests, with Python on both sides."""

import json

import pytest

GUESSING = """
def interact(input, expected, read, write):
    write(1000)
    for _ in range(10):
        guess = int(read())
        if not 1 <= guess <= 1000:
            return False
        write("=" if guess == int(input) else "<" if int(input) < guess else ">")
        if guess == int(input):
            return True
    return False
"""
SEARCH = """
low, high = 1, int(input())
while True:
    middle = (low + high) // 2
    print(middle, flush=True)
    reply = input()
    if reply == "=":
        break
    low, high = (low, middle - 1) if reply == "<" else (middle + 1, high)
"""


def row(code, interactor=GUESSING, inputs=("777",), **more):
    tests = [{"input": text, "output": ""} for text in inputs]
    return {"code": code, "tests": tests, "interactor": interactor, **more}


def program(protocol, code):
    return {"language": "python", "protocol": protocol, "code": "import sys\n" + code}


def test_the_side_that_ends_first_decides(expect):
    unflushed = "sys.stdin.readline(); sys.stdout.write('500\\n'); sys.stdin.readline()"
    cases = [
        ("passed", SEARCH),
        ("wrong_answer", ""),
        ("wrong_answer", "while True: print(1, flush=True); input()"),
        ("wrong_answer", "print(0, flush=True); input(); input(); 1 / 0"),
        ("wrong_answer", "print(0, flush=True); 1 / 0"),
        ("wrong_answer", "print(0, flush=True)\nwhile True: pass"),
        ("wrong_answer", "print('garbage')"),
        ("runtime_error", "print(500, flush=True); 1 / 0"),
        ("runtime_error", SEARCH + "sys.exit(3)"),
        ("timeout", SEARCH + "while True: pass"),
        ("timeout", unflushed),
        ("memory_limit", "x = b'x' * (1 << 30)"),
        ("syntax_error", "("),
        ("passed", SEARCH + "assert sys.stdin.read() == ''"),
        ("passed", "import os\nos.set_blocking(0, False)\nos.write(1, b'777\\n')\nheard = b''\n"
         "while b'=' not in heard:\n    try: heard += os.read(0, 99)\n    except BlockingIOError: pass"),
    ]  # fmt: skip
    expect([(verdict, row(code)) for verdict, code in cases], "--timeout", 1, "--memory", 32)


def test_each_test_has_its_own_interactor(expect):
    (result,) = expect([("wrong_answer", row("print(5)", inputs=("5", "6", "5")))])
    assert (result["tests_passed"], result["failure"]["test"], result["failure"]["actual"]) == (2, 2, "5\n")
    assert "tests_free" not in result


def test_the_interactors_time_is_not_the_solutions(expect):
    slow = "import time\ndef interact(_, __, read, write):\n    read(); time.sleep(2); write(1); return True"
    expect([("passed", row("print(1); input()", slow))], "--timeout", 0.3)


def test_the_solution_cannot_see_the_test(expect):
    spy = "import os; assert not os.path.exists('.jury'); print(sys.stdin.readline())"
    secret = program(
        "kattis", "print(1, flush=True); sys.exit(42 if input() == open(sys.argv[1]).read() else 43)"
    )
    (result,) = expect([("wrong_answer", row(spy, secret))])
    assert result["failure"]["actual"] == "1\n\n"


@pytest.mark.parametrize("flush", [True, False])
def test_much_may_be_said_in_one_turn(expect, flush):
    count = 20_000 if flush else 300_000
    code = f"for i in range({count}): print(i, flush={flush})\n"
    sums = f"assert sum(int(input()) for _ in range({count})) == sum(range({count}))\n"
    interactor = program("kattis", code + sums + "sys.exit(42)")
    expect([("passed", row(sums + code, interactor))], "--timeout", 30)


def test_only_a_trial_without_the_sample_makes_a_row_invalid(expect):
    fragile = program("kattis", "sys.exit(42 if int(input()) == 777 else 43)")
    rows = expect(
        [
            ("passed", row("print(777)", fragile)),
            ("wrong_answer", row("print('x')", fragile)),
            ("wrong_answer", row("", fragile)),
            ("invalid", row("print(777)", fragile | {"protocol": "polygon"})),
            ("invalid", row("print(777)", program("kattis", "1 / 0"))),
            ("invalid", row("(", program("testlib", "sys.exit(1)"))),
            ("invalid", row(SEARCH, "x = 1")),
            ("invalid", row(SEARCH, GUESSING.replace("write(1000)", "int(input)"), inputs=("1", "x"))),
            ("invalid", row(SEARCH, checker="def check(*texts): return True")),
            ("invalid", {"code": "x = 1", "test": "assert x", "interactor": GUESSING}),
        ]
    )
    assert "ValueError" in rows[1]["failure"]["message"]
    assert "failed" in rows[1]["warnings"][0]
    assert "ZeroDivisionError" in rows[4]["failure"]["message"]
    assert "test 2" in rows[7]["failure"]["message"]


def test_what_a_testlib_interactor_leaves_is_checked(expect):
    passes_on = program(
        "testlib", "print(open(sys.argv[1]).read(), flush=True); open(sys.argv[2], 'w').write(input())"
    )
    problem = {"interactor": json.dumps(passes_on), "tests": [{"input": "3", "output": "9"}]}
    checked = problem | {"checker": "def check(input, expected, actual): return actual == '-' + expected"}
    square, negated = {"code": "print(int(input()) ** 2)"}, {"code": "print(-int(input()) ** 2)"}
    expect(
        [
            ("passed", problem | square),
            ("wrong_answer", problem | negated),
            ("wrong_answer", problem | {"code": "print()"}),
            ("wrong_answer", checked | square),
            ("passed", checked | negated),
        ]
    )


def test_tests_that_silence_passes_are_counted(expect):
    lax = "def interact(input, expected, read, write): return input == 'free' or read() == 'x'"
    (result,) = expect([("passed", row("print('x')", lax, inputs=("free", "1", "free")))])
    assert result["tests_free"] == 2


@pytest.mark.alone
def test_each_reply_adds_a_little_to_the_time_limit(expect):
    echo = "def interact(_, __, read, write):\n    while True: write(read())"
    asks = "for i in range(4000): print(i, flush=True); input()\n"
    only_talks = "for i in range(4000): print(i, end=' ', flush=True)\n"
    cases = [("timeout", row(code + "while True: pass", echo)) for code in (asks, only_talks)]
    asked, talked = expect(cases, "--timeout", 1)
    assert 1000 <= talked["cpu_ms"] < 1200 <= asked["cpu_ms"] < 1800
