"""The calls that take a problem apart from its answers."""

import inspect
import math
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._calls import batches, grade, request_grader, request_rows
from ._http import encode, is_record

OPTIONS = frozenset(inspect.signature(grade).parameters) - {"rows", "code_field"}
TRIALS = ("reference", "empty", "stub")  # the members of a finding that hold results


def refuse_unknown(options: Iterable[str], known: frozenset[str]) -> None:
    for name in options:
        if name not in known:
            raise TypeError(f"there is no option {name!r}; the options are {', '.join(sorted(known))}")


def without_gaps(value: Any) -> Any:
    """pandas puts NaN in a column that a row lacks. Deeper down, a NaN may be what a test expects."""
    if not is_record(value):
        return value
    members = dict(value).items()
    return {key: None if isinstance(item, float) and math.isnan(item) else item for key, item in members}


def problem_row(problem: Any) -> Any:
    """What is not a row is taken for a row's tests, whose shape the grader finds out."""
    return without_gaps(problem) if is_record(problem) else {"ground_truth": problem}


def answer_texts(answers: Iterable[str | bytes]) -> list[str]:
    if isinstance(answers, str | bytes | Mapping):
        raise TypeError("the answers must be a list of strings")
    texts = [answer.decode(errors="replace") if isinstance(answer, bytes) else answer for answer in answers]
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"an answer must be a string, not {type(text).__name__}")
    return texts


def _encode_groups(groups: Iterable[tuple[bytes, Sequence[str]]]) -> Iterator[bytes]:
    """A problem is repeated only if its answers are too long for one request."""
    for problem, answers in groups:
        for batch in batches(map(encode, answers), sys.maxsize):
            yield b'"problem":%s,"answers":[%s]' % (problem, b",".join(batch))


def grade_groups(
    groups: Iterable[tuple[bytes, Sequence[str]]], options: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Each group is a problem's JSON text and its answers. Gives the results of all the answers, in order."""
    results: list[dict[str, Any]] = []
    for batch in batches(_encode_groups(groups), sys.maxsize):
        members = batch[0] if len(batch) == 1 else b'"groups":[{%s}]' % b"},{".join(batch)
        results += request_grader("/v1/grade", members, len(results), options)
    return results


def grade_answers(problem: Any, answers: Iterable[str | bytes], **options: Any) -> list[dict[str, Any]]:
    """Judges many answers to one problem, on all cores, and returns a result for each, in order.

    `problem` is a data set's row, or tests in any shape that the reward functions take. It is sent and
    prepared once, and the results repeat neither it nor the answers. The options are those of `grade`, except
    `code_field`.
    """
    refuse_unknown(options, OPTIONS)
    return grade_groups([(encode(problem_row(problem)), answer_texts(answers))], options)


def mark_repeats(findings: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """The checker finds a task that is given twice only if both rows were in the same batch."""
    seen = set()
    for row in findings:
        task = str(row["task_id"])
        if row["finding"] == "unreadable":
            yield row
        elif task in seen:
            cause = {"finding": "unreadable", "cause": "an earlier row has the same task"}
            yield {"task_id": row["task_id"], "line": row["line"], **cause} | dict.fromkeys(TRIALS)
        else:
            seen.add(task)
            yield row


def check(problems: Iterable[Any], **options: Any) -> list[dict[str, Any]]:
    """Finds the problems that cannot be won and those that are won for free, as `mayfly check` does.

    Each problem is as for `grade_answers`, and gets a row whose `finding` is "ok", "unwinnable", "free" or
    "unreadable". The options are those of `grade`, where `code_field` names the reference solution.
    """
    if is_record(problems) or isinstance(problems, str | bytes):
        raise TypeError("`problems` is a list of problems")
    refuse_unknown(options, OPTIONS | {"code_field"})
    return list(mark_repeats(request_rows("/v1/check", "problems", map(problem_row, problems), options)))
