"""Downloads Debian's packages with the host's apt, which needs no root for that and installs nothing.

apt works in a folder of its own. Of the host's settings it takes only the mirror, and the proxies and logins
that reach it, so none of the host's hooks runs and none of those settings enters an image.
"""

import getpass
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, cast

from .dockerfile.archives import read_archive
from .dockerfile.draft import Draft
from .manifest import Layer
from .report import ImageError, progress, shown
from .streams import chunks_of

RELEASE = "trixie"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
OWN_SITE = "http://deb.debian.org"
FOLDERS = ("etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial", "var/cache/apt")
SETTINGS = """
Dir "{folder}/";
Dir::State::status "{folder}/status";
Dir::Etc::netrc "/etc/apt/auth.conf";
Dir::Etc::netrcparts "/etc/apt/auth.conf.d";
APT::Architecture "amd64";
APT::Architectures {{ "amd64"; }};
APT::Install-Recommends "false";
APT::Sandbox::User "{user}";
APT::Update::Error-Mode "any";
Acquire::Languages "none";
Acquire::Retries "3";
Debug::NoLocking "true";
"""


def check_host() -> None:
    """Refuse a host that cannot download Debian's packages, or cannot check their signatures."""
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb") and KEYRING.is_file()):
        raise ImageError(
            "the image is made of Debian's packages: install apt, dpkg and debian-archive-keyring here"
        )


def printed_by(*command: str) -> str:
    """Return what one of apt's programs says of the host's settings."""
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False).stdout


def source_lines() -> list[str]:
    """Return apt's sources: the mirror that the user names, or else the host's, or else Debian's own."""
    if mirror := os.environ.get("MAYFLY_DEBIAN_MIRROR"):
        security = os.environ.get("MAYFLY_DEBIAN_SECURITY_MIRROR")
    else:
        used = printed_by("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").split()
        by_name = {address.rstrip("/").rpartition("/")[2]: address for address in reversed(used)}
        # Whoever has a mirror of their own may be unable to reach Debian's.
        own = {name: f"{OWN_SITE}/{name}" for name in ("debian", "debian-security")}
        mirror, security = map((by_name if "debian" in by_name else own).get, own)
    if not security:
        progress("Warning: no mirror of debian-security is known, so the newest security fixes are left out")
    sources = [(mirror, RELEASE), (security, f"{RELEASE}-security")]
    return [f"deb [signed-by={KEYRING}] {address} {suite} main" for address, suite in sources if address]


class Apt:
    """apt in a folder that does not exist yet. It fetches the lists of packages when it first needs them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def run(self, *arguments: str) -> None:
        """Run apt-get, and show its messages only if it fails."""
        done = subprocess.run(
            ["apt-get", "--quiet", "--yes", *arguments],
            env=os.environ | {"APT_CONFIG": str(self.folder / "apt.conf")},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if done.returncode != 0:
            for line in (done.stdout + done.stderr).splitlines()[-20:]:
                progress(f"  {shown(line, 2000)}")
            if "NO_PUBKEY" in done.stdout + done.stderr:
                raise ImageError(
                    f"{KEYRING} lacks the keys of Debian {RELEASE}: upgrade debian-archive-keyring"
                )
            raise ImageError(
                "apt cannot get Debian's packages: see above. MAYFLY_DEBIAN_MIRROR can name a mirror"
            )

    def fetch_lists(self) -> None:
        """Make the folder, and fetch the lists."""
        check_host()
        progress(f"Fetching the lists of Debian {RELEASE}'s packages")
        self.folder.mkdir(mode=0o700)  # A proxy's address may have a password in it.
        for name in FOLDERS:
            (self.folder / name).mkdir(parents=True)
        connections = printed_by(
            "apt-config", "dump", "Acquire::http", "Acquire::https", "Acquire::ForceIPv4"
        )
        (self.folder / "apt.conf").write_text(
            connections + SETTINGS.format(folder=self.folder, user=getpass.getuser())
        )
        (self.folder / "etc/apt/sources.list").write_text("\n".join([*source_lines(), ""]))
        (self.folder / "status").touch()
        self.run("update")

    def download(self, names: Sequence[str], status: str, target: Path) -> list[Path]:
        """Fill a folder with the packages, and all that they need of a system that has dpkg's status file."""
        if not self.folder.exists():
            self.fetch_lists()
        (self.folder / "status").write_text(status, errors="surrogateescape")
        (target / "partial").mkdir()
        progress("Downloading Debian's packages")
        self.run("install", "--download-only", f"--option=Dir::Cache::archives={target}", "--", *names)
        return sorted(target.glob("*.deb"))


def layer_of_packages(packages: list[Path], folder: Path) -> Layer:
    """Return a layer with the packages' files. None of their scripts has run, and dpkg does not know them."""
    draft = Draft([])
    with (folder / "spool").open("w+b") as spool:
        for package in packages:
            with subprocess.Popen(["dpkg-deb", "--fsys-tarfile", package], stdout=subprocess.PIPE) as reader:
                assert reader.stdout
                draft.apply(read_archive(chunks_of(cast(BinaryIO, reader.stdout)), spool))
            if reader.returncode != 0:
                raise ImageError(f"dpkg-deb cannot read {package.name}")
        return draft.to_layers(folder)[0]
