"""Says where a run of assertions must end, so that the solution is shown no value that it has yet to answer.

The solution gets all of a run's arguments before it answers the first call. That would give the answer away
in `assert f("a") == "A"` followed by `assert f("A") == "a"`. Values are compared by their phrases, which are
their words and numbers between spaces. So neither a container's type nor the case of a letter hides a match.
"""

from __future__ import annotations

_SIMPLIFIED = bytes.maketrans(b",:'\"()[]{}", b" " * 10)
_TRUTHS = (b" true ", b" false ", b" none ")  # `assert f(x)` expects one of these without naming it


def _phrase(value: object) -> bytes:
    text = repr(value).encode().lower().replace(b".0", b"")
    return b" ".join([b"", *text.translate(_SIMPLIFIED).split(), b""])


class Secrets:
    def __init__(self) -> None:
        self._shown: set[bytes] = set()  # the words of all the arguments so far
        self._hidden: list[bytes] = []  # phrases that may be nowhere in the run's later arguments
        self._known: set[bytes] = set()  # phrases that may be inside a later argument, but not all of it

    def start_run(self) -> None:
        self._hidden, self._known = [], set()

    def admit(self, arguments: tuple[object, ...], expected: list[object]) -> bool:
        """Adds an assertion to the run, unless it must start another."""
        try:
            given, wanted = _phrase(arguments), _phrase(expected)
        except ValueError:  # a number has too many digits to be written out
            return False
        if any(map(given.__contains__, self._hidden)):
            return False
        if self._known and not self._known.isdisjoint(map(_phrase, arguments)):
            return False
        self._hidden = self._hidden or [*_TRUTHS]
        self._shown.update(given.split())
        if wanted == b" " or wanted.strip() in self._shown:  # it has no words, or one that is no news
            self._known.update([wanted] if expected else ())
        elif wanted not in _TRUTHS:
            self._hidden.append(wanted)
        return True
