"""The vector registers after a reset or a save, whichever parts of them are marked as in use.

A snapshot holds these registers in the layout of the XSAVE instruction. Its header has a bitmap, XSTATE_BV,
in which a clear bit means that one part of the registers has its initial values. Processors differ in when
they clear a bit, so these tests write the bitmap themselves.
"""

import struct
from collections.abc import Callable
from pathlib import Path

import pytest
from monitor import driver
from monitor.driver import BOOT, CAN_USE_AVX, DELTA, MACHINE, PAGE, PUPPET, SCRATCH, Monitor

XSAVE_IN_SNAPSHOT, XSAVE_IN_DUMP = 1472, 0x100
X87, SSE, AVX, PKRU = 1, 2, 4, 1 << 9

# Offsets in the layout.
CONTROL_WORD, MXCSR, X87_REGISTERS, XMM_END, XSTATE_BV = 0, 24, 32, 416, 512
INITIAL_CONTROL_WORD, INITIAL_MXCSR = 0x37F, 0x1F80


def with_vectors(template: Path, copy: Path, in_use: int, changes: dict[int, bytes]) -> Path:
    content = bytearray(template.read_bytes())
    assert struct.unpack_from("<I", content, XSAVE_IN_SNAPSHOT + MXCSR) == (INITIAL_MXCSR,)
    for offset, data in {XSTATE_BV: struct.pack("<Q", in_use), **changes}.items():
        content[XSAVE_IN_SNAPSHOT + offset : XSAVE_IN_SNAPSHOT + offset + len(data)] = data
    copy.write_bytes(content)
    return copy


def vectors_of_a_job(vm: Monitor) -> bytes:
    """Runs a job that reports its vector registers and then changes them all."""
    vectors = vm.begin().registers()[XSAVE_IN_DUMP:]
    vm.scramble(77)
    assert vm.finish().reusable
    return vectors


def mxcsr(vectors: bytes) -> int:
    return int.from_bytes(vectors[MXCSR : MXCSR + 4], "little")


@pytest.mark.parametrize("in_use", [0, X87, SSE, AVX, X87 | SSE | AVX])
def test_no_vector_register_survives(
    start: Callable[..., Monitor], template: Path, tmp_path: Path, in_use: int
) -> None:
    vm = start(base=with_vectors(template, tmp_path / "template", in_use, {}))
    first, second = vectors_of_a_job(vm), vectors_of_a_job(vm)
    assert (mxcsr(first), mxcsr(second)) == (INITIAL_MXCSR, INITIAL_MXCSR)
    assert second == first


@pytest.mark.parametrize("in_use", [0, X87, SSE, AVX, X87 | SSE])
def test_only_the_parts_in_use_are_taken_from_the_template(
    start: Callable[..., Monitor], template: Path, tmp_path: Path, in_use: int
) -> None:
    """Older Linux leaves stale values in the other parts when a snapshot is taken."""
    stored = {
        CONTROL_WORD: b"\x7f\x0f",
        MXCSR: b"\x80\x3f",
        X87_REGISTERS: b"x" * 10,
        XMM_END - 16: b"m" * 16,
    }
    vm = start(base=with_vectors(template, tmp_path / "template", in_use, stored))
    for vectors in (vectors_of_a_job(vm), vectors_of_a_job(vm)):
        assert struct.unpack_from("<H", vectors) == (0xF7F if in_use & X87 else INITIAL_CONTROL_WORD,)
        assert vectors[X87_REGISTERS:][:10] == (b"x" if in_use & X87 else b"\0") * 10
        assert vectors[XMM_END - 16 : XMM_END] == (b"m" if in_use & SSE else b"\0") * 16
        assert mxcsr(vectors) == (0x3F80 if in_use & (SSE | AVX) else INITIAL_MXCSR)


def load_vectors(vm: Monitor, in_use: int, new_mxcsr: int) -> None:
    """Does what the guest kernel does when it switches tasks. Every part but AVX is given as zeros."""
    area = bytearray(XSTATE_BV + 64) + b"y" * 256
    struct.pack_into("<I", area, MXCSR, new_mxcsr)
    struct.pack_into("<Q", area, XSTATE_BV, in_use)
    vm.write(SCRATCH, area)
    vm.order(PUPPET.XRSTOR, driver.direct(SCRATCH), X87 | SSE | (AVX if CAN_USE_AVX else 0))


@pytest.mark.parametrize("sabotage", [None, "uncompacted"])
@pytest.mark.parametrize("wanted", [INITIAL_MXCSR, 0x3F80], ids=hex)
@pytest.mark.parametrize("in_use", [0, SSE, AVX] if CAN_USE_AVX else [0, SSE])
def test_a_save_keeps_mxcsr_and_disturbs_nothing(
    start: Callable[..., Monitor], tmp_path: Path, in_use: int, wanted: int, sabotage: str | None
) -> None:
    vm = start(sabotage=sabotage).begin()
    vm.scramble(77)
    if CAN_USE_AVX:
        vm.order(PUPPET.RING0, PUPPET.ADD_XCR0, AVX)  # scrambling turned it off
    vm.registers()  # waiting for this makes Linux store the scrambled MXCSR, which is stale from here on
    load_vectors(vm, in_use, wanted)
    before = vm.registers()
    assert mxcsr(before[XSAVE_IN_DUMP:]) == wanted
    for name in ("first", "second"):
        saved = vm.save(tmp_path / name)
        assert vm.registers() == before
        restored = start(DELTA, delta=saved).begin().registers()[XSAVE_IN_DUMP:]
        assert mxcsr(restored) == wanted
        assert restored == before[XSAVE_IN_DUMP:]
    assert vm.finish().reusable


def test_a_template_keeps_mxcsr(start: Callable[..., Monitor], tmp_path: Path) -> None:
    booted = start(BOOT, driver.PUPPET_FILE, sabotage="uncompacted").begin()
    load_vectors(booted, 0, 0x3F80)
    booted.set_word(MACHINE.SHARED_PAGE + driver.PAGE_TABLE_BITMAP, driver.BITMAP)
    vm = start(base=booted.save(tmp_path / "template"))
    assert [mxcsr(vectors_of_a_job(vm)) for _ in range(2)] == [0x3F80] * 2


def test_a_new_template_needs_no_rewriting_at_a_reset(template: Path) -> None:
    (in_use,) = struct.unpack_from("<Q", template.read_bytes(), XSAVE_IN_SNAPSHOT + XSTATE_BV)
    assert in_use & (X87 | SSE) == X87 | SSE


def test_mxcsr_is_not_read_by_code_that_the_guest_has_written_to(
    start: Callable[..., Monitor], tmp_path: Path
) -> None:
    vm = start(sabotage="uncompacted").begin()
    vm.save(tmp_path / "first")  # this puts the monitor's code in the VM
    vm.set_word(driver.WINDOW_PT + 8, MACHINE.RESERVED | driver.PAGE_ENTRY)
    vm.order(PUPPET.STORE32, driver.WINDOW + PAGE + 64, 0)
    with pytest.raises(driver.Stopped) as stopped:
        vm.save(tmp_path / "second")
    assert (stopped.value.reason, stopped.value.reusable) == ("crashed", False)
    assert "the monitor's own memory" in stopped.value.detail


@pytest.mark.parametrize("in_use", [None, X87 | SSE], ids=["as saved", "unmarked"])
@pytest.mark.parametrize("in_xcr0", [False, True])
@pytest.mark.parametrize("in_cr4", [False, True])
def test_the_rights_of_protection_keys_do_not_survive(
    start: Callable[..., Monitor],
    template: Path,
    tmp_path: Path,
    in_use: int | None,
    in_xcr0: bool,
    in_cr4: bool,
) -> None:
    """Most hosts stop a guest that reaches for their register, PKRU. Some versions of PVM let it."""
    vm = start(base=template if in_use is None else with_vectors(template, tmp_path / "template", in_use, {}))

    def find_and_change() -> int:
        vm.begin().order(PUPPET.RING0, PUPPET.ADD_CR4, in_cr4 << 22)
        vm.order(PUPPET.RING0, PUPPET.ADD_XCR0, in_xcr0 * PKRU)
        found = vm.ask(PUPPET.PKRU, 0x1234_5670)
        vm.finish()
        return found

    try:
        first = find_and_change()
    except driver.Stopped as stopped:
        assert stopped.reason == "crashed"
    else:
        assert find_and_change() == first


def test_a_snapshot_that_holds_pkru_opens_on_any_host(
    start: Callable[..., Monitor], template: Path, tmp_path: Path
) -> None:
    vm = start(base=with_vectors(template, tmp_path / "template", X87 | SSE | PKRU, {}))
    assert mxcsr(vectors_of_a_job(vm)) == INITIAL_MXCSR
