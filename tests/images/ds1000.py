"""Runs DS-1000's reference solutions in the data image, and the same packages on the host, and compares.

    make ds1000 MAYFLY_DATASETS=FOLDER      where FOLDER holds ds1000/ds1000.jsonl.gz

It fails if under 99% of the solutions that pass on the host pass in the guest. The host's side has no
network but loopback. It has no other sandbox, so give it only the data set's own file.
"""

import argparse
import collections
import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUILD = Path(__file__).resolve().parents[2] / "build"
LIBRARIES = ("Matplotlib", "Numpy", "Pandas", "Scipy")
TIMEOUT_S = 120
LEAST_SHARE = 0.99


def program(problem):
    """The problem's tests, applied to its reference solution as the data set's own harness does."""
    solution = repr(problem["reference_code"])
    calls = [name for name in ("test_execution", "test_string") if f"def {name}(" in problem["code_context"]]
    return "\n".join([problem["code_context"], *(f"{name}({solution})" for name in calls)])


def run_in_guest(problem):
    """Return None if the problem passes, else why not."""
    flags = ["--image", "data", "--json", "--seed", "1", "--timeout", str(TIMEOUT_S)]
    command = [BUILD / "bin/mayfly", "run", *flags, "-c", program(problem)]
    result = json.loads(subprocess.check_output(command, stdin=subprocess.DEVNULL))
    return None if result["status"] == "ok" else f"{result['status']}: {result['stderr'][-300:]}"


def run_on_host(programs, scratch):
    """Return whether each program passes under the guest's interpreter and packages, but on Linux."""
    layer = BUILD / "share/mayfly/layers/data.erofs"
    subprocess.run(["fsck.erofs", f"--extract={scratch}/data", layer], check=True)
    settings = {
        "HOME": scratch,
        "PYTHONPATH": f"{scratch}/data/usr/lib/python3.13/site-packages",
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "agg",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [shutil.which("bwrap") or "bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    command += [BUILD / "guest/sdk/bin/python3", Path(__file__).with_name("fork_each.py"), str(TIMEOUT_S)]
    return json.loads(subprocess.check_output(command, input=json.dumps(programs).encode(), env=settings))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problems", type=Path, help="ds1000.jsonl.gz")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth problem")
    parser.add_argument("-j", type=int, default=len(os.sched_getaffinity(0)), help="VMs at once")
    options = parser.parse_args()
    if not options.problems.is_file():
        parser.error(f"there is no {options.problems}: set MAYFLY_DATASETS")
    with gzip.open(options.problems, "rt") as lines:
        problems = [row for row in map(json.loads, lines) if row["metadata"]["library"] in LIBRARIES]
    problems = problems[:: options.every]

    print(f"Running {len(problems)} solutions on the host, then in the guest", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        on_host = run_on_host([program(problem) for problem in problems], scratch)
    sound = [problem for problem, passed in zip(problems, on_host, strict=True) if passed]
    print("Fail on the host:", *(row["metadata"]["problem_id"] for row in problems if row not in sound))
    with ThreadPoolExecutor(options.j) as pool:
        failures = list(pool.map(run_in_guest, sound))

    in_guest = []
    for problem, failure in zip(sound, failures, strict=True):
        if failure:
            print(f"Problem {problem['metadata']['problem_id']} fails only in the guest: {failure}")
        else:
            in_guest.append(problem)
    groups = (problems, sound, in_guest)
    counts = [collections.Counter(row["metadata"]["library"] for row in group) for group in groups]
    print(f"{'':12}{'problems':>10}{'host':>10}{'guest':>10}")
    for library in LIBRARIES:
        print(f"{library:12}" + "".join(f"{count[library]:10}" for count in counts))
    print(f"{'All':12}" + "".join(f"{len(group):10}" for group in groups))
    return 0 if sound and len(in_guest) >= LEAST_SHARE * len(sound) else 1


if __name__ == "__main__":
    sys.exit(main())
