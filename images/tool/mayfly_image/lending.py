"""Runs a step in a VM with some of the host's files, which are lent to it and stay out of its layer."""

import dataclasses
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from .convert import layer_from_tar
from .dockerfile.draft import Draft
from .dockerfile.nodes import new_file, split
from .files import host_file
from .manifest import LAYERS_MAX, Layer, Manifest
from .merge import fit_layers
from .report import ImageError, progress, shown
from .store import Store
from .trial import StepError, StepLimits, record_changes

FOLDER = "/.lent"
LIMITS = StepLimits(has_network=False, timeout_s=4 * 3600, disk_mib=15 * 1024)


def run_with_files(
    store: Store,
    manifest: Manifest,
    scratch: Path,
    command: Sequence[str],
    files: Mapping[str, Path | str],
) -> Layer:
    """Run a command with no network in FOLDER, which has each of the files or texts under its name.

    Return what it changed, as a layer in scratch. If it fails, the error is the last line that it printed.
    """
    lines = ["it printed nothing"]

    def log(line: str) -> None:
        lines[0] = line.strip() or lines[0]
        progress(f"  {shown(line.rstrip(), 2000)}")

    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        lent = Draft(manifest.layers)
        for name, source in files.items():
            *above, last = split(f"{FOLDER}/{name}")
            node = new_file(source, 0o644) if isinstance(source, str) else host_file(source)
            lent.put((*lent.make_folders(tuple(above)), last), node)
        layers = fit_layers(store, manifest.layers, scratch, LAYERS_MAX - 1) + lent.to_layers(Path(folder))
        image = dataclasses.replace(manifest, layers=layers, runner_layer="")
        try:
            flags = ["--user=root", f"--cwd={FOLDER}"]
            changes = record_changes(store.prefix, image, scratch, command, LIMITS, flags=flags, log=log)
        except StepError as error:
            raise ImageError(
                f"a step in a VM ended with status {error.status}: {shown(lines[0], 400)}"
            ) from None
    layer = layer_from_tar(changes.tar, scratch, manifest.layers)
    changes.tar.unlink()
    return layer
