"""Rates code before it runs, by a policy on its syntax tree and by Bandit.

This is policy, for code that means what it says. Python can hide anything from a reader; the VM is the
boundary. The code is parsed here, and never run or imported.
"""

import ast
import io
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import ClassVar, Literal

from bandit.core.config import BanditConfig
from bandit.core.meta_ast import BanditMetaAst
from bandit.core.metrics import Metrics
from bandit.core.node_visitor import BanditNodeVisitor
from bandit.core.test_set import BanditTestSet

Risk = Literal["low", "medium", "high"]

_RISKS: tuple[Risk, ...] = ("low", "medium", "high")
_BANDIT_RISKS: dict[str, Risk] = {"LOW": "low", "MEDIUM": "medium", "HIGH": "high"}
_CODE_CHARACTERS_MAX = 100_000
_MESSAGE_CHARACTERS_MAX = 300

# Ways to reach a module or a function without naming it.
_INDIRECT_NAMES = frozenset({"__import__", "__builtins__", "__loader__", "eval", "exec", "compile"})
_INDIRECT_ATTRIBUTES = frozenset({"__import__", "__builtins__", "__globals__", "__subclasses__"})

_USUAL_IMPORTS = """
    __future__ abc array base64 bisect calendar cmath collections contextlib copy csv dataclasses datetime
    decimal difflib enum fractions functools graphlib hashlib heapq html io itertools json math numbers
    operator pathlib pprint random re statistics string struct textwrap time typing unicodedata uuid warnings
    zoneinfo PIL matplotlib mpmath numpy openpyxl pandas pyarrow scipy seaborn sympy
"""


@dataclass(frozen=True, kw_only=True)
class Finding:
    risk: Risk
    rule: str
    """One of Bandit's ids, or import, call, indirect or syntax."""
    line: int
    message: str


@dataclass(frozen=True, kw_only=True)
class Assessment:
    risk: Risk
    """That of the worst finding."""
    findings: tuple[Finding, ...]
    """The worst first."""


def _finding(risk: Risk, rule: str, line: int, message: str) -> Finding:
    return Finding(risk=risk, rule=rule, line=line, message=message[:_MESSAGE_CHARACTERS_MAX])


def _imports(tree: ast.AST) -> Iterator[tuple[int, str, str, str]]:
    """For each import: its line, what it loads, the name that it binds, and what that name then means."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                yield (
                    node.lineno,
                    alias.name,
                    alias.asname or package,
                    alias.name if alias.asname else package,
                )
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                full_name = f"{'.' * node.level}{node.module or ''}.{alias.name}"
                yield node.lineno, full_name, alias.asname or alias.name, full_name


def _dotted_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        return f"{_dotted_name(node.value) or '?'}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def _bandit_findings(code: str) -> Iterator[Finding]:
    # Given the text itself and no list of `# nosec` lines, Bandit obeys no comment in the code.
    metrics, name = Metrics(), "./cell.py"
    metrics.begin(name)
    source = io.BytesIO(code.encode())
    visitor = BanditNodeVisitor(
        name, source, BanditMetaAst(), BanditTestSet(BanditConfig()), False, {}, metrics
    )
    visitor.process(code)
    for issue in visitor.tester.results:
        yield _finding(_BANDIT_RISKS.get(issue.severity, "medium"), issue.test_id, issue.lineno, issue.text)


@dataclass(frozen=True, kw_only=True)
class Review:
    """A policy. An import that is not allowed is a medium risk, and a blocked call a high one.

    An entry of `allowed_imports` covers its submodules. One of `blocked_calls` is a full name, in which *
    stands for anything. `ignored_rules` holds the rules to leave out, such as Bandit's "B324".
    """

    DEFAULT_ALLOWED_IMPORTS: ClassVar[frozenset[str]] = frozenset(_USUAL_IMPORTS.split())
    DEFAULT_BLOCKED_CALLS: ClassVar[frozenset[str]] = frozenset(
        {
            "os.system",
            "os.popen",
            "os.exec*",
            "os.spawn*",
            "os.posix_spawn*",
            "os.fork*",
            "pty.spawn",
            "ctypes.*",
        }
    )

    allowed_imports: Collection[str] = DEFAULT_ALLOWED_IMPORTS
    blocked_calls: Collection[str] = DEFAULT_BLOCKED_CALLS
    ignored_rules: Collection[str] = ()

    def __post_init__(self) -> None:
        if any(isinstance(names, str) for names in vars(self).values()):
            raise TypeError("a Review takes lists of names, not one string")

    def assess(self, code: str) -> Assessment:
        """Code that cannot be read is a high risk."""
        try:
            if len(code) > _CODE_CHARACTERS_MAX:
                raise ValueError(f"it is longer than {_CODE_CHARACTERS_MAX} characters")
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                findings = {*self._policy_findings(ast.parse(code, "<cell>")), *_bandit_findings(code)}
            findings = {finding for finding in findings if finding.rule not in self.ignored_rules}
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            message = (
                f"the code cannot be reviewed: {str(error) or 'it is nested too deeply'}; send plain Python"
            )
            findings = {_finding("high", "syntax", getattr(error, "lineno", None) or 1, message)}
        ordered = sorted(
            findings, key=lambda item: (-_RISKS.index(item.risk), item.line, item.rule, item.message)
        )
        return Assessment(risk=ordered[0].risk if ordered else "low", findings=tuple(ordered))

    def _policy_findings(self, tree: ast.AST) -> Iterator[Finding]:
        meanings: dict[str, set[str]] = {}
        for line, loaded, bound, meaning in _imports(tree):
            meanings.setdefault(bound, set()).add(meaning)
            if not any(f"{loaded}.".startswith(f"{allowed}.") for allowed in self.allowed_imports):
                yield _finding("medium", "import", line, f"{loaded} is not among the allowed imports")
            # A later cell could call it under a name that means nothing to this review.
            if bound != "*" and self._is_blocked(meaning):
                yield _finding("high", "call", line, f"{meaning} is blocked; do without it")

        # Any mention counts, since `f = os.system` is as good as a call.
        for node in ast.walk(tree):
            if not isinstance(node, ast.Name | ast.Attribute) or not isinstance(node.ctx, ast.Load):
                continue
            written = _dotted_name(node) or ""
            first, dot, rest = written.partition(".")
            names = {written, *(meaning + dot + rest for meaning in meanings.get(first, ()))}
            names |= {star.removesuffix("*") + written for star in meanings.get("*", ())}
            for name in {name.removeprefix("builtins.") for name in names}:
                if self._is_blocked(name):
                    yield _finding("high", "call", node.lineno, f"{name} is blocked; do without it")
                elif name in _INDIRECT_NAMES or name.rpartition(".")[2] in _INDIRECT_ATTRIBUTES:
                    yield _finding(
                        "medium", "indirect", node.lineno, f"{name} can run what a review cannot see"
                    )

    def _is_blocked(self, name: str) -> bool:
        return any(fnmatchcase(name.removeprefix("builtins."), pattern) for pattern in self.blocked_calls)
