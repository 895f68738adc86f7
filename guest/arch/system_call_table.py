"""system_call_table.py NUMBERS.H: prints docs/system-calls.md, from the marks in the kernel's source.

lib/kernel.h describes the marks. Every call that Linux has must have a definition or be marked absent.
"""

import re
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

KERNEL = Path(__file__).resolve().parent.parent
STRING = r'"((?:[^"\\]|\\.)*)"'
MARK = re.compile(rf"^SYSCALL_(PARTIAL|ABSENT)\((?P<note>(?:\s*{STRING})+)(?P<names>[\w\s,]*)\);", re.MULTILINE)

PAGE = """\
# System calls

<!-- `make system-call-table` writes this page from the marks in guest/. Edit those instead. -->

Of the {total} system calls of Linux on x86-64, the guest's kernel has {whole_count} whole and {partial_count} in part, and
{absent_count} are absent. [Compatibility](compatibility.md) says what that means for real programs.

An absent call returns `ENOSYS` unless its note says otherwise, and `--debug` then names it. So does any call that
is newer than `{newest}`. A call may find several faults in its arguments in another order than Linux does.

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
    kind: str
    note: str
    names: list[str]


def read_marks(source: str) -> list[Mark]:
    marks = [
        Mark(found[1], "".join(re.findall(STRING, found["note"])), re.findall(r"\w+", found["names"]))
        for found in MARK.finditer(source)
    ]
    if len(marks) != len(re.findall(r"^SYSCALL_(?:PARTIAL|ABSENT)\b", source, re.MULTILINE)):
        sys.exit("A mark must be a note in quotes, followed by names.")
    return marks


def check(calls: list[str], defined: set[str], marks: list[Mark]) -> None:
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
    return ", ".join(f"`{name}`" for name in names)


def table(marks: list[Mark], kind: str) -> str:
    rows = (f"| {quote(mark.names)} | {mark.note} |" for mark in marks if mark.kind == kind)
    return "\n".join(sorted(rows))


def main() -> None:
    calls = re.findall(r"SYS_(\w+)", Path(sys.argv[1]).read_text())
    source = "".join(path.read_text() for path in sorted(KERNEL.rglob("*.c")))
    defined = set(re.findall(r"^SYSCALL\((\w+)", source, re.MULTILINE))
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
