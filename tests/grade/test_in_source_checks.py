"""What fails a test in source, what does not, and what makes its row invalid."""

import pytest

pytestmark = pytest.mark.usefixtures("with_judge")

RIGHT, WRONG = "const inc = (x) => x + 1;\n", "const inc = (x) => x;\n"
ASSERT = 'const assert = require("assert");\n'


def rows(language, *cases):
    return [(verdict, {"language": language, "code": code, "test": test}) for verdict, code, test in cases]


def test_an_answer_cannot_swallow_a_failure_in_javascript(expect):
    awaits = ASSERT + "(async () => { assert.strictEqual(await inc(1), 2) })()"
    calls_back = ASSERT + "try { inc(1, (y) => assert.equal(y, 2)) } catch (e) { process.exit(1) }"
    later = ASSERT + "inc(1, async (y) => assert.equal(y, 2)); Promise.resolve().catch(() => {})"
    catches = ASSERT + """
        try { assert.equal(inc(1), 0) } catch { }
        try { assert.equal(inc(1), 0) } catch ({ actual }) { assert.equal(actual, 2) }
        assert.throws(() => assert.equal(inc(1), 0));
        assert.rejects(async () => assert.equal(inc(1), 0));
        (async () => assert.equal(await inc(1), 0))().catch(() => {});
        assert.equal("} catch {".length, 9)"""  # fmt: skip
    expect(
        rows(
            "js",
            ("wrong_answer", WRONG + 'process.on("unhandledRejection", () => {})', awaits),
            ("wrong_answer", WRONG + "process.setUncaughtExceptionCaptureCallback(() => {})", awaits),
            ("runtime_error", "const inc = (x) => x.y.z; process.emit = () => true", awaits),
            ("wrong_answer", "function inc(x, f) { try { f(x) } catch {} }", calls_back),
            ("passed", "function inc(x, f) { try { f(x + 1) } catch {} }", calls_back),
            ("wrong_answer", "function inc(x, f) { f(x).catch(() => {}) }", later),
            ("passed", RIGHT, catches),
            ("passed", RIGHT + 'try { require("assert").ok(0) } catch {}', awaits),
        )
    )


def test_a_test_may_be_a_module_and_name_its_checks_as_it_likes(expect):
    tests = [
        'import assert from "assert";\nassert.equal(await inc(1), 2)',
        'import test from "node:test";import a from "assert";test("b",async()=>{a.equal(inc(1),2)})',
        'const assert = await import("node:assert"); assert.equal(await (inc(1)), 2)',
        'import { equal } from "assert"\nequal(inc(1), 2)',
        'require("assert").equal(inc(1), 2)',
    ]
    cases = [case for test in tests for case in [("passed", RIGHT, test), ("wrong_answer", WRONG, test)]]
    never = ("runtime_error", "const inc = () => new Promise(() => {})", tests[0])
    graded = expect(
        rows("js", *cases, never) + rows("ts", ("passed", "const inc = (x: number) => x + 1", tests[0]))
    )
    assert not any("tests_free" in row for row in graded)


def test_a_failure_in_a_thread_fails_the_test(expect):
    java = """class Main { public static void main(String[] a) {
        new Thread(null, () -> { %s }, "", 1 << 26).start(); } }"""
    slow = "class S { static int f() { try { Thread.sleep(200); } catch (Exception e) {} return %d; } }"
    rust = "fn main() { let _ = std::thread::spawn(|| assert!(f() == 1)).join(); }"
    go = """func main() { done := make(chan int)
        go func() { defer close(done); if f() != 1 { panic("no") } }(); <-done }"""
    cpp = "#include <thread>\nint main() { std::thread([] { assert(f() == 1); }).join(); }"
    expect(
        rows(
            "java",
            ("wrong_answer", slow % 0, java % "assert S.f() == 1;"),
            ("passed", slow % 1, java % "assert S.f() == 1; System.exit(0);"),
            ("runtime_error", "class S { static int f() { return 1 / 0; } }", java % "assert S.f() == 1;"),
        )
        + rows("rust", ("wrong_answer", "fn f() -> i32 { 0 }", rust), ("passed", "fn f() -> i32 { 1 }", rust))
        + rows("go", ("runtime_error", "func f() int { return []int{}[0] }", go))
        + rows("cpp", ("wrong_answer", "int f() { return 0; }", cpp))
    )


def test_a_java_thread_that_dies_fails_a_test_of_stdin(expect):
    code = """class Main { public static void main(String[] a) { new Thread(() -> {
        System.out.println(System.getProperty("ONLINE_JUDGE")); %s }).start(); } }"""
    endings = {
        "passed": "",
        "runtime_error": "throw new IllegalStateException();",
        "memory_limit": "long[] all = new long[1 << 30];",
    }
    row = {"language": "java", "tests": [{"input": "", "output": "true"}]}
    expect([(verdict, row | {"code": code % ending}) for verdict, ending in endings.items()])


def test_a_rust_main_may_return_its_failure(expect):
    status = """use std::process::ExitCode; fn main() -> ExitCode {
        if f() != 1 { return ExitCode::FAILURE } ExitCode::SUCCESS }"""
    result = 'fn main() -> Result<(), String> { if f() != 1 { return Err("no".into()) } Ok(()) }'
    right, wrong = "fn f() -> i32 { 1 }", "fn f() -> i32 { 0 }"
    graded = expect(
        rows(
            "rust",
            ("passed", right, status),
            ("wrong_answer", wrong, status),
            ("wrong_answer", wrong, result),
        )
    )
    assert not any("tests_free" in row for row in graded)


def test_a_failed_command_that_nothing_handles_fails_a_test_in_bash(expect):
    right, wrong = "inc() { echo $(($1 + 1)); }", "inc() { set +e; echo 3; }"
    checks = [
        "(( $(inc 1) == 2 ))",
        "[[ $(inc 1) = 2 ]] && [[ $(inc 2) = 3 ]]",
        '[ "$(inc 1)" = 2 ] && (( $(inc 2) == 3 )); :',
        "[[ $(inc 1) =~ ^(2|4)$ ]] &&\n  [[ $(inc 2) = 3 ]] # the second",
        "check() { [[ $(inc $1) = $2 ]] && echo ok; }\ncheck 1 2",
        "inc 1 | grep -qx 2",
        "inc 1 | grep -x 2 >/dev/null",
        "! inc 1 | grep -qx 3",
        "diff <(inc 1) <(echo 2) >/dev/null",
        "set -e; inc 1 >out; grep -x 2 out >/dev/null",
        "check() { if [[ $(inc $1) != $2 ]]; then return 1; fi; }\ncheck 1 2",
    ]
    handled = """n=0
        ((n++))
        [[ $(inc 1) != 2 ]] && exit 1
        [[ $n = 0 ]] && ((n++))
        both() { [[ $1 = 1 ]] && [[ $2 = 1 ]]; }
        if both 0 1; then exit 1; fi
        both 0 1

        [[ $? = 1 ]]
        inc 1 | grep -q 7; status=$?
        out=$(inc 1; exit 3)
        rm nothing
        guard() { [[ $(inc 1) != 2 ]] && { echo "no; way"; exit 1; }; }
        count() { [[ $(inc 1) != 2 ]] && n=9; }
        guard; count
        cat >file <<'END'
a && [[ b ]]; it's
END
        [[ $(wc -c <file) = 19 && $(echo "a; ! b; c" | wc -c) = 10 ]]
        [[ $status$out = 12 ]]"""
    cases = [("passed", right, f"{check}\necho done") for check in checks]
    cases += [("wrong_answer", wrong, f"{check}\necho done") for check in checks]
    untraps = ("wrong_answer", "inc() { trap - ERR; }", "inc\n[[ $(inc 1) = 2 ]]\n:")
    expect(rows("bash", *cases, ("passed", right, handled), untraps))


def test_a_library_that_the_problem_lacks_makes_it_invalid(expect):
    java = "import org.absent.A;\nclass Main { public static void main(String[] a) { assert S.f(); } }"
    cases = {
        "mathjs": ("js", RIGHT, 'const m = require("mathjs"); console.assert(inc(1) == 2)'),
        "test, of Jest or Mocha": ("js", RIGHT, 'test("a", () => { expect(inc(1)).toBe(2) })'),
        "absent.h": ("c", "int f;", "#include <absent.h>\nint main() { assert(f); }"),
        "a.b/absent": ("go", "var f = 1", 'import "a.b/absent"\nfunc main() { absent.Fail(f) }'),
        "org.absent": ("java", "class S { static boolean f() { return true; } }", java),
        "itertools": ("rust", "fn f() {}", "use itertools::Itertools;\nfn main() { assert!(f() == ()) }"),
        "rand::XorShiftRng": (
            "rust",
            "fn f() {}",
            "use rand::XorShiftRng;\nfn main() { assert!(f() == ()) }",
        ),
    }
    in_prompt = {
        "language": "ts",
        "prompt": "import * as math from 'js-md5'\n\nconst inc = function (x: number): number {\n",
        "completion": "return x + 1 }",
        "test": "console.assert(inc(1) == 2)",
    }
    own = [row for language, *texts in cases.values() for row in rows(language, ("invalid", *texts))]
    graded = expect([*own, ("invalid", in_prompt)])
    assert [row["failure"]["message"].rpartition(": ")[2] for row in graded] == [*cases, "js-md5"]


def test_an_answer_cannot_make_its_row_invalid_by_a_library(expect):
    test = "console.assert(inc(1) == 2)"
    expect(
        rows(
            "js",
            ("runtime_error", RIGHT + 'require("mathjs")', test),
            ("runtime_error", RIGHT + 'describe("a", () => {})', test),
            ("runtime_error", 'require("mathjs")', 'console.assert(describe("a") == 1)'),
        )
        + rows("c", ("syntax_error", "#include <absent.h>", "int main() { assert(f()); }"))
        + rows("rust", ("syntax_error", "use itertools::Itertools;", "fn main() { assert!(shapes::f()) }"))
        + [
            (
                "runtime_error",
                {"language": "js", "code": "1", "entry_point": "expect", "test": "expect(1).toBe(1)"},
            )
        ]
    )


def test_a_failure_that_may_be_the_tests_own_is_not_silent(expect):
    def row(language, code, test):
        return {"language": language, "code": code, "test": test}

    one = "int f() { return 1; }"
    *doubted, plain = expect(
        [
            ("syntax_error", row("c", one, "int main() { assert(f() == oops); }")),
            ("syntax_error", row("cpp", one, "int main() { assert(f() == oops); }")),
            (
                "syntax_error",
                row("go", "package main\nfunc f() {}", "func TestF(t *testing.T) { t.Error(oops) }"),
            ),
            ("syntax_error", row("rust", "fn f() -> u8 { 1 }", "fn main() { assert_eq!(f(), oops); }")),
            (
                "syntax_error",
                row("java", "", "class T { public static void main(String[] a) { assert oops; } }"),
            ),
            ("wrong_answer", row("bash", "f() { echo 1; }", "[[ $(f | absent) = 1 ]]")),
            (
                "runtime_error",
                row("js", "const f = () => 1", "console.assert(f() === require('absent').one)"),
            ),
            ("syntax_error", row("c", "int f() { return oops; }", "int main() { assert(f()); }")),
        ]
    )
    assert all("the fault may be the test's" in result["warnings"][0] for result in doubted)
    assert "warnings" not in plain
