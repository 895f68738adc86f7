"""docs/system-calls.md says what the marks say, and the kernel lacks the calls that it lists as absent."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/system-calls.md").read_text()


def numbers_header(command):
    return Path(command).parents[1] / "kernel/syscall_numbers.h"


def test_the_page_is_up_to_date(command):
    header = numbers_header(command)
    generator = [
        sys.executable,
        ROOT / "guest/arch/system_call_table.py",
        header,
        header.with_name("kernel.elf"),
    ]
    assert subprocess.check_output(generator, text=True) == PAGE, "run `make system-call-table`"


def test_absent_calls_fail_as_the_page_says(command, output):
    numbers = dict(re.findall(r"SYS_(\w+) (\d+)", numbers_header(command).read_text()))
    rows = re.findall(r"^\| (`.*?) \| (.*) \|$", PAGE.partition("## Absent")[2], re.MULTILINE)
    expected = {
        name: "EPERM" if "EPERM" in note else "ENOSYS"
        for names, note in rows
        for name in re.findall(r"\w+", names)
    }
    code = f"""
import ctypes, errno
libc = ctypes.CDLL(None, use_errno=True)
for name, number in {[(name, int(numbers[name])) for name in expected]}:
    print(name, libc.syscall(number, 0, 0, 0, 0, 0, 0) == -1 and errno.errorcode[ctypes.get_errno()])
"""
    assert len(expected) > 50
    assert dict(line.split() for line in output(code).splitlines()) == expected
