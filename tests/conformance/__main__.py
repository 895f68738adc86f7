"""The command behind `make conformance`. The differences go to stdout, and progress to stderr."""

import argparse
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from .comparison import Comparison, compare
from .cpython import CPythonSides
from .debian import DebianSides, suite_names
from .sides import Outcome, Sides

# A module has hung once it has taken this long, and this many times what it took on the host.
HANG_S = 120
HANG_FACTOR = 5


def parse_arguments() -> argparse.Namespace:
    """Read the command line."""
    parser = argparse.ArgumentParser(prog="conformance", description=sys.modules[__package__].__doc__)
    parser.add_argument("modules", nargs="*", help="such as test_os, or 't00*' (default: all)")
    parser.add_argument(
        "--suite",
        action="append",
        choices=["cpython", *suite_names()],
        help="may be repeated (default: all, or cpython if modules are named)",
    )
    parser.add_argument("--build", type=Path, required=True, help="the build folder")
    parser.add_argument("--cache", type=Path, required=True, help="where the host's results are kept")
    parser.add_argument("--jobs", type=int, default=2 * len(os.sched_getaffinity(0)), help="modules at once")
    parser.add_argument("--host-only", action="store_true", help="only fill the cache of the host's results")
    parser.add_argument("--reuse", action="store_true", help="keep the guest's results from earlier runs")
    return parser.parse_args()


def select(available: list[str], wanted: list[str]) -> list[str]:
    """Return the modules that match, or are in a package that has, one of the wanted names."""
    chosen = []
    for name in wanted:
        matches = [module for module in available if fnmatchcase(f".{module}.", f"*.{name}.*")]
        if not matches:
            sys.exit(f"conformance: the suite has no module called {name}")
        chosen += matches
    return list(dict.fromkeys(chosen)) or available


def run_suite(name: str, sides: Sides, options: argparse.Namespace) -> bool:
    """Run the modules, and return whether enough of their cases pass."""
    modules = select(sides.list_modules(), options.modules)
    if not options.host_only:
        sides.build_image()

    def run(module: str) -> Comparison:
        host = sides.on_host(module)
        guest = Outcome({}, "", 0)
        if not options.host_only and "" in host.cases.values():
            guest = sides.in_guest(module, max(HANG_S, HANG_FACTOR * host.seconds), options.reuse)
        found = compare(module, host, guest)
        tally = (
            f"{found.counted}"
            if options.host_only
            else f"{found.counted - len(found.lost)} of {found.counted}"
        )
        note = f" (on the host {host.ending})" if host.ending else ""
        print(f"[{modules.index(module) + 1}/{len(modules)}] {module}: {tally}{note}", file=sys.stderr)
        return found

    with ThreadPoolExecutor(options.jobs) as pool:
        comparisons = list(pool.map(run, modules))
    if options.host_only:
        return True

    different = [found for found in comparisons if found.lost]
    for found in different:
        print(found.describe())
    details = sides.work / "differences.json"
    details.write_text(json.dumps({found.module: found.lost for found in different}, indent=1))
    counted = sum(found.counted for found in comparisons)
    passed = counted - sum(len(found.lost) for found in different)
    percent = 10_000 * passed // counted / 100 if counted else 0  # never rounded up
    print(
        f"{passed} of the {counted} cases that pass on the host pass in the guest: {percent:.2f}% of {name}"
    )
    print(f"Full reasons are in {details}, and logs in {sides.guest_results}")
    return percent >= sides.required_percent


def main() -> int:
    """Run each suite, even after one has failed."""
    options = parse_arguments()
    build = options.build.resolve()
    passed = True
    for name in options.suite or ["cpython", *([] if options.modules else suite_names())]:
        sides = (
            CPythonSides(build, options.cache)
            if name == "cpython"
            else DebianSides(build, options.cache, name)
        )
        passed &= run_suite(name, sides, options)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
