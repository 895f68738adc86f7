"""The machine of machine.h, and the limits and messages of link.h, with a guest that behaves."""

import random
import struct
import time

import pytest
from monitor import driver
from monitor.driver import BASE_SIZE, MACHINE, MIB, PAGE, PUPPET, SCRATCH

SHARED = MACHINE.SHARED_PAGE


def pattern(size):
    return (bytes(range(256)) * (size // 256 + 1))[:size]


def test_every_job_has_its_own_entropy_a_new_generation_and_the_true_time(vm, template):
    stored = template.read_bytes()
    stored_generation = struct.unpack_from("<Q", stored, len(stored) - BASE_SIZE + SHARED + driver.GENERATION)
    for entropy in (b"a" * 32, b"b" * 32):
        before = time.time_ns()
        vm.begin(entropy=entropy)
        assert before <= vm.word(SHARED + driver.REALTIME) <= time.time_ns()
        assert vm.read(SHARED + driver.ENTROPY, 32) == entropy
        assert (vm.word(SHARED + driver.GENERATION),) != stored_generation
        vm.finish()


def test_megabytes_pass_both_ways_unchanged(vm):
    data = random.Random(1).randbytes(3 * MIB + 17)
    vm.begin().write(4 * MIB, data)
    assert vm.read(4 * MIB, len(data)) == data


def test_ram_grows_to_the_limit_and_no_further(vm):
    vm.begin(memory=41 * MIB)
    assert vm.word(SHARED + driver.RAM_LIMIT) == BASE_SIZE + 40 * MIB
    vm.set_word(SHARED + driver.RAM_LIMIT, 2**40)
    assert vm.grow(BASE_SIZE + 4 * MIB) == BASE_SIZE + 4 * MIB
    assert vm.grow(0) == BASE_SIZE + 4 * MIB
    assert vm.grow(2**50) == BASE_SIZE + 40 * MIB
    vm.set_word(BASE_SIZE + 40 * MIB - 8, 7)
    assert vm.word(BASE_SIZE + 40 * MIB - 8) == 7
    assert 40 * MIB < vm.finish().memory_bytes < 41 * MIB


@pytest.mark.parametrize("beyond", [0, 500 * MIB], ids=["in a slot", "in none"])
def test_touching_ram_that_was_not_granted_is_out_of_memory(vm, beyond):
    granted = vm.begin().grow(BASE_SIZE + 2 * MIB)
    vm.set_word(granted + beyond, 1)
    stopped = vm.wait()
    assert (stopped.reason, stopped.reusable) == ("out_of_memory", False)


def test_layers_are_readable_and_not_writable(start, tmp_path):
    layers = [tmp_path / "lower", tmp_path / "upper"]
    layers[0].write_bytes(b"L" * 5000)
    layers[1].write_bytes(b"U" * 100)
    vm = start(base=driver.make_template(tmp_path / "template", layers), layers=layers).begin()
    table = struct.unpack("<5Q", vm.read(SHARED + driver.LAYER_COUNT, 40))
    assert table == (2, MACHINE.LAYERS, 5000, MACHINE.LAYERS + MACHINE.CHUNK_SIZE, 100)
    vm.set_word(driver.WINDOW_PT + 8, table[3] | driver.PAGE_ENTRY)
    assert vm.probe(driver.WINDOW + PAGE) == int.from_bytes(b"U" * 8, "little")
    vm.order(PUPPET.STORE32, driver.WINDOW + PAGE, 0)
    assert vm.wait().reason == "crashed"
    assert layers[1].read_bytes() == b"U" * 100


def test_the_timer_interrupts_a_running_guest_and_idle_cancels_it(vm):
    vm.begin().call(MACHINE.CALL_TIMER, 30_000_000)
    vm.call(MACHINE.CALL_TIMER, 2000)
    vm.spin(interrupts=1)
    assert vm.word(PUPPET.INTERRUPTS) >= 1
    vm.finish()

    vm.begin(cpu_s=1).call(MACHINE.CALL_TIMER, 500_000)
    vm.call(MACHINE.CALL_IDLE, 0)
    vm.fill(SHARED + driver.WANTS_TICKS - 4, 4, 0)
    vm.fill(PUPPET.INTERRUPTS, 8, 0)
    vm.spin(interrupts=1)
    vm.call(MACHINE.CALL_FINISH)
    assert vm.wait().reason == "timed_out"


def test_ticks_come_when_wanted(vm):
    vm.begin(cpu_s=30).write(SHARED + driver.WANTS_TICKS, b"\1")
    vm.spin(interrupts=5)
    vm.finish()


def test_an_idle_guest_is_not_woken(vm):
    vm.begin(cpu_s=5).word(SCRATCH)
    for _ in range(50):
        switches = vm.status("voluntary_ctxt_switches")
        time.sleep(0.2)
        if vm.status("State").startswith("S") and vm.status("voluntary_ctxt_switches") == switches:
            return
    pytest.fail("the monitor never slept for long")


def set_alarm(vm, cpu_s, wall_s, fatal=True):
    """Returns the CPU and wall time used so far."""
    vm.send(driver.ALARM, struct.pack("<3Q", int(cpu_s * 1e9), int(wall_s * 1e9), fatal))
    return [time_ns / 1e9 for time_ns in struct.unpack("<3Q", vm.expect(driver.USAGE))[:2]]


@pytest.mark.parametrize(
    "loop", [(PUPPET.SPIN, 2**60), (PUPPET.RING0, PUPPET.HANG)], ids=["ring 3", "ring 0"]
)
def test_an_endless_loop_delivers_its_output_times_out_and_the_next_job_runs(vm, loop):
    if loop[0] == PUPPET.RING0 and not driver.CAN_STOP_A_HANG:
        pytest.skip("Bochs never takes back a guest that loops with interrupts off")
    vm.begin().order(PUPPET.FLOOD, 100)
    vm.order(*loop)
    assert vm.take(100) == pattern(100)
    cpu_s, _ = set_alarm(vm, 0.1, 0)
    stopped = vm.wait()
    assert (stopped.reason, stopped.reusable) == ("timed_out", True)
    assert stopped.cpu_s >= cpu_s + 0.09
    assert vm.begin().probe(driver.WINDOW) == driver.VISIBLE_WORD


def test_sleeping_counts_as_wall_time_only(vm):
    vm.begin().word(SCRATCH)
    cpu_s, wall_s = set_alarm(vm, 1, 1.5)
    stopped = vm.wait()
    assert stopped.reason == "timed_out"
    assert stopped.cpu_s < cpu_s + 1 and stopped.wall_s > wall_s + 1.4


def test_an_alarm_that_is_not_fatal_lets_the_job_go_on(vm):
    vm.begin(wall_s=0.01, fatal=False).expect(driver.ALARMED)
    vm.send(driver.ALARM, struct.pack("<3Q", 0, 50_000_000, False))
    set_at = struct.unpack("<3Q", vm.expect(driver.USAGE))[1]
    assert struct.unpack("<3Q", vm.expect(driver.ALARMED))[1] >= set_at + 50_000_000
    vm.finish()


def test_end_reaches_a_guest_that_reads_nothing_and_its_input_is_dropped(vm):
    resident_kib = vm.warm_up()
    vm.begin().order(PUPPET.FLOOD, 1)
    vm.spin()
    vm.take(1)
    vm.orders += b"\xff" * (2 * MIB)
    vm.send(driver.END)
    assert vm.wait().reason == "ended"
    assert vm.begin().probe(driver.WINDOW) == driver.VISIBLE_WORD
    assert vm.resident_kib() < resident_kib + 1024


def test_messages_for_a_job_that_has_stopped_are_ignored(vm):
    vm.begin().finish()
    vm.call(MACHINE.CALL_PANIC)
    for kind, payload in [(driver.ALARM, bytes(24)), (driver.SAVE, b""), (driver.END, b"")]:
        vm.send(kind, payload)
    vm.begin().call(MACHINE.CALL_PARK)
    vm.finish()


def test_a_flood_waits_for_its_reader_and_nothing_is_lost(vm):
    resident_kib = vm.warm_up()
    vm.begin().order(PUPPET.FLOOD, 2**40)
    received = vm.take(1)
    time.sleep(0.5)
    assert vm.resident_kib() < resident_kib + 1024
    received += vm.take(4 * MIB)
    vm.send(driver.END)
    assert vm.wait().reason == "ended"
    received += vm.output
    assert received == pattern(len(received))


def test_a_monitor_that_is_not_reusable_exits_after_its_job(start):
    vm = start(reusable=False).begin()
    assert not vm.finish().reusable
    with pytest.raises(EOFError):
        vm.receive()
    assert vm.close() == 0
