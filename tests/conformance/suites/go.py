"""The tests of Go's standard library, as `go test -short std` runs them. A module is a package.

The test programs are built once, with the system, so both sides run the same ones.
"""

import re

from ..debian import Suite

PROGRAMS = "/usr/local/lib/go-tests"
SWITCH = re.compile(r"=== (?:RUN|CONT) +(\S+)")
RESULT = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \(")
ADDRESS = re.compile(r"0xc0[0-9a-f]{8}\b")  # of the heap, in some tests' names
END = re.compile(r"^(PASS|FAIL)$", re.MULTILINE)


def read_cases(log: str) -> dict[str, str] | None:
    """Each test, subtest and example is a case. The reason for one that is lost is the last thing it said."""
    if not END.search(log):
        return None
    cases: dict[str, str] = {}
    last_words: dict[str, str] = {}
    running = ""
    for line in log.split("\n"):
        if switch := SWITCH.match(line):
            running = switch[1]
        elif result := RESULT.match(line):
            verdict, name = result[1], ADDRESS.sub("ADDRESS", result[2])
            cases[name] = cases.get(name) or (
                "" if verdict == "PASS" else f"{verdict} {last_words.get(name, '')}"
            )
        elif line.startswith("    "):
            last_words[running] = line.strip()
    return cases


SUITE = Suite(
    packages=["golang-go", "gcc", "libc6-dev", "netbase", "tzdata", "zip"],
    setup_script=f"""
        export GOCACHE=/tmp/go-cache
        go list -f '{{{{if or .TestGoFiles .XTestGoFiles}}}}{{{{.ImportPath}}}}{{{{end}}}}' std |
            xargs -I@ -P"$(nproc)" go test -c -vet=off -ldflags='-s -w' -o {PROGRAMS}/@.test @
        rm -r "$GOCACHE"
        # Debian leaves out the zones that the tests of `time` load.
        zones=$(realpath "$(go env GOROOT)/src/..")/lib/time
        mkdir -p "$zones" && cd /usr/share/zoneinfo && zip -0qr "$zones/zoneinfo.zip" [A-Z]*
    """,
    list_script=f"find {PROGRAMS} -name '*.test' -printf '%P\\n' | sed 's/[.]test$//' | sort",
    run_script=f"""
        root=$(go env GOROOT)
        cd "$root/src/$1" && PATH="$root/bin:$PATH" exec "{PROGRAMS}/$1.test" -test.short -test.v
    """,
    read_cases=read_cases,
)
