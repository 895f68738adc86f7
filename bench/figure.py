"""A figure: samples of one quantity, beside those of its baseline, and the target that it is held to."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


def percentile(samples: list[float], percent: float) -> float:
    """Return the sample of that nearest rank."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def summary(samples: list[float]) -> dict[str, float]:
    """Return what is kept of the samples."""
    return {"p50": statistics.median(samples), "p99": percentile(samples, 99), "count": len(samples)}


@dataclass
class Figure:
    """Its score is the ratio of the two medians, or its own median if it has no baseline."""

    key: str
    title: str
    unit: str
    samples: list[float]
    baseline: str = ""
    baseline_samples: list[float] = field(default_factory=list)
    target: float | None = None
    higher_is_better: bool = False
    rivals: dict[str, list[float]] = field(default_factory=dict)  # Other sandboxes' samples of the same work.

    def record(self) -> dict[str, Any]:
        """Return it as the results file has it."""
        score = statistics.median(self.samples)
        baseline = None
        if self.baseline:
            baseline = {"title": self.baseline, **summary(self.baseline_samples)}
            score /= statistics.median(self.baseline_samples)
        met = None
        if self.target is not None:
            met = score >= self.target if self.higher_is_better else score <= self.target
        return {
            "key": self.key,
            "title": self.title,
            "unit": self.unit,
            **summary(self.samples),
            "baseline": baseline,
            "score": score,
            "target": self.target,
            "higher_is_better": self.higher_is_better,
            "met": met,
            "rivals": {
                name: statistics.median(samples) / statistics.median(self.baseline_samples)
                for name, samples in self.rivals.items()
            },
        }


def geometric_means(figures: list[Figure], key: str, title: str, target: float | None) -> Figure:
    """Return the figure whose score is the geometric mean of these figures' scores."""

    def mean(sides: Iterable[list[float]]) -> list[float]:
        return [statistics.geometric_mean(map(statistics.median, sides))]

    first = figures[0]
    ours, theirs = mean(one.samples for one in figures), mean(one.baseline_samples for one in figures)
    rivals = {name: mean(one.rivals[name] for one in figures) for name in first.rivals}
    return Figure(key, title, first.unit, ours, first.baseline, theirs, target, rivals=rivals)
