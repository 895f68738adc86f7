"""needed_files.py BUILD: lists the host's files that the tests need inside Bochs, one absolute path a line.

Run it with the Python of the tests' virtual environment, because it lists that Python too.
"""

import importlib.util
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ["pytest.ini", "guest/abi", "tests"]
BUILT = [
    "bin",
    "libexec",
    "share",
    "tests/mayfly-vmm-sabotaged",
    "tests/puppet.bin",
    "host/vmm/monitor/jail.bpf",
]
BUILT += ["kernel/kernel.elf"]
PYTEST_MODULES = ["pytest", "_pytest", "pytest_timeout", "pluggy", "iniconfig", "packaging", "pygments", "py"]
PYTEST_MODULES += ["exceptiongroup", "tomli", "typing_extensions"]  # pytest needs these on Python 3.10


def python_files() -> Iterator[Path]:
    yield from (Path(sys.executable), Path(sys.prefix, "pyvenv.cfg"), Path(sysconfig.get_path("stdlib")))
    packages = Path(sysconfig.get_path("purelib"))
    for name in PYTEST_MODULES:
        yield from packages.glob(f"{name}-*.dist-info")
        if (spec := importlib.util.find_spec(name)) and spec.origin:
            path = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            yield packages / path.name


def shared_libraries(programs: list[Path]) -> Iterator[Path]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    return map(Path, re.findall(r"(/\S+) \(0x", listing))


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    extensions = Path(sysconfig.get_config_var("DESTSHARED")).glob("*.so")
    files = {*python_files(), *shared_libraries([Path(sys.executable), build / "bin/mayfly", *extensions])}
    files |= {ROOT / name for name in SOURCES} | {build / name for name in BUILT}
    print(*sorted(files), sep="\n")


if __name__ == "__main__":
    main()
