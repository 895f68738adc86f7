"""Makes images of Debian with its own Python, or with one of conda-forge's in /usr/local."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

from debian_root import RELEASE, make_debian

GUEST_PREFIX = "/usr/local"


def debian_tar(cache: Path, *packages: str) -> Path:
    """Return a tar of Debian's smallest system and these packages. It is made once, and kept."""
    tar = cache / f"tests/{'+'.join([f'{RELEASE}-minbase', *packages])}.tar"
    if not tar.exists():
        make_debian(tar, *(f"--include={package}" for package in packages))
    return tar


def conda_prefix(cache: Path, version: str, requirements: list[str]) -> Path:
    """Return a folder with that Python and those packages of PyPI's. It is made once, and kept."""
    digest = hashlib.sha256(repr(requirements).encode()).hexdigest()[:16]
    prefix = cache / f"pythons/{version}-{digest}"
    ready = prefix / ".ready"
    if ready.exists():
        return prefix
    if not shutil.which("micromamba"):
        sys.exit("This needs micromamba, to fetch Pythons from conda-forge.")
    print(f"Making {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    create = ["micromamba", "create", "--quiet", "--yes", "--no-pyc", "--channel=conda-forge"]
    create += [f"--root-prefix={cache}/pythons/micromamba"]
    tools = cache / "pythons/tools"
    if not (tools / "bin/uv").exists():
        subprocess.run([*create, f"--prefix={tools}", "uv"], check=True)
    place = [f"--prefix={prefix}", f"--relocate-prefix={GUEST_PREFIX}"]
    subprocess.run([*create, *place, f"python={version}"], check=True)
    install = [f"{tools}/bin/uv", "pip", "install", "--quiet", "--no-cache", "--compile-bytecode"]
    subprocess.run([*install, f"--python={prefix}/bin/python3", *requirements], check=True)
    ready.touch()
    return prefix


class Home:
    """A MAYFLY_HOME that keeps its images from one run to the next."""

    def __init__(self, build: Path, folder: Path) -> None:
        self.mayfly = str(build / "bin/mayfly")
        self.images = folder / "images"
        self.environment = os.environ | {"MAYFLY_HOME": str(folder)}

    def make(self, verb: str, name: str, *arguments: str, dockerfile: str = "") -> Path:
        """Run `mayfly image VERB NAME`, unless the image is there. Return its manifest."""
        manifest = self.images / f"{name}.image"
        if not manifest.exists():
            command = [self.mayfly, "image", verb, name, *arguments]
            subprocess.run(command, input=dockerfile, text=True, env=self.environment, check=True)
        return manifest

    def add_conda(self, cache: Path, prefix: Path) -> Path:
        """Make an image that is named as the prefix's folder is, and return its manifest."""
        self.make("import", "debian", str(debian_tar(cache)))
        dockerfile = f"FROM debian\nCOPY . {GUEST_PREFIX}\nENV LANG=C.UTF-8\n"
        return self.make("build", prefix.name, "-f", "-", str(prefix), dockerfile=dockerfile)
