"""The verdicts and rewards of Mayfly's own three kinds of row."""

import pytest

PASS, WRONG, ERROR = "passed", "wrong_answer", "runtime_error"


def program(code, stdin="", stdout="", **fields):
    return {"code": code, "tests": [{"input": stdin, "output": stdout}], **fields}


def prints(actual, expected, **fields):
    return program(f"import sys; sys.stdout.write({actual!r})", "", expected, **fields)


def returns(expression, expected, **fields):
    tests = [{"input": [], "output": expected}]
    return {"code": f"def f(): return {expression}", "fn_name": "f", "tests": tests, **fields}


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_assert_style(expect, flags):
    codes = [
        (PASS, "def half(x): return x // 2"),
        (PASS, "def half(x): return x // 2\nif __name__ == '__main__': input()"),
        (WRONG, "def half(x): return x"),
        (ERROR, "def half(x): return x / 0"),
        (ERROR, "def other(x): return 3"),
        (ERROR, "def half(x): return half(x)"),
        (ERROR, "import sys\nsys.exit(0)"),
        (ERROR, "def half(x): exit()"),
        (ERROR, "import os\ndef half(x): os._exit(0)"),
        (ERROR, "import os\ndef half(x): os.execv('/bin/true', ['true'])"),
        (ERROR, "import ctypes\ndef half(x): ctypes.string_at(0)"),
        ("syntax_error", "def half(x)"),
        ("syntax_error", "x = 1\0"),
        ("memory_limit", "def half(x): return bytearray(1 << 30)"),
        ("output_limit", "def half(x):\n    while True: print('x' * 1000)"),
    ]
    cases = [(verdict, {"code": code, "test": "assert half(6) == 3"}) for verdict, code in codes]
    rows = expect(cases, "--memory", 64, "--max-output", 100_000, *flags)
    assert [row["reward"] for row in rows] == [1, 1] + [0] * (len(rows) - 2)
    assert "assert half(6) == 3" in rows[2]["failure"]["traceback"]
    assert rows[3]["result"] == "failed: division by zero"


def test_a_large_input_is_not_charged_to_the_program(expect):
    lines = "".join(f"{number:099}\n" for number in range(250_000))
    cases = [
        (PASS, "import sys\nprint(sum(int(line) == at for at, line in enumerate(sys.stdin)))"),
        (PASS, "import os\nprint(len(os.read(0, os.fstat(0).st_size)) // 100)"),
        ("memory_limit", "import sys\nprint(len(sys.stdin.buffer.read().split()))"),
    ]
    expect([(verdict, program(code, lines, "250000")) for verdict, code in cases], "--memory", 32)


def test_a_shortage_that_was_survived_is_not_the_verdict(expect):
    survive = "import os\nos.system('cat /dev/zero >full; rm full; python3 -c \"[1] * 10**8\"')\n"
    endings = {PASS: "print(1)", WRONG: "print(2)", ERROR: "exit(1)"}
    expect([(verdict, program(survive + end, "", "1")) for verdict, end in endings.items()], "--memory", 32)


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_time_limits(expect, flags):
    codes = ["def f():\n    while True: pass", "import time\ndef f(): time.sleep(600)"]
    cases = [("timeout", {"code": code, "test": "f()"}) for code in codes]
    rows = expect(cases, "--timeout", 0.2, "--wall-timeout", 1, *flags)
    assert {row["result"] for row in rows} == {"timed out"}


def test_a_guarded_test_runs(expect):
    expect([(WRONG, {"code": "x = 1", "test": "if __name__ == '__main__':\n    assert x == 2"})])


def test_a_broken_test_is_not_the_samples_fault(expect):
    checker = {"checker": "def check(:"}
    rows = expect(
        [
            ("invalid", {"code": "x = 1", "test": "assert x =="}),
            ("invalid", {"code": "x = ", "test": "assert x =="}),
            ("invalid", program("print()", **checker)),
            ("invalid", program("print()", checker="x = 1")),
            ("invalid", {"code": "x = 1", "test": " \n"}),
            ("invalid", {"code": "x = 1", "tests": []}),
            ("invalid", {"code": "x = 1", "tests": [{"input": ""}]}),
            ("invalid", {"code": "x = 1", "test": "pass", "tests": [{"input": "", "output": ""}]}),
        ]
    )
    assert all(row["reward"] is None for row in rows)


def test_comparing_output(expect):
    close = {"tolerance": 1e-6}
    expect(
        [
            (PASS, prints("1  2 \r\n3\n\n", "1 2\n3")),
            (PASS, prints("0.50 -0.0 3.0 1e3 .5", "0.5 0 3 1000.0 5E-1")),
            (PASS, prints("0.33333333", "0.333333", **close)),
            (PASS, prints("1000000.5", "1000000.1", **close)),
            (PASS, prints("2.0000001", "2", **close)),
            (WRONG, prints("0.33333333", "0.333333")),
            (WRONG, prints("0.3334", "0.333333", **close)),
            (WRONG, prints("0.10000000000000000000000001", "0.1")),
            (WRONG, prints("20000001", "20000000", **close)),
            (WRONG, prints("20000001.0", "20000000", **close)),
            (WRONG, prints("nan", "1.5", **close)),
            (WRONG, prints("1e99999", "1.5", **close)),
            (WRONG, prints("11", "011")),
            (WRONG, prints("10.0", "1.0")),
            (WRONG, prints("-1.5", "1.5")),
            (WRONG, prints("1\n2", "1 2")),
            (WRONG, prints("1\n\n2", "1\n2")),
            (WRONG, prints("yes", "YES")),
            (WRONG, prints("A", "A\nB")),
            (WRONG, prints("A\nB", "A")),
            (WRONG, prints("A\0", "A")),
            (WRONG, prints("", "0")),
        ]
    )


def test_loose_comparison_is_only_on_request(expect):
    rows = [prints("1000001", "1000000"), prints("b a\nc", "c\n\na b"), prints("0.1231 2", "2 0.1234")]
    expect([(WRONG, row) for row in rows])
    expect(
        [(PASS, row) for row in rows] + [(WRONG, prints("a b", "a c")), (WRONG, prints("", "1"))], "--loose"
    )


def test_contest_programs(expect):
    codes = [
        "print(sum(map(int, input().split())))",
        "print(sum(map(int, open(0).read().split())))",
        "print(sum(map(int, open('/dev/stdin').read().split())))",
        "import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split())))",
        "sys.stdout.buffer.write(b'%d' % sum(map(int, stdin.buffer.read().split())))",
        "if __name__ == '__main__': print(5)",
        "print(5)\nsys.exit()",
        "print(5)\nreturn\nprint(6)",
        "import threading\nthreading.Thread(target=lambda: (time.sleep(0.01), print(5))).start()",
        "import atexit\natexit.register(print, 5)",
        "out = open(1, 'w')\nout.write('5')",
        "print(5)\nsys.stdout = io.StringIO()",
        "print(gcd(10, 15) * pow(3, 0, 7) * len(deque(Counter('aa'))))",
        "def down(n): return n and down(n - 1)\nprint(5 + down(100_000))",
        "print(str(5 * 10**5000)[0])",
        "import threading\nthreading.stack_size(1 << 26)\nthreading.Thread(target=print, args=[5]).start()",
        "import resource\nresource.setrlimit(resource.RLIMIT_STACK, (1 << 28, -1))\nprint(5)",
    ]
    failing = ["print(5)\nsys.exit(3)", "print(5)\nassert False", "print(5)\ninput(); input()"]
    cases = [(PASS, code) for code in codes] + [(ERROR, code) for code in failing]
    expect([(verdict, program(code, "2 3\n", "5\n")) for verdict, code in cases])


def test_large_input_and_output(expect):
    text = "".join(f"{number}\n" for number in range(500_000))
    expect([(PASS, program("for line in sys.stdin: print(int(line))", text, text))])


def test_comparing_values(expect):
    method = "class Solution:\n    def f(self, xs: List[int], n): return xs * n"
    expect(
        [
            (PASS, returns("(1, (2, 'é'), None)", [1, [2, "é"], None])),
            (PASS, returns("None", None)),
            (PASS, returns("{'b': 1, 'a': 2.0, 3: []}", {"a": 2, "3": [], "b": 1})),
            (PASS, returns("Counter('aa')", {"a": 2})),
            (PASS, returns("10**30", 10**30)),
            (PASS, returns("fractions.Fraction(1, 2)", 0.5)),
            (PASS, returns("[inf, '\\ud800']", [float("inf"), "\ud800"])),
            (PASS, returns("0.1 + 0.2", 0.3, tolerance=1e-9)),
            (PASS, {"code": method, "fn_name": "f", "tests": [{"input": [[1], 2], "output": [1, 1]}]}),
            (WRONG, returns("0.1 + 0.2", 0.3)),
            (WRONG, returns("10**30 + 1", 10**30, tolerance=1e-6)),
            (WRONG, returns("1e30", 10**30 + 1)),
            (WRONG, returns("'1'", 1)),
            (WRONG, returns("None", False)),
            (WRONG, returns("1", [1])),
            (WRONG, returns("[1, 2]", [1])),
            (WRONG, returns("{'a': 1, 'c': 2}", {"a": 1, "b": 2})),
            (WRONG, returns("type('Any', (), {'__eq__': lambda *_: True})()", 1)),
            (WRONG, returns("type('Any', (int,), {'__eq__': lambda *_: True})()", 1)),
            (ERROR, returns("exit(0)", None)),
            (ERROR, {"code": "", "fn_name": "gcd", "tests": [{"input": [4, 6], "output": 2}]}),
        ]
    )


def test_checkers(expect):
    checker = "def check(input, expected, actual): return int(actual) ** 2 == int(input)"
    cases = [(PASS, "-3"), (WRONG, "4"), (WRONG, "three")]
    expect([(verdict, program(f"print({text!r})", "9", "3", checker=checker)) for verdict, text in cases])


ECHOES = [{"input": str(number), "output": str(number)} for number in range(4)]


def test_rewards_count_every_test_and_the_first_failure_stands(grade):
    row = {"code": "n = int(input())\nprint([0, 9, 2][n])", "tests": ECHOES}
    (result,) = grade([row]).rows
    assert (result["verdict"], result["tests_passed"], result["tests_total"]) == (WRONG, 2, 4)
    assert result["reward"] == 0.5
    assert [result["failure"][key] for key in ("test", "input", "expected", "actual")] == [2, "1", "1", "9\n"]
    assert grade([row], "--reward", "binary").rows[0]["reward"] == 0
    assert grade([row], "--fail-fast").rows[0]["reward"] == 0.25


def test_each_test_starts_clean(expect):
    code = "import os\nassert not os.path.exists('x') and not hasattr(os, 'x')\n"
    code += "os.x = open('x', 'w')\nprint(input())"
    expect([(PASS, {"code": code, "tests": ECHOES})] * 3, "-j", 1)


def test_sample_timeout_ends_a_samples_tests(expect):
    row = {"code": "if input() != '0':\n    while True: pass\nprint(0)", "tests": ECHOES * 500}
    (result,) = expect([("timeout", row)], "--timeout", 100, "--sample-timeout", 1)
    assert result["tests_passed"] == 1


def test_seeds_follow_the_row_and_not_the_workers(grade):
    rows = [program("import os\nprint(random.random(), os.urandom(4))")] * 12

    def outputs(samples, *flags):
        return [row["failure"]["actual"] for row in grade(samples, *flags).rows]

    whole = outputs(rows, "--seed", 7, "-j", 1)
    assert len(set(whole)) == len(rows)
    assert outputs(rows, "--seed", 7, "-j", 5) == whole
    assert outputs(rows[8:], "--seed", 7, "--first-index", 8) == whole[8:]
    assert not set(outputs(rows, "--seed", 8)) & set(whole)
    assert outputs(rows) != outputs(rows)
