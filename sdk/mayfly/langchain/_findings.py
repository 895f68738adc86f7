"""What a review says about a piece of code."""

from dataclasses import dataclass
from typing import Literal

Risk = Literal["low", "medium", "high"]

_MESSAGE_CHARACTERS_MAX = 300


@dataclass(frozen=True, kw_only=True)
class Finding:
    risk: Risk
    rule: str
    """One of Bandit's ids, or import, member, call, indirect, magic, shell or syntax."""
    line: int
    message: str


@dataclass(frozen=True, kw_only=True)
class Assessment:
    risk: Risk
    """That of the worst finding."""
    findings: tuple[Finding, ...]
    """The worst first."""


def finding(risk: Risk, rule: str, line: int, message: str) -> Finding:
    return Finding(risk=risk, rule=rule, line=line, message=message[:_MESSAGE_CHARACTERS_MAX])
