"""On some kernels a signal during a VM's first KVM_RUN spoils that VM. sabotage.c stands in for them."""

from collections.abc import Callable

import pytest
from monitor.driver import VISIBLE_WORD, WINDOW, Fault, Monitor


def test_a_vm_whose_first_run_a_signal_spoilt_is_replaced(start: Callable[..., Monitor]) -> None:
    vm = start(sabotage="signal")
    for _ in range(2):
        assert vm.begin().probe(WINDOW) == VISIBLE_WORD
        assert vm.finish().reusable


def test_a_true_lack_of_memory_is_reported(start: Callable[..., Monitor]) -> None:
    vm = start(sabotage="no memory").begin()
    with pytest.raises(Fault, match="cannot run the VM: Cannot allocate memory"):
        vm.receive()
    assert vm.close() == 1
