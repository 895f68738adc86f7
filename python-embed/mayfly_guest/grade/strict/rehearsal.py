"""Passes a few calls between the two sides before the snapshot, so that CPython specialises their code."""

from .solution_side import SolutionSide
from .test_side import TestSide

_ROUNDS = 12


def rehearse() -> None:
    for _ in range(_ROUNDS):
        solution, test = SolutionSide({"f": lambda items, text: [*items, len(text)]}), TestSide(b"", {})
        function = test.unpack(solution.pack(solution.claim("f")))[2]
        for items in ([1, 2.5], [[0], {"a": (1,)}]):
            request = solution.unpack(test.pack(("__call__", function, (items, "text"), (), False, ())))
            test.unpack(solution.pack(solution.answer(*request)))
