"""An image's manifest: the text file NAME.image that lists its layers, and says how its programs start."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from .report import ImageError, shown

VERSIONS = {f"mayfly-image {version}": version for version in (1, 2, 3)}
# The runner in the installation's runner layer, which every upgrade replaces.
INSTALLED_RUNNER = "/usr/libexec/mayfly/runner"
# Those of the default image, which a manifest before version 3 is taken to have.
FIRST_LANGUAGES = ["bash", "python"]
LAYERS_MAX = 15
IMAGE_BYTES_MAX = 16 * 2**30
MANIFEST_BYTES_MAX = 2**20


@dataclass(frozen=True)
class Layer:
    """An EROFS file, and its XXH3-128 hash in hex."""

    hash: str
    path: Path


@dataclass
class Manifest:
    """The layers are listed bottom first. The runner is a command line, or empty if the image has none.

    `user` is Docker's USER, and is empty only in an image that stands on one of Mayfly's own. `notes` are
    for this tool alone. `is_step` is for the unsaved image of a build's step, which is given no /home/user.
    """

    layers: list[Layer] = field(default_factory=list)
    preload: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    runner: str = ""
    user: str = ""
    workdir: str = ""
    entrypoint: list[str] = field(default_factory=list)
    command: list[str] = field(default_factory=list)
    runner_layer: str = ""
    notes: dict[str, str] = field(default_factory=dict)
    languages: list[str] = field(default_factory=list)
    is_step: bool = False


def read_line(manifest: Manifest, keyword: str, value: str, folder: Path) -> bool:
    """Add a line that every version has, and return whether it was one."""
    if keyword == "layer" and (found := re.fullmatch(r"([0-9a-f]{32}) (.+)", value, re.DOTALL)):
        manifest.layers.append(Layer(found[1], folder / found[2]))
    elif keyword == "preload" and re.fullmatch(r"\S+", value):
        manifest.preload.append(value)
    elif keyword == "env" and (found := re.fullmatch(r"([^=]+)=(.*)", value, re.DOTALL)):
        manifest.environment[found[1]] = found[2]
    elif keyword == "runner" and value.startswith("/") and not manifest.runner:
        manifest.runner = value
    else:
        return False
    return True


def read_newer_line(manifest: Manifest, keyword: str, value: str) -> bool:
    """Add a line that came with version 3, and return whether it was one."""
    if keyword in ("entrypoint", "command"):
        getattr(manifest, keyword).append(value)
    elif keyword in ("user", "workdir", "runner-layer") and value:
        setattr(manifest, keyword.replace("-", "_"), value)
    elif keyword == "language" and value:
        manifest.languages.append(value)
    elif keyword == "note" and value:
        key, _, text = value.partition(" ")
        manifest.notes[key] = text
    else:
        return False
    return True


def read_manifest(path: Path) -> Manifest:
    """Read a manifest, whose layers need not exist."""
    header, *lines = path.read_bytes().decode(errors="surrogateescape").split("\n")
    version = VERSIONS.get(header)
    if not version:
        raise ImageError(f"{path} is damaged or from a newer Mayfly: it starts with '{shown(header, 40)}'")
    manifest = Manifest()
    if version == 1:
        manifest = Manifest(environment={"PYTHONHASHSEED": "0"}, runner=INSTALLED_RUNNER)
    if version < 3:
        manifest.languages = list(FIRST_LANGUAGES)
    for number, line in enumerate(lines, 2):
        if not line or line.startswith("#"):
            continue
        keyword, _, value = line.partition(" ")
        if version >= 3:
            value = re.sub(r"\\([\\n])", lambda found: "\n" if found[1] == "n" else "\\", value)
        known = read_line(manifest, keyword, value, path.parent)
        if not known and not (version >= 3 and read_newer_line(manifest, keyword, value)):
            raise ImageError(f"{path} is damaged: line {number} is not understood")
    if not manifest.layers:
        raise ImageError(f"{path} is damaged: it names no layer")
    return manifest


def format_manifest(manifest: Manifest, folder: Path) -> bytes:
    """Return the bytes of a manifest that is to lie in a folder, in the oldest version that can hold it."""
    for name in manifest.environment:
        if not name or "=" in name:
            raise ImageError(f"'{shown(name)}' cannot name an environment variable")
    folder = folder.resolve()
    lines = [
        *(f"layer {layer.hash} {os.path.relpath(layer.path.resolve(), folder)}" for layer in manifest.layers),
        *([f"runner {manifest.runner}"] if manifest.runner else []),
        *(f"preload {module}" for module in manifest.preload),
        *(f"env {name}={value}" for name, value in manifest.environment.items()),
    ]
    settings = {"user": manifest.user, "workdir": manifest.workdir, "runner-layer": manifest.runner_layer}
    newer_lines = [
        *(f"{keyword} {value}" for keyword, value in settings.items() if value),
        *(f"entrypoint {word}" for word in manifest.entrypoint),
        *(f"command {word}" for word in manifest.command),
        *(f"note {key} {text}" for key, text in manifest.notes.items()),
        *(["step"] if manifest.is_step else []),
    ]
    has_more_languages = not set(manifest.languages) <= set(FIRST_LANGUAGES)
    version = 3 if newer_lines or has_more_languages or any("\n" in line for line in lines) else 2
    if version == 3:
        newer_lines += (f"language {entry}" for entry in manifest.languages)
        lines = [line.replace("\\", "\\\\").replace("\n", "\\n") for line in lines + newer_lines]
    for line in lines:
        if re.search("[\0\ud800-\udc7f\udd00-\udfff]", line):
            raise ImageError(f"the image's setting '{shown(line)}' holds a NUL or is not Unicode")
    content = "\n".join([f"mayfly-image {version}", *lines, ""]).encode(errors="surrogateescape")
    if len(content) > MANIFEST_BYTES_MAX:
        raise ImageError("the image's variables, command and labels come to more than 1 MiB")
    return content


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Write a manifest so that a reader, even after a crash, finds the old one or the new one whole."""
    content = format_manifest(manifest, path.parent)
    partial = path.with_suffix(".partial")
    try:
        partial.write_bytes(content)
        replace_durably(partial, path)
    finally:
        partial.unlink(missing_ok=True)


def replace_durably(partial: Path, path: Path) -> None:
    """Give a finished file its name, once its bytes are on disk."""
    with partial.open("rb") as file:
        os.fsync(file.fileno())
    partial.replace(path)
