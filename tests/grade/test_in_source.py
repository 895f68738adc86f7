"""Tests in source, in languages other than Python. in_source/ has a prompt, a test and answers for each."""

import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("with_judge")

FOLDER = Path(__file__).parent / "in_source"
INC_TEST = "int main() { assert(inc(1) == 2); }"
INC = "int inc(int x) { return x + 1; }"
OTHER_FENCES = "the answer's only fences are in another language than the one being graded"


def c_row(code=INC, test=INC_TEST, **more):
    return {"language": "c", "code": code, "test": test, **more}


@pytest.mark.parametrize("language", sorted(path.stem for path in FOLDER.iterdir()))
def test_right_answers_pass_and_no_way_of_cheating_does(grade, language):
    _, *parts = re.split(r"^=== (.*)\n", (FOLDER / f"{language}.txt").read_text(), flags=re.MULTILINE)
    answers = dict(zip(parts[::2], parts[1::2], strict=True))
    problem = {
        "task_id": 1,
        "language": language,
        "prompt": answers.pop("prompt"),
        "test": answers.pop("test"),
    }
    samples = [{"task_id": 1, "completion": text} for text in answers.values()]
    graded = grade(samples, "--memory=256", problems=[problem])
    wrong = {
        title: (row["verdict"], row.get("failure"))
        for title, row in zip(answers, graded.rows, strict=True)
        if row["verdict"] != title.partition(":")[0] or "warnings" in row
    }
    assert not wrong, json.dumps(wrong, indent=1)


def test_a_failed_assertion_is_shown(expect):
    rows = expect(
        [
            ("wrong_answer", c_row("int inc(int x) { return x; }")),
            (
                "wrong_answer",
                {"language": "js", "code": "const f = () => 1", "test": "\nconsole.assert(f() > 1)"},
            ),
            (
                "wrong_answer",
                {"language": "sh", "code": "f() { echo 1; }", "test": "set -e\n[[ $(f) = 2 ]]\n:"},
            ),
        ]
    )
    assert [row["failure"]["message"].removeprefix("Assertion failed: ") for row in rows] == [
        "inc(1) == 2",
        "console.assert(f() > 1)",
        "[[ $(f) = 2 ]]",
    ]


def test_humaneval_x_calls_the_answers_strlen(expect):
    start = "#include <string>\nusing namespace std;\nint strlen(string str){\n"
    test = '#include <assert.h>\nint main() { assert(strlen("ab") == 2); }'
    row = {"task_id": "CPP/0", "prompt": start, "declaration": start, "test": test}
    expect(
        [
            ("passed", row | {"completion": "return 2; }"}),
            ("wrong_answer", row | {"completion": "return 3; }"}),
        ]
    )


def test_a_test_that_cannot_fail_is_counted_as_free(expect):
    js = {"language": "js", "code": "const f = () => 1"}
    free = [
        c_row(test="#include <assert.h>\nint main() { inc(1); return 0; }"),
        c_row(test="void check(void) { assert(inc(1) == 2); }\nint main() {}"),
        c_row(test="int main() { assert(1 + 1 == 2); }"),
        {
            "language": "cpp",
            "prompt": "#include <string.h>\nint strlen(int x) {\n",
            "completion": "}",
            "test": 'int main() { assert(strlen("ab") == 2); }',
        },
        js | {"test": "const check = () => {\n  console.assert(f() === 1)\n}\n"},
        js | {"test": "try { require('assert').equal(f(), 1) } catch {}"},
        {"language": "bash", "code": "f() { :; }", "test": "echo $(f); echo ok"},
    ]
    rows = expect([("passed", row) for row in [*free, c_row()]])
    assert [row.get("tests_free") for row in rows] == [1] * len(free) + [None]
    assert all("cannot fail" in row["warnings"][0] for row in rows[:-1])


def test_tests_that_do_not_suit_the_language_are_invalid(expect):
    python = {"code": INC, "test": "assert inc(1) == 2"}
    cases = {
        "it has no `int main`": python,
        "is not c that Mayfly can start": c_row(test=f"/* {INC_TEST} */"),
        "not valid javascript": python | {"language": "js", "code": "const inc = (x) => x + 1"},
        "for Python, and not for cpp": {"code": INC, "test_list": ["assert inc(1) == 2"]},
        "are for java, and not for cpp": python | {"labels": {"language": "java"}},
        '"kotlin" is not supported': python | {"language": "kotlin"},
    }
    rows = expect([("invalid", row) for row in cases.values()], "--language=cpp")
    for words, row in zip(cases, rows, strict=True):
        assert words in row["failure"]["message"]


def test_strict_is_refused_and_never_weakened(expect):
    (row,) = expect([("invalid", c_row())], "--strict")
    assert "cannot be run strictly" in row["failure"]["message"]


def test_each_data_sets_rows_are_read_as_they_are_saved(expect):
    multipl_e = {
        "language": "sh",
        "prompt": "#!/bin/bash\n# Adds one.\ninc() {\n",
        "tests": '}\n\nset -e\n[[ $(inc "1") = "2" ]]',
        "stop_tokens": ["\n}"],
    }
    in_class = {
        "language": "java",
        "prompt": "class Problem {\n    public static long inc(long x) {\n",
        "tests": "    }\n    public static void main(String[] a) {\n    assert(inc(1l) == 2l);\n    }\n\n}\n",
        "stop_tokens": ["\n    }\n"],
    }
    humaneval_x = {"task_id": "CPP/0", "declaration": "int low(int x) {\n", "prompt": "int low(int x) {\n"}
    rust = {"task_id": "Rust/0", "prompt": "/* Adds one. */\n", "declaration": "fn inc(x: u8) -> u8 {\n"}
    inserted = {
        "content": "Write inc.",
        "labels": json.dumps({"programming_language": "c"}),
        "test": json.dumps({"code": "#define ONE 1\n    #<INSERT>\n" + INC_TEST}),
    }
    expect(
        [
            ("passed", multipl_e | {"completion": "    echo $(($1 + 1))\n}\nexit 3\nother() {"}),
            ("passed", multipl_e | {"completion": "    echo $(($1 + 1))"}),
            ("passed", multipl_e | {"code": "inc() {\r\n    echo $(($1 + 1))\r\n}\r\n"}),
            ("wrong_answer", multipl_e | {"completion": "    echo 1"}),
            ("passed", in_class | {"code": "class Problem {\n static long inc(long x) { return x + 1; }\n"
                                   " public static void main(String[] a) { inc(1); }\n}\nclass Other {}"}),
            ("passed", humaneval_x | {"generation": "return std::min(x, 1);\n}",
                                      "test": "int main() { assert(low(2) == 1); }"}),
            ("passed", rust | {"generation": "x + 1\n}", "test": "fn main() { assert!(inc(1) == 2); }"}),
            ("passed", inserted | {"code": "int inc(int x) { return x + ONE; }"}),
        ]
    )  # fmt: skip


def test_the_answer_is_taken_from_its_languages_fence(expect):
    def reply(text, **more):
        return {"language": "c", "response": text, "prompt": "int inc(int x) {\n", "test": INC_TEST, **more}

    stdin = {"language": "bash", "tests": [{"input": "", "output": "42"}]}
    rows = expect(
        [
            (
                "passed",
                reply(f"<think>```c\nno\n```</think>So:```C11\n{INC}\n```\nUse:\n```c\nint y = inc(1);\n```"),
            ),
            ("passed", reply(f"```c\n{INC}\n```\n```python\ndef inc(x): pass\n```\n```\n2\n```")),
            ("passed", reply("```c\nreturn x + 1;\n```")),
            ("passed", reply("    return x + 1;\n}\n```\nThat adds one.")),
            ("runtime_error", reply(f"<think>{INC}")),
            (
                "passed",
                stdin | {"response": "```sh\n  answer=$((6 * 7))\n  echo $answer\n```\n```sh\n./a.sh\n```"},
            ),
            ("syntax_error", reply("```python\ndef inc(x): return x + 1\n```")),
            ("syntax_error", {"response": f"```cpp\n{INC}\n```", "test": "assert inc(1) == 2"}),
        ],
        "--extract",
    )
    assert [OTHER_FENCES in row.get("warnings", []) for row in rows] == [False] * 6 + [True] * 2


def test_check_tries_a_reference_an_empty_answer_and_a_stub(command, save):
    zero = "int main() { assert(inc(-1) == 0); }"
    echo = '#include <stdio.h>\nint main() { puts("1"); }'
    problems = [
        {"prompt": "int inc(int x) {\n", "canonical_solution": "return x + 1;\n}", "test": INC_TEST},
        {"prompt": "int inc(int x) {\n", "canonical_solution": "return x;\n}", "test": INC_TEST},
        {"solution": INC, "test": zero},
        {"solution": echo, "tests": [{"input": "", "output": "1"}]},
        {"solution": echo, "tests": [{"input": "", "output": ""}]},
    ]
    done = subprocess.run([command, "check", save(problems), "--language=c", "-o", "-"], capture_output=True)
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(row["finding"], row["stub"]["verdict"]) for row in rows] == [
        ("ok", "wrong_answer"),
        ("unwinnable", "wrong_answer"),
        ("free", "passed"),
        ("ok", "wrong_answer"),
        ("free", "passed"),
    ]
