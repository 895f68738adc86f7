"""Reward functions for verl and TRL.

The code is taken from the answer's Markdown fence and graded strictly. Whatever the answer holds, it gets a
reward from 0 to 1. Tests that cannot be read raise ValueError, and a fault of Mayfly's raises `mayfly.Error`:
neither is ever a reward of zero.
"""

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any

# Absolute, because verl can load this file by its path.
from mayfly import Error, grade

__all__ = ["compute_score", "compute_scores", "trl_reward"]

_OPTIONS = frozenset(inspect.signature(grade).parameters) - {"rows"}
_CODE_KEYS = ("code", "code_list", "completion", "solution", "solutions")


def _rows(answer: str, tests: Any) -> list[dict[str, Any]]:
    """The rows whose mean is the answer's reward."""
    if isinstance(tests, str):
        try:
            tests = json.loads(tests)
        except json.JSONDecodeError:
            if tests.lstrip().startswith(("{", "[")):
                raise ValueError(f"the tests are not valid JSON: {tests[:100]!r}") from None
            tests = {"test": tests}
        except ValueError:  # an integer has more digits than Python will read, so Mayfly gets the text
            tests = {"input_output" if tests.lstrip().startswith("{") else "tests": tests}
    if not isinstance(tests, Mapping):
        tests = {"tests": tests}
    if (cases := tests.get("assert_case")) is not None and len(cases):
        return [{"code": answer, "test": case} for case in cases]
    # A data set's row may hold its reference solution, which must not be graded in the answer's place.
    return [{key: value for key, value in tests.items() if key not in _CODE_KEYS} | {"code": answer}]


def _rewards(answers: Sequence[str], tests: Sequence[Any], options: Mapping[str, Any]) -> list[float]:
    if not all(isinstance(answer, str) for answer in answers):
        raise TypeError("an answer must be a string")
    groups = [_rows(*pair) for pair in zip(answers, tests, strict=True)]
    settings: dict[str, Any] = {"strict": True, "extract": True, **options}
    results = iter(grade([row for group in groups for row in group], **settings))
    rewards = []
    for index, group in enumerate(groups):
        parts = []
        for result in [next(results) for _ in group]:
            if result["reward"] is None:
                kind = ValueError if result["verdict"] == "invalid" else Error
                raise kind(f"answer {index} could not be graded: {result['failure']['message']}")
            parts.append(result["reward"])
        rewards.append(float(min(parts) if settings.get("reward") == "binary" else sum(parts) / len(parts)))
    return rewards


def _options(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """verl passes keywords of its own beside the user's."""
    return {name: value for name, value in keywords.items() if name in _OPTIONS}


def compute_score(
    data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **keywords: Any
) -> float:
    """verl's custom reward function. Keywords that `mayfly.grade` takes are passed on to it."""
    return _rewards([solution_str], [ground_truth], _options(keywords))[0]


def compute_scores(
    data_sources: Any,
    solution_strs: Sequence[str],
    ground_truths: Sequence[Any],
    extra_infos: Any = None,
    **keywords: Any,
) -> list[float]:
    """The same for verl's batch reward manager."""
    return _rewards(solution_strs, ground_truths, _options(keywords))


def _text(completion: str | Sequence[Mapping[str, Any]]) -> str:
    """A completion's text, or that of the last thing that the assistant says in a conversation."""
    if isinstance(completion, str):
        return completion
    said = [message.get("content") for message in completion if message.get("role") == "assistant"]
    content = (said[-1] if said else None) or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def trl_reward(
    prompts: Any = None,
    completions: Sequence[str | Sequence[Mapping[str, Any]]] = (),
    *,
    tests_column: str = "ground_truth",
    grade_options: Mapping[str, Any] | None = None,
    **columns: Any,
) -> list[float]:
    """TRL's reward function. The tests are in the data set's column `tests_column`.

    TRL passes every column as a keyword, so the options for `mayfly.grade` have a keyword to themselves.
    """
    if tests_column not in columns:
        raise ValueError(f"the data set has no column {tests_column!r}: name the tests' with `tests_column`")
    return _rewards(
        [_text(completion) for completion in completions], columns[tests_column], grade_options or {}
    )
