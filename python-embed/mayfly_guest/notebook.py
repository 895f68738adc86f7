"""Parses a cell that is not plain Python: it is indented, or has `!command`, `%pip` or `%matplotlib`."""

from __future__ import annotations

import ast
import contextlib
import io
import os
import re
import sys
import tokenize
from typing import Any

_NOTEBOOK_LINE = re.compile(r"([ \t]*)(?:!|%(?=pip\b)|(%matplotlib\b))(.*)", re.DOTALL)
_INDENTED_START = re.compile(r"(?:[ \t]*(?:#.*)?\r?\n)*([ \t]+)[^\s#]")
_EXPANSION = re.compile(r"'[^']*'|\{\{|\}\}|\{[^{}]+\}|\$\$|\$[A-Za-z_]\w*")


def _expand(command: str, variables: dict[str, Any]) -> str:
    """As in IPython, `{expression}` is filled in, and so is `$name` outside single quotes."""

    def fill(found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "'":
            return "'" + re.sub(r"\{\{|\}\}|\{[^{}]+\}", fill, text[1:-1]) + "'"
        if text in ("{{", "}}", "$$"):
            return text[0]
        expression = text[1:] if text[0] == "$" else text[1:-1]
        return format(eval(expression, variables))

    try:
        return _EXPANSION.sub(fill, command)
    except Exception:  # the braces and dollars are the shell's own
        return command


def shell(command: str) -> int:
    """Run a `!` line with the variables of its caller, and return its exit status."""
    caller = sys._getframe(1)
    return os.system(_expand(command, {**caller.f_globals, **caller.f_locals})) >> 8


def _is_whole(lines: list[str]) -> bool:
    """Say whether these lines leave no string, bracket or backslash open."""
    try:
        for _ in tokenize.generate_tokens(
            io.StringIO("".join(line.lstrip(" \t") for line in lines)).readline
        ):
            pass
    except (tokenize.TokenError, SyntaxError):
        return False
    return True


def _translate(source: str) -> str:
    """Rewrite the notebook's lines that stand where a statement may, and keep every line's number."""
    lines, start = io.StringIO(source, newline=None).readlines(), 0
    for index, line in enumerate(lines):
        found = _NOTEBOOK_LINE.match(line)
        if not found or not _is_whole(lines[start:index]):
            continue
        indent, ignored, command = found.groups()
        start = index + 1
        while command.endswith("\\\n") and start < len(lines):
            command, lines[start] = command[:-2] + " " + lines[start], "\n"
            start += 1
        call = f"_exit_code = __import__('sys').modules[{__name__!r}].shell({command.rstrip()!r})"
        lines[index] = f"{indent}{'pass' if ignored else call}\n"
    return "".join(lines)


def dedent(source: str) -> str:
    """Take the first statement's indentation off each line of Python that does not start inside a string."""
    found = _INDENTED_START.match(source)
    if not found:
        return source
    lines, indent = io.StringIO(source, newline=None).readlines(), found[1]
    inside: set[int] = set()
    with contextlib.suppress(tokenize.TokenError, SyntaxError):  # the parser will say what is wrong
        for token in tokenize.generate_tokens(iter(lines).__next__):
            inside.update(range(token.start[0], token.end[0]))
    return "".join(
        line[len(indent) :] if index not in inside and line.startswith(indent) else line
        for index, line in enumerate(lines)
    )


def last_token(source: str) -> str:
    """Return the last token of a cell that parses, but for comments and white space."""
    tokens = tokenize.generate_tokens(io.StringIO(dedent(_translate(source))).readline)
    texts = [token.string for token in tokens if token.type != tokenize.COMMENT and token.string.strip()]
    return texts[-1] if texts else ""


def parse(source: str, filename: str, without_ipython: str) -> ast.Module:
    """`without_ipython` says why the other magics cannot run."""
    try:
        return ast.parse(dedent(_translate(source)), filename)
    except SyntaxError as error:
        if (error.text or "").lstrip().startswith("%"):
            error.msg = f"this magic needs IPython, and {without_ipython}"
        raise
