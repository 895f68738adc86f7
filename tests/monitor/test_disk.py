"""The disk: its quota, what a snapshot keeps of it, and a host that has no room."""

import errno
import os
import random
import signal
import struct
from pathlib import Path

import pytest
from monitor import driver
from monitor.driver import BASE_SIZE, DELTA, MACHINE, MIB, PAGE, PUPPET, Fault

DISK = MACHINE.DISK
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do this")


def begin(vm):
    return vm.begin().map_directly(DISK)


def resume(start, path, error=0, **options):
    vm = start(DELTA, delta=path, **options)
    assert struct.unpack("<i", vm.expect(driver.RESTORED)) == (error,)
    return vm.begin()


def write_map(vm, pages):
    vm.write(DISK, sum(1 << page for page in {0, *pages}).to_bytes(PAGE, "little"))


def disk_file(vm):
    return Path(f"/proc/{vm.pid}/fd/7")


def test_the_disk_grows_to_its_quota_and_no_further(start):
    vm = begin(start(disk_mib=41))
    assert vm.word(MACHINE.SHARED_PAGE + driver.DISK_LIMIT) == 41 * MIB
    assert vm.extend(0) == 0
    assert 2 * MIB <= vm.extend(2 * MIB) < 41 * MIB
    vm.set_word(MACHINE.SHARED_PAGE + driver.DISK_LIMIT, 2**40)
    assert vm.extend(2**52) == vm.extend(2**52) == 41 * MIB
    assert vm.read(DISK + 40 * MIB, MIB) == bytes(MIB)
    vm.fill(DISK, 41 * MIB, 7)
    assert vm.read(DISK + 41 * MIB - 1, 1) == b"\7"
    assert vm.resident_kib() < 4096
    vm.order(PUPPET.STORE32, driver.direct(DISK + 41 * MIB), 1)
    assert "forbidden access" in vm.wait().detail


@pytest.mark.parametrize("disk_mib", [0, 64])
def test_what_was_not_granted_cannot_be_touched(start, disk_mib):
    vm = begin(start(disk_mib=disk_mib))
    vm.order(PUPPET.STORE32, driver.direct(DISK + vm.extend(2 * MIB)), 1)
    assert vm.wait().reason == "crashed"


def test_the_disk_is_not_memory_and_its_vm_is_never_reused(start):
    vm = begin(start(disk_mib=16))
    vm.fill(DISK, vm.extend(16 * MIB), 1)
    stopped = vm.finish()
    assert stopped.memory_bytes < MIB and not stopped.reusable
    assert vm.close() == 0


def test_the_device_cannot_reach_the_disk(start):
    vm = begin(start(disk_mib=2))
    vm.extend(2 * MIB)
    vm.order(PUPPET.RECEIVE, DISK)
    vm.call(MACHINE.CALL_FINISH)
    assert "outside RAM" in vm.wait().detail


def test_ram_that_was_not_granted_is_still_out_of_memory(start):
    vm = begin(start(disk_mib=2))
    vm.extend(2 * MIB)
    vm.order(PUPPET.STORE32, driver.direct(vm.grow(BASE_SIZE + 2 * MIB)), 1)
    assert vm.wait().reason == "out_of_memory"


def test_a_snapshot_keeps_just_the_pages_in_the_map(start, tmp_path):
    generator = random.Random(1)
    kept = {page: generator.randbytes(PAGE) for page in generator.sample(range(1, 4000), 300)}
    kept |= {4001: bytes(PAGE), 4002: b"last".ljust(PAGE)}
    vm = begin(start(disk_mib=100))
    vm.fill(DISK, vm.extend(60 * MIB), 0xEE)
    for page, content in kept.items():
        vm.write(DISK + page * PAGE, content)
    write_map(vm, kept)
    path = vm.save(tmp_path / "first")
    assert path.stat().st_size < 2 * MIB

    expected = b"".join(kept.get(page, bytes(PAGE)) for page in range(1, 4096))
    first, second = (resume(start, path, disk_mib=100) for _ in range(2))
    assert first.word(MACHINE.SHARED_PAGE + driver.DISK_BYTES) == 16 * MIB
    assert first.read(DISK + PAGE, len(expected)) == expected
    first.fill(DISK + PAGE, 15 * MIB, 1)
    assert first.extend(2**40) == 100 * MIB
    assert first.resident_kib() < 4096

    second.word(DISK)
    path.unlink()
    third = resume(start, second.save(tmp_path / "second"), disk_mib=100)
    assert third.read(DISK + PAGE, len(expected)) == expected


@pytest.mark.parametrize("value", [0, 0xFF])
def test_any_map_is_safe_to_save(start, tmp_path, value):
    vm = begin(start(disk_mib=4000))
    granted = vm.extend(2 * MIB)
    vm.fill(DISK, granted, value)
    path = vm.save(tmp_path / "delta")
    assert path.stat().st_size < granted + MIB
    assert resume(start, path, disk_mib=4000).word(MACHINE.SHARED_PAGE + driver.DISK_BYTES) == (
        granted if value else 0
    )


def test_a_full_host_grants_what_it_can_and_is_left_the_rest(start, small_folder):
    vm = begin(start(disk_mib=1000, disk_folder=small_folder))
    free = os.statvfs(small_folder).f_bfree
    assert vm.extend(500 * MIB) == 0
    assert os.statvfs(small_folder).f_bfree >= free - 16
    granted = 0
    while (more := vm.extend(granted + 2 * MIB)) > granted:
        granted = more
    assert granted > 16 * MIB and os.statvfs(small_folder).f_bavail * PAGE < 3 * MIB
    vm.fill(DISK, granted, 3)
    assert vm.read(DISK + granted - 1, 1) == b"\3"


def test_a_full_host_refuses_to_restore(start, small_folder, tmp_path):
    vm = begin(start(disk_mib=64))
    vm.extend(64 * MIB)
    write_map(vm, [64 * MIB // PAGE - 1])
    vm = resume(start, vm.save(tmp_path / "delta"), errno.ENOSPC, disk_mib=64, disk_folder=small_folder)
    assert vm.close() == 1


@needs_root
@pytest.mark.parametrize("action", ["touch", "save"])
def test_a_page_that_the_host_cannot_keep_is_not_blamed_on_the_guest(start, tmp_path, action):
    vm = begin(start(disk_mib=8))
    vm.grow(BASE_SIZE + 2 * MIB)
    vm.extend(8 * MIB)
    os.truncate(disk_file(vm), 0)
    with pytest.raises(Fault, match="the host's disk is full or failing"):
        vm.word(DISK) if action == "touch" else vm.save(tmp_path / "delta")


@pytest.mark.parametrize("attempt", ["reserve past the end", "reserve in another file"])
def test_the_jail_allows_no_other_reservation(start, attempt):
    vm = start(disk_mib=2, sabotage=attempt).begin()
    with pytest.raises(EOFError):
        vm.receive()
    assert vm.close() == -signal.SIGSYS


def test_a_monitor_that_was_taken_over_is_held_to_the_quota(start):
    with pytest.raises(Fault, match="survived: EFBIG"):
        start(disk_mib=2, sabotage="enlarge the disk").begin().receive()
