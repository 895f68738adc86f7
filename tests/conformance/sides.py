"""The two places where a module runs: a VM, and Linux with the same files and no network but loopback.

A module is the part of a suite that one command runs, and it has many cases.
"""

import json
import os
import shutil
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).parent
HOST_TIMEOUT_S = 1200
GUEST_MEMORY_MIB = 4096
GUEST_OUTPUT_BYTES = 256 << 20
TIMED_OUT = 124
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": "/home/user",
    "USER": "user",
    "PYTHONHASHSEED": "0",
    "LANG": "C.UTF-8",
}

# Turns a module's output into its cases, or into None if the module did not reach its end. A case's value is
# "" if it passed, and otherwise what happened.
CaseReader = Callable[[str], dict[str, str] | None]


@dataclass
class Outcome:
    """One module on one side. `ending` says why it has no cases, if it crashed or hung."""

    cases: dict[str, str]
    ending: str
    seconds: float

    @classmethod
    def load(cls, path: Path) -> "Outcome":
        """Read a saved outcome."""
        return cls(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        """Write it whole or not at all."""
        partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
        partial.write_text(json.dumps(asdict(self)))
        partial.replace(path)


def confined_command(root: Path) -> list[str]:
    """Return the start of a command that runs on this machine, inside `root` and namespaces of its own."""
    command = [shutil.which("bwrap") or "bwrap", "--die-with-parent", "--new-session", "--hostname", "mayfly"]
    command += ["--unshare-net", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]
    if os.getuid() != 0:
        command += ["--unshare-user", "--uid", "1000", "--gid", "1000"]
    # Where root owns the tree, its permissions protect it, and tests get the error that they expect.
    command += ["--bind" if os.getuid() == 0 else "--ro-bind", str(root), "/"]
    command += ["--proc", "/proc", "--dev", "/dev"]
    for folder in ("/tmp", "/var/tmp", "/dev/shm"):
        command += ["--perms", "1777", "--tmpfs", folder]
    return [*command, "--tmpfs", "/home/user", "--chdir", "/home/user"]


class Sides(ABC):
    """Runs one suite's modules on both sides, and keeps their logs and outcomes."""

    required_percent: float

    def __init__(self, build: Path, name: str, host_results: Path, read_cases: CaseReader) -> None:
        self.mayfly = str(build / "bin/mayfly")
        self.work = build / "conformance" / name
        self.guest_environment = os.environ | {"MAYFLY_HOME": str(self.work / "home")}
        self.host_results = host_results
        self.guest_results = self.work / "guest"
        self.read_cases = read_cases
        for folder in (self.host_results, self.guest_results):
            folder.mkdir(parents=True, exist_ok=True)

    @abstractmethod
    def build_image(self) -> None:
        """Make the image that the guest's side needs."""

    @abstractmethod
    def list_modules(self) -> list[str]:
        """Return the names of all the suite's modules."""

    @abstractmethod
    def host_command(self, module: str) -> list[str]:
        """Return the command that runs the module on this machine."""

    @abstractmethod
    def guest_arguments(self, module: str, flags: list[str]) -> list[str]:
        """Return the arguments with which `mayfly` runs the module, with these flags among them."""

    def on_host(self, module: str) -> Outcome:
        """Run the module on the host, unless the same files have been run there before."""
        saved = self.host_results / f"{module.replace('/', '+')}.json"
        if not saved.exists():
            self._run(self.host_command(module), saved, HOST_TIMEOUT_S, ENVIRONMENT)
        return Outcome.load(saved)

    def in_guest(self, module: str, timeout_s: float, reuse: bool) -> Outcome:
        """Run the module as an ordinary job."""
        saved = self.guest_results / f"{module.replace('/', '+')}.json"
        if not (reuse and saved.exists()):
            flags = ["--debug", f"--memory={GUEST_MEMORY_MIB}", f"--max-output={GUEST_OUTPUT_BYTES}"]
            flags += [f"--timeout={timeout_s}", f"--wall-timeout={timeout_s}"]
            command = [self.mayfly, *self.guest_arguments(module, flags)]
            self._run(command, saved, 10 * timeout_s, self.guest_environment)
        return Outcome.load(saved)

    def _run(self, command: list[str], saved: Path, timeout_s: float, environment: dict[str, str]) -> None:
        log = saved.with_suffix(".log")
        started = time.monotonic()
        with log.open("wb") as file:
            try:
                status = subprocess.call(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=file,
                    stderr=file,
                    timeout=timeout_s,
                    env=environment,
                )
            except subprocess.TimeoutExpired:
                status = TIMED_OUT
        if status == -signal.SIGINT:
            raise KeyboardInterrupt  # It says nothing of the module, so it must not be saved.
        seconds = time.monotonic() - started
        # A suite may end with 1 to say that some case failed.
        cases = self.read_cases(log.read_text(errors="replace")) if status in (0, 1) else None
        ending = "it hung" if status == TIMED_OUT else f"it ended with status {status}"
        Outcome(cases or {}, ending if cases is None else "", seconds).save(saved)
