"""Grades a small sample before the snapshot, with both sides in this VM, so that CPython specialises them."""

from __future__ import annotations

from typing import Any

from ...versions import compile_as_is
from ..replies import TEST_FILE, explainers
from . import handles, names, plain_calls, solution_side, test_side

_ROUNDS = 12
_TEST = b"""
def check(f):
    assert f([1, 2.5], "text") == [1, 2.5, 4]
    assert f([[0], {"a": (1,)}], "") == [[0], {"a": (1,)}, 0], "message"
    assert f("", "a")
    for items in ([1, 2.5], [[0], {"a": (1,)}], "a", "b"):
        f(items, "text")
check(f)
"""


def _answer(items: Any, text: str) -> Any:
    return items + text if type(items) is str else [*items, len(text)]


def _grade() -> None:
    solution = solution_side.SolutionSide({"f": _answer})
    answers = [solution.pack(solution.introduce(b"f"))]

    def receive() -> list[bytes]:
        fields = [b"answer", *(field for answer in answers for field in (answer, b"", b""))]
        answers.clear()
        return fields

    def send(_: bytes, call: bytes) -> None:
        if call.startswith(plain_calls.MARK):
            answers.append(solution.answer_plainly(call))
        else:
            answers.append(solution.pack(solution.answer(*solution.unpack(call)[1:])))

    vars(test_side).update(send=send, receive=receive)
    vars(solution_side).update(send=lambda _, answer: answers.append(answer))
    namespace: dict[str, Any] = {}
    script = compile_as_is(_TEST.decode(), TEST_FILE)
    names.connect(namespace, _TEST, b"f", script)
    exec(script, namespace)
    explainers.pop()


def rehearse() -> None:
    kept = [(vars(module), dict(vars(module))) for module in (test_side, solution_side, handles)]
    for _ in range(_ROUNDS):
        _grade()
    for namespace, values in kept:
        namespace.update(values)
