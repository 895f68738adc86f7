"""Compares a sample's answer with the reference solution's, in a VM that runs only the reference.

The tables and rules are facts about EvalPlus's data sets, taken from the evalplus package. An oracle is that
package's rule for when a task's answer counts as right.
"""

from __future__ import annotations

import builtins
import math
import reprlib
from collections.abc import Callable
from typing import Any

from . import contest, prelude, values
from .backports import zip_equal
from .replies import brief, decode, finish


def _tuples(items: Any) -> list[Any]:
    return [tuple(item) for item in items]


def _tuples_throughout(value: Any) -> Any:
    return tuple(map(_tuples_throughout, value)) if isinstance(value, list) else value


def _tuple_of_tuples(items: Any) -> Any:
    return tuple(tuple(item) if isinstance(item, list) else item for item in items)


def _sets(items: Any) -> list[Any]:
    return [set(item) if isinstance(item, list) and item else {} for item in items]


def _tuple_values(mapping: Any) -> dict[Any, Any]:
    return {key: tuple(value) for key, value in mapping.items()}


# JSON has lost the types of some MBPP+ arguments. Each entry gives a conversion, the position of the argument
# that needs it (None for all of them), and the tasks that it applies to.
_CONVERSIONS: list[tuple[Callable[[Any], Any], int | None, tuple[int, ...]]] = [
    (tuple, None, (2, 116, 132, 143, 222, 261, 273, 394, 399, 421, 424, 429, 470, 560, 579, 596, 616, 630)),
    (tuple, None, (726, 740, 744, 809)),
    (tuple, 0, (250, 307, 405, 446, 617, 720, 763, 808)),
    (tuple, 1, (106, 750)),
    (_tuples, None, (63, 64, 70, 94, 120, 237, 272, 299, 400, 409, 417, 438, 473, 614, 780)),
    (_tuples, 0, (75, 413, 444, 753)),
    (_tuple_of_tuples, None, (259, 278, 401, 445)),
    (_tuples_throughout, None, (580, 615, 791)),
    (_tuple_values, 0, (722,)),
    (_sets, 0, (115,)),
    (float, 0, (124,)),
    (complex, 1, (124,)),
    (complex, 0, (252,)),
]
_BY_TASK: dict[bytes, list[tuple[Callable[[Any], Any], int | None]]] = {}
for _convert, _position, _tasks in _CONVERSIONS:
    for _task in _tasks:
        _BY_TASK.setdefault(b"Mbpp/%d" % _task, []).append((_convert, _position))

_ONLY_NOT_NONE = {"check_str", "text_match_three", "text_starta_endb"}
_UNORDERED = {
    *("similar_elements", "find_char_long", "common_in_nested_lists", "extract_singly", "larg_nnum"),
    *("intersection_array", "find_dissimilar", "Diff"),
}


def _arguments(task: bytes, text: bytes) -> list[Any]:
    arguments: list[Any] = contest.parse_json(decode(text))
    for convert, position in _BY_TASK.get(task, ()):
        for index in range(len(arguments)) if position is None else (position,):
            arguments[index] = convert(arguments[index])
    return arguments


def _call(source: bytes, compiled: bytes, task: bytes, entry_point: str, arguments: bytes) -> Any:
    """Calls the entry point, and returns as much of its result as the task's oracle looks at."""
    code = contest.load(source, compiled)
    prelude.enter_human_eval(source)
    vars(builtins)["open"] = None
    namespace: dict[str, Any] = {}
    exec(code, namespace)
    if entry_point not in namespace:
        raise NameError(f"name {entry_point!r} is not defined")
    result = namespace[entry_point](*_arguments(task, arguments))
    if task.startswith(b"Mbpp/"):
        if entry_point in _ONLY_NOT_NONE:
            return result if isinstance(result, bool) else result is not None
        if entry_point in _UNORDERED:
            return set(result)
        if entry_point == "are_equivalent":
            return None
    return result


def _comparable(value: Any) -> object:
    """Converts a value of one of the few types that are not plain data but can equal it."""
    if type(value).__name__ in ("dict_keys", "dict_items"):
        return set(value)
    return contest.equal_number(value)


def run_call(source: bytes, compiled: bytes, task: bytes, entry_point: bytes, arguments: bytes) -> None:
    result = _call(source, compiled, task, decode(entry_point), arguments)
    finish(b"value", values.dump(result, _comparable))


def _is_floats(value: object) -> bool:
    if isinstance(value, (list, tuple)):
        return bool(value) and all(isinstance(item, float) for item in value)
    return isinstance(value, float)


def _shape(value: object) -> tuple[int, ...]:
    if not isinstance(value, (list, tuple)):
        return ()
    (inner,) = {_shape(item) for item in value} or {()}  # NumPy refuses a ragged array too
    return (len(value), *inner)


def _all_close(actual: Any, expected: Any, tolerance: float) -> bool:
    """Does what numpy.allclose does with rtol=1e-7, for values of one shape."""
    if isinstance(expected, (list, tuple)):
        return all(_all_close(*pair, tolerance) for pair in zip_equal(actual, expected))
    distance = abs(actual - expected)
    return bool(actual == expected or math.inf > distance <= tolerance + 1e-7 * abs(expected))


def _other_reading(entry_point: str, arguments: list[Any], actual: Any, tolerance: float) -> bool:
    """Three MBPP tasks can be read in a second way, whose answer counts too."""
    if entry_point == "sum_div":
        return bool(actual == 0)
    if entry_point == "surface_Area":  # the height is the pyramid's, not the slant
        edge, height = arguments
        area = edge**2 + 2 * edge * math.sqrt((edge / 2) ** 2 + height**2)
        return bool(abs(actual - round(area)) <= tolerance)
    if entry_point == "digit_distance_nums":  # the shorter number is padded with zeros
        width = max(len(str(number)) for number in arguments)
        pairs = zip(*(str(number).zfill(width) for number in arguments))
        return bool(actual == sum(abs(int(first) - int(second)) for first, second in pairs))
    return False


def _matches(task: bytes, name: str, arguments: bytes, actual: Any, expected: Any, tolerance: float) -> bool:
    if not task.startswith(b"Mbpp/"):
        # Any root of the polynomial is right. The reference's own answer is accepted as well: since Python
        # 3.12 made sum() more exact, it is not a root on six inputs, and the harness would fail it.
        if name == "find_zero" and actual != expected:
            coefficients = enumerate(_arguments(task, arguments)[0])
            return bool(abs(sum(each * math.pow(actual, power) for power, each in coefficients)) <= tolerance)
    elif actual != expected and _other_reading(name, _arguments(task, arguments), actual, tolerance):
        return True
    if actual == expected:
        return True
    if not tolerance or type(actual) is not type(expected) or _shape(actual) != _shape(expected):
        return False
    return _all_close(actual, expected, tolerance)


def _show(value: object) -> bytes:
    shortener = reprlib.Repr()
    vars(shortener).update(maxlist=40, maxtuple=40, maxdict=20, maxset=40, maxstring=300)
    try:
        return brief(shortener.repr(value))
    except Exception:
        return b"(too large to show)"


def judge(
    reference: bytes,
    compiled: bytes,
    task: bytes,
    entry_point: bytes,
    arguments: bytes,
    atol: bytes,
    after_floats: bytes,
    answer: bytes,
) -> None:
    """Runs the reference, and accepts or rejects the answer. With no answer, only runs the reference.

    Once a test has expected floats, the harness keeps their tolerance for the tests that follow. The reply
    says whether this test did, and the host passes that back as `after_floats`.
    """
    name = decode(entry_point)
    expected = _call(reference, compiled, task, name, arguments)
    floats = b"1" if _is_floats(expected) else b""
    if not answer:
        values.dump(expected, repr)  # a sample's time includes this, so the reference's must too
        finish(b"accepted", floats)
    tolerance = float(atol) or (1e-6 if floats or after_floats else 0)
    actual = values.load(answer)
    try:
        matches = _matches(task, name, arguments, actual, expected, tolerance)
    except (ArithmeticError, TypeError, ValueError):
        matches = False
    if matches:
        finish(b"accepted", floats)
    finish(b"rejected", floats, _show(expected), _show(actual))
