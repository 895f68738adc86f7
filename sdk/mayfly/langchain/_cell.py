"""Reads a cell as IPython does: finds all the Python that it would run, and judges its magics.

IPython's own transformer turns each `!` line and magic into a call on `get_ipython()`. Those calls are taken
out of the tree here, and the Python in their arguments is read in turn.
"""

import ast
import contextlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.splitinput import split_user_input
from IPython.utils.process import arg_split  # type: ignore[attr-defined]
from IPython.utils.text import DollarFormatter

from . import _defaults
from ._findings import Finding, finding

_SHELL_ALIASES = "cat cp ldir less lf lk ll ls lx man mkdir more mv rm rmdir"
_INSTALLERS = "conda mamba micromamba pip uv"
_PROGRAM_STARTERS = "alias ed edit rehashx run sc sx system"
_SCRIPTS = "! bash perl pypy python python2 python3 ruby script sh"
_OTHER_MAGICS = """
    aimport alias_magic autoawait autocall automagic bookmark clear code_wrap colors debug doctest_mode gui
    killbgscripts load loadpy logoff logon logstart logstate logstop macro notebook page pastebin pdb pfile
    pycat pylab recall rep rerun save store unalias unload_ext
"""

_TAKE_SHELL_WORDS = frozenset(f"{_SHELL_ALIASES} {_INSTALLERS}".split())
_RUN_PROGRAMS = frozenset(f"{_SHELL_ALIASES} {_PROGRAM_STARTERS} {_SCRIPTS}".split())
_CELL_MAGICS = frozenset(f"{_SCRIPTS} HTML SVG capture file html latex markdown svg writefile".split())
LINE_MAGICS = {*_RUN_PROGRAMS, *f"{_INSTALLERS} {_OTHER_MAGICS} {_defaults.MAGICS}".split()} - _CELL_MAGICS

_ODD_LINE_END = re.compile(r"[\v\f\x1c-\x1e\x85\u2028\u2029]|\r(?!\n)")
_PLAIN_WORDS = r"""[\w ./*~,:+=@'"\[\]-]*"""  # in which a shell finds nothing to run

# With other arguments than these, the magic imports a module or runs Python.
_HARMLESS_ARGUMENTS = {
    "config": r"""InlineBackend\.\w+ *= *[\w '",\[\]]+""",
    "load_ext": "autoreload",
    "reload_ext": "autoreload",
    "matplotlib": r"[\w -]*",
}

# The magics whose arguments are Python, and the options that may come before it.
_OPTIONS_BEFORE_CODE = {
    "time": r"--no-raise-error",
    "timeit": r"-[nrp] *\d+|-v *\w+|-[tcqo]",
    "prun": r"-[lsDT] *[\w./]+|-[rq]",
}


class _Transformer(TransformerManager):
    """IPython reads all of a cell again after each magic, which a long cell could make take minutes."""

    _characters_left = 1_000_000

    def do_one_token_transform(self, lines: list[str]) -> Any:
        self._characters_left -= sum(map(len, lines))
        if self._characters_left < 0:
            raise ValueError("it has too many magics for its length")
        return super().do_one_token_transform(lines)  # type: ignore[no-untyped-call]


@dataclass(frozen=True)
class Source:
    """Plain Python. The lines of `tree` are the cell's, and those of `code` are `offset` less."""

    code: str
    tree: ast.Module
    offset: int


def _is_python(code: str) -> bool:
    try:
        ast.parse(code)
    except SyntaxError:
        return False
    return True


def _shell_call(node: ast.AST) -> tuple[str, list[str]] | None:
    """The method and the arguments, if the node is such a call as the transformer writes."""
    match node:
        case ast.Call(
            func=ast.Attribute(value=ast.Call(func=ast.Name(id="get_ipython"), args=[]), attr=method),
            args=arguments,
            keywords=[],
        ):
            values = [item.value if isinstance(item, ast.Constant) else None for item in arguments]
            texts = [value for value in values if isinstance(value, str)]
            return (method, texts) if len(texts) == len(values) else None
    return None


class Cell:
    """Raises SyntaxError if any of the cell's Python cannot be parsed."""

    def __init__(self, code: str, allowed_magics: Collection[str]) -> None:
        self.sources: list[Source] = []
        self.findings: list[Finding] = []
        self._allowed_magics = allowed_magics
        self._transformer = _Transformer()  # type: ignore[no-untyped-call]
        self._read(code, 0)

    def _read(self, cell: str, offset: int) -> None:
        python = self._transformer.transform_cell(cell)
        # A sandbox runs plain Python as it was written, without IPython's tidying.
        if python.strip() != cell.strip():
            if _is_python(cell):
                self._add(cell, offset)
            elif _ODD_LINE_END.search(cell):
                raise ValueError("it has a character that ends a line for IPython, but may not for Python")
        offset += cell[: len(cell) - len(cell.lstrip())].count("\n")
        if len(python.splitlines()) != 1 or not self._read_as_magic(python.rstrip("\n"), offset + 1):
            self._add(python, offset)

    def _read_as_magic(self, text: str, line: int) -> bool:
        """In a cell of one line a magic needs no percent sign, so `rm -rf /data` is not arithmetic.

        Returns whether the line can only be that magic.
        """
        _, escape, name, rest = split_user_input(text)
        rest = rest.strip()
        if escape or name not in LINE_MAGICS or rest.startswith(("=", ",")):
            return False
        if not _is_python(text):
            self._judge_magic(name, rest, None, line)
            return True
        if rest.startswith(("-", "/")) or (name in self._allowed_magics and name not in _TAKE_SHELL_WORDS):
            self._judge_magic(name, rest, None, line)
        elif rest or name not in self._allowed_magics:
            message = f"IPython reads this line as %{name}, unless a variable has that name"
            self.findings.append(finding("medium", "magic", line, message))
        return False

    def _add(self, python: str, offset: int) -> None:
        try:
            tree = ast.increment_lineno(ast.parse(python, "<cell>"), offset)
        except SyntaxError as error:
            error.lineno = (error.lineno or 1) + offset
            raise
        self.sources.append(Source(python, tree, offset))
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and self._judge_call(node):
                node.func, node.args = ast.copy_location(ast.Constant(None), node), []

    def _judge_call(self, node: ast.Call) -> bool:
        match _shell_call(node):
            case ("system" | "getoutput", [_]):
                self._refuse_program("a line of shell", node.lineno)
            case ("run_line_magic", [name, arguments]):
                self._judge_magic(name, arguments, None, node.lineno)
            case ("run_cell_magic", [name, arguments, body]):
                self._judge_magic(name, arguments, body, node.lineno)
            case _:
                return False
        return True

    def _refuse_program(self, what: str, line: int) -> None:
        self.findings.append(finding("high", "shell", line, f"{what} runs programs; do it in Python"))

    def _judge_magic(self, name: str, arguments: str, body: str | None, line: int) -> None:
        written, arguments = f"{'%' if body is None else '%%'}{name}", arguments.strip()
        if name in _TAKE_SHELL_WORDS and not re.fullmatch(_PLAIN_WORDS, arguments):
            self._refuse_program(f"{written} with these arguments", line)
        elif name not in self._allowed_magics and name in _RUN_PROGRAMS:
            self._refuse_program(written, line)
        elif name not in self._allowed_magics:
            self.findings.append(finding("medium", "magic", line, f"{written} is not an allowed magic"))
        elif not re.fullmatch(_HARMLESS_ARGUMENTS.get(name, "(?s).*"), arguments):
            message = f"{written} with these arguments can run what a review cannot see"
            self.findings.append(finding("medium", "magic", line, message))

        if name in _OPTIONS_BEFORE_CODE:
            self._read_timed(name, arguments, body, line)
            return
        for expression in _expansions(arguments):
            self._add(expression, line - 1)
        if name == "capture" and body:
            self._read(body, line)

    def _read_timed(self, name: str, arguments: str, body: str | None, line: int) -> None:
        statement = re.sub(rf"\A(?:(?:{_OPTIONS_BEFORE_CODE[name]})(?:\s+|\Z))*", "", arguments)
        if statement.startswith("-") or "--" in statement:
            message = f"%{name} may take a part of this line for an option"
            self.findings.append(finding("medium", "magic", line, message))
        # Two of them split the line into words and join those again, which can change where a string ends.
        rejoined = statement if name == "timeit" else " ".join(arg_split(statement, strict=False))
        if name == "prun" and body:
            self._read(f"{rejoined}\n{body}", line - 1)
            return
        for reading in {statement, rejoined}:
            self._read(reading, line - 1)
        self._read(body or "", line)


def _expansions(arguments: str) -> list[str]:
    """The expressions, as in {expression} and $name, that IPython evaluates in a magic's line."""
    found = []
    with contextlib.suppress(ValueError):  # IPython stops at the same unpaired brace
        for _, field, specification, _ in DollarFormatter().parse(arguments):
            if field:
                found.append((f"{field}:{specification}" if specification else field).strip())
    return found
