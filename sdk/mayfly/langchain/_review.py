"""Rates a cell before it runs, by a policy on its syntax tree and by Bandit.

This is policy, for code that means what it says. Python can hide anything from a reader; the VM is the
boundary. The code is parsed here, and never run or imported.
"""

import io
import tokenize
import warnings
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import ClassVar

from bandit.core.config import BanditConfig
from bandit.core.meta_ast import BanditMetaAst
from bandit.core.metrics import Metrics
from bandit.core.node_visitor import BanditNodeVisitor
from bandit.core.test_set import BanditTestSet

from . import _defaults
from ._cell import Cell, Source
from ._findings import Assessment, Finding, Risk, finding
from ._names import Names
from ._rules import Rules

_RISKS: tuple[Risk, ...] = ("low", "medium", "high")
_BANDIT_RISKS: dict[str, Risk] = {"LOW": "low", "MEDIUM": "medium", "HIGH": "high"}
# A path in /tmp and a query that is built as text are risks only where others share the machine or the data.
_LOW_IN_A_SANDBOX = frozenset({"B108", "B608"})
_CODE_CHARACTERS_MAX = 100_000


def _bandit_findings(source: Source) -> Iterator[Finding]:
    # Given the text itself and no list of `# nosec` lines, Bandit obeys no comment in the code.
    metrics, name = Metrics(), "./cell.py"
    metrics.begin(name)
    visitor = BanditNodeVisitor(
        name,
        io.BytesIO(source.code.encode()),
        BanditMetaAst(),
        BanditTestSet(BanditConfig()),
        False,
        {},
        metrics,
    )
    visitor.process(source.code)
    for issue in visitor.tester.results:
        risk = "low" if issue.test_id in _LOW_IN_A_SANDBOX else _BANDIT_RISKS.get(issue.severity, "medium")
        yield finding(risk, issue.test_id, issue.lineno + source.offset, issue.text)


@dataclass(frozen=True, kw_only=True)
class Review:
    """A policy. What is not allowed is a medium risk. A blocked call or a line of shell is a high one.

    An entry of `allowed_imports` covers its submodules. Of a module that has entries in `allowed_members`,
    only those may be used. These and `blocked_calls` are full names, in which * stands for anything.
    `allowed_magics` are IPython's, without their percent signs. `ignored_rules` holds the rules to leave out,
    such as Bandit's "B324".
    """

    DEFAULT_ALLOWED_IMPORTS: ClassVar[frozenset[str]] = frozenset(_defaults.IMPORTS.split())
    DEFAULT_ALLOWED_MEMBERS: ClassVar[frozenset[str]] = frozenset(
        f"{module}.{member}" for module, members in _defaults.MEMBERS.items() for member in members.split()
    )
    DEFAULT_ALLOWED_MAGICS: ClassVar[frozenset[str]] = frozenset(_defaults.MAGICS.split())
    DEFAULT_BLOCKED_CALLS: ClassVar[frozenset[str]] = frozenset(_defaults.BLOCKED_CALLS.split())

    allowed_imports: Collection[str] = DEFAULT_ALLOWED_IMPORTS
    allowed_members: Collection[str] = DEFAULT_ALLOWED_MEMBERS
    allowed_magics: Collection[str] = DEFAULT_ALLOWED_MAGICS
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
                findings = {item for item in self._findings(code) if item.rule not in self.ignored_rules}
        except (SyntaxError, tokenize.TokenError, ValueError, RuntimeError, MemoryError) as error:
            message = f"the code cannot be reviewed: {str(error) or 'it is nested too deeply'}"
            findings = {finding("high", "syntax", getattr(error, "lineno", None) or 1, message)}
        ordered = sorted(
            findings, key=lambda item: (-_RISKS.index(item.risk), item.line, item.rule, item.message)
        )
        return Assessment(risk=ordered[0].risk if ordered else "low", findings=tuple(ordered))

    def _findings(self, code: str) -> Iterator[Finding]:
        cell = Cell(code, self.allowed_magics)
        yield from cell.findings
        names = Names([source.tree for source in cell.sources])
        yield from Rules(names, self.allowed_imports, self.allowed_members, self.blocked_calls).findings()
        for source in cell.sources:
            yield from _bandit_findings(source)
