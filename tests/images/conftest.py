"""A small Debian, for the tests of images that are not Mayfly's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_mirror():
    """The mirror that the user names, or else the one that apt uses, or else Debian's own."""
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    listed = subprocess.run(command, capture_output=True, text=True).stdout.split()
    used = (address for address in listed if address.rstrip("/").endswith("/debian"))
    return os.environ.get("MAYFLY_DEBIAN_MIRROR") or next(used, "http://deb.debian.org/debian")


@pytest.fixture(scope="session")
def debian_tar():
    """A tar of Debian 12's smallest root file system. It is made once, and kept in the build cache."""
    root = Path(__file__).resolve().parents[2]
    find = [sys.executable, "-Bc", "from images.builder.cache import *; print(cache_folder())"]
    path = Path(subprocess.check_output(find, cwd=root, text=True).strip(), f"tests/{RELEASE}-minbase.tar")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"{os.getpid()}.partial.tar")
        flags = ["--quiet", "--variant=minbase", f"--keyring={KEYRING}"]
        subprocess.run(["mmdebstrap", *flags, RELEASE, partial, debian_mirror()], check=True)
        partial.replace(path)
    return path


@pytest.fixture(scope="session")
def debian_home(command, debian_tar, tmp_path_factory):
    """A MAYFLY_HOME that holds that Debian as the image `debian`. Tests must not change it."""
    home = tmp_path_factory.mktemp("debian-home")
    environment = os.environ | {"MAYFLY_HOME": str(home)}
    subprocess.run([command, "image", "import", "debian", debian_tar], env=environment, check=True)
    yield home
    shutil.rmtree(home)


@pytest.fixture(scope="session")
def with_debian(debian_home):
    """with_debian(home) gives another MAYFLY_HOME the image `debian`."""

    def add_to(home):
        (home / "images/layers").mkdir(parents=True, exist_ok=True)
        for layer in (debian_home / "images/layers").iterdir():
            os.link(layer, home / "images/layers" / layer.name)
        shutil.copy(debian_home / "images/debian.image", home / "images")

    return add_to
