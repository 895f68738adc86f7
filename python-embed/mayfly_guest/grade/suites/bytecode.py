"""Answers from a step's bytecode two questions that would otherwise cost a survey, or a run with no answer.

Each answer is True only if it is sure.
"""

import builtins
import re
from inspect import CO_COROUTINE, CO_OPTIMIZED
from opcode import hasjump, opmap
from types import CodeType

# A step in which no name matches this has no suite and no runner, and asks for nothing else of a survey.
_SIGNS = re.compile(r"[tT]est|solution|exit|quit|Exit|globals|__file__|getsource|threading")
_DETOURS = {*hasjump, *(code for name, code in opmap.items() if name.startswith(("RETURN", "STORE_FAST")))}
_CALL_OF_FIRST_PARAMETER = bytes((opmap["LOAD_FAST"], 0, opmap["PUSH_NULL"], 0))
_TRUTH_OF_A_TUPLE = bytes((opmap["BUILD_TUPLE"], opmap["TO_BOOL"]))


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
    operations = code.co_code[::2]
    return opmap["PUSH_EXC_INFO"] in operations or _TRUTH_OF_A_TUPLE in operations


def is_plain(code: CodeType) -> bool:
    """Says whether the step has no suite, uses all its functions, and heeds its assertions."""
    codes, names = _inner_codes(code), list(code.co_names)
    for each in codes:
        is_function = each.co_flags & (CO_OPTIMIZED | CO_COROUTINE) == CO_OPTIMIZED
        if not is_function or not (each.co_name[0] == "<" or _loads(code, each.co_name)):
            return False
    for each in codes:
        names += each.co_names
        codes += _inner_codes(each)
    return not _SIGNS.search(" ".join(names)) and not any(map(_may_ignore_checks, [code, *codes]))


def always_calls(code: CodeType, text: bytes, entry_point: str) -> bool:
    """Says whether a plain step ends in `check(ENTRY)`, which must call the entry point and fail with it."""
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
