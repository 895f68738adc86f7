"""Knows whether an exception came from one of the test's own calls to exit or skip, which survey.py finds.

From Python 3.11 on, an instruction knows its columns. Before that, only its line is known, which a call of
the solution's may share. So there each such call is compiled with a mark after it.
"""

from __future__ import annotations

import ast
import dis
import sys
from collections.abc import Collection
from itertools import islice
from types import TracebackType

_MARK = "@ending"
_FROM_RAISE_TO_MARK = -5  # in instructions: the list, its method, the 0 and the call come between


class _Marker(ast.NodeTransformer):
    def __init__(self, endings: Collection[tuple[int, int]]) -> None:
        self.endings = endings

    def _ends(self, node: ast.expr | ast.stmt) -> bool:
        return (getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)) in self.endings

    def _marked(self, value: ast.expr) -> ast.expr:
        """Returns `[value, MARK].pop(0)`."""
        pop = ast.Attribute(ast.List([value, ast.Constant(_MARK)], ast.Load()), "pop", ast.Load())
        return ast.copy_location(ast.Call(pop, [ast.Constant(0)], []), value)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        return self._marked(node) if self._ends(node) else node

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        self.generic_visit(node)
        if node.cause and self._ends(node):
            node.cause = self._marked(node.cause)
        elif node.exc and self._ends(node):
            node.exc = self._marked(node.exc)
        return node


def mark(tree: ast.Module, endings: Collection[tuple[int, int]]) -> None:
    if sys.version_info < (3, 11) and endings:
        ast.fix_missing_locations(_Marker(endings).visit(tree))


def is_at_one(place: TracebackType, endings: Collection[tuple[int, int]]) -> bool:
    code = place.tb_frame.f_code
    if sys.version_info >= (3, 11):
        _, line, _, column = next(islice(code.co_positions(), place.tb_lasti // 2, None))
        return (line, column) in endings
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    at = next(number for number, each in enumerate(steps) if each.offset >= place.tb_lasti)
    at += _FROM_RAISE_TO_MARK if steps[at].opname == "RAISE_VARARGS" else 1
    return 0 <= at < len(steps) and steps[at].opname == "LOAD_CONST" and steps[at].argval == _MARK
