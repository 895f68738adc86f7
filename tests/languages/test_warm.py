"""Warm compilers give what the plain ones give, and remember no program."""

import json
import subprocess

import pytest

ALL = "#include <bits/stdc++.h>\n"
SAYS_IF_WARM = """
int main() {
#ifdef __MAYFLY_SOURCE
    puts("warm");
#endif
}"""
# A flag of the caller's sends the code to the plain compiler. These change nothing else.
IDLE_FLAGS = {"cpp": "-DUNUSED", "java": "-proc:none", "ts": "--skipLibCheck"}


@pytest.fixture
def run(command, with_judge, tmp_path):
    def run_code(extension, code, *flags):
        (tmp_path / f"a.{extension}").write_text(code)
        line = [command, "run", "--json", *flags, tmp_path / f"a.{extension}"]
        return json.loads(subprocess.run(line, capture_output=True, stdin=subprocess.DEVNULL).stdout)

    return run_code


@pytest.mark.parametrize(
    ("top", "is_warm"),
    [
        ("/* a\n b */ // c\n#include <assert.h>\n # include<bits/stdc++.h> // d\n#define int signed\n", True),
        ("#include <cstdio>\n#include <iostream>\nint vector, regex; using namespace std;\n", True),
        ("#define _GLIBCXX_DEBUG\n#include <iostream>\n", False),
        ('#pragma GCC optimize("O3")\n#include <iostream>\n', False),
        (f"#include <cstdio>\n/*\n{ALL}*/\n", False),
        (f"#include <cstdio>\n// \\\n{ALL}", False),
        (f"#include <cstdio>\n#if 0\n{ALL}#endif\n", False),
        ("#include <iostream>\nstatic_assert(__INCLUDE_LEVEL__ == 0);\n", False),
        ("#include <iostream>\nnamespace std\n{}\n", False),
    ],
)
def test_a_precompiled_header_is_used_only_where_it_changes_nothing(run, top, is_warm):
    result = run("cpp", top + SAYS_IF_WARM)
    assert (result["status"], result["stdout"]) == ("ok", "warm\n" * is_warm)


def test_what_the_precompiled_header_has_instantiated_works(run):
    code = 'int main() { std::cout << std::format("{:>4}{:.1f}", 42, .5) << __FILE__; assert(!"so"); }'
    result = run("cpp", ALL + code)
    assert "a.cpp:2: int main(): Assertion" in result["stderr"]
    assert run("cpp", ALL + code.replace("assert", ""))["stdout"] == "  420.5a.cpp"


@pytest.mark.parametrize(
    ("extension", "code", "part"),
    [
        ("cpp", f"{ALL}int f() {{}}\nint main() {{ int größe = 1; return größ; }}", "did you mean"),
        ("cpp", "#include <iostream>\nint main() { std::cout << std::cin; }", "from a.cpp:1"),
        ("cpp", "#include <iostream>\nint main() { std::vector<int> v; }", "is not a member of"),
        (
            "java",
            'package p;\npublic class É { int f() { java.util.List l = null; l.add(1); return "ü"; } }',
            "ü",
        ),
        ("java", "class A { Rehearsal a; WarmCompiler b; Wrong c; }", "3 errors"),
        ("ts", 'const größe: number = "ü"; new Graph(); require("fs").nothing(); process.nothing;', "Graph"),
    ],
)
def test_messages_are_those_of_the_plain_compiler(run, extension, code, part):
    warm, plain = run(extension, code), run(extension, code, f"--compiler-flag={IDLE_FLAGS[extension]}")
    assert part in warm["stderr"]
    assert (warm["stderr"], warm["exit_code"]) == (plain["stderr"], plain["exit_code"])
    if extension != "cpp":  # A warm compiler is not charged for the memory that it starts with.
        assert warm["memory_kib"] < plain["memory_kib"] * 0.75


@pytest.mark.parametrize(
    ("language", "defines", "uses"),
    [
        ("cpp", f"{ALL}#define SIX 6\n", f"{ALL}int main() {{ std::cout << SIX; }}"),
        (
            "java",
            "class Six { static int n = 6; }\n",
            "class Main { public static void main(String[] w) { System.out.println(Six.n); } }",
        ),
        ("typescript", "const six = 6;\n", "console.log(six);"),
    ],
)
def test_a_sample_finds_nothing_of_the_one_before(command, with_judge, language, defines, uses):
    tests = [{"input": "", "output": "6"}]
    codes = [defines + uses, uses, defines.replace("6", "7") + uses]
    rows = "".join(json.dumps({"language": language, "code": code, "tests": tests}) + "\n" for code in codes)
    done = subprocess.run([command, "grade", "-", "--jobs=1"], input=rows, capture_output=True, text=True)
    verdicts = [json.loads(line)["verdict"] for line in done.stdout.splitlines()]
    assert verdicts == ["passed", "syntax_error", "wrong_answer"]
