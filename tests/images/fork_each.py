"""The host's side of ds1000.py: runs each program of a JSON list in a fork, and prints which ones passed."""

import importlib
import json
import multiprocessing
import os
import signal
import sys
import tempfile


def run(program, folder):
    os.chdir(folder)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    signal.alarm(int(sys.argv[1]))
    exec(program, {"__name__": "__main__"})


def passes(program):
    with tempfile.TemporaryDirectory() as folder:
        child = multiprocessing.get_context("fork").Process(target=run, args=(program, folder))
        child.start()
        child.join()
        return child.exitcode == 0


if __name__ == "__main__":
    for module in ("pandas", "matplotlib.pyplot", "scipy.stats", "seaborn"):
        importlib.import_module(module)
    print(json.dumps([passes(program) for program in json.load(sys.stdin)]))
