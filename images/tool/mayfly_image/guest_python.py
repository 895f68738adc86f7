"""Runs the guest's Python on the host, for pip and for the compiler.

Only that interpreter has the guest's version, markers and bytecode. It is unpacked from the shipped base
layer, so no package is on its path.
"""

import functools
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .layers import unpack_layer
from .manifest import read_manifest
from .report import ImageError
from .store import Store

FILES_A_BATCH = 200


class GuestPython:
    """The interpreter, unpacked into a new folder."""

    def __init__(self, store: Store, folder: Path) -> None:
        self.prefix = store.prefix
        self.root = unpack_layer(read_manifest(store.shipped_folder / "python.image").layers[0], folder)

    def command(self, *arguments: str | Path) -> list[str | Path]:
        """Return the command line that runs the interpreter, deaf to PYTHON* variables."""
        loader = (self.root / "lib/ld-musl-x86_64.so.1", "--library-path", self.root / "usr/lib")
        return [*loader, self.root / "usr/bin/python3.13", "-I", "-S", "-B", *arguments]

    def compile(self, tree: Path, folder: Path) -> None:
        """Give each .py file under folder, in the root tree, a .pyc that is never checked against it."""
        sources = [
            path
            for path in sorted(folder.rglob("*.py"))
            if path.is_file() and not path.is_symlink() and not (path.parent / "__pycache__").is_symlink()
        ]
        batches = [sources[start : start + FILES_A_BATCH] for start in range(0, len(sources), FILES_A_BATCH)]
        # compileall's own -j cannot be used: this interpreter starts only through its loader.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            list(pool.map(functools.partial(self.compile_batch, tree), batches))

    def compile_batch(self, tree: Path, sources: list[Path]) -> None:
        """Compile some files in one process."""
        options = ["-qq", "-f", "--invalidation-mode", "unchecked-hash", "-s", str(tree), "-p", "/"]
        command = self.command("-W", "ignore", "-m", "compileall", *options, *sources)
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        # Status 1 means that some file is not valid Python, as templates and test data often are not.
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise ImageError(f"compiling the packages failed with status {done.returncode}: {done.stderr}")
