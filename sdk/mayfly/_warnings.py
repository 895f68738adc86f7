"""Warnings for functions that a trainer calls millions of times."""

import warnings

_DISTINCT_MAX = 50


class WarnOnce:
    """Gives each distinct warning once. A model's answers can choose the text, so only so many are given.

    It takes no lock, so a fork cannot catch it holding one.
    """

    def __init__(self, subject: str) -> None:
        self._subject = subject
        self._given: dict[str, object] = {}

    def __call__(self, text: str) -> None:
        if len(self._given) >= _DISTINCT_MAX:
            if text in self._given:
                return
            text = f"there will be no more warnings about {self._subject}"
        this_call = object()
        if self._given.setdefault(text, this_call) is this_call:
            warnings.warn(f"mayfly: {text}", stacklevel=2)
