"""Each language's verdicts. Its program in programs/ reads a word that says how it is to behave."""

import json
import subprocess
from pathlib import Path

import pytest

PROGRAMS = {path.stem: path.read_text() for path in (Path(__file__).parent / "programs").iterdir()}
# Where a program does not check that it could start another, it goes on trying.
IGNORE_A_FAILED_FORK = {"c", "cpp", "bash"}


@pytest.mark.parametrize("language", sorted(PROGRAMS))
def test_each_failure_has_its_verdict_and_harms_no_later_sample(command, with_judge, language):
    def row(moods, timeout, code=PROGRAMS[language]):
        tests = [{"input": mood + "\n", "output": output} for mood, output in moods.items()]
        limits = {"timeout": timeout, "memory_mib": 192}
        return {"language": language, "code": code, "tests": tests, "mayfly": limits}

    forks_for_ever = language in IGNORE_A_FAILED_FORK
    cases = [
        ("syntax_error", row({"calm": "0"}, 20, PROGRAMS[language] + ") (\n")),
        ("wrong_answer", row({"calm": "5"}, 20)),
        ("runtime_error", row({"fail": "0"}, 20)),
        ("timeout", row({"loop": "0"}, 1)),
        ("memory_limit", row({"hoard": "0"}, 20)),
        ("timeout" if forks_for_ever else "runtime_error", row({"fork": "0"}, 1 if forks_for_ever else 20)),
        # Each test leaves a file, and prints 1 if it finds that of an earlier test or sample.
        ("passed", row({"calm": "0", "deep": "300000", "litter": "0"}, 20)),
    ]
    rows = "".join(json.dumps(row) + "\n" for _, row in cases)
    done = subprocess.run([command, "grade", "-", "-j1"], input=rows, capture_output=True, text=True)
    results = [json.loads(line) for line in done.stdout.splitlines()]
    failures = [result.get("failure") for result in results]
    assert [result["verdict"] for result in results] == [verdict for verdict, _ in cases], failures
    assert "main" in failures[0]["message"].lower() or "Moods.java" in failures[0]["message"]
    assert results[-1].get("graded_in") == (None if language == "bash" else "judge")
