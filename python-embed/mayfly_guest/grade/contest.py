"""Tests whose expected output the host keeps: stdin programs, and calls with JSON values."""

from __future__ import annotations

import ast
import json
import marshal
import os
import sys
from decimal import Decimal
from fractions import Fraction
from io import BufferedReader, BufferedWriter, FileIO
from types import CodeType
from typing import Any

from ..versions import compile_as_is, open_nameless_file
from . import prelude
from .replies import SOLUTION_FILE, NotPlainError, decode, fail, finish, sources

# This is built at import. If the job built it, it would be closed with the job's other objects at the end,
# before stdout's last flush.
_OUTPUT_BUFFER = BufferedWriter(FileIO(1, "w", closefd=False))


def _compile_as_function(text: str) -> CodeType:
    """APPS and its kin run a script as a function's body, so some solutions use `return` or `nonlocal`."""
    statements = ast.parse(text, SOLUTION_FILE).body
    imports = [each for each in statements if isinstance(each, (ast.Import, ast.ImportFrom))]
    wrapper = ast.parse("def _program(): pass\n_program()")
    function = wrapper.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = [each for each in statements if not isinstance(each, (ast.Import, ast.ImportFrom))]
    wrapper.body[:0] = imports
    return compile_as_is(wrapper, SOLUTION_FILE)


def _compile(text: str, is_program: bool) -> CodeType:
    try:
        return compile_as_is(text, SOLUTION_FILE)
    except SyntaxError as error:
        if is_program and ("'return' outside" in error.msg or "nonlocal" in error.msg):
            return _compile_as_function(text)
        raise


def load(source: bytes, compiled: bytes, is_program: bool = False) -> CodeType:
    """Loads `compiled`, or compiles the source if that is empty. Ends the job if it does not compile."""
    sources[SOLUTION_FILE] = source
    try:
        return marshal.loads(compiled) if compiled else _compile(decode(source), is_program)
    except Exception as error:
        fail(error, b"syntax_error")


def compile_ahead(source: bytes, kind: bytes) -> None:
    if kind != b"evalplus":
        prelude.enter_contest(prelude.CALLED_MODULE)  # the cap on digits applies to literals too
    finish(b"code", marshal.dumps(load(source, b"", kind == b"stdin")))


def _rebuild(stream: Any, buffer: object) -> None:
    """Gives the stream a new buffer in place, since the prelude already holds the stream under its name."""
    stream.__init__(buffer, stream.encoding, stream.errors, "\n")


def _open_as_stdin(file: int) -> None:
    os.dup2(file, 0)
    os.close(file)
    _rebuild(sys.stdin, BufferedReader(FileIO(0, closefd=False)))


def _read_from_file(contents: bytes) -> None:
    """Makes stdin a regular file, as on a judge: programs size their reads by fstat, and some seek.

    The host sends a large input on stdin itself, and leaves `contents` empty.
    """
    file = open_nameless_file("stdin")
    for piece in [contents] if contents else iter(lambda: os.read(0, 1 << 16), b""):
        while piece:
            piece = piece[os.write(file, piece) :]
    os.lseek(file, 0, os.SEEK_SET)
    _open_as_stdin(file)


def run_program(source: bytes, compiled: bytes, stdin: bytes) -> None:
    _read_from_file(stdin)
    run_on_streams(source, compiled)


def run_on_file(source: bytes, compiled: bytes) -> None:
    """Stdin is a regular file already. The first look at it is the starting point, so this takes none."""
    real = os.dup(0)
    _open_as_stdin(open_nameless_file("stdin"))
    os.dup2(real, 0)
    os.close(real)
    run_on_streams(source, compiled)


def run_on_streams(source: bytes, compiled: bytes) -> None:
    """An interactive program reads the job's own stdin, which is a pipe."""
    _rebuild(sys.stdout, _OUTPUT_BUFFER)
    namespace = prelude.enter_contest(prelude.programs["contest"])
    namespace["__file__"] = SOLUTION_FILE
    exec(load(source, compiled, True), namespace)


def equal_number(value: object) -> object:
    """Returns the built-in value that a Decimal, Fraction or NumPy scalar equals, or raises NotPlainError."""
    if isinstance(value, (Decimal, Fraction)):
        for kind in (int, float):
            try:
                if kind(value) == value:
                    return kind(value)
            except (ArithmeticError, ValueError):
                continue
    elif type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        item = value.item()  # type: ignore[attr-defined]
        if isinstance(item, (int, float, complex, str)):
            return item
    raise NotPlainError(f"a value of type {type(value).__name__} is not plain data")


parse_json = json.JSONDecoder().decode
_write_json = json.JSONEncoder(default=equal_number, separators=(",", ":")).encode


def _with_integer_keys(mapping: dict[str, Any]) -> dict[Any, Any]:
    try:
        return {int(key): value for key, value in mapping.items()}
    except ValueError:
        return mapping


def _find_function(namespace: dict[str, Any], name: str) -> Any:
    solution = namespace.get("Solution")
    if isinstance(solution, type) and (hasattr(solution, name) or name not in namespace):
        return getattr(solution(), name)
    if name not in namespace:
        raise NameError(f"name {name!r} is not defined")
    return namespace[name]


def run_call(source: bytes, compiled: bytes, name: bytes, arguments: bytes, integer_keys: bytes) -> None:
    namespace = prelude.enter_contest(prelude.CALLED_MODULE)
    code = load(source, compiled)
    values = parse_json(decode(arguments))
    if integer_keys and values and isinstance(values[0], dict):
        values[0] = _with_integer_keys(values[0])
    function_name = decode(name)
    # The prelude may have imported this name, as it does gcd. That must not pass for the sample's function.
    imported = namespace.pop(function_name, None)
    exec(code, namespace)
    function = _find_function(namespace, function_name)
    if imported is not None:  # a method named gcd may still call the imported one
        namespace.setdefault(function_name, imported)
    result = function(*values)
    try:
        text = _write_json(result)
    except (TypeError, ValueError, RecursionError) as error:
        raise NotPlainError(f"the result is not a JSON value: {error}") from None
    finish(b"value", text.encode())
