"""Grades BigCodeBench's reference solutions in an image built for them, and runs the same files on the host.

    make bigcodebench MAYFLY_DATASETS=FOLDER

FOLDER/bigcodebench holds the tasks, BigCodeBench.jsonl.gz, and the harness's requirements-eval.txt. It fails
if under 99% of the solutions that pass on the host pass in the guest. The host's side has namespaces of its
own and no network but loopback. It has no other sandbox, so give it only the data set's own file.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from conformance.debian import AS_IN_THE_GUEST, digest
from conformance.sides import ENVIRONMENT, confined_command

from .roots import GUEST_PREFIX, Home, conda_prefix, debian_tar

Task = dict[str, Any]

LEAST_SHARE = 0.99
TIMEOUT_S = 240  # as the grader allows this format
BATCHES = 12  # each is spread over the whole set, so that a run that is cut short is still a fair sample
# These two have no wheel for Python 3.10.
REPLACED = {"scikit-image==0.18.0": "scikit-image==0.18.3", "python-Levenshtein-wheels": "Levenshtein"}
# Both sides import these once, and not for every task.
PRELOAD = """
    pandas matplotlib.pyplot scipy.stats seaborn sklearn.cluster sklearn.linear_model sklearn.model_selection
    requests unittest.mock
""".split()  # noqa: SIM905


class HostSide:
    """Runs tasks in the image's files, unpacked. It keeps their outcomes for later runs."""

    def __init__(self, cache: Path, prefix: Path, work: Path) -> None:
        self.script = Path(__file__).with_name("bigcodebench_host.py").read_text()
        self.saved = cache / f"pythons/{prefix.name}-{digest([self.script, PRELOAD])}.json"
        self.outcomes: dict[str, str] = json.loads(self.saved.read_text()) if self.saved.exists() else {}
        self.prefix, self.root, self.saving = prefix, work / "root", threading.Lock()
        if not (self.root / "home/user").exists():
            self.root.mkdir(parents=True, exist_ok=True)
            subprocess.run(
                ["tar", "--exclude=./dev/*", "-xpf", debian_tar(cache), "-C", self.root], check=True
            )
            # The guest's kernel provides these.
            (self.root / "etc/hosts").write_text("127.0.0.1 localhost mayfly\n::1 localhost\n")
            (self.root / "home/user").mkdir()
            for name, line in (("passwd", "user:x:1000:1000::/home/user:/bin/sh"), ("group", "user:x:1000:")):
                with (self.root / "etc" / name).open("a") as file:
                    print(line, file=file)

    def run(self, tasks: list[Task]) -> list[str]:
        """Return why each task fails, or "" if it passes."""
        if new := [task for task in tasks if digest(task) not in self.outcomes]:
            command = [*confined_command(self.root), "--ro-bind", str(self.prefix), GUEST_PREFIX]
            command += [
                "sh",
                "-c",
                AS_IN_THE_GUEST,
                "sh",
                "python3",
                "-c",
                self.script,
                str(TIMEOUT_S),
                *PRELOAD,
            ]
            environment = ENVIRONMENT | {
                "OPENBLAS_NUM_THREADS": "1",
                "OMP_NUM_THREADS": "1",
            }  # a VM has one CPU
            printed = subprocess.check_output(command, input=json.dumps(new), text=True, env=environment)
            with self.saving:
                self.outcomes.update(zip(map(digest, new), json.loads(printed), strict=True))
                self.saved.write_text(json.dumps(self.outcomes))
        return [self.outcomes[digest(task)] for task in tasks]


def grade(home: Home, image: str, problems: Path, tasks: list[Task]) -> list[Task]:
    """Return the result of each task's reference solution."""
    samples = [{"task_id": task["task_id"], "completion": task["canonical_solution"]} for task in tasks]
    command = [home.mayfly, "grade", "-", f"--problems={problems}", f"--image={image}", "--seed=1", "-j1"]
    lines = "".join(f"{json.dumps(sample)}\n" for sample in samples)
    done = subprocess.run(command, input=lines, capture_output=True, text=True, env=home.environment)
    results = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
    if len(results) != len(tasks):
        sys.exit(done.stderr)
    return results


def main() -> int:
    """Return the exit status."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds BigCodeBench.jsonl.gz and requirements-eval.txt")
    parser.add_argument("numbers", nargs="*", type=int, help="take only these tasks")
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("-j", type=int, default=len(os.sched_getaffinity(0)), help="batches at once")
    given = parser.parse_args()
    problems, requirements = given.folder / "BigCodeBench.jsonl.gz", given.folder / "requirements-eval.txt"
    for path in (problems, requirements):
        if not path.is_file():
            parser.error(f"there is no {path}: set MAYFLY_DATASETS")
    with gzip.open(problems, "rt") as lines:
        tasks = [json.loads(line) for line in lines]
    tasks = [tasks[number] for number in given.numbers] or tasks

    packages = [REPLACED.get(line, line) for line in requirements.read_text().split()]
    prefix, work = conda_prefix(given.cache, "3.10", packages), given.build.resolve() / "bigcodebench"
    host, home = HostSide(given.cache, prefix, work), Home(given.build, work / "home")
    image = f"{prefix.name}-user"
    home.add_conda(given.cache, prefix)
    # Some tests expect to be refused a file, so neither side is root.
    dockerfile = f"FROM {prefix.name}\nRUN useradd --create-home --uid 1000 user\nUSER user"
    home.make("build", image, "-f", "-", "--preload", *PRELOAD, dockerfile=dockerfile)

    def on_both_sides(batch: list[Task]) -> list[tuple[str, Task]]:
        return list(zip(host.run(batch), grade(home, image, problems, batch), strict=True))

    batches = [tasks] if given.numbers else [tasks[start::BATCHES] for start in range(BATCHES)]
    done = on_host = on_both = 0
    with ThreadPoolExecutor(given.j) as pool:
        for pairs in pool.map(on_both_sides, batches):
            for failure, result in pairs:
                done += 1
                on_host += not failure
                on_both += result["passed"] and not failure
                if result["passed"] and failure:
                    print(f"{result['task_id']} fails only on the host: {failure!r}")
                elif not result["passed"] and not failure:
                    print(result["task_id"], "fails only in the guest:", result["verdict"], result["failure"])
            print(
                f"{done} tasks: {on_host} pass on the host, and {on_both} of those in the guest", flush=True
            )
    return 0 if on_host and on_both >= LEAST_SHARE * on_host else 1


if __name__ == "__main__":
    sys.exit(main())
