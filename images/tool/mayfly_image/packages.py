"""Adds Python packages to an image. The host downloads wheels, and the image's Python installs them."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .lending import run_with_files
from .manifest import Layer, Manifest
from .report import progress
from .resolver import download_wheels, name_and_version
from .runner import find_python, has_c_runner
from .store import Store
from .survey import GUEST_PROGRAMS, take_survey


def install_packages(
    store: Store, manifest: Manifest, scratch: Path, requirements: Sequence[str]
) -> list[Layer]:
    """Return the layer that meets the requirements, which are arguments for pip, or none if they are met."""
    survey = take_survey(store, manifest, scratch)
    in_front = [package for package in survey.installed if not package.is_behind]
    # On an image that stands on `python`, packages keep their versions.
    pins = {package.name: package.version for package in in_front} if has_c_runner(manifest) else {}
    progress(
        f"Resolving packages for Python {survey.markers['python_version']} ({survey.c_library or 'static'})"
    )
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        wheels = download_wheels(store.prefix, survey, requirements, pins, Path(folder))
        if not wheels:
            progress("The image has them all already")
            return []
        versions = dict(map(name_and_version, wheels))
        for old in (package for package in survey.installed if package.name in versions):
            progress(f"Replacing {old.name} {old.version} with {versions[old.name]}")
        replaced = [(package.name, package.folder) for package in in_front if package.name in versions]
        files: dict[str, Path | str] = {wheel.name: wheel for wheel in wheels}
        files["plan.json"] = json.dumps({"folders": survey.folders, "replaced": replaced})
        files["wheels.py"] = GUEST_PROGRAMS / "wheels.py"
        return [run_with_files(store, manifest, scratch, [survey.python, "-B", "wheels.py"], files)]


def compile_modules(store: Store, manifest: Manifest, scratch: Path, paths: list[str]) -> list[Layer]:
    """Return the layer with the bytecode of those files that are modules of the image's Python, if any."""
    libraries = [path for path in paths if "/lib/python3" in path or "/lib64/python3" in path]
    if not libraries or not (python := find_python(store, manifest, scratch)):
        return []
    files: dict[str, Path | str] = {
        "modules.py": GUEST_PROGRAMS / "modules.py",
        "files.json": json.dumps(libraries),
    }
    return [run_with_files(store, manifest, scratch, [python, "-B", "modules.py"], files)]
