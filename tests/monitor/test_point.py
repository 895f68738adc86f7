"""A starting point is a state that a hostile guest chose. Even so, nothing passes between jobs."""

import time

import pytest
from monitor import driver
from monitor.driver import (
    BASE_SIZE,
    BITMAP,
    HIDDEN,
    HIDDEN_WORD,
    MACHINE,
    MIB,
    PAGE,
    PAGE_ENTRY,
    PUPPET,
    SCRATCH,
    TABLE_ENTRY,
    UNMAPPED,
    VISIBLE,
    VISIBLE_WORD,
    WINDOW,
    WINDOW_PT,
    direct,
)
from monitor.test_reset import find_survivors, only_on_pvm, probe_after_touching

GRANTED, LATER = BASE_SIZE, BASE_SIZE + 2 * MIB  # RAM that the guest gets before the point, and after it


def at_point(vm):
    """The guest grows, and denies having any page tables."""
    vm.begin().grow(LATER)
    vm.set_word(GRANTED + PAGE, 7)
    vm.set_word(SCRATCH + 4 * PAGE, 8)
    vm.fill(BITMAP, BASE_SIZE // PAGE // 8, 0)
    vm.word(SCRATCH)
    vm.take_point()
    return vm


@pytest.mark.parametrize("first_seed", [0, 100])
def test_the_next_job_sees_exactly_the_point(vm, first_seed):
    assert find_survivors(at_point(vm), range(first_seed, first_seed + 25)) == []
    assert (vm.begin().word(GRANTED + PAGE), vm.word(SCRATCH + 4 * PAGE)) == (7, 8)


def test_a_page_is_restored_however_long_it_was_left_alone(vm):
    at_point(vm)
    for gap in (0, 1, 30, 31, 32, 33, 70):
        vm.begin().set_word(GRANTED + PAGE, 1000 + gap)
        vm.finish()
        for _ in range(gap + 1):
            assert vm.begin().word(GRANTED + PAGE) == 7
            vm.finish()


def test_more_scattered_pages_than_the_stub_takes_at_once_are_restored(vm):
    pristine = at_point(vm).begin().hash(4 * MIB, 12 * MIB)
    for page in range(4 * MIB, 16 * MIB, 2 * PAGE):
        vm.set_word(page, 1)
    vm.grow(LATER + 40 * MIB)
    vm.fill(LATER, 40 * MIB, 0xEE)
    assert vm.finish().reusable
    assert vm.begin().hash(4 * MIB, 12 * MIB) == pristine
    vm.grow(LATER + 40 * MIB)
    assert {vm.word(address) for address in range(LATER + PAGE - 8, LATER + 40 * MIB, 61 * PAGE)} == {0}


def is_mapping_left_by_a_table_in(vm, page):
    """Both jobs make a table of the page. The first fills its first entry, and the second looks for that."""
    for slot in (0, 1):
        vm.begin().grow(LATER + 2 * MIB)
        vm.order(PUPPET.STORE32, direct(page + 8 * slot), WINDOW_PT | TABLE_ENTRY)
        vm.set_word(driver.WINDOW_PDPT + 16, page | TABLE_ENTRY)
        assert vm.probe((2 << 30) + slot * 2 * MIB) == VISIBLE_WORD
        is_mapped = vm.probe(2 << 30) != UNMAPPED
        assert vm.finish().reusable
    return is_mapped


PLACES = pytest.mark.parametrize("page", [SCRATCH + PAGE, GRANTED, LATER], ids=["base", "granted", "growth"])


@PLACES
def test_a_table_that_nobody_was_told_of_leaves_no_mapping(vm, page):
    at_point(vm)
    assert not any(is_mapping_left_by_a_table_in(vm, page) for _ in range(3))


@only_on_pvm
@PLACES
def test_a_reset_to_a_template_would_leave_that_mapping(vm, page):
    assert is_mapping_left_by_a_table_in(vm, page)


@only_on_pvm
def test_leaving_out_the_stub_is_noticed(start):
    vm = at_point(start(sabotage="stub_refresh_tables"))
    assert is_mapping_left_by_a_table_in(vm, GRANTED)


def test_a_table_that_was_changed_and_changed_back_leaves_no_mapping(vm):
    at_point(vm).begin().set_word(WINDOW_PT + 8, HIDDEN | PAGE_ENTRY)
    assert vm.probe(WINDOW + PAGE) == HIDDEN_WORD
    vm.set_word(WINDOW_PT + 8, 0)
    vm.finish()
    assert probe_after_touching(vm.begin(), WINDOW + PAGE) == UNMAPPED


def test_a_stale_mapping_from_before_the_point_is_gone(vm):
    """Otherwise a job could spoil it as a cue to the next. The device writes an entry that is not present."""
    vm.begin().set_word(SCRATCH + PAGE, WINDOW_PT | TABLE_ENTRY)
    vm.set_word(driver.WINDOW_PDPT + 16, SCRATCH + PAGE | TABLE_ENTRY)
    assert vm.probe(2 << 30) == VISIBLE_WORD
    vm.order(PUPPET.RECEIVE, SCRATCH + PAGE)
    vm.word(SCRATCH)
    assert vm.word(SCRATCH + PAGE) == 2
    vm.take_point()
    assert vm.begin().probe(2 << 30) == UNMAPPED


def test_growth_after_the_point_is_taken_back(vm):
    at_point(vm).begin().grow(LATER + 2 * MIB)
    vm.set_word(LATER, 1)
    vm.finish()
    vm.begin().order(PUPPET.READ, direct(LATER), 8)
    assert (vm.wait().reason, vm.output) == ("out_of_memory", b"")


def test_a_piece_of_the_image_that_one_job_reached_is_absent_for_the_next(start, tmp_path):
    layer = tmp_path / "layer"
    with open(layer, "wb") as file:
        file.truncate(256 * MIB)
    template = driver.make_template(
        tmp_path / "template", [layer], lambda vm: vm.map_directly(MACHINE.LAYERS)
    )
    vm, address = at_point(start(base=template, layers=[layer])), MACHINE.LAYERS + 9 * MACHINE.PIECE_SIZE
    for _ in range(2):
        vm.begin().call(MACHINE.CALL_REACH, 9)
        assert vm.word(address) == 0
        vm.finish()
    vm.begin().order(PUPPET.READ, direct(address), 8)
    assert (vm.wait().reusable, vm.output) == (False, b"")


def test_each_job_is_charged_for_reaching_the_point(vm):
    vm.begin(memory=8 * MIB).grow(LATER)
    vm.call(MACHINE.CALL_IDLE, 50_000)
    vm.flush()
    time.sleep(0.1)
    point = vm.take_point()
    assert point.memory_bytes >= 2 * MIB
    for _ in range(2):
        assert vm.begin(memory=8 * MIB).grow(2**40) == BASE_SIZE + 8 * MIB
        job = vm.finish()
        assert job.cpu_s > point.cpu_s
        assert job.wall_s > point.wall_s
        assert job.memory_bytes == point.memory_bytes + 6 * MIB
    for limit in ({"cpu_s": point.cpu_s}, {"wall_s": point.wall_s}):
        vm.begin(**limit).call(MACHINE.CALL_FINISH)
        stopped = vm.wait()
        assert stopped.reason == "timed_out"
        if not stopped.reusable:  # before Linux 6.0
            break


@pytest.mark.parametrize("why", ["too early", "too large", "taken already", "not reusable"])
def test_the_job_goes_on_if_no_point_is_taken(start, why):
    vm = start(reusable=why != "not reusable")
    if why == "taken already":
        at_point(vm)
    vm.begin(memory=256 * MIB).grow(BASE_SIZE + (130 if why == "too large" else 2) * MIB)
    vm.offer_point(cpu_s=1000 if why == "too early" else 0)
    vm.expect(driver.DECLINED)
    vm.call(MACHINE.CALL_PARK)
    assert vm.word(VISIBLE) == VISIBLE_WORD
    vm.finish()
