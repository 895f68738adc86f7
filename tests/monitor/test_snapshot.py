"""Templates and deltas: what they keep, and what is refused."""

import os
import random
import struct

import pytest
from monitor import driver
from monitor.driver import (
    BASE_SIZE,
    BOOT,
    DELTA,
    MACHINE,
    MIB,
    PAGE,
    PUPPET,
    SCRATCH,
    VISIBLE,
    Fault,
    patched,
)

# Offsets in struct snapshot.
VERSION, RUN_COUNT, SIZE, BASE, RAM, FIRST_QUEUE, CPU_FEATURES = 8, 20, 24, 40, 48, 192, -5160
HEADER_SIZE = 10728
PIECES, DISK = 1, 2  # the tags of sections


@pytest.fixture
def delta(vm, tmp_path):
    vm.begin().set_word(SCRATCH, 1)
    return vm.save(tmp_path / "delta")


def test_vms_of_one_template_do_not_see_each_other(start, template):
    before = template.read_bytes()
    first, second = start().begin(), start().begin()
    first.set_word(VISIBLE, 5)
    assert (first.word(VISIBLE), second.word(VISIBLE)) == (5, driver.VISIBLE_WORD)
    assert template.read_bytes() == before


def test_a_delta_keeps_memory_registers_and_mappings_and_the_job_goes_on(start, tmp_path):
    def look(vm):
        return vm.registers(), vm.probe(driver.WINDOW + PAGE), vm.hash(PUPPET.FREE, 24 * MIB - PUPPET.FREE)

    vm = start().begin()
    vm.grow(24 * MIB)
    vm.fill(20 * MIB, 3 * PAGE, 9)
    vm.fill(2 * MIB, 2 * PAGE, 0)  # zeros over pages that the template has filled
    vm.set_word(driver.WINDOW_PT + 8, 20 * MIB | driver.PAGE_ENTRY)
    vm.scramble(77)
    vm.order(PUPPET.RECEIVE, 3 * MIB)
    seen = look(vm)
    path = vm.save(tmp_path / "delta")
    assert look(vm) == seen
    assert path.stat().st_blocks * 512 < MIB

    registers, *rest = look(start(DELTA, delta=path).begin(memory=0))
    assert rest == list(seen[1:])
    assert registers[:0x88] + registers[0x90:] == seen[0][:0x88] + seen[0][0x90:]  # PVM keeps no selectors


def test_a_delta_of_a_delta_stands_alone(start, delta, tmp_path):
    vm = start(DELTA, delta=delta).begin()
    vm.set_word(5 * MIB, 2)
    delta.unlink()
    vm = start(DELTA, delta=vm.save(tmp_path / "second")).begin()
    assert (vm.word(SCRATCH), vm.word(5 * MIB)) == (1, 2)
    assert vm.grow(BASE_SIZE + 2 * MIB) == BASE_SIZE + 2 * MIB
    assert not vm.finish().reusable


def test_more_scattered_pages_than_a_delta_has_runs(start, tmp_path):
    vm = start().begin()
    for page in range(2 * MIB, BASE_SIZE, 2 * PAGE):
        vm.set_word(page, page)
    expected = vm.hash(2 * MIB, BASE_SIZE - 2 * MIB)
    vm = start(DELTA, delta=vm.save(tmp_path / "delta")).begin()
    assert vm.hash(2 * MIB, BASE_SIZE - 2 * MIB) == expected


@pytest.mark.parametrize("base_runs", [0, 1000])
def test_empty_growth_is_left_out_while_there_are_runs_to_spare(start, tmp_path, base_runs):
    vm, end = start().begin(memory=120 * MIB), BASE_SIZE + 120 * MIB
    assert vm.grow(end) == end
    for page in range(2 * MIB, BASE_SIZE, 2 * PAGE)[:base_runs]:
        vm.set_word(page, page)
    places = range(BASE_SIZE + 4 * MIB - 8, end, 4 * MIB)
    for place in places:
        vm.set_word(place, place)
    path = vm.save(tmp_path / "delta")
    assert base_runs or path.stat().st_size < 64 * MIB
    vm = start(DELTA, delta=path).begin()
    assert [(vm.word(place), vm.word(place - 2 * MIB)) for place in places] == [(each, 0) for each in places]


@pytest.mark.parametrize(
    "offset, data, words",
    [
        (0, b"?", "not a snapshot"),
        (VERSION, b"\x63", "another version"),
        (SIZE, struct.pack("<Q", 2**63), "cut short"),
        (BASE, struct.pack("<Q", 2**64 - 2 * MIB), "do not add up"),
        (RAM, struct.pack("<Q", 2**40), "do not add up"),
        (RUN_COUNT, b"\xff" * 4, "do not add up"),
        (HEADER_SIZE, struct.pack("<II", 2**32 - 1, 1), "do not add up"),
        (FIRST_QUEUE, struct.pack("<Q", BASE_SIZE), "device state"),
        (HEADER_SIZE + CPU_FEATURES, b"\xff" * 4, "features that this one lacks"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_delta_is_refused(start, delta, tmp_path, offset, data, words):
    with pytest.raises(Fault, match=words):
        start(DELTA, delta=patched(delta, tmp_path / "damaged", offset, data)).begin().word(SCRATCH)


def test_a_delta_of_version_1_opens(start, delta, tmp_path):
    assert start(DELTA, delta=patched(delta, tmp_path / "first", VERSION, b"\1")).begin().word(SCRATCH) == 1


@pytest.mark.parametrize(
    "sections, words",
    [
        ([(99, PAGE)], "another version"),
        ([(PIECES, 0)], "do not add up"),
        ([(PIECES, 2 * PAGE)], "do not add up"),
        ([(PIECES, PAGE), (PIECES, PAGE)], "do not add up"),
        ([(DISK, PAGE, 2**61)], "do not add up"),
        ([(DISK, PAGE, 1, 1)], "do not add up"),
        ([(DISK, 2 * PAGE, 1, 1), ()], "larger than its disk"),
    ],
    ids=str,
)
def test_a_bad_section_is_refused(start, delta, sections, words):
    with delta.open("ab") as file:
        for fields in sections:
            file.write(struct.pack(f"<{len(fields)}Q", *fields).ljust(PAGE, b"\0"))
    patched(delta, delta, SIZE, struct.pack("<Q", delta.stat().st_size))
    with pytest.raises(Fault, match=words):
        start(DELTA, delta=delta).begin().word(SCRATCH)


def test_flipped_bits_in_a_header_never_kill_the_monitor(start, delta, tmp_path):
    generator = random.Random(3)
    content = delta.read_bytes()
    for _ in range(40):
        offset = generator.randrange(1600)
        flipped = bytes([content[offset] ^ 1 << generator.randrange(8)])
        vm = start(DELTA, delta=patched(delta, tmp_path / "flipped", offset, flipped)).begin(wall_s=0.2)
        with pytest.raises((Fault, driver.Stopped)):
            vm.call(MACHINE.CALL_FINISH)
            vm.expect(driver.STOPPED)
        assert vm.close() in (0, 1)


def test_files_that_do_not_belong_together_are_refused(start, template, delta, tmp_path):
    other = driver.make_template(tmp_path / "other")
    for options, words in [
        ({"mode": DELTA, "base": other, "delta": delta}, "another template"),
        ({"mode": DELTA, "delta": template}, "wrong kind"),
        ({"layers": [other]}, "another image"),
        ({"mode": BOOT}, "not a Mayfly kernel"),
    ]:
        with pytest.raises(Fault, match=words):
            start(**options).begin().word(SCRATCH)


def test_a_template_cut_short_is_the_hosts_fault_before_or_during_use(start, template, tmp_path):
    copy = patched(template, tmp_path / "copy", 0, b"")
    vm = start(base=copy).begin()
    vm.word(SCRATCH)
    os.truncate(copy, 8 * MIB)
    with pytest.raises(Fault, match="cut short"):
        vm.word(12 * MIB)
    with pytest.raises(Fault, match="cut short"):
        start(base=copy).begin().word(SCRATCH)


def test_a_template_with_a_bad_bitmap_is_the_guests_crash(start, tmp_path):
    vm = start(BOOT, driver.PUPPET_FILE).begin()
    vm.set_word(MACHINE.SHARED_PAGE + driver.PAGE_TABLE_BITMAP, MACHINE.BOOT_RAM - 8)
    with pytest.raises(driver.Stopped, match="bitmap"):
        vm.save(tmp_path / "template")
