"""Makes the files of layers, and checks them."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from .libraries import xxh3_128
from .manifest import Layer
from .report import ImageError
from .streams import CHUNK_BYTES, chunks_of


def run_tool(name: str, *arguments: str | Path) -> str:
    """Run one of the host's programs, and return what it printed."""
    program = shutil.which(name, path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin")
    if not program:
        raise ImageError(f"{name} is missing: install the packages erofs-utils and xxhash")
    done = subprocess.run(
        [program, *arguments],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        restore_signals=False,  # with SIGXFSZ ignored, a limit on file size is an error that has a message
    )
    if done.returncode != 0:
        raise ImageError(f"{Path(name).name} failed: {done.stderr.strip()}")
    return done.stdout


def pack_layer(prefix: Path, tree: Path, path: Path) -> Layer:
    """Write the layer that holds a folder's files."""
    run_tool(str(prefix / "libexec/mayfly/make-layer"), tree, path)
    return Layer(Path(f"{path}.xxh").read_text().strip(), path)


def hash_of(path: Path) -> str:
    """Return the hash that names a layer."""
    with path.open("rb") as file:
        return xxh3_128(chunks_of(file))


def new_layer(scratch: Path, write: Callable[[BinaryIO], None]) -> Layer:
    """Return the layer that a function writes into a new file in the scratch folder."""
    path = scratch / f"{secrets.token_hex(8)}.erofs"
    with path.open("xb", CHUNK_BYTES) as file:
        write(file)
    return Layer(hash_of(path), path)


def is_sound(layer: Layer) -> bool:
    """Return whether a layer's file is there, and has the bytes that its hash says."""
    return layer.path.is_file() and hash_of(layer.path) == layer.hash
