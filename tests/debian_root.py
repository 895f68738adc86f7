"""Makes Debian root file systems for tests, from the mirror that apt uses."""

import os
import subprocess
from pathlib import Path

RELEASE = "bookworm"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def debian_mirror() -> str:
    """The mirror that the user names, or else the one that apt uses, or else Debian's own."""
    command = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    listed = subprocess.run(command, capture_output=True, text=True).stdout.split()
    used = (address for address in listed if address.rstrip("/").endswith("/debian"))
    return os.environ.get("MAYFLY_DEBIAN_MIRROR") or next(used, "http://deb.debian.org/debian")


def make_debian(tar: Path, *flags: str) -> None:
    """Write Debian's smallest system to `tar`, whole or not at all. The flags are mmdebstrap's."""
    tar.parent.mkdir(parents=True, exist_ok=True)
    partial = tar.with_name(f"{os.getpid()}.partial.tar")
    command = ["mmdebstrap", "--quiet", "--variant=minbase", f"--keyring={KEYRING}", *flags]
    subprocess.run([*command, RELEASE, str(partial), debian_mirror()], check=True)
    partial.replace(tar)
