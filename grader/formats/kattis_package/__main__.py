"""Writes a row of JSON for each Kattis package under a path. converter.c runs this, and reads its report."""

import importlib.util
import json
import os
import signal
import sys

REPORT_FD = 3


def _convert(path: str) -> None:
    from problem import read_problem
    from tree import RefusalError, find_packages

    for name, tree in find_packages(path):
        try:
            package = read_problem(tree)
        except RefusalError as refusal:
            package = {"refusal": f"the package {name} cannot be used: {refusal}"}
        sys.stdout.write(json.dumps({"task_id": name, "kattis_package": package}) + "\n")
    sys.stdout.flush()


def main() -> str:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if not importlib.util.find_spec("yaml"):
        return "absent"
    try:
        _convert(sys.argv[1])
    except Exception as error:
        return str(error) or type(error).__name__
    return "done"


if __name__ == "__main__":
    os.write(REPORT_FD, main().encode("utf-8", "replace"))
