"""Stands in for libmayfly: starts a monitor, speaks link.h to it, and gives orders to the puppet guest."""

import contextlib
import fcntl
import os
import re
import socket
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("MAYFLY_TEST_BUILD", "build")
MONITOR = BUILD / "libexec/mayfly/mayfly-vmm"
SABOTAGED_MONITOR = BUILD / "tests/mayfly-vmm-sabotaged"
PUPPET_FILE = BUILD / "tests/puppet.bin"

# Bochs, which runs the Intel lane, never takes back a guest that loops with interrupts off.
CAN_STOP_A_HANG = "MAYFLY_TEST_BOCHS" not in os.environ

# In the compacted XSAVE format it corrupts the AVX registers, so neither guest nor monitor may use them.
CAN_USE_AVX = os.environ.get("MAYFLY_TEST_BOCHS") != "compacted"


def definitions(header, prefix):
    found = re.findall(rf"#define {prefix}(\w+) +(0x[0-9a-f]+|\d+)\b", (ROOT / header).read_text())
    return SimpleNamespace(**{name: int(value, 0) for name, value in found})


MACHINE = definitions("guest/abi/machine.h", "MACHINE_")
PUPPET = definitions("tests/guests/puppet.h", "PUPPET_")

START, BEGIN, ALARM, END, SAVE = range(1, 6)
POINT, DATA = 9, 16
STOPPED, ALARMED, USAGE, SNAPSHOT, SAVED, FAULT, WAITING, RESTORED, DECLINED = range(32, 41)
BOOT, TEMPLATE, DELTA = range(3)
REASONS = ["finished", "ended", "timed_out", "out_of_memory", "crashed", "at_point"]

PAGE = 4096
MIB = 1 << 20
TABLE_ENTRY, PAGE_ENTRY, CHUNK_ENTRY = 0x27, 0x67, 0xE7
UNMAPPED = 2**64 - 1

# Offsets in struct machine_page.
REALTIME, GENERATION, RAM_LIMIT, ENTROPY, RAM_BYTES, ABSENT = 0, 16, 32, 40, 72, 624
WANTS_TICKS, PAGE_TABLE_BITMAP, LAYER_COUNT, PANIC_TEXT = 84, 88, 96, 360
DISK_LIMIT, DISK_BYTES, PRESENT_PIECES = 632, 640, 648

# The template that the tests share. It maps WINDOW through three tables of its own to the page VISIBLE.
BASE_SIZE = 16 * MIB
WINDOW = 0x4000_0000
WINDOW_PDPT, WINDOW_PD, WINDOW_PT, BITMAP, VISIBLE, HIDDEN, SCRATCH = (
    PUPPET.FREE + i * PAGE for i in range(7)
)
TABLES = [MACHINE.BOOT_PML4, MACHINE.BOOT_PDPT, MACHINE.BOOT_PD, PUPPET.DEVICE_TABLE]
TABLES += [WINDOW_PDPT, WINDOW_PD, WINDOW_PT]
SPARE_TABLES = 3 * MIB + 512 * 1024
VISIBLE_WORD, HIDDEN_WORD = 0x1111, 0x2222


def direct(physical):
    return MACHINE.DIRECT_MAP + physical


def patched(path, copy, offset, data):
    content = bytearray(path.read_bytes())
    content[offset : offset + len(data)] = data
    copy.write_bytes(content)
    return copy


class Fault(Exception):
    """The monitor sent LINK_FAULT."""


@dataclass
class Stopped(Exception):
    """The monitor sent LINK_STOPPED."""

    reason: str
    reusable: bool
    detail: str
    cpu_s: float
    wall_s: float
    memory_bytes: int


def spawn(program, descriptors, environment, user):
    pid = os.fork()
    if pid:
        return pid
    try:
        program_fd = fcntl.fcntl(os.open(program, os.O_RDONLY), fcntl.F_DUPFD_CLOEXEC, 100)
        for number, fd in enumerate([fcntl.fcntl(fd, fcntl.F_DUPFD, 100) for fd in descriptors], 3):
            os.dup2(fd, number)
        if user is not None:
            os.setgroups([])
            os.setresgid(user, user, user)
            os.setresuid(user, user, user)
        os.execve(program_fd, ["mayfly-vmm"], environment)
    finally:
        os._exit(127)


class Monitor:
    """A monitor process. Orders are gathered, and sent when an answer is next awaited."""

    def __init__(
        self,
        mode,
        base,
        delta=None,
        layers=(),
        reusable=True,
        namespaces=False,
        sabotage=None,
        user=None,
        disk_mib=0,
        disk_folder=None,
    ):
        self.socket, theirs = socket.socketpair()
        with theirs, contextlib.ExitStack() as stack:
            files = [stack.enter_context(open(path, "rb")) for path in (base, delta or base, *layers)]
            files.insert(2, stack.enter_context(tempfile.TemporaryFile(dir=disk_folder)))
            kvm = stack.enter_context(open("/dev/kvm", "r+b", buffering=0))
            program, environment = (SABOTAGED_MONITOR, {"SABOTAGE": sabotage}) if sabotage else (MONITOR, {})
            if not CAN_USE_AVX:
                environment["GLIBC_TUNABLES"] = os.environ["GLIBC_TUNABLES"]
            self.pid = spawn(program, [f.fileno() for f in (theirs, kvm, *files)], environment, user)
        self.socket.settimeout(120)
        self.incoming = self.socket.makefile("rb")
        self.outgoing = bytearray()
        self.orders = bytearray()
        self.output = bytearray()
        self.exit_code = None
        self.send(START, struct.pack("<6I", mode, len(layers), reusable, namespaces, disk_mib, 0))

    def close(self):
        """Closes the link, and returns the exit code, or the negated signal."""
        self.incoming.close()
        self.socket.close()
        if self.exit_code is None:
            self.exit_code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        return self.exit_code

    def status(self, name):
        """A field of the process's /proc status."""
        return re.search(rf"^{name}:\s*(.*)", Path(f"/proc/{self.pid}/status").read_text(), re.M)[1]

    def resident_kib(self):
        return int(self.status("RssAnon").split()[0])

    def warm_up(self):
        """Runs an empty job, and returns the memory that the process then holds."""
        self.begin().finish()
        return self.resident_kib()

    # The link.

    def frame_orders(self):
        for start in range(0, len(self.orders), 256 * 1024):
            piece = self.orders[start : start + 256 * 1024]
            self.outgoing += struct.pack("<II", DATA, len(piece)) + piece
        self.orders.clear()

    def send(self, kind, payload=b""):
        self.frame_orders()
        self.outgoing += struct.pack("<II", kind, len(payload)) + payload

    def flush(self):
        self.frame_orders()
        if self.outgoing:
            with contextlib.suppress(BrokenPipeError, ConnectionResetError):
                self.socket.sendall(self.outgoing)
        self.outgoing.clear()

    def receive(self):
        self.flush()
        try:
            kind, size = struct.unpack("<II", self.incoming.read(8))
        except (struct.error, ConnectionResetError):
            raise EOFError from None
        assert size <= 256 * 1024
        payload = self.incoming.read(size)
        if kind == FAULT:
            raise Fault(payload.decode())
        if kind == STOPPED:
            cpu, wall, memory, reason, reusable = struct.unpack_from("<3Q2I", payload)
            raise Stopped(
                REASONS[reason], bool(reusable), payload[32:].decode(), cpu / 1e9, wall / 1e9, memory
            )
        if kind == DATA:
            self.output += payload
        return kind, payload

    def expect(self, wanted):
        while (message := self.receive())[0] == DATA:
            pass
        assert message[0] == wanted
        return message[1]

    def begin(self, cpu_s=0, wall_s=0, fatal=True, memory=64 * MIB, entropy=b""):
        self.output.clear()
        self.send(BEGIN, struct.pack("<4Q32s", int(cpu_s * 1e9), int(wall_s * 1e9), fatal, memory, entropy))
        return self

    def wait(self):
        try:
            self.expect(STOPPED)
        except Stopped as stopped:
            return stopped

    def save(self, path):
        self.send(SAVE)
        self.call(MACHINE.CALL_PARK)
        with open(path, "wb") as file:
            while (message := self.receive())[0] != SAVED:
                if message[0] == SNAPSHOT:
                    (offset,) = struct.unpack_from("<Q", message[1])
                    assert offset >= file.tell()
                    file.seek(offset)
                    file.write(message[1][8:])
            assert (file.tell(),) == struct.unpack("<Q", message[1])
        return path

    def offer_point(self, cpu_s=0):
        self.send(POINT, struct.pack("<2Q", int(cpu_s * 1e9), 0))
        self.call(MACHINE.CALL_PARK)

    def take_point(self):
        self.offer_point()
        stopped = self.wait()
        assert (stopped.reason, stopped.reusable) == ("at_point", True)
        return stopped

    # The puppet. Addresses are physical, except probe's.

    def order(self, order, a=0, b=0, c=0):
        self.orders += struct.pack("<4Q", order, a, b, c)

    def take(self, size):
        while len(self.output) < size:
            assert self.receive()[0] == DATA
        taken = bytes(self.output[:size])
        del self.output[:size]
        return taken

    def ask(self, order, a=0, b=0):
        self.order(order, a, b)
        return int.from_bytes(self.take(8), "little")

    def read(self, address, size):
        self.order(PUPPET.READ, direct(address), size)
        return self.take(size)

    def write(self, address, data):
        self.order(PUPPET.WRITE, direct(address), len(data))
        self.orders += data

    def word(self, address):
        return self.ask(PUPPET.READ, direct(address), 8)

    def set_word(self, address, value):
        self.write(address, struct.pack("<Q", value))

    def fill(self, address, size, value):
        self.order(PUPPET.FILL, direct(address), size, value)

    def hash(self, address, size):
        return self.ask(PUPPET.HASH, direct(address), size)

    def probe(self, virtual):
        return self.ask(PUPPET.PROBE, virtual)

    def registers(self):
        self.order(PUPPET.DUMP)
        return self.take(PUPPET.DUMP_SIZE)

    def scramble(self, seed):
        self.order(PUPPET.SCRAMBLE, seed, CAN_USE_AVX)

    def load_cr3(self, root=MACHINE.BOOT_PML4):
        self.order(PUPPET.RING0, PUPPET.LOAD_CR3, root)

    def call(self, port, argument=0):
        self.order(PUPPET.OUT, port, argument)

    def grow(self, size):
        self.call(MACHINE.CALL_GROW, size // MACHINE.CHUNK_SIZE)
        return self.word(MACHINE.SHARED_PAGE + RAM_BYTES)

    def extend(self, size):
        self.call(MACHINE.CALL_EXTEND, size // MACHINE.CHUNK_SIZE)
        return self.word(MACHINE.SHARED_PAGE + DISK_BYTES)

    def map_directly(self, start, count=1):
        """Adds gibibytes beyond RAM to the direct map, with tables in the pages from SPARE_TABLES."""
        for index in range(count):
            table, first = SPARE_TABLES + index * PAGE, start + (index << 30)
            chunks = range(first, first + (1 << 30), MACHINE.CHUNK_SIZE)
            self.write(table, struct.pack("<512Q", *(chunk | CHUNK_ENTRY for chunk in chunks)))
            self.set_word(MACHINE.BOOT_PDPT + 8 * (first >> 30), table | TABLE_ENTRY)
        return self

    def spin(self, interrupts=UNMAPPED):
        self.order(PUPPET.SPIN, interrupts)

    def finish(self):
        self.call(MACHINE.CALL_FINISH)
        stopped = self.wait()
        assert stopped.reason == "finished", stopped
        return stopped


def make_template(path, layers=(), prepare=None):
    vm = Monitor(BOOT, PUPPET_FILE, layers=layers).begin()
    assert vm.grow(BASE_SIZE) == BASE_SIZE
    vm.set_word(VISIBLE, VISIBLE_WORD)
    vm.set_word(HIDDEN, HIDDEN_WORD)
    vm.fill(2 * MIB, MIB, 0x5A)
    vm.set_word(WINDOW_PT, VISIBLE | PAGE_ENTRY)
    vm.set_word(WINDOW_PD, WINDOW_PT | TABLE_ENTRY)
    vm.set_word(WINDOW_PDPT + 8, WINDOW_PD | TABLE_ENTRY)
    vm.set_word(MACHINE.BOOT_PML4, WINDOW_PDPT | TABLE_ENTRY)
    vm.write(BITMAP, sum(1 << table // PAGE for table in TABLES).to_bytes(BASE_SIZE // PAGE // 8, "little"))
    vm.set_word(MACHINE.SHARED_PAGE + PAGE_TABLE_BITMAP, BITMAP)
    assert vm.probe(WINDOW) == VISIBLE_WORD
    if prepare:
        prepare(vm)
    vm.save(path)
    assert vm.close() == 0
    return path
