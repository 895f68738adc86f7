"""Finds a pinned archive: in the cache, else at the machine's own Debian mirror, else upstream.

The checksum alone is trusted, so it does not matter where the bytes came from.
"""

import configparser
import hashlib
import http.client
import shutil
import subprocess
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from .cache import locked
from .report import BuildError, progress

APT_HELPER = "/usr/lib/apt/apt-helper"
DOWNLOAD_TIMEOUT_S = 60


@dataclass(frozen=True)
class Source:
    """One section of sources.ini."""

    name: str
    debian: str
    upstream: str
    sha256: str

    @property
    def file_name(self) -> str:
        """The archive's name in the cache."""
        return self.debian.rpartition("/")[2]


def read_sources(path: Path) -> dict[str, Source]:
    """Read sources.ini."""
    table = configparser.ConfigParser(interpolation=None)
    table.read_string(path.read_text())
    return {name: Source(name, **table[name]) for name in table.sections()}


def debian_pools() -> list[str]:
    """Return the pool of each Debian archive that apt is set to use: none on another distribution."""
    if not shutil.which("apt-get"):
        return []
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    listed = subprocess.run(command, capture_output=True, text=True, check=False).stdout.split()
    archives = sorted({address.rstrip("/") for address in listed})
    return [
        f"{archive}/pool/updates/main" if "security" in archive else f"{archive}/pool/main"
        for archive in archives
        if "debian" in archive.rpartition("/")[2]
    ]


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


def places(source: Source) -> Iterator[tuple[str, Callable[[str, Path], None]]]:
    """Yield each address of the archive in the order to try them, with the way to download from it."""
    for pool in debian_pools():
        yield f"{pool}/{urllib.parse.quote(source.debian)}", download_with_apt
    yield source.upstream, download_directly


def sha256_of(path: Path) -> str:
    """Return a file's checksum in hex."""
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fetch(source: Source, cache: Path) -> Path:
    """Return the path of the verified archive, downloading it if the cache has no sound copy."""
    archive = cache / "sources" / source.file_name
    with locked(cache, source.file_name):
        if archive.exists() and sha256_of(archive) == source.sha256:
            return archive
        progress("FETCH", source.file_name)
        archive.parent.mkdir(exist_ok=True)
        partial = archive.with_name(archive.name + ".partial")
        failures = []
        for address, download in places(source):
            partial.unlink(missing_ok=True)
            try:
                download(address, partial)
            except (OSError, http.client.HTTPException) as error:
                failures.append(f"{address}: {error}")
                continue
            if (found := sha256_of(partial)) == source.sha256:
                return partial.replace(archive)
            failures.append(f"{address}: wrong checksum {found}")
        partial.unlink(missing_ok=True)
    tried = "".join(f"\n  {failure}" for failure in failures)
    raise BuildError(
        f"cannot download {source.file_name}:{tried}\n"
        f"To supply it by hand, put the file whose SHA-256 is {source.sha256} at {archive}"
    )
