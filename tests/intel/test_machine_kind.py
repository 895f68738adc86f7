"""Checks, from inside, that the Intel lane's machine is of the kind that was asked for."""

import ctypes
import os
import re
from pathlib import Path

import pytest

FORMAT = os.environ.get("MAYFLY_TEST_BOCHS", "")
pytestmark = pytest.mark.skipif(not FORMAT, reason="only `make test-intel` runs this")


def kernel_log() -> str:
    read_all, buffer = 3, ctypes.create_string_buffer(1 << 20)
    assert ctypes.CDLL(None).klogctl(read_all, buffer, len(buffer)) > 0
    return buffer.value.decode(errors="replace")


def test_linux_stores_vector_registers_in_the_format_asked_for() -> None:
    linux_calls_it = {"compacted": "compacted", "uncompacted": "standard"}[FORMAT]
    assert re.findall(r"x86/fpu: Enabled xstate features .* using '(\w+)' format", kernel_log()) == [
        linux_calls_it
    ]


def test_kvm_is_intels_with_the_paging_asked_for() -> None:
    options = os.environ["KVM_INTEL_OPTIONS"].split()
    has_ept = "ept=0" not in options
    for name, wanted in {"ept": has_ept, "eptad": has_ept and "eptad=0" not in options}.items():
        assert Path("/sys/module/kvm_intel/parameters", name).read_text().strip() == ("Y" if wanted else "N")
