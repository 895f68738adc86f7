"""The rules of a review that are about what Python code imports and mentions."""

import ast
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase

from ._findings import Finding, finding
from ._names import POWERFUL_MODULES, Import, Names, attribute_of, may_have, modules_within, written_name

# Ways to reach a module or a function without naming it.
_INDIRECT_NAMES = frozenset({"__loader__", "breakpoint", "compile", "eval", "exec"})
_INDIRECT_ATTRIBUTES = frozenset(
    {"__builtins__", "__globals__", "__import__", "__loader__", "__self__", "__spec__", "__subclasses__"}
    | {"__getattribute__", "f_builtins", "f_globals"}
    | {"get_ipython", "run_cell", "run_cell_magic", "run_line_magic"}
)

# Whatever object has these, an earlier cell may have given that name to a module.
_TELLING_ATTRIBUTES = ("exec[lv]*", "killpg", "popen", "posix_spawn*", "removedirs", "rmtree", "spawn[lv]*")
_PROGRAM_STARTERS = ("Popen", "check_call", "check_output", "getoutput", "getstatusoutput")
_WALKERS = frozenset({"glob", "iglob", "iterdir", "listdir", "rglob", "scandir", "walk"})
_ONLY_LOOK = frozenset({"dir", "hasattr", "help", "print", "type"})


def _fits(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@dataclass
class Rules:
    names: Names
    allowed_imports: Collection[str]
    allowed_members: Collection[str]
    blocked_calls: Collection[str]

    def __post_init__(self) -> None:
        self._limited_modules = {member.rpartition(".")[0] for member in self.allowed_members}

    def findings(self) -> Iterator[Finding]:
        for item in self.names.imports:
            yield from self._check_import(item)
        lines_by_last_word: dict[str, int] = {}
        for node in self.names.nodes:
            if not isinstance(node, ast.expr):
                continue
            if isinstance(node, ast.Constant) and "load_extension" in str(node.value).lower():
                yield finding("medium", "indirect", node.lineno, "this text may load an SQLite extension")
            if written := written_name(node):
                lines_by_last_word.setdefault(written.rpartition(".")[2], node.lineno)
                yield from self._check_mention(node, written)
        if _WALKERS & lines_by_last_word.keys():
            for word in {"unlink", "rmdir"} & lines_by_last_word.keys():
                message = f"{word} can delete all the files that this code lists"
                yield finding("medium", "call", lines_by_last_word[word], message)

    def _may_import(self, name: str) -> bool:
        return any(f"{name}.".startswith(f"{allowed}.") for allowed in self.allowed_imports)

    def _check_import(self, item: Import) -> Iterator[Finding]:
        if not self._may_import(item.loaded):
            yield finding("medium", "import", item.line, f"{item.loaded} is not among the allowed imports")
        # A later cell could use what is imported under a name that means nothing to its review.
        for name in {item.loaded, *modules_within(item.loaded)}:
            module = name.removesuffix(".*")
            if name != item.loaded:
                yield from self._check_reached(name, item.line)
            if module in POWERFUL_MODULES & self._limited_modules and item.meaning == item.loaded:
                if item.bound != module:
                    message = f"import {module} under its own name, so that a review can follow it"
                    yield finding("medium", "member", item.line, message)
            elif item.bound != "*":
                yield from self._check_name(name.removeprefix("builtins."), item.line)
                yield from self._check_member(name, item.line, is_certain=True)
                yield from self._check_telling(name, {name}, item.line, is_given_something=False)

    def _check_reached(self, name: str, line: int) -> Iterator[Finding]:
        if not self._may_import(name):
            message = f"{name} is reached through another object, and is not among the allowed imports"
            yield finding("medium", "import", line, message)

    def _check_name(self, name: str, line: int) -> Iterator[Finding]:
        if _fits(name, self.blocked_calls):
            yield finding("high", "call", line, f"{name} is blocked; do without it")
        elif name in _INDIRECT_NAMES or name.rpartition(".")[2] in _INDIRECT_ATTRIBUTES:
            yield finding("medium", "indirect", line, f"{name} can run what a review cannot see")

    def _check_member(self, name: str, line: int, *, is_certain: bool) -> Iterator[Finding]:
        module, _, member = name.rpartition(".")
        if (
            module in self._limited_modules
            and not _fits(name, self.allowed_members)
            and not _fits(name, self.blocked_calls)
            and (is_certain or may_have(module, member))
        ):
            yield finding("medium", "member", line, f"{name} is not among the allowed members of {module}")

    def _check_mention(self, node: ast.expr, written: str) -> Iterator[Finding]:
        """Any mention counts, since `f = os.system` is as good as a call."""
        parent, first = self.names.parents.get(node), written.partition(".")[0]
        is_loaded = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
        is_whole = not parent or (attribute_of(parent) or [None])[0] is not node
        is_variable = self.names.is_reassigned(written, node.lineno)
        meanings = self.names.meanings(written)
        reached = {inner for name in meanings for inner in modules_within(name)}
        for name in meanings | reached:
            if is_loaded:
                yield from self._check_name(name.removeprefix("builtins."), node.lineno)
            if name == "sys.modules" and isinstance(parent, ast.Compare):
                continue
            is_certain = (
                first in self.names.imported and name not in reached and "*" not in self.names.imported
            )
            yield from self._check_member(name, node.lineno, is_certain=is_certain)
            if not is_whole or not is_loaded or is_variable:
                continue
            if name in reached and first != "self":
                yield from self._check_reached(name, node.lineno)
            if name in self._limited_modules and not self._only_looks(node):
                message = f"{name} is passed on as a value, where a review cannot follow it"
                yield finding("medium", "indirect", node.lineno, message)

        has_arguments = isinstance(parent, ast.Call) and parent.func is node and bool(parent.args)
        yield from self._check_telling(
            written, meanings | reached, node.lineno, is_given_something=has_arguments
        )

    def _check_telling(
        self, written: str, meanings: set[str], line: int, *, is_given_something: bool
    ) -> Iterator[Finding]:
        owner, _, attribute = written.rpartition(".")
        owners = {name.rpartition(".")[0] for name in meanings}
        is_telling = (
            _fits(attribute, _TELLING_ATTRIBUTES)
            or (attribute == "system" and is_given_something)
            or (attribute in _PROGRAM_STARTERS and "subprocess" not in owners)  # whose import is judged
        )
        if owner and is_telling and not owners & self._limited_modules:
            yield finding("medium", "call", line, f"{written} may run a program or delete a folder")

    def _only_looks(self, node: ast.expr) -> bool:
        """Whether this use of a module cannot reach its members. One that is called is not a module."""
        match self.names.parents.get(node):
            case ast.Compare():
                return True
            case ast.Call(func=function):
                return function is node or written_name(function) in _ONLY_LOOK - self.names.variables
        return False
