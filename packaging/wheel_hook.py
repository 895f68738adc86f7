"""Builds Mayfly, and puts the command and the default image into the wheel.

They are installed into the environment's own bin, libexec and share. `mayfly` is then the program itself,
with no Python to start first.
"""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_DATA_FOLDERS = ("libexec", "share/mayfly", "share/doc", "share/bash-completion", "share/zsh")

# What pip sets for its own isolation would hide packages from the Python programs that the build runs.
_NOT_FOR_MAKE = ("PYTHONPATH", "PYTHONNOUSERSITE", "MAKEFLAGS", "MAKELEVEL")


class Hook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if (platform.system(), platform.machine(), platform.libc_ver()[0]) != ("Linux", "x86_64", "glibc"):
            raise RuntimeError("Mayfly builds only on x86-64 Linux with glibc")
        self._stage = tempfile.TemporaryDirectory()
        stage = Path(self._stage.name)
        environment = {name: value for name, value in os.environ.items() if name not in _NOT_FOR_MAKE}
        if subprocess.call(["make", "install-portable", f"DESTDIR={stage}"], cwd=self.root, env=environment):
            raise RuntimeError("the build failed; it needs the system packages that mk/packages.txt lists")

        tagging = [Path(self.root, "packaging/platform-tag"), stage / "bin/mayfly"]
        build_data["tag"] = f"py3-none-{subprocess.check_output(tagging, text=True).strip()}"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(stage / "bin" / "mayfly"): "mayfly"}
        build_data["shared_data"] = {str(stage / folder): folder for folder in _DATA_FOLDERS}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._stage.cleanup()
