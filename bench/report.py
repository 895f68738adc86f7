"""Describes the machine, and turns a results file into text and a comparison."""

import os
import platform
from pathlib import Path
from typing import Any

from .harness import HOST_PYTHON, Harness, run

Record = dict[str, Any]


def machine(harness: Harness) -> Record:
    """Return what a reader needs in order to weigh the figures."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    backends = [name for name in ("kvm_pvm", "kvm_intel", "kvm_amd") if Path("/sys/module", name).exists()]
    return {
        "cpu": next(line.partition(":")[2].strip() for line in lines if line.startswith("model name")),
        "cores": len(os.sched_getaffinity(0)),
        "kvm": backends[0] if backends else "unknown",
        "linux": platform.release(),
        "load": os.getloadavg()[0],
        "mayfly": run([harness.mayfly, "--version"]).strip(),
        "host_python": run([HOST_PYTHON, "--version"]).strip(),
        "guest_python": run(
            [harness.mayfly, "run", "-c", "import sys; print(sys.version.split()[0])"]
        ).strip(),
    }


def machine_line(about: Record) -> str:
    """Return the machine in one sentence."""
    return (
        f"{about['cores']} cores of {about['cpu']}, {about['kvm']}, Linux {about['linux']}; "
        f"{about['host_python']} on the host and {about['guest_python']} in the VM."
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(score: float) -> str:
    """Return a ratio as the tables show it."""
    return f"{_number(score)} ×"


def _spread(values: Record, unit: str) -> str:
    text = f"{_number(values['p50'])} {unit}"
    return text if values["count"] == 1 else f"{text} ({_number(values['p99'])})"


def _target(figure: Record) -> str:
    if figure["target"] is None:
        return ""
    bound = f"{'≥' if figure['higher_is_better'] else '≤'} {figure['target']:g}"
    return f"{bound} {'×' if figure['baseline'] else figure['unit']}{'' if figure['met'] else ', missed'}"


def cells(figure: Record) -> list[str]:
    """Return what a figure has under each of HEADINGS."""
    baseline = figure["baseline"]
    return [
        figure["title"],
        _spread(figure, figure["unit"]),
        f"{baseline['title']}: {_spread(baseline, figure['unit'])}" if baseline else "",
        ratio(figure["score"]) if baseline else "",
        _target(figure),
    ]


HEADINGS = ["Figure", "p50 (p99)", "Baseline: p50 (p99)", "Ratio", "Target"]


def text_row(row: list[str]) -> str:
    """Return one line of the table for a terminal."""
    padded = (cell.replace("`", "").ljust(width) for cell, width in zip(row, (60, 22, 50, 9, 0), strict=True))
    return " ".join(padded).rstrip()


def text(figure: Record) -> str:
    """Return a figure's line of the table for a terminal."""
    rivals = "".join(f"  {name} {ratio(score)}" for name, score in figure["rivals"].items())
    return text_row(cells(figure)) + rivals


def comparison(results: Record, earlier: Record) -> str:
    """Compare scores, which are ratios wherever they can be, and so carry over from one run to another."""
    lines = [f"Compared with {earlier['time']}, on {machine_line(earlier['machine'])}"]
    before = {figure["key"]: figure["score"] for figure in earlier["figures"]}
    for figure in results["figures"]:
        if old := before.get(figure["key"]):
            change = figure["score"] / old - 1
            word = "better" if (change > 0) == figure["higher_is_better"] else "worse"
            verdict = f"{change:+.0%}" + (f" {word}" if abs(change) >= 0.05 else "")
            lines.append(
                f"  {figure['key']:<22} {_number(old):>8} -> {_number(figure['score']):<8} {verdict}"
            )
    return "\n".join(lines)
