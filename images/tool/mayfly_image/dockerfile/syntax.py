"""Turns a Dockerfile's text into instructions, with BuildKit's own parser."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dockerfile as buildkit  # type: ignore[import-not-found]

from ..report import ImageError, shown
from .words import expand

TEXT_BYTES_MAX = 2**20
DIRECTIVE = re.compile(r"#\s*(syntax|escape|check)\s*=\s*(.+?)\s*", re.IGNORECASE)
USUAL_SYNTAX = re.compile(r"([\w.:-]+/)*docker/dockerfile(-upstream)?([:@]\S+)?")
DOCUMENT_MARK = re.compile(r"\d*<<(?P<tabs>-?)(?P<name>[^<]+)")
# Passes over comments, quotations and escapes, to find a `<< NAME` that has a space in it.
SPACED_MARK = re.compile(
    r"""^[ \t]*#.*$|'[^']*'|"(?:\\[\s\S]|[^"\\])*"|\\."""
    r"""|(?<!\S)(?P<arrows>\d*<<-?)[ \t]+(?=(["']?)(?P<name>[\w.-]+)\2(?!\S))""",
    re.MULTILINE,
)


class LineError(ImageError):
    """A failure that one line of the Dockerfile caused."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(f"line {line} of the Dockerfile: {cause}")
        self.line = line


@dataclass(frozen=True)
class Document:
    """A here-document, as it was written."""

    name: str
    text: str


@dataclass(frozen=True)
class Instruction:
    """One instruction. Its name is in capitals, and its words still have their quotes and variables."""

    name: str
    line: int
    text: str
    flags: tuple[str, ...]
    words: tuple[str, ...]
    is_json: bool
    documents: tuple[Document, ...]

    @contextlib.contextmanager
    def blamed(self) -> Iterator[None]:
        """Add this instruction's line to any failure."""
        try:
            yield
        except LineError:
            raise
        except (ImageError, OSError) as error:
            raise LineError(self.line, error) from error

    def document(self, word: str) -> tuple[Document, bool] | None:
        """Return the here-document that a word such as `<<-EOF` stands for, and whether it is quoted."""
        mark = DOCUMENT_MARK.fullmatch(word)
        if not mark or not self.documents or len(word.split()) > 1:
            return None
        name = expand(mark["name"].replace("$", "\\$"), {})
        for document in self.documents:
            if document.name == name:
                text = re.sub(r"(?m)^\t+", "", document.text) if mark["tabs"] else document.text
                return Document(name, text), any(quote in mark["name"] for quote in "'\"")
        return None


@dataclass(frozen=True)
class Dockerfile:
    """The instructions, and the character that escapes others in their words."""

    instructions: list[Instruction]
    escape: str


def read_directives(lines: list[str]) -> str:
    """Check the parser directives, and return the escape character."""
    escape = "\\"
    for number, line in enumerate(lines, 1):
        directive = DIRECTIVE.fullmatch(line.strip())
        if not directive:
            break
        name, value = directive[1].lower(), directive[2]
        if name == "escape":
            escape = value
        elif name == "syntax" and not USUAL_SYNTAX.fullmatch(value.split()[0]):
            raise LineError(number, f"the syntax {shown(value)} is not supported: only docker/dockerfile is")
    return escape


def parse_start(lines: list[str]) -> tuple[tuple[Any, ...], LineError | None]:
    """Parse as many lines as can be. The library's errors have no line, so this is how it is found."""
    cause = None
    for count in range(len(lines), 0, -1):
        try:
            commands = buildkit.parse_string("\n".join(lines[:count]))
        except buildkit.GoParseError as error:
            if str(error) != "file with no instructions":
                cause = cause or shown(str(error)).replace("heredoc", "here-document")
                continue
            commands = ()
        return commands, LineError(count + 1, cause) if cause else None
    return (), LineError(1, cause)


def close_up_marks(command: Any, lines: list[str]) -> bool:
    """Rewrite a command's `<< NAME` as `<<NAME`, and return whether there was one.

    Docker reads both as a here-document, but this release of its parser knows only the second.
    """
    if (command.cmd or "").upper() not in ("RUN", "COPY", "ADD") or command.json:
        return False
    first = command.start_line - 1
    end = command.end_line - sum(document.content.count("\n") + 1 for document in command.heredocs)

    def close_up(found: re.Match[str]) -> str:
        is_ended = found["name"] and any(line.lstrip("\t") == found["name"] for line in lines[end:])
        return found["arrows"] if is_ended else found[0]

    before = lines[first:end]
    lines[first:end] = SPACED_MARK.sub(close_up, "\n".join(before)).split("\n")
    return lines[first:end] != before


def to_instruction(command: Any) -> Instruction:
    """Convert one of the library's commands."""
    name = command.cmd.upper()
    if name.lower() not in buildkit.all_cmds():
        raise LineError(command.start_line, f"{shown(command.cmd, 40)} is not an instruction")
    return Instruction(
        name,
        command.start_line,
        command.original.partition("\n")[0],
        # The parser takes each byte of a flag for a character.
        tuple(flag.encode("latin-1").decode(errors="replace") for flag in command.flags),
        command.value,
        command.json,
        tuple(Document(document.name, document.content) for document in command.heredocs),
    )


def parse(source: bytes) -> Dockerfile:
    """Parse a Dockerfile. Only its comments may be in another encoding than UTF-8."""
    if len(source) > TEXT_BYTES_MAX:
        raise ImageError(f"the Dockerfile is larger than {TEXT_BYTES_MAX >> 20} MiB")
    if b"\0" in source:
        raise ImageError("the Dockerfile holds a NUL byte: save it as UTF-8 text")
    lines = source.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").split("\n")
    escape = read_directives(lines)
    commands, error = parse_start(lines)
    while any(close_up_marks(command, lines) for command in commands):
        commands, error = parse_start(lines)
    instructions = [to_instruction(command) for command in commands if command.cmd]
    if error:
        raise error
    for command in commands:
        if "\ufffd" in (command.original or "") and "\ufffd".encode() not in source:
            raise LineError(command.start_line, "the text is not UTF-8")
    return Dockerfile(instructions, escape)
