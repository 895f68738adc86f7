"""What a large image costs, and files on disk."""

import json
from collections.abc import Iterator

from ..figure import Figure
from ..harness import (
    HELLO,
    HOST_PYTHON,
    PROGRAMS,
    START_BASELINE,
    Command,
    Harness,
    on_cores,
    run,
    time_processes,
)
from .memory import LIVE_VMS, held_mib

LARGE_IMAGE = "bench-large"
LARGE_BYTES = 2 << 30
STOCK_IMAGE = "dev"
WRITTEN_MIB = 256


def _image_sizes(harness: Harness) -> dict[str, int]:
    rows = map(json.loads, run([harness.mayfly, "image", "list", "--json"]).splitlines())
    return {row["name"]: row["size_bytes"] for row in rows}


def install_stock_image(harness: Harness) -> None:
    """Build it, unless the benchmark's home has it."""
    if STOCK_IMAGE not in _image_sizes(harness):
        run([harness.mayfly, "image", "install", STOCK_IMAGE])


def _large_image(harness: Harness) -> str:
    """Return the stock Debian image, or one that adds copies of its files if that has less than 2 GiB."""
    install_stock_image(harness)
    if _image_sizes(harness)[STOCK_IMAGE] >= LARGE_BYTES:
        return STOCK_IMAGE
    context = harness.scratch / "large"
    context.mkdir()
    lines = [f"FROM {STOCK_IMAGE}", "USER root"]
    while _image_sizes(harness).get(LARGE_IMAGE, 0) < LARGE_BYTES or len(lines) == 2:
        lines.append(f"RUN cp -a /usr/lib /opt/copy-{len(lines)}")
        (context / "Dockerfile").write_text("\n".join(lines) + "\n")
        run([harness.mayfly, "image", "build", LARGE_IMAGE, context])
    return LARGE_IMAGE


def large(harness: Harness) -> Iterator[Figure]:
    """A Debian image of 2 GiB or more: memory per live VM, and the whole `mayfly exec` process."""
    image = _large_image(harness)
    size = f"{_image_sizes(harness)[image] / 2**30:.1f} GiB"
    commands: list[Command] = [
        [harness.mayfly, "exec", "--image", image, "--", "true"],
        [HOST_PYTHON, "-I", "-c", "pass"],
    ]
    ours, theirs = time_processes(commands, harness.count(200), expected="")
    title = f"Whole `mayfly exec -- true` on a Debian of {size}"
    yield Figure("large-cold", title, "ms", ours, START_BASELINE, theirs, 1)
    samples = [held_mib(harness, LIVE_VMS, image) / LIVE_VMS for _ in range(harness.count(3))]
    yield Figure(
        "large-memory", f"All-in memory per live VM of it, after `{HELLO}`", "MiB", samples, target=3
    )


def disk(harness: Harness) -> Iterator[Figure]:
    """Writing a large file and many small ones under `--disk`, beside the host's own file system."""
    program = PROGRAMS / "write_files.py"
    for key, title, count, size in (
        ("disk-large", f"Writing a file of {WRITTEN_MIB} MiB under `--disk`", 1, WRITTEN_MIB << 20),
        ("disk-small", "Writing 10,000 files of 10 KiB under `--disk`", 10_000, 10 << 10),
    ):
        ours, theirs = [], []
        with on_cores(1):
            for _ in range(harness.count(10)):
                ours.append(float(run([harness.mayfly, "run", "--disk", 1024, program, ".", count, size])))
                theirs.append(float(run([HOST_PYTHON, "-I", program, harness.scratch, count, size])))
        yield Figure(key, title, "ms", ours, "`python3`", theirs)
