"""Grades SWE-bench predictions, each in a clean VM of its task's image, and writes SWE-bench's report.

The same command resumes a run: it grades only what is not done, or has changed. It exits with 1 if a
prediction could not be judged.
"""

import argparse
import os
import signal
import sys
from pathlib import Path

from .._errors import Error


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _name(text: str) -> str:
    if not text.strip(".") or "/" in text:
        raise argparse.ArgumentTypeError(f"{text!r} cannot name a folder")
    return text


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m mayfly.swebench", description=__doc__)
    add = parser.add_argument
    add("--tasks", metavar="FILE", type=Path, required=True, help="JSON, JSON Lines or Parquet")
    add(
        "--predictions",
        metavar="FILE",
        type=Path,
        required=True,
        help="the same, or `gold` for the references",
    )
    add(
        "--image-pattern",
        metavar="P",
        help="the images' names, such as 'swe-{instance_id}' (the official ones)",
    )
    add("--pull", action="store_true", help="pull the images that are missing")
    add("--instance-ids", metavar="ID", nargs="+", help="grade only these tasks")
    add(
        "--run-id",
        metavar="NAME",
        type=_name,
        default="mayfly",
        help="names the report and the logs (mayfly)",
    )
    add(
        "-o", "--output", metavar="DIR", type=Path, default=Path(), help="where those go (the working folder)"
    )
    cores = len(os.sched_getaffinity(0))
    add("-j", "--jobs", metavar="N", type=_positive, default=cores, help="tasks at once (one for each core)")
    add("--timeout", metavar="S", type=_positive, default=1800, help="seconds for each task (1800)")
    add("--memory", metavar="MIB", type=_positive, help="memory for each task (4096)")
    add("--disk", metavar="MIB", type=_positive, help="room for each task's files (10240)")
    add("--allow", metavar="HOST", action="append", default=[], help="let tasks connect there (no network)")
    add("--keep-test-changes", action="store_true", help="let a patch change tests and their configuration")
    return parser.parse_args()


def main() -> int:
    flags = _parse()
    # Finished tasks are on disk, and the local server ends with this process, so Ctrl-C need not wait.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        from ._run import evaluate
    except ModuleNotFoundError as error:
        sys.exit(f"mayfly.swebench: {error}: pip install 'mayfly-sandbox[swebench]'")
    try:
        return 0 if evaluate(flags) else 1
    except (Error, OSError) as error:
        sys.exit(f"mayfly.swebench: {error}")


if __name__ == "__main__":
    sys.exit(main())
