"""The jail, tried from inside the monitor's own process and looked at from outside."""

import ctypes
import os
import re
import signal
import struct
from pathlib import Path

import pytest
from monitor import driver
from monitor.driver import MIB, PUPPET, SCRATCH, Fault

ORDINARY_USER = 54321
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can do this")


@pytest.fixture(params=[None, pytest.param(ORDINARY_USER, marks=needs_root)], ids=["as is", "ordinary user"])
def user(request):
    return request.param


@pytest.mark.parametrize(
    "attempt", ["open", "socket", "execve", "fork", "kill", "ioctl", "executable memory"]
)
def test_a_call_outside_the_allowlist_kills_the_monitor(start, user, attempt):
    vm = start(sabotage=attempt, user=user).begin()
    with pytest.raises(EOFError):
        vm.receive()
    assert vm.close() == -signal.SIGSYS


def test_the_32_bit_calls_are_closed_too(start):
    vm = start(sabotage="32-bit call").begin()
    with pytest.raises(EOFError):
        vm.receive()
    assert vm.close() in (-signal.SIGSYS, -signal.SIGSEGV)  # the latter where the kernel has none


def test_a_call_on_the_allowlist_does_not(start):
    with pytest.raises(Fault, match="survived: EBADF"):
        start(sabotage="allowed call").begin().receive()


def test_landlock_alone_denies_files(start, user):
    create_ruleset, ask_version = 444, 1
    if ctypes.CDLL(None).syscall(create_ruleset, None, 0, ask_version) < 1:
        pytest.skip("this kernel has no Landlock")
    with pytest.raises(Fault, match="survived: EACCES"):
        start(sabotage="open without seccomp", user=user).begin().receive()


def test_the_filter_allows_at_most_30_calls():
    """Runs the compiled filter on every call number, taking both branches of any test of an argument."""
    program = list(struct.iter_unpack("<HBBI", (driver.BUILD / "host/vmm/monitor/jail.bpf").read_bytes()))
    load, mask, jump_equal, jump_above_or_equal, give = 0x20, 0x54, 0x15, 0x35, 0x06
    allow, x86_64 = 0x7FFF0000, 0xC000003E

    def may_allow(number, at=0, value=None):
        code, if_true, if_false, operand = program[at]
        if code == give:
            return operand == allow
        if code in (load, mask):
            return may_allow(number, at + 1, {0: number, 4: x86_64}.get(operand) if code == load else None)
        assert code in (jump_equal, jump_above_or_equal)
        if value is None:
            return may_allow(number, at + 1 + if_true) or may_allow(number, at + 1 + if_false)
        holds = value == operand if code == jump_equal else value >= operand
        return may_allow(number, at + 1 + (if_true if holds else if_false), value)

    assert 0 < sum(may_allow(number) for number in range(1024)) <= 30


@pytest.mark.parametrize("namespaces", [False, True])
def test_a_jailed_monitor_has_no_privilege_and_still_works(start, user, namespaces, tmp_path):
    vm = start(user=user, namespaces=namespaces).begin()
    try:
        vm.grow(32 * MIB)
    except Fault as fault:
        if "create namespaces" in str(fault) or "AppArmor" in str(fault):
            pytest.skip("this system does not allow user namespaces")
        raise
    assert "0" not in vm.status("Uid").split() + vm.status("Gid").split()
    assert int(vm.status("CapPrm"), 16) == int(vm.status("CapEff"), 16) == 0
    assert (vm.status("NoNewPrivs"), vm.status("Seccomp")) == ("1", "2")
    assert os.stat(f"/proc/{vm.pid}/mem").st_uid == 0  # not dumpable
    vm.save(tmp_path / "delta")
    vm.finish()
    assert vm.begin().word(SCRATCH) == 0


@needs_root
@pytest.mark.parametrize("sabotage", [None, "signal"], ids=["first VM", "second VM"])
def test_only_the_socket_and_the_vm_stay_open(start, sabotage):
    vm = start(sabotage=sabotage)
    vm.begin().word(SCRATCH)
    links = sorted(re.sub(r":\[?\d.*", "", os.readlink(fd)) for fd in Path(f"/proc/{vm.pid}/fd").iterdir())
    assert links == ["anon_inode:kvm-vcpu", "anon_inode:kvm-vm", "socket"]


@needs_root
def test_the_namespaces_are_new_and_the_root_is_empty(start, user):
    vm = start(namespaces=True, user=user).begin()
    vm.word(SCRATCH)
    for kind in ("mnt", "net", "ipc", "uts"):
        assert os.readlink(f"/proc/{vm.pid}/ns/{kind}") != os.readlink(f"/proc/self/ns/{kind}")
    assert os.listdir(f"/proc/{vm.pid}/root") == []


@pytest.mark.parametrize("order", [None, PUPPET.SPIN, PUPPET.FLOOD], ids=["idle", "running", "writing"])
def test_the_monitor_exits_when_its_socket_closes(vm, order):
    vm.begin().order(PUPPET.FLOOD, 1)
    if order:
        vm.order(order, 2**60)
    vm.take(1)
    assert vm.close() == 0
