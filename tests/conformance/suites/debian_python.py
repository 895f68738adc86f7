"""CPython's suite as Debian packages it, with Debian's Python and glibc."""

from ..debian import Suite
from ..driver import read_cases
from ..sides import HERE

SUITE = Suite(
    packages=["python3", "python3-venv", "python3-gdbm", "libpython3.11-testsuite", "netbase", "tzdata"],
    files={"/usr/local/lib/driver.py": HERE / "driver.py"},
    list_script="python3 -m test --list-tests",
    run_script='exec python3 /usr/local/lib/driver.py "$1"',
    read_cases=read_cases,
)
