"""Guests that break the rules. Each ends its own VM with a named reason, and the monitor exits in order."""

import random
import struct

import pytest
from monitor import driver
from monitor.driver import BASE_SIZE, MACHINE, PUPPET, SCRATCH, direct

NEXT, WRITE, INDIRECT = 1, 2, 4
REQUEST, RESET, SHUTDOWN, DATA, CREDIT_UPDATE = 1, 3, 4, 5, 6
QUEUE_NUM, QUEUE_DESC_LOW, STATUS = 0x38, 0x80, 0x70


def assert_crashes(vm, words):
    vm.call(MACHINE.CALL_FINISH)
    stopped = vm.wait()
    assert (stopped.reason, stopped.reusable) == ("crashed", False), stopped
    assert words in stopped.detail
    assert vm.close() == 0


def publish(vm, address=SCRATCH, size=44, flags=0, following=0, head=1, count=1):
    vm.write(PUPPET.TRANSMIT_QUEUE + 16, struct.pack("<QIHH", address, size, flags, following))
    vm.order(PUPPET.PUBLISH, head, count)


def packet(op, size=0, cid=MACHINE.GUEST_CID, port=MACHINE.CONTROL_PORT, forwarded=0):
    return struct.pack("<QQIIIHHIII", cid, 2, PUPPET.PORT, port, size, 1, op, 0, 1 << 30, forwarded)


@pytest.mark.parametrize(
    "descriptor, words",
    [
        ({"flags": NEXT, "following": 1}, "loops"),
        ({"flags": NEXT, "following": PUPPET.QUEUE_SIZE}, "out of range"),
        ({"head": 0xFFFF}, "out of range"),
        ({"count": PUPPET.QUEUE_SIZE + 1}, "more buffers"),
        ({"address": BASE_SIZE - 43}, "outside RAM"),
        ({"address": 2**64 - 8}, "outside RAM"),
        ({"address": MACHINE.RESERVED}, "outside RAM"),
        ({"size": 2**32 - 1}, "outside RAM"),
        ({"size": 43}, "shorter"),
        ({"flags": WRITE}, "wrong way"),
        ({"flags": INDIRECT}, "indirect"),
    ],
    ids=str,
)
def test_bad_descriptors(vm, descriptor, words):
    publish(vm.begin(), **descriptor)
    assert_crashes(vm, words)


@pytest.mark.parametrize(
    "header, words",
    [
        ({"op": DATA, "size": 2**32 - 1}, "longer than its buffers"),
        ({"op": DATA, "size": 256 * 1024 + 1}, "more than its vsock credit"),
        ({"op": CREDIT_UPDATE, "forwarded": 1 << 30}, "never sent"),
        ({"op": DATA, "cid": 2}, "forged"),
        ({"op": REQUEST}, "makes no sense"),
        ({"op": 99}, "makes no sense"),
        ({"op": SHUTDOWN}, "closed"),
        ({"op": RESET}, "closed"),
    ],
    ids=str,
)
def test_bad_packets(vm, header, words):
    vm.begin().write(SCRATCH, packet(**header))
    publish(vm, size=1 << 20)
    assert_crashes(vm, words)


def test_a_connection_to_another_port_is_reset(vm):
    vm.begin().write(SCRATCH, packet(REQUEST, port=22))
    publish(vm)
    vm.word(SCRATCH)
    assert vm.word(PUPPET.RESETS) == 1


def test_a_receive_buffer_outside_ram(vm):
    vm.begin().order(PUPPET.RECEIVE, BASE_SIZE - 1)
    assert_crashes(vm, "outside RAM")


@pytest.mark.parametrize(
    "order, words",
    [
        ((PUPPET.STORE32, direct(MACHINE.VSOCK + QUEUE_NUM), 256), "in use"),
        ((PUPPET.STORE32, direct(MACHINE.VSOCK + QUEUE_DESC_LOW), 0), "in use"),
        ((PUPPET.STORE32, direct(MACHINE.VSOCK + STATUS), 0), "closed"),
        ((PUPPET.STORE32, direct(MACHINE.VSOCK), 0), "cannot be written"),
        ((PUPPET.LOAD32, direct(MACHINE.VSOCK + 1)), "cannot be read"),
        ((PUPPET.PROBE, direct(MACHINE.VSOCK)), "forbidden access to address"),
        ((PUPPET.LOAD32, direct(MACHINE.VSOCK + 0x1000)), "forbidden access to address"),
        ((PUPPET.OUT, 0x80), "port 0x80"),
        ((PUPPET.IN, MACHINE.CALL_FINISH), "port 0xb0"),
        ((PUPPET.RING0, PUPPET.WRMSR, 0xC0000082, 0x1000), "MSR 0xc0000082"),
        ((PUPPET.RING0, PUPPET.WRMSR, 0x4B564D01, SCRATCH | 1), "MSR 0x4b564d01"),
        ((PUPPET.RING0, PUPPET.RDMSR, 0x10), "MSR 0x10"),
        ((PUPPET.RING0, PUPPET.HALT), "halted"),
        ((PUPPET.RING0, PUPPET.TRIPLE_FAULT), "triple fault"),
        ((PUPPET.RING0, PUPPET.LOAD_CR3, SCRATCH), "triple fault"),
    ],
    ids=str,
)
def test_forbidden_accesses_keep_the_output_so_far(vm, order, words):
    vm.begin().order(PUPPET.FLOOD, 3)
    vm.order(*order)
    assert_crashes(vm, words)
    assert vm.output == b"\0\1\2"


def test_no_msr_can_be_written(start):
    generator = random.Random(2)
    for first in (0, 0x200, 0x800, 0x40000000, 0x4B564D00, 0x4B564DF0, 0xC0000080, 0xC0000100, 0xC0010000):
        msr = first + generator.randrange(8)
        vm = start().begin()
        vm.order(PUPPET.RING0, PUPPET.WRMSR, msr, 0)
        assert_crashes(vm, f"MSR {msr:#x}")


def test_a_panic_gives_one_printable_line(vm):
    vm.begin().write(MACHINE.SHARED_PAGE + driver.PANIC_TEXT, b"a\n\x1b\xff" + b"b" * 1000)
    vm.call(MACHINE.CALL_PANIC)
    assert vm.wait().detail == "guest kernel panic: a   " + "b" * 252


def test_a_flood_of_exits_times_out(vm):
    resident_kib = vm.warm_up()
    vm.begin(cpu_s=0.2).order(PUPPET.EXITS)
    assert vm.wait().reason == "timed_out"
    assert vm.resident_kib() < resident_kib + 1024


@pytest.mark.parametrize("seed", range(12))
def test_random_accesses_never_break_the_monitor(vm, seed):
    generator = random.Random(seed)
    vm.begin(wall_s=0.3)
    for _ in range(50):
        value = generator.choice([0, 1, 8, generator.getrandbits(32)])
        register = direct(MACHINE.VSOCK + generator.choice([0x14, 0x24, 0x30, 0x44, 0x50, 0x64, 0x70, 0x90]))
        orders = [
            (PUPPET.STORE32, register, value),
            (
                PUPPET.STORE32,
                direct(generator.randrange(0x4000, 0x9000, 0x1000) + generator.randrange(160)),
                value,
            ),
            (PUPPET.OUT, generator.randrange(0xA0, 0xB0, 4), value),
        ]
        vm.order(*generator.choices(orders, [1, 4, 4])[0])
    assert vm.wait().reason in ("crashed", "timed_out", "out_of_memory")
    assert vm.close() == 0
