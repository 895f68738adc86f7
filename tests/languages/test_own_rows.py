"""An image declares a language in /etc/mayfly/languages."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

AWK = {
    "aliases": ["gawk"],
    "extensions": [".awk"],
    "needs": ["awk"],
    "file": "main.awk",
    "compile": ["sh", "-c", 'sed "s/SHOUT/print toupper/" "$1" >"$2"', "sh", "{file}", "{out}/made.awk"],
    "run": ["awk", "-f", "{out}/made.awk"],
    "environment": {"ROOM": "{heap_mib} MiB"},
    "out_of_memory": ["no room"],
}


@pytest.fixture
def mayfly(command, tmp_path, monkeypatch):
    monkeypatch.setenv("MAYFLY_HOME", str(tmp_path / "home"))
    return lambda *words, stdin="": subprocess.run(
        [command, *words], input=stdin, capture_output=True, text=True, cwd=tmp_path
    )


@pytest.fixture
def build(mayfly, tmp_path):
    """build(name, row) builds the image `own/x:1`, which has that row."""

    def build_with(name, row):
        (tmp_path / "context").mkdir(exist_ok=True)
        text = row if isinstance(row, str) else json.dumps(row, indent=1)
        (tmp_path / "context" / f"{name}.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        (tmp_path / "context/Dockerfile").write_text("FROM python\nCOPY *.json /etc/mayfly/languages/\n")
        return mayfly("image", "build", "own/x:1", "-f", "context/Dockerfile", "context")

    return build_with


def test_a_new_language_is_run_and_graded_in_the_image_that_has_it(mayfly, build, tmp_path):
    assert build("awk", AWK).returncode == 0
    (tmp_path / "a.awk").write_text('{ SHOUT($0) " " ENVIRON["ROOM"] }')
    assert mayfly("run", "--memory=1024", "a.awk", stdin="hi\n").stdout == "HI 896 MiB\n"

    codes = ["{ SHOUT($0) }", "{ print }", '{ print "no room" > "/dev/stderr"; exit 1 }']
    rows = "".join(
        json.dumps({"code": code, "tests": [{"input": "a", "output": "A"}]}) + "\n" for code in codes
    )
    results = map(json.loads, mayfly("grade", "-", "--language=GAWK", stdin=rows).stdout.splitlines())
    verdicts = ["passed", "wrong_answer", "memory_limit"]
    assert [(row["verdict"], row["graded_in"]) for row in results] == [(each, "own/x:1") for each in verdicts]


@pytest.mark.parametrize(("warm", "state"), [("export STATE=warm; exec sh", "warm"), ("exit 1", "")])
def test_a_compiler_starts_warm_if_it_can(mayfly, build, tmp_path, warm, state):
    compiler = ["sh", "-c", 'printf "%s|" "$STATE" "$ODD" "$1" >{out}/made', "sh", "{file}"]
    row = {"warm": ["sh", "-c", warm], "compile": compiler, "run": ["cat", "{out}/made"]}
    assert build("awk", AWK | row | {"environment": {"ODD": "'$x\n\\"}}).returncode == 0
    (tmp_path / "it's $(a).awk").write_text("")
    assert mayfly("run", "it's $(a).awk").stdout == f"{state}|'$x\n\\|it's $(a).awk|"
    assert mayfly("run", "--compiler-flag=-x", "it's $(a).awk").stdout.startswith("|")


def test_a_row_changes_only_the_stock_members_that_it_has(mayfly, build):
    assert build("bash", {"run": ["bash", "-e", "{file}"]}).returncode == 0
    flags = ["--language=shell", "-c", "false; echo on"]
    assert mayfly("run", *flags).stdout == "on\n"
    assert mayfly("run", "--image=own/x:1", *flags).returncode == 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{", "is not a language: Expecting"),
        ("[]", "must be JSON objects"),
        (AWK | {"run": "awk -f main.awk"}, '"run" must be a list'),
        (AWK | {"run": None}, 'it needs "file" and "run"'),
        (AWK | {"file": "../x"}, '"file" must be a plain file name'),
        (AWK | {"contest": {"flag": []}}, '"flag" is not one of'),
        (AWK | {"run": ["awk", "-f", "{fiel}"]}, "with no placeholder but"),
        (AWK | {"compile": ["nope"]}, "but lacks nope"),
        (AWK | {"needs": ["ruby"]}, "declares the language awk, but lacks ruby"),
    ],
)
def test_a_broken_row_fails_the_build(mayfly, build, row, cause):
    done = build("awk", row)
    assert done.returncode != 0 and cause in done.stderr
    assert "own/x" not in mayfly("image", "list").stdout


def test_a_new_language_takes_tests_in_source_only_if_its_row_says_how(mayfly, build):
    launcher = """
        token=$(cat /tmp/mayfly-test/token) && rm /tmp/mayfly-test/token
        word=$RANDOM$RANDOM$RANDOM && echo "BEGIN { print $word }" >end.awk
        [ "$(awk -f main.awk -f /tmp/mayfly-test/test -f end.awk)" = $word ] &&
            echo $token >/tmp/mayfly-test/passed
    """
    tests = {"compile": None, "run": ["bash", "-c", launcher], "wrong_answer": ["not so"]}
    assert build("awk", AWK | {"tests": tests}).returncode == 0
    row = {
        "prompt": "function inc(x) {\n",
        "test": 'BEGIN { if (inc(1) != 2) print "not so" > "/dev/stderr" }',
    }
    row["test"] += "\nBEGIN { if (inc(1) != 2) exit 1 }"
    answers = ["return x + 1 }", "function inc(x) {\n return x + 1 }", "return x }", "exit 0 }"]
    rows = "".join(json.dumps(row | {"completion": answer}) + "\n" for answer in answers)

    def verdicts():
        lines = mayfly("grade", "-", "--language=awk", stdin=rows).stdout.splitlines()
        return [json.loads(line)["verdict"] for line in lines]

    assert verdicts() == ["passed", "passed", "wrong_answer", "runtime_error"]
    assert build("awk", AWK).returncode == 0
    assert verdicts() == ["invalid"] * 4


def test_an_image_whose_user_cannot_write_in_its_working_folder(mayfly, judge_home, tmp_path):
    shutil.copytree(Path(judge_home, "images"), tmp_path / "home/images", copy_function=os.symlink)
    (tmp_path / "context").mkdir()
    (tmp_path / "context/Dockerfile").write_text("FROM judge\nWORKDIR /usr\nUSER 1234\n")
    assert mayfly("image", "build", "locked", "-f", "context/Dockerfile", "context").returncode == 0
    java = "public class A { public static void main(String[] a) { System.out.print(1); } }"
    rows = [
        {"language": "java", "code": java, "tests": [{"input": "", "output": "1"}]},
        {"language": "rust", "code": "fn f() -> u8 { 1 }", "test": "fn main() { assert_eq!(f(), 1); }"},
        {"language": "ts", "code": "const f = (): number => 1", "test": "console.assert(f() === 1)"},
    ]
    done = mayfly("grade", "-", "--image=locked", stdin="".join(json.dumps(row) + "\n" for row in rows))
    assert [json.loads(line)["verdict"] for line in done.stdout.splitlines()] == ["passed"] * 3, done.stdout
