"""A large image, whose pieces are present only once the guest has reached them."""

import os

import pytest
from monitor import driver
from monitor.driver import DELTA, MACHINE, PUPPET, Fault

PIECE, COUNT = MACHINE.PIECE_SIZE, 512
GAP = MACHINE.CHUNK_SIZE - driver.PAGE  # between the two layers


def address(piece):
    return MACHINE.LAYERS + piece * PIECE


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    """Two sparse files. Each piece starts with its number and 1000, and the last is one word long."""
    paths = [tmp_path_factory.mktemp("layers") / name for name in ("lower", "upper")]
    border = 10 * PIECE + MACHINE.CHUNK_SIZE
    with paths[0].open("wb") as lower, paths[1].open("wb") as upper:
        lower.truncate(border - GAP)
        for piece in range(COUNT):
            file, offset = (lower, piece * PIECE) if piece <= 10 else (upper, piece * PIECE - border)
            os.pwrite(file.fileno(), (1000 + piece).to_bytes(8, "little"), offset)
    return paths


@pytest.fixture(scope="module")
def base(tmp_path_factory, layers):
    """A template that has reached piece 3."""
    path = tmp_path_factory.mktemp("layers") / "template"
    return driver.make_template(path, layers, prepare=lambda vm: vm.call(MACHINE.CALL_REACH, 3))


def begin(vm):
    return vm.begin().map_directly(MACHINE.LAYERS, COUNT * PIECE >> 30)


def known_pieces(vm):
    bits = int.from_bytes(vm.read(MACHINE.SHARED_PAGE + driver.PRESENT_PIECES, COUNT // 8), "little")
    return [piece for piece in range(COUNT) if bits >> piece & 1]


def assert_is_absent(vm, piece):
    vm.order(PUPPET.LOAD32, driver.direct(address(piece)))
    assert f"forbidden access to address {address(piece):#x}" in vm.wait().detail


def test_only_the_pieces_that_were_reached_are_present(start, base, layers):
    vm = begin(start(base=base, layers=layers))
    for piece in (10, 11, 11, COUNT - 1):
        vm.call(MACHINE.CALL_REACH, piece)
    assert known_pieces(vm) == [3, 10, 11, COUNT - 1]
    assert [vm.word(address(piece)) - 1000 for piece in known_pieces(vm)] == known_pieces(vm)
    vm.fill(MACHINE.SHARED_PAGE + driver.PRESENT_PIECES, COUNT // 8, 0xFF)
    assert_is_absent(vm, 4)


def test_a_job_that_has_grown_gets_the_neighbours_of_a_piece_too(start, base, layers):
    vm = begin(start(base=base, layers=layers))
    vm.call(MACHINE.CALL_GROW, 16)
    vm.call(MACHINE.CALL_REACH, 7)
    assert known_pieces(vm) == [3, 7]
    assert [vm.word(address(piece)) - 1000 for piece in (4, 15)] == [4, 15]
    assert_is_absent(vm, 16)


def test_a_piece_cannot_be_written(start, base, layers):
    vm = begin(start(base=base, layers=layers))
    vm.order(PUPPET.STORE32, driver.direct(address(3)), 0)
    assert vm.wait().reason == "crashed"


@pytest.mark.parametrize("piece", [COUNT, 4096, 2**32 - 1])
def test_a_piece_beyond_the_image_is_a_crash(start, base, layers, piece):
    vm = start(base=base, layers=layers).begin()
    vm.call(MACHINE.CALL_REACH, piece)
    assert "does not have" in vm.wait().detail


def test_the_next_job_is_not_told_what_the_last_reached(start, base, layers):
    vm = start(base=base, layers=layers).begin()
    vm.call(MACHINE.CALL_REACH, 7)
    vm.finish()
    begin(vm).call(MACHINE.CALL_REACH, 8)
    assert known_pieces(vm) == [3, 8]
    vm.call(MACHINE.CALL_REACH, 7)
    assert vm.word(address(7)) == 1007


def test_a_saved_sandbox_keeps_its_pieces_and_gains_no_more(start, base, layers, tmp_path):
    vm = begin(start(base=base, layers=layers))
    vm.call(MACHINE.CALL_REACH, 200)
    vm = start(DELTA, base, delta=vm.save(tmp_path / "delta"), layers=layers).begin()
    assert (vm.word(address(3)), vm.word(address(200))) == (1003, 1200)
    assert_is_absent(vm, 201)


def test_scattered_pieces_end_in_all_being_present(start, base, layers, tmp_path):
    vm = begin(start(base=base, layers=layers))
    for piece in range(0, COUNT, 2):
        vm.call(MACHINE.CALL_REACH, piece)
    vm = start(DELTA, base, delta=vm.save(tmp_path / "delta"), layers=layers).begin()
    assert [vm.word(address(piece)) for piece in range(COUNT)] == list(range(1000, 1000 + COUNT))


def test_the_kernel_in_a_template_of_version_1_has_every_piece_and_no_gap(start, base, layers, tmp_path):
    version, size = 8, 24  # offsets in struct snapshot
    old = driver.patched(base, tmp_path / "old", version, b"\1")
    driver.patched(old, old, size, (old.stat().st_size - 2 * driver.PAGE).to_bytes(8, "little"))
    vm = begin(start(base=old, layers=layers))
    vm = start(DELTA, old, delta=vm.save(tmp_path / "delta"), layers=layers).begin()
    assert (vm.word(address(0)), vm.word(address(400) - GAP)) == (1000, 1400)


def test_a_layer_that_was_cut_short_is_the_hosts_fault(start, tmp_path):
    layer = tmp_path / "layer"
    layer.touch()
    os.truncate(layer, 100 * PIECE)
    vm = begin(start(base=driver.make_template(tmp_path / "template", [layer]), layers=[layer]))
    vm.word(driver.SCRATCH)
    os.truncate(layer, PIECE)
    vm.call(MACHINE.CALL_REACH, 50)
    with pytest.raises(Fault, match="cut short"):
        vm.word(address(50))
