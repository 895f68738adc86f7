"""backtrace_tables.py KERNEL.ELF: prints, as assembly, the two tables from which panic.c makes a backtrace.

The kernel is linked once without the tables, and again with them. They lie after all the code, so adding them
moves no function.
"""

import itertools
import os
import re
import subprocess
import sys


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True, env={**os.environ, "LC_ALL": "C"})


def read_names(kernel: str) -> dict[int, str]:
    """Returns the name of the code that starts at each address."""
    symbols = re.findall(r"^(\w+) [tT] (\S+)$", output_of("nm", "--numeric-sort", kernel), re.MULTILINE)
    return {int(address, 16): name for address, name in symbols}


def read_depths(kernel: str) -> dict[int, int]:
    """Returns the size of the stack frame, in words, from each address on; 0 where it is not known."""
    depths: dict[int, int] = {}
    for entry in output_of("readelf", "--debug-dump=frames-interp", kernel).split("\n\n"):
        if function := re.search(r" FDE .* pc=(\w+)\.\.(\w+)", entry):
            depths[int(function[1], 16)] = 1  # the return address
            depths.setdefault(int(function[2], 16), 0)
            for address, size in re.findall(r"^([0-9a-f]{16}) (?:rsp\+(\d+))?", entry, re.MULTILINE):
                depths[int(address, 16)] = int(size or 0) // 8
    if not depths:
        sys.exit(f"{kernel} does not describe its stack frames. Compile the kernel with -g.")
    return depths


def print_table(section: str, values: dict[int, str], end: int) -> None:
    """Each row is a length of code and then the value for that code. A length of 0 ends the table."""
    print(f'.section {section}, "a"')
    runs = itertools.groupby(sorted(address for address in values if address < end), key=values.get)
    starts = [next(addresses) for _, addresses in runs]
    for start, following in zip(starts, [*starts[1:], end], strict=True):
        print(f".uleb128 {following - start}; {values[start]}")
    print(".byte 0")


def main() -> None:
    names = read_names(sys.argv[1])
    start, end = min(names), next(address for address, name in names.items() if name == "kernel_code_end")
    depths = {start: 0} | read_depths(sys.argv[1])
    print_table(".backtrace.names", {address: f'.asciz "{name}"' for address, name in names.items()}, end)
    print_table(".backtrace.depths", {address: f".uleb128 {words}" for address, words in depths.items()}, end)
    print('.section .note.GNU-stack, "", @progbits')


if __name__ == "__main__":
    main()
