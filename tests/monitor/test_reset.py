"""Nothing survives a reset. The monitor that can be sabotaged shows that these checks would notice."""

import random
from pathlib import Path

import pytest
from monitor import driver
from monitor.driver import (
    BASE_SIZE,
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
    WINDOW_PD,
    WINDOW_PDPT,
    WINDOW_PT,
    direct,
)

ON_PVM = Path("/sys/module/kvm_pvm").exists()
SLOTS = 8  # the entries of each table that vandals use
PLAYGROUND = 4 * MIB  # they write the base from SCRATCH up to here
GROWTH = 4 * MIB
DEVICE_FEATURES, DEVICE_FEATURES_SELECT = (direct(MACHINE.VSOCK + offset) for offset in (0x10, 0x14))


def probe_after_touching(vm, address):
    """A stale shadow table is linked in again only by a fault on a valid address under it."""
    vm.probe(WINDOW)
    return vm.probe(address)


def survey(vm):
    """All that a job can see, apart from the puppet's own variables and the shared page's clocks."""
    vm.begin(cpu_s=20, wall_s=20)
    seen = {"registers": vm.registers(), "device": vm.ask(PUPPET.LOAD32, DEVICE_FEATURES)}
    seen["mappings"] = [
        probe_after_touching(vm, WINDOW + slot * span)
        for span in (PAGE, 2 * MIB, 1 << 30)
        for slot in range(SLOTS)
    ]
    seen["boot tables"] = vm.hash(0, MACHINE.SHARED_PAGE)
    seen["shared page"] = [
        vm.hash(MACHINE.SHARED_PAGE + start, end - start)
        for start, end in ((88, driver.ABSENT), (driver.ABSENT + 8, PAGE))
    ]
    seen["base"] = vm.hash(PUPPET.FREE, PLAYGROUND - PUPPET.FREE)
    seen["granted"] = vm.word(MACHINE.SHARED_PAGE + driver.RAM_BYTES)
    vm.grow(BASE_SIZE + GROWTH)
    seen["growth"] = vm.hash(BASE_SIZE, GROWTH)
    vm.finish()
    return seen


class Vandal:
    """Each method is one way to try to leave something behind."""

    def __init__(self, vm, seed):
        self.vm, self.random = vm, random.Random(seed)

    def free_page(self):
        return self.random.randrange(SCRATCH + 8 * PAGE, PLAYGROUND, PAGE)

    def slot(self):
        return self.random.randrange(2, SLOTS)

    def poke(self):
        page = self.random.choice([0, self.free_page(), SCRATCH, MACHINE.SHARED_PAGE])
        self.vm.fill(page + self.random.randrange(1024, PAGE), 1, self.random.randrange(1, 256))

    def poke_through_the_device(self):
        self.vm.word(SCRATCH)
        self.vm.order(PUPPET.RECEIVE, self.free_page() - 20)
        self.vm.word(SCRATCH)

    def fill_growth(self):
        self.vm.grow(BASE_SIZE + GROWTH)
        self.vm.fill(BASE_SIZE + self.random.randrange(GROWTH - PAGE), PAGE, 0xEE)

    def map_a_page(self):
        slot = self.random.randrange(SLOTS)
        self.vm.set_word(WINDOW_PT + 8 * slot, HIDDEN | PAGE_ENTRY)
        self.vm.load_cr3()
        self.vm.probe(WINDOW + slot * PAGE)

    def link_a_table(self):
        slot = self.slot()
        self.vm.set_word(SCRATCH + PAGE, HIDDEN | PAGE_ENTRY)
        self.vm.set_word(WINDOW_PD + 8 * slot, SCRATCH + PAGE | TABLE_ENTRY)
        self.vm.probe(WINDOW + slot * 2 * MIB)

    def link_a_directory(self):
        slot = self.slot()
        self.vm.set_word(WINDOW_PDPT + 8 * slot, WINDOW_PD | TABLE_ENTRY)
        self.vm.probe(slot << 30)

    def scramble(self):
        self.vm.scramble(self.random.randrange(1, 1 << 31))

    def change_the_device(self):
        self.vm.order(PUPPET.STORE32, DEVICE_FEATURES_SELECT, 1)

    def run(self):
        deeds = [self.poke, self.poke_through_the_device, self.fill_growth, self.map_a_page]
        deeds += [self.link_a_table, self.link_a_directory, self.scramble, self.change_the_device]
        self.vm.begin(cpu_s=20, wall_s=20)
        for deed in self.random.sample(deeds, self.random.randrange(1, len(deeds) + 1)):
            deed()
        endings = [None, (PUPPET.SPIN, UNMAPPED), (PUPPET.EXITS,)]
        if driver.CAN_STOP_A_HANG:
            endings.append((PUPPET.RING0, PUPPET.HANG))
        ending = self.random.choice(endings)
        if ending is None:
            return self.vm.finish()
        self.vm.call(MACHINE.CALL_TIMER, self.random.randrange(2000))
        self.vm.order(PUPPET.FLOOD, 1)
        self.vm.order(*ending)
        self.vm.take(1)
        self.vm.send(driver.END)
        return self.vm.wait()


def find_survivors(vm, seeds):
    """The names of what first differs from the template after a vandal's job."""
    pristine = survey(vm)
    for seed in seeds:
        assert Vandal(vm, seed).run().reusable
        seen = survey(vm)
        if seen != pristine:
            return [name for name in seen if seen[name] != pristine[name]]
    return []


@pytest.mark.parametrize("first_seed", [0, 100, 200])
def test_the_next_job_sees_exactly_the_template(vm, first_seed):
    assert find_survivors(vm, range(first_seed, first_seed + 25)) == []


only_on_pvm = pytest.mark.skipif(not ON_PVM, reason="only PVM needs this step")


@pytest.mark.parametrize(
    "step, survivor",
    [
        ("memory_shrink", "granted"),
        ("device_writes", "base"),
        ("vcpu_load_vectors", "registers"),
        ("vcpu_load_msrs", "registers"),
        ("vcpu_load_debug", "registers"),
        pytest.param("vcpu_clear_selectors", "registers", marks=only_on_pvm),
        pytest.param("stub_refresh_tables", "mappings", marks=only_on_pvm),
    ],
)
def test_leaving_out_a_step_is_noticed(start, step, survivor):
    assert survivor in find_survivors(start(sabotage=step), range(25))


@pytest.mark.parametrize("step", ["hot_set_restore", "vm_load_device", "vcpu_load_core"])
def test_leaving_out_a_vital_step_derails_the_next_job(start, step):
    vm = start(sabotage=step)
    survey(vm)
    with pytest.raises((driver.Stopped, driver.Fault, AssertionError)):
        assert find_survivors(vm, range(5)) == []


def test_a_table_that_was_changed_and_changed_back_leaves_no_mapping(vm):
    vm.begin().set_word(WINDOW_PT + 8, HIDDEN | PAGE_ENTRY)
    assert vm.probe(WINDOW + PAGE) == HIDDEN_WORD
    vm.set_word(WINDOW_PT + 8, 0)
    vm.finish()
    assert probe_after_touching(vm.begin(), WINDOW + PAGE) == UNMAPPED


def test_a_table_written_by_the_device_alone_leaves_no_mapping(vm):
    """The device writes a header there, whose first word, the source CID, is 2: not present."""
    vm.begin().word(SCRATCH)
    vm.order(PUPPET.RECEIVE, WINDOW_PT)
    vm.word(SCRATCH)
    vm.load_cr3()
    assert vm.word(WINDOW_PT) == 2
    vm.finish()
    vm.begin()
    assert (vm.word(WINDOW_PT), vm.word(WINDOW_PT + 8)) == (VISIBLE | PAGE_ENTRY, 0)
    assert vm.probe(WINDOW) == VISIBLE_WORD


@pytest.mark.parametrize("page", [SCRATCH, BASE_SIZE], ids=["base", "growth"])
@pytest.mark.parametrize("rounds", [1, 3], ids=["cold", "hot"])
def test_a_table_built_in_a_free_page_leaves_nothing_for_the_job_that_reuses_it(vm, page, rounds):
    def build_table(entries):
        vm.begin().grow(BASE_SIZE + 2 * MIB)
        vm.write(page, b"".join(entry.to_bytes(8, "little") for entry in entries).ljust(PAGE, b"\0"))
        vm.set_word(WINDOW_PD + 8, page | TABLE_ENTRY)
        seen = [vm.probe(WINDOW + 2 * MIB + slot * PAGE) for slot in range(3)]
        vm.finish()
        return seen

    for _ in range(rounds):
        assert build_table([HIDDEN | PAGE_ENTRY] * 3) == [HIDDEN_WORD] * 3
    assert build_table([VISIBLE | PAGE_ENTRY]) == [VISIBLE_WORD, UNMAPPED, UNMAPPED]


def test_a_job_that_ends_on_its_own_root_table_leaves_no_mapping(vm):
    root, directories = SCRATCH, SCRATCH + PAGE
    vm.begin().write(root, vm.read(MACHINE.BOOT_PML4, PAGE))
    vm.set_word(root, directories | TABLE_ENTRY)
    vm.set_word(directories + 16, WINDOW_PD | TABLE_ENTRY)
    vm.load_cr3(root)
    assert vm.probe(2 << 30) == VISIBLE_WORD
    vm.finish()
    assert probe_after_touching(vm.begin(), 2 << 30) == UNMAPPED


def test_a_guest_that_writes_to_the_monitors_own_memory_has_no_successor(vm):
    for writes in (False, False, True):
        vm.begin().set_word(WINDOW_PT + 8, MACHINE.RESERVED | PAGE_ENTRY)
        if writes:
            vm.order(PUPPET.STORE32, WINDOW + PAGE + 64, 0)
        assert vm.finish().reusable != writes


def test_growth_is_taken_back(vm):
    vm.begin().grow(BASE_SIZE + GROWTH)
    vm.set_word(BASE_SIZE, 1)
    vm.finish()
    vm.begin().order(PUPPET.READ, direct(BASE_SIZE), 8)
    assert (vm.wait().reason, vm.output) == ("out_of_memory", b"")


def test_a_greedy_job_is_undone_and_its_pages_are_soon_dropped(vm):
    resident_kib = vm.warm_up()
    pristine = vm.begin().hash(2 * MIB, BASE_SIZE - 2 * MIB)
    modest = vm.finish().memory_bytes
    vm.begin().fill(2 * MIB, BASE_SIZE - 2 * MIB, 0xEE)
    assert vm.finish().memory_bytes >= BASE_SIZE - 2 * MIB
    for _ in range(8):
        assert vm.begin().hash(2 * MIB, BASE_SIZE - 2 * MIB) == pristine
        assert vm.finish().memory_bytes <= modest + 4 * PAGE
    assert vm.resident_kib() < resident_kib + 1024


def test_a_page_is_restored_whatever_its_lease(vm):
    for gap in range(30):
        vm.begin().set_word(VISIBLE, gap)
        vm.finish()
        for _ in range(gap):
            assert vm.begin().word(VISIBLE) == VISIBLE_WORD
            vm.finish()
