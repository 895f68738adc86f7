"""Where images are kept: the shipped ones under Mayfly's prefix, and the user's own in the data folder.

A user's image holds a link to, or a copy of, every layer that it needs, so it survives an upgrade. Layers
are named by their hash and shared between images; one that no image lists any more is deleted.
"""

import contextlib
import dataclasses
import fcntl
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from .manifest import Layer, Manifest, read_manifest, replace_durably, write_manifest
from .report import ImageError, progress

# Shipped images are known by name, since under the prefix ~/.local they share a folder with the user's.
SHIPPED_NAMES = ("python", "data")


def check_name(name: str) -> None:
    """Refuse a name that could not be a file's, or that could be taken for a flag."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise ImageError(
            f"{name!r} cannot name an image: use up to 64 letters, digits, '.', '_' and '-', "
            "starting with a letter or a digit"
        )


def link_or_copy(source: Path, target: Path) -> None:
    """Make target hold source's bytes, without a second copy where the file system allows."""
    partial = target.with_suffix(".partial")
    partial.unlink(missing_ok=True)
    try:
        os.link(source, partial)
    except OSError:
        shutil.copyfile(source, partial)
    replace_durably(partial, target)
    # Renaming one link of a file onto another does nothing.
    partial.unlink(missing_ok=True)


class Store:
    """The images of one installation and one user. Change it only while holding `exclusively`."""

    def __init__(self, prefix: Path, data_folder: Path) -> None:
        self.prefix = prefix.absolute()
        self.shipped_folder = self.prefix / "share/mayfly/images"
        self.own_folder = data_folder.absolute() / "images"
        self.layer_folder = self.own_folder / "layers"

    def paths(self) -> dict[str, Path]:
        """Return each image's manifest by the image's name, the shipped ones first."""
        folders = (self.shipped_folder, self.own_folder)
        return {path.stem: path for folder in folders for path in sorted(folder.glob("*.image"))}

    def path_of(self, name: str) -> Path:
        """Return an image's manifest."""
        check_name(name)
        paths = self.paths()
        if name not in paths:
            remedy = "`make images` builds it" if name == "data" else f"there are: {', '.join(paths)}"
            raise ImageError(f"there is no image called {name}; {remedy}")
        return paths[name]

    @contextlib.contextmanager
    def exclusively(self) -> Iterator[Path]:
        """Wait for other changes to end, and yield an empty scratch folder on the store's file system."""
        self.layer_folder.mkdir(parents=True, exist_ok=True)
        with (self.own_folder / ".lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                progress("Waiting for another `mayfly image` to finish")
                fcntl.flock(lock, fcntl.LOCK_EX)
            scratch = self.own_folder / ".scratch"
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

    def save(self, name: str, manifest: Manifest) -> None:
        """Add an image, or replace the one of that name."""
        kept = [Layer(layer.hash, self.layer_folder / f"{layer.hash}.erofs") for layer in manifest.layers]
        for source, target in zip(manifest.layers, kept, strict=True):
            # Replacing a stored layer that has the same hash mends it, should it be damaged.
            if not (target.path.exists() and target.path.samefile(source.path)):
                link_or_copy(source.path, target.path)
        write_manifest(self.own_folder / f"{name}.image", dataclasses.replace(manifest, layers=kept))
        self.delete_unused_layers()

    def remove(self, name: str) -> None:
        """Remove one of the user's images. Running VMs and saved sandboxes keep what they use."""
        path = self.path_of(name)
        if name in SHIPPED_NAMES or path.parent != self.own_folder:
            raise ImageError(f"{name} is shipped with Mayfly and cannot be removed")
        path.unlink()
        self.delete_unused_layers()

    def delete_unused_layers(self) -> None:
        """Delete the layers that no image lists: none, while a manifest cannot be read."""
        try:
            manifests = [read_manifest(path) for path in self.own_folder.glob("*.image")]
        except ImageError:
            return
        used = {layer.path.name for manifest in manifests for layer in manifest.layers}
        for path in self.layer_folder.iterdir():
            if path.name not in used:
                path.unlink()
