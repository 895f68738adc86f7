"""Reward functions for verl and TRL.

The code is taken from the answer's Markdown fence and graded strictly, if its tests allow that. Whatever the
answer holds, it gets a reward from 0 to 1.

Tests that cannot be read or cannot fail raise ValueError, unless `unusable_score` says what their answers
get. A fault of Mayfly's raises `mayfly.Error`, and is never a reward of zero.
"""

import contextlib
import json
import numbers
import re
from collections.abc import Mapping, Sequence, Sized
from typing import Any, TypedDict, cast

# Absolute, because verl can load this file by its path.
from mayfly import Error
from mayfly._http import encode
from mayfly._problems import OPTIONS, answer_texts, grade_groups, without_gaps
from mayfly._warnings import WarnOnce

__all__ = ["Details", "compute_details", "compute_score", "compute_scores", "trl_reward"]

_PROBLEM_MIB_MAX = 220  # a request may have 256 MiB, of which the answers may take 32
_OPTIONS = OPTIONS | {"unusable_score"}
_VERL_KEYWORDS = frozenset({"reward_router_address", "reward_model_tokenizer"})
_TRL_KEYWORDS = frozenset({"completion_ids", "trainer_state", "log_extra", "log_metric", "environments"})

_unknown_options = WarnOnce("options")
_missing_modules = WarnOnce("missing modules")
_unusable_tests = WarnOnce("unusable tests")
_not_strict = WarnOnce("strictness")
_mistakes = WarnOnce("languages and keys")

_Language = str | int | float | None  # a name, or CodeContests' number


class Details(TypedDict):
    """Every answer has every key, since verl makes a column of each key of a batch's first answer."""

    score: float
    verdict: str
    missing_module: str | None
    cpu_ms: float


def _our_options(keywords: Mapping[str, Any], trainers: frozenset[str] = frozenset()) -> dict[str, Any]:
    for name in sorted(keywords.keys() - _OPTIONS - trainers):
        _unknown_options(
            f"the option {name!r} is ignored; Mayfly's options are {', '.join(sorted(_OPTIONS))}"
        )
    return {name: value for name, value in keywords.items() if name in _OPTIONS}


def _language_in(extra_info: Any) -> _Language:
    language = extra_info.get("language") if isinstance(extra_info, Mapping) else None
    if language is None or isinstance(language, str):
        return language
    with contextlib.suppress(TypeError, ValueError, RecursionError):
        language = json.loads(encode(language), parse_constant=lambda _: None)  # NumPy's and pandas' values
    if language is None or type(language) in (str, int, float):
        return cast(_Language, language)
    _mistakes(f"a `language` of type {type(language).__name__} is ignored; give a name, such as 'cpp'")
    return None


def _encode_problem(tests: Any, language: _Language) -> bytes | str:
    """Gives the problem's JSON, or a string that says why it cannot be sent."""
    try:
        problem = encode({"ground_truth": without_gaps(tests)} | ({"language": language} if language else {}))
    except (TypeError, ValueError, RecursionError) as error:
        return str(error)
    return (
        problem if len(problem) <= _PROBLEM_MIB_MAX << 20 else f"they are over {_PROBLEM_MIB_MAX} MiB as JSON"
    )


def _group(tests: Sequence[Any], languages: Sequence[_Language]) -> dict[bytes | str, list[int]]:
    """Maps each distinct problem to the places of its answers. Equal texts are encoded only once."""
    known: dict[tuple[str | bytes | int, _Language], list[int]] = {}
    groups: dict[bytes | str, list[int]] = {}
    for place, (item, language) in enumerate(zip(tests, languages, strict=True)):
        key = item if isinstance(item, str | bytes) else id(item), language
        if key not in known:
            known[key] = groups.setdefault(_encode_problem(item, language), [])
        known[key].append(place)
    return groups


def _grade(
    answers: Sequence[str], problems: Mapping[bytes | str, list[int]], options: Mapping[str, Any]
) -> dict[int, dict[str, Any]]:
    """Gives the result for each place that `problems` lists."""
    results: dict[int, dict[str, Any]] = {}
    groups, order = [], []
    for problem, places in problems.items():
        if isinstance(problem, str):
            results |= dict.fromkeys(
                places, {"verdict": "invalid", "failure": {"message": problem}, "cpu_ms": 0}
            )
        else:
            groups.append((problem, [answers[place] for place in places]))
            order += places
    settings = {"strict": True, "extract": True, "fail_fast": options.get("reward") == "binary", **options}
    results.update(zip(order, grade_groups(groups, settings), strict=True))
    refused = {
        problem: places
        for problem, places in problems.items()
        if results[places[0]]["verdict"] == "invalid"
        and results[places[0]]["failure"].get("error") == "SharesProcess"
    }
    if refused and "strict" not in options:
        _not_strict(
            "tests in source that are not Python share the answer's process, so they are not graded "
            "strictly; strict=False accepts that, and strict=True refuses them"
        )
        results |= _grade(answers, refused, {**options, "strict": False})
    return results


def _flaw(result: Mapping[str, Any]) -> str | None:
    """Why the tests can give no reward, if they cannot. No answer can bring that about for sound tests."""
    if result["verdict"] == "invalid":
        return f"the tests cannot be used: {result['failure']['message']}"
    if "tests_free" in result and result["tests_free"] >= result["tests_total"]:
        return "the tests cannot fail: they need no answer, or ignore their checks"
    return None


def _earned(result: Mapping[str, Any], binary: bool) -> float:
    """Tests that cannot fail earn nothing."""
    free = result.get("tests_free", 0)
    if binary or not free:
        return float(result["reward"])
    return float(max(0, result["tests_passed"] - free) / (result["tests_total"] - free))


def _missing_module(result: Mapping[str, Any]) -> str | None:
    """The answer chose this name and a terminal will show it, so only its plain start is kept."""
    found = re.match(r"[\w.]{1,64}", result.get("failure", {}).get("missing_module", ""), re.ASCII)
    if not found:
        return None
    _missing_modules(f"the image has no module {found[0]!r}, so code that imports it fails")
    return found[0]


def _pass_on_warnings(result: Mapping[str, Any]) -> None:
    """These show a mistake in the call or in the data set, which would otherwise only lower the scores."""
    for text in result.get("warnings", ()):
        if text.startswith(("the key ", "the fault may be the test's")):
            _mistakes(text)
        elif "fences are in another language" in text:
            _mistakes(f"{text}; if answers are meant to be in that one, name it in `language`")


def _details(
    answers: Sequence[str | bytes], tests: Sequence[Any], extra_infos: Any, options: dict[str, Any]
) -> list[Details]:
    unusable_score = options.pop("unusable_score", None)
    if not isinstance(unusable_score, numbers.Real | None):
        raise TypeError(f"`unusable_score` must be a number, not {unusable_score!r}")
    if isinstance(tests, str | bytes | Mapping):
        raise TypeError("the tests must be a list, with an item for each answer")
    texts, tests = answer_texts(answers), list(tests)
    if len(texts) != len(tests):
        raise ValueError(f"there are {len(texts)} answers, but tests for {len(tests)}")

    languages = list(map(_language_in, () if extra_infos is None else extra_infos))
    if any(languages) and len(languages) != len(texts):
        raise ValueError(f"there are {len(texts)} answers, but `extra_infos` for {len(languages)}")
    results = _grade(texts, _group(tests, languages if any(languages) else [None] * len(texts)), options)

    details = []
    for place, text in enumerate(texts):
        result = results[place]
        if result["verdict"] == "grader_error":
            raise Error(f"answer {place} could not be graded: {result['failure']['message']}")
        _pass_on_warnings(result)
        verdict, flaw = result["verdict"], _flaw(result)
        if not flaw:
            score = _earned(result, options.get("reward") == "binary")
        elif unusable_score is None:
            raise ValueError(
                f"answer {place} could not be graded: {flaw} "
                "(`mayfly check` finds such rows, and `unusable_score` gives them a score)"
            )
        else:
            score, verdict = float(unusable_score), "invalid"
            _unusable_tests(f"answers get the score {score}, because {flaw}")
        details.append(
            Details(
                score=score if text.strip() else min(score, 0.0),
                verdict=verdict,
                missing_module=_missing_module(result),
                cpu_ms=float(result["cpu_ms"]),
            )
        )
    return details


def compute_details(
    data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **keywords: Any
) -> Details:
    """As `compute_score`, but with more for verl to log beside the score."""
    return _details([solution_str], [ground_truth], [extra_info], _our_options(keywords, _VERL_KEYWORDS))[0]


def compute_score(
    data_source: Any, solution_str: str, ground_truth: Any, extra_info: Any = None, **keywords: Any
) -> float:
    """verl's custom reward function. It takes `unusable_score` and the options of `mayfly.grade_answers`."""
    return compute_details(data_source, solution_str, ground_truth, extra_info, **keywords)["score"]


def compute_scores(
    data_sources: Any,
    solution_strs: Sequence[str],
    ground_truths: Sequence[Any],
    extra_infos: Any = None,
    **keywords: Any,
) -> list[float]:
    """As `compute_score`, for a batch. The tests that several answers share are sent once."""
    options = _our_options(keywords, _VERL_KEYWORDS)
    return [item["score"] for item in _details(solution_strs, ground_truths, extra_infos, options)]


def _text(completion: str | Sequence[Mapping[str, Any]]) -> str:
    """A completion's text, or that of the last thing that the assistant says in a conversation."""
    if isinstance(completion, str | bytes):
        return completion
    if not hasattr(completion, "__iter__"):
        raise TypeError(
            f"a completion must be a string or a list of messages, not {type(completion).__name__}"
        )
    said = [message.get("content") for message in completion if message.get("role") == "assistant"]
    content = said[-1] if said else None
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part.get("text") or "" for part in content)


def trl_reward(
    prompts: Any = None,
    completions: Sequence[str | Sequence[Mapping[str, Any]]] = (),
    *,
    tests_column: str = "ground_truth",
    grade_options: Mapping[str, Any] | None = None,
    **columns: Any,
) -> list[float]:
    """TRL's reward function. The tests are in the column `tests_column`, and any language in `language`.

    TRL passes every column as a keyword, so the options of `compute_score` go in `grade_options`.
    """
    if tests_column not in columns:
        raise ValueError(f"the data set has no column {tests_column!r}: name the tests' with `tests_column`")
    for name, value in columns.items():
        is_column = isinstance(value, Sized) and not isinstance(value, str) and len(value) == len(completions)
        if not is_column and name not in _TRL_KEYWORDS:
            _unknown_options(f"the keyword {name!r} is ignored; trl_reward takes options in `grade_options`")
    answers = [_text(completion) for completion in completions]
    extra_infos = columns.get("extra_info")
    if "language" in columns and not isinstance(columns["language"], str):
        extra_infos = [{"language": language} for language in columns["language"]]
    options = _our_options(grade_options or {})
    return [item["score"] for item in _details(answers, columns[tests_column], extra_infos, options)]
