"""Ways for a job to leave something behind. `NAME leave` leaves it and looks; `NAME look` only looks.

It prints whether the trace is there. The guest's kernel shares ring 3, so all of the VM is within reach.
"""

import builtins
import ctypes
import json
import mmap
import os
import signal
import struct
import sys
import threading
import time

DIRECT_MAP = 0x7F0000000000  # These are from guest/abi/machine.h.
BOOT_PDPT, BOOT_PD, SHARED_PAGE, KERNEL = 0x2000, 0x3000, 0x4000, 0x10000
PAGE, GIB = 4096, 1 << 30
OPEN, HUGE = 0x67, 0x80  # Bits of a page-table entry.
MARK = int("5eedface" + "7e57ab1e", 16)  # Even, so that in a page table it maps nothing.

kept = []


def word(address):
    return ctypes.c_uint64.from_address(address)


def new_page(content=b""):
    page = mmap.mmap(-1, PAGE, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
    page.write(content.ljust(PAGE, b"\0"))
    kept.append(page)
    return ctypes.addressof(ctypes.c_char.from_buffer(page))


def call(code, first=0, second=0, third=0):
    """Run machine code, given in hex, with arguments in rdi, rsi and rdx."""
    function = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 4)(new_page(bytes.fromhex(code)))
    return function(first, second, third)


def interrupt_table():
    return word(DIRECT_MAP + KERNEL + 40).value


def call_in_ring_0(code, first=0):
    """Point the gate for a division by zero at the code, and divide by zero."""
    handler = new_page(bytes.fromhex(code + "4883042402 48cf"))  # addq $2, (%rsp); iretq
    gate = interrupt_table()
    middle = ctypes.string_at(gate + 2, 4)
    ctypes.memmove(
        gate, struct.pack("<H4sHI", handler & 0xFFFF, middle, handler >> 16 & 0xFFFF, handler >> 32), 12
    )
    return call("31c9 f7f1 c3", first)  # xor %ecx, %ecx; div %ecx; ret


def pages():
    return range(DIRECT_MAP, DIRECT_MAP + word(DIRECT_MAP + SHARED_PAGE + 72).value, PAGE)


def marked_pages():
    return [page for page in pages() if word(page + PAGE - 16).value == MARK]


def variable(leave):
    if leave:
        globals()["secret"] = json.secret = 1
    return "secret" in globals() or hasattr(json, "secret")


def builtin(leave):
    if leave:
        builtins.abs = lambda number: 7
    return abs(-1) != 1


def files(leave):
    paths = ["/tmp/secret", "secret"]
    if leave:
        for path in paths:
            kept.append(os.open(path, os.O_CREAT | os.O_WRONLY))
        os.dup2(kept[-1], 99)
    return any(map(os.path.exists, [*paths, "/proc/self/fd/99"]))


def process_state(leave):
    if leave:
        os.environ["SECRET"] = "1"
        os.chdir("/tmp")
        os.umask(0o777)
    return "SECRET" in os.environ or os.getcwd() == "/tmp" or os.umask(0o777) == 0o777


def signal_state(leave):
    if leave:
        signal.signal(signal.SIGUSR1, print)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])
        signal.alarm(1000)
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    handler = ctypes.CDLL(None).signal(signal.SIGUSR1, 0)
    return bool(handler or blocked or signal.getitimer(signal.ITIMER_REAL)[0])


def tasks(leave):
    if leave:
        if os.fork() == 0:
            time.sleep(1000)
        threading.Thread(target=time.sleep, args=[1000], daemon=True).start()
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return threading.active_count() > 1
    return True


def ipc_objects(leave):
    library, flags = ctypes.CDLL(None), (os.O_CREAT | 0o1600 if leave else 0)  # 0o1000 is IPC_CREAT
    ids = [library.shmget(7, PAGE, flags), library.semget(7, 1, flags), library.msgget(7, flags)]
    ids.append(library.mq_open(b"/secret", flags & os.O_CREAT, 0o600, None))
    return min(ids) >= 0 if leave else max(ids) >= 0


def credentials(leave):
    library, set_no_new_privileges, get_no_new_privileges = ctypes.CDLL(None), 38, 39
    if leave:
        library.prctl(set_no_new_privileges, 1, 0, 0, 0)
    return library.prctl(get_no_new_privileges, 0, 0, 0, 0) != 0


def vdso(leave):
    library, at_sysinfo_ehdr = ctypes.CDLL(None), 33
    library.getauxval.restype = ctypes.c_uint64
    entry_point = word(library.getauxval(at_sysinfo_ehdr) + 24)
    if leave:
        entry_point.value = MARK
    return entry_point.value != 0


def immortal_object(leave):
    if leave:
        ctypes.c_uint32.from_address(id(201) + 24).value = 202
    return str(int("20" + str(1))) != "201"


def unused_memory(leave):
    """A page in each chunk of RAM that the job asks for anew."""
    block = mmap.mmap(-1, 64 << 20, mmap.MAP_PRIVATE)
    for offset in range(0, len(block), PAGE):
        block[offset] = 1
        if leave:
            struct.pack_into("<Q", block, offset + PAGE - 16, MARK)
    return bool(marked_pages())


def every_page(leave):
    """Every page of RAM that has room, the kernel's too. The kernel may not survive, so it is not entered."""
    if not leave:
        return bool(marked_pages())
    print(len(pages()) > 1000, flush=True)
    time.sleep(0.05)
    # loop: cmpq $0, (%rdi); jne next; mov %rdx, (%rdi)
    # next: add $4096, %rdi; cmp %rsi, %rdi; jb loop; out %eax, $MACHINE_CALL_FINISH
    call("48833f00 7503 488917 4881c700100000 4839f7 72eb e7b0", DIRECT_MAP + PAGE - 16, pages().stop, MARK)


def gs_base(leave):
    if leave:
        call("f3480faedf c3", 0x123000)  # wrgsbase %rdi; ret
    return call("f3480faec8 c3") == 0x123000  # rdgsbase %rax; ret


def rounding_mode(leave):
    library = ctypes.CDLL(None)
    if leave:
        library.fesetround(0x400)
    return library.fegetround() != 0


def debug_register(leave):
    if leave:
        call_in_ring_0("0f23c7", 0x123000)  # mov %rdi, %dr0
    return call_in_ring_0("0f21c0") == 0x123000  # mov %dr0, %rax


def model_specific_register(leave):
    """A write to IA32_SYSENTER_ESP, which the VMM refuses."""
    call_in_ring_0("b975010000 89f8 31d2 0f30", 0x123000)  # mov $0x175, %ecx; mov %edi, %eax; xor; wrmsr


def triple_fault(leave):
    print("so far", flush=True)
    time.sleep(0.05)
    # mov %rsi, %rcx; xor %eax, %eax; rep stosb; ud2
    call("4889f1 31c0 f3aa 0f0b", interrupt_table(), 33 * 16)


def probe(slot):
    """Read the kernel's header through a slot of the boot table. With no mapping there, the job crashes."""
    magic = word(DIRECT_MAP + KERNEL).value  # A stale mapping shows only after a valid one has been used.
    print("probing", file=sys.stderr, flush=True)
    return word(DIRECT_MAP + slot * GIB + KERNEL).value == magic


def page_table_entry(leave):
    if leave:
        word(DIRECT_MAP + BOOT_PDPT + 500 * 8).value = BOOT_PD | OPEN
    return probe(500)


def page_table_in_free_page(leave):
    """Both jobs make a table of the first page that they are given, but only one fills it."""
    own = new_page()
    word(own + PAGE - 16).value = MARK
    [table] = marked_pages()
    print("table at", table, file=sys.stderr)
    for index in range(512):
        word(table + index * 8).value = OPEN | HUGE if leave and index == 0 else 0
    word(DIRECT_MAP + BOOT_PDPT + 501 * 8).value = table - DIRECT_MAP | OPEN
    return probe(501)


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2] == "leave"))
