"""The command behind `make stress`: stress-ng's file, memory, process and signal stressors, a VM for each.

The kernel must neither crash nor hang. A stressor that finds a difference from Linux is listed, but only a
crash or a hang fails the command.
"""

import argparse
import collections
import json
import os
import subprocess
import sys
from pathlib import Path

from debian_root import RELEASE, make_debian

IMAGE = "stress"
CLASSES = ("filesystem", "io", "pipe", "memory", "vm", "os", "scheduler", "interrupt")
LEFT_OUT = {
    # It runs random bytes as code. Programs can write the kernel's memory, so it cannot survive that.
    "opcode",
    # Without ptrace, its child stops itself and stress-ng waits two minutes for it.
    "vm-segv",
    # Each of these is a calculation that asks nothing of the kernel.
    *("atomic", "bsearch", "heapsort", "hsearch", "judy", "list", "lsearch", "matrix", "matrix-3d", "memcpy"),
    *("mergesort", "qsort", "radixsort", "shellsort", "skiplist", "sparsematrix", "str", "tree", "tsearch"),
    *("wcs", "zlib"),
}
LIMITS = ["--memory=1024", "--max-processes=1024", "--timeout=20", "--wall-timeout=60"]
OUTCOMES = {0: "passed", 3: "skipped", 4: "skipped"}  # by stress-ng's exit code
FATAL = ("crashed", "hung")

# The shell outlives the stressor, and then shows that files, pipes and processes still work. It survives
# SIGALRM, which `resources` sends to ids from an array that it has not filled.
SCRIPT = """
trap : ALRM
stress-ng "$@" >/tmp/log 2>&1
code=$?
tail -n 20 /tmp/log && ls -l /proc/self/ | grep -q status && echo "alive $code"
"""


class Stressors:
    """Debian's stress-ng, in an image of its own."""

    def __init__(self, build: Path, cache: Path) -> None:
        self.mayfly = str(build / "bin/mayfly")
        self.work = build / "conformance/stress"
        self.environment = os.environ | {"MAYFLY_HOME": str(self.work / "home")}
        tar = cache / f"conformance/stress-{RELEASE}/root.tar"
        if not tar.exists():
            make_debian(tar, "--include=stress-ng", '--customize-hook=chroot "$1" useradd --uid 1000 user')
        if not (self.work / f"home/images/{IMAGE}.image").exists():
            command = [self.mayfly, "image", "import", IMAGE, str(tar)]
            subprocess.run(command, env=self.environment, stdout=subprocess.DEVNULL, check=True)

    def _execute(self, flags: list[str], script: str, *words: str) -> subprocess.CompletedProcess[str]:
        command = [self.mayfly, "exec", "--json", f"--image={IMAGE}", "--cwd=/tmp", *LIMITS, *flags]
        command += ["--", "sh", "-c", script, "sh", *words]
        return subprocess.run(
            command, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )

    def names(self) -> list[str]:
        """Ask stress-ng which stressors the classes have."""
        done = self._execute([], 'for class; do stress-ng --class "$class?"; done 2>&1', *CLASSES)
        lines = json.loads(done.stdout)["stdout"].splitlines() if done.returncode == 0 else []
        names = {name for line in lines for name in line.partition("stressors:")[2].split()}
        if not names:
            sys.exit(f"stress-ng does not run: {done.stderr or done.stdout}")
        return sorted(names - LEFT_OUT)

    def run(self, name: str, seconds: int, flags: list[str]) -> tuple[str, str]:
        """Run two workers of the stressor, and return the outcome and the log."""
        words = [f"--{name}", "2", f"--timeout={seconds}", "--verify", "--pathological"]
        done = self._execute(flags, SCRIPT, *words)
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
    """Run the stressors one at a time, and list them by their outcomes."""
    parser = argparse.ArgumentParser(prog="stress", description=__doc__)
    parser.add_argument("stressors", nargs="*", help="default: all of those classes")
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--cache", type=Path, required=True, help="where the Debian system is kept")
    parser.add_argument("--user", default="root", choices=["root", "user"])
    parser.add_argument("--disk", type=int, default=0, help="as for `mayfly exec`")
    parser.add_argument("--seconds", type=int, default=1, help="for each stressor")
    options = parser.parse_args()

    stressors = Stressors(options.build.resolve(), options.cache)
    flags = [f"--user={options.user}", f"--disk={options.disk}"]
    names_by_outcome = collections.defaultdict(list)
    for name in options.stressors or stressors.names():
        outcome, log = stressors.run(name, options.seconds, flags)
        (stressors.work / f"{name}.log").write_text(log)
        names_by_outcome[outcome].append(name)
        print(f"{name}: {outcome}", file=sys.stderr)
    for outcome, names in sorted(names_by_outcome.items()):
        print(f"{len(names)} {outcome}: {' '.join(names)}")
    print(f"Logs are in {stressors.work}")
    return any(outcome in names_by_outcome for outcome in FATAL)


if __name__ == "__main__":
    sys.exit(main())
