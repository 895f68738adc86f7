"""Runs code in an image that has not been saved yet."""

import os
import subprocess
import tempfile
from pathlib import Path

from .manifest import Manifest, write_manifest
from .report import ImageError


def run_in_image(prefix: Path, manifest: Manifest, scratch: Path, *arguments: str | Path) -> None:
    """Run `mayfly run` with the arguments, under a home of its own that has only this image."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    (home / "images").mkdir()
    write_manifest(home / "images/new.image", manifest)
    done = subprocess.run(
        [prefix / "bin/mayfly", "run", "--image", "new", *arguments],
        env=os.environ | {"MAYFLY_HOME": str(home)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode != 0:
        raise ImageError(f"the image does not start, so it was not saved:\n{done.stderr.rstrip()}")
