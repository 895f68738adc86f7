"""The benchmark harness's own workings. No figure is held to its target here."""

import json
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def bench(command, *arguments):
    words = [sys.executable, "-B", "-m", "bench", "--build", Path(command).parent.parent, *arguments]
    return subprocess.run(words, cwd=ROOT, capture_output=True, text=True)


def test_results_are_written_compared_and_tabulated(command, tmp_path):
    brief = ["cold", "warm", "--effort", "0.01", "--no-plots", "--out", tmp_path]
    assert (done := bench(command, *brief)).returncode == 0, done.stderr
    path = tmp_path / "results.json"
    results = json.loads(path.read_text())
    cold = results["figures"][0]
    assert cold["key"] == "cold" and cold["count"] == 2 and cold["p50"] <= cold["p99"]
    assert cold["score"] == cold["p50"] / cold["baseline"]["p50"]
    assert "| Whole `mayfly run` process |" in bench(command, "--markdown", path).stdout

    cold["score"] *= 1000
    path.write_text(json.dumps(results))
    lines = bench(command, *brief, "--compare", path).stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("  cold ")] == ["better"]


def test_wrong_usage_is_refused(command, tmp_path):
    assert "there is no section hot" in bench(command, "hot").stderr
    assert "cannot read" in bench(command, "--compare", tmp_path / "missing").stderr
