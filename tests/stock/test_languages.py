"""Each language of `judge` compiles and runs a program that reads numbers and prints their sum."""

import shlex

import pytest

PROGRAMS = {
    "main.py": ("python3 main.py", "import numpy\nprint(numpy.sum([int(n) for n in input().split()]))"),
    "main.c": (
        "gcc -O2 main.c -lm && ./a.out",
        '#include <stdio.h>\nint main(void) { long s = 0, n; while (scanf("%ld", &n) == 1) s += n;\n'
        'printf("%ld", s); }',
    ),
    "main.cpp": (
        "g++ -O2 -std=c++20 main.cpp && ./a.out",
        "#include <bits/stdc++.h>\nusing namespace std;\n"
        "int main() { cout << accumulate(istream_iterator<long>(cin), {}, 0L); }",
    ),
    "Main.java": (
        "javac Main.java && java Main",
        "public class Main { public static void main(String[] a) {\n"
        "System.out.println(new java.util.Scanner(System.in).tokens().mapToLong(Long::parseLong).sum()); } }",
    ),
    # The library must come from the image's cache, so only this package is compiled.
    "main.go": (
        "go build -x main.go 2>log && test $(grep -c '/compile ' log) = 1 && ./main",
        'package main\nimport "fmt"\n'
        "func main() { var a, b, c int; fmt.Scan(&a, &b, &c); fmt.Println(a + b + c) }",
    ),
    "main.rs": (
        "rustc -O main.rs && ./main",
        "fn main() { let text = std::io::read_to_string(std::io::stdin()).unwrap();\n"
        'println!("{}", text.split_whitespace().map(|n| n.parse::<i64>().unwrap()).sum::<i64>()); }',
    ),
    "main.js": (
        "node main.js",
        'console.log(require("fs").readFileSync(0, "utf8").split(" ").reduce((s, n) => s + Number(n), 0));',
    ),
    "main.ts": (
        "tsc --skipLibCheck main.ts && node main.js",
        'import * as fs from "fs";\n'
        'const numbers: number[] = fs.readFileSync(0, "utf8").split(" ").map(Number);\n'
        "console.log(numbers.reduce((s, n) => s + n));",
    ),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_compiles_and_runs(installed, shell, name):
    run, source = PROGRAMS[name]
    script = f"echo {shlex.quote(source)} >{name}\necho 1 20 300 | {{ {run}; }}"
    assert shell(installed("judge"), script) == "321"


def test_addresssanitizer_passes_a_right_program_and_stops_a_wrong_one(installed, shell):
    script = """
        echo 'int main(int n) { volatile char *p = __builtin_malloc(2); p[n] = 0; }' >a.c
        gcc -w -fsanitize=address a.c
        ./a.out && echo right; ./a.out far 2>&1 | grep -om1 heap-buffer-overflow || true
    """
    assert shell(installed("judge"), script) == "right\nheap-buffer-overflow"
