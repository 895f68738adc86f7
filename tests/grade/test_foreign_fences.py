"""Which fence `--extract` chooses in a language other than Python."""

import pytest

pytestmark = pytest.mark.usefixtures("with_judge")

PASS, WRONG = "passed", "wrong_answer"
STDIN = {"tests": [{"input": "1 2\n", "output": "3\n"}]}


def reply(language, problem, *codes):
    """A code is in a fence of the language, unless it is a pair of a tag and the code."""
    pairs = [(language, code) if isinstance(code, str) else code for code in codes]
    text = "".join(f"Then:\n```{tag}\n{code}\n```\n" for tag, code in pairs)
    return {"language": language, "response": text, **problem}


def test_a_script_is_graded_and_not_the_command_that_runs_it(expect):
    right, awk = "read a b\necho $((a + b))", "awk '{print $1 + $2}'"
    use = 'chmod +x sum.sh\necho "1 2" | ./sum.sh'
    cases = [
        (PASS, right, use),
        (PASS, right, ("sh", 'echo "1 2" | bash sum.sh')),
        (PASS, right, 'while read line; do echo "$line" | ./sum; done < cases'),
        (PASS, awk, f"echo 5 6 | {awk}"),
        (PASS, "echo 3", use),
        (PASS, ("", "echo 3"), use),
        (PASS, f"{right}\n: sum.sh", ("", "3")),
        (PASS, f'# sum.sh\n{right} || echo "usage: ./sum.sh"', "read a b"),
        (WRONG, right, awk.replace("+", "-"), use),
    ]
    expect([(verdict, reply("bash", STDIN, *codes)) for verdict, *codes in cases], "--extract")


def test_the_last_program_that_reads_and_prints_is_graded(expect):
    reads = 'const [a, b] = require("fs").readFileSync(0, "utf8").split(" ").map(Number);'
    right, wrong = reads + "console.log(a + b)", reads + "console.log(a - b)"
    in_c = '#include <stdio.h>\nint main() { int a, b; scanf("%d %d", &a, &b); printf("%d", a + b); }'
    generator = '#include <stdio.h>\nint main() { puts("1 2"); /* for scanf */ }'
    expect(
        [
            (PASS, reply("js", STDIN, f"function main() {{ {wrong} }}\nmain()", right)),
            (WRONG, reply("js", STDIN, f"function main() {{ {right} }}\nmain()", wrong)),
            (PASS, reply("js", STDIN, right, reads)),
            (PASS, reply("c", STDIN, in_c, generator, 'scanf("%d", &n); printf("%d", n);')),
        ],
        "--extract",
    )


def test_a_signature_or_a_quotation_does_not_replace_the_function(expect):
    problem = {"test": "console.assert(add(1, 2) === 3)"}
    start = "function add(x, y) {\n  const both = [x, y];\n"
    right = start + "  return Math.max(...both) + 1;\n}"
    cases = [
        (PASS, right, "function add(x, y) {\n  // ...\n}"),
        (PASS, right, "function add(a, b) { ... }"),
        (PASS, right, "function add(x, y) {"),
        (PASS, right, "const add = (x, y) => ..."),
        (PASS, right, "const add = require('./add');"),
        (WRONG, right, right.replace(" + 1", "")),
        (WRONG, right, "const add = (x, y) => x || {}"),
        (PASS, right, start),
        (PASS, right, start + "  // ... as above\n}"),
    ]
    rows = expect([(verdict, reply("js", problem, *codes)) for verdict, *codes in cases], "--extract")
    assert ["quotation" in str(row.get("warnings")) for row in rows] == [False] * 7 + [True] * 2
