"""Has pip choose and download the wheels that an image's Python can use. pip's own settings apply."""

import dataclasses
import json
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import confined_pip
from .report import ImageError, progress, shown
from .survey import Survey, normalized

FLAGS = ("--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--progress-bar=off")
# Lines of pip's that would name scratch folders.
NOISE = ("Saved ", "Requirement already satisfied: ", "Successfully downloaded ")


def name_and_version(wheel: Path) -> tuple[str, str]:
    """Return the normalized name and the version in a wheel's name."""
    name, version, *_ = wheel.name.split("-")
    return normalized(name), version


def explain_failure(output: str, survey: Survey, *, is_pinned: bool) -> str:
    """Return the cause of pip's failure, in Mayfly's terms."""
    if confined_pip.REFUSAL in output:
        return (
            "a requirement is source code, and building it would run its code on the host. The image takes "
            f"only {survey.usable_wheels()}: build one with `pip wheel` and pass its path to --pip, or run "
            "pip in a Dockerfile"
        )
    if "Retrying (Retry(total=0" in output or "Could not fetch URL" in output:
        return "pip cannot reach its package index: see its messages above"
    if found := re.search(r"No matching distribution found for (.+)|(\S+) is not a supported wheel", output):
        return (
            f"{found[1] or found[2]} has no wheel that the guest can use, or does not exist. "
            f"The image takes only {survey.usable_wheels()}"
        )
    if is_pinned and "(constraint)" in output:
        return (
            "the request conflicts with a package of the image that it builds on, whose versions cannot "
            "change: use --from python, and list all the packages"
        )
    return "pip failed: see its messages above"


def download_wheels(
    prefix: Path, survey: Survey, requirements: Sequence[str], pins: Mapping[str, str], folder: Path
) -> list[Path]:
    """Fill an empty folder with the wheels that the image lacks to meet the requirements, and return them.

    The requirements are arguments for pip. A package in pins may be chosen only at the version given there.
    """
    constraints, description, notes = folder / "constraints.txt", folder / "survey.json", folder / "notes.txt"
    constraints.write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))
    description.write_text(json.dumps(dataclasses.asdict(survey)))
    version = re.sub(r"[a-z].*", "", survey.markers["python_full_version"])
    command: list[str | Path] = [sys.executable, "-I", "-S", "-B", confined_pip.__file__]
    command += [prefix / "libexec/mayfly/pip.zip", description, notes, *FLAGS, f"--constraint={constraints}"]
    command += ["--implementation=cp", f"--python-version={version}", f"--abi={survey.abi}"]
    command += [*(f"--platform={platform}" for platform in survey.platforms()), *requirements]
    lines = []
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as pip:
        try:
            for line in pip.stdout or ():
                lines.append(line)
                if not line.startswith(NOISE):
                    progress(f"  {shown(line.rstrip(), 2000)}")
        except BaseException:
            pip.kill()
            raise
    if pip.returncode != 0:
        raise ImageError(explain_failure("".join(lines), survey, is_pinned=bool(pins)))
    for note in notes.read_text(encoding="utf-8").splitlines():
        progress(f"Warning: {shown(note)}")
    return sorted(folder.glob("*.whl"))
