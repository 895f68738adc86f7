"""Says where a run of assertions must end, so that the solution is shown no value that it has yet to answer.

The solution gets all of a run's arguments before it answers the first call. That would give the answer away in
`assert f("a") == "A"` followed by `assert f("A") == "a"`. Values are compared by the words and numbers in them,
so that neither a container's type nor the case of a letter hides a match.
"""

from __future__ import annotations

import re

_find_words = re.compile(r"-?\w+(?:\.\d*[1-9])?|''|\[]|\(\)|{}|[^\w\s,.:'\"()\[\]{}]").findall
_TRUTHS = frozenset({"true", "false", "none"})  # `assert f(x)` expects one of these without naming it


def _words(value: object) -> list[str]:
    return _find_words(repr(value).lower().replace(".0,", ",").replace(".0]", "]").replace(".0)", ")"))


def _phrase(words: list[str]) -> str:
    return f" {' '.join(words)} "


class Secrets:
    def __init__(self) -> None:
        self._shown: set[str] = set()  # the words of all the arguments so far
        self._hidden: list[str] = []  # phrases that may be nowhere in the run's later arguments
        self._known: set[str] = set()  # words that were shown before they were expected
        self._is_first = True

    def start_run(self) -> None:
        self._hidden, self._known, self._is_first = [], set(), True

    def _tells(self, arguments: list[list[str]], words: list[str]) -> bool:
        """A word that the solution has seen already tells it nothing, unless it is a whole argument."""
        return (
            not _TRUTHS.isdisjoint(words)
            or any(map(_phrase(words).__contains__, self._hidden))
            or not self._known.isdisjoint(map(" ".join, arguments))
        )

    def admit(self, arguments: tuple[object, ...], expected: list[object]) -> bool:
        """Adds an assertion to the run, unless it must start another."""
        try:
            each, wanted = [_words([value]) for value in arguments], _words(expected) if expected else []
        except ValueError:  # a number has too many digits to be written out
            return False
        words = [word for argument in each for word in argument]
        if not self._is_first and self._tells(each, words):
            return False
        self._is_first = False
        self._shown.update(words)
        if len(wanted) == 1 and wanted[0] in self._shown:
            self._known.add(wanted[0])
        elif expected:
            self._hidden.append(_phrase(wanted))
        return True
