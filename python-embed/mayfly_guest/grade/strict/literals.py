"""Finds the calls that a test is sure to make next, so that they can cross together.

They are those of a *run*: adjacent statements such as `assert f([1, 2]) == 3`, which give literals to one
function and compare its answer with a literal. Nothing but a failure can come between two of them. A run ends
before any call whose arguments might tell what an earlier call of the run should answer (secrets.py).

The statements are read from bytecode, which costs a tenth of what parsing the test would. Only Python 3.13's
is understood, so other versions find no runs.
"""

from __future__ import annotations

import re
import sys
from opcode import opmap
from types import CodeType, FrameType
from typing import Any

from .secrets import Secrets

_RUN_MAX = 200


def _pattern(text: str) -> re.Pattern[bytes]:
    """Compiles a pattern over opcodes, in which the name of an instruction stands for its byte."""
    escaped = re.sub(r"[A-Z_]{3,}", lambda name: f"\\x{opmap[name[0]]:02x}", text)
    return re.compile("".join(escaped.split()).encode())


_LITERALS = """[
    LOAD_CONST EXTENDED_ARG BUILD_TUPLE BUILD_LIST LIST_EXTEND BUILD_SET SET_UPDATE
    BUILD_MAP BUILD_CONST_KEY_MAP
]*"""
_ASSERTION = _pattern(
    f"""
    (?<!EXTENDED_ARG) (?: [LOAD_FAST LOAD_DEREF LOAD_NAME] PUSH_NULL | LOAD_GLOBAL CACHE+ )
    (?P<arguments> {_LITERALS}) CALL CACHE+
    (?: (?P<expected> {_LITERALS}) [COMPARE_OP IS_OP] CACHE* | TO_BOOL CACHE+ )?
    (?P<jump> [POP_JUMP_IF_TRUE POP_JUMP_IF_FALSE POP_JUMP_IF_NONE POP_JUMP_IF_NOT_NONE]) CACHE
    (?P<failure> LOAD_ASSERTION_ERROR (?: EXTENDED_ARG? LOAD_CONST CALL CACHE+ )? RAISE_VARARGS) NOP*
    """
    if sys.version_info[:2] == (3, 13)
    else "(?!)"
)
_NAMES = {code: name for name, code in opmap.items()}
_CONSTANT = opmap["LOAD_CONST"]
_BUILDERS: dict[str, Any] = {
    "BUILD_TUPLE": tuple,
    "BUILD_LIST": list,
    "BUILD_SET": set,
    "BUILD_MAP": lambda items: dict(zip(items[::2], items[1::2])),
    "BUILD_CONST_KEY_MAP": lambda items: dict(zip(items[-1], items)),
}


class Assertions:
    """Those in one code object. A place counts instructions, but the keys of `by_call` count bytes."""

    def __init__(self, code: CodeType) -> None:
        self.code = code
        self._operations, self._operands = code.co_code[::2], code.co_code[1::2]
        self._secrets = Secrets()
        self.by_call = {2 * found.end("arguments"): found for found in _ASSERTION.finditer(self._operations)}

    def _build(self, start: int, end: int) -> list[Any]:
        """Does what the instructions do, and returns the values that they leave."""
        values: list[Any] = []
        constants, high = self.code.co_consts, 0
        for operation, low in zip(self._operations[start:end], self._operands[start:end]):
            operand, high = high | low, 0
            if operation == _CONSTANT:
                values.append(constants[operand])
            elif (name := _NAMES[operation]) == "EXTENDED_ARG":
                high = operand << 8
            elif name == "LIST_EXTEND":
                values[-2].extend(values.pop())
            elif name == "SET_UPDATE":
                values[-2].update(values.pop())
            else:
                count = 2 * operand if name == "BUILD_MAP" else operand + (name == "BUILD_CONST_KEY_MAP")
                if count > len(values):
                    raise IndexError("it takes a value that is no literal")
                first = len(values) - count
                values[first:] = [_BUILDERS[name](values[first:])]
        return values

    def _read(self, found: re.Match[bytes]) -> tuple[tuple[Any, ...], list[Any]] | None:
        """Returns the arguments and any expected value, or None if the statement only looks the part."""
        operands, failure = self._operands, found["failure"]
        try:
            arguments, expected = self._build(*found.span("arguments")), self._build(*found.span("expected"))
        except (IndexError, TypeError, AttributeError):
            return None
        is_whole = len(arguments) == operands[found.end("arguments")]
        is_whole &= len(expected) == (found["expected"] is not None)
        goes_on = operands[found.start("jump")] == len(failure)
        return (tuple(arguments), expected) if is_whole and goes_on else None

    def _callee(self, place: int, frame: FrameType) -> object:
        name, operand = _NAMES[self._operations[place]], self._operands[place]
        if name == "LOAD_GLOBAL":
            return frame.f_globals.get(self.code.co_names[operand >> 1])
        if name == "LOAD_NAME":
            return frame.f_locals.get(self.code.co_names[operand])
        return frame.f_locals.get(self.code._varname_from_oparg(operand))  # type: ignore[attr-defined]

    def run_from(self, frame: FrameType, function: object) -> list[tuple[Any, ...]]:
        """Returns the arguments of the frame's present call and of the rest of its run, or else nothing."""
        found = self.by_call.get(frame.f_lasti)
        if not found or self._callee(found.start(), frame) is not function:
            return []
        code = self.code.co_code
        run: list[tuple[Any, ...]] = []
        load = code[2 * found.start() :][:2]
        self._secrets.start_run()
        while found and len(run) < _RUN_MAX and code.startswith(load, 2 * found.start()):
            statement = self._read(found)
            if not statement or not self._secrets.admit(*statement):
                break
            run.append(statement[0])
            found = _ASSERTION.match(self._operations, found.end())
        return run
