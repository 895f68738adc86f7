"""`mayfly run` and the Python package, in languages other than Python."""

import contextlib
import json
import signal
import subprocess

import mayfly
import pytest

ECHO = '#include <stdio.h>\nint main(int n, char **v) { printf("%s %c", v[1], getchar()); return 7; }'


@pytest.fixture
def run_file(command, with_judge, tmp_path):
    """run_file(name, code, flag..., words=(), stdin="") gives the finished `mayfly run`."""

    def run(name, code, *flags, words=(), stdin=""):
        (tmp_path / name).write_bytes(code if isinstance(code, bytes) else code.encode())
        line = [command, "run", *flags, tmp_path / name, *words]
        return subprocess.run(line, input=stdin, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", ["a.c", "a.cc", "a.CPP", "-o $(x) {out}.c", "@é.c"])
def test_the_extension_gives_the_language_whatever_the_name(run_file, name):
    done = run_file(name, ECHO, words=["{file} *"], stdin="z")
    assert (done.returncode, done.stdout) == (7, "{file} * z")


def test_the_flag_wins_over_the_extension(run_file):
    assert run_file("a.py", ECHO, "--language=C", words=["a"], stdin="b").stdout == "a b"
    assert run_file("a.c", "print(1)", "--language=python").stdout == "1\n"


def test_an_extension_that_no_language_claims_is_python(run_file):
    assert run_file("a.txt", "print(1)").stdout == "1\n"


def test_code_that_does_not_compile(run_file):
    result = json.loads(run_file("a.c", "int main() { return absent; }", "--json").stdout)
    assert (result["status"], result["error"]["name"], result["stdout"]) == ("error", "CompileError", "")
    assert "a.c:1:21: error" in result["stderr"]


def test_a_compiler_has_its_own_limits(run_file):
    assert run_file("a.c", "int main() {}", "--memory=16", "--max-processes=2").returncode == 0
    done = run_file("a.cpp", "#include <bits/stdc++.h>\nint main() {}", "--compile-timeout=0.05")
    assert (done.returncode, done.stderr) == (1, "mayfly: the compiler ran out of time\n")


def test_a_compiler_has_the_files_and_the_flags_and_its_warnings_are_not_output(run_file, tmp_path):
    (tmp_path / "six.h").write_text("#warning hello\n#define SIX 6\n")
    code = '#include "six.h"\n#include <stdio.h>\nint main() { fprintf(fopen("n", "w"), "%d", SIX * N); }'
    done = run_file("a.c", code, f"--file={tmp_path}/six.h", "--compiler-flag=-DN=7", f"--out={tmp_path}/out")
    assert (done.returncode, done.stderr) == (0, "")
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"n": "42"}


def test_a_flag_replaces_the_rows_own_of_that_name(run_file):
    assert run_file("a.rs", "fn main() { let async = 1; }", "--compiler-flag=--edition=2015").returncode == 0


def test_ctrl_c_stops_a_compiler(command, with_judge):
    endless = "#include </dev/ptmx>\nint main() {}"
    with subprocess.Popen([command, "run", "--language=c", "-c", endless]) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == -signal.SIGINT


PRINT = "public static void main(String[] a) { System.out.print(%d); }"


@pytest.mark.parametrize(
    "code",
    [
        "package a.b;\nclass A { void f() { B.main(null); } }\nclass B { " + PRINT % 1 + " }",
        "/*\npublic class Old {}\n*/\nclass Aside { "
        + PRINT % 2
        + " }\n  public final\nclass X { "
        + PRINT % 1
        + " }",
    ],
    ids=["no public class", "two mains"],
)
def test_java_finds_its_main_class(run_file, code):
    assert run_file("answer.java", code).stdout == "1"


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.sh", "if true; then\n  printf 1\nfi\n"),
        ("A.java", "public class A {\n" + PRINT % 1 + "\n}\n"),
        ("a.js", "#!/usr/bin/env node\nprocess.stdout.write('1')\n"),
    ],
    ids=["bash", "java", "javascript"],
)
def test_a_file_as_windows_saves_it(run_file, name, code):
    assert run_file(name, code.replace("\n", "\r\n").encode("utf-8-sig")).stdout == "1"


def test_flags_for_no_compiler_are_refused(run_file):
    assert "is for a language that is compiled" in run_file("a.py", "", "--compiler-flag=-O").stderr


def test_a_language_that_is_not_there_is_named(run_file, monkeypatch, tmp_path):
    def complaint(*flags):
        done = run_file("a.rs", "", *flags)
        assert done.returncode == 2
        return done.stderr

    assert '"cobol" is not supported: the installed images have bash, python, c,' in complaint(
        "--language=cobol"
    )
    assert '"python" does not have the language rust' in complaint("--image=python")
    monkeypatch.setenv("MAYFLY_HOME", str(tmp_path / "home"))
    assert "mayfly image install judge" in complaint()


def test_the_python_package(with_judge):
    with contextlib.closing(mayfly.Server(flags=["--timeout=29"])) as server:
        result = mayfly.run(ECHO, language="c", args=["a"], stdin="b", server=server)
        assert (result.exit_code, result.stdout) == (7, "a b")
        failed = mayfly.run(
            ECHO, language="c", compiler_flags=["-Werror", "-Wunused-parameter"], server=server
        )
        assert failed.error.name == "CompileError" and "unused parameter" in failed.stderr
        with pytest.raises(ValueError, match="not supported"):
            mayfly.run("", language="cobol", server=server)
        problem = {"tests": [{"input": "1", "output": "2"}]}
        answers = ['int puts(const char *); int main() { puts("2"); }', "int main() {}"]
        results = mayfly.grade_answers(problem, answers, language="c", server=server)
        assert [result["verdict"] for result in results] == ["passed", "wrong_answer"]
