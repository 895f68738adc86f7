"""A kernel panic names the functions that led to it. Programs break their own kernel to cause one."""

import re
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from monitor import driver

Run = Callable[..., dict[str, Any]]
KERNEL = driver.BUILD / "kernel/kernel.elf"
INVALID_INSTRUCTION = b"\x0f\x0b"


def address_of(function: str) -> int:
    return int(
        re.findall(rf"^(\w+) [tT] {function}$", subprocess.check_output(["nm", KERNEL], text=True), re.M)[0],
        16,
    )


def overwrite(function: str, code: bytes) -> str:
    """Returns Python source that replaces the start of a kernel function."""
    return f"ctypes.memmove({address_of(function)}, {code!r}, {len(code)})"


def in_order(*functions: str) -> str:
    """A pattern for these callers. Which others come between them depends on what the compiler inlined."""
    return "".join(rf"( < [\w.]+)* < {function}" for function in functions)


def test_a_fault_in_the_kernel_reaches_the_user_with_its_backtrace(command: str) -> None:
    read_address_8 = bytes.fromhex("48 8b 04 25 08 00 00 00")
    code = f"import ctypes, os; {overwrite('entry_add', read_address_8)}; os.mkdir('/tmp/new')"
    done = subprocess.run([command, "run", "-c", code], capture_output=True, text=True)
    cause = r"guest kernel panic: page fault at address 0x8 \(error 0x4\), in entry_add\+0x0"
    callers = in_order("place_fill", "sys_mkdirat", "syscall_dispatch", "syscall_entry")
    assert re.search(f"the program crashed: {cause}{callers}$", done.stderr), done.stderr


def test_a_backtrace_passes_through_a_page_fault_that_the_kernel_was_serving(run: Run) -> None:
    code = f"""
import ctypes, mmap, os
file, untouched = open(os.__file__, "rb", buffering=0), mmap.mmap(-1, 1 << 26)
view, read = memoryview(untouched)[1 << 25:], file.readinto
read(bytearray(1))
{overwrite("space_fault", INVALID_INSTRUCTION)}
read(view)
"""
    callers = in_order("trap_handle", "copy_guarded_move", "content_read", "sys_read", "syscall_entry")
    assert re.fullmatch(rf"guest kernel panic: trap 6, in space_fault\+0x0{callers}", run(code)["detail"])


def panic_with_stack(run: Run, return_address: int, count: int) -> str:
    """Panics in entry_create, with `count` copies of a return address on the stack."""
    stub = b"\x48\xb8" + return_address.to_bytes(8, "little")  # mov $return_address, %rax
    stub += bytes([0x6A, count, 0x59, 0x50, 0xE2, 0xFD])  # push $count; pop %rcx; 1: push %rax; loop 1b
    stub += b"\x48\xb8" + address_of("entry_create").to_bytes(8, "little") + b"\xff\xe0"  # jump there
    damage = f"{overwrite('entry_create', INVALID_INSTRUCTION)}; {overwrite('sys_mkdirat', stub)}"
    return str(run(f"import ctypes, os; {damage}; os.mkdir('/tmp/new')")["detail"])


def test_a_long_backtrace_is_cut_after_a_whole_name(run: Run) -> None:
    detail = panic_with_stack(run, address_of("entry_create") + 1, 30)
    assert detail == "guest kernel panic: trap 6, in entry_create+0x0" + " < entry_create" * 14 + " < ..."


def test_a_backtrace_ends_where_the_stack_is_damaged(run: Run) -> None:
    assert panic_with_stack(run, 0xDEAD, 1) == "guest kernel panic: trap 6, in entry_create+0x0"


def test_a_failed_check_gives_its_message_and_its_callers(tmp_path: Path) -> None:
    (tmp_path / "layer").write_bytes(bytes(4096))
    vm = driver.Monitor(driver.BOOT, driver.BUILD / "share/mayfly/kernel.bin", layers=[tmp_path / "layer"])
    detail = vm.begin().wait().detail
    vm.close()
    cause = "guest kernel panic: layer 0 of the image is not EROFS"
    assert re.fullmatch(rf"{cause}, in fs_start\+0x\w+ < kernel_main < boot_entry", detail)


def test_the_tables_move_no_function() -> None:
    def functions(kernel: Path) -> list[str]:
        return re.findall(r"^\w+ [tT] .*", subprocess.check_output(["nm", kernel], text=True), re.M)

    assert functions(KERNEL) == functions(KERNEL.with_name("without_tables.elf")) != []
