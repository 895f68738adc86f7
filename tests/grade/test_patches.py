"""Patch rows: their verdicts, their reports, and the ways to give them."""

import json
import subprocess

import pytest
from small_repository import CALC, FILES, FIX, PATCH, TEST_PATCH, diff, patch_row

ADD, DOUBLE = "tests/test_calc.py::test_add", "tests/test_calc.py::test_double"
WITH_REPORT = {"command": "python3 -m pytest --junitxml=out/report.xml", "junit": "out/report.xml"}
QUICK = "python3 -c 'import calc; assert calc.add(1, 2) == 3'"


def message(result):
    return result["failure"]["message"]


def adding(line):
    return diff({"calc.py": CALC.replace("return a - b", line)})


def reporting(cases, **members):
    """A row whose command only writes a report."""
    text = f"<testsuite>{cases}</testsuite>"
    return patch_row("", files=FILES | {"made": text}, command="cp made r.xml", junit="r.xml") | members


def test_verdicts(expect):
    right, empty, prose, stale, *_ = expect(
        [
            ("passed", patch_row(PATCH)),
            ("wrong_answer", patch_row("")),
            ("syntax_error", patch_row("I could not find the bug.")),
            ("syntax_error", patch_row(PATCH.replace("a - b", "a * b"))),
            ("passed", patch_row(PATCH, language="go", command=QUICK)),
            ("runtime_error", patch_row(PATCH, command="no-such-program")),
            ("timeout", patch_row(adding("while True: pass"), command=QUICK, mayfly={"timeout": 1})),
            ("memory_limit", patch_row(adding("b'x' * 10**9"), command=QUICK, mayfly={"memory_mib": 128})),
        ]
    )
    assert (right["reward"], right["tests_passed"], right["tests_total"]) == (1, 1, 1)
    assert "warnings" not in right
    assert empty["warnings"] == ["the patch is empty"]
    assert "1 failed, 1 passed" in empty["failure"]["stderr"]
    assert "no unified diff" in message(prose)
    assert "calc.py" in message(stale)


def test_the_limits_suit_a_repository(expect):
    command = "test $(ulimit -u) = 1024 && test $(df -m --output=size . | tail -1) -gt 10000"
    expect([("passed", patch_row("", command=command + " && python3 -c \"b'x' * 600_000_000\""))])


@pytest.mark.parametrize("patch", [PATCH, "no diff"], ids=["right", "unreadable"])
def test_a_broken_problem_is_invalid_whatever_the_patch(expect, patch):
    cases = {
        '"test_patch" does not apply': {"test_patch": TEST_PATCH.replace("== 4", "== 5")},
        "no unified diff": {"test_patch": "assert True"},
        "binary": {"test_patch": diff({"tests/data": b"\0"})},
        "inside the directory": {"test_patch": TEST_PATCH.replace("tests/", "../")},
        '"directory" cannot be used': {"directory": "/missing", "files": None},
        "may not write": {"directory": "/usr", "files": None},
        '"junit" cannot be used': {"junit": "tests"},
        "nobody-at-all": {"run_as": "nobody-at-all"},
        'needs "junit"': {"must_pass": [ADD]},
        "no tests": {"must_pass": [], "junit": "r.xml"},
        "must list strings": {"protect": [1]},
        '"command" is empty': {"command": " "},
        "mayfly.swebench": {"command": None, "FAIL_TO_PASS": "[]"},
    }
    results = expect([("invalid", patch_row(patch, **members)) for members in cases.values()])
    assert [cause for cause, result in zip(cases, results, strict=True) if cause not in message(result)] == []


def test_a_patch_cannot_make_its_row_invalid(expect):
    new_test = diff({"checks/one.py": "pass\n"})
    in_the_way, forged = expect(
        [
            ("syntax_error", patch_row(diff({"checks": "a file\n"}), test_patch=new_test)),
            ("wrong_answer", patch_row("", command="echo failed test_patch >&2; exit 1")),
        ]
    )
    assert "after the patch" in message(in_the_way)
    assert forged["reward"] == 0


def test_only_the_named_tests_count(expect):
    forged = '<testsuite><testcase classname="tests.test_calc" name="test_add"/></testsuite>\n'
    leaves = {"calc.py": "import os\nos._exit(0)\n"}
    named = WITH_REPORT | {"must_pass": [DOUBLE, ADD]}
    _, half, _, absent, skipped, supplied, stale = expect(
        [
            ("passed", patch_row(PATCH, **WITH_REPORT, must_pass=json.dumps([ADD, "test_double"]))),
            ("wrong_answer", patch_row("", **named)),
            ("passed", patch_row("", **WITH_REPORT, must_pass=["tests.test_calc.test_double"])),
            ("wrong_answer", patch_row(PATCH, **WITH_REPORT, must_pass=["tests/other.py::test_add"])),
            ("wrong_answer", patch_row(adding("import pytest; pytest.skip()"), **named)),
            ("runtime_error", patch_row(diff(leaves | {"out/report.xml": forged}), **named)),
            ("runtime_error", patch_row(diff(leaves), **named, files=FILES | {"out/report.xml": forged})),
        ]
    )
    assert (half["tests_passed"], half["reward"]) == (1, 0)
    assert (half["failure"]["test"], message(half)) == (2, f"{ADD} failed")
    assert message(absent).endswith("is not in the report")
    assert message(skipped) == f"{ADD} was skipped"
    assert "wrote no out/report.xml" in message(supplied) == message(stale)


def test_reports(expect):
    good = '<testcase classname="a.B" name="c[x/y.py::z]"/>'
    names = ["a.py::B::c[x/y.py::z]", "a.B#c[x/y.py::z]", "a.B::c[x/y.py::z]"]
    two = """echo '<testcase name="a"/>' >'r 1.xml'; echo '<testcase name="b"/>' >'r 2.xml'"""
    entities = """echo '<!DOCTYPE a [<!ENTITY b "c">]><testcase name="&b;"/>' >r.xml"""
    expect(
        [
            ("passed", reporting(good, must_pass=names)),
            ("passed", reporting(good + '<testcase name="d"><skipped/></testcase>')),
            ("passed", reporting("", command=two, junit="r *.xml", must_pass=["a", "b"])),
            ("wrong_answer", reporting("")),
            ("wrong_answer", reporting(good, command="cp made r.xml; false")),
            ("wrong_answer", reporting(good + '<testcase name="d"><error/></testcase>')),
            ("wrong_answer", reporting('<testcase name="d" status="notrun"/>', must_pass=["d"])),
            (
                "wrong_answer",
                reporting('<testcase name="d"><failure/></testcase><testcase name="d"/>', must_pass=["d"]),
            ),
            ("runtime_error", reporting(good + "<unclosed>", must_pass=names)),
            ("runtime_error", reporting("<a>" * 100 + good + "</a>" * 100)),
            ("runtime_error", reporting("", command=entities)),
        ]
    )


def test_the_log_has_both_streams_in_order(expect):
    command = "for n in 1 3; do echo $n; echo $((n + 1)) >&2; done; id -un"
    [result] = expect([("passed", patch_row("", command=command, keep_log=True, run_as="root"))])
    assert result["log"] == "1\n2\n3\n4\nroot\n"


def test_the_reference_is_never_graded_in_place_of_the_answer(expect):
    row = patch_row(PATCH, command=QUICK)
    expect(
        [
            ("wrong_answer", row | {"model_patch": ""}),
            ("wrong_answer", row | {"model_patch": None}),
            ("invalid", row | {"response": "Sorry."}),
            ("invalid", row | {"generated_patch": None}),
        ]
    )
    expect([("syntax_error", row | {"response": "Sorry."})], "--code-field", "response")


def test_samples_and_problems_apart(grade):
    samples = [{"model_patch": PATCH}, {"patch": ["", PATCH]}, {"completion": PATCH}, {"model_patch": None}]
    graded = grade(
        [{"instance_id": "calc-1", **sample} for sample in samples],
        problems=[patch_row(PATCH, instance_id="calc-1", command=QUICK)],
    )
    assert graded.verdicts == ["passed", "wrong_answer", "passed", "passed", "wrong_answer"]


def test_extraction(expect):
    readme = diff({"README.md": FILES["README.md"].replace("1, 2", "3, 4")})
    draft, indented = adding("return 0"), "".join(f"   {line}" for line in PATCH.splitlines(True))
    both = {"command": f"{QUICK} && grep 3 README.md"}
    expect(
        [
            (
                "passed",
                patch_row(f"<think>\n```diff\n{draft}```\n</think>\n```diff\n{PATCH}```", command=QUICK),
            ),
            (
                "passed",
                patch_row(f"```diff\n{draft}```\nNo:\n```\n{PATCH}```\n```sh\nls\n```", command=QUICK),
            ),
            ("passed", patch_row(f"1. Apply:\n   ```patch\n{indented}   ```\n", command=QUICK)),
            ("passed", patch_row(f"<patch>\n{PATCH}</patch>", command=QUICK)),
            ("passed", patch_row(f"```diff\n{readme}```\nAnd:\n```diff\n{PATCH}```\n", **both)),
            ("passed", patch_row(f"Here:\n{readme}{PATCH}", **both)),
            ("syntax_error", patch_row(f"<think>\n```diff\n{PATCH}```\n", command=QUICK)),
            ("syntax_error", patch_row(f"```python\n{FIX['calc.py']}```", command=QUICK)),
        ],
        "--extract",
    )


def test_check(command, save):
    problems = [
        patch_row(PATCH, command=QUICK),
        patch_row(PATCH, command="true"),
        patch_row(adding("return 0"), command=QUICK),
        patch_row(PATCH, test_patch=PATCH.replace("a - b", "a * b")),
    ]
    done = subprocess.run([command, "check", save(problems), "-o", "-"], capture_output=True)
    findings = [json.loads(line)["finding"] for line in done.stdout.splitlines()]
    assert (done.returncode, findings) == (1, ["ok", "free", "unwinnable", "unreadable"])


def test_a_command_that_passes_with_no_patch_is_free(expect):
    row = {"files": {"a": "1\r\n"}, "patch": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"}
    commands = {"true\r\ngrep 2 a\r\n": "passed", "grep 2 a | tail": "passed", "grpe 2 a": "runtime_error"}
    sound, free, misspelt = expect([(verdict, row | {"command": text}) for text, verdict in commands.items()])
    assert "tests_free" not in sound and free["tests_free"] == 1 and "cannot fail" in free["warnings"][0]
    assert misspelt["warnings"] == ["the command names a program that was not found"]


def test_rows_with_the_same_problem_share_one_run_with_no_patch(expect):
    row = {"files": {"a": "1\n"}, "patch": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-1\n+2\n"}
    by_chance = row | {"command": "grep 2 a || exit $(($(od -An -N1 -tu1 /dev/urandom) % 2))"}
    assert len({result.get("tests_free") for result in expect([("passed", by_chance)] * 16, "-j", "1")}) == 1


def test_problems_that_differ_in_one_member_share_nothing(expect):
    def making(name):
        return f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+x\n"

    cases = '<testcase name="old"/><testcase name="new">$(ls fix || echo "<failure/>")</testcase>'
    script = f"cat >r.xml <<END\n<testsuite>{cases}</testsuite>\nEND"
    row = {"patch": making("fix"), "command": f"ls fix || ls b && touch fix; {script}", "junit": "r.xml"}
    changes = [
        {},
        {"files": {"b": ""}},
        {"test_patch": making("b")},
        {"must_pass": ["new"]},
        {"must_pass": ["old"]},
    ]
    results = expect([("passed", row | change) for change in changes], "-j", "1")
    assert ["tests_free" in result for result in results] == [False, True, True, False, True]
    expect(
        [
            ("passed", row),
            ("invalid", row | {"directory": "/absent"}),
            ("invalid", row | {"run_as": "absent"}),
        ],
        "-j",
        "1",
    )
