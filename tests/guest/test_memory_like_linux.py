"""A program whose peak on Linux is N MiB passes with a limit of 1.1 N + 8.

MAYFLY_PATTERN_MIB and MAYFLY_PATTERN_SEED choose other sizes and shapes. The larger the size, the less the
rule's 8 MiB forgive.
"""

import os
import subprocess
from pathlib import Path

import pytest

from guest import allocation_patterns

SOURCE = Path(allocation_patterns.__file__).read_text()
SIZE_MIB = os.environ.get("MAYFLY_PATTERN_MIB", "64")
SEED = os.environ.get("MAYFLY_PATTERN_SEED", "0")


@pytest.mark.parametrize("name", allocation_patterns.PATTERNS)
def test_a_pattern_fits_in_what_it_takes_on_linux(output, name):
    code = f"import sys; sys.argv[1:] = {[name, SIZE_MIB, SEED]}\n{SOURCE}"
    expected, peak_kib = subprocess.check_output(["/usr/bin/python3", "-I", "-c", code], text=True).split()
    limit_mib = max(int(1.1 * int(peak_kib) / 1024 + 8), 16)
    assert output(code, "--memory", limit_mib, "--timeout", 60).split()[0] == expected
