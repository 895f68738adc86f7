"""A problem's checker and interactor, where they are Python functions."""

from __future__ import annotations

from contextlib import suppress
from io import BufferedReader, BufferedWriter, FileIO
from typing import Any

from _mayfly import send

from . import prelude
from .contest import load, parse_json
from .replies import decode, finish


def _load_function(source: bytes, name: str) -> Any:
    namespace = prelude.enter_contest(prelude.CALLED_MODULE)
    prelude.silence()
    exec(load(source, b""), namespace)
    function = namespace.get(name)
    if not callable(function):
        raise NameError(f"it defines no function named {name}")
    return function


def _accepts(name: str, answer: object) -> bool:
    if isinstance(answer, (tuple, list, dict, str)):  # (False, "why") and "WA" would count as true
        raise TypeError(f"{name} must return a bool, not a {type(answer).__name__}")
    return bool(answer)


def _text(data: bytes) -> str:
    return data.decode("utf-8", "replace")


def run_checker(source: bytes, *texts: bytes) -> None:
    """Calls the checker with the input, expected and actual output. With none, only sees that it loads."""
    check = _load_function(source, "check")
    if not texts:
        finish(b"code", b"")
    finish(b"accepted" if _accepts("check", check(*map(_text, texts))) else b"rejected")


def _never_began(error: BaseException) -> bool:
    """Says whether the function does not take the arguments that it was given."""
    return type(error) is TypeError and error.__traceback__ is not None and not error.__traceback__.tb_next


def try_checker(source: bytes, tests: bytes) -> None:
    """`tests` is a JSON list of [input, expected]. Sends a message for each that passes with no output.

    Then it checks each expected output, says if one is rejected, and fails on the errors that no output can
    be blamed for.
    """
    check = _load_function(source, "check")
    pairs = parse_json(decode(tests))
    for given, expected in pairs:
        with suppress(Exception, SystemExit):
            if _accepts("check", check(given, expected, "")):
                send(b"accepted")
    for given, expected in pairs:
        try:
            accepted = _accepts("check", check(given, expected, expected))
        except (Exception, SystemExit) as error:
            if isinstance(error, ImportError) or type(error) is NameError or _never_began(error):
                raise
            accepted = False
        if expected.strip() and not accepted:
            send(b"rejected")
    finish(b"done")


def run_interactor(source: bytes, given: bytes, expected: bytes) -> None:
    interact = _load_function(source, "interact")
    heard, said = BufferedReader(FileIO(0, closefd=False)), BufferedWriter(FileIO(1, "w", closefd=False))

    def read() -> str:
        said.flush()
        line = heard.readline()
        if not line:
            raise EOFError("the solution's output has ended")
        return _text(line).rstrip("\r\n")

    def write(*values: object) -> None:
        said.write(" ".join(map(str, values)).encode() + b"\n")

    try:
        accepted = _accepts("interact", interact(_text(given), _text(expected), read, write))
    except EOFError:
        accepted = False
    said.flush()
    finish(b"accepted" if accepted else b"rejected")
