"""An image's own code runs before its template is taken, so the guest chooses all that a template holds."""

import random
import struct

import pytest
from monitor import driver
from monitor.driver import BASE_SIZE, BITMAP, MACHINE, MIB, PAGE, PUPPET, SCRATCH, WINDOW, WINDOW_PT

BITMAP_SIZE = BASE_SIZE // PAGE // 8
BITMAPS = {"empty": bytes(BITMAP_SIZE), "full": b"\xff" * BITMAP_SIZE}
BITMAPS["random"] = random.Random(1).randbytes(BITMAP_SIZE)

# Offsets in struct snapshot.
CODE_IS_64_BIT, TSS_LIMIT, EXCEPTION, INTERRUPT, DR0, DR7 = 915, 1048, 1208, 1216, 1272, 1312
AWAITS_HOST = 616  # in struct machine_page; the driver does not answer WAITING
STUB_CODE = MACHINE.BASE_MAX + 5 * PAGE + 4 * 512 + MACHINE.TSS_SIZE


def template_with(path, bitmap):
    return driver.make_template(path, prepare=lambda vm: vm.write(BITMAP, bitmap))


@pytest.mark.parametrize("kind", BITMAPS)
def test_memory_is_restored_whatever_the_bitmap_of_tables(start, tmp_path, kind):
    vm = start(base=template_with(tmp_path / "template", BITMAPS[kind]))
    pristine = vm.begin().hash(PUPPET.FREE, 3 * MIB)
    vm.finish()
    for secret in range(1, 6):
        vm.begin().grow(BASE_SIZE + 2 * MIB)
        for slot, page in enumerate((SCRATCH, 2 * MIB, BASE_SIZE), 1):
            vm.set_word(WINDOW_PT + 8 * slot, page | driver.PAGE_ENTRY)
            vm.order(PUPPET.STORE32, WINDOW + slot * PAGE, secret)
            assert vm.word(page) & 0xFF == secret
        assert vm.finish().reusable

        # A mapping that the bitmap hid from the reset may still be there, but what it showed is not.
        vm.begin().grow(BASE_SIZE + 2 * MIB)
        assert vm.hash(PUPPET.FREE, 3 * MIB) == pristine
        assert vm.probe(WINDOW) == driver.VISIBLE_WORD
        seen = {vm.probe(WINDOW + slot * PAGE) for slot in (1, 2, 3)}
        assert seen <= {driver.UNMAPPED, 0, 0x5A5A5A5A5A5A5A5A}
        vm.finish()


def test_a_vm_with_too_many_written_tables_is_not_reused(start, tmp_path):
    vm = start(base=template_with(tmp_path / "template", BITMAPS["full"]))
    vm.begin().fill(4 * MIB, 4 * MIB, 1)
    assert not vm.finish().reusable
    assert vm.close() == 0


@pytest.mark.parametrize(
    "edits",
    [
        {CODE_IS_64_BIT: b"\0"},
        {TSS_LIMIT: bytes(4)},
        {DR0: struct.pack("<Q", STUB_CODE), DR7: struct.pack("<Q", 0x401)},
        {EXCEPTION: bytes([1, 6])},
        {INTERRUPT: bytes([1, MACHINE.INTERRUPT_VECTOR])},
    ],
    ids=["16-bit code", "no ports", "a breakpoint", "an exception", "an interrupt"],
)
def test_the_templates_registers_cannot_divert_the_monitors_own_code(start, tmp_path, edits):
    """With every page called a table, each reset runs the stub. The jobs end before the guest runs."""
    path = template_with(tmp_path / "template", BITMAPS["full"])
    for offset, data in edits.items():
        driver.patched(path, path, offset, data)
    vm = start(base=path)
    for _ in range(3):
        vm.begin().send(driver.END)
        stopped = vm.wait()
        assert stopped.reason == "ended"
        if not stopped.reusable:
            pytest.skip("before Linux 6.0, a VM is reused only if its guest has made a call")
    assert vm.close() == 0


def test_a_forged_machine_page_gives_a_job_no_more(start, tmp_path):
    def forge(vm):
        vm.fill(MACHINE.SHARED_PAGE, driver.WANTS_TICKS - 4, 0x7F)
        vm.fill(MACHINE.SHARED_PAGE + driver.LAYER_COUNT, PAGE - driver.LAYER_COUNT, 0xFF)
        vm.set_word(MACHINE.SHARED_PAGE + AWAITS_HOST, 0)

    vm = start(base=driver.make_template(tmp_path / "template", prepare=forge))
    for _ in range(2):
        vm.begin(memory=4 * MIB, entropy=b"e" * 32)
        assert vm.read(MACHINE.SHARED_PAGE + driver.ENTROPY, 32) == b"e" * 32
        assert vm.word(MACHINE.SHARED_PAGE + driver.DISK_LIMIT) == 0
        assert (vm.grow(2**40), vm.extend(2**40)) == (BASE_SIZE + 4 * MIB, 0)
        assert vm.finish().reusable
    vm.begin(wall_s=0.1).call(MACHINE.CALL_IDLE, MACHINE.FOREVER)
    assert vm.wait().reason == "timed_out"
