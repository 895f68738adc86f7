"""The public data sets, where MAYFLY_DATASETS has them."""

import gzip
import json

import pytest


def read(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def references(problems):
    return [{"task_id": row["task_id"], "completion": row["canonical_solution"]} for row in problems]


def failures(graded):
    return [(row.get("task_id"), row["failure"]) for row in graded.rows if not row["passed"]]


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_humaneval_references(grade, datasets, flags):
    problems = datasets / "humaneval/HumanEval.jsonl.gz"
    graded = grade(references(read(problems)), "--timeout", 30, *flags, problems=problems)
    assert (failures(graded), graded.summary["passed"]) == ([], 164)


@pytest.mark.parametrize(("name", "count"), [("mbpp.jsonl", 974), ("sanitized-mbpp.json", 427)])
def test_mbpp_references(grade, datasets, name, count):
    path = datasets / "mbpp" / name
    graded = grade(path, "--timeout", 60, problems=path)
    assert (failures(graded), graded.summary["passed"]) == ([], count)


@pytest.mark.parametrize("name", ["HumanEvalPlus", "MbppPlus"])
def test_evalplus_references_on_their_first_tests(grade, datasets, name):
    problems = read(datasets / f"evalplus/{name}.jsonl.gz")
    for problem in problems:
        problem["base_input"], problem["plus_input"] = (
            problem["base_input"][:2],
            list(problem["plus_input"])[:2],
        )
    graded = grade(references(problems), "--timeout", 60, problems=problems)
    assert (failures(graded), graded.summary["passed"]) == ([], len(problems))


def test_the_reference_that_fails_its_own_oracle(grade, datasets):
    path = datasets / "evalplus/HumanEvalPlus.jsonl.gz"
    assert grade(references(read(path)[32:33]), problems=path).verdicts == ["passed"]


def test_published_verdicts(grade, datasets, output):
    """They came from Python 3.8, where a few samples fail for want of what later versions have."""
    paths = sorted((datasets / "humaneval-verdicts").glob("*.jsonl"))
    rows = [{**row, "file": path.stem, "published": row["passed"]} for path in paths for row in read(path)]
    graded = grade(rows, "--seed", 1, problems=datasets / "humaneval/HumanEval.jsonl.gz")
    assert len(graded.rows) == 1153
    # Python 3.14 no longer evaluates annotations.
    annotated = [row for row in rows if "name 'List' is not defined" in row.get("result", "")]
    lazy = {(row["file"], row["task_id"]) for row in annotated}
    passes_from = {
        ("before_samples4_results", "HumanEval/112"): 9,
        ("before_samples6_results", "HumanEval/107"): 9,
        ("loop_samples_loop1_results", "HumanEval/144"): 12,
    }
    minor = int(output("import sys; print(sys.version_info.minor)"))
    differing = {(row["file"], row["task_id"]) for row in graded.rows if row["passed"] != row["published"]}
    assert differing - (lazy if minor >= 14 else set()) == {
        sample for sample, first in passes_from.items() if first <= minor
    }


def test_apps_solutions(grade, datasets):
    graded = grade(datasets / "apps/apps_train_5.jsonl", "--timeout", 60)
    assert (failures(graded), graded.summary["passed"]) == ([], 101)


def test_codecontests_tests_are_all_read(grade, datasets):
    path = datasets / "codecontests/code_contests_20.jsonl"
    graded = grade(
        [{"id": row["id"], "solution": "print('?')"} for row in read(path)], "--fail-fast", problems=path
    )
    assert set(graded.verdicts) == {"wrong_answer"}
    assert sum(row["tests_total"] for row in graded.rows) == 2233
