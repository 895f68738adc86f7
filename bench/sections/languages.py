"""Compiling and testing programs in other languages, beside the same compilers and runtimes on the host."""

import json
import random
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ..debian import IMAGE, SOURCES, Debian, prepare, time_script
from ..figure import Figure
from ..grader import Row, running_grader
from ..harness import PROGRAMS, Harness, expect, on_cores, run

TESTS = 100
WORDS = ["ant", "bee", "cicada", "dragonfly", "earwig", "flea", "gnat", "hornet", "mayfly", "wasp"]


class Language(NamedTuple):
    """A program that counts words, and how the host builds and runs it with Mayfly's flags."""

    title: str
    source: str
    build: str
    command: str
    target: float


LANGUAGES = {
    "cpp": Language("C++", "words.cpp", "g++ -std=gnu++2a -O2 -pthread $B/words.cpp", "./a.out", 1),
    "java": Language(
        "Java",
        "Words.java",
        "javac -XDstringConcat=inline -d . $B/Words.java",
        "java -ea -Xmx448m -Xss256m -XX:+UseSerialGC -XX:NewRatio=7 -XX:-UsePerfData Words",
        0.15,
    ),
    "javascript": Language(
        "JavaScript",
        "words.js",
        "",
        "node --max-old-space-size=448 --stack-size=131072 /opt/bench/words.js",
        0.15,
    ),
}

# What a person would type to compile and run it.
PLAIN = {
    "cpp": ("C++ with `bits/stdc++.h`", "`g++ -O2`", "g++ -std=gnu++2a -O2 $B/words.cpp; ./a.out"),
    "java": ("Java", "`javac`", "javac -d . $B/Words.java; java Words"),
}


def word_tests(count: int) -> list[dict[str, str]]:
    """Return tests of stdin, of 20 words each, for the programs that count words."""
    chance, tests = random.Random(count), []
    for _ in range(count):
        words = chance.choices(WORDS, k=20)
        counts = Counter(sorted(words))
        tests.append(
            {"input": " ".join(words) + "\n", "output": f"{len(counts)} {counts.most_common(1)[0][0]}\n"}
        )
    return tests


def _new_sample(name: str) -> Row:
    """Return a row whose source no cache can have seen."""
    return {
        "language": name,
        "code": f"// {time.time_ns()}\n{(SOURCES / LANGUAGES[name].source).read_text()}",
    }


def _unsandboxed_ms(debian: Debian, language: Language, tests: list[dict[str, str]]) -> float:
    request = {"command": language.command.split(), "inputs": [test["input"] for test in tests]}
    spawn = shlex.join(["python3", "-c", (PROGRAMS / "spawn_each.py").read_text(), json.dumps(request)])
    elapsed_ms, outputs = json.loads(time_script(debian.on_host, spawn, language.build)[1][0])
    expect(outputs, [test["output"] for test in tests], language.source)
    return float(elapsed_ms)


def tests(harness: Harness) -> Iterator[Figure]:
    """Each of 100 tests of a C++, Java and JavaScript program, beside a plain process for each."""
    names, debian, cases = harness.chosen(LANGUAGES), prepare(harness), word_tests(TESTS)
    for name in names:
        language = LANGUAGES[name]
        ours, theirs = [], []
        with on_cores(1), running_grader(harness, ["--image", IMAGE]) as time_row:
            time_row(_new_sample(name) | {"tests": cases[:1]})
            for _ in range(harness.count(7)):
                # Each row is compiled, so the time of a row of one test is taken off. A long row uses up
                # its VM, and the next row's wait for a new one counts as the long row's.
                alone, long, after = (
                    time_row(_new_sample(name) | {"tests": each})
                    for each in (cases[:1], cases[:1] + cases, cases[:1])
                )
                ours.append((long + after - 2 * alone) / TESTS)
                theirs.append(_unsandboxed_ms(debian, language, cases) / TESTS)
        title = f"Each of {TESTS} tests of a small {language.title} program"
        yield Figure(f"tests-{name}", title, "ms", ours, "an unsandboxed process", theirs, language.target)


def _whole_run_ms(harness: Harness, name: str, test: dict[str, str]) -> float:
    source = harness.scratch / LANGUAGES[name].source
    source.write_text(_new_sample(name)["code"])
    start = time.perf_counter()
    output = run([harness.mayfly, "run", "--image", IMAGE, source], test["input"])
    elapsed_ms = (time.perf_counter() - start) * 1000
    expect(output, test["output"], source.name)
    return elapsed_ms


def compilers(harness: Harness) -> Iterator[Figure]:
    """Compiling and running a new C++ or Java sample, beside plain g++ or javac and a run."""
    names, debian, [test] = harness.chosen(PLAIN), prepare(harness), word_tests(1)
    headers = time_script(debian.on_host, "g++ -std=gnu++2a -O2 -H -fsyntax-only $B/words.cpp 2>&1")[1]
    expect([line for line in headers if line.startswith("!")], [], "the precompiled headers of plain g++")
    for name in names:
        title, compiler, script = PLAIN[name]
        graded, whole, plain = [], [], []
        with on_cores(1), running_grader(harness, ["--image", IMAGE]) as time_row:
            for _ in range(harness.count(5) + 1):
                graded.append(time_row(_new_sample(name) | {"tests": [test]}))
                whole.append(_whole_run_ms(harness, name, test))
                elapsed_ms, output = time_script(
                    debian.on_host, f"{script} <<<{shlex.quote(test['input'].strip())}"
                )
                expect(output, test["output"].splitlines(), compiler)
                plain.append(elapsed_ms)
        baseline = f"{compiler} and a run"
        title = f"Compiling and running a sample of {title}"
        yield Figure(f"compile-{name}", title, "ms", graded[1:], baseline, plain[1:], 0.4)
        yield Figure(
            f"compile-{name}-run", "The same as a whole `mayfly run`", "ms", whole[1:], baseline, plain[1:]
        )
