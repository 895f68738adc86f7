"""Kattis's problem packages as the problems of `mayfly grade` and `mayfly check`."""

import json
import os
import stat
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

MODERN = "problem_format_version: 2025-09\n"
DOUBLE = "print(2 * int(input()))"
ONLY_SMALL = "n = int(input()); print(2 * n if n < 5 else 0)"


@pytest.fixture(autouse=True)
def with_yaml(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


def doubling(**numbers):
    """doubling(secret__big=9) gives the two files of the test data/secret/big."""
    return {
        f"data/{name.replace('__', '/')}.{ending}": f"{number * factor}\n"
        for name, number in numbers.items()
        for ending, factor in (("in", 1), ("ans", 2))
    }


PLAIN = {"problem.yaml": "name: Double\n", "submissions/accepted/a.py": DOUBLE} | doubling(
    sample__1=1, secret__1=7
)
GROUPS = doubling(sample__1=9, secret__a__1=1, secret__a__2=2, secret__b__1=3, secret__b__2=7)


@pytest.fixture
def packages(tmp_path):
    """packages(name=files, ...) gives a folder of packages."""

    def write(**named):
        for name, files in named.items():
            for path, content in files.items():
                whole = tmp_path / "packages" / name / path
                whole.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, Path):
                    whole.symlink_to(content)
                else:
                    whole.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "packages"

    return write


def zipped(path, files, top=""):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(top + name)
            member.external_attr = (stat.S_IFLNK if isinstance(content, Path) else stat.S_IFREG) << 16
            archive.writestr(member, str(content))
    return path


def sample(task, code, **more):
    return {"task_id": task, "code": code, **more}


def test_a_folder_an_archive_and_a_folder_of_them(expect, packages, tmp_path):
    files = PLAIN | {"data/secret/2.in": Path("../sample/1.in"), "data/secret/2.ans": Path("../sample/1.ans")}
    folder = packages(double=files)
    (tmp_path / "archives").mkdir()
    flat = zipped(tmp_path / "archives/double.kpp", files)
    for problems in (
        folder,
        folder / "double",
        flat,
        flat.parent,
        zipped(tmp_path / "all.zip", files, "double/"),
    ):
        cases = [("passed", sample("double", DOUBLE)), ("wrong_answer", sample("double", ONLY_SMALL))]
        _, wrong = expect(cases, problems=problems)
        assert (wrong["tests_passed"], wrong["tests_total"]) == (2, 3)
        assert "secret/1" in wrong["result"]


def test_limits_and_flags(expect, packages):
    problems = packages(
        limited=PLAIN | {"problem.yaml": MODERN + "limits: {time_limit: 0.3, memory: 64, output: 1}"},
        flagged=PLAIN
        | {
            "problem.yaml": "\ufeffvalidator_flags: float_absolute_tolerance 0.01\r\n",
            "data/secret/testdata.yaml": "output_validator_flags: float_relative_tolerance 0.1",
        },
        windows=PLAIN
        | {
            "problem.yaml": MODERN,
            "data/secret/1.yaml": "output_validator_args: [space_change_sensitive]",
            "data/secret/1.in": "\ufeff7\r\n",
            "data/secret/1.ans": "14\r\n",
        },
        binary={"problem.yaml": "", "data/secret/1.in": b"\xff\r\n", "data/secret/1.ans": b"\xff"},
    )
    rows = expect(
        [
            ("timeout", sample("limited", "import time\nwhile time.process_time() < 1: pass\n" + DOUBLE)),
            ("memory_limit", sample("limited", "x = b'x' * (100 << 20)")),
            ("output_limit", sample("limited", "print(' ' * (2 << 20))")),
            ("passed", sample("flagged", "print(2 * int(input()) + 0.005)")),
            ("wrong_answer", sample("flagged", "print(2 * int(input()) + 0.5)")),
            ("passed", sample("windows", DOUBLE)),
            ("wrong_answer", sample("windows", DOUBLE + "; print()")),
            ("passed", sample("binary", "sys.stdout.buffer.write(sys.stdin.buffer.read())")),
        ],
        problems=problems,
    )
    assert [rows[i]["tests_passed"] for i in (4, 6)] == [1, 1]


def test_scores(grade, packages):
    gives_half = "import sys\nopen(sys.argv[3] + 'score_multiplier.txt', 'w').write('0.5')\nsys.exit(42)"
    modern = GROUPS | {
        "problem.yaml": MODERN + "type: scoring",
        "data/secret/a/test_group.yaml": "max_score: 40",
        "data/secret/b/test_group.yaml": "max_score: 60\nscore_aggregation: sum\nrequire_pass: secret/a",
    }
    problems = packages(
        modern=modern,
        halved=modern | {"output_validator/half.py": gives_half},
        legacy=GROUPS
        | {
            "problem.yaml": "type: scoring",
            "data/testdata.yaml": "on_reject: continue\ngrader_flags: ignore_sample",
            "data/secret/testdata.yaml": "grader_flags: accept_if_any_accepted",
            "data/secret/a/testdata.yaml": "accept_score: 25\ngrader_flags: min",
            "data/secret/b/testdata.yaml": "accept_score: 75\ngrader_flags: min",
        },
        all_or_nothing=GROUPS | {"problem.yaml": "type: scoring"},
    )
    only_large = "n = int(input()); print(2 * n if n > 1 else 0)"
    cases = [
        ("modern", DOUBLE, "passed", 100, 1),
        ("modern", ONLY_SMALL, "wrong_answer", 70, 0.7),
        ("modern", only_large, "wrong_answer", 0, 0),
        ("halved", DOUBLE, "wrong_answer", 70, 0.7),
        ("legacy", DOUBLE, "passed", 100, 1),
        ("legacy", ONLY_SMALL, "wrong_answer", 25, 0.25),
        ("legacy", only_large, "wrong_answer", 75, 0.75),
        ("all_or_nothing", DOUBLE, "passed", 5, 1),
        ("all_or_nothing", only_large, "wrong_answer", 0, 0),
    ]
    rows = grade([sample(task, code) for task, code, *_ in cases], problems=problems).rows
    assert [(r["task_id"], r["code"], r["verdict"], r["score"], r["reward"]) for r in rows] == cases


def test_validators_and_included_files(expect, packages, with_judge):
    asks = """
        #include <stdio.h>
        int twice(int);
        int main(int argc, char **argv) {
            int number, reply;
            fscanf(fopen(argv[1], "r"), "%d", &number);
            printf("%d\\n", number), fflush(stdout);
            return scanf("%d", &reply) == 1 && reply == twice(number) ? 42 : 43;
        }"""
    twice = "int twice(int n) { return {{factor}} * n; }"
    driver = (
        '#include <stdio.h>\nint f(int); int main(void) { int n; scanf("%d", &n); printf("%d\\n", f(n)); }'
    )
    problems = packages(
        talk=PLAIN
        | {
            "problem.yaml": MODERN + "type: interactive\nconstants: {factor: 2}\nlanguages: [c, python3]",
            "output_validator/a.c": twice,
            "output_validator/b.c": asks,
            "include/python3/given.py": "FACTOR = {{factor}}",
            "include/c/main.c": driver,
        },
        legacy=PLAIN
        | {
            "problem.yaml": "validation: custom\nvalidator_flags: hello",
            "output_validators/v.py": "import sys; sys.exit(42 if input() == sys.argv[4] else 43)",
        },
    )
    expect(
        [
            ("passed", sample("talk", "import given; print(given.FACTOR * int(input()))")),
            ("passed", sample("talk", "int f(int n) { return 2 * n; }", language="c")),
            ("wrong_answer", sample("talk", "int f(int n) { return 2; }", language="c")),
            ("invalid", sample("talk", "echo 2", language="bash")),
            ("passed", sample("legacy", "print('hello')")),
            ("wrong_answer", sample("legacy", DOUBLE)),
        ],
        problems=problems,
    )


def check(command, path):
    done = subprocess.run([command, "check", path, "-o", "-"], capture_output=True, text=True)
    return done, {row["task_id"]: row for row in map(json.loads, done.stdout.splitlines())}


def test_check_grades_the_accepted_submissions(command, packages, with_judge):
    in_bash = doubling(secret__1=7) | {
        "problem.yaml": "",
        "submissions/accepted/a.sh": "read n; echo $((2 * n))",
    }
    done, rows = check(command, packages(good=PLAIN, bash=in_bash, bad=PLAIN | {"data/secret/1.ans": "0"}))
    assert done.returncode == 1
    assert {task: (row["finding"], row["reference"]["passed"]) for task, row in rows.items()} == {
        "good": ("ok", True),
        "bash": ("ok", True),
        "bad": ("unwinnable", False),
    }


def test_what_cannot_be_graded_is_refused_by_name(command, packages, tmp_path):
    (tmp_path / "private").write_text("not for a package")
    refusals = {
        "multi-pass": {"problem.yaml": MODERN + "type: [pass-fail, multi-pass]"},
        "submit-answer": {"problem.yaml": MODERN + "type: submit-answer"},
        "2030-01": {"problem.yaml": "problem_format_version: 2030-01"},
        "custom grader": {"data/testdata.yaml": "grading: custom"},
        "YAML": {"problem.yaml": "a: ["},
        "needs an output validator": {"problem.yaml": "validation: custom"},
        "build or run": {"problem.yaml": MODERN, "output_validator/run": ""},
        "arguments for the submission": {"data/secret/1.yaml": "args: [x]"},
        "2.ans is missing": {"data/secret/2.in": ""},
        "no argument": {"problem.yaml": "validator_flags: sloppy"},
        "absolute": {"data/secret/1.in": tmp_path / "private"},
        "out of the package": {"data/secret/1.in": Path("../../../../private")},
        "too deeply": {"data/secret/again": Path(".")},
    }
    problems = packages(**{f"p{i}": PLAIN | files for i, files in enumerate(refusals.values())})
    zipped(problems / "linked.zip", PLAIN | refusals["out of the package"])
    done, rows = check(command, problems)
    assert [cause for i, cause in enumerate(refusals) if cause not in rows[f"p{i}"]["cause"]] == []
    assert "out of the package" in rows["linked"]["cause"]
    assert {row["finding"] for row in rows.values()} == {"unreadable"}
    assert "not for a package" not in done.stdout


def test_what_is_no_package(command, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.zip").write_text("text")
    zipped(tmp_path / "climbs.zip", PLAIN | {"../x": ""})
    for name, cause in ("empty", "no problem.yaml"), ("text.zip", "not a zip"), ("climbs.zip", "../x"):
        done, _ = check(command, tmp_path / name)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
