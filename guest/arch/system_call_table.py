"""system_call_table.py NUMBERS.H KERNEL.ELF: prints docs/system-calls.md, from the marks in the source.

lib/kernel.h describes the marks. Every call that Linux has must have a definition or be marked absent.
"""

import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

KERNEL = Path(__file__).resolve().parent.parent
STRING = r'"((?:[^"\\]|\\.)*)"'
MARK = re.compile(
    rf"^SYSCALL_(PARTIAL|ABSENT)\((?P<note>(?:\s*{STRING})+)(?P<names>[\w\s,]*)\);", re.MULTILINE
)

PAGE = """\
# System calls

<!-- `make system-call-table` writes this page from the marks in guest/. Edit those instead. -->

Linux has {total} system calls on x86-64, up to `{newest}`. The guest's kernel has {whole_count} of them whole
and {partial_count} in part, and {absent_count} are absent.
[Compatibility](compatibility.md) says what that means for real programs.

A whole call does what it does on Linux 6.1, on a machine with one CPU whose files are on a tmpfs that is
mounted with `noatime`. If its arguments have several faults, it may report another of them than Linux does.

An absent call returns `ENOSYS` unless its note says otherwise, and `--debug` then names it. Any newer call
returns `ENOSYS` too.

## Partial

| Calls | Difference from Linux |
|---|---|
{partial}

## Absent

| Calls | Note |
|---|---|
{absent}

## Whole

{whole}
"""


@dataclass
class Mark:
    """A use of SYSCALL_PARTIAL or SYSCALL_ABSENT."""

    kind: str
    note: str
    names: list[str]


def read_marks(source: str) -> list[Mark]:
    """Find the marks in C source."""
    marks = [
        Mark(found[1], "".join(re.findall(STRING, found["note"])), re.findall(r"\w+", found["names"]))
        for found in MARK.finditer(source)
    ]
    if len(marks) != len(re.findall(r"^SYSCALL_(?:PARTIAL|ABSENT)\b", source, re.MULTILINE)):
        sys.exit("A mark must be a note in quotes, followed by names.")
    return marks


def check(calls: list[str], defined: set[str], marks: list[Mark]) -> None:
    """Exit unless the marks agree with what the kernel defines."""
    partial, absent = (
        {name for mark in marks if mark.kind == kind for name in mark.names} for kind in ("PARTIAL", "ABSENT")
    )
    problems = {
        "have neither a definition nor a mark": set(calls) - defined - absent,
        "are marked, but are not system calls": (partial | absent) - set(calls),
        "are marked partial, but have no definition": partial - defined,
        "are marked absent, but have a definition that does more than refuse": absent & defined,
    }
    for problem, names in problems.items():
        if names:
            sys.exit(f"These {problem}: {', '.join(sorted(names))}")


def quote(names: list[str]) -> str:
    """List the names in Markdown."""
    return ", ".join(f"`{name}`" for name in names)


def table(marks: list[Mark], kind: str) -> str:
    """Return a row for each mark of this kind."""
    rows = (f"| {quote(mark.names)} | {mark.note} |" for mark in marks if mark.kind == kind)
    return "\n".join(sorted(rows))


def main() -> None:
    """Print the page, or exit with what is wrong in the marks."""
    calls = re.findall(r"SYS_(\w+)", Path(sys.argv[1]).read_text())
    source = "".join(path.read_text() for path in sorted(KERNEL.rglob("*.c")))
    symbols = subprocess.check_output(["nm", sys.argv[2]], text=True)
    refused = set(re.findall(r"^REFUSED\((\w+)", source, re.MULTILINE))
    defined = set(re.findall(r" T sys_(\w+)$", symbols, re.MULTILINE)) - refused
    marks = read_marks(source)
    check(calls, defined, marks)
    whole = sorted(defined - {name for mark in marks for name in mark.names})
    page = PAGE.format(
        total=len(calls),
        newest=calls[-1],
        whole_count=len(whole),
        partial_count=len(defined) - len(whole),
        absent_count=len(calls) - len(defined),
        partial=table(marks, "PARTIAL"),
        absent=table(marks, "ABSENT"),
        whole=textwrap.fill(quote(whole) + ".", 118),
    )
    print(page, end="")


if __name__ == "__main__":
    main()
