"""Says where a run of assertions must end, so that the solution is shown no value that it has yet to answer.

The solution gets all of a run's arguments before it answers the first call. That would give the answer away
in `assert f("a") == "A"` followed by `assert f("A") == "a"`. Values are compared by their phrases, which are
their words and numbers between spaces. So neither a container's type nor the case of a letter hides a match.
No word that is news to the solution may be shown, and no phrase, even if each of its words has been.
"""

from __future__ import annotations

import re

_SIMPLIFIED = bytes.maketrans(b",:'\"()[]{}", b" " * 10)
_BYTES_MARK = re.compile(rb"(?<![^ (\[{])b(?=['\"])")
_TRUTHS = (b" true ", b" false ", b" none ")  # `assert f(x)` expects one of these without naming it


def _phrase(value: object) -> bytes:
    text = repr(value).encode().lower().replace(b".0", b"")
    if b"b'" in text or b'b"' in text:
        text = _BYTES_MARK.sub(b"", text)
    return b" ".join([b"", *text.translate(_SIMPLIFIED).split(), b""])


class Secrets:
    def __init__(self) -> None:
        self._shown: set[bytes] = set()  # the words of all the arguments so far
        self._hidden: list[bytes] = []  # phrases that may be nowhere in the run's later arguments
        self._known: set[bytes] = set()  # phrases that may be inside a later argument, but not all of it
        self._news: set[bytes] = set()  # expected words that no argument has had
        self._unordered: list[set[bytes]] = []  # the words of each expected value that has a set or a dict

    def start_run(self) -> None:
        self._hidden, self._known, self._news, self._unordered = [], set(), set(), []

    def admit(self, arguments: tuple[object, ...], expected: list[object]) -> bool:
        """Adds an assertion to the run, unless it must start another."""
        try:
            given, wanted = _phrase(arguments), _phrase(expected)
        except ValueError:  # a number has too many digits to be written out
            return False
        words = set(given.split())
        if any(map(given.__contains__, self._hidden)) or not self._news.isdisjoint(words):
            return False
        if any(map(words.issuperset, self._unordered)):
            return False
        if self._known and not self._known.isdisjoint(map(_phrase, arguments)):
            return False
        self._hidden = self._hidden or [*_TRUTHS]
        self._shown |= words
        if wanted == b" " or wanted.strip() in self._shown:  # it has no words, or one that is no news
            self._known.update([wanted] if expected else ())
        elif wanted not in _TRUTHS:
            self._hidden.append(wanted)
            self._news |= set(wanted.split()) - self._shown
            if "{" in repr(expected):
                self._unordered.append(set(wanted.split()))
        return True
