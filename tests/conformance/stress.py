"""Runs stress-ng's file, memory, process and signal stressors, each for a moment in a VM of its own.

The kernel must neither crash nor hang. A stressor that finds a difference from Linux is listed, but only a crash
or a hang fails the command.
"""

import argparse
import collections
import json
import subprocess
import sys
from pathlib import Path

CLASSES = ("filesystem", "pipe", "memory", "vm", "os", "scheduler", "interrupt")
LEFT_OUT = {
    # It runs random bytes as code. The kernel shares its ring with programs, and does not claim to survive that.
    "opcode",
    # Each of these is a calculation that asks nothing of the kernel.
    *("atomic", "bsearch", "heapsort", "hsearch", "judy", "list", "lsearch", "matrix", "matrix-3d", "memcpy"),
    *("mergesort", "qsort", "radixsort", "shellsort", "skiplist", "sparsematrix", "str", "tree", "tsearch"),
    *("wcs", "zlib"),
}
OUTCOMES = {0: "passed", 3: "skipped", 4: "skipped"}  # by stress-ng's exit code
FATAL = ("crashed", "hung")

# The shell outlives the stressor, and then shows that files, processes and memory still work.
SCRIPT = 'stress-ng "$@" >/tmp/log 2>&1; code=$?; tail -n 20 /tmp/log; ls -l /proc/self/ | wc -l >/dev/null; echo "alive $code"'


def execute(given: argparse.Namespace, *words: str) -> subprocess.CompletedProcess[str]:
    flags = ["--image", given.image, "--user", given.user, "--cwd", "/tmp", "--memory", "1024"]
    flags += ["--max-processes", "1024", "--timeout", "40", "--wall-timeout", "60"]
    command = [given.mayfly, "exec", "--json", *flags, "--", *words]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def list_stressors(given: argparse.Namespace) -> list[str]:
    done = execute(given, "sh", "-c", 'for class; do stress-ng --class "$class?"; done 2>&1', "sh", *CLASSES)
    lines = json.loads(done.stdout)["stdout"].splitlines() if done.returncode == 0 else []
    names = {name for line in lines for name in line.partition("stressors:")[2].split()}
    if not names:
        sys.exit(f"The image {given.image} has no stress-ng that runs: {done.stderr or done.stdout}")
    return sorted(names - LEFT_OUT)


def run_stressor(given: argparse.Namespace, name: str) -> tuple[str, str]:
    """Returns the outcome and the log."""
    done = execute(given, "sh", "-c", SCRIPT, "sh", f"--{name}", "2", "--timeout", given.seconds, "--verify")
    if done.returncode:
        return "crashed", done.stderr
    result = json.loads(done.stdout)
    log = result["stdout"] + result["stderr"]
    _, alive, code = result["stdout"].rpartition("alive ")
    if not alive:
        outcome = {"timeout": "hung", "memory_limit": "filled memory"}.get(result["status"], "crashed")
        return outcome, f"{log}{result['status']}: {result.get('error')}\n"
    outcome = OUTCOMES.get(int(code), "differed")
    return "skipped" if outcome == "passed" and "skipp" in log else outcome, log


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stressors", nargs="*", help="default: all of those classes")
    parser.add_argument("--mayfly", default="build/bin/mayfly")
    parser.add_argument("--image", required=True, help="an image that has stress-ng")
    parser.add_argument("--user", default="root")
    parser.add_argument("--seconds", default="1", help="for each stressor")
    parser.add_argument("--logs", type=Path, default=Path("build/conformance/stress"))
    given = parser.parse_args()

    given.logs.mkdir(parents=True, exist_ok=True)
    names_by_outcome = collections.defaultdict(list)
    for name in given.stressors or list_stressors(given):
        outcome, log = run_stressor(given, name)
        (given.logs / f"{name}.log").write_text(log)
        names_by_outcome[outcome].append(name)
        print(f"{name}: {outcome}", flush=True)
    for outcome, names in sorted(names_by_outcome.items()):
        print(f"\n{len(names)} {outcome}: {' '.join(names)}")
    return any(outcome in names_by_outcome for outcome in FATAL)


if __name__ == "__main__":
    sys.exit(main())
