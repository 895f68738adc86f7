"""The tests of a sample begin where it first looks at its input, and each gets the verdict of a whole run."""

import json
import subprocess

import pytest

COUNT = 40

# Each prints a line, tosses a coin, and then prints the size of its input and the coin. The name of the
# device is in two parts, so that the code does not show that it draws at random.
TOSSES = {
    "c": """#include <stdio.h>
        int main() {
            puts("early"), fflush(stdout);
            int coin = fgetc(fopen("/dev/ura" "ndom", "r")) & 1, size = 0;
            for (volatile int i = 0; i < 5000000; i++) {}
            while (getchar() != EOF) size++;
            printf("%d %d\\n", size, coin);
        }""",
    "java": """class Main { public static void main(String[] words) throws Exception {
            System.out.println("early");
            int coin = new java.io.FileInputStream("/dev/ura" + "ndom").read() & 1;
            System.out.println(System.in.available() + " " + coin);
        } }""",
    "javascript": """const fs = require("fs"), coin = Buffer.alloc(1);
        console.log("early");
        fs.readSync(fs.openSync("/dev/ura" + "ndom"), coin);
        console.log(fs.fstatSync(0).size, coin[0] & 1);""",
    "go": """package main
        import ("fmt"; "io"; "os")
        func main() {
            fmt.Println("early")
            device, _ := os.Open("/dev/ura" + "ndom")
            coin := []byte{0}
            device.Read(coin)
            input, _ := io.ReadAll(os.Stdin)
            fmt.Println(len(input), coin[0]&1)
        }""",
}

# It stops thinking by a clock that it read before its input. The code does not show that it reads one.
HEURISTIC = """#include <stdio.h>
    #include <sys/time.h>
    double now() { struct timeval time; gettime\\
ofday(&time, 0); return time.tv_sec + time.tv_usec / 1e6; }
    int main() {
        double start = now();
        for (volatile int i = 0; i < 20000000; i++) {}
        int rounds = getchar() * 0;
        while (now() - start < 0.4) rounds++;
        puts(rounds ? "thought" : "had no time");
    }"""

# It says whether it finds a file that was left before the first look, and one that was left after it.
LITTER = """#include <stdio.h>
    int leave(char *path) { return !fopen(path, "wx"); }
    int main() {
        int before = leave("/tmp/before");
        for (volatile int i = 0; i < 5000000; i++) {}
        getchar();
        printf("%d %d\\n", before, leave("/tmp/after"));
    }"""


@pytest.fixture
def grade(command, with_judge):
    def grade_rows(*rows):
        lines = "".join(json.dumps(row) + "\n" for row in rows)
        arguments = [command, "grade", "-", "-j1"]
        done = subprocess.run(arguments, input=lines, capture_output=True, text=True)
        assert len(done.stdout.splitlines()) == len(rows), done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return grade_rows


def tossing(language, code, coins):
    tests = [{"input": "x" * size, "output": f"early\n{size} {coin}\n"} for size, coin in enumerate(coins, 1)]
    return {"language": language, "code": code, "tests": tests}


@pytest.mark.parametrize("language", TOSSES)
def test_the_tests_share_the_start_and_each_has_its_own_input(grade, language):
    """One toss serves them all, so the sample passes just the tests that expect that side."""
    [result] = grade(tossing(language, TOSSES[language], [0] * 5 + [1] * (COUNT - 5)))
    assert result["tests_passed"] in (5, COUNT - 5), result


def test_code_that_draws_at_random_draws_anew_for_each_test(grade):
    [result] = grade(tossing("c", TOSSES["c"].replace('" "', ""), [0] * COUNT))
    assert 0 < result["tests_passed"] < COUNT


def test_code_that_takes_its_seed_from_the_clock_takes_it_anew_for_each_test(grade):
    code = TOSSES["java"].replace(
        'new java.io.FileInputStream("/dev/ura" + "ndom").read()', "(int) (System.nanoTime() >> 10)"
    )
    [result] = grade(tossing("java", code, [0] * COUNT))
    assert 0 < result["tests_passed"] < COUNT, result


def test_a_clock_that_was_read_before_the_input_does_not_jump(grade):
    [result] = grade({"language": "c", "code": HEURISTIC, "tests": [{"input": "x", "output": "thought"}] * 4})
    assert result["verdict"] == "passed", result


def test_nothing_passes_to_the_next_test_or_the_next_sample(grade):
    row = {"language": "c", "code": LITTER, "tests": [{"input": "x", "output": "0 0"}] * COUNT}
    assert [result["verdict"] for result in grade(row, row)] == ["passed", "passed"]


def test_each_test_is_charged_for_the_start(grade):
    """The program uses 0.6 s before it reads, and then its input in tenths. It hides its clock."""
    code = """#include <stdio.h>
        #include <time.h>
        #define SPENT clo ## ck()
        int main() {
            while (SPENT < 0.6 * CLOCKS_PER_SEC) {}
            long end = (6 + getchar() - '0') * CLOCKS_PER_SEC / 10;
            while (SPENT < end) {}
        }"""
    tests = [{"input": tenths, "output": ""} for tenths in "0070"]
    [result] = grade({"language": "c", "code": code, "tests": tests, "mayfly": {"timeout": 1}})
    assert (result["verdict"], result["tests_passed"]) == ("timeout", 3)
    assert result["cpu_ms"] > 2500  # Without the start it would be 1,000 at most.


@pytest.mark.parametrize(
    "verdict, ending",
    [
        ("passed", "setTimeout(() => console.log(size), 1)"),
        ("passed", "process.on('exit', async () => console.log(await size))"),
        ("passed", "new (require('worker_threads').Worker)(`console.log(${size})`, {eval: true})"),
        ("runtime_error", "console.log(size); process.exitCode = 3"),
        ("runtime_error", "console.log(size); Promise.reject(new Error())"),
    ],
)
def test_node_ends_as_it_always_does(grade, verdict, ending):
    code = (
        "let size = 0\nprocess.stdin.on('data', part => size += part.length).on('end', () => {"
        + ending
        + "})"
    )
    tests = [{"input": "x" * size, "output": str(size)} for size in (1, 2, 100_000)]
    [result] = grade({"language": "javascript", "code": code, "tests": tests})
    assert (result["verdict"], result["tests_passed"]) == (verdict, 3 if verdict == "passed" else 0), result
