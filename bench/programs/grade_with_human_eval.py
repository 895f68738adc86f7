"""The baseline for grading, human-eval. It takes SAMPLES WORKERS and prints seconds and pass@1."""

import contextlib
import sys
import time

from human_eval.evaluation import evaluate_functional_correctness

if __name__ == "__main__":
    start = time.perf_counter()
    with contextlib.redirect_stdout(sys.stderr):
        scores = evaluate_functional_correctness(sys.argv[1], k=[1], n_workers=int(sys.argv[2]))
    print(time.perf_counter() - start, scores["pass@1"])
