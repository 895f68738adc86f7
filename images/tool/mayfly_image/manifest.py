"""An image's manifest: the text file NAME.image that lists its layers, runner, preloads and variables."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from .report import ImageError

HEADER = "mayfly-image 2"
FIRST_HEADER = "mayfly-image 1"
# The runner in the installation's runner layer, which every upgrade replaces.
INSTALLED_RUNNER = "/usr/libexec/mayfly/runner"
LAYERS_MAX = 15


@dataclass(frozen=True)
class Layer:
    """An EROFS file, and its XXH3-128 hash in hex."""

    hash: str
    path: Path


@dataclass
class Manifest:
    """The layers are listed bottom first. The runner is a command line, or empty if the image has none."""

    layers: list[Layer] = field(default_factory=list)
    preload: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    runner: str = ""


def read_manifest(path: Path) -> Manifest:
    """Read a manifest, whose layers need not exist."""
    header, *lines = path.read_text(errors="replace").split("\n")
    if header not in (HEADER, FIRST_HEADER):
        raise ImageError(f"{path} is damaged or from a newer Mayfly: it does not start with '{HEADER}'")
    manifest = Manifest()
    if header == FIRST_HEADER:
        manifest = Manifest(environment={"PYTHONHASHSEED": "0"}, runner=INSTALLED_RUNNER)
    for number, line in enumerate(lines, 2):
        if found := re.fullmatch(r"layer ([0-9a-f]{32}) (.+)", line):
            manifest.layers.append(Layer(found[1], path.parent / found[2]))
        elif found := re.fullmatch(r"preload (\S+)", line):
            manifest.preload.append(found[1])
        elif found := re.fullmatch(r"env ([^=]+)=(.*)", line):
            manifest.environment[found[1]] = found[2]
        elif not manifest.runner and (found := re.fullmatch(r"runner (/.*)", line)):
            manifest.runner = found[1]
        elif line and not line.startswith("#"):
            raise ImageError(f"{path} is damaged: line {number} is not understood")
    return manifest


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Write a manifest so that a reader, even after a crash, finds the old one or the new one whole."""
    folder = path.parent.resolve()
    lines = [
        HEADER,
        *(f"layer {layer.hash} {os.path.relpath(layer.path.resolve(), folder)}" for layer in manifest.layers),
        *([f"runner {manifest.runner}"] if manifest.runner else []),
        *(f"preload {module}" for module in manifest.preload),
        *(f"env {name}={value}" for name, value in manifest.environment.items()),
    ]
    partial = path.with_suffix(".partial")
    partial.write_text("\n".join(lines) + "\n")
    replace_durably(partial, path)


def replace_durably(partial: Path, path: Path) -> None:
    """Give a finished file its name, once its bytes are on disk."""
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(path)
