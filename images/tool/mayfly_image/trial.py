"""Runs programs in an image that has not been saved yet: to try it, or to make its next layer."""

import codecs
import ctypes
import dataclasses
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .manifest import Manifest, write_manifest
from .report import ImageError, progress
from .store import cache_folder

# Takes each line of a build's progress and of its steps' output, without the line feed.
Log = Callable[[str], None]

PR_SET_PDEATHSIG = 1
LINE_BYTES_MAX = 65536
OUTPUT_BYTES_MAX = 1 << 30
# A guest with no allowlist refuses connections by itself, and so the host could not say what it asked for.
ALLOWS_NOTHING = "nothing.invalid:1"
# Every step's image is new, so this is no news.
TEMPLATE_NOTICE = 'mayfly: Building the template of the image "new"'
LOOPBACK = re.compile(r"(localhost\.?|127(\.\d+){3}|\[?::1)($|[]:/])", re.IGNORECASE)
DENIAL = re.compile(
    r"mayfly: denied (?P<host>[\w.:-]+)(?: \((?P<address>[\da-f.:]+)\))?"
    r"(?: port (?P<port>\d+))?: (?P<why>.*)",
    re.ASCII,
)

# For every VM that this process starts.
jail_flags: list[str] = []


@dataclass(frozen=True)
class StepLimits:
    """What one step may use. The timeout is in seconds of CPU time and waiting together."""

    memory_mib: int = 4096
    disk_mib: int = 10240
    max_processes: int = 1024
    timeout_s: float = 3600
    allow: Sequence[str] = ()
    allow_private: Sequence[str] = ()
    has_network: bool = True

    @property
    def allows_loopback(self) -> bool:
        """Whether a step may reach some server on the host's loopback."""
        return any(LOOPBACK.match(entry) for entry in self.allow)

    def flags(self) -> list[str]:
        """Return the limits as `mayfly exec` takes them."""
        flags = [
            f"--memory={self.memory_mib}",
            f"--disk={self.disk_mib}",
            f"--max-processes={self.max_processes}",
            f"--timeout={self.timeout_s}",
            f"--wall-timeout={self.timeout_s}",
            f"--max-output={OUTPUT_BYTES_MAX}",
        ]
        if self.has_network:
            flags += [f"--allow={entry}" for entry in self.allow or [ALLOWS_NOTHING]]
            flags += [f"--allow-private={entry}" for entry in self.allow_private]
        return flags


@dataclass(frozen=True)
class Changes:
    """What a step changed, as an OCI layer's tar, and the flags that it lacked to connect, if it tried."""

    tar: Path
    wanted: list[str]


class StepError(ImageError):
    """A step's command did not end with 0. `wanted` has the flags that would have let it connect."""

    def __init__(self, status: int, wanted: list[str]) -> None:
        hint = f"\nIt was denied the network. To let it connect, add: {' '.join(wanted)}" if wanted else ""
        super().__init__(f"the command ended with status {status}{hint}")
        self.status, self.wanted = status, wanted


def copy_stamps(manifest: Manifest, home: Path) -> None:
    """Tell a home which layers the user's own has verified, so that it need not read them all again."""
    (home / "cache/verified").mkdir(parents=True, exist_ok=True)
    for layer in manifest.layers:
        for stamp in cache_folder().glob(f"verified/*@{layer.hash}-*"):
            (home / "cache/verified" / stamp.name).touch()


def start(
    prefix: Path, manifest: Manifest, scratch: Path, verb: str, *arguments: str | Path, errors: int
) -> subprocess.Popen[bytes]:
    """Start `mayfly VERB` under a home that has only this image. A scratch folder serves one at a time.

    The home is kept from one call to the next, since it remembers which layers have been verified.
    """
    home = scratch / "trial-home"
    (home / "images").mkdir(parents=True, exist_ok=True)
    write_manifest(home / "images/new.image", manifest)
    copy_stamps(manifest, home)
    return subprocess.Popen(
        [prefix / "bin/mayfly", verb, "--image", "new", *jail_flags, *arguments],
        env=os.environ | {"MAYFLY_HOME": str(home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=errors,
        preexec_fn=lambda: ctypes.CDLL(None).prctl(
            PR_SET_PDEATHSIG, signal.SIGKILL
        ),  # or a killed build's step goes on
    )


def capture(
    prefix: Path, manifest: Manifest, scratch: Path, verb: str, *arguments: str | Path
) -> subprocess.CompletedProcess[str]:
    """Run `mayfly exec` or `mayfly run` with the arguments, and return its status and output."""
    with start(prefix, manifest, scratch, verb, *arguments, errors=subprocess.PIPE) as process:
        output, errors = (stream.decode(errors="replace") for stream in process.communicate())
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def run_in_image(prefix: Path, manifest: Manifest, scratch: Path, *arguments: str | Path) -> None:
    """Run `mayfly run` with the arguments, which must succeed."""
    done = capture(prefix, manifest, scratch, "run", *arguments)
    if done.returncode != 0:
        raise ImageError(f"the image does not start, so it was not saved:\n{done.stderr.rstrip()}")


def flag_that_allows(line: str) -> str | None:
    """Return the flag that would prevent the denial that a line of output reports, if it reports one."""
    denial = DENIAL.search(line)
    if not denial:
        return None
    if "--allow-private" in denial["why"] and denial["address"]:
        return f"--allow-private {denial['address']}"
    if "allowlist" not in denial["why"] and "entry of its own" not in denial["why"]:
        return None
    host = f"[{denial['host']}]" if ":" in denial["host"] else denial["host"]
    host = "127.0.0.1" if host == "localhost" else host  # which needs no --allow-private as well
    return f"--allow {host}:{denial['port']}" if denial["port"] else f"--allow {host}"


def record_changes(
    prefix: Path,
    manifest: Manifest,
    scratch: Path,
    command: Sequence[str],
    limits: StepLimits,
    *,
    flags: Sequence[str | Path] = (),
    log: Log = progress,
) -> Changes:
    """Run a command in a VM, log its output, and leave its changes in the scratch folder.

    It has the manifest's user, folder and variables, unless `flags` for `mayfly exec` say otherwise.
    """
    changes = Path(tempfile.mkdtemp(dir=scratch)) / "changes.tar"
    arguments = [*limits.flags(), *flags, "--changes", changes, "--", *command]
    without_runner = dataclasses.replace(manifest, runner="", preload=[], is_step=True)
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    wanted: list[str] = []
    with start(prefix, without_runner, scratch, "exec", *arguments, errors=subprocess.STDOUT) as process:
        assert process.stdout
        try:
            while piece := process.stdout.readline(LINE_BYTES_MAX):
                line = decoder.decode(piece).removesuffix("\n")
                if (flag := flag_that_allows(line)) and flag not in wanted:
                    wanted.append(flag)
                if line != TEMPLATE_NOTICE:
                    log(line)
        except BaseException:
            process.kill()
            raise
    if process.returncode != 0:
        raise StepError(process.returncode, wanted)
    return Changes(changes, wanted)
