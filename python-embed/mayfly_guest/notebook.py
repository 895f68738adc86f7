"""Parses a cell that is not plain Python: it is indented, or has `!command`, `%pip` or `%matplotlib`."""

from __future__ import annotations

import ast
import io
import os
import re
import sys
import tokenize
from typing import Any

_NOTEBOOK_LINE = re.compile(r"([ \t]*)(?:!|%(?=pip\b)|(%matplotlib\b))(.*)", re.DOTALL)
_INDENTED_START = re.compile(r"(?:[ \t]*(?:#.*)?\r?\n)*[ \t]+[^\s#]")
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


def parse(source: str, filename: str) -> ast.Module:
    """An indented cell becomes a block, since taking the indentation away would change its strings."""
    source = _translate(source)
    if not _INDENTED_START.match(source):
        return ast.parse(source, filename)
    try:
        tree = ast.increment_lineno(ast.parse("if 1:\n" + source, filename), -1)
    except SyntaxError as error:
        error.lineno = error.lineno and error.lineno - 1
        if sys.version_info >= (3, 10):
            error.end_lineno = error.end_lineno and error.end_lineno - 1
        raise
    block = tree.body[0]
    if not isinstance(block, ast.If) or block.orelse:
        return ast.parse(source, filename)
    tree.body[:1] = block.body
    return tree
