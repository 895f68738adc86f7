"""What the kernel keeps or fills ahead never changes what a program reads, or where it may write."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("mapping_model.py")

LIBRARY = """
int value; int *const library_pointers[] = {&value};
int *const *library_table(void) { return library_pointers; }
"""
PROGRAM = """
extern int *const *library_table(void);
int own_value; int *const own_pointers[] = {&own_value};
int main(int count, char **words) {
    int *const *table = *words[1] == 'l' ? library_table() : own_pointers;
    *(int *volatile *)table = 0;
}
"""


def test_mappings_match_a_model_in_run_after_run(command):
    script = f"for seed in 1 2 3 3 4 5; do python3 {MODEL.name} $seed; done"
    run = [command, "exec", "--timeout=100", f"--file={MODEL}", "--", "sh", "-c", script]
    result = subprocess.run(run, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.stdout == "right\n" * 6, result.stderr


def test_memory_that_is_unmapped_always_faults_and_is_always_zeros_again(output):
    code = """
import ctypes, mmap, os
libc = ctypes.CDLL(None)
libc.syscall.restype = ctypes.c_long
call = lambda *words: libc.syscall(*map(ctypes.c_long, words))
(_, pipe), readable = os.pipe(), []
for _ in range(20):
    start = call(9, 0x6000_0000_0000, 16384, 3, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)
    assert ctypes.string_at(start, 16384) == bytes(16384)
    ctypes.memset(start, 1, 16384)
    call(11, start, 16384)
    readable.append(call(1, pipe, start, 1) == 1)
    start = (call(12, 0) + 4095) & -4096
    assert call(12, start + 16384) == start + 16384 and ctypes.string_at(start, 16384) == bytes(16384)
    ctypes.memset(start, 1, 16384)
    call(12, start)
    readable.append(call(1, pipe, start, 1) == 1)
print(set(readable))
"""
    assert output(code) == "{False}\n"


@pytest.mark.parametrize("owner", ["library", "program"])
def test_relocated_data_is_read_only_by_the_time_that_a_program_starts(command, tmp_path, owner):
    (tmp_path / "library.c").write_text(LIBRARY)
    (tmp_path / "program.c").write_text(PROGRAM)
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-zrelro", "library.c", "-olibrary.so"], cwd=tmp_path, check=True
    )
    link = "-Wl,-z,relro,--dynamic-linker=./ld-linux-x86-64.so.2,-rpath=."
    subprocess.run(["cc", "-pie", "-fPIE", link, "program.c", "./library.so"], cwd=tmp_path, check=True)
    for name in ("libc.so.6", "ld-linux-x86-64.so.2"):
        shutil.copy(subprocess.check_output(["cc", f"-print-file-name={name}"], text=True).strip(), tmp_path)
    script = f"cd work; for turn in 1 2 3; do ./a.out {owner}; echo $?; done"
    run = [command, "exec", f"--file={tmp_path}:work", "--", "sh", "-c", script]
    result = subprocess.run(run, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert result.stdout == "139\n" * 3, result.stderr


def test_memory_that_is_touched_sparsely_is_not_filled_whole(command):
    code = """
import mmap
table = mmap.mmap(-1, 4000 * 80_000, flags=mmap.MAP_PRIVATE)
for row in range(4000): table[row * 80_000 : row * 80_000 + row] = b"x" * row
"""
    result = subprocess.check_output([command, "run", "--json", "-c", code], stdin=subprocess.DEVNULL)
    assert json.loads(result)["memory_kib"] < 100 << 10  # the table has 305 MiB


def test_the_tables_of_many_programs_do_not_count_against_the_limit(output):
    code = """
import glob, subprocess
def fill():
    blocks = []
    while len(blocks) < 26: blocks.append(b"x" * (1 << 20))
    return len(blocks)
for path in sorted(glob.glob("/usr/bin/[a-l]*"))[:40]:
    subprocess.run([path, "--version"], stdin=-3, stdout=-3, stderr=-3)
print(fill())
"""
    assert output(code, "--memory=32") == "26\n"
