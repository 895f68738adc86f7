"""Checkers that are programs, and tests of stdin in compiled languages."""

import pytest

SQUARES = [{"input": "9", "output": "3"}, {"input": "16", "output": "4"}]
ROOT = "print(-int(int(input()) ** 0.5))"
IS_ROOT = {
    "testlib": "given, actual, _ = (open(path).read() for path in sys.argv[1:4])\n"
    "if int(actual) ** 2 != int(given): sys.exit('no root')",
    "kattis": "if int(input()) ** 2 == int(open(sys.argv[1]).read()): sys.exit(42)\n"
    "open(sys.argv[3] + 'judgemessage.txt', 'w').write('no root')\nsys.exit(43)",
}


def checker(protocol, code, **more):
    return {"language": "python", "protocol": protocol, "code": "import sys\n" + code, **more}


def row(code, checker, tests=SQUARES, **more):
    return {"code": code, "tests": tests, "checker": checker, **more}


@pytest.mark.parametrize("protocol", IS_ROOT)
def test_garbage_that_breaks_a_checker_is_a_wrong_answer(expect, protocol):
    roots = checker(protocol, IS_ROOT[protocol])
    right, wrong, garbage = expect(
        [
            ("passed", row(ROOT, roots)),
            ("wrong_answer", row("print(3)", roots)),
            ("wrong_answer", row("print('three')", roots)),
        ]
    )
    assert "warnings" not in right
    assert (wrong["failure"]["message"], wrong["reward"]) == ("wrong answer on test 2: no root", 0.5)
    assert "ValueError" in garbage["failure"]["message"]
    assert (garbage["reward"], len(garbage["warnings"])) == (0, 1)


@pytest.mark.parametrize("protocol", IS_ROOT)
def test_a_checker_that_fails_on_an_expected_output_is_broken_for_every_sample(expect, protocol):
    roots, tests = checker(protocol, IS_ROOT[protocol]), [*SQUARES, {"input": "x", "output": "1"}]
    rows = expect([("invalid", row(code, roots, tests)) for code in (ROOT, "print(1)", "(")], "--fail-fast")
    assert all("test 3" in each["failure"]["message"] for each in rows)


def test_testlibs_exit_codes(expect):
    obeys = checker("testlib", "code, *words = open(sys.argv[2]).read().split()\n"
                    "print(*words, file=sys.stderr); sys.exit(int(code))")  # fmt: skip
    tests = [{"input": "", "output": "0"}]
    said = ["1", "2", "3", "4", "7 points 0.5", "8", "0 partially correct (0)"]
    rows = expect(
        [("wrong_answer", row(f"print({text!r})", obeys, tests)) for text in said]
        + [("invalid", row("print(0)", obeys, [{"input": "", "output": text}])) for text in ("3", "7")]
        + [("passed", row("print(0)", obeys, [{"input": "", "output": "1"}]))]
    )
    assert ["warnings" in each for each in rows[:7]] == [False, False, True, False, True, False, True]
    assert rows[-1]["warnings"] == ["the checker rejects the expected output of some tests"]


def test_a_function_with_a_mistake_of_its_own_is_broken(expect):
    misspelt = "def check(input, expected, actual): return int(actual) and expcted"
    hinted = "def check(input, expected, actual): return int(actual) < 0"
    expect(
        [("invalid", row(ROOT, misspelt)), ("passed", row(ROOT, hinted, [{"input": "9", "output": "any"}]))]
    )


def test_a_checker_has_its_files_and_arguments_and_free_tests_are_counted(expect):
    code = "import rule; sys.exit(42 if open(sys.argv[1]).read() in (rule.FREE, sys.argv[4]) else 43)"
    lax = checker("kattis", code, files={"rule.py": "FREE = '9'"})
    rows = expect(
        [
            ("passed", row("import os; assert not os.path.exists('rule.py')", lax | {"arguments": ["16"]})),
            ("wrong_answer", row("", lax | {"arguments": ["x"]})),
        ]
    )
    assert [each["tests_free"] for each in rows] == [2, 1]


def test_a_checker_that_cannot_be_read_names_the_cause(expect):
    good = checker("kattis", "sys.exit(42)")
    causes = {
        "protocol": {"language": "python", "code": "pass"},
        '"language"': {"protocol": "testlib", "code": "pass"},
        'its "code"': {"protocol": "kattis", "language": "cpp"},
        "flagz": good | {"flagz": []},
        "cobol": good | {"language": "cobol"},
        "SyntaxError": good | {"code": "("},
        "../x": good | {"files": {"../x": ""}},
        "no argument": {"protocol": "kattis", "arguments": ["loose"]},
        "a number": {"protocol": "kattis", "arguments": ["float_tolerance"]},
    }
    rows = expect([("invalid", row(ROOT, each)) for each in causes.values()])
    assert [cause for cause, each in zip(causes, rows, strict=True) if cause not in each["result"]] == []


def test_kattis_default_validator(expect):
    cases = [
        (True, "", "Yes 1\n2\n", " yES\n1\t2"),
        (False, "", "1", "1.0"),
        (False, "", "1", "1 1"),
        (False, "", "1 1", "1"),
        (False, "", "a", "a\0b"),
        (False, "case_sensitive", "Yes", "yes"),
        (True, "space_change_sensitive", "a  b\n", "A  B\n"),
        (False, "space_change_sensitive", "a b\n", "a b"),
        (False, "space_change_sensitive", "a b\n", "a\tb\n"),
        (True, "float_tolerance 0", "200", "2e2"),
        (True, "float_absolute_tolerance 0.1", "0 x", "0.05 X"),
        (False, "float_absolute_tolerance 0.1", "100", "101"),
        (True, "float_relative_tolerance 0.1", "100", "109"),
        (False, "float_relative_tolerance 0.1", "0", "0.01"),
        (False, "float_tolerance 0.1", "1", "nan"),
        (False, "float_tolerance 0.1", "1", "1x"),
        (False, "float_tolerance 0.1", "0", ""),
    ]
    expect(
        [
            (
                "passed" if is_right else "wrong_answer",
                row(
                    f"print({actual!r}, end='')",
                    {"protocol": "kattis", "arguments": flags.split()},
                    [{"input": "", "output": expected}],
                ),
            )
            for is_right, flags, expected, actual in cases
        ]
    )


C_CHECKER = """
#include <stdio.h>
#include "root.h"
int main(int argc, char **argv) {
    long given, actual;
    fscanf(fopen(argv[1], "r"), "%ld", &given);
    return fscanf(fopen(argv[2], "r"), "%ld", &actual) != 1 || !is_root(actual, given) ? WRONG : 0;
}
"""


def test_a_compiled_checker_of_several_files(expect, with_judge):
    roots = {
        "language": "c",
        "protocol": "testlib",
        "code": C_CHECKER,
        "files": {"root.c": "int is_root(long a, long b) { return a * a == b; }"},
        "sources": ["root.c"],
        "flags": ["-DWRONG=1"],
    }
    header = {"root.h": "int is_root(long, long);"}
    rows = expect(
        [
            ("passed", row(ROOT, roots, files=header)),
            ("wrong_answer", row("print(1)", roots, files=header)),
            ("passed", row("print(1)", roots | {"flags": ["-DWRONG=0"]}, files=header)),
            ("invalid", row(ROOT, roots)),
            ("invalid", row(ROOT, roots | {"code": '#include "testlib.h"', "language": "cpp"})),
        ]
    )
    assert "root.h" in rows[3]["result"]
    assert "needs testlib.h" in rows[4]["result"]


def test_a_checker_is_compiled_once_for_rows_that_stand_alone(grade, with_judge):
    """Each compilation would stamp another time on it, as the compiler is made to take a second."""
    stamped = {
        "language": "c",
        "protocol": "testlib",
        "code": "#include <stdio.h>\nint main(void) { fputs(__TIME__, stderr); return 1; }",
        "flags": ["-wrapper", 'sh,-c,sleep 0.4; exec "$0" "$@"'],
    }
    rows = grade([row("", stamped, [{"input": str(i), "output": "1"}]) for i in range(3)], "-j", 1).rows
    assert [each["verdict"] for each in rows] == ["wrong_answer"] * 3
    assert len({each["result"] for each in rows}) == 1


MAPS_STDIN = """
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
int main(void) {
    struct stat status;
    fstat(0, &status);
    char *text = mmap(0, status.st_size + 1, PROT_READ, MAP_PRIVATE, 0, 0);
    int first = fgetc(fopen("/dev/stdin", "r"));
    printf("%d %ld %c %c", S_ISREG(status.st_mode), (long)status.st_size,
           status.st_size ? text[status.st_size - 1] : '-', first == 'a' ? 'a' : '-');
}
"""
USES_FILES = """
#include <stdio.h>
main() {
    int number = getpid() * 0;
    freopen("input.txt", "r", stdin);
    freopen("output.txt", "w", stdout);
    scanf("%d", &number);
    printf("%d", number + 1);
}
"""


def test_a_compiled_solution_has_a_judges_files_and_a_python_checker(expect, with_judge):
    sizes = [("", "1 0 - -"), ("az", "1 2 z a"), ("a" * 3_000_000 + "z", "1 3000001 z a")]
    tests = [{"input": text, "output": output} for text, output in sizes]
    same = "def check(input, expected, actual): return expected == actual"
    apps = {"problem_id": 1, "question": "", "input_output": '{"inputs": ["1"], "outputs": ["2"]}'}
    expect(
        [("passed", row(MAPS_STDIN, same, tests)), ("passed", apps | {"code": USES_FILES})], "--language", "c"
    )


def test_a_python_checker_that_can_accept_nothing_is_not_silent(expect):
    def row(checker):
        return {"code": "print(3)", "tests": [{"input": "9", "output": "3"}], "checker": checker}

    unfit, *rejecting = expect(
        [
            ("invalid", row("def check(expected, actual): return True")),
            ("wrong_answer", row("def check(i, e, a): return True, 'ok'")),
            ("wrong_answer", row("def check(i, e, a): assert e.split() == a.split()")),
        ]
    )
    assert "takes 2 positional arguments" in unfit["failure"]["message"]
    assert [row["warnings"] for row in rejecting] == [
        ["the checker rejects the expected output of some tests"]
    ] * 2
