"""Runs `mayfly grade` on rows given as Python values."""

import itertools
import json
import subprocess
from dataclasses import dataclass

import pytest


@dataclass
class Graded:
    status: int
    rows: list
    summary: dict
    stderr: str

    @property
    def verdicts(self):
        return [row["verdict"] for row in self.rows]


@pytest.fixture
def save(tmp_path):
    """save(rows) gives a new file of JSON Lines. Bytes are saved as they are, and a path is returned."""
    numbers = itertools.count()

    def save_rows(rows):
        if not isinstance(rows, list | bytes):
            return rows
        path = tmp_path / f"input-{next(numbers)}.jsonl"
        path.write_bytes(
            rows if isinstance(rows, bytes) else "".join(json.dumps(row) + "\n" for row in rows).encode()
        )
        return path

    return save_rows


@pytest.fixture
def grade(command, save):
    """grade(samples, *flags, problems=None)"""

    def grade_rows(samples, *flags, problems=None):
        arguments = [command, "grade", save(samples), "-o", "-", "--json", *map(str, flags)]
        if problems is not None:
            arguments += ["--problems", save(problems)]
        done = subprocess.run(arguments, capture_output=True, text=True)
        lines = [json.loads(line) for line in done.stdout.split("\n")[:-1]]
        return Graded(done.returncode, lines[:-1], lines[-1] if lines else {}, done.stderr)

    return grade_rows


@pytest.fixture
def expect(grade):
    """expect([(verdict, row), ...], *flags) grades the rows in one run, and gives their results."""

    def expect_verdicts(cases, *flags, **options):
        graded = grade([row for _, row in cases], *flags, **options)
        assert len(graded.rows) == len(cases), graded.stderr
        wrong = [
            (wanted, row)
            for (wanted, _), row in zip(cases, graded.rows, strict=True)
            if row["verdict"] != wanted
        ]
        assert not wrong, "\n".join(map(repr, wrong))
        return graded.rows

    return expect_verdicts


@pytest.fixture(params=["plain", "strict"])
def mode(request):
    return ["--strict"] if request.param == "strict" else []
