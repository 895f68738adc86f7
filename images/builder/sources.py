"""Finds a pinned archive: in the cache, else in the archives that the machine's apt uses, else upstream.

A wheel comes from the cache, or else from pip's package index.

The checksum alone is trusted, so it does not matter where the bytes came from.
"""

import configparser
import functools
import hashlib
import http.client
import os
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .cache import locked
from .report import BuildError, progress

APT_HELPER = "/usr/lib/apt/apt-helper"
DOWNLOAD_TIMEOUT_S = 60
# When every address has failed, all are tried again after each of these pauses.
RETRY_PAUSES_S = (1, 4)


@dataclass(frozen=True)
class Source:
    """One section of sources.ini."""

    name: str
    sha256: str
    debian: str = ""
    upstream: str = ""
    wheel: str = ""
    python: "Source | None" = None  # for a wheel: CPython's archive, which has the pip that downloads it

    @property
    def file_name(self) -> str:
        """The archive's name in the cache."""
        return self.wheel or self.debian.rpartition("/")[2]


def read_sources(path: Path) -> dict[str, Source]:
    """Read sources.ini."""
    table = configparser.ConfigParser(interpolation=None)
    table.read_string(path.read_text())
    sources: dict[str, Source] = {}
    for name in table.sections():
        sources[name] = Source(
            name, **table[name], python=sources["python"] if "wheel" in table[name] else None
        )
    return sources


def apt_pools() -> list[str]:
    """Return the pools of the Debian or Ubuntu archives that apt is set to use: none without apt.

    Ubuntu takes its source archives from Debian, and keeps them under the same names.
    """
    if not shutil.which("apt-get"):
        return []
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    pools = []
    for archive in sorted({address.rstrip("/") for address in listed}):
        name = archive.rpartition("/")[2]
        if "debian" in name:
            pools.append(f"{archive}/pool/updates/main" if "security" in archive else f"{archive}/pool/main")
        elif "ubuntu" in name:
            pools += [f"{archive}/pool/main", f"{archive}/pool/universe"]
    return pools


def download_with_apt(address: str, target: Path) -> None:
    """Download as apt would: with its proxy, its credentials and its kinds of address."""
    command = [APT_HELPER, "-qq", "-o", "APT::Sandbox::User=root", "download-file", address, str(target)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise OSError(done.stderr.strip().partition("\n")[0])


def download_directly(address: str, target: Path) -> None:
    """Download over HTTP or HTTPS."""
    with urllib.request.urlopen(address, timeout=DOWNLOAD_TIMEOUT_S) as reply, target.open("wb") as file:
        shutil.copyfileobj(reply, file)


def download_with_pip(python_archive: Path, requirement: str, target: Path) -> None:
    """Download a wheel as pip is set to, with the pip in CPython's archive: the host needs none."""
    with tempfile.TemporaryDirectory() as folder:
        unpack = ["tar", "-xf", str(python_archive), "-C", folder, "--wildcards", "*/_bundled/pip-*.whl"]
        subprocess.run(unpack, check=True)
        (pip,) = Path(folder).rglob("pip-*.whl")
        command = [sys.executable, f"{pip}/pip", "download", "--quiet", "--no-input", "--no-deps"]
        command += ["--only-binary=:all:", "--python-version=3.13", f"--dest={folder}", requirement]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise OSError(done.stderr.strip().rpartition("\n")[2])
        shutil.move(Path(folder, target.stem), target)


def places(source: Source, cache: Path) -> Iterator[tuple[str, Callable[[str, Path], None]]]:
    """Yield each address of the archive in the order to try them, with the way to download from it."""
    if source.python:
        requirement = "==".join(source.wheel.split("-")[:2])
        yield requirement, functools.partial(download_with_pip, fetch(source.python, cache))
        return
    in_pool = urllib.parse.quote(source.debian)
    if mirror := os.environ.get("MAYFLY_DEBIAN_MIRROR"):
        yield f"{mirror.rstrip('/')}/pool/main/{in_pool}", download_directly
    for pool in apt_pools():
        yield f"{pool}/{in_pool}", download_with_apt
    for address in source.upstream.split():
        yield address, download_directly


def sha256_of(path: Path) -> str:
    """Return a file's checksum in hex."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def try_each_place(source: Source, cache: Path, archive: Path) -> list[str]:
    """Download a sound copy to archive and return an empty list, or return why each address failed."""
    partial = archive.with_name(archive.name + ".partial")
    failures = []
    for address, download in places(source, cache):
        partial.unlink(missing_ok=True)
        try:
            download(address, partial)
        except (OSError, ValueError, http.client.HTTPException) as error:
            failures.append(f"{address}: {error}")
            continue
        if (found := sha256_of(partial)) == source.sha256:
            partial.replace(archive)
            return []
        failures.append(f"{address}: wrong checksum {found}")
    partial.unlink(missing_ok=True)
    return failures


def fetch(source: Source, cache: Path) -> Path:
    """Return the path of the verified archive, downloading it if the cache has no sound copy."""
    archive = cache / "sources" / source.file_name
    with locked(cache, source.file_name):
        if archive.exists() and sha256_of(archive) == source.sha256:
            return archive
        progress("FETCH", source.file_name)
        archive.parent.mkdir(exist_ok=True)
        pauses_s = list(RETRY_PAUSES_S)
        while (failures := try_each_place(source, cache, archive)) and pauses_s:
            progress("RETRY", f"{source.file_name} in {pauses_s[0]} s ({failures[-1]})")
            time.sleep(pauses_s.pop(0))
    if failures:
        tried = "".join(f"\n  {failure}" for failure in failures)
        setting = (
            "PIP_INDEX_URL to that of any package index"
            if source.wheel
            else "MAYFLY_DEBIAN_MIRROR to that of any Debian mirror"
        )
        raise BuildError(
            f"cannot download {source.file_name}:{tried}\n"
            f"To try another address, set {setting}.\n"
            f"To supply it by hand, put the file whose SHA-256 is {source.sha256} at {archive}"
        )
    return archive
