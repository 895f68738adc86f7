"""Answers from a step's bytecode two questions that would otherwise cost a survey, or a run with no answer.

Each answer is True only if it is sure.
"""

from __future__ import annotations

import builtins
import re
import sys
from inspect import CO_COROUTINE, CO_OPTIMIZED
from opcode import hasjabs, hasjrel, opmap
from types import CodeType

# A step in which no name matches this has no suite and no runner, and asks for nothing else of a survey.
_SIGNS = re.compile(r"[tT]est|solution|exit|quit|Exit|globals|__file__|getsource|threading")


def _operations(*prefixes: str) -> list[int]:
    """The instructions' names and numbers differ from one Python to the next."""
    return [code for name, code in opmap.items() if name.startswith(prefixes) and code < 256]


_DETOURS = {*hasjrel, *hasjabs, *_operations("RETURN", "STORE_FAST")}
_HANDLERS = _operations("PUSH_EXC_INFO") or _operations("SETUP_FINALLY", "SETUP_WITH", "SETUP_ASYNC_WITH")
_TRUTHS = _operations("TO_BOOL") or _operations("POP_JUMP", "JUMP_IF", "UNARY_NOT", "EXTENDED_ARG")
_IGNORING = [
    *(bytes([each]) for each in _HANDLERS),
    *(bytes([opmap["BUILD_TUPLE"], each]) for each in _TRUTHS),
]

_LOAD = bytes((opmap.get("LOAD_FAST_BORROW", opmap["LOAD_FAST"]), 0))
_NULL = bytes((opmap.get("PUSH_NULL", 0), 0))
_CALL_OF_FIRST_PARAMETER = _LOAD + _NULL if sys.version_info >= (3, 13) else _NULL + _LOAD


def _inner_codes(code: CodeType) -> list[CodeType]:
    return [each for each in code.co_consts if type(each) is CodeType]


def _find(code: CodeType, instructions: bytes) -> int:
    at = code.co_code.find(instructions)
    while at > 0 and at % 2:
        at = code.co_code.find(instructions, at + 1)
    return at


def _loads(code: CodeType, name: str) -> bool:
    names = code.co_names
    return (
        len(names) <= 256
        and name in names
        and _find(code, bytes((opmap["LOAD_NAME"], names.index(name)))) >= 0
    )


def _may_ignore_checks(code: CodeType) -> bool:
    """Looks for a handler of exceptions, and for a tuple whose truth is asked."""
    return any(map(code.co_code[::2].__contains__, _IGNORING))


def is_plain(code: CodeType) -> bool:
    """Says whether the step has no suite, uses all its functions, and heeds its assertions."""
    codes, names = _inner_codes(code), list(code.co_names)
    for each in codes:
        is_function = each.co_flags & (CO_OPTIMIZED | CO_COROUTINE) == CO_OPTIMIZED
        if not is_function or not (
            each.co_name.startswith(("<", "__annotate__")) or _loads(code, each.co_name)
        ):
            return False
    for each in codes:
        names += each.co_names
        codes += _inner_codes(each)
    return not _SIGNS.search(" ".join(names)) and not any(map(_may_ignore_checks, [code, *codes]))


def always_calls(code: CodeType, text: bytes, entry_point: str) -> bool:
    """Says whether a plain step ends in `check(ENTRY)`, which must call the entry point and fail with it."""
    if sys.version_info < (3, 11):  # what is called looks like any other value there
        return False
    functions = [each for each in _inner_codes(code) if each.co_name == "check"]
    if len(functions) != 1 or hasattr(builtins, entry_point) or b"@" in text or b"import *" in text:
        return False
    (check,) = functions
    at, stored = _find(check, _CALL_OF_FIRST_PARAMETER), _stored_names(code)
    return (
        text.endswith(f"\ncheck({entry_point})".encode())
        and entry_point.partition("(")[0].partition(".")[0] not in stored
        and stored.count("check") == 1
        and check.co_argcount == 1
        and at >= 0
        and not check.co_exceptiontable
        and _DETOURS.isdisjoint(check.co_code[:at:2])
    )


def _stored_names(code: CodeType) -> list[str]:
    instructions, store = code.co_code, opmap["STORE_NAME"]
    return [
        code.co_names[instructions[at + 1]]
        for at in range(0, len(instructions), 2)
        if instructions[at] == store
    ]
