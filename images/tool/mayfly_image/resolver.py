"""Has pip choose and download the wheels that the guest can use. pip's own settings apply."""

import re
import subprocess
import sys
from pathlib import Path

from . import confined_pip
from .guest_python import GuestPython
from .report import ImageError

PLATFORMS = ("musllinux_1_2_x86_64", "musllinux_1_1_x86_64")
USABLE_WHEELS = "wheels for Python 3.13 that are pure Python or tagged musllinux x86_64"


def explain_failure(output: str, pinned: bool) -> str:
    """Return the cause of pip's failure, in Mayfly's terms."""
    if confined_pip.REFUSAL in output:
        return (
            "a requirement is source code, and building it would run its code on the host. "
            f"Images take only {USABLE_WHEELS}: build one with `pip wheel` and pass its path to --pip"
        )
    if "Retrying (Retry(total=0" in output or "Could not fetch URL" in output:
        return "pip cannot reach its package index: see its messages above"
    if found := re.search(r"No matching distribution found for (.+)|(\S+) is not a supported wheel", output):
        return (
            f"{found[1] or found[2]} has no wheel that the guest can use, or does not exist. "
            f"Images take only {USABLE_WHEELS}; manylinux wheels and source archives do not work"
        )
    if pinned and "(constraint)" in output:
        return (
            "the request conflicts with a package of the image that it builds on, whose versions cannot "
            "change: use --from python, and list all the packages"
        )
    return "pip failed: see its messages above"


def download_wheels(
    python: GuestPython, specs: list[str], requirement_files: list[Path], pins: dict[str, str], folder: Path
) -> list[Path]:
    """Fill a new folder with the wheels of the requirements and all that they need, and return them.

    A package in pins may be chosen only at the version given there.
    """
    folder.mkdir()
    constraints = folder / "constraints.txt"
    constraints.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
    command = python.command(
        confined_pip.__file__,
        python.prefix / "libexec/mayfly/pip.zip",
        *(
            "download",
            "--only-binary=:all:",
            "--no-input",
            "--disable-pip-version-check",
            "--progress-bar=off",
        ),
        *(f"--platform={platform}" for platform in PLATFORMS),
        *(f"--requirement={path}" for path in requirement_files),
        *(f"--constraint={constraints}", f"--dest={folder}", "--", *specs),
    )
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as pip:
        for line in pip.stdout or ():
            lines.append(line)
            if not line.startswith("Saved "):
                sys.stderr.write(f"  {line}")
    if pip.returncode != 0:
        raise ImageError(explain_failure("".join(lines), bool(pins)))
    return sorted(folder.glob("*.whl"))
