"""The benchmark harness's own workings. No figure is held to its target here."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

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
    tables = bench(command, "--markdown", path).stdout
    assert tables.index("### Running a short Python") < tables.index("| Whole `mayfly run` process |")

    cold["score"] *= 1000
    path.write_text(json.dumps(results))
    lines = bench(command, *brief, "--compare", path).stdout.splitlines()
    assert [line.split()[-1] for line in lines if line.startswith("  cold ")] == ["better"]


def test_only_the_named_workloads_run(command, tmp_path):
    brief = ["hard", "--effort", "0.01", "--no-plots", "--out", tmp_path, "--only"]
    assert (done := bench(command, *brief, "sleeps:2000")).returncode == 0, done.stderr
    [figure] = json.loads((tmp_path / "results.json").read_text())["figures"]
    assert (figure["key"], figure["target"]) == ("hard-sleeps:2000", None)
    assert "--only names none of print_numbers" in bench(command, *brief, "naps").stderr


@pytest.fixture
def figures(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from bench.figure import Figure

    return [
        Figure("a", "A", "ms", [1, 2, 90], "host", [1], rivals={"gVisor": [1]}),
        Figure("b", "B", "ms", [80], "host", [10], rivals={"gVisor": [90]}),
    ]


def test_the_mean_and_the_worst_of_several_figures(figures):
    from bench.figure import geometric_means
    from bench.sections.hard_cases import worst_of

    mean = geometric_means(figures, "mean", "Mean", 3.9).record()
    assert (mean["score"], mean["rivals"]["gVisor"], mean["met"]) == (
        pytest.approx(4),
        pytest.approx(3),
        False,
    )
    worst = worst_of(figures, "worst", "of all", 8).record()
    assert (worst["title"], worst["score"], worst["met"]) == ("B (the worst of all)", 8, True)


def test_only_the_figures_of_the_page_are_rewritten(figures):
    from bench import page

    machine = dict.fromkeys(["cores", "cpu", "kvm", "linux", "host_python", "guest_python"], "x")
    records = [
        figures[0].record() | {"section": "linux"},
        figures[1].record() | {"section": "warm", "rivals": {}},
    ]
    before = page.PAGE.read_text()
    after = page.with_figures(before, page.markdown({"machine": machine, "figures": records}))
    assert page.with_figures(after, "") == page.with_figures(before, "")
    assert "| Target | gVisor |\n| --- |" in after and "| 2 × |  | 1 × |\n" in after
    assert after.index("| B |") < after.index("### Running Linux programs") < after.index("| A |")


def test_wrong_usage_is_refused(command, tmp_path):
    assert "there is no section hot" in bench(command, "hot").stderr
    assert "cannot read" in bench(command, "--compare", tmp_path / "missing").stderr
