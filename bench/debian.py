"""One Debian image, and the ways to run a command among its files: in Mayfly, on the host and elsewhere.

The image is `judge` with what bench/image adds. The host's copy is a folder, which a VM sends as a tar.
Everywhere the command runs as root, with no network but loopback, and writes to a /tmp that is in memory.
"""

import functools
import hashlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .harness import PROGRAMS, Command, Failed, Harness, Skipped, expect, run

IMAGE = "bench"
DEFINITION = Path(__file__).parent / "image"
SOURCES = DEFINITION / "sources"
MAYFLY, HOST = "Mayfly", "the host"
LIMITS: Command = ["--memory", 2048, "--timeout", 120]

Place = Callable[[Command], Command]


@dataclass
class Debian:
    """The image, and the host's copy of its files."""

    harness: Harness
    root: Path
    variables: list[str]

    def in_mayfly(self, command: Command) -> Command:
        """Return what runs the command in a new VM."""
        flags = ["--image", IMAGE, *LIMITS]
        return [self.harness.mayfly, "exec", *flags, "--", *self._in_tmp(command)]

    def on_host(self, command: Command) -> Command:
        """Return what runs the command as a plain process, under chroot."""
        unshare = ["unshare", "--map-root-user", "--mount", "--net"]
        return [*unshare, "sh", "-e", PROGRAMS / "enter.sh", self.root, *self._in_tmp(command)]

    def in_bubblewrap(self, command: Command) -> Command:
        """Return what runs the command in bubblewrap."""
        options = "--unshare-all --die-with-parent --uid 0 --proc /proc --dev /dev --tmpfs /tmp"
        return ["bwrap", "--ro-bind", self.root, "/", *options.split(), *self._in_tmp(command)]

    def in_gvisor(self, command: Command) -> Command:
        """Return what runs the command in gVisor, after its first second, in which its clock is slow."""
        runsc: Command = ["runsc", "--rootless", "--network=none", "--root", self.harness.scratch / "runsc"]
        later = ["sh", "-c", 'sleep 1.2; exec "$@"', "sh", *command]
        return [*runsc, "do", "--root", self.root, "--cwd", "/", *self._in_tmp(later)]

    def rivals(self) -> dict[str, Place]:
        """Return the other sandboxes that work here, by name."""
        working: dict[str, Place] = {}
        for name, place in {"bubblewrap": self.in_bubblewrap, "gVisor": self.in_gvisor}.items():
            try:
                run(place(["true"]))
                working[name] = place
            except (Failed, OSError) as failure:
                print(f"{name} does not work here: {failure}", file=sys.stderr)
        return working

    def _in_tmp(self, command: Command) -> Command:
        return ["/usr/bin/env", "-i", "-C", "/tmp", *self.variables, "HOME=/tmp", *command]


def time_script(place: Place, script: str, untimed_setup: str = "") -> tuple[float, list[str]]:
    """Return a bash script's milliseconds and its lines of output. `$B` is the folder of SOURCES there."""
    lines = ["B=/opt/bench", untimed_setup, "start=$EPOCHREALTIME", script, "echo $start $EPOCHREALTIME"]
    *output, clocks = run(place(["bash", "-e", "-o", "pipefail", "-c", "\n".join(lines)])).splitlines()
    start, end = map(float, clocks.split())
    return (end - start) * 1000, output


def _version(images: Path) -> str:
    """Return a hash of all that the image is made from."""
    paths = [images / "judge.image", *sorted(path for path in DEFINITION.rglob("*") if path.is_file())]
    return hashlib.sha256(b"".join(path.name.encode() + path.read_bytes() for path in paths)).hexdigest()


def _copy_files(harness: Harness, root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    for name in ("dev", "proc", "sys", "tmp"):
        (root / name).mkdir(parents=True)
    pack = ["tar", "-c", "-C", "/", "bin", "etc", "lib", "lib64", "opt", "sbin", "testbed", "usr", "var"]
    flags = ["--image", IMAGE, "--max-output", str(1 << 40), "--timeout", "600"]
    command = [str(harness.mayfly), "exec", *flags, "--", *pack]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as packer:
        unpacker = subprocess.run(
            ["tar", "-x", "--no-same-owner", "--warning=no-timestamp", "-C", root], stdin=packer.stdout
        )
    expect((packer.returncode, unpacker.returncode), (0, 0), "copying the image's files")


@functools.cache
def prepare(harness: Harness) -> Debian:
    """Build the image and copy its files, unless that has been done since it last changed."""
    images, root, stamp = harness.home / "images", harness.home / "debian", harness.home / "debian.version"
    if not (images / "judge.image").exists():
        run([harness.mayfly, "image", "install", "judge"])
    if not stamp.exists() or stamp.read_text() != _version(images):
        print(f"Building the image {IMAGE}, and copying its files to {root}.", file=sys.stderr)
        stamp.unlink(missing_ok=True)
        build: Command = [harness.mayfly, "image", "build"]
        run([*build, "bench-packages", "--from", "judge", "-r", DEFINITION / "packages.txt"])
        run([*build, IMAGE, DEFINITION])
        _copy_files(harness, root)
        stamp.write_text(_version(images))
    debian = Debian(harness, root, run([harness.mayfly, "exec", "--image", IMAGE, "--", "env"]).splitlines())
    try:
        run(debian.on_host(["true"]))
    except Failed as failure:
        raise Skipped(f"the host's side needs user namespaces: {failure}") from None
    return debian
