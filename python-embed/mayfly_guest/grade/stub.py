"""Writes a stub for `mayfly check`: a program that defines what a problem's test needs, and returns nothing.

The problem's texts are parsed, and none of them is run.
"""

from __future__ import annotations

import ast
import builtins
import re
from keyword import iskeyword

from .backports import STANDARD_MODULES
from .contest import parse_json
from .replies import decode, finish

_FUNCTION = "def {}(*arguments, **keywords): pass"
_IMPORT = (ast.Import, ast.ImportFrom)


def _parse(source: str) -> ast.Module:
    for ending in ("", "\n    pass"):  # a prompt may stop right after a signature
        try:
            return ast.parse(source + ending)
        except (SyntaxError, ValueError, RecursionError):
            continue
    return ast.Module([], [])


def _top_level(module: ast.Module) -> dict[str, ast.stmt]:
    """Maps each name that the module defines to the statement that defines it."""
    found: dict[str, ast.stmt] = {}
    for statement in module.body:
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            found[statement.name] = statement
        elif isinstance(statement, _IMPORT):
            found.update({each.asname or each.name.partition(".")[0]: statement for each in statement.names})
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)):
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            found.update({name.id: statement for name in names if isinstance(name.ctx, ast.Store)})
    return found


def _undefined_names(source: str) -> set[str]:
    """The global names that the source uses and never defines. Builtins are among them."""
    import symtable  # here, so that other jobs' interpreters need not hold it

    try:
        scopes = [symtable.symtable(source, "<test>", "exec")]
    except (SyntaxError, ValueError):
        return set()
    used, defined = set(), set()
    while scopes:
        scope = scopes.pop()
        scopes += scope.get_children()
        for symbol in scope.get_symbols():
            is_global = symbol.is_global() or scope.get_type() == "module"
            if is_global and (symbol.is_assigned() or symbol.is_imported()):
                defined.add(symbol.get_name())
            elif is_global:
                used.add(symbol.get_name())
    return {name for name in used - defined if not name.startswith("__")}


def _names_from_solution(nodes: list[ast.AST]) -> set[str]:
    """The names that the test takes from the module `solution`, by an import or as its attributes."""
    aliases = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules = {alias.asname or alias.name for alias in aliases if alias.name == "solution"}
    names = set()
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module == "solution":
            names |= {alias.name for alias in node.names}
        elif (
            isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in modules
        ):
            names.add(node.attr)
    return names


def _text_of(statement: ast.Import | ast.ImportFrom) -> str:
    names = ", ".join(
        f"{each.name} as {each.asname}" if each.asname else each.name for each in statement.names
    )
    if isinstance(statement, ast.Import):
        return f"import {names}"
    return f"from {'.' * statement.level}{statement.module or ''} import {names}"


def _definition(name: str, original: ast.stmt | None, methods: set[str], is_class: bool) -> str:
    """`original` is the reference's statement for the name. A name with neither is taken for a function."""
    if isinstance(original, _IMPORT):
        return _text_of(original)
    if isinstance(original, (ast.Assign, ast.AnnAssign)) and not isinstance(original.value, ast.Lambda):
        return f"{name} = None"
    if is_class or isinstance(original, ast.ClassDef) or (not original and name[0].isupper()):
        return "\n    ".join([f"class {name}:", *map(_FUNCTION.format, sorted(methods | {"__init__"}))])
    return f"import {name}" if not original and name in STANDARD_MODULES else _FUNCTION.format(name)


def _stub(test: str, helpers: str, reference: str, entry_point: str) -> str:
    if not entry_point and (indent := re.match(r"\n*([ \t]+)\S", reference)):
        return f"{indent[1]}pass\n"  # the answer is the body of a function that the test begins
    nodes = list(ast.walk(_parse(test)))
    helping = _top_level(_parse(helpers))
    originals = {**helping, **_top_level(_parse(reference))}
    # The helpers' imports are repeated, since some formats give the helpers only to a strict test.
    given = {name for name, statement in helping.items() if not isinstance(statement, _IMPORT)}
    entries = [re.findall(r"\w+", entry) for entry in entry_point.split()]  # Solution().f has two parts
    classes = {parts[0] for parts in entries if len(parts) > 1}
    methods = {node.attr for node in nodes if isinstance(node, ast.Attribute) and node.attr[:2] != "__"}
    methods |= {part for parts in entries for part in parts[1:]}

    asked = {parts[0] for parts in entries if parts} | _names_from_solution(nodes)
    undefined = _undefined_names(test)
    others = undefined & originals.keys()
    if not entries:
        others |= undefined - vars(builtins).keys()
        # A test may also reach a name through a string, as when it runs the solution's text itself.
        mentioned = set(re.findall(r"\w+", test)) & originals.keys()
        others |= {name for name in mentioned if not isinstance(originals[name], _IMPORT)}
    lines = []
    for name in sorted(asked | (others - given)):
        if name.isidentifier() and not iskeyword(name):
            lines.append(_definition(name, originals.get(name), methods, name in classes))
    return "".join(f"{line}\n" for line in lines)


def write(test: bytes, is_list: bytes, helpers: bytes, reference: bytes, entry_point: bytes) -> None:
    """If `is_list` is not empty, the test is a JSON list of Python texts."""
    text = "\n".join(parse_json(decode(test))) if is_list else decode(test)
    finish(b"text", _stub(text, decode(helpers), decode(reference), decode(entry_point)).encode())
