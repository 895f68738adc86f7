"""Gives a user's image its own copy of the runner.

The runner is compiled for one build of CPython. An upgrade replaces the installed runner, but a user's image
keeps its libpython, so it must keep the runner as well. Only the program is copied. Its Python half, the
package mayfly_guest, has to match the host's programs, and always comes from the installation.
"""

from pathlib import Path, PurePosixPath

from .files import add_path
from .layers import unpack_layer
from .manifest import INSTALLED_RUNNER, Layer

KEPT_RUNNER = "/usr/libexec/mayfly/kept/runner"


def keep_runner(prefix: Path, tree: Path, scratch: Path) -> str:
    """Copy the installed runner into a new layer's tree, and return the copy's path in the guest."""
    path = prefix / "share/mayfly/layers/runner.erofs"
    installed = unpack_layer(Layer(Path(f"{path}.xxh").read_text().strip(), path), scratch / "runner")
    add_path(installed / INSTALLED_RUNNER.lstrip("/"), PurePosixPath(KEPT_RUNNER.lstrip("/")), tree)
    return KEPT_RUNNER
