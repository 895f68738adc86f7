"""Docker's patterns for paths: the wildcards of COPY, and the rules of .dockerignore."""

import posixpath
import re
from collections.abc import Iterable

from ..paths import Names
from ..report import ImageError, shown
from ..view import text_of

TOKEN = re.compile(r"\*\*/?|\\.|\[\^?(?:\\.|[^\]\\])+\]|.", re.DOTALL)


def has_wildcards(pattern: str) -> bool:
    """Return whether a path is a pattern."""
    return any(token[0] in "*?[" for token in TOKEN.findall(pattern))


def translate_class(token: str) -> str:
    """Return the regular expression for a token such as `[^a-z]`."""
    negation = "^/" if token[1] == "^" else ""
    members = re.findall(r"\\?.", token[1 + bool(negation) : -1], re.DOTALL)
    return f"[{negation}{''.join(m if m == '-' else re.escape(m[-1]) for m in members)}]"


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Return a regular expression for whole paths. `**` is any number of folders."""
    parts = []
    for found in TOKEN.finditer(pattern):
        token = found[0]
        if token.startswith("**"):
            is_loose = found.end() == len(pattern) or (found.start() == 0 and token == "**")
            parts.append(".*" if is_loose else "(?:.*/)?")
        elif token in ("*", "?"):
            parts.append("[^/]*" if token == "*" else "[^/]")
        elif token == "[":
            raise ImageError(f"the pattern {shown(pattern)} is not complete")
        else:
            parts.append(translate_class(token) if token[0] == "[" else re.escape(token[-1]))
    try:
        return re.compile("".join(parts), re.DOTALL)
    except re.error as error:
        raise ImageError(f"the pattern {shown(pattern)} is wrong: {error.msg}") from None


class Exclusions:
    """Rules that leave paths out. The last that matches a path, or a folder above it, decides."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.rules: list[tuple[re.Pattern[str], bool]] = []
        self.exceptions: list[str] = []
        for written in filter(None, map(str.strip, patterns)):
            excludes = not written.startswith("!")
            pattern = posixpath.normpath(written.removeprefix("!").strip()).lstrip("/")
            self.rules.append((re.compile(f"{compile_pattern(pattern).pattern}(?:/|$)", re.DOTALL), excludes))
            if not excludes:
                self.exceptions.append(pattern)

    @classmethod
    def from_file(cls, source: bytes) -> "Exclusions":
        """Read a .dockerignore."""
        if b"\0" in source:
            raise ImageError("it holds a NUL byte: save it as UTF-8 text")
        lines = source.decode("utf-8-sig", errors="surrogateescape").split("\n")
        return cls(line for line in lines if not line.startswith("#"))

    def excludes(self, names: Names) -> bool:
        """Return whether a path is left out."""
        path = text_of(b"/".join(names))
        for expression, excludes in reversed(self.rules):
            if expression.match(path):
                return excludes
        return False

    def may_keep_some_of(self, names: Names) -> bool:
        """Return whether an exception could bring back something inside a folder that is left out."""
        folder = text_of(b"/".join(names))
        for pattern in self.exceptions:
            literal = re.split(r"[*?[\\]", pattern)[0]
            if literal.startswith(f"{folder}/") or (literal != pattern and f"{folder}/".startswith(literal)):
                return True
        return False
