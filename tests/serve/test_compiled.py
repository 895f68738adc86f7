"""Judge0's and SandboxFusion's own clients, in the languages of the image `judge`."""

import base64
import os
import shutil
from pathlib import Path

import judge0
import pytest
import sandbox_fusion
from judge0 import Status
from sandbox_fusion import RunCodeRequest
from serve.harness import Server, eventually

C_DOUBLE = '#include <stdio.h>\nint main() { int n; scanf("%d", &n); printf("%d\\n", 2 * n); }'
DOUBLERS = {
    "bash": "read n; echo $((2 * n))",
    "c": C_DOUBLE,
    "cpp": C_DOUBLE,
    "go": 'package main\nimport "fmt"\nfunc main() { var n int; fmt.Scan(&n); fmt.Println(2 * n) }',
    "java": "public class Main { public static void main(String[] words) {"
    " System.out.println(2 * new java.util.Scanner(System.in).nextInt()); } }",
    "javascript": "console.log(2 * Number(require('fs').readFileSync(0, 'utf8')))",
    "rust": "fn main() { let line = std::io::stdin().lines().next().unwrap().unwrap();"
    ' println!("{}", 2 * line.parse::<i32>().unwrap()); }',
    "typescript": "const n: number = Number(require('fs').readFileSync(0, 'utf8')); console.log(2 * n)",
}


@pytest.fixture(scope="module")
def judge(command, judge_home, tmp_path_factory):
    started = Server(
        command, tmp_path_factory.mktemp("judge"), key=None, environment={"MAYFLY_HOME": judge_home}
    )
    yield started
    started.close()


@pytest.fixture
def run(judge):
    client = judge0.Client(judge.url + "/judge0")
    return lambda code, language, **fields: judge0.run(
        client=client, source_code=code, language=language, **fields
    )


@pytest.fixture
def fusion(judge):
    def run_code(code, language, **fields):
        request = RunCodeRequest(code=code, language=language, **{"compile_timeout": 60} | fields)
        return sandbox_fusion.run_code(request, judge.url, max_attempts=1)

    return run_code


def files_of(**files):
    return judge0.Filesystem(content=[judge0.File(name=name, content=text) for name, text in files.items()])


@pytest.mark.parametrize("language", DOUBLERS)
def test_judge0_compiles_once_for_all_cases_and_fits_its_default_memory(run, judge, language):
    before = judge.metric("compilations_total")
    results = run(
        DOUBLERS[language], getattr(judge0, language.upper()), test_cases=[("2", "4"), ("3", "6"), ("4", "9")]
    )
    assert [each.status for each in results] == [Status.ACCEPTED, Status.ACCEPTED, Status.WRONG_ANSWER], (
        results
    )
    assert judge.metric("compilations_total") - before == (language not in ("bash", "javascript"))


def test_judge0_compiler_options_and_files(run):
    code = '#include <stdio.h>\n#include "more.h"\nint main() { printf("%d", A + B); }'

    def output(options, header):
        return run(
            code, judge0.C, compiler_options=options, additional_files=files_of(**{"more.h": header})
        ).stdout

    assert [
        output("-DA=1", "#define B 10"),
        output("-DA=2", "#define B 10"),
        output("-DA=2", "#define B 20"),
    ] == ["11", "12", "22"]
    failed = run(code, judge0.C)
    assert (failed.status, failed.stderr, failed.time) == (Status.COMPILATION_ERROR, None, None)
    assert "more.h" in failed.compile_output
    warned = run("#warning mind this\nint main() { return *(volatile int *)0; }", judge0.C)
    assert warned.status == Status.RUNTIME_ERROR_SIGSEGV and "mind this" in warned.compile_output


def test_judge0_multi_file_programs(run):
    scripts = {
        "compile": "gcc twice.c && ln -s a.out linked && rm twice.c",
        "run": "\ufeff./linked\r\n[ ! -e twice.c ]\r\n",
    }
    result = run(
        "", judge0.MULTI_FILE, additional_files=files_of(**scripts, **{"twice.c": C_DOUBLE}), stdin="21"
    )
    assert (result.status, result.stdout) == (Status.ACCEPTED, "42\n")
    failed = run("", judge0.MULTI_FILE, additional_files=files_of(**scripts))
    assert failed.status == Status.COMPILATION_ERROR and "twice.c" in failed.compile_output
    assert "named run" in run("", judge0.MULTI_FILE, additional_files=files_of(other="")).compile_output


def test_judge0_lists_only_the_languages_that_are_installed(judge, serve, tmp_path):
    def listed(server):
        return {each["id"] for each in server.call("GET", "/judge0/languages").json}

    assert listed(judge) == {46, 48, 49, 50, 52, 53, 54, 60, 62, 63, 71, 73, 74, 89}
    bare = serve(environment={"MAYFLY_HOME": str(tmp_path / "empty")})
    assert 71 in listed(bare) and 54 not in listed(bare)
    reply = bare.call("POST", "/judge0/submissions", {"language_id": 54, "source_code": "int main() {}"})
    assert reply.status == 422 and "mayfly image install judge" in reply.json["language_id"][0]


@pytest.mark.parametrize(
    ("name", "language", "compiles"),
    [("cpp", "cpp", True), ("go", "go", True), ("nodejs", "javascript", False)],
)
def test_fusion_languages(fusion, name, language, compiles):
    reply = fusion(DOUBLERS[language], name, stdin="21")
    assert (reply.status.value, reply.run_result.stdout) == ("Success", "42\n")
    assert (reply.compile_result is not None and reply.compile_result.return_code == 0) == compiles


def test_fusion_tells_of_the_compiler(fusion):
    def summary(reply):
        names = {name: name for name in sandbox_fusion.SummaryMapping.__fields__}
        return sandbox_fusion.summary_run_code_result(reply, sandbox_fusion.SummaryMapping(**names))

    failed = fusion("int main() { return missing; }", "cpp")
    assert (summary(failed), failed.run_result) == ("CompileFailed", None)
    assert "missing" in failed.compile_result.stderr
    assert (
        summary(fusion("#include <bits/stdc++.h>\nint main() {}", "cpp", compile_timeout=0.05))
        == "CompileTimeout"
    )
    assert (
        summary(fusion("int main() { for (volatile int n;;) n = 0; }", "cpp", run_timeout=0.2))
        == "RunTimeout"
    )
    assert fusion("int main() { __builtin_abort(); }", "cpp").run_result.return_code == -6


def test_fusion_gives_the_verdicts_of_its_own_commands(fusion):
    files = {"helper.ts": base64.b64encode(b"export const n: number = 'loose'").decode()}
    reply = fusion(
        "import {n} from './helper'\nconst s: string = n; console.log(s)", "typescript", files=files
    )
    assert (reply.compile_result, reply.run_result.stdout) == (None, "loose\n")
    overflow = 'fn main() { println!("{}", i32::MAX + std::env::args().count() as i32); }'
    assert "overflow" in fusion(overflow, "rust").run_result.stderr
    test = 'package main\nimport "testing"\nfunc TestIt(t *testing.T) { t.Error("wrong") }'
    reply = fusion(test, "go_test", run_timeout=60)
    assert reply.status.value == "Failed" and "--- FAIL: TestIt" in reply.run_result.stdout


@pytest.mark.parametrize("language", ["lean", "junit", "python_gpu"])
def test_fusion_names_a_language_that_no_image_has(fusion, language):
    with pytest.raises(Exception, match=f"{language}.* is not supported: the installed images have"):
        fusion("", language)


def test_a_build_outlives_the_client_that_began_it_only_if_it_is_whole(judge):
    slow = {"language": "cpp", "code": "#include <regex>\nint main() { return 7; }"}
    before = judge.metric("compilations_total")
    first = judge.send("POST", "/v1/run", slow)
    eventually(lambda: judge.metric("compilations_total") > before)
    second = judge.send("POST", "/v1/run", slow)
    first.close()
    assert b'"exit_code":7' in second.getresponse().read()
    second.close()


def test_the_oldest_builds_are_forgotten(judge):
    """Five programs of 60 MiB pass the 256 MiB that are kept."""

    def compilations_for(number):
        scripts = files_of(compile=f"head -c 60M /dev/zero >large # {number}", run="")
        body = {"language_id": 89, "additional_files": str(scripts), "memory_limit": 512000}
        before = judge.metric("compilations_total")
        assert judge.call("POST", "/judge0/submissions?wait=true", body).json["status"]["id"] == 3
        return judge.metric("compilations_total") - before

    assert [compilations_for(number) for number in (0, 1, 2, 3, 4, 4, 0)] == [1, 1, 1, 1, 1, 0, 1]


def test_a_rebuilt_image_compiles_anew(serve, judge_home, tmp_path):
    home = tmp_path / "home"
    shutil.copytree(Path(judge_home, "images"), home / "images", copy_function=os.symlink)
    manifest = home / "images/judge.image"
    text = manifest.read_text()
    server = serve(environment={"MAYFLY_HOME": str(home)})
    for number in 1, 2:
        manifest.unlink()
        manifest.write_text(text.replace("\nenv LANG", f"\nenv SOURCE_DATE_EPOCH={number}\nenv LANG"))
        for _ in range(2):
            assert server.run("int main() { return __TIME__[7] - '0'; }", language="c")["exit_code"] == number
    assert (server.metric("compilations_total"), server.metric("compilations_saved_total")) == (2, 2)
