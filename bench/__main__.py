"""Runs the chosen sections, prints each figure as it comes, and writes JSON and plots."""

import argparse
import json
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from . import page, report
from .figure import Figure
from .harness import Failed, Harness, Skipped
from .sections import SECTIONS, USUAL

FORMAT_VERSION = 1


def _read_results(path: str) -> report.Record:
    try:
        results = json.loads(Path(path).read_text())
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {path}: {error}") from None
    if not isinstance(results, dict) or results.get("version") != FORMAT_VERSION:
        raise argparse.ArgumentTypeError(f"{path} is not a results file of version {FORMAT_VERSION}")
    return results


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make bench BENCH_FLAGS=",
        description="Measure Mayfly beside its baselines.",
        epilog="sections:\n"
        + "\n".join(f"  {name:<10} {section.__doc__}" for name, section in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="run only these")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build to measure")
    parser.add_argument("--out", type=Path, help="the folder for results (default: BUILD/bench)")
    parser.add_argument("--home", type=Path, help="where its images are kept (default: BUILD/bench/home)")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="run only these workloads")
    parser.add_argument("--no-rivals", action="store_true", help="run no workload in bubblewrap or gVisor")
    parser.add_argument("--effort", type=float, default=1, help="scale the numbers of samples (default: 1)")
    parser.add_argument("--compare", type=_read_results, metavar="JSON", help="compare with earlier results")
    parser.add_argument("--markdown", type=_read_results, metavar="JSON", help="only print these as tables")
    parser.add_argument("--publish", type=_read_results, metavar="JSON", help="only put these in the docs")
    parser.add_argument("--no-plots", action="store_true", help="write only the JSON")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    return arguments


def _measure(harness: Harness, names: list[str], results: report.Record) -> list[Figure]:
    figures = []
    print(report.machine_line(results["machine"]), report.text_row(report.HEADINGS), sep="\n\n", flush=True)
    for name in names:
        try:
            for figure in SECTIONS[name](harness):
                figures.append(figure)
                results["figures"].append({"section": name, **figure.record()})
                print(report.text(figure.record()), flush=True)
        except Skipped as reason:
            results["skipped"][name] = str(reason)
            print(f"{name} was skipped: {reason}", file=sys.stderr)
        except (Failed, OSError) as failure:
            results["failed"][name] = str(failure)
            print(f"{name} FAILED: {failure}", file=sys.stderr)
    return figures


def main() -> int:
    """Return 1 if a section failed. A missed target is a figure like any other."""
    arguments = _parse_arguments()
    if arguments.markdown:
        print(page.markdown(arguments.markdown))
        return 0
    if arguments.publish:
        page.publish(arguments.publish)
        measured = {figure.get("section") for figure in arguments.publish["figures"]}
        if missing := [name for name in USUAL if name not in measured]:
            print(f"Warning: the page now lacks the sections {', '.join(missing)}.", file=sys.stderr)
        return 0
    build = arguments.build.resolve()
    folder = arguments.out or build / "bench"
    folder.mkdir(parents=True, exist_ok=True)
    for name in [name for name in os.environ if name.startswith("PYTHON")]:
        del os.environ[name]
    home = (arguments.home or build / "bench" / "home").resolve()
    os.environ["MAYFLY_HOME"] = str(home)
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    names = arguments.sections or USUAL
    stamp, start = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime()), time.monotonic()
    with tempfile.TemporaryDirectory(dir=folder, prefix="scratch-") as scratch:
        harness = Harness(
            build,
            home,
            Path(scratch).resolve(),
            arguments.effort,
            tuple(arguments.only),
            not arguments.no_rivals,
        )
        results: report.Record = {"version": FORMAT_VERSION, "time": stamp, "effort": arguments.effort}
        results |= {"machine": report.machine(harness), "figures": [], "skipped": {}, "failed": {}}
        figures = _measure(harness, names, results)

    for name in (f"results-{stamp}.json", "results.json"):
        (folder / name).write_text(json.dumps(results, indent=2) + "\n")
    if not arguments.no_plots:
        from . import plots

        plots.draw(figures, folder)
    if arguments.compare:
        print("\n" + report.comparison(results, arguments.compare))
    print(f"\nWrote {folder / 'results.json'} in {time.monotonic() - start:.0f} s.", file=sys.stderr)
    return 1 if results["failed"] else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Failed as failure:
        sys.exit(f"Mayfly does not run here: {failure}")
